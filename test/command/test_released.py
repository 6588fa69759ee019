"""What the releases offered. Scripts and programs depend on it, so this file is only ever added to."""
from __future__ import annotations

import fcntl
import json
import os
import subprocess
from pathlib import Path

import pytest
from recorded import BUILD, Recorded

HERE = Path(__file__).parent
JOB_KEYS = {"id", "job_id", "user", "name", "state", "nodes", "oom_steps", "cause", "fault", "record"}
TOTALS_KEYS = {"jobs", "request", "site", "unknown"}


def mark_channel(slots: int) -> tuple[int, str]:
    """A descriptor and its variable, as the first plugin made them for its last task."""
    file = os.memfd_create("oomwhy-marks", os.MFD_ALLOW_SEALING)
    os.ftruncate(file, 1024 * slots)
    fcntl.fcntl(file, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL)
    status = os.fstat(file)
    return file, f"OOMWHY_MARK_CHANNEL={file}:{status.st_dev}:{status.st_ino}:{os.getpid()}:{slots - 1}"


def first_mark(file: int, slot: int) -> bytes:
    """It is in the second entry of 144 bytes, after the slot's ticket and the entry's own ticket and time."""
    return os.pread(file, 120, 1024 * slot + 8 + 144 + 16).rstrip(b"\0")


def test_c_program(slurm: Recorded) -> None:
    subprocess.run(["cc", "-std=c99", f"-I{HERE}/released", HERE / "released/program.c", f"-L{BUILD}/lib", "-loomwhy",
                    f"-Wl,-rpath,{BUILD}/lib", "-o", slurm.tools / "program"], check=True)
    assert "liboomwhy.so.1" in slurm.shell(f"objdump -p {slurm.tools}/program").stdout
    assert slurm.shell(f"objdump -T {slurm.tools}/program").stdout.count("OOMWHY_1") == 4
    lines = slurm.shell("program").stdout.splitlines()
    assert lines[:5] == ["memory 1", "kills 1", "untouched 1", "bad 5 5 5", "mark 1"]
    assert len(set(lines[5:])) == 6 and "unknown status" not in lines
    assert "mark 4" in slurm.shell("SLURM_JOB_ID=1 program").stdout
    file, variable = mark_channel(3)
    assert "mark 0" in slurm.shell(f"{variable} program sorting", (file,)).stdout
    assert first_mark(file, 2) == b"sorting"


def test_mark(slurm: Recorded) -> None:
    file, variable = mark_channel(2)
    assert json.loads(slurm.shell(f"{variable} oomwhy mark --json -- -x", (file,)).stdout)["cut"] is False
    assert first_mark(file, 1) == b"-x"
    assert json.loads(slurm.shell(f"{variable} oomwhy mark --json {'x' * 121}", (file,)).stdout)["cut"] is True


@pytest.mark.parametrize("status, lines", [
    (0, ["--version", "--help", "-h", "help", "list -h", "{killed}", "{killed}.batch", "--json {killed}", "{array}_3",
         "{parts}+1", "{healthy}", "list", "list --all-users", "list {killed}", "list --since now-1hours",
         "list --by cause", "list --by=USER", "list --by node", "list {array} --indices"]),
    (2, ["lsit", "0", "list --colour", "list --by colour", "list --by", "list --indices", "mark",
         "list {killed} --indices", "list {array} --indices --by node", "limit --unit T", "limit --percent 101"]),
    (3, ["999999"]),
    (4, ["list --since garbage"]),
    (5, ["limit", "limit --available --percent 12.5 --unit K --json", "limit --unit m", "limit --unit G", "mark x"])])
def test_flags_and_exit_statuses(slurm: Recorded, status: int, lines: list[str]) -> None:
    """Status 1 is with doctor's checks. Status 6 and the keys of `limit` need a job, and are in test_library.py."""
    for line in lines:
        result = slurm.shell(f"oomwhy {line}")
        assert (line, result.returncode, bool(result.stdout)) == (line, status, status == 0)


def test_unavailable(slurm: Recorded) -> None:
    assert slurm.shell("SLURM_JOB_ID=1 oomwhy mark x").returncode == 7


def test_json_keys(slurm: Recorded) -> None:
    explained = slurm.json("{killed}")
    [job] = explained["jobs"]
    assert explained["others_not_hit"] == 0 and set(job) >= JOB_KEYS | {"text"}
    assert (job["id"], job["job_id"]) == (slurm.ids["killed"], int(slurm.ids["killed"]))
    assert (job["cause"], job["fault"], job["oom_steps"], job["user"]) == ("job-limit", "request", ["batch"], "demo")
    assert job["record"]["limit"] == "40M"
    [healthy] = slurm.json("{healthy}")["jobs"]
    assert healthy["cause"] is healthy["fault"] is healthy["record"] is None
    assert slurm.json("{quiet_array}")["jobs"] == [] and slurm.json("{quiet_array}")["others_not_hit"] == 2
    listed = slurm.json("list")
    assert set(listed["totals"]) >= TOTALS_KEYS and set(listed["jobs"][0]) >= JOB_KEYS
    for key in "cause", "user", "node":
        totals = slurm.json(f"list --by {key}")
        assert totals["totals"] == listed["totals"] and set(totals["groups"][0]) >= TOTALS_KEYS | {key}


def key_paths(value, path=""):
    """Every key, as ".jobs.runs.state", with the type of its value unless that is null. A record's keys vary."""
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, path)}
    if isinstance(value, dict) and not path.endswith(".record"):
        return {path} | {found for key, item in value.items() for found in key_paths(item, f"{path}.{key}")}
    return {path} | ({f"{path}:{type(value).__name__}"} if value is not None else set())


@pytest.mark.parametrize("arguments, paths", json.loads((HERE / "released/json-0.3.0.json").read_text()).items())
def test_json_of_0_3_0(slurm: Recorded, arguments: str, paths: str) -> None:
    answers = slurm.text(f"{arguments} --json").replace("\n,", ",").replace("\n]", "]").splitlines()
    assert set(paths.split()) - key_paths([json.loads(answer) for answer in answers]) == set()


def test_indices(slurm: Recorded) -> None:
    assert slurm.text("list {array} --indices") == "2,3,4\n"
    assert slurm.json("list {array} --indices")["indices"] == [2, 3, 4]
    assert slurm.text("list {quiet_array} --indices") == ""


def test_stored_records(slurm: Recorded) -> None:
    comments = (HERE.parent / "unit/fixtures/comments-1.txt").read_text().splitlines()
    faults = ["request", "request", "request", "request", "site", "request", "site"]
    for number, (comment, fault) in enumerate(zip(comments, faults)):
        [job] = slurm.json(f"{{stored{number}}}")["jobs"]
        assert f"[oomwhy {job['cause']}]" in comment and f"[{job['cause']}]" in job["text"] and job["fault"] == fault
        assert job["record"] == dict(word.split("=") for word in comment.split() if "=" in word)
        assert "try" not in job["record"] or f"--{job['record']['option']}={job['record']['try']}" in job["text"]


def test_doctors_checks(slurm: Recorded) -> None:
    (slurm.files / "slurm.conf").touch()
    (slurm.files / "plugstack.conf").write_text(f"required {slurm.files}/spank_oomwhy.so\n")
    slurm.shell("echo 'const unsigned plugin_version = 0x180b05;' | cc -shared -x c -o spank_oomwhy.so -")
    result = slurm.shell("SLURM_CONF=$PWD/slurm.conf SLURMD_NODENAME=n1 oomwhy doctor --live --json")
    report = json.loads(result.stdout)
    findings = {finding["check"]: finding for finding in report["findings"]}
    assert result.returncode == 1 and report["problems"] >= 1
    assert (findings["optional"]["status"], findings["release"]["status"]) == ("problem", "ok")
    assert findings["optional"]["fix"] and findings["release"]["fix"] is None and findings["release"]["text"]
    assert set(findings) >= {"plugstack", "optional", "arguments", "loads", "release", "task-cgroup", "constrain-ram",
                             "consumable", "job-comment", "over-memory-kill", "ulimit", "doubled-limit", "real-memory",
                             "kernel-log", "live-message", "live-comment"}
    elsewhere = json.loads(slurm.shell("oomwhy doctor --json").stdout)["findings"]
    assert (elsewhere[-1]["check"], elsewhere[-1]["status"]) == ("node", "skipped")
    if "node" in findings:
        pytest.skip(f"the other checks need this machine's cgroups: {findings['node']['text']}")
    assert set(findings) >= {"allowed-ram", "swap-limit", "swap-accounting", "swap-allowance"}
