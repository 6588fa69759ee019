"""A Debian root with Slurm and the build tools, and the disk made from it."""
from __future__ import annotations

import hashlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import host

HERE = Path(__file__).parent
PACKAGES = """
    slurmd slurmctld slurmdbd slurm-client slurm-wlm-basic-plugins munge mariadb-server
    systemd-sysv dbus udev kmod linux-image-cloud-amd64 initramfs-tools zstd iproute2 procps mount
    g++ make cmake pkg-config libslurm-dev libcgroup-dev libfmt-dev catch2 dpkg-dev file rpm
    python3 numactl logrotate default-jre-headless
""".split()
# Real programs, for the tests and the benchmark that need more than `hog`. They double an image's size.
APPLICATIONS = """
    python3-numpy python3-pandas r-base-core default-jdk-headless golang-go gfortran samtools xz-utils nodejs
    openmpi-bin libopenmpi-dev nfs-kernel-server snakemake
""".split()


@dataclass(frozen=True)
class Image:
    directory: Path

    @property
    def root(self) -> Path:
        return self.directory / "root"

    @property
    def disk(self) -> Path:
        return self.directory / "disk.raw"

    @property
    def kernel(self) -> Path:
        return self.directory / "vmlinuz"

    @property
    def initrd(self) -> Path:
        return self.directory / "initrd.img"


def _debian_mirror() -> list[str]:
    """The mirror that this machine's apt uses; none on Ubuntu, where mmdebstrap's default serves."""
    listed = subprocess.run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"],
                            capture_output=True, text=True, check=True)
    return listed.stdout.split()[:1]


def _make_root(suite: str, packages: list[str], image: Image) -> None:
    small_initrd = ('mkdir -p "$1/etc/initramfs-tools/conf.d" "$1/usr/share/initramfs-tools/modules.d" && '
                    'echo MODULES=list >"$1/etc/initramfs-tools/conf.d/small" && '
                    'printf "virtio_pci\\nvirtio_blk\\next4\\n" >"$1/usr/share/initramfs-tools/modules.d/small"')
    host.run_logged(f"Installing Debian {suite} with Slurm into {image.root} (once, about 2 minutes)", host.as_root([
        "mmdebstrap", "--mode=root", "--variant=apt", "--architectures=amd64", f"--include={','.join(packages)}",
        "--keyring=/usr/share/keyrings/debian-archive-keyring.gpg",
        # A mirror's copy of the testing suite goes stale in a week. Signatures are still checked.
        '--aptopt=Acquire::Check-Valid-Until "false"',
        "--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*/changelog*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        f"--setup-hook={small_initrd}", f"--customize-hook={HERE / 'customize-root'}",
        suite, image.root, *_debian_mirror()]), image.directory / "root.log")


def _make_disk(image: Image) -> None:
    script = ('mkfs.ext4 -q -F -O ^has_journal -d root disk.tmp 12G && cp root/boot/vmlinuz-* vmlinuz && '
              f'cp root/boot/initrd.img-* initrd.img && chown {os.getuid()} disk.tmp vmlinuz initrd.img && '
              'mv disk.tmp disk.raw')
    host.run_logged("Making the guest's disk", host.as_root(["env", "-C", image.directory, "sh", "-c", script]),
                    image.directory / "disk.log")


def ensure(suite: str, *, applications: bool = False) -> Image:
    """Returns the cached image of a Debian suite, and makes it first if its recipe has changed."""
    packages = PACKAGES + ([] if suite == "bullseye" else ["slurm-wlm-mysql-plugin"]) + APPLICATIONS * applications
    name = f"{suite}-applications" if applications else suite
    recipe = " ".join(packages) + (HERE / "customize-root").read_text() + (HERE / "agent.py").read_text()
    image = Image(host.CACHE / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:10]}")
    with host.locked(name):
        if not image.disk.exists():
            for outdated in host.CACHE.glob(f"{name}-" + "[0-9a-f]" * 10):
                subprocess.run(host.as_root(["rm", "-rf", "--one-file-system", outdated]), check=True)
            image.directory.mkdir(parents=True)
            _make_root(suite, packages, image)
            _make_disk(image)
    return image
