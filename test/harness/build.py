"""Compiles the project for a guest, in a chroot of the guest's root, at native speed."""
from __future__ import annotations

import hashlib
import os
import shlex
from pathlib import Path
from typing import Mapping

from . import conda, host, image
from .image import Image
from .platforms import Platform

RELEASED_OPTIONS = "-DBUILD_TESTING=OFF -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0"


def in_chroot(what: str, disk: Image, name: str, script: str, source: Path = host.SOURCE,
              mounts: Mapping[Path, Path] | None = None) -> Path:
    """Runs `script` with the source at /usr/src, in a directory of the cache, which it returns.

    `mounts` has more directories of this machine, by where they are to be."""
    checkout = hashlib.sha256(bytes(source)).hexdigest()[:8]
    work = disk.directory / f"{name}-{checkout}"
    work.mkdir(exist_ok=True)
    # Most of the project is the same for every checkout and every Slurm.
    objects = disk.directory / "ccache"
    objects.mkdir(exist_ok=True)
    places = {Path("/usr/src"): source, Path("/mnt"): work, Path("/dev"): Path("/dev"), Path("/srv/ccache"): objects,
              **(mounts or {})}
    commands = [["mount", "--mkdir", "--rbind", str(outside), f"{disk.root}{inside}"]
                for inside, outside in places.items()]
    commands += [["mount", "-o", "remount,bind,ro", f"{disk.root}/usr/src"],
                 ["mount", "-t", "proc", "proc", f"{disk.root}/proc"],
                 ["chroot", f"--userspec={os.getuid()}:{os.getgid()}", str(disk.root), "env", "-i",
                  "PATH=/usr/bin:/bin", "LANG=C.UTF-8", "HOME=/mnt",
                  "CMAKE_CXX_COMPILER_LAUNCHER=ccache", "CCACHE_DIR=/srv/ccache",
                  "sh", "-ec", f"cd /mnt; {script}"]]
    with host.locked(f"{disk.directory.name}-{name}"):
        host.run_logged(what, host.as_root(["unshare", "--mount", "sh", "-c", " && ".join(map(shlex.join, commands))]),
                        work / "log")
    return work


def unit_tests(disk: Image) -> str:
    """Builds and runs the unit tests with the guest's own compiler and Catch2, and returns what was printed."""
    work = in_chroot(f"Running the unit tests in {disk.root}", disk, "unit-tests", f"""
        cmake -S /usr/src -B project -DCMAKE_BUILD_TYPE=None -DOOMWHY_WERROR=ON
        cmake --build project -j $(nproc)
        cd project
        ctest --output-on-failure""")
    return (work / "log").read_text()


def program(disk: Image, compiler: str, source: str) -> bytes:
    """What a command such as `cc -x c` makes of the source."""
    name = hashlib.sha256(f"{compiler} {source}".encode()).hexdigest()[:12]
    work = in_chroot("Compiling a test's program", disk, "small-programs",
                     f"[ -f {name} ] || {{ printf %s {shlex.quote(source)} | {compiler} -o new -; mv new {name}; }}")
    return (work / name).read_bytes()


def _toolchain(platform: Platform, disk: Image) -> tuple[Image, str, dict[Path, Path]]:
    """The root to compile in, the options of CMake, and the mounts."""
    if platform.architecture == "arm64":
        # The headers, and the name of libcgroup's file, are the same for every machine. The libraries are the guest's.
        native, libraries = "/usr/lib/x86_64-linux-gnu", Path("/usr/lib/aarch64-linux-gnu")
        return (image.ensure(image.TOOLS_SUITE, applications=True),
                "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ "
                f"-DCMAKE_LIBRARY_PATH={libraries} -DPKG_CONFIG_ARGN=--define-variable=libdir={libraries} "
                f"-Dfmt_DIR={native}/cmake/fmt",
                {libraries: disk.root / libraries.relative_to("/")})
    if platform.has_el8_toolchain:
        prefix = conda.ensure("el8-toolchain", "gxx_linux-64=8.5", "sysroot_linux-64=2.28", "fmt=6.2.1")
        compiler = f"{prefix}/bin/x86_64-conda-linux-gnu"
        # Only Slurm's and libcgroup's headers are the root's: the sysroot comes first.
        return (disk, f"-DCMAKE_C_COMPILER={compiler}-gcc -DCMAKE_CXX_COMPILER={compiler}-g++ "
                      f"-Dfmt_DIR={prefix}/lib/cmake/fmt '-DCMAKE_CXX_FLAGS=-idirafter /usr/include' "
                      # The root's libraries were built against its own, newer glibc.
                      f"-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath-link,{prefix}/lib,--allow-shlib-undefined "
                      "-DCMAKE_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu", {prefix: prefix})
    return disk, "", {}


def payload(platform: Platform, disk: Image, *, libcgroup: bool = True, source: Path = host.SOURCE) -> bytes:
    """The installed project and the tests' programs, as a .tar.gz to unpack at the guest's root."""
    root, options, mounts = _toolchain(platform, disk)
    name = "build" + "-arm64" * (platform.architecture == "arm64") + "-el8" * platform.has_el8_toolchain
    if platform.slurm_prefix:
        name += f"-{platform.slurm}"
        mounts[platform.slurm_prefix] = platform.slurm_prefix
    work = in_chroot(f"Building oomwhy in {root.root}", root, name + "-plain" * (not libcgroup), f"""
        cmake -S /usr/src -B project -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX=/usr -DOOMWHY_WERROR=ON {options} \
            -DOOMWHY_LIBCGROUP={"ON" if libcgroup else "OFF"} -DSLURM_PREFIX={platform.slurm_prefix or ""}
        cmake --build project -j $(nproc)
        rm -rf stage
        DESTDIR=$PWD/stage cmake --install project --strip
        cmake -S /usr/src/test/programs -B programs {options} \
            -Doomwhy_DIR=$(dirname $(find $PWD/stage -name oomwhy-config.cmake))
        cmake --build programs -j $(nproc)
        DESTDIR=$PWD/stage cmake --install programs""", source, mounts)
    return host.archive(work / "stage", "usr")
