"""Replays a trace of real tasks through the sizing policy, beside two baselines.

docs/contributors/benchmarks.md has the method.
"""
from __future__ import annotations

import argparse
import csv
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).parents[2]
COLUMNS = ("dataset", "name", "requested_bytes", "peak_bytes", "seconds")
GB_HOUR = 2**30 * 3600


class Task(NamedTuple):
    name: str
    requested: int
    peak: int
    seconds: float


def read_trace(path: Path) -> dict[str, list[Task]]:
    datasets: dict[str, list[Task]] = {}
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = csv.DictReader(file, skipinitialspace=True, restval="")
        if missing := [name for name in COLUMNS if name not in (rows.fieldnames or [])]:
            raise ValueError(f"its first line lacks {', '.join(missing)}")
        for row in rows:
            try:
                task = Task(row["name"], int(float(row["requested_bytes"])), int(float(row["peak_bytes"])),
                            float(row["seconds"]))
                if task.requested <= 0 or task.peak < 0 or not task.seconds >= 0:
                    raise ValueError("a request must be above 0, and a peak or a time at least 0")
            except (ValueError, OverflowError) as error:
                raise ValueError(f"line {rows.line_num}: {error}") from None
            datasets.setdefault(row["dataset"], []).append(task)
    return datasets


def compile_policy(directory: Path) -> Path:
    program = directory / "policy_replay"
    sources = ["test/bench/policy_replay.cpp", "lib/diagnosis/sizing.cpp", "lib/base/bytes.cpp", "lib/base/format.cpp",
               "lib/base/text.cpp"]
    subprocess.run(["c++", "-std=c++17", "-O1", "-DFMT_HEADER_ONLY", "-Ilib", *sources, "-o", program], cwd=SOURCE,
                   check=True)
    return program


def by_policy(program: Path, tasks: list[Task]) -> list[int]:
    numbers: dict[str, int] = {}
    lines = "".join(f"{numbers.setdefault(task.name, len(numbers))} {task.requested} {task.peak}\n" for task in tasks)
    replayed = subprocess.run([program], input=lines, stdout=subprocess.PIPE, text=True, check=True)
    return [int(line) for line in replayed.stdout.split()]


def by_largest_so_far(tasks: list[Task]) -> list[int]:
    largest: dict[str, int] = {}
    requests = []
    for task in tasks:
        requests.append(int(largest[task.name] * 1.2) if largest.get(task.name) else task.requested)
        largest[task.name] = max(largest.get(task.name, 0), task.peak)
    return requests


def outcome(tasks: list[Task], requests: list[int]) -> str:
    """A killed run is all waste, for the task's whole time, and the task runs again with twice as much."""
    wasted, killed = 0.0, 0
    for task, request in zip(tasks, requests):
        killed += request < task.peak
        while request < task.peak:
            wasted += request * task.seconds
            request *= 2
        wasted += (request - task.peak) * task.seconds
    return f"{wasted / GB_HOUR:,.0f} GB-h, {killed / len(tasks):.1%} killed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, help=f"a CSV file with the columns {','.join(COLUMNS)}")
    parser.add_argument("--shuffle", type=int, nargs="+", default=[], metavar="SEED",
                        help="also replay the tasks in these random orders")
    arguments = parser.parse_args()
    try:
        datasets = read_trace(arguments.trace)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {arguments.trace}: {error}")
    print("| Trace | Tasks | The users' requests | Largest so far plus 20% | oomwhy |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        program = compile_policy(Path(directory))
        for dataset, in_order in datasets.items():
            for seed in [None, *arguments.shuffle]:
                tasks = in_order if seed is None else random.Random(seed).sample(in_order, len(in_order))
                cells = [outcome(tasks, requests) for requests in
                         ([task.requested for task in tasks], by_largest_so_far(tasks), by_policy(program, tasks))]
                order = "" if seed is None else f", shuffled with seed {seed}"
                print(f"| `{dataset}`{order} | {len(tasks):,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
