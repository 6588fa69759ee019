"""The profile of a pipeline of real programs."""
import json

import pytest

FILES = {
    "reads.py": """import random
print("@SQ\\tSN:chr1\\tLN:200000000")
bases = "".join(random.choices("ACGT", k=1200))
for number in range(330000):
    place, read = number * 7919 % 199999999 + 1, bases[number % 200:][:1000]
    print(f"r{number}", 0, "chr1", place, 60, "1000M", "*", 0, 0, read, "*", sep="\\t")
""",
    "coverage.py": """import numpy
depth = numpy.arange(7_000_000, dtype=float)
for _ in range(25):
    smooth = numpy.cumsum(depth)
    del smooth
""",
    "solver.c": """#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    for (int round = 0; round < 8; ++round) {
        MPI_Bcast(memset(malloc(8 << 20), 1, 8 << 20), 1, MPI_CHAR, 0, MPI_COMM_WORLD);
        sleep(2);
    }
    return MPI_Finalize();
}
""",
    "pipeline.sh": """#!/bin/bash -e
#SBATCH --nodes=2 --ntasks=4 --ntasks-per-node=2 --mem=800M --oomwhy-profile
oomwhy mark convert
samtools view -u -o reads.bam reads.sam
oomwhy mark sort
samtools sort -m 700M -l 0 -o sorted.bam reads.bam
oomwhy mark coverage
python3 coverage.py
oomwhy mark solve
# The nodes have one /dev/shm, in which their ranks would clash. Open MPI passes over lo unless that is named.
OMPI_MCA_btl=self,tcp OMPI_MCA_pml=ob1 OMPI_MCA_btl_tcp_if_include=lo srun --mpi=pmix ./solver
""",
}


# The guest's nodes have one file system, and PMIx's sockets have the same name on each.
@pytest.mark.config(slurm={"TmpFS": "/tmp/%n"})
@pytest.mark.applications
def test_the_largest_stage_of_a_real_pipeline(site):
    if "pmix" not in site.user("srun --mpi=list 2>&1").stdout:
        pytest.skip("this Slurm was built without PMIx")
    site.afterwards("rm -f ~demo/*.[sb]am")
    site.root("mkdir -pm 1777 /tmp/n1 /tmp/n2")
    for name, text in FILES.items():
        site.guest.check(f"cat >{name}", user="demo", stdin=text.encode())
    site.guest.check("python3 reads.py >reads.sam; mpicc -o solver solver.c", user="demo", timeout=300)
    job = site.sbatch_file("", "pipeline.sh").wait(600)
    assert job.state == "COMPLETED" and job.lines == [], job.output
    profile = json.loads(site.guest.check(f"oomwhy profile {job.id} --json", user="demo"))
    stages = {(stage["name"], stage["node"]): stage for stage in profile["stages"]}
    largest = {key: stage["largest"] and stage["largest"]["name"] for key, stage in stages.items()}
    assert largest["sort", "n1"] == "samtools sort" and largest["coverage", "n1"] == "python3 coverage.py"
    assert largest["solve", "n1"] == largest["solve", "n2"] == "solver"
    assert stages["sort", "n1"]["peak_bytes"] == profile["peak"]["bytes"] > 2 * stages["coverage", "n1"]["peak_bytes"]
