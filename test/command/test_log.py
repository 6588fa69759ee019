"""`oomwhy log`, run as a user runs it. It needs no Slurm: set OOMWHY_BUILD to a build directory."""
import bz2
import gzip
import json
import lzma
import os
import re
import resource
import subprocess
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "unit/fixtures/logs"
PROVOKED = FIXTURES / "provoked"
SITE = (FIXTURES / "site.conf").read_text()
MESHER = b"mesher: pool exhausted, need 1200 MB\n"
NUMPY = (PROVOKED / "alloc-failed.numpy.ones.numpy.log").read_bytes()
JAVA = (PROVOKED / "java-heap.Java.heap.java.log").read_bytes()


def log(*arguments, **options):
    command = [Path(os.environ["OOMWHY_BUILD"]).resolve() / "cli/oomwhy", "log", *arguments]
    return subprocess.run(command, capture_output=True, timeout=120, **options)


def under_limit(kind, size, *arguments):
    if b"__asan_init" in Path(log("--help").args[0]).read_bytes():
        pytest.skip("AddressSanitizer cannot start under a limit")
    return log(*arguments, preexec_fn=lambda: resource.setrlimit(kind, (size, size)))


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


@pytest.fixture(autouse=True)
def messages(tmp_path, monkeypatch):
    """The site's directory, which does not exist yet."""
    monkeypatch.setenv("OOMWHY_MESSAGES", str(tmp_path / "messages[1].d"))
    return tmp_path / "messages[1].d"


def findings(text):
    return json.loads(log("--json", "-", input=text).stdout)["logs"][0]["findings"]


def test_text_and_json_give_the_same_finding(tmp_path):
    (tmp_path / "job.out").write_bytes(NUMPY)
    result = log("job.out", cwd=tmp_path)
    [entry] = json.loads(log("job.out", "--json", cwd=tmp_path).stdout)["logs"]
    [finding] = entry["findings"]
    assert result.returncode == 0
    assert result.stdout.decode() == finding["text"] + "\n"
    assert "[alloc-failed]" in finding["text"] and "job.out:7: numpy" in finding["text"]
    assert (entry["code"], finding["runtime"], finding["line_number"]) == ("alloc-failed", "numpy", 7)
    assert finding["requested_bytes"] == 74.5 * 2**30


def test_whole_outputs_are_as_in_the_snapshot(tmp_path):
    """OOMWHY_UPDATE_SNAPSHOTS=1 rewrites it."""
    write_files(tmp_path, {
        **{f"run/{number}.log": JAVA for number in range(1, 5)}, "run/0.err": NUMPY, "run/fine.out": b"done\n",
        "run/job.sh": JAVA, "calm/a.out": b"done\n", "calm/b.log": b"except MemoryError:\ndone",
        "star.out": b"SOLUTION: re-run STAR with at least --limitBAMsortRAM 41230000000\n",
        "sas.log": b"FATAL: Insufficient memory to execute DATA step program.\n",
        "child.out": b"srun: fatal: SLURM_MEM_PER_CPU, SLURM_MEM_PER_GPU, "
                     b"and SLURM_MEM_PER_NODE are mutually exclusive.\n",
        "site.conf": SITE.encode(), "bad.conf": SITE.replace("match:", "macth:").encode()})
    text = ""
    for line in ["star.out", "sas.log", "child.out", "calm/b.log", "calm/a.out calm/b.log",
                 "star.out calm/a.out calm/b.log", "run", "calm", "gone", "--check site.conf",
                 "--check bad.conf site.conf", "--check --json bad.conf", "--help"]:
        result = log(*line.split(), cwd=tmp_path)
        text += f"$ oomwhy log {line}\n{(result.stdout + result.stderr).decode()}(exit status {result.returncode})\n\n"
    if "OOMWHY_UPDATE_SNAPSHOTS" in os.environ:
        (FIXTURES / "command.snapshot").write_text(text)
    assert text == (FIXTURES / "command.snapshot").read_text()


@pytest.mark.parametrize("typed", [
    SITE, SITE.replace("\n", "\r\n"), "\ufeff" + SITE, SITE.rstrip(), SITE.replace("\n", " \t\n\n"),
    SITE.replace("\n", "\r"),
    SITE.replace("  ", ""), SITE.replace("  ", "\t"), SITE.replace("hint:", "HINT :").replace("match: ", "Match:"),
    SITE.replace("[app-limit, Mesher, --pool]", " [ App-Limit,Mesher ,--pool ] # ours"),
    SITE.replace("  match", "  # hint: old\n  match"), SITE.replace("pool exhausted(", "pool \\\r\n    exhausted(")])
def test_a_sites_stanza_reads_the_same_however_it_is_typed(messages, typed):
    assert findings(MESHER) == []
    write_files(messages, {"mesher.conf": typed.encode()})
    [found] = findings(MESHER)
    assert (found["code"], found["runtime"], found["setting"]) == ("app-limit", "Mesher", "--pool")
    assert found["hint"] == "use --pool 1200, in MB"
    assert log("--check").stdout == b"oomwhy: found no mistake in 1 file; 1 stanza passed\n"


def test_a_sites_stanzas_come_first_and_its_backups_are_not_read(messages):
    ours = b"[java-heap]\nhint: %s\nmatch: .*Java heap space\nexample: Java heap space\n"
    backups = ["a.conf~", "a.conf.rpmsave", "a.conf.dpkg-old", ".a.conf.swp", ".#a.conf", "#a.conf#", "a.conf.bak"]
    write_files(messages, {name: ours % b"stale" for name in backups})
    assert b"nothing to check" in log("--check").stdout
    write_files(messages, {"b.conf": ours % b"load jvm-big \x1b[2J{}", "c.conf": ours % b"later",
                           "d.conf": b"[harmless]\nmatch: .*Unable to allocate.*\nexample: Unable to allocate 9 GiB"})
    assert log("-", input=JAVA).stdout.endswith(b"hint:    load jvm-big \\x1b[2J{}\n")
    assert findings(b"MemoryError: Unable to allocate 9 GiB for an array") == []


def test_a_bad_stanza_or_file_is_named_and_the_rest_still_work(messages):
    write_files(messages, {"a.conf": f"[gpu-memory]\nmatch: ((\n{SITE}".encode(), "big.conf": b"#" * (2**20 + 1)})
    os.mkfifo(messages / "fifo.conf")
    (messages / "link.conf").symlink_to("gone")
    result = log("-", input=MESHER + JAVA)
    assert result.returncode == 0 and b"--pool 1200" in result.stdout and b"[java-heap]" in result.stdout
    assert re.findall(r"skipped .*?/([\w.]+(?::\d)?): ", result.stderr.decode()) == [
        "a.conf:2", "big.conf", "fifo.conf", "link.conf"]
    assert log("--check").returncode == 1


@pytest.mark.parametrize("pattern", [r"(*LIMIT_MATCH=4000000000)(\w+\s?)+ stop[!?]", r"\w*\w*\w*\w*[!?] stop"])
def test_a_sites_slow_pattern_is_given_up(messages, pattern):
    write_files(messages, {"a.conf": f"[gpu-memory]\nmatch: {pattern}\nexample: a! stop".encode()})
    result = log("-", input=(b"a" * 200 + b" stop , ! stop!\n") * 20_000 + JAVA)
    assert b"[java-heap]" in result.stdout and b"a.conf:1: a pattern of this stanza is too slow" in result.stderr


@pytest.mark.parametrize("name, reason", [
    ("gone", "No such file"), ("/dev/zero", "it is a device"),
    ("fifo", "nothing was written"), ("log.gz", "cut short")])
def test_a_file_that_cannot_be_read_is_named_and_the_others_are_read(tmp_path, name, reason):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "log.gz").write_bytes(gzip.compress(JAVA)[:-20])
    result = log(name, "-", input=JAVA, cwd=tmp_path)
    assert result.returncode == 7
    assert f'cannot read "{name}"' in result.stderr.decode() and reason in result.stderr.decode()
    assert b"[java-heap]" in result.stdout and b"no known" not in result.stdout
    assert json.loads(log("--json", name, cwd=tmp_path).stdout)["unread"][0]["file"] == name


def zstd(data, window_log=20):
    """One frame of one uncompressed block."""
    window = bytes([window_log - 10 << 3])
    return b"\x28\xb5\x2f\xfd\x00" + window + (len(data) << 3 | 1).to_bytes(3, "little") + data


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress, bz2.compress, zstd])
def test_a_compressed_log_reads_as_the_plain_one(tmp_path, compress):
    (tmp_path / "log").write_bytes(compress(NUMPY) + compress(JAVA))
    assert [finding["code"] for finding in findings(NUMPY + JAVA)] == ["java-heap", "alloc-failed"]
    assert findings((tmp_path / "log").read_bytes()) == findings(NUMPY + JAVA)
    assert b"[java-heap]" in log(tmp_path / "log").stdout


@pytest.mark.parametrize("outer", [gzip.compress, lzma.compress, bz2.compress, zstd])
def test_a_log_that_is_compressed_twice_is_refused_at_once(outer):
    """Its inner layers hold 2,000 million empty members, so no limit on the text would ever be reached."""
    members = bz2.compress(gzip.compress(b"", mtime=0) * 10**4)
    result = log("-", input=outer(gzip.compress(members * 200_000)))
    assert result.returncode == 7 and b"compressed twice, and the limit is once" in result.stderr


def test_too_large_a_window_is_not_called_damage():
    assert b"[java-heap]" in log("-", input=zstd(JAVA, window_log=27)).stdout
    result = log("-", input=zstd(JAVA, window_log=28))
    assert result.returncode == 7 and b"zstd -dc --long=31" in result.stderr and b"damaged" not in result.stderr


@pytest.mark.parametrize("content, reads_in_mib", [
    (JAVA, 20), (lzma.compress(JAVA, preset=9), 100), (zstd(JAVA, window_log=27), 160), (bz2.compress(JAVA), 30)],
    ids=["plain", "xz", "zstd", "bzip2"])
def test_under_a_low_ulimit_a_log_is_read_or_the_limit_is_named(tmp_path, content, reads_in_mib):
    (tmp_path / "log").write_bytes(content)
    statuses = set()
    for mib in [*range(2, 14), reads_in_mib]:
        result = under_limit(resource.RLIMIT_DATA, mib << 20, tmp_path / "log")
        statuses.add(result.returncode)
        assert b"[java-heap]" in result.stdout or b"refused the memory to read it: see `ulimit -v`" in result.stderr
    assert statuses == {0, 7}


@pytest.mark.parametrize("content", [b"", gzip.compress(b""), b"x"])
def test_a_log_may_be_empty_or_tiny(content):
    assert findings(content) == []


def test_a_directory_is_summed_up_by_cause(tmp_path):
    files = {"a/.command.err": JAVA, "b/stderr": JAVA, "c.e42": JAVA, "d.log.1.gz": gzip.compress(JAVA),
             "logs/fit.3": NUMPY, "fine.out": b"done\n", "reads.fastq": JAVA, "run.sh": JAVA, ".git/x.log": JAVA}
    write_files(tmp_path / "run", files)
    os.mkfifo(tmp_path / "run/pipe.log")
    (tmp_path / "run/loop").symlink_to(".")
    result = log("run", cwd=tmp_path)
    assert result.returncode == 0
    assert result.stdout.count(b"Java's heap was full") == result.stdout.count(b"was refused") == 1
    assert b'also in: "run/b/stderr", "run/c.e42" and 1 more' in result.stdout
    answer = json.loads(log("--json", "run", cwd=tmp_path).stdout)
    assert answer["causes"] == [{"code": "java-heap", "count": 4}, {"code": "alloc-failed", "count": 1}]
    assert (len(answer["logs"]), answer["passed_over"]) == (6, 4)


def test_json_gives_the_setting_the_victim_and_the_certainty():
    [star] = findings(b"SOLUTION: re-run STAR with at least --limitBAMsortRAM 41230000000")
    assert (star["code"], star["setting"], star["certain"]) == ("app-limit", "--limitBAMsortRAM", True)
    assert star["hint"] == "use --limitBAMsortRAM 41230000000"
    [kill] = findings(b"Memory cgroup out of memory: Killed process 4100 (solver) total-vm:9kB, anon-rss:8kB")
    assert (kill["kill"], kill["victim"], kill["victim_bytes"], kill["requested_bytes"]) == (True, "solver", 8192, None)
    [general] = findings(b"mesher: ERROR: not enough memory to build the grid")
    assert (general["code"], general["certain"], general["setting"]) == ("alloc-failed", False, None)


def test_a_pipe_given_by_name_is_read():
    assert b"[java-heap]" in log("/dev/stdin", input=JAVA).stdout


def test_a_workflows_log_reads_like_the_tasks_own():
    indented = b"".join(b"  " + line for line in (PROVOKED / "alloc-failed.Python.bytes.python.log").open("rb"))
    nextflow = (b"Mar-01 10:00:00.123 [Task monitor] ERROR nextflow.processor.TaskProcessor - Error executing process\n"
                b"Command executed:\n\n  java -XX:+ExitOnOutOfMemoryError Fill\n\nCommand error:\n" + indented)
    assert [finding["code"] for finding in findings(nextflow)] == ["alloc-failed"]
    snakemake = JAVA + b"Error in rule sort:\n    message: SLURM-job '4' failed, SLURM status is: 'OUT_OF_MEMORY'.\n"
    assert [finding["code"] for finding in findings(snakemake)] == ["undetermined", "java-heap"]


def test_what_is_quoted_is_escaped(tmp_path):
    (tmp_path / "a\nb").write_bytes(b"\x07\xff\xe2\x80\xae {} %s: Cannot allocate memory\n")
    assert rb"a\x0ab:1: \x07\xff\xe2\x80\xae {} %s: Cannot" in log("a\nb", cwd=tmp_path).stdout
    assert "\ufffd" in findings((tmp_path / "a\nb").read_bytes())[0]["line"]


def test_one_line_of_100_mb_is_never_held_whole(tmp_path):
    with open(tmp_path / "long", "wb") as file:
        for _ in range(100):
            file.write(b"x" * 10**6)
        file.write(b"java.lang.OutOfMemoryError: Java heap space")
    result = log(tmp_path / "long")
    assert b"[java-heap]" in result.stdout and len(result.stdout) < 1000
    assert under_limit(resource.RLIMIT_DATA, 20 << 20, tmp_path / "long").stdout == result.stdout


def test_usage():
    assert log().returncode == 2
    assert b"Examples:" in log("--help").stdout and b"Exit status:" in log("--help").stdout
