"""The compiled module's arrays as PyG's batches, or as blocks."""

import itertools
from typing import Any

from khop._arrays import Array, to_torch
from khop._input_nodes import InputNodes
from khop.blocks import Block, Blocks
from khop.schema import Schema

# As `Lender` in lending.h gives it.
Lent = dict[str, Any]


def _tensors(arrays: dict[str, Array]) -> dict[str, Any]:
    return {name: to_torch(values) for name, values in arrays.items()}


def to_blocks(lent: Lent, of_seeds: dict[str, Any], is_normalized: bool) -> Blocks:
    ((arrays, counts),) = lent["vertices"]
    _, *reached = itertools.accumulate(counts)
    blocks = [
        Block(num_sources=sources, is_normalized=is_normalized, **_tensors(edges))
        for (edges, _), sources in zip(lent["edges"], reached, strict=True)
    ]
    return Blocks(blocks[::-1], **of_seeds, **_tensors(arrays))


def _vertex_attributes(arrays: dict[str, Array], counts: list[int]) -> dict[str, Any]:
    attributes = {**_tensors(arrays), "num_sampled_nodes": counts}
    return attributes if "x" in arrays else attributes | {"num_nodes": sum(counts)}


def _edge_attributes(arrays: dict[str, Array], counts: list[int]) -> dict[str, Any]:
    return {**_tensors(arrays), "num_sampled_edges": counts}


def to_pyg(lent: Lent, of_seeds: dict[str, Any], schema: Schema, inputs: InputNodes) -> Any:
    from torch_geometric.data import Data, HeteroData

    vertices = list(itertools.starmap(_vertex_attributes, lent["vertices"]))
    edges = list(itertools.starmap(_edge_attributes, lent["edges"]))
    if len(vertices) == len(edges) == 1 and not inputs.names_type:
        data = Data()
        # Quicker than keywords, which shows on small batches.
        data.stores[0].update(vertices[0] | edges[0] | of_seeds)
        return data
    batch = HeteroData(loss_weight=of_seeds.pop("loss_weight"))
    vertices[inputs.type_number] |= of_seeds
    for name, attributes in zip(schema.node_types, vertices, strict=True):
        batch[name].update(attributes)
    for triple, attributes in zip(schema.triples, edges, strict=True):
        batch[triple].update(attributes)
    return batch
