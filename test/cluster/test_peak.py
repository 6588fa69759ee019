"""comment=always keeps a healthy job's true peak."""
import re

import pytest
from jobs import fields_of

ALWAYS = "--oomwhy-comment=always --mem=1G"
STREAM = "dd if=/dev/zero of=f$SLURM_JOB_ID bs=1M count={} status=none; sleep 1; rm f$SLURM_JOB_ID"


def peak_of(comment):
    assert comment.count("[oomwhy ") == 1 and "[oomwhy ok] peaked at " in comment
    return int(fields_of(comment)["peak"].rstrip("M"))


@pytest.mark.core
def test_peak_without_file_cache(site):
    site.root("sdiag -r")
    job = site.sbatch(f"{ALWAYS} --comment=mine", "hog 100; " + STREAM.format(500))
    site.root("sleep 2")
    site.wait_until_no_watcher(100)
    assert site.rpc_counts()[1] == 1
    assert 100 <= peak_of(job.comment) <= 125 and job.comment.startswith("mine ") and job.lines == []
    assert 130 <= int(site.user(f"oomwhy size {job.id} --unit M").stdout) <= 260
    assert site.user(f"oomwhy list {job.id}").stdout.startswith("0 jobs")


def test_peak_over_steps_nodes_and_tasks(site):
    second_node = site.sbatch(f"{ALWAYS} -N2", "srun sh -c 'hog $((20 + 100 * SLURM_NODEID))'")
    together = site.sbatch(f"{ALWAYS} -N1 -n2", "s='srun --overlap -n1 --mem=0'; $s hog 60 5 & $s hog 60 5; wait")
    array = site.sbatch(f"{ALWAYS} --array=1-2", "hog $((40 * SLURM_ARRAY_TASK_ID))")
    assert 120 <= peak_of(second_node.comment) <= 140 and second_node.record["node"] == "n2"
    assert 120 <= peak_of(together.comment) <= 150
    assert [peak_of(comment) // 20 for _, (_, comment) in sorted(array.rows.items())] == [2, 4]
    assert 50 <= peak_of(site.srun(f"{ALWAYS} hog 50").comment) <= 65


def test_kill_replaces_the_peak_and_the_sites_off_stands(site):
    job = site.sbatch("--oomwhy-comment=always --mem=40M -N2", "srun hog 10; hog 80")
    job.assert_explained("job-limit")
    assert job.comment.count("[oomwhy") == 1
    site.cluster.set_plugstack("comment=off")
    assert site.srun(f"{ALWAYS} true").comment == ""
    site.cluster.set_plugstack("comment=always")
    job = site.sbatch("--oomwhy-retry=1 -N2", "srun true; exit 1").wait()
    assert (job.state, job.lines) == ("FAILED", [])


@pytest.mark.config(cgroup={"ConstrainSwapSpace": "no"})
def test_swap_is_part_of_the_need(site):
    site.add_swap("500M")
    line = site.sbatch("--mem=100M --oomwhy=always", "hog 400 2").wait().lines[-1]  # A slow disk can stall it first.
    need, swap = map(int, re.search(r"peaked at (\d+) MiB or so, .* (\d+) MiB of it in swap", line).groups())
    assert 395 <= need <= 460 and 295 <= swap <= 360 and int(re.search(r"--mem=(\d+)M should do", line)[1]) > need
