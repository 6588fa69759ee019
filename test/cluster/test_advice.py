"""The hint cures the job, can run, and says what it rests on."""
import re

import pytest
from jobs import GATE, wait_for

VECTOR = "#include <vector>\nint main(int n, char**) { return std::vector<char>(800 << 20, 1)[n] - 1; }"
JAVA = """public class Fill { public static void main(String[] a) {
    byte[][] kept = new byte[1200][];
    for (int i = 0; i < kept.length; i++) java.util.Arrays.fill(kept[i] = new byte[1 << 18], (byte) 1); } }"""
RELAY = """
import socket, threading
def copy(source, sink):
    while data := source.recv(1 << 16):
        sink.sendall(data)
listener = socket.create_server(("127.0.0.1", 2050))
while True:
    ends = listener.accept()[0], socket.create_connection(("127.0.0.1", 2049))
    for pair in ends, ends[::-1]:
        threading.Thread(target=copy, args=pair, daemon=True).start()
"""
POOL = """python3 -c 'import multiprocessing, time
def work(mib): block = b"x" * (mib << 20); time.sleep(2)
with multiprocessing.get_context("fork").Pool(2) as pool: pool.map_async(work, {}).get(15)'"""
SHARED_BLOCK = """
import mmap, os
block = mmap.mmap(-1, 300 << 20)
for worker in range(3):
    if os.fork() == 0:
        for offset in range(worker * 100 << 20, (worker + 1) * 100 << 20, 4096):
            block[offset] = 1
        os._exit(0)
os.wait()
"""
READS = r"""printf '@SQ\tSN:c\tLN:999999\n' >reads.sam
yes "$(printf 'r\t0\tc\t5\t9\t2000M\t*\t0\t0\t%s\t*' $(printf A%.0s {1..2000}))" | head -n 50000 >>reads.sam"""
KERNEL_MEMORY = {
    "pipes": "import os, fcntl\nwhile True:\n"
             "    w = os.pipe()[1]; fcntl.fcntl(w, 1031, 1 << 20); os.write(w, bytes(1 << 20))",
    "sockets": "import socket\nkept = []\nwhile True:\n"
               "    kept.append(socket.socketpair()); kept[-1][0].send(bytes(200000))",
    "page tables": "import mmap\nm = mmap.mmap(-1, 1 << 37, 0x4022, mmap.PROT_READ)\nm[::2 << 20]",
}


def assert_cured(site, command, start, need, basis=None):
    """Follows one hint, and returns the job that gave it."""
    job = site.srun(f"-c1 --mem={start}M {command}")
    job.assert_explained("job-limit")
    option, mib = job.hinted
    assert option == "mem" and mib <= 1.5 * need, job.report
    assert basis is None or job.record.get("basis") == basis, job.comment
    again = site.srun(f"-c1 --mem={mib}M {command}")
    assert (again.result.status, again.lines) == (0, []), job.report
    return job


@pytest.mark.core
def test_one_allocation(site):
    assert "(an estimate: it was filling a block" in assert_cured(site, "hog 480", 60, 485, "allocation").report


@pytest.mark.applications
@pytest.mark.victims("python3", "R", "vector")
@pytest.mark.parametrize("command", ["python3 -c 'import numpy; numpy.ones(10**8)'",
                                     "Rscript -e 'x <- numeric(1e8)'", "./vector"])
def test_array_of_800_mib(site, command):
    site.guest.check("[ -x vector ] || g++ -x c++ -o vector -", user="demo", stdin=VECTOR.encode())
    assert_cured(site, command, 200, 800, "allocation")


@pytest.mark.applications
@pytest.mark.victims("java")
def test_jvm_is_not_taken_at_its_address_space(site):
    site.guest.check("cat >Fill.java; javac Fill.java", user="demo", stdin=JAVA.encode())
    job = site.srun("--mem=200M java -Xmx1g Fill")
    job.assert_explained("job-limit", "may grow past the limit", "oomwhy limit")
    assert 400 <= job.hinted[1] <= 600


@pytest.mark.parametrize("program", ["hog", "grow"])
@pytest.mark.victims("hog", "grow")
def test_workers(site, program):
    site.afterwards("sleep 5")
    script = f"sh -c 'for i in $(seq 16); do {program} 20 6 & p=\"$p $!\"; done; for i in $p; do wait $i || exit; done'"
    job = assert_cured(site, script, 150, 335)
    assert re.search(r"sizing:  (1[0-6]|[89]) processes on 1 CPU: .*oomwhy limit --per-cpu", job.report)


@pytest.mark.victims("python3")
@pytest.mark.parametrize("tasks", [[200], [200, 200]], ids=["one task", "two tasks"])
def test_pool_with_its_idle_parent(site, tasks):
    job = site.srun_in_background(f"-c2 --mem=100M {POOL.format(tasks)}").wait_for_output("hint:")
    job.cancel()  # A pool that has lost a worker waits for it.
    assert job.hinted[1] <= 1.5 * (sum(tasks) + 15), job.report


@pytest.mark.victims("python3")
def test_workers_that_fill_one_shared_block(site):
    site.guest.write("/home/demo/block.py", SHARED_BLOCK, user="demo")
    job = site.srun("-c3 --mem=120M python3 block.py")
    job.assert_explained("job-limit", "counts once")
    assert "delete" not in job.report and 310 < job.hinted[1] <= 2.2 * 320, job.report


@pytest.mark.victims("grow")
def test_program_that_loads_steadily(site):
    job = site.srun("--mem=100M --time=60 grow 110 0 120")
    job.assert_explained("job-limit", "it was still growing, as when a program loads data or leaks")
    assert "likely" not in job.report and "GiB" not in job.lines[-1]


@pytest.mark.victims("grow")
@pytest.mark.parametrize("options, is_slow", [("", False), ("-t 30", False), ("-t 30", True)])
def test_one_worker_of_three_leaks(site, options, is_slow):
    job = site.sbatch(f"-c3 --mem=160M {options}", f"grow 40 99 & grow 40 99 & {GATE}; grow 200 0 200; sleep 5")
    site.at_gate()
    site.open_gate()
    if is_slow:
        site.root(f"systemctl kill -s STOP ctld; until grep -q hint: ~demo/{job.name}.out; do sleep 0.5; done; "
                  "systemctl kill -s CONT ctld")
    job.assert_explained("job-limit", "it was still growing", 'one "grow" of')
    assert job.record["try"] == f"{job.hinted[1]}M" and "each worker" not in job.report


@pytest.mark.victims("grow")
def test_ranks_that_leak(site):
    job = site.srun("-N1 -n4 -K --mem=120M --time=10 grow 500 0 700")
    job.assert_explained("job-limit", "it was still growing", "try --mem=360M (capped at three times the limit)")
    assert "fewer" not in job.report and f"that lasts about {job.record['lasts']} s" in job.report
    assert 50 <= int(job.record["lasts"]) < 120 and 2000 < int(job.record["leads_to"].rstrip("M")) < 4000


@pytest.mark.applications
@pytest.mark.victims("samtools")
def test_buffer_that_a_program_picked(site):
    site.afterwards("rm ~demo/reads.sam")
    # A job that has to read the program from disk thrashes for a minute before its kill.
    site.user(f"{READS}; cat $(ldd /usr/bin/samtools | grep -o '/[^ ]*') /usr/bin/samtools >/dev/null")
    job = site.srun("--mem=120M samtools sort -u -o /dev/null reads.sam")
    job.assert_explained("job-limit", '"samtools" picks the size of its own buffer', "with -m")
    cured = site.srun("--mem=120M samtools sort -m 60M -T reads -u -o /dev/null reads.sam")
    assert (cured.result.status, cured.lines) == (0, [])


def test_step_with_a_share_of_the_cpus(site):
    request = "-N1 -n4 --mem-per-cpu=50M"
    job = site.sbatch(request, "srun -n1 --exact hog 120")
    job.assert_explained("step-limit", "the step has 1 of the job's 4 CPUs")
    option, mib = job.hinted
    assert option == "mem-per-cpu"
    cured = site.sbatch(request, f"set -e; srun -n1 --exact --{option}={mib}M hog 120; srun -n1 --exact -c3 hog 120")
    assert (cured.state, cured.lines) == ("COMPLETED", []), cured.output


@pytest.mark.config(slurm={"SelectTypeParameters": "CR_Core_Memory"},
                    node="Sockets=1 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=8000")
def test_one_thread_of_each_core(site):
    job = site.sbatch("--threads-per-core=1 --mem-per-cpu=100M", "hog 300")
    job.assert_explained("job-limit")
    option, mib = job.hinted
    assert option == "mem-per-cpu" and 300 < mib <= 450
    assert site.sbatch(f"--threads-per-core=1 --{option}={mib}M", "hog 300").state == "COMPLETED"


@pytest.mark.victims("grow")
def test_no_evidence_is_a_guess_that_says_so(site):
    job = site.srun("--mem=60M grow 480")
    job.assert_explained("job-limit", "try --mem=130M (a guess")
    assert job.record["basis"] == "guess"


@pytest.mark.victims("grow")
def test_fine_rounding(site):
    site.root("echo always >/sys/kernel/mm/transparent_hugepage/enabled")
    site.afterwards("echo madvise >/sys/kernel/mm/transparent_hugepage/enabled")
    assert 2800 <= site.srun("--mem=1400M grow 1500").hinted[1] <= 3080


@pytest.mark.config(slurm={"MaxMemPerNode": "120"})
def test_ceiling(site):
    job = site.srun("--mem=100M hog 200")
    job.assert_explained("job-limit", "the most that MaxMemPerNode allows")
    assert (job.hinted, job.record["ceiling"], job.record["try"]) == (("mem", 120), "120M", "120M")
    at_ceiling = site.srun("--mem=120M hog 200")
    at_ceiling.assert_explained("job-limit", "use more nodes")
    assert "try" not in at_ceiling.record and "--mem" not in at_ceiling.report


@pytest.mark.config(slurm={"MaxMemPerNode": "120"})
def test_ceiling_that_comes_after_the_report(site):
    job = site.sbatch("--mem=100M", f"{GATE}; hog 200; sleep 999")
    site.at_gate()
    assert job.id
    site.root("systemctl kill -s STOP ctld")
    try:
        site.open_gate()
        assert job.wait_for_output("hint:").hinted[1] > 120
    finally:
        site.root("systemctl kill -s CONT ctld")
    assert "try --mem=120M" in job.wait_for_output("the site does not allow the hint").lines[-1]
    wait_for("the comment", lambda: job.live_comment)
    assert job.cancel().record["try"] == "120M"


@pytest.mark.config(slurm={"DefMemPerCPU": "50", "MaxMemPerCPU": "50"})
def test_ceiling_for_each_cpu(site):
    """Slurm grants more than MaxMemPerCPU by adding CPUs. It makes two CPUs of 35M from the last request."""
    cases = [("-c1", ""), ("-c1", "--mem=50M"), ("-c2", "--mem-per-cpu=25M"), ("-c1", "--mem-per-cpu=70M")]
    jobs = [site.sbatch(f"{cpus} {request}", "hog 120") for cpus, request in cases]
    for (cpus, request), job in zip(cases, jobs):
        job.assert_explained("job-limit", "that means more CPUs here, where MaxMemPerCPU is 50M")
        assert ("in place of --mem-per-cpu" in job.report) == ("per-cpu" in request)
        assert (job.hinted[0], job.record["max_per_cpu"], job.record.get("ceiling")) == ("mem", "50M", None)
    reruns = [site.sbatch(f"{cpus} --mem={job.hinted[1]}M", "hog 120") for (cpus, _), job in zip(cases, jobs)]
    assert [rerun.state for rerun in reruns] == ["COMPLETED"] * len(cases)


@pytest.mark.config(node="Sockets=1 CoresPerSocket=8 RealMemory=300")
def test_ceiling_of_the_largest_node(site):
    job = site.srun("--mem=100M hog 400")
    assert (job.hinted, job.record["ceiling_by"]) == (("mem", 300), "node")


@pytest.mark.config(slurm={"DefMemPerCPU": "50"})
def test_site_default(site):
    site.guest.write("/home/demo/late.sh", "#!/bin/sh\ntrue\n#SBATCH --mem=500M\nhog 450\n", user="demo")
    late = site.sbatch_file("", "late.sh")
    late.assert_explained("job-limit", "site's default", "#SBATCH lines after a script's first command are ignored")
    assert late.record["request"] == "default" and late.hinted[0] == "mem"
    site.sbatch_file("--exclusive", "late.sh").assert_explained("job-limit", "--exclusive does not grant")
    assert "request" not in site.srun("--mem-per-cpu=50M hog 100").record


def test_forgotten_unit(site):
    job = site.srun("--mem=4 hog 50")
    job.assert_explained("job-limit", "did you mean --mem=4G?")
    assert job.record["hint"] == "unit"


@pytest.mark.victims("python3")
@pytest.mark.parametrize("kind", KERNEL_MEMORY)
def test_kernel_memory(site, kind):
    site.root("sysctl fs.pipe-user-pages-soft=0; cat >/tmp/fill.py", stdin=KERNEL_MEMORY[kind].encode())
    job = site.srun_until_statistics_are_current("--mem=100M python3 /tmp/fill.py", 100, "ulimit -n $(ulimit -Hn)")
    job.assert_explained("job-limit")
    assert re.search(r"in use:  [89]\d MiB of kernel memory", job.report)
    assert job.record["hint"] == "kernel" and re.fullmatch(r"[89]\dM", job.record["kernel"])


@pytest.mark.victims("grow")
def test_leak_and_jump(site):
    leak = site.sbatch("-w n1 --mem=60M --time=1", "LANG=C exec grow 200 0 500")
    jump = site.srun("-w n2 --mem=100M sh -c 'grow 20 999 & sleep 20; exec grow 120'", before="export LANG=C")
    leak.assert_explained("job-limit", "it was still growing", "\u2588|  grew steadily")
    assert 90 <= int(re.search(r"by about (\d+) MiB a minute", leak.report)[1]) <= 125
    assert (leak.record["shape"], leak.record["basis"], jump.record["shape"]) == ("steady", "growth", "jump")
    assert re.search(r"history: \|_{15,}\S{0,3}\^\|  stayed near 2\d MiB", jump.report)


def test_history_off_never_wakes(site):
    def wakes(arguments):
        site.cluster.set_plugstack(arguments)
        job = site.sbatch("", GATE)
        site.at_gate()
        count = f"cut -d' ' -f3 /proc/{site.watcher_of(job)}/schedstat"
        before, after = map(int, site.root(f"{count}; sleep 3; {count}").split())
        site.open_gate()
        job.wait()
        return after - before
    assert wakes("history=off") == 0 < wakes("")


def test_what_held_the_node(site):
    site.afterwards("ipcrm -a")
    site.root("echo within_size >/sys/kernel/mm/transparent_hugepage/shmem_enabled")
    site.afterwards("echo never >/sys/kernel/mm/transparent_hugepage/shmem_enabled")
    site.guest.check("python3 -c 'import ctypes as c; l = c.CDLL(None); l.shmat.restype = c.c_void_p; n = 1100 << 20; "
                     "c.memset(l.shmat(l.shmget(0, n, 0o600), None, 0), 1, n)'", user="other")
    job = site.sbatch_and_keep_still("--mem=1000M", "hog 900")
    job.assert_explained("node-memory", "1.1 GiB of shared memory", "resubmit")


def test_node_that_claims_more_than_it_has(site):
    job = site.sbatch_and_keep_still("--mem=0", "hog 3000")
    job.assert_explained("node-memory", "it will fail alike")
    assert "resubmit" not in job.report


@pytest.mark.applications
@pytest.mark.victims("grow")
def test_writes_to_nfs(site):
    site.afterwards("umount -lf /mnt; systemctl stop relay nfs-server; rm -r /srv/nfs")
    site.guest.write("/tmp/relay.py", RELAY)
    site.root("install -dm 777 /srv/nfs; echo '/srv/nfs *(rw,fsid=0,insecure,no_subtree_check)' >/etc/exports; "
              "systemctl start nfs-server; exportfs -r; echo Y >/proc/fs/nfsd/v4_end_grace || true; "
              "systemd-run --quiet --collect --unit relay python3 /tmp/relay.py; "
              "until ss -Htln | grep -q :2050; do sleep 0.2; done; mount -t nfs4 -o port=2050 127.0.0.1:/ /mnt")
    job = site.sbatch("--mem=100M", f"({GATE}; exec head -c 14M /dev/zero >&3) 3>/mnt/f & "
                                    "until pgrep -x head; do sleep 0.5; done; sleep 2; grow 95")
    site.at_gate()
    site.root("systemctl kill -s STOP relay")  # A server that is slow to take the writes.
    site.open_gate()
    site.root("sleep 8; systemctl kill -s CONT relay")
    if not job.wait().codes and site.platform.cgroup == 1:
        pytest.skip("cgroup v1 waits for pages that are being written, and kills nothing")
    shown = [(float(mib), what) for mib, what in re.findall(r"([\d.]+) MiB ([a-z ]+)", job.report)]
    assert sum(mib for mib, what in shown if "written" in what) >= 12 and "unknown" not in job.report, job.report


def assert_peak_beside_new_files(site):
    spike = site.srun("--oomwhy=always --mem=400M sh -c 'dd if=/dev/zero of=f bs=1M count=100 status=none; hog 60'")
    assert re.search(r"peaked at 6\d MiB", spike.report)


def test_peak_of_a_healthy_step(site):
    job = site.srun("--oomwhy=always --mem=400M dd if=/dev/zero of=f bs=1M count=500 status=none")
    site.user("rm f")
    [line] = job.lines
    assert float(re.search(r"peaked at ([\d.]+) MiB or so, without file cache", line)[1]) < 6
    request = re.search(r"(--mem=\d+M) should do", line)[1]
    assert site.srun(f"{request} dd if=/dev/zero of=f bs=1M count=500 status=none").result.status == 0
    assert_peak_beside_new_files(site)


@pytest.mark.only(lambda platform: platform.has_lagging_statistics, "only Linux 7.2 has shown statistics this old")
def test_peak_while_the_statistics_lag(site):
    site.read_statistics_without_pause()
    for _ in range(20):
        assert_peak_beside_new_files(site)
