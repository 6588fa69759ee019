"""What the commands have in common: help, completion, and the state that a parent can leave them in."""
from __future__ import annotations

import os
import pty
import re
from pathlib import Path

import pytest
from recorded import Recorded
from test_released import first_mark, mark_channel

PACKAGING = Path(__file__).parents[2] / "packaging"


@pytest.mark.parametrize("command", ["", "1", "watch", "profile", "list", "log", "size", "waste", "limit", "mark",
                                     "doctor", "digest", "metrics"])
def test_help_completion_and_manual_agree(slurm: Recorded, command: str) -> None:
    text = slurm.text(f"{command} --help")
    assert "Examples:" in text and "Exit status:" in text and "--json" in text
    if not command.isalpha():
        return
    options = set(re.findall(r"--[a-z-]+", text.splitlines()[0]))
    completed = slurm.shell(f'. {PACKAGING}/completion.bash; COMP_WORDS=(oomwhy {command} --); COMP_CWORD=2; _oomwhy; '
                            'echo "${COMPREPLY[@]}"')
    assert set(completed.stdout.split()) == options | {"--help"}
    manual = re.sub(r"\\f.|\\", "", (PACKAGING / "man/oomwhy.1").read_text())
    [synopsis] = [line for line in manual.splitlines() if line.startswith(f"oomwhy {command} ")]
    synopsis = synopsis.replace("FILTERS", manual.partition(".SH FILTERS")[2].partition(".SH")[0])
    assert set(re.findall(r"--[a-z-]+", synopsis)) == options - {"--json"}
    assert f"oomwhy {command} " in slurm.text("--help")


def test_completion_offers_recent_ids_as_text(slurm: Recorded) -> None:
    slurm.replace("sacct", "printf '%s\\n' 41 42_1 42_2 43+0 7 '$(touch run)'")
    slurm.replace("squeue", "echo 44_3")

    def completions(*words: str) -> list[str]:
        return slurm.shell(f". {PACKAGING}/completion.bash; COMP_WORDS=(oomwhy {' '.join(words)}); "
                           f'COMP_CWORD={len(words)}; _oomwhy; echo "${{COMPREPLY[@]}}"').stdout.split()

    assert completions("4") == completions("7", "4") == completions("size", "4") == ["41", "42", "43", "44"]
    assert {"7", "list"} <= set(completions("''")) and not (slurm.files / "run").exists()
    assert completions("watch", "4") == ["44_3"] and completions("watch", "--count", "4") == []


def test_ignored_sigchld_and_closed_descriptors(slurm: Recorded) -> None:
    usual = slurm.text("{killed}")
    for line in "env --ignore-signal=CHLD oomwhy {killed}", "oomwhy {killed} <&-", "oomwhy {killed} <&- 2>&-":
        result = slurm.shell(line)
        assert (result.returncode, result.stdout, result.stderr) == (0, usual, "")
    for redirection, reason in (">&-", "Bad file descriptor"), (">/dev/full", "No space left on device"):
        result = slurm.shell("oomwhy {killed} <&- " + redirection)
        assert (result.returncode, result.stderr) == (7, f"oomwhy: cannot write the output: {reason}\n")
    assert "Invalid time" not in slurm.shell("oomwhy list --since garbage >&-").stderr


def test_json_before_the_command(slurm: Recorded) -> None:
    assert slurm.text("--json list --by cause") == slurm.text("list --by cause --json")


def test_failures_name_their_cause(slurm: Recorded) -> None:
    assert 'does not take "garbage" as a time' in slurm.shell("oomwhy list --since garbage").stderr
    assert "do not go together" in slurm.shell("oomwhy limit --per-cpu --per-task").stderr
    slurm.replace("sacct", "kill -KILL $$")
    assert slurm.shell("oomwhy list").stderr == "oomwhy: sacct failed: it was ended by signal 9\n"


def test_a_lost_variable_never_marks_another_tasks_slot(slurm: Recorded) -> None:
    alone, _ = mark_channel(1)
    os.lseek(alone, 1, os.SEEK_SET)  # As the plugin places the first task's.
    assert slurm.shell("oomwhy mark alone", (alone,)).returncode == 0 and first_mark(alone, 0) == b"alone"
    shared, _ = mark_channel(2)  # Its position names no task.
    assert slurm.shell("SLURM_JOB_ID=1 oomwhy mark x", (shared,)).returncode == 7
    assert os.pread(shared, 2048, 0) == bytes(2048)


def test_progress_is_only_for_a_terminal(slurm: Recorded) -> None:
    usual = slurm.text("{array}")
    slurm.replace("squeue", "sleep 1.5\n" + (slurm.tools / "squeue").read_text())
    assert slurm.text("{array}") == usual
    screen, terminal = pty.openpty()
    assert slurm.shell(f"oomwhy {{array}} 2>&{terminal}", (terminal,)).stdout == usual
    os.close(terminal)
    shown = os.read(screen, 4096)
    assert b"asking Slurm about job" in shown and shown.endswith(b"\r\x1b[K")
