"""Metrics beside scikit-learn's, the choice of the best epoch, scaling, and the logs."""

import dataclasses
import json
import statistics
from pathlib import Path

import numpy as np
import pytest
import torch
from graphs import awkward_tables, with_labels
from reference import Reference, Spec, from_the_manual
from sklearn import metrics
from support import finish, khop, khop_error, log_of, public_graph, result_of, spawn
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

RUN = Path("run")
SPEC = Spec("sage")


def expected_score(task, metric, outputs, labels):
    if labels.ndim == 2:
        known = np.isfinite(labels).all(1)
        outputs, labels = outputs[known].numpy(), labels[known]
        if task == "regression":
            return np.sqrt(metrics.mean_squared_error(labels, outputs))
        scores, chosen, truth, average = outputs, outputs > 0, labels, "micro"
    else:
        scores, chosen = outputs.double().softmax(1).numpy(), outputs.argmax(1).numpy()
        truth, average = np.eye(scores.shape[1])[labels], "macro"
    if task == "two-class":
        scores, truth, average = scores[:, 1], labels, "binary"
    return {
        "accuracy": lambda: np.mean(chosen == labels),
        "f1": lambda: metrics.f1_score(labels, chosen, average=average),
        "auc": lambda: metrics.roc_auc_score(truth, scores),
        "ap": lambda: metrics.average_precision_score(truth, scores),
    }[metric]()


@pytest.mark.parametrize(
    ("task", "asked", "reported"),
    [
        ("two-class", "auto", ["auc", "accuracy"]),
        ("two-class", "ap", ["ap", "auc", "accuracy"]),
        ("two-class", "f1", ["f1", "auc", "accuracy"]),
        ("single-label", "auc", ["auc", "accuracy"]),
        ("single-label", "ap", ["ap", "accuracy"]),
        ("single-label", "f1", ["f1", "accuracy"]),
        ("multi-label", "auto", ["auc", "f1"]),
        ("multi-label", "ap", ["ap", "auc", "f1"]),
        ("multi-label", "accuracy", ["accuracy", "auc", "f1"]),
        ("regression", "auto", ["rmse"]),
    ],
)
def test_metrics_over_two_ranks_equal_scikit_learns(task, asked, reported, tmp_path):
    tables = with_labels(awkward_tables(size=600), task)
    # Twins without edges, whose scores tie while their labels may differ.
    tables.features[-10:] = tables.features[-1]
    flags = [*SPEC.flags(), "--metric", asked, "--epochs", 15, "--global-batch-size", 50]
    khop("run", tables.imported(tmp_path), "--trainers", 2, *flags, "--out", RUN)
    result = result_of(RUN)
    outputs = Reference(SPEC, tables, RUN / "weights.pt").outputs().detach()
    # PyG rounds a row by its place in the matrix.
    outputs[-10:] = outputs[-1].clone()
    if scaling := json.loads((RUN / "scaling.json").read_text())["targets"]:
        outputs = outputs * torch.tensor(scaling["scale"]) + torch.tensor(scaling["shift"])
    for split in ("val", "test"):
        own = outputs[tables.splits == split], tables.labels[tables.splits == split]
        expected = {name: expected_score(task, name, *own) for name in reported}
        assert result[split] == pytest.approx(expected | {"loss": result[split]["loss"]}, rel=1e-5)
    sign = 1 if task == "regression" else -1
    best = min(log_of(RUN), key=lambda line: (sign * line["val"][reported[0]], line["val"]["loss"]))
    assert result["best_epoch"] == best["epoch"]
    if task == "regression":
        assert result["test"]["rmse"] < 0.85 * np.nanstd(tables.labels)


@pytest.mark.parametrize(
    ("names", "positive"), [(["ok", "fraud"], "fraud"), (["Yes", "no"], "Yes"), ([1, 2], 1)]
)
def test_the_positive_class_says_yes_or_else_is_the_rarer(names, positive, tables, tmp_path):
    labels = np.array(names)[with_labels(tables, "two-class").labels]
    named = dataclasses.replace(tables, labels=labels)
    khop(
        "train", "--graph", named.imported(tmp_path), *SPEC.flags(), "--metric", "ap", "--out", RUN
    )
    outputs = Reference(SPEC, named, RUN / "weights.pt").outputs().detach().double().softmax(1)
    held, column = tables.splits == "test", sorted(names).index(positive)
    expected = metrics.average_precision_score(labels[held] == positive, outputs[held, column])
    assert result_of(RUN)["test"]["ap"] == pytest.approx(expected)


def test_the_loss_breaks_a_tie_of_perfect_scores(tmp_path):
    tables = awkward_tables(size=1000)
    tables.labels = (np.arange(1000) % 33 == 0).astype(int)
    tables.features[:, 0] = 4 * tables.labels
    flags = [*SPEC.flags(), "--global-batch-size", 64, "--out", RUN]
    khop("train", "--graph", tables.imported(tmp_path), *flags)
    assert [line["val"]["auc"] for line in log_of(RUN)].count(1) > 5
    assert result_of(RUN)["test"]["accuracy"] == 1


def test_training_labels_of_one_class_are_refused(tables, tmp_path):
    labels = np.where(tables.splits == "train", "fraud", "ok")
    graph = dataclasses.replace(tables, labels=labels).imported(tmp_path)
    assert "every training label is 'fraud'" in khop_error("train", "--graph", graph)


def test_the_loss_chooses_where_the_metric_is_not_defined(tables, tmp_path):
    labels = (np.arange(150) % 3 == 0) & (tables.splits != "val")
    graph = dataclasses.replace(tables, labels=labels.astype(int)).imported(tmp_path)
    ended = finish(spawn("khop", "train", "--graph", graph, "--out", RUN))
    assert "do not define auc" in ended.stderr
    losses = [line["val"]["loss"] for line in log_of(RUN)]
    assert result_of(RUN)["best_epoch"] == 1 + np.argmin(losses)
    assert "auc" not in result_of(RUN)["val"]


def test_a_metric_of_another_task_is_refused(awkward):
    assert "single-label" in khop_error("train", "--graph", awkward, "--metric", "rmse")


def test_patience_ends_a_run_that_stops_improving(awkward):
    text = khop("run", awkward, "--trainers", 2, "--epochs", 500, "--patience", 7, "--out", RUN)
    result = result_of(RUN)
    assert result["epochs"] == result["best_epoch"] + 7 == len(log_of(RUN))
    assert f"stopped early, after epoch {result['epochs']}" in text


@pytest.fixture
def business(tmp_path):
    """Small columns tell the label, beside a large one, a time, a constant and a flag."""
    tables = with_labels(awkward_tables(size=3000), "two-class")
    tables.features[:, 2:] = tables.features[:, 2:] * [3e4, 1e5, 0, 1] + [5e4, 1.7e9, 7, 0]
    tables.features[:, 5] = tables.features[:, 5] > 2
    return tables, tables.imported(tmp_path)


def test_columns_on_different_scales_are_standardised_and_announced(business):
    tables, graph = business
    ended = finish(spawn("khop", "run", graph, "--trainers", 2, *SPEC.flags(), "--out", RUN))
    assert ended.stderr.count("are standardised over the training vertices") == 1
    saved = json.loads((RUN / "scaling.json").read_text())["features"]
    trained = tables.features[tables.splits == "train"].astype(float)
    np.testing.assert_allclose(saved["shift"], [*trained.mean(0)[:5], 0], rtol=1e-6)
    np.testing.assert_allclose(saved["scale"], [*trained.std(0)[:4], 1, 1], rtol=1e-6)

    features = from_the_manual("standardize")(tables.features, RUN).numpy()
    scaled, held = dataclasses.replace(tables, features=features), tables.splits == "test"
    outputs = Reference(SPEC, scaled, RUN / "weights.pt").outputs().detach()
    loss = torch.nn.functional.cross_entropy(outputs[held], torch.from_numpy(tables.labels[held]))
    assert result_of(RUN)["test"]["loss"] == pytest.approx(loss.item(), rel=1e-5)

    khop("train", "--graph", graph, *SPEC.flags(), "--standardize", "off", "--out", "raw")
    assert result_of(Path("raw"))["test"]["auc"] < 0.7 < 0.8 < result_of(RUN)["test"]["auc"]


@pytest.mark.parametrize(
    ("choice", "size", "offset", "is_scaled"),
    [("auto", 1, 0, False), ("on", 1, 0, True), ("auto", 1e-3, 0, True), ("auto", 0.03, 7, True)],
)
def test_like_columns_are_standardised_if_tiny_or_off_centre(
    choice, size, offset, is_scaled, tables, tmp_path
):
    graph = dataclasses.replace(tables, features=tables.features * size + offset).imported(tmp_path)
    khop("train", "--graph", graph, "--standardize", choice, "--epochs", 1, "--out", RUN)
    assert bool(json.loads((RUN / "scaling.json").read_text())["features"]) == is_scaled


def test_a_column_that_only_the_neighbours_have_is_scaled_too(tmp_path):
    tables, random = awkward_tables(size=2000), np.random.default_rng(0)
    customers, merchants = np.arange(1000), np.arange(1000, 2000)
    tables.edges = np.array([merchants, customers])
    tables.splits[merchants] = ""
    tables.features[:, 0] = np.hstack([np.zeros(1000), 2e5 * random.random(1000)])
    tables.labels = np.tile(tables.features[merchants, 0] > 1e5, 2).astype(int)
    khop("train", "--graph", tables.imported(tmp_path), *SPEC.flags(), "--out", RUN)
    assert result_of(RUN)["test"]["auc"] > 0.95


def test_tensorboard_reads_the_logs_of_a_resumed_run(generated):
    command = ["run", generated, "--trainers", 2, "--resume", "--out", RUN]
    khop(*command, "--max-steps", 5)
    text = khop(*command, "--epochs", 4)
    lines = log_of(RUN)
    assert [(line["epoch"], line["steps"]) for line in lines] == [(1, 2), (2, 4), (3, 6), (4, 8)]
    shares = [lines[-1][name] for name in ("waiting", "computing", "synchronizing")]
    assert sum(shares) == pytest.approx(1)
    assert min(shares) > 0
    assert "(wait {:.0%} compute {:.0%} sync {:.0%})".format(*shares) in text
    events = EventAccumulator(str(RUN)).Reload()
    for name, split in (("loss", "train"), ("loss", "val"), ("accuracy", "val")):
        assert [(event.step, event.value) for event in events.Scalars(f"{name}/{split}")] == [
            (line["steps"], np.float32(line[split][name])) for line in lines
        ]


@pytest.mark.parametrize(("model", "pyg"), [("sage", 0.905), ("gcn", 0.713)])
def test_minesweeper_is_learned_from_its_edges(model, pyg):
    khop("import", public_graph("minesweeper"), "--undirected", "--fold", 0, "--out", "graph")
    command = [
        "train",
        "--graph",
        "graph",
        "--model",
        model,
        "--out",
        RUN,
        "--force",
        "--epochs",
        60,
    ]
    scores = []
    for seed in range(2):
        khop(*command, "--seed", seed)
        scores.append(result_of(RUN)["test"]["auc"])
    assert statistics.mean(scores) > pyg - 0.01


@pytest.mark.parametrize(("model", "pyg"), [("sage", 0.797), ("gat", 0.802)])
def test_cora_is_learned_as_pyg_learns_it(model, pyg, cora):
    command = ["train", "--graph", cora, "--model", model, "--fanout", "all,all", "--epochs", 60]
    scores = []
    for seed in range(5):
        khop(*command, "--seed", seed, "--out", RUN, "--force")
        scores.append(result_of(RUN)["test"]["accuracy"])
    assert statistics.mean(scores) > pyg - 0.01
