"""Runs as root in a guest: follows the hints until each program finishes, and then doubles until it does."""
from __future__ import annotations

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Callable

MOST_RERUNS = 8
AMPLE_MIB = 2500
DATA = r"""
seq -f '%0120.0f' 1500000 >lines
seq -f '%.0f,7,0.5,12,3,0.25' 1500000 >table.csv
head -c 24M /dev/zero >zeros
bases=$(head -c 2000 /dev/zero | tr '\0' A)
printf '@SQ\tSN:c\tLN:999999\n' >reads.sam
yes "$(printf 'r\t0\tc\t5\t9\t2000M\t*\t0\t0\t%s\t*' $bases)" | head -n 90000 >>reads.sam
echo '#include <regex>' >all.cpp
"""
POOL = """import concurrent.futures, time
def work(_): block = b"x" * (70 << 20); time.sleep(3)
list(concurrent.futures.ProcessPoolExecutor(6).map(work, range(6)))"""
Reruns = list[tuple[int, str]]  # The request of each, with a mark if it was a guess.


@dataclass(frozen=True)
class Program:
    name: str
    short_by: float
    command: str
    options: str = ""


def python(code: str) -> str:
    return f"python3 -c '{code}'"


PROGRAMS = [  # The slowest first, since three run at once.
    Program("g++", 2, "g++ -fsyntax-only all.cpp"),
    Program("C++, a slow leak", 2.5, "./containers leak", "--time=10"),
    Program("numpy, one array", 10, python("import numpy; numpy.ones(7 * 10**7)")),
    Program("numpy, temporaries", 4, python("import numpy; a = numpy.ones(2 * 10**7); b = a * 2; c = a + b")),
    Program("numpy, after a calm", 1.1, python("import numpy, time; time.sleep(12); numpy.ones(5 * 10**7)")),
    Program("pandas, concat", 4, python("import numpy, pandas; "
                                        "pandas.concat([pandas.DataFrame(numpy.ones((10**6, 4))) for _ in range(8)])")),
    Program("pandas, read_csv", 1.1, python("import pandas; pandas.read_csv(\"table.csv\")")),
    Program("Python, a list", 10, python("kept = [b\"x\" * (4000 + i % 2) for i in range(110000)]")),
    Program("Python, a pool", 4, python(POOL)),
    Program("R, one vector", 10, "Rscript -e 'x <- numeric(9e7)'"),
    Program("R, a list", 1.1, "Rscript -e 'x <- lapply(1:350, function(i) numeric(1.3e5))'"),
    Program("R, a matrix after a calm", 4, "Rscript -e 'Sys.sleep(12); x <- matrix(1, 8000, 8000)'"),
    Program("JVM, many arrays", 4, "java -Xmx1g Heap 1400 250000"),
    Program("JVM, one array", 1.1, "java -Xmx1g Heap 1 400000000"),
    Program("Go, one slice", 10, "./slices make"),
    Program("Go, many slices", 1.1, "./slices append"),
    Program("Node, buffers", 4, "node -e 'k = []; while (k.length < 50) k.push(Buffer.alloc(8e6, 1))'"),
    Program("C++, a vector", 10, "./containers vector"),
    Program("C++, push_back", 4, "./containers push_back"),
    Program("C++, a map", 1.1, "./containers map"),
    Program("Fortran, one array", 10, "./arrays allocate"),
    Program("Fortran, eight arrays", 4, "./arrays fields"),
    Program("Fortran, static after a calm", 1.1, "./static"),
    Program("sort", 4, "sort -S 1G -o /dev/null lines"),
    Program("samtools sort", 1.1, "samtools sort -m 300M -u -o /dev/null reads.sam"),
    Program("xz -9", 4, "xz -9 -T1 -c zeros >/dev/null"),
    Program("MPI, four equal ranks", 4, "./ranks 110 110", "-n4 --mpi=pmix"),
    Program("MPI, one large rank", 4, "./ranks 400 5", "-n4 --mpi=pmix"),
]


def srun(program: Program, mib: int, *options: str) -> tuple[bool, str]:
    """Whether it finished with no kill, and what it printed."""
    done = subprocess.run(["setpriv", "--reuid=demo", "--regid=demo", "--clear-groups", "env", "HOME=/home/demo",
                           "LC_ALL=C", "srun", "-N1", "-K", f"--mem={mib}M", *program.options.split(), *options,
                           "sh", "-c", f"exec {program.command}"],
                          cwd="/home/demo", capture_output=True, text=True, timeout=400)
    return done.returncode == 0 and "out of memory" not in done.stderr, done.stderr


def need_of(program: Program) -> int:
    """Its peak with ample memory, without file cache."""
    finished, printed = srun(program, AMPLE_MIB, "--oomwhy=always")
    found = re.search(r"peaked at ([\d.]+) ([MG])iB", printed)
    assert finished and found, f"{program.name} fails with ample memory:\n{printed}"
    return round(float(found[1]) * (1024 if found[2] == "G" else 1))


def hinted(_: int, printed: str) -> tuple[int, str]:
    found = re.search(r"try --mem=(\d+)([MG]) \((a guess)?", printed)
    assert found, f"no hint in:\n{printed}"
    return int(found[1]) * (1024 if found[2] == "G" else 1), "?" if found[3] else ""


def follow(program: Program, mib: int, printed: str, rule: Callable[[int, str], tuple[int, str]]) -> Reruns:
    reruns: Reruns = []
    finished = False
    while not finished and len(reruns) < MOST_RERUNS:
        reruns.append(rule(reruns[-1][0] if reruns else mib, printed))
        finished, printed = srun(program, reruns[-1][0])
    return reruns


def measure(program: Program) -> tuple[int, Reruns, Reruns]:
    need = need_of(program)
    first = round(need / program.short_by)
    finished, printed = srun(program, first)
    while finished:  # A runtime that collects garbage can make do with less than its peak.
        need, first = first, round(first / program.short_by)
        finished, printed = srun(program, first)
    hints = follow(program, first, printed, hinted)
    doubling = follow(program, first, printed, lambda mib, _: (2 * mib, ""))
    print(f"| {program.name} | {need} | {first} | {', '.join(f'{mib}{mark}' for mib, mark in hints)} | {len(hints)} | "
          f"{len(doubling)} |", flush=True)
    return need, hints, doubling


def main() -> None:
    subprocess.run(["sh", "-ec", f"echo always >/sys/kernel/mm/transparent_hugepage/enabled; {DATA}"],
                   cwd="/home/demo", check=True)
    print("| Program | Need, MiB | First request | Hints (? is a guess) | Reruns | With doubling |")
    print("|---" * 6 + "|")
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(measure, [one for one in PROGRAMS if re.search("|".join(sys.argv[1:]), one.name)]))
    ours, doubled = sum(len(hints) for _, hints, _ in results), sum(len(twice) for _, _, twice in results)
    final = geometric_mean(hints[-1][0] / need for need, hints, _ in results)
    doubled_final = geometric_mean(twice[-1][0] / need for need, _, twice in results)
    print(f"\nReruns: {ours}, against {doubled} with doubling: {ours / doubled:.2f} x; target 0.6 x, "
          f"{'met' if ours <= 0.6 * doubled else 'MISSED'}")
    print(f"Final request: {final:.2f} x the need, against {doubled_final:.2f} x; target 1.5 x, "
          f"{'met' if final <= 1.5 else 'MISSED'}")


if __name__ == "__main__":
    main()
