"""Which seeds the loader goes through, and its arguments."""

import itertools
import json

import pandas as pd
import pytest
import torch

import khop


@pytest.fixture
def graph(awkward):
    return khop.open(awkward)


def shuffled(graph, **options):
    options = {"batch_size": 16, "shuffle": True, "seed": 1} | options
    return khop.NeighborLoader(graph, [2, 2], "train", **options)


def content(batches):
    return [(b.n_id.tolist(), b.edge_index.tolist(), b.x.tolist()) for b in batches]


def seeds_of(batches):
    return [id_ for batch in batches for id_ in batch.n_id[: batch.batch_size].tolist()]


def test_each_epoch_is_exact_and_shuffled_anew(graph):
    loader = shuffled(graph)
    first, second = seeds_of(loader), seeds_of(loader)
    assert sorted(first) == sorted(second) == graph.split("train").tolist()
    assert first != second
    assert [batch.batch_size for batch in loader] == [16] * 5 + [10]
    assert len(loader) == 6
    assert {batch.loss_weight for batch in loader} == {1}
    dropping = shuffled(graph, drop_last=True)
    assert (len(dropping), seeds_of(dropping), seeds_of(dropping)) == (5, first[:80], second[:80])
    assert seeds_of(shuffled(graph, shuffle=False)) == sorted(first)


def test_input_id_counts_along_a_shuffled_list(graph, tables):
    ids = torch.from_numpy(tables.ids[:50])
    for batch in khop.NeighborLoader(graph, [1], ids, batch_size=7, shuffle=True):
        assert torch.equal(ids[batch.input_id], batch.n_id[: batch.batch_size])


def test_threads_and_servers_change_no_batch(graph, awkward, cluster):
    served = cluster(awkward, 3)
    remote = khop.connect(served.tracker, local_shards="none", cache_size=1000)
    assert content(shuffled(remote, num_workers=3)) == content(shuffled(graph, num_workers=1))
    served.assert_every_server_answered()


def test_torchs_seed_decides_by_default(graph):
    def after(seed):
        torch.manual_seed(seed)
        return content(shuffled(graph, seed=None))

    assert after(0) == after(0) != after(1)


def test_set_epoch_an_early_end_and_nested_loops(graph):
    loader = shuffled(graph)
    epochs = [content(loader) for _ in range(4)]
    loader.set_epoch(1)
    assert content(itertools.islice(loader, 2)) == epochs[1][:2]
    pairs = list(zip(loader, loader, strict=True))
    assert list(map(content, zip(*pairs, strict=True))) == epochs[2:]


@pytest.mark.parametrize("steps", [0, 2, 6, 7])
@pytest.mark.parametrize("sets_epoch", [False, True])
def test_a_state_resumes_where_it_was_taken(steps, sets_epoch, graph):
    unbroken = shuffled(graph)
    expected = [each for _ in range(4) for each in content(unbroken)]
    loader = shuffled(graph)
    list(loader)
    taken = len(list(itertools.islice(loader, steps)))
    state = json.loads(json.dumps(loader.state_dict()))
    resumed = shuffled(graph, seed=99)
    resumed.load_state_dict(state)
    rest = []
    for epoch in range(state["epoch"], 4):
        if sets_epoch:
            resumed.set_epoch(epoch)
        rest += content(resumed)
    assert rest == expected[6 + taken :]


def test_a_state_within_an_epoch_needs_the_same_batches(graph):
    loader = shuffled(graph)
    next(iter(loader))
    with pytest.raises(ValueError, match="another global batch size"):
        shuffled(graph, batch_size=8).load_state_dict(loader.state_dict())


def test_no_seeds_give_no_batches(graph):
    loader = khop.NeighborLoader(graph, [2], [], shuffle=True)
    assert (len(loader), list(loader)) == (0, [])


def test_pygs_other_arguments_are_accepted(graph):
    others = {"persistent_workers": True, "is_sorted": True, "replace": False, "time_attr": None}
    assert content(shuffled(graph, subgraph_type="directional", **others)) == content(
        shuffled(graph)
    )


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"collate_fn": list}, NotImplementedError, "collate_fn=None"),
        ({"subgraph_type": "bidirectional"}, NotImplementedError, "'induced' only"),
        ({"input_time": 1}, ValueError, "the graph has no times"),
        ({"strategy": "top-k"}, ValueError, "'top_k', 'latest' or 'labor'"),
        ({"strategy": "top_k"}, ValueError, "by `top_k`: it has no weights"),
        ({"strategy": "labor", "weight_attr": "w"}, ValueError, "different strategies"),
        ({"direction": "both"}, ValueError, "'in' or 'out'"),
        ({"direction": "out"}, ValueError, "--outgoing"),
        ({"metapath": ["edge"] * 2}, ValueError, "one fanout for each"),
        ({"layout": "blocks", "subgraph_type": "induced"}, ValueError, "no hops"),
        ({"gcn_norm": True, "replace": True}, ValueError, "wrong with replacement"),
        ({"gcn_norm": True, "direction": "out"}, ValueError, "wrong with outgoing"),
        ({"gcn_norm": True, "directed": False}, ValueError, "wrong with an induced"),
        ({"gcn_norm": True, "metapath": ["edge"]}, ValueError, "wrong with a meta-path"),
        ({"batchsize": 2}, TypeError, "no argument `batchsize`"),
        ({"batch_size": 0}, ValueError, "at least 1"),
        ({"batch_size": 1.5}, TypeError, "integer"),
        ({"layout": "dgl"}, ValueError, "'subgraph' or 'blocks'"),
        ({"input_nodes": [0, 0]}, ValueError, "0 is listed twice"),
        ({"input_nodes": pd.Series([True] * 150)}, ValueError, "a frame's rows"),
        ({"transform": khop.Blocks.to_dgl}, ValueError, "need layout"),
        ({"input_nodes": [5]}, KeyError, "the id 5"),
        ({"input_nodes": "holdout"}, KeyError, "no 'holdout' split"),
        ({"input_nodes": torch.ones(3, dtype=torch.bool)}, ValueError, "3 entries for 150"),
        ({"input_nodes": torch.ones(150, dtype=torch.bool)}, ValueError, "the ids 0 to 149"),
    ],
)
def test_wrong_arguments(options, kind, cause, graph):
    with pytest.raises(kind, match=cause):
        khop.NeighborLoader(graph, [2], **options)
