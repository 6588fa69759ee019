"""What `oomwhy digest` costs over 100,000 jobs of 1,000 users, beside `waste`. Its argument is the command's path."""
from __future__ import annotations

import statistics
import sys
import tempfile
from pathlib import Path

from accounting import Cost, install_tools, measure

# One job in seven was killed, and the others used an eighth of their memory.
RECORD = ('(i % 7 ? "[oomwhy ok] x; node=n1 step=batch peak_by=kernel peak=" (900 + i % 200) "M" : '
          '"[oomwhy job-limit] x; node=n1 step=batch limit=8G alloc=8G hint=more option=mem try=12G") " job=" i')
STATE = 'i % 7 ? "COMPLETED" : "OUT_OF_MEMORY"'
NAMES = {"14 names for each user": '"work" i % 14000', "a name for each job": '"sample-" i'}
ROUNDS = 5


def spread(costs: list[Cost]) -> str:
    seconds = [cost.seconds for cost in costs]
    return (f"{statistics.median(seconds):.2f} s of CPU ({min(seconds):.2f} to {max(seconds):.2f}), "
            f"{max(cost.mib for cost in costs):.0f} MiB")


def digest_rows(command: str) -> list[str]:
    rows = []
    for label, name in NAMES.items():
        with tempfile.TemporaryDirectory(dir=".") as directory:
            tools = Path(directory)
            install_tools(tools, 100_000, {"User": '"user" i % 1000', "JobName": name, "State": STATE,
                                           "Comment": RECORD}, {"State": STATE, "MaxRSS": '"1000000K"'})
            rounds = [(measure([command, "waste", "--all-users", "--by", "user"], tools),
                       measure([command, "digest"], tools)) for _ in range(ROUNDS)]
        wastes, digests = [waste for waste, _ in rounds], [digest for _, digest in rounds]
        assert all("\n1000 messages about" in cost.outline for cost in digests)
        met = all(cost.passes == 1 and cost.seconds < 5 and cost.mib < 200 for cost in digests)
        rows.append(f"| `oomwhy digest`, 100,000 jobs of 1,000 users: {label} | `waste`: {spread(wastes)} | "
                    f"| {spread(digests)}, {digests[0].passes} pass | 5 s, 200 MiB, 1 pass "
                    f"| {'met' if met else 'MISSED'} |")
    return rows


if __name__ == "__main__":
    print("\n".join(digest_rows(sys.argv[1])))
