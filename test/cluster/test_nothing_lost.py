"""No report, record, retry or user's comment is lost, whatever is slow or away."""
import re

import pytest
from jobs import GATE, fields_of, wait_for
from retries import RETRY, SOON, runs_of, states

pytestmark = pytest.mark.config(slurm=SOON)
SET_COMMENT = "scontrol update job $SLURM_JOB_ID comment=mine"
# gatekeeper.py FILE slow|squash: each read of the file waits for 4 s, or root's are refused, as a file server may do.
GATEKEEPER = """
import ctypes, os, struct, sys, time
libc = ctypes.CDLL(None)
events = libc.fanotify_init(4, os.O_RDONLY)
assert libc.fanotify_mark(events, 1, ctypes.c_uint64(0x20000), -100, sys.argv[1].encode()) == 0
open("/tmp/gatekeeper.up", "w")
while True:
    file, pid = struct.unpack("16xii", os.read(events, 24))
    is_root = "Uid:\\t0\\t" in open(f"/proc/{pid}/status").read()
    time.sleep(4 * (sys.argv[2] == "slow"))
    os.write(events, struct.pack("iI", file, 2 if sys.argv[2] == "squash" and is_root else 1))
    os.close(file)
"""


def assert_has_both(comment):
    assert comment.startswith("mine [oomwhy job-limit] job reached"), comment


@pytest.mark.parametrize("count", [pytest.param(8, marks=pytest.mark.core),
                                   pytest.param(100, marks=pytest.mark.large)])
def test_script_sets_its_comment_after_a_kill(site, count):
    # The last task's own id would name the whole array.
    script = "hog 80 || scontrol update job ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID comment=mine; sleep 3"
    job = site.sbatch(f"--array=1-{count}%8 --mem=50M", script).wait(60 + 5 * count)
    site.wait_until_no_watcher()
    assert len(runs := runs_of(site, job)) == count
    for task in runs.values():
        assert_has_both(task[0][3])


def test_record_is_put_back(site):
    after_record = "until squeue -h -j $SLURM_JOB_ID -o %k | grep -q oomwhy; do sleep 1; done"
    jobs = [site.sbatch(f"--mem=50M {options}", f"{script}; {after_record}; {SET_COMMENT}") for options, script in (
        ("", "hog 80"), ("", "srun hog 80"), ("-N2", "srun sh -c '[ $SLURM_NODEID = 0 ] || exec hog 80'"))]
    for job in jobs:
        job.wait()
    site.wait_until_no_watcher()
    for job in jobs:
        assert_has_both(job.comment)


@pytest.mark.config(slurm=SOON, node="Sockets=1 CoresPerSocket=16 RealMemory=8000")
@pytest.mark.parametrize("hindrance", [
    "python3 -c 'import os, sys; [os.setpriority(os.PRIO_PROCESS, int(pid), 19) for pid in sys.argv[1:]]'",
    "kill -STOP"], ids=["nice", "stopped"])
def test_starved_node(site, hindrance):
    site.afterwards("systemctl stop busy; sleep 5")
    job = site.sbatch("--array=1-32 --mem=30M", "echo >>up$SLURM_ARRAY_JOB_ID; read _ <gate; hog 60; exit 1")
    site.root(f"""cd ~demo; until [ $(cat up{job.id} | wc -l) = 32 ]; do sleep 1; done
        {hindrance} $(pgrep -x oomwhy-watch)
        systemd-run --quiet --collect --unit busy sh -c 'for i in $(seq 8); do while :; do :; done & done; wait'
        sleep 1; : >gate""")
    job.wait(300)
    site.root("systemctl stop busy")
    site.wait_until_no_watcher(120)
    assert job.codes == ["job-limit"] * 32, job.output
    assert [task[0][3][:18] for task in runs_of(site, job).values()] == ["[oomwhy job-limit]"] * 32


@pytest.mark.parametrize("signal", ["KILL", "STOP"])
def test_watcher_is_hit_while_its_report_waits_for_the_controller(site, signal):
    job = site.sbatch("--mem=40M", f"{GATE}; hog 80; {GATE}")
    site.at_gate()
    watcher = site.watcher_of(job)
    site.root("systemctl kill -s STOP ctld")
    try:
        site.root(f"cd ~demo; rm gate.pid; echo >gate; until [ -e gate.pid ]; do sleep 0.1; done; sleep 1; "
                  f"kill -{signal} {watcher}; echo >gate")
        job.wait_for_output("[job-limit]", 20)
    finally:
        site.root("systemctl kill -s CONT ctld")
    site.wait_until_no_watcher(60)
    assert job.wait().codes == ["job-limit"] and "watcher did not report" in job.report
    assert job.comment.startswith("[oomwhy job-limit]") == (signal == "STOP")


def run_with_gatekeeper(site, mode, script, then=""):
    site.guest.write("/tmp/gatekeeper.py", GATEKEEPER)
    site.afterwards("systemctl stop gatekeeper; rm /tmp/gatekeeper.up")
    job = site.sbatch(f"{RETRY} --mem=40M", f'[ -n "$SLURM_RESTART_COUNT" ] && exit; {script}')
    site.at_gate()
    site.root(f"systemd-run --quiet --collect --unit gatekeeper python3 /tmp/gatekeeper.py ~demo/{job.name}.out {mode};"
              "until [ -e /tmp/gatekeeper.up ]; do sleep 0.2; done")
    site.root(then.format(job.id)) if then else site.open_gate()
    job.wait()
    site.root("systemctl stop gatekeeper")
    return job


def test_output_whose_reads_pause(site):
    job = run_with_gatekeeper(site, "slow", f"{GATE}; hog 80")
    assert states(site, job) == ["REQUEUED", "COMPLETED"], job.output
    assert "retry" in fields_of(runs_of(site, job)[job.id][0][3])


def test_output_that_root_cannot_read(site):
    job = run_with_gatekeeper(site, "squash", "hog 80; trap 'exit 1' TERM; echo $$ >gate.pid; sleep 99 & wait",
                              then="scancel --full --signal=TERM {}")
    assert len(states(site, job)) == 1 and "it was stopped with a signal [not-retried]" in job.report


def test_cancel_while_accounting_is_down(site):
    job = site.sbatch("--mem=40M", f"{GATE}; scancel $SLURM_JOB_ID & trap '' TERM; wait; exec hog 80")
    site.at_gate()
    site.root("systemctl stop dbd")
    try:
        site.open_gate()
        site.root("sleep 15")
    finally:
        site.root("slurm-services accounting")
    site.wait_until_no_watcher(120)
    assert job.comment.startswith("[oomwhy job-limit]")


@pytest.mark.parametrize("damage", ["head -c $(stat -c %s $f) /dev/zero | tr '\\0' '\\177' >/tmp/x; cat /tmp/x >$f",
                                    "printf '\\1' | dd of=$f bs=1 seek=$(($(stat -c %s $f) - 3)) conv=notrunc"],
                         ids=["damaged", "of-another-boot"])
def test_budget_file(site, damage):
    site.srun("-w n1 --mem=40M hog 80").assert_explained("job-limit")
    site.root(f"for f in /run/oomwhy/n1/budget*; do {damage}; done")
    site.srun("-w n1 --mem=40M hog 80").assert_explained("job-limit", "AllocTRES")


def test_watcher_runs_with_few_capabilities_and_writes_as_the_user(site):
    site.user("rm -f full; mkfifo full; setsid -f sh -c 'exec 3<>full; head -c 65536 /dev/zero >&3; exec sleep 60' "
              ">/dev/null 2>&1")
    site.afterwards("pkill -u demo -x sleep")
    job = site.sbatch("--mem=40M -e full", f"exec 2>/dev/null; hog 80; {GATE}")
    site.at_gate()
    writer = wait_for("the writer", lambda: site.guest.run("pgrep -x oomwhy-write").stdout.strip())
    watcher = site.watcher_of(job)
    status = dict(re.findall(r"(\w+):\t(.*)", site.root(f"cat /proc/{watcher}/status")))
    assert (int(status["CapPrm"], 16), status["NoNewPrivs"]) == (0x18000e2, "1")
    assert "/full" not in site.root(f"ls -l /proc/{watcher}/fd")
    status = dict(re.findall(r"(\w+):\t(.*)", site.root(f"cat /proc/{writer}/status")))
    assert (set(status["Uid"].split()), int(status["CapPrm"], 16)) == ({site.user("id -u").stdout.strip()}, 0)
    site.open_gate()
