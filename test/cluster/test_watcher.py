"""The watcher is a process of its own: a job never depends on it, and the controller's load is bounded."""
import re
import subprocess

import pytest
from jobs import GATE, fields_of, wait_for
from retries import SOON, runs_of

WATCHER = "/usr/libexec/oomwhy/oomwhy-watch"
SITE_LIMITS = ("REQUEST_PARTITION_INFO", "REQUEST_NODE_INFO", "REQUEST_NODE_INFO_SINGLE", "REQUEST_ASSOC_MGR_INFO")


@pytest.mark.core
def test_watcher_is_outside_the_job_and_has_nothing_of_it(site):
    job = site.sbatch("--export=ALL,LD_PRELOAD=,SECRET=1 --mem=60M", f"{GATE}; hog 80; {GATE}")
    stepd = site.root(f"ps -o ppid= -p {site.at_gate()[0]}").strip()
    watcher = site.watcher_of(job)
    assert not re.search("/job_|/step_", site.root(f"cat /proc/{watcher}/cgroup"))
    assert "SECRET" not in site.root(f"cat /proc/{watcher}/environ")
    assert f"pid={watcher}," not in site.root("ss -lpn")
    score = site.root(f"cat /proc/{stepd}/oom_score_adj")
    site.open_gate()
    job.wait_for_output("hint:")
    assert "/step_" not in site.memory_directory(stepd) and site.root(f"cat /proc/{stepd}/oom_score_adj") == score
    site.at_gate()
    site.open_gate()
    job.assert_explained("job-limit")
    site.wait_until_no_watcher()


@pytest.mark.release
@pytest.mark.config(cgroup={"ConstrainCores": "yes"}, node="Sockets=1 CoresPerSocket=2 RealMemory=8000")
def test_slurmstepd_is_moved_where_a_job_has_only_some_cores(site):
    job = site.sbatch("-c1 --mem=60M", f"hog 80; {GATE}").wait_for_output("hint:")
    script = site.at_gate()[0]
    assert re.search(r"Cpus_allowed_list:\t\d\n", site.root(f"cat /proc/{script}/status"))
    assert "/step_" not in site.memory_directory(site.root(f"ps -o ppid= -p {script}").strip()), job.log


def assert_explained_alone(job, code="job-limit", limit="its 40 MiB"):
    assert job.codes == [code] and limit in job.lines[0] and "watcher did not report" in job.report, job.output


@pytest.mark.parametrize("replacement", [None, "exit 2", "kill -STOP $$"], ids=["missing", "other-release", "stopped"])
def test_watcher_that_never_works(site, replacement):
    stock_seconds = site.srun("--mem=40M hog 80").result.seconds
    site.afterwards(f"mv {WATCHER}.kept {WATCHER}")
    site.root(f"mv {WATCHER} {WATCHER}.kept")
    if replacement:
        site.root(f"install /dev/stdin {WATCHER}", stdin=f"#!/bin/sh\n{replacement}\n".encode())
    job = site.srun("--mem=40M hog 80")
    assert_explained_alone(job)
    assert job.result.seconds < stock_seconds + 5.5 and job.state == "OUT_OF_MEMORY" and "the watcher" in job.log
    assert_explained_alone(site.sbatch("--mem=200M", "srun --mem=40M hog 80").wait(), "step-limit", "its own 40 MiB")
    healthy = site.srun("true")
    assert (healthy.result.status, healthy.output) == (0, "")
    site.wait_until_no_watcher()


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
def test_watcher_that_fails_on_the_way(site, signal):
    stock_seconds = site.srun("--mem=40M hog 80").result.seconds
    for script, has_reported in ((f"{GATE}; exec hog 80", False), (f"hog 80; {GATE}", True)):
        job = site.srun_in_background(f"--mem=40M sh -c '{script}'")
        site.at_gate()
        if has_reported:
            job.wait_for_output("hint:")
        srun = site.root(f"pkill -{signal} -x oomwhy-watch; pgrep -ox srun").strip()
        site.open_gate()
        assert site.comes_true(f"[ ! -e /proc/{srun}/exe ]", stock_seconds + 5.5, "nap 0.1")
        assert job.codes == ["job-limit"] and ("watcher did not report" in job.report) != has_reported
        site.wait_until_no_watcher()


def test_other_release_ends_at_once(site):
    assert site.guest.run(f"{WATCHER} 0.0.1-slurm19.05").status == 2


@pytest.mark.config(slurm={"AuthInfo": "cred_expire=7"})
def test_slurm_is_disturbed_while_a_job_runs(site):
    job = site.sbatch("-w n1 --mem=40M", f"{GATE}; exec hog 80")
    site.at_gate()
    site.root(f"scontrol suspend {job.id}; sleep 1; scontrol resume {job.id}; scontrol reconfigure; sleep 2; "
              "systemctl restart node-n1; until scontrol show node n1 | grep -q 'State=MIXED '; do sleep 0.5; done")
    site.open_gate()
    job.assert_explained("job-limit", '"hog"')

    job = site.sbatch("-w n2 --mem=40M", GATE)
    pid, job_cgroup, _ = site.at_gate()
    site.root(f"kill -9 $(ps -o ppid= -p {pid}) {pid}")
    site.wait_until_no_watcher()
    assert site.root(f"cat $(find {job_cgroup} -name cgroup.procs) </dev/null; true") == ""
    job.cancel()


@pytest.mark.config(slurm={"ProctrackType": "proctrack/linuxproc"})
def test_linuxproc_and_labels(site):
    job = site.srun("--label --mem=40M hog 80")
    assert re.search(r"(?m)^0: oomwhy: out of memory.*\[job-limit\]\n0: oomwhy:   killed:  \"hog\"", job.output)
    job = site.sbatch("--mem=40M", "trap '' USR1; scancel --full --signal=USR1 $SLURM_JOB_ID; sleep 1; hog 80")
    job.assert_explained("job-limit", '"hog"')
    site.wait_until_no_watcher()


def test_output_on_a_stalled_file_system(site):
    site.afterwards("fsfreeze -u /mnt; sleep 3; umount -l /mnt; rm /var/tmp/disk")
    disk = subprocess.run("f=$(mktemp); /sbin/mkfs.ext4 -qF $f 4M >&2; cat $f; rm $f", shell=True, capture_output=True)
    site.root("cat >/var/tmp/disk; mount -o loop /var/tmp/disk /mnt; chmod 777 /mnt", stdin=disk.stdout)
    job = site.sbatch("--mem=40M -o /mnt/out", f"{GATE}; exec 2>/dev/null; hog 80 & wait; sleep 999")
    site.at_gate()
    site.root("fsfreeze -f /mnt")
    site.open_gate()
    assert wait_for("the comment", lambda: job.live_comment).startswith("[oomwhy job-limit]")
    site.root("fsfreeze -u /mnt; until grep -q hint: /mnt/out; do sleep 0.2; done")


def run_array(site, count, options, script):
    """Each task's runs, and the calls that they cost. No command asks the controller meanwhile."""
    site.afterwards("sleep 5")
    site.root("sdiag -r")
    job = site.sbatch(f"--array=1-{count} {options}", f"trap 'echo >>$SLURM_JOB_NAME.ends' EXIT; {script}")
    runs = 2 if "retry" in options else 1
    site.root(f"cd ~demo; touch {job.name}.ends; chown demo {job.name}.ends; "
              f"until [ $(wc -l <{job.name}.ends) -ge {count * runs} ]; do sleep 2; done",
              timeout=60 + 4 * count * runs)
    site.wait_until_no_watcher(120)
    calls = site.rpcs()
    assert sum(calls.get(name, 0) for name in SITE_LIMITS) <= 2 * 2 * (1 + count * runs // 100)  # Two on each node.
    made = sum(calls.get(f"REQUEST_{name}", 0) for name in ("JOB_INFO_SINGLE", "UPDATE_JOB", "JOB_REQUEUE"))
    audits = count * runs * (site.platform.slurm == "20.11")
    return job, runs_of(site, job), (made - audits) / count


@pytest.mark.config(slurm={**SOON, "MaxMemPerNode": "42"})
@pytest.mark.parametrize("count", [40, pytest.param(200, marks=pytest.mark.only(
    lambda platform: platform.slurm == "24.11", "40 show the same of this release"))])
def test_tasks_that_die_together(site, count):
    job, tasks, calls = run_array(site, count, "--mem=30M", "hog 60")
    assert [fields_of(runs[0][3]).get("ceiling") for runs in tasks.values()] == ["42M"] * count
    assert job.codes == ["job-limit"] * count and calls <= 3


@pytest.mark.config(slurm=SOON)
def test_tasks_that_die_together_are_all_retried(site):
    job, tasks, calls = run_array(site, 40, "--mem=30M --oomwhy-retry=1", "hog 45")
    assert [runs[-1][0] for runs in tasks.values()] == ["COMPLETED"] * 40, job.report
    assert job.report.count("will run again with") == 40, job.output
    # Eight each, and one more where the busy node holds up the script's end until its kill has been looked up.
    assert calls <= 9
