"""A Debian root with Slurm and the build tools, and the disk made from it."""
from __future__ import annotations

import hashlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import host

HERE = Path(__file__).parent
CLUSTER = """
    slurmd slurmctld slurmdbd slurm-client slurm-wlm-basic-plugins munge mariadb-server
    systemd-sysv dbus udev kmod initramfs-tools zstd iproute2 procps mount python3 numactl libcgroup-dev
    libslurm-dev libarchive-dev libpcre2-dev
""".split()
BY_ARCHITECTURE = {
    "amd64": """linux-image-cloud-amd64 g++ make cmake ccache pkg-config libfmt-dev catch2 logrotate
                default-jre-headless bsd-mailx dma""".split(),
    # Nothing is compiled in this root: that would be emulated.
    "arm64": ["linux-image-cloud-arm64", "linux-image-arm64-16k"],
}
# Real programs, for the tests and the benchmark that need more than `hog`. They double an image's size.
APPLICATIONS = """
    python3-numpy python3-pandas r-base-core default-jdk-headless golang-go gfortran samtools xz-utils nodejs
    openmpi-bin libopenmpi-dev nfs-kernel-server snakemake
""".split()
# What makes and checks packages, and compiles for ARM. One suite's image with applications has these too.
TOOLS_SUITE = "trixie"
TOOLS = "build-essential debhelper lintian file rpm elfutils rpmlint g++-aarch64-linux-gnu".split()
# MariaDB's package runs its server, which reserves 8 TiB if it can. qemu-user's tables for that fill the host.
INSTALL_UNDER: dict[str, list[str]] = {"amd64": [], "arm64": ["prlimit", f"--as={4 << 30}"]}


@dataclass(frozen=True)
class Image:
    directory: Path

    @property
    def root(self) -> Path:
        return self.directory / "root"

    @property
    def disk(self) -> Path:
        return self.directory / "disk.raw"

    def boot_file(self, name: str, kernel_flavour: str) -> Path:
        """The "vmlinuz" or the "initrd.img"."""
        [path] = self.directory.glob(f"{name}-*[0-9]-{kernel_flavour}")
        return path


def _debian_mirror() -> list[str]:
    """The mirror that this machine's apt uses; none on Ubuntu, where mmdebstrap's default serves."""
    listed = subprocess.run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"],
                            capture_output=True, text=True, check=True)
    return listed.stdout.split()[:1]


def _make_root(suite: str, architecture: str, packages: list[str], image: Image) -> None:
    if architecture == "arm64":  # Its packages' scripts run under emulation, which only systemd would turn on.
        subprocess.run([host.SOURCE / "scripts/install-tools", "arm"], check=True)
        subprocess.run(host.as_root(["update-binfmts", "--enable", "qemu-aarch64"]), check=True)
    small_initrd = ('mkdir -p "$1/etc/initramfs-tools/conf.d" "$1/usr/share/initramfs-tools/modules.d" && '
                    'echo MODULES=list >"$1/etc/initramfs-tools/conf.d/small" && '
                    'printf "virtio_pci\\nvirtio_blk\\next4\\n" >"$1/usr/share/initramfs-tools/modules.d/small"')
    host.run_logged(f"Installing Debian {suite} with Slurm into {image.root} (once, a few minutes)", host.as_root([
        *INSTALL_UNDER[architecture], "mmdebstrap", "--mode=root", "--variant=apt", f"--architectures={architecture}",
        f"--include={','.join(packages)}",
        "--keyring=/usr/share/keyrings/debian-archive-keyring.gpg",
        # A mirror's copy of the testing suite goes stale in a week. Signatures are still checked.
        '--aptopt=Acquire::Check-Valid-Until "false"',
        "--dpkgopt=force-unsafe-io", "--dpkgopt=path-exclude=/usr/share/doc/*/changelog*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
        f"--setup-hook={small_initrd}", f"--customize-hook={HERE / 'customize-root'}",
        suite, image.root, *_debian_mirror()]), image.directory / "root.log")


def _make_disk(image: Image) -> None:
    script = ('mkfs.ext4 -q -F -O ^has_journal -d root disk.tmp 12G && cp root/boot/vmlinuz-* root/boot/initrd.img-* . '
              f'&& chown {os.getuid()} disk.tmp vmlinuz-* initrd.img-* && mv disk.tmp disk.raw')
    host.run_logged("Making the guest's disk", host.as_root(["env", "-C", image.directory, "sh", "-c", script]),
                    image.directory / "disk.log")


def ensure(suite: str, architecture: str = "amd64", *, applications: bool = False) -> Image:
    """Returns the cached image of a Debian suite, and makes it first if its recipe has changed."""
    packages = CLUSTER + BY_ARCHITECTURE[architecture] + ["slurm-wlm-mysql-plugin"] * (suite != "bullseye")
    if applications:
        packages += APPLICATIONS + TOOLS * (suite == TOOLS_SUITE)
    name = f"{suite}-{architecture}{'-applications' * applications}"
    recipe = (" ".join(INSTALL_UNDER[architecture] + packages) + (HERE / "customize-root").read_text()
              + (HERE / "agent.py").read_text())
    image = Image(host.CACHE / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:10]}")
    with host.locked(name):
        if not image.disk.exists():
            for outdated in host.CACHE.glob(f"{name}-" + "[0-9a-f]" * 10):
                subprocess.run(host.as_root(["rm", "-rf", "--one-file-system", outdated]), check=True)
            image.directory.mkdir(parents=True)
            _make_root(suite, architecture, packages, image)
            _make_disk(image)
    return image
