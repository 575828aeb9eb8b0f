import dataclasses
import gzip
from pathlib import Path

import numpy as np
import pytest
from support import finish, khop, khop_error, khop_json, spawn

NODES = "id,label,split,a,b\n10,cat,train,0.5,1\n-3,dog,val,1.5,2\n7,cat,test,2.5,3\n"
EDGES = "src,dst\n10,-3\n-3,7\n7,7\n10,-3\n"
FILES = ["--edges", "edges.csv", "--nodes", "nodes.csv"]


def write(nodes=NODES, edges=EDGES):
    Path("nodes.csv").write_text(nodes)
    Path("edges.csv").write_text(edges)


def fingerprint(*arguments):
    khop("import", *arguments, "--out", "graph", "--force")
    return khop_json("info", "graph", "--verify")["fingerprint"]


def stored_edges(graph, ids):
    seeds = "--seeds=" + ",".join(map(str, ids))
    return sorted(khop_json("sample", "--graph", graph, seeds, "--fanout", "all")["hops"][0])


def test_a_directed_graph_keeps_every_listed_edge_under_the_users_ids(awkward, tables):
    assert stored_edges(awkward, tables.ids) == tables.edge_ids()
    info = khop_json("info", awkward)
    assert info["nodes"] == {"node": 150}
    assert info["edges"] == {"edge": tables.edges.shape[1]}
    assert info["splits"] == {"train": 90, "val": 30, "test": 30}


def test_an_undirected_graph_has_each_pair_both_ways_and_a_loop_once():
    write()
    khop("import", *FILES, "--undirected", "--out", "graph")
    assert stored_edges("graph", [10, -3, 7]) == [[-3, 7], [-3, 10], [7, -3], [7, 7], [10, -3]]
    assert khop_json("info", "graph")["classes"] == {"node": ["cat", "dog"]}


def test_edges_alone_make_a_graph_with_ids_of_64_bits():
    ids = [-(2**63), 2**53 + 1, 2**63 - 1]
    write(edges=f"source,target,note\n{ids[0]},{ids[1]},x\n{ids[1]},{ids[2]},y\n")
    notes = finish(spawn("khop", "import", "--edges", "edges.csv", "--out", "graph")).stderr
    assert "left out 'note'" in notes
    assert stored_edges("graph", ids) == [ids[:2], ids[1:]]


def test_arrays_and_tables_of_one_graph_are_stored_alike(tables, tmp_path):
    tables = dataclasses.replace(tables, ids=np.arange(150))
    expected = fingerprint(tables.write_csv(tmp_path / "csv"))
    folder = tables.write_npy(tmp_path / "npy")
    assert fingerprint(folder) == expected
    np.save(folder / "edge_index.npy", tables.edges.T.astype(np.uint16))
    np.save(folder / "x.npy", np.asfortranarray(tables.features, dtype=np.float64))
    np.save(folder / "y.npy", tables.labels.astype(np.float32).reshape(-1, 1))
    assert fingerprint(folder) == expected


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").rstrip(),
        lambda text: text.replace(",", " , "),
        lambda text: "My export\n\n" + text.replace("\n", "\n\n") + ",\n",
        lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
        lambda text: "".join(f"{i or ''},{line}\n" for i, line in enumerate(text.splitlines())),
    ],
    ids=["windows", "decimal-commas", "tabs", "spaces", "title", "quotes", "index-column"],
)
def test_a_file_as_people_save_it_gives_the_same_graph(save):
    write()
    clean = fingerprint(*FILES)
    write(save(NODES), save(EDGES))
    assert fingerprint(*FILES) == clean


def test_gzip_and_several_files_give_the_same_graph():
    write()
    clean = fingerprint(*FILES)
    Path("nodes.csv.gz").write_bytes(gzip.compress(NODES.encode()))
    Path("a.csv").write_text("src,dst\n10,-3\n-3,7\n")
    Path("b.csv").write_text("dst,src\n7,7\n-3,10\n")
    assert fingerprint("--edges", "a.csv", "b.csv", "--nodes", "nodes.csv.gz") == clean


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("edges", "10,x", "line 6, column 2 ('dst'): 'x' is not an id"),
        ("edges", "10", "line 6, column 2 ('dst'): the row has 1 cells"),
        ("edges", "10,7,1", "line 6, column 3: the row has 3 cells"),
        ("edges", "11,7", "line 6, column 1 ('src'): the node files have no vertex 11"),
        ("edges", "007,7", "line 6, column 1 ('src'): the id '007' would lose its leading zeros"),
        ("edges", f"{2**63},7", f"line 6, column 1 ('src'): '{2**63}' is not an id"),
        ("edges", '"10,7\n7,7', "line 6"),
        ("nodes", "7,cat,test,0,0", "line 5, column 1 ('id'): the id 7 is listed twice"),
        ("nodes", "8,,test,0,0", "line 5, column 2 ('label'): a vertex of a split needs a label"),
        ("nodes", "8,cat,tset,0,0", "line 5, column 3 ('split'): 'tset' is not train"),
        ("nodes", "8,cat,test,,0", "line 5, column 4 ('a'): the feature is empty"),
        ("nodes", "8,cat,test,0,nan", "line 5, column 5 ('b'): 'nan' is not a finite"),
    ],
)
def test_a_malformed_row_is_placed_and_nothing_is_written(name, row, message, tmp_path):
    write(**{name: {"nodes": NODES, "edges": EDGES}[name] + row + "\n"})
    assert f"{name}.csv, {message}" in khop_error("import", *FILES, "--out", "graph")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["edges.csv", "nodes.csv"]


def test_lines_are_counted_through_a_file_of_many_blocks():
    rows = 2_500_000
    Path("edges.csv").write_bytes(b"src,dst\r\n" + b"1000,20\r\n" * rows + b"\r\n1,x\r\n")
    message = khop_error("import", "--edges", "edges.csv", "--out", "graph")
    assert f"line {rows + 3}, column 2" in message


def test_a_cut_gzip_file_is_refused():
    Path("edges.csv.gz").write_bytes(gzip.compress(EDGES.encode())[:-12])
    assert "edges.csv.gz" in khop_error("import", "--edges", "edges.csv.gz", "--out", "graph")


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("edge_index", np.array([[0, 1, 2], [1, 150, 0]]), "row 1, column 1 (from 0): 150 is not"),
        ("edge_index", np.zeros((3, 3), int), "is 3 x 3, not 2 x E"),
        ("edge_index", np.zeros((2, 3)), "holds floats"),
        ("x", np.full((150, 2), np.inf), "row 0, column 0 (from 0): inf is not"),
        ("x", np.zeros((150, 2), ">f4"), "little-endian"),
        ("y", np.zeros(149, int), "one label for each of 150"),
        ("test_idx", np.array([0]), "0 is already in the split train"),
    ],
)
def test_a_wrong_array_is_named(name, array, message, tables, tmp_path):
    folder = tables.write_npy(tmp_path / "npy")
    np.save(folder / f"{name}.npy", array)
    line = khop_error("import", folder, "--out", "graph")
    assert f"{name}.npy" in line
    assert message in line


def test_import_replaces_only_a_graph_and_only_when_told():
    write()
    first = fingerprint(*FILES)
    assert "--force" in khop_error("import", *FILES, "--undirected", "--out", "graph")
    assert "not a stored graph" in khop_error("import", *FILES, "--out", ".", "--force")
    Path("graph/notes.txt").write_text("mine")
    assert "notes.txt" in khop_error("import", *FILES, "--out", "graph", "--force")
    assert khop_json("info", "graph")["fingerprint"] == first


def test_generate_repeats_by_seed_and_overwrites_nothing():
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        khop("generate", folder, "--nodes", 1000, "--degree", 6, "--seed", seed)
    assert fingerprint("a") == fingerprint("b") != fingerprint("c", "--undirected")
    assert khop_json("info", "graph")["edges"]["edge"] == pytest.approx(6000, rel=0.05)
    assert "exists" in khop_error("generate", "a")


def test_cora_has_its_published_counts(cora):
    info = khop_json("info", cora)
    assert (info["nodes"], info["edges"]) == ({"node": 2708}, {"edge": 10556})
    assert info["splits"] == {"train": 140, "val": 500, "test": 1000}
