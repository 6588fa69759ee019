"""Each way to ask about a job gives the same cause and the same size, and a line that works."""
import json
import re

import pytest
from jobs import UNTIL_ACCOUNTED, wait_for
from test_job_output import explain, submit, wait_for_accounting
from test_reruns import KEEPS_COMMAND, paste

HAS_TRUE_MAX_RSS = pytest.mark.only(lambda platform: platform.slurm >= "24.11", "before 24.11 MaxRSS misses short jobs")


def say(site, arguments, user="demo"):
    return site.guest.check(f"oomwhy {arguments}", user=user)


def size(site, arguments):
    return json.loads(say(site, f"size {arguments} --json"))["bytes"]


def script(site, text):
    """One of a new name, which is then its jobs' too."""
    name = site.root("date +%s%N.sh").strip()
    site.guest.write(f"/home/demo/s{name}", f"#!/bin/sh\n{text}\n")
    return f"s{name}"


@KEEPS_COMMAND
@pytest.mark.config(slurm={"DefMemPerCPU": "50", "MaxMemPerCPU": "50"})
def test_rerun_line_beside_a_scripts_other_option(site):
    name = script(site, "#SBATCH --mem-per-cpu=50M\nhog 90")
    killed = submit(site, name)
    wait_for_accounting(site)
    pasted = paste(site, say(site, killed))
    by_option = submit(site, f"{say(site, f'size {killed} --option').strip()} {name}")
    wait_for_accounting(site)
    assert [explain(site, job)["jobs"][0]["state"] for job in (pasted, by_option)] == ["COMPLETED"] * 2


@pytest.mark.config(slurm={"AccountingStoreFlags": None, "MinJobAge": "2"})
@pytest.mark.only(lambda platform: platform.slurm != "20.11", "20.11 has another setting for comments")
def test_accounting_keeps_no_comments(site):
    name = script(site, "hog 400")
    job = submit(site, f"--mem=100M {name}")
    wait_for("the controller to forget it", lambda: not site.root(f"squeue -h -t all -n {name}"), 120)
    [explained] = explain(site, job)["jobs"]
    hinted = int(re.search(r"try --mem=(\d+)M", site.user(f"cat slurm-{job}.out").stdout)[1])
    [row] = json.loads(say(site, f"waste --name {name} --json"))["groups"]
    assert explained["record"] is None and explained["rerun"]["options"] == f"--mem={hinted}M"
    assert size(site, job) == size(site, f"--name {name}") == row["request_bytes"] == hinted << 20


@pytest.mark.core
def test_an_array_and_its_reruns_have_one_size(site):
    name = script(site, "hog $((SLURM_ARRAY_TASK_ID == 1 ? 10 : 200))")
    arrays = []
    for options in "--array=1-2 --mem=80M", "--array=2 --mem=180M", "-W --array=2 --mem=400M":
        arrays.append(site.user(f"sbatch --parsable {options} {name}").stdout.strip())
        wait_for_accounting(site)
    first = explain(site, arrays[0])["array"]
    [row] = json.loads(say(site, f"waste --name {name} --json"))["groups"]
    sizes = {size(site, asked) for asked in (*arrays, f"--name {name}")} | {first["next"]["bytes"]}
    assert len(sizes) == 1 and 200 < sizes.pop() >> 20 <= 400 and first["rerun"] is None
    assert row["request_bytes"] in (first["next"]["bytes"], None)  # None where Slurm has measured nothing.
    assert [later["id"] for later in first["later"]] == arrays[1:]


@KEEPS_COMMAND
def test_a_job_that_was_run_again_by_hand(site):
    name = script(site, "hog 60")
    killed = submit(site, f"--mem=40M {name} a")
    wait_for_accounting(site)
    submit(site, f"--mem=500M {name} b")
    wait_for_accounting(site)
    cured = paste(site, say(site, killed))
    wait_for_accounting(site)
    [job] = explain(site, killed)["jobs"]
    assert job["rerun"] is None and job["later"] == [cured] and "try --mem" not in job["text"]
    assert job["next"]["bytes"] == size(site, killed) == size(site, cured)


@KEEPS_COMMAND
def test_an_operator_and_a_closed_home(site):
    name = script(site, "hog 60")
    job = submit(site, f"--mem=40M {name}")
    wait_for_accounting(site)
    site.afterwards(f"chmod {site.root('stat -c %a ~demo').strip()} ~demo")
    site.root("chmod 700 ~demo")
    text = say(site, job, "other")
    assert text.startswith(f'job {job} "{name}" of demo ran out of memory on {site.start_time[:10]}')
    assert f"cannot read /home/demo/{name}: Permission denied" in text
    assert text.splitlines()[-1] == explain(site, job)["jobs"][0]["rerun"]["options"]


def test_a_time_limit_is_not_a_lack_of_memory(site):
    plain = submit(site, "-t 1 --mem=500M -o /dev/null --wrap 'sleep 999'")
    with_text = submit(site, "-t 1 --mem=500M --wrap 'echo worker failed: exit status 137; sleep 999'")
    wait_for("their start", lambda: site.root("squeue -h -o %T").split() == ["RUNNING"] * 2)
    site.root(f"for job in {plain} {with_text}; do scontrol update job $job EndTime=now+1; done")
    wait_for_accounting(site)
    assert re.match(rf'job {plain} "wrap" of demo reached its time limit on [^:]*\n', say(site, plain))
    assert explain(site, with_text)["jobs"][0]["code"] is None
    assert json.loads(say(site, f"list --read-output --since {site.start_time} --json"))["jobs"] == []


def test_variables_of_the_parent_job(site):
    child = script(site, "#SBATCH --mem=50M\nsrun true")
    parent = site.sbatch("--mem-per-cpu=60M", f"sbatch --parsable {child}")
    assert parent.state == "COMPLETED"
    wait_for_accounting(site)
    output = site.user(f"cat slurm-{parent.output.strip()}.out").stdout
    if "mutually exclusive" not in output:
        pytest.skip("this release's srun does not refuse the two variables")
    [job] = explain(site, parent.output.strip())["jobs"]
    assert job["code"] == "inherited-request" and "unset SLURM_MEM_PER_" in job["text"]


@pytest.mark.only(lambda platform: platform.slurm != "20.11", "20.11's srun has no --exact")
def test_a_step_that_takes_all_of_the_memory(site):
    both = "srun --exact -n1 {0} hog 60 4 & srun --exact -n1 {0} hog 60 4; wait"
    job = site.sbatch("-n2 -N1 --mem=600M --oomwhy-comment=always", both.format(""))
    assert job.state == "COMPLETED"
    [explained] = explain(site, job.id)["jobs"]
    each = re.search(r"took all of the job's memory.*its own.* (--mem=\d+M)", explained["text"])
    assert each and 120 < size(site, job.id) >> 20 < 400, job.output
    assert explained["next"]["bytes"] == size(site, job.id)
    cured = site.sbatch(f"-n2 -N1 --mem={size(site, job.id) >> 20}M", both.format(each[1]))
    assert cured.state == "COMPLETED" and cured.output == ""
    assert explain(site, cured.id)["jobs"][0]["blocking_step"] is None


@HAS_TRUE_MAX_RSS
def test_a_small_request_that_is_refused(site):
    job = site.sbatch("--mem=500M", "echo 'solver: mmap failed: Cannot allocate memory' >&2; exit 1")
    assert job.state == "FAILED"
    text = say(site, job.id)
    assert re.search(r"\d MiB of .*500 MiB", text) and "ulimit -v" in text and "larger --mem or node" not in text


def test_waste_shows_what_the_user_asks_for(site):
    name = script(site, f'{UNTIL_ACCOUNTED}; hog "$1"')
    for options in "--oomwhy-comment=always", "--oomwhy-retry=1":
        job = site.sbatch_file(f"-J {name} --mem=100M {options}", f"{name} {20 if 'always' in options else 150}")
    job.name = name
    job.id = site.root(f"squeue -h -t all -n {name} -o %A | sort -n | tail -n 1").strip()
    site.start_now(job)
    roomy = site.sbatch("--oomwhy-comment=always --mem=300M", "hog 20 2")
    assert roomy.state == "COMPLETED"
    wait_for_accounting(site)
    [row] = json.loads(say(site, f"waste --name {name} --json"))["groups"]
    assert (row["runs"], row["asked_bytes"] >> 20) == (3, 100)
    [user] = json.loads(say(site, f"waste --since {site.start_time} --by user --json"))["groups"]
    assert user["worst"]["name"] == roomy.name


@HAS_TRUE_MAX_RSS
def test_one_large_rank_on_two_nodes(site):
    job = site.sbatch("-N2 -n4 --mem-per-cpu=170M -m cyclic",
                      "srun -m cyclic sh -c 'hog $((SLURM_PROCID ? 5 : 230)) 1'")
    assert job.state == "COMPLETED"
    text = say(site, f"{job.id} --verbose")
    assert re.search(r"23\d MiB in its largest task.* 680 MiB on 2 nodes", text) and "--mem-per-cpu=170M" in text
    assert all(int(mib) <= 170 for mib in re.findall(r"(\d+) MiB a CPU", text))


@pytest.mark.only(lambda platform: platform.slurm >= "26.05", "only there can a running job's memory be lowered")
@pytest.mark.config(slurm={"PrologFlags": "Contain"})  # The extern step sets the new limit.
def test_a_job_whose_memory_was_lowered(site):
    job = site.sbatch("--mem=600M", "hog 300; echo ready; read _ <gate").wait_for_output("ready")
    site.root(f"scontrol update job {job.id} MinMemoryNode=100; sleep 2")
    assert f"job {job.id}" in say(site, f"watch {job.id} --count 1")
    site.root("echo >~demo/gate")
    job.wait()
    wait_for_accounting(site)
    assert "RESIZING" in site.root(f"sacct -anDX -j {job.id} -o state")
    [row] = json.loads(say(site, f"waste --name {job.name} --json"))["groups"]
    assert 300 < size(site, job.id) >> 20 <= 600 and (row["runs"], row["asked_bytes"] >> 20) == (1, 600)


@pytest.mark.victims("hog", "dd")
def test_what_a_slurm_user_types(site):
    name = script(site, "hog 60")
    job = submit(site, f"-A lab --mem=40M {name}")
    assert site.user("oomwhy doctor --live").stdout.count("live-") == 2
    wait_for_accounting(site)
    assert say(site, f"slurm-{job}.out") == say(site, f"-j {job}") == say(site, job)
    assert say(site, f"size {name}") == say(site, f"size -j {job}")
    for command in "list", "":
        listed = say(site, f"{command} -u demo -p main -S {site.start_time} --json", "root")
        assert [one["id"] for one in json.loads(listed)["jobs"]] == [job]
    assert json.loads(say(site, f"list -A none -S {site.start_time} --json"))["jobs"] == []
