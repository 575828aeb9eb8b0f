"""`open`, `connect` and look-ups."""

import gc
import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from support import khop_json, output, spawn

import khop


@pytest.fixture(params=["open", "connect"])
def graph(request, awkward, cluster):
    if request.param == "open":
        return khop.open(awkward)
    return khop.connect(cluster(awkward, 2, "rpc").tracker, local_shards="none")


def test_the_schema_and_look_ups_equal_the_tables(graph, awkward, tables):
    assert (graph.num_nodes, graph.num_edges) == (150, tables.edges.shape[1])
    assert (graph.num_features, graph.num_classes) == (6, 4)
    assert graph.schema.fingerprint == khop_json("info", awkward)["fingerprint"]
    assert graph.schema.node_types["node"].splits == {"train": 90, "val": 30, "test": 30}
    assert graph.schema.node_types["node"].feature_names == [f"f{i}" for i in range(6)]
    assert graph.ids().tolist() == sorted(tables.ids)
    assert graph.split("val").tolist() == sorted(tables.ids[tables.splits == "val"])

    # More than one request holds, with repeats.
    rows = np.random.default_rng(0).integers(0, 150, 70_000)
    sources, destinations = tables.edges
    degrees = np.bincount(destinations[sources != destinations], minlength=150)
    cases = {graph.features: tables.features, graph.labels: tables.labels, graph.degrees: degrees}
    for look_up, values in cases.items():
        found = look_up(tables.ids[rows])
        np.testing.assert_array_equal(found, values[rows], strict=True)
        assert not found.flags.owndata
        as_tensor = look_up(torch.from_numpy(tables.ids)[::2])
        assert torch.equal(as_tensor, torch.from_numpy(values[::2]))
        assert look_up([]).shape == values[:0].shape

    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(graph.labels, [tables.ids.tolist()] * 8):
            np.testing.assert_array_equal(found, tables.labels)
    assert pickle.loads(pickle.dumps(graph)).schema == graph.schema


@pytest.mark.parametrize("layout", ["blocks", "subgraph"])
def test_a_sample_is_that_of_the_command(layout, graph, awkward, tables):
    seeds = tables.ids[:3].tolist()
    flags = [f"--seeds={','.join(map(str, seeds))}", "--fanout", "3,all", "--layout", layout]
    hops = graph.sample(seeds, [3, -1], seed=7, layout=layout)
    expected = khop_json("sample", "--graph", awkward, *flags, "--seed", 7)["hops"]
    assert [hop["edge"].T.tolist() for hop in hops] == expected


def at_rest(stats):
    """Without the values that change while nobody calls."""
    moving = {"uptime_seconds", "memory_bytes", "active", "per_second", "recent_latency_seconds"}
    moving.add("time")
    return json.loads(json.dumps(stats), object_hook=lambda keys: keys | dict.fromkeys(moving))


def test_statistics_are_those_of_the_command(awkward, tables, cluster):
    served = cluster(awkward, 2)
    graph = khop.connect(served.tracker, local_shards=[1])
    graph.sample(tables.ids, [2])
    assert at_rest(graph.stats()) == at_rest(khop_json("stats", "--tracker", served.tracker))
    assert [server["sampled_edges"] > 0 for server in served.stats()] == [True, False]
    assert khop.open(awkward).stats() == {"servers": []}


def test_an_array_outlives_its_graph(awkward, tables):
    features = khop.open(awkward).features(tables.ids)[3:]
    gc.collect()
    khop.open(awkward).features(tables.ids[::-1])
    np.testing.assert_array_equal(features, tables.features[3:])


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda graph: graph.features([5]), KeyError, "no node with the id 5"),
        (lambda graph: graph.features([1.0]), TypeError, "integers, not float"),
        (lambda graph: graph.features([True]), TypeError, "integers, not bool"),
        (lambda graph: graph.features(["5"]), TypeError, "integers, not str"),
        (lambda graph: graph.features([2**63]), OverflowError, "64 bits"),
        (lambda graph: graph.features(0), ValueError, "one axis"),
        (lambda graph: graph.labels([0], "user"), KeyError, "it has node"),
        (lambda graph: graph.split("holdout"), KeyError, "it has train val test"),
        (lambda graph: graph.text_ids([0]), TypeError, "are integers"),
        (lambda graph: graph.sample([0, 0], [1]), ValueError, "listed twice"),
        (lambda graph: graph.sample([0], [-2]), ValueError, "at least -1"),
        (lambda _: khop.open("nowhere"), FileNotFoundError, "nowhere"),
        (lambda _: khop.connect("empty", timeout=0.1), TimeoutError, "raise `timeout`"),
        (lambda _: khop.connect("ftp://host"), ValueError, "grpc://"),
        (lambda _: khop.connect("empty", local_shards="some"), ValueError, "auto, none"),
    ],
)
def test_failures_have_fitting_types(call, kind, cause, awkward):
    with pytest.raises(kind, match=cause):
        call(khop.open(awkward))


def test_the_package_needs_no_pytorch_and_ships_its_types(awkward):
    script = (
        f"import khop; khop.open('{awkward}').features([0]); print(open('/proc/self/maps').read())"
    )
    loaded = output(spawn(sys.executable, "-c", script))
    assert "khop/_core" in loaded
    assert "torch" not in loaded
    assert "libarrow" not in loaded
    assert {"py.typed", "_core.pyi"} < {path.name for path in Path(khop.__path__[0]).iterdir()}
