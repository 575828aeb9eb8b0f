"""`aggregate` and `khop aggregate`, against PyG's scatter."""

import numpy as np
import pytest
import torch
from support import khop as command
from support import khop_error, khop_json
from torch_geometric.utils import scatter

import khop

SIZE = 200
RANDOM = np.random.default_rng(0)
# The last vertices have no edges.
EDGES = torch.from_numpy(RANDOM.integers(0, SIZE - 10, (2, 1500)))
X = torch.from_numpy(RANDOM.normal(size=(SIZE, 11)).astype(np.float32))
TIMES = torch.from_numpy(RANDOM.integers(1_700_000_000, 1_700_000_050, 1500))
WEIGHTS = torch.from_numpy(RANDOM.random(1500).astype(np.float32))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    out = tmp_path_factory.mktemp("aggregate") / "graph"
    columns = {"edge_time": TIMES, "edge_weight": WEIGHTS}
    khop.import_graph(edge_index=EDGES, x=X, **columns, outgoing=True, out=out)
    return out


@pytest.fixture(scope="module")
def served(path):
    with khop.local_cluster(path, servers=3) as servers:
        yield servers


def assert_is_scatter(found, edges, reduce, ids=slice(None)):
    sources, destinations = torch.as_tensor(edges)
    expected = scatter(X[sources].double(), destinations, dim_size=SIZE, reduce=reduce)
    torch.testing.assert_close(torch.as_tensor(found[0]), expected[ids].float())
    assert found[1].tolist() == destinations.bincount(minlength=SIZE)[ids].tolist()


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_all_neighbours_in_either_direction(reduce, path, served):
    ids = torch.from_numpy(np.random.default_rng(1).integers(0, SIZE, 500))
    for direction, edges in {"in": EDGES, "out": EDGES.flip(0)}.items():
        found = served.connect().aggregate(ids, reduce, direction=direction)
        assert_is_scatter(found, edges, reduce, ids)
        assert torch.equal(found[0], khop.open(path).aggregate(ids, reduce, direction=direction)[0])
    for server in served.connect().stats()["servers"]:
        assert server["calls"]["reduce"]["sent_bytes"] > 0


def test_each_id_sees_the_edges_up_to_its_time(served):
    limits = [1_700_000_010, 1_700_000_030]
    ids = np.tile(np.arange(SIZE), 2)
    values, counts = served.connect().aggregate(ids, times=np.repeat(limits, SIZE))
    for limit, *found in zip(limits, np.split(values, 2), np.split(counts, 2), strict=True):
        assert_is_scatter(found, EDGES[:, limit >= TIMES], "mean")


@pytest.mark.parametrize(
    "options",
    [{}, {"strategy": "weight", "replace": True}, {"direction": "in", "times": 1_700_000_030}],
)
def test_sampled_neighbours_are_those_of_a_sample(options, path, served):
    ids = np.arange(SIZE)[::-1]
    [hop] = khop.open(path).sample(ids, [3], seed=5, **options)
    found = served.connect().aggregate(ids, "sum", num_neighbors=3, seed=5, **options)
    assert_is_scatter(found, hop["edge"], "sum", ids.copy())


def test_the_command_prints_the_same(path, served):
    options = {"strategy": "weight", "replace": True, "direction": "out", "times": 1_700_000_030}
    values, counts = khop.open(path).aggregate([7, 199], "max", num_neighbors=3, seed=2, **options)
    flags = ["--seeds", "7,199", "--reduce", "max", "--fanout", 3, "--seed", 2, "--replace"]
    flags += ["--strategy", "weight", "--direction", "out", "--time", 1_700_000_030]
    printed = khop_json("aggregate", "--tracker", served.tracker, "--local-shards", "none", *flags)
    assert printed == {"ids": [7, 199], "counts": [3, 0], "values": values.tolist()}
    table = np.loadtxt(command("aggregate", "--graph", path, *flags).splitlines()[1:], np.float32)
    np.testing.assert_array_equal(table, np.column_stack([[7, 199], counts, values]))


def test_a_typed_graph_gives_the_features_of_the_far_end():
    buys = ("user", "buys", "item")
    edges = {buys: [[0, 1, 1], [0, 0, 1]], ("item", "like", "item"): [[0], [1]]}
    graph = khop.import_graph(edge_index=edges, x={"user": X[:2]}, out="graph")
    values, counts = graph.aggregate([1, 0], "sum", edge_type=buys)
    np.testing.assert_array_equal(values, torch.stack([X[1], X[0] + X[1]]))
    assert counts.tolist() == [1, 2]
    assert graph.aggregate([], edge_type="buys")[0].shape == (0, 11)
    with pytest.raises(ValueError, match="'item', which has no features"):
        graph.aggregate([0], edge_type="like")
    with pytest.raises(ValueError, match="`reduce` is 'sum', 'mean', 'min' or 'max'"):
        graph.aggregate([0], "prod", edge_type=buys)
    assert "--relation" in khop_error("aggregate", "--graph", "graph", "--seeds", 0)
