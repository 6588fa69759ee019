"""Runs as root in a guest: measures stock Slurm and the plugin in turns, and prints a table's rows."""
from __future__ import annotations

import contextlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Callable, Iterator

PLUGSTACK = Path("/etc/slurm/plugstack.conf")
PLUGIN = PLUGSTACK.read_text()
AS_USER = ["setpriv", "--reuid=demo", "--regid=demo", "--clear-groups"]


def shell(command: str) -> str:
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


def srun(*arguments: str) -> subprocess.Popen[str]:
    return subprocess.Popen([*AS_USER, "srun", "-w", "n1", *arguments], cwd="/home/demo", text=True,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def in_pairs(pairs: int, measure: Callable[[], float], around: str = "{}") -> tuple[list[float], list[float]]:
    """Stock's figures and the plugin's. The order within a pair alternates too."""
    figures: tuple[list[float], list[float]] = ([], [])
    for pair in range(pairs):
        for with_plugin in (pair % 2, 1 - pair % 2):
            PLUGSTACK.write_text(around.format(PLUGIN * with_plugin))
            figures[with_plugin].append(measure())
    PLUGSTACK.write_text(PLUGIN)
    return figures


def row(what: str, stock: str, plugin: str, target: str, met: bool) -> None:
    print(f"| {what} | {stock} | {plugin} | {target} | {'met' if met else 'MISSED'} |", flush=True)


@contextlib.contextmanager
def running(memory: str, script: str) -> Iterator[str]:
    """slurmstepd's pid, once the step has settled."""
    job = srun(f"--mem={memory}", "sh", "-c", f"echo $PPID $SLURM_JOB_ID; {script}")
    assert job.stdout
    stepd, job_id = job.stdout.readline().split()
    time.sleep(2)
    yield stepd
    shell(f"scancel {job_id}")
    job.communicate()


def scheduled(stepd: str) -> tuple[int, int]:
    """The nanoseconds that the plugin's threads have run, and how often."""
    rows = [(thread / "schedstat").read_text().split() for thread in Path(f"/proc/{stepd}/task").iterdir()
            if (thread / "comm").read_text().startswith("oomwhy")]
    assert rows, "the plugin has no thread"
    return sum(int(figures[0]) for figures in rows), sum(int(figures[2]) for figures in rows)


def scheduled_during(seconds: int, memory: str, script: str) -> tuple[int, int]:
    with running(memory, script) as stepd:
        before = scheduled(stepd)
        time.sleep(seconds)
        after = scheduled(stepd)
    return after[0] - before[0], after[1] - before[1]


def launch() -> None:
    def seconds() -> float:
        started = time.monotonic()
        srun("true").communicate()
        return time.monotonic() - started
    pairs = 300  # With 100, the noise is as large as the margin to the target.
    in_pairs(2, seconds)
    stock, plugin = (median(side) for side in in_pairs(pairs, seconds))
    row(f"`srun true`, median of {pairs} pairs", f"{stock * 1000:.0f} ms",
        f"{plugin * 1000:.0f} ms, {plugin / stock:.3f} x", "1.05 x", plugin / stock <= 1.05)
    first, second = (median(side) for side in in_pairs(pairs, seconds, around=""))
    print(f"| the same with stock on both sides | {first * 1000:.0f} and {second * 1000:.0f} ms, "
          f"{second / first:.3f} x | | | noise |", flush=True)


def rpcs() -> None:
    shell("sdiag -r")
    for _ in range(25):
        for job in [srun("true") for _ in range(4)]:
            job.communicate()
            assert job.returncode == 0
    count = sum(map(int, re.findall(r"REQUEST_(?:JOB_INFO_SINGLE|UPDATE_JOB) .*?count:(\d+)", shell("sdiag"))))
    row("look-ups and updates for 100 healthy jobs", "", str(count), "0", count == 0)


def idle() -> None:
    PLUGSTACK.write_text(PLUGIN.rstrip() + " history=off\n")
    wakeups = scheduled_during(20, "100M", "sleep 999")[1]
    row("wake-ups of an idle step in 20 s, with `history=off`", "", str(wakeups), "0", wakeups == 0)


def sampling() -> None:
    def milliseconds(processes: int) -> float:
        script = f"hog 20 999 & for i in $(seq {processes - 2}); do sleep 999 & done; echo >ready; wait"
        shell("rm -f ~demo/ready; mkfifo -m 666 ~demo/ready")
        with running("1000M", script) as stepd:
            Path("/home/demo/ready").read_text()
            before = scheduled(stepd)
            time.sleep(15)
            after = scheduled(stepd)
        return (after[0] - before[0]) / (after[1] - before[1]) / 1e6
    few, many = milliseconds(2), milliseconds(1000)
    row("CPU for one sample, with 2 and 1,000 processes", "", f"{few:.1f} and {many:.1f} ms", "10 x", many <= 10 * few)


def noise() -> None:
    Path("/proc/sys/kernel/printk_devkmsg").write_text("on\n")
    with running("100M", "sleep 999") as stepd:
        before = scheduled(stepd)
        subprocess.run(["timeout", "5", "sh", "-c", "exec >/dev/kmsg; while echo noise; do :; done"])
        percent = (scheduled(stepd)[0] - before[0]) / 5e9 * 100
    row("CPU of a healthy step in 5 s of a flooded kernel log", "", f"{percent:.2f}% of a core", "1%", percent < 1)


def streaming() -> None:
    PLUGSTACK.write_text(PLUGIN.rstrip() + " history=off\n")  # Its samples are measured above.
    nanoseconds = scheduled_during(30, "50M", "while :; do dd if=/dev/zero of=f bs=1M count=300 status=none; done")[0]
    percent = nanoseconds / 30e9 * 100
    row("CPU while a job streams file cache at its limit, with `history=off`", "", f"{percent:.3f}% of a core",
        "0.1%", percent < 0.1)


def memory() -> None:
    def mib() -> float:
        with running("100M", "sleep 999") as stepd:
            cgroup = Path(f"/proc/{stepd}/cgroup").read_text().strip()[3:]
            stat = dict(line.split() for line in Path(f"/sys/fs/cgroup{cgroup}/memory.stat").read_text().splitlines())
            return sum(int(stat[key]) for key in ("anon", "file", "kernel")) / 2**20
    stock, plugin = (median(side) for side in in_pairs(3, mib))
    row("slurmstepd's memory charged to the job", f"{stock:.2f} MiB", f"{plugin:.2f} MiB, +{plugin - stock:.2f}",
        "+3 MiB", plugin - stock <= 3)


def latency() -> None:
    def logged_at(text: str) -> float:
        return float(re.findall(rf"\[ *([\d.]+)\] .*{text}", shell("dmesg"))[-1])
    delays = []
    for _ in range(11):
        job = srun("--mem=100M", "sh", "-c", "hog 200; sleep 1")
        next(line for line in job.stderr or [] if line.startswith("oomwhy: "))
        Path("/dev/kmsg").write_text("the report has come\n")
        job.communicate()
        delays.append(logged_at("the report has come") - logged_at("Killed process"))
    row("from the kill to the report, median of 11", "", f"{median(delays) * 1000:.0f} ms", "500 ms",
        median(delays) < 0.5)


def hooks() -> None:
    def milliseconds(tasks: int) -> float:
        srun("--mem=1000M", "-O", f"-n{tasks}", "true").communicate()
        time.sleep(1)
        sums = dict(re.findall(r"clock_(\w+)=(\d+)", shell("tail -n 2000 /var/log/slurm/slurmd-n1.log")))
        return (int(sums["after"]) - int(sums["before"])) / 1000
    clocks = "optional /usr/local/lib/libclock_before.so\n{}\noptional /usr/local/lib/libclock_after.so\n"
    few, many = ([median(side) for side in in_pairs(7, lambda: milliseconds(tasks), clocks)] for tasks in (20, 200))
    row("time in the hooks, 20 and 200 tasks", f"{few[0]:.1f} and {many[0]:.1f} ms",
        f"{few[1]:.0f} and {many[1]:.0f} ms, {many[1] / few[1]:.1f} x", "12 x", many[1] / few[1] <= 12)


def library() -> None:
    files = ('c=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); j=${c%/step_*}; f="/proc/self/cgroup $j/memory.peak"; '
             'while [ $c != /sys/fs/cgroup ]; do f="$f $c/memory.max $c/memory.high"; '
             '[ $(cat $c/memory.max) = max ] || f="$f $c/memory.current $c/memory.stat"; c=${c%/*}; done')
    ours, by_hand = map(float, srun("sh", "-c", f"{files}; library_bench memory $f").communicate()[0].split())
    row("`oomwhy_memory`, against reading the same files by hand", f"{by_hand / 1000:.0f} µs",
        f"{ours / 1000:.0f} µs, {ours / by_hand:.2f} x", "2 x", ours / by_hand <= 2)


def tmpfs() -> None:
    def is_lost(script: str) -> float:
        shell("dmesg -C")
        job = srun("--mem=100M", "sh", "-c", f"{script} -c 300M /dev/zero >/dev/shm/x")
        try:
            job.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            pass
        lost = job.poll() is None or re.search(r"Killed process \d+ \((slurmstepd|oomwhy)", shell("dmesg"))
        os.remove("/dev/shm/x")
        job.kill()
        job.communicate()
        shell("scancel -p main")
        return float(bool(lost))
    for what, script in (("under a shell", "head"), ("as the only process", "exec head")):
        stock, plugin = (side.count(1) for side in in_pairs(20, lambda: is_lost(script)))
        row(f"slurmstepd is lost when a tmpfs is filled {what}", f"{stock} of 20", f"{plugin} of 20", "no worse",
            plugin <= stock)


if __name__ == "__main__":
    try:
        for name in sys.argv[1:]:
            globals()[name]()
    finally:
        PLUGSTACK.write_text(PLUGIN)
