"""A QEMU guest with no network, driven through a virtio serial port."""
from __future__ import annotations

import base64
import fcntl
import json
import os
import shlex
import signal
import socket
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from . import host
from .image import Image
from .platforms import Platform

KVM_BOOT_SECONDS = 20
BOOT_SECONDS = 300
# With norandmaps the emulator can reuse the code that it has translated, which halves the time of a command.
# With panic=-1 a panic ends QEMU, so nothing waits for a guest that is dead.
KERNEL_ARGUMENTS = ("root=/dev/vda rw loglevel=1 norandmaps mitigations=off fsck.mode=skip audit=0 apparmor=0 "
                    "init_on_alloc=0 numa_balancing=disable transparent_hugepage=madvise log_buf_len=4M panic=-1")
# The emulator and the console.
MACHINES = {"amd64": ("qemu-system-x86_64 -cpu Nehalem", "ttyS0"),
            "arm64": ("qemu-system-aarch64 -machine virt -cpu neoverse-n1", "ttyAMA0")}


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str
    seconds: float


class Guest:
    """The guest whose sockets are in `directory`. It may have been started by another process."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._channel: socket.socket | None = None
        self._received = b""

    def _pid(self) -> int | None:
        try:
            pid = int((self.directory / "pid").read_text())
            command = Path(f"/proc/{pid}/cmdline").read_bytes()
        except (OSError, ValueError):
            return None
        return pid if bytes(self.directory / "pid") in command else None

    def is_up(self) -> bool:
        return self._pid() is not None

    def boot(self, platform: Platform, image: Image, kernel_arguments: str, gib: int) -> None:
        # Nested virtualisation can offer /dev/kvm and yet not run a kernel, so the boot itself is the test.
        kvm_failed = host.CACHE / "kvm-failed"
        if platform.architecture == "amd64" and os.access("/dev/kvm", os.R_OK | os.W_OK) and not kvm_failed.exists():
            try:
                return self._boot(platform, image, kernel_arguments, gib, "kvm", KVM_BOOT_SECONDS)
            except (host.HarnessError, subprocess.CalledProcessError):
                host.say(f"KVM does not work here: using software emulation until {kvm_failed} is removed")
                kvm_failed.touch()
        self._boot(platform, image, kernel_arguments, gib, "tcg", BOOT_SECONDS)

    def despite_emulator(self, start: Callable[[], None]) -> None:
        """Before 8.1, QEMU can run a stale translation of code that the other CPU has just patched."""
        try:
            start()
        except host.HarnessError:
            console = self.directory / "console.log"
            if not console.exists() or b"int3: 0000" not in console.read_bytes():
                raise
            host.say("The emulator ran a breakpoint that the kernel had removed: booting again")
            self.stop()
            start()

    def _boot(self, platform: Platform, image: Image, kernel_arguments: str, gib: int, accelerator: str,
              seconds: int) -> None:
        self.stop()
        self.directory.mkdir(parents=True, exist_ok=True)
        emulator, console = MACHINES[platform.architecture]
        kernel = ["-kernel", str(platform.kernel_file)] if platform.kernel_file else [
            "-kernel", str(image.boot_file("vmlinuz", platform.kernel_flavour)),
            "-initrd", str(image.boot_file("initrd.img", platform.kernel_flavour))]
        command = [
            *emulator.split(), "-accel", accelerator, "-smp", "2", "-m", f"{gib}G",
            "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-daemonize",
            "-pidfile", str(self.directory / "pid"), "-serial", f"file:{self.directory}/console.log",
            *kernel, "-append", f"{KERNEL_ARGUMENTS} console={console} {kernel_arguments}",
            "-drive", f"file={image.disk},format=raw,if=virtio,snapshot=on,cache=unsafe",
            "-device", "virtio-rng-pci", "-device", "virtio-serial-pci",
            "-chardev", f"socket,id=agent,path={self.directory}/agent,server=on,wait=off",
            "-device", "virtserialport,chardev=agent,name=agent",
            "-chardev", f"socket,id=shell,path={self.directory}/shell,server=on,wait=off",
            "-device", "virtconsole,chardev=shell",
            # A small second NUMA node, which can run out alone.
            "-object", f"memory-backend-ram,id=main,size={gib * 1024 - 128}M",
            "-numa", "node,memdev=main,cpus=0-1",
            "-object", "memory-backend-ram,id=small,size=128M", "-numa", "node,memdev=small"]
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
        try:
            self._request("true", b"", 1, patience=seconds)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        self.disconnect()
        pid = self._pid()
        if pid is not None:
            with open(self.directory / "pid", "r+") as pid_file:
                os.kill(pid, signal.SIGKILL)
                fcntl.lockf(pid_file, fcntl.LOCK_EX)  # QEMU holds this to the last, and no other starts until then.

    def disconnect(self) -> None:
        if self._channel is not None:
            self._channel.close()
        self._channel, self._received = None, b""

    def connect(self, port: str) -> socket.socket:
        channel = socket.socket(socket.AF_UNIX)
        channel.connect(str(self.directory / port))
        return channel

    def _request(self, command: str, stdin: bytes, timeout: float, patience: float) -> Result:
        request = {"id": uuid.uuid4().hex, "command": command, "timeout": timeout,
                   "stdin": base64.b64encode(stdin).decode()}
        try:
            self._channel = self._channel or self.connect("agent")
            self._channel.settimeout(patience)
            self._channel.sendall(json.dumps(request).encode() + b"\n")
            while True:
                while b"\n" not in self._received:
                    data = self._channel.recv(1 << 20)
                    if not data:
                        raise ConnectionResetError("the guest has gone")
                    self._received += data
                line, self._received = self._received.split(b"\n", 1)
                if str(request["id"]).encode() in line:  # Other lines answer a client that was interrupted.
                    break
        except OSError as error:
            self.disconnect()
            console = host.end_of(self.directory / "console.log")  # A panic is there, and the next boot overwrites it.
            raise host.HarnessError(f"no answer to {command!r}: {error}; {console}") from error
        reply = json.loads(line)
        out, err = (base64.b64decode(reply[stream]).decode(errors="replace") for stream in ("stdout", "stderr"))
        return Result(reply["status"], out, err, reply["seconds"])

    def run(self, command: str, *, user: str = "root", stdin: bytes = b"", timeout: float = 120) -> Result:
        """Runs a bash command. Status 124 means that it was ended at the timeout."""
        if user != "root":
            command = (f"cd ~{user} && HOME=$PWD USER={user} exec setpriv --reuid {user} --regid {user} --clear-groups "
                       f"bash -c {shlex.quote(command)}")
        return self._request(command, stdin, timeout, patience=timeout + 60)

    def check(self, command: str, *, user: str = "root", stdin: bytes = b"", timeout: float = 120) -> str:
        result = self.run(f"set -e\n{command}", user=user, stdin=stdin, timeout=timeout)
        if result.status != 0:
            raise host.HarnessError(f"{command!r} ended with {result.status}:\n{result.stdout}{result.stderr}")
        return result.stdout

    def unpack(self, archive: bytes, directory: str = "/") -> None:
        """Of a .tar.gz. It goes in pieces, since the agent holds each request whole."""
        piece = 4 << 20
        for start in range(0, len(archive), piece):
            self.check("cat >>/var/tmp/archive", stdin=archive[start:start + piece])
        self.check(f"mkdir -p {directory}; tar -C {directory} --no-overwrite-dir -xzmf /var/tmp/archive; "
                   "rm /var/tmp/archive")

    def write(self, path: str, text: str, *, user: str = "root") -> None:
        self.check(f"cat >{shlex.quote(path)}", user=user, stdin=text.encode())
