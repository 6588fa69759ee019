"""Who gets a digest, and what it says."""
from __future__ import annotations

import pytest
from made_up import Accounting
from recorded import Recorded, check_snapshot


@pytest.fixture
def week(slurm: Recorded) -> Accounting:
    accounting = Accounting(slurm, "MailDomain = example.org")
    for day in 5, 4, 3:
        accounting.add("ann", "align", 8, 11, days_ago=day)
        accounting.add("bob", "plot", 64, 2, days_ago=day)
        accounting.add("cy", "snug", 16, 12, days_ago=day)
    return accounting


def messages(slurm: Recorded, options: str = "") -> dict:
    return {message["user"]: message for message in slurm.json(f"digest {options}")["messages"]}


def test_three_users(slurm: Recorded, week: Accounting) -> None:
    slurm.replace("mail", "touch mailed")
    found = messages(slurm)
    assert week.take_calls().count("sacct") == 1 and list(found) == ["ann", "bob"]
    assert "plot" not in str(found["ann"]) and "align" not in str(found["bob"])
    requests = {row["name"]: row["request"] for row in slurm.json("waste -a")["groups"]}
    assert [one["line"] for one in found["ann"]["killed"] + found["bob"]["wasteful"]] == [
        f"#SBATCH --mem={requests[name]}" for name in ("align", "plot")]
    assert "ann" not in messages(slurm, "--user ann,bob")["bob"]["text"]
    check_snapshot("digest", slurm.shell("oomwhy digest | sed -E 's/ on [0-9-]{10}/ on DATE/'").stdout)
    assert not (slurm.files / "mailed").exists()


@pytest.mark.parametrize("options, users", [
    ("--min-kills 4", ["bob"]), ("--min-gb-hours 2000", ["ann"]), ("--min-percent 99", ["ann"]),
    ("--min-gb-hours 0.5 --min-percent 1", ["ann", "bob", "cy"]), ("--user bob", ["bob"]),
    ("--since now-1days", [])])
def test_thresholds(slurm: Recorded, week: Accounting, options: str, users: list[str]) -> None:
    assert list(messages(slurm, options)) == users


@pytest.mark.parametrize("had, columns, is_cure", [
    (12, {}, True), (12, {"State": "PENDING", "AllocTRES": "", "Start": "", "End": "", "Comment": ""}, True),
    (8, {}, False), (12, {"days_ago": 6}, False), (12, {"State": "FAILED"}, False), (12, {"JobName": "x"}, False),
    (12, {"User": "cy"}, False), (12, {"JobID": "200_1"}, False)])
def test_what_cures_a_kill(slurm: Recorded, week: Accounting, had: int, columns: dict, is_cure: bool) -> None:
    week.add("ann", "align", had, 7, **columns)
    assert ("ann" not in messages(slurm)) == is_cure


def test_an_array_is_cured_task_by_task(slurm: Recorded) -> None:
    accounting = Accounting(slurm)
    for task in 1, 2, 3:
        accounting.add("ann", "align", 8, 11, days_ago=3, JobID=f"100_{task}")
    accounting.add("ann", "align", 12, 11, JobID="103_2")
    assert messages(slurm, "--min-kills 1")["ann"]["killed"][0]["jobs"] == 2


def test_waste_is_never_cured_by_more(slurm: Recorded) -> None:
    accounting = Accounting(slurm)
    accounting.add("ann", "lowered", 500, 2, days_ago=4)
    accounting.add("ann", "lowered", 3, 2)
    accounting.add("bob", "uneven", 64, 2, days_ago=4)
    accounting.add("bob", "uneven", 64, 70)
    accounting.add("cy", "unmeasured", 500, 2, Comment="")
    assert messages(slurm, "--min-percent 1") == {}


def test_no_size_where_more_is_no_cure(slurm: Recorded) -> None:
    Accounting(slurm).add("ann", "align", 8, 11, Comment="[oomwhy parent-limit] x; node=n1 step=batch job=100")
    message = messages(slurm, "--min-kills 1")["ann"]
    assert message["killed"][0]["line"] == "oomwhy 100" and "SBATCH" not in message["text"]


def test_a_message_is_short(slurm: Recorded) -> None:
    accounting = Accounting(slurm)
    for number in range(20):
        accounting.add("ann", f"killed{number}", 8, 11)
        accounting.add("ann", f"roomy{number}\n~! id", 64 + number, 2)
    text = messages(slurm)["ann"]["text"]
    assert len(text.splitlines()) < 40 and text.count("17 more names") == 2 and "roomy19" in text and "\n~" not in text


def test_sending_goes_on_after_a_failure(slurm: Recorded, week: Accounting) -> None:
    week.add("-x", "plot", 64, 2)
    slurm.replace("post", 'case $3 in ann*) echo no room >&2; exit 1; esac; echo "$*" >>mailed; cat >>mailed')
    result = slurm.shell("OOMWHY_MAIL_PROGRAM=post oomwhy digest --send")
    assert result.returncode == 7 and result.stdout.startswith("sent 1 of 3 messages")
    assert "ann@example.org: post failed: no room" in result.stderr and "no plain address" in result.stderr
    bob = messages(slurm)["bob"]
    assert (slurm.files / "mailed").read_text() == f"-s {bob['subject']} bob@example.org\n{bob['text']}\n"


@pytest.mark.parametrize("program", ["sacct", "scontrol"])
def test_nothing_is_sent_if_slurm_fails(slurm: Recorded, week: Accounting, program: str) -> None:
    slurm.replace("mail", "touch mailed")
    slurm.replace(program, (slurm.tools / program).read_text().replace("exec ", "") + "exit 1")
    assert slurm.shell("oomwhy digest --send").returncode == 4 and not (slurm.files / "mailed").exists()


@pytest.mark.parametrize("options", ["--min-kills 0", "--min-percent 101", "--min-gb-hours -1", "--min-gb-hours x"])
def test_bad_thresholds(slurm: Recorded, options: str) -> None:
    result = slurm.shell(f"oomwhy digest {options}")
    assert result.returncode == 2 and f"{options.split()[0]} is a " in result.stderr


def test_nobody_is_told_to_lower_what_oomwhy_sizes(slurm: Recorded) -> None:
    accounting = Accounting(slurm)
    for job, had, day in (100, 64, 4), (101, 4, 3):
        accounting.add("ann", "align", had, 2, days_ago=day, Comment="[oomwhy ok] peaked at 2G; node=n1 step=batch "
                       f"peak=2G peak_by=kernel job={job} requested=64G layout=1c1n")
    assert slurm.json("waste -a")["totals"]["sized_runs"] == 1
    assert messages(slurm) == {}
