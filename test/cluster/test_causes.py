"""Every cause, the limit's audit, and the advice that follows."""
import re

import pytest
from jobs import FILL_BY_MAPPING, GATE, wait_for

MANY_SMALL = "hog 20 999 parent & p=$!; for i in $(seq 12); do sleep 0.2; hog 7 999 worker & done; wait $p"
on_v2 = pytest.mark.only(lambda platform: platform.cgroup == 2, "v1 neither throttles nor measures pressure")
throttling = pytest.mark.config(cgroup={"AllowedRAMSpace": "150"})


def test_exit_0(site):
    job = site.sbatch("--mem=100M", "hog 200; exit 0")
    job.assert_explained("job-limit")
    assert job.lines[-1].endswith("results may be incomplete")


def test_late_rank(site):
    job = site.srun("-N1 -n2 --mem=100M sh -c '[ $SLURM_PROCID = 0 ] || { sleep 2; exec hog 200; }'")
    job.assert_explained("job-limit", "task 1 of")
    assert "incomplete" not in job.report


def run_beside_80_mib_of_files(site):
    # Where the kernel's snapshot can be out of date, the files must stay for a look after the kill.
    pause = "sleep 1;" * site.platform.has_lagging_statistics
    return site.srun(f"--mem=100M sh -c 'head -c 80M /dev/zero >/dev/shm/x; hog 50; {pause} rm /dev/shm/x'")


def assert_blames_80_mib_of_files(job):
    job.assert_explained("job-limit", "/dev/shm")
    # Statistics that are within 4% of the limit pass for current.
    assert re.search(r"in use:  (7[6-9]|80) MiB of files kept in memory", job.report)
    assert re.search(r" shmem=(7[6-9]|80)M ", job.comment)


@pytest.mark.core
def test_tmpfs(site):
    assert_blames_80_mib_of_files(run_beside_80_mib_of_files(site))


@pytest.mark.only(lambda platform: platform.has_lagging_statistics, "only Linux 7.2 has shown statistics this old")
def test_tmpfs_while_the_statistics_lag(site):
    site.read_statistics_without_pause()
    for _ in range(30):
        site.root("dmesg -SC")
        job = run_beside_80_mib_of_files(site)
        job.assert_explained("job-limit")
        if int(re.search(r"shmem (\d+)", site.kernel_log)[1]) < 60 << 20:
            break
    else:
        pytest.skip("the kernel's statistics never lagged in 30 kills")
    # The lagging figure is not repeated: there is a later one, or none if the step's lagged too.
    assert not re.search(r"in use:  (?!(7[6-9]|80) MiB of files kept in memory, after the kill$)", job.report, re.M)


@pytest.mark.victims("parent", "worker")
def test_many_small(site):
    job = site.srun(f"--mem=100M sh -c '{MANY_SMALL}'")
    job.assert_explained("job-limit", 'killed:  "parent"', "fewer at once")
    assert re.search(r'largest: 1[0-2] x "worker", \d+ MiB together; "parent", 2\d MiB', job.report)
    assert "slurmstepd" not in job.report


def test_sibling(site):
    job = site.sbatch("-N1 -n2 --mem=200M",
                      "s='srun --overlap -n1 --mem=0'; $s hog 80 999 other & "
                      "until [ $(ps -C other -o rss= || echo 0) -gt 81920 ]; do sleep 0.5; done; $s hog 300")
    job.assert_explained("job-limit", f"step {job.id}.1", "other steps hold")
    assert "incomplete" not in job.report


@pytest.mark.core
def test_second_node(site):
    job = site.srun("-N2 --mem=100M sh -c '[ $SLURM_NODEID = 0 ] || exec hog 200'")
    job.assert_explained("job-limit", "on n2", "100 MiB, as allocated (AllocTRES mem=200M over 2 nodes)")
    assert "mismatch" not in job.log


def test_uneven_nodes(site):
    job = site.srun("-N2 -n3 --mem-per-cpu=50M sh -c '[ $SLURM_LOCALID != 0 ] || exec hog 300'")
    assert dict(re.findall(r"on (n\d): job \d+ reached its (\d+) MiB", job.report)) == {"n1": "100", "n2": "50"}
    assert job.report.count("not checked" if site.platform.slurm == "20.11" else "as allocated") == 2
    assert job.report.count("try --mem-per-cpu=") == 2
    assert "mismatch" not in job.log and job.comment.count("[oomwhy job-limit]") == 1


@pytest.mark.core
def test_parent(site):
    neighbour = site.sbatch("-w n1 --mem=100M", "hog 40 999 secret", user="other")
    wait_for("the neighbour", lambda: site.guest.run("pgrep -x secret").stdout)
    job = site.sbatch("-w n1 --mem=900M", f"{GATE}; hog 600")
    site.limit_parent(site.at_gate()[1], "300M")
    site.open_gate()
    job.assert_explained("parent-limit", "300 MiB", "administrators")
    assert "secret" not in job.output + job.comment
    assert neighbour.live_comment == ""


@pytest.mark.core
def test_nested(site):
    job = site.sbatch("--mem=200M", f"{GATE}; hog 100")
    pid, _, step = site.at_gate()
    site.nest(pid, step, "50M")
    site.open_gate()
    job.assert_explained("nested-limit", "50 MiB", "a larger --mem will not cure this")


@pytest.mark.core
def test_numa(site):
    job = site.srun("--mem=500M numactl --membind=1 hog 300")
    site.assert_kernel_blamed("MEMORY_POLICY")
    job.assert_explained("numa-memory", "numactl")


def test_limit_raised(site):
    job = site.sbatch("--mem=100M", f"{GATE}; hog 300")
    for directory in site.at_gate()[1:]:
        site.set_limit(directory, "200M")
    site.open_gate()
    job.assert_explained("job-limit", "200 MiB (changed from 100 MiB while the job ran), but 100 MiB was allocated")
    assert "[limit-mismatch]" in job.log


@pytest.mark.config(cgroup={"AllowedRAMSpace": "80"})
def test_site_setting(site):
    job = site.srun("--mem=100M hog 200")
    job.assert_explained("job-limit", "80 MiB: 100 MiB allocated x AllowedRAMSpace=80%")
    assert "mismatch" not in job.log + job.comment


def test_min_ram_space(site):
    job = site.srun("--mem=10M hog 80")
    job.assert_explained("job-limit", "30 MiB: 10 MiB allocated and raised to MinRAMSpace=30M",
                         "did you mean --mem=10G?")
    assert 80 < job.hinted[1] <= 120
    assert "mismatch" not in job.log


@pytest.mark.config(cgroup={"ConstrainRAMSpace": "no", "ConstrainSwapSpace": "no"})
def test_not_enforced(site):
    job = site.srun("--mem=100M hog 3000")
    job.assert_explained("node-memory", "over its allocation", "not enforced: 100 MiB was allocated")
    assert "within_alloc=no" in job.comment


def test_swap_constrained(site):
    site.add_swap("200M")
    job = site.srun("--mem=100M hog 400")
    job.assert_explained("job-limit")
    if site.platform.name == "22.05-v2":
        assert "up to 100 MiB on top of the limit, more than AllowedSwapSpace=0% gives (a fault of Slurm" in job.report
    else:
        assert "swap" not in job.report


@pytest.mark.config(cgroup={"AllowedSwapSpace": "50"})
def test_swap_allowed(site):
    site.add_swap("200M")
    job = site.srun("--mem=100M hog 400")
    job.assert_explained("job-limit", "AllowedSwapSpace=50%")
    job.assert_swap_is_told()


@pytest.mark.config(cgroup={"ConstrainSwapSpace": "no"})
def test_swap_unconstrained(site):
    site.add_swap("64M")
    job = site.srun("--mem=100M hog 400")
    job.assert_explained("job-limit", "swap:    not limited")
    job.assert_swap_is_told()


def assert_stalls(site, job):
    job.wait_for_output("[stalled]", seconds=60)
    wait_for("the comment", lambda: job.live_comment)
    job.wait_for_output("hint:")
    assert site.victims == []
    assert not re.search("out of memory|OOM|killed|exceeded memory limit", job.report + job.live_comment)


@on_v2
@throttling
def test_stall_when_throttled_but_not_when_streaming(site):
    streaming = site.sbatch("-w n2 --mem=100M", "while :; do dd if=/dev/zero of=f bs=1M count=300 status=none; done")
    site.root("echo 3 >/proc/sys/vm/drop_caches")
    job = site.sbatch("-w n1 --mem=100M", "hog 200; sleep 999")
    assert_stalls(site, job)
    assert "150" not in "".join(job.lines[2:]).replace(job.id, "") and job.hinted == ("mem", 220)
    streaming.cancel().assert_silent()
    # Without the throttle it reaches the hard limit, and the kill replaces the stall.
    for directory in site.limit_directories(site.root("pgrep -x hog").strip()):
        site.root(f"echo max >{directory}/memory.high")
    wait_for("the kill's record", lambda: job.live_comment.startswith("[oomwhy job-limit]"))
    assert job.cancel().codes == ["stalled", "job-limit"]
    assert "stalled" not in job.comment


def start_thrashing(site):
    makefile = "all: 1.o 2.o 3.o 4.o 5.o 6.o 7.o 8.o\n%.o:\n\tchurn 16 code\n"
    site.guest.write("/home/demo/Makefile", makefile, user="demo")
    site.root("head -c 24M /dev/zero >/home/demo/code; sync; echo 3 >/proc/sys/vm/drop_caches")
    return site.sbatch("--mem=150M", "make -j8")


@on_v2
@pytest.mark.core
def test_stall_when_thrashing(site):
    job = start_thrashing(site)
    assert_stalls(site, job)
    assert job.output.count("churn 16 code") == 8
    assert job.cancel().comment.startswith("[oomwhy stalled]")


@on_v2
@pytest.mark.boot("psi=0")
def test_stalls_without_pressure_figures(site):
    assert re.search(r"(?m)^skipped +pressure .*psi=1", site.user("oomwhy doctor").stdout)
    job = start_thrashing(site)
    assert_stalls(site, job)
    assert "it kept reading the same pages back in" in job.cancel().report

    site.cluster.configure(cgroup={"AllowedRAMSpace": "150"})
    healthy = [site.sbatch("-w n2 --mem=100M", script) for script in (
        "while :; do dd if=/dev/zero of=f bs=1M count=300 status=none; done",
        "head -c 200M /dev/zero >g; while :; do dd if=g of=/dev/null bs=86M status=none; done",
        "exec python3 -c 'import time; full = b\"x\" * (85 << 20); time.sleep(999)'")]
    job = site.sbatch("-w n1 --mem=100M", "hog 200; sleep 999")
    assert_stalls(site, job)
    assert "the kernel kept holding it back" in job.cancel().report
    site.root("sleep 20")
    for other in healthy:
        other.cancel().assert_silent()


@pytest.mark.config(slurm={"PropagateResourceLimitsExcept": None})
def test_ulimit(site):
    failed = site.srun("--mem=1000M hog 600", before="ulimit -v 400000; export MALLOC_ARENA_MAX=1")
    assert (failed.codes, len(failed.lines), failed.comment) == (["low-ulimit"], 1, "")
    assert "391 MiB, below the 1000 MiB allocated" in failed.report
    site.srun("--mem=1000M hog 100", before="ulimit -v 400000; export MALLOC_ARENA_MAX=1").assert_silent()


@pytest.mark.config(slurm={"PropagateResourceLimitsExcept": None})
def test_data_ulimit(site):
    failed = site.srun("--mem=1000M hog 600", before="ulimit -d 400000")
    assert failed.codes == ["low-ulimit"] and "(ulimit -d) of 391 MiB" in failed.report


@pytest.mark.config(slurm={"VSizeFactor": "50"})
def test_vsize_factor(site):
    failed = site.sbatch("--mem=4000M", "hog 3000").wait()
    assert failed.codes == ["low-ulimit"] and "(VSizeFactor) of 2000 MiB" in failed.report


def test_full_tmpfs_with_no_kill(site):
    site.afterwards("umount /mnt")
    site.root("mount -t tmpfs -o size=20M none /mnt")
    site.guest.write("/tmp/map.py", FILL_BY_MAPPING.format(path="/mnt/f"))
    site.srun("sh -c 'kill -BUS $$'").assert_silent()
    for job in site.srun("--mem=200M python3 /tmp/map.py"), site.sbatch("--mem=200M", "python3 /tmp/map.py; exit $?"):
        assert (job.comment, job.codes) == ("", ["tmpfs-full"]) and '20 MiB tmpfs "/mnt"' in job.report
    site.srun("false").assert_silent()


def test_ulimit_that_is_not_propagated(site):
    site.srun("--mem=1000M false", before="ulimit -v 400000; export MALLOC_ARENA_MAX=1").assert_silent()


@pytest.mark.only(lambda platform: platform.slurm >= "24.11", "--oom-kill-step came with 24.11")
def test_whole_step(site):
    job = site.srun("--oom-kill-step=1 -N1 -n2 --mem=100M sh -c '[ $SLURM_PROCID = 0 ] && exec hog 1 30; exec hog 200'")
    assert "memory.oom.group" in site.kernel_log
    job.assert_explained("job-limit", "in all, 2 processes")


@pytest.mark.config(slurm={"SchedulerParameters": "bf_interval=1,batch_sched_delay=0"})
def test_heterogeneous_job(site):
    job = site.sbatch("-w n1 --mem=100M : -J unused -w n2 --mem=60M", "srun --het-group=1 hog 200").wait()
    listed = f"sacct -XnP -j {job.id} -o jobid,comment"
    comments = wait_for("accounting", lambda: "oomwhy" in (rows := site.root(listed)) and rows).splitlines()
    assert [line[:len(job.id) + 21] for line in comments] == [f"{job.id}+0|", f"{job.id}+1|[oomwhy job-limit]"]
    assert job.codes == ["job-limit"] and "60 MiB, as allocated" in job.report


@pytest.mark.parametrize("length, ours", [
    (930, " [oomwhy job-limit] job reached its 40M limit; node=n1 step=0 proc=hog"),
    (1005, " [oomwhy job-limit]"),
    (1006, ""),
])
def test_nearly_full_comment(site, length, ours):
    job = site.srun(f"-w n1 --comment={'x' * length} --mem=40M hog 80")
    assert job.codes == ["job-limit"]
    assert job.comment.startswith("x" * length + ours) and len(job.comment) <= 1024
    assert ("oomwhy" in job.comment) == bool(ours)


@pytest.mark.parametrize("name, shown, reduced", [
    ("a|b,pid=1)%n", "a|b,pid=1)%n", "a_b_pid_1__n"),
    ("x\\n\\e[2J\\xff", "x\\x0a\\x1b[2J\\xff", "x___2J_"),
    (",global_oom", ",global_oom", "_global_oom"),
])
def test_hostile_name(site, name, shown, reduced):
    job = site.srun(f"--mem=40M hog 80 0 $'{name}'")
    job.assert_explained("job-limit", f'killed:  "{shown}" (pid')
    assert f" proc={reduced} " in job.comment and "\x1b" not in job.output
    assert len(site.victims) == 1
    site.root("dmesg -SC")


@pytest.mark.parametrize("request_, script, code, doubt", [
    ("--mem=100M", "hog 200", "job-limit", False),
    ("--mem=500M", "srun --mem=100M hog 200", "step-limit", False),
    ("--mem=3500M", "hog 3000", "node-memory", True),
])
def test_no_kernel_log(site, request_, script, code, doubt):
    site.hide_kernel_log()
    job = site.sbatch_and_keep_still(request_, script)
    job.assert_explained(code, "killed:  a process of")
    assert "hog" not in job.report + job.comment
    assert ("probably" in job.lines[0]) == doubt == (job.record.get("certain") == "no")


def test_no_kernel_log_and_a_nested_limit(site):
    site.hide_kernel_log()
    job = site.sbatch("--mem=200M", f"{GATE}; hog 100")
    pid, _, step = site.at_gate()
    site.nest(pid, step, "50M")
    site.open_gate()
    if site.platform.cgroup == 2:
        job.assert_explained("nested-limit")
    else:
        job.assert_explained("undetermined", "/dev/kmsg: No such file", "not:     job-limit, step-limit, parent-limit")


def test_no_kernel_log_still_reports_at_the_kill(site):
    site.hide_kernel_log()
    job = site.sbatch("--mem=100M", "oomwhy mark early; sleep 0.1; hog 200; sleep 999").wait_for_output("hint:")
    assert job.codes == ["job-limit"] and 'during:  "early"' in job.report
