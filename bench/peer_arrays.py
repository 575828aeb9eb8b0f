"""A folder of arrays, as the peers want it. Runs in a peer's environment."""

from pathlib import Path
from typing import Any

import numpy as np
import torch


def load(arrays: Path, name: str) -> Any:
    return torch.from_numpy(np.load(arrays / f"{name}.npy"))


def load_columns(arrays: Path) -> tuple[Any, Any]:
    """The offsets and sources of the undirected graph, in the 32 bits that suit peers best."""
    first, second = np.load(arrays / "edge_index.npy")
    count = len(np.load(arrays / "y.npy", mmap_mode="r"))
    pairs = np.concatenate((first * count + second, second * count + first))
    pairs.sort()
    offsets = np.searchsorted(pairs, np.arange(count + 1) * count)
    return torch.from_numpy(offsets.astype(np.int32)), torch.from_numpy(
        (pairs % count).astype(np.int32)
    )
