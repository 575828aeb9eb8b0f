"""Times as users give and get them."""

import datetime

import numpy as np
import pandas as pd
import pytest
import torch

import khop

NOON = 1_717_156_800
AT_NOON = datetime.datetime(2024, 5, 31, 12)


def star(folder, times, *, unit="s"):
    """The vertex i wrote to 0 at the i-th of `times`."""
    rows = "".join(f"{source},0,{time}\n" for source, time in enumerate(times, 1))
    (folder / "edges.csv").write_text("src,dst,time\n" + rows)
    return khop.import_graph(
        edges=folder / "edges.csv", directed=True, time_unit=unit, out=folder / "graph"
    )


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return star(tmp_path_factory.mktemp("star"), [NOON - 1, NOON, NOON + 1])


def senders(graph, time):
    return graph.sample([0], [-1], times=time)[0]["edge"][0].tolist()


@pytest.mark.parametrize(
    "noon",
    [
        NOON,
        NOON + 0.5,
        [NOON],
        torch.tensor([NOON], dtype=torch.int32),
        np.array([NOON], np.uint64),
        np.datetime64("2024-05-31T12"),
        AT_NOON,
        [AT_NOON.replace(hour=14, tzinfo=datetime.timezone(datetime.timedelta(hours=2)))],
        pd.Timestamp("2024-05-31T12:00:00.999999999"),
        pd.Series([AT_NOON]),
        pd.Series([AT_NOON]).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
    ],
)
def test_an_edge_at_the_seeds_own_time_is_visible(noon, graph):
    (batch,) = khop.NeighborLoader(graph, [-1], [0], noon)
    assert (batch.edge_time.tolist(), batch.seed_time.tolist()) == ([NOON - 1, NOON], [NOON])
    assert batch.edge_time.dtype == batch.seed_time.dtype == torch.int64


def test_a_nanosecond_and_a_day_count(graph):
    assert senders(graph, pd.Timestamp("2024-05-31T11:59:59.999999999")) == [1]
    assert senders(graph, datetime.date(2024, 5, 31)) == []
    assert senders(graph, datetime.date(2024, 6, 1)) == [1, 2, 3]


def test_fractions_stay_equal_both_ways(tmp_path):
    times = [-1.7, 0.00001, 0.3, NOON + 0.1, NOON + 0.123456]
    graph = star(tmp_path, times)
    assert (graph.schema.time_unit, graph.schema.has_fractional_times) == ("s", True)
    (batch,) = khop.NeighborLoader(graph, [-1], [0] * 5, times, batch_size=5)
    assert batch.seed_time.tolist() == times
    for tree in range(5):
        own = batch.edge_time[batch.batch[batch.edge_index[1]] == tree]
        assert own.tolist() == times[: tree + 1]


def test_numbers_count_the_unit_of_the_tables(tmp_path):
    graph = star(tmp_path, [NOON * 1000, NOON * 1000 + 1], unit="ms")
    assert graph.schema.time_unit == "ms"
    assert senders(graph, NOON * 1000) == senders(graph, AT_NOON) == [1]
    first, second = khop.LinkNeighborLoader(graph, [-1], time_attr="time")
    assert second.edge_label_time.tolist() == [NOON * 1000 + 1]
    # The later message sees the earlier one, and neither sees itself.
    assert (first.edge_time.tolist(), second.edge_time.tolist()) == ([], [NOON * 1000])


def test_vertices_times(tmp_path):
    (tmp_path / "nodes.csv").write_text("id,born\n7,30\n3,20\n5,\n9,10\n")
    edges = np.array([[7, 5, 9], [3, 3, 3]])
    options = {"nodes": tmp_path / "nodes.csv", "node_time": "born", "directed": True}
    graph = khop.import_graph(edges=edges, **options, out="graph")
    assert graph.schema.node_types["node"].has_times
    assert not graph.schema.edge_types["edge"].has_times
    assert graph.times([3, 5]).tolist() == [20, -(2**63)]
    (batch,) = khop.NeighborLoader(graph, [-1], [3], time_attr="any", layout="blocks")
    assert dict(zip(batch.n_id.tolist(), batch.time.tolist(), strict=True)) == {
        3: 20,
        5: -(2**63),
        9: 10,
    }
    # The times of a split or a type go with its ascending ids, however it is shuffled.
    for batch in khop.NeighborLoader(graph, [], None, graph.times(graph.ids()), shuffle=True):
        assert torch.equal(batch.seed_time, batch.time)


def test_a_state_resumes_only_at_the_same_times(graph):
    loader = khop.NeighborLoader(graph, [1], [0, 0], [1, 2])
    next(iter(loader))
    khop.NeighborLoader(graph, [1], [0, 0], [1.0, 2.0]).load_state_dict(loader.state_dict())
    with pytest.raises(ValueError, match="another input_nodes"):
        khop.NeighborLoader(graph, [1], [0, 0], [1, 3]).load_state_dict(loader.state_dict())


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"input_time": NOON * 1000}, ValueError, "outside the years"),
        ({"input_time": 1e300}, ValueError, "outside the years"),
        ({"input_time": 2**64}, ValueError, "outside the years"),
        ({"input_time": np.datetime64("2600")}, ValueError, "outside the years"),
        ({"input_time": datetime.date.max}, ValueError, "outside the years"),
        ({"input_time": float("nan")}, ValueError, "missing"),
        ({"input_time": np.datetime64("NaT", "s")}, ValueError, "missing"),
        ({"input_time": pd.NaT}, ValueError, "missing"),
        ({"input_time": "noon"}, TypeError, "numbers or all dates"),
        ({"input_time": [1, 2]}, ValueError, "one for each of 1"),
        ({"time_attr": "time"}, ValueError, "have no times; give each seed one"),
        ({"input_time": 1, "gcn_norm": True}, ValueError, "count later edges"),
        ({"strategy": "latest", "gcn_norm": True}, ValueError, "any strategy but"),
    ],
)
def test_wrong_times(options, kind, cause, graph):
    with pytest.raises(kind, match=cause):
        khop.NeighborLoader(graph, [1], [0], **options)


def test_tables_of_two_units_take_only_dates():
    units = {("user", "calls", "user"): "s", ("user", "texts", "user"): "ms"}
    edges = dict.fromkeys(units, pd.DataFrame({"src": [1], "dst": [0], "time": [5]}))
    graph = khop.import_graph(edges=edges, time_unit=units, directed=True, out="graph")
    assert graph.schema.time_unit is None
    (batch,) = khop.NeighborLoader(graph, [-1], [0], np.datetime64(1, "s"))
    assert (batch["calls"].edge_time.tolist(), batch["texts"].edge_time.tolist()) == (
        [],
        [5 * 10**6],
    )
    with pytest.raises(ValueError, match="give dates"):
        graph.sample([0], [1], times=5)


def test_whole_numbers_of_no_known_unit_refuse_dates():
    graph = khop.import_graph(
        edge_index=np.array([[1], [0]]), edge_time=np.array([1_700_000_000]), out="graph"
    )
    with pytest.raises(ValueError, match="plain numbers"):
        khop.NeighborLoader(graph, [-1], [0], datetime.date(2004, 5, 1))


def test_a_time_that_comes_back_as_a_float_shows_nothing_later():
    times = np.datetime64("2024-05-31", "ns") + np.arange(40) * 1_000_000_037
    edges = np.stack((np.arange(1, 41), np.zeros(40, int)))
    graph = khop.import_graph(edge_index=edges, edge_time=times, out="graph")
    (every,) = khop.LinkNeighborLoader(graph, [-1], time_attr="time", batch_size=40)
    pairs = every.n_id[every.edge_label_index]
    (again,) = khop.LinkNeighborLoader(
        graph, [-1], pairs, None, every.edge_label_time, batch_size=40
    )
    assert again.num_edges == every.num_edges == 40 * 39 // 2
