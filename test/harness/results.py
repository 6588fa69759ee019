"""A file of the tests that have ended, from which a run that was interrupted goes on."""
from __future__ import annotations

import json
from pathlib import Path


def read_results(path: Path) -> dict[str, tuple[str, float]]:
    """Each test's latest outcome and seconds."""
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    rows = (json.loads(line) for line in lines if line.endswith("]\n"))
    return {test: (outcome, seconds) for test, outcome, seconds in rows}


def add_result(path: Path, test: str, outcome: str, seconds: float) -> None:
    with path.open("a") as file:
        file.write(json.dumps([test, outcome, round(seconds, 1)]) + "\n")
