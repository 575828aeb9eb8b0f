"""What each side of the table `samplers` is asked to do, and how it is timed."""

import itertools
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

WINDOWS = 3
# Of the smallest counted batch, which the last timed one must reach.
LEAST_SHARE = 0.6
NEGATIVES = 10
FIRST_TIME, TIME_SPAN = 1_700_000_000, 1_000_000
WALKS_PER_SEED, WALK_LENGTH = 10, 20

# The typed graph. Its users are the even vertices, and its items the odd ones.
TYPES = ("user", "item")
BUYS, BOUGHT = ("user", "buys", "item"), ("item", "buys_reverse", "user")
FOLLOWS, RESEMBLES = ("user", "follows", "user"), ("item", "resembles", "item")
RELATIONS = (BUYS, BOUGHT, FOLLOWS, RESEMBLES)
# From users, against the edges for sampling and along them for walking.
SAMPLED_PATH = (BOUGHT, BUYS, FOLLOWS)
WALKED_PATH = (BUYS, BOUGHT) * (WALK_LENGTH // 2)


@dataclass(frozen=True)
class Size:
    graph: str
    batch_size: int
    fanouts: tuple[int, ...]
    seconds: float
    # The first batches, whose vertices and edges are counted.
    counted: int


SIZES = {
    "small": Size("citations", 32, (10, 10), seconds=0.45, counted=40),
    "large": Size("products", 1024, (15, 10, 5), seconds=1.5, counted=1),
}


@dataclass(frozen=True)
class Operation:
    title: str
    # Names the function that each side has for it.
    kind: str = "neighbours"
    variant: str = "plain"
    # What neighbours, negatives or steps are drawn by, in khop's words.
    by: str = "uniform"
    replace: bool = False
    timed: bool = False
    strict: bool = False
    p: float = 1
    q: float = 1
    restart: float = 0


OPERATIONS = {
    "uniform": Operation("Uniform"),
    "replace": Operation("Uniform, with replacement", replace=True),
    "weight": Operation("By weight", by="weight"),
    "weight-replace": Operation("By weight, with replacement", by="weight", replace=True),
    "in-degree": Operation("By in-degree, with replacement", by="in_degree", replace=True),
    "top-k": Operation("Top k", by="top_k"),
    "latest": Operation("Latest k", by="latest"),
    "labor": Operation("LABOR-0", by="labor"),
    "timed": Operation("Uniform, before each seed's time", timed=True),
    "timed-latest": Operation("Latest k, before each seed's time", by="latest", timed=True),
    "links": Operation("Links with negatives, targets dropped", "links"),
    "negatives": Operation("Negatives, uniform", "negatives"),
    "negatives-degree": Operation("Negatives by degree", "negatives", by="degree"),
    "negatives-weight": Operation("Negatives by weight", "negatives", by="weight"),
    "negatives-strict": Operation("Negatives, strict", "negatives", strict=True),
    "walks": Operation("Walks, uniform", "walks"),
    "walks-weight": Operation("Walks by weight", "walks", by="weight"),
    "node2vec": Operation("Walks, node2vec", "walks", p=0.5, q=2),
    "walks-restart": Operation("Walks with restart", "walks", restart=0.15),
    "subgraph": Operation("Subgraph of given vertices", "subgraph"),
    "induced": Operation("One hop, induced", "induced"),
    "aggregate": Operation("Mean of all neighbours' features", "aggregate"),
    "outgoing": Operation("Outgoing", variant="directed"),
    "relations": Operation("A fanout per relation", "relations", "typed"),
    "metapath": Operation("Meta-path", "metapath", "typed"),
    "walks-metapath": Operation("Walks along a meta-path", "path_walks", "typed"),
}


@dataclass(frozen=True)
class Route:
    """One side's way to do an operation."""

    name: str
    # Without end.
    batches: Iterator[Any]
    # The vertices and the edges of one of them.
    count: Callable[[Any], tuple[int, int]]
    # DGL's blocks sample every vertex again at each hop, and PyG's subgraph only the new ones.
    layout: str = "subgraph"


@dataclass(frozen=True)
class Case:
    """An operation on one of the folders that `sampler_graphs` prepares."""

    folder: Path
    size: Size
    operation: Operation

    def array(self, name: str) -> Any:
        return np.load(self.folder / f"{name}.npy")

    def split(self, rows: Any) -> list[Any]:
        step = self.size.batch_size
        return [rows[start : start + step] for start in range(0, len(rows) - step + 1, step)]

    def seeds(self) -> Any:
        """Shuffled already, so that all sides take the same batches."""
        return self.array("user_seeds" if self.operation.variant == "typed" else "seeds")

    def starts(self, walks_per_seed: float = WALKS_PER_SEED) -> list[Any]:
        walks = round(walks_per_seed * self.size.batch_size)
        return [np.resize(batch, walks) for batch in self.split(self.seeds())]

    def vertex_sets(self) -> list[Any]:
        """Each has a batch of seeds, and some of the neighbours of each."""
        offsets = self.array("plain/offsets")
        sources = np.load(self.folder / "plain/sources.npy", mmap_mode="r")
        most = self.size.fanouts[0]
        return [
            np.unique(
                np.concatenate(
                    [batch, *(sources[offsets[v] : offsets[v + 1]][:most] for v in batch)]
                )
            )
            for batch in self.split(self.seeds())[:64]
        ]

    def relation_fanouts(self) -> dict[tuple[str, str, str], list[int]]:
        """A third of each hop's goes to a vertex's own type, and the rest to the other."""
        thirds = [round(each / 3) for each in self.size.fanouts]
        rest = [each - third for each, third in zip(self.size.fanouts, thirds, strict=True)]
        return {each: thirds if each[0] == each[2] else rest for each in RELATIONS}

    def path(self) -> list[tuple[tuple[str, str, str], int]]:
        return list(zip(SAMPLED_PATH, self.size.fanouts, strict=False))


Routes = Iterator[Route]


def repeated(loader: Iterable[Any]) -> Iterator[Any]:
    return itertools.chain.from_iterable(itertools.repeat(loader))


def applied(function: Callable[[Any], Any], inputs: Iterable[Any]) -> Iterator[Any]:
    return map(function, itertools.cycle(inputs))


def count_data(batch: Any) -> tuple[int, int]:
    """Of PyG's `Data` or `HeteroData`."""
    vertices = sum(len(store["n_id"]) for store in batch.node_stores)
    return vertices, sum(store["edge_index"].shape[1] for store in batch.edge_stores)


def count_drawn(vertices: Any) -> tuple[int, int]:
    return np.asarray(vertices).size, 0


def count_steps(walks: Any) -> tuple[int, int]:
    """A walk that has ended is padded with -1."""
    return 0, int((walks[:, 1:] >= 0).sum())


def count_rows(rows: Any) -> tuple[int, int]:
    return len(rows), 0


def run_for(batches: Iterator[Any], seconds: float) -> tuple[float, Any]:
    """The batches a second, and the last batch."""
    start, count = time.perf_counter(), 0
    while True:
        batch = next(batches)
        count += 1
        if (elapsed := time.perf_counter() - start) >= seconds:
            return count / elapsed, batch


def measure(route: Route, size: Size, to_beat: float = 0) -> dict[str, Any]:
    """A route far behind the rate `to_beat` gets only one window."""
    window = size.seconds / WINDOWS
    start = time.perf_counter()
    counts = [route.count(next(route.batches)) for _ in range(size.counted)]
    # Counting is part of the warm-up.
    if (rest := window - (time.perf_counter() - start)) > 0:
        run_for(route.batches, rest)
    rates = []
    for _ in range(WINDOWS):
        rate, last = run_for(route.batches, window)
        rates.append(rate)
        if max(rates) < to_beat / 2 or (len(rates) > 1 and rate * size.seconds < 1):
            break
    if sum(route.count(last)) < LEAST_SHARE * min(map(sum, counts)):
        raise RuntimeError(f"{route.name}'s batches shrank from {counts[0]} to {route.count(last)}")
    vertices, edges = map(statistics.mean, zip(*counts, strict=True))
    names = {"route": route.name, "layout": route.layout}
    return names | {"rate": statistics.median(rates), "vertices": vertices, "edges": edges}


def use_one_core() -> None:
    """The same one on every side."""
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def answer(kinds: Iterable[Callable[[Case], Routes]]) -> None:
    """For each line `FOLDER, SIZE, OPERATION, LAYOUTS` in JSON, prints its routes' figures."""
    by_name: Mapping[str, Callable[[Case], Routes]] = {each.__name__: each for each in kinds}
    for line in sys.stdin:
        folder, size, name, layouts = json.loads(line)
        case = Case(Path(folder), SIZES[size], OPERATIONS[name])
        figures: list[dict[str, Any]] = []
        for route in by_name[case.operation.kind](case):
            if route.layout in layouts:
                rivals = (each["rate"] for each in figures if each["layout"] == route.layout)
                figures.append(measure(route, case.size, max(rivals, default=0)))
        print(json.dumps(figures), flush=True)
