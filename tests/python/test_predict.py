"""`khop predict` beside PyG on the whole graph, and the tables that it writes."""

import csv
import dataclasses
import gzip
import json
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest
from graphs import Tables, awkward_tables, with_labels, with_weights
from reference import CLASSES, ENGINES, PLAIN, Reference, Spec, from_the_manual
from support import ROOT, finish, khop, khop_error, result_of, spawn

RUN = Path("run")
TOLERANCE = {"atol": 2e-5, "rtol": 1e-5}


def train(graph, spec=PLAIN, *flags):
    khop("train", "--graph", graph, *spec.flags(), "--epochs", 3, *flags, "--out", RUN)
    return ["--graph", graph]


def predict(*flags, **options):
    """The ids, the labels if any, and the other columns' names and values."""
    khop("predict", "--run", RUN, "--out", "out.parquet", "--force", *flags, **options)
    columns = pyarrow.parquet.read_table("out.parquet").to_pydict()
    ids, labels = columns.pop("id"), columns.pop("label", None)
    return ids, labels, list(columns), np.array(list(columns.values()), np.float32).T


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "spec",
    [
        Spec("gat", 1),
        *(Spec(model, 3) for model in CLASSES),
        Spec("gcn", 4, "batch", residual=True, edge_weights=True),
        Spec("sage", 3, "layer", residual=True),
        Spec("gat", 3, "batch", residual=True),
    ],
    ids=str,
)
def test_probabilities_and_embeddings_equal_pygs(spec, engine, tables, tmp_path):
    tables = with_weights(tables)
    flags = [*train(tables.imported(tmp_path), spec), *engine[0]]
    reference = Reference(spec, tables, RUN / "weights.pt")
    ids, labels, names, values = predict(*flags, env=engine[1])
    rows = tables.rows_of(ids)
    assert (sorted(rows), names) == (list(range(150)), ["p_0", "p_1", "p_2", "p_3"])
    np.testing.assert_allclose(values, reference.outputs().detach().softmax(1)[rows], **TOLERANCE)
    assert labels == values.argmax(1).tolist()
    if spec.layers > 1:
        _, labels, names, values = predict(*flags, "--embeddings", env=engine[1])
        assert (labels, names[-1]) == (None, "embedding_15")
        np.testing.assert_allclose(values, reference.embeddings()[rows], **TOLERANCE)


@pytest.mark.parametrize("task", ["multi-label", "regression"])
def test_the_other_tasks_predict_in_the_users_units(task, tables, tmp_path):
    tables = with_labels(tables, task)
    tables.features = tables.features * np.float32([1, 1, 1e4, 1, 1, 1])
    ids, labels, names, values = predict(*train(tables.imported(tmp_path)))
    features = from_the_manual("standardize")(tables.features, RUN).numpy()
    scaled = dataclasses.replace(tables, features=features)
    outputs = Reference(PLAIN, scaled, RUN / "weights.pt").outputs().detach()[tables.rows_of(ids)]
    assert labels is None
    if task == "multi-label":
        assert names == ["p_y0", "p_y1", "p_y2"]
        np.testing.assert_allclose(values, outputs.sigmoid(), **TOLERANCE)
    else:
        known = tables.labels[tables.splits == "train"]
        expected = outputs.numpy() * np.nanstd(known, 0) + np.nanmean(known, 0)
        assert names == ["prediction_0", "prediction_1", "prediction_2"]
        np.testing.assert_allclose(values, expected, **TOLERANCE)


@pytest.mark.parametrize("model", CLASSES)
def test_a_large_graph_gives_the_same_listed_spilled_or_served(model, cluster, tmp_path):
    tables, spec = awkward_tables(size=40_000), Spec(model, 3, residual=True)
    tables.edges = tables.edges[:, :50_000]
    graph = tables.imported(tmp_path)
    source = train(graph, spec, "--max-steps", 2, "--no-eval")
    expected = Reference(spec, tables, RUN / "weights.pt").outputs().detach().softmax(1)
    ids, _, _, values = predict(*source)
    np.testing.assert_allclose(values, expected[tables.rows_of(ids)], **TOLERANCE)

    served = cluster(graph, 3)
    Path("scratch").mkdir()
    spilled = predict(*served.source, "--memory", 0, "--scratch", "scratch")
    served.assert_every_server_answered()
    assert (spilled[0], spilled[3].tolist()) == (ids, values.tolist())
    assert not list(Path("scratch").iterdir())

    rows = [39_999, 5, 20_000, 17]
    listed = tables.ids[rows].tolist()
    Path("ids.csv").write_text("\ufeffid\r\n" + "".join(f"{id_}\r\n" for id_ in listed))
    for flags in (["--ids", "ids.csv"], ["--seeds=" + ",".join(map(str, listed))]):
        ids, _, _, values = predict(*source, *flags)
        assert ids == listed
        np.testing.assert_allclose(values, expected[rows], **TOLERANCE)


def test_a_split_scores_as_training_reported(awkward, tables):
    ids, labels, _, _ = predict(*train(awkward), "--split", "test")
    assert sorted(ids) == sorted(tables.ids[tables.splits == "test"])
    assert (
        np.mean(labels == tables.labels[tables.rows_of(ids)]) == result_of(RUN)["test"]["accuracy"]
    )


def test_text_stays_text_and_numbers_stay_numbers(tables, tmp_path):
    odd = ["=1+1", "@cmd", "+a", "-b", "'quoted", "''", 'a,"b"', "-7", "two\nlines", "é"]
    ids = np.array(odd + [f"v{i}" for i in range(len(odd), 150)])
    classes = np.array(["=SUM(A1)", "-2.5", "it's", "ok"])
    named = dataclasses.replace(tables, ids=ids, labels=classes[tables.labels])
    source = train(named.imported(tmp_path, "--label-kind", "class"), Spec("sage"), "--lr", 0)
    exact_ids, exact_labels, names, values = predict(*source)
    assert (sorted(exact_ids), set(exact_labels)) == (sorted(ids), set(classes))

    khop("predict", *source, "--run", RUN, "--out", "out.csv.gz")
    with gzip.open("out.csv.gz", "rt", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "label", *names]
    cells = {cell for row in rows for cell in row[:2]}
    assert {cell for cell in cells if cell[0] in "=+-@"} == {"-7", "-2.5"}
    restored = [[cell.removeprefix("'") for cell in row[:2]] for row in rows]
    assert restored == list(map(list, zip(exact_ids, exact_labels, strict=True)))
    assert np.array([row[2:] for row in rows], np.float32).tolist() == values.tolist()

    khop("predict", *source, "--run", RUN, "--out", "embeddings.csv", "--embeddings")
    assert Path("embeddings.csv").read_text().startswith("id,embedding_0,")


def test_a_newer_graph_is_read_by_the_names_of_its_columns(tables, tmp_path):
    def imported(name, columns, *flags):
        rows = zip(*columns.values(), strict=True)
        with Path(f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([list(columns), *rows])
        files = [
            "--edges",
            tables.write_csv(tmp_path / "csv") / "edges.csv",
            "--nodes",
            f"{name}.csv",
        ]
        khop("import", *files, "--id", "account", "--missing", "mean", *flags, "--out", name)
        return name

    def outcome(graph, *flags):
        ended = finish(
            spawn(
                "khop",
                "predict",
                "--graph",
                graph,
                "--run",
                RUN,
                "--out",
                f"{graph}.parquet",
                *flags,
            )
        )
        assert ended.returncode == 0, ended.stderr
        table = pyarrow.parquet.read_table(f"{graph}.parquet").sort_by("id")
        return np.array(table["p_1"]), ended.stderr

    age, time = 40 + 9 * tables.features[:, 0], 1.7e9 + 1e6 * tables.features[:, 1]
    channel = np.array(["app", "shop", "web"])[np.arange(150) % 3]
    old = {"account": tables.ids, "age": age, "opened": time, "channel": channel}
    named = ["--categorical", "channel"]
    train(imported("old", old | {"label": tables.labels}, *named), Spec("sage"))
    expected, remarks = outcome("old", "--ids", "old.csv", "--id", "account")
    assert remarks == ""

    shuffled = {"OPENED": time, "channel": channel, "extra": age, "account": tables.ids, "age": age}
    values, remarks = outcome(imported("shuffled", shuffled, *named))
    np.testing.assert_allclose(values, expected, **TOLERANCE)
    assert "left out: extra" in remarks

    none, renamed = (
        old | {"channel": np.where(channel == "app", to, channel)} for to in ("", "zoo")
    )
    values, remarks = outcome(imported("renamed", renamed, *named))
    np.testing.assert_allclose(values, outcome(imported("none", none, *named))[0], **TOLERANCE)
    assert "left out: channel=zoo" in remarks
    assert "no vertex of this graph has channel=app" in remarks

    for name, columns, flags, cause in [
        ("ageless", old, [*named, "--ignore", "age"], "the column 'age'"),
        ("plain", old, ["--ignore", "channel"], "categorical column 'channel'"),
        ("milliseconds", old | {"opened": 1000 * time}, named, "the feature opened"),
    ]:
        graph = imported(name, columns, *flags)
        assert cause in khop_error("predict", "--graph", graph, "--run", RUN, "--out", "a.csv")


def test_features_without_names_go_by_their_place(awkward, tables):
    train(awkward)
    np.save("edges.npy", tables.edges.T)
    for name, width in (("whole", 6), ("narrow", 5)):
        np.save("x.npy", tables.features[:, :width])
        khop("import", "--edges", "edges.npy", "--feature-file", "x.npy", "--out", name)
    rows, _, _, values = predict("--graph", "whole")
    expected = Reference(PLAIN, tables, RUN / "weights.pt").outputs().detach().softmax(1)
    np.testing.assert_allclose(values, expected[rows], **TOLERANCE)
    line = khop_error("predict", "--graph", "narrow", "--run", RUN, "--out", "a.csv")
    assert "reads 6 features, and this graph has 5" in line


def test_a_run_of_khop_0_1_predicts():
    """tests/data/runs/khop-0.1 must never be written again."""
    kept = ROOT / "tests" / "data"
    shutil.copytree(kept / "runs" / "khop-0.1", RUN)
    nodes, edges = (
        np.loadtxt(kept / "format-1" / name, str, delimiter=",", skiprows=1).T
        for name in ("nodes.csv", "edges.csv")
    )
    tables = Tables(nodes[0].astype(int), nodes[3:].T.astype(np.float32), nodes[1], nodes[2], edges)
    tables.edges = np.array([tables.rows_of(ends) for ends in edges.astype(int)])
    ids, _, names, values = predict("--graph", kept / "format-1" / "graph")
    expected = Reference(PLAIN, tables, RUN / "weights.pt").outputs().detach().softmax(1)
    assert names == ["p_cat", "p_dog"]
    np.testing.assert_allclose(values, expected[tables.rows_of(ids)], **TOLERANCE)


def test_refusals_name_their_cause_and_leave_no_file(awkward, tables):
    def refusal(*flags, graph=awkward, run=RUN, out="out/a.csv", **options):
        return khop_error(
            "predict", "--graph", graph, "--run", run, "--out", out, *flags, **options
        )

    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048))

    train(awkward)
    Path("kept.csv").write_text("mine")
    assert "--force" in refusal(out="kept.csv")
    assert ".parquet" in refusal(out="out/a.xlsx")
    assert "holds no run" in refusal(run="nowhere")
    assert "no node with the id 1" in refusal("--seeds", 1)
    assert "twice" in refusal(f"--seeds={tables.ids[0]},{tables.ids[0]}")
    assert "no 'tset' split; it has train val test" in refusal("--split", "tset")
    assert "is empty" in refusal("--ids", "", status=2)
    assert "scratch folder nowhere" in refusal("--memory", 0, "--scratch", "nowhere")
    assert "cannot take a layer" in refusal("--memory", 0, preexec_fn=small_disk)
    assert "out/a.csv" in refusal(preexec_fn=small_disk)

    (RUN / "scaling.json").write_text(json.dumps({"features": None, "targets": []}))
    assert "scaling.json has changed" in refusal()
    (RUN / "weights.pt").write_bytes((RUN / "weights.pt").read_bytes()[:-1])
    assert "weights.pt has changed" in refusal()
    (RUN / "result.json").write_text("{")
    assert "result.json is damaged" in refusal()
    (RUN / "result.json").unlink()
    assert "unfinished" in refusal()
    assert (Path("kept.csv").read_text(), list(Path("out").iterdir())) == ("mine", [])
