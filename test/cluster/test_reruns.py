"""The command that `oomwhy JOBID` prints to run a job again, and what it says of the runs that follow."""
import json
import re

import pytest
from jobs import wait_for
from test_job_output import explain, submit, wait_for_accounting

KEEPS_COMMAND = pytest.mark.only(lambda platform: platform.slurm != "20.11", "20.11 does not keep the sbatch command")


def paste(site, text, before=""):
    """Runs the last line, and returns the new job's id."""
    return re.search(r"\d+", site.guest.check(before + text.splitlines()[-1], user="demo"))[0]


@KEEPS_COMMAND
@pytest.mark.victims("hog", "grow")
def test_the_line_runs_and_a_rerun_is_linked_to_its_array(site):
    site.guest.write("/home/demo/e.sh", '#!/bin/sh\ncase $SLURM_ARRAY_TASK_ID in 1) hog 5;; 2) hog "$MB";; '
                                        '3) grow 400;; *) hog 60;; esac\n')
    name = site.root("date +%s%N").strip()
    array = site.guest.check(f"MB=50 sbatch --pars -J {name} --arr=1-3 --mem=40M --no-req e.sh", user="demo").strip()
    plain = submit(site, "--mem-per-c 40M -k e.sh")
    assert site.user("oomwhy").stdout.count(f"job {plain}") > 0
    wait_for_accounting(site)
    text = site.user(f"oomwhy {array}").stdout
    assert "first export any variable" in text and "later:" not in text
    assert re.search(rf"sbatch --array=2,3 --mem=\d+M --parsable --job-name={name} --no-requeue e.sh\)$", text)
    again = paste(site, text, "export MB=50; ")
    cured = paste(site, site.user(f"oomwhy {plain}").stdout)
    wait_for_accounting(site)
    assert explain(site, cured)["jobs"][0]["state"] == "COMPLETED"

    first, second = (explain(site, job_id)["array"] for job_id in (array, again))
    [later] = first["later"]
    assert (later["id"], later["troubled"], later["completed"]) == (again, [3], [2]) and second["rerun_of"] == array
    assert "1 task (3) had memory trouble again" in first["text"] and f"a rerun of array {array}" in second["text"]
    assert first["rerun"]["options"] == second["rerun"]["options"] and first["rerun"]["indices"] == [3]


def test_a_job_with_no_record_is_rerun_by_its_hints_tag(site):
    job = site.sbatch("--mem=40M --oomwhy-comment=off", "hog 60")
    assert job.comment == ""
    option, mib = job.hinted
    assert explain(site, job.id)["jobs"][0]["rerun"]["options"] == f"--{option}={mib}M"


def test_retries_that_were_refused_or_wait_or_are_stuck(site):
    array = submit(site, "--array=1-2 --mem=40M --oomwhy-retry=1 --no-requeue "
                         "--wrap 'hog $((SLURM_ARRAY_TASK_ID * 60 - 50))'")
    retried = site.sbatch("--mem=40M --oomwhy-retry=1", "hog 60")
    wait_for("the requeue", lambda: re.search(r"run 2: .*\n.*waits:", site.user(f"oomwhy {retried.id}").stdout))
    assert re.search(r"run 2: .*PENDING \(BeginTime\)\n.*waits: .*BeginTime", site.user(f"oomwhy {retried.id}").stdout)
    site.root(f"scontrol update job {retried.id} Comment='{retried.live_comment} stuck=AssocGrpMemLimit'")
    assert re.search(r"stuck: .*AssocGrpMemLimit; change the request", site.user(f"oomwhy {retried.id}").stdout)
    retried.cancel()
    wait_for_accounting(site)
    assert re.search(r"stuck: .*AssocGrpMemLimit; it has ended", site.user(f"oomwhy {retried.id}").stdout)

    listed = json.loads(site.user(f"oomwhy {array} --tasks --json").stdout)
    assert listed["array"]["not_retried"] == [2] and "may not be requeued" in listed["array"]["text"]
    assert [(task["asked_bytes"] >> 20, task["code"]) for task in listed["tasks"]] == [(40, None), (40, "job-limit")]
    assert (listed["tasks"][1]["peak_bytes"] >> 20, listed["tasks"][1]["peak_by"]) == (40, "limit")


@KEEPS_COMMAND
@pytest.mark.config(slurm={"SelectTypeParameters": "CR_Core_Memory"},
                    node="Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=8000")
def test_a_guess_counts_the_threads_that_have_any(site):
    site.guest.write("/home/demo/t.sh", "#!/bin/sh\nhog 110\n")
    silent = "--oomwhy=off --oomwhy-comment=off --mem-per-cpu=50M"
    jobs = [submit(site, f"{silent} {threads} t.sh") for threads in ("--threads-per-core=1", "")]
    wait_for_accounting(site)
    assert [explain(site, job)["jobs"][0]["rerun"]["options"] for job in jobs] == ["--mem-per-cpu=110M"] * 2
