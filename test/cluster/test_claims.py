"""The report says no more than its evidence shows, and comes in one piece."""
import re

import pytest
from jobs import GATE, MPIRUN

MPI_PROGRAM = r"""
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char** argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int mib = 0; rank == 1 && mib < 600; ++mib) memset(argv[0] = malloc(1 << 20), 1, 1 << 20);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
"""


def assert_one_block(job):
    places = [number for number, line in enumerate(job.output.splitlines())
              if re.match("oomwhy: (  |out of memory)", line)]
    assert len(places) >= 4 and places == list(range(places[0], places[-1] + 1)), job.output


def test_steps_that_have_ended_are_not_blamed(site):
    site.afterwards("rm -r /dev/shm/many")
    job = site.sbatch("--mem=60M", "mkdir /dev/shm/many; srun sh -c 'cd /dev/shm/many; seq 25000 | xargs touch'; "
                                   "srun hog 45")
    job.assert_explained("job-limit")
    assert "other steps" not in job.report
    assert job.record["hint"] == "kernel"


@pytest.mark.config(cgroup={"AllowedSwapSpace": "50"})
def test_swap_is_not_taken_for_writes(site):
    site.add_swap("200M")
    for _ in range(5):
        job = site.srun("--mem=30M hog 100")
        assert job.codes == ["job-limit"]
        job.assert_swap_is_told()
        assert not re.search("written|sync", job.report)


@pytest.mark.config(slurm={"SelectTypeParameters": "CR_CPU", "DefMemPerCPU": None})
@pytest.mark.only(lambda platform: platform.slurm >= "23.02", "earlier releases set a limit all the same")
def test_site_that_does_not_allocate_memory(site):
    job = site.srun("--mem=100M hog 3000")
    job.assert_explained("node-memory", "this site does not allocate memory")
    assert "all of the node" not in job.report and "alloc" not in job.record


@pytest.mark.parametrize("request_, option", [("--mem=60M", "mem"), ("--mem-per-gpu=60M", "mem-per-gpu")])
@pytest.mark.config(slurm=None)
def test_default_for_gpus_is_not_the_jobs_option(site, request_, option):
    if option == "mem-per-gpu" and site.platform.slurm == "20.11":
        pytest.skip("20.11 sets no limit for --mem-per-gpu")
    site.configure_gpus({"DefMemPerGPU": "40", "DefMemPerCPU": None})
    job = site.sbatch(f"--gpus=1 {request_}", "hog 100")
    job.assert_explained("job-limit")
    assert job.hinted[0] == option


def test_report_is_one_block_among_other_lines(site):
    job = site.sbatch("--mem=100M", f"{GATE}; hog 200; sleep 1")
    site.at_gate()
    # From outside the job, since Linux 7.2 may also kill whatever allocates while hog dies.
    site.afterwards("systemctl stop chatter")
    site.root("systemd-run --quiet --collect --unit chatter --uid demo bash -c "
              f"'while :; do echo chatter >>~demo/{job.name}.out; sleep 0.01; done'")
    job.wait_for_output("chatter")
    site.open_gate()
    assert_one_block(job.wait())
    assert "chatter" in job.output.partition("oomwhy: out of memory")[2]


def run_solver(site, launcher):
    site.guest.check("[ -x solver ] || mpicc -x c -o solver -", user="demo", stdin=MPI_PROGRAM.encode())
    return site.sbatch("-N1 -n4 --mem=200M", f"{launcher} ./solver")


@pytest.mark.applications
@pytest.mark.victims("solver")
@pytest.mark.parametrize("launcher", [
    f"OMPI_MCA_orte_leave_session_attached=1 {MPIRUN} -n 4", "srun --mpi=pmix"], ids=["mpirun", "pmix"])
def test_report_is_one_block_under_mpi(site, launcher):
    if "pmix" in launcher and "pmix" not in site.user("srun --mpi=list 2>&1").stdout:
        pytest.skip("this Slurm was built without PMIx")
    job = run_solver(site, launcher)
    job.assert_explained("job-limit")
    assert_one_block(job)
    assert re.search(r'largest: one "solver" of 1\d\d MiB, far above the other 3, of up to [\d.]+ MiB', job.report)


@pytest.mark.applications
@pytest.mark.victims("solver")
@pytest.mark.only(lambda platform: platform.suite == "bookworm", "it needs Open MPI 4")
def test_mpirun_that_discards_the_report(site):
    job = run_solver(site, f"{MPIRUN} -n 4").wait()
    assert job.lines == []
    answer = site.user(f"oomwhy {job.id}").stdout
    assert "[job-limit]" in answer and "--mem=" in answer
