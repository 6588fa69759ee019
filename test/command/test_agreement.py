"""Every subcommand gets the same generated histories, and all must agree on the cause and on the size."""
from __future__ import annotations

import json
import random
import sys
import time

import generated
import pytest
from recorded import Recorded

WAYS = ["", "--wait", "--parsable", "-t 5"]


class History:
    """One script, submitted with more and more memory until all of it has completed, or its owner gives up."""

    def __init__(self, slurm: Recorded, seed: int) -> None:
        self.slurm, self.random = slurm, random.Random(seed)
        self.is_array, self.cpus = self.random.random() < 0.5, self.random.choice([1, 1, 4])
        self.option = self.random.choice(["mem", "mem-per-cpu"])
        self.keeps = self.random.choice(["records", "peaks", "tags", "nothing"])
        self.needs = {task: self.random.randint(60, 3000) for task in (range(1, 5) if self.is_array else [None])}
        self.clock, self.raw_id = int(time.time()) - 86400, 100
        self.ids, self.runs, self.too_little = [], [], 0
        (slurm.files / "job.sh").write_text("#!/bin/sh\n")
        self.left, each = list(self.needs), self.random.randint(40, 1500) // self.cpus
        while self.left and (not self.ids or self.random.random() < 0.8):
            self.submit(each)
            each = int(each * self.random.uniform(1.3, 3))
        (slurm.files / "rows.json").write_text(json.dumps(self.runs))
        slurm.environment["GENERATED_ROWS"] = str(slurm.files / "rows.json")
        slurm.replace("sacct", f'exec {sys.executable} -BIS {generated.__file__} "$@"')
        slurm.replace("squeue", "")
        slurm.replace("scontrol", "echo SLURM_VERSION = 24.11.5; echo JobAcctGatherType = jobacct_gather/cgroup; "
                                  "echo NodeName=n1 CPUTot=8 OS=Linux 6.12.1 RealMemory=64000 Partitions=main")

    def value(self, each: int) -> int:
        return each * self.cpus if self.option == "mem" else each

    def submit(self, each: int) -> None:
        number = self.raw_id + 1
        self.ids.append(str(number))
        array = f"--array={','.join(map(str, self.left))} " * self.is_array
        line = f"sbatch {array}-c {self.cpus} --{self.option}={self.value(each)}M {self.random.choice(WAYS)} job.sh"
        for task in list(self.left):
            self.raw_id += 1
            job = {"JobID": f"{number}_{task}" if task else str(number), "JobIDRaw": self.raw_id, "User": "demo",
                   "JobName": "job.sh", "Partition": "main", "WorkDir": str(self.slurm.files),
                   "SubmitLine": " ".join(line.split())}
            was_cured = self.run(job, task, each, 0)
            if not was_cured and self.keeps in ("records", "peaks") and self.random.random() < 0.2:
                self.runs[-1][0].update(State="REQUEUED")
                was_cured = self.run(job, task, each * 3, 1)
            if was_cured:
                self.left.remove(task)

    def run(self, job: dict[str, object], task: int | None, each: int, number: int) -> bool:
        had, need, advised = each * self.cpus, self.needs[task], self.value(each * self.random.choice([2, 3, 5]))
        place = f"node=n1 step=batch{f' run={number}' * bool(number)}"
        output, comment = "", ""
        if need > had:
            self.too_little = max(self.too_little, had)
            if self.keeps in ("records", "peaks"):
                comment = (f"[oomwhy job-limit] x; {place} limit={had}M alloc={had}M hint=more option={self.option} "
                           f"try={advised}M job={self.raw_id}")
            elif self.keeps == "tags":
                output = (f"oomwhy: job {self.raw_id} [job-limit]\n"
                          f"oomwhy:   any words at all [try={self.option}:{advised}M]\n")
        elif self.keeps == "peaks":
            comment = f"[oomwhy ok] x; {place} peak={need}M peak_by=kernel alloc={had}M job={self.raw_id}"
        (self.slurm.files / f"slurm-{job['JobID']}.out").write_text(output)
        self.clock += 100
        shared = {"State": "OUT_OF_MEMORY" if need > had else "COMPLETED", "NodeList": "n1", "NNodes": 1,
                  "AllocTRES": f"cpu={self.cpus},mem={had}M,node=1", "Start": self.clock, "End": self.clock + 60}
        self.runs.append([{**job, **shared, "Comment": comment, "ReqTRES": shared["AllocTRES"], "Submit": self.clock},
                          {**shared, "JobID": f"{job['JobID']}.batch", "NTasks": 1, "MaxRSS": f"{min(need, had)}M"}])
        return need <= had


@pytest.mark.parametrize("seed", range(24))
def test_subcommands_agree(slurm: Recorded, seed: int) -> None:
    history = History(slurm, seed)
    size, option = slurm.json("size job.sh")["bytes"], slurm.json("size job.sh --option")
    [row] = slurm.json("waste")["groups"]
    assert size >> 20 > history.too_little and row["request_bytes"] in (size, None)
    assert row["request_bytes"] or size == slurm.json(history.ids[-1] + " --tasks")["tasks"][0]["asked_bytes"]
    assert option["option"] == history.option

    codes = {}
    for job_id in history.ids:
        answer = slurm.json(job_id)
        summary = answer["array"] or answer["jobs"][0]
        assert slurm.json(f"size {job_id}")["bytes"] == size
        assert (summary["next"]["option"], summary["next"]["bytes"]) == (history.option, option["bytes"])
        if summary["rerun"]:
            assert history.left and set(summary["rerun"]["indices"]) <= set(history.left)
            assert f" --{history.option}={option['request']} " in summary["rerun"]["command"]
        assert summary["rerun"] or not history.left or job_id != history.ids[-1]
        codes.update({job["id"]: job["code"] or job["runs"][0]["cause"] for job in answer["jobs"]})

    hit = {job_id: code for job_id, code in codes.items() if code}
    listed = {job["id"]: job["code"] or "undetermined" for job in slurm.json("list --read-output")["jobs"]}
    assert listed == hit and set(hit.values()) <= {"undetermined" if history.keeps == "nothing" else "job-limit"}
    assert f"\noomwhy_jobs {len(hit)}\n" in slurm.text("metrics")
