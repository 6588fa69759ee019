"""Everything after a step's first kill."""
import re

import pytest
from jobs import fields_of
from retries import RETRY, SOON, runs_of, states

pytestmark = pytest.mark.config(slurm=SOON)
POOL = """
import multiprocessing
def work(mib):
    return len(b"x" * (mib << 20))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(work, [100]))
"""
TERMINAL = r"""
import os, pty, select, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execvp("srun", ["srun", "--mem=60M", "--pty", "env", "PS1=ready>", "bash", "--norc"])
seen = b""
for reports, typed in enumerate([b"python3 -c 'b = b\"x\" * (200 << 20)'\n", b"hog 100\n",
                                 b"sleep 3; printf %99999999s >/dev/shm/x\n", b""]):
    while (seen.count(b"hint:") < reports or not seen) and select.select([terminal], [], [], 60)[0]:
        seen += os.read(terminal, 4096)
    os.write(terminal, typed)
os.wait()
sys.stdout.buffer.write(seen)
"""


@pytest.mark.victims("hog", "python3")
def test_every_kill_counts(site):
    stages = "oomwhy mark stage1; hog 120; oomwhy mark stage2; python3 -c 'b = b\"x\" * (400 << 20)'"
    job = site.sbatch(f"{RETRY} --mem=100M", stages)
    same_program = site.sbatch("--mem=60M", "hog 80; hog 300")
    (_, _, _, comment), (end, size, _, _) = runs_of(site, job)[job.id]
    assert (end, job.codes) == ("COMPLETED", ["job-limit", "job-limit", "retried"]), job.output
    assert '"stage1"' in job.report and '"stage2"' in job.report
    assert (fields_of(comment)["proc"], fields_of(comment)["try"]) == ("hog", f"{size}M")
    same_program.assert_explained("job-limit", "a later kill")
    assert int(site.user(f"oomwhy size {same_program.id} --unit M").stdout) > 300


@pytest.mark.victims("hog", "python3", "bash")
def test_each_kill_on_a_terminal_gets_its_reason(site):
    site.guest.write("/tmp/terminal.py", TERMINAL)
    seen = site.user("python3 /tmp/terminal.py").stdout
    assert re.findall(r'killed:  "(\w+)"', seen) == ["python3", "hog", "bash"] and seen.count("hint:") == 3, seen
    assert "files kept in memory" in seen.rpartition("killed:")[2]


@pytest.mark.victims("python3", "hog")
def test_job_that_hangs_after_a_kill(site):
    site.guest.write("/home/demo/hanging.py", POOL, user="demo")
    job = site.sbatch(f"{RETRY} --mem=60M --time=5", "python3 hanging.py")
    working = site.sbatch(f"{RETRY} --mem=40M --time=5", "hog 80; while sleep 1; do hog 20; done")
    job.wait_for_output("[may-be-hung]", 100)
    site.root(f"for id in {job.id} {working.id}; do scontrol update job $id EndTime=now+1; done")
    assert runs_of(site, job)[job.id][-1][0] == "COMPLETED", job.output
    assert job.codes[:2] == ["job-limit", "may-be-hung"] and job.codes.count("may-be-hung") == 1
    assert (working.state, working.codes) == ("TIMEOUT", ["job-limit", "not-retried"])


def test_suspended_job_is_not_called_hung(site):
    job = site.sbatch("--mem=40M", "hog 80; touch up$SLURM_JOB_ID; while [ -e up$SLURM_JOB_ID ]; do :; done")
    job.wait_for_output("hint:")
    site.root(f"scontrol suspend {job.id}; sleep 55; scontrol resume {job.id}; sleep 11; rm ~demo/up{job.id}")
    assert job.wait().codes == ["job-limit"]


@pytest.mark.parametrize("nodes", [1, 2])
def test_rank_that_polls_for_a_dead_one(site, nodes):
    rank = '[ $SLURM_PROCID = 1 ] && exec hog 80; [ -n "$SLURM_RESTART_COUNT" ] || while :; do :; done'
    job = site.sbatch(f"{RETRY} -N{nodes} -n2 --mem=40M --time=5", f"srun sh -c '{rank}'")
    site.root(f"scontrol update job {job.wait_for_output('--kill-on-bad-exit', 60).id} EndTime=now+1")
    assert states(site, job)[-1] == "COMPLETED", job.output
    assert job.report.count("--kill-on-bad-exit") == 1 and "task 1" in job.report


def test_each_node_names_the_task_that_it_lost(site):
    job = site.srun("-N2 -n2 --mem=40M hog 80")
    assert sorted(re.findall(r"wait for task (\d).*--kill-on-bad-exit", job.output)) == ["0", "1"], job.output
