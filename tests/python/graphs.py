"""Small graphs whose content the tests know without asking khop."""

import csv
from dataclasses import dataclass, replace

import numpy as np
from support import khop


@dataclass
class Tables:
    ids: np.ndarray
    features: np.ndarray
    labels: np.ndarray
    splits: np.ndarray
    # Rows of the vertices, sources first.
    edges: np.ndarray
    weights: np.ndarray | None = None

    def outputs(self):
        return self.labels.shape[1] if self.labels.ndim == 2 else len(set(self.labels) - {""})

    def imported(self, folder, *flags):
        """Several labels or real ones are a column each, and NaN is none."""
        khop(
            "import", self.write_csv(folder), *self.label_flags(), *flags, "--out", folder / "graph"
        )
        return folder / "graph"

    def label_names(self):
        return ["label"] if self.labels.ndim == 1 else [f"y{i}" for i in range(self.outputs())]

    def label_flags(self):
        return ["--label", ",".join(self.label_names())] * (self.labels.ndim == 2)

    def write_csv(self, folder):
        folder.mkdir(exist_ok=True)
        names = [f"f{i}" for i in range(self.features.shape[1])]
        nodes = [["id", "split", *self.label_names(), *names]]
        labels = self.labels.reshape(len(self.ids), -1)
        rows = zip(self.ids, self.splits, labels, self.features, strict=True)
        nodes += [[id_, split, *own, *features] for id_, split, own, features in rows]
        edges = [["src", "dst"], *self.ids[self.edges.T]]
        if self.weights is not None:
            weights = ["weight", *self.weights]
            edges = [[*edge, weight] for edge, weight in zip(edges, weights, strict=True)]
        for name, table in (("nodes.csv", nodes), ("edges.csv", edges)):
            with (folder / name).open("w", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(map(str, row) for row in table)
        return folder

    def rows_of(self, ids):
        rows = {id_: row for row, id_ in enumerate(self.ids)}
        return [rows[id_] for id_ in ids]

    def edge_ids(self):
        return sorted(self.ids[self.edges.T].tolist())


def awkward_tables(size=150, seed=0):
    """Directed, with hubs, self-loops, parallel edges, isolated vertices and sparse ids."""
    random = np.random.default_rng(seed)
    linked = size - 10
    edges = (linked * random.random((2, 8 * size)) ** 2).astype(np.int64)
    loops = np.tile(np.arange(0, linked + 3, 7), (2, 1))
    return Tables(
        ids=random.permutation(size) * 1_000_003 - 5_000_015,
        features=random.standard_normal((size, 6), dtype=np.float32),
        labels=np.arange(size) % 4,
        splits=np.resize(["train", "train", "val", "train", "test"], size),
        edges=np.hstack([edges, loops, loops[:, :3]]),
    )


def with_weights(tables):
    """Some are zero. A vertex's loops weigh alike, since PyG keeps an arbitrary one."""
    random = np.random.default_rng(1)
    sources, destinations = tables.edges
    weights = np.maximum(0, 3 * random.random(len(sources)) - 0.5)
    loops = sources == destinations
    return replace(tables, weights=np.where(loops, sources % 3, weights).astype(np.float32))


def with_labels(tables, task):
    """They follow from the features and noise, and a few are missing."""
    random = np.random.default_rng(2)
    signal = tables.features[:, :3] + random.standard_normal((len(tables.ids), 3))
    if task == "two-class":
        return replace(tables, labels=(signal[:, 0] > 1).astype(int))
    if task == "single-label":
        return replace(tables, labels=signal.argmax(1))
    labels = (signal > 0.5).astype(float) if task == "multi-label" else 5e4 * signal + 3e5
    labels[::11] = np.nan
    return replace(tables, labels=labels)
