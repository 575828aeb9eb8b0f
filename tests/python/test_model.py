"""khop's GCN beside PyG's, and several ranks beside one."""

import dataclasses
import json

import numpy as np
import pytest
import torch
from graphs import Tables
from support import free_port, khop, output, public_graph, rank_variables, result_of, spawn
from torch_geometric.nn.models import GCN

TOLERANCE = {"atol": 1e-5, "rtol": 0}


def probe(what, *flags):
    return json.loads(output(spawn("khop-probe", what, "--epochs", 1, *flags)))


def pyg_model(tables, layers, hidden=16):
    return GCN(tables.features.shape[1], hidden, layers, int(tables.labels.max()) + 1).eval()


def parameters_in_khops_order(model):
    return [each for conv in model.convs for each in (conv.lin.weight, conv.bias)]


def full_graph_logits(model, tables):
    return model(torch.from_numpy(tables.features), torch.from_numpy(tables.edges))


def assert_logits_match(graph, tables, layers):
    fanout = ",".join(["all"] * layers)
    flags = ["--graph", graph, "--fanout", fanout, "--hidden", 16, "--global-batch-size", 32]
    steps = probe("logits", *flags)
    model = pyg_model(tables, layers)
    weights = torch.tensor(steps[0]["weights"])
    torch.nn.utils.vector_to_parameters(weights, parameters_in_khops_order(model))
    rows = tables.rows_of(id_ for step in steps for id_ in step["ids"])
    assert sorted(rows) == np.flatnonzero(tables.splits == "train").tolist()
    expected = full_graph_logits(model, tables)[rows].detach().flatten()
    np.testing.assert_allclose(np.hstack([step["logits"] for step in steps]), expected, **TOLERANCE)


@pytest.mark.parametrize("layers", [1, 2, 3])
def test_logits_match_pyg_on_a_directed_graph_with_loops_and_isolated_vertices(
    layers, awkward, tables
):
    assert_logits_match(awkward, tables, layers)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_features_of_16_bits_are_rounded_as_torch_rounds_them(name, tables, tmp_path):
    khop("import", tables.write_csv(tmp_path / "csv"), "--feature-type", name, "--out", "graph")
    assert f"6 x {name}" in khop("info", "graph")
    rounded = torch.from_numpy(tables.features).to(getattr(torch, name)).float().numpy()
    assert_logits_match("graph", dataclasses.replace(tables, features=rounded), 2)
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        assert_logits_match("graph", tables, 2)


def test_logits_match_pyg_on_cora(cora):
    nodes = np.loadtxt(public_graph("cora") / "nodes.csv.gz", str, delimiter=",", skiprows=1)
    edges = np.loadtxt(public_graph("cora") / "edges.csv", int, delimiter=",", skiprows=1).T
    ids, labels = nodes[:, :2].astype(int).T
    both_ways = np.unique(np.hstack([edges, edges[::-1]]), axis=1)
    features = nodes[:, 3:].astype(np.float32)
    assert_logits_match(cora, Tables(ids, features, labels, nodes[:, 2], both_ways), 2)


def test_gradients_match_pyg(awkward, tables):
    flags = ["--fanout", "all,all,all", "--hidden", 16, "--dropout", 0, "--global-batch-size", 50]
    steps = probe("gradients", "--graph", awkward, *flags)
    assert len(steps) == 2
    for step in steps:
        model = pyg_model(tables, 3)
        parameters = parameters_in_khops_order(model)
        torch.nn.utils.vector_to_parameters(torch.tensor(step["weights"]), parameters)
        rows = tables.rows_of(step["ids"])
        labels = torch.from_numpy(tables.labels[rows])
        loss = torch.nn.functional.cross_entropy(full_graph_logits(model, tables)[rows], labels)
        expected = torch.cat([each.flatten() for each in torch.autograd.grad(loss, parameters)])
        np.testing.assert_allclose(step["gradient"], expected, **TOLERANCE)
        np.testing.assert_allclose(step["loss"], loss.item(), **TOLERANCE)


def test_pyg_loads_the_saved_weights_and_finds_the_reported_figures(awkward, tables, tmp_path):
    flags = ["--fanout", "3,3", "--eval-fanout", "all,all", "--hidden", 16, "--epochs", 20]
    khop("train", "--graph", awkward, *flags, "--out", tmp_path)
    result = result_of(tmp_path)
    assert result["best_epoch"] < 20
    model = pyg_model(tables, 2)
    model.load_state_dict(torch.load(tmp_path / "weights.pt"))
    for split in ("val", "test"):
        logits = full_graph_logits(model, tables)[tables.splits == split]
        labels = torch.from_numpy(tables.labels[tables.splits == split])
        loss = torch.nn.functional.cross_entropy(logits, labels).item()
        accuracy = (logits.argmax(1) == labels).double().mean().item()
        assert result[split] == pytest.approx({"loss": loss, "accuracy": accuracy}, abs=1e-5)


@pytest.mark.parametrize("world_size", [2, 3])
def test_several_ranks_compute_the_gradient_of_one(world_size, awkward, cluster, start):
    # 90 training vertices: a step of 89, which divides unevenly, and one that leaves ranks idle.
    flags = ["--fanout", "3,2", "--input-dropout", 0.2, "--global-batch-size", 89, "--epochs", 2]
    alone = json.loads(output(spawn("khop-probe", "gradients", "--graph", awkward, *flags)))
    served, port = cluster(awkward, 2), free_port()
    command = ["khop-probe", "gradients", *served.source, *flags]
    processes = [
        start(*command, env=rank_variables(i, world_size, port)) for i in range(world_size)
    ]
    ranks = [json.loads(output(process)) for process in processes]
    served.assert_every_server_answered()
    assert len(alone) == 4
    assert [len(rank[1]["ids"]) for rank in ranks] == [0] * (world_size - 1) + [1]
    for expected, *steps in zip(alone, *ranks, strict=True):
        assert [id_ for step in steps for id_ in step["ids"]] == expected["ids"]
        assert np.abs(expected["gradient"]).max() > 1e-2
        assert all(step["gradient"] == steps[0]["gradient"] for step in steps)
        np.testing.assert_allclose(steps[0]["gradient"], expected["gradient"], **TOLERANCE)
