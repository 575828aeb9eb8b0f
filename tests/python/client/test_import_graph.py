"""What goes into `import_graph` comes back from the stored graph, as another reader sees it."""

import logging
import os
import re
import signal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from stored import Stored
from support import finish, output, spawn, wait_until
from support import khop as run_khop
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData

from khop import import_graph
from khop._import_keywords import FLAGS, with_keywords

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning:test_import_graph", "ignore:Unable to accurately infer 'num_nodes'"
)

# Every edge rises, which would make `khop import` ask; one repeats and one is a loop.
EDGE_INDEX = torch.tensor([[0, 0, 1, 2], [1, 1, 3, 2]])
PAIRS = [(0, 1), (0, 1), (1, 3), (2, 2)]
X = torch.arange(10.0).view(5, 2)


def stored(data=None, **keywords):
    import_graph(data, out="graph", force=True, **keywords)
    assert not list(Path().glob("graph.*"))
    return Stored("graph")


def rows(graph, column, kind="node"):
    values = graph.column(column, kind)
    return [values[row] for row in range(len(values))]


def names_in(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def mask(*members):
    return torch.isin(torch.arange(5), torch.tensor(members))


def test_a_data_object_comes_back_as_it_was(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    data = Data(
        x=X,
        edge_index=EDGE_INDEX,
        y=torch.tensor([3, 0, -1, 1, 3]),
        train_mask=mask(0, 4),
        val_mask=mask(1).to(torch.uint8),
        test_idx=torch.tensor([3]),
        edge_weight=torch.tensor([0.5, 1, 2, 3]),
        edge_attr=torch.arange(8).view(4, 2),
        time=torch.tensor([2019, 2020, 2021, 2022]),
        node_time=torch.tensor([5, 4, 3, 2, 1_700_000_000_123]),
    )
    opened = import_graph(data, out="~/new/folder/graph")
    assert (opened.num_nodes, opened.num_edges, opened.num_classes) == (5, 4, 4)
    assert np.asarray(opened.labels(np.arange(5))).tolist() == data.y.tolist()
    graph = Stored("new/folder/graph")
    assert rows(graph, "features") == X.tolist()
    assert rows(graph, "split") == ["train", "val", None, "test", "train"]
    assert rows(graph, "time") == data.node_time.tolist()
    attributes = data.edge_weight.tolist(), data.time.tolist(), data.edge_attr.tolist()
    assert graph.edges["edge"] == list(zip(*EDGE_INDEX.tolist(), *attributes, strict=True))
    assert names_in("new/folder") == ["graph"]


def test_it_is_the_graph_that_the_command_makes_of_the_same_arrays():
    rng = np.random.default_rng(0)
    arrays = {
        "edge_index": rng.integers(300, size=(2, 2000)),
        "x": rng.normal(size=(300, 4)),
        "y": rng.integers(3, size=300),
    }
    np.savez("arrays.npz", **arrays)
    run_khop("import", "arrays.npz", "--undirected", "--feature-type", "float16", "--out", "theirs")
    for given in (arrays, {"data": "arrays.npz"}):
        ours = stored(**given, undirected=True, feature_type="float16", memory="128M")
        assert ours.fingerprint == Stored("theirs").fingerprint


@pytest.mark.parametrize(
    ("keywords", "count", "edges"),
    [
        ({"data": Data(edge_index=EDGE_INDEX, num_nodes=7)}, 7, PAIRS),
        ({"data": Data(edge_index=EDGE_INDEX, y=torch.zeros(6, dtype=torch.long))}, 6, PAIRS),
        ({"data": Data(x=X, edge_index=EdgeIndex(EDGE_INDEX))}, 5, PAIRS),
        ({"data": Data(x=X)}, 5, []),
        ({"data": Data(x=X, edge_index=EDGE_INDEX[:, :0], edge_attr=torch.ones(0, 3))}, 5, []),
        ({"edge_index": [[0, 1], [5, 3]]}, 6, [(0, 5), (1, 3)]),
        ({"edge_index": EDGE_INDEX, "train_mask": mask(0)}, 5, PAIRS),
        ({"edges": [(0, 1), (2, 0)]}, 3, [(0, 1), (2, 0)]),
        ({"edges": EDGE_INDEX.int(), "undirected": False}, 4, PAIRS),
        ({"num_nodes": torch.tensor(2), "val_ids": []}, 2, []),
    ],
)
def test_ids_are_rows_and_edges_stay_as_listed(keywords, count, edges):
    graph = stored(**keywords)
    assert sorted(graph.vertices["node"]) == list(range(count))
    assert graph.edges == {"edge": edges}


@pytest.mark.parametrize(
    "x",
    [
        X.clone().requires_grad_() * 1,
        X.bfloat16(),
        X.t().contiguous().t(),
        X.repeat(1, 2)[:, :2],
        X.to_sparse(),
        X.numpy().astype(">f8"),
        pd.DataFrame({"y": X[:, 0].long(), "time": pd.array(X[:, 1].tolist(), "Float32")}),
        pa.table({"id": X[:, 0].numpy(), "label": X[:, 1].numpy()}),
    ],
)
def test_features_may_come_in_any_form(x):
    assert rows(stored(edge_index=EDGE_INDEX, x=x), "features") == X.tolist()


@pytest.mark.parametrize(
    ("keywords", "classes", "labels"),
    [
        ({"y": [[2.0], [np.nan], [0.0]], "label_kind": "class"}, ["0", "1", "2"], ["2", None, "0"]),
        ({"y": np.ma.masked_equal([1, 9, 0], 9)}, ["0", "1"], ["1", None, "0"]),
        ({"y": [True, True, True]}, ["0", "1"], ["1", "1", "1"]),
        ({"y": [1, 255, -100], "unlabelled": [255, -100]}, ["0", "1"], ["1", None, None]),
        ({"y": pd.Series([2, None, 2], dtype="Int64")}, ["0", "1", "2"], ["2", None, "2"]),
        ({"y": pd.Series(["b", None, "a"], dtype="category")}, ["a", "b"], ["b", None, "a"]),
        ({"y": [9, 5, 9], "keep_class_numbers": False}, ["5", "9"], ["9", "5", "9"]),
        ({"y": [-1, -1, -1]}, [], [None] * 3),
    ],
)
def test_classes_keep_their_numbers(keywords, classes, labels):
    graph = stored(**keywords)
    assert (graph.classes["node"], rows(graph, "label")) == (classes, labels)


@pytest.mark.parametrize(
    ("y", "keywords", "classes"),
    [
        ([[0.25], [-1], [np.nan]], {}, []),
        ([[7], [-1], [300]], {"label_kind": "real"}, []),
        ([[7, 2], [-1, 0], [3, 1]], {}, []),
        ([[1, 1], [0, np.nan], [0, 0]], {}, ["0", "1"]),
        ([[1, 0], [0, 1], [1, 0]], {}, ["0", "1"]),
    ],
)
def test_targets_and_several_labels_keep_their_values(y, keywords, classes):
    graph = stored(y=torch.tensor(y), **keywords)
    assert graph.classes["node"] == classes
    np.testing.assert_equal(rows(graph, "targets"), y)


def test_times_with_fractions_are_seconds_and_dates_are_dates():
    graph = stored(edge_index=[[0], [1]], edge_time=[1.5], node_time=[3, 4])
    assert graph.edges["edge"] == [(0, 1, 1_500_000_000)]
    assert rows(graph, "time") == [3 * 10**9, 4 * 10**9]
    days = np.array(["1970-01-02", "NaT"], "datetime64[D]")
    assert rows(stored(num_nodes=2, node_time=days), "time") == [86_400 * 10**9, -(2**63)]


@pytest.mark.parametrize(
    ("times", "unit", "has_fractions"),
    [([3], 1, False), ([1.5], 10**9, True), (np.array(["2024-01-02"], "M8[D]"), 10**9, False)],
)
def test_the_graph_knows_the_unit_of_its_times(times, unit, has_fractions):
    manifest = stored(edge_index=[[0], [1]], edge_time=times).manifest
    assert (manifest.time_unit, manifest.has_fractional_times) == (unit, has_fractions)


@pytest.mark.parametrize("kind", ["data", "hetero", "arrays", "frame", "frames", "path"])
def test_the_keywords_for_samplers_hold_for_any_input(kind):
    frame = pd.DataFrame(PAIRS, columns=["src", "dst"])
    frame.to_csv("edges.csv", index=False)
    relation = ("node", "edge", "node")
    given = {
        "data": {"data": Data(x=X, edge_index=EDGE_INDEX)},
        "hetero": {"data": HeteroData({"node": {"x": X}, relation: {"edge_index": EDGE_INDEX}})},
        "arrays": {"edge_index": EDGE_INDEX},
        "frame": {"edges": frame, "directed": True},
        "frames": {"edges": {relation: frame}, "directed": True},
        "path": {"data": "edges.csv", "directed": True},
    }[kind]
    graph = stored(**given, outgoing=True, edge_ids=True, neighbor_degrees=True, reverse=False)
    assert graph.edges == {"edge": PAIRS}
    (outgoing,) = graph.manifest.outgoing
    assert {"id", "degree_sum"} <= graph.edge_table(outgoing).keys()


def test_a_relation_may_have_keywords_of_its_own():
    buys, knows = ("user", "buys", "item"), ("user", "knows", "user")
    graph = stored(
        edge_index={buys: [[0], [1]], knows: [[0], [2]]},
        reverse={knows: True},
        neighbor_degrees={buys: True},
    )
    assert graph.edges == {"buys": [(0, 1)], "knows": [(0, 2)], "knows_reverse": [(2, 0)]}
    assert [name for name in graph.edges if "degree_sum" in graph.table(f"edges:{name}")] == [
        "buys"
    ]


def test_a_fold_is_chosen_from_the_masks_that_have_several():
    data = Data(x=X, train_mask=torch.stack([mask(0), mask(1, 2)], dim=1), test_mask=mask(4))
    assert rows(stored(data, fold=1), "split") == [None, "train", "train", None, "test"]
    with pytest.warns(UserWarning, match="train_mask has the folds 0 to 1"):
        assert rows(stored(data), "split") == ["train", None, None, None, "test"]
    with pytest.raises(ValueError, match="no fold=2"):
        stored(data, fold=2)


def test_keywords_win_over_the_data():
    data = Data(x=X, edge_index=EDGE_INDEX, train_mask=mask(0))
    graph = stored(data, x=-X, train_ids=[3], undirected=True)
    assert rows(graph, "features") == (-X).tolist()
    assert rows(graph, "split") == [None, None, None, "train", None]
    assert graph.edges["edge"] == [(0, 1), (1, 0), (1, 3), (2, 2), (3, 1)]
    assert rows(stored(data, split_fractions=(0, 0, 1)), "split") == ["test"] * 5


def test_one_warning_names_what_is_not_stored():
    data = Data(x=X, edge_index=EDGE_INDEX, pos=X, y=torch.tensor([1]), name="toy")
    with pytest.warns(UserWarning, match="does not store y, pos, name$") as caught:
        assert rows(stored(data), "label") == [None] * 5
    assert [warning.filename for warning in caught] == [__file__]


def test_a_hetero_data_object_keeps_its_types_and_names():
    user, odd = "user group", '/film/"genre"]\\ é.x = 1 # --force'
    data = HeteroData()
    data[user].update({"x": X, "y": torch.tensor([0, 2, 2, 0, 2]), "train_mask": mask(1)})
    data["item"].update({"num_nodes": 6, "time": torch.arange(6), "price": torch.ones(6)})
    data[user, "to", "item"].update({"edge_index": EDGE_INDEX, "time": torch.arange(4)})
    data["item", "to", user].edge_index = EDGE_INDEX.flip(0)
    data["item", odd, "tag"].edge_index = torch.tensor([[5], [2]])
    data["item", "never", "item"].edge_index = EDGE_INDEX[:, :0]
    with pytest.warns(UserWarning, match=re.escape("does not store data['item'].price")):
        graph = stored(data, x={"item": torch.ones(6, 1)})
    counts = {name: len(vertices) for name, vertices in graph.vertices.items()}
    assert counts == {user: 5, "item": 6, "tag": 3}
    assert rows(graph, "features", user) == X.tolist()
    assert rows(graph, "features", "item") == [[1]] * 6
    assert graph.classes[user] == ["0", "1", "2"]
    assert rows(graph, "split", user) == [None, "train", None, None, None]
    assert rows(graph, "time", "item") == list(range(6))
    assert graph.edges == {
        "user group__to__item": [(*pair, time) for time, pair in enumerate(PAIRS)],
        "item__to__user group": sorted(pair[::-1] for pair in PAIRS),
        odd: [(5, 2)],
        "never": [],
    }


def test_a_hetero_data_object_needs_no_edges():
    graph = stored(HeteroData(user={"x": X}, item={"num_nodes": 2}))
    assert [len(vertices) for vertices in graph.vertices.values()] == [5, 2]
    assert graph.edges == {"edge": []}


def test_data_frames_are_read_as_tables(caplog):
    columns = {"label": ["cat", "dog", None], "--force": ["x", "y", "x"], "a,b": [1.5, 2, 3]}
    nodes = pd.DataFrame(columns, index=pd.Index(["ann", "bo", "cy"], name="id"))
    edges = pd.DataFrame({"payer": ["bo", "cy", "ann"], "payee": "ann", "note": 1}).iloc[[1, 0]]
    keywords = {"src": "payer", "dst": "payee", "directed": True, "categorical": ["--force"]}
    caplog.set_level(logging.INFO, "khop")
    with pytest.warns(UserWarning, match="^edges: .*left out 'note'"):
        graph = stored(edges=edges, nodes=nodes, **keywords)
    assert graph.column("features") == {"ann": [1.5, 1, 0], "bo": [2, 0, 1], "cy": [3, 1, 0]}
    assert graph.column("label") == {"ann": "cat", "bo": "dog", "cy": None}
    assert graph.edges["edge"] == [("bo", "ann"), ("cy", "ann")]
    assert "nodes: categories '--force', id 'id', label 'label', features 'a,b'" in caplog.messages
    stream = pa.table({"payer": pa.array(["bo", "cy"], pa.string_view()), "payee": ["ann"] * 2})
    nodes.to_csv("nodes.csv", sep="!")
    again = stored(edges=stream.to_reader(), nodes="nodes.csv", delimiter="!", **keywords)
    assert (again.vertices, again.edges) == (graph.vertices, graph.edges)
    assert stored(edges=[("bo", "ann"), ("cy", "ann")], directed=True).edges == graph.edges


def test_dictionaries_of_frames_make_a_typed_graph():
    graph = stored(
        nodes={"user": pd.DataFrame({"id": [1, 2], 'to"wn': ["Oslo", "Rome"]})},
        edges={("user", "buys", "item"): pd.DataFrame({"user": [2], "item": ["tea"]})},
        categorical={"user": ['to"wn']},
        undirected=True,
    )
    assert graph.column("features", "user") == {1: [1, 0], 2: [0, 1]}
    assert graph.edges == {"buys": [(2, "tea")], "buys_reverse": [("tea", 2)]}


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"edges": EDGE_INDEX}, "edges: every edge .* pass undirected=True .* or directed=True$"),
        ({"x": X / X}, "^x, row 0 .* missing='zero' or missing='mean'$"),
        ({"x": {"a": X / X}}, r"^x\['a'\], row 0"),
        ({"x": X, "y": [1, 2]}, "^y has 2 rows"),
        ({"x": X[:2], "edge_index": EDGE_INDEX}, "^edge_index, .* x has no node 3"),
        ({"x": torch.full((5, 1), 2**24 + 1)}, "^x: float32 would round"),
        ({"y": torch.tensor([1, -1, 1, 1, -1])}, "^y: it holds only -1 and 1"),
        ({"x": X.view(5, 1, 2)}, "^x has 3 dimensions"),
        ({"x": [[1, 2], [3]]}, "^x: "),
        ({"y": [0, -100]}, "^y.*-100 is not a class number.* unlabelled, .* label_kind='real'$"),
        ({"edge_index": EDGE_INDEX.t()}, r"^edge_index: its shape is \(4, 2\)"),
        ({"edge_index": EDGE_INDEX, "edge_weight": [1.0]}, "^edge_weight has 1 row for 4 edges"),
        ({"x": X, "train_mask": mask(1), "val_mask": mask(1)}, "^val_mask, row 1 .*overlap"),
        ({"x": X, "missing": "guess"}, r"^missing: 'guess' is not one of error\|zero\|mean$"),
        ({"x": {"a": X}, "missing": {"a": "guess"}}, "^'missing': 'guess' is not one of"),
        ({"x": {"a": X}, "missing": {"b": "zero"}}, "^missing has the key 'b', which is not"),
        ({"edge_index": [[0], [1]], "edge_weight": [np.inf]}, "^edge_weight, row 0 .* finite$"),
        ({"x": {"a\nb": X}}, "a name of printable text"),
        ({"num_nodes": 3, "node_time": [1, 2]}, "^node_time has 2 rows for 3 vertices"),
        ({"data": Data(x=X, adj_t=torch.eye(5).to_sparse())}, "ToSparseTensor"),
    ],
)
def test_bad_input_is_named_as_the_caller_named_it(keywords, message):
    with pytest.raises(ValueError, match=message) as caught:
        import_graph(out="graph", **keywords)
    assert not re.search(r"--|khop-part|\.npy|\.toml", str(caught.value))
    assert names_in() == []


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"x": X, "undirect": True}, "'undirect'; did you mean 'undirected'"),
        ({"x": X, "undirected": "no"}, "True or False"),
        ({"edges": PAIRS, "edge_index": EDGE_INDEX}, "edge_index or edges, not both"),
        ({"x": X, "directed": True, "undirected": True}, "not both"),
        ({"data": X}, "by keyword"),
        ({"x": X * 1j}, "^x: .*complex"),
        ({"x": 3}, "^x: expected an array"),
        ({"edges": {"src": [0], "dst": [1]}}, "has the key 'src'"),
        ({"x": {"user": X}, "y": [0] * 5}, "y must be a dictionary"),
        ({}, "needs data"),
    ],
)
def test_a_wrong_call_is_a_type_error(keywords, message):
    with pytest.raises(TypeError, match=message):
        import_graph(out="graph", **keywords)
    assert names_in() == []


def test_what_is_there_stays_unless_it_is_a_graph_and_forced():
    before = stored(x=X).fingerprint
    with pytest.raises(FileExistsError, match="graph already holds a graph; pass force=True"):
        import_graph(x=-X, out="graph")
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        import_graph(edges="absent.csv", out="graph", force=True)
    assert Stored("graph").fingerprint == before
    with pytest.raises(FileExistsError, match="not a stored graph"):
        import_graph(x=X, out="graph/manifest", force=True)
    with pytest.raises(NotADirectoryError, match=r"manifest/below: Not a directory$"):
        import_graph(x=X, out="graph/manifest/below")
    assert names_in() == ["graph"]


def test_every_flag_is_a_keyword():
    flags = re.findall(r"^ +(?:-h, +)?--([a-z-]+)", run_khop("import", "--help"), re.MULTILINE)
    assert {flag.replace("-", "_") for flag in flags} - {"help"} == FLAGS


def test_flags_in_a_message_become_keywords_and_the_users_text_stays():
    assert with_keywords(
        "the id's '--id none' in a--force: pass --unlabelled=-1, --label-kind several or real, "
        "--time-format %d/%m/%Y, --list-separator ',' or --src and --dst"
    ) == (
        "the id's '--id none' in a--force: pass unlabelled=-1, label_kind='several' or 'real', "
        "time_format='%d/%m/%Y', list_separator=',' or src and dst"
    )


def test_arrays_need_no_other_library_and_a_full_disk_is_an_os_error():
    script = """if True:
        import resource, sys, khop, numpy
        khop.import_graph(edge_index=[[0], [1]], x=numpy.ones((2, 3)), y=[0, 1], out="graph")
        print({"torch", "torch_geometric", "pandas", "pyarrow"} & set(sys.modules))
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        try:
            khop.import_graph(x=numpy.ones((1000, 3)), out="large")
        except OSError as error:
            print(error)
    """
    assert output(spawn(sys.executable, "-B", "-c", script)).splitlines() == [
        "set()",
        "[Errno 27] cannot save x beside out: File too large",
    ]
    assert names_in() == ["graph"]


def frozen_import(start):
    """A Python process and its importer, which is stopped while it works."""
    script = """if True:
        import khop, numpy, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        edge_index = numpy.random.default_rng(0).integers(10**6, size=(2, 4 * 10**6))
        khop.import_graph(edge_index=edge_index, out="graph")
    """
    python = start(sys.executable, "-c", script)
    children = Path(f"/proc/{python.pid}/task/{python.pid}/children")
    wait_until(lambda: list(Path().glob("graph.*/*.npy")) and children.read_text())
    importer = int(children.read_text())
    wait_until(lambda: Path(f"/proc/{importer}/exe").resolve().name == "khop-import")
    os.kill(importer, signal.SIGSTOP)
    return python, importer


def test_ctrl_c_ends_the_importer_and_leaves_no_file(start):
    python, importer = frozen_import(start)
    Path("graph.khop-part-0123456789abcdef").mkdir()
    python.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in finish(python).stderr
    assert not Path(f"/proc/{importer}").exists()
    assert names_in() == []


def test_the_next_import_removes_what_a_killed_one_left(start):
    python, _ = frozen_import(start)
    os.killpg(python.pid, signal.SIGKILL)
    finish(python)
    assert len(names_in()) == 1
    Path("edges.csv").write_text("src,dst\n1,1\n")
    run_khop("import", "edges.csv", "--out", "graph")
    assert names_in() == ["edges.csv", "graph"]
