"""Random graphs, written in every format, come back as they were."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from importing import imported

ODD_TEXTS = ["007", "7", "NAN", "null", "a,b", 'say "hi"', "é ü", "=1+1", "x;y", "two\nlines"]
ODD_INTEGERS = [-(2**63), 2**53 + 1, 2**63 - 1, -1, 0]


class Model:
    """A graph as plain lists. Its numbers are exact in 16 bits."""

    def __init__(self, seed, ids):
        self.random = random = np.random.default_rng(seed)
        size, edges = random.integers(12, 200), random.integers(30, 600)
        sparse = random.choice(10**6, size, replace=False) + 8
        self.ids = {
            "rows": list(range(size)),
            "integers": ODD_INTEGERS + sparse[len(ODD_INTEGERS) :].tolist(),
            "words": [f"w{each:x}" for each in sparse],
            "text": ODD_TEXTS + [f"user {each}" for each in sparse[len(ODD_TEXTS) :]],
        }[ids]
        self.features = (random.integers(-99, 99, (size, random.integers(2, 6))) / 8).tolist()
        self.labels = random.integers(0, 4, size).tolist()
        self.splits = random.choice(["train", "val", "test", ""], size).tolist()
        self.ends = random.integers(0, size - 2, (2, edges))
        self.weights = (random.integers(1, 3, edges) / 4).tolist()
        self.seconds = (1_700_000_000 + random.integers(0, 3, edges) / 2).tolist()
        self.undirected = bool(seed % 2)

    def node_table(self):
        features = {f"f{i}": list(each) for i, each in enumerate(zip(*self.features, strict=True))}
        return {"id": self.ids, "label": self.labels, "split": self.splits} | features

    def edge_table(self):
        src, dst = ([self.ids[row] for row in end] for end in self.ends)
        return {"src": src, "dst": dst, "weight": self.weights, "time": self.seconds}

    def members(self, split):
        return [row for row, each in enumerate(self.splits) if each == split]

    def check(self, *arguments, timed=True):
        graph = imported(*arguments, "--undirected" if self.undirected else "--directed")
        rows = zip(self.ids, self.features, self.labels, self.splits, strict=True)
        assert graph.vertices["node"] == {
            id_: {"features": features, "label": str(label)} | ({"split": split} if split else {})
            for id_, features, label, split in rows
        }
        edges = [
            (src, dst, weight, *[int(2 * time) * 500_000_000] * timed)
            for src, dst, weight, time in zip(*self.edge_table().values(), strict=True)
        ]
        if self.undirected:
            edges = {*edges, *((dst, src, *rest) for src, dst, *rest in edges)}
        assert graph.edges["edge"] == sorted(edges)


def text_of(table, header=True, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([table] * header + [*zip(*table.values(), strict=True)])
    return out.getvalue().encode()


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".zst"):
        content = pa.compress(content, "zstd", asbytes=True)
    Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return name


@pytest.fixture(params=range(4))
def seed(request):
    return request.param


@pytest.mark.parametrize("ids", ["integers", "text"])
@pytest.mark.parametrize(
    ("delimiter", "ending"), [(",", ""), ("\t", ".gz"), (";", ".zst"), ("|", "")]
)
def test_delimited_text(seed, ids, delimiter, ending):
    model = Model(seed, ids)
    save(f"in/nodes.csv{ending}", text_of(model.node_table(), delimiter=delimiter))
    save(f"in/edges.csv{ending}", text_of(model.edge_table(), delimiter=delimiter))
    model.check("in")


@pytest.mark.parametrize("ids", ["integers", "words"])
def test_runs_of_spaces_with_comments_and_no_header(seed, ids):
    model = Model(seed, ids)
    nodes = model.node_table() | {"split": [each or "NA" for each in model.splits]}
    for name, table, mark in (("n", nodes, b"#"), ("e", model.edge_table(), b"%")):
        rows = text_of(table, header=False, delimiter=" ").replace(b" ", b"  \t ")
        save(name, mark + b" made by a test\n" + rows.replace(b"\n", b"\n" + mark + b" so\n", 3))
    columns = ["--id", 1, "--label", 2, "--split", 3, "--weight", 3, "--time", "last"]
    model.check("--nodes", "n", "--edges", "e", *columns)


@pytest.mark.parametrize("ids", ["integers", "text"])
def test_parquet_with_lists_and_timestamps(seed, ids):
    model = Model(seed, ids)
    kind = [pa.list_(pa.float64()), pa.list_(pa.float32(), len(model.features[0]))][seed % 2]
    splits = pa.array([each or None for each in model.splits]).dictionary_encode()
    nodes = {"ID": model.ids, "Label": model.labels, "split": splits}
    pq.write_table(pa.table(nodes | {"x": pa.array(model.features, kind)}), "nodes.parquet")
    times = [datetime.fromtimestamp(each, UTC) for each in model.seconds]
    pq.write_table(
        pa.table(model.edge_table() | {"time": times}), "edges.parquet", row_group_size=17
    )
    model.check(".")


def test_folders_of_parts_as_spark_writes_them(seed):
    model = Model(seed, "text")
    nodes = model.node_table() | {"split": [each or None for each in model.splits]}
    splits = pa.array(nodes.pop("split"))
    for split in splits.unique().to_pylist():
        folder = Path(f"in/nodes/split={split or '__HIVE_DEFAULT_PARTITION__'}")
        folder.mkdir(parents=True)
        pq.write_table(
            pa.table(nodes).take(model.members(split or "")), folder / "part-0.snappy.parquet"
        )
    for part in range(3):
        edges = {name: values[part::3] for name, values in model.edge_table().items()}
        save(f"in/edges/part-{part}.csv.gz", text_of(edges))
    for name, content in (("_SUCCESS", b""), (".part-0.crc", b"\xff"), ("part-9.csv", b"")):
        save(f"in/edges/{name}", content)
    model.check("in")


@pytest.mark.parametrize("archive", [None, np.savez, np.savez_compressed])
def test_arrays_of_any_type_and_order(seed, archive):
    model = Model(seed, "rows")
    order = "CF"[seed // 2]
    ends = model.ends if seed % 2 else model.ends.T
    arrays = {
        "edge_index": ends.astype(["i8", ">u2", "f4", "u1"][seed], order),
        "x": np.array(model.features, ["f4", "f2", ">f8", "f8"][seed], order=order),
        "y": np.array(model.labels, ["i8", "f4", "i1", "u4"][seed]).reshape(
            [-1, (-1, 1)][seed % 2]
        ),
        "edge_weight": np.array(model.weights),
        "edge_time": np.array(model.seconds),
        "train_mask": np.array(model.splits) == "train",
        "valid_idx": np.array(model.members("val"), int),
        "test_idx": np.array(model.members("test"), "i4"),
    }
    if archive:
        archive("graph.npz", **arrays)
    for name, array in {} if archive else arrays.items():
        np.save(name, array)
    model.check("graph.npz" if archive else ".")


def test_matrix_market_with_arrays_beside_it(seed):
    model = Model(seed, "rows")
    size = len(model.ids)
    model.ids = [each + 1 for each in model.ids]
    edges = model.edge_table()
    del edges["time"]
    head = f"%%MatrixMarket matrix coordinate real general\n%\n{size} {size} {len(model.weights)}\n"
    save("edges.mtx", head.encode() + text_of(edges, header=False, delimiter=" "))
    np.save("x", model.features)
    np.save("y", model.labels)
    for split in ("train", "val", "test"):
        np.save(f"{split}_mask", np.array(model.splits) == split)
    model.check(".", timed=False)


def test_ogb_folder(seed):
    model = Model(seed, "rows")
    tables = {
        "raw/edge": model.ends.T,
        "raw/edge_weight": model.weights,
        "raw/num-node-list": [len(model.ids)],
        "raw/node-feat": model.features,
        "raw/node-label": model.labels,
    }
    for name in ("train", "valid", "test"):
        tables[f"split/time/{name}"] = model.members(name.removesuffix("id"))
    for name, rows in tables.items():
        np.savetxt(save(f"{name}.csv.gz", b""), rows, fmt="%s", delimiter=",")
    model.check([".", "raw"][seed // 2], timed=False)


def test_graph_learn_tables(seed):
    model = Model(seed, "integers")
    packed = [":".join(map(str, row)) for row in model.features]
    src, dst, weights, _ = model.edge_table().values()
    tables = {
        "node": {"id:int64": model.ids, "class:int32": model.labels, "feature:string": packed},
        "edge": {"a: int64": src, "b: int64": dst, "w: double": weights},
    }
    for split in ("train", "val", "test"):
        ids = [model.ids[row] for row in model.members(split)]
        tables[split] = {"id:int64": ids, "weight:float": [1.0] * len(ids)}
    for name, table in tables.items():
        save(f"{name}_table", text_of(table, delimiter="\t"))
    model.check(".", timed=False)


@pytest.mark.parametrize("ids", ["integers", "text"])
def test_sparse_features_as_json_and_labels_apart(seed, ids):
    model = Model(seed, ids)
    ones = model.random.random((len(model.ids), 30)) < 0.1
    ones[0, -1] = True
    model.features = ones.astype(float).tolist()
    lists = {id_: np.flatnonzero(row).tolist() for id_, row in zip(model.ids, ones, strict=True)}
    save("features.json", json.dumps(lists).encode())
    save("labels.csv", text_of({"id": model.ids[::-1], "target": model.labels[::-1]}))
    save("edges.csv", text_of(model.edge_table()))
    for split in ("train", "val", "test"):
        members = {"id": [model.ids[row] for row in model.members(split)]}
        save(f"{split}.txt", text_of(members, header=ids == "text"))
    model.check(".")
