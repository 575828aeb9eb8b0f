"""PyG's side of the table `samplers`, with pyg-lib and torch-cluster. Runs in its environment."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from peer_arrays import columns_in, edge_times, edge_weights, load, vertex_odds
from sampler_work import (
    NEGATIVES,
    RELATIONS,
    WALK_LENGTH,
    WALKED_PATH,
    Case,
    Route,
    Routes,
    answer,
    applied,
    count_data,
    count_drawn,
    count_rows,
    count_steps,
    repeated,
    use_one_core,
)
from torch_geometric.data import Data, HeteroData
from torch_geometric.loader import LinkLoader, NodeLoader
from torch_geometric.nn.models import metapath2vec
from torch_geometric.sampler import NegativeSampling, NeighborSampler
from torch_geometric.utils import negative_sampling, spmm

# PyG's strict negatives go through every edge at each call.
MOST_EDGES_FOR_STRICT = 1_000_000


def tensors(arrays: Iterable[Any], dtype: Any = torch.int32) -> list[Any]:
    return [torch.from_numpy(each).to(dtype) for each in arrays]


def edge_index_in(folder: Path) -> Any:
    offsets, sources = columns_in(folder)
    return torch.stack((sources, torch.repeat_interleave(offsets.diff())))


@functools.lru_cache(1)
def data_in(folder: Path) -> Any:
    return Data(edge_index=edge_index_in(folder), num_nodes=len(columns_in(folder)[0]) - 1)


def in_batches(case: Case) -> dict[str, Any]:
    return {"batch_size": case.size.batch_size, "drop_last": True}


def neighbours(case: Case) -> Routes:
    operation = case.operation
    options: dict[str, Any] = {"replace": operation.replace, "is_sorted": True}
    columns, times = {}, None
    if operation.timed:
        columns["edge_time"], times = edge_times(case.folder), load(case.folder, "seed_times")
        options["time_attr"] = "edge_time"
        options["temporal_strategy"] = "last" if operation.by == "latest" else "uniform"
    elif operation.by in ("top_k", "latest", "labor"):
        return
    elif (odds := edge_weights(case)) is not None:
        columns["edge_odds"], options["weight_attr"] = odds, "edge_odds"
    data = data_in(case.folder / ("timed" if operation.timed else operation.variant))
    # Only the sampler has the columns, so that the loader copies none into its batches.
    sampler = NeighborSampler(Data(**data.to_dict(), **columns), list(case.size.fanouts), **options)
    loader = NodeLoader(data, sampler, load(case.folder, "seeds"), times, **in_batches(case))
    yield Route("PyG", repeated(loader), count_data)


def typed(case: Case, fanouts: dict[Any, list[int]]) -> Routes:
    data = HeteroData()
    for relation in fanouts:
        data[relation].edge_index = edge_index_in(case.folder / relation[1])
        data[relation[2]].num_nodes = len(columns_in(case.folder / relation[1])[0]) - 1
    seeds = "user", torch.from_numpy(case.seeds())
    loader = NodeLoader(
        data, NeighborSampler(data, fanouts, is_sorted=True), seeds, **in_batches(case)
    )
    yield Route("PyG", repeated(loader), count_data)


def relations(case: Case) -> Routes:
    return typed(case, case.relation_fanouts())


def metapath(case: Case) -> Routes:
    path = case.path()
    return typed(case, {one: [k * (each == one) for each, k in path] for one, _ in path})


def links(case: Case) -> Routes:
    """PyG leaves the target edges in."""
    data = data_in(case.folder / "plain")
    loader = LinkLoader(
        data,
        NeighborSampler(data, list(case.size.fanouts), is_sorted=True),
        load(case.folder, "links"),
        neg_sampling=NegativeSampling("triplet"),
        **in_batches(case),
    )
    yield Route("PyG", repeated(loader), count_data)


def negatives(case: Case) -> Routes:
    offsets, sources = columns_in(case.folder / "plain")
    count, wanted = len(offsets) - 1, NEGATIVES * case.size.batch_size
    if not case.operation.strict:
        sampling = NegativeSampling("triplet", dst_weight=vertex_odds(case))
        yield Route("PyG", iter(lambda: [sampling.sample(wanted, "dst", count)], None), count_drawn)
    elif len(sources) <= MOST_EDGES_FOR_STRICT:
        edges = edge_index_in(case.folder / "plain").long()
        yield Route(
            "PyG", iter(lambda: [negative_sampling(edges, count, wanted)[1]], None), count_drawn
        )


def count_moves(walks: Any) -> tuple[int, int]:
    """A walk without a way on stays where it is."""
    return 0, int((walks[:, 1:] != walks[:, :-1]).sum())


def walks(case: Case) -> Routes:
    """The kernels of PyG's `Node2Vec`."""
    operation, lists = case.operation, columns_in(case.folder / "plain")
    if operation.by != "uniform" or operation.restart:
        return
    if operation.p == operation.q == 1:
        walk = functools.partial(torch.ops.pyg.random_walk, *lists)
        batches = applied(lambda starts: walk(starts, WALK_LENGTH, 1, 1), tensors(case.starts()))
        yield Route("pyg-lib", batches, count_moves)
        return
    walk = functools.partial(torch.ops.torch_cluster.random_walk, *(each.long() for each in lists))
    batches = applied(
        lambda starts: walk(starts, WALK_LENGTH, operation.p, operation.q)[0],
        tensors(case.starts(), torch.int64),
    )
    yield Route("torch-cluster", batches, count_moves)


def path_walks(case: Case) -> Routes:
    """The loop of PyG's `MetaPath2Vec`. A relation's rows are its reverse's columns."""
    names = {(destination, source): name for source, name, destination in RELATIONS}
    rows = {each: columns_in(case.folder / names[each[0], each[2]]) for each in WALKED_PATH}
    steps = {each: (offsets, ends, offsets.diff()) for each, (offsets, ends) in rows.items()}
    ended = max(len(offsets) for offsets, _ in rows.values())

    def walk(starts: Any) -> Any:
        places = [starts]
        for relation in WALKED_PATH:
            places.append(metapath2vec.sample(*steps[relation], places[-1], 1, ended).view(-1))
        return torch.stack(places, -1)

    batches = applied(walk, tensors(case.starts()))
    yield Route("PyG", batches, lambda walks: count_steps(walks.where(walks < ended, -1)))


def count_lists(lists: Any) -> tuple[int, int]:
    return len(lists[0]) - 1, len(lists[1])


def subgraph(case: Case) -> Routes:
    induce = functools.partial(torch.ops.pyg.subgraph, *columns_in(case.folder / "plain"))
    batches = applied(lambda vertices: induce(vertices, False), tensors(case.vertex_sets()))
    yield Route("pyg-lib", batches, count_lists)


def induced(case: Case) -> Routes:
    """PyG's loader induces only with torch-sparse, so pyg-lib's kernel follows its own loader."""
    folder = case.folder / "plain"
    data, lists = data_in(folder), columns_in(folder)

    def induce(batch: Any) -> Any:
        offsets, sources, _ = torch.ops.pyg.subgraph(*lists, batch.n_id.int(), False)
        batch.edge_index = torch.stack((sources, torch.repeat_interleave(offsets.diff())))
        return batch

    sampler = NeighborSampler(data, list(case.size.fanouts[:1]), is_sorted=True)
    seeds = load(case.folder, "seeds")
    loader = NodeLoader(data, sampler, seeds, transform=induce, **in_batches(case))
    yield Route("PyG", repeated(loader), count_data)


def aggregate(case: Case) -> Routes:
    (offsets, sources), features = columns_in(case.folder / "plain"), load(case.folder, "x")

    def mean(seeds: Any) -> Any:
        # The sources keep their numbers, so that no row is copied.
        firsts = offsets[seeds]
        degrees = offsets[seeds + 1] - firsts
        ends = torch.cat((degrees.new_zeros(1), degrees.cumsum(0, dtype=torch.int32)))
        places = torch.arange(int(ends[-1])) + (firsts - ends[:-1]).repeat_interleave(degrees)
        shape = len(seeds), len(features)
        rows = torch.sparse_csr_tensor(ends, sources[places], torch.ones(len(places)), shape)
        return spmm(rows, features, "mean")

    yield Route("PyG", applied(mean, tensors(case.split(case.seeds()))), count_rows)


if __name__ == "__main__":
    use_one_core()
    answer(
        (
            neighbours,
            relations,
            metapath,
            links,
            negatives,
            walks,
            path_walks,
            subgraph,
            induced,
            aggregate,
        )
    )
