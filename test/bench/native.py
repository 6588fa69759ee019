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


def mark(prefix: str) -> None:
    run = subprocess.run([f"{prefix}/local/bin/library_bench", "mark"], capture_output=True, text=True,
                         env={"LD_LIBRARY_PATH": str(next(Path(prefix).rglob("liboomwhy.so")).parent)})
    met = run.returncode == 0 and float(run.stdout) < 100
    print(f"| `oomwhy_mark`, with no system call | | {run.stdout.strip()} ns | 100 ns | {'met' if met else 'MISSED'} |")


def list_million_rows(prefix: str, *options: str) -> None:
    with tempfile.TemporaryDirectory(dir=".") as tools:
        for name, script in {"sacct": SACCT, "squeue": "#!/bin/sh\n"}.items():
            Path(tools, name).write_text(script)
            Path(tools, name).chmod(0o755)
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


if __name__ == "__main__":
    mark(sys.argv[1])
    list_million_rows(sys.argv[1])
    list_million_rows(sys.argv[1], "--by", "node")
