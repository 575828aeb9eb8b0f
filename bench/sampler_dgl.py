"""DGL's side of the table `samplers`, with GraphBolt. Runs in its environment."""

import functools
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import dgl
import dgl.graphbolt as gb
import torch
from peer_arrays import columns_in, edge_times, edge_weights, load, vertex_odds
from sampler_work import (
    NEGATIVES,
    RELATIONS,
    TYPES,
    WALK_LENGTH,
    WALKED_PATH,
    WALKS_PER_SEED,
    Case,
    Route,
    Routes,
    answer,
    applied,
    count_drawn,
    count_rows,
    count_steps,
    repeated,
    use_one_core,
)

NO_IDS = torch.empty(0, dtype=torch.int32)
BARE = {"copy_ndata": False, "copy_edata": False}


def narrow(arrays: Iterable[Any]) -> list[Any]:
    return [torch.from_numpy(each).int() for each in arrays]


def seed_batches(case: Case) -> list[Any]:
    return narrow(case.split(case.seeds()))


def classic_graph(folder: Path, odds: Any = None) -> Any:
    offsets, sources = columns_in(folder)
    graph = dgl.graph(("csc", (offsets, sources, NO_IDS)), num_nodes=len(offsets) - 1)
    if odds is not None:
        graph.edata["odds"] = odds
    return graph


@functools.lru_cache(1)
def sorted_rows(folder: Path) -> Any:
    """The undirected graph by its outgoing edges. Only this way tells DGL that they are sorted."""
    offsets, sources = columns_in(folder)
    ends = torch.repeat_interleave(offsets.diff()), sources
    graph = dgl.graph(ends, num_nodes=len(offsets) - 1, row_sorted=True, col_sorted=True)
    return graph.formats("csr")


def typed_graph(case: Case, form: str) -> Any:
    """Every relation has a reverse, whose columns are its rows."""
    names = {(source, destination): name for source, name, destination in RELATIONS}
    lists, counts = {}, {}
    for relation in RELATIONS:
        source, name, destination = relation
        offsets, ends = columns_in(
            case.folder / (name if form == "csc" else names[destination, source])
        )
        lists[relation] = form, (offsets, ends, NO_IDS)
        counts[destination if form == "csc" else source] = len(offsets) - 1
    return dgl.heterograph(lists, counts)


def count_blocks(blocks: list[Any]) -> tuple[int, int]:
    return blocks[-1].num_src_nodes(), sum(block.num_edges() for block in blocks)


def count_minibatch(batch: Any) -> tuple[int, int]:
    def parts(value: Any) -> Any:
        return value.values() if isinstance(value, dict) else [value]

    hops = (parts(each.sampled_csc) for each in batch.sampled_subgraphs)
    return sum(map(len, parts(batch.input_nodes))), sum(
        len(csc.indices) for hop in hops for csc in hop
    )


def count_graph(graph: Any) -> tuple[int, int]:
    return graph.num_nodes(), graph.num_edges()


def blocks_of(hop: Callable[[Any, Any], Any], fanouts: Any, vertices: Any) -> list[Any]:
    """The loop of DGL's samplers, from the seeds outwards."""
    blocks = []
    for fanout in fanouts:
        blocks.append(hop(vertices, fanout))
        vertices = blocks[-1].srcdata[dgl.NID]
    return blocks


def by_hops(name: str, hop: Callable[[Any, Any], Any], seeds: list[Any], fanouts: Any) -> Route:
    sample = functools.partial(blocks_of, hop, fanouts)
    return Route(name, applied(sample, seeds), count_blocks, "blocks")


def as_block(draw: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda vertices, fanout: dgl.to_block(draw(vertices, fanout), vertices)


def fused_hop(graph: Any, **options: Any) -> Callable[..., Any]:
    """`NeighborSampler` takes this way only with several threads."""
    # DGL's own table has 64 bits, and loses vertices of a 32-bit graph from the second batch on.
    tables = [torch.full([graph.num_nodes(each)], -1, dtype=torch.int32) for each in graph.ntypes]
    mapping = {f"__mapping{os.getpid()}": tables}
    return functools.partial(
        graph.sample_neighbors_fused, mapping=mapping, copy_edata=False, **options
    )


def classic(graph: Any, seeds: list[Any], fanouts: Any, **options: Any) -> Routes:
    yield by_hops("DGL fused", fused_hop(graph, **options), seeds, fanouts)
    hop = as_block(functools.partial(graph.sample_neighbors, **BARE, **options))
    yield by_hops("DGL", hop, seeds, fanouts)


def items(case: Case, values: Any, names: Any = "seeds") -> Any:
    return gb.ItemSampler(gb.ItemSet(values, names), case.size.batch_size, drop_last=True)


def graphbolt(pipe: Any) -> Route:
    return Route("GraphBolt", repeated(pipe), count_minibatch, "blocks")


def timed(case: Case) -> Routes:
    if case.operation.by == "uniform":
        times = {"time": edge_times(case.folder)}
        graph = gb.fused_csc_sampling_graph(
            *columns_in(case.folder / "timed"), edge_attributes=times
        )
        # It takes the edges before a seed's time, and khop those up to it.
        seeds = load(case.folder, "seeds").int(), load(case.folder, "seed_times") + 1
        pipe = items(case, seeds, ("seeds", "timestamp"))
        fanouts = case.size.fanouts[::-1]
        yield graphbolt(
            pipe.temporal_sample_neighbor(graph, fanouts, edge_timestamp_attr_name="time")
        )


def ranked(case: Case) -> Routes:
    if case.operation.by == "latest":
        graph = classic_graph(case.folder / "timed", load(case.folder / "timed", "ranks"))
    else:
        graph = classic_graph(case.folder / "plain", edge_weights(case))
    hop = as_block(lambda seeds, k: dgl.sampling.select_topk(graph, k, "odds", seeds, **BARE))
    yield by_hops("DGL", hop, seed_batches(case), case.size.fanouts)


def drawn(case: Case) -> Routes:
    folder, operation, fanouts = (
        case.folder / case.operation.variant,
        case.operation,
        case.size.fanouts,
    )
    odds, seeds = edge_weights(case), seed_batches(case)
    name = None if odds is None else "odds"
    graph = classic_graph(folder, odds)
    if operation.by == "labor":
        hop = as_block(lambda seeds, fanout: graph.sample_labors(seeds, fanout, **BARE)[0])
        yield by_hops("DGL", hop, seeds, fanouts)
    else:
        yield from classic(graph, seeds, fanouts, prob=name, replace=operation.replace)
    bolt = gb.fused_csc_sampling_graph(*columns_in(folder), edge_attributes=name and {name: odds})
    sampler = gb.LayerNeighborSampler if operation.by == "labor" else gb.NeighborSampler
    pipe = items(case, torch.cat(seeds))
    yield graphbolt(sampler(pipe, bolt, fanouts[::-1], operation.replace, name))


def neighbours(case: Case) -> Routes:
    if case.operation.timed:
        return timed(case)
    return ranked(case) if case.operation.by in ("top_k", "latest") else drawn(case)


def relations(case: Case) -> Routes:
    by_relation, seeds = case.relation_fanouts(), seed_batches(case)
    hops = list(zip(*by_relation.values(), strict=True))
    graph = typed_graph(case, "csc")
    fanouts = [dict(zip(by_relation, each, strict=True)) for each in hops]
    yield from classic(graph, [{"user": each} for each in seeds], fanouts)
    bolt = gb.fused_csc_sampling_graph(
        *columns_in(case.folder / "fused"),
        node_type_offset=torch.tensor([0, graph.num_nodes("user"), graph.num_nodes()]).int(),
        type_per_edge=load(case.folder / "fused", "ranks").to(torch.uint8),
        node_type_to_id={name: place for place, name in enumerate(TYPES)},
        edge_type_to_id={":".join(each): place for place, each in enumerate(RELATIONS)},
    )
    users = gb.ItemSetDict({"user": gb.ItemSet(torch.cat(seeds), "seeds")})
    pipe = gb.ItemSampler(users, case.size.batch_size, drop_last=True)
    yield graphbolt(pipe.sample_neighbor(bolt, list(map(torch.tensor, hops[::-1]))))


def metapath(case: Case) -> Routes:
    """DGL has no sampler for it, so each hop samples one relation and numbers what it drew."""
    fused = fused_hop(typed_graph(case, "csc"))
    bolts = {
        each: gb.fused_csc_sampling_graph(*columns_in(case.folder / each[1]))
        for each, _ in case.path()
    }

    def fused_step(relation: Any, fanout: int, frontier: Any) -> tuple[Any, int]:
        fanouts = dict.fromkeys(RELATIONS, 0) | {relation: fanout}
        block = fused({relation[2]: frontier}, fanouts)
        return block.srcnodes[relation[0]].data[dgl.NID], block.num_edges()

    def bolt_step(relation: Any, fanout: int, frontier: Any) -> tuple[Any, int]:
        lists = bolts[relation].sample_neighbors(frontier, torch.tensor([fanout])).sampled_csc
        return gb.unique_and_compact([lists.indices])[0], len(lists.indices)

    def sample(step: Any, frontier: Any) -> Any:
        reached, edges = {"user": [frontier]}, 0
        for relation, fanout in case.path():
            frontier, drawn = step(relation, fanout, frontier)
            reached.setdefault(relation[0], []).append(frontier)
            edges += drawn
        return reached, edges

    def count(batch: Any) -> tuple[int, int]:
        return sum(len(torch.cat(each).unique()) for each in batch[0].values()), batch[1]

    for name, step in (("DGL fused", fused_step), ("GraphBolt", bolt_step)):
        yield Route(name, applied(functools.partial(sample, step), seed_batches(case)), count)


def links(case: Case) -> Routes:
    folder, fanouts = case.folder / "plain", case.size.fanouts[::-1]
    graph = classic_graph(folder).formats(["csc", "coo"])
    graph.create_formats_()
    ids, reverses = load(case.folder, "link_ids").int()
    reverse_ids = torch.empty(graph.num_edges(), dtype=torch.int32)
    reverse_ids[ids] = reverses
    hop = fused_hop(graph)

    def sample_fused(_: Any, vertices: Any, exclude_eids: Any) -> Any:
        blocks = blocks_of(
            functools.partial(hop, exclude_edges=exclude_eids), fanouts[::-1], vertices
        )
        return blocks[-1].srcdata[dgl.NID], vertices, blocks[::-1]

    fused, unfused = (dgl.dataloading.NeighborSampler(fanouts) for _ in range(2))
    fused.sample_blocks = sample_fused
    for name, of_vertices in (("DGL fused", fused), ("DGL", unfused)):
        sampler = dgl.dataloading.as_edge_prediction_sampler(
            of_vertices,
            exclude="reverse_id",
            reverse_eids=reverse_ids,
            negative_sampler=dgl.dataloading.negative_sampler.Uniform(1),
        )
        batches = applied(functools.partial(sampler.sample, graph), case.split(ids))
        yield Route(name, batches, lambda batch: count_blocks(batch[-1][::-1]), "blocks")
    bolt = gb.fused_csc_sampling_graph(*columns_in(folder))
    pipe = items(case, load(case.folder, "links").T.int().contiguous())
    pipe = pipe.sample_uniform_negative(bolt, 1).sample_neighbor(bolt, fanouts)
    exclude = functools.partial(gb.exclude_seed_edges, include_reverse_edges=True)
    yield graphbolt(pipe.transform(exclude))


def strict_negatives(graph: Any, sources: Any) -> Any:
    """DGL's own strict negatives are pairs from the whole graph, not for given sources."""
    sources = sources.repeat_interleave(NEGATIVES)
    found, open_places = torch.empty_like(sources), torch.arange(len(sources))
    while len(open_places):
        asking = sources[open_places]
        found[open_places] = tried = torch.randint_like(asking, graph.num_nodes())
        open_places = open_places[graph.has_edges_between(asking, tried) | (asking == tried)]
    return found


def negatives(case: Case) -> Routes:
    seeds, wanted = seed_batches(case), NEGATIVES * case.size.batch_size
    if case.operation.strict:
        draw = functools.partial(strict_negatives, sorted_rows(case.folder / "plain"))
        yield Route("DGL", applied(draw, seeds), count_drawn)
    elif (odds := vertex_odds(case)) is not None:
        # The negative sampler of DGL's user guide.
        yield Route("DGL", applied(lambda _: odds.multinomial(wanted, True), seeds), count_drawn)
    else:
        bolt = gb.fused_csc_sampling_graph(*columns_in(case.folder / "plain"))
        pairs = [torch.stack((each, each), 1) for each in seeds]
        batches = applied(
            lambda each: bolt.sample_negative_edges_uniform(None, each, NEGATIVES), pairs
        )
        yield Route("GraphBolt", batches, lambda both: (len(both) - case.size.batch_size, 0))


def walks(case: Case) -> Routes:
    graph, operation = sorted_rows(case.folder / "plain").local_var(), case.operation
    options: dict[str, Any] = {"length": WALK_LENGTH}
    walks_per_seed: float = WALKS_PER_SEED
    if (odds := edge_weights(case)) is not None:
        graph.edata["odds"], options["prob"] = odds, "odds"
    if operation.restart:
        # Where khop goes back to the start, DGL ends the walk. More walks make as many steps.
        options["restart_prob"] = operation.restart
        steps = sum((1 - operation.restart) ** step for step in range(1, WALK_LENGTH + 1))
        walks_per_seed *= (1 - operation.restart) * WALK_LENGTH / steps

    def walk(starts: Any) -> Any:
        if operation.p == operation.q == 1:
            return dgl.sampling.random_walk(graph, starts, **options)[0]
        return dgl.sampling.node2vec_random_walk(
            graph, starts, operation.p, operation.q, WALK_LENGTH
        )

    yield Route("DGL", applied(walk, narrow(case.starts(walks_per_seed))), count_steps)


def path_walks(case: Case) -> Routes:
    walk = functools.partial(
        dgl.sampling.random_walk, typed_graph(case, "csr"), metapath=WALKED_PATH
    )
    yield Route("DGL", applied(walk, narrow(case.starts())), lambda both: count_steps(both[0]))


def subgraph(case: Case) -> Routes:
    induce = functools.partial(sorted_rows(case.folder / "plain").subgraph, store_ids=False)
    yield Route("DGL", applied(induce, narrow(case.vertex_sets())), count_graph)


def induced(case: Case) -> Routes:
    sampler = dgl.dataloading.ShaDowKHopSampler(case.size.fanouts[:1])
    sample = functools.partial(sampler.sample, classic_graph(case.folder / "plain").formats("csc"))
    yield Route("DGL", applied(sample, seed_batches(case)), lambda batch: count_graph(batch[-1]))


def aggregate(case: Case) -> Routes:
    bolt = gb.fused_csc_sampling_graph(*columns_in(case.folder / "plain"))
    features, everyone = load(case.folder, "x"), torch.tensor([-1])

    def mean(seeds: Any) -> Any:
        # The sources keep their numbers, so that no row is copied.
        lists = bolt.sample_neighbors(seeds, everyone).sampled_csc
        columns = "csc", (lists.indptr, lists.indices, NO_IDS)
        return dgl.ops.copy_u_mean(dgl.create_block(columns, len(features), len(seeds)), features)

    yield Route("DGL", applied(mean, seed_batches(case)), count_rows)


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
