#!/bin/bash
# Trains through as many of a cluster's time limits as --total-minutes takes. The arguments are `tibgo train`'s:
#
#   sbatch --nodes 2 --ntasks-per-node 4 --gpus-per-node 4 scripts/train.sbatch gpu --run-dir /shared/run --total-minutes 1440
#
# Submit it where `tibgo` is on the PATH. Use one task for each GPU, or one task in all.
#SBATCH --job-name=tibgo
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

if [ "${SLURM_NTASKS:-1}" -gt 1 ]; then
  set -- "$@" --detect-cluster
fi
srun tibgo train "$@"
status=$?

# The run has saved and is unfinished. `scancel` ends this script before it gets here.
if [ $status = 75 ]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
