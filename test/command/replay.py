"""Stands in for one of Slurm's commands, and prints what the real one did. It knows no answer that was not recorded."""
from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

PROGRAMS = ("sacct", "squeue", "scontrol", "srun")
RECORDING = Path(__file__).with_name("recording.json")
DIRECTORY = "/home/demo/recorded"
DELIMITER = re.compile("\x1f[0-9a-f]{8}")


def general_form(command: list[str]) -> str:
    """Without what differs between two runs of oomwhy."""
    form = re.sub(r"--user=\d+", "--user=UID", DELIMITER.sub("|", " ".join(command)))
    form = re.sub(r"--starttime=[\d-]{10}T\S+ --endtime=\S+", "--starttime=EARLIER --endtime=EARLIER", form)
    # Once the recording is a week old, a job's other submissions are sought by date.
    return re.sub(r"--starttime=[\d-]{10} --endtime=[\d-]{10}", "--starttime=now-7days --endtime=now", form)


def split_columns(form: str) -> tuple[str, list[str]]:
    """The question, and the columns that it asks for."""
    layout = re.search(r" --[fF]ormat=(\S+)", form)
    return (form.replace(layout[0], ""), layout[1].split(",")) if layout else (form, [])


def split_rows(output: str, columns: int) -> list[list[str]]:
    return [row.split("\x1f")[:-1] for row in re.findall(f"((?:[^\x1f]*\x1f){{{columns}}})\n", output)]


def find_call(form: str) -> dict[str, Any] | None:
    """An answer to this question, cut down to the columns that are asked for."""
    question, wanted = split_columns(form)
    for other, call in json.loads(RECORDING.read_text())["calls"].items():
        other_question, columns = split_columns(other)
        if other_question != question or not set(wanted) <= set(columns):
            continue
        if columns:
            call["stdout"] = "".join("".join(row[columns.index(name)] + "\x1f" for name in wanted) + "\n"
                                     for row in split_rows(call["stdout"], len(columns)))
        return dict(call)
    return None


def main(command: list[str]) -> int:
    call = find_call(general_form(command))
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
