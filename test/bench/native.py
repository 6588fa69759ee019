"""The figures that depend on the processor alone. Runs in the build's chroot, with the staged prefix as argument."""
from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from accounting import install_tools, measure
from digest import digest_rows
from submissions import submission_rows
from waste import waste_rows

KILLED = {"State": '"FAILED"', "ExitCode": '"1:0"',
          "Comment": '"rule_align [oomwhy job-limit] job reached its 8G limit; node=n" i % 2000 '
                     '" step=0 proc=python3 limit=8G alloc=8G hint=more option=mem try=12G"'}
# One task in ten completed, and the others failed, so that their output is read.
TASK = {"JobID": '"1_" i', "User": '"demo"', "State": 'i % 10 ? "FAILED" : "COMPLETED"', "ExitCode": '"1:0"',
        "SubmitLine": '"sbatch --array=1-10000 job.sh"'}


def mark(prefix: str) -> None:
    run = subprocess.run([f"{prefix}/local/bin/library_bench", "mark"], capture_output=True, text=True,
                         env={"LD_LIBRARY_PATH": str(next(Path(prefix).rglob("liboomwhy.so")).parent)})
    met = run.returncode == 0 and float(run.stdout) < 100
    print(f"| `oomwhy_mark`, with no system call | | | {run.stdout.strip()} ns | 100 ns "
          f"| {'met' if met else 'MISSED'} |")


def list_million_rows(prefix: str, *options: str) -> None:
    with tempfile.TemporaryDirectory(dir=".") as tools:
        install_tools(Path(tools), 500_000, KILLED, {"State": '"OUT_OF_MEMORY"', "MaxRSS": '"8388608K"'})
        cost = measure([f"{prefix}/bin/oomwhy", "list", *options], Path(tools))
    assert "500000 jobs" in cost.outline
    print(f"| `{' '.join(['oomwhy list', *options])}`, a million rows | | | {cost.seconds:.2f} s of CPU, "
          f"{cost.mib:.1f} MiB | 2 s, 50 MiB | {'met' if cost.seconds < 2 and cost.mib < 50 else 'MISSED'} |")


def explain_large_array(prefix: str) -> None:
    with tempfile.TemporaryDirectory(dir=".") as tools:
        install_tools(Path(tools), 10_000, TASK, {"JobID": '"1_" i ".batch"', "State": '"FAILED"'})
        log = "step 1234 of the solver: residual 0.0001\n" * 250 + "MemoryError\n"
        for task in range(1, 10001):
            Path(tools, f"slurm-1_{task}.out").write_text(log)
        started = time.monotonic()
        run = subprocess.run([f"{prefix}/bin/oomwhy", "1"], capture_output=True, text=True, cwd=tools,
                             env={"PATH": ".:/usr/bin"})
        seconds = time.monotonic() - started
    assert "9000 of its 10000 tasks had" in run.stdout, run
    print(f"| `oomwhy JOBID`, an array of 10,000 with 9,000 logs of 10 kB | | | {seconds:.2f} s | 5 s "
          f"| {'met' if seconds < 5 else 'MISSED'} |")


if __name__ == "__main__":
    mark(sys.argv[1])
    list_million_rows(sys.argv[1])
    list_million_rows(sys.argv[1], "--by", "node")
    explain_large_array(sys.argv[1])
    print("\n".join(waste_rows(f"{sys.argv[1]}/bin/oomwhy")))
    print("\n".join(digest_rows(f"{sys.argv[1]}/bin/oomwhy")))
    print("\n".join(submission_rows(f"{sys.argv[1]}/bin/oomwhy")))
