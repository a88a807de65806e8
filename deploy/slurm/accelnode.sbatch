#!/bin/sh
#SBATCH --ntasks=1 --cpus-per-task=8 --mem=8G
# sbatch [--gres=gpu:1] accelnode.sbatch JOB INPUT... -o OUTPUT [options]
set -eu

# Slurm names an allocation's GPUs in variables that OpenCL runtimes obey. It sets
# none if there are no GPUs, and a runtime would then offer those of other jobs.
on=cpu
[ -z "${SLURM_JOB_GPUS:-}" ] || on=auto

# Stream buffers get half of the memory. The program, its workers and FFmpeg need the rest.
exec accelnode run --node none --on "$on" --threads "$SLURM_CPUS_ON_NODE" --memory "$((SLURM_MEM_PER_NODE / 2))MiB" "$@"
