"""Servers, trackers and ranks that die or freeze in training."""

import os
import random
import re
import signal
import time
from pathlib import Path

import pytest
from support import (
    finish,
    first_line,
    free_port,
    khop,
    log_of,
    rank_variables,
    result_of,
    wait_until,
)

RUN = Path("run")
RECIPE = ["--model", "sage", "--hidden", 32, "--global-batch-size", 256, "--threads", 1]
RECIPE += ["--device", "cpu"]
FAULTS = int(os.environ.get("KHOP_FAULTS", "12"))


@pytest.fixture
def ranks(start):
    """Starts ranks that train without end, and returns them once they have ended an epoch."""

    def start_ranks(count, *flags, flags_of=lambda _: ()):
        port = free_port()
        command = ["khop", "train", *RECIPE, "--epochs", 10**6, "--out", RUN, *flags]
        # A pipe that nobody reads would fill.
        with Path("epochs").open("w") as epochs:
            started = [
                start(*command, *flags_of(r), env=rank_variables(r, count, port), stdout=epochs)
                for r in range(count)
            ]
        await_epochs(started, 1)
        return started

    return start_ranks


def epochs_so_far():
    return Path("epochs").read_text().count("\n")


def await_epochs(ranks, more=3):
    goal = epochs_so_far() + more
    wait_until(lambda: epochs_so_far() >= goal or any(rank.poll() is not None for rank in ranks))
    for rank in ranks:
        assert rank.poll() is None, finish(rank).stderr


def last_words(process):
    ended = finish(process)
    assert ended.returncode == 1, ended.stderr
    return ended.stderr.splitlines()[-1]


def assert_as_undisturbed(graph, trainers, words):
    """From the checkpoint that rank 0's last words name."""
    step = re.search(r"the checkpoint of step (\d+)", words)[1]
    command = ["run", graph, "--trainers", trainers, *RECIPE, "--epochs", 10**6]
    khop(*command, "--max-steps", step, "--out", RUN, "--resume")
    khop(*command, "--max-steps", step, "--out", "calm")
    assert result_of(RUN)["weights_sha256"] == result_of(Path("calm"))["weights_sha256"]
    assert [line["val"] for line in log_of(RUN)] == [line["val"] for line in log_of(Path("calm"))]


def test_random_faults_change_no_weight(kind, generated, ranks, start, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    tracker = f"grpc://{address}" if kind == "rpc" else tmp_path / "tracker"
    serve = ["khop", "serve", generated, "--tracker", tracker, "--shard"]
    commands = [[*serve, f"{shard}/2"] for shard in (0, 1, 0, 1)]
    commands += [["khop", "tracker", "--listen", address]] * (kind == "rpc")
    processes = [start(*command) for command in commands]
    source = ["--tracker", tracker, "--local-shards", "none", "--cache-size", 0]
    trainers = ranks(2, *source)

    lots, harmed, faults = random.Random(os.environ.get("KHOP_FAULT_SEED", "0")), {}, 0
    while faults < FAULTS or harmed:
        victim = lots.choice(range(len(processes)) if faults < FAULTS else list(harmed))
        if victim not in harmed:
            harmed[victim] = lots.choice([signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
            processes[victim].send_signal(harmed[victim])
            faults += 1
        elif harmed.pop(victim) == signal.SIGSTOP:
            processes[victim].send_signal(signal.SIGCONT)
        else:
            finish(processes[victim])
            processes[victim] = start(*commands[victim])
        time.sleep(lots.uniform(0, 0.5))
        if not harmed:
            await_epochs(trainers, 1)
    trainers[0].terminate()
    words = list(map(last_words, trainers))
    assert words[1] == "khop: stopped"
    assert_as_undisturbed(generated, 2, words[0])


def test_replicas_share_the_load_and_stand_in_for_each_other(generated, cluster, ranks):
    served = cluster(generated, 2, "rpc")
    first = served.servers[1]
    trainers = ranks(1, *served.source, "--timeout", 3600)
    served.serve(1)
    wait_until(lambda: [server["requests"] > 100 for server in served.stats()] == [True] * 3)
    # From here on the trainer must do with the servers that it knows.
    served.tracker_process.kill()
    for harm, victim in ((signal.SIGSTOP, first), (signal.SIGKILL, served.servers[1])):
        victim.send_signal(harm)
        await_epochs(trainers)
        first.send_signal(signal.SIGCONT)


def test_a_rolling_restart_costs_no_error(generated, cluster, ranks):
    served = cluster(generated, 2)
    (trainer,) = ranks(1, *served.source)
    for shard in (0, 1, 0):
        old = served.servers[shard]
        served.serve(shard)
        old.terminate()
        assert finish(old).returncode == 0
        await_epochs([trainer])
    trainer.terminate()
    assert [line.split(";")[0] for line in finish(trainer).stderr.splitlines()] == ["khop: stopped"]


def test_a_damaged_replica_is_passed_over(generated, cluster, ranks, tmp_path):
    served = cluster(generated, 1)
    served.graph = tmp_path / "damaged"
    served.graph.mkdir()
    for file in generated.iterdir():
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= file.name != "manifest"
        (served.graph / file.name).write_bytes(content)
    served.serve(0)
    (trainer,) = ranks(1, *served.source)
    trainer.terminate()
    ended = finish(trainer).stderr
    assert re.search("damaged/chunk-.*using a replica", ended)
    assert_as_undisturbed(generated, 1, ended)


@pytest.mark.parametrize("harm", [signal.SIGKILL, signal.SIGSTOP])
def test_every_rank_names_a_shard_that_only_one_has_lost(harm, generated, cluster, ranks):
    served = cluster(generated, 2)
    # Rank 1 waits for longer than a rank may be silent.
    flags = ["--tracker", served.tracker, "--timeout", 7, "--rank-timeout", 4, "--cache-size", 0]
    trainers = ranks(2, *flags, flags_of=lambda rank: ["--local-shards", ("auto", "none")[rank]])
    served.servers[1].send_signal(harm)
    first, second = finish(trainers[0]), finish(trainers[1])
    assert (first.returncode, second.returncode) == (1, 1)
    assert re.search("rank 1 failed: .*shard 1/2", first.stderr)
    announced, reason = second.stderr.splitlines()
    assert "waiting up to 7 s for shard 1/2" in announced
    assert "shard 1/2" in reason
    assert_as_undisturbed(generated, 2, first.stderr)


@pytest.mark.parametrize("harm", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.parametrize("lost", [0, 2])
def test_the_others_name_a_lost_rank(harm, lost, generated, ranks):
    trainers = ranks(4, "--graph", generated, "--rank-timeout", 4)
    trainers.pop(lost).send_signal(harm)
    words = list(map(last_words, trainers))
    assert all(f"lost rank {lost} while" in each for each in words), words
    assert ("the checkpoint of step" in words[0]) == (lost != 0)


def test_khop_run_outlives_its_tracker_a_replica_and_a_suspension(generated, start):
    flags = ["--servers", 2, "--replicas", 2, "--local-shards", "none", "--timeout", 3]
    run = start("khop", "run", generated, *flags, *RECIPE, "--epochs", 10**6, "--out", RUN)
    first_line(run)
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    tracker, first, _, replica, *_ = map(int, children)
    # Calls are then under way while the trainer sleeps through their deadline.
    for pid in map(int, children):
        os.kill(pid, signal.SIGSTOP)
        time.sleep(0.05)
    time.sleep(3.5)
    os.killpg(run.pid, signal.SIGCONT)
    for victim in (tracker, first):
        os.kill(victim, signal.SIGKILL)
        assert any("the run carries on" in line for line in run.stderr)
    epochs = (RUN / "log.jsonl").read_text().count("\n")
    assert any(f" {epochs + 3}/" in line for line in run.stdout)
    os.kill(replica, signal.SIGKILL)
    assert "a server of shard 0/2 was ended by SIGKILL, so the run was stopped" in last_words(run)


def test_a_server_that_returns_with_another_token_is_named(generated, cluster, ranks, monkeypatch):
    monkeypatch.setenv("KHOP_TOKEN", "the-first-token-of-two")
    served = cluster(generated, 1)
    (trainer,) = ranks(1, *served.source, "--timeout", 3)
    monkeypatch.setenv("KHOP_TOKEN", "the-second-token-of-two")
    old = served.servers[0]
    served.serve(0)
    old.kill()
    assert "the token is wrong" in last_words(trainer)
