"""The Slurm releases, cgroup versions, machines and compilers that the guests offer."""
from __future__ import annotations

import dataclasses
import re
from pathlib import Path
from typing import Any, Callable

from . import host


@dataclasses.dataclass(frozen=True)
class Platform:
    slurm: str
    cgroup: int
    suite: str
    variant: str = ""
    architecture: str = "amd64"
    kernel_flavour: str = "cloud-amd64"
    has_el8_toolchain: bool = False
    # These are made by whoever runs the tests, for what Debian lacks.
    slurm_prefix: Path | None = None
    controller_prefix: Path | None = None
    kernel_file: Path | None = None

    @property
    def name(self) -> str:
        return f"{self.slurm}-v{self.cgroup}{self.variant}"

    @property
    def has_lagging_statistics(self) -> bool:
        return self.suite == "forky"

    @property
    def kills_fast_writers(self) -> bool:
        return self.suite == "forky"


PLATFORMS = {platform.name: platform for platform in (
    Platform("24.11", 2, "trixie"),
    Platform("22.05", 1, "bookworm"),
    Platform("20.11", 1, "bullseye"),
    Platform("22.05", 2, "bookworm"),
    Platform("26.05", 2, "forky"),
    Platform("20.11", 1, "bullseye", "-el8", has_el8_toolchain=True),
    Platform("24.11", 2, "trixie", "-el8", has_el8_toolchain=True),
    Platform("24.11", 2, "trixie", "-arm64", "arm64", "cloud-arm64"),
    Platform("24.11", 2, "trixie", "-arm64-16k", "arm64", "arm64-16k"),
)}
DEFAULT = "24.11-v2"


def add_options(add: Callable[..., Any]) -> None:
    """`add` is argparse's or pytest's way to add an option."""
    add("--platform", choices=PLATFORMS, default=DEFAULT)
    add("--slurm-prefix", type=Path, metavar="DIRECTORY", help="run the Slurm that is installed here, not Debian's")
    add("--controller-prefix", type=Path, metavar="DIRECTORY",
        help="run slurmctld and slurmdbd of the newer Slurm that is installed here")
    add("--kernel", type=Path, metavar="FILE", help="boot this kernel, which must need no modules, not Debian's")


def _release_under(prefix: Path) -> str:
    headers = "".join(header.read_text() for header in prefix.glob("include/slurm/slurm*.h"))
    number = re.search(r"(?m)^#define\s+SLURM_VERSION_NUMBER\s+0x(..)(..)", headers)
    if not number:
        raise host.HarnessError(f"{prefix}/include has no Slurm headers")
    return f"{int(number[1], 16)}.{int(number[2], 16):02}"


def chosen(options: Any) -> Platform:
    platform = PLATFORMS[options.platform]
    if options.slurm_prefix:
        platform = dataclasses.replace(platform, slurm=_release_under(options.slurm_prefix),
                                       slurm_prefix=options.slurm_prefix.resolve(), variant=platform.variant + "-own")
    if options.controller_prefix:
        platform = dataclasses.replace(platform, controller_prefix=options.controller_prefix.resolve(),
                                       variant=f"{platform.variant}-under-{_release_under(options.controller_prefix)}")
    if options.kernel:
        platform = dataclasses.replace(platform, kernel_file=options.kernel.resolve(),
                                       variant=platform.variant + "-kernel")
    return platform
