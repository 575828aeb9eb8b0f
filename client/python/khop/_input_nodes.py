"""A loader's `input_nodes` as seeds."""

from typing import Any

import numpy as np

from khop import _core
from khop._arrays import Array, as_vector, to_tensors
from khop._inputs import Lent, Trees, digest_of
from khop.graph import Graph


class InputNodes:
    argument = "input_nodes"
    negatives, triplets = 0, False

    def __init__(self, graph: Graph, given: object, shuffle: bool, trees: Trees) -> None:
        node_type, given = _take_apart(graph, given)
        number = graph._type_number(node_type)
        self._type_name, self.names_type = [*graph.schema.node_types][number], node_type is not None
        self.types: tuple[int, ...] = (number,)
        # As in PyG, `input_id` counts along a list, and otherwise it is the id.
        self._is_list = False
        if given is None or isinstance(given, str):
            split = "val" if given == "valid" else given
            count = 0 if trees.times is None else len(graph._core.members(number, split))
            separation, of_times = trees.for_seeds(graph, count)
            in_id_order = not shuffle or trees.times is not None
            self.seeds = _core.Inputs.of_split(graph._core, number, split, in_id_order, separation)
            self.digest = f"{number}/{split}{of_times}"
            return
        vector = as_vector(given)
        self._is_list = vector.dtype != bool
        if not self._is_list and hasattr(given, "iloc"):
            raise ValueError("a frame's rows need not be in the order of the ids; pass `ids[mask]`")
        ids = graph._to_core(number, vector if self._is_list else _ids_in(vector, graph, node_type))
        separation, of_times = trees.for_seeds(graph, len(ids))
        self.seeds = _core.Inputs.of_ids(graph._core, number, ids, separation)
        self.digest = f"{number}/{digest_of(ids)}{of_times}"

    def attributes(self, lent: Lent) -> dict[str, Any]:
        arrays = lent["seeds"]
        if not self._is_list:
            input_id = arrays["input_id"]
            input_id[:] = lent["vertices"][self.types[0]][0]["n_id"][: len(input_id)]
        return to_tensors(arrays)

    def place(self, attributes: dict[str, Any], batch: Any) -> None:
        batch[self._type_name].update(attributes)


def _take_apart(graph: Graph, given: object) -> tuple[str | None, object]:
    types = graph.schema.node_types
    match given:
        case tuple([str(name), nodes]) if name in types:
            return name, nodes
    if isinstance(given, str) and given in types:
        return given, None
    if len(types) > 1:
        raise ValueError(f"`input_nodes` is (type, nodes), with a type out of {', '.join(types)}")
    return None, given


def _ids_in(mask: Array, graph: Graph, node_type: str | None) -> Array:
    if graph._type(graph._type_number(node_type)).text_ids:
        raise ValueError("a mask needs integer ids; pass the text ids that it selects")
    ids = graph.ids(node_type)
    if len(mask) != len(ids):
        raise ValueError(f"the mask has {len(mask)} entries for {len(ids)} vertices")
    if not np.array_equal(ids, np.arange(len(ids))):
        raise ValueError(f"a mask needs the ids 0 to {len(ids) - 1}; pass the ids that it selects")
    return np.flatnonzero(mask)
