"""A clone builds by the README's commands, and its packages work on a clean machine."""
import re
import subprocess

import pytest
from harness import build, host
from harness.platforms import DEFAULT
from jobs import GATE, Site

OVERRUN = "--mem=40M dd if=/dev/zero of=/dev/null bs=80M count=1"
pytestmark = pytest.mark.only(lambda platform: platform.name == DEFAULT, "these are the same for every release")


def readme_block(containing):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (host.SOURCE / "README.md").read_text())
    return 'sudo() { "$@"; }\n' + next(block for block in blocks if containing in block)


@pytest.fixture(scope="module")
def built_clone(cluster, tmp_path_factory):
    clone = tmp_path_factory.mktemp("clone")
    subprocess.run(["git", "clone", "-q", host.SOURCE.as_uri(), clone], check=True)
    work = build.in_chroot("Building packages from a clone", cluster.image, "clone", f"""
        cp -r /usr/src oomwhy; cd oomwhy; export CMAKE_BUILD_PARALLEL_LEVEL=$(nproc)
        {readme_block("cpack")}
        DESTDIR=/mnt/staged cmake --install build
        installed=$(find /mnt/staged -name spank_oomwhy.so); ln $installed /mnt/mapped; touch -d 2000-01-01 $installed
        DESTDIR=/mnt/staged cmake --install build; stat -c %i $installed /mnt/mapped >/mnt/inodes
        (cd build; cpack -G RPM; rpm -qp --requires --list --scripts *.rpm >/mnt/rpm.txt)""", source=clone)
    yield work
    subprocess.run(["rm", "-rf", work], check=True)


def test_build_from_a_clone(built_clone):
    assert "Building for Slurm 24.11" in (built_clone / "log").read_text()
    assert (built_clone / "staged/usr/lib/x86_64-linux-gnu/slurm/spank_oomwhy.so").is_file()
    rpm = (built_clone / "rpm.txt").read_text()
    for expected in ("slurm >= 24.11\n", "slurm < 24.11.999\n", "/slurm/spank_oomwhy.so", "/man1/oomwhy.1"):
        assert expected in rpm
    assert "/etc" not in rpm


@pytest.mark.boot("")  # Last, since it leaves no guest behind.
def test_packages_on_a_clean_machine(cluster, built_clone):
    [rpm] = built_clone.glob("oomwhy/build/oomwhy-*.slurm24.11*.rpm")
    [deb] = built_clone.glob("oomwhy/build/oomwhy_*+slurm24.11_amd64.deb")
    cluster.boot()
    try:
        cluster.configure(node="Sockets=1 CoresPerSocket=8 RealMemory=1500")
        site = Site(cluster)
        site.root(f"mkdir /tmp/build; cat >/tmp/build/{deb.name}", stdin=deb.read_bytes())
        assert "/etc" not in site.root(f"dpkg -c /tmp/build/{deb.name}")
        steps = site.root("cd /tmp\n" + readme_block("doctor --live"), timeout=240)
        assert steps.endswith("0 problems\n")
        site.srun(OVERRUN).assert_explained("job-limit", '"dd"')
        assert "slurm-wlm-basic-plugins (<< 24.11.999)" in site.root("dpkg -s oomwhy")
        assert site.root(". /usr/share/bash-completion/completions/oomwhy; COMP_WORDS=(oomwhy list --i); COMP_CWORD=2; "
                         "_oomwhy; echo $COMPREPLY; ls /usr/share/man/man8/spank_oomwhy.8").startswith("--indices\n")

        site.root("dpkg --purge oomwhy")
        assert site.srun(OVERRUN).codes == []
        # rpm does not know of Debian's packages.
        site.root("cat >/tmp/oomwhy.rpm; rpm --nodeps -i /tmp/oomwhy.rpm", stdin=rpm.read_bytes())
        site.srun(OVERRUN).assert_explained("job-limit", '"dd"')
    finally:
        cluster.guest.stop()


def test_upgrade_while_a_job_runs(site, built_clone):
    """Each documented way gives the plugin's path a new file, and leaves the mapped one alone."""
    [deb] = built_clone.glob("oomwhy/build/oomwhy_*_amd64.deb")
    assert len(set((built_clone / "inodes").read_text().split())) == 2
    job = site.sbatch("--mem=40M", f"{GATE}; hog 80")
    site.at_gate()
    site.root("cat >/tmp/new.deb; dpkg -i /tmp/new.deb; dpkg -i /tmp/new.deb", stdin=deb.read_bytes())
    site.open_gate()
    job.assert_explained("job-limit")
    site.root("dpkg --purge oomwhy")
    site.cluster.install()


def test_unit_tests_with_catch2_3(cluster):
    disk = cluster.image
    assert (disk.root / "usr/include/catch2/catch_test_macros.hpp").exists()
    assert "100% tests passed" in build.unit_tests(disk)
