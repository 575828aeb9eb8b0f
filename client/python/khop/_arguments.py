"""Users' names for types and ways of sampling, as the compiled module's values."""

import enum
from collections.abc import Collection, Iterable
from typing import Literal, TypeVar

from khop import _core
from khop.schema import Schema

Strategy = Literal["uniform", "weight", "in_degree", "top_k", "latest", "labor"]
Direction = Literal["in", "out"]
# A relation's name, or PyG's triple.
EdgeName = str | tuple[str, str, str]

_Choice = TypeVar("_Choice", bound=enum.Enum)


def as_choice(argument: str, name: str, choices: type[_Choice]) -> _Choice:
    if not isinstance(name, str) or name not in choices.__members__:
        *others, last = map(repr, choices.__members__)
        raise ValueError(f"`{argument}` is {', '.join(others)} or {last}, not {name!r}")
    return choices[name]


def as_strategy(strategy: Strategy) -> _core.Strategy:
    return as_choice("strategy", strategy, _core.Strategy)


def as_direction(direction: Direction) -> _core.Direction:
    if direction not in ("in", "out"):
        raise ValueError(f"`direction` is 'in' or 'out', not {direction!r}")
    return _core.Direction.incoming if direction == "in" else _core.Direction.outgoing


def _place_of(name: object, names: Collection[object], argument: str) -> int:
    if name is None and len(names) > 1:
        raise ValueError(f"name one `{argument}` of {', '.join(map(str, names))}")
    if name is not None and name not in names:
        raise KeyError(f"the graph has no {argument} {name}; it has {', '.join(map(str, names))}")
    return 0 if name is None else list(names).index(name)


def type_number(schema: Schema, node_type: str | None) -> int:
    return _place_of(node_type, schema.node_types, "node_type")


def relation_number(schema: Schema, edge_type: EdgeName | None) -> int:
    if isinstance(edge_type, tuple | list):
        return _place_of(tuple(edge_type), schema.triples, "edge_type")
    return _place_of(edge_type, schema.edge_types, "edge_type")


def end_types(schema: Schema, relation: int) -> tuple[int, int]:
    """The numbers of its sources' and its destinations' type."""
    source, _, destination = schema.triples[relation]
    return type_number(schema, source), type_number(schema, destination)


def as_path(schema: Schema, metapath: Iterable[EdgeName] | None) -> list[int]:
    """The relations' numbers, or none."""
    if metapath is None:
        return []
    path = [] if isinstance(metapath, str) else [relation_number(schema, each) for each in metapath]
    if not path:
        raise ValueError("`metapath` is a list with an edge type for each hop")
    return path
