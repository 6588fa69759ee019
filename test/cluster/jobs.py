"""Runs jobs on the test cluster, and gathers what the user, sacct, slurmd's log and the kernel say of them."""
import contextlib
import functools
import re
import shlex
import time
import uuid

from harness import build

# A job that runs this waits until Site.open_gate(), so that root can act on its cgroups first.
GATE = "echo $$ >gate.pid; read _ <gate"
# Open MPI 5's own support for Slurm crashes where a node's name is not its host's. Open MPI 4 takes such a node for
# another, and reaches it through srun. It passes over the guest's only network unless that is named.
MPIRUN = "PRTE_MCA_ras=^slurm PRTE_MCA_plm=^slurm OMPI_MCA_oob_tcp_if_include=lo mpirun --oversubscribe --bind-to none"
FILL_BY_MAPPING = """
import mmap
with open("{path}", "w+b") as file:
    file.truncate(60 << 20)
    mmap.mmap(file.fileno(), 0)[::4096] = bytes(15360)
"""
STATISTICS_READER = """
import contextlib, glob
while True:
    for step in glob.glob("/sys/fs/cgroup/system.slice/*slurmstepd.scope/*/step_0"):
        with contextlib.suppress(OSError):
            for _ in range(200):
                open(f"{step}/../memory.stat", "rb", 0).read()
"""
# Starting a program is dear in an emulator. `nap SECONDS` starts none.
NAP = "exec 9<> <(:); nap() { read -t $1 -u 9 || true; }"
NO_WATCHER = "pgrep '^oomwhy-'; [ $? = 1 ]"
# The name of the row that older releases make up for a job, until they hear of its start. No search by time finds it.
STAND_IN = "allocation"
# For a script. Up to Slurm 24.05, accounting can lack a run's name and its array for the first 5 s.
UNTIL_ACCOUNTED = ("until sacct -nPX -j $SLURM_JOB_ID -o jobidraw,state,jobname | grep ^$SLURM_JOB_ID.RUNNING | "
                   f"grep -qv {STAND_IN}; do sleep 0.3; done")


def wait_for(what, probe, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, f"{what} did not happen in {seconds} s"
        time.sleep(0.5)
    return found


def victims_in(kernel_log):
    return re.findall(r"(?s)Killed process \d+ \((.{0,40}?)\) total-vm", kernel_log)


def oom_summary(kernel_log):
    """Who asked for memory, and who died for it."""
    return " / ".join(re.findall(r"\S+ invoked oom-killer|Killed process \d+ \S+", kernel_log))


def fields_of(comment):
    """The keys and values of a comment's last record."""
    return dict(re.findall(r"(\w+)=(\S+)", comment.rpartition("[oomwhy ")[2]))


def mib(text):
    number, unit = re.fullmatch(r"([\d.]+)([MG])", text).groups()
    return round(float(number) * (1024 if unit == "G" else 1))


class Job:
    def __init__(self, site, name, result=None, said_at_submission=""):
        self.site, self.name, self.result = site, name, result
        if submitted := re.search(r"Submitted batch job (\d+)", said_at_submission):
            self.id = submitted[1]

    @functools.cached_property
    def id(self):
        command = f"squeue -h -t all -n {self.name} -o %A | sort -n | head -n 1"
        return wait_for("the job's submission", lambda: self.site.root(command).strip())

    @property
    def output(self):
        return self.result.stderr if self.result else self.site.guest.run(f"cat ~demo/{self.name}.out").stdout

    @property
    def lines(self):
        return [line for line in self.output.splitlines() if line.startswith("oomwhy: ")]

    @property
    def report(self):
        return "\n".join(self.lines)

    @property
    def codes(self):
        return re.findall(r"(?m)^oomwhy: .* \[([a-z-]+)\]$", self.report)

    @property
    def log(self):
        return self.site.root(f"grep -ahE '\\[{self.id}\\.[a-z0-9]+\\]' /var/log/slurm/slurmd-*.log || true")

    @property
    def live_comment(self):
        return self.site.root(f"squeue -h -t all -j {self.id} -o %k").rstrip("\n").replace("(null)", "")

    @property
    def record(self):
        return fields_of(self.comment)

    @property
    def hinted(self):
        """The request that the report advises, as ("mem", 150) for --mem=150M."""
        option, size = re.search(r"hint:.*try (?:srun )?--([a-z-]+)=(\d+[MG])", self.report).groups()
        return option, mib(size)

    def wait_for_output(self, text, seconds=60):
        if self.result:
            assert text in self.output
            return self
        written = f"mapfile -d '' parts <~demo/{self.name}.out && [[ ${{parts[*]}} == *{shlex.quote(text)}* ]]"
        assert self.site.comes_true(written, seconds), f"no {text!r} in the output in {seconds} s:\n{self.output}"
        return self

    def wait(self, seconds=120):
        self.site.wait_for_end(f"-n {self.name}", vars(self).get("id"), seconds)
        return self

    def cancel(self):
        self.site.root(f"scancel -n {self.name}")
        return self.wait()

    @functools.cached_property
    def rows(self):
        """sacct's (state, comment) by job id, once they and their steps have ended."""
        def ended():
            listed = self.site.root(f"sacct -anP -S 2000-01-01 --name {self.name} -o jobid,end,state,comment")
            rows = {row[0]: row[1:] for row in (line.split("|", 3) for line in listed.splitlines())}
            jobs = {job: row for job, row in rows.items() if "." not in job}
            # A late word of the job's start can bring its last state. The comment comes only with the time of its end.
            if (all(state not in ("PENDING", "RUNNING", "REQUEUED") for _, state, _ in rows.values())
                    and all(end != "Unknown" for end, _, _ in jobs.values())):
                return {job: (state, comment) for job, (_, state, comment) in jobs.items()}
        if not self.result:
            self.wait()
        return wait_for("the end of the job in accounting", ended)

    @property
    def state(self):
        return next(iter(self.rows.values()))[0]

    @property
    def comment(self):
        return next(iter(self.rows.values()))[1]

    def assert_silent(self):
        # Slurm logs nothing of a plugin that loads, so the same line is asked for an option that only oomwhy has.
        assert "--oomwhy" in self.site.user("srun --help").stdout, "the plugin is not loaded"
        assert "spank" not in self.log and "goes on without it" not in self.log
        assert self.comment == ""
        assert self.lines == []

    def assert_explained(self, code, *phrases):
        comment = self.comment
        assert self.codes == [code], self.output
        assert comment.startswith(f"[oomwhy {code}] ")
        for phrase in phrases:
            assert phrase in self.report

    def assert_swap_is_told(self):
        assert re.search(r"in use: .*\d MiB (more )?in swap", self.report), self.report


class Site:
    def __init__(self, cluster, preparation=""):
        self.cluster, self.guest, self.platform = cluster, cluster.guest, cluster.platform
        self.cleanups = []
        self.start_time = self.root(f"{preparation}\nprintf '%(%FT%T)T'")

    def root(self, command, **options):
        return self.guest.check(command, **options)

    def user(self, command, **options):
        return self.guest.run(command, user="demo", **options)

    def comes_true(self, condition, seconds, pause="nap 0.25"):
        """Waits in the guest for a condition of bash."""
        return self.guest.run(f"{NAP}; until {condition}; do {pause}; done", timeout=seconds).status == 0

    def wait_for_end(self, selection, job_id, seconds):
        """Of the jobs that these options of squeue select. It asks seldom while they run, or wait for a time."""
        # While the node runs out of memory, the controller may not answer.
        gone = f'reasons=$(squeue -h {selection} -o %r || echo no answer); [ -z "$reasons" ]'
        # Each step has a socket while it runs, and for good if its slurmstepd was killed.
        runs = f"compgen -G '/var/spool/slurmd-*/*_{job_id}.*'"
        pause = (f"case $reasons in *BeginTime*|*JobArrayTaskLimit*) nap 2;; *) nap 0.3;; esac; "
                 f"for _ in {{1..30}}; do {runs} || break; nap 0.1; done")
        assert self.comes_true(gone, seconds, pause), f"the job did not end in {seconds} s"

    def ended_runs(self, ids, count=1):
        """Each run's state, MiB allocated, nodes and comment, by its job, once accounting has the end of `count`."""
        def listed():
            # By id, since a search by time leaves out a run for which Slurm has no Eligible time.
            rows = self.root(f"sacct -anPDX -j {ids} -o jobid,jobname,state,alloctres,nodelist,comment")
            runs = {}
            for job, name, state, tres, nodes, comment in (row.split("|", 5) for row in rows.splitlines()):
                if name == STAND_IN and state != "REQUEUED":
                    return None
                size = re.search(r"mem=([\d.]+[MG])", tres)
                runs.setdefault(job, []).append((state.split()[0], size and mib(size[1]), nodes, comment))
            ends = [one[-1][0] for one in runs.values()]
            return len(ends) >= count and not {"PENDING", "RUNNING", "REQUEUED"} & set(ends) and runs
        return wait_for("the jobs' end in accounting", listed)

    def afterwards(self, command):
        self.cleanups.append(command)

    def compile(self, compiler, source, path):
        """Outside the guest, where it is many times faster."""
        self.root(f"install /dev/stdin {path}", stdin=build.program(self.cluster.image, compiler, source))

    def srun(self, arguments, before="", timeout=120):
        name = uuid.uuid4().hex[:12]
        result = self.user(f"{before}\nsrun -J {name} {arguments}", timeout=timeout)
        assert result.status != 124, f"srun hung:\n{result.stderr}"
        return Job(self, name, result)

    def srun_until_statistics_are_current(self, arguments, limit_mib, before=""):
        """Where the kernel's report of the kill can lag, goes by its own figures, and checks that none is repeated."""
        for _ in range(10):
            self.root("dmesg -SC")
            job = self.srun(arguments, before)
            if not self.platform.has_lagging_statistics:
                return job
            counted = re.findall(r"(?m)^(?:\[.*?\])? *(?:anon|file|kernel|sock) (\d+)$", self.kernel_log)[:4]
            assert len(counted) == 4, self.kernel_log
            if sum(map(int, counted)) >= (0.97 * limit_mib - 1) * (1 << 20):
                return job
            assert job.codes == ["job-limit"] and not re.search(r"(?m)in use: .*(?<!after the kill)$", job.report)
        raise AssertionError("the kernel's statistics lagged in each of 10 kills")

    def srun_in_background(self, arguments):
        name = uuid.uuid4().hex[:12]
        self.user(f"setsid -f srun -J {name} {arguments} >{name}.out 2>&1 </dev/null")
        return Job(self, name)

    def sbatch(self, arguments, script, user="demo"):
        return self.sbatch_file(arguments, f"--wrap {shlex.quote(script)}", user)

    def sbatch_file(self, arguments, file, user="demo"):
        name = uuid.uuid4().hex[:12]
        said = self.guest.check(f"sbatch -J {name} -o {name}.out --open-mode=append {arguments} {file}", user=user)
        return Job(self, name, said_at_submission=said)

    def sbatch_plain(self, arguments, script):
        """With Slurm's own way to open the output."""
        name = uuid.uuid4().hex[:12]
        said = self.guest.check(f"echo stale | tee {name}.out >{name}.err; sbatch -J {name} -o {name}.out "
                                f"{arguments.format(name=name)} --wrap {shlex.quote(script)}", user="demo")
        return Job(self, name, said_at_submission=said)

    def sbatch_and_keep_still(self, arguments, command, then="true"):
        """Returns once `command` has ended. Polling a node that is running out would keep it thrashing."""
        job = self.sbatch(arguments, f"{command}; echo >gate; {then}")
        self.root("read _ <~demo/gate", timeout=300)
        return job

    def at_gate(self):
        """Waits for a job to reach GATE, and returns its pid and the directories of its job's and step's limits."""
        assert self.comes_true("[ -s ~demo/gate.pid ]", 60), "the job did not start in 60 s"
        pid = self.root("cat ~demo/gate.pid").strip()
        return (pid, *self.limit_directories(pid))

    @property
    def mount(self):
        return "/sys/fs/cgroup/memory" if self.platform.cgroup == 1 else "/sys/fs/cgroup"

    def memory_directory(self, pid):
        line = self.root(f"grep {':memory:' if self.platform.cgroup == 1 else '^0::'} /proc/{pid}/cgroup")
        return self.mount + line.strip().split(":", 2)[2]

    def limit_directories(self, pid):
        job, step = re.match(r"(.*)(/step_[^/]+)", self.memory_directory(pid)).groups()
        return job, job + step + ("/user" if self.platform.cgroup == 2 else "")

    def open_gate(self):
        self.root("rm ~demo/gate.pid; echo >~demo/gate")

    def set_limit(self, directory, size):
        if self.platform.cgroup == 2:
            self.root(f"cd {directory}; echo {size} >memory.max; grep -q max memory.high || echo {size} >memory.high")
        else:  # Memory and swap together may never be the lower of the two.
            self.root(f"cd {directory}; echo -1 >memory.memsw.limit_in_bytes; "
                      f"echo {size} >memory.limit_in_bytes; echo {size} >memory.memsw.limit_in_bytes")

    def limit_parent(self, job_directory, size):
        parent = job_directory.rsplit("/", 1)[0]
        self.afterwards(f"cd {parent} && " + ("echo max >memory.max" if self.platform.cgroup == 2 else
                                              "echo -1 >memory.memsw.limit_in_bytes && echo -1 >memory.limit_in_bytes"))
        self.set_limit(parent, size)

    def nest(self, pid, step_directory, size):
        box = f"{step_directory}/box"
        self.root(f"mkdir {box}")
        self.afterwards(f"rmdir {box} {step_directory}")
        self.set_limit(box, size)
        self.root(f"echo {pid} >{box}/cgroup.procs")

    def add_swap(self, size):
        self.afterwards("swapoff /swap; rm /swap")
        self.root(f"fallocate -l {size} /swap; chmod 600 /swap; mkswap /swap; swapon /swap")

    def read_statistics_without_pause(self):
        """As a site's monitoring might. On Linux 7.2 that often leaves a job's memory.stat out of date."""
        self.afterwards("systemctl stop reader")
        self.guest.write("/tmp/reader.py", STATISTICS_READER)
        self.root("systemd-run --quiet --collect --unit reader python3 /tmp/reader.py")

    @contextlib.contextmanager
    def stock(self):
        """Slurm without the plugin."""
        kept = self.root("cat /etc/slurm/plugstack.conf; : >/etc/slurm/plugstack.conf")
        try:
            yield
        finally:
            self.guest.write("/etc/slurm/plugstack.conf", kept)

    def fill_file_cache(self, mib):
        """A command. Linux 7.2 can kill a job whose limit is full of unwritten pages, with or without the plugin."""
        flag = " oflag=dsync" if self.platform.kills_fast_writers else ""
        return f"dd if=/dev/zero of=f bs=1M count={mib} status=none{flag}"

    def configure_gpus(self, slurm):
        self.afterwards("rm /etc/slurm/gres.conf")
        self.guest.write("/etc/slurm/gres.conf", "".join(f"NodeName=n{n} Name=gpu File=/dev/tty{n}\n" for n in (1, 2)))
        self.cluster.configure({**slurm, "GresTypes": "gpu"},
                               node="Sockets=1 CoresPerSocket=8 RealMemory=8000 Gres=gpu:1")

    def start_now(self, job, changes=""):
        """Spares a requeued job the two minutes that Slurm has it wait."""
        command = f"squeue -h -j {job.id} -O State,RestartCnt"
        wait_for("the requeue", lambda: self.root(command).split() == ["PENDING", "1"])
        self.root(f"sleep 2; scontrol update job {job.id} {changes} StartTime=now")

    def hide_kernel_log(self):
        self.afterwards("mv /dev/kmsg.hidden /dev/kmsg")
        self.root("mv /dev/kmsg /dev/kmsg.hidden")

    @property
    def kernel_log(self):
        return self.root("dmesg -S")

    @property
    def victims(self):
        return victims_in(self.kernel_log)

    def assert_kernel_blamed(self, constraint):
        log = self.kernel_log
        if "Kill process" in log:  # Before Linux 5.0 the report tells only a cgroup from the rest.
            assert ("Memory cgroup out of memory" in log) == (constraint == "MEMCG")
        else:
            assert f"constraint=CONSTRAINT_{constraint}" in log

    def watcher_of(self, job):
        """The process id, for a job that has one step. The marks' file is what it shares with its tasks."""
        stepd = f"$(pgrep -f '^slurmstepd: .{job.id}[.]')"
        return self.root(f"""marks=$(stat -Lc %i $(find /proc/{stepd}/fd -lname '/memfd:oomwhy*' | head -n 1))
            for pid in $(pgrep -x oomwhy-watch); do
                stat -Lc %i $(find /proc/$pid/fd -lname '/memfd:oomwhy*') | grep -qx $marks && echo $pid
            done; true""").split()[0]

    def wait_for_starts_in_accounting(self):
        """Of the jobs that run. Up to Slurm 24.05 it can hear of them 5 s late, and their limits come from there."""
        def are_known():
            jobs = self.root("squeue -h -t R -o %A").split()
            rows = self.root(f"sacct -anPX -j {','.join(jobs)} -o jobname,state,alloctres") if jobs else ""
            return jobs and len(re.findall(rf"(?m)^(?!{STAND_IN}\|).*\|RUNNING\|.*mem=", rows)) == len(jobs)
        wait_for("the jobs' starts in accounting", are_known)

    def wait_until_no_watcher(self, seconds=20):
        assert self.comes_true(NO_WATCHER, seconds), f"the watchers did not end in {seconds} s"

    def rpcs(self):
        """The controller's count of each kind since `sdiag -r`."""
        listed = self.root("sdiag").split("statistics by user")[0]
        return {name: int(count) for name, count in re.findall(r"(REQUEST_\w+) +\( *\d+\) count:(\d+)", listed)}

    def rpc_counts(self):
        counts = self.rpcs()
        return counts.get("REQUEST_JOB_INFO_SINGLE", 0), counts.get("REQUEST_UPDATE_JOB", 0)
