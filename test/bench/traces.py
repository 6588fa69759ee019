"""Replays a trace of real tasks through the sizing policy, beside two baselines.

docs/contributors/benchmarks.md has the method.
"""
from __future__ import annotations

import argparse
import csv
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Iterator, NamedTuple

SOURCE = Path(__file__).parents[2]
COLUMNS = ("dataset", "name", "requested_bytes", "peak_bytes", "seconds")
GB_HOUR = 2**30 * 3600


class Task(NamedTuple):
    name: str
    requested: int
    peak: int
    seconds: float
    input: int | None


def read_trace(path: Path) -> dict[str, list[Task]]:
    datasets: dict[str, list[Task]] = {}
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = csv.DictReader(file, skipinitialspace=True, restval="")
        if missing := [name for name in COLUMNS if name not in (rows.fieldnames or [])]:
            raise ValueError(f"its first line lacks {', '.join(missing)}")
        for row in rows:
            try:
                task = Task(row["name"], int(float(row["requested_bytes"])), int(float(row["peak_bytes"])),
                            float(row["seconds"]), int(float(row["input_bytes"])) if row.get("input_bytes") else None)
                if task.requested <= 0 or task.peak < 0 or not task.seconds >= 0:
                    raise ValueError("a request must be above 0, and a peak or a time at least 0")
            except (ValueError, OverflowError) as error:
                raise ValueError(f"line {rows.line_num}: {error}") from None
            datasets.setdefault(row["dataset"], []).append(task)
    return datasets


def build_replay(directory: Path) -> Path:
    subprocess.run(["cmake", "-S", SOURCE, "-B", directory], check=True, stdout=sys.stderr)
    subprocess.run(["cmake", "--build", directory, "-j2", "--target", "policy_replay"], check=True, stdout=sys.stderr)
    return directory / "test/policy_replay"


def replay(program: Path, tasks: list[Task], mode: str) -> list[int]:
    """`mode` is "size", "name" or "input"."""
    numbers: dict[str, int] = {}
    lines = "".join(f"{numbers.setdefault(task.name, len(numbers))} {task.requested} {task.peak} "
                    f"{task.input if mode == 'input' and task.input is not None else -1}\n" for task in tasks)
    replayed = subprocess.run([program, mode], input=lines, stdout=subprocess.PIPE, text=True, check=True)
    return [int(line) for line in replayed.stdout.split()]


def with_inputs_shuffled(tasks: list[Task]) -> list[Task]:
    inputs = random.Random(1).sample([task.input for task in tasks], len(tasks))
    return [task._replace(input=size) for task, size in zip(tasks, inputs)]


def with_five_runs_a_name(tasks: list[Task]) -> list[Task]:
    seen: Counter[str] = Counter()
    renamed = []
    for task in tasks:
        renamed.append(task._replace(name=f"{seen[task.name] // 5} {task.name}"))
        seen[task.name] += 1
    return renamed


def variants(name: str, tasks: list[Task], seeds: list[int]) -> Iterator[tuple[str, list[Task]]]:
    yield f"`{name}`", tasks
    for seed in seeds:
        yield f"`{name}`, shuffled with seed {seed}", random.Random(seed).sample(tasks, len(tasks))
    if any(task.input is not None for task in tasks):
        yield f"`{name}`, with its inputs shuffled", with_inputs_shuffled(tasks)
        yield f"`{name}`, with five runs for each name", with_five_runs_a_name(tasks)
        yield f"`{name}`, with both", with_five_runs_a_name(with_inputs_shuffled(tasks))


def by_largest_so_far(tasks: list[Task]) -> list[int]:
    largest: dict[str, int] = {}
    requests = []
    for task in tasks:
        requests.append(int(largest[task.name] * 1.2) if largest.get(task.name) else task.requested)
        largest[task.name] = max(largest.get(task.name, 0), task.peak)
    return requests


def outcome(tasks: list[Task], requests: list[int], falls_back: bool = False) -> str:
    """A killed run is all waste, for the task's whole time, and the task runs again with twice as much.

    With `falls_back` it also runs again with at least what its user had asked for."""
    wasted, killed = 0.0, 0
    for task, request in zip(tasks, requests):
        killed += request < task.peak
        while request < task.peak:
            wasted += request * task.seconds
            request = max(request * 2, task.requested * falls_back)
        wasted += (request - task.peak) * task.seconds
    return f"{wasted / GB_HOUR:,.0f} GB-h, {killed / len(tasks):.1%} killed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path,
                        help=f"a CSV file with the columns {','.join(COLUMNS)}, and perhaps input_bytes")
    parser.add_argument("--build", type=Path, default=SOURCE / "build/traces", help="CMake's directory")
    parser.add_argument("--shuffle", type=int, nargs="+", default=[], metavar="SEED",
                        help="also replay the tasks in these random orders")
    arguments = parser.parse_args()
    try:
        datasets = read_trace(arguments.trace)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {arguments.trace}: {error}")
    program = build_replay(arguments.build)
    print("| Trace | Tasks | The users' requests | Largest so far plus 20% | `oomwhy size` | `--oomwhy-auto` "
          "| With input | And the real retry |\n" + "|---" * 8 + "|")
    for dataset, in_order in datasets.items():
        for title, tasks in variants(dataset, in_order, arguments.shuffle):
            by_name = replay(program, tasks, "name")
            has_input = any(task.input is not None for task in tasks)
            best = replay(program, tasks, "input") if has_input else by_name
            cells = [outcome(tasks, requests) for requests in (
                [task.requested for task in tasks], by_largest_so_far(tasks), replay(program, tasks, "size"), by_name)]
            cells += [outcome(tasks, best) if has_input else "", outcome(tasks, best, falls_back=True)]
            print(f"| {title} | {len(tasks):,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
