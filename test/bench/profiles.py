"""What a profile costs: CPU on the node, bytes on the disk, and time to draw. Its argument is a build directory."""
from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

BUILD = Path(sys.argv[1]).resolve()
MIB = 1 << 20


def row(what: str, figure: str, target: str, met: bool) -> None:
    print(f"| {what} | | | {figure} | {target} | {'met' if met else 'MISSED'} |", flush=True)


def percent_of_core(mode: list[str]) -> float:
    seconds = 120
    with tempfile.TemporaryDirectory(dir=".") as step:
        output = subprocess.check_output([str(BUILD / "test/sample_bench"), "100", "1", str(seconds), *mode], cwd=step)
    return int(output.split()[0]) / seconds / 1e7


def spread(figures: list[float], digits: int) -> str:
    return f"{median(figures):.{digits}f} ({min(figures):.{digits}f} to {max(figures):.{digits}f})"


def sampling() -> None:
    with ThreadPoolExecutor(6) as pool:  # They sleep for nearly all of the time.
        figures = list(pool.map(percent_of_core, [[], ["profile"]] * 3))
    plain, kept = figures[::2], figures[1::2]
    row("CPU in a job's first two minutes, with 100 processes: without a profile and with one",
        f"{spread(plain, 3)} and {spread(kept, 3)}% of a core", "0.1%", median(kept) < 0.1)


def seconds_to_draw(directory: str, *options: str) -> float:
    started = time.monotonic()
    subprocess.run([str(BUILD / "cli/oomwhy"), "profile", directory, *options], check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - started


def size_and_drawing(nodes: int, most_mib: int) -> None:
    with tempfile.TemporaryDirectory(dir=".") as directory:
        output = subprocess.check_output([str(BUILD / "test/profile_simulation"), directory, str(nodes), "7"])
        largest, writes, peak = map(int, output.split())
        first = subprocess.check_output([str(BUILD / "cli/oomwhy"), "profile", directory, "--node=n1", "--json"])
        is_met = largest * nodes < most_mib * MIB
        is_kept = json.loads(first)["peak"]["bytes"] == peak
        row(f"A week's profile of {nodes:,} node{'s' * (nodes > 1)} at its largest",
            f"{largest * nodes / MIB:.1f} MiB, {writes * nodes / 604800:.1f} writes a second, "
            f"{'with' if is_kept else 'without'} its peak", f"{most_mib} MiB", is_met and is_kept)
        text = [seconds_to_draw(directory) for _ in range(5)]
        page = [seconds_to_draw(directory, f"--html={directory}/page.html") for _ in range(5)]
        row("`oomwhy profile` of that, and with `--html`", f"{spread(text, 2)} and {spread(page, 2)} s; the page has "
            f"{Path(directory, 'page.html').stat().st_size / MIB:.1f} MiB", "1 s", max(median(text), median(page)) < 1)


if __name__ == "__main__":
    sampling()
    size_and_drawing(1, 2)
    size_and_drawing(39, 50)  # The most nodes that each keep all of their detail.
    size_and_drawing(10_000, 50)
