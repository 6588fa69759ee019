"""A record belongs to one run of one job, and the user's own text is never lost."""
import pytest
from jobs import fields_of, wait_for

FIRST_RUN = '[ -n "$SLURM_RESTART_COUNT" ] && {{ {second}; exit 0; }}; '


def requeue_with_a_kill_on_the_way_out(site, second):
    job = site.sbatch("--requeue --mem=40M", FIRST_RUN.format(second=second) +
                      'trap "exec hog 100" TERM; echo ready; sleep 200 & wait').wait_for_output("ready")
    site.root(f"scontrol requeue {job.id}")
    site.start_now(job)
    return job


@pytest.mark.victims("hog", "sleep")  # Linux 7.2 may kill again for what Slurm allocates while hog dies.
def test_kill_after_a_requeue_is_the_first_runs(site):
    job = requeue_with_a_kill_on_the_way_out(site, "true")
    assert (job.state, job.comment, job.codes) == ("COMPLETED", "", ["job-limit"])


@pytest.mark.victims("hog", "second", "sleep")
def test_kill_after_a_requeue_does_not_hide_the_next_runs(site):
    job = requeue_with_a_kill_on_the_way_out(site, "hog 100 0 second")
    assert (job.record["proc"], job.record["run"]) == ("second", "1")


def test_job_that_requeues_itself(site):
    job = site.sbatch("--requeue --mem=40M",
                      FIRST_RUN.format(second="true") + "hog 200 || scontrol requeue $SLURM_JOB_ID; sleep 200")
    site.start_now(job.wait_for_output("hint:"))
    assert (job.state, job.comment) == ("COMPLETED", "")


@pytest.mark.parametrize("second_run, record", [("true", ""), ("exec srun --mem=30M hog 80", "[oomwhy step-limit]")])
def test_next_run_removes_or_replaces_the_record(site, second_run, record):
    job = site.sbatch("--mem=100M --requeue --comment=mine", FIRST_RUN.format(second=second_run) + "hog 200; sleep 999")
    wait_for("the first run's record", lambda: "[oomwhy job-limit]" in job.live_comment)
    site.root(f"scontrol requeue {job.id}")
    site.start_now(job)
    assert job.comment[:24] == f"mine {record}".strip()
    assert ("run=1" in job.comment) == bool(record)


def test_text_that_resembles_a_record_is_kept(site):
    mine = "see [oomwhy stalled] in the docs; a=b c"
    job = site.srun(f"--comment='{mine}' --mem=40M hog 80")
    assert job.comment.startswith(f"{mine} [oomwhy job-limit] job reached")


def test_text_that_resembles_a_record_is_not_believed(site):
    job = site.sbatch("--comment='see [oomwhy job-limit] in the docs'", "true")
    assert job.state == "COMPLETED"
    assert "reached" not in site.user(f"oomwhy {job.id}").stdout


def test_pasted_record_is_a_quotation(site):
    pasted = site.srun("--mem=40M hog 80").comment
    job = site.srun(f"--comment='{pasted}' --mem=50M hog 80")
    assert job.comment.startswith(f"{pasted} [oomwhy job-limit] job reached its 50M limit")
    assert fields_of(job.comment)["job"] == job.id
    healthy = site.sbatch(f"--comment='{pasted}'", "true")
    assert healthy.comment == pasted and "reached" not in site.user(f"oomwhy {healthy.id}").stdout


def accounted_comments(site, job):
    site.wait_until_no_watcher(40)
    return site.root(f"sacct -nPDX -j {job.id} -o comment").splitlines()


def test_scancel_at_once_after_a_kill(site):
    scripts = ["hog 45 || scancel $SLURM_JOB_ID; sleep 999"] * 3 + [
        "hog 45; hog 20; scancel $SLURM_JOB_ID; sleep 999"]
    jobs = [site.sbatch("--mem=30M --comment=mine", script).wait() for script in scripts]
    # From outside, since in a storm the kernel may kill the job's own scancel.
    jobs.append(site.sbatch("--mem=30M --comment=mine", "while :; do hog 45; done").wait_for_output("Killed").cancel())
    for job in jobs:
        assert job.state.startswith("CANCELLED") and job.codes == ["job-limit"]
        assert accounted_comments(site, job)[0].startswith("mine [oomwhy job-limit] job reached")
    site.afterwards("sleep 5")


def test_record_of_an_arrays_task_that_has_ended_goes_to_that_task_alone(site):
    job = site.sbatch("--array=1-2 --mem=30M", "[ $SLURM_ARRAY_TASK_ID = 1 ] && exit; "
                      "scancel ${SLURM_ARRAY_JOB_ID}_2 & trap '' TERM; wait; exec hog 45").wait()
    assert sorted(comment[:18] for comment in accounted_comments(site, job)) == ["", "[oomwhy job-limit]"]


def test_requeue_at_once_after_a_kill(site):
    job = site.sbatch("--requeue --mem=30M", FIRST_RUN.format(second="true") +
                      "sleep 2; hog 45 || scontrol requeue $SLURM_JOB_ID; sleep 200")
    site.start_now(job)
    assert job.state == "COMPLETED"
    assert [comment[:18] for comment in accounted_comments(site, job)] == ["[oomwhy job-limit]", ""]
