"""Times DGL's exact inference of all vertices, a layer at a time. Runs in DGL's environment."""

import sys
import time
from pathlib import Path
from typing import Any

import dgl
import torch
from peer_arrays import load, load_dgl_graph
from peer_models import Model
from workload import Recipe

# That of DGL's example for ogbn-products.
BATCH_SIZE = 4096


def in_batches(model: Model, layer: Any, graph: Any, rows: Any) -> Any:
    sampler = dgl.dataloading.MultiLayerFullNeighborSampler(1)
    outputs = None
    for seeds in graph.nodes().split(BATCH_SIZE):
        vertices, _, (block,) = sampler.sample_blocks(graph, seeds)
        part = model.through(layer, block, rows.index_select(0, vertices))
        if outputs is None:
            outputs = torch.empty(len(rows), part.shape[1])
        outputs[seeds[0] : seeds[-1] + 1] = part
    return outputs


def main(arrays: Path, recipe: Recipe, way: str) -> None:
    torch.set_grad_enabled(False)
    rows = load(arrays, "x")
    graph = load_dgl_graph(arrays, self_loops=recipe.model != "sage")
    if way == "batches":
        graph = graph.long()
    elif recipe.model == "gat":
        # Attention cannot be computed from the columns alone.
        graph = graph.formats(["csc", "coo"])
        graph.create_formats_()
    compute = {"batches": in_batches, "whole": Model.through}[way]
    # GCN is scaled here, since DGL's own scaling would use a block's degrees. With the biases at
    # zero, as they start, scaling after a layer equals scaling within it.
    model = Model(recipe, rows.shape[1], norm="none").eval()
    start = time.perf_counter()
    scales = graph.in_degrees().rsqrt()[:, None]
    for layer in model.layers:
        if recipe.model == "gcn":
            rows = compute(model, layer, graph, rows.mul_(scales)).mul_(scales)
        else:
            rows = compute(model, layer, graph, rows)
    rows.softmax(1).argmax(1)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Recipe.from_json(sys.argv[2]), sys.argv[3])
