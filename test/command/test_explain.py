"""`oomwhy JOBID` and `oomwhy list`."""
from __future__ import annotations

import os
import re

import pytest
from made_up import Accounting
from recorded import Recorded


def test_kill_with_and_without_its_output(slurm: Recorded) -> None:
    printed = [line for line in slurm.output_of("killed").read_text().splitlines() if line.startswith("oomwhy: ")]
    text = slurm.text("{killed}")
    assert "\n".join(printed) in text and f"From {slurm.output_of('killed')}:" in text
    assert 'during:  "sorting"' in text and text.count("oomwhy: out of memory") == 1
    slurm.output_of("killed").write_text("\n".join(line for line in printed if "hint:" not in line))
    assert "next:    --mem=" in slurm.text("{killed}")
    slurm.output_of("killed").unlink()
    text = slurm.text("{killed}")
    assert "[job-limit]" in text and "try --mem=" in text and "during:" not in text
    assert f"{slurm.output_of('killed')} was not read (No such file" in slurm.text("{killed} --verbose")


def test_failure_with_no_kill(slurm: Recorded) -> None:
    [job] = slurm.json("{refused}")["jobs"]
    [finding] = job["outputs"][0]["findings"]
    assert (job["code"], job["cause"], finding["line"]) == ("alloc-failed", None, "MemoryError")
    assert finding["allocated_bytes"] == 100 << 20 and finding["hint"] in job["text"]
    assert slurm.text("{refused}") == job["text"] + "\n"


def test_says_what_was_checked(slurm: Recorded) -> None:
    text = slurm.text("{signalled}")
    assert "no sign of memory trouble" in text and "signal 9 (SIGKILL" in text
    slurm.output_of("signalled").unlink()
    os.mkfifo(slurm.output_of("signalled"))
    text = slurm.text("{signalled}")
    assert "was not read (it is a FIFO" in text and "no sign" not in text
    text = slurm.text("{unrecorded}")
    assert "[undetermined]" in text and "/dev/null was not read" in text and "no sign" not in text


def test_another_jobs_report_is_not_believed(slurm: Recorded) -> None:
    slurm.output_of("signalled").write_text(slurm.output_of("killed").read_text())
    assert slurm.json("{signalled}")["jobs"][0]["code"] is None


def test_text_in_a_shared_file_is_no_one_tasks(slurm: Recorded) -> None:
    [job] = slurm.json("{shared_array}_2")["jobs"]
    assert job["code"] is None and job["outputs"][0]["shared"] and "other jobs write to" in job["text"]
    summary = slurm.text("{shared_array}")
    assert "not checked for 2 tasks (1,2)" in summary and "no memory trouble" not in summary
    assert all("a message about memory that names no job" in text and "no sign" not in text
               for text in (summary, job["text"]))


def test_array(slurm: Recorded) -> None:
    text = slurm.text("{array}")
    for phrase in ("4 of its 8 tasks", "3 tasks (2-4) ran out of memory [job-limit]",
                   "1 task (5): a request for memory was refused [alloc-failed]", "1 task (6): FAILED, exit code 127",
                   "3 tasks completed"):
        assert phrase in text
    slurm.replace("sbatch", 'echo "$PWD $*"')
    pasted = slurm.shell("cd /; " + text.splitlines()[-1]).stdout
    assert re.fullmatch(rf"{slurm.files} --array=2-4 --mem=\d+M --parsable array.sh\n", pasted)
    (slurm.files / "array.sh").unlink()
    assert slurm.json("{array}")["array"]["rerun"]["command"] is None
    assert slurm.text("{array}").splitlines()[-1] in pasted
    assert "5 tasks still waiting" in slurm.text("{waiting}")


def test_each_task(slurm: Recorded) -> None:
    lines = slurm.text("{array} --tasks").splitlines()
    assert lines[0].split() == ["TASK", "RUNS", "ASKED", "PEAK", "CAUSE", "END"]
    assert re.fullmatch(r"\d+_1 +1 +60M +1\d MiB \(MaxRSS\) +- +COMPLETED", lines[1])
    assert re.fullmatch(r"\d+_2 +1 +60M +60 MiB \(its limit\) +job-limit +OUT_OF_MEMORY", lines[2])
    assert lines[9:] == slurm.text("{array}").splitlines()


def test_rerun_of_a_plain_job_or_one_task(slurm: Recorded) -> None:
    slurm.replace("sbatch", 'printf "%s|" "$@"')
    text = slurm.text("{killed}")
    assert "first export any variable" in text
    size = slurm.json("{killed}")["jobs"][0]["record"]["try"]
    assert slurm.shell(text.splitlines()[-1]).stdout == f"--mem={size}|--parsable|--wrap=oomwhy mark sorting; hog 80|"
    assert slurm.json("{array}_3")["jobs"][0]["rerun"]["indices"] == [3]
    assert "a guess" in slurm.text("{unrecorded}") and "sbatch --mem=87M" in slurm.text("{unrecorded}")
    for job in "rule", "refused", "healthy", "requeued":
        assert slurm.json(f"{{{job}}}")["jobs"][0]["rerun"] is None


def test_a_job_that_ended_well_gets_the_size_that_size_gives(slurm: Recorded) -> None:
    size = slurm.shell("oomwhy size --name roomy --unit M").stdout.strip()
    text = slurm.text("{healthy}")
    assert " completed on " in text and re.search(r"memory: .* 10\d MiB", text)
    assert f"next:    --mem={size}M" in text and int(size) < 300
    assert slurm.json("{quiet_array}")["array"]["next"]["option"] == "mem"


def test_several_ids(slurm: Recorded) -> None:
    both = slurm.text("{killed}") + "\n" + slurm.text("{healthy}")
    assert slurm.text("{killed} {healthy}") == slurm.text("{killed},{healthy}") == both
    result = slurm.shell("oomwhy {killed} 999999 {healthy}")
    assert (result.returncode, result.stdout) == (3, both) and "no job 999999" in result.stderr
    assert len(slurm.text("{killed} {array} --json").splitlines()) == 2
    result = slurm.shell("oomwhy {killed} lsit")
    assert (result.returncode, result.stdout) == (2, "")


def test_a_later_runs_message_is_not_hidden_by_an_earlier_kill(slurm: Recorded) -> None:
    slurm.output_of("requeued").write_text(
        f"oomwhy: out of memory on n1: job {slurm.ids['requeued']} reached its 40 MiB memory limit [job-limit]\n"
        "oomwhy:   hint:    try more\nMemoryError\n")
    sacct = (slurm.tools / "sacct").read_text().splitlines()[1].removeprefix("exec ")
    slurm.replace("sacct", sacct + " | sed s/COMPLETED/FAILED/")
    [job] = slurm.json("{requeued}")["jobs"]
    assert job["code"] == "alloc-failed" and "also in the log" not in job["text"]


def test_sigkill_yields_to_the_jobs_state(slurm: Recorded) -> None:
    slurm.output_of("signalled").write_text("slurm_script: line 9:  4100 Killed                  ./solver in.dat\n")
    assert slurm.json("{signalled}")["jobs"][0]["code"] == "sigkill"
    sacct = (slurm.tools / "sacct").read_text().splitlines()[1].removeprefix("exec ")
    slurm.replace("sacct", sacct + " | sed s/FAILED/TIMEOUT/")
    [job] = slurm.json("{signalled}")["jobs"]
    assert job["code"] is None and "[sigkill]" not in job["text"]


def test_a_quoted_kill_explains_no_job_that_succeeded(slurm: Recorded) -> None:
    line = "[81234.5] Memory cgroup out of memory: Killed process 4100 (solver) total-vm:9100000kB, anon-rss:8100000kB"
    for job, code in ("healthy", None), ("signalled", "oom-killed"):
        slurm.output_of(job).write_text(line + "\n")
        assert slurm.json(f"{{{job}}}")["jobs"][0]["code"] == code


def test_watch_refuses_what_it_cannot_follow(slurm: Recorded) -> None:
    for arguments, status, words in (("x", 2, "job's id"), ("999999", 3, "no job"),
                                     ("1 --interval 0", 2, "from 1 to 3600"), ("1 --step x", 2, "auto, always or")):
        result = slurm.shell(f"oomwhy watch {arguments}")
        assert (result.returncode, result.stdout) == (status, "") and words in result.stderr


def test_rerun_recipe_submits_nothing_without_a_kill(slurm: Recorded) -> None:
    slurm.replace("sbatch", 'echo "$*"')
    [recipe] = [line for line in slurm.text("list --help").splitlines() if "sbatch " in line]
    assert slurm.shell(recipe.replace("4242", "{array}")).stdout == "--array=2,3,4 --mem=16G job.sh\n"
    assert slurm.shell(recipe.replace("4242", "{quiet_array}")).stdout == ""


def test_part_of_a_heterogeneous_job(slurm: Recorded) -> None:
    [job] = slurm.json("{parts}+1")["jobs"]
    assert job["id"].endswith("+1") and job["code"] == "job-limit"
    assert job["outputs"][0]["file"] == str(slurm.output_of("parts"))
    assert slurm.text("{parts}").count("oomwhy: out of memory") == 1


def test_requeued_job(slurm: Recorded) -> None:
    [job] = slurm.json("{requeued}")["jobs"]
    assert [(run["state"], run["cause"]) for run in job["runs"]] == [("REQUEUED", "job-limit"), ("COMPLETED", None)]
    assert "run 1:   40M on n" in job["text"] and "[job-limit]" not in job["text"]
    for arguments in "list", "list {requeued}":
        [listed] = [one for one in slurm.json(arguments)["jobs"] if one["id"] == job["id"]]
        assert (listed["state"], listed["cause"], listed["earlier_run"]) == ("COMPLETED", "job-limit", True)


def test_snakemakes_rule_is_listed(slurm: Recorded) -> None:
    assert re.search(rf"(?m)^{slurm.ids['rule']} .* rule align$", slurm.text("list"))


@pytest.mark.parametrize("first_run", ["made up", "missing"])
def test_run_that_was_requeued_before_accounting_heard_of_it(slurm: Recorded, first_run: str) -> None:
    """Slurm 20.11 kept it as root's "allocation", which a query by time or by an array's id leaves out."""
    accounting = Accounting(slurm)
    if first_run != "missing":
        accounting.add("root", "allocation", 1, 5, hours=1, days_ago=2.05, State="REQUEUED", WorkDir="")
    accounting.add("demo", "align", 8, 5, hours=1, JobID="100", JobIDRaw=100, StdOut=str(slurm.files / "100.out"),
                   Comment="[oomwhy ok] x; node=n1 step=batch run=1 peak=5G peak_by=kernel alloc=8G job=100")
    (slurm.files / "100.out").write_text(
        "oomwhy: out of memory on n1: job 100 reached its 1 GiB memory limit [job-limit]\n"
        "oomwhy: run 1 of job 100 reached its 1 GiB limit on n1; this run has --mem=8G [retried]\n")
    text = slurm.text("100")
    assert text.startswith('job 100 "align" of demo completed') and "8G was too little" not in text, text
    [job] = slurm.json("100")["jobs"]
    assert [run["state"] for run in job["runs"]] == ["REQUEUED"] * (first_run != "missing") + ["COMPLETED"]
    assert slurm.shell("oomwhy size 100").stdout == "8G\n"
