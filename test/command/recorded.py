"""Runs the command that was built here against the recording of a real cluster."""
from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import replay

BUILD = Path(os.environ.get("OOMWHY_BUILD", "build")).resolve()
COMMAND = BUILD / "cli/oomwhy"


def check_snapshot(name: str, printed: str) -> None:
    snapshot = Path(__file__).with_name("snapshots") / f"{name}.txt"
    if os.environ.get("OOMWHY_UPDATE_SNAPSHOTS"):
        snapshot.write_text(printed)
    assert printed == snapshot.read_text()


class Recorded:
    def __init__(self, directory: Path) -> None:
        recording = json.loads(replay.RECORDING.read_text())
        self.ids: dict[str, str] = recording["jobs"]
        self.files, self.tools = directory / "files", directory / "tools"
        self.files.mkdir()
        self.tools.mkdir()
        for name, text in recording["files"].items():
            (self.files / name).write_text(text)
        for program in replay.PROGRAMS:
            self.replace(program, f'exec {sys.executable} -BIS {replay.__file__} {program} "$@"')
        self.environment = {"PATH": f"{self.tools}:{COMMAND.parent}:/usr/bin:/bin", "RECORDED_FILES": str(self.files)}

    def replace(self, program: str, script: str) -> None:
        (self.tools / program).write_text(f"#!/bin/sh\n{script}\n")
        (self.tools / program).chmod(0o755)

    def shell(self, line: str, pass_fds: tuple[int, ...] = ()) -> subprocess.CompletedProcess[str]:
        """Runs a line of bash, in which {killed} is that job's id."""
        for name, job_id in self.ids.items():
            line = line.replace(f"{{{name}}}", job_id)
        return subprocess.run(["bash", "-c", line], env=self.environment, capture_output=True, text=True, timeout=60,
                              cwd=self.files, pass_fds=pass_fds, stdin=subprocess.DEVNULL)

    def text(self, arguments: str) -> str:
        result = self.shell(f"oomwhy {arguments}")
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def json(self, arguments: str) -> Any:
        return json.loads(self.text(f"{arguments} --json"))

    def output_of(self, job: str) -> Path:
        return self.files / f"slurm-{self.ids[job]}.out"
