"""What both loaders' seeds have in common."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, Protocol

from khop import _core
from khop._arrays import Array
from khop._times import as_times
from khop.graph import Graph

# As `Lender` in lending.h gives it.
Lent = dict[str, Any]


@dataclass(frozen=True)
class Trees:
    """Whether the seeds grow apart, and at which times."""

    disjoint: bool
    # As the user gave them.
    times: object
    # Where none are given, the stored ones apply.
    wants_times: bool

    @property
    def is_timed(self) -> bool:
        return self.wants_times or self.times is not None

    def for_seeds(self, graph: Graph, count: int) -> tuple[_core.Separation, str]:
        """With what the times add to the seeds' digest."""
        if self.times is None:
            mark = "/own times" if self.wants_times else ""
            return _core.Separation(self.disjoint, self.wants_times, None), mark
        times = as_times(graph._core, self.times, count)
        return _core.Separation(self.disjoint, False, times), f"/{digest_of(times)}"


class Inputs(Protocol):
    # The loader's argument that gave them.
    argument: str
    seeds: _core.Inputs
    # Equal where the seeds, their times and their order are.
    digest: str
    # The numbers of the seeds' vertex types.
    types: tuple[int, ...]
    # If so, batches are `HeteroData` even in a plain graph.
    names_type: bool
    # Of each pair.
    negatives: int
    triplets: bool

    def attributes(self, lent: Lent) -> dict[str, Any]:
        """What a batch says about its seeds."""

    def place(self, attributes: dict[str, Any], batch: Any) -> None:
        """Puts those into their stores of a `HeteroData`."""


def digest_of(values: Array | list[str]) -> str:
    content = json.dumps(values).encode() if isinstance(values, list) else values.data
    return hashlib.sha256(content).hexdigest()[:16]
