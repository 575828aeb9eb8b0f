"""Trains PyG's models on the whole graph, and scores them. Runs in PyG's environment."""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from peer_arrays import load, load_edges
from torch_geometric.nn.models import GAT, GCN, GraphSAGE
from workload import Recipe


def accuracy(logits: Any, labels: Any) -> float:
    return float((logits.argmax(1) == labels).double().mean())


def auc(logits: Any, labels: Any) -> float:
    """The share of the pairs of a 0 and a 1 that are in order, with a tie as half."""
    margins = logits[:, 1] - logits[:, 0]
    zeros, ones = margins[labels == 0].sort().values, margins[labels == 1]
    below, up_to = (torch.searchsorted(zeros, ones, side=side) for side in ("left", "right"))
    return float((below + up_to).double().mean() / (2 * len(zeros)))


def main(arrays: Path, recipe: Recipe, seeds: int) -> None:
    features, labels, edges = load(arrays, "x"), load(arrays, "y"), load_edges(arrays).long()
    train, *held_out = (load(arrays, f"{split}_idx") for split in ("train", "valid", "test"))
    classes = int(labels.max()) + 1
    metric = auc if classes == 2 else accuracy
    kind = {"gcn": GCN, "sage": GraphSAGE, "gat": GAT}[recipe.model]
    heads = {"heads": recipe.heads} if kind is GAT else {}
    shape = features.shape[1], recipe.hidden, len(recipe.counts()), classes

    def test_score(seed: int) -> float:
        """At the first epoch with the best validation score."""
        torch.manual_seed(seed)
        model = kind(*shape, dropout=recipe.dropout, **heads)
        adam = torch.optim.Adam(model.parameters(), recipe.lr, weight_decay=recipe.weight_decay)
        epochs = []
        for _ in range(recipe.epochs):
            adam.zero_grad()
            logits = model.train()(features, edges)
            torch.nn.functional.cross_entropy(logits[train], labels[train]).backward()
            adam.step()
            with torch.no_grad():
                logits = model.eval()(features, edges)
            epochs.append([metric(logits[split], labels[split]) for split in held_out])
        return max(epochs, key=lambda scores: scores[0])[1]

    print(json.dumps([metric.__name__, list(map(test_score, range(seeds)))]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Recipe.from_json(sys.argv[2]), int(sys.argv[3]))
