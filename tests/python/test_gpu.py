"""Whole runs on a GPU. The models' own tests add it as one more engine."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from support import (
    GPUS,
    finish,
    first_line,
    free_port,
    gpu_variables,
    khop,
    khop_error,
    output,
    rank_variables,
    result_of,
)

pytestmark = pytest.mark.skipif(not GPUS, reason="needs KHOP_CUDA=1 and a GPU")

RECIPE = ["--model", "sage", "--global-batch-size", 256]


@pytest.fixture
def ranks(generated, start):
    def start_ranks(*flags):
        port = free_port()
        command = ["khop", "train", "--graph", generated, *RECIPE, "--device", "cuda", *flags]
        return [
            start(*command, "--out", "run", env=rank_variables(rank, 2, port) | gpu_variables(rank))
            for rank in range(2)
        ]

    return start_ranks


def assert_same_weights(run, other):
    expected = torch.load(f"{other}/weights.pt")
    for name, values in torch.load(f"{run}/weights.pt").items():
        assert values.device.type == "cpu"
        np.testing.assert_allclose(values, expected[name], atol=1e-3)


@pytest.mark.parametrize(("first", "then"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_resumes_on_the_other_device(first, then, generated):
    command = ["train", "--graph", generated, *RECIPE, "--no-eval"]
    khop(*command, "--device", first, "--max-steps", 3, "--out", "run")
    khop(*command, "--device", then, "--max-steps", 6, "--out", "run", "--resume")
    khop(*command, "--device", "cpu", "--max-steps", 6, "--out", "unbroken")
    assert_same_weights("run", "unbroken")


def test_two_ranks_learn_what_one_does_on_the_cpu(generated, ranks):
    for rank in ranks("--max-steps", 6):
        output(rank)
    khop("train", "--graph", generated, *RECIPE, "--device", "cpu", "--max-steps", 6, "--out", "1")
    assert_same_weights("run", "1")
    assert result_of(Path("run"))["test"] == pytest.approx(result_of(Path("1"))["test"], abs=5e-3)


def test_batch_norm_keeps_two_ranks_alike(ranks):
    for rank in ranks("--norm", "batch", "--epochs", 2):
        output(rank)
    first, second = result_of(Path("run"))["weights_sha256"]
    assert first == second


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_lost_rank_leaves_a_checkpoint(fault, ranks):
    first, second = ranks("--epochs", 10**6, "--rank-timeout", 5)
    first_line(first)
    second.send_signal(fault)
    ended = finish(first)
    assert ended.returncode == 1, ended.stderr
    assert re.search("lost rank 1.*the checkpoint of step", ended.stderr.splitlines()[-1])


def test_more_ranks_than_gpus(generated):
    line = khop_error("train", "--graph", generated, "--device-ids", 200)
    assert "needs GPU 200" in line
