"""`oomwhy watch`"""
import json
import re

import pytest
from jobs import wait_for

MIB = 1 << 20
FILL = "hog $(($(oomwhy limit --available --unit M) - 3)) 600"
IN_TERMINAL = """
import pty, sys
pty.spawn(["sh", "-c", "stty rows 24 cols 80; TERM=xterm LANG=C.UTF-8 " + sys.argv[1]])
"""


def watch(site, arguments):
    result = site.user(f"oomwhy watch --interval 1 {arguments}", timeout=200)
    assert (result.status, result.stderr) == (0, "")
    return result.stdout


def looks(site, arguments):
    return [json.loads(line) for line in watch(site, f"--json {arguments}").splitlines()]


def asking_steps(site, job):
    listed = site.root(f"sacct -anP -j {job.id} -o jobname,state,exitcode")
    return [line.partition("|")[2] for line in listed.splitlines() if line.startswith("oomwhy-watch")]


def wait_for_hogs(site, count):
    """Until they have taken their memory, and sleep."""
    command = "ps -C hog -o stat= | grep -c ^S || true"
    wait_for("the programs' memory", lambda: site.root(command) == f"{count}\n")
    site.wait_for_starts_in_accounting()


def screen_after(site, command):
    """The lines that a terminal of 80 columns has, with those that scrolled off it."""
    site.guest.write("/tmp/terminal.py", IN_TERMINAL)
    lines = []
    for line in site.guest.check(f"python3 /tmp/terminal.py '{command}' <>gate", user="demo").splitlines():
        if erased := re.match(r"\x1b\[(\d+)A\x1b\[J", line):
            assert int(erased[1]) < 24
            lines, line = lines[:-int(erased[1])], line[erased.end():]
        lines += [line] * bool(line)
    assert all(len(line) < 80 for line in lines), lines
    return lines


@pytest.mark.victims("grow")
def test_a_leak_behind_file_cache_has_its_trend_up_to_the_kill(site):
    site.afterwards("rm -f ~demo/large")
    site.guest.check("dd if=/dev/zero of=large bs=1M count=200 oflag=direct", user="demo")
    job = site.sbatch("--mem=120M -t 60", "cat large >/dev/null; echo ready; grow 400 0 300").wait_for_output("ready")
    *seen, last = looks(site, job.id)
    uses = [look["uses"][0] for look in seen if look["uses"] and look["figure"] == "kernel"]
    assert uses[0]["used_bytes"] < 50 * MIB and {use["limit_bytes"] for use in uses} == {120 * MIB}
    leaking = [use for use in uses[:uses.index(max(uses, key=lambda use: use["used_bytes"]))]
               if use["used_bytes"] > 50 * MIB]
    assert leaking[-1]["used_bytes"] > 0.9 * 120 * MIB and {use["trend"] for use in leaking} == {"rising"}
    for use in leaking:  # 200 MiB a minute, less the time that allocating takes.
        assert use["seconds_to_limit"] == pytest.approx((120 - use["used_bytes"] / MIB) * 0.32, rel=0.3, abs=1.5)
    assert last["jobs"][0]["id"] == job.id and job.codes == ["job-limit"]
    assert asking_steps(site, job) == ["COMPLETED|0:0"] and site.victims == ["grow"]


def test_a_late_watch_has_the_history_and_a_clean_screen(site):
    """It starts half a minute into the job, for ten minutes."""
    job = site.sbatch("--mem=300M -t 60", "hog 270 10; sleep 15; echo ready; hog 40 600").wait_for_output("ready")
    wait_for_hogs(site, 1)
    lines = screen_after(site, f"oomwhy watch {job.id} --interval 1 --count 5")
    assert re.fullmatch(rf"job {job.id} uses 4\d MiB of its 300 MiB on n\d", lines[0]), lines
    assert sum(line.startswith("job ") for line in lines) == 1 and "the figures are the kernel's" in " ".join(lines)
    [top] = [index for index, line in enumerate(lines) if line.startswith("  300 MiB ┤")]
    assert "██████" in lines[top + 1][:45] and "█" not in lines[top + 1][50:], lines
    assert re.search(r"0:00:00 +0:00:[2-5]\d", "\n".join(lines))
    # Nothing has stayed in the job, and a second watch has no need to ask.
    assert site.root("pgrep -fc '^slurmstepd: .[0-9]+[.][0-9]' || true") == "0\n"
    assert looks(site, f"{job.id} --count 1")[0]["profile"] == f"/home/demo/.oomwhy/oomwhy-{job.id}"
    assert job.cancel().lines == [] and job.comment == "" and asking_steps(site, job) == ["COMPLETED|0:0"]


def test_a_table_of_several_jobs(site):
    array = site.sbatch("--mem=100M --array=1-3%2", "hog $((30 * SLURM_ARRAY_TASK_ID)) 600")
    single = site.sbatch("--mem=100M --oomwhy-profile", "hog 80 600")
    wait_for_hogs(site, 3)
    # A profile is written once a second.
    wait_for("the profile's news", lambda: looks(site, f"{single.id} --count 1")[0]["uses"][0]["used_bytes"] > 80 * MIB)
    array_id = site.root(f"squeue -h -n {array.name} -o %F | head -n 1").strip()
    tasks = [f"{array_id}_2", f"{array_id}_1"]

    def rows(arguments):
        head, headings, *lines = watch(site, f"--count 1 {arguments}").splitlines()
        assert headings.split() == "JOB NAME NODE USES LIMIT FULL HISTORY TREND".split()
        return head.partition(": ")[2], [(line.split()[0], int(re.search(r"(\d+)%", line)[1]) // 10) for line in lines]
    assert rows("") == ("3 jobs running, and 1 waiting", [(single.id, 8), (tasks[0], 6), (tasks[1], 3)])
    assert rows(array_id) == ("2 jobs running, and 1 waiting", [(tasks[0], 6), (tasks[1], 3)])
    assert rows(f"{tasks[1]} {single.id}") == ("2 jobs running", [(single.id, 8), (tasks[1], 3)])
    assert [look["id"] for look in looks(site, "--count 1")] == [single.id, *tasks]
    assert len(screen_after(site, "oomwhy watch --interval 1 --count 3")) == 5
    assert asking_steps(site, single) == []
    array.cancel(), single.cancel()
    assert watch(site, "").endswith(": 0 jobs running\n")


def test_a_step_with_a_tighter_limit_than_the_job(site):
    job = site.sbatch("--mem=400M", "srun --mem=60M hog 46 600")
    wait_for_hogs(site, 1)
    look = looks(site, f"{job.id} --count 2")[-1]
    assert [(use["step"], use["limit_bytes"] // MIB) for use in look["uses"]] == [(None, 400), ("0", 60)]
    assert look["figure"] == "kernel" and 45 <= look["uses"][1]["used_bytes"] / MIB < 50


def test_two_nodes_from_pending_to_the_end(site):
    # It has no CPU to spare, so its second step starts only if the watching takes none.
    job = site.sbatch("-H -N2 -n2 --mem=400M", "srun sh -c 'hog $((42 + 60 * SLURM_NODEID)) 600; true'; srun true")
    site.user(f"setsid -f sh -c 'oomwhy watch {job.id} --interval 1; echo status $?' >watch.log 2>&1 </dev/null")
    wait_for("the first look", lambda: "is PENDING (JobHeldUser)" in site.root("cat ~demo/watch.log"))
    site.root(f"scontrol release {job.id}")
    expected = [r"uses [4-6]\d MiB of its 400 MiB on n1; level", r"uses 1[01]\d MiB of its 400 MiB on n2; level"]
    wait_for("every node's use", lambda: all(re.search(line, site.root("cat ~demo/watch.log")) for line in expected))
    site.root("pkill -x hog")
    assert job.state == "COMPLETED" and job.lines == []
    wait_for("the end of the watching", lambda: "status 0" in site.root("cat ~demo/watch.log"))
    log = site.root("cat ~demo/watch.log")
    assert log.count("is PENDING (JobHeldUser)") == 1 and re.search(rf"\njob {job.id} .* completed", log)


def test_no_step_in_a_full_job_or_anothers_or_when_told(site):
    full, roomy = site.sbatch("--mem=150M", FILL), site.sbatch("--mem=150M", "hog 20 600")
    wait_for_hogs(site, 2)
    assert "No step was started in the job to ask for a profile: it is too full" in watch(site, f"{full.id} --count 2")
    lines = watch(site, f"{roomy.id} --count 2 --step never").splitlines()
    assert len(lines) == 3 and "the figures are sstat's" in lines[0] and "MiB of its 150 MiB" in lines[2]
    assert "it is another user's" in site.root(f"oomwhy watch {roomy.id} --count 1 --step always")
    for job in full, roomy:
        assert job.cancel().comment == "" and asking_steps(site, job) == []
    assert site.victims == []


def test_a_job_whose_directory_cannot_be_written_has_sstats_figures(site):
    job = site.sbatch("--mem=150M -D / -o /dev/null", "hog 20 600")
    wait_for_hogs(site, 1)
    text = watch(site, f"{job.id} --count 3")
    assert "have written no profile to /.oomwhy/" in text and text.count("MiB of its 150 MiB") == 3
    assert job.cancel().comment == "" and asking_steps(site, job) == ["COMPLETED|0:0"]
