"""What the tests of retries share."""
# Slurm has a requeued job wait for its credential to expire.
SOON = {"AuthInfo": "cred_expire=7"}
RETRY = "--oomwhy-retry=2"


def runs_of(site, job):
    return site.ended_runs(job.wait(200).id)


def states(site, job):
    return [run[0] for run in runs_of(site, job)[job.id]]


def states_and_sizes(site, job):
    return [run[:2] for run in runs_of(site, job)[job.id]]


def assert_ran_once(site, job, refusal=None):
    assert len(runs_of(site, job)[job.id]) == 1
    assert [code for code in job.codes if "retried" in code] == ["not-retried"] * bool(refusal), job.output
    assert not refusal or (refusal in job.report and refusal in job.log)
