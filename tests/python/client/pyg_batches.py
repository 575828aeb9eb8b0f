"""Replaces a file of calls to PyG's loaders by their batches. Runs in PyG's environment."""

import sys

import torch
from torch_geometric import loader

calls = torch.load(sys.argv[1], weights_only=False)
made = [
    [batch.to_dict() for batch in getattr(loader, name)(data, **arguments)]
    for name, data, arguments in calls
]
torch.save(made, sys.argv[1])
