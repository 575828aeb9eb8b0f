import contextlib
import functools
import os
import pty
import re
import signal
import statistics
from pathlib import Path

import pytest
from support import (
    finish,
    first_line,
    free_port,
    khop,
    khop_error,
    output,
    rank_variables,
    result_of,
    spawn,
    wait_until,
)

TWO_BY_TWO = ["--servers", 2, "--trainers", 2, "--local-shards", "none"]
GCN_PAPER = [
    *("--model", "gcn", "--fanout", "all,all", "--hidden", 16, "--dropout", 0.5),
    *("--input-dropout", 0.5, "--normalize-features", "--lr", 0.01, "--weight-decay", 5e-4),
    *("--epochs", 200, "--global-batch-size", 140),
]


def run(graph, *flags):
    """Trains through servers, each of which must have answered."""
    text = khop("run", graph, *flags, "--out", "run", "--force")
    rows = [line.split() for line in text.splitlines() if " serving " in line]
    assert len(rows) == flags[flags.index("--servers") + 1]
    assert all(row[-2] != "0" for row in rows)
    result = result_of(Path("run"))
    assert len(result["weights_sha256"]) == flags[flags.index("--trainers") + 1]
    assert len(set(result["weights_sha256"])) == 1
    return result


def test_cora_reaches_the_accuracy_of_the_gcn_paper_by_either_tracker(cora):
    flags = [*TWO_BY_TWO, *GCN_PAPER, "--tracker-kind"]
    results = [run(cora, *flags, "rpc", "--seed", seed) for seed in range(5)]
    assert statistics.mean(result["test"]["accuracy"] for result in results) >= 0.805
    by_file = run(cora, *flags, "file", "--seed", 0)
    assert all(by_file[key] == results[0][key] for key in ("weights_sha256", "val", "test"))


def test_cora_trains_well_with_no_training_flags(cora):
    assert run(cora, *TWO_BY_TWO)["test"]["accuracy"] >= 0.78


def test_a_run_repeats_bit_for_bit_on_any_cluster(generated):
    flags = ["--trainers", 3, "--local-shards", "none", "--epochs", 3]
    first = run(generated, *flags, "--servers", 1)
    again = run(generated, *flags, "--servers", 3, "--tracker-kind", "file")
    half_mapped = [*flags[:3], 1, *flags[4:], "--cache-size", "16K"]
    khop("run", generated, *half_mapped, "--servers", 2, "--out", "mixed")
    assert result_of(Path("mixed"))["weights_sha256"] == first["weights_sha256"]
    other = run(generated, *flags, "--servers", 1, "--seed", 1)
    assert first["weights_sha256"] == again["weights_sha256"] != other["weights_sha256"]


def test_training_alone_learns_and_prints_a_line_an_epoch(generated):
    result = finish(spawn("khop", "train", "--graph", generated, "--epochs", 12))
    assert (result.returncode, result.stderr) == (0, "")
    (folder,) = Path("khop-runs").iterdir()
    saved = result_of(folder)
    accuracies = re.findall(r"(?m)^epoch .* val loss \S+ accuracy (\S+)", result.stdout)
    assert len(accuracies) == 12
    assert accuracies[saved["best_epoch"] - 1] == max(accuracies)
    assert f"test loss {saved['test']['loss']:.4f}" in result.stdout
    assert saved["test"]["accuracy"] > 0.85


def test_max_steps_and_no_eval_cut_a_run_short(generated, tmp_path):
    khop("train", "--graph", generated, "--max-steps", 3, "--no-eval", "--out", tmp_path)
    result = result_of(tmp_path)
    assert (result["steps"], result["val"], result["test"]) == (3, None, None)


def test_a_saved_run_is_not_overwritten_unasked(generated):
    command = ["train", "--graph", generated, "--epochs", 1, "--out", "run"]
    khop(*command)
    assert "--force" in khop_error(*command)


def test_a_terminal_gets_a_progress_bar(generated):
    terminal, end = pty.openpty()
    output(spawn("khop", "train", "--graph", generated, "--epochs", 1, stderr=end))
    assert re.search(r"epoch 1 \[[=> ]+\].* 1/2", os.read(terminal, 1 << 16).decode())
    os.close(end)
    os.close(terminal)


def test_torchrun_and_variables_set_by_hand_train_the_same_model(generated, cluster, start):
    served, port = cluster(generated, 2), free_port()
    command = ["khop", "train", *served.source, "--epochs", 2, "--threads", 1, "--out"]
    ranks = [start(*command, "by-hand", env=rank_variables(rank, 2, port)) for rank in (0, 1)]
    assert [len(output(rank).splitlines()) for rank in ranks] == [5, 0]
    master = ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    output(start("torchrun", "--nproc-per-node", 2, *master, "--no-python", *command, "launched"))
    served.assert_every_server_answered()
    by_hand, launched = (
        result_of(Path(name))["weights_sha256"] for name in ("by-hand", "launched")
    )
    assert by_hand == launched == [by_hand[0]] * 2


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


@pytest.fixture
def running(generated, start, tmp_path):
    """A run in mid-training, and its children: the tracker, two servers and two trainers."""
    command = ["khop", "run", generated, *TWO_BY_TWO, "--epochs", 10**6]
    process = start(*command, env={"TMPDIR": tmp_path})
    assert first_line(process).startswith("epoch")
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    assert len(children) == 5
    return process, list(map(int, children))


@pytest.mark.parametrize("ending", ["ctrl-c", "SIGTERM", "SIGKILL"])
def test_run_leaves_no_process_behind(ending, running):
    process, children = running
    if ending == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.send_signal(signal.Signals[ending])
    assert finish(process).returncode != 0
    wait_until(lambda: not any(map(is_running, children)))


def test_run_ends_under_a_parent_that_ignores_its_children(generated):
    command = ["run", generated, "--servers", 1, "--trainers", 1, "--max-steps", 1]
    ignore = functools.partial(signal.signal, signal.SIGCHLD, signal.SIG_IGN)
    assert "test loss" in khop(*command, preexec_fn=ignore)


def test_run_names_a_server_that_dies_and_stops_the_rest(running):
    process, children = running
    os.kill(children[2], signal.SIGKILL)
    result = finish(process)
    assert result.returncode == 1
    assert "the server of shard 1/2 was ended by SIGKILL" in result.stderr
    assert not any(map(is_running, children))
