"""What `oomwhy waste` costs over 100,000 jobs, beyond sacct's own time. Its argument is the command's path."""
from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from accounting import install_tools, measure

# Every second job has a record of its peak.
RECORD = '(i % 2 ? "" : "[oomwhy ok] peaked at 1G; node=n1 step=batch peak=" (900 + i % 200) "M peak_by=kernel job=" i)'
CASES: list[tuple[str, dict[str, str], list[str]]] = [
    ("one user and one name", {"User": '"demo"'}, []),
    ("a name each, in JSON", {"JobName": '"sample-" i'}, ["--json"]),
    ("300 users, by account", {}, ["--by", "account"])]


def waste_rows(command: str) -> list[str]:
    rows = []
    for label, columns, options in CASES:
        with tempfile.TemporaryDirectory(dir=".") as tools:
            install_tools(Path(tools), 100_000, {"State": '"COMPLETED"', "Comment": RECORD, **columns},
                          {"State": '"COMPLETED"', "MaxRSS": '(1000000 + i) "K"'})
            cost = measure([command, "waste", "--all-users", *options], Path(tools))
        assert "in 100000 runs" in cost.outline or '"runs":100000' in cost.outline
        rows.append(f"| `oomwhy waste`, 100,000 jobs: {label} | | {cost.seconds:.2f} s of CPU, {cost.mib:.0f} MiB "
                    f"| 5 s, 200 MiB | {'met' if cost.seconds < 5 and cost.mib < 200 else 'MISSED'} |")
    return rows


if __name__ == "__main__":
    print("\n".join(waste_rows(sys.argv[1])))
