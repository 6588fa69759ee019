"""Compiles the project for a guest, in a chroot of the guest's root, at native speed."""
from __future__ import annotations

import hashlib
import os
from pathlib import Path

from . import host
from .image import Image

_ENTER = ('mount --bind -o ro "$1" "$3/usr/src" && mount --bind "$2" "$3/mnt" && mount --rbind /dev "$3/dev" && '
          'mount -t proc proc "$3/proc" && exec chroot --userspec="$4" "$3" '
          'env -i PATH=/usr/bin:/bin LANG=C.UTF-8 HOME=/mnt sh -ec "cd /mnt; $5"')


def in_chroot(what: str, image: Image, name: str, script: str, source: Path = host.SOURCE) -> Path:
    """Runs `script` with the source at /usr/src, in a directory of the cache, which it returns."""
    checkout = hashlib.sha256(bytes(source)).hexdigest()[:8]
    work = image.directory / f"{name}-{checkout}"
    work.mkdir(exist_ok=True)
    with host.locked(f"{image.directory.name}-{name}"):
        host.run_logged(what, host.as_root(["unshare", "--mount", "sh", "-c", _ENTER, "-", source, work, image.root,
                                            f"{os.getuid()}:{os.getgid()}", script]), work / "log")
    return work


def unit_tests(image: Image) -> str:
    """Builds and runs the unit tests with the guest's own compiler and Catch2, and returns what was printed."""
    work = in_chroot(f"Running the unit tests in {image.root}", image, "build", """
        cmake -S /usr/src -B project -DBUILD_TESTING=ON -DOOMWHY_WERROR=ON \
            -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
        cmake --build project -j $(nproc)
        cd project
        ctest --output-on-failure""")
    return (work / "log").read_text()


def payload(image: Image, *, libcgroup: bool = True, source: Path = host.SOURCE) -> bytes:
    """The installed project and the tests' programs, as a tar archive to unpack at the guest's root."""
    work = in_chroot(f"Building oomwhy in {image.root}", image, "build" if libcgroup else "build-plain", f"""
        cmake -S /usr/src -B project -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX=/usr -DOOMWHY_WERROR=ON \
            -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 \
            -DOOMWHY_LIBCGROUP={"ON" if libcgroup else "OFF"}
        cmake --build project -j $(nproc)
        rm -rf stage
        DESTDIR=$PWD/stage cmake --install project --strip
        cmake -S /usr/src/test/programs -B programs -DCMAKE_PREFIX_PATH=$PWD/stage/usr
        cmake --build programs -j $(nproc)
        DESTDIR=$PWD/stage cmake --install programs
        tar -C stage --owner=0 --group=0 --mode=go-w,a+rX -czf payload.tar.gz usr""", source)
    return (work / "payload.tar.gz").read_bytes()
