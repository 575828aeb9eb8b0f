"""The public graphs, each by its command in docs/import.md, with the counts of their sources."""

import re
import shlex
from collections import Counter
from pathlib import Path

import pytest
from importing import imported
from support import ROOT, public_graph

MANUAL = (ROOT / "docs" / "import.md").read_text()


def import_public(name):
    for path in public_graph(name).iterdir():
        Path(path.name).symlink_to(path)
    if name == "acm":
        Path("acm.toml").write_text(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    return imported(*shlex.split(re.search(rf"\(`{name}`\) \| `(.*?)` \|", MANUAL)[1]))


@pytest.mark.parametrize(
    ("name", "splits"),
    [
        ("cora", (140, 500, 1000)),
        ("cora-ogb", (140, 500, 1000)),
        ("cora-graphlearn", (140, 300, 1000)),
        ("cora-linqs", (2166, 271, 271)),
    ],
)
def test_cora_in_each_form(name, splits):
    graph = import_public(name)
    assert (len(graph.vertices["node"]), len(graph.edges["edge"])) == (2708, 2 * 5278)
    assert {len(row) for row in graph.column("features").values()} == {1433}
    assert len(graph.classes["node"]) == 7
    counts = Counter(graph.column("split").values())
    assert (counts["train"], counts["val"], counts["test"]) == splits


def test_minesweeper():
    graph = import_public("minesweeper")
    assert len(graph.edges["edge"]) == 2 * 39_402
    assert Counter(graph.column("label").values()) == {"0": 8000, "1": 2000}
    assert Counter(graph.column("split").values()) == {"train": 5000, "val": 2500, "test": 2500}


def test_acm():
    graph = import_public("acm")
    assert [len(each) for each in graph.vertices.values()] == [4019, 7167, 60]
    assert [len(each) for each in graph.edges.values()] == [13_407, 13_407, 4019, 4019]
    assert Counter(graph.column("split", "paper").values())["train"] == 180


def test_uci_messages():
    graph = import_public("uci-messages")
    edges = graph.edges["edge"]
    assert (len(graph.vertices["node"]), len(edges)) == (1899, 59_835)
    assert len({edge[:2] for edge in edges}) == 20_296
    assert (1, 2, 1, 1_082_008_561 * 10**9) in edges
    assert "repeats 37, kept" in graph.summary


def test_openflights():
    graph = import_public("openflights")
    edges = graph.edges["edge"]
    assert (len(edges), len(set(edges))) == (67_663, 37_595)
    assert len({code for edge in edges for code in edge}) == 3425
    assert len(graph.vertices["node"]) == 7698 - 1626 + 163
    assert {"NAN", "NUL"} <= set(graph.vertices["node"])
    assert graph.column("features")["GKA"] == pytest.approx([-6.08169, 145.392, 0, 0])
    assert "dropped 1626 rows without an id" in graph.notes


def test_snap_as20():
    graph = import_public("snap-as20")
    assert (len(graph.vertices["node"]), len(graph.edges["edge"])) == (6474, 26_467)
    assert "self-loops 1,323" in graph.summary


def test_netscience():
    graph = import_public("netscience")
    assert (len(graph.vertices["node"]), len(graph.edges["edge"])) == (1589, 2 * 2742)
    assert max(weight for *_, weight in graph.edges["edge"]) == 4.75
    assert "isolated 128" in graph.summary
