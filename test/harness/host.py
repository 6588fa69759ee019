"""The machine that runs the guests: its cache, its privileges and its progress lines."""
from __future__ import annotations

import contextlib
import fcntl
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Iterator, Sequence

SOURCE = Path(__file__).resolve().parents[2]
RELEASED = "8288d4a"  # The last release, 0.3.0.
CACHE = Path(os.environ.get("OOMWHY_CACHE")
             or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "oomwhy")


class HarnessError(RuntimeError):
    """The test cluster failed, as opposed to the product."""


def say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


def as_root(command: Sequence[str | Path]) -> list[str | Path]:
    return list(command) if os.geteuid() == 0 else ["sudo", *command]


def archive(directory: Path, *names: str) -> bytes:
    """A .tar.gz whose files are root's, and can be read by all."""
    return subprocess.run(["tar", "-C", directory, "--owner=0", "--group=0", "--mode=go-w,a+rX", "-I", "gzip -1", "-c",
                           *names], check=True, stdout=subprocess.PIPE).stdout


def end_of(log: Path) -> str:
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    return "\n".join([f"{log} ends with:", *lines[-60:]])


def run_logged(what: str, command: Sequence[str | Path], log: Path) -> None:
    """Runs a long command with its output in `log`, and shows that it is alive."""
    say(what)
    log.parent.mkdir(parents=True, exist_ok=True)
    started = time.monotonic()
    with log.open("w") as output:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        while process.poll() is None:
            try:
                process.wait(timeout=20)
            except subprocess.TimeoutExpired:
                last = (log.read_text(errors="replace").splitlines() or [""])[-1]
                print(f"    {time.monotonic() - started:3.0f} s  {last[:90]}", file=sys.stderr, flush=True)
    if process.returncode != 0:
        raise HarnessError(f"\"{what}\" failed; {end_of(log)}")


@contextlib.contextmanager
def locked(name: str) -> Iterator[None]:
    """Keeps two runs from making the same part of the cache at once."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
