"""Writes test/unit/fixtures from real kills. Not part of the suite: name this file to pytest to run it."""
import re
from pathlib import Path

import pytest
from jobs import GATE
from test_advice import JAVA

FIXTURES = Path(__file__).parents[1] / "unit" / "fixtures"
CAPTURE = r"""
import ctypes, os, sys, time
mount, step, pid = sys.argv[1:]
job = step.split("/step_")[0]
FILES = ("memory.max memory.high memory.swap.max memory.current memory.peak memory.events memory.events.local "
         "memory.oom.group memory.limit_in_bytes memory.memsw.limit_in_bytes memory.usage_in_bytes "
         "memory.max_usage_in_bytes memory.oom_control").split()
def section(title, text):
    print(f"=== {title}\n{text}", end="")
def snapshot(when):
    cgroups = {directory for directory, _, _ in os.walk(step)} | {step.replace("/user", "")}
    above = job
    while above != mount:
        cgroups.add(above)
        above = os.path.dirname(above)
    for cgroup in sorted(cgroups):
        for name in FILES + ["memory.stat"] * (cgroup in (job, step) and when == "after"):
            if os.path.exists(f"{cgroup}/{name}"):
                section(f"{when} {cgroup[len(mount):]}/{name}", open(f"{cgroup}/{name}").read())
section("membership", open(f"/proc/{pid}/cgroup").read())
notifiers = {}
for cgroup in (step, job, os.path.dirname(job)) if mount.endswith("memory") else ():
    notifiers[cgroup] = ctypes.CDLL(None).eventfd(0, os.O_NONBLOCK)
    watched = os.open(f"{cgroup}/memory.oom_control", os.O_RDONLY)
    os.write(os.open(f"{cgroup}/cgroup.event_control", os.O_WRONLY), f"{notifiers[cgroup]} {watched}".encode())
log = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK)
os.lseek(log, 0, os.SEEK_END)
snapshot("before")
os.remove("/home/demo/gate.pid")
os.write(os.open("/home/demo/gate", os.O_WRONLY), b"\n")
while not os.path.exists("/home/demo/gate.pid"):
    time.sleep(0.5)
snapshot("after")
for cgroup, notifier in notifiers.items():
    try:
        count = int.from_bytes(os.read(notifier, 8), "little")
    except BlockingIOError:
        count = 0
    section(f"notifications {cgroup[len(mount):]}", f"{count}\n")
print("=== kmsg")
try:
    while True:
        print(os.read(log, 8192).decode().split("\n")[0])
except BlockingIOError:
    pass
"""
CASES = {
    "job-limit": ("--mem=100M", "hog 200"),
    "job-limit.tmpfs": ("--mem=100M", "head -c 80M /dev/zero >/dev/shm/x; hog 50"),
    "job-limit.many": ("--mem=100M", "hog 20 99 parent & p=$!; for i in $(seq 11); do sleep 0.3; "
                                     "hog 7 99 worker & done; wait $p"),
    "step-limit": ("--mem=500M", "hog 200"),
    "nested-limit": ("--mem=200M", "hog 100"),
    "parent-limit": ("--mem=900M", "hog 600"),
    "node-memory": ("--mem=3500M", "hog 3000"),
    "numa-memory": ("--mem=500M", "numactl --membind=1 hog 300"),
    "healthy": ("--mem=50M", "dd if=/dev/zero of=f bs=1M count=150"),
}
# For the estimate. They need --applications.
PROGRAMS = {
    "job-limit.numpy": ("--mem=100M", "python3 -c 'import numpy; numpy.ones(10**8)'"),
    "job-limit.r": ("--mem=100M", "Rscript -e 'x <- numeric(1e8)'"),
    "job-limit.jvm": ("--mem=100M", "java -Xmx1g Fill"),
    "job-limit.grow": ("--mem=100M", "grow 480"),
}


def capture(site, case):
    request, command = {**CASES, **PROGRAMS}[case]
    site.guest.write("/home/demo/case", f"{GATE}; {command}; {GATE}", user="demo")
    site.sbatch(request, f"srun {'--mem=100M' * (case == 'step-limit')} sh case")
    pid, job, step = site.at_gate()
    if case == "nested-limit":
        site.nest(pid, step, "50M")
    if case == "parent-limit":
        site.limit_parent(job, "300M")
    captured = site.root(f"python3 - {site.mount} {step} {pid}", stdin=CAPTURE.encode())
    assert ("Killed process" in captured) == (case != "healthy")
    return captured


def save(site, name, captured):
    kernel = ".".join(site.root("uname -r").split(".")[:2])
    path = FIXTURES / f"linux-{kernel}-v{site.platform.cgroup}" / f"{name}.txt"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(captured)


@pytest.mark.victims("hog", "parent", "worker", "srun")
@pytest.mark.parametrize("case", CASES)
def test_capture(site, case):
    save(site, case, capture(site, case))


@pytest.mark.applications
@pytest.mark.victims("python3", "R", "java", "grow")
@pytest.mark.parametrize("case", PROGRAMS)
def test_capture_program(site, case):
    site.guest.check("[ -f Fill.class ] || { cat >Fill.java; javac Fill.java; }", user="demo", stdin=JAVA.encode())
    save(site, case, capture(site, case))


@pytest.mark.only(lambda platform: platform.has_lagging_statistics, "only Linux 7.2 has shown statistics this old")
def test_capture_lagging_statistics(site):
    site.read_statistics_without_pause()
    for _ in range(30):
        captured = capture(site, "job-limit.tmpfs")
        site.root("rm /dev/shm/x ~demo/gate.pid")
        if int(re.search(r";shmem (\d+)", captured)[1]) < 30 << 20:
            return save(site, "job-limit.tmpfs-lagging", captured)
    pytest.fail("the statistics were never far behind")
