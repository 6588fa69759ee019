"""`oomwhy size`, `oomwhy waste` and their filters, on real accounting data."""
import json
import re

import pytest
from jobs import wait_for

# The job's true peak is 100 MiB, and its MaxRSS may be all that it has.
COPIES = "hog 100 2; dd if=/dev/zero of=$SLURM_JOB_ID.data bs=1M count=300 2>/dev/null; rm $SLURM_JOB_ID.data"


def answer(site, arguments, user="demo"):
    return json.loads(site.guest.check(f"oomwhy {arguments} --json", user=user))


def mib(site, arguments, user="demo"):
    return answer(site, f"size {arguments}", user)["bytes"] >> 20


def now(site):
    return site.root("sleep 1; date +%FT%T").strip()


def test_true_peaks_and_filters(site):
    since = now(site)
    kept = site.sbatch("--oomwhy-comment=always --mem=400M", COPIES)
    printed = site.sbatch("--oomwhy=always --mem=400M", COPIES)
    theirs = site.sbatch("-A optics --oomwhy-comment=always --mem=2G", "hog 100 3", user="other")
    killed = site.sbatch("-A optics --mem=40M", "hog 80", user="other")
    refused = site.sbatch("--mem=100M", "echo MemoryError >&2; false")
    assert [job.state for job in (kept, printed, theirs)] == ["COMPLETED"] * 3
    assert killed.comment and refused.state == "FAILED"

    assert 150 <= mib(site, kept.id) <= 240
    assert f"--mem={mib(site, printed.id)}M should do" in printed.report
    assert 150 <= mib(site, f"--name {theirs.name} --user other", "root") <= 240
    assert site.guest.run(f"oomwhy size --name {theirs.name}").status == 7

    [row] = answer(site, f"waste --since {since} --name {kept.name}")["groups"]
    assert (row["request_bytes"] >> 20, row["asked_bytes"] >> 20) == (mib(site, kept.id), 400)
    assert row["unused_is"] == "exact" and 0.7 < row["unused_mib_seconds"] / row["held_mib_seconds"] < 0.76
    accounts = answer(site, f"waste --since {since} --all-users --by account", "root")["groups"]
    [optics] = [group for group in accounts if group["account"] == "optics"]
    assert (optics["runs"], optics["worst"]["name"], optics["worst"]["user"]) == (2, theirs.name, "other")

    def listed(filters, user="root"):
        return [job["id"] for job in answer(site, f"list --since {since} {filters}", user)["jobs"]]
    for filters in "--all-users", "--user other,demo", "--all-users --account optics", "--user other --partition main":
        assert listed(filters) == [killed.id]
    for filters in "", "--user demo", "--all-users --account none", f"--all-users --name {kept.name}":
        assert listed(filters) == []
    assert answer(site, f"list --all-users --until {since} --name {killed.name}", "root")["jobs"] == []
    assert listed("--read-output", "demo") == [refused.id]
    assert "these are root's own jobs" in site.root(f"oomwhy list --since {since}")
    assert re.search(rf"(?m)^{killed.id} .* \d{{4}}-\d\d-\d\d +40M +--mem=\d+M +{killed.name}$",
                     site.root(f"oomwhy list --since {since} --user other"))


def test_recipe_for_any_job_and_uneven_nodes(site):
    site.guest.write("/home/demo/each.sh", "#!/bin/sh\n#SBATCH -c2 --mem-per-cpu=500M\nhog 100\n")
    first = site.sbatch_file("", "each.sh")
    # Three tasks on one node, and one on the other.
    uneven = site.sbatch("-N2 -n4 --mem=2G -O", "printf 'n1\\nn1\\nn1\\nn2\\n' >hosts; "
                                                "SLURM_HOSTFILE=hosts srun -O -n4 -m arbitrary hog 100 2")
    assert (first.state, uneven.state) == ("COMPLETED", "COMPLETED")
    assert mib(site, uneven.id) > 3 * 100 * 1.5
    recipe = re.search(r"sbatch (.*4242.*) job.sh", site.user("oomwhy size --help").stdout)[1]
    second = site.sbatch_file(recipe.replace("4242", first.id), "each.sh")
    assert second.state == "COMPLETED"
    has_peak = site.platform.slurm >= "24.11"  # Before that MaxRSS is sampled, and has missed so short a job.
    [run] = answer(site, second.id)["jobs"][0]["runs"]
    assert run["allocated_bytes"] >> 20 <= 240 if has_peak else run["allocated_bytes"] >> 20 == 1000


@pytest.mark.config(slurm={"SelectTypeParameters": "CR_Core_Memory", "PrivateData": "jobs,usage,users"},
                    node="Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=8000")
def test_threads_of_a_core_and_private_data(site):
    since = now(site)
    one_thread = site.sbatch("--threads-per-core=1 --mem-per-cpu=400M", "hog 300")
    both = site.sbatch("--mem-per-cpu=200M", "hog 300")
    killed = site.sbatch("--threads-per-core=1 --mem-per-cpu=40M", "hog 200")
    theirs = site.sbatch("--mem=100M", "true", user="other")
    assert [job.state for job in (one_thread, both, theirs)] == ["COMPLETED"] * 3 and killed.comment
    assert (mib(site, f"{one_thread.id} --per-cpu"), mib(site, f"{both.id} --per-cpu")) == (400, 200)
    hinted = killed.hinted[1]
    assert mib(site, f"{killed.id} --per-cpu") == hinted
    [run] = answer(site, killed.id)["jobs"][0]["runs"]
    assert mib(site, killed.id) == hinted * (run["allocated_bytes"] >> 20) // 40

    site.sbatch("--mem=100M", "echo started; sleep 999").wait_for_output("started")
    wait_for("the running job in accounting", lambda: "RUNNING" in site.root(f"sacct -anX -S {since}"))
    names = {row["name"] for row in answer(site, f"waste --since {since} --all-users")["groups"]}
    assert names - {theirs.name} == {one_thread.name, both.name, killed.name}
    assert (theirs.name in names) == (theirs.name in site.user(f"sacct -anXP -S {since} -o jobname").stdout)
