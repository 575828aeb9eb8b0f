"""Synthetic graphs, as folders of arrays that `khop import` and the peers both read.

A graph is a two-level block model. Each vertex has a heavy-tailed weight, a community (its label)
and a group within that. An edge picks one end by weight, and the other by weight from the same
group, the same community or the whole graph. Ids are shuffled, and each edge is listed once.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]

AT_ONCE = 4_000_000
CLASSES = 47
GROUP_SIZE = 1_000
WITHIN_GROUP = 0.50
WITHIN_COMMUNITY = 0.31


@dataclass(frozen=True)
class Shape:
    """By default that of ogbn-products."""

    vertices: int = 2_449_029
    edges: int = 61_859_140
    features: int = 100
    # Neighbours of one further hub.
    hub: int = 0
    seed: int = 0


PRODUCTS = Shape()
SHAPES = {
    "products": PRODUCTS,
    "products-small": Shape(244_903, 6_185_914),
    "products-10x": Shape(24_490_290, 618_591_400, features=4),
    "other-seed": Shape(1_224_514, 30_929_570, seed=1),
    "sparse": Shape(4_000_000, 6_000_000, seed=2),
    "hub": Shape(1_500_000, 7_500_000, hub=1_000_000, seed=3),
    "wide": Shape(244_903, 6_185_914, features=1000, seed=4),
    "citations": Shape(2_708, 5_278, features=1433, seed=5),
    "sparse-10m": Shape(10_000_000, 15_000_000, features=4),
    "sparse-100m": Shape(100_000_000, 150_000_000, features=4),
}


def draw_weights(random: np.random.Generator, shape: Shape) -> Ints:
    """Roughly the expected degrees: log-normal, under a power law for the top thousandth."""
    weights = np.sort(random.lognormal(0.0, 1.1, shape.vertices))[::-1]
    weights *= 2 * shape.edges / shape.vertices / weights.mean()
    density = (shape.edges / shape.vertices) / (PRODUCTS.edges / PRODUCTS.vertices)
    ranks = np.arange(1, shape.vertices // 1000 + 1)
    hubs = 37_000 * density * (shape.vertices / PRODUCTS.vertices / ranks) ** 0.42
    weights[: len(hubs)] = np.maximum(weights[: len(hubs)], hubs)
    return random.permutation(np.ceil(weights).astype(np.int64))


class Blocks:
    """Vertices laid out group by group, each with a stub for every unit of its weight."""

    def __init__(self, random: np.random.Generator, weights: Ints) -> None:
        count = len(weights)
        shares = 1.0 / np.arange(2, CLASSES + 2)
        self.sizes = 1 + random.multinomial(count - CLASSES, shares / shares.sum())
        communities = np.concatenate(([0], np.cumsum(self.sizes)))
        groups = np.union1d(communities, random.integers(0, count, count // GROUP_SIZE))
        first_stubs = np.concatenate(([0], np.cumsum(weights)))
        self.owners = np.repeat(np.arange(count, dtype=np.int32), weights)
        self.scopes = [first_stubs[groups], first_stubs[communities]]

    def draw(self, random: np.random.Generator, count: int) -> NDArray[np.int32]:
        stubs = np.sort(random.integers(0, len(self.owners), count))
        reach = random.random(count)
        chosen = [reach < WITHIN_GROUP, reach < WITHIN_GROUP + WITHIN_COMMUNITY]
        ends = [(bounds, np.searchsorted(bounds, stubs, side="right")) for bounds in self.scopes]
        low = np.select(chosen, [bounds[end - 1] for bounds, end in ends], 0)
        high = np.select(chosen, [bounds[end] for bounds, end in ends], len(self.owners))
        return self.owners.take(np.stack((stubs, random.integers(low, high))))


def draw_edges(random: np.random.Generator, blocks: Blocks, ids: Ints, shape: Shape) -> Ints:
    """Enough distinct pairs, each as `lower id * vertices + higher id`. A hub has the id 0."""
    pairs: Ints = np.empty(0, np.int64)
    while len(pairs) < shape.edges:
        parts = [pairs]
        wanted = int(1.2 * (shape.edges - len(pairs))) + 1000
        for start in range(0, wanted, AT_ONCE):
            ends = ids[blocks.draw(random, min(AT_ONCE, wanted - start))]
            low, high = ends.min(0), ends.max(0)
            parts.append((low * len(ids) + high)[(low != high) & (low >= min(shape.hub, 1))])
        pairs = np.concatenate(parts)
        del parts
        pairs.sort()
        pairs = pairs[np.concatenate(([True], pairs[1:] != pairs[:-1]))]
    return pairs


def save_edges(path: Path, pairs: Ints, shape: Shape) -> None:
    """Takes `shape.edges` of the pairs at even steps, and adds the hub's."""
    ends = np.lib.format.open_memmap(path, "w+", np.int64, (2, shape.edges + shape.hub))
    for start in range(0, shape.edges, AT_ONCE):
        places = np.arange(start, min(start + AT_ONCE, shape.edges))
        ends[:, start : start + len(places)] = np.divmod(
            pairs[places * len(pairs) // shape.edges], shape.vertices
        )
    ends[1, shape.edges :] = np.arange(1, shape.hub + 1)


def generate(shape: Shape, folder: Path) -> None:
    random = np.random.default_rng(shape.seed)
    blocks = Blocks(random, draw_weights(random, shape))
    ids = random.permutation(shape.vertices)
    labels = np.empty(shape.vertices, np.int64)
    labels[ids] = np.repeat(np.arange(CLASSES), blocks.sizes)
    folder.mkdir(parents=True, exist_ok=True)
    save_edges(folder / "edge_index.npy", draw_edges(random, blocks, ids, shape), shape)
    centres = 0.22 * random.standard_normal((CLASSES, shape.features), np.float32)
    noise = random.standard_normal((shape.vertices, shape.features), np.float32)
    np.save(folder / "x.npy", noise + centres[labels])
    np.save(folder / "y.npy", labels)
    cuts = [round(shape.vertices * share) for share in (0.08, 0.10)]
    splits = np.split(random.permutation(shape.vertices), cuts)
    for name, members in zip(("train", "valid", "test"), splits, strict=True):
        np.save(folder / f"{name}_idx.npy", np.sort(members))


def arrays_of(name: str, work: Path) -> Path:
    folder = work / "arrays" / name
    # This file is written last.
    if not (folder / "test_idx.npy").exists():
        generate(SHAPES[name], folder)
    return folder


def split_size(arrays: Path, split: str) -> int:
    return len(np.load(arrays / f"{split}_idx.npy", mmap_mode="r"))


def without_test_split(arrays: Path) -> Path:
    """A folder beside it, of links to its other files."""
    folder = arrays.with_name(f"{arrays.name}-no-test")
    folder.mkdir(exist_ok=True)
    for path in arrays.glob("*.npy"):
        link = folder / path.name
        if path.stem != "test_idx" and not link.exists():
            link.symlink_to(Path("..", arrays.name, path.name))
    return folder
