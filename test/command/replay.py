"""Stands in for one of Slurm's commands, and prints what the real one did. It knows no answer that was not recorded."""
from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path

PROGRAMS = ("sacct", "squeue", "scontrol", "srun")
RECORDING = Path(__file__).with_name("recording.json")
DIRECTORY = "/home/demo/recorded"
DELIMITER = re.compile("\x1f[0-9a-f]{8}")


def general_form(command: list[str]) -> str:
    """Without what differs between two runs of oomwhy."""
    return re.sub(r"--user=\d+", "--user=UID", DELIMITER.sub("|", " ".join(command)))


def main(command: list[str]) -> int:
    call = json.loads(RECORDING.read_text())["calls"].get(general_form(command))
    if call is None:
        print(f"run record.py again, since it never saw: {general_form(command)}", file=sys.stderr)
        return 1
    delimiter = DELIMITER.search(" ".join(command))
    output = call["stdout"].replace("\x1f", delimiter[0] if delimiter else "")
    sys.stdout.write(output.replace(DIRECTORY, os.environ["RECORDED_FILES"]))
    sys.stderr.write(call["stderr"])
    return int(call["status"])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
