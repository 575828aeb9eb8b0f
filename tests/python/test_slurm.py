"""Trainers that are given the variables that Slurm sets."""

import contextlib
import fcntl
import os
import pty
import random
import socket
import termios
from pathlib import Path

import pytest
from support import free_port, khop, khop_error, output, rank_variables, result_of


def task(rank=0, node=0, local=0, tasks=2, per_node="2", hosts="localhost"):
    return {
        "SLURM_JOB_ID": 4242,
        "SLURM_STEP_ID": 3,
        # The job's own figures, which a step need not fill.
        "SLURM_NTASKS": 16,
        "SLURM_TASKS_PER_NODE": "8(x2)",
        "SLURM_STEP_NUM_TASKS": tasks,
        "SLURM_STEP_TASKS_PER_NODE": per_node,
        "SLURM_STEP_NODELIST": hosts,
        "SLURM_PROCID": rank,
        "SLURM_NODEID": node,
        "SLURM_LOCALID": local,
    }


@pytest.fixture
def command(generated):
    return ["train", "--graph", generated, "--max-steps", 2, "--threads", 1, "--out", "run"]


def weights():
    return result_of(Path("run"))["weights_sha256"]


def train(start, command, environments):
    for rank in [start("khop", *command, "--force", env=env) for env in environments]:
        output(rank)
    return weights()


@pytest.mark.parametrize(
    "place",
    [
        {"SLURM_STEP_NODELIST": "localhost,other"},
        {"SLURM_STEP_NODELIST": "127.0.0.[1-4,7],other"},
        {"SLURM_STEP_NODELIST": "127.[0-1].0.[1,3-8]"},
        {"SLURM_STEP_NODELIST": "unread[", "MASTER_ADDR": "127.0.0.1"},
        # Inherited from the `srun --pty` shell in which the job was submitted.
        {"SLURM_PTY_PORT": 1},
    ],
)
def test_srun_trains_the_same_model_as_variables_set_by_hand(place, command, start):
    port = free_port()
    expected = train(start, command, [rank_variables(rank, 2, port) for rank in (0, 1)])
    place = place | {"MASTER_PORT": free_port()}
    tasks = [task(rank, node=rank, per_node="1(x2)") | place for rank in (0, 1)]
    assert train(start, command, tasks) == expected == [expected[0]] * 2


def test_the_first_task_of_each_node_serves_a_shard(generated, start, tmp_path):
    command = ["train", "--serve", generated, "--tracker", tmp_path / "tracker", "--out", "run"]
    command += ["--listen", "127.0.0.1:0", "--max-steps", 2, "--threads", 1]
    places = [(0, 0), (1, 0), (2, 0), (2, 1)]
    port = {"MASTER_PORT": free_port()}
    tasks = [task(rank, *place, 4, "1(x2),2") | port for rank, place in enumerate(places)]
    assert len(train(start, command, tasks)) == 4


def test_the_port_follows_from_the_job_and_the_step(command, start):
    while True:
        job = random.randrange(1 << 26)
        port = 20000 + (101 * job + 3) % 10000
        with contextlib.suppress(OSError):
            listener = socket.create_server(("127.0.0.1", port))
            break
    tasks = [task(rank, local=rank, hosts="127.0.0.1") | {"SLURM_JOB_ID": job} for rank in (0, 1)]
    with listener:
        assert f"127.0.0.1:{port}" in khop_error(*command, env=tasks[0])
    assert len(train(start, command, tasks)) == 2


@pytest.mark.parametrize(
    "variables",
    [
        pytest.param({"SLURM_JOB_ID": 1, "SLURM_PROCID": 0, "SLURM_NTASKS": 4}, id="sbatch"),
        pytest.param(task() | {"SLURM_STEP_ID": 0xFFFFFFFA}, id="salloc"),
        pytest.param(task() | {"SLURM_STEP_ID": -6}, id="salloc, signed"),
        pytest.param(task(tasks=1, per_node="1"), id="one task"),
        pytest.param(task(1, local=1) | {"RANK": 0, "WORLD_SIZE": 1}, id="RANK wins"),
    ],
)
def test_a_process_without_peers_trains_alone(variables, command):
    khop(*command, env=variables | {"MASTER_PORT": free_port()})
    assert len(weights()) == 1


def test_a_process_in_an_srun_pty_shell_trains_alone(command):
    terminal, end = pty.openpty()
    shell = {"SLURM_PTY_PORT": 1, "SLURM_TASK_PID": os.getpid(), "MASTER_PORT": free_port()}
    khop(*command, env=task() | shell, preexec_fn=lambda: fcntl.ioctl(end, termios.TIOCSCTTY, 0))
    os.close(end)
    os.close(terminal)
    assert len(weights()) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SLURM_STEP_ID", "x"),
        ("SLURM_STEP_NUM_TASKS", ""),
        ("SLURM_PROCID", 2),
        ("SLURM_LOCALID", 2),
        ("SLURM_STEP_TASKS_PER_NODE", "2(x"),
        ("SLURM_STEP_TASKS_PER_NODE", "2(x0)"),
        ("SLURM_STEP_TASKS_PER_NODE", "3"),
        ("SLURM_STEP_NODELIST", ""),
        ("SLURM_STEP_NODELIST", "127.0.0.[1-2"),
    ],
)
def test_a_malformed_variable_is_named(name, value, command):
    assert name in khop_error(*command, env=task() | {name: value, "MASTER_PORT": free_port()})
