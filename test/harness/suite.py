"""Runs the cluster tests on every platform, two guests at a time, and prints a table. scripts/test runs this."""
from __future__ import annotations

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import host
from .results import read_results

_MAIN_JOB = ["-k", "test_main_job or test_cured_on_the_next_run"]
# The options of pytest for each platform. The longest runs come first.
RUNS: dict[str, list[str]] = {
    "24.11-v2": ["--applications"], "22.05-v1": ["--applications"], "26.05-v2": [], "20.11-v1": [],
    "22.05-v2": ["--without-libcgroup"], "24.11-v2-arm64": _MAIN_JOB, "24.11-v2-arm64-16k": _MAIN_JOB,
    "20.11-v1-el8": _MAIN_JOB, "24.11-v2-el8": [*_MAIN_JOB, "--without-libcgroup"]}

CORE_RUNS = {"24.11-v2": ["-m", "core"],
             "22.05-v1": ["-m", "core", "-k", f"{_MAIN_JOB[1]} or test_parent or test_nested"]}


def results_directory() -> Path:
    """One for each state of the code, so that no result outlives what it tested."""
    names = subprocess.run(["git", "ls-files", "-coz", "--exclude-standard", ":!*.md"], cwd=host.SOURCE, check=True,
                           capture_output=True, text=True).stdout.split("\0")
    digest = hashlib.sha256()
    for path in sorted(host.SOURCE / name for name in names):
        digest.update(path.read_bytes() if path.is_file() else b"")
    return host.CACHE / "results" / digest.hexdigest()[:12]


def run(platform: str, options: list[str], results: Path) -> bool:
    command = [sys.executable, "-m", "pytest", "test/cluster", "-v", "--tb=short", "--platform", platform,
               *options, f"--resume={results}"]
    environment = dict(os.environ)
    if environment.get("OOMWHY_GUEST"):  # Two platforms cannot share one.
        environment["OOMWHY_GUEST"] += f"-{platform}"
    with subprocess.Popen(command, cwd=host.SOURCE, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True) as tests:
        for line in tests.stdout or []:
            print(f"[{platform}] {line}", end="", flush=True)
    nothing_was_left = 5
    return tests.returncode in (0, nothing_was_left)


def run_all(runs: dict[str, list[str]], directory: Path) -> int:
    with ThreadPoolExecutor(2) as pool:
        passed = list(pool.map(lambda platform: run(platform, runs[platform], directory / platform), runs))

    print("\n| Platform | Passed | Failed | Skipped | Minutes | |\n|---|---|---|---|---|---|")
    for platform, has_passed in zip(runs, passed):
        results = read_results(directory / platform).values()
        counts = Counter(outcome for outcome, _ in results)
        print(f"| {platform} | {counts['passed']} | {counts['failed']} | {counts['skipped']} | "
              f"{sum(seconds for _, seconds in results) / 60:.0f} | {'ok' if has_passed else 'NOT OK'} |")
    return 0 if all(passed) else 1


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m harness.suite", description=__doc__)
    parser.add_argument("--platform", nargs="+", choices=RUNS, help="only these")
    parser.add_argument("--core", action="store_true", help="only the core tests, on cgroup v2 and a few on v1")
    arguments = parser.parse_args()
    runs = CORE_RUNS if arguments.core else RUNS
    if not set(arguments.platform or []) <= set(runs):
        parser.error(f"--core runs on {' and '.join(runs)}")
    runs = {platform: runs[platform] for platform in arguments.platform or runs}
    if arguments.core:  # These are run afresh each time.
        with tempfile.TemporaryDirectory() as directory:
            return run_all(runs, Path(directory))
    kept = results_directory()
    kept.mkdir(parents=True, exist_ok=True)
    host.say(f"Results go to {kept}; remove it to run again what has passed")
    return run_all(runs, kept)


if __name__ == "__main__":
    sys.exit(main())
