"""A kill is explained on stderr and in sacct, and a healthy job hears nothing."""
import pytest
from jobs import GATE


def run_plain(site):
    job = site.srun("-w n1 --mem=100M hog 200")
    site.assert_kernel_blamed("MEMCG")
    job.assert_explained("job-limit", f"on n1: job {job.id} reached its 100 MiB memory limit", '"hog"',
                         "100 MiB, as allocated (AllocTRES mem=100M)", "try --mem=")
    assert 200 < job.hinted[1] <= 300
    assert job.comment.startswith("[oomwhy job-limit] job reached its 100M limit; node=n1 step=0 proc=hog limit=100M")
    return job


@pytest.mark.core
def test_plain_srun(site):
    job = run_plain(site)
    assert job.state == "OUT_OF_MEMORY"
    assert "[job-limit]" in job.log


@pytest.mark.core
def test_plain_sbatch(site):
    job = site.sbatch("-w n2 --mem=100M", "hog 200")
    job.assert_explained("job-limit", "on n2", "100 MiB", '"hog"')
    site.assert_kernel_blamed("MEMCG")


@pytest.mark.core
def test_step(site):
    job = site.sbatch("--mem=500M", "srun --mem=100M hog 200")
    job.assert_explained("step-limit", "its own 100 MiB", "the job's is 500 MiB", "try srun --mem=")
    assert 200 < job.hinted[1] <= 300
    assert site.victims == ["hog"]


@pytest.mark.core
def test_node(site):
    job = site.srun("--mem=3500M hog 3000")
    site.assert_kernel_blamed("NONE")
    job.assert_explained("node-memory", "within its allocation", "a larger --mem will not cure this")
    assert "reached" not in job.report and "largest" not in job.report
    assert "within_alloc=yes" in job.comment and "mismatch" not in job.comment


@pytest.mark.core
def test_healthy(site):
    job = site.srun("hostname")
    job.assert_silent()
    assert (job.result.stdout, job.result.stderr, job.state) == ("guest\n", "", "COMPLETED")
    assert "oomwhy" not in job.log


@pytest.mark.only(lambda platform: platform.suite == "bullseye", "later kernels ignore swapaccount=0")
@pytest.mark.boot("swapaccount=0")
def test_no_swap_accounting(site):
    assert "memsw" not in site.root("ls /sys/fs/cgroup/memory/system.slice")
    site.srun("hostname").assert_silent()
    run_plain(site)


@pytest.mark.core
def test_file_cache_is_no_kill(site):
    counter = "memory.events" if site.platform.cgroup == 2 else "memory.max_usage_in_bytes"
    job = site.sbatch("--mem=50M", f"{site.fill_file_cache(150)}; echo $$ >gate.pid; read _ <gate; rm f")
    _, job_cgroup, _ = site.at_gate()
    filled = site.root(f"cat {job_cgroup}/{counter}")
    assert "max 0\n" not in filled if site.platform.cgroup == 2 else int(filled) > 49 << 20
    site.open_gate()
    job.assert_silent()
    site.srun(f"--mem=50M {site.fill_file_cache(150)}").assert_silent()
    assert site.victims == []


def test_sigkill_is_no_kill(site):
    job = site.srun("sh -c 'kill -9 $$'")
    assert job.result.status == 137
    job.assert_silent()


@pytest.mark.core
def test_array(site):
    job = site.sbatch("--array=1-3 --mem=100M", "[ $SLURM_ARRAY_TASK_ID != 3 ] || hog 200; sleep 2")
    assert {task: comment[:18] for task, (_, comment) in job.rows.items()} == {
        f"{job.id}_1": "", f"{job.id}_2": "", f"{job.id}_3": "[oomwhy job-limit]"}
    assert f"job {job.id}_3 (id {job.id}) reached" in job.report


def test_array_variables_select_no_job(site):
    bystander = site.sbatch("--mem=100M", "sleep 999")
    job = site.srun("--mem=100M hog 200", before=f"export SLURM_ARRAY_JOB_ID={bystander.id} SLURM_ARRAY_TASK_ID=1")
    job.assert_explained("job-limit")
    assert bystander.live_comment == ""


def test_own_comment(site):
    job = site.srun("--comment=rule_align --mem=100M hog 200")
    assert job.comment.startswith("rule_align [oomwhy job-limit] job reached")


@pytest.mark.only(lambda platform: platform.slurm == "20.11", "only 20.11 doubles the limit")
@pytest.mark.config(slurm={"SelectTypeParameters": "CR_Core_Memory"},
                    node="Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=8000")
def test_doubled_limit(site):
    request = "--mem-per-cpu=100M -n1 -c1 --threads-per-core=1"
    healthy = site.sbatch(request, "hog 150")
    healthy.assert_silent()
    assert "200 MiB, but 100 MiB was allocated (AllocTRES mem=100M)" in healthy.log
    assert healthy.log.count("[limit-mismatch]") == 1
    killed = site.sbatch(request, "hog 300")
    killed.assert_explained("job-limit", "reached its 200 MiB", "but 100 MiB was allocated (AllocTRES mem=100M)")
    assert "limit=200M alloc=100M audit=mismatch" in killed.comment


def test_healthy_step_loads_and_starts_little(site):
    def threads():
        job = site.srun_in_background(f"sh -c '{GATE}'")
        count = site.root(f"ls /proc/$(ps -o ppid= -p {site.at_gate()[0]} | tr -d ' ')/task | wc -l")
        loaded = site.guest.run("grep -l libcgroup $(pgrep -x 'srun|slurmstepd.*|oomwhy-.*' | "
                                "sed 's,.*,/proc/&/maps,')").stdout
        programs = site.guest.run("pgrep -l '^oomwhy-'").stdout.split()[1::2]
        site.open_gate()
        job.wait()
        return int(count), loaded, programs
    if site.platform.slurm == "20.11":  # There the audit needs the controller, and so oomwhy-call.
        site.cluster.set_plugstack("audit=off")
    with site.stock():
        stock = threads()[0]
    count, loaded, programs = threads()
    assert count <= stock and (loaded, programs) == ("", ["oomwhy-watch"])
