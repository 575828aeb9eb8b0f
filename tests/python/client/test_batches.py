"""What the loader's batches hold, beside PyG's and DGL's own."""

import dataclasses
import gc
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
import torch
from graphs import with_labels, with_weights
from peers import in_peer, pygs_batches
from support import GPUS, output, spawn
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GCNConv, models

import khop


@pytest.fixture(scope="module")
def rows(tables):
    return dataclasses.replace(with_weights(tables), ids=np.arange(150))


@pytest.fixture(scope="module")
def stored(rows, tmp_path_factory):
    return rows.imported(tmp_path_factory.mktemp("rows"))


@pytest.fixture
def graph(stored):
    return khop.open(stored)


@pytest.fixture
def data(rows):
    columns = {"x": rows.features, "y": rows.labels, "edge_index": rows.edges}
    columns["edge_weight"] = rows.weights
    return Data(**{name: torch.from_numpy(values) for name, values in columns.items()})


def by_hop(batch):
    ids = batch["n_id"]
    edges = torch.cat((ids[batch["edge_index"]], batch["edge_weight"][None])).T
    return (
        [sorted(hop.tolist()) for hop in ids.split(batch["num_sampled_nodes"])],
        [sorted(hop.tolist()) for hop in edges.split(batch["num_sampled_edges"])],
    )


def test_full_fanout_gives_pygs_batches(graph, data):
    listed = torch.tensor([149, 3, 77, 0, 140, 21, 5])
    calls = [
        {"num_neighbors": [-1], "batch_size": 64},
        {"num_neighbors": [-1, -1], "input_nodes": listed, "batch_size": 3},
        {"num_neighbors": [-1, 0, -1], "input_nodes": listed, "batch_size": 3, "drop_last": True},
        {"num_neighbors": [-1] * 3, "input_nodes": torch.arange(150) % 11 == 4, "num_workers": 1},
    ]
    expected = pygs_batches([("NeighborLoader", data, call) for call in calls])
    made = [list(khop.NeighborLoader(graph, **call)) for call in calls]
    assert list(map(len, made)) == [3, 3, 2, 14]
    for theirs, ours in zip(chain(*expected), chain(*made), strict=True):
        size = theirs["batch_size"]
        assert ours["batch_size"] == size
        assert torch.equal(ours["n_id"][:size], theirs["n_id"][:size])
        assert torch.equal(ours["input_id"], theirs["input_id"])
        assert by_hop(ours) == by_hop(theirs)
        assert torch.equal(ours["x"], data.x[ours["n_id"]])
        assert torch.equal(ours["y"], data.y[ours["n_id"]])
        for name in ("x", "y", "n_id", "input_id", "edge_index", "edge_weight"):
            assert ours[name].dtype == theirs[name].dtype


def test_blocks_convert_to_dgls(graph, data):
    loader = khop.NeighborLoader(graph, [-1, -1], batch_size=40, shuffle=True, layout="blocks")
    batches = list(map(dataclasses.asdict, loader))
    torch.save((data.edge_index, data.edge_weight, data.x, data.y, batches), "file")
    assert "4 batches agree" in in_peer("dgl", "dgl_outputs.py", khop.blocks.__file__, "file")


@pytest.mark.parametrize("fanouts", [[-1] * 3, [3, 2, 2]])
@pytest.mark.parametrize("kind", [models.GraphSAGE, models.GCN])
def test_trimming_changes_no_output(kind, fanouts, graph, data):
    is_gcn = kind is models.GCN
    model = kind(6, 8, 3, 4, **({"normalize": False} if is_gcn else {}))
    whole = kind(6, 8, 3, 4)
    whole.load_state_dict(model.state_dict())
    expected = whole(data.x, data.edge_index)
    for batch in khop.NeighborLoader(graph, fanouts, batch_size=16, shuffle=True, gcn_norm=is_gcn):
        assert type(batch) is Data
        assert batch.validate()
        inputs = batch.x, batch.edge_index, batch.edge_weight
        plain = model(*inputs)[: batch.batch_size]
        trimmed = model(
            *inputs,
            num_sampled_nodes_per_hop=batch.num_sampled_nodes,
            num_sampled_edges_per_hop=batch.num_sampled_edges,
        )
        torch.testing.assert_close(trimmed[: batch.batch_size], plain)
        if fanouts[0] == -1:
            torch.testing.assert_close(plain, expected[batch.n_id[: batch.batch_size]])


@pytest.mark.parametrize("device", ["cpu", "cuda"][: 1 + bool(GPUS)])
@pytest.mark.parametrize("kind", [models.GraphSAGE, models.GCN, models.GAT])
def test_pygs_layers_on_blocks_equal_the_whole_graph(kind, device, graph, data):
    is_gcn = kind is models.GCN
    whole = kind(6, 8, 2, 4)
    model = kind(6, 8, 2, 4, **({"normalize": False} if is_gcn else {})).to(device)
    model.load_state_dict(whole.state_dict())
    options = {"layout": "blocks", "gcn_norm": is_gcn, "pin_memory": True}
    for batch in khop.NeighborLoader(graph, [-1, -1], batch_size=60, shuffle=True, **options):
        moved = batch.to(device, non_blocking=True)
        x = moved.x
        for layer, block in zip(model.convs, moved.blocks, strict=True):
            edges = block.edge_index if kind is models.GAT else block.adj_t
            x = layer(x if is_gcn else (x, x[: block.num_destinations]), edges)
            x = x if layer is model.convs[-1] else x.relu()
        seeds = batch.n_id[: batch.batch_size]
        expected = whole(data.x, data.edge_index)[seeds]
        torch.testing.assert_close(x.cpu(), expected)
        assert torch.equal(batch.y, data.y[seeds])
        ours = torch.autograd.grad(x.square().mean(), model.parameters())
        theirs = torch.autograd.grad(expected.square().mean(), whole.parameters())
        torch.testing.assert_close(ours, theirs, check_device=False)


def test_gcns_weights_on_a_sample_are_unbiased(graph, data):
    layer = GCNConv(6, 1, normalize=False)
    exact = GCNConv(6, 1)
    exact.load_state_dict(layer.state_dict())
    # Without a stored loop, a draw always holds a neighbour.
    seeds = torch.tensor([1, 2, 3, 50])
    loader = khop.NeighborLoader(graph, [4], seeds, batch_size=4, gcn_norm=True, seed=0)
    with torch.no_grad():
        draws = torch.stack(
            [layer(b.x, b.edge_index, b.edge_weight)[:4] for _ in range(400) for b in loader]
        )
        error = draws.mean(0) - exact(data.x, data.edge_index)[seeds]
    assert (error.abs() < 4 * draws.std(0) / 400**0.5).all()


def test_n_id_holds_sparse_and_negative_ids(awkward, tables):
    batch = next(iter(khop.NeighborLoader(khop.open(awkward), [-1], batch_size=150)))
    assert batch.n_id.tolist() == batch.input_id.tolist() == sorted(tables.ids)
    assert sorted(batch.n_id[batch.edge_index].T.tolist()) == tables.edge_ids()
    np.testing.assert_array_equal(batch.x, tables.features[tables.rows_of(batch.n_id.tolist())])
    assert batch.edge_weight is None


def test_text_ids_get_numbers(tables, tmp_path):
    named = dataclasses.replace(tables, ids=np.array([f"né {i}" for i in range(150)]))
    graph = khop.open(named.imported(tmp_path))
    (batch,) = khop.NeighborLoader(graph, [2], ["né 9", "né 140"], batch_size=2)
    ids = graph.text_ids(batch.n_id)
    assert ids[:2].tolist() == ["né 9", "né 140"]
    assert graph.ids()[batch.n_id].tolist() == ids.tolist()
    np.testing.assert_array_equal(batch.x, named.features[named.rows_of(ids)])
    with pytest.raises(TypeError, match="text_ids"):
        graph.features(batch.n_id)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_short_features_and_real_labels(name, rows, tmp_path):
    labelled = with_labels(rows, "multi-label")
    graph = khop.open(labelled.imported(tmp_path, "--feature-type", name))
    (batch,) = khop.NeighborLoader(graph, [], batch_size=150)
    expected = torch.from_numpy(rows.features).to(getattr(torch, name))
    torch.testing.assert_close(batch.x, expected, rtol=0, atol=0)
    np.testing.assert_array_equal(graph.features(rows.ids), expected.float())
    np.testing.assert_array_equal(batch.y, labelled.labels)
    np.testing.assert_array_equal(graph.labels(rows.ids), labelled.labels)
    assert graph.num_classes == 3


@pytest.mark.parametrize("layout", ["subgraph", "blocks"])
@pytest.mark.parametrize("y", [torch.arange(4), torch.arange(4.0)])
@pytest.mark.parametrize("shape", [(4,), (4, 1)])
def test_labels_keep_their_shape(shape, y, layout):
    data = Data(edge_index=torch.tensor([[0], [1]]), y=y.view(shape), num_nodes=4)
    graph = khop.import_graph(data, out="graph")
    (batch,) = khop.NeighborLoader(graph, [1], batch_size=4, layout=layout)
    torch.testing.assert_close(batch.y, data.y)
    assert torch.equal(graph.labels(batch.n_id), data.y)


def test_without_attributes(graph):
    batch = next(iter(khop.NeighborLoader(graph, [2], batch_size=5, attributes=False)))
    assert (batch.x, batch.y, batch.edge_weight) == (None, None, None)
    assert batch.num_nodes == len(batch.n_id) > 5


def test_a_typed_graph_gives_hetero_data(tmp_path):
    Path("users.csv").write_text("id,age\n1,30\n2,40\n3,50\n")
    Path("buys.csv").write_text("user,item,price\n1,7,0.5\n2,7,1.5\n2,8,2.5\n")
    Path("schema.toml").write_text(
        "undirected = true\n[nodes]\nitem = {}\nuser = { files = 'users.csv' }\n[edges]\n"
        "buys = { files = 'buys.csv', from = 'user', to = 'item', edge-features = 'price' }\n"
    )
    output(spawn("khop", "import", "schema.toml", "--out", "graph"))
    graph = khop.open("graph")
    (batch,) = khop.NeighborLoader(graph, [-1, -1], ("user", [1]))
    assert type(batch) is HeteroData
    users, items, buys = batch["user"], batch["item"], batch["user", "buys", "item"]
    assert (users.n_id.tolist(), users.x.tolist(), users.batch_size) == ([1, 2], [[30], [40]], 1)
    assert (items.n_id.tolist(), items.num_sampled_nodes) == ([7], [0, 1, 0])
    edges = torch.cat((buys.edge_index.T, buys.edge_attr), 1)
    assert (sorted(edges.tolist()), buys.num_sampled_edges) == ([[0, 0, 0.5], [1, 0, 1.5]], [0, 2])
    assert graph.degrees([7, 8], "buys").tolist() == [2, 1]
    assert graph.sample([8], [-1], node_type="item")[0]["buys"].tolist() == [[2], [8]]
    with pytest.raises(ValueError, match="item, user"):
        khop.NeighborLoader(graph, [-1], [1])
    with pytest.raises(ValueError, match="one vertex type"):
        khop.NeighborLoader(graph, [-1], "user", layout="blocks")


def test_relations_of_one_name_get_their_keys_back():
    data = HeteroData({name: {"x": torch.ones(2, 1)} for name in ("user", "item")})
    for key in (("user", "to", "item"), ("item", "to", "user")):
        data[key].edge_index = torch.tensor([[0], [1]])
    graph = khop.import_graph(data, out="graph")
    (batch,) = khop.NeighborLoader(graph, [-1], "user", batch_size=2)
    assert sorted(batch.edge_types) == sorted(data.edge_types)


def test_kept_arrays_outlive_later_batches_and_the_graph(stored, data):
    loader = khop.NeighborLoader(khop.open(stored), [3, 3], batch_size=8, shuffle=True)
    kept = [(b.n_id, b.x[1:]) for _ in range(3) for i, b in enumerate(loader) if i % 4 == 0]
    del loader
    gc.collect()
    for ids, x in kept:
        assert torch.equal(x, data.x[ids[1:]])
