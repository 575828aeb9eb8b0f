"""Between what users hand in and what the compiled module takes and gives."""

import operator
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, TypeGuard

import numpy as np
from numpy.typing import NDArray

from khop import _core

if TYPE_CHECKING:
    import torch

Array = NDArray[Any]
Layout = Literal["subgraph", "blocks"]

# The compiled module gives bfloat16 as these, and nothing else.
_BFLOAT16_BITS = np.dtype(np.uint16)


def is_tensor(values: object) -> "TypeGuard[torch.Tensor]":
    return "torch" in sys.modules and isinstance(values, sys.modules["torch"].Tensor)


def as_vector(values: object) -> Array:
    if is_tensor(values):
        vector = values.numpy(force=True)
    elif isinstance(values, list | tuple) and any(isinstance(each, str) for each in values[:1]):
        # NumPy's own strings would lose trailing NULs, and all be as long as the longest.
        vector = np.array(values, object)
    else:
        vector = np.asarray(values)
    if vector.ndim != 1:
        found = f"the shape {vector.shape}" if vector.ndim else f"one {type(values).__name__}"
        raise ValueError(f"ids come as a list or an array with one axis, not {found}")
    return vector


def as_integers(vector: Array) -> NDArray[np.int64]:
    if vector.dtype == object and all(isinstance(each, int | np.integer) for each in vector):
        return np.array(vector.tolist(), np.int64)
    if vector.size and vector.dtype.kind not in "iu":
        raise TypeError(f"these ids are integers, not {type(vector[:1].tolist()[0]).__name__}")
    if vector.dtype == np.uint64 and (vector >> 63).any():
        raise OverflowError(f"the id {vector.max()} does not fit 64 bits with a sign")
    return np.ascontiguousarray(vector, np.int64)


def as_texts(vector: Array) -> list[str]:
    texts: list[str] = vector.tolist()
    if not all(isinstance(each, str) for each in texts):
        raise TypeError("these ids are text; `graph.text_ids(n_id)` gives those of a batch")
    return texts


def as_count(name: str, value: int, least: int = 0) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"`{name}` is an integer, not {value!r}")
    if not least <= operator.index(value) < 2**63:
        raise ValueError(f"`{name}` must be at least {least} and below 2**63, not {value}")
    return operator.index(value)


def as_fanouts(num_neighbors: Iterable[int]) -> list[int]:
    if isinstance(num_neighbors, dict | str) or not isinstance(num_neighbors, Iterable):
        raise TypeError("`num_neighbors` is a list with a count for each hop, such as [15, 10]")
    return [as_count("num_neighbors", each, -1) for each in num_neighbors]


def as_layout(layout: Layout) -> _core.Layout:
    if layout not in ("subgraph", "blocks"):
        raise ValueError(f"`layout` is 'subgraph' or 'blocks', not {layout!r}")
    return _core.Layout[layout]


def to_numpy(stored: Array) -> Array:
    """NumPy has no bfloat16, which is the upper half of a float32."""
    if stored.dtype != _BFLOAT16_BITS:
        return stored
    return (stored.astype(np.uint32) << 16).view(np.float32)


def to_torch(stored: Array) -> "torch.Tensor":
    import torch

    if stored.dtype != _BFLOAT16_BITS:
        return torch.from_numpy(stored)
    return torch.from_numpy(stored.view(np.int16)).view(torch.bfloat16)


def to_tensors(arrays: dict[str, Array]) -> dict[str, Any]:
    return {name: to_torch(values) for name, values in arrays.items()}
