"""What import makes of a graph: its order, its feature types and its format."""

import os
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, khop, khop_error, khop_json, output, result_of, spawn


def test_info_shows_the_shards_of_two_cliques_with_a_bridge():
    pairs = [(a, b) for a in range(80) for b in range(a + 2, 80, 2)] + [(0, 1)]
    Path("edges.csv").write_text("src,dst\n" + "".join(f"{a},{b}\n" for a, b in pairs))
    khop("import", ".", "--undirected", "--out", "graph")
    info = khop_json("info", "graph", "--servers", 2)
    for shard in info["shards"]:
        assert (shard["nodes"], shard["edges"], shard["cut_edges"]) == (40, 40 * 39 + 1, 1)
    assert info["edge_cut"] == pytest.approx(1 / len(pairs))
    on_disk = sum(path.stat().st_size for path in Path("graph").glob("chunk-*"))
    assert sum(shard["bytes"] for shard in info["shards"]) == on_disk
    assert "0.1% of the edges are cut" in khop("info", "graph", "--servers", 2)
    assert "use at most 64 servers" in khop_error("info", "graph", "--servers", 65)


def test_the_order_does_not_depend_on_the_number_of_cores():
    khop("generate", "tables", "--nodes", 100_000)
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    output(spawn(*one_core, "khop", "import", "tables", "--out", "alone"))
    khop("import", "tables", "--out", "together")
    assert khop_json("info", "alone") == khop_json("info", "together")


@pytest.mark.parametrize(
    ("name", "fits", "too_large"), [("float16", 65519, 65520), ("bfloat16", 3.39e38, 3.4e38)]
)
def test_a_feature_that_would_round_to_infinity_is_refused(name, fits, too_large):
    Path("edges.csv").write_text("src,dst\n5,6\n")
    Path("nodes.csv").write_text(f"id,a,b\n5,0,{fits}\n6,1,{-too_large}\n")
    line = khop_error("import", ".", "--directed", "--feature-type", name, "--out", "graph")
    assert "feature 1 (from 0) of the node 6" in line
    assert f"too large for {name}" in line


def test_a_graph_stored_in_format_1_opens_whole():
    """tests/data/format-1/graph must never be written again."""
    kept = ROOT / "tests" / "data" / "format-1"
    khop("import", kept, "--out", "fresh")
    old, new = khop_json("info", kept / "graph", "--verify"), khop_json("info", "fresh")
    assert all(old[key] == new[key] for key in ("nodes", "edges", "splits", "features", "classes"))
    edges = np.loadtxt(kept / "edges.csv", int, delimiter=",", skiprows=1).tolist()
    hops = khop_json("sample", "--graph", kept / "graph", "--seeds=10,-3,7,8", "--fanout", "all")
    assert sorted(hops["hops"][0]) == sorted(edges)
    for graph, run in ((kept / "graph", "old"), ("fresh", "new")):
        khop("train", "--graph", graph, "--fanout", "all", "--epochs", 3, "--out", run)
    for split in ("val", "test"):
        assert result_of(Path("old"))[split] == pytest.approx(result_of(Path("new"))[split])


def test_generate_repeats_by_seed_and_overwrites_nothing():
    infos = []
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        khop("generate", folder, "--nodes", 1000, "--degree", 6, "--seed", seed)
        khop("import", folder, "--undirected", "--out", "graph", "--force")
        infos.append(khop_json("info", "graph"))
    assert infos[0] == infos[1] != infos[2]
    assert infos[2]["edges"]["edge"] == pytest.approx(6000, rel=0.05)
    assert "exists" in khop_error("generate", "a")
