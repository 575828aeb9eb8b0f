"""The graphs of the table `samplers`, as the peers' arrays and as khop's stored graphs.

`plain` is a generated graph, undirected, with weights and times. `directed` has each of its edges
in one direction, and `typed` divides its vertices into users and items.
"""

from pathlib import Path
from typing import Any

import graphs
import numpy as np
from graphs import Ints
from sampler_work import FIRST_TIME, RELATIONS, TIME_SPAN, TYPES

import khop

MOST_SEEDS = 200_000


def lots_of(first: Ints, second: Ints) -> Ints:
    """31 random bits for each edge, the same in both of its directions."""
    mixed = np.minimum(first, second) << 32 | np.maximum(first, second)
    for factor in (0x2545F4914F6CDD1D, 0x5851F42D4C957F2D):
        mixed *= factor
        mixed ^= mixed >> 32 & 0xFFFFFFFF
    return np.asarray(mixed >> 16 & 0x7FFFFFFF)


def weights_of(first: Ints, second: Ints) -> Any:
    """Exponentially distributed."""
    return (-np.log((lots_of(first, second) + 0.5) / 2**31)).astype(np.float32)


def times_of(first: Ints, second: Ints) -> Ints:
    return FIRST_TIME + lots_of(first, second) % TIME_SPAN


def directed_edges(edges: Ints) -> Ints:
    return np.where(lots_of(*edges) % 2 == 0, edges, edges[::-1])


def typed_edges(edges: Ints, relation: tuple[str, str, str]) -> Ints:
    """Each once, also within a type."""
    source, destination = TYPES.index(relation[0]), TYPES.index(relation[2])
    ways = [edges] if source == destination else [edges, edges[::-1]]
    return (
        np.hstack([way[:, (way[0] % 2 == source) & (way[1] % 2 == destination)] for way in ways])
        // 2
    )


def both_ways(edges: Ints) -> Ints:
    return np.hstack((edges, edges[::-1]))


def save_columns(folder: Path, edges: Ints, count: int, ranks: Ints | int = 0) -> Ints:
    """Saves `offsets` and `sources` by destination, rank and source. Gives the keys so sorted."""
    sources, destinations = edges
    stride, span = int(sources.max()) + 1, int(np.max(ranks)) + 1
    keys = (destinations * span + ranks) * stride + sources
    keys.sort()
    folder.mkdir(parents=True, exist_ok=True)
    offsets = np.searchsorted(keys, np.arange(count + 1) * span * stride)
    np.save(folder / "offsets.npy", offsets.astype(np.int32))
    np.save(folder / "sources.npy", (keys % stride).astype(np.int32))
    if span > 1:
        np.save(folder / "ranks.npy", (keys // stride % span).astype(np.int32))
    return np.asarray(keys)


def save_plain(folder: Path, edges: Ints, count: int) -> None:
    random = np.random.default_rng(0)
    seeds = random.permutation(count)[:MOST_SEEDS]
    np.save(folder / "seeds.npy", seeds)
    np.save(folder / "seed_times.npy", FIRST_TIME + random.integers(0, TIME_SPAN, len(seeds)))
    np.save(folder / "vertex_weights.npy", random.exponential(size=count).astype(np.float32))
    links = edges[:, random.choice(edges.shape[1], min(MOST_SEEDS, edges.shape[1]), replace=False)]
    np.save(folder / "links.npy", links)
    edges = both_ways(edges)
    stride = int(edges.max()) + 1
    save_columns(folder / "timed", edges, count, times_of(*edges) - FIRST_TIME)
    keys = save_columns(folder / "plain", edges, count)
    del edges
    # The ids that DGL gives to the links and to their reverses.
    np.save(folder / "link_ids.npy", np.searchsorted(keys, links[::-1] * stride + links))
    weights = [weights_of(*np.divmod(part, stride)) for part in np.array_split(keys, 64)]
    np.save(folder / "plain" / "weights.npy", np.concatenate(weights))


def type_counts(count: int) -> dict[str, int]:
    return dict(zip(TYPES, ((count + 1) // 2, count // 2), strict=True))


def save_typed(folder: Path, edges: Ints, count: int) -> None:
    counts = type_counts(count)
    users = np.random.default_rng(1).permutation(counts["user"])
    np.save(folder / "user_seeds.npy", users[:MOST_SEEDS])
    # GraphBolt numbers the types one after the other, and sorts each list by relation.
    first = {"user": 0, "item": counts["user"]}
    parts = []
    for relation in RELATIONS:
        source, name, destination = relation
        own = typed_edges(edges, relation)
        own = both_ways(own) if source == destination else own
        save_columns(folder / name, own, counts[destination])
        parts.append(own + np.array([[first[source]], [first[destination]]]))
    relations = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    save_columns(folder / "fused", np.hstack(parts), count, relations)


def save_for_peers(arrays: Path, folder: Path, variant: str) -> None:
    edges, count = np.load(arrays / "edge_index.npy"), vertex_count(arrays)
    if variant == "directed":
        # The peers are quickest at the incoming edges of the reversed graph.
        save_columns(folder / variant, directed_edges(edges)[::-1], count)
    else:
        {"plain": save_plain, "typed": save_typed}[variant](folder, edges, count)


def vertex_count(arrays: Path) -> int:
    return len(np.load(arrays / "y.npy", mmap_mode="r"))


def import_keywords(arrays: Path, folder: Path, variant: str) -> dict[str, Any]:
    edges, count = np.load(arrays / "edge_index.npy"), vertex_count(arrays)
    if variant == "directed":
        return {"edge_index": directed_edges(edges), "num_nodes": count, "outgoing": True}
    if variant == "typed":
        listed = [each for each in RELATIONS if not each[1].endswith("_reverse")]
        by_relation = {each: typed_edges(edges, each) for each in listed}
        return {"edge_index": by_relation, "num_nodes": type_counts(count), "undirected": True}
    return {
        "edges": arrays / "edge_index.npy",
        "edge_weight": weights_of(*edges),
        "edge_time": times_of(*edges),
        "x": arrays / "x.npy",
        "nodes": folder / "vertex_weights.npy",
        "id": "none",
        "node_weight": "#1",
        "undirected": True,
        "neighbor_degrees": True,
    }


def prepared(name: str, variant: str, work: Path) -> Path:
    """The folder that has the variant's arrays, and its stored graph as `VARIANT.khop`."""
    arrays, folder = graphs.arrays_of(name, work), work / "samplers" / name
    if not (done := folder / f"{variant}.complete").exists():
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / "x.npy").exists():
            (folder / "x.npy").symlink_to(arrays.resolve() / "x.npy")
        if variant == "directed":
            prepared(name, "plain", work)
        save_for_peers(arrays, folder, variant)
        done.touch()
    if not (graph := folder / f"{variant}.khop").exists():
        khop.import_graph(out=graph, **import_keywords(arrays, folder, variant))
    return folder
