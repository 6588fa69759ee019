"""Slurm in a guest, configured from the project's example files."""
from __future__ import annotations

import contextlib
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Iterator, Mapping

from . import build, host, image
from .guest import Guest
from .platforms import Platform

Settings = Mapping[str, "str | None"]
SITE = {
    "ClusterName": "guest", "SlurmctldHost": "guest", "SlurmUser": "slurm", "AccountingStorageHost": "guest",
    "StateSaveLocation": "/var/spool/slurmctld", "SlurmctldPidFile": "/var/spool/slurmctld/slurmctld.pid",
    "SlurmctldLogFile": "/var/log/slurm/slurmctld.log", "SlurmdLogFile": "/var/log/slurm/slurmd-%n.log",
    "SlurmdSpoolDir": "/var/spool/slurmd-%n", "SlurmdPidFile": "/run/slurmd-%n.pid", "MailProg": "/bin/true",
    "SlurmdParameters": "config_overrides", "ReturnToService": "2", "KillWait": "2", "MpiDefault": "none",
    "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0,sched_interval=1",
}
NODE = "Sockets=1 CoresPerSocket=8 ThreadsPerCore=1 RealMemory=8000"
PLUGSTACK = "/etc/slurm/plugstack.conf"
_APPLIED = "/run/applied-configuration"


def _edited(example: str, changes: Settings) -> str:
    """An example file with some settings changed, added, or removed (None)."""
    kept = [line for line in (host.SOURCE / example).read_text().splitlines() if line.split("=")[0] not in changes]
    return "\n".join(kept + [f"{key}={value}" for key, value in changes.items() if value is not None]) + "\n"


class Cluster:
    def __init__(self, platform: Platform, *, name: str = "", libcgroup: bool = True, applications: bool = False,
                 source: Path = host.SOURCE) -> None:
        """`source` is the checkout that gets installed."""
        self.platform = platform
        self.applications = applications
        self.source = source
        self.libcgroup = libcgroup
        self._plugstack_example = ""
        self.guest = Guest(host.CACHE / "guests" / (name or os.environ.get("OOMWHY_GUEST") or platform.name))

    @property
    def image(self) -> image.Image:
        return image.ensure(self.platform.suite, self.platform.architecture, applications=self.applications)

    def boot(self, kernel_arguments: str = "", gib: int = 2) -> None:
        """Brings up a clean guest with accounting, and without oomwhy."""
        disk = self.image
        host.say(f"Booting a guest with Slurm {self.platform.slurm} and cgroup v{self.platform.cgroup}")
        hierarchy = f"systemd.unified_cgroup_hierarchy={self.platform.cgroup - 1}"
        self.guest.boot(self.platform, disk, f"{hierarchy} {kernel_arguments}", gib)
        if prefix := self.platform.slurm_prefix:
            self.guest.unpack(host.archive(prefix, "bin", "sbin", "lib", "include"), str(prefix))
            self.guest.check(f"ln -sf {prefix}/bin/* /usr/bin; ln -sf {prefix}/sbin/* /usr/sbin")
        if prefix := self.platform.controller_prefix:
            self.guest.unpack(host.archive(prefix, "sbin", "lib"), str(prefix))
            self.guest.check(f"ln -sf {prefix}/sbin/{{slurmctld,slurmdbd}} /usr/sbin")
        host.say("Starting munge, MariaDB and slurmdbd")
        self.guest.check("install /dev/stdin /usr/local/sbin/slurm-services",
                         stdin=(Path(__file__).parent / "slurm-services").read_bytes())
        self.guest.check("ip addr add 127.0.0.2/8 dev lo; slurm-services start", timeout=300)

    def _install(self, payload: bytes) -> None:
        self.guest.unpack(payload)
        self._plugstack_example = self.guest.check("ldconfig; cat /usr/share/oomwhy/plugstack.conf.example")
        self.set_plugstack()

    def set_plugstack(self, arguments: str = "", *, keyword: str = "optional") -> None:
        self.guest.write(PLUGSTACK, re.sub(r"(?m)^optional (.*)$", lambda line: f"{keyword} {line[1]} {arguments}",
                                           self._plugstack_example))

    def configure(self, slurm: Settings | None = None, cgroup: Settings | None = None, *,
                  nodes: int = 2, node: str = NODE) -> None:
        """Runs Slurm with the example files and these changes. It restarts only if something differs."""
        release: Settings = {"AccountingStoreFlags": None} if self.platform.slurm == "20.11" else {}
        names = [f"n{number}" for number in range(1, nodes + 1)]
        slurm_conf = _edited("slurm.conf.example", {**SITE, **release, **(slurm or {})})
        for name in names:
            slurm_conf += f"NodeName={name} NodeHostname=guest Port={17000 + int(name[1:])} {node}\n"
        slurm_conf += "PartitionName=main Nodes=ALL Default=YES\n"
        cgroup_conf = _edited("etc/cgroup.conf.example", cgroup or {})
        wanted = json.dumps([slurm_conf, cgroup_conf])
        if self.guest.run(f"cat {_APPLIED}").stdout != wanted:
            self.guest.write("/etc/slurm/slurm.conf", slurm_conf)
            self.guest.write("/etc/slurm/cgroup.conf", cgroup_conf)
            self.guest.check(f"rm -f {_APPLIED}; slurm-services restart {' '.join(names)}", timeout=180)
            self.guest.write(_APPLIED, wanted)

    def up(self, kernel_arguments: str = "", gib: int = 2) -> None:
        """Boots unless the guest is up already, and installs the checkout as it is now."""
        # The kernel patches itself at boot, and again when Slurm makes its first cgroups.
        self.guest.despite_emulator(lambda: self._up(kernel_arguments, gib))

    def _up(self, kernel_arguments: str, gib: int) -> None:
        with ThreadPoolExecutor(1) as beside:
            payload = beside.submit(build.payload, self.platform, self.image, libcgroup=self.libcgroup,
                                    source=self.source)
            if not self.guest.is_up():
                self.boot(kernel_arguments, gib)
        self._install(payload.result())
        self.configure()

    @contextlib.contextmanager
    def running(self, gib: int = 2) -> Iterator[None]:
        """Uses the guest that `scripts/cluster up` left running, or else boots one and stops it afterwards."""
        was_up = self.guest.is_up()
        try:
            self.up(gib=gib)
            yield
        finally:
            if not was_up:
                self.guest.stop()
