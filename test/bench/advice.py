"""Runs as root in a guest: follows the hints until each program finishes, beside two blind rules."""
from __future__ import annotations

import json
import math
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean

SEED = 1
SHORTFALLS = (1.05, 10)  # The need over the first request is log-uniform in this range.
BASELINES = {"doubling": 2, "2.16 x": 2.16}
# A request this close to the need is tried. Further off, the need decides, alike for the hints and the baselines.
DOUBT = 0.1
COLLECT_GARBAGE = ("JVM", "Go", "Node", "R,")  # These may finish with far less than their peak, so that is tried too.
KEPT = Path("/var/tmp/advice-results")  # Until the run is complete.
LEAST_MIB = 30  # MinRAMSpace.
MOST_RERUNS = 8
AMPLE_MIB = 2500
# What docs/contributors/benchmarks.md publishes, and how much worse a run can be by where its samples fall.
PUBLISHED_RERUNS, RERUNS_NOISE = 43, 2
PUBLISHED_FINAL, FINAL_NOISE = 1.58, 0.06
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


@dataclass(frozen=True)
class Program:
    name: str
    command: str
    options: str = ""


@dataclass(frozen=True)
class Result:
    need: int
    first: int
    hints: str
    requests: dict[str, list[int]]  # Of each rerun, by rule.


def python(code: str) -> str:
    return f"python3 -c '{code}'"


PROGRAMS = [  # The slowest first, since three run at once.
    Program("g++", "g++ -fsyntax-only all.cpp"),
    Program("C++, a slow leak", "./containers leak", "--time=10"),
    Program("numpy, one array", python("import numpy; numpy.ones(7 * 10**7)")),
    Program("numpy, temporaries", python("import numpy; a = numpy.ones(2 * 10**7); b = a * 2; c = a + b")),
    Program("numpy, after a calm", python("import numpy, time; time.sleep(12); numpy.ones(5 * 10**7)")),
    Program("pandas, concat", python("import numpy, pandas; "
                                     "pandas.concat([pandas.DataFrame(numpy.ones((10**6, 4))) for _ in range(8)])")),
    Program("pandas, read_csv", python("import pandas; pandas.read_csv(\"table.csv\")")),
    Program("Python, a list", python("kept = [b\"x\" * (4000 + i % 2) for i in range(110000)]")),
    Program("Python, a pool", python(POOL)),
    Program("R, one vector", "Rscript -e 'x <- numeric(9e7)'"),
    Program("R, a list", "Rscript -e 'x <- lapply(1:350, function(i) numeric(1.3e5))'"),
    Program("R, a matrix after a calm", "Rscript -e 'Sys.sleep(12); x <- matrix(1, 8000, 8000)'"),
    Program("JVM, many arrays", "java -Xmx1g Heap 1400 250000"),
    Program("JVM, one array", "java -Xmx1g Heap 1 400000000"),
    Program("Go, one slice", "./slices make"),
    Program("Go, many slices", "./slices append"),
    Program("Node, buffers", "node -e 'k = []; while (k.length < 50) k.push(Buffer.alloc(8e6, 1))'"),
    Program("C++, a vector", "./containers vector"),
    Program("C++, push_back", "./containers push_back"),
    Program("C++, a map", "./containers map"),
    Program("Fortran, one array", "./arrays allocate"),
    Program("Fortran, eight arrays", "./arrays fields"),
    Program("Fortran, static after a calm", "./static"),
    Program("sort", "sort -S 1G -o /dev/null lines"),
    Program("samtools sort", "samtools sort -m 300M -u -o /dev/null reads.sam"),
    Program("xz -9", "xz -9 -T1 -c zeros >/dev/null"),
    Program("MPI, four equal ranks", "./ranks 110 110", "-n4 --mpi=pmix"),
    Program("MPI, one large rank", "./ranks 400 5", "-n4 --mpi=pmix"),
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


def hint_in(printed: str) -> tuple[int, str]:
    found = re.findall(r"try --mem=(\d+)([MG]) (?:or its equivalent )?\((a guess)?", printed)
    assert found, f"no hint in:\n{printed}"
    count, unit, guess = found[-1]  # A stall may have been reported before the kill.
    return int(count) * (1024 if unit == "G" else 1), "?" if guess else ""


def is_ample(mib: int, need: int) -> bool:
    return mib >= need * (1 + DOUBT) + LEAST_MIB


def follow_hints(program: Program, need: int, printed: str) -> list[tuple[int, str]]:
    hints: list[tuple[int, str]] = []
    finished = False
    while not finished:
        assert len(hints) < MOST_RERUNS, f"{program.name} is not cured by {hints}"
        hints.append(hint_in(printed))
        finished, printed = (True, "") if is_ample(hints[-1][0], need) else srun(program, hints[-1][0])
    return hints


def multiply(program: Program, need: int, first: int, factor: float) -> list[int]:
    def finishes(mib: int) -> bool:
        if mib < need * (1 - DOUBT) and not program.name.startswith(COLLECT_GARBAGE):
            return False
        return is_ample(mib, need) or srun(program, mib)[0]

    requests = [math.ceil(first * factor)]
    while not finishes(requests[-1]):
        requests.append(math.ceil(requests[-1] * factor))
    return requests


def measure(program: Program, short_by: float) -> Result:
    need = need_of(program)
    while True:
        first = max(round(need / short_by), LEAST_MIB)
        finished, printed = srun(program, first)
        if not finished:
            break
        assert first > LEAST_MIB, f"{program.name} needs too little"
        need = first  # A runtime that collects garbage can make do with less than its peak.
    hints = follow_hints(program, need, printed)
    requests = {name: multiply(program, need, first, factor) for name, factor in BASELINES.items()}
    return Result(need, first, ", ".join(f"{mib}{mark}" for mib, mark in hints),
                  {"hints": [mib for mib, _ in hints], **requests})


def result_of(program: Program, short_by: float) -> Result:
    kept = KEPT / program.name
    if not kept.exists():
        kept.write_text(json.dumps(asdict(measure(program, short_by))))
    result = Result(**json.loads(kept.read_text()))
    reruns = " | ".join(str(len(requests)) for requests in result.requests.values())
    print(f"| {program.name} | {result.need} | {result.first} | {result.hints} | {reruns} |", flush=True)
    return result


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def summarize(by_name: dict[str, Result]) -> None:
    results = list(by_name.values())
    print("\n| Rule | Reruns | Cured by the first | Final request over the need |\n|---|---|---|---|")
    reruns, final = {}, {}
    for rule in ["hints", *BASELINES]:
        reruns[rule] = sum(len(result.requests[rule]) for result in results)
        final[rule] = geometric_mean(result.requests[rule][-1] / result.need for result in results)
        at_once = sum(len(result.requests[rule]) == 1 for result in results)
        print(f"| {rule} | {reruns[rule]} | {at_once} of {len(results)} | {final[rule]:.2f} x |")
    worse = [name for name, one in by_name.items() if len(one.requests["hints"]) > len(one.requests["doubling"])]
    print(f"\nPrograms with more reruns than doubling: {'; '.join(worse) or 'none'}, {verdict(not worse)}")
    if len(results) < len(PROGRAMS):
        return
    most_reruns, most_final = PUBLISHED_RERUNS + RERUNS_NOISE, PUBLISHED_FINAL + FINAL_NOISE
    print(f"Reruns: {reruns['hints']}; at most {most_reruns}, {verdict(reruns['hints'] <= most_reruns)}")
    print(f"Final request: {final['hints']:.2f} x the need; at most {most_final:.2f} x, "
          f"{verdict(final['hints'] <= most_final)}")


def main() -> None:
    subprocess.run(["sh", "-ec", f"echo always >/sys/kernel/mm/transparent_hugepage/enabled; {DATA}"],
                   cwd="/home/demo", check=True)
    if KEPT.exists():
        print(f"Going on with an interrupted run. To start anew, remove {KEPT} in the guest.\n")
    KEPT.mkdir(exist_ok=True)
    draws = random.Random(SEED)
    cases = [(program, math.exp(draws.uniform(*map(math.log, SHORTFALLS)))) for program in PROGRAMS]
    print("| Program | Need, MiB | First request | Hints (? is a guess) | Reruns | With doubling | With 2.16 x |")
    print("|---" * 7 + "|")
    with ThreadPoolExecutor(3) as pool:
        runs = {program.name: pool.submit(result_of, program, short_by) for program, short_by in cases
                if re.search("|".join(sys.argv[1:]), program.name)}
    summarize({name: run.result() for name, run in runs.items()})
    shutil.rmtree(KEPT)


if __name__ == "__main__":
    main()
