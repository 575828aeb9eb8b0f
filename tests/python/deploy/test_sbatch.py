"""deploy/slurm/train.sbatch on two hosts, with a stand-in for srun."""

import json
import os
import re
import shlex
import signal
import sys
from pathlib import Path

import pytest
from containers import DEPLOY, ODD_NAME, TRAINING, folder
from support import finish, output, result_of, spawn, wait_until

SCRIPT = DEPLOY / "slurm" / "train.sbatch"
ASKED = dict(re.findall(r"(?m)^#SBATCH --([\w-]+)=(\S+)$", SCRIPT.read_text()))


@pytest.fixture
def sbatch(hosts, start):
    srun = folder("bin") / "srun"
    fake = shlex.join([sys.executable, str(Path(__file__).with_name("fake_srun.py"))])
    srun.write_text(f'#!/bin/sh\nexec {fake} "$@"\n')
    srun.chmod(0o755)

    def submit(*arguments, tasks_per_node=ASKED["ntasks-per-node"], **variables):
        variables |= {
            "PATH": f"{srun.parent}:{os.environ['PATH']}",
            "NODES": json.dumps({host.address: list(map(str, host.command())) for host in hosts}),
            "SLURM_JOB_ID": 7,
            "SLURM_JOB_NUM_NODES": ASKED["nodes"],
            "SLURM_NTASKS": int(ASKED["nodes"]) * int(tasks_per_node),
            "SLURM_NTASKS_PER_NODE": tasks_per_node,
            "SLURM_CPUS_PER_TASK": ASKED["cpus-per-task"],
        }
        return start("bash", SCRIPT, *arguments, env=variables)

    return submit


def assert_nothing_is_left(job):
    with pytest.raises(ProcessLookupError):
        os.killpg(job.pid, 0)
    assert not list(Path().glob("khop-job-*"))


def test_it_trains_and_stops_its_servers(sbatch, generated):
    Path(ODD_NAME).symlink_to(generated)
    run, stage = Path(f"run {ODD_NAME}"), Path(f"stage {ODD_NAME}")
    job = sbatch(ODD_NAME, run, *TRAINING, tasks_per_node=2, STAGE=stage)
    text = output(job)
    assert re.findall(r"serving shard (\S+) at 10\.77", text) in (["0/2", "1/2"], ["1/2", "0/2"])
    assert len(result_of(run)["weights_sha256"]) == 4
    assert stage.is_dir()
    assert_nothing_is_left(job)


def test_it_stops_its_servers_when_training_fails(sbatch, generated):
    job = sbatch(generated, "run", *TRAINING, "--metric", "rmse")
    result = finish(job)
    assert (result.returncode, result.stdout.count("serving shard")) == (1, 2)
    assert "rmse" in result.stderr
    assert_nothing_is_left(job)


def test_the_signal_before_the_time_limit_leaves_a_run_that_goes_on(sbatch, generated):
    flags = ["--threads", 1, "--local-shards", "none", "--cache-size", 0]
    job = sbatch(generated, "run", *flags, "--epochs", 100000)
    log = Path("run/log.jsonl")
    wait_until(lambda: job.poll() is not None or (log.exists() and log.read_text()))
    for task in Path("tasks").read_text().split():
        os.kill(int(task), signal.Signals["SIG" + ASKED["signal"].partition("@")[0]])
    assert finish(job).returncode == 1
    assert Path("run/checkpoint").exists()
    assert_nothing_is_left(job)
    first, *rest = log.read_text().splitlines()
    output(sbatch(generated, "run", *flags, "--epochs", len(rest) + 3))
    assert log.read_text().startswith(first)
    assert result_of(Path("run"))["epochs"] == len(rest) + 3


def test_it_starts_nothing_without_a_graph(sbatch):
    result = finish(sbatch("absent", "run"))
    assert result.returncode == 1
    assert "absent" in result.stderr
    assert not Path("tasks").exists()


def test_the_scripts_pass_shellcheck():
    result = finish(spawn("shellcheck", SCRIPT, DEPLOY / "check-packages", DEPLOY / "conda/build"))
    assert (result.returncode, result.stdout) == (0, "")
