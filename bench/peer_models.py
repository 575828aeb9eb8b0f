"""DGL's models, and the timing of their steps. Runs in DGL's environment."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from dgl.nn import GATConv, GraphConv, SAGEConv
from graphs import CLASSES
from workload import Recipe

WARM_UP, STEPS = 4, 12

# Blocks, the features of the outermost sources, and the seeds' labels.
Batch = tuple[Sequence[Any], Any, Any]


def layer_of(recipe: Recipe, inputs: int, is_last: bool, norm: str) -> Any:
    outputs = CLASSES if is_last else recipe.hidden
    if recipe.model == "sage":
        return SAGEConv(inputs, outputs, "mean")
    if recipe.model == "gcn":
        return GraphConv(inputs, outputs, norm, allow_zero_in_degree=True)
    width = outputs if is_last else outputs // recipe.heads
    return GATConv(inputs, width, recipe.heads, allow_zero_in_degree=True)


class Model(torch.nn.Module):
    """It has no dropout. `norm` is GCN's."""

    def __init__(self, recipe: Recipe, features: int, norm: str = "both") -> None:
        super().__init__()
        *inner, last = [features] + [recipe.hidden] * (len(recipe.counts()) - 1)
        layers = [layer_of(recipe, inputs, False, norm) for inputs in inner]
        self.layers = torch.nn.ModuleList([*layers, layer_of(recipe, last, True, norm)])

    def through(self, layer: Any, block: Any, rows: Any) -> Any:
        rows = layer(block, rows)
        if layer is not self.layers[-1]:
            return rows.relu_().flatten(1)
        return rows.mean(1) if isinstance(layer, GATConv) else rows

    def forward(self, blocks: Sequence[Any], rows: Any) -> Any:
        for layer, block in zip(self.layers, blocks, strict=True):
            rows = self.through(layer, block, rows)
        return rows


def step_seconds(
    model: Any, recipe: Recipe, batches: Iterator[Batch], join: Callable[[], object] = lambda: None
) -> float:
    """A model in evaluation mode computes only its loss. `join` waits for the other ranks."""
    optimizer = torch.optim.Adam(model.parameters(), recipe.lr, weight_decay=recipe.weight_decay)

    def step(blocks: Sequence[Any], rows: Any, labels: Any) -> None:
        with torch.set_grad_enabled(model.training):
            loss = torch.nn.functional.cross_entropy(model(blocks, rows), labels)
        if model.training:
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

    def time_after(steps: int) -> float:
        for _ in range(steps):
            step(*next(batches))
        join()
        return time.perf_counter()

    start = time_after(WARM_UP)
    return (time_after(STEPS) - start) / STEPS
