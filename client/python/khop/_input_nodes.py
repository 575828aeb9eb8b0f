"""A loader's `input_nodes` as seeds."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np

from khop import _core
from khop._arrays import Array, as_vector
from khop.graph import Graph


@dataclass(frozen=True)
class InputNodes:
    type_number: int
    names_type: bool
    seeds: _core.Seeds
    # Equal where the seeds and their order are.
    digest: str
    # As in PyG, `input_id` counts along a list, and otherwise it is the id.
    is_list: bool = False


def resolve(graph: Graph, given: object, shuffle: bool) -> InputNodes:
    types = graph.schema.node_types
    node_type = None
    if (
        isinstance(given, tuple)
        and len(given) == 2
        and isinstance(given[0], str)
        and given[0] in types
    ):
        node_type, given = given
    elif isinstance(given, str) and given in types:
        node_type, given = given, None
    elif len(types) > 1:
        raise ValueError(f"`input_nodes` is (type, nodes), with a type out of {', '.join(types)}")
    number = graph._type_number(node_type)
    if given is None or isinstance(given, str):
        split = "val" if given == "valid" else given
        seeds = graph._core.seeds_of_split(number, split, in_id_order=not shuffle)
        return InputNodes(number, node_type is not None, seeds, f"{number}/{split}")
    vector = as_vector(given)
    is_mask = vector.dtype == bool
    if is_mask and hasattr(given, "iloc"):
        raise ValueError("a frame's rows need not be in the order of the ids; pass `ids[mask]`")
    ids = graph._to_core(number, _ids_in(vector, graph, node_type) if is_mask else vector)
    digest = hashlib.sha256(json.dumps(ids).encode() if isinstance(ids, list) else ids.data)
    seeds = graph._core.seeds_of_ids(number, ids)
    return InputNodes(
        number,
        node_type is not None,
        seeds,
        f"{number}/{digest.hexdigest()[:16]}",
        is_list=not is_mask,
    )


def _ids_in(mask: Array, graph: Graph, node_type: str | None) -> Array:
    if graph._type(graph._type_number(node_type)).text_ids:
        raise ValueError("a mask needs integer ids; pass the text ids that it selects")
    ids = graph.ids(node_type)
    if len(mask) != len(ids):
        raise ValueError(f"the mask has {len(mask)} entries for {len(ids)} vertices")
    if not np.array_equal(ids, np.arange(len(ids))):
        raise ValueError(f"a mask needs the ids 0 to {len(ids) - 1}; pass the ids that it selects")
    return np.flatnonzero(mask)
