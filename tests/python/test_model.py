"""khop's models beside PyG's, and several ranks beside one."""

import dataclasses
import json

import numpy as np
import pytest
import torch
from graphs import Tables, with_labels, with_weights
from reference import CLASSES, ENGINES, PLAIN, Reference, Spec
from support import (
    free_port,
    gpu_variables,
    khop,
    khop_error,
    output,
    public_graph,
    rank_variables,
    result_of,
    spawn,
)

TOLERANCE = {"atol": 1e-5, "rtol": 0}
CPU = (["--device", "cpu"], {})
DEEP = [Spec(model, 3) for model in CLASSES]
NORMED = [Spec(model, 4, "layer", residual=True) for model in CLASSES]


def probe(what, *flags, engine=CPU):
    command = ["khop-probe", what, "--epochs", 1, "--out", "weights.pt", *flags, *engine[0]]
    return json.loads(output(spawn(*command, env=engine[1])))


def assert_logits_match(graph, tables, spec=PLAIN, engine=CPU):
    steps = probe(
        "logits", "--graph", graph, *spec.flags(), "--global-batch-size", 32, engine=engine
    )
    rows = tables.rows_of(id_ for step in steps for id_ in step["ids"])
    assert sorted(rows) == np.flatnonzero(tables.splits == "train").tolist()
    expected = Reference(spec, tables, "weights.pt").outputs()[rows].detach().flatten()
    np.testing.assert_allclose(np.hstack([step["logits"] for step in steps]), expected, **TOLERANCE)


def cross_entropy(outputs, labels):
    return torch.nn.functional.cross_entropy(outputs, torch.from_numpy(labels))


def assert_gradients_match(graph, tables, spec, engine=CPU, loss_of=cross_entropy, batch_size=50):
    flags = ["--graph", graph, *spec.flags(), "--dropout", 0, "--global-batch-size", batch_size]
    steps = probe("gradients", *flags, engine=engine)
    assert len(steps) == -(-np.sum(tables.splits == "train") // batch_size)
    reference = Reference(spec, tables, "weights.pt")
    reference.model.train()
    for step in steps:
        rows = tables.rows_of(step["ids"])
        loss = loss_of(reference.outputs()[rows], tables.labels[rows])
        labelled = np.isfinite(tables.labels[rows]).mean()
        np.testing.assert_allclose(
            step["gradient"], reference.gradient(loss * labelled), **TOLERANCE
        )
        np.testing.assert_allclose(step["loss"], loss.item(), **TOLERANCE)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "spec",
    [*(Spec(model, 1) for model in CLASSES), PLAIN, *DEEP, *NORMED, Spec("sage", 3, "batch")],
    ids=str,
)
def test_logits_match_pyg_on_a_directed_graph_with_loops_and_isolated_vertices(
    spec, engine, awkward, tables
):
    assert_logits_match(awkward, tables, spec, engine)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_features_of_16_bits_are_rounded_as_torch_rounds_them(name, tables, tmp_path):
    khop("import", tables.write_csv(tmp_path / "csv"), "--feature-type", name, "--out", "graph")
    assert f"6 x {name}" in khop("info", "graph")
    rounded = torch.from_numpy(tables.features).to(getattr(torch, name)).float().numpy()
    assert_logits_match("graph", dataclasses.replace(tables, features=rounded))
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        assert_logits_match("graph", tables)


def test_the_models_match_pyg_on_cora(cora):
    nodes = np.loadtxt(public_graph("cora") / "nodes.csv.gz", str, delimiter=",", skiprows=1)
    edges = np.loadtxt(public_graph("cora") / "edges.csv", int, delimiter=",", skiprows=1).T
    ids, labels = nodes[:, :2].astype(int).T
    both_ways = np.unique(np.hstack([edges, edges[::-1]]), axis=1)
    features = nodes[:, 3:].astype(np.float32)
    tables = Tables(ids, features, labels, nodes[:, 2], both_ways)
    for model in CLASSES:
        assert_logits_match(cora, tables, Spec(model))
        assert_gradients_match(cora, tables, Spec(model, 3), batch_size=140)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("spec", DEEP + NORMED, ids=str)
def test_gradients_match_pyg(spec, engine, awkward, tables):
    assert_gradients_match(awkward, tables, spec, engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_batch_norm_matches_pyg_where_a_batch_is_the_whole_graph(engine, tables, tmp_path):
    whole = dataclasses.replace(tables, splits=np.full(150, "train"))
    graph, spec = whole.imported(tmp_path), Spec("sage", 3, "batch")
    assert_gradients_match(graph, whole, spec, engine, batch_size=150)


@pytest.mark.parametrize("spec", [Spec("gat"), Spec("sage", 3, "batch")], ids=str)
def test_steps_match_those_of_pytorchs_adam(spec, tables, tmp_path):
    whole = dataclasses.replace(tables, splits=np.full(150, "train"))
    command = ["train", "--graph", whole.imported(tmp_path), *spec.flags(), "--dropout", 0]
    khop(*command, "--lr", 0, "--epochs", 1, "--out", "start")
    khop(*command, "--weight-decay", 0.05, "--epochs", 4, "--out", "end")
    reference = Reference(spec, whole, "start/weights.pt")
    for norm in reference.model.norms:
        getattr(norm, "reset_running_stats", int)()
    optimizer = torch.optim.Adam(reference.model.train().parameters(), 0.01, weight_decay=0.05)
    for _ in range(4):
        optimizer.zero_grad()
        cross_entropy(reference.outputs(), whole.labels).backward()
        optimizer.step()
    for name, values in torch.load("end/weights.pt").items():
        np.testing.assert_allclose(values, reference.model.state_dict()[name], atol=1e-4)


@pytest.mark.parametrize("task", ["multi-label", "regression"])
def test_the_other_tasks_have_pytorchs_losses(task, tables, tmp_path):
    def loss_of(outputs, labels):
        known, functional = np.isfinite(labels), torch.nn.functional
        loss = functional.binary_cross_entropy_with_logits
        loss = functional.mse_loss if task == "regression" else loss
        return loss(outputs[known], torch.from_numpy(labels[known]).float())

    labelled = with_labels(tables, task)
    if task == "regression":
        labelled.labels /= 3e5
    assert_gradients_match(labelled.imported(tmp_path), labelled, Spec("sage"), loss_of=loss_of)


@pytest.mark.parametrize("engine", ENGINES)
def test_edge_weights_count_on_request_as_in_pyg(engine, tables, tmp_path):
    weighted = with_weights(tables)
    graph = weighted.imported(tmp_path)
    assert_logits_match(graph, weighted, PLAIN, engine)
    assert_logits_match(graph, weighted, Spec(layers=3, edge_weights=True), engine)
    assert_gradients_match(graph, weighted, Spec(edge_weights=True), engine)


def test_unusable_edge_weights_are_refused(tables, awkward, tmp_path):
    def refusal(name, weights):
        graph = dataclasses.replace(tables, weights=weights).imported(tmp_path / name)
        khop("train", "--graph", graph, "--epochs", 1)
        return khop_error("train", "--graph", graph, "--edge-weights")

    weights = np.zeros(tables.edges.shape[1])
    assert "are zero" in refusal("zero", weights)
    weights[:2] = 1, -0.25
    source, destination = tables.ids[tables.edges[:, 1]]
    assert f"from {source} to {destination} weighs -0.25" in refusal("negative", weights)
    assert "no weights" in khop_error("train", "--graph", awkward, "--edge-weights")


@pytest.mark.parametrize("engine", ENGINES[1:])
@pytest.mark.parametrize("room", [0, "1G"])
@pytest.mark.parametrize("model", CLASSES)
def test_all_operators_drop_the_same_values(model, room, engine, generated):
    flags = ["--graph", generated, "--model", model, "--fanout", "4,3,2", "--input-dropout", 0.1]
    flags += ["--gpu-cache-size", room, "--normalize-features"]
    fused, other = (
        probe("gradients", *flags, "--dropout", 0.3, engine=each) for each in (CPU, engine)
    )
    np.testing.assert_allclose(fused[0]["gradient"], other[0]["gradient"], **TOLERANCE)
    assert fused[0]["loss"] != probe("gradients", *flags, "--dropout", 0)[0]["loss"]


@pytest.mark.parametrize("engine", [*ENGINES, (CPU[0], {"KHOP_NATIVE_BFLOAT16": 1})])
@pytest.mark.parametrize("model", CLASSES)
def test_bfloat16_changes_a_gradient_only_by_its_rounding(model, engine, generated):
    flags = ["gradients", "--graph", generated, "--model", model, "--precision"]
    exact, rounded = (
        np.array(probe(*flags, precision, engine=engine)[0]["gradient"])
        for precision in ("fp32", "bf16")
    )
    assert 1e-4 < np.linalg.norm(rounded - exact) / np.linalg.norm(exact) < 2e-2


def test_emulated_bfloat16_rounds_as_the_true_one(generated):
    flags = ["gradients", "--graph", generated, "--model", "sage", "--precision"]
    exact, emulated, true = (
        np.array(probe(*flags, precision, engine=(CPU[0], variables))[0]["gradient"])
        for precision, variables in (
            ("fp32", {}),
            ("bf16", {}),
            ("bf16", {"KHOP_NATIVE_BFLOAT16": 1}),
        )
    )
    assert np.linalg.norm(emulated - true) < 0.1 * np.linalg.norm(exact - true)


@pytest.mark.parametrize("spec", [PLAIN, Spec("sage", 2, "batch"), NORMED[2]], ids=str)
def test_pyg_loads_the_saved_weights_and_finds_the_reported_figures(
    spec, awkward, tables, tmp_path
):
    khop("train", "--graph", awkward, *spec.flags(), "--epochs", 20, "--out", tmp_path)
    result = result_of(tmp_path)
    assert result["best_epoch"] < 20
    outputs = Reference(spec, tables, tmp_path / "weights.pt").outputs()
    for split in ("val", "test"):
        logits, labels = outputs[tables.splits == split], tables.labels[tables.splits == split]
        loss = cross_entropy(logits, labels).item()
        accuracy = np.mean(logits.argmax(1).numpy() == labels)
        assert result[split] == pytest.approx({"loss": loss, "accuracy": accuracy}, abs=1e-5)


def gradients_by_rank(start, world_size, *flags, env=None):
    port = free_port()
    processes = [
        start(
            "khop-probe",
            "gradients",
            *flags,
            env=rank_variables(rank, world_size, port) | gpu_variables(rank) | (env or {}),
        )
        for rank in range(world_size)
    ]
    return [json.loads(output(process)) for process in processes]


def assert_ranks_add_up(alone, ranks):
    for expected, *steps in zip(alone, *ranks, strict=True):
        assert [id_ for step in steps for id_ in step["ids"]] == expected["ids"]
        assert np.abs(expected["gradient"]).max() > 1e-2
        assert all(step["gradient"] == steps[0]["gradient"] for step in steps)
        np.testing.assert_allclose(steps[0]["gradient"], expected["gradient"], **TOLERANCE)


@pytest.mark.parametrize(
    ("world_size", "model", "engine"),
    [
        (2, ["--model", "gcn"], CPU),
        (3, ["--model", "gcn"], CPU),
        (2, ["--edge-weights"], CPU),
        (3, ["--model", "sage", "--residual", "--norm", "layer"], CPU),
        (2, ["--model", "gat"], CPU),
        *((2, ["--model", "gat"], *engine.values) for engine in ENGINES[1:]),
    ],
)
def test_several_ranks_compute_the_gradient_of_one(
    world_size, model, engine, tables, cluster, start, tmp_path
):
    graph = with_weights(tables).imported(tmp_path)
    # 90 training vertices: a step of 89, which divides unevenly, and one that leaves ranks idle.
    flags = ["--fanout", "3,2", "--input-dropout", 0.2, "--global-batch-size", 89, "--epochs", 2]
    (alone,) = gradients_by_rank(start, 1, "--graph", graph, *flags, *model, *CPU[0])
    served = cluster(graph, 2)
    flags += [*served.source, *model, *engine[0]]
    ranks = gradients_by_rank(start, world_size, *flags, env=engine[1])
    served.assert_every_server_answered()
    assert len(alone) == 4
    assert [len(rank[1]["ids"]) for rank in ranks] == [0] * (world_size - 1) + [1]
    assert_ranks_add_up(alone, ranks)


def test_batch_norm_sees_the_rows_of_all_ranks(tables, start, tmp_path):
    # No two seeds share a neighbour, so no row counts on two ranks.
    seeds = np.arange(150) % 3 == 0
    stars = np.array([np.flatnonzero(~seeds), np.flatnonzero(~seeds) // 3 * 3])
    splits = np.where(seeds, "train", "test")
    graph = dataclasses.replace(tables, edges=stars, splits=splits).imported(tmp_path)
    flags = ["--graph", graph, "--model", "sage", "--norm", "batch", "--global-batch-size", 48]
    alone, ranks = (gradients_by_rank(start, n, *flags, "--epochs", 1, *CPU[0]) for n in (1, 3))
    assert [len(rank[1]["ids"]) for rank in ranks] == [0, 1, 1]
    assert_ranks_add_up(alone[0], ranks)
