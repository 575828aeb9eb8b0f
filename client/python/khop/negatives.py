"""How to draw pairs that stand for absent edges."""

import dataclasses
import numbers
from collections.abc import Mapping
from typing import Any, Literal

from khop import _core
from khop._arguments import as_choice
from khop._arrays import as_count

Odds = Literal["uniform", "degree", "weight"]


@dataclasses.dataclass(frozen=True)
class NegativeSampling:
    """A negative keeps its pair's source, and has a destination drawn from the whole graph.

    Args:
        mode: "binary" appends them to `edge_label_index`, and "triplet" gives `dst_neg_index`.
        amount: How many each pair gets.
        by: What a vertex's chance is in proportion to: nothing, its incoming edges in the
            relation, or its stored weight.
        strict: Never draws the source, its target, or a vertex to which it has an edge.
    """

    mode: Literal["binary", "triplet"] = "binary"
    amount: int = 1
    by: Odds = "uniform"
    strict: bool = False

    def __post_init__(self) -> None:
        if self.mode not in ("binary", "triplet"):
            raise ValueError(f"`mode` is 'binary' or 'triplet', not {self.mode!r}")
        amount: Any = self.amount
        if isinstance(amount, numbers.Real) and not isinstance(amount, numbers.Integral):
            if not float(amount).is_integer():
                raise ValueError(f"each pair gets a whole number of negatives, not {amount}")
            amount = int(float(amount))
        object.__setattr__(self, "amount", as_count("amount", amount, 1))
        self._options(self.amount)

    def _options(self, count: int) -> _core.NegativeOptions:
        return negative_options(count, self.by, self.strict)


def negative_options(count: int, by: Odds, strict: bool) -> _core.NegativeOptions:
    return _core.NegativeOptions(count, as_choice("by", by, _core.NegativeOdds), bool(strict))


def as_negative_sampling(given: Any, ratio: float | None) -> NegativeSampling | None:
    """Takes PyG's forms too: its object, a mode, or the arguments as a dict or a tuple."""
    if ratio:
        if given is not None:
            raise ValueError("give `neg_sampling` or `neg_sampling_ratio`, not both")
        given = {"amount": ratio}
    if given is None or isinstance(given, NegativeSampling):
        return given
    if isinstance(given, str | tuple):
        return NegativeSampling(*((given,) if isinstance(given, str) else given))
    if not isinstance(given, Mapping) and not hasattr(given, "mode"):
        raise TypeError(f"`neg_sampling` is a khop.NegativeSampling, not {given!r}")
    arguments = dict(given if isinstance(given, Mapping) else vars(given))
    for name in ("src_weight", "dst_weight"):
        if arguments.pop(name, None) is not None:
            raise NotImplementedError(
                f"khop takes no `{name}`; import the vertices with weights, and pass by='weight'"
            )
    mode = arguments.pop("mode", "binary")
    return NegativeSampling(getattr(mode, "value", mode), **arguments)
