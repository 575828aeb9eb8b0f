"""Replaces a file of calls to PyG's loader by their batches. Runs in PyG's environment."""

import sys

import torch
from torch_geometric.loader import NeighborLoader

data, calls = torch.load(sys.argv[1], weights_only=False)
made = [[batch.to_dict() for batch in NeighborLoader(data, **call)] for call in calls]
torch.save(made, sys.argv[1])
