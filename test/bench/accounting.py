"""Stands in for Slurm's commands, for the benchmarks of long lists. It prints whichever columns it is asked for."""
from __future__ import annotations

import os
import re
import subprocess
import time
from pathlib import Path
from typing import Mapping, NamedTuple

# Prints two rows for each job. A cell is an expression of awk, in which i is the job's number.
SACCT = """#!/usr/bin/python3
import os, sys
if sys.argv[1] == "--helpformat":
    sys.exit(print("StdOut SubmitLine"))
print(file=open(sys.argv[0] + ".passes", "a"), flush=True)
options = dict(word.split("=", 1) for word in sys.argv if "=" in word)
rows = [" d ".join(f"({{row[name]}})" if name in row else '""' for name in options["--format"].split(",")) + " d"
        for row in ({job!r}, {step!r})]
os.execvp("awk", ["awk", "-v", "d=" + options["--delimiter"], "-v", "here=" + os.getcwd(),
                  "BEGIN {{ for (i = 1; i <= {count}; i++) {{ print " + "; print ".join(rows) + " }} }}"])
"""
SCONTROL = """#!/bin/sh
case $* in
*config) printf '%s\\n' 'SLURM_VERSION = 24.11.5' 'JobAcctGatherType = jobacct_gather/cgroup' ;;
*nodes) seq -f 'NodeName=n%g CPUTot=64 OS=Linux 6.12.0 Partitions=main' 2000 ;;
esac
"""
JOB = {"JobID": "i", "JobIDRaw": "i", "User": '"user" i % 300', "NodeList": '"n" i % 2000', "JobName": '"align"',
       "ReqMem": '"8G"', "AllocTRES": '"cpu=1,mem=8G,node=1"', "ReqTRES": '"cpu=1,mem=8G,node=1"', "NNodes": "1",
       "Submit": "1700000000 + i", "Start": "1700000000 + i", "End": "1700003600 + i", "Partition": '"main"',
       "Account": '"lab" i % 40', "TimelimitRaw": "120", "WorkDir": "here"}
STEP = {"JobID": 'i ".batch"', "JobIDRaw": 'i ".batch"', "NodeList": '"n1"', "JobName": '"batch"', "NTasks": "1",
        "NNodes": "1", "Start": JOB["Start"], "End": JOB["End"], "MaxRSS": '"9000K"'}


class Cost(NamedTuple):
    seconds: float  # Of its own CPU time, without the stand-in's.
    mib: float
    outline: str  # The start and the end of its output.
    passes: int  # Over accounting.


def install_tools(directory: Path, count: int, job: Mapping[str, str], step: Mapping[str, str]) -> None:
    sacct = SACCT.format(count=count, job={**JOB, **job}, step={**STEP, **step})
    for name, script in {"sacct": sacct, "scontrol": SCONTROL, "squeue": "#!/bin/sh\n"}.items():
        (directory / name).write_text(script)
        (directory / name).chmod(0o755)


def measure(command: list[str], tools: Path) -> Cost:
    output, passes = tools / "output", tools / "sacct.passes"
    passes.write_text("")
    process = subprocess.Popen(command, stdout=output.open("w"), env={"PATH": f"{tools}:/usr/bin"})
    peak = 0.0
    while found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
        peak = int(found[1]) / 1024
        time.sleep(0.01)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    seconds = sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")
    assert process.wait() == 0
    text = output.read_text()
    return Cost(seconds, peak, text[:400] + text[-400:], len(passes.read_text()))
