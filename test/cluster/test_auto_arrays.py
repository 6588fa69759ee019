"""Sizes by input, and an array that learns from its first tasks."""
import re

import pytest
from jobs import mib
from retries import SOON
from sizes import Submitted, asked, line_for, write_script

pytestmark = pytest.mark.config(slurm=SOON)


@pytest.mark.release
def test_each_task_is_sized_by_its_input(site):
    """A task needs a MiB for each KiB of its file."""
    first = [20, 360, 50, 330, 80, 300, 110, 270, 140, 240, 170, 200]
    second = [30, 345, 60, 310, 95, 285, 120, 255, 155, 225, 185, 390]
    needs = dict(enumerate(first + second, 1))
    body = "set -e; hog $(($(stat -c %s $SLURM_JOB_NAME.d/s$(printf %02d $SLURM_ARRAY_TASK_ID)) / 1024)) 1"
    script = write_script(site, "--mem=600M", "--oomwhy-auto", body=body)
    files = "; ".join(f"truncate -s {need}K s{task:02}" for task, need in needs.items())
    site.user(f"mkdir {script}.d; cd {script}.d; {files}")
    options = f"--oomwhy-input={script}.d/s%2a"
    array = Submitted(site, f"sbatch --array=1-12%3 {options} {script}")
    runs = array.runs(300, 12)
    assert {job.split("_")[1]: one[-1][2]["input"] for job, one in runs.items()} == {
        str(task): f"{needs[task]}K" for task in range(1, 13)}

    assert 390 < asked(line_for(site, f"sbatch --array=13-24 {options} {script}"))[1] < 600
    small, large = (mib(site.user(f"oomwhy size {script} --input {script}.d/s{task}").stdout.strip())
                    for task in (13, 24))
    assert 30 < small < 100 and 390 < large < 600
    assert asked(line_for(site, f"sbatch --oomwhy-input=%1 {script} {script}.d/s13"))[1] == small

    array = Submitted(site, f"oomwhy sbatch --parsable --wait --array=13-24%3 {options} {script}", timeout=300)
    assert re.match(r"oomwhy: asking for --mem=\d+M to \d+M, by task, in place of 600M: the peaks of 12 ", array.line)
    assert array.result.stdout == f"{array.id}\n"
    runs = [run for one in array.runs(count=12).values() for run in one]
    assert [run[0] for run in runs].count("COMPLETED") == 12 and len(runs) <= 13
    assert sum(run[1] for run in runs) < 1.6 * sum(second)


@pytest.mark.parametrize("count", [pytest.param(32, marks=pytest.mark.core),
                                   pytest.param(200, marks=pytest.mark.large)])
def test_an_array_learns_from_its_first_tasks(site, count):
    site.root(": >/var/log/slurm/slurmctld.log")
    command = f"sbatch --oomwhy-auto --array=1-{count}%4 --mem=300M -o /dev/null --wrap 'hog 30'"
    array = Submitted(site, command)
    assert array.line.endswith("the tasks that wait will be sized by the first to end")
    runs = array.runs(900, count)
    assert [[run[0] for run in one] for one in runs.values()] == [["COMPLETED"]] * count
    sizes = [runs[f"{array.id}_{task}"][0][1] for task in range(1, count + 1)]
    assert sizes[:4] == [300] * 4 and 30 < sizes[-1] < 100
    assert count < 200 or sum(size < 100 for size in sizes) > count * 0.8
    assert 1 <= site.root("cat /var/log/slurm/slurmctld.log").count("setting min_memory") <= 10


def test_a_forged_plan_changes_only_its_owners_array(site):
    victim = Submitted(site, "sbatch -H --array=1-20 --mem=300M --wrap true", user="other")
    plan = "layout=1c1n requested=mem:300M learners=5,6 least=0M comment=always retry=2"
    forged = Submitted(site, f"SLURM_OOMWHY_PLAN='{plan}' SLURM_ARRAY_JOB_ID={victim.id} sbatch --array=1-6 --mem=300M "
                             f"-o /dev/null --wrap 'SLURM_ARRAY_JOB_ID={victim.id} srun hog 10'")
    assert len(forged.runs(count=6)) == 6
    site.wait_until_no_watcher()
    assert site.root(f"squeue -h -j {victim.id} -o %m").split() == ["300M"]
