"""`oomwhy JOBID` and `oomwhy list`."""
from __future__ import annotations

import os
import re

from recorded import Recorded


def test_kill_with_and_without_its_output(slurm: Recorded) -> None:
    printed = [line for line in slurm.output_of("killed").read_text().splitlines() if line.startswith("oomwhy: ")]
    text = slurm.text("{killed}")
    assert text.startswith("\n".join(printed) + f"\noomwhy:   from:    {slurm.output_of('killed')}:")
    assert 'during:  "sorting"' in text and text.count("[job-limit]") == 1
    slurm.output_of("killed").write_text("\n".join(line for line in printed if "hint:" not in line))
    assert "try --mem=" in slurm.text("{killed}")
    slurm.output_of("killed").unlink()
    text = slurm.text("{killed}")
    assert "[job-limit]" in text and "try --mem=" in text and "sorting" not in text
    assert f"{slurm.output_of('killed')} was not read: No such file" in text


def test_failure_with_no_kill(slurm: Recorded) -> None:
    [job] = slurm.json("{refused}")["jobs"]
    [finding] = job["outputs"][0]["findings"]
    assert (job["code"], job["cause"], finding["line"]) == ("alloc-failed", None, "MemoryError")
    assert finding["allocated_bytes"] == 100 << 20 and finding["text"] in job["text"]
    assert slurm.text("{refused}") == job["text"] + "\n"


def test_says_what_was_checked(slurm: Recorded) -> None:
    text = slurm.text("{signalled}")
    assert "no sign of memory trouble" in text and "its output has no message" in text and "signal 9 (SIGKILL" in text
    slurm.output_of("signalled").unlink()
    os.mkfifo(slurm.output_of("signalled"))
    text = slurm.text("{signalled}")
    assert "its output was not checked" in text and "it is a FIFO" in text
    text = slurm.text("{unrecorded}")
    assert "[undetermined]" in text and "/dev/null was not read" in text and "no sign" not in text


def test_another_jobs_report_is_not_believed(slurm: Recorded) -> None:
    slurm.output_of("signalled").write_text(slurm.output_of("killed").read_text())
    assert slurm.json("{signalled}")["jobs"][0]["code"] is None


def test_text_in_a_shared_file_is_no_one_tasks(slurm: Recorded) -> None:
    [job] = slurm.json("{shared_array}_2")["jobs"]
    assert job["code"] is None and job["outputs"][0]["shared"] and "other jobs write to" in job["text"]
    summary = slurm.text("{shared_array}")
    assert "not checked for 2 tasks (1,2)" in summary
    assert all("a message about memory that names no job" in text and "no sign" not in text
               for text in (summary, job["text"]))


def test_array(slurm: Recorded) -> None:
    text = slurm.text("{array}")
    for phrase in ("4 of its 8 tasks", "3 tasks (2-4) [job-limit]", "1 task (5) [alloc-failed]",
                   "1 task (6): FAILED, exit code 127", "3 tasks, which used 1"):
        assert phrase in text
    slurm.replace("sbatch", 'echo "$PWD $*"')
    pasted = slurm.shell("cd /; " + text.splitlines()[-1]).stdout
    assert re.fullmatch(rf"{slurm.files} --array=2-4 --mem=\d+M --parsable array.sh\n", pasted)
    (slurm.files / "array.sh").unlink()
    assert slurm.json("{array}")["array"]["rerun"]["command"] is None
    assert slurm.text("{array}").splitlines()[-1] in pasted
    assert "to end:  5 tasks" in slurm.text("{waiting}")


def test_rerun_recipe_submits_nothing_without_a_kill(slurm: Recorded) -> None:
    slurm.replace("sbatch", 'echo "$*"')
    [recipe] = [line for line in slurm.text("list --help").splitlines() if "sbatch " in line]
    assert slurm.shell(recipe.replace("4242", "{array}")).stdout == "--array=2,3,4 --mem=16G job.sh\n"
    assert slurm.shell(recipe.replace("4242", "{quiet_array}")).stdout == ""


def test_part_of_a_heterogeneous_job(slurm: Recorded) -> None:
    [job] = slurm.json("{parts}+1")["jobs"]
    assert job["id"].endswith("+1") and job["code"] == "job-limit"
    assert job["outputs"][0]["file"] == str(slurm.output_of("parts"))
    assert slurm.text("{parts}").count("[job-limit]") == 1


def test_requeued_job(slurm: Recorded) -> None:
    [job] = slurm.json("{requeued}")["jobs"]
    assert [(run["state"], run["cause"]) for run in job["runs"]] == [("REQUEUED", "job-limit"), ("COMPLETED", None)]
    assert "in run 1, not in the last" in job["text"]
    for arguments in "list", "list {requeued}":
        [listed] = [one for one in slurm.json(arguments)["jobs"] if one["id"] == job["id"]]
        assert (listed["state"], listed["cause"], listed["earlier_run"]) == ("COMPLETED", "job-limit", True)


def test_snakemakes_rule_is_listed(slurm: Recorded) -> None:
    assert re.search(rf"(?m)^{slurm.ids['rule']} .* rule align$", slurm.text("list"))
