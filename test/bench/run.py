"""Runs the benchmark and prints its table. scripts/bench runs this."""
from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Iterator

from harness import build, host
from harness.cluster import Cluster
from harness.platforms import DEFAULT, PLATFORMS

USUAL = ["launch", "rpcs", "kills", "idle", "warning", "sampling", "streaming", "noise", "memory", "latency",
         "hooks", "library", "native", "aged", "profile", "mail"]
HARM = ["tmpfs", "storms", "thrash"]  # These matter on 26.05.
HERE = Path(__file__).parent
CGROUPS = Path("/sys/fs/cgroup")


def aged(cluster: Cluster) -> str:
    """What sampling costs after ten minutes. An emulator's figure is several times too high, and unsteady."""
    seconds = 150
    work = build.in_chroot("Sampling for twelve minutes outside the guest", cluster.image, "aged", f"""
        cmake -S /usr/src -B project
        cmake --build project -j $(nproc) --target sample_bench
        rm -rf step; mkdir step; cd step
        ../project/test/sample_bench 1000 600 {seconds} >../figures""", mounts={CGROUPS: CGROUPS})
    nanoseconds, wake_ups = map(int, (work / "figures").read_text().split())
    percent = nanoseconds / seconds / 1e7
    return (f"| CPU for sampling after ten minutes, with 1,000 processes | | | {percent:.4f}% of a core, "
            f"{wake_ups} wake-ups in {seconds} s | 0.01% | {'met' if wake_ups and percent < 0.01 else 'MISSED'} |\n")


def profile(cluster: Cluster) -> str:
    work = build.in_chroot("Measuring profiles outside the guest", cluster.image, "aged", """
        cmake -S /usr/src -B project
        cmake --build project -j $(nproc) --target sample_bench profile_simulation oomwhy_command
        python3 /usr/src/test/bench/profiles.py project >figures""", mounts={CGROUPS: CGROUPS})
    return (work / "figures").read_text()


def mail(cluster: Cluster) -> str:
    cluster.configure({"MailProg": "/usr/local/sbin/slurm-mail", "AuthInfo": "cred_expire=7"})
    return cluster.guest.check("python3 -", stdin=(HERE / "mail_load.py").read_bytes(), timeout=1500)


def install_last_release(cluster: Cluster) -> None:
    """Its plugin and its watcher, beside this checkout's."""
    source = host.CACHE / f"source-{host.RELEASED}"
    source.mkdir(exist_ok=True)
    subprocess.run(f"git archive {host.RELEASED} | tar -x -C {shlex.quote(str(source))}", shell=True, check=True,
                   cwd=host.SOURCE)
    work = build.in_chroot("Building the last release", cluster.image, "released", f"""
        cmake -S /usr/src -B project -DCMAKE_INSTALL_PREFIX=/opt/released \
            -DCMAKE_INSTALL_LIBDIR=lib {build.RELEASED_OPTIONS}
        cmake --build project -j $(nproc)
        DESTDIR=$PWD/stage cmake --install project --strip""", source)
    cluster.guest.unpack(host.archive(work / "stage", "opt"))


def cost(cluster: Cluster, names: list[str]) -> Iterator[str]:
    with cluster.running():
        install_last_release(cluster)
        yield "| | Stock | 0.3.0 | With oomwhy | Target | |\n|---|---|---|---|---|---|\n"
        for name in names:
            if name == "native":
                work = build.in_chroot("Measuring outside the guest", cluster.image, "build",
                                       "python3 /usr/src/test/bench/native.py /mnt/stage/usr")
                yield (work / "log").read_text()
            elif name == "aged":
                yield aged(cluster)
            elif name == "profile":
                yield profile(cluster)
            elif name == "mail":
                yield mail(cluster)
            else:
                # Slurm's own accounting reads every task at each one's exit, which takes minutes with 200.
                cluster.configure({"JobAcctGatherType": None} if name in ("hooks", "sampling") else
                                  {"AuthInfo": "cred_expire=7"})
                yield cluster.guest.check(f"python3 - {name}", stdin=(HERE / "in_guest.py").read_bytes(), timeout=1500)


def in_background(cluster: Cluster, script: str, arguments: list[str]) -> Iterator[str]:
    """The output of a long script in the guest, as it comes."""
    cluster.guest.write("/tmp/bench.py", (HERE / script).read_text())
    cluster.guest.check(f": >/tmp/bench.out; (python3 /tmp/bench.py {shlex.join(arguments)} || echo MISSED: it failed; "
                        "echo END) >/tmp/bench.out 2>&1 &")
    shown = ""
    while not shown.endswith("END\n"):
        time.sleep(5)
        output = cluster.guest.check("cat /tmp/bench.out")
        yield output[len(shown):].removesuffix("END\n")
        shown = output


def advice(cluster: Cluster, programs: list[str], plugin_arguments: str) -> Iterator[str]:
    work = build.in_chroot("Compiling the programs", cluster.image, "advice",
                           "mkdir -p out; cd out; /usr/src/test/bench/programs/build; tar -czf ../programs.tar.gz .")
    with cluster.running(gib=8):
        cluster.set_plugstack(plugin_arguments)
        cluster.guest.check("tar -xzmf -", user="demo", stdin=(work / "programs.tar.gz").read_bytes())
        yield from in_background(cluster, "advice.py", programs)


def soak(cluster: Cluster, kills: int) -> Iterator[str]:
    with cluster.running():
        cluster.configure({"AuthInfo": "cred_expire=10"})  # A requeued job waits this long.
        yield from in_background(cluster, "soak.py", [str(kills)])


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description="Measures the plugin beside stock Slurm.")
    parser.add_argument("--platform", choices=PLATFORMS, default=DEFAULT, help="the cost needs cgroup v2")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--only", nargs="+", choices=USUAL + HARM, default=USUAL,
                      help=f"default: all but {', '.join(HARM)}")
    what.add_argument("--advice", nargs="*", metavar="PROGRAM",
                      help="follow the hints on real programs, or on those whose names match, beside doubling")
    what.add_argument("--soak", nargs="?", type=int, const=1000, metavar="KILLS",
                      help="a mix of jobs, to this many kills")
    parser.add_argument("--arguments", default="", help="with --advice: the plugin's arguments, such as history=off")
    arguments = parser.parse_args()
    cluster = Cluster(PLATFORMS[arguments.platform], applications=arguments.advice is not None)
    printed = ""
    for text in (advice(cluster, arguments.advice, arguments.arguments) if arguments.advice is not None else
                 soak(cluster, arguments.soak) if arguments.soak else cost(cluster, arguments.only)):
        print(text, end="", flush=True)
        printed += text
    return int("MISSED" in printed)


if __name__ == "__main__":
    sys.exit(main())
