"""Runs jobs on a guest, and records what Slurm's commands tell oomwhy about them, in recording.json.

Run it again when oomwhy asks Slurm something new: PYTHONPATH=test python3 test/command/record.py [--applications]
"""
from __future__ import annotations

import json
import re
import shlex
import sys
from pathlib import Path

from harness.cluster import Cluster
from harness.platforms import DEFAULT, PLATFORMS
from replay import PROGRAMS, RECORDING, general_form, split_columns, split_rows

NO_MEMORY = "python3 -c 'bytearray(1 << 40)'"
SCRIPTS = {
    "array.sh": f"case $SLURM_ARRAY_TASK_ID in 2|3|4) hog 99;; 5) {NO_MEMORY};; 6) exit 127;; *) hog 10;; esac",
    "parts.sh": "#SBATCH -n1 --mem=50M\n#SBATCH hetjob\n#SBATCH -n1 --mem=40M\nsrun --het-group=1 hog 80",
    "again.sh": "hog 60 && exit; sleep 3; scontrol requeue $SLURM_JOB_ID; sleep 99",
    "shared.sh": f"[ $SLURM_ARRAY_TASK_ID = 1 ] && {NO_MEMORY}; exit 1",
    "twice.sh": "hog 60",
    "each.sh": "#SBATCH -c2 --mem-per-cpu=500mb\nhog 100",
    "copy.sh": "hog 20 2; data=../$SLURM_JOB_ID.data; dd if=/dev/zero of=$data bs=1M count=200 oflag=dsync; rm $data",
}
STORED = (Path(__file__).parents[1] / "unit/fixtures/comments-1.txt").read_text().splitlines()
ODD_NAME = 'a|b "c" \x1b[2J\\'
JOBS = {
    "killed": "--mem=40M --wrap 'oomwhy mark sorting; hog 80'",
    "healthy": "-J roomy --mem=1G --wrap 'hog 100'",
    "refused": f"--mem=100M --wrap {shlex.quote(NO_MEMORY)}",
    "signalled": "--wrap 'kill -KILL $$'",
    "unrecorded": "--oomwhy-comment=off --mem=40M -o /dev/null --wrap 'hog 80'",
    "rule": "-J 0b9f5bd4-5a1c-4a55-9c3e-3d1f0c2a7e11 --comment=rule_align_wildcards_a -c2 --mem-per-cpu=20M "
            "--wrap 'hog 80'",
    "array": "--array=1-8 --mem=60M array.sh",
    "quiet_array": "--array=1-2 --wrap true",
    "shared_array": "--array=1-2 -o all-%A.log --open-mode=append shared.sh",
    "parts": "parts.sh",
    "requeued": "--requeue --mem=40M again.sh",
    "each": "-A lab each.sh",
    "uneven": "-J uneven -N2 -n4 --mem-per-cpu=200M --wrap 'srun hog 30 2'",
    "cached": "-J cached --mem=150M copy.sh",
    "copied": "-J copy --mem=150M copy.sh",
    "kept": "-J copy --mem=150M --wrap 'sh copy.sh; scontrol update job $SLURM_JOB_ID comment=\"[oomwhy ok] "
            "peaked at 22M; node=$SLURMD_NODENAME step=batch peak=22M peak_by=kernel alloc=150M job=$SLURM_JOB_ID\"'",
    "first": "--mem=40M twice.sh",
    "timed_out": "-t 1 --mem=500M -o /dev/null --wrap 'sleep 999'",
    "turns": "-J turns -N1 -n2 --mem=600M --wrap 'srun --exact -n1 hog 60 4 & srun --exact -n1 hog 60 4; wait'",
    "odd": f"-J {shlex.quote(ODD_NAME)} -A lab --mem=2G --wrap 'hog 10 5'",
    **{f"stored{number}": f"--comment={shlex.quote(text)} -o /dev/null --wrap false"
       for number, text in enumerate(STORED)},
}
QUESTIONS = [*(f"{{{name}}}" for name in JOBS), "{array}_3", "{shared_array}_2", "{parts}+1", "{waiting}", "{second}",
             "999999", "size --name twice.sh", "size --name array.sh",
             "list {array}", "list {quiet_array}", "list {killed}", "list {requeued}", "list", "list --all-users",
             "list --since garbage", "list --since now-1hours", "size --name roomy",
             "size {signalled}", "size {unrecorded}", "size {parts}", "size {rule}", "size --rule align", "metrics",
             "size --name copy", "waste", "waste --all-users", "waste --account lab", "waste --user other",
             "waste --name roomy", "list --read-output", "list --user nobody-at-all", "list --partition main",
             "list --until garbage", "list --until 2001-01-01", "list --all-users --read-output",
             "doctor --live"]
WRAPPER = """#!/bin/sh
call=$(mktemp -p /tmp/calls)
printf '%s\\0' "${0##*/}" "$@" >$call
/usr/bin/${0##*/} "$@" >$call.stdout 2>$call.stderr
status=$?
echo $status >$call.status; cat $call.stdout; cat $call.stderr >&2; exit $status
"""
GATHER = """
import glob, json
print(json.dumps([[open(call + part, newline="").read() for part in ("", ".stdout", ".stderr", ".status")]
                  for call in glob.glob("/tmp/calls/tmp." + "?" * 10)]))
"""


def run_jobs(cluster: Cluster) -> dict[str, str]:
    def user(command: str) -> str:
        return cluster.guest.check(f"cd recorded; {command}", user="demo", timeout=400).strip()

    cluster.guest.check("rm -rf recorded; mkdir recorded", user="demo")
    for name, script in SCRIPTS.items():
        cluster.guest.write(f"recorded/{name}", f"#!/bin/sh\n{script}\n", user="demo")
    ids = {}
    for name, arguments in JOBS.items():  # One at a time, or a slow guest has reports that are late.
        ids[name] = user(f"sbatch --parsable {arguments}")
        job = ids[name]
        if name == "requeued":
            user(f'until [ "$(squeue -h -j {job} -O State:0,RestartCnt:0)" = PENDING1 ]; do sleep 1; done')
            cluster.guest.check(f"sleep 2; scontrol update job {job} MinMemoryNode=100 StartTime=now")
        if name != "timed_out":
            user(f'while [ -n "$(squeue -h -j {job})" ]; do sleep 1; done')
    user('while [ -n "$(squeue -h)" ]; do sleep 1; done')
    ids["second"] = user("sbatch --parsable --wait --mem=130M twice.sh")
    ids["waiting"] = user("sbatch --parsable --hold --array=1-9:2 --wrap true; sleep 10")
    return ids


def without_older_jobs(form: str, output: str, first: int) -> str:
    """The guest may have run other jobs before."""
    columns = split_columns(form)[1]
    if not columns:
        return output
    return "".join("\x1f".join(row) + "\x1f\n" for row in split_rows(output, len(columns))
                   if int(re.split(r"\D", row[0])[0]) >= first)


def main() -> None:
    cluster = Cluster(PLATFORMS[DEFAULT], applications="--applications" in sys.argv)
    with cluster.running():
        guest = cluster.guest
        ids = run_jobs(cluster)
        guest.check("rm -rf /tmp/calls; install -d -m 777 /tmp/calls")
        for program in PROGRAMS:
            guest.check(f"install -D /dev/stdin /tmp/recording/{program}", stdin=WRAPPER.encode())
        for question in QUESTIONS:
            guest.run(f"PATH=/tmp/recording:$PATH oomwhy {question.format(**ids)}", user="demo")
        calls = {}
        for words, stdout, stderr, status in json.loads(guest.check("python3 -", stdin=GATHER.encode())):
            form = general_form(words.split("\0")[:-1])
            stdout = without_older_jobs(form, re.sub("\x1f[0-9a-f]{8}", "\x1f", stdout), int(ids["killed"]))
            calls[form] = {"stdout": stdout, "stderr": stderr, "status": int(status)}
        files = {name: guest.check(f"cat ~demo/recorded/{name}") for name in guest.check("ls ~demo/recorded").split()}
        guest.check(f"scancel {ids['waiting']}")
    RECORDING.write_text(json.dumps({"jobs": ids, "calls": calls, "files": files}, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
