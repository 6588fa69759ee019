"""The figures that depend on the processor alone. Runs in the build's chroot, with the staged prefix as argument."""
from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Stands in for the database only: a job's row, then its batch step's. Every job has a record.
SACCT = r"""#!/bin/sh
for word; do case $word in --delimiter=*) d=${word#*=} ;; esac; done
exec awk -v d="$d" 'BEGIN { for (i = 1; i <= 500000; i++) {
    comment = "rule_align [oomwhy job-limit] job reached its 8G limit; node=n" i % 2000
    comment = comment " step=0 proc=python3 limit=8G alloc=8G hint=more option=mem try=12G"
    print i d i d "user" i % 300 d "FAILED" d "n" i % 2000 d "align" d comment d "8G" d "1:0" d d
    print i ".batch" d i ".batch" d d "OUT_OF_MEMORY" d "n1" d "batch" d d d "0:125" d "8388608K" d } }'
"""


# One array's rows. One task in ten completed, and the others failed, so that their output is read.
ARRAY_SACCT = r"""#!/bin/sh
[ "$1" = --helpformat ] && exec echo StdOut SubmitLine
for word; do case $word in --delimiter=*) d=${word#*=} ;; esac; done
exec awk -v d="$d" -v here="$PWD" 'BEGIN { for (i = 1; i <= 10000; i++) {
    row = "1_" i "|" i "|demo|" (i % 10 ? "FAILED" : "COMPLETED") "|n1|align||8G|1:0|"
    row = row "|cpu=1,mem=8G,node=1||1|5|6|7|main|" here "|sbatch --array=1-10000 job.sh|||\n"
    row = row "1_" i ".batch|" i ".batch||FAILED|n1|batch|||1:0|9000K||1|1|6|6|7||||||"
    gsub(/[|]/, d, row); print row } }'
"""


def install_tools(directory: str, sacct: str) -> None:
    for name, script in {"sacct": sacct, "squeue": "#!/bin/sh\n"}.items():
        Path(directory, name).write_text(script)
        Path(directory, name).chmod(0o755)


def mark(prefix: str) -> None:
    run = subprocess.run([f"{prefix}/local/bin/library_bench", "mark"], capture_output=True, text=True,
                         env={"LD_LIBRARY_PATH": str(next(Path(prefix).rglob("liboomwhy.so")).parent)})
    met = run.returncode == 0 and float(run.stdout) < 100
    print(f"| `oomwhy_mark`, with no system call | | {run.stdout.strip()} ns | 100 ns | {'met' if met else 'MISSED'} |")


def list_million_rows(prefix: str, *options: str) -> None:
    with tempfile.TemporaryDirectory(dir=".") as tools:
        install_tools(tools, SACCT)
        output = Path(tools, "output")
        process = subprocess.Popen([f"{prefix}/bin/oomwhy", "list", *options], stdout=output.open("w"),
                                   env={"PATH": f"{tools}:/usr/bin"})
        peak = 0.0
        while found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
            peak = int(found[1]) / 1024
            time.sleep(0.05)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")
        assert process.wait() == 0 and "500000 jobs" in output.read_text()[-200:]
    print(f"| `{' '.join(['oomwhy list', *options])}`, a million rows | | {seconds:.2f} s of CPU, {peak:.1f} MiB "
          f"| 2 s, 50 MiB | {'met' if seconds < 2 and peak < 50 else 'MISSED'} |")


def explain_large_array(prefix: str) -> None:
    with tempfile.TemporaryDirectory(dir=".") as tools:
        install_tools(tools, ARRAY_SACCT)
        log = "step 1234 of the solver: residual 0.0001\n" * 250 + "MemoryError\n"
        for task in range(1, 10001):
            Path(tools, f"slurm-1_{task}.out").write_text(log)
        started = time.monotonic()
        run = subprocess.run([f"{prefix}/bin/oomwhy", "1"], capture_output=True, text=True, cwd=tools,
                             env={"PATH": ".:/usr/bin"})
        seconds = time.monotonic() - started
    assert "9000 of its 10000 tasks" in run.stdout, run
    print(f"| `oomwhy JOBID`, an array of 10,000 with 9,000 logs of 10 kB | | {seconds:.2f} s | 5 s "
          f"| {'met' if seconds < 5 else 'MISSED'} |")


if __name__ == "__main__":
    mark(sys.argv[1])
    list_million_rows(sys.argv[1])
    list_million_rows(sys.argv[1], "--by", "node")
    explain_large_array(sys.argv[1])
