"""The report comes at the kill, and costs the job nothing. The `site` fixture checks who else died."""
import re
import time
from datetime import datetime

import pytest
from jobs import GATE, oom_summary, wait_for


def hang(site, arguments=""):
    job = site.sbatch(f"--mem=100M {arguments}", "hog 200; sleep 999").wait_for_output("hint:")
    wait_for("the comment", lambda: job.live_comment)
    assert site.root(f"squeue -h -j {job.id} -o %T") == "RUNNING\n"
    return job


@pytest.mark.core
def test_hang_then_scancel(site):
    hang(site).cancel().assert_explained("job-limit")


def test_hang_until_time_limit(site):
    job = hang(site, "--time=5")
    site.root(f"scontrol update job {job.id} EndTime=now+2")
    job.assert_explained("job-limit")
    assert job.state == "TIMEOUT"


def test_node_wide_kill_is_reported_while_the_job_runs(site):
    job = site.sbatch_and_keep_still("--mem=3500M", "hog 3000", then="sleep 999").wait_for_output("hint:")
    wait_for("the comment", lambda: job.live_comment)
    job.cancel().assert_explained("node-memory")


@pytest.mark.only(lambda platform: platform.slurm >= "24.05", "contain_spank came with 24.05")
@pytest.mark.config(slurm={"SlurmdParameters": "config_overrides,contain_spank"})
def test_contained(site):
    hang(site).cancel().assert_explained("job-limit")
    site.srun("--mem=100M sh -c 'oomwhy mark inside; hog 200'").assert_explained("job-limit", 'during:  "inside"')


@pytest.mark.parametrize("run", [pytest.param(0, marks=pytest.mark.core), *range(1, 8)])
def test_storm(site, run):
    site.afterwards(f"sleep {5 * (run in (0, 7))}")  # Until the kernel logs whole reports again.
    job = site.srun("--mem=40M sh -c 'for i in $(seq 25); do hog 80; done; echo survived'")
    assert site.victims == ["hog"] * 25, oom_summary(site.kernel_log)
    assert job.result.stdout == "survived\n"
    job.assert_explained("job-limit", "in all, 25 processes")
    assert len(job.report) < 2048


@pytest.mark.only(lambda platform: platform.suite == "forky", "only Linux 7.2 has killed a second process so")
def test_report_that_is_sent_while_the_next_victim_dies(site):
    site.afterwards("sleep 5")
    limits = range(20, 60)  # Each has the next kill come at another time.
    survived = [mib for mib in limits if site.srun(
        f"--mem={mib}M sh -c 'for i in 1 2 3 4; do hog 80; done; echo survived'").result.stdout]
    assert survived == list(limits)


@pytest.mark.victims("head", "sh")
@pytest.mark.core
def test_full_tmpfs(site):
    # With `exec` no shell is left to kill, so that on 26.05 the kernel would take slurmstepd next.
    runs = 10 if site.platform.name in ("22.05-v2", "26.05-v2") else 2  # Where stock Slurm mostly fails.
    for filler in ["head", "exec head"] * runs:
        job = site.srun(f"--mem=100M sh -c '{filler} -c 300M /dev/zero >/dev/shm/x'", timeout=40)
        site.root("rm /dev/shm/x")
        job.assert_explained("job-limit", "/dev/shm", "AllocTRES")


@pytest.mark.victims("filler")
def test_full_tmpfs_spares_the_script_that_goes_on(site):
    job = site.sbatch("--mem=100M", "mkfifo idle$$; cp /usr/bin/head filler; "
                                    "choom -n 1000 -- ./filler -c 300M /dev/zero >/dev/shm/x; read _ <idle$$")
    job.wait_for_output("hint:")
    assert "files kept in memory" in job.report
    assert wait_for("the comment", lambda: job.live_comment).startswith("[oomwhy job-limit]")
    assert site.victims == ["filler"]


@pytest.mark.victims("hog", "cat")  # Linux 7.2 may also kill what allocates while hog dies, plugin or not.
def test_kill_while_file_cache_fills_the_limit(site):
    site.root("head -c 200M /dev/zero >/var/tmp/big; sync; echo 1 >/proc/sys/vm/drop_caches")
    site.afterwards("rm /var/tmp/big")
    job = site.sbatch("--mem=60M", "while :; do cat /var/tmp/big >/dev/null; done & sleep 3; hog 200; wait")
    job.wait_for_output("hint:")
    wait_for("the comment", lambda: job.live_comment)
    job.cancel().assert_explained("job-limit", '"hog"')


def seconds_between(log, first, second):
    def time_of(text):
        return datetime.fromisoformat(next(line for line in log.splitlines() if text in line)[1:24])
    return (time_of(second) - time_of(first)).total_seconds()


@pytest.mark.parametrize("launcher", ["srun", "sbatch"])
@pytest.mark.parametrize("absence", ["frozen", "stopped"])
def test_controller_away(site, absence, launcher):
    script = f"{GATE}; exec hog 200"
    job = site.sbatch("--mem=100M", script) if launcher == "sbatch" else \
        site.srun_in_background(f"--mem=100M sh -c '{script}'")
    site.at_gate()
    assert job.id
    site.root("systemctl kill -s STOP ctld" if absence == "frozen" else "systemctl stop ctld")
    try:
        site.open_gate()
        job.wait_for_output("hint:")
        wait_for("Slurm's own check, which follows the hook", lambda: "Detected 1 oom" in job.log)
    finally:
        site.root("systemctl kill -s CONT ctld" if absence == "frozen" else "slurm-services controller")
    assert seconds_between(job.log, "[job-limit]", "Detected 1 oom") <= 5
    assert "slurmctld" not in job.report and "error: slurm_" not in job.output and "Unable to contact" not in job.output
    assert job.wait().codes == ["job-limit"]
    wait_for("slurmstepd's end", lambda: site.guest.run(f"pgrep -f 'slurmstepd: .{job.id}[.]'").status != 0)


def test_comment_is_written_at_the_end_if_the_controller_has_come_back(site):
    job = site.sbatch("--mem=100M", f"{GATE}; hog 200; {GATE}")
    site.at_gate()
    assert job.id
    site.root("systemctl stop ctld")
    try:
        site.open_gate()
        wait_for("the look-up's failure", lambda: "comment was not updated" in job.log)
    finally:
        site.root("slurm-services controller; squeue")
    site.open_gate()
    job.assert_explained("job-limit")


def test_update_refused(site):
    site.guest.write("/etc/slurm/job_submit.lua", "function slurm_job_submit() return slurm.SUCCESS end\n"
                                                  "function slurm_job_modify() return slurm.ERROR end\n")
    site.cluster.configure({"JobSubmitPlugins": "lua"})
    job = site.srun("--mem=100M hog 200")
    assert (job.codes, job.comment) == (["job-limit"], "")
    assert job.log.count("comment was not updated") == 1
    assert "comment" not in job.output and "slurmctld" not in job.output


def test_bad_arguments(site):
    site.cluster.set_plugstack("colour=red comment=maybe", keyword="required")
    site.srun("hostname").assert_silent()
    job = site.srun("--mem=100M hog 200")
    job.assert_explained("job-limit")
    assert 'ignoring the argument "colour"' in job.log
    assert 'ignoring the argument "comment": "maybe" is not append, if-empty, off or always' in job.log


def test_terminal(site):
    site.guest.write("/tmp/type.py", """
import os, pty, select, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execvp("srun", ["srun", "--mem=100M", "--pty", "env", "PS1=ready>", "bash", "--norc"])
seen = b""
for awaited, typed in [(b"ready>", b"hog 200\\n"), (b"hint:", b"hog 300\\n"), (b"also killed", b"exit\\n"),
                       (b"in all", b"")]:
    while awaited not in seen and select.select([terminal], [], [], 30)[0]:
        seen += os.read(terminal, 4096)
    assert awaited in seen, seen
    os.write(terminal, typed)
os.wait()
sys.stdout.buffer.write(seen)
""")
    result = site.user("python3 /tmp/type.py")
    assert result.status == 0, result.stderr
    assert result.stdout.count("[job-limit]") == 1
    assert 'also killed for lack of memory (job-limit): "hog"' in result.stdout


@pytest.mark.config(slurm={"PrologFlags": "Contain"})
def test_extern(site):
    job = site.sbatch("--mem=100M", GATE)
    # Where pam_slurm_adopt's processes go.
    adopted = site.at_gate()[1] + "/step_extern" + ("/user/task_special" if site.platform.cgroup == 2 else "")
    site.guest.run(f"mkdir -p {adopted}; echo $$ >{adopted}/cgroup.procs && exec choom -n 0 hog 200")
    assert site.victims == ["hog"]
    wait_for("the comment", lambda: job.live_comment)
    site.open_gate()
    assert job.comment.startswith("[oomwhy job-limit]") and "step=extern proc=hog" in job.comment
    assert job.lines == []


def test_many_tasks(site):
    job = site.srun("-N1 -O -n64 --mem=300M sh -c '[ $SLURM_PROCID != 37 ] || exec hog 500'")
    job.assert_explained("job-limit", f"task 37 of step {job.id}.0")
    assert "incomplete" not in job.report


def run_wide(site, script, options=""):
    site.afterwards("sleep 5")
    site.root("sdiag -r")
    together = "echo >>up.$SLURM_JOB_ID; until [ $(wc -l <up.$SLURM_JOB_ID) = 12 ]; do sleep 1; done"
    # Without the shell's "Killed", which slurmstepd would pass on while the next program fills the limit.
    job = site.srun(f"-N12 --mem=40M {options} sh -c '{together}; exec 2>/dev/null; {script}'")
    assert sorted(re.findall(r"out of memory on (\w+):", job.report)) == sorted(f"n{n}" for n in range(1, 13))
    return job


wide = pytest.mark.config(nodes=12, slurm={"JobAcctGatherFrequency": "0"})  # Slurm's sample could meet a kill.


# The nodes share a kernel, which leaves out some reports. A node that has to guess then advises another size than one
# that can estimate, and so they contend for the record. They also share two CPUs, which `sleep` frees for their turns.
@wide
@pytest.mark.parametrize("script", ["exec hog $((80 + 40 * SLURM_NODEID))",
                                    "hog 80; sleep 8; hog 80; hog 80; exec hog 80"], ids=["once", "growing"])
def test_wide(site, script):
    job = run_wide(site, script, "--comment=mine")
    site.wait_until_no_watcher()
    lookups, updates = site.rpc_counts()
    assert 1 <= job.report.count("hint:") <= 6
    assert job.comment.startswith("mine [oomwhy job-limit]") and job.comment.count("[oomwhy") == 1
    log = job.log
    advised = [int(size) for size in re.findall(r"hint:.* try --mem=(\d+)M", log)]
    repeated = log.count("oomwhy: more on step")  # By a node that learns late that the record is its own.
    assert len(advised) == 12 + repeated and 1.1 * int(job.record["try"][:-1]) >= max(advised), job.comment
    # One for each node. One that writes the record reads it again just before, and at its end.
    assert updates <= 12 and lookups <= 12 + 3 * updates + (site.platform.slurm == "20.11")


@wide
def test_wide_with_no_comment(site):
    job = run_wide(site, "exec hog 80", "--oomwhy-comment=off")
    assert job.report.count("hint:") == 1 and job.report.count("try --mem=") == 12


@pytest.mark.only(lambda platform: platform.slurm != "20.11", "20.11 needs the controller for the audit")
def test_rpcs(site):
    site.root("sdiag -r")
    site.srun("-N2 hostname")
    time.sleep(0.5)
    assert site.rpc_counts() == (0, 0)
    site.srun("--mem=40M sh -c 'hog 80; hog 80; hog 80'")
    assert site.rpc_counts() == (2, 1)


@pytest.mark.config(cgroup={"ConstrainSwapSpace": "no"})
def test_watcher_has_no_page_of_the_jobs(site):
    """One that came back from swap would be charged to the job, and the kernel could kill slurmstepd for it."""
    site.add_swap("64M")
    job = site.sbatch("--mem=100M", "hog 150 600")
    assert site.comes_true("ps -C hog -o stat= | grep -q ^S", 60)
    program, watcher = (site.root(f"awk '/VmSwap/ {{print $2}}' /proc/$(pgrep -ox {name})/status")
                        for name in ("hog", "oomwhy-watch"))
    assert int(program) > 40 << 10 and int(watcher) == 0
    job.cancel()
