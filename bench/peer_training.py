"""Times DGL's step on the training or the validation split. Runs in DGL's environment."""

import sys
from collections.abc import Iterator
from pathlib import Path

import dgl
import torch
from peer_arrays import load, load_dgl_graph
from peer_models import Batch, Model, step_seconds
from workload import Recipe


def main(arrays: Path, recipe: Recipe, split: str) -> None:
    features, labels, members = (load(arrays, name) for name in ("x", "y", f"{split}_idx"))
    # The fused sampler, which is the quickest on several threads, needs 64 bits.
    graph = load_dgl_graph(arrays).long()
    sampler = dgl.dataloading.NeighborSampler(recipe.counts()[::-1])

    def batches() -> Iterator[Batch]:
        while True:
            seeds = members[torch.randperm(len(members))]
            for start in range(0, len(seeds) - recipe.batch_size + 1, recipe.batch_size):
                batch = seeds[start : start + recipe.batch_size]
                vertices, _, blocks = sampler.sample_blocks(graph, batch)
                yield blocks, features.index_select(0, vertices), labels.index_select(0, batch)

    model = Model(recipe, features.shape[1]).train(split == "train")
    print(step_seconds(model, recipe, batches()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Recipe.from_json(sys.argv[2]), sys.argv[3])
