"""A client of khop's graphs, for PyG, DGL and plain NumPy."""

import importlib
from typing import TYPE_CHECKING, Any

from khop._core import version as __version__
from khop.cluster import LocalCluster, local_cluster
from khop.graph import Graph, connect, open
from khop.importing import import_graph
from khop.negatives import NegativeSampling
from khop.schema import EdgeType, NodeType, Schema

if TYPE_CHECKING:
    from khop.blocks import Block, Blocks
    from khop.loader import LinkNeighborLoader, NeighborLoader

__all__ = [
    "Block",
    "Blocks",
    "EdgeType",
    "Graph",
    "LinkNeighborLoader",
    "LocalCluster",
    "NegativeSampling",
    "NeighborLoader",
    "NodeType",
    "Schema",
    "__version__",
    "connect",
    "import_graph",
    "local_cluster",
    "open",
]

_NEEDING_TORCH = {
    "Block": "khop.blocks",
    "Blocks": "khop.blocks",
    "LinkNeighborLoader": "khop.loader",
    "NeighborLoader": "khop.loader",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _NEEDING_TORCH:
            raise AttributeError(f"module 'khop' has no attribute '{name}'")
        return getattr(importlib.import_module(_NEEDING_TORCH[name]), name)
