"""A retry loses nothing, runs nothing twice unasked, never waits for ever, and happens where it can work."""
import re

import pytest
from jobs import GATE, Job, wait_for
from retries import RETRY, SOON, assert_ran_once, runs_of, states, states_and_sizes

pytestmark = pytest.mark.config(slurm=SOON)
CURED = ["REQUEUED", "COMPLETED"]
ENFORCED = {**SOON, "AccountingStorageEnforce": "limits,qos",
            "PartitionName": 'DEFAULT TRESBillingWeights="CPU=1.0,Mem=0.1M"'}


@pytest.mark.core
def test_output_of_every_run_is_kept(site):
    script = "echo results; echo warning >&2; hog 80"
    both, apart, truncated, appended = (site.sbatch_plain(f"{RETRY} --mem=40M {options}", script) for options in (
        "", "-e {name}.err", "--open-mode=truncate", "--open-mode=append"))
    for job in both, apart, truncated, appended:
        assert states(site, job) == CURED
    assert both.codes == ["job-limit", "retried"] and both.output.count("results\n") == 2
    errors = site.user(f"cat {apart.name}.err").stdout
    assert apart.output == "results\n" * 2 and errors.count("warning\n") == 2 and "[job-limit]" in errors
    assert "stale" not in both.output + errors
    assert truncated.codes == ["retried"] and truncated.output.count("results\n") == 1
    assert appended.output.startswith("stale\nresults\n")


@pytest.mark.release
def test_option_does_not_pass_to_the_jobs_that_a_job_submits(site):
    def submit(name, options="", script="/usr/local/bin/hog 80"):
        name += "$SLURM_JOB_ID"
        return f"/usr/bin/sbatch -J {name} -o {name}.out --mem=40M {options} --wrap '{script}'"
    site.guest.write("/home/demo/middle.sh", "#!/bin/sh\nSLURM_JOB_ID=$1\n" + submit("grandchild"), user="demo")
    parent = site.sbatch(f"{RETRY} --mem=200M", "; ".join([
        submit("child"), submit("bare", "--export=NONE"), submit("asking", "--oomwhy-retry=1"),
        "sbatch --wait -o /dev/null --mem=100M middle.sh $SLURM_JOB_ID"])).wait()
    for name in ("child", "bare", "grandchild"):
        assert_ran_once(site, Job(site, f"{name}{parent.id}"))
    assert states(site, Job(site, f"asking{parent.id}")) == CURED


def test_job_that_was_stopped_stays_stopped(site):
    cases = [("--full --signal=TERM", "exec sleep 60"), ("--batch --signal=KILL", "exec sleep 60"),
             ("--batch --signal=INT", "exec sleep 60"), ("--full --signal=TERM", "trap 'exit 1' TERM; sleep 60 & wait")]
    jobs = [site.sbatch(f"{RETRY} --mem=30M", f"hog 45; {script}") for _, script in cases]
    for job, (signal, _) in zip(jobs, cases):
        site.root(f"scancel {signal} {job.wait_for_output('hint:').id}")
    for job in jobs:
        assert job.wait().codes == ["job-limit", "not-retried"] and len(runs_of(site, job)[job.id]) == 1, job.output


@pytest.mark.victims("grow")
def test_other_requeues_do_not_use_up_the_retries(site):
    # Each run lasts a while, since 20.11's accounting can write over a short one.
    script = 'sleep 2; [ -n "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 60; }; exec grow 1000'
    for job in [site.sbatch(f"--oomwhy-retry=1 --mem=40M {options}", script)
                for options in ("", "--oomwhy-comment=off")]:
        assert states_and_sizes(site, job) == [("REQUEUED", 40), ("REQUEUED", 40), ("OUT_OF_MEMORY", 87)], job.output
        assert "it has had all of its retries" in job.report


@pytest.mark.release
def test_kill_on_another_node_with_no_record(site):
    script = "srun sh -c '[ $SLURM_NODEID = 0 ] || exec hog 60'"
    jobs = [site.sbatch(f"{RETRY} -N2 --mem=40M {options}", script)
            for options in ("--oomwhy-comment=off", "--oomwhy-comment=if-empty --comment=mine")]
    # Slurm remembers the first run's kill, and the second run fails for a reason of its own.
    failing = site.sbatch(f"{RETRY} -N2 --mem=40M --oomwhy-comment=off", f"sleep 2; {script} && exit 1")
    for job in jobs:
        assert states(site, job) == CURED, job.output
    assert states(site, failing) == ["REQUEUED", "FAILED"]


@pytest.mark.config(slurm={**SOON, "DefMemPerCPU": "50", "MaxMemPerCPU": "50"})
@pytest.mark.victims("hog", "grow")
def test_more_memory_means_more_cpus(site):
    jobs = [site.sbatch(f"{RETRY} {request}", script) for request, script in (
        ("", "hog 120"), ("--mem=50M", "hog 120"), ("-n1 -c1 --mem-per-cpu=50M", "srun -c1 hog 120"))]
    twice = site.sbatch(f"{RETRY} --mem-per-cpu=50M", "exec grow 170")
    for job in jobs:
        assert states(site, job) == CURED, job.output
        assert re.search(r"hint:.*try --mem.*CPUs", job.report) and "which here means more CPUs" in job.report
    assert states(site, twice) == ["REQUEUED", *CURED], twice.output


def add_accounts(site, commands):
    site.root("sacctmgr -i <<END || true\n" + "\n".join(commands) + "\nEND")
    site.cluster.configure(ENFORCED)


@pytest.mark.config(slurm=None)
def test_limits_that_would_keep_it_waiting(site):
    has_factor = site.platform.slurm != "20.11"
    add_accounts(site, [
        "add qos billed MaxTRESPerJob=billing=21", "add qos timed MaxTRESMinsPerJob=mem=2000",
        "add qos lifted GrpTRES=mem=300", "add qos halved" + " LimitFactor=0.5" * has_factor,
        "add account lab", "add account faculty GrpTRES=mem=200", "add account group parent=faculty",
        "add account wider GrpTRES=mem=150", "add account scaled GrpTRES=mem=400",
        "add user demo account=lab,group,wider,scaled", "modify user demo set qos=normal,billed,timed,lifted,halved"])
    cases = [("-A group", 200), ("-A lab -q billed", 209), ("-A lab -q timed -t 10", 200), ("-A wider -q lifted", 300),
             *[("-A scaled -q halved", 200)] * has_factor]
    jobs = [site.sbatch(f"{RETRY} --mem=100M {options}", "exec hog 400") for options, _ in cases]
    for job, (options, most) in zip(jobs, cases):
        assert states_and_sizes(site, job) == [("REQUEUED", 100), ("OUT_OF_MEMORY", most)], options + job.output
        assert job.hinted == ("mem", most) and "the most memory that it can get [not-retried]" in job.report


@pytest.mark.config(slurm=None)
def test_request_that_turns_out_unable_to_start(site):
    add_accounts(site, ["add qos lowered", "add account lab", "add account shrunk", "add user demo account=lab,shrunk",
                        "modify user demo set qos+=lowered", "modify qos lowered set MaxTRESPerJob=mem=-1",
                        "modify account shrunk set GrpTRES=mem=-1"])
    job = site.sbatch(f"{RETRY} --mem=40M -A lab -q lowered --array=1-2",
                      "[ $SLURM_ARRAY_TASK_ID = 2 ] && exec hog 80; until [ -e $SLURM_JOB_NAME.end ]; do sleep 1; done")
    dependent = site.sbatch(f"-A lab --dependency=afterany:{job.id}", "true")
    in_group = site.sbatch(f"{RETRY} --mem=40M -A shrunk", "exec hog 80")
    job.wait_for_output("will run again")
    in_group.wait_for_output("will run again")
    site.root("sacctmgr -i modify qos lowered set MaxTRESPerJob=mem=50; "
              "sacctmgr -i modify account shrunk set GrpTRES=mem=50")
    assert "(QOSMaxMemoryPerJob), so it was cancelled [stuck]" in job.wait_for_output("[stuck]", 160).report
    assert "has not started again" in in_group.wait_for_output("[stuck]", 100).report
    assert "AssocGrpMemLimit" in site.user(f"oomwhy {in_group.id}").stdout
    site.user(f"touch {job.name}.end")
    assert dependent.state == "COMPLETED" and runs_of(site, job)[f"{job.id}_1"][0][0] == "COMPLETED"


@pytest.mark.config(slurm={"NodeName": "big NodeHostname=guest Port=17099 CPUs=8 RealMemory=4000 Weight=99"},
                    node="Sockets=1 CoresPerSocket=8 RealMemory=300")
def test_largest_node_is_reserved(site):
    assert site.srun("--mem=100M hog 400").hinted[1] > 400
    site.afterwards("scontrol delete ReservationName=work")
    site.root("scontrol create reservation ReservationName=work Nodes=big Users=root StartTime=now Duration=60 "
              "Flags=MAINT; rm -rf /run/oomwhy")
    wait_for("the reservation", lambda: "MAINT" in site.root("scontrol show node big"))
    assert site.srun("--mem=100M hog 400").hinted == ("mem", 300)


def test_controller_is_killed_before_it_has_saved_the_requeue(site):
    """It is no worse than after `scontrol requeue`."""
    by_hand = site.sbatch("--mem=40M", "echo started; sleep 999").wait_for_output("started")
    job = site.sbatch(f"{RETRY} --mem=40M", f"{GATE}; exec hog 80")
    site.at_gate()
    state = "/var/spool/slurmctld/job_state"
    site.root(f"scontrol update job {job.id} AdminComment=saved-{job.name}; "
              f"until cp -p {state} /tmp/state && grep -q saved-{job.name} /tmp/state; do sleep 0.2; done")
    site.open_gate()
    job.wait_for_output("will run again")
    site.root(f"""scontrol requeue {by_hand.id}; while pgrep -f '^slurmstepd: .*batch'; do sleep 0.1; done
        systemctl kill -s KILL ctld; while systemctl -q is-active ctld; do sleep 0.1; done
        cp -p /tmp/state {state}; slurm-services controller; sleep 3""")
    theirs, ours = (site.root(f"squeue -h -t all -j {one.id} -o '%T %r %m'") for one in (by_hand, job))
    assert ours == theirs
    job.cancel()
    by_hand.cancel()
    assert site.root("sinfo -h -o %C").startswith("0/")  # No CPU is still allocated.


def add_partitions(site):
    site.afterwards("scancel -p big; scancel -p small; while [ -n \"$(squeue -h)\" ]; do sleep 1; done; "
                    "scontrol delete PartitionName=big; scontrol delete PartitionName=small")
    site.root("scontrol create PartitionName=big Nodes=n1; "
              "scontrol create PartitionName=small Nodes=n2 MaxMemPerNode=50")


@pytest.mark.config(slurm=None)
def test_job_with_two_partitions_waits_for_the_one_that_fits(site):
    add_accounts(site, ["add account lab", "add user demo account=lab"])
    add_partitions(site)
    job = site.sbatch(f"{RETRY} -A lab -p big,small --nice=9999 --mem=40M",
                      f'[ -n "$SLURM_RESTART_COUNT" ] || {{ {GATE}; }}; hog 80')
    site.at_gate()
    # Slurm does not come to it in the large partition while another waits there.
    busy, _ = (site.sbatch("-A lab -p big --exclusive --mem=40M", script) for script in ("sleep 90", "true"))
    dependent = site.sbatch(f"-A lab -p small --mem=40M --dependency=afterok:{job.id}", "true")
    site.open_gate()
    assert states(site, job) == CURED and "stuck" not in job.codes, job.output
    assert (busy.state, dependent.state) == ("COMPLETED", "COMPLETED")


def test_ceiling_is_the_best_partitions(site):
    add_partitions(site)
    busy = site.sbatch("-p big --exclusive --mem=40M", "echo started; sleep 999").wait_for_output("started")
    job = site.sbatch(f"{RETRY} -p big,small --mem=50M", "hog 80").wait_for_output("run again")
    busy.cancel()
    assert [run[::2] for run in runs_of(site, job)[job.id]] == [("REQUEUED", "n2"), ("COMPLETED", "n1")], job.output


@pytest.mark.only(lambda platform: platform.slurm >= "24.11", "a list of QOS came with 24.11")
@pytest.mark.config(slurm=None)
def test_job_with_two_qos(site):
    add_accounts(site, ["add qos tight MaxTRESPerJob=mem=50 Priority=100", "add qos wide MaxJobsPerUser=1",
                        "add account lab", "add user demo account=lab", "modify user demo set qos+=tight,wide"])
    busy = site.sbatch("-A lab -q wide --mem=40M", "echo started; sleep 100").wait_for_output("started")
    job = site.sbatch(f"{RETRY} -A lab -q tight,wide --mem=50M", "hog 80")
    assert states(site, job) == CURED and "stuck" not in job.codes and busy.state == "COMPLETED", job.output


@pytest.mark.config(slurm={**SOON, "PreemptType": "preempt/partition_prio", "PreemptMode": "REQUEUE"})
def test_preemption_after_a_kill(site):
    site.afterwards("scontrol delete PartitionName=urgent")
    site.root("scontrol create PartitionName=urgent Nodes=n1 PriorityTier=9")
    job = site.sbatch(f"{RETRY} -w n1 --mem=40M", '[ -n "$SLURM_RESTART_COUNT" ] && exit; hog 80; sleep 999')
    job.wait_for_output("hint:")
    assert site.sbatch("-p urgent --exclusive", "true").state == "COMPLETED"
    assert states(site, job)[-1] == "COMPLETED"
    assert "was preempted or requeued" in job.report and "is not run again" not in job.report


def test_kill_in_a_pipeline(site):
    job = site.sbatch(f"{RETRY} --mem=40M", "set -e; hog 120 | gzip >x; echo done")
    assert_ran_once(site, job, "`set -o pipefail`")


def test_kill_in_the_second_part_of_a_heterogeneous_job(site):
    job = site.sbatch_file(f"{RETRY} -w n1 --mem=40M", "--wrap 'srun --het-group=1 hog 80' : -w n2 --mem=40M")
    job.wait_for_output("[job-limit]", 100)
    assert job.wait().codes == ["job-limit", "not-retried"] and "heterogeneous" in job.report
