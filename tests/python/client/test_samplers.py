"""Every way of sampling on three public graphs, beside PyG or a slow model and across servers."""

import collections
import contextlib
import copy

import numpy as np
import pytest
import torch
from peers import pygs_batches
from support import public_graph
from torch_geometric.data import Data, HeteroData
from torch_geometric.utils import subgraph

import khop

WRITES, WRITTEN = ("author", "writes", "paper"), ("paper", "written", "author")
COVERS, ABOUT = ("subject", "covers", "paper"), ("paper", "about", "subject")
PLAIN = ("node", "edge", "node")
NODES, LINKS = "NeighborLoader", "LinkNeighborLoader"


def columns_of(name, file, **options):
    return torch.from_numpy(np.loadtxt(public_graph(name) / file, np.int64, **options).T.copy())


def csv_columns(name, file):
    return columns_of(name, file, delimiter=",", skiprows=1)


def read_graphs():
    """With made-up weights and vertex times, all distinct."""
    random = torch.Generator().manual_seed(0)
    cites = csv_columns("cora", "edges.csv")
    cites = torch.cat((cites, cites.flip(0)), 1)
    weights = torch.randperm(cites.shape[1], generator=random).float()
    cora = Data(edge_index=cites, edge_weight=weights, num_nodes=2708)

    acm = HeteroData()
    for name, count in {"paper": 4019, "author": 7167, "subject": 60}.items():
        acm[name].num_nodes = count
        acm[name].time = torch.randperm(7167, generator=random)[:count]
    for there, back, file in ((WRITTEN, WRITES, "author"), (ABOUT, COVERS, "subject")):
        acm[there].edge_index = csv_columns("acm", f"paper_{file}.csv")
        acm[back].edge_index = acm[there].edge_index.flip(0)
    acm[WRITES].edge_weight = torch.randperm(13_407, generator=random).float()

    rows = columns_of("uci-messages", "out.opsahl-ucsocial", comments="%")
    uci = Data(edge_index=rows[:2], edge_time=rows[3], num_nodes=1900)
    return {"cora": cora, "acm": acm, "uci": uci}


@pytest.fixture(scope="module")
def data():
    return read_graphs()


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("public")
    options = {"edge_ids": True, "outgoing": True, "neighbor_degrees": True}
    for name, each in data.items():
        unit = {"time_unit": "s"} if name == "uci" else {}
        khop.import_graph(each, out=folder / name, **options, **unit)
    return folder


@pytest.fixture(scope="module")
def graphs(data, folder):
    return {name: khop.open(folder / name) for name in data}


def deterministic_cases(data):
    """Each is a graph, a loader and arguments that both khop and PyG take."""
    cora, acm, uci = data.values()
    papers = torch.arange(0, 4019, 310)
    # At the very times of messages, with a repeated seed among them.
    sent = torch.tensor([100, 20_000, 20_000, *range(700, 59_835, 6000)])
    messages = {"input_nodes": uci.edge_index[1, sent], "input_time": uci.edge_time[sent]}
    by_edge, by_vertex = {"time_attr": "edge_time"}, {"time_attr": "time"}
    last = {"temporal_strategy": "last"}
    pairs = {"edge_label_index": cora.edge_index[:, ::811]}
    timed = {"edge_label_index": uci.edge_index[:, sent], "edge_label_time": uci.edge_time[sent]}
    authorships = acm[WRITES].edge_index[:, ::1100]
    typed = {"edge_label_index": (WRITES, authorships)}
    some = {WRITES: [-1, 0, -1], WRITTEN: [0, -1, 0], COVERS: [-1, -1, 0], ABOUT: [0, 0, 0]}
    of_papers = {"input_nodes": ("paper", papers)}
    at_an_author = {"input_nodes": ("paper", authorships[1])}
    at_an_author["input_time"] = acm["author"].time[authorships[0]]
    cases = {
        "all": ("cora", NODES, [-1] * 3, {"input_nodes": papers[:9]}),
        "disjoint": ("cora", NODES, [-1] * 2, {"input_nodes": papers[:9] % 620, "disjoint": True}),
        "parallel edges": ("uci", NODES, [-1], {"input_nodes": papers[:7]}),
        "timed by edge": ("uci", NODES, [-1], messages | by_edge),
        "latest by edge": ("uci", NODES, [5, 3, 2], messages | by_edge | last),
        "typed": ("acm", NODES, [-1, -1], {"input_nodes": ("author", papers)}),
        "by relation": ("acm", NODES, some, of_papers),
        "own times": ("acm", NODES, some, of_papers | by_vertex),
        "equal times": ("acm", NODES, some, at_an_author | by_vertex),
        "latest by vertex": ("acm", NODES, [2, 3, 2], of_papers | by_vertex | last),
        "pairs": ("cora", LINKS, [-1, -1], pairs | {"edge_label": torch.arange(14)}),
        "disjoint pairs": ("cora", LINKS, [-1, -1], pairs | {"disjoint": True}),
        "timed pairs": ("uci", LINKS, [4, 2], timed | by_edge | last),
        "typed pairs": ("acm", LINKS, some, typed),
        "typed, timed pairs": (
            "acm",
            LINKS,
            [2, 2],
            typed | by_vertex | last | {"edge_label_time": torch.arange(1, 14) * 500},
        ),
    }
    return {
        name: (graph, loader, {"num_neighbors": fanouts, "batch_size": 6} | arguments)
        for name, (graph, loader, fanouts, arguments) in cases.items()
    }


def ours(graph, loader, arguments):
    return [batch.to_dict() for batch in getattr(khop, loader)(graph, **arguments)]


def stores_of(batch):
    return {"node": batch, PLAIN: batch} if "edge_index" in batch else batch


def by_hop(rows, counts):
    return [sorted(hop.tolist()) for hop in torch.stack(rows, 1).split(counts)]


def content(batch):
    """What a batch means, whatever the order within a hop. A vertex is its tree and its id."""
    stores, names, found = stores_of(batch), {}, {}
    for key, store in stores.items():
        if isinstance(key, str) and "n_id" in store:
            names[key] = store["n_id"] + store.get("batch", 0) * 10**6
            columns = [names[key], store.get("time", names[key])]
            found[key] = by_hop(columns, store["num_sampled_nodes"])
    for key, store in stores.items():
        if isinstance(key, tuple):
            sources, destinations = names[key[0]], names[key[2]]
            columns = [sources[store["edge_index"][0]], destinations[store["edge_index"][1]]]
            columns += [store[n].long() for n in ("e_id", "edge_weight", "edge_time") if n in store]
            found[key] = by_hop(columns, store["num_sampled_edges"])
        if isinstance(key, tuple) and "edge_label_index" in store:
            ends = store["edge_label_index"]
            found["pairs"] = sources[ends[0]].tolist(), destinations[ends[1]].tolist()
        for name in ("input_id", "edge_label", "edge_label_time"):
            if name in store:
                found[key, name] = store[name].tolist(), store[name].dtype
    return found


def turned(data):
    data = copy.copy(data)
    data.edge_index = data.edge_index.flip(0)
    return data


def without(data, pairs):
    """PyG's `e_id` then counts the whole graph's edges."""
    banned = {*map(tuple, pairs.T.tolist()), *map(tuple, pairs.flip(0).T.tolist())}
    kept = torch.tensor([tuple(edge) not in banned for edge in data.edge_index.T.tolist()])
    data = data.edge_subgraph(kept)
    data.edge_index = data.edge_index.contiguous()
    data.e_id = kept.nonzero().view(-1)
    return data


def test_batches_equal_pygs(data, graphs):
    """One test, since PyG takes seconds to start."""
    cases = deterministic_cases(data)
    calls = {name: (kind, data[graph], given) for name, (graph, kind, given) in cases.items()}
    made = {
        name: ours(graphs[graph], kind, given | ({"drop_targets": False} if kind == LINKS else {}))
        for name, (graph, kind, given) in cases.items()
    }

    for name in ("parallel edges", "latest by edge"):
        given = cases[name][2]
        calls[f"{name}, outgoing"] = NODES, turned(data["uci"]), given
        batches = ours(graphs["uci"], NODES, given | {"direction": "out"})
        made[f"{name}, outgoing"] = [b | {"edge_index": b["edge_index"].flip(0)} for b in batches]

    given = cases["pairs"][2] | {"batch_size": 14}
    calls["dropped"] = LINKS, without(data["cora"], given["edge_label_index"]), given
    made["dropped"] = ours(graphs["cora"], LINKS, given)

    given = cases["typed"][2] | {"input_nodes": ("paper", torch.arange(12))}
    hops = {WRITES: [-1, 0], WRITTEN: [0, -1], COVERS: [0, 0], ABOUT: [0, 0]}
    calls["meta-path"] = NODES, data["acm"], given | {"num_neighbors": hops}
    made["meta-path"] = ours(graphs["acm"], NODES, given | {"metapath": [WRITES, "written"]})

    shaped = [
        (graph, given | {"neg_sampling": {"mode": mode, "amount": amount}})
        for graph, _, given in (cases["timed pairs"], cases["typed, timed pairs"])
        for mode in ("binary", "triplet")
        for amount in (1, 3)
    ]
    shaped.append(("cora", cases["pairs"][2] | {"neg_sampling_ratio": 2.0}))
    answers = pygs_batches([*calls.values(), *((LINKS, data[g], given) for g, given in shaped)])
    for name, theirs in zip(calls, answers, strict=False):
        assert list(map(content, made[name])) == list(map(content, theirs)), name
    for (graph, given), theirs in zip(shaped, answers[len(calls) :], strict=True):
        assert list(map(of_seeds, ours(graphs[graph], LINKS, given))) == list(map(of_seeds, theirs))


def of_seeds(batch):
    """What negatives leave to no chance."""
    found = {}
    for key, store in stores_of(batch).items():
        for name in ("input_id", "edge_label", "edge_label_time", "seed_time"):
            found[key, name] = name in store and (store[name].tolist(), store[name].dtype)
        for name in ("edge_label_index", "src_index", "dst_pos_index", "dst_neg_index"):
            found[key, name] = name in store and store[name].shape
        for name in ("src_index", "dst_pos_index", "dst_neg_index"):
            found[key, name, "trees"] = name in store and store["batch"][store[name]].tolist()
    return {key: value for key, value in found.items() if value}


def edges_into(store):
    """By destination, a list of (source, weight)."""
    lists = collections.defaultdict(list)
    weights = store.get("edge_weight", torch.zeros(store.num_edges))
    for source, destination, weight in zip(*store.edge_index.tolist(), weights, strict=True):
        lists[destination].append((source, float(weight)))
    return lists


def pairs_of(edges):
    return sorted(map(tuple, edges.T.tolist()))


def test_top_k_takes_the_heaviest(data, graphs):
    seeds, lists = range(0, 2708, 3), edges_into(data["cora"])
    (hop,) = graphs["cora"].sample(list(seeds), [3], strategy="top_k")
    heaviest = {seed: sorted(lists[seed], key=lambda edge: -edge[1])[:3] for seed in seeds}
    assert pairs_of(hop["edge"]) == sorted((s, d) for d in seeds for s, _ in heaviest[d])


@pytest.mark.parametrize("direction", ["in", "out"])
def test_a_meta_path_goes_on_from_vertices_that_it_has_met(direction, data, graphs):
    path, frontier = [WRITES, WRITTEN, WRITES, WRITTEN], {0, 7, 4018}
    opposite = {WRITES: WRITTEN, WRITTEN: WRITES}
    followed = path if direction == "in" else [opposite[each] for each in path]
    hops = graphs["acm"].sample([*frontier], [-1] * 4, metapath=followed, direction=direction)
    lists = {each: edges_into(data["acm"][each]) for each in opposite}
    for hop, relation, (_, name, _) in zip(hops, path, followed, strict=True):
        edges = sorted((s, d) for d in frontier for s, _ in lists[relation][d])
        assert pairs_of(hop.pop(name)[:: 1 if direction == "in" else -1]) == edges
        assert [each.size for each in hop.values()] == [0] * 3
        frontier = {source for source, _ in edges}


@pytest.mark.parametrize("name", ["cora", "uci"])
def test_induced_subgraphs_equal_pygs(name, data, graphs):
    whole, options = data[name], {"batch_size": 20, "seed": 0}
    seeds = torch.arange(1, 1900, 50)
    plain = khop.NeighborLoader(graphs[name], [3, 2], seeds, **options)
    induced = khop.NeighborLoader(graphs[name], [3, 2], seeds, subgraph_type="induced", **options)
    for sampled, batch in zip(plain, induced, strict=True):
        assert torch.equal(batch.n_id, sampled.n_id)
        edges, _, mask = subgraph(
            batch.n_id, whole.edge_index, num_nodes=whole.num_nodes, return_edge_mask=True
        )
        assert sorted(batch.e_id.tolist()) == mask.nonzero().view(-1).tolist()
        assert torch.equal(batch.n_id[batch.edge_index], whole.edge_index[:, batch.e_id])
        assert "num_sampled_edges" not in batch
        assert pairs_of(graphs[name].subgraph(batch.n_id.repeat(2))["edge"]) == pairs_of(edges)


def test_a_typed_induced_subgraph_equals_pygs(data, graphs):
    ids = {"paper": torch.arange(0, 4019, 2), "author": torch.arange(0, 7167, 3)}
    expected = data["acm"].subgraph(ids | {"subject": torch.arange(0)})
    found = graphs["acm"].subgraph(ids)
    for source, name, destination in (WRITES, WRITTEN):
        ends = expected[name].edge_index
        edges = torch.stack((ids[source][ends[0]], ids[destination][ends[1]]))
        assert pairs_of(found[name]) == pairs_of(edges) != []
    assert found["about"].shape == found["covers"].shape == (2, 0)


def random_cases(cases):
    def like(name, **changes):
        graph, loader, given = cases[name]
        given = {key: value for key, value in given.items() if key != "temporal_strategy"}
        return graph, loader, given | {"num_neighbors": [3, 2], "shuffle": True} | changes

    strict = khop.NegativeSampling("triplet", 2, "degree", strict=True)
    return [
        *(like("all", strategy=each) for each in ("weight", "in_degree", "top_k", "labor")),
        like("all", replace=True),
        like("typed", weight_attr="any", replace=True),
        like("typed", metapath=[WRITES, ABOUT], direction="out"),
        like("timed by edge", direction="out", layout="blocks"),
        like("timed by edge", subgraph_type="induced"),
        like("timed pairs", neg_sampling=strict),
        like("typed pairs", neg_sampling=strict),
        like("typed, timed pairs", neg_sampling_ratio=1),
        like("timed pairs", edge_label_index=None, edge_label_time=None, batch_size=50),
    ]


def as_lists(value):
    if isinstance(value, khop.Blocks | khop.Block | Data | HeteroData):
        return as_lists(value.to_dict() if hasattr(value, "to_dict") else vars(value))
    if isinstance(value, dict):
        return {key: as_lists(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(as_lists, value))
    return value.tolist() if hasattr(value, "tolist") else value


def everything(graphs, data):
    cases = deterministic_cases(data)
    for graph, loader, given in [*cases.values(), *random_cases(cases)]:
        yield next(iter(getattr(khop, loader)(graphs[graph], **given, seed=5)))
    yield graphs["uci"].subgraph(np.arange(200))
    yield graphs["uci"].negatives(np.arange(200), 3, by="degree", strict=True)
    yield graphs["acm"].times(np.arange(60), "subject")


@pytest.mark.parametrize("servers", [1, 3])
def test_servers_change_nothing(servers, data, folder, graphs):
    with contextlib.ExitStack() as stack:
        remote = {
            name: stack.enter_context(khop.local_cluster(folder / name, servers)).connect()
            for name in graphs
        }
        for mapped, served in zip(everything(graphs, data), everything(remote, data), strict=True):
            assert as_lists(served) == as_lists(mapped)
        for graph in remote.values():
            assert [each["requests"] > 0 for each in graph.stats()["servers"]] == [True] * servers
