"""Times `oomwhy log` beside `grep -F` with the catalogue's keywords, on large made-up logs.

Exits with 1 if it takes more than grep's CPU time, or 50 MiB, or if it does not refuse an endless gzip stream.
It needs GNU time.
"""
import argparse
import contextlib
import gzip
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Callable

CATALOGUE = Path(__file__).parents[2] / "share/messages"
LAST_LINE = b"\nRuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB\n"
WORDS = ("error failed memory allocate thread Cannot create Out of the step task file reading writing vector Java "
         "runtime size bytes done checkpoint Error: INFO shared limit with for and in to").split()


def plain(chance: random.Random) -> str:
    words = " ".join(chance.choices(WORDS, k=6))
    return f"{chance.randrange(64):2}: 2026-03-01 10:00:{chance.random() * 60:06.3f} {words} {chance.random():.6f}\n"


def coloured(chance: random.Random) -> str:
    done = chance.randrange(100)
    return f"\x1b[32mEpoch 3\x1b[0m: {done:3}%|{'█' * (done // 10):10}| {done}/100 loss={chance.random():.4f}\r"


def one_line(chance: random.Random) -> str:
    return plain(chance).replace("\n", " ")


def with_failures(chance: random.Random) -> str:
    return "solver: Cannot allocate memory\n" if chance.random() < 0.01 else plain(chance)


LOGS = {"plain lines": plain, "coloured progress bars": coloured, "one line": one_line,
        "a failure in 100 lines": with_failures}


def keywords() -> list[str]:
    """The longest plain phrase of each pattern, from lines such as: match (C): .*: memory exhausted$"""
    stanzas = "".join(path.read_text() for path in sorted(CATALOGUE.glob("*.conf")))
    patterns = re.findall(r"^ +match[^:]*: (.*)", stanzas, re.MULTILINE)
    parts = (re.split(r"""\\.|\{\w+\}|[^\w :'/-]""", pattern) for pattern in patterns)
    return [phrase for phrase in (max(phrases, key=len) for phrases in parts) if len(phrase) >= 8] + ["oomwhy: "]


def write_log(path: Path, line: Callable[[random.Random], str], megabytes: int) -> None:
    chance = random.Random(1)
    block = "".join(line(chance) for _ in range(50_000)).encode()
    with path.open("wb") as file:
        while file.tell() < megabytes * 10**6:
            file.write(block)
        file.write(LAST_LINE)


def measure(command: list[str], expected: str) -> tuple[float, float]:
    """CPU seconds and peak MiB."""
    result = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], capture_output=True, text=True, check=True,
                            env={**os.environ, "LC_ALL": "C"})
    if expected not in result.stdout:
        sys.exit(f"{command[0]} missed the log's last line")
    user, system, kib = map(float, result.stderr.split()[-3:])
    return user + system, kib / 1024


def with_range(seconds: list[float]) -> str:
    return f"{median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})" if seconds else ""


def refuses_endless_stream(oomwhy: str) -> bool:
    member = gzip.compress(b"step done\n" * 10**6)
    start = time.monotonic()
    with subprocess.Popen(["/usr/bin/time", "-f", "%U %S %M", oomwhy, "log", "-"], stdin=subprocess.PIPE,
                          stderr=subprocess.PIPE, bufsize=0) as process:
        assert process.stdin and process.stderr
        with contextlib.suppress(BrokenPipeError):
            while time.monotonic() < start + 300:
                process.stdin.write(member)
        process.stdin.close()
        message = process.stderr.read().decode()
    user, system, kib = map(float, message.split()[-3:])
    print(f"\nAn endless gzip stream, after {user + system:.1f} s and {kib / 1024:.1f} MiB: {message.splitlines()[0]}")
    return process.returncode == 7 and "more than the limit" in message and kib < 50 * 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oomwhy", help="the command, from a release build")
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3, help="their median counts")
    parser.add_argument("--baseline", help="another build of the command, to time in turn with this one")
    arguments = parser.parse_args()
    is_met = True
    print("| Log | `oomwhy log` | Baseline | `grep -F` | Ratio | Peak memory |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        log, patterns = Path(directory, "log"), Path(directory, "patterns")
        patterns.write_text("\n".join(keywords()) + "\n")
        for name, line in LOGS.items():
            write_log(log, line, arguments.megabytes)
            ours, baselines, greps = [], [], []
            for _ in range(arguments.runs):
                ours.append(measure([arguments.oomwhy, "log", str(log)], "[gpu-memory]"))
                if arguments.baseline:
                    baselines.append(measure([arguments.baseline, "log", str(log)], "[gpu-memory]")[0])
                greps.append(measure(["grep", "-acFf", str(patterns), str(log)], "")[0])
            seconds, mib = [run[0] for run in ours], max(run[1] for run in ours)
            ratio = median(seconds) / max(median(greps), 0.01)
            times = " | ".join(map(with_range, (seconds, baselines, greps)))
            print(f"| {name} | {times} | {ratio:.2f} | {mib:.1f} MiB |", flush=True)
            is_met = is_met and ratio < 1 and mib < 50
    return 0 if refuses_endless_stream(arguments.oomwhy) and is_met else 1


if __name__ == "__main__":
    sys.exit(main())
