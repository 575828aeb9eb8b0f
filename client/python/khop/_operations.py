"""A graph's walks and aggregation."""

import abc
import numbers
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from khop import _core
from khop._arguments import (
    Direction,
    EdgeName,
    Strategy,
    as_choice,
    as_direction,
    as_path,
    as_strategy,
    end_types,
    relation_number,
    type_number,
)
from khop._arrays import Array, as_count, is_tensor, to_torch
from khop._times import as_times
from khop.schema import Schema

if TYPE_CHECKING:
    from torch import Tensor


def _as_real(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"`{name}` is a number, not {value!r}")
    return float(value)


def _like(ids: object, array: Array) -> Any:
    return to_torch(array) if is_tensor(ids) and array.dtype != object else array


class Operations(abc.ABC):
    """A part of `Graph`. Results are tensors if the ids are a tensor, and otherwise arrays."""

    _core: _core.Graph
    schema: Schema

    @abc.abstractmethod
    def _to_core(self, number: int, ids: object) -> Array | list[str]: ...

    @abc.abstractmethod
    def _from_n_id(self, number: int, n_id: Array) -> Array: ...

    def random_walks(
        self,
        ids: "Array | Tensor | Sequence[int] | Sequence[str]",
        length: int,
        *,
        weighted: bool = False,
        p: float = 1,
        q: float = 1,
        restart: float = 0,
        metapath: Iterable[EdgeName] | None = None,
        direction: Direction = "out",
        seed: int = 0,
        node_type: str | None = None,
        first_position: int = 0,
    ) -> tuple[Any, Any]:
        """`walks, lengths`: a walk of `length` steps from each id, which may repeat.

        Walk i is `walks[i, : lengths[i]]`, from its start on. A dead end makes it short, and the
        rest of its row repeats its last id. Step j follows `metapath[j % len(metapath)]`, whose far
        end is the type of column j + 1. `p` and `q` are node2vec's, and `restart` is the chance
        that a step goes back to the start. For a slice of a batch, give its `first_position`.
        """
        path, way = as_path(self.schema, metapath), as_direction(direction)
        if path and node_type is None:
            number = self._near_type(path[0], direction)
        else:
            number = type_number(self.schema, node_type)
        options = _core.Graph.WalkOptions(
            length=as_count("length", length),
            type=number,
            path=path,
            direction=way,
            weighted=bool(weighted),
            p=_as_real("p", p),
            q=_as_real("q", q),
            restart=_as_real("restart", restart),
            seed=as_count("seed", seed),
            as_ids=True,
        )
        first = as_count("first_position", first_position)
        walks, lengths, types = self._core.walk(self._to_core(number, ids), options, first)
        described = list(self.schema.node_types.values())
        if any(described[each].text_ids for each in set(types)):
            walks = self._with_text_ids(walks, lengths, np.array(types))
        return _like(ids, walks), _like(ids, lengths)

    def aggregate(
        self,
        ids: "Array | Tensor | Sequence[int] | Sequence[str]",
        reduce: Literal["sum", "mean", "min", "max"] = "mean",
        *,
        num_neighbors: int = -1,
        strategy: Strategy = "uniform",
        replace: bool = False,
        direction: Direction = "in",
        times: object = None,
        edge_type: EdgeName | None = None,
        seed: int = 0,
    ) -> tuple[Any, Any]:
        """`values, counts`: each id's neighbours' features, reduced where they lie, as float32.

        The neighbours are those that `sample` gives for one hop, and `counts` says how many each id
        has. One that has none gets zeros.
        """
        relation = relation_number(self.schema, edge_type)
        options = _core.Graph.AggregateOptions(
            relation=relation,
            reduction=as_choice("reduce", reduce, _core.Graph.Reduction),
            fanout=as_count("num_neighbors", num_neighbors, -1),
            strategy=as_strategy(strategy),
            replace=bool(replace),
            direction=as_direction(direction),
            seed=as_count("seed", seed),
        )
        number = self._near_type(relation, direction)
        listed = self._to_core(number, ids)
        limits = None if times is None else as_times(self._core, times, len(listed))
        values, counts = self._core.aggregate(number, listed, options, limits)
        return _like(ids, values), _like(ids, counts)

    def _near_type(self, relation: int, direction: Direction) -> int:
        source, destination = end_types(self.schema, relation)
        return destination if direction == "in" else source

    def _with_text_ids(self, walks: Array, lengths: Array, types: Array) -> Array:
        # An entry past a walk's end has the type of that end.
        type_of = types[np.minimum(np.arange(len(types)), lengths[:, None] - 1)]
        named = np.empty(walks.shape, object)
        for number in np.unique(types).tolist():
            distinct, places = np.unique(walks[type_of == number], return_inverse=True)
            named[type_of == number] = self._from_n_id(number, distinct)[places]
        return named
