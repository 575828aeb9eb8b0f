"""Checkpoints: however a run ends, it goes on to the weights of an unbroken one."""

import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from graphs import awkward_tables
from support import (
    ROOT,
    error,
    finish,
    first_line,
    free_port,
    khop,
    khop_error,
    log_of,
    output,
    rank_variables,
    result_of,
    spawn,
)

RUN = Path("run")
# 29 steps an epoch. Batch norm adds state and collectives that a resume must get right too.
RECIPE = ["--model", "sage", "--norm", "batch", "--global-batch-size", 64, "--threads", 1]
RECIPE += ["--standardize", "on", "--device", "cpu"]
ENDLESS = ["--epochs", 10**6]
EVERY_STEP = ["--checkpoint-every", 1e-6]


def outcome(run):
    """All that does not depend on the clock, or on when the process began."""
    result = result_of(Path(run))
    del result["seconds_per_step"], result["clients"]
    return result, [(line["steps"], line["train"], line["val"]) for line in log_of(Path(run))]


def assert_resumes_exactly(graph, trainers):
    flags = ["run", graph, "--trainers", trainers, *RECIPE, "--epochs", len(log_of(RUN)) + 2]
    resumed = finish(spawn("khop", *flags, "--out", RUN, "--resume"))
    assert (resumed.returncode, resumed.stderr.count("resuming after step")) == (0, 1)
    khop(*flags, "--out", "unbroken")
    assert outcome(RUN) == outcome("unbroken")


@pytest.fixture
def ranks(generated, start):
    """Starts two ranks, and returns them once they are in their second epoch."""

    def start_ranks(*flags):
        port = free_port()
        source = [] if "--tracker" in flags else ["--graph", generated]
        command = ["khop", "train", *source, *RECIPE, *ENDLESS, *flags, "--out", RUN]
        started = [start(*command, env=rank_variables(rank, 2, port)) for rank in range(2)]
        first_line(started[0])
        return started

    return start_ranks


def last_words(process):
    ended = finish(process)
    assert ended.returncode == 1, ended.stderr
    return ended.stderr.splitlines()[-1]


def test_a_killed_run_resumes_from_its_last_checkpoint(generated, ranks):
    for rank in ranks(*EVERY_STEP):
        rank.kill()
        rank.wait()
    assert not (RUN / "result.json").exists()
    assert_resumes_exactly(generated, 2)


@pytest.mark.parametrize(("told", "ending"), [(0, signal.SIGTERM), (1, signal.SIGINT)])
def test_a_signal_to_one_rank_stops_all_at_one_step(told, ending, generated, ranks):
    started = ranks()
    assert not (RUN / "checkpoint").exists()
    started[told].send_signal(ending)
    first, second = map(last_words, started)
    assert re.search(r"stopped; the checkpoint of step \d+ is in run, for --resume", first)
    assert second == "khop: stopped"
    assert_resumes_exactly(generated, 2)


def test_rank_zero_saves_without_the_others(generated, ranks):
    first, second = ranks()
    second.kill()
    assert re.search("lost rank 1.*the checkpoint of step", last_words(first))
    assert_resumes_exactly(generated, 2)


def test_sigterm_ends_a_wait_for_a_server_with_a_checkpoint(generated, cluster, ranks):
    served = cluster(generated, 2)
    started = ranks(*served.source, "--timeout", 3600)
    served.servers[1].kill()
    while "waiting up to" not in (line := started[0].stderr.readline()):
        assert line
    for rank in started:
        rank.terminate()
    assert "stopped; the checkpoint" in last_words(started[0])
    finish(started[1])
    assert_resumes_exactly(generated, 2)


@pytest.mark.parametrize("ending", ["ctrl-c", "SIGTERM"])
def test_khop_run_lets_its_trainers_save(ending, generated, start):
    flags = ["--servers", 2, "--trainers", 2, "--local-shards", "none", *RECIPE, *ENDLESS]
    process = start("khop", "run", generated, *flags, "--out", RUN)
    first_line(process)
    os.killpg(process.pid, signal.SIGINT) if ending == "ctrl-c" else process.terminate()
    assert "the checkpoint of step" in finish(process).stderr
    assert_resumes_exactly(generated, 2)


def test_one_command_line_serves_torchruns_restarts(generated, start):
    flags = [*RECIPE, "--epochs", 30]
    master = ["--master-addr", "127.0.0.1", "--master-port", free_port(), "--max-restarts", 1]
    command = ["khop", "train", "--graph", generated, *flags, "--resume", "--out", RUN]
    launcher = start("torchrun", "--nproc-per-node", 2, *master, "--no-python", *command)
    first_line(launcher)
    workers = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
    os.kill(int(workers[1]), signal.SIGKILL)
    ended = finish(launcher)
    assert (ended.returncode, ended.stderr.count("resuming after step")) == (0, 1), ended.stderr
    khop("run", generated, "--trainers", 2, *flags, "--out", "unbroken")
    assert outcome(RUN) == outcome("unbroken")


@pytest.mark.parametrize("limit", [["--epochs", 2], ["--max-steps", 40], ["--max-steps", 29]])
def test_a_finished_run_can_grow(limit, generated):
    command = ["train", "--graph", generated, *RECIPE, *limit, "--resume", "--out", RUN]
    khop(*command)
    first = outcome(RUN)
    khop(*command)
    assert outcome(RUN) == first
    assert_resumes_exactly(generated, 1)


def test_a_run_resumes_on_another_number_of_trainers(generated):
    command = ["run", generated, "--model", "gat", "--global-batch-size", 256, "--no-eval"]
    khop(*command, "--trainers", 3, "--max-steps", 3, "--out", RUN)
    khop(*command, "--trainers", 2, "--epochs", 1, "--out", RUN, "--resume")
    khop(*command, "--epochs", 1, "--out", "alone")
    assert len(result_of(RUN)["weights_sha256"]) == 2
    resumed, alone = (torch.load(f"{name}/weights.pt") for name in (RUN, "alone"))
    for name, values in alone.items():
        np.testing.assert_allclose(resumed[name], values, atol=1e-4)


@pytest.fixture
def finished(generated):
    """The command of a finished run. No refusal may change its folder."""
    command = ["train", "--graph", generated, "--epochs", 2, "--out", RUN]
    khop(*command)
    before = {path: path.read_bytes() for path in RUN.iterdir()}
    yield command
    assert {path: path.read_bytes() for path in RUN.iterdir()} == before


def test_resuming_with_other_settings_or_another_graph_is_refused(finished, awkward, generated):
    line = khop_error(*finished, "--resume", "--lr", 0.02, "--model", "sage")
    assert "--lr was '0.01' and is '0.02', --model was 'gcn' and is 'sage'" in line
    assert "was trained on the graph" in khop_error(
        "train", "--graph", awkward, "--out", RUN, "--resume"
    )
    assert "it has taken 4 steps" in khop_error(*finished, "--resume", "--max-steps", 3)


def test_a_run_is_not_overwritten_unasked(finished):
    assert "--resume to go on or --force" in khop_error(*finished)
    assert "choose one" in khop_error(*finished, "--resume", "--force", status=2)


def test_a_damaged_or_newer_checkpoint_is_refused(finished):
    whole = (RUN / "checkpoint").read_bytes()
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    newer = whole.replace(b"KHOPCKP\n\x08\x01", b"KHOPCKP\n\x08\x02")
    for content, cause in [
        (whole[:-9], "damaged"),
        (flipped, "damaged"),
        (b"", "empty"),
        (newer, "upgrade"),
    ]:
        (RUN / "checkpoint").write_bytes(content)
        assert cause in khop_error(*finished, "--resume")
    (RUN / "checkpoint").unlink()
    assert "without a checkpoint" in khop_error(*finished, "--resume")
    (RUN / "checkpoint").write_bytes(whole)


def test_force_replaces_a_run_and_keeps_other_files(generated):
    RUN.mkdir()
    (RUN / "notes.txt").write_text("mine")
    (RUN / "log.jsonl").write_text("mine")
    command = ["train", "--graph", generated, "--out", RUN]
    assert "log.jsonl exists" in khop_error(*command)
    khop(*command, "--epochs", 3, "--force")
    khop(*command, "--epochs", 1, "--force", "--seed", 1)
    assert len(log_of(RUN)) == len(list(RUN.glob("events.*"))) == 1
    assert (RUN / "notes.txt").read_text() == "mine"


def test_two_runs_cannot_share_a_folder(generated, start):
    command = ["train", "--graph", generated, *ENDLESS, "--resume", "--out", RUN]
    first_line(start("khop", *command))
    assert "another run is writing" in khop_error(*command)


def test_a_loss_that_is_not_finite_leaves_the_last_good_checkpoint(tmp_path):
    tables = awkward_tables()
    # An isolated training vertex, which overflows in the step that has it as a seed.
    tables.features[-4] = 3e38
    flags = ["train", "--graph", tables.imported(tmp_path), "--model", "sage", "--no-eval"]
    flags += ["--standardize", "off", "--global-batch-size", 1, "--resume", "--out"]
    line = khop_error(*flags, RUN, *EVERY_STEP)
    failed, saved = map(int, re.findall(r"(?:not finite in|checkpoint of) step (\d+)", line))
    # The weights of the step in between never gave a finite loss.
    assert saved == failed - 2
    for run in (RUN, "unbroken"):
        khop(*flags, run, "--max-steps", saved)
    assert outcome(RUN) == outcome("unbroken")


def test_weights_that_diverge_in_the_last_step_are_not_saved(generated):
    flags = ["--model", "sage", "--lr", 1e30, "--max-steps", 1, "--no-eval", "--out", RUN]
    assert "not finite after the last step" in khop_error("train", "--graph", generated, *flags)
    assert not (RUN / "checkpoint").exists()


def test_a_run_that_diverges_before_its_first_checkpoint_keeps_a_validated_epoch(tmp_path):
    tables = awkward_tables()
    # One of a training vertex's many neighbours overflows, once the sampler draws it.
    tables.features[-1], tables.splits[-1] = 3e38, ""
    tables.edges = np.array([np.arange(130, 150), np.zeros(20, int)])
    flags = ["train", "--graph", tables.imported(tmp_path), "--model", "sage", "--fanout", 1]
    flags += ["--input-dropout", 0.2, "--standardize", "off", "--resume", "--out"]
    line = khop_error(*flags, RUN, "--epochs", 500)
    failed, saved = map(int, re.findall(r"(?:of epoch|checkpoint of step) (\d+)", line))
    assert saved == failed - 1
    for run in (RUN, "unbroken"):
        khop(*flags, run, "--epochs", saved)
    assert outcome(RUN) == outcome("unbroken")


@pytest.mark.parametrize("flag", ["--resume", "--force"])
def test_an_interrupted_run_does_not_pass_for_the_finished_one_before_it(flag, generated, start):
    command = ["train", "--graph", generated, "--out", RUN]
    khop(*command, "--epochs", 1)
    process = start("khop", *command, *ENDLESS, flag)
    first_line(process)
    process.terminate()
    finish(process)
    assert "unfinished" in khop_error(
        "predict", "--graph", generated, "--run", RUN, "--out", "a.csv"
    )


def test_ranks_that_differ_in_resume_or_graph_are_refused(generated, awkward, start):
    for flags, cause in [
        (["--graph", generated, "--resume"], "differ in --resume"),
        (["--graph", awkward], "read different graphs"),
    ]:
        port = free_port()
        started = [
            start("khop", "train", *own, "--out", RUN, env=rank_variables(rank, 2, port))
            for rank, own in enumerate([["--graph", generated], flags])
        ]
        assert [cause in error(rank) for rank in started] == [True, True]


def test_torch_distributed_launch_passes_its_local_rank(generated, start):
    Path("job.py").write_text("import os, sys\nos.execvp('khop', ['khop', 'train', *sys.argv[1:]])")
    launch = ["python", "-m", "torch.distributed.launch", "--nproc-per-node", 2]
    master = ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    output(start(*launch, *master, "job.py", "--graph", generated, "--max-steps", 1, "--out", RUN))
    assert len(result_of(RUN)["weights_sha256"]) == 2
    khop("train", "--local_rank", 0, "--graph", generated, "--max-steps", 1)


def test_a_checkpoint_of_format_1_resumes():
    """tests/data/runs/checkpoint-1 must never be written again."""
    kept = ROOT / "tests" / "data"
    shutil.copytree(kept / "runs" / "checkpoint-1", RUN)
    command = ["train", "--graph", kept / "format-1" / "graph", "--model", "gat", "--hidden", 4]
    command += ["--norm", "layer", "--residual", "--standardize", "on", "--global-batch-size", 1]
    assert khop(*command, "--epochs", 4, "--out", RUN, "--resume").startswith("epoch 3/4")
    khop(*command, "--epochs", 4, "--out", "unbroken")
    for resumed, unbroken in zip(log_of(RUN), log_of(Path("unbroken")), strict=True):
        assert resumed["val"] == pytest.approx(unbroken["val"], rel=1e-3)
        assert resumed["train"] == pytest.approx(unbroken["train"], rel=1e-3)
    assert result_of(RUN)["test"] == pytest.approx(result_of(Path("unbroken"))["test"], rel=1e-3)
