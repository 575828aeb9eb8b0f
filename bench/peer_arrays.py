"""A folder of arrays, as the peers want it. Runs in a peer's environment."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sampler_work import FIRST_TIME, RELATIONS, Case


def load(arrays: Path, name: str) -> Any:
    return torch.from_numpy(np.load(arrays / f"{name}.npy"))


def load_columns(arrays: Path, self_loops: bool = False) -> tuple[Any, Any]:
    """The offsets and sources of the undirected graph, in the 32 bits that suit peers best."""
    first, second = np.load(arrays / "edge_index.npy")
    count = len(np.load(arrays / "y.npy", mmap_mode="r"))
    loops = np.arange(count if self_loops else 0) * (count + 1)
    pairs = np.concatenate((first * count + second, second * count + first, loops))
    pairs.sort()
    offsets = np.searchsorted(pairs, np.arange(count + 1) * count)
    return torch.from_numpy(offsets.astype(np.int32)), torch.from_numpy(
        (pairs % count).astype(np.int32)
    )


def load_edges(arrays: Path) -> Any:
    """PyG's `edge_index`, sorted by target."""
    offsets, sources = load_columns(arrays)
    return torch.stack((sources, torch.repeat_interleave(offsets.diff())))


def load_dgl_graph(arrays: Path, self_loops: bool = False) -> Any:
    import dgl

    offsets, sources = load_columns(arrays, self_loops)
    columns = (offsets, sources, torch.empty(0, dtype=torch.int32))
    return dgl.graph(("csc", columns), num_nodes=len(offsets) - 1).formats("csc")


@functools.lru_cache(len(RELATIONS))
def columns_in(folder: Path) -> tuple[Any, Any]:
    """The offsets and sources that `sampler_graphs` has prepared."""
    return load(folder, "offsets"), load(folder, "sources")


def edge_times(folder: Path) -> Any:
    return load(folder / "timed", "ranks").long().add_(FIRST_TIME)


def edge_weights(case: Case) -> Any:
    """What the operation draws edges by, if anything."""
    folder = case.folder / "plain"
    if case.operation.by == "in_degree":
        offsets, sources = columns_in(folder)
        return offsets.diff().float().index_select(0, sources)
    return load(folder, "weights") if case.operation.by in ("weight", "top_k") else None


def vertex_odds(case: Case) -> Any:
    """What the operation draws negatives by, if anything."""
    if case.operation.by == "degree":
        return columns_in(case.folder / "plain")[0].diff().float()
    return load(case.folder, "vertex_weights") if case.operation.by == "weight" else None
