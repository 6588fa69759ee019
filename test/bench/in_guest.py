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
RELEASED = Path("/opt/released/lib/slurm/spank_oomwhy.so")
AS_USER = ["setpriv", "--reuid=demo", "--regid=demo", "--clear-groups"]


def shell(command: str) -> str:
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


def srun(*arguments: str) -> subprocess.Popen[str]:
    return subprocess.Popen([*AS_USER, "srun", "-w", "n1", *arguments], cwd="/home/demo", text=True,
                            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def in_turns(rounds: int, measure: Callable[[], float], plugstacks: list[str]) -> list[list[float]]:
    """The figures for each plugstack.conf. The order within a round turns too."""
    figures: list[list[float]] = [[] for _ in plugstacks]
    for first in range(rounds):
        for side in ((first + offset) % len(plugstacks) for offset in range(len(plugstacks))):
            PLUGSTACK.write_text(plugstacks[side])
            figures[side].append(measure())
    PLUGSTACK.write_text(PLUGIN)
    return figures


def in_pairs(pairs: int, measure: Callable[[], float], around: str = "{}") -> list[list[float]]:
    """Stock's figures and the plugin's."""
    return in_turns(pairs, measure, [around.format(""), around.format(PLUGIN)])


def medians(rounds: int, measure: Callable[[], float], *plugstacks: str) -> list[float]:
    """For these, then for the last release, and then for this one."""
    return [median(side) for side in in_turns(rounds, measure, [*plugstacks, f"optional {RELEASED}\n", PLUGIN])]


def row(what: str, stock: str, plugin: str, target: str, met: bool, released: str = "") -> None:
    print(f"| {what} | {stock} | {released} | {plugin} | {target} | {'met' if met else 'MISSED'} |", flush=True)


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


def watcher() -> Path:
    """Of the one step that runs."""
    return Path("/proc") / shell("pgrep -nx oomwhy-watch").strip()


def scheduled() -> tuple[int, int]:
    """The nanoseconds that the watcher has run, and how often."""
    nanoseconds, _, count = (watcher() / "schedstat").read_text().split()
    return int(nanoseconds), int(count)


def scheduled_during(seconds: int, memory: str, script: str) -> tuple[int, int]:
    with running(memory, script):
        before = scheduled()
        time.sleep(seconds)
        after = scheduled()
    return after[0] - before[0], after[1] - before[1]


def ratio_of(ours: list[float], stock: list[float]) -> tuple[float, str]:
    """The median of the rounds' ratios, and the same with its 95% confidence interval, which is by their order."""
    ratios = sorted(one / other for one, other in zip(ours, stock))
    outside = int(len(ratios) / 2 - 0.98 * len(ratios) ** 0.5)
    return median(ratios), f"{median(ratios):.3f} x ({ratios[outside - 1]:.3f} to {ratios[-outside]:.3f})"


def launch() -> None:
    def seconds() -> float:
        time.sleep(0.1)  # Until the last job has left the node.
        started = time.monotonic()
        srun("true").communicate()
        return time.monotonic() - started
    rounds = 200  # With 100, the noise is as large as the margin to the target.
    medians(2, seconds, "")
    stock, again, released, plugin = in_turns(rounds, seconds, ["", "", f"optional {RELEASED}\n", PLUGIN])
    ratio, text = ratio_of(plugin, stock)
    row(f"`srun true`, {rounds} rounds", f"{median(stock) * 1000:.0f} ms, and again {ratio_of(again, stock)[1]}",
        text, "1.03 x", ratio <= 1.03, ratio_of(released, stock)[1])


def calls() -> int:
    """All that either release can ask. Nothing else asks these while a benchmark runs."""
    kinds = "JOB_INFO_SINGLE|UPDATE_JOB|JOB_REQUEUE|BUILD_INFO|PARTITION_INFO|NODE_INFO|NODE_INFO_SINGLE|ASSOC_MGR_INFO"
    return sum(map(int, re.findall(rf"REQUEST_(?:{kinds}) .*?count:(\d+)", shell("sdiag"))))


def kills() -> None:
    def cost(options: str, runs: int) -> float:
        shell(f"cd ~demo; rm -f ends; install -o demo /dev/null ends; sdiag -r; {' '.join(AS_USER)} sbatch -w n1 "
              f"-o /dev/null --mem=40M {options} --wrap \"trap 'echo >>ends' EXIT; hog 80\"; "
              f"until [ $(wc -l <ends) = {runs} ]; do sleep 0.5; done; sleep 2; while pgrep oomwhy-; do sleep 1; done")
        return calls()

    def cost_with_known_limits(options: str, runs: int) -> float:
        cost("", 1)  # Each release keeps the site's limits in the other's place.
        return cost(options, runs)
    for what, options, runs, target in (("a kill", "", 1, 4), ("a kill and its retry", "--oomwhy-retry=1", 2, 8)):
        released, plugin = medians(1, lambda: cost_with_known_limits(options, runs))
        row(f"calls for {what}", "", f"{plugin:.0f}", str(target), plugin <= target, f"{released:.0f}")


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
        with running("1000M", script):
            Path("/home/demo/ready").read_text()
            before = scheduled()
            time.sleep(15)
            after = scheduled()
        return (after[0] - before[0]) / (after[1] - before[1]) / 1e6
    few, many = milliseconds(2), milliseconds(1000)
    row("CPU for one sample, with 2 and 1,000 processes", "", f"{few:.1f} and {many:.1f} ms", "10 x", many <= 10 * few)


def noise() -> None:
    Path("/proc/sys/kernel/printk_devkmsg").write_text("on\n")
    with running("100M", "sleep 999"):
        before = scheduled()
        subprocess.run(["timeout", "5", "sh", "-c", "exec >/dev/kmsg; while echo noise; do :; done"])
        percent = (scheduled()[0] - before[0]) / 5e9 * 100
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
    stock, released, plugin = medians(3, mib, "")
    row("memory charged to the job", f"{stock * 1024:.0f} KiB", f"+{(plugin - stock) * 1024:.0f} KiB", "+300 KiB",
        (plugin - stock) * 1024 <= 300, f"+{(released - stock) * 1024:.0f} KiB")
    with running("100M", "sleep 999"):
        figures = "".join((watcher() / name).read_text() for name in ("smaps_rollup", "status"))
        kib = sum(map(int, re.findall(r"(?m)^(?:Pss|VmPTE):\s+(\d+)", figures)))
    row("the watcher's share of the node's memory", "", f"{kib} KiB", "2 MiB", kib <= 2048)


def warning() -> None:
    PLUGSTACK.write_text(PLUGIN.rstrip() + " history=off warn=80\n")
    percent = scheduled_during(20, "100M", "hog 40 999")[0] / 20e9 * 100
    row("CPU of a warning, at half of its level", "", f"{percent:.3f}% of a core", "0.1%", percent < 0.1)


def logged_at(text: str) -> float:
    return float(re.findall(rf"\[ *([\d.]+)\] .*{text}", shell("dmesg"))[-1])


def latency() -> None:
    def delay() -> float:
        job = srun("--mem=100M", "sh", "-c", "hog 200; sleep 1")
        next(line for line in job.stderr or [] if line.startswith("oomwhy: "))
        Path("/dev/kmsg").write_text("the report has come\n")
        job.communicate()
        return logged_at("the report has come") - logged_at("Killed process")
    Path("/proc/sys/kernel/printk_devkmsg").write_text("on\n")
    released, plugin = medians(11, delay)
    row("from the kill to the whole report, median of 11", "", f"{plugin * 1000:.0f} ms", "200 ms", plugin < 0.2,
        f"{released * 1000:.0f} ms")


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


def thrash() -> None:
    def seconds() -> float:
        shell("dmesg -C")
        Path("/dev/kmsg").write_text("the job is submitted\n")
        srun("--mem=3500M", "hog", "3000").communicate()  # Polling would keep the node thrashing.
        time.sleep(3)
        return logged_at("Killed process") - logged_at("the job is submitted")
    Path("/proc/sys/kernel/printk_devkmsg").write_text("on\n")
    stock, plugin = (sorted(side) for side in in_pairs(10, seconds))
    # With 10 pairs, chance alone makes this many of the 100 comparisons go one way in 1 run of 20.
    is_longer = sum(ours > theirs for ours in plugin for theirs in stock) >= 73
    stock_text, text = (f"{median(side):.1f} s ({side[0]:.1f} to {side[-1]:.1f})" for side in (stock, plugin))
    row("until the kill on a node that runs out, median of 10", stock_text, text, "no longer", not is_longer)


def storms() -> None:
    def other_victims() -> float:
        shell("dmesg -C")
        script = "for i in $(seq 10); do hog 80; done"
        for job in [srun("-w", f"n{1 + index % 2}", "--mem=40M", "sh", "-c", script) for index in range(12)]:
            job.communicate()
        return len(re.findall(r"Killed process \d+ \((?!hog\))", shell("dmesg")))
    stock, plugin = (sum(side) for side in in_pairs(5, other_victims))
    row("other victims in 5 rounds of 12 storms of 10 kills", f"{stock:.0f}", f"{plugin:.0f}", "no more",
        plugin <= stock)


if __name__ == "__main__":
    try:
        for name in sys.argv[1:]:
            globals()[name]()
    finally:
        PLUGSTACK.write_text(PLUGIN)
