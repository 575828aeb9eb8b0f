"""Times a training step of PyG's layers on batches from khop's loader."""

import itertools
import json
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
from torch_geometric.nn import models
from workload import Recipe

import khop

MODELS = {"sage": models.GraphSAGE, "gcn": models.GCN, "gat": models.GAT}
WARM_UP, MIN_STEPS, MIN_SECONDS = 4, 4, 1


def outputs_of(model: Any, recipe: Recipe, batch: Any) -> Any:
    if not isinstance(batch, khop.Blocks):
        counts = {
            "num_sampled_nodes_per_hop": batch.num_sampled_nodes,
            "num_sampled_edges_per_hop": batch.num_sampled_edges,
        }
        return model(batch.x, batch.edge_index, batch.edge_weight, **counts)[: batch.batch_size]
    rows: Any = batch.x
    for layer, block in zip(model.convs, batch.blocks, strict=True):
        inputs = rows if recipe.model == "gcn" else (rows, rows[: block.num_destinations])
        rows = layer(inputs, block.edge_index if recipe.model == "gat" else block.adj_t)
        rows = rows if layer is model.convs[-1] else rows.relu_()
    return rows


def step_seconds(graph: khop.Graph, recipe: Recipe, device: str, batches: Iterator[Any]) -> float:
    options: Any = {"sage": {}, "gcn": {"normalize": False}, "gat": {"heads": recipe.heads}}
    shape = graph.num_features, recipe.hidden, len(recipe.counts()), graph.num_classes
    model = MODELS[recipe.model](*shape, **options[recipe.model]).to(device)
    optimizer = torch.optim.Adam(model.parameters(), recipe.lr, fused=True)

    def step() -> None:
        batch = next(batches)
        outputs = outputs_of(model, recipe, batch)
        loss = torch.nn.functional.cross_entropy(outputs, batch.y[: batch.batch_size])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()

    for _ in range(WARM_UP):
        step()
    start, steps = time.perf_counter(), 0
    while steps < MIN_STEPS or time.perf_counter() - start < MIN_SECONDS:
        step()
        steps += 1
    return (time.perf_counter() - start) / steps


def main(path: str, device: str, *recipes: str) -> None:
    """By recipe and layout, the seconds on batches that are `ready`, or `loaded` meanwhile."""
    graph = khop.open(path)
    results = []
    for recipe in map(Recipe.from_json, recipes):
        result = {}
        for layout in ("subgraph", "blocks"):
            loader = khop.NeighborLoader(
                graph,
                recipe.counts(),
                "train",
                batch_size=recipe.batch_size,
                shuffle=True,
                drop_last=True,
                layout=layout,
                gcn_norm=recipe.model == "gcn",
            )
            loaded = (batch.to(device) for _ in itertools.count() for batch in loader)
            ready = itertools.cycle(list(itertools.islice(loaded, WARM_UP)))
            result[f"{layout} ready"] = step_seconds(graph, recipe, device, ready)
            result[f"{layout} loaded"] = step_seconds(graph, recipe, device, loaded)
        results.append(result)
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
