"""`--oomwhy-profile` and `oomwhy profile`, and the curve that every record keeps."""
import json
import re
import subprocess

import pytest
from jobs import GATE, wait_for
from retries import RETRY, SOON, states

pytestmark = pytest.mark.config(slurm=SOON)
MIB = 1 << 20
PROFILE = "--oomwhy-profile"
WITHIN = {"rel": 0.1}
TRAIN = """import time
held = []
while True:
    held.append(bytes(range(256)) * 4096)
    time.sleep(0.04)
"""


def profile_of(site, job, arguments=""):
    return json.loads(site.guest.check(f"oomwhy profile {job.id} --json {arguments}", user="demo"))


def stages_of(profile):
    return [(stage["kind"], stage["name"], (stage["largest"] or {}).get("name")) for stage in profile["stages"]]


def peaks_of(profile):
    return [stage["peak_bytes"] / MIB for stage in profile["stages"]]


@pytest.mark.core
def test_three_marks_and_three_programs(site):
    job = site.sbatch(f"--mem=500M {PROFILE}", "oomwhy mark align; hog 80 4 bwa; oomwhy mark sort; hog 300 2 sorter; "
                                               "oomwhy mark call; for i in 1 2 3; do hog 20 5 caller & done; wait")
    job.assert_silent()
    profile = profile_of(site, job)
    assert stages_of(profile) == [("mark", "align", "bwa"), ("mark", "sort", "sorter"), ("mark", "call", "caller")]
    assert peaks_of(profile) == pytest.approx([80, 300, 60], **WITHIN)
    largest = [stage["largest"] for stage in profile["stages"]]
    assert [one["bytes"] / MIB for one in largest] == pytest.approx([80, 300, 60], **WITHIN)
    assert [one["count"] for one in largest] == [1, 1, 3] and profile["complete"]
    text = site.user(f"LANG=C.UTF-8 oomwhy profile {job.id}").stdout
    assert re.match(rf'job {job.id} "{job.name}": peak \d{{3}} MiB of 500 MiB on n\d, at ', text)
    assert "█" in text and re.search(r"\nsort +0:00:\d\d +\d+ s +\d{3} MiB +sorter, \d{3} MiB\n", text)


@pytest.mark.only(lambda platform: platform.has_lagging_statistics, "only Linux 7.2 has shown statistics this old")
def test_short_stage_while_the_statistics_lag(site):
    site.read_statistics_without_pause()
    jobs = [site.sbatch(f"--mem=500M {PROFILE}", "oomwhy mark short; hog 200 1").wait() for _ in range(12)]
    assert [max(peaks_of(profile_of(site, job))) for job in jobs] == pytest.approx([200] * 12, **WITHIN)


def test_stages_of_ten_seconds_that_grow_to_their_end(site):
    """The smaller ones come later, where an older kernel's own peak says nothing."""
    job = site.sbatch(f"--mem=500M {PROFILE}", "for size in 300 200 100; do oomwhy mark to-$size; "
                                               "grow $size 0 $((10000 / size)); done")
    job.assert_silent()
    assert peaks_of(profile_of(site, job)) == pytest.approx([300, 200, 100], **WITHIN)


def test_without_marks_a_stage_is_the_largest_program(site):
    job = site.sbatch(f"--mem=500M {PROFILE}", "hog 80 6 bwa; hog 300 2 sorter; hog 60 6 caller")
    job.assert_silent()
    profile = profile_of(site, job)
    assert stages_of(profile) == [("program", name, name) for name in ("bwa", "sorter", "caller")]
    assert peaks_of(profile) == pytest.approx([80, 300, 60], **WITHIN)
    assert profile["saving"]["stage"] == "sorter" and 80 < profile["saving"]["rest_request_bytes"] / MIB < 200


@pytest.mark.release
def test_three_steps_on_two_nodes(site):
    steps = [f"srun sh -c 'exec hog $(({size} * (1 + SLURM_NODEID))) 3 {name}'"
             for size, name in ((60, "bwa"), (150, "sorter"), (50, "caller"))]
    job = site.sbatch(f"-N2 -n2 --mem=500M {PROFILE}=kept", "cd /tmp; " + "; ".join(steps))
    job.assert_silent()
    profile = json.loads(site.guest.check(f"oomwhy profile kept/oomwhy-{job.id} --json", user="demo"))
    assert [(stage["name"], stage["node"], stage["largest"]["name"]) for stage in profile["stages"]] == [
        (str(step), node, name) for step, name in enumerate(("bwa", "sorter", "caller")) for node in ("n1", "n2")]
    assert peaks_of(profile) == pytest.approx([60, 120, 150, 300, 50, 100], **WITHIN)
    if site.platform.slurm >= "21.08":  # Accounting has the command from then on.
        assert profile_of(site, job)["peak"] == profile["peak"]


def test_a_spike_that_is_shorter_than_a_sample(site):
    """An hour's job is sampled every 2 s. Here the sampler is stopped for the length of the spike instead."""
    job = site.sbatch(f"--mem=500M {PROFILE}", "hog 30 14 steady & sleep 5; pkill -STOP -x oomwhy-profile; hog 300; "
                                               "pkill -CONT -x oomwhy-profile; wait")
    job.assert_silent()
    peak = profile_of(site, job)["peak"]
    assert peak["between_samples"] and peak["bytes"] / MIB == pytest.approx(330, rel=0.03)
    text = site.user(f"LANG=C.UTF-8 oomwhy profile {job.id}").stdout
    assert "It fell between two samples" in text and re.search(r"\n +│ +█\n", text), text
    assert re.search(r"steady, \d\d MiB; the peak was a spike", text)


@pytest.mark.victims("python3")
@pytest.mark.parametrize("option", ["", PROFILE])
def test_a_victim_is_named_with_its_script_for_its_owner_alone(site, option):
    site.cluster.set_plugstack("log=/var/log/oomwhy.jsonl")
    site.afterwards("rm -f /var/log/oomwhy.jsonl")
    site.guest.check("cat >train.py", user="demo", stdin=TRAIN.encode())
    job = site.sbatch(f"--mem=100M {option}", "python3 train.py --token=abcxyz")
    job.assert_explained("job-limit", '"python3 train.py" (pid')
    assert '"python3 train.py"' in site.user(f"oomwhy {job.id}").stdout
    public = job.comment + job.log + site.root("cat /var/log/oomwhy.jsonl")
    assert "train.py" not in public and "abcxyz" not in public + job.output and public.count("python3") >= 3
    assert job.record["top"] == "1xpython3"
    assert site.user(f"test -e oomwhy-{job.id}").status == (0 if option else 1)
    if option:
        [node] = profile_of(site, job)["nodes"]
        assert [(kill["cause"], kill["victim"]) for kill in node["kills"]] == [("job-limit", "python3 train.py")]
        assert "abcxyz" not in site.root(f"cat ~demo/oomwhy-{job.id}/*")


@pytest.mark.victims("grow")
def test_another_user_draws_a_job_from_its_record(site):
    site.afterwards("chmod 755 ~demo")
    killed = site.sbatch(f"--mem=100M {PROFILE}", "grow 200 0 60")
    healthy = site.sbatch("--mem=400M --oomwhy-comment=always", "sleep 3; srun hog 200 4 sorter; sleep 3")
    assert killed.record["curve"].endswith("f") and healthy.record["top"] == "sorter"
    assert re.fullmatch(r"\d+s-2\d\dM-0.*f.*0", healthy.record["curve"]), healthy.comment
    site.root("chmod 700 ~demo")
    for job, peak in (killed, 100), (healthy, 200):
        profile = json.loads(site.guest.check(f"oomwhy profile {job.id} --json", user="other"))
        assert profile["source"] == "record" and profile["peak"]["bytes"] / MIB == pytest.approx(peak, **WITHIN)
        assert "███" in site.guest.check(f"LANG=C.UTF-8 oomwhy {job.id}", user="other")


def test_it_is_the_owners_file_under_the_jobs_umask(site):
    result = site.user("for mask in 077 027; do (umask $mask; OOMWHY_PROFILE=mask$mask srun --mem=50M true); done; "
                       "stat -c '%U %a' mask0*/oomwhy-* mask0*/oomwhy-*/*; rm -r mask0*")
    assert (result.stdout, result.stderr) == ("demo 750\ndemo 700\ndemo 640\ndemo 600\n", "")


def test_a_job_that_this_one_submits_keeps_none(site):
    job = site.sbatch(f"--mem=50M {PROFILE}", "sbatch --parsable --mem=50M -o /dev/null --wrap 'srun true'")
    child = job.wait().output.strip()
    wait_for("its end", lambda: not site.root(f"squeue -h -j {child}"))
    assert site.user(f"ls -d oomwhy-{job.id} oomwhy-{child}").stdout == f"oomwhy-{job.id}\n"


def test_a_directory_that_is_missing_full_or_a_link_costs_only_the_profile(site):
    site.afterwards("umount /mnt; rm -rf /etc/of-root")
    site.root("mount -t tmpfs -o size=64k none /mnt; mkdir /etc/of-root; echo precious >/etc/of-root/file; "
              "head -c 1M /dev/zero >/mnt/all || true")
    cases = {"/no/such/place": ("true", "No such file or directory"),
             "/mnt": ("true", "No space left on device"),
             "/etc/of-root": ("true", "Permission denied"),
             "link": ("ln -s /etc/of-root link/oomwhy-{}", "Not a directory"),
             "file": ("mkdir file/oomwhy-{0}; ln -s /etc/of-root/file file/oomwhy-{0}/n1.run0.jsonl", "symbolic links"),
             "pipe": ("mkdir pipe/oomwhy-{0}; mkfifo pipe/oomwhy-{0}/n1.run0.jsonl", "it is not a plain file")}
    for directory, (trap, reason) in cases.items():
        job = site.sbatch(f"-H -w n1 --mem=50M {PROFILE}={directory}", "hog 20 1; echo done")
        site.guest.check(f"mkdir -p link file pipe; {trap.format(job.id)}; scontrol release {job.id}", user="demo")
        assert job.state == "COMPLETED" and "done\n" in job.output and job.comment == ""
        [line] = job.lines
        assert "the profile cannot be written, and the job goes on" in line and reason in line
        assert f"oomwhy-{job.id}" not in job.log
    assert site.root("ls /etc/of-root; cat /etc/of-root/file") == "file\nprecious\n"


def test_a_stalled_directory_costs_only_the_profile(site):
    site.afterwards("fsfreeze -u /mnt; sleep 3; umount -l /mnt; rm /var/tmp/disk")
    disk = subprocess.run("f=$(mktemp); /sbin/mkfs.ext4 -qF $f 4M >&2; cat $f; rm $f", shell=True, capture_output=True)
    site.root("cat >/var/tmp/disk; mount -o loop /var/tmp/disk /mnt; chmod 777 /mnt", stdin=disk.stdout)
    job = site.sbatch(f"--mem=60M {PROFILE}=/mnt", f"hog 20 2; {GATE}; srun true; srun true; srun true; hog 120")
    site.at_gate()
    site.root("fsfreeze -f /mnt")
    site.open_gate()
    job.assert_explained("job-limit", '"hog"')
    # Nothing can end the one write that the kernel holds. No others wait behind it.
    wait_for("the others' end", lambda: int(site.guest.run("pgrep -c '^oomwhy-'").stdout) <= 1, 20)
    site.root("fsfreeze -u /mnt")
    text = site.guest.check(f"oomwhy profile /mnt/oomwhy-{job.id}", user="demo")
    assert re.search(r"peak 2\d MiB of 60 MiB", text) and "The profile stops at" in text


def test_its_owner_cannot_keep_the_sampler_past_the_job(site):
    job = site.sbatch(f"--mem=50M {PROFILE}",
                      "sleep 2; ps -o user=,args= -C oomwhy-profile; pkill -STOP -x oomwhy-profile")
    job.assert_silent()
    assert job.state == "COMPLETED" and job.output.startswith("demo ")
    site.wait_until_no_watcher(5)


def test_what_was_written_opens_after_the_nodes_processes_have_died(site):
    job = site.sbatch(f"--mem=200M {PROFILE}", "oomwhy mark load; hog 100 600")
    wait_for("a sample of the whole block", lambda: re.search(r'"used":10\d{7},.*"name":"hog","used":10\d{7}',
                                                              site.guest.run(f"cat ~demo/oomwhy-{job.id}/*").stdout))
    site.root("pkill -KILL -x oomwhy-watch")
    site.wait_until_no_watcher(5)
    site.root(f"printf '{{\"t\":17' | tee -a ~demo/oomwhy-{job.id}/*")  # As a disk may have it after a crash.
    assert job.cancel().state.startswith("CANCELLED")
    result = site.user(f"oomwhy profile {job.id}")
    assert result.status == 0 and "it is cut short within a line" in result.stderr
    assert re.search(r"\nload .* 10\d MiB +hog", result.stdout) and "before the job's end" in result.stdout


@pytest.mark.parametrize("launch", ["", pytest.param("srun", marks=pytest.mark.release)])
def test_each_run_of_a_retry_is_kept(site, launch):
    job = site.sbatch(f"--mem=60M {RETRY} {PROFILE}", f"{launch} hog 80 2")
    assert states(site, job) == ["REQUEUED", "COMPLETED"]
    first, last = profile_of(site, job, "--run 1"), profile_of(site, job)
    assert [(run["run"], len(run["nodes"][0]["kills"])) for run in (first, last)] == [(1, 1), (2, 0)]
    assert [run["peak"]["bytes"] / MIB for run in (first, last)] == pytest.approx([60, 83], **WITHIN)
    assert (last["stages"][-1]["largest"]["name"], last["complete"]) == ("hog", True)
    assert "This is run 2 of the job" in site.user(f"oomwhy profile {job.id}").stdout


def test_a_profile_makes_no_call(site):
    site.root("sdiag -r")
    site.user(f"sbatch -o /dev/null --mem=100M {PROFILE} --wrap 'srun hog 30 2; echo >gate'")
    site.root("read _ <~demo/gate")
    site.wait_until_no_watcher()
    with_profile = site.rpc_counts()
    site.root("sdiag -r")
    site.user("sbatch -o /dev/null --mem=100M --wrap 'srun hog 30 2; echo >gate'")
    site.root("read _ <~demo/gate")
    site.wait_until_no_watcher()
    assert with_profile == site.rpc_counts()
