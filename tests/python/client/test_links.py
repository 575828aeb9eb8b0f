"""Edges as seeds, and their negatives."""

import collections
import itertools
import runpy
import sys

import numpy as np
import pytest
import torch
from support import ROOT
from torch_geometric.sampler import NegativeSampling

import khop

USERS, ITEMS = ["ann", "bo", "cy"], ["hat", "mug", "pen", "rug"]
BUYS = ("user", "buys", "item")
BOUGHT = [("ann", "hat"), ("ann", "mug"), ("bo", "mug"), ("cy", "pen"), ("ann", "rug")]


@pytest.fixture(scope="module")
def graph(awkward):
    return khop.open(awkward)


@pytest.fixture(scope="module")
def pairs(tables):
    return torch.from_numpy(tables.ids[tables.edges[:, :40]])


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "buys.csv").write_text("src,dst\n" + "".join(f"{u},{i}\n" for u, i in BOUGHT))
    (folder / "items.csv").write_text("id,stock\nhat,0\nmug,1\npen,3\nrug,0\n")
    return khop.import_graph(
        nodes={"item": folder / "items.csv"},
        edges={BUYS: folder / "buys.csv"},
        node_weight={"item": "stock"},
        undirected=True,
        edge_ids=True,
        out=folder / "graph",
    )


def as_pairs(ids):
    return list(map(tuple, ids.T.tolist()))


def texts(shop, batch, node_type, positions):
    return shop.text_ids(batch[node_type].n_id[positions], node_type).tolist()


@pytest.mark.parametrize("layout", ["subgraph", "blocks"])
def test_an_epoch_has_every_edge_once_and_hides_it(layout, graph, tables):
    stored = collections.Counter(map(tuple, tables.edge_ids()))
    seen = collections.Counter()
    for batch in khop.LinkNeighborLoader(graph, [-1], batch_size=100, shuffle=True, layout=layout):
        targets = as_pairs(batch.n_id[batch.edge_label_index])
        seen.update(targets)
        hidden, ends = {*targets, *(pair[::-1] for pair in targets)}, {*itertools.chain(*targets)}
        edges = (batch.blocks[0] if layout == "blocks" else batch).edge_index
        expected = {edge: n for edge, n in stored.items() if edge[1] in ends and edge not in hidden}
        assert collections.Counter(as_pairs(batch.n_id[edges])) == expected
        # A stored row would index some other edge of the user's.
        assert getattr(batch, "input_id", None) is None
    assert seen == stored


@pytest.mark.parametrize("disjoint", [False, True])
@pytest.mark.parametrize("layout", ["subgraph", "blocks"])
def test_both_modes_hold_the_same_negatives(layout, disjoint, graph, pairs, tables):
    options = {"batch_size": 16, "shuffle": True, "seed": 3, "layout": layout, "disjoint": disjoint}
    labels = torch.arange(80).view(40, 2).double() + 5
    binary, triplet = (
        khop.LinkNeighborLoader(
            graph,
            [2],
            pairs,
            own,
            neg_sampling=khop.NegativeSampling(mode, 3, strict=True),
            **options,
        )
        for mode, own in (("binary", labels), ("triplet", None))
    )
    for flat, batch in zip(binary, triplet, strict=True):
        sources, targets = pairs[:, batch.input_id]
        assert torch.equal(batch.n_id[batch.src_index], sources)
        assert torch.equal(batch.n_id[batch.dst_pos_index], targets)
        negatives = batch.n_id[batch.dst_neg_index]
        expected = torch.stack((sources.repeat(4), torch.cat((targets, *negatives.T))))
        assert torch.equal(flat.n_id[flat.edge_label_index], expected)
        zeros = torch.zeros(3 * len(sources), 2)
        assert torch.equal(flat.edge_label, torch.cat((labels[batch.input_id], zeros)))
        assert not {*as_pairs(expected[:, len(sources) :])} & {*map(tuple, tables.edge_ids())}
        if layout == "blocks":
            assert flat.edge_label_index.max() < flat.blocks[-1].num_destinations == len(flat.y)


def test_pygs_forms_of_negative_sampling(graph, pairs):
    def drawn(**options):
        (batch,) = khop.LinkNeighborLoader(graph, [], pairs, batch_size=40, seed=0, **options)
        return batch.n_id[batch.edge_label_index].tolist(), batch.edge_label.tolist()

    expected = drawn(neg_sampling=khop.NegativeSampling(amount=2))
    assert expected[1] == [1] * 40 + [0] * 80
    assert drawn(neg_sampling_ratio=2.0) == expected
    for form in (NegativeSampling("binary", 2.0), {"mode": "binary", "amount": 2}, ("binary", 2)):
        assert drawn(neg_sampling=form) == expected
    assert drawn(neg_sampling="binary") == drawn(neg_sampling_ratio=1)


def test_a_bipartite_graph_with_text_ids(shop):
    sampling = khop.NegativeSampling("triplet", by="weight")
    loader = khop.LinkNeighborLoader(shop, [-1, -1], BUYS, neg_sampling=sampling, shuffle=True)
    numbers = []
    for batch in loader:
        (number,) = batch[BUYS].input_id.tolist()
        numbers.append(number)
        user = texts(shop, batch, "user", batch["user"].src_index)
        item = texts(shop, batch, "item", batch["item"].dst_pos_index)
        assert (*user, *item) == BOUGHT[number]
        assert texts(shop, batch, "item", batch["item"].dst_neg_index) in (["mug"], ["pen"])
        assert all(number not in store.e_id for store in batch.edge_stores)
    assert sorted(numbers) == list(range(5))

    listed = ("buys", [["bo", "cy"], ["rug", "hat"]])
    (batch,) = khop.LinkNeighborLoader(shop, [-1], listed, [0.5, 2], batch_size=2)
    users, items = batch[BUYS].edge_label_index
    assert [texts(shop, batch, "user", users), texts(shop, batch, "item", items)] == listed[1]
    assert batch[BUYS].edge_label.tolist() == [0.5, 2]


def test_negatives_as_a_look_up(shop, graph, pairs):
    drawn = shop.negatives(USERS, 60, strict=True, edge_type=BUYS)
    assert [{*row} for row in drawn] == [{i for i in ITEMS if (u, i) not in BOUGHT} for u in USERS]
    assert {*shop.negatives(["bo"], 60, by="weight", edge_type="buys")[0]} == {"mug", "pen"}
    np.testing.assert_array_equal(shop.weights(ITEMS, "item"), [0, 1, 3, 0])
    as_tensor = graph.negatives(pairs[0], 2, seed=1)
    assert as_tensor.shape == (40, 2)
    assert as_tensor.tolist() == graph.negatives(pairs[0].numpy(), 2, seed=1).tolist()
    assert not torch.equal(as_tensor, graph.negatives(pairs[0], 2, seed=2))
    assert graph.negatives([], 2).shape == (0, 2)


def test_a_state_resumes_only_with_the_same_pairs(graph, pairs):
    def loader(listed=pairs, seed=0):
        options = {"batch_size": 8, "shuffle": True, "neg_sampling_ratio": 1}
        return khop.LinkNeighborLoader(graph, [2], listed, seed=seed, **options)

    first, resumed = loader(), loader(seed=9)
    batches = iter(first)
    next(batches)
    state = first.state_dict()
    resumed.load_state_dict(state)
    assert [b.n_id.tolist() for b in resumed] == [b.n_id.tolist() for b in batches]
    with pytest.raises(ValueError, match="another edge_label_index"):
        loader(torch.stack((pairs[0], pairs[1].flip(0)))).load_state_dict(state)


@pytest.mark.parametrize(
    ("options", "kind", "cause"),
    [
        ({"neg_sampling_ratio": 0.5}, ValueError, "whole number"),
        ({"neg_sampling_ratio": 1, "neg_sampling": "binary"}, ValueError, "not both"),
        ({"neg_sampling": "pairs"}, ValueError, "'binary' or 'triplet'"),
        ({"neg_sampling": {"by": "luck"}}, ValueError, "'degree' or 'weight'"),
        ({"neg_sampling": {"by": "weight"}}, ValueError, "no weights"),
        ({"neg_sampling": {"dst_weight": [1]}}, NotImplementedError, "by='weight'"),
        ({"neg_sampling": "triplet", "edge_label": [1] * 40}, ValueError, "no `edge_label`"),
        ({"edge_label": [1]}, ValueError, r"\(1,\) for 40 pairs"),
        ({"edge_label_index": None, "edge_label": [1]}, ValueError, "list the pairs"),
        ({"edge_label_index": None, "time_attr": "t"}, ValueError, "have no times"),
        ({"time_attr": "t"}, ValueError, "need an `edge_label_time`"),
        ({"edge_label_index": [[0, 0]] * 3}, ValueError, "two rows"),
        ({"edge_label_index": [[0, 0], [0]]}, ValueError, "make no pairs"),
        ({"edge_label_index": [[0], [5]]}, KeyError, "the id 5"),
        ({"edge_label_index": ("a", "b", "c")}, KeyError, "no edge_type"),
        ({"gcn_norm": True}, ValueError, "drop_targets=False"),
        ({"transform": khop.Blocks.to_dgl, "layout": "blocks"}, ValueError, "lose the pairs"),
        ({"input_nodes": [0]}, TypeError, "LinkNeighborLoader has no argument"),
    ],
)
def test_wrong_arguments(options, kind, cause, graph, pairs):
    with pytest.raises(kind, match=cause):
        khop.LinkNeighborLoader(graph, [2], **{"edge_label_index": pairs} | options)


def test_a_typed_graph_needs_every_relation_named(shop):
    with pytest.raises(ValueError, match="an edge type out of buys"):
        khop.LinkNeighborLoader(shop, [2])
    with pytest.raises(ValueError, match=r"lacks \('item', "):
        khop.LinkNeighborLoader(shop, {BUYS: [2]}, BUYS)


def test_the_example_learns(cora, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", str(cora), "--epochs", "2"])
    runpy.run_path(ROOT / "examples" / "link_prediction.py", run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1]) > 0.7
