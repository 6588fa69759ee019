"""`oomwhy JOBID` finds a job's output, and explains failures with no kill from it. Also `oomwhy size`."""
import json
import re
import shlex

import pytest
from jobs import STAND_IN, wait_for

BAD_ALLOC = "#include <vector>\nint main() { return std::vector<char>(50'000'000'000).back(); }\n"
THREADS = "import threading, time\nfor _ in range(200): threading.Thread(None, time.sleep, args=[9], daemon=1).start()"
LOCK = """#include <stdio.h>
#include <sys/mman.h>
int main(void) { return mlockall(MCL_CURRENT) ? perror("mlockall"), 1 : 0; }
"""
HEAP = "class Fill { public static void main(String[] a) { System.out.println(new long[50000000].length); } }"
NO_MEMORY = "python3 -c 'bytearray(1 << 40)'"


def explain(site, job_id):
    result = site.user(f"oomwhy --json {job_id}")
    assert (result.status, result.stderr) == (0, "")
    return json.loads(result.stdout)


def assert_failure(site, job, code, *phrases):
    assert job.state != "COMPLETED", job.output
    [explained] = explain(site, job.id)["jobs"]
    assert (explained["code"], explained["cause"]) == (code, None), job.output
    assert explained["outputs"][0]["code"] == code
    for phrase in (f"[{code}]", f"line:    /home/demo/{job.name}.out:", "hint:", *phrases):
        assert phrase in explained["text"]


def submit(site, arguments):
    return site.guest.check(f"sbatch --parsable {arguments}", user="demo").strip()


def wait_for_accounting(site):
    wait_for("the jobs' ends", lambda: not site.root("squeue -h"), 120)
    # This test's alone: a controller that an earlier one killed can have left a row unfinished.
    known = (line.split() for line in site.root("squeue -h -t all -o '%V %A'").splitlines())
    jobs = ",".join(job for submitted, job in known if submitted >= site.start_time)
    wait_for("accounting", lambda: not re.search(rf"(?m)^({STAND_IN}\||.*\|(PENDING|RUNNING)$)",
                                                 site.root(f"sacct -anP -j {jobs} -o jobname,state")))


@pytest.mark.core
def test_failures_with_no_kill(site):
    site.compile("g++ -x c++", BAD_ALLOC, "/tmp/vector")
    site.compile("cc -x c", LOCK, "/tmp/lock")
    jobs = [(site.sbatch("--mem=100M", "/tmp/vector"), "alloc-failed", "std::bad_alloc", "100 MiB", "SIGABRT"),
            (site.sbatch("", "ulimit -l 64; /tmp/lock"), "low-memlock", "ulimit -l"),
            (site.sbatch("--mem=100M", "srun --mem=500M true"), "step-too-big")]
    for job, *expected in jobs:
        assert_failure(site, job, *expected)
    threads = site.sbatch("", f"prlimit --nproc=60 python3 -c {shlex.quote(THREADS)}")  # It counts the other jobs too.
    assert_failure(site, threads, "thread-limit", "ulimit -u")


def test_strict_overcommit(site):
    site.afterwards("sysctl vm.overcommit_memory=0 vm.overcommit_ratio=50")
    site.root("sysctl vm.overcommit_ratio=300 vm.overcommit_memory=2")
    job = site.sbatch("--mem=8000M", "dd if=/dev/zero of=/dev/null bs=7G count=1")
    assert_failure(site, job, "alloc-failed", "7 GiB", "strict overcommit")


@pytest.mark.config(slurm={"JobAcctGatherParams": "OverMemoryKill", "JobAcctGatherFrequency": "1"},
                    cgroup={"ConstrainRAMSpace": "no", "ConstrainSwapSpace": "no"})
def test_over_memory_kill(site):
    assert_failure(site, site.sbatch("--mem=40M", "hog 100 60"), "over-memory-kill")


@pytest.mark.applications
def test_runtimes(site):
    site.guest.write("/tmp/Fill.java", HEAP)
    jobs = [(site.sbatch("--mem=400M", "java -Xmx32m /tmp/Fill.java"), "java-heap", "-Xmx"),
            (site.sbatch("--mem=300M", "Rscript -e 'x <- numeric(1e10)'"), "alloc-failed", "more than the 300 MiB"),
            (site.sbatch("--mem=200M", "python3 -c 'import numpy; numpy.ones((100000, 100000))'"), "alloc-failed",
             "GiB, more than the 200 MiB")]
    for job, *expected in jobs:
        assert_failure(site, job, *expected)


def test_a_kill_outranks_text_and_success_outranks_it_too(site):
    killed, went_on = site.sbatch("--mem=60M", f"{NO_MEMORY}; hog 99"), site.sbatch("", f"{NO_MEMORY}; true")
    mentions = site.sbatch("", "echo 'test_raises_MemoryError PASSED'; echo '  } catch (const std::bad_alloc&) {'")
    assert killed.comment and went_on.state == mentions.state == "COMPLETED"
    reprinted = site.sbatch("", f"cat {killed.name}.out | grep -v Error; exit 3")
    assert reprinted.state == "FAILED"
    first, second, third, fourth = (explain(site, job.id)["jobs"][0] for job in (killed, went_on, mentions, reprinted))
    assert first["code"] == "job-limit" and re.search(r"also: .*\[alloc-failed]", first["text"])
    assert second["code"] is None and re.search(r" completed on .*(\n.*)*also: ", second["text"])
    assert "hint:" not in second["text"]
    for silent in third, fourth:
        assert silent["code"] is None and silent["outputs"][0]["findings"] == [] and "also:" not in silent["text"]
    assert "no sign of memory trouble" in fourth["text"] and "exit code 3" in fourth["text"]


def test_finds_the_output(site):
    site.user("mkdir -p 'my dir'; rm -f pipe; mkfifo pipe; setsid -f timeout 60 cat pipe >/dev/null 2>&1")
    site.guest.write("/home/demo/named.sh", f"#!/bin/sh\n#SBATCH -o 'in script-%j.log' # why\n{NO_MEMORY}\n")
    site.guest.write("/home/demo/fail.sh", f"#!/bin/sh\n{NO_MEMORY}\n")
    plain, named, moved, array, split, host = (submit(site, f"-H {arguments}") for arguments in (
        "fail.sh", "named.sh", "-D 'my dir' -J 'a b' -o %x-%u-%8j-%s.log fail.sh", "--array=7 fail.sh",
        "-o out-%j -e err-%j fail.sh", "-w n1 -o %N-%j.log fail.sh"))
    unread = {submit(site, f"-H -o {path} fail.sh"): why for path, why in (
        ("/dev/null", "discarded"), ("pipe", "FIFO"), ("/dev/zero", "device"), ("gone.log", "No such file"))}
    assert "has not started" in explain(site, plain)["jobs"][0]["text"]
    site.root("squeue -h -o %A | xargs scontrol release")
    wait_for_accounting(site)
    site.user("rm gone.log")
    files = {plain: f"slurm-{plain}.out", named: f"in script-{named}.log", array: f"slurm-{array}_7.out",
             moved: f"my dir/a b-demo-{moved:0>8}-batch.log", split: f"err-{split}", host: f"-{host}.log"}

    def assert_found(job_ids):
        for job_id in job_ids:
            [job] = explain(site, job_id)["jobs"]
            if job_id in unread:
                assert job["code"] is None and "no sign" not in job["text"]
                assert re.search(f"output: .* was not read .*{unread[job_id]}", job["text"])
            else:
                assert job["code"] == "alloc-failed" and job["outputs"][0]["file"].endswith(files[job_id]), job["text"]

    assert_found([*files, *unread])
    # 20.11's accounting has neither the names nor the command, so only the default can be found later.
    lasting = [plain, array] if site.platform.slurm == "20.11" else [*files, *unread]
    site.cluster.configure({"MinJobAge": "2"})
    wait_for("the controller to forget them", lambda: not site.root("squeue -h -t all"), 120)
    assert_found(lasting)


def test_array_summary_and_its_rerun(site):
    directory = "it's $(a) dir"
    site.user(f"mkdir -p {shlex.quote(directory)}")
    site.guest.write(f"/home/demo/{directory}/my job.sh", f"""#!/bin/sh
#SBATCH --mem-per-cpu=40M
case $SLURM_ARRAY_TASK_ID in
2|3|9) hog 45;; 5) {NO_MEMORY};; 6) kill -SEGV $$;; *) hog 10;; esac && echo "$1" >>done""")
    first = site.guest.check(f"cd {shlex.quote(directory)}; rm -f done; sbatch --parsable -J 'x; touch pwned' "
                             "--array=1-10%8 'my job.sh' '$(input)'", user="demo").strip()
    wait_for_accounting(site)
    summary = explain(site, first)["array"]
    assert summary["causes"] == [{"code": "alloc-failed", "indices": [5]}, {"code": "job-limit", "indices": [2, 3, 9]}]
    assert summary["completed"] == 5 and "signal 11 (SIGSEGV" in summary["other_ends"][0]["end"]
    assert site.user(f"oomwhy {first}").stdout == summary["text"] + "\n"
    rerun = summary["rerun"]
    assert re.fullmatch(r"--array=2,3,9(%8)? --mem-per-cpu=\d+M", rerun["options"])
    assert (rerun["command"] is None) == (site.platform.slurm == "20.11")  # It does not keep the command.
    size = site.user(f"oomwhy size {first}")
    assert size.stdout == rerun["options"].rpartition("=")[2] + "\n" and "its report advises" in size.stderr
    if rerun["command"]:
        second = site.guest.check(summary["text"].splitlines()[-1], user="demo").strip()
        wait_for_accounting(site)
        assert site.user(f"cat {shlex.quote(directory)}/done; find . -name pwned").stdout == "$(input)\n" * 8
        assert explain(site, second)["array"]["completed"] == 3
        recipe = re.search(r"oomwhy list 4242 --indices.*", site.user("oomwhy list --help").stdout)[0]
        for array, submits in (second, False), (first, True):
            result = site.user(recipe.replace("4242", array).replace("--mem=16G job.sh", "-H --wrap true"))
            assert result.status == 0 and ("Submitted" in result.stdout) == submits


def test_size_of_jobs_that_completed(site):
    roomy, failed = site.sbatch("--mem=2G", "hog 100"), site.sbatch("--mem=2G", "false")
    assert (roomy.state, failed.state) == ("COMPLETED", "FAILED")
    size = int(site.user(f"oomwhy size --name {roomy.name} --unit M").stdout)
    has_peak = site.platform.slurm >= "24.11"  # Before that MaxRSS is sampled, and has missed so short a job.
    assert 100 < size < 200 if has_peak else size == 2048
    assert site.sbatch(f"--mem={size}M", "hog 100").state == "COMPLETED"
    nothing = site.user(f"oomwhy size {failed.id}")
    assert (nothing.status, nothing.stdout) == (7, "") and "is FAILED" in nothing.stderr
