"""Runs the cluster tests on every platform, two guests at a time, and prints a table. scripts/test --all runs this."""
from __future__ import annotations

import argparse
import hashlib
import subprocess
import sys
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


def results_directory() -> Path:
    """One for each state of the code, so that no result outlives what it tested."""
    names = subprocess.run(["git", "ls-files", "-coz", "--exclude-standard", ":!*.md"], cwd=host.SOURCE, check=True,
                           capture_output=True, text=True).stdout.split("\0")
    digest = hashlib.sha256()
    for path in sorted(host.SOURCE / name for name in names):
        digest.update(path.read_bytes() if path.is_file() else b"")
    return host.CACHE / "results" / digest.hexdigest()[:12]


def run(platform: str, results: Path) -> bool:
    command = [sys.executable, "-m", "pytest", "test/cluster", "-v", "--tb=short", "--platform", platform,
               *RUNS[platform], f"--resume={results}"]
    with subprocess.Popen(command, cwd=host.SOURCE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          text=True) as tests:
        for line in tests.stdout or []:
            print(f"[{platform}] {line}", end="", flush=True)
    nothing_was_left = 5
    return tests.returncode in (0, nothing_was_left)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m harness.suite", description=__doc__)
    parser.add_argument("--platform", nargs="+", choices=RUNS, default=list(RUNS))
    platforms = parser.parse_args().platform
    directory = results_directory()
    directory.mkdir(parents=True, exist_ok=True)
    host.say(f"Results go to {directory}; remove it to run again what has passed")
    with ThreadPoolExecutor(2) as pool:
        passed = list(pool.map(lambda platform: run(platform, directory / platform), platforms))

    print("\n| Platform | Passed | Failed | Skipped | Minutes | |\n|---|---|---|---|---|---|")
    for platform, has_passed in zip(platforms, passed):
        results = read_results(directory / platform).values()
        counts = Counter(outcome for outcome, _ in results)
        print(f"| {platform} | {counts['passed']} | {counts['failed']} | {counts['skipped']} | "
              f"{sum(seconds for _, seconds in results) / 60:.0f} | {'ok' if has_passed else 'NOT OK'} |")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
