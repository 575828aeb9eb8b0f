"""Direction, repeats, and typed graphs."""

from pathlib import Path

import numpy as np
import pytest
from importing import EDGES_ONLY, FILES, NODES, imported, refusal, write
from support import khop_json


def test_a_directed_graph_keeps_every_listed_edge_under_the_users_ids(awkward, tables):
    seeds = "--seeds=" + ",".join(map(str, tables.ids))
    hops = khop_json("sample", "--graph", awkward, seeds, "--fanout", "all")["hops"]
    assert sorted(hops[0]) == tables.edge_ids()
    info = khop_json("info", awkward)
    assert info["nodes"] == {"node": 150}
    assert info["edges"] == {"edge": tables.edges.shape[1]}
    assert info["splits"] == {"train": 90, "val": 30, "test": 30}


def test_the_summary_accounts_for_every_listed_edge():
    write(NODES + "8,cat,,0,0\n")
    assert (
        "isolated 1 edges edge=4 listed 4, directed repeats 1, kept self-loops 1"
        in imported(*FILES).summary
    )
    graph = imported(*FILES, "--undirected")
    assert graph.edges["edge"] == [(-3, 7), (-3, 10), (7, -3), (7, 7), (10, -3)]
    assert "edge=5 listed 4, undirected repeats 1, stored once self-loops 1" in graph.summary


def test_undirected_parallel_edges_stay_if_they_differ():
    write(edges="src,dst,weight\n1,2,5\n2,1,5\n2,1,6\n")
    assert imported(*EDGES_ONLY, "--undirected").edges["edge"] == [
        (1, 2, 5),
        (1, 2, 6),
        (2, 1, 5),
        (2, 1, 6),
    ]


@pytest.mark.parametrize(
    "rows",
    ["1,2\n2,10\n", "a,b\nb,b\n", "".join(f"{i + 1},{i}\n" for i in range(100))],
    ids=["up", "text", "down"],
)
def test_edges_that_all_run_one_way_need_a_stated_direction(rows):
    write(edges="src,dst\n" + rows)
    assert "pass --undirected to store both directions, or --directed" in refusal(*EDGES_ONLY)
    assert len(imported(*EDGES_ONLY, "--directed").edges["edge"]) == rows.count("\n")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("3 3 2\n2 1\n", "promises 2 entries and has 1"),
        ("3 3 1\n4 1\n", "line 3, column 1 ('src'): m.mtx has no node 4"),
        ("3 4 1\n2 1\n", "list them in a schema"),
        ("9999999999 9999999999 1\n2 1\n", "at most 2147483647 vertices"),
    ],
)
def test_a_matrix_must_fit_its_size_line(body, message):
    Path("m.mtx").write_text("%%MatrixMarket matrix coordinate pattern general\n" + body)
    assert message in refusal("m.mtx")


SCHEMA = """
[nodes.user]
files = "users.csv"
categorical = ["town"]
[nodes.item]
[edges.buys]
files = "buys.csv"
from = "user"
to = "item"
undirected = true
"""


def write_shop(schema=SCHEMA):
    Path("shop").mkdir()
    Path("shop/users.csv").write_text("user_id,town\n1,Oslo\n2,Rome\n")
    Path("shop/buys.csv").write_text("item,user,weight\n1,2,0.5\n007,2,1\n1,1,2\n")
    Path("shop/graph.toml").write_text(schema)


def test_a_schema_gives_each_type_ids_of_its_own():
    write_shop()
    graph = imported("shop/graph.toml")
    assert graph.vertices == {
        "user": {1: {"features": [1, 0]}, 2: {"features": [0, 1]}},
        "item": {"1": {}, "007": {}},
    }
    assert graph.edges == {
        "buys": [(1, "1", 2), (2, "007", 1), (2, "1", 0.5)],
        "buys_reverse": [("007", 2, 1), ("1", 1, 2), ("1", 2, 0.5)],
    }
    sample = khop_json(
        "sample", "--graph", "graph", "--type", "item", "--seeds", "007", "--fanout", "all"
    )
    assert sample == {"hops": [[[2, "007"]]], "relations": [["buys"]]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('to = "item"', 'to = "iten"', "line 9, 'to': [nodes] lists no type 'iten'"),
        ("categorical", "categories", "line 4, 'categories': unknown"),
        ("undirected = true", 'label = "x"', "line 10, 'label': it is for vertex types"),
        ("undirected = true", 'undirected = "yes"', "'yes' is not true or false"),
        ('"buys.csv"', "buys.csv", "line 7, column 9"),
        ('from = "user"', "", "name its vertex types"),
    ],
)
def test_a_slip_in_a_schema_is_placed(old, new, message):
    write_shop(SCHEMA.replace(old, new))
    assert message in refusal("shop/graph.toml")


def test_a_typed_ogb_folder_needs_a_direction_and_keeps_isolated_vertices():
    files = {
        "raw/num-node-dict": ["author,paper", "3,2"],
        "raw/relations/author___writes___paper/edge": ["0,1", "1,1"],
        "raw/node-feat/paper/node-feat": ["0.5,1", "2,3"],
        "raw/node-label/paper/node-label": ["4", "nan"],
        "split/time/paper/train": ["0"],
    }
    for name, rows in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(f"{name}.csv.gz", rows, fmt="%s")
    assert "--undirected" in refusal(".")
    graph = imported(".", "--directed")
    assert graph.edges == {"writes": [(0, 1), (1, 1)]}
    assert graph.vertices == {
        "author": {0: {}, 1: {}, 2: {}},
        "paper": {
            0: {"features": [0.5, 1], "label": "4", "split": "train"},
            1: {"features": [2, 3], "label": None},
        },
    }
