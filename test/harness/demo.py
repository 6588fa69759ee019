"""Shows a few jobs on a real cluster. scripts/demo runs this."""
from __future__ import annotations

import argparse
import sys

from . import host
from .cluster import Cluster
from .platforms import DEFAULT, PLATFORMS
from .terminal import open_shell

SCENES = [
    ("A job overruns its limit (`hog N` touches N MiB)", "srun -J overrun --mem=100M hog 200", "[job-limit]"),
    ("The node runs out: it has 2 GiB, and has promised more", "srun -J unlucky --mem=3500M hog 3000", "[node-memory]"),
    ("A healthy job hears nothing", "srun -J healthy --mem=100M hog 50", ""),
    ("A job that asks for it is cured: it runs again, with the size that it needs",
     "sbatch -J cured --wait --oomwhy-retry=2 --mem=100M -o cured.out "
     "--wrap 'hog 400 && echo done'; cat cured.out", "[retried]\ndone\n"),
    ("A roomy job keeps its true peak, and is sized down",
     "sbatch -J roomy --wait --oomwhy-comment=always --mem=1G -o /dev/null --wrap 'hog 100 1'", "Submitted"),
    ("With one more line, a script takes its size from its earlier runs",
     "printf '%s\\n' '#!/bin/sh' '#SBATCH --mem=1G' '#SBATCH --oomwhy-auto' 'hog 100 1' >align.sh; "
     "for run in 1 2 3; do sbatch --wait align.sh; done", "in place of 1G: 2 runs"),
    ("The reasons stay in accounting", "sacct -DXP -o jobid,jobname,state,comment", "[oomwhy node-memory]"),
    ("Whose fault were they?", "oomwhy list", "the site's"),
    ("What should the roomy job ask for?", "oomwhy size --name roomy --option", "--mem="),
    ("Who holds memory that they do not use?", "oomwhy waste", "roomy"),
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/demo", description="Shows oomwhy on a real Slurm cluster.")
    parser.add_argument("--shell", action="store_true", help="afterwards, stay at a prompt on the cluster")
    arguments = parser.parse_args()
    cluster = Cluster(PLATFORMS[DEFAULT], name="demo")
    with cluster.running():
        cluster.configure({"AuthInfo": "cred_expire=10"})  # A requeued job waits this long, and by default 2 minutes.
        for title, command, expected in SCENES:
            print(f"\n# {title}\n$ {command}", flush=True)
            if command.startswith("sacct"):
                cluster.guest.check("until [ $(sacct -aXn -o end | grep -c T) -ge 8 ]; do sleep 0.5; done")
            output = cluster.guest.run(f"({command}) 2>&1", user="demo").stdout
            print(output, end="", flush=True)
            if expected not in output or (output and not expected):
                raise host.HarnessError("that is not what should have happened")
        if arguments.shell:
            print("\n# Your turn. Leaving the shell throws the cluster away.")
            open_shell(cluster.guest, "demo")


if __name__ == "__main__":
    try:
        main()
    except host.HarnessError as error:
        sys.exit(f"error: {error}")
