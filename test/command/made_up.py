"""Accounting for users and weeks that no guest has. Every call of Slurm's commands is noted."""
from __future__ import annotations

import json
import sys
import time

import generated
from recorded import Recorded

DAY = 86400


def kill_record(raw_id: int, had: int, advised: int) -> str:
    return (f"[oomwhy job-limit] x; node=n1 step=batch proc=hog limit={had}G alloc={had}G hint=more option=mem "
            f"try={advised}G job={raw_id}")


class Accounting:
    def __init__(self, slurm: Recorded, config: str = "") -> None:
        self.slurm, self.runs, self.now = slurm, [], int(time.time())
        slurm.environment["GENERATED_ROWS"] = str(slurm.files / "rows.json")
        note = f'echo "${{0##*/}} $*" >>{slurm.files}/calls\n'
        slurm.replace("sacct", f'{note}exec {sys.executable} -BIS {generated.__file__} "$@"')
        slurm.replace("squeue", note)
        slurm.replace("scontrol", f"{note}echo SLURM_VERSION = 24.11.5; echo {config}")

    def add(self, user: str, name: str, had: int, need: int, *, days_ago: float = 2, hours: int = 10,
            **columns: object) -> int:
        """A job of 2 CPUs, which is killed if it needs more GiB than it had. Gives its raw id."""
        raw_id, end = 100 + len(self.runs), self.now - int(days_ago * DAY)
        peak = f"[oomwhy ok] x; node=n1 step=batch peak={need}G peak_by=kernel alloc={had}G job={raw_id}"
        job = {"JobID": str(raw_id), "JobIDRaw": raw_id, "User": user, "JobName": name, "Partition": "main",
               "Account": f"{user}-lab", "State": "OUT_OF_MEMORY" if need > had else "COMPLETED", "NodeList": "n1",
               "NNodes": 1, "AllocTRES": f"cpu=2,mem={had}G,node=1", "ReqTRES": f"cpu=2,mem={had}G,node=1",
               "Submit": end - hours * 3600, "Start": end - hours * 3600, "End": end, "WorkDir": str(self.slurm.files),
               "Comment": kill_record(raw_id, had, need + 1) if need > had else peak, **columns}
        step = {**job, "JobID": f"{job['JobID']}.batch", "NTasks": 1, "MaxRSS": f"{min(need, had)}G"}
        self.runs.append([job] if job["State"] == "PENDING" else [job, step])
        (self.slurm.files / "rows.json").write_text(json.dumps(self.runs))
        return raw_id

    def take_calls(self) -> list[str]:
        """The programs that have been run since the last time."""
        calls = self.slurm.files / "calls"
        lines = calls.read_text().splitlines() if calls.exists() else []
        calls.write_text("")
        return [line.split()[0] for line in lines]
