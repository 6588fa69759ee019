"""What `oomwhy sbatch` adds to sbatch with 100,000 jobs of history. Its argument is the command's path."""
from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from accounting import install_tools

RECORD = '"[oomwhy ok] peaked at 1G; node=n1 step=batch peak=" (900 + i % 200) "M peak_by=kernel job=" i'
SCONTROL = """#!/bin/sh
case $* in
*config) printf '%s\\n' 'ClusterName = c' 'SelectTypeParameters = CR_CORE_MEMORY' "SLURM_CONF = $HOME/slurm.conf" ;;
*partition) echo 'PartitionName=main Default=YES' ;;
esac
"""
# Only the first question, for 90 days, has the jobs.
SACCT = """#!/bin/sh
[ "$1" = --helpformat ] || echo >>"$HOME/queries"
case $* in *--helpformat* | *now-129601minutes*) exec all-jobs "$@" ;; esac
"""


def install_site(home: Path, names: int) -> None:
    ended = f"{int(time.time()) - 200_000} + i"
    install_tools(home, 100_000, {"State": '"COMPLETED"', "Comment": RECORD, "JobName": f'"align" i % {names}',
                                  "Submit": ended, "Start": ended, "End": ended, "SubmitLine": '"sbatch --wrap true"'},
                  {"State": '"COMPLETED"'})
    (home / "sacct").rename(home / "all-jobs")
    for name, text in {"sacct": SACCT, "scontrol": SCONTROL, "plugstack.conf": "optional spank_oomwhy.so"}.items():
        (home / name).write_text(text)
        (home / name).chmod(0o755)
    (home / "sbatch").symlink_to("/bin/true")


def submit(command: list[str], home: Path) -> tuple[float, str]:
    """Its milliseconds of CPU, with those of the children that it waits for, and what it says."""
    process = subprocess.Popen([*command, "-J", "align0", "--mem=8G", "--wrap", "true"], stderr=subprocess.PIPE,
                               text=True, env={"PATH": f"{home}:/usr/bin", "HOME": str(home)})
    said = process.stderr.read() if process.stderr else ""
    usage = os.wait4(process.pid, 0)[2]
    return (usage.ru_utime + usage.ru_stime) * 1000, said


def spread(figures: list[float]) -> str:
    twentieths = statistics.quantiles(figures, n=20)
    return f"{statistics.median(figures):.1f} ms ({twentieths[0]:.1f} to {twentieths[-1]:.1f})"


def submission_rows(command: str) -> list[str]:
    rows = []
    for names in 1, 1000:
        with tempfile.TemporaryDirectory(dir=".") as directory:
            home = Path(directory).resolve()
            install_site(home, names)
            deadline = time.monotonic() + 120
            while "asking for" not in (said := submit([command, "sbatch"], home)[1]):
                assert time.monotonic() < deadline, said
                time.sleep(1)
            time.sleep(2)
            (home / "queries").write_text("")
            start = time.monotonic()
            stock, sized = [], []
            for count in range(1000):
                time.sleep(max(start + count * 0.06 - time.monotonic(), 0))
                stock.append(submit([f"{home}/sbatch"], home)[0])
                cost, said = submit([command, "sbatch"], home)
                assert f"asking for --mem={1200 if names == 1 else 1000}M" in said, said
                sized.append(cost)
            queries = (home / "queries").read_text().count("\n")
            met = statistics.median(sized) - statistics.median(stock) <= 50 and queries <= 5
            rows.append(f"| 1,000 of `oomwhy sbatch` in {time.monotonic() - start:.0f} s, 100,000 jobs of {names:,} "
                        f"names | {spread(stock)} | | {spread(sized)}, {queries} queries | 50 ms more, 5 queries "
                        f"| {'met' if met else 'MISSED'} |")
    return rows


if __name__ == "__main__":
    print("\n".join(submission_rows(sys.argv[1])))
