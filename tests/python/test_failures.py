"""Each of these ends with one line and a non-zero status."""

import os
import socket

import pytest
from support import Cluster, error, free_port, khop, khop_error, rank_variables, wait_until


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.fixture
def train(start, generated):
    def start_rank(variables, *flags):
        return start("khop", "train", "--graph", generated, "--epochs", 1, *flags, env=variables)

    return start_rank


@pytest.mark.parametrize("command", [["train"], ["stats"], ["serve", "graph"], ["bench"]])
def test_an_unknown_tracker_scheme(command):
    line = khop_error(*command, "--tracker", "root://graphlearn", status=2)
    assert "'root://graphlearn' is not a tracker; use grpc://HOST:PORT" in line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a command"),
        (["train"], "--graph"),
        (["train", "--graph", "g", "--tracker", "t"], "--graph"),
        (["train", "--graph", "g", "--fanout", "15,x"], "'15,x' is not a count"),
        (["train", "--graph", "g", "--dropout", "1"], "below 1"),
        (["train", "--graph", "g", "--dropout", "0.99999999"], "below 1"),
        (["train", "--graph", "g", "--epochs", "0"], "--epochs"),
        (["train", "--graph", "g", "--cache-size", "-1"], "--cache-size"),
        (["train", "--graph", "g", "--cache-size", "big"], "--cache-size"),
        (["serve", "g", "--tracker", "t", "--shard", "2/2"], "'2/2' is not I/N"),
        (["serve", "g", "--tracker", "grpc:/localhost:7000"], "is not a tracker"),
    ],
)
def test_a_wrong_call(arguments, message):
    assert message in khop_error(*arguments, status=2)


@pytest.mark.parametrize("host", ["127.0.0.1:", ""])
def test_a_taken_server_port(host, generated, taken_port):
    line = khop_error("serve", generated, "--tracker", "tracker", "--listen", f"{host}{taken_port}")
    assert f"127.0.0.1:{taken_port}: Address already in use" in line


def test_two_shards_do_not_share_a_port(generated, cluster):
    address = cluster(generated, 2, missing=[1]).serve(0)
    line = khop_error("serve", generated, "--tracker", "t", "--shard", "1/2", "--listen", address)
    assert "Address already in use" in line


def test_a_taken_tracker_port(taken_port):
    line = khop_error("tracker", "--listen", f"127.0.0.1:{taken_port}")
    assert f"{taken_port}: Address already in use" in line


def test_a_taken_master_port(train, taken_port):
    line = error(train(rank_variables(0, 2, taken_port)))
    assert f"{taken_port}: Address already in use; choose a free MASTER_PORT" in line


def test_a_master_port_where_another_program_keeps_silent(train, taken_port):
    line = error(train(rank_variables(1, 2, taken_port), "--timeout", 2))
    assert f"127.0.0.1:{taken_port}" in line


def test_a_tracker_that_never_comes():
    address = f"127.0.0.1:{free_port()}"
    line = khop_error("train", "--tracker", f"grpc://{address}", "--timeout", 1)
    assert f"no tracker answers at {address}" in line


def test_a_shard_that_never_comes(generated, cluster, kind):
    served = cluster(generated, 3, kind, missing=[1])
    assert "after 2 s waiting for shard 1/3" in khop_error("train", *served.source, "--timeout", 2)


def test_a_rank_that_never_comes(train):
    port = free_port()
    # Rank 0 judges the roll, so the other rank learns the reason before its own time is up.
    patient = train(rank_variables(2, 3, port))
    for rank in (train(rank_variables(0, 3, port), "--timeout", 8), patient):
        assert "after 8 s waiting for rank 1 of 3" in error(rank)


def test_a_rank_that_comes_and_leaves_before_the_last_arrives(train):
    port = free_port()
    first = train(rank_variables(0, 3, port), "--timeout", 20)
    wait_until(lambda: is_listening(port))
    assert "waiting for rank 2" in error(train(rank_variables(1, 3, port), "--timeout", 1))
    for rank in (train(rank_variables(2, 3, port), "--timeout", 2), first):
        assert "waiting for rank 1, which came and has gone" in error(rank)


def test_a_rank_zero_that_never_comes(train):
    assert "waiting for rank 0" in error(train(rank_variables(1, 2, free_port()), "--timeout", 1))


def test_two_processes_that_claim_one_rank(train):
    port = free_port()
    for process in [train(rank_variables(rank, 3, port)) for rank in (1, 1, 0)]:
        assert "two processes claim rank 1" in error(process)


@pytest.mark.parametrize(("flag", "values"), [("--seed", [0, 1]), ("--lr", [0.01, 0.010000001])])
def test_ranks_with_different_settings(train, flag, values):
    port = free_port()
    for process in [train(rank_variables(rank, 2, port), flag, values[rank]) for rank in (0, 1)]:
        assert f"differ in {flag}" in error(process)


def test_servers_of_two_graphs_under_one_tracker(awkward, generated, cluster, kind):
    served = cluster(generated, 2, kind, missing=[1])
    Cluster(served.start, awkward, 2, served.tracker).serve(1)
    line = khop_error("train", *served.source)
    assert "two different graphs" in line
    assert str(awkward) in line
    assert str(generated) in line


@pytest.mark.parametrize("command", [["train", "--graph"], ["run", "--trainers", 2]])
def test_cuda_without_a_gpu(command, generated):
    if command[0] == "run" and os.environ.get("KHOP_CUDA"):
        pytest.skip("with CUDA only the trainers can look for a GPU, and each reports it")
    line = khop_error(*command, generated, "--device", "cuda", env={"CUDA_VISIBLE_DEVICES": ""})
    assert "--device cuda: no GPU is available" in line


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--device-ids", "6,7"], "--device-ids: no GPU is available"),
        (["--device-ids", "6,6"], "twice"),
        (["--device-ids", "6", "--device", "cpu"], "cannot go with"),
    ],
)
def test_device_ids_that_cannot_be_used(flags, cause, generated):
    assert cause in khop_error(
        "train", "--graph", generated, *flags, env={"CUDA_VISIBLE_DEVICES": ""}
    )


def test_a_server_that_dies_in_training(generated, cluster, start):
    served = cluster(generated, 2)
    trainer = start("khop", "train", *served.source, "--epochs", 10**6, "--timeout", 5)
    wait_until(lambda: all(server["requests"] > 0 for server in served.stats()))
    served.servers[1].kill()
    assert "waiting for shard 1/2" in error(trainer)


def test_a_graph_that_cannot_be_trained_on(generated):
    khop("import", "--edges", generated.parent / "edges.csv", "--out", "bare")
    assert "the graph has no features" in khop_error("train", "--graph", "bare")


def test_an_unknown_seed(generated):
    line = khop_error("sample", "--graph", generated, "--seeds", "1,99999", "--fanout", 2)
    assert "no node with the id 99999" in line


def test_a_folder_that_is_no_graph(generated):
    assert "is not a stored graph" in khop_error("info", generated.parent)
