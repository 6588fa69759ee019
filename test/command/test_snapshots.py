"""Whole outputs, from the recording. OOMWHY_UPDATE_SNAPSHOTS=1 writes them anew: review the difference."""
from __future__ import annotations

import fcntl
import os
import pty
import struct
import termios

import pytest
import replay
from recorded import Recorded, check_snapshot

SNAPSHOTS = {
    "jobs": ["{killed}", "{healthy}", "{kept}", "{cached}", "{refused}", "{signalled}", "{timed_out}", "{unrecorded}",
             "{rule}", "{requeued}", "{first}", "{second}", "{turns}", "{each}", "{uneven}", "{odd}", "{parts}",
             "{array}_3", "{shared_array}_2", "{stored2}", "{stored4}", "{stored6}"],
    "arrays": ["{array}", "{array} --tasks", "{quiet_array}", "{shared_array}", "{waiting}"],
    "verbose": ["{healthy} -v", "{requeued} -v", "size copy -v", "waste -v --top 4"],
    "sizes": ["size {killed}", "size {unrecorded}", "size {first}", "size {cached}", "size {stored2}", "size roomy",
              "size {each} --option", "size {signalled}"],
    "lists": ["list", "list --by cause", "list --read-output --by user", "list {quiet_array}", "waste",
              "waste --all-users --by account"],
}


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_whole_outputs(slurm: Recorded, name: str) -> None:
    printed = ""
    for arguments in SNAPSHOTS[name]:
        output = slurm.shell(f"TZ=UTC oomwhy {arguments} 2>&1").stdout.replace(str(slurm.files), replay.DIRECTORY)
        # Only root is told that.
        lines = [line for line in output.splitlines(keepends=True) if "root's own jobs" not in line]
        printed += f"$ oomwhy {arguments.format(**slurm.ids)}\n{''.join(lines)}\n"
    check_snapshot(name, printed)


def test_a_terminal_wraps_between_words_and_keeps_the_line_to_paste(slurm: Recorded) -> None:
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
    slurm.shell(f"oomwhy {{array}} >&{terminal}", (terminal,))
    *lines, command = os.read(screen, 65536).decode().splitlines()
    unwrapped = slurm.text("{array}")
    assert max(map(len, lines)) <= 60 and command == unwrapped.splitlines()[-1]
    assert " ".join([*lines, command]).split() == unwrapped.split()
