"""The compiled module's arrays as PyG's batches, or as blocks."""

import itertools
from typing import Any

from khop._arrays import Array, to_tensors
from khop._inputs import Inputs, Lent
from khop.blocks import Block, Blocks
from khop.schema import Schema


def to_blocks(lent: Lent, of_seeds: dict[str, Any], is_normalized: bool) -> Blocks:
    ((arrays, counts),) = lent["vertices"]
    _, *reached = itertools.accumulate(counts)
    blocks = [
        Block(num_sources=sources, is_normalized=is_normalized, **to_tensors(edges))
        for (edges, _), sources in zip(lent["edges"], reached, strict=True)
    ]
    of_seeds.setdefault("input_id", None)
    return Blocks(blocks[::-1], **of_seeds, **to_tensors(arrays))


def _vertex_attributes(arrays: dict[str, Array], counts: list[int]) -> dict[str, Any]:
    attributes = {**to_tensors(arrays), "num_sampled_nodes": counts}
    return attributes if "x" in arrays else attributes | {"num_nodes": sum(counts)}


def to_pyg(
    lent: Lent, of_seeds: dict[str, Any], schema: Schema, inputs: Inputs, has_hops: bool
) -> Any:
    from torch_geometric.data import Data, HeteroData

    vertices = list(itertools.starmap(_vertex_attributes, lent["vertices"]))
    edges = [
        to_tensors(arrays) | ({"num_sampled_edges": counts} if has_hops else {})
        for arrays, counts in lent["edges"]
    ]
    if len(vertices) == len(edges) == 1 and not inputs.names_type:
        data = Data()
        # Quicker than keywords, which shows on small batches.
        data.stores[0].update(vertices[0] | edges[0] | of_seeds)
        return data
    batch = HeteroData(loss_weight=of_seeds.pop("loss_weight"))
    for name, attributes in zip(schema.node_types, vertices, strict=True):
        batch[name].update(attributes)
    for triple, attributes in zip(schema.triples, edges, strict=True):
        batch[triple].update(attributes)
    inputs.place(of_seeds, batch)
    return batch
