"""How to sample around the seeds, as the compiled module's plan."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from khop import _core
from khop._arguments import (
    Direction,
    EdgeName,
    Strategy,
    as_direction,
    as_path,
    as_strategy,
    end_types,
    relation_number,
)
from khop._arrays import as_fanouts
from khop.schema import Schema

# A count for each hop, for all edge types or by edge type.
NumNeighbors = Iterable[int] | Mapping[Any, Iterable[int]]


@dataclass(frozen=True)
class Sampling:
    num_neighbors: NumNeighbors
    layout: _core.Layout
    strategy: Strategy
    replace: bool
    direction: Direction
    metapath: Sequence[EdgeName] | None
    induced: bool = False

    def start_type(self, schema: Schema) -> int | None:
        """That of the vertices which a meta-path starts from."""
        if not (path := as_path(schema, self.metapath)):
            return None
        source, destination = end_types(schema, path[0])
        return destination if self.direction == "in" else source

    def plan(self, core: _core.Graph, schema: Schema, seed_types: Sequence[int]) -> _core.Plan:
        plan = _core.Plan()
        plan.layout, plan.induced = self.layout, self.induced
        plan.strategy, plan.with_replacement = as_strategy(self.strategy), bool(self.replace)
        plan.direction = as_direction(self.direction)
        if isinstance(self.num_neighbors, Mapping):
            _add_fanouts(plan, schema, self.num_neighbors)
        else:
            plan.fanouts = as_fanouts(self.num_neighbors)
        if (start := self.start_type(schema)) is not None:
            seed_type = start if start in seed_types else seed_types[0]
            plan.follow_path(core, seed_type, as_path(schema, self.metapath))
        return plan


def _add_fanouts(plan: _core.Plan, schema: Schema, given: Mapping[Any, Iterable[int]]) -> None:
    missing = dict(enumerate(schema.triples))
    for edge_type, counts in given.items():
        relation = relation_number(schema, edge_type)
        plan.fanouts = as_fanouts(counts)
        plan.add_fanouts(relation, plan.fanouts)
        missing.pop(relation, None)
    for triple in missing.values():
        raise ValueError(f"`num_neighbors` lacks {triple}; give it zeros to leave it out")
