"""sbatch --oomwhy-retry: the job runs again with the right size, and only ever as its owner could have it."""
import json
import re

import pytest
from jobs import GATE, UNTIL_ACCOUNTED, fields_of
from retries import RETRY, SOON, assert_ran_once, runs_of, states, states_and_sizes

pytestmark = pytest.mark.config(slurm=SOON)
REFUSING_SITE = """
function slurm_job_submit() return slurm.SUCCESS end
function slurm_job_modify(change, job, partitions, uid)
    if uid ~= 0 and change.min_mem_per_node and change.min_mem_per_node > 200 and change.min_mem_per_node < 1e9 then
        return slurm.ERROR
    end
    local counted = io.open("/tmp/faults/count", "r")
    if not counted then return slurm.SUCCESS end
    local left = tonumber(counted:read()) - 1
    counted:close()
    os.execute("echo " .. left .. " >/tmp/faults/count")
    if left == 0 then os.execute("echo >/tmp/faults/now; read _ </tmp/faults/done") end
    return slurm.SUCCESS
end
"""


@pytest.mark.core
@pytest.mark.config(slurm={})
def test_cured_on_the_next_run(site):
    site.afterwards("rm /var/log/oomwhy.jsonl")
    site.cluster.set_plugstack("log=/var/log/oomwhy.jsonl")
    job = site.sbatch(f"{RETRY} --mem=100M --comment=mine --open-mode=truncate", "echo started; hog 400")
    site.start_now(job.wait_for_output("will run again"))
    (first, _, _, record), (second, size, _, comment) = runs_of(site, job)[job.id]
    assert (first, second, comment) == ("REQUEUED", "COMPLETED", "mine") and 400 < size <= 600
    assert record.startswith("mine [oomwhy job-limit]") and fields_of(record)["retry"] == f"{size}M"
    assert re.fullmatch(rf"oomwhy: run 1 of job {job.id} reached its 100 MiB limit on n\d; this run has --mem={size}M "
                        r"\[retried\]\nstarted\n", job.output)
    assert f"will run again with --mem={size}M" in job.log
    kill, retry = map(json.loads, site.root("cat /var/log/oomwhy.jsonl").splitlines()[:2])
    assert retry["event"] == "retry" and retry["next_request"] == kill["next_request"] == {"option": "mem",
                                                                                           "bytes": size << 20}


@pytest.mark.release
def test_wherever_the_kill_was(site):
    cases = [("--mem=100M", "srun hog 400"),
             ("--mem=100M -N2", "srun sh -c '[ $SLURM_NODEID = 0 ] || exec hog 400'"),
             ("--mem-per-cpu=50M -c2", "hog 400 && echo per-cpu=$SLURM_MEM_PER_CPU"),
             ("--mem=100M --oomwhy-comment=off", "hog 400"),
             ("--mem=100M --oomwhy-comment=off", "srun hog 400")]
    jobs = []
    for request, script in cases:  # One at a time, or the kernel would leave out reports.
        jobs.append(site.sbatch(f"{RETRY} {request}", script).wait_for_output("will run again"))
    for job in jobs:
        assert states(site, job) == ["REQUEUED", "COMPLETED"], job.output
        assert job.codes[-1] == "retried"
    assert 200 < int(re.search(r"per-cpu=(\d+)", jobs[2].output)[1]) <= 300


def test_variable(site):
    job = site.sbatch("--export=ALL,OOMWHY_RETRY=1 --mem=40M", "hog 80")
    assert states(site, job) == ["REQUEUED", "COMPLETED"]


@pytest.mark.victims("hog", "grow")
@pytest.mark.parametrize("count, every", [pytest.param(6, 3, marks=pytest.mark.release),
                                          pytest.param(50, 4, marks=pytest.mark.large)])
def test_array_and_the_job_that_waits_for_it(site, count, every):
    site.afterwards("sleep 5")
    job = site.sbatch(f"--oomwhy-retry=3 --array=1-{count}%4 --mem=40M",
                      f"i=$SLURM_ARRAY_TASK_ID; [ $((i % {every})) != 0 ] && exec hog 10; "
                      f"{UNTIL_ACCOUNTED}; [ $((i % 8)) = 0 ] && exec grow 100; exec hog $((60 + 3 * i))")
    waiting = site.sbatch(f"--dependency=afterok:{job.id}", "true")
    runs = runs_of(site, job)
    assert len(runs) == count and all(task[-1][0] == "COMPLETED" for task in runs.values())
    assert {task for task in runs if len(runs[task]) > 1} == {f"{job.id}_{i}" for i in range(every, count + 1, every)}
    assert waiting.state == "COMPLETED"


@pytest.mark.victims("grow")
def test_it_never_fits(site):
    job = site.sbatch(f"{RETRY} --mem=40M", "exec grow 1000")
    assert states_and_sizes(site, job) == [("REQUEUED", 40), ("REQUEUED", 87), ("OUT_OF_MEMORY", 190)]
    assert job.codes == ["job-limit", "retried"] * 2 + ["job-limit", "not-retried"]


def test_the_sites_cap(site):
    site.cluster.set_plugstack("retry=off")
    assert_ran_once(site, site.sbatch(f"{RETRY} --mem=40M", "hog 80"), "this site has turned retries off")


@pytest.mark.config(slurm=None)
@pytest.mark.parametrize("setting", [pytest.param("qos normal set MaxTRESPerJob=mem={}", marks=pytest.mark.release),
                                     "user demo set MaxTRESPerNode=mem={}"])
def test_limits_in_accounting(site, setting):
    site.afterwards("sacctmgr -i modify " + setting.format(-1))
    site.root("sacctmgr -i add account lab || true; sacctmgr -i add user demo account=lab || true; "
              "sacctmgr -i modify " + setting.format(200))
    site.cluster.configure({**SOON, "AccountingStorageEnforce": "limits"})
    job = site.sbatch(f"{RETRY} --mem=100M", "exec hog 400")
    assert states_and_sizes(site, job) == [("REQUEUED", 100), ("OUT_OF_MEMORY", 200)]
    assert "the most memory that it can get [not-retried]" in job.report and job.record["ceiling"] == "200M"


@pytest.mark.config(slurm={**SOON, "MaxMemPerNode": "200"})
def test_max_mem_per_node(site):
    job = site.sbatch(f"{RETRY} --mem=100M", "exec hog 400")
    assert states_and_sizes(site, job) == [("REQUEUED", 100), ("OUT_OF_MEMORY", 200)]


@pytest.mark.release
@pytest.mark.only(lambda platform: platform.slurm != "20.11", "20.11 sets no limit for --mem-per-gpu")
@pytest.mark.config(slurm=None)
def test_memory_for_each_gpu(site):
    site.configure_gpus(SOON)
    for job in [site.sbatch(f"{RETRY} {gpus} --mem-per-gpu=50M", "hog 100")
                for gpus in ("--gpus=1", "--gres=gpu:1", "-n1 --gpus-per-task=1")]:
        assert states(site, job) == ["REQUEUED", "COMPLETED"], job.output


@pytest.mark.release
def test_no_rerun(site):
    forged = ("scontrol update job $SLURM_JOB_ID Comment=\"[oomwhy job-limit] job reached its 40M limit; "
              "node={} step=0 limit=40M alloc=40M option=mem try=4G job=$SLURM_JOB_ID\"; exit 1")
    cases = [("", "hog 80", None), (RETRY, "hog 80; exit 0", "with `set -e`"), (RETRY, "kill -9 $$", None),
             (f"{RETRY} -w n1", forged.format("n1"), None), (f"{RETRY} -w n1", forged.format("n2"), None),
             (f"{RETRY} --no-requeue", "hog 80", "it may not be requeued"),
             (RETRY, "hog 80; scancel $SLURM_JOB_ID; sleep 99", "it was cancelled"),
             (f"{RETRY} --mem=200M", "srun --mem=40M hog 80", "would not cure this cause")]
    for request, script, refusal in cases:
        assert_ran_once(site, site.sbatch(f"--mem=40M {request}", script), refusal)


def test_told_at_submission(site):
    for launcher in ("srun", "salloc"):
        result = site.user(f"{launcher} {RETRY} true")
        assert result.status == 0 and result.stderr.count("only a job of sbatch can run again [not-retried]") == 1
    refused = site.user("sbatch --oomwhy-retry=many --wrap true")
    assert refused.status != 0 and '--oomwhy-retry: "many" is not off or a number' in refused.stderr
    assert "ignoring OOMWHY_RETRY" in site.user("OOMWHY_RETRY=-1 sbatch -o /dev/null --wrap true").stderr
    site.sbatch(RETRY, "srun true").assert_silent()
    site.srun("true", before="export OOMWHY_RETRY=2").assert_silent()


@pytest.mark.parametrize("pinned", [False, True])
def test_limit_above_the_job(site, pinned):
    job = site.sbatch(f"{RETRY} --mem=900M {'-w n1' * pinned}",
                      f'[ -n "$SLURM_RESTART_COUNT" ] && exit; {GATE}; hog 600')
    site.limit_parent(site.at_gate()[1], "300M")
    site.open_gate()
    (first, size, node, _), (second, next_size, next_node, _) = runs_of(site, job)[job.id]
    assert (first, second, size, next_size, node == next_node) == ("REQUEUED", "COMPLETED", 900, 900, pinned)


@pytest.mark.only(lambda platform: platform.cgroup == 1, "v2 takes its limits in any order")
def test_cgroups_that_outlive_the_run(site):
    job = site.sbatch(f"{RETRY} -w n1 --mem=40M", f'[ -n "$SLURM_RESTART_COUNT" ] || {{ {GATE}; }}; exec hog 80')
    _, job_cgroup, step = site.at_gate()
    site.afterwards(f"rmdir {step}/leftover {step} {job_cgroup}")
    site.root(f"mkdir {step}/leftover")  # Slurm cannot remove the cgroups above it.
    site.open_gate()
    assert states(site, job) == ["REQUEUED", "COMPLETED"]


def configure_refusing_site(site):
    site.guest.write("/etc/slurm/job_submit.lua", REFUSING_SITE)
    site.cluster.configure({**SOON, "JobSubmitPlugins": "lua"})


@pytest.mark.release
@pytest.mark.config(slurm=None)
def test_job_submit_plugin_refuses(site):
    configure_refusing_site(site)
    assert_ran_once(site, site.sbatch(f"{RETRY} --mem=100M", "hog 400"), "the site refuses the larger request")


# The updates are the record, the check of the new size with `retry=`, and, after the requeue, the size.
@pytest.mark.config(slurm=None)
@pytest.mark.parametrize("update", [1, 2, 3])
@pytest.mark.parametrize("fault", ["frozen", "killed"])
def test_fault_at_each_point(site, fault, update):
    configure_refusing_site(site)
    site.afterwards("rm -r /tmp/faults")
    site.root(f"mkdir -m 777 /tmp/faults; cd /tmp/faults; mkfifo -m 666 now done; "
              f"echo {update} >count; chown slurm count")
    job = site.sbatch("--oomwhy-retry=1 --mem=40M", f'[ -n "$SLURM_RESTART_COUNT" ] || {{ {GATE}; }}; '
                      "hog 80 && exit; until grep -q hint: $SLURM_JOB_NAME.out; do sleep 0.2; done; sleep 7; exit 1")
    stepd = site.root(f"ps -o ppid= -p {site.at_gate()[0]}").strip()
    assert job.id
    # Frozen for longer than a call waits.
    act = {"frozen": "systemctl kill -s STOP ctld; sleep 12; systemctl kill -s CONT ctld", "killed": f"kill -9 {stepd}"}
    site.root(f"rm ~demo/gate.pid; echo >~demo/gate; read _ </tmp/faults/now; {act[fault]}; echo >/tmp/faults/done")

    if (fault, update) == ("killed", 1):
        # As without the plugin, the controller goes on waiting for a slurmstepd that was killed.
        assert site.root(f"sleep 2; squeue -h -j {job.id} -o '%T %r'") == "RUNNING None\n"
        job.cancel()
    # The controller's count, since 20.11's accounting can write over a run that was this short.
    state, restarts = site.root(f"squeue -h -t all -j {job.wait().id} -O State,RestartCnt").split()
    if (fault, update) != ("killed", 1):
        assert (restarts, job.codes) == ("1", ["job-limit", "retried"]), job.output
        # A slurmstepd that was killed leaves its cgroup, whose old kill Slurm then counts against the next run.
        assert state == "COMPLETED" or fault == "killed"


@pytest.mark.config(slurm={**SOON, "UnkillableStepTimeout": "12"})
def test_controller_is_away_for_longer_than_a_step_may_wait(site):
    job = site.sbatch(f"{RETRY} --mem=40M", f"{GATE}; hog 80")
    site.at_gate()
    assert job.id
    site.root("systemctl kill -s STOP ctld")
    try:
        site.open_gate()
        job.wait_for_output("[not-retried]", 12)
    finally:
        site.root("systemctl kill -s CONT ctld")
    site.wait_until_no_watcher(60)
    assert_ran_once(site, job, "slurmctld did not do it")
    assert job.comment.startswith("[oomwhy job-limit]") and "retry=" not in job.comment
