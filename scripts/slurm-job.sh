#!/bin/bash
# Runs pmo as a Slurm job:
#
#   sbatch [SBATCH OPTIONS] slurm-job.sh tune --continue --source ...
#
# Options given to sbatch override those below. Before the time limit, pmo saves
# and exits with status 75. A requeued job carries on by itself.
#SBATCH --job-name=pmo
#SBATCH --output=pmo-%j.log
#SBATCH --open-mode=append
#SBATCH --time=24:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue

# The warning reaches this process only, so pmo must take the shell's place.
exec pmo "$@"
