"""Programs that Debian lacks, from conda-forge."""
from __future__ import annotations

import shutil
from pathlib import Path

from . import host

NEEDED = "it needs micromamba, to install programs from conda-forge"


def is_available() -> bool:
    return shutil.which("micromamba") is not None


def ensure(name: str, *packages: str) -> Path:
    """The prefix in the cache that has these packages."""
    prefix = host.CACHE / name
    with host.locked(name):
        if not (prefix / "complete").exists():
            host.run_logged(f"Installing {', '.join(packages)} from conda-forge",
                            ["micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", *packages],
                            host.CACHE / f"{name}.log")
            (prefix / "complete").touch()
    return prefix
