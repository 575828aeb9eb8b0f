"""Stands in for srun. NODES holds, as JSON, each node's address and the command that enters it."""

import argparse
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(allow_abbrev=False)
# Without it, a step waits for those that hold the job's cores.
parser.add_argument("--overlap", action="store_true", required=True)
parser.add_argument("--export", choices=["ALL"])
# Without it, a task may be bound to one core.
parser.add_argument("--cpus-per-task", type=int, required=True)
parser.add_argument("--ntasks", type=int, default=os.environ["SLURM_NTASKS"])
parser.add_argument("--ntasks-per-node", type=int, default=os.environ["SLURM_NTASKS_PER_NODE"])
parser.add_argument("command", nargs=argparse.REMAINDER)
step = parser.parse_args()
nodes = json.loads(os.environ["NODES"])
assert step.ntasks == step.ntasks_per_node * len(nodes)

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
tasks = []
for rank in range(step.ntasks):
    node, local = divmod(rank, step.ntasks_per_node)
    variables = {
        "SLURM_STEP_ID": os.getpid(),
        "SLURM_STEP_NUM_TASKS": step.ntasks,
        "SLURM_STEP_TASKS_PER_NODE": f"{step.ntasks_per_node}(x{len(nodes)})",
        "SLURM_STEP_NODELIST": ",".join(nodes),
        "SLURM_PROCID": rank,
        "SLURM_NODEID": node,
        "SLURM_LOCALID": local,
    }
    settings = [f"{name}={value}" for name, value in variables.items()]
    command = [*list(nodes.values())[node], "env", "--default-signal", *settings, *step.command]
    tasks.append(subprocess.Popen(command))
    with Path("tasks").open("a") as pids:
        print(tasks[-1].pid, file=pids)

signal.signal(signal.SIGTERM, lambda *_: [task.kill() for task in tasks])
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
sys.exit(max(abs(task.wait()) for task in tasks))
