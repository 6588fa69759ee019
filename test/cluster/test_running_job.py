"""`oomwhy JOBID` of a job that runs, and `oomwhy watch` with sstat's figures."""
import json
import re

import pytest
from jobs import wait_for

MIB = 1 << 20
# Without huge pages, which Slurm 22.05 counts twice on cgroup v2.
SMALL_PAGES = "/sys/kernel/mm/transparent_hugepage/enabled"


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
    site.wait_for_starts_in_accounting()
    return wait_for(f"a use of {mib} MiB", reached)


def test_a_leak_is_seen_before_the_kill(site):
    job = site.sbatch("--mem=300M -t 60", "hog 40 600 & grow 400 0 500")
    text = wait_for_use(site, job, 45)["text"]
    assert re.match(rf"job {job.id} .* is running; .*\n +memory: +it uses \d\d MiB of its 300 MiB on n\d", text)
    assert ("with file cache" in text) == (site.platform.slurm >= "23.11") and "no sign" not in text
    assert re.search(r"time: +(60|59) min left", text) and f"oomwhy watch {job.id}" in text

    lines = oomwhy(site, f"watch {job.id} --interval 1 --count 5 --step never | cat").splitlines()
    assert len(lines) == 6 and "the figures are sstat's" in lines[0] and "\x1b" not in "".join(lines)
    assert re.search(r"MiB of its 300 MiB on n\d; growing by .* the limit in about .*, with \d+ min of its", lines[-1])
    assert job.cancel().comment == "" and site.victims == []


def test_a_step_with_a_tighter_limit_than_the_job(site):
    job = site.sbatch("--mem=400M", "srun --mem=60M hog 46 600")  # The kernel counts in batches, and can be short.
    wait_for("the step", lambda: re.match(r".*\n +memory: +it uses 4\d MiB in step 0, which has only 60 MiB on n",
                                          oomwhy(site, job.id)))
    [look] = looks(site, f"{job.id} --count 1 --step never")
    assert [(use["step"], use["limit_bytes"] // MIB) for use in look["uses"]] == [(None, 400), ("0", 60)]
    assert look["figure"] != "kernel" and 45 <= look["uses"][1]["used_bytes"] / MIB < 50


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
def test_a_step_on_two_nodes(site):
    job = site.sbatch("-N2 -n2 --mem=400M", "srun sh -c 'hog $((42 + 60 * SLURM_NODEID)) 600; true'")
    explained = wait_for_use(site, job, 140)
    whole, largest = explained["running"]["uses"]
    assert (whole["of"], whole["nodes"], whole["limit_bytes"]) == ("all-nodes", "n[1-2]", 800 * MIB)
    assert (largest["nodes"], largest["limit_bytes"]) == ("n2", 400 * MIB) and 100 <= largest["used_bytes"] / MIB < 115
    text = oomwhy(site, f"watch {job.id} --count 1 --step never")
    assert re.search(r"(?s)uses 1[4-6]\d MiB of its 800 MiB on n\[1-2\] together.*reached 10\d MiB on n2", text)
