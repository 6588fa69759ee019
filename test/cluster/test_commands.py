"""`oomwhy JOBID` and `oomwhy list`, on real accounting data."""
import json
import re

import pytest
from jobs import wait_for
from retries import SOON, states


def oomwhy(site, arguments):
    result = site.user(f"SQUEUE_STATES=PD SLURM_TIME_FORMAT=relative oomwhy {arguments}")
    assert (result.status, result.stderr) == (0, "")
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


@pytest.mark.core
def test_explains_a_job_while_it_runs_and_afterwards(site):
    job = site.sbatch("--mem=100M", "head -c 80M /dev/zero >/dev/shm/x; oomwhy mark sorting; hog 50; sleep 999")
    job.wait_for_output("hint:")
    wait_for("the comment", lambda: job.live_comment)

    def without_use(text):
        """A running job's present use comes first."""
        lines = text.splitlines()
        assert re.fullmatch(rf'job {job.id} "{job.name}" of demo is running.*lost a process .*\[job-limit]', lines[0])
        return lines[lines.index(job.lines[0]) - 1:]
    running = without_use(oomwhy(site, job.id))
    assert running[1:] == job.lines and running[0].startswith(f"From /home/demo/{job.name}.out:")
    assert 'during:  "sorting"' in job.report
    assert f"\n{job.id} " in oomwhy(site, "list")
    site.root("install -D /dev/stdin /tmp/lagging/sacct",
              stdin=b'#!/bin/sh\n/usr/bin/sacct "$@" | sed s/RUNNING/PENDING/')
    assert without_use(site.user(f"PATH=/tmp/lagging:$PATH oomwhy {job.id}").stdout) == running
    assert job.cancel().state.startswith("CANCELLED")
    [explained] = oomwhy(site, f"--json {job.id}.batch")["jobs"]
    assert (explained["cause"], explained["fault"], explained["state"]) == ("job-limit", "request", "CANCELLED")
    assert " was cancelled on " in explained["text"] and "\n".join(running) in explained["text"]


def test_job_that_accounting_has_only_just_heard_of(site):
    for _ in range(3):  # Up to 22.05 it can be root's "allocation" there, for as long as 5 s.
        job = site.sbatch("--mem=40M", "echo started; sleep 999").wait_for_output("started")
        answer = oomwhy(site, f"--json {job.id}")
        assert [(one["user"], one["state"]) for one in answer["jobs"]] == [("demo", "RUNNING")]
        assert answer["others_not_hit"] == 0


def told_as_a_job_ends(site, user):
    answer = site.guest.run("job=$(sbatch --parsable -J mine --mem=40M --wrap 'exec hog 80'); "
                            "while squeue -h -j $job | grep -q .; do sleep 0.1; done; oomwhy --json $job", user=user)
    return [(one["user"], one["name"], one["cause"]) for one in json.loads(answer.stdout)["jobs"]]


def test_job_that_ends_before_accounting_has_heard_of_it(site):
    for _ in range(4):  # That "allocation" then ends too.
        assert told_as_a_job_ends(site, "demo") == [("demo", "mine", "job-limit")]


def test_job_of_a_user_with_an_account_has_its_name_at_once(site):
    site.root("id member && exit; useradd -m member; sacctmgr -i add account club; "
              "sacctmgr -i add user member account=club")
    for _ in range(4):  # That "allocation" is then the user's own.
        assert told_as_a_job_ends(site, "member") == [("member", "mine", "job-limit")]


@pytest.mark.release
@pytest.mark.config(slurm=SOON)
def test_job_that_is_requeued_before_accounting_has_heard_of_it(site):
    for _ in range(3):  # That "allocation" then stays.
        job = site.sbatch("--mem=40M --oomwhy-retry=1", "exec hog 60")
        assert states(site, job) == ["REQUEUED", "COMPLETED"]
        [answer] = oomwhy(site, f"--json {job.id}")["jobs"]
        assert [run["state"] for run in answer["runs"]] == ["REQUEUED", "COMPLETED"] and answer["user"] == "demo"
        assert "a guess" not in answer["text"]


def test_jobs_with_no_record(site):
    healthy, quiet = site.srun("true"), site.sbatch("--oomwhy-comment=off --mem=40M", "srun hog 80 2>/dev/null")
    assert healthy.comment == quiet.comment == ""
    assert " completed on " in oomwhy(site, healthy.id) and "no sign" not in oomwhy(site, healthy.id)
    assert "output:  not checked" in oomwhy(site, f"{healthy.id} --verbose")
    explained = oomwhy(site, f"{quiet.id} --verbose")
    assert re.search(r"OUT_OF_MEMORY in step (batch, )?0\n", explained)  # Some releases blame the batch step too.
    assert "that was off" in explained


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
    assert "3 tasks (3,11,17) ran out of memory [job-limit]" in oomwhy(site, job.id)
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
    assert oomwhy(site, f"list --since {since}").endswith(
        "2 jobs were short of memory: 1 through the site's fault, 1 for another or an unknown reason\n")
    assert [line.split() for line in oomwhy(site, f"list --since {since} --all-users --by node").splitlines()[1:3]] == [
        ["n1", "2", "0", "1", "1", "#" * 30], ["n2", "1", "1", "0", "0", "#" * 15]]
    by_user = oomwhy(site, f"list --since {since} --all-users --by user --json")["groups"]
    assert [(group["user"], group["jobs"]) for group in by_user] == [("demo", 2), ("other", 1)]


def test_requeued_job(site):
    job = site.sbatch("--requeue --mem=40M", 'hog 60 && exit; sleep 3; scontrol requeue $SLURM_JOB_ID; sleep 99')
    site.start_now(job, "MinMemoryNode=100")
    assert job.state == "COMPLETED"
    [listed] = [one for one in oomwhy(site, "list --json")["jobs"] if one["id"] == job.id]
    assert (listed["state"], listed["cause"]) == ("COMPLETED", "job-limit")
    [explained] = oomwhy(site, f"{job.id} --json")["jobs"]
    assert [(run["state"], run["allocated_bytes"] >> 20, run["cause"]) for run in explained["runs"]] == [
        ("REQUEUED", 40, "job-limit"), ("COMPLETED", 100, None)]
    assert explained["cause"] is explained["code"] is None
    assert re.search(r"run 1: +40M on n.: REQUEUED, after job-limit\n.*run 2: +100M on n.: COMPLETED\n",
                     explained["text"])


@pytest.mark.config(slurm={"SchedulerParameters": "batch_sched_delay=0,sched_interval=1,bf_interval=1"})
def test_part_of_a_heterogeneous_job(site):
    site.guest.write("/home/demo/parts.sh", "#!/bin/sh\n#SBATCH -n1 --mem=50M\n#SBATCH hetjob\n#SBATCH -n1 --mem=40M\n"
                                            "srun --het-group=1 hog 80; sleep 999\n")
    first = site.user("sbatch --parsable -H parts.sh").stdout.strip()
    assert [job["id"] for job in oomwhy(site, f"--json {first}+1")["jobs"]] == [f"{first}+1"]
    site.root(f"scontrol release {first} {int(first) + 1}")
    wait_for("the report", lambda: "hint:" in site.user(f"cat slurm-{first}.out").stdout)
    wait_for("the comment", lambda: "[oomwhy" in site.root("squeue -h -o %k"))
    for part, cause in (0, None), (1, "job-limit"):
        [job] = oomwhy(site, f"--json {first}+{part}")["jobs"]
        assert (job["id"], job["cause"], job["code"]) == (f"{first}+{part}", cause, cause)
    assert f"From /home/demo/slurm-{first}.out:" in job["text"]
    assert site.user(f"oomwhy {first}+2").status == 3


def test_other_cluster(site):
    """Two clusters share the database, and each has a job with the same id."""
    killed = site.srun("--mem=40M hog 80")
    assert killed.state == "OUT_OF_MEMORY"
    first_id = int(killed.id) - (site.platform.slurm == "20.11")  # That release begins one above FirstJobId.
    site.afterwards("systemctl stop second; rm -r /var/spool/second; sacctmgr -i delete cluster second")
    site.root(f"""install -d -o slurm /var/spool/second
        sed 's/^ClusterName=.*/ClusterName=second\\nSlurmctldPort=6830\\nFirstJobId={first_id}/; s/Port=170/Port=171/;
             s,/var/\\(spool/slurmctld\\|log/slurm\\),/var/spool/second,' /etc/slurm/slurm.conf >/etc/slurm/second.conf
        sacctmgr -i add cluster second
        systemd-run --quiet --collect --unit second -p User=slurm -E SLURM_CONF=/etc/slurm/second.conf \\
            /usr/sbin/slurmctld -D -i""")
    wait_for("the second cluster", lambda: site.user("sbatch -M second -H -J elsewhere --wrap true").status == 0)
    for cluster, name, cause in ("second", "elsewhere", None), ("guest", killed.name, "job-limit"):
        result = site.user(f"SLURM_CLUSTERS={cluster} oomwhy --json {killed.id}")
        assert (result.status, result.stderr) == (0, "")
        [job] = json.loads(result.stdout)["jobs"]
        assert (job["name"], job["cause"]) == (name, cause)
    several = site.user(f"SLURM_CLUSTERS=second,guest oomwhy {killed.id}")
    assert "[job-limit]" in several.stdout and "asking only the local one" in several.stderr
    site.user(f"scancel -M second {killed.id}")
