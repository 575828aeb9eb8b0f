"""The loader under torch.distributed, and the examples as they stand."""

import sys

import ranks
import torch
from support import ROOT, free_port, output, rank_variables

import khop

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1, "CUDA_VISIBLE_DEVICES": ""}


def flat(*batches):
    return sorted(id_ for each in batches for batch in each for id_ in batch)


def check_link_epoch(by_rank, graph, tables):
    alone = ranks.link_epoch(graph, 3 * ranks.LINK_BATCH)
    assert sorted(pair for targets, _, _ in alone for pair in targets) == tables.edge_ids()
    for step, (targets, negatives, _) in zip(zip(*by_rank, strict=True), alone, strict=True):
        joined = [[row for rows in part for row in rows] for part in zip(*step, strict=True)]
        assert joined[:2] == [targets, negatives]
        assert joined[2]
        assert not {*map(frozenset, joined[2])} & {*map(frozenset, targets)}


def test_three_ranks(awkward, tables, cluster, start):
    """One test, since each rank takes seconds to import PyG."""
    served, port = cluster(awkward, 2), free_port()
    command = [sys.executable, ranks.__file__, served.tracker]
    for process in [start(*command, env=rank_variables(r, 3, port) | LOOPBACK) for r in range(3)]:
        output(process)
    served.assert_every_server_answered()
    saved = [torch.load(f"rank-{rank}") for rank in range(3)]
    by_rank = {name: [each[name] for each in saved] for name in saved[0]}
    graph = khop.open(awkward)

    expected, sizes = ranks.train(graph, 21, lambda model: model)
    assert sizes == [21, 21, 21, 21, 1] * 4
    assert [own[-1] for _, own in by_rank["trained"]] == [0, 0, 1]
    torch.manual_seed(0)
    assert (expected["first.lin.weight"] - ranks.Model().first.lin.weight).abs().max() > 0.05
    for weights, _ in by_rank["trained"]:
        torch.testing.assert_close(weights, expected, atol=1e-5, rtol=0)

    train = graph.split("train").tolist()
    for name in (
        "shuffled",
        "unshuffled and split",
        "own seeds",
        "resumed",
        "a peek and set_epoch",
    ):
        assert flat(*by_rank[name]) == train, name
        assert list(map(len, by_rank[name])) == [4] * 3, name
    assert flat(by_rank["unshuffled on rank 0"][0]) == train
    assert [rows > 0 for rows in by_rank["empty subgraph"]] == [False, False, True]
    assert flat(*by_rank["in groups"][::2]) == flat(by_rank["in groups"][1]) == train
    assert all("differ in their loader's input_nodes" in each for each in by_rank["split twice"])
    check_link_epoch(by_rank["links"], graph, tables)
    assert by_rank["empty links"] == [((2, 0), [], 0)] * 2 + [((2, 3), [1.5, 0, 0], 3)]
    for name in ("a pass on rank 0", "a peek on rank 0", "shuffled on rank 0"):
        assert "waiting for rank 1, 2" in by_rank[name][0], name
        assert "distributed=False" in by_rank[name][0], name


def test_the_ddp_example_learns_cora(cora, cluster, start):
    served = cluster(cora, 2)
    launch = ["torchrun", "--nproc-per-node", 2, "--master-addr", "127.0.0.1"]
    example = [ROOT / "examples" / "gcn_ddp.py", *served.source, "--runs", 5]
    process = start(*launch, "--master-port", free_port(), *example, env=LOOPBACK)
    assert float(output(process, patience=600).split()[-1]) >= 0.805
    served.assert_every_server_answered()


def test_the_layerwise_example_learns(generated, start):
    flags = ["--hidden", 32, "--num-neighbors", 5, 5, "--batch-size", 64, "--epochs", 10]
    example = start(sys.executable, ROOT / "examples" / "sage_layerwise.py", generated, *flags)
    assert float(output(example).split()[-1]) > 0.9
