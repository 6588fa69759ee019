"""Runs the benchmark and prints its table. scripts/bench runs this."""
from __future__ import annotations

import argparse
import sys
from pathlib import Path

from harness import build
from harness.cluster import Cluster
from harness.platforms import DEFAULT, PLATFORMS

USUAL = ["launch", "rpcs", "idle", "streaming", "memory", "latency", "hooks", "library", "native"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Measures the plugin beside stock Slurm.")
    parser.add_argument("--platform", choices=[name for name in PLATFORMS if name.endswith("v2")], default=DEFAULT)
    parser.add_argument("--only", nargs="+", choices=[*USUAL, "tmpfs"], default=USUAL, help="default: all but tmpfs")
    arguments = parser.parse_args()
    cluster = Cluster(PLATFORMS[arguments.platform])
    missed = False
    with cluster.running():
        print("| | Stock | With oomwhy | Target | |\n|---|---|---|---|---|", flush=True)
        for name in arguments.only:
            if name == "native":
                work = build.in_chroot("Measuring outside the guest", cluster.image, "build",
                                       "python3 /usr/src/test/bench/native.py /mnt/stage/usr")
                rows = (work / "log").read_text()
            else:
                # Slurm's own accounting reads every task at each one's exit, which takes minutes with 200.
                cluster.configure({"JobAcctGatherType": None} if name == "hooks" else {})
                script = Path(__file__).with_name("in_guest.py").read_bytes()
                rows = cluster.guest.check(f"python3 - {name}", stdin=script, timeout=1500)
            print(rows, end="", flush=True)
            missed = missed or "MISSED" in rows
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
