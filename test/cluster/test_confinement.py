"""Nothing that is started for a user runs outside the job, wherever slurmstepd has been moved."""
import re

import pytest
from jobs import GATE

EPILOG = """#!/bin/sh
exec >>/home/demo/epilog.out 2>&1
cat /proc/self/cgroup /proc/self/oom_score_adj
"""
WITH_EPILOG = "--task-epilog=/home/demo/epilog.sh"


def epilog_of(site, run):
    """The cgroups and the OOM score of the epilog, and whether its child has outlived the job."""
    # From 25.05, stock Slurm cannot end such a child, and drains the node.
    child = "setsid sleep 300 &\n" * (site.platform.slurm < "25.05")
    site.guest.write("/home/demo/epilog.sh", EPILOG + child, user="demo")
    site.user("chmod +x epilog.sh; : >epilog.out")
    site.afterwards("pkill -u demo -xf 'sleep 300'")
    run().wait()
    seen = re.sub(r"(job_\d+|s[0-9A-Z]{13})\b", "JOB", site.user("cat epilog.out").stdout)
    assert "0::/" in seen or ":memory:/" in seen, seen
    return seen, site.guest.run("pkill -u demo -xf 'sleep 300'").status == 0


def assert_as_under_stock(site, run):
    with site.stock():
        stock = epilog_of(site, run)
    assert epilog_of(site, run) == stock


@pytest.mark.core
def test_epilog_after_a_kill(site):
    assert_as_under_stock(site, lambda: site.srun(f"-w n1 --mem=100M {WITH_EPILOG} sh -c 'hog 200; sleep 2'"))


def test_epilog_after_another_steps_kill(site):
    script = f"srun {WITH_EPILOG} sh -c 'touch up$SLURM_JOB_ID; sleep 4' & " \
             "until [ -e up$SLURM_JOB_ID ]; do sleep 0.2; done; hog 200; wait"
    assert_as_under_stock(site, lambda: site.sbatch("-w n1 --mem=100M", script))


@pytest.mark.only(lambda platform: platform.slurm != "20.11", "its slurmstepd is in no memory cgroup of the job")
@pytest.mark.config(cgroup={"MinRAMSpace": "1"})
def test_epilog_under_a_tiny_limit(site):
    def run():
        job = site.srun_in_background(f"-w n1 --mem=3M {WITH_EPILOG} sh -c '{GATE}'")
        _, job_cgroup, step_cgroup = site.at_gate()
        for cgroup in job_cgroup, step_cgroup:  # Stock slurmstepd could not end the step under that limit.
            site.set_limit(cgroup, "100M")
        site.open_gate()
        return job
    seen, has_outlived = epilog_of(site, run)
    assert re.search(r"(?m)^(0::|\d+:memory:).*/JOB/step_0", seen)
    assert not has_outlived or site.platform.cgroup == 1  # Where stock Slurm leaves it too.


@pytest.mark.only(lambda platform: platform.cgroup == 2, "v1 neither throttles nor measures pressure")
@pytest.mark.config(cgroup={"AllowedRAMSpace": "150"})
def test_epilog_after_a_stall(site):
    def run():
        job = site.srun_in_background(f"-w n1 --mem=60M {WITH_EPILOG} hog 85 999").wait_for_output("[stalled]", 120)
        site.root("pkill -KILL -x hog")
        return job
    seen, has_outlived = epilog_of(site, run)
    assert "/JOB/step_0/slurm\n" in seen and not has_outlived
