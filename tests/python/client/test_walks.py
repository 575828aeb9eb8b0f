"""`random_walks` and `khop walk`. The odds are tested in C++."""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from support import khop as command
from support import khop_error, khop_json

import khop

# -1 is a vertex like any other, and 9 is a dead end.
EDGES = [(-1, 0), (-1, 5), (0, -1), (0, 5), (0, 9), (5, -1), (5, 0), (5, 5)]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    edges = pd.DataFrame(EDGES, columns=["src", "dst"]).assign(weight=[1, 0, 1, 1, 1, 1, 1, 1])
    path = tmp_path_factory.mktemp("walks") / "graph"
    khop.import_graph(edges=edges, outgoing=True, out=path)
    return path


def trails(walks, lengths):
    return [row[:length].tolist() for row, length in zip(walks, lengths, strict=True)]


def steps(walks, lengths):
    return {step for trail in trails(walks, lengths) for step in itertools.pairwise(trail)}


def test_walks_follow_the_edges_and_end_at_a_dead_end(plain):
    graph = khop.open(plain)
    starts = np.tile([-1, 0, 5, 9], 100)
    walks, lengths = graph.random_walks(starts, 6)
    assert walks.shape == (400, 7)
    assert walks[:, 0].tolist() == starts.tolist()
    assert steps(walks, lengths) == set(EDGES)
    short = [row[length - 1 :] for row, length in zip(walks, lengths, strict=True) if length < 7]
    assert set(np.concatenate(short)) == {9}
    assert steps(*graph.random_walks(starts, 6, weighted=True)) == set(EDGES) - {(-1, 5)}
    assert steps(*graph.random_walks(starts, 6, direction="in")) == {(b, a) for a, b in EDGES}
    assert (graph.random_walks(starts, 6, restart=1)[0] == starts[:, None]).all()
    # With a way back, a tiny p takes it.
    back, _ = graph.random_walks([5] * 100, 2, p=1e-12)
    assert set(back[:, 2]) == {5}

    tensors = graph.random_walks(torch.from_numpy(starts[150:]), 6, first_position=150)
    assert torch.equal(tensors[0], torch.from_numpy(walks[150:]))
    assert torch.equal(tensors[1], torch.from_numpy(lengths[150:]))
    assert graph.random_walks([], 6)[0].shape == (0, 7)
    assert graph.random_walks([0], 0)[0].tolist() == [[0]]


def test_the_command_walks_through_servers_as_python_does_on_the_mapped_graph(generated, cluster):
    served = cluster(generated, 2)
    graph = khop.open(generated)
    starts = graph.ids()[::100].tolist() * 2
    expected = trails(*graph.random_walks(starts, 5, p=0.5, q=3, restart=0.2, seed=4))
    flags = [f"--seeds={','.join(map(str, starts))}", "--length", 5, "--seed", 4]
    flags += ["--p", 0.5, "--q", 3, "--restart", 0.2]
    assert khop_json("walk", *served.source, *flags) == {"walks": expected, "types": ["node"] * 6}
    served.assert_every_server_answered()
    lines = command("walk", "--graph", generated, *flags).splitlines()
    assert [list(map(int, line.split("\t"))) for line in lines] == expected


def test_a_meta_path_repeats_through_text_and_integer_ids():
    buys, seen = [("ann", 1), ("bo,b", 1), ("bo,b", 2)], [(1, "ann"), (1, "bo,b"), (1, "cy")]
    edges = {
        ("user", "buys", "item"): pd.DataFrame(buys, columns=["src", "dst"]),
        ("item", "seen_by", "user"): pd.DataFrame(seen, columns=["src", "dst"]),
    }
    graph = khop.import_graph(edges=edges, outgoing=True, out="graph")
    walks, lengths = graph.random_walks(["bo,b"] * 50, 5, metapath=list(edges))
    assert steps(walks, lengths) == {*buys, *seen}
    assert {row[-1] for row, length in zip(walks, lengths, strict=True) if length < 6} == {2, "cy"}
    flags = ["--length", 5, "--metapath", "buys,seen_by", *["--seed-id", "bo,b"] * 50]
    printed = khop_json("walk", "--graph", "graph", *flags)
    assert printed == {"walks": trails(walks, lengths), "types": ["user", "item"] * 3}
    with pytest.raises(ValueError, match="give a meta-path"):
        graph.random_walks(["ann"], 2, node_type="user")


def test_wrong_walks_are_refused(plain, awkward, tables):
    graph = khop.open(plain)
    with pytest.raises(KeyError, match="the id 7"):
        graph.random_walks([7], 2)
    with pytest.raises(TypeError, match="`p` is a number"):
        graph.random_walks([0], 2, p="1")
    with pytest.raises(ValueError, match=r"from 0 to 1, not 1\.5"):
        graph.random_walks([0], 2, restart=1.5)
    flags = ["--graph", awkward, f"--seeds={tables.ids[0]}"]
    assert "--outgoing" in khop_error("walk", *flags, "--length", 2)
    assert "--length is required" in khop_error("walk", *flags, status=2)
    assert "--seeds is required" in khop_error("walk", "--graph", plain, "--length", 2, status=2)
