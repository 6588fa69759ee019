"""oomwhy-mail's bounds and its bad input. test/cluster/test_mail.py has the real slurmctld and mail program."""
from __future__ import annotations

import re
import shlex

import pytest
from made_up import Accounting, kill_record
from recorded import Recorded, check_snapshot

FAILED = "Slurm Job_id=7 Name=align Failed, Run time 00:00:02, OUT_OF_MEMORY"
ARRAY = "Slurm Array Summary Job_id=100_* (100) Name=align Ended, Mixed, MaxSignal [125]"
KILLED = {"SLURM_JOB_RESTART_COUNT": "0", "SLURM_JOB_USER": "ann", "SLURM_JOB_COMMENT": kill_record(7, 8, 12)}


class Mail:
    def __init__(self, slurm: Recorded, subject: str, address: str = "ann", **variables: str) -> None:
        slurm.replace("mail", "printf '%s\\0' \"$@\"; cat")
        words = ["env", *map("=".join, variables.items()), "oomwhy-mail", "-s", subject, address]
        result = slurm.shell(shlex.join(words))
        *self.arguments, self.body = result.stdout.split("\0")
        self.status, self.errors = result.returncode, result.stderr


def add_array(slurm: Recorded, user: str = "ann", name: str = "align", **last: object) -> Accounting:
    accounting = Accounting(slurm)
    for task, need in enumerate([4, 11, 5], 1):
        accounting.add(user, name, 8, need, JobID=f"100_{task}", **(last if task == 3 else {}))
    return accounting


def test_whole_mails(slurm: Recorded) -> None:
    add_array(slurm)
    retried = KILLED["SLURM_JOB_COMMENT"].replace("job=", "retry=12G job=")
    peak = "[oomwhy ok] x; node=n1 step=batch peak=1G peak_by=kernel alloc=64G job=7"
    printed = ""
    for subject, comment in [(FAILED, KILLED["SLURM_JOB_COMMENT"]), (FAILED, "mine"), (ARRAY, ""),
                             ("Slurm Array Task Job_id=5_3 (7) Name=align Requeued, Run time 00:00:02", retried),
                             ("Slurm Job_id=7 Name=align Ended, Run time 00:00:02, COMPLETED, ExitCode 0", peak)]:
        mail = Mail(slurm, subject, **{**KILLED, "SLURM_JOB_COMMENT": comment})
        assert (mail.status, mail.errors, mail.arguments) == (0, "", ["-s", subject, "ann"])
        printed += f"Subject: {subject}\n\n{mail.body}\n"
    check_snapshot("mails", re.sub(r"from [0-9-]{10}", "from DATE", printed))


@pytest.mark.parametrize("subject, variables, calls", [
    (FAILED, KILLED, []), (FAILED, {}, ["squeue"]), (FAILED, {**KILLED, "SLURM_HET_JOB_ID": "7"}, ["squeue"]),
    (ARRAY, KILLED, ["sacct"]), (ARRAY, {}, ["sacct"]),
    ("Slurm Job_id=7 Name=x Failed, y Began, Queued time 00:00:01", {}, []),
    ("Slurm Job_id=7 Name=x Reached 90% of time limit, Run time 00:00:54", {}, []), ("Anything else", {}, [])])
def test_at_most_one_query(slurm: Recorded, subject: str, variables: dict[str, str], calls: list[str]) -> None:
    accounting = add_array(slurm)
    assert Mail(slurm, subject, **variables).arguments == ["-s", subject, "ann"] and accounting.take_calls() == calls


def test_no_hint_of_an_earlier_run_or_another_job(slurm: Recorded) -> None:
    ended = "Slurm Job_id=7 Name=align Ended, Run time 00:00:02, COMPLETED, ExitCode 0"
    later = Mail(slurm, ended, **{**KILLED, "SLURM_JOB_RESTART_COUNT": "1"}).body
    assert "run 1 of job 7 was short" in later and "12G" not in later
    assert Mail(slurm, ended.replace("=7", "=8"), **KILLED).body == ""


def test_an_array_that_accounting_lags_behind(slurm: Recorded) -> None:
    add_array(slurm, State="RUNNING", End="", Comment="")
    text = Mail(slurm, ARRAY, **KILLED).body
    assert "--mem=12G" in text and "only a part of the array" in text and "running" not in text
    add_array(slurm)
    assert "only a part" not in Mail(slurm, ARRAY, SLURM_ARRAY_TASK_COUNT="3", **KILLED).body
    assert "only a part" in Mail(slurm, ARRAY, SLURM_ARRAY_TASK_COUNT="4", **KILLED).body
    assert "only a part" in Mail(slurm, ARRAY.replace("(100)", "(99)")).body


@pytest.mark.parametrize("user, name", [("bob", "align"), ("ann", "older")])
def test_an_older_array_of_the_same_id(slurm: Recorded, user: str, name: str) -> None:
    add_array(slurm, user, name)
    assert Mail(slurm, ARRAY, **KILLED).body == ""


@pytest.mark.parametrize("script, reason", [
    ("echo down >&2; exit 1", "sacct failed: down"), ("echo nonsense", "not in the form"),
    ("echo $$ >pid; exec sleep 999", "did not answer in time"), ("kill -SEGV $PPID", "goes without a word")])
def test_the_mail_goes_whatever_fails(slurm: Recorded, script: str, reason: str) -> None:
    slurm.replace("sacct", script)
    mail = Mail(slurm, ARRAY, **KILLED)
    assert (mail.status, mail.arguments, mail.body) == (0, ["-s", ARRAY, "ann"], "") and reason in mail.errors
    if (slurm.files / "pid").exists():
        slurm.shell("while grep -qs sleep /proc/$(cat pid)/cmdline; do sleep 0.1; done")


def test_another_program(slurm: Recorded) -> None:
    slurm.replace("earlier", 'echo "$SLURM_JOB_USER $3"; cat; exit 9')
    mail = Mail(slurm, FAILED, OOMWHY_MAIL_PROGRAM="earlier", **KILLED)
    assert mail.status == 9 and mail.body.startswith("ann ann\noomwhy: out of memory")
    absent = Mail(slurm, FAILED, OOMWHY_MAIL_PROGRAM="/absent", OOMWHY_MAIL_TIMEOUT="soon", **KILLED)
    assert absent.status == 0 and "--mem=12G" in absent.body
    assert "cannot run /absent: No such file" in absent.errors and "ignoring OOMWHY_MAIL_TIMEOUT" in absent.errors
    assert "--mem=12G" in Mail(slurm, FAILED, OOMWHY_MAIL_PROGRAM="oomwhy-mail", **KILLED).body
    assert slurm.shell("oomwhy-mail -v -s x y").stdout == "-v\0-s\0x\0y\0"


def test_a_name_adds_no_header_and_no_escape(slurm: Recorded) -> None:
    name = "größe\r\nBcc: bob\n~! id\n.\n"
    add_array(slurm, name=name)
    mail = Mail(slurm, ARRAY.replace("align", name), **KILLED)
    assert mail.arguments[1] == ARRAY.replace("align", "größe  Bcc: bob ~! id . ")
    assert "--mem=12G" in mail.body and mail.body.isascii() and "\n~" not in mail.body and "\n." not in mail.body
    assert "größe" in Mail(slurm, ARRAY.replace("align", name), LANG="C.UTF-8", **KILLED).body


@pytest.mark.parametrize("address, is_plain", [
    ("ann.b+hpc@example.org", True), ("a@example.org,b@example.org", True), ("chat:#jobs/all", True),
    ("-bbob", False), ("a, -Sx", False), ("|id", False), ("<|id>", False), ("/tmp/x", False), ("x/y", False),
    ("+folder", False), ("a\nBcc: b", False), ("", False)])
def test_addresses(slurm: Recorded, address: str, is_plain: bool) -> None:
    assert Mail(slurm, FAILED, address, **KILLED).arguments[2] == (address if is_plain else "ann")
    unowned = Mail(slurm, "Anything", address)
    assert (unowned.status, bool(unowned.arguments)) == ((0, True) if is_plain else (2, False))
