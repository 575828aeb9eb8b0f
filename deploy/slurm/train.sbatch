#!/usr/bin/env bash
#SBATCH --job-name=khop
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --signal=TERM@60
#
# Serves a shard on each node and trains with a rank for each task. From a folder that the nodes share:
#   sbatch [SLURM'S FLAGS] train.sbatch GRAPH RUN [FLAGS OF khop train]
# A minute before the time limit it writes a checkpoint, from which the same command goes on.
# With STAGE=DIR in the environment, each server first copies its chunks to DIR on its node.
set -euo pipefail

if (($# < 2)); then
  echo "usage: sbatch train.sbatch GRAPH RUN [FLAGS OF khop train]" >&2
  exit 2
fi
graph=$1 run=$2
shift 2
# Otherwise the trainers would wait for servers that cannot start.
khop info --servers "$SLURM_JOB_NUM_NODES" -- "$graph"

servers=
cluster=$(mktemp --directory "$PWD/khop-job-$SLURM_JOB_ID.XXXXXX")
clean_up() {
  if [[ $servers ]] && kill "$servers" 2>/dev/null; then wait "$servers" || true; fi
  rm -rf "$cluster"
}
trap clean_up EXIT

unset KHOP_TOKEN
export KHOP_CREDENTIALS=$cluster/credentials
khop credentials "$KHOP_CREDENTIALS" >/dev/null
tracker=$cluster/tracker
printf 'to look in: khop stats --tracker %q --credentials %q\n' "$tracker" "$KHOP_CREDENTIALS"

# Since Slurm 22.05, srun does not inherit --cpus-per-task from sbatch.
step=(srun --overlap --export=ALL --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")
# shellcheck disable=SC2016 # Each task expands these itself.
serve='exec khop serve --shard "$SLURM_PROCID/$SLURM_JOB_NUM_NODES" "$@"'
"${step[@]}" --ntasks="$SLURM_JOB_NUM_NODES" --ntasks-per-node=1 \
  sh -c "$serve" sh --tracker "$tracker" --listen 0.0.0.0 ${STAGE:+--stage "$STAGE"} -- "$graph" &
servers=$!

"${step[@]}" khop train --tracker "$tracker" --out "$run" --resume "$@"
