"""Small graphs whose content the tests know without asking khop."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Tables:
    ids: np.ndarray
    features: np.ndarray
    labels: np.ndarray
    splits: np.ndarray
    # Rows of the vertices, sources first.
    edges: np.ndarray

    def write_csv(self, folder):
        folder.mkdir(exist_ok=True)
        names = [f"f{i}" for i in range(self.features.shape[1])]
        nodes = [["id", "label", "split", *names]]
        rows = zip(self.ids, self.labels, self.splits, self.features, strict=True)
        nodes += [[*start, *features] for *start, features in rows]
        edges = [["src", "dst"], *self.ids[self.edges.T]]
        for name, table in (("nodes.csv", nodes), ("edges.csv", edges)):
            (folder / name).write_text("".join(",".join(map(str, row)) + "\n" for row in table))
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
