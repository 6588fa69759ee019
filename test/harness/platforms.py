"""The Slurm releases and cgroup versions that the guests offer."""
from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Platform:
    slurm: str
    cgroup: int
    suite: str

    @property
    def name(self) -> str:
        return f"{self.slurm}-v{self.cgroup}"

    @property
    def has_lagging_statistics(self) -> bool:
        return self.suite == "forky"


PLATFORMS = {platform.name: platform for platform in (
    Platform("24.11", 2, "trixie"),
    Platform("22.05", 1, "bookworm"),
    Platform("20.11", 1, "bullseye"),
    Platform("22.05", 2, "bookworm"),
    Platform("26.05", 2, "forky"),
)}
DEFAULT = "24.11-v2"
