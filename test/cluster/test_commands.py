"""`oomwhy JOBID` and `oomwhy list`, on real accounting data."""
import json
import re

import pytest
from jobs import wait_for


def oomwhy(site, arguments):
    result = site.user(f"SQUEUE_STATES=PD SLURM_TIME_FORMAT=relative oomwhy {arguments}")
    assert (result.status, result.stderr) == (0, "")
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def test_explains_a_job_while_it_runs_and_afterwards(site):
    job = site.sbatch("--mem=100M", "head -c 80M /dev/zero >/dev/shm/x; hog 50; sleep 999").wait_for_output("hint:")
    wait_for("the comment", lambda: job.live_comment)
    running = oomwhy(site, job.id).splitlines()
    assert running[0] == job.lines[0] and job.lines[-1] in running and running[-1].endswith("RUNNING")
    assert f"\n{job.id} " in oomwhy(site, "list")
    site.root("install -D /dev/stdin /tmp/lagging/sacct",
              stdin=b'#!/bin/sh\n/usr/bin/sacct "$@" | sed s/RUNNING/PENDING/')
    assert site.user(f"PATH=/tmp/lagging:$PATH oomwhy {job.id}").stdout.splitlines() == running
    assert job.cancel().state.startswith("CANCELLED")
    [explained] = oomwhy(site, f"--json {job.id}.batch")["jobs"]
    assert (explained["cause"], explained["fault"], explained["state"]) == ("job-limit", "request", "CANCELLED")
    assert explained["text"].splitlines()[:-1] == running[:-1]


def test_jobs_with_no_record(site):
    healthy, quiet = site.srun("true"), site.sbatch("--oomwhy-comment=off --mem=40M", "srun hog 80")
    assert healthy.comment == quiet.comment == ""
    assert "most likely it never ran out" in oomwhy(site, healthy.id)
    explained = oomwhy(site, quiet.id)
    assert re.search(r"OUT_OF_MEMORY in step (batch, )?0\n", explained)  # Some releases blame the batch step too.
    assert "comment was off" in explained


def test_errors(site):
    unknown = site.user("oomwhy 999999")
    assert (unknown.status, unknown.stdout) == (3, "") and "knows no job 999999" in unknown.stderr
    assert site.user("oomwhy list --since whenever").status == 4
    assert [site.user(f"oomwhy {typed}").status for typed in ("lsit", "list --by colour", "list --indices")] == [2] * 3
    site.root("sed 's/^AccountingStorageHost=.*/&\\nAccountingStoragePort=6818/' /etc/slurm/slurm.conf >/tmp/nodb")
    for arguments in ("1", "list"):
        unreachable = site.user(f"SLURM_CONF=/tmp/nodb oomwhy {arguments}")
        assert (unreachable.status, unreachable.stdout) == (4, "") and "sacct failed: " in unreachable.stderr


def test_array(site):
    job = site.sbatch("--array=3,7,11,17 --mem=60M", "case $SLURM_ARRAY_TASK_ID in 3) hog 99; true;; 11) hog 99;; "
                                                     "17) srun --oomwhy-comment=off hog 99; true;; esac")
    assert len(job.rows) == 4
    assert oomwhy(site, f"list {job.id} --indices") == "3,11,17\n"
    assert oomwhy(site, f"list {job.id} --indices --json") == {"indices": [3, 11, 17]}
    assert oomwhy(site, job.id).count("[job-limit]") == 2
    assert f"job {job.id}_11 (id " in oomwhy(site, f"{job.id}_11")


def test_list(site):
    since = site.root("sleep 1; date +%FT%T").strip()
    forged = "a|b\n77|77|root|FAILED|n1|x|[oomwhy node-memory] forged; node=n9|\n\x1b[2J [oomwhy nonsense]"
    site.guest.write("/tmp/forged", forged)
    site.sbatch('--comment="$(cat /tmp/forged)"', "true", user="other")
    theirs = site.sbatch('-w n2 --comment="$(cat /tmp/forged)" --mem=40M', "hog 80; true", user="other").wait()
    unlucky = site.srun("-w n1 --mem=3500M hog 3000")
    unrecorded = site.srun("-w n1 --oomwhy-comment=off --mem=40M hog 80")
    assert unrecorded.state == "OUT_OF_MEMORY"

    listed = oomwhy(site, f"list --since {since} --all-users --json")
    assert [(job["id"], job["cause"], job["fault"]) for job in listed["jobs"]] == [
        (theirs.id, "job-limit", "request"), (unlucky.id, "node-memory", "site"), (unrecorded.id, None, "unknown")]
    assert listed["totals"] == {"jobs": 3, "request": 1, "site": 1, "unknown": 1}
    assert oomwhy(site, f"list --since {since}").endswith("2 jobs: 0 the request's fault, 1 the site's, 1 unknown\n")
    assert [line.split() for line in oomwhy(site, f"list --since {since} --all-users --by node").splitlines()[1:3]] == [
        ["n1", "2", "0", "1", "1", "#" * 30], ["n2", "1", "1", "0", "0", "#" * 15]]
    by_user = oomwhy(site, f"list --since {since} --all-users --by user --json")["groups"]
    assert [(group["user"], group["jobs"]) for group in by_user] == [("demo", 2), ("other", 1)]


@pytest.mark.parametrize("command", ["", "1", "list", "limit", "mark", "doctor"])
def test_help(site, command):
    text = oomwhy(site, f"{command} --help")
    assert "Examples:" in text and "Exit status:" in text and "--json" in text
