"""A warning before the kill: its signal goes once to whoever handles it, and a job that saves and fails runs again."""
import re

import pytest
from harness import host
from retries import RETRY, SOON, states, states_and_sizes

pytestmark = pytest.mark.config(slurm=SOON)
SAVER = """
import os, signal, sys, time
signal.signal(signal.SIGUSR1, lambda *_: sys.exit("saved"))
held = b"x" * (75 << 20)
time.sleep(0 if "SLURM_RESTART_COUNT" in os.environ else 20)
"""


@pytest.fixture
def saver(site):
    site.guest.write("/home/demo/saver.py", SAVER, user="demo")


def test_warning_with_a_checkpoint_and_a_retry(site):
    for name in ("resume.sh", "resume.py"):
        site.guest.write(f"/home/demo/{name}", (host.SOURCE / "examples" / name).read_text(), user="demo")
    job = site.sbatch_file("--mem=100M", "resume.sh")
    assert states(site, job) == ["REQUEUED", "COMPLETED"], job.output
    assert job.codes == ["near-limit", "retried"] and 'sending SIGUSR1 to "python3"' in job.report
    assert site.victims == []
    assert 80 <= int(re.search(r"uses (\d+) MiB of its 100 MiB", job.report)[1]) < 90
    [stopped_at] = re.findall(r"saved at item (\d+)", job.output)
    assert f"starting at item {stopped_at}" in job.output


def test_warning_is_by_need_and_once(site):
    cache = site.sbatch("--oomwhy-warn=80:USR1 --mem=50M", f"{site.fill_file_cache(120)}; sleep 3")
    inherited = site.sbatch("--oomwhy-warn=50:USR1 --mem=100M", "trap 'echo signal' USR1; srun hog 60 7 & wait; wait")
    tasks = site.srun("--oomwhy-warn=50%:term --mem=100M hog 60 30")
    assert tasks.codes == ["near-limit"] and tasks.result.status == 143
    cache.assert_silent()
    assert inherited.state == "COMPLETED" and inherited.codes == ["near-limit"]
    assert inherited.output.count("signal\n") == 1
    assert not re.search("out of memory|OOM|killed", inherited.report)
    site.cluster.set_plugstack("warn=50")
    assert site.srun("--mem=100M hog 60 7").codes == ["near-limit"]
    assert "from 1 to 99" in site.user("srun --oomwhy-warn=100 true").stderr


def test_signal_goes_to_the_program_that_handles_it(site, saver):
    for script, receiver in (("python3 saver.py", '"python3"'), ("srun python3 saver.py", '"srun"'),
                             ("trap 'echo tidy' EXIT; python3 saver.py", '"python3"'),
                             ("trap 'echo tidy' EXIT; trap 'kill -USR1 $!; wait' USR1; python3 saver.py & wait",
                              "its script")):
        site.guest.write("/home/demo/job.sh", f"#!/bin/bash\n{script}\necho went on\n", user="demo")
        job = site.sbatch_file("--oomwhy-warn=70:USR1 --mem=100M", "job.sh").wait()
        assert f"sending SIGUSR1 to {receiver} [near-limit]" in job.report, job.output
        assert "saved\n" in job.output and "went on\n" in job.output


def test_signal_that_nothing_handles_is_not_sent(site):
    for job in [site.sbatch("--oomwhy-warn=50:USR1 --mem=100M", f"{launcher} hog 60 8 && echo finished")
                for launcher in ("", "srun")]:
        assert job.state == "COMPLETED" and "finished\n" in job.output, job.output
        assert "SIGUSR1 is not sent, since no process there handles it [near-limit]" in job.report


def test_one_signal_for_an_allocation(site):
    step = "srun --overlap sh -c 'trap \"echo signal\" USR1; {} & wait; wait; echo ended'"
    site.guest.write("/home/demo/steps.sh", f"""{step.format("hog 60 25")} >holder.out 2>&1 &
        until grep -q signal holder.out; do sleep 0.5; done
        for i in 1 2; do {step.format("sleep 2")}; done; srun --overlap sleep 2 && echo ended; wait; cat holder.out""",
                     user="demo")
    result = site.user("salloc --oomwhy-warn=50:USR1 --mem=100M sh steps.sh 2>&1").stdout
    assert [result.count(text) for text in ("signal\n", "[near-limit]", "ended\n")] == [1, 1, 4], result


@pytest.mark.parametrize("nodes, place", [(1, ""), (2, "-N1 -n1 -r1")])
def test_steps_own_warning_brings_a_retry(site, saver, nodes, place):
    job = site.sbatch(f"{RETRY} -N{nodes} --mem=100M", f"srun {place} --oomwhy-warn=70:USR1 python3 saver.py")
    assert states_and_sizes(site, job) == [("REQUEUED", 100 * nodes), ("COMPLETED", 220 * nodes)], job.output
    assert job.codes == ["near-limit", "retried"] and "was warned near its 100 MiB limit" in job.report
    assert re.search(rf"(?m)^{job.id} .* near-limit ", site.user(f"oomwhy list --since {site.start_time}").stdout)
    explained = site.user(f"oomwhy {job.id}").stdout
    assert "after near-limit; oomwhy ran it again with 220M" in explained and "kill" not in explained, explained
