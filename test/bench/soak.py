"""Runs as root in a guest: the same mix of jobs under stock Slurm and with the plugin, and what harm came of each."""
from __future__ import annotations

import random
import re
import shlex
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

PLUGSTACK = Path("/etc/slurm/plugstack.conf")
HANG_SECONDS = 120
# Any other victim is one that a job did not bring on itself.
MEANT_VICTIMS = {"hog", "grow", "filler"}
EPILOG = """#!/bin/sh
grep -E '^0::|:memory:' /proc/self/cgroup >>~demo/epilogs
setsid sleep 9999 >/dev/null 2>&1 &
""".replace("~demo", "/home/demo")
# Each comes once, with the first round after its share of the kills.
TROUBLES = {
    "slurmctld is stopped": "sleep 5; systemctl stop ctld; sleep 3; slurm-services controller",
    "slurmdbd is stopped": "systemctl stop dbd; sleep 40; slurm-services accounting",
    "the node is starved": "timeout 40 sh -c 'for i in $(seq 8); do while :; do :; done & done; wait'",
}


@dataclass(frozen=True)
class Kind:
    jobs: int  # In a round.
    script: str
    code: str = ""  # Empty for a healthy job.
    options: str = "--mem=40M"


KINDS = [
    Kind(5, "for i in $(seq 23); do hog 60; done", "job-limit"),
    Kind(3, "exec hog 80", "job-limit"),
    Kind(2, "grow 80; sleep 1", "job-limit"),
    Kind(1, "srun sh -c '[ $SLURM_NODEID = 0 ] || exec hog 80'", "job-limit", "--mem=40M -N2"),
    Kind(2, "srun --mem=30M hog 80", "step-limit", "--mem=100M"),
    Kind(1, "(f=/dev/shm/x$SLURM_JOB_ID; exec >$f; rm $f; exec choom -n 1000 -- ./filler -c 80M /dev/zero)",
         "job-limit"),
    Kind(1, "choom -n 1000 -- numactl --membind=1 hog 300", "numa-memory", "--mem=500M"),
    Kind(1, "hog 80; sleep 1.5; scancel $SLURM_JOB_ID; sleep 99", "job-limit"),
    Kind(1, '[ -n "$SLURM_RESTART_COUNT" ] && exit; hog 80; sleep 1.5; '
            'scontrol requeue $SLURM_JOB_ID; sleep 99', "job-limit"),
    Kind(1, "hog 80", "job-limit", "--mem=40M --oomwhy-retry=1"),
    Kind(2, "srun --task-epilog=$PWD/epilog sh -c 'hog 80; sleep 1'", "job-limit"),
    Kind(2, "hog 80 || scontrol update job $SLURM_JOB_ID comment=mine; sleep 2", "job-limit"),
    Kind(2, "hog 20 2"),
    Kind(1, "dd if=/dev/zero of=f$SLURM_JOB_ID bs=1M count=80 status=none; rm f$SLURM_JOB_ID"),
    Kind(1, "kill -9 $$"),
    Kind(1, "scancel $SLURM_JOB_ID; sleep 99"),
]


def shell(command: str) -> str:
    return subprocess.run(command, shell=True, capture_output=True, text=True, errors="replace").stdout


def run_job(kind: Kind, has_plugin: bool) -> tuple[str, bool]:
    """Its id, and whether it hung."""
    options = kind.options if has_plugin else kind.options.replace("--oomwhy-retry=1", "")
    job = ""
    while not job:  # The controller may be restarting.
        job = shell(f"cd ~demo; setpriv --reuid=demo --regid=demo --clear-groups sbatch --parsable --open-mode=append "
                    f"-o soak-%j.out {options} --wrap {shlex.quote(kind.script)}").strip()
    deadline = time.monotonic() + HANG_SECONDS
    unfinished = ("RUNNING", "COMPLETING", "PENDING")
    while (state := shell(f"squeue -h -t all -j {job} -o '%T %r' || echo RUNNING")).startswith(unfinished):
        if time.monotonic() > deadline:
            print(f"job {job} hung as {state.strip()}: {kind.script}", file=sys.stderr, flush=True)
            shell(f"scancel {job}")
            return job, True
        time.sleep(1)
    return job, False


def judge(counts: Counter[str], kind: Kind, job: str) -> None:
    output = shell(f"cat ~demo/soak-{job}.out")
    runs = shell(f"sacct -nPDX -j {job} -o comment").splitlines()
    stated = re.findall(r"(?m)^(oomwhy: (?:out of memory|stalled).*) \[([a-z-]+)\]$", output)
    if not kind.code:
        counts["healthy jobs"] += 1
        counts["healthy jobs that heard anything"] += "oomwhy" in output + "".join(runs)
        return
    counts["jobs with a kill"] += 1
    counts["  with a report"] += bool(stated)
    counts["  with the right cause, as certain"] += any(code == kind.code and "probably" not in line
                                                        for line, code in stated)
    counts["  with their record"] += "[oomwhy" in runs[0]
    # A script's own update fails while the controller is stopped.
    if "comment=mine" in kind.script and "slurm_update error" not in output and "Unable to contact" not in output:
        counts["scripts that set their comment"] += 1
        counts["  and lost it"] += not runs[0].startswith("mine")
    counts["wrong causes stated as certain"] += sum(code not in (kind.code, "undetermined") and "probably" not in line
                                                    for line, code in stated)
    counts["healthy reruns with a record"] += sum("[oomwhy" in run for run in runs[1:])


def soak(least_kills: int, has_plugin: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    order = random.Random(1)
    jobs: list[tuple[Kind, str]] = []
    troubles = list(TROUBLES)
    shell("dmesg -C; install -o demo /dev/null ~demo/epilogs")
    while counts["kills"] < least_kills:
        kinds = [kind for kind in KINDS for _ in range(kind.jobs)]
        order.shuffle(kinds)
        with ThreadPoolExecutor(3) as pool:
            results = pool.map(lambda kind: run_job(kind, has_plugin), kinds)
            if troubles and counts["kills"] >= least_kills * (4 - len(troubles)) // 5:
                counts[troubles[0]] += 1
                shell(TROUBLES[troubles.pop(0)])
            for kind, (job, hung) in zip(kinds, results):
                jobs.append((kind, job))
                counts["jobs that hung"] += hung
        victims = re.findall(r"Killed process \d+ \((.*?)\) total-vm", shell("dmesg -c"))
        counts["kills"] += len(victims)
        counts["other victims"] += sum(name not in MEANT_VICTIMS for name in victims)
        print(f"{counts['kills']} kills", *(set(victims) - MEANT_VICTIMS), file=sys.stderr, flush=True)
    shell(f"timeout {HANG_SECONDS} sh -c 'while squeue -h | grep -q . || pgrep oomwhy-; do sleep 1; done'; sleep 5")
    epilogs = Path("/home/demo/epilogs").read_text().splitlines()
    counts["epilogs"] = len(epilogs)
    counts["processes outside their job"] = (sum("/step_" not in line for line in epilogs)
                                             + len(shell("pgrep -u demo; pgrep oomwhy-").split()))
    counts["jobs that hung"] += len(shell("squeue -h").splitlines())
    counts["drained nodes"] = len(shell("sinfo -hN -t drain,down").splitlines())
    for kind, job in jobs:
        judge(counts, kind, job)
    return counts


def main() -> None:
    plugin_line = PLUGSTACK.read_text()
    Path("/home/demo/epilog").write_text(EPILOG)
    shell("cp /usr/bin/head ~demo/filler; chmod 755 ~demo/epilog")
    try:
        PLUGSTACK.write_text("")
        stock = soak(int(sys.argv[1]), False)
    finally:
        PLUGSTACK.write_text(plugin_line)
    ours = soak(int(sys.argv[1]), True)
    print("| | Stock | With oomwhy |\n|---|---|---|")
    for what in ours:
        print(f"| {what} | {stock[what]} | {ours[what]} |")
    has_harmed = any(ours[what] > stock[what] for what in (
        "other victims", "jobs that hung", "drained nodes", "wrong causes stated as certain",
        "healthy jobs that heard anything", "healthy reruns with a record", "processes outside their job"))
    has_lost = ours["  and lost it"] or any(ours[what] < ours["jobs with a kill"]
                                            for what in ("  with a report", "  with their record"))
    print("\nNo harm, no false word and nothing lost:", "MISSED" if has_harmed or has_lost else "met")


if __name__ == "__main__":
    main()
