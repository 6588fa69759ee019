"""A file of the tests that have ended, from which a run that was interrupted goes on."""
from __future__ import annotations

import json
from pathlib import Path


def _rows(path: Path) -> list[tuple[str, str]]:
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("]\n")]


def read_results(path: Path) -> dict[str, str]:
    """Each test's latest outcome."""
    return dict(_rows(path))


def passed_after_failing(path: Path) -> list[str]:
    failed = {test for test, outcome in _rows(path) if outcome == "failed"}
    return [test for test, outcome in read_results(path).items() if outcome != "failed" and test in failed]


def add_result(path: Path, test: str, outcome: str) -> None:
    with path.open("a") as file:
        file.write(json.dumps([test, outcome]) + "\n")
