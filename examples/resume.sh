#!/bin/bash
#SBATCH --oomwhy-warn=80:USR1 --oomwhy-retry=3
# The program gets the signal, since it handles it. As the last command, its exit status is the job's.
python3 resume.py "checkpoint-$SLURM_JOB_ID"
