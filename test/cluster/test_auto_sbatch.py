"""`oomwhy sbatch` and the link named sbatch: they size a job, and are otherwise sbatch itself."""
import re
import time
import uuid

import pytest
from jobs import mib
from retries import SOON
from sizes import LINK, Submitted, asked, line_for, write_script

pytestmark = pytest.mark.config(slurm=SOON)


@pytest.mark.release
def test_it_is_sbatch(site):
    script = write_script(site, body='printf "[%s]" "$@"; hog 100 1; exit 3')
    waited = site.user(f"oomwhy sbatch --parsable --wait --mem 800M -o out.%x {script} 'a b' '' --mem=5")
    assert waited.status == 3 and re.fullmatch(r"\d+\n", waited.stdout)
    assert site.user(f"cat out.{script}").stdout == "[a b][][--mem=5]"
    name = uuid.uuid4().hex
    Submitted(site, f"oomwhy sbatch -M guest -J {name} --mem=800M --wrap 'hog 100 1'").sizes()
    for options in "--mem=800M", "--mem 800", "-M guest --mem=800M --export=NONE":
        job = Submitted(site, f"oomwhy sbatch -HJ {name} {options} --wrap 'hog 100 1'")
        assert mib(site.root(f"squeue -h -j {job.id} -o %m").strip()) == asked(job.line)[1] < 250
    assert job.result.stdout == f"Submitted batch job {job.id} on cluster guest\n"
    piped = Submitted(site, f"oomwhy sbatch -J {name}", stdin=b"#!/bin/sh\n#SBATCH --mem=800M\necho from stdin\n")
    assert piped.sizes()[0] == asked(piped.line)[1] and piped.output == "from stdin\n"
    for arguments in "--version", "--no-such-option x", "absent.sh", "-p absent --wrap true", "--mem=x --wrap true":
        own, linked = (site.user(f"{before} sbatch {arguments} </dev/null") for before in ("", LINK))
        assert (own.status, own.stdout) == (linked.status, linked.stdout)
        assert [line for line in linked.stderr.splitlines() if "oomwhy" not in line] == own.stderr.splitlines()
    assert re.fullmatch(r"\d+\n", site.user(f"{LINK} sbatch --parsable -HJ {name} --wrap true 2>&1").stdout)


def test_login_node_with_no_plugin(site):
    site.root("mkdir -p /tmp/login; cp /etc/slurm/{slurm,cgroup}.conf /tmp/login")
    bare = "SLURM_CONF=/tmp/login/slurm.conf"
    script = write_script(site, "--mem=800M --oomwhy-auto --comment='a \"b\"'", "--oomwhy-input %2")
    assert "unrecognized option" in site.user(f"{bare} sbatch {script}").stderr
    first = Submitted(site, f"{bare} oomwhy sbatch --oomwhy=always {script} 100 {script}")
    assert first.sizes() == [800] and "peaked at" in first.output
    assert site.root(f"sacct -aXnP -j {first.id} -o jobname,comment").startswith(f'{script}|a "b" [oomwhy ok]')
    assert "input" in first.runs()[first.id][0][2]
    lowered, retried = Submitted(site, f"{bare} oomwhy sbatch {script} 300 {script}").sizes()
    assert lowered < 250 and retried == 800
    refused = site.user(f"{bare} oomwhy sbatch --oomwhy-retry=many {script} 1 {script}")
    assert refused.status != 0 and '"many" is not' in refused.stderr and not refused.stdout


def test_nextflow(site):
    """As its SlurmExecutor writes a task: in a directory of its own, and with the output of sbatch in one pipe."""
    process = f"P{uuid.uuid4().hex[:8].upper()}"

    def task(tag, need, memory, before="", name=process):
        directory = f"work/{uuid.uuid4().hex}"
        site.user(f"mkdir -p {directory}")
        write_script(site, f"-J nf-{name}_({tag})", "-o .command.log", "--no-requeue", "--signal B:USR2@30",
                     "-t 00:10:00", f"--mem {memory}M", body=f"set -e; hog {need} 1", name=f"{directory}/.command.run")
        job = Submitted(site, f"cd {directory}; {LINK} {before} sbatch .command.run")
        [(state, size, _)] = job.runs()[job.id]
        return state == "COMPLETED", size

    tool_retries = "OOMWHY_RETRY=workflow"
    assert task("s1", 100, 800) == task("s2", 100, 800) == (True, 800)
    completed, size = task("s3", 100, 800, tool_retries)
    assert completed and size < 200
    assert not task("s4", 400, 800, tool_retries)[0]
    assert task("s4", 400, 800, tool_retries) == (True, 800)

    assert task("s1", 120, 80, name=f"{process}:B") == (False, 80)
    time.sleep(1.5)  # Submissions that are closer share one answer of accounting.
    completed, size = task("s2", 120, 80, name=f"{process}:B")
    assert completed and size > 120


def test_snakemakes_executor(site):
    """As snakemake-executor-plugin-slurm 2.7 submits: with --wrap, or with the script on stdin."""
    rule = f"r{uuid.uuid4().hex[:8]}"

    def job(sample, how, **options):
        return Submitted(site, f"{LINK} sbatch --parsable --job-name {uuid.uuid4()} --output 'logs %j.log' "
                               f"--export=ALL --comment rule_{rule}_wildcards_{sample} -A root -p main -t 5 --mem 800 "
                               f"--ntasks=1 --cpus-per-task=1 -D $HOME {how}", **options)
    assert job("a", '--wrap="srun -n1 hog 100 1"').sizes() == [800]
    second = job("b", "/dev/stdin", stdin=b"#!/bin/sh\nsrun -n1 hog 300 1")
    assert second.result.stdout == f"{second.id}\n" and f'1 run of "rule {rule}"' in second.line
    assert second.sizes() == [asked(second.line)[1], 800]
    assert "no earlier run" in line_for(site, f"{LINK} sbatch --comment rule_{rule}x --mem 800 --wrap true")


@pytest.mark.applications
@pytest.mark.victims("dd")
def test_snakemake_run_twice(site):
    site.user("rm -rf flow; cp -r /usr/local/share/examples/snakemake flow")
    runs = []
    for _ in range(2):
        since = site.root("sleep 1; date +%FT%T").strip()
        run = site.user(f"cd flow; rm -f *.done; {LINK} snakemake --slurm -j2 "
                        "--default-resources slurm_partition=main runtime=5", timeout=600)
        assert run.status == 0, run.stderr
        rows = site.root(f"sacct -aXDnP -S {since} -o state,alloctres,submitline")
        runs.append({rule: [(state, mib(size)) for state, size in
                            re.findall(rf"(?m)^(\w+)\|.*mem=(\w+).*rule_{rule}/", rows)]
                     for rule in ("hungry", "roomy")})
    assert runs[0]["hungry"][0] == ("REQUEUED", 300) and runs[0]["roomy"] == [("COMPLETED", 1500)]
    [(hungry_end, hungry)], [(roomy_end, roomy)] = runs[1]["hungry"], runs[1]["roomy"]
    assert hungry_end == roomy_end == "COMPLETED" and 320 < hungry < 1000 and roomy < 500
