"""A release tarball builds by the docs' own commands, and its packages work on a clean machine."""
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import build, host
from harness.platforms import DEFAULT
from jobs import GATE, Site

OVERRUN = "--mem=40M dd if=/dev/zero of=/dev/null bs=80M count=1"
INSTALLED = ["bin/oomwhy-mail", "share/man/man8/oomwhy-mail.8", "share/oomwhy/oomwhy-dashboard.json",
             "share/doc/oomwhy/docs/admin/rollout.md", "share/doc/oomwhy/examples/resume.py"]
# Debian's rpm knows of no package. This one stands for a site's, with the real library and with what the spec needs.
SITE_SLURM = """
Name: slurm-ohpc
Version: 24.11
Release: 1
Summary: -
License: -
Provides: cmake = 3.31, fmt-devel, gcc-c++, libarchive-devel, libstdc++-static, make, pcre2-devel, pkgconfig
AutoReq: no
%description
%install
mkdir -p %{buildroot}/usr/lib/x86_64-linux-gnu
install /usr/lib/x86_64-linux-gnu/libslurm.so.*.0.0 %{buildroot}/usr/lib/x86_64-linux-gnu
%files
/usr/lib/*/*
"""
pytestmark = [pytest.mark.applications,
              pytest.mark.only(lambda platform: platform.name == DEFAULT, "these are the same for every release")]


def block(containing, page="README.md"):
    """The commands of the first example that has this text, less those that install from the network."""
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (host.SOURCE / page).read_text())
    return 'sudo() { "$@"; }\ndnf() { :; }\n' + next(block for block in blocks if containing in block)


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    subprocess.run(["git", "clone", "-q", host.SOURCE, directory / "clone"], check=True)
    subprocess.run(f"{block('make-tarball', 'docs/admin/install.md')}\nmv *.tar.gz ..; "
                   f"git archive --prefix=released/ -o ../released.tar {host.RELEASED}",
                   shell=True, cwd=directory / "clone", check=True)
    return directory


def from_tarball(cluster, tarball, name, script):
    return build.in_chroot(f"Building {name} from a tarball", cluster.image, name, f"""
        rm -rf */ oomwhy*; cp /usr/src/*.tar* .; export CMAKE_BUILD_PARALLEL_LEVEL=$(nproc)\n{script}""", tarball)


@pytest.fixture(scope="module")
def deb(cluster, tarball):
    work = from_tarball(cluster, tarball, "deb", block("dpkg-buildpackage").replace("sudo apt-get", ": ") + """
        lintian --fail-on error,warning /mnt/oomwhy_*.deb""")
    [package] = work.glob("oomwhy_*+slurm24.11_amd64.deb")
    return package


@pytest.fixture(scope="module")
def rpm(cluster, tarball):
    work = from_tarball(cluster, tarball, "rpm", f"""
        echo '%_dbpath /mnt/database' >.rpmmacros; echo '{SITE_SLURM}' >slurm.spec; rpmbuild -bb slurm.spec
        rpm -i --justdb --nodeps rpmbuild/RPMS/*/slurm-ohpc-*.rpm
        export LDFLAGS=-Wl,-z,now  # As on Enterprise Linux.
        {block("rpmbuild")}
        tar xf oomwhy-*.tar.gz
        rpmlint --strict -r oomwhy-*/packaging/rpmlintrc rpmbuild/RPMS/*/oomwhy-[0-9]*.rpm
        rpm -qp --requires --list rpmbuild/RPMS/*/oomwhy-[0-9]*.rpm >listing""")
    [package] = work.glob("rpmbuild/RPMS/*/oomwhy-[0-9]*.slurm24.11.x86_64.rpm")
    return package, (work / "listing").read_text()


def test_build_and_install_from_source(cluster, tarball):
    work = from_tarball(cluster, tarball, "source", f"""
        tar xf oomwhy-*.tar.gz; cd oomwhy-*/; export DESTDIR=/mnt/staged
        {block("cmake --install", "docs/admin/install.md")}
        installed=$(find /mnt/staged -name spank_oomwhy.so); ln $installed /mnt/oomwhy.mapped
        touch -d 2000-01-01 $installed; cmake --install build; stat -c %i $installed /mnt/oomwhy.mapped >/mnt/inodes
        cd build; cpack -G DEB; dpkg -f *.deb Depends >/mnt/depends""")
    assert "Building for Slurm 24.11" in (work / "log").read_text()
    assert len(set((work / "inodes").read_text().split())) == 2  # A running step keeps the file that it has mapped.
    assert "libslurm42t64 (<< 24.11.999)" in (work / "depends").read_text()


def test_packages_for_a_slurm_from_no_package(cluster, tarball):
    work = from_tarball(cluster, tarball, "unpackaged", f"""
        mkdir -p slurm/include slurm/lib; cp -r /usr/include/slurm slurm/include
        sed s/libslurm.so.42/libslurm.so.99/ /usr/lib/*/libslurm.so >slurm/lib/libslurm.so.99  # A name in no package.
        ln -s libslurm.so.99 slurm/lib/libslurm.so
        export SLURM_PREFIX=/mnt/slurm DEB_BUILD_OPTIONS="noopt parallel=$(nproc)"
        {block("dpkg-buildpackage").replace("sudo apt-get", ": ")}
        cd /mnt/oomwhy-*/obj-*; cpack -G 'DEB;RPM'
        readelf -d ../debian/oomwhy/usr/libexec/oomwhy/oomwhy-call >/mnt/links
        (dpkg -f /mnt/oomwhy_*.deb Depends; dpkg -f *.deb Depends; rpm -qp --requires *.rpm) >/mnt/needs""")
    needs = (work / "needs").read_text()
    assert needs.count("libc6") == 2 and "libc.so.6" in needs and "slurm" not in needs
    assert "[/mnt/slurm/lib]" in (work / "links").read_text()


def test_slurm_under_opt(site):
    site.root("cat >/tmp/describe-slurm", stdin=(host.SOURCE / "packaging/describe-slurm").read_bytes())

    def install(prefix):
        return f"mkdir -p {prefix}/include; cd {prefix}; cp -r /tmp/headers include/slurm; install -D $0 bin/srun\n"

    def describe(setup, variables=""):
        site.guest.write("/tmp/host.sh", f"""cp -rT /usr/include/slurm /tmp/headers
            mount -t tmpfs none /usr/include/slurm; mount -t tmpfs none /opt\n{setup}
            for what in prefix release deb-depends; do {variables} sh /tmp/describe-slurm $what 2>&1 || exit; done""")
        return site.guest.run("unshare --mount bash /tmp/host.sh").stdout
    two = install("/opt/slurm/24.11.5") + install("/opt/apps/slurm-new")
    assert describe(install("/opt/slurm") + "ln -s /opt/slurm /opt/slurm-current") == "/opt/slurm\n24.11\n"
    assert describe(two) == "error: set SLURM_PREFIX to one of these:\n/opt/apps/slurm-new\n/opt/slurm/24.11.5\n"
    assert describe(two, "PATH=/opt/apps/slurm-new/bin:$PATH") == "/opt/apps/slurm-new\n24.11\n"
    assert describe(two, "SLURM_PREFIX=/opt/slurm/24.11.5") == "/opt/slurm/24.11.5\n24.11\n"
    assert "was not found" in describe("")


def test_static_command(site, tarball):
    commands = block("OOMWHY_STATIC", "docs/admin/install.md")
    work = from_tarball(site.cluster, tarball, "static", f"tar xf oomwhy-*.tar.gz; cd oomwhy-*/\n{commands}")
    assert "warning" not in (work / "log").read_text()
    [command] = work.glob("oomwhy-*/build/cli")
    site.guest.unpack(host.archive(command, "oomwhy"), "/tmp/empty")
    log = b"java.lang.OutOfMemoryError: Java heap space\n"
    assert "[java-heap]" in site.root("chroot /tmp/empty /oomwhy log -", stdin=log)
    job = site.sbatch("--mem=100M", "/tmp/empty/oomwhy limit --unit M; /tmp/empty/oomwhy mark loading; hog 200")
    job.assert_explained("job-limit", '"loading"')
    assert job.output.startswith("100\n")
    assert "[job-limit]" in site.user(f"/tmp/empty/oomwhy {job.id}").stdout
    assert "cannot load a plugin" in site.user("/tmp/empty/oomwhy doctor").stdout


def test_each_file_compiles_alone(tmp_path):
    """In one unit with its target's other files, it could rely on what they include."""
    def errors_of(entry):
        return subprocess.run(f"{entry['command']} -fsyntax-only", shell=True, cwd=entry["directory"],
                              capture_output=True, text=True).stderr
    subprocess.run(["cmake", "-S", host.SOURCE, "-B", tmp_path, "-DCMAKE_UNITY_BUILD=OFF", "-DCMAKE_BUILD_TYPE=None",
                    "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"], check=True)
    entries = json.loads((tmp_path / "compile_commands.json").read_text())
    assert str(host.SOURCE / "cli/commands/profile.cpp") in [entry["file"] for entry in entries]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        assert "".join(pool.map(errors_of, entries)) == ""


def test_unit_tests_with_catch2_3(cluster):
    disk = cluster.image
    assert (disk.root / "usr/include/catch2/catch_test_macros.hpp").exists()
    assert "100% tests passed" in build.unit_tests(disk)


@pytest.fixture
def clean_site(cluster):
    def start():
        cluster.boot()
        cluster.configure(node="Sockets=1 CoresPerSocket=8 RealMemory=1500")
    cluster.guest.despite_emulator(start)
    yield Site(cluster)
    cluster.guest.stop()


def send(site, package):
    site.guest.unpack(host.archive(package.parent, package.name), "/tmp")
    return f"/tmp/{package.name}"


@pytest.mark.boot("")  # Last, since it leaves no guest behind.
def test_packages_on_a_clean_machine(deb, rpm, clean_site):
    site, (rpm, listing) = clean_site, rpm
    for files in site.root(f"dpkg -c {send(site, deb)}"), listing:
        assert not re.search(r"(?m)(^| \.)/etc", files)
        assert [name for name in INSTALLED if f"/usr/{name}" not in files] == []
    assert re.findall(r"(?m)^\w*slurm.*", listing) == ["libslurm.so.42()(64bit)"]
    site.root(f"apt-get install -y /tmp/{deb.name}")
    assert site.srun(OVERRUN).codes == []
    assert site.root(block("doctor --live"), timeout=240).endswith("0 problems\n")
    site.srun(OVERRUN).assert_explained("job-limit", '"dd"')
    assert "libslurm42t64 (<< 24.11.999)" in site.root("dpkg -s oomwhy")
    version = site.root("oomwhy --version").split()[1]
    assert deb.name.startswith(f"oomwhy_{version}+") and rpm.name.startswith(f"oomwhy-{version}-")
    assert site.root(". /usr/share/bash-completion/completions/oomwhy; COMP_WORDS=(oomwhy list --i); COMP_CWORD=2; "
                     "_oomwhy; echo $COMPREPLY; ls /usr/share/man/man8/spank_oomwhy.8*").startswith("--indices\n")

    site.root("dpkg --purge oomwhy")
    assert site.srun(OVERRUN).codes == []
    site.root(f"""rpm --nodeps -i {send(site, rpm)}; cd /etc/slurm; mkdir -p plugstack.conf.d
        echo 'include /etc/slurm/plugstack.conf.d/*.conf' >plugstack.conf
        {block("ln -s", "docs/admin/install.md")}""")
    site.srun(OVERRUN).assert_explained("job-limit", '"dd"')
    assert site.root("oomwhy doctor").endswith("0 problems\n")


@pytest.fixture(scope="module")
def released_deb(cluster, tarball):
    work = from_tarball(cluster, tarball, "released", f"""tar xf released.tar; cd released
        cmake -B build -DCMAKE_INSTALL_PREFIX=/usr -DCMAKE_BUILD_TYPE=None {build.RELEASED_OPTIONS}
        cmake --build build; cd build; cpack -G DEB""")
    [package] = work.glob("released/build/oomwhy_0.3.0*.deb")
    return package


@pytest.mark.boot("")
def test_upgrade_from_the_last_release_while_jobs_run(deb, released_deb, clean_site):
    site = clean_site
    site.root(f"""dpkg -i {send(site, released_deb)}
        sed '/^optional/s,$, log=/var/log/oomwhy.jsonl,' /usr/share/oomwhy/plugstack.conf.example \\
            >/etc/slurm/plugstack.conf; mkfifo -m 666 ~demo/gate""")
    configuration = site.root("cat /etc/slurm/plugstack.conf")
    before = site.srun(OVERRUN)
    healthy = site.sbatch("--mem=40M", "echo started; until [ -e go ]; do sleep 1; done; srun true")
    healthy.wait_for_output("started")
    killed = site.sbatch("--mem=40M", f"{GATE}; {OVERRUN.split(' ', 1)[1]}")
    site.at_gate()
    site.root(f"apt-get install -y {send(site, deb)}; touch ~demo/go")
    site.open_gate()

    killed.assert_explained("job-limit")
    healthy.assert_silent()
    assert healthy.state == "COMPLETED" and "segfault" not in site.kernel_log
    site.srun(OVERRUN).assert_explained("job-limit", "an estimate")
    assert "[job-limit]" in site.user(f"oomwhy {before.id}").stdout
    assert site.root("cat /etc/slurm/plugstack.conf") == configuration
    assert site.root("grep -c job-limit /var/log/oomwhy.jsonl") == "3\n"
