"""Runs the cluster tests a platform at a time, in two guests, and prints a table. scripts/test runs this."""
from __future__ import annotations

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import host
from .platforms import PLATFORMS
from .results import passed_after_failing, read_results


@dataclass(frozen=True)
class Run:
    """One pytest, with one guest."""
    platform: str
    options: tuple[str, ...] = ()
    is_second: bool = False

    @property
    def name(self) -> str:
        return self.platform + "-second" * self.is_second


def in_two_guests(platform: str, *options: str) -> list[Run]:
    return [Run(platform, options), Run(platform, options, is_second=True)]


_MAIN_JOB = ("-k", "test_main_job or test_cured_on_the_next_run")
# 22.05's controller, accounting and commands are tried with cgroup v1.
_OF_CGROUPS = ("-k", "core or test_main_job or test_causes or test_claims or test_confinement or test_doctor or "
                     "test_library or test_no_harm or test_peak or test_running_job or test_watcher")
# The runs of a stage go at once. So no compiler of a later stage starves a guest.
ALL = [
    in_two_guests("24.11-v2", "--applications", "-k", "not test_builds"),
    [Run("24.11-v2", ("--applications", "-k", "test_builds"))],
    in_two_guests("22.05-v1", "--applications"),
    in_two_guests("26.05-v2"),
    in_two_guests("20.11-v1"),
    in_two_guests("22.05-v2", "--without-libcgroup", *_OF_CGROUPS),
    [Run("20.11-v1-el8", _MAIN_JOB), Run("24.11-v2-el8", (*_MAIN_JOB, "--without-libcgroup"))],
    [Run("24.11-v2-arm64", _MAIN_JOB), Run("24.11-v2-arm64-16k", _MAIN_JOB)],
]
CORE = [[Run("24.11-v2", ("-m", "core")),
         Run("22.05-v1", ("-m", "core", "-k", f"{_MAIN_JOB[1]} or test_parent or test_nested"))]]


def results_directory() -> Path:
    """One for each state of the code, so that no result outlives what it tested."""
    names = subprocess.run(["git", "ls-files", "-coz", "--exclude-standard", ":!*.md"], cwd=host.SOURCE, check=True,
                           capture_output=True, text=True).stdout.split("\0")
    digest = hashlib.sha256()
    for path in sorted(host.SOURCE / name for name in names):
        digest.update(path.read_bytes() if path.is_file() else b"")
    return host.CACHE / "results" / digest.hexdigest()[:12]


def run_tests(run: Run, directory: Path, shared: Path) -> bool:
    (shared / run.platform).mkdir(exist_ok=True)
    command = [sys.executable, "-m", "pytest", "test/cluster", "-v", "--tb=short", "--platform", run.platform,
               *run.options, f"--resume={directory / run.platform}", f"--share={shared / run.platform}"]
    guest = "-".join(filter(None, [os.environ.get("OOMWHY_GUEST"), run.name]))
    with subprocess.Popen(command, cwd=host.SOURCE, env={**os.environ, "OOMWHY_GUEST": guest},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as tests:
        for line in tests.stdout or []:
            print(f"[{run.name}] {line}", end="", flush=True)
    nothing_was_left = 5
    return tests.returncode in (0, nothing_was_left)


def run_stages(stages: list[list[Run]], directory: Path) -> int:
    failed: set[str] = set()
    seconds: dict[str, float] = defaultdict(float)
    for stage in stages:
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as shared, ThreadPoolExecutor(2) as pool:
            passed = pool.map(lambda run: run_tests(run, directory, Path(shared)), stage)
            failed.update(run.platform for run, has_passed in zip(stage, passed) if not has_passed)
        for platform in dict.fromkeys(run.platform for run in stage):
            seconds[platform] += time.monotonic() - started

    print("\n| Platform | Passed | Failed | Skipped | Minutes, this time | |\n|---|---|---|---|---|---|")
    for platform in seconds:
        counts = Counter(read_results(directory / platform).values())
        print(f"| {platform} | {counts['passed']} | {counts['failed']} | {counts['skipped']} | "
              f"{seconds[platform] / 60:.0f} | {'NOT OK' if platform in failed else 'ok'} |")
    for platform in seconds:
        for test in passed_after_failing(directory / platform):
            print(f"On {platform}, {test} needed a second run")
    return int(bool(failed))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m harness.suite", description=__doc__)
    parser.add_argument("--platform", nargs="+", choices=PLATFORMS, help="only these")
    parser.add_argument("--core", action="store_true", help="only the core tests, on cgroup v2 and a few on v1")
    arguments = parser.parse_args()
    stages = [[run for run in stage if run.platform in (arguments.platform or PLATFORMS)]
              for stage in (CORE if arguments.core else ALL)]
    if not set(arguments.platform or []) <= {run.platform for stage in stages for run in stage}:
        parser.error(f"--core runs on {' and '.join(run.platform for run in CORE[0])}")
    if arguments.core:  # These are run afresh each time.
        with tempfile.TemporaryDirectory() as directory:
            return run_stages(stages, Path(directory))
    kept = results_directory()
    kept.mkdir(parents=True, exist_ok=True)
    host.say(f"Results go to {kept}; remove it to run again what has passed")
    return run_stages(stages, kept)


if __name__ == "__main__":
    sys.exit(main())
