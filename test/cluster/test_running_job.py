"""`oomwhy JOBID` of a job that runs, and `oomwhy watch`."""
import json
import re

import pytest
from jobs import wait_for

MIB = 1 << 20
# Without huge pages, which Slurm 22.05 counts twice on cgroup v2.
SMALL_PAGES = "/sys/kernel/mm/transparent_hugepage/enabled"
FILL = "hog $(($(oomwhy limit --available --unit M) - 3)) 600"


@pytest.fixture
def site(site):
    kept = re.search(r"\[(\w+)\]", site.root(f"cat {SMALL_PAGES}"))[1]
    site.afterwards(f"echo {kept} >{SMALL_PAGES}")
    site.root(f"echo never >{SMALL_PAGES}")
    return site


def oomwhy(site, arguments):
    result = site.user(f"oomwhy {arguments}")
    assert (result.status, result.stderr) == (0, "")
    return result.stdout


def looks(site, arguments):
    return [json.loads(line) for line in oomwhy(site, f"watch --json --interval 1 {arguments}").splitlines()]


def wait_for_use(site, job, mib):
    def reached():
        [explained] = json.loads(oomwhy(site, f"{job.id} --json"))["jobs"]
        uses = (explained["running"] or {}).get("uses")
        return explained if uses and uses[0]["used_bytes"] >= mib * MIB else None
    return wait_for(f"a use of {mib} MiB", reached)


def watching_steps(site, job):
    listed = site.root(f"sacct -anP -j {job.id} -o jobname,state,exitcode")
    return [line.partition("|")[2] for line in listed.splitlines() if line.startswith("oomwhy-watch")]


def has_step_by_default(site):
    return site.platform.slurm >= "24.11"


def test_a_leak_is_seen_before_the_kill(site):
    job = site.sbatch("--mem=300M -t 60", "hog 40 600 & grow 400 0 500")
    text = wait_for_use(site, job, 45)["text"]
    assert re.match(rf"job {job.id} .* is running; .*\n +memory: +it uses \d\d MiB of its 300 MiB on n\d", text)
    assert ("with file cache" in text) == (site.platform.slurm >= "23.11") and "no sign" not in text
    assert re.search(r"time: +(60|59) min left", text) and f"oomwhy watch {job.id}" in text

    last = looks(site, f"{job.id} --count 7")[-1]
    [use] = last["uses"]
    assert (last["figure"] == "kernel") == has_step_by_default(site) and use["limit_bytes"] == 300 * MIB
    assert use["trend"] == "rising" and 60 * MIB < use["growth_bytes_per_minute"] < 150 * MIB
    assert 60 < use["seconds_to_limit"] < 260 and 3300 < last["seconds_left"] < 3600

    lines = oomwhy(site, f"watch {job.id} --interval 1 --count 5 --step never | cat").splitlines()
    assert len(lines) == 6 and "the figures are sstat's" in lines[0] and "\x1b" not in "".join(lines)
    assert re.search(r"MiB of its 300 MiB on n\d; growing by .* the limit in about .*, with \d+ min of its", lines[-1])
    assert job.cancel().comment == "" and site.victims == []
    assert watching_steps(site, job) == ["COMPLETED|0:0"] * has_step_by_default(site)


def test_a_step_with_a_tighter_limit_than_the_job(site):
    job = site.sbatch("--mem=400M", "srun --mem=60M hog 46 600")  # The kernel counts in batches, and can be short.
    wait_for("the step", lambda: re.match(r".*\n +memory: +it uses 4\d MiB in step 0, which has only 60 MiB on n",
                                          oomwhy(site, job.id)))
    [look] = looks(site, f"{job.id} --count 1")
    assert [(use["step"], use["limit_bytes"] // MIB) for use in look["uses"]] == [(None, 400), ("0", 60)]
    assert (look["figure"] == "kernel") == has_step_by_default(site) and 45 <= look["uses"][1]["used_bytes"] / MIB < 50


def test_a_nearly_full_job_gets_no_step(site):
    by_process = site.sbatch("--mem=150M", FILL)
    # No running task is charged for this file.
    by_file = site.sbatch("--mem=150M", f"srun dd if=/dev/zero of=/dev/shm/x bs=1M count=110; {FILL}")
    wait_for_use(site, by_process, 125)
    wait_for("the file's step to end", lambda: site.root("pgrep -cx hog || true") == "2\n")
    wait_for_use(site, by_file, 15)
    for job in by_process, by_file:
        text = oomwhy(site, f"watch {job.id} --interval 1 --count 2")
        assert "No step was started in the job" in text and text.count("MiB of its 150 MiB") == 2
    assert site.victims == [] and site.root("pgrep -cx hog") == "2\n"
    for job in by_process, by_file:
        assert job.cancel().comment == "" and watching_steps(site, job) == []


@pytest.mark.only(lambda platform: platform.slurm == "22.05", "the other releases measure every node")
@pytest.mark.config(slurm={"JobAcctGatherFrequency": "1"})
def test_second_node_that_slurm_does_not_measure(site):
    job = site.sbatch("-N2 -n2 --mem=400M", "srun sh -c 'hog $((10 + 190 * SLURM_NODEID)) 600 & sleep 22; wait'")
    wait_for("both tasks", lambda: site.guest.run("pgrep -cx hog").stdout == "2\n")
    assert "measures only the first node" in oomwhy(site, job.id)
    uses = {use["nodes"]: use["used_bytes"] for use in looks(site, f"{job.id} --step always --count 3")[-1]["uses"]}
    assert 200 <= uses["n2"] / MIB < 230
    site.root("pkill -x hog")
    assert job.state == "COMPLETED"
    assert int(site.root(f"sacct -nP --noconvert -j {job.id}.0 -o maxrss")) < 50 * MIB
    size = site.user(f"oomwhy size {job.id}")
    assert size.stdout == "400M\n" and "what it had" in size.stderr


@pytest.mark.only(lambda platform: platform.slurm != "22.05", "its sstat gives no memory for the second node's task")
def test_two_nodes_from_pending_to_the_end(site):
    # It has no CPU to spare, so its second step starts only if the watching takes none.
    job = site.sbatch("-H -N2 -n2 --mem=400M", "srun sh -c 'hog $((42 + 60 * SLURM_NODEID)) 600; true'; srun true")
    site.user(f"setsid -f sh -c 'oomwhy watch {job.id} --interval 1; echo status $?' >watch.log 2>&1 </dev/null")
    wait_for("the first look", lambda: "is PENDING (JobHeldUser)" in site.root("cat ~demo/watch.log"))
    site.root(f"scontrol release {job.id}")
    explained = wait_for_use(site, job, 140)
    whole, largest = explained["running"]["uses"]
    assert (whole["of"], whole["nodes"], whole["limit_bytes"]) == ("all-nodes", "n[1-2]", 800 * MIB)
    assert (largest["nodes"], largest["limit_bytes"]) == ("n2", 400 * MIB) and 100 <= largest["used_bytes"] / MIB < 115
    expected = ([r"uses [4-6]\d MiB of its 400 MiB on n1; level", r"uses 1[01]\d MiB of its 400 MiB on n2; level"]
                if has_step_by_default(site) else
                [r"uses 1[4-6]\d MiB of its 800 MiB on n\[1-2\] together", r"a task that reached 10\d MiB on n2"])
    wait_for("every node's use", lambda: all(re.search(line, site.root("cat ~demo/watch.log")) for line in expected))
    site.root(f"for pid in $(pgrep -x hog); do grep -qz SLURM_JOB_ID={job.id} /proc/$pid/environ && kill $pid; done")
    assert job.state == "COMPLETED" and job.lines == [] and "step creation" not in job.output
    wait_for("the end of the watching", lambda: "status 0" in site.root("cat ~demo/watch.log"))
    log = site.root("cat ~demo/watch.log")
    assert log.count("is PENDING (JobHeldUser)") == 1 and f'"{job.name}" of demo completed' in log


@pytest.mark.only(lambda platform: platform.slurm >= "22.05", "before 22.05 a step cannot overlap without taking CPUs")
def test_the_step_sees_past_file_cache_and_leaves_a_filling_job(site):
    site.afterwards("rm -f ~demo/cached")
    job = site.sbatch("--mem=200M", "dd if=/dev/zero of=cached bs=1M count=220 conv=fsync; hog 30 600 & "
                                    "echo ready; read _ <gate; hog 125 600").wait_for_output("ready")
    wait_for_use(site, job, 30)
    watch = f"oomwhy watch {job.id} --interval 1 --step always"
    site.user(f"setsid -f sh -c 'echo $$ >watch.pid; exec {watch}' >watch.log 2>&1 </dev/null")
    site.afterwards("kill $(cat ~demo/watch.pid)")
    wait_for("the true figure", lambda: re.search(r"uses [34]\d MiB of its 200", site.root("cat ~demo/watch.log")))
    site.root("echo >~demo/gate")
    wait_for("the step to leave", lambda: re.search(r"(?s)came near its limit.*uses", site.root("cat ~demo/watch.log")))
    wait_for("its end in accounting", lambda: watching_steps(site, job) == ["COMPLETED|0:0"])
    assert site.victims == [] and job.lines == []


@pytest.mark.only(lambda platform: platform.slurm >= "24.11", "only there does it start a step by default")
def test_no_step_outlives_a_watch_that_is_killed(site):
    job = site.sbatch("--mem=300M", "hog 20 600")
    wait_for_use(site, job, 20)
    site.user(f"setsid -f sh -c 'echo $$ >watch.pid; exec oomwhy watch {job.id}' >watch.log 2>&1 </dev/null")
    wait_for("the step", lambda: "from a small step" in site.root("cat ~demo/watch.log"))
    site.root(f"scancel --signal=USR1 {job.id}; kill -KILL $(cat ~demo/watch.pid)")
    wait_for("the step's end", lambda: watching_steps(site, job) == ["COMPLETED|0:0"])
    assert "it is another user's" in site.root(f"oomwhy watch {job.id} --count 1 --step always")
