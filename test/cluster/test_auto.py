"""#SBATCH --oomwhy-auto: a job takes its size from its earlier runs, and is never worse off than as it was written."""
import json
import re

import pytest
from jobs import UNTIL_ACCOUNTED, wait_for
from retries import SOON
from sizes import Submitted, asked, line_for, lines_in, try_until_answered, write_script

pytestmark = pytest.mark.config(slurm=SOON)
AUTO = "--oomwhy-auto"


def learned_script(site, *directives, need=100, **options):
    """One that has run once."""
    script = write_script(site, *directives, AUTO, **options)
    assert len(Submitted(site, f"sbatch {script} {need}").sizes()) == 1
    return script


@pytest.mark.core
def test_it_narrows_and_falls_back_to_the_request(site):
    script = write_script(site, "--mem=800M", AUTO, body=f"[ $1 = 100 ] || {UNTIL_ACCOUNTED}; set -e; hog $1 1")
    jobs, sizes = [], []
    for _ in range(5):
        jobs.append(Submitted(site, f"sbatch {script} 100"))
        sizes += jobs[-1].sizes()
    assert jobs[0].line == f'oomwhy: keeping --mem=800M: no earlier run of "{script}" is known'
    assert re.fullmatch(rf'oomwhy: asking for --mem={sizes[4]}M in place of 800M: 4 runs of "{script}" peaked at up '
                        r"to 1\d\d MiB", jobs[4].line)
    assert len(sizes) == 5 and sizes[0] == 800 and 100 < sizes[4] < 200 and sizes[4] < sizes[1]
    assert "oomwhy" not in jobs[4].output  # 26.05 has a race of its own, which can leave a line there.

    larger = Submitted(site, f"sbatch {script} 600")
    first, second = larger.sizes()
    assert first < 200 and second >= 800
    assert f"this run has --mem={second}M [retried]" in larger.output
    [row] = json.loads(site.user(f"oomwhy waste --name {script} --json").stdout)["groups"]
    assert row["asked_bytes"] == 800 << 20 and row["sized_runs"] == 5 and row["saved_by_sizing_mib_seconds"] > 0
    assert "oomwhy's choice, in place of --mem=800M" in site.user(f"oomwhy {jobs[4].id}").stdout


def test_history_lasts_for_ninety_days(site):
    script = learned_script(site, "--mem=800M")
    for days, is_sized in (30, True), (70, False):
        shift = ", ".join(f"time_{time}=time_{time}-{days}*86400" for time in ("submit", "eligible", "start", "end"))
        site.root(f"mysql slurm_acct_db -e \"UPDATE guest_job_table SET {shift} WHERE job_name='{script}'\"; "
                  "rm -r ~demo/.cache")
        assert ("asking for" in line_for(site, f"sbatch {script} 100")) == is_sized


@pytest.mark.release
def test_too_small_a_request_is_raised(site):
    script = write_script(site, "--mem=80M", AUTO)
    sizes = Submitted(site, f"sbatch {script} 300").sizes()
    assert sizes[0] == 80 and len(sizes) > 1
    [size] = Submitted(site, f"sbatch {script} 300").sizes()
    assert 300 < size <= sizes[-1]


@pytest.mark.release
def test_any_loss_at_a_lowered_size_is_made_good(site):
    script = learned_script(site, "--mem=800M", body="hog $1 1; echo the script goes on; exit ${2:-0}")
    careless = Submitted(site, f"sbatch {script} 300")
    assert careless.sizes()[1:] == [800]
    # As when a program finds that it has too little, and stops by itself.
    failed = Submitted(site, f"sbatch {script} 1 3")
    [(state, size, _)] = failed.runs()[failed.id]
    assert state == "FAILED" and size < 800
    if site.platform.slurm != "20.11":  # It has no record, and 20.11 keeps no command.
        assert line_for(site, f"sbatch {script} 1").endswith(f"may do, but job {failed.id} has failed with less")


def test_step_with_a_part_of_the_memory(site):
    body = f"set -e; if [ $1 = alone ]; then {UNTIL_ACCOUNTED}; srun -n1 -c1 --exclusive hog 300; else hog $1 1; fi"
    script = learned_script(site, "--mem-per-cpu=400M", "-n4", "-N1", body=body)
    job = Submitted(site, f"sbatch {script} alone")
    option, size = asked(job.line)
    assert option == "mem-per-cpu" and 25 < size < 60
    assert job.sizes() == [4 * size, 1600]
    assert line_for(site, f"sbatch {script} 100").startswith("oomwhy: keeping --mem-per-cpu=400M")


@pytest.mark.config(slurm={**SOON, "DefMemPerCPU": "400", "MaxMemPerCPU": "500"})
def test_each_kind_of_request(site):
    by_default = learned_script(site)
    job = Submitted(site, f"sbatch {by_default} 100")
    assert asked(job.line) == ("mem-per-cpu", *job.sizes()) and "in place of 400M" in job.line
    script = learned_script(site, "--mem=400M")
    for options, reason in [
            ("-c2", "had other CPUs, nodes or GPUs"), ("-N2", "had other CPUs, nodes or GPUs"),
            ("--mem=0", "all of a node's memory"), ("--exclusive", "--exclusive"), ("--mem=900M", "MaxMemPerCPU"),
            ("--mem=300M", "only `oomwhy sbatch` can change"), ("--no-requeue", "--no-requeue rules out a retry"),
            ("--oomwhy-retry=0", "it is to have no retry"), ("-J other", 'no earlier run of "other"'),
            ("--export-file=/dev/null", "--export-file"), ("--oomwhy-input=absent", "absent: No such file")]:
        line = try_until_answered(site, f"sbatch {options} {script} 100").stderr.splitlines()[0]
        assert line.startswith("oomwhy: keeping ") and reason in line, options
    assert "-J NAME" in line_for(site, f"sbatch {AUTO} --wrap true")
    assert "on stdin" in line_for(site, f"sbatch <{script}")
    assert "-J NAME" in line_for(site, f"oomwhy sbatch <{script}")
    assert lines_in(try_until_answered(site, f"sbatch --oomwhy-auto=off {script} 100")) == []
    parts = write_script(site, "--mem=60M", AUTO, "hetjob", "--mem=70M", body="true")
    job = Submitted(site, f"sbatch {parts}")
    assert "heterogeneous" in job.line and [runs[0][1] for runs in job.runs(count=2).values()] == [60, 70]
    site.cluster.set_plugstack("retry=0")
    assert "this site allows no retry" in line_for(site, f"sbatch {script} 100")
    assert "this site allows no retry" in line_for(site, f"sleep 2; oomwhy sbatch {script} 100")


@pytest.mark.only(lambda platform: platform.slurm != "20.11", "20.11 sets no limit for --mem-per-gpu")
@pytest.mark.config(slurm=None)
def test_memory_for_each_gpu(site):
    site.configure_gpus({**SOON, "AccountingStorageTRES": "gres/gpu"})
    script = learned_script(site, "--gres=gpu:1", "--mem-per-gpu=800M")
    job = Submitted(site, f"sbatch {script} 300")
    option, size = asked(job.line)
    assert option == "mem-per-gpu" and size < 300 and job.sizes() == [size, 800]


@pytest.mark.release
@pytest.mark.config(slurm={**SOON, "AccountingStorageEnforce": "limits,qos"})
def test_the_size_stays_within_the_sites_limits(site):
    site.afterwards("sacctmgr -i modify qos normal set MaxTRESPerJob=mem=-1 MinTRESPerJob=mem=-1; "
                    "scontrol delete partition=small; sacctmgr -i delete user demo; sacctmgr -i delete account tiny")
    site.root("sacctmgr -i add account tiny GrpTRES=mem=90; sacctmgr -i add user demo account=root; "
              "sacctmgr -i add user demo account=tiny; sacctmgr -i modify user demo set DefaultAccount=root || true; "
              "scontrol create PartitionName=small Nodes=n1 MaxMemPerNode=150")
    script = write_script(site, "--mem=80M", AUTO)
    assert Submitted(site, f"sbatch {script} 300").sizes()[-1] > 300
    line = line_for(site, f"sbatch -p small {script} 300")
    assert asked(line) == ("mem", 150) and "the site may not allow" in line
    assert asked(line_for(site, f"sbatch -A tiny {script} 300")) == ("mem", 90)
    site.root("sacctmgr -i modify qos normal set MaxTRESPerJob=mem=200; sleep 2")
    assert Submitted(site, f"sbatch {script} 10").sizes() == [200]
    site.root("sacctmgr -i modify qos normal set MaxTRESPerJob=mem=-1 MinTRESPerJob=mem=600; sleep 2")
    roomy = learned_script(site, "--mem=800M")
    assert Submitted(site, f"sbatch {roomy} 100").sizes() == [600]


@pytest.mark.release
def test_runs_from_before_the_option_count(site):
    if site.platform.slurm == "20.11":
        pytest.skip("Slurm 20.11 does not keep which script a job had")
    script = write_script(site, "--mem=800M")
    Submitted(site, f"sbatch --oomwhy-comment=always {script} 100").sizes()
    assert asked(line_for(site, f"OOMWHY_AUTO=on sbatch ./{script} 100"))[1] < 250
    if site.platform.slurm >= "24.11":  # MaxRSS is the kernel's peak.
        unrecorded = write_script(site, "--mem=800M")
        Submitted(site, f"sbatch {unrecorded} 100").sizes()
        line = line_for(site, f"sbatch {AUTO} {unrecorded} 100")
        if "known peak" in line:  # Its steps take a second query, which a starved guest finishes in the background.
            line = line_for(site, f"while pgrep -x oomwhy; do sleep 1; done >&2; sbatch {AUTO} {unrecorded} 100")
        assert asked(line)[1] < 250 and "by Slurm's figures" in line
    site.user(f"mkdir -p elsewhere; cp {script} elsewhere")
    assert "no earlier run" in line_for(site, f"sbatch {AUTO} elsewhere/{script} 100")


def test_a_group_of_ones_own_choice(site):
    one, other = (write_script(site, "--mem=800M", body="/usr/local/bin/hog 100 1") for _ in range(2))
    Submitted(site, f"sbatch --export=NONE {AUTO}={one}x {one}").sizes()
    assert f'1 run of "{one}x"' in line_for(site, f"sbatch {AUTO}={one}x {other}")


def test_nothing_passes_to_other_jobs_or_users(site):
    child = write_script(site, "--mem=800M", body="true")
    Submitted(site, f"sbatch {AUTO} {child}").sizes()
    script = write_script(site, "--mem=900M", body=f"hog 100 1; env | grep ^SBATCH_; sbatch --parsable {child}")
    Submitted(site, f"OOMWHY_AUTO=on sbatch {script}").sizes()
    parent = Submitted(site, f"OOMWHY_AUTO=on sbatch {script}")
    assert parent.sizes()[0] < 900
    parent.id = parent.output.strip()
    assert parent.runs()[parent.id] == [("COMPLETED", 800, {})]

    # Another user, with the same name and script, and with a record of their own making.
    forge = ('scontrol update job $SLURM_JOB_ID comment="[oomwhy ok] peaked at 1M; node=n1 step=batch peak=1M '
             'peak_by=kernel job=$SLURM_JOB_ID layout=1c1n group=$1"')
    shared = write_script(site, "--mem=800M", f"{AUTO}={script}", name=f"/tmp/{script}", body="hog 100 1")
    first = Submitted(site, f"sbatch {shared}")
    group = first.runs()[first.id][0][2]["group"]
    assert "no earlier run" in line_for(site, f"sbatch {shared}", user="other")
    before = line_for(site, f"sbatch {shared}")
    Submitted(site, f"sbatch --mem=50M {write_script(site, body=forge, user='other')} {group}", user="other").sizes()
    assert line_for(site, f"sleep 2; sbatch {shared}") == before and asked(before)[1] > 100
    assert asked(line_for(site, f"sbatch {shared}", user="other"))[1] < 100


def test_trouble_costs_only_the_size(site):
    script = learned_script(site, "--mem=800M")

    def submitted_as_written(reason, before=""):
        stock = site.user(f"sbatch --test-only --oomwhy-auto=off {script} 1").seconds
        job = Submitted(site, f"{before} sbatch -H {script} 1", until_answered=False)
        assert job.line.startswith("oomwhy: keeping --mem=800M: ") and reason in job.line
        assert site.root(f"squeue -h -j {job.id} -o %m").strip() == "800M"
        # The bound itself is the plugin's deadline. This shows that nothing waits for the database.
        assert job.result.seconds < stock + 5

    submitted_as_written("cannot write", "XDG_CACHE_HOME=/proc/nowhere")
    site.afterwards("chmod +x /usr/bin/oomwhy")
    site.root("chmod -x /usr/bin/oomwhy")
    alone = Submitted(site, f"sbatch --mem=60M {script} 80")
    assert "Permission denied" in alone.line and alone.sizes()[0] == 60
    site.root("chmod +x /usr/bin/oomwhy")
    site.afterwards("pkill -CONT -x slurmdbd; pgrep -x slurmdbd || slurm-services accounting")
    site.root("pkill -STOP -x slurmdbd; sleep 2")
    submitted_as_written("has not answered in time")
    submitted_as_written("has not answered in time")
    assert site.root("pgrep -cx sacct").strip() == "1"
    site.root("pkill -CONT -x slurmdbd; systemctl stop dbd; while pgrep -x sacct; do sleep 0.5; done; sleep 2")
    submitted_as_written("the earlier runs cannot be read")
    site.root("slurm-services accounting; while pgrep -x sacct; do sleep 0.5; done; sleep 2")
    site.user("for file in ~/.cache/oomwhy/sizes/*; do echo damage | dd of=$file bs=1 seek=40 conv=notrunc; done")
    assert asked(line_for(site, f"sbatch {script} 100"))[1] < 250


def test_fifty_submissions_at_once(site):
    script = learned_script(site, "--mem=800M")
    site.afterwards("rm /usr/local/bin/sacct /tmp/queries")
    site.root("""install -m 666 /dev/null /tmp/queries; install /dev/stdin /usr/local/bin/sacct""",
              stdin=b'#!/bin/sh\n[ "$1" = --helpformat ] || echo >>/tmp/queries\nexec /usr/bin/sacct "$@"\n')
    together = site.user(f"rm -r ~/.cache; for i in $(seq 50); do sbatch -H {script} 1 & done; wait")
    assert together.stdout.count("Submitted batch job") == 50
    assert len(re.findall("(?m)^oomwhy: ", together.stderr)) == 50
    sizes = site.root(f"squeue -h -n {script} -o %m").split()
    assert sizes.count("800M") == 50 - together.stderr.count("asking for") and len(set(sizes) - {"800M"}) <= 1
    wait_for("the query's end", lambda: site.guest.run("pgrep -x oomwhy").status == 1)
    assert 1 <= site.root("cat /tmp/queries").count("\n") <= 5
