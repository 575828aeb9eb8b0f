"""Reads tables with pandas and calls DGL's `partition_graph`. Runs in DGL's environment."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import dgl
import numpy as np
import pandas as pd
import torch
from peer_partition import call_metis
from processes import status_bytes


def read(folder: Path, name: str) -> Any:
    (path,) = folder.glob(f"{name}.*")
    return pd.read_csv(path, engine="pyarrow") if path.suffix == ".csv" else pd.read_parquet(path)


def read_graph(folder: Path) -> Any:
    nodes, edges = read(folder, "nodes"), read(folder, "edges")
    rows = pd.Index(nodes.pop("id"))
    first, second = (torch.from_numpy(rows.get_indexer(edges.pop(end))) for end in ("src", "dst"))
    graph = dgl.graph((torch.cat((first, second)), torch.cat((second, first))), num_nodes=len(rows))
    graph.ndata["y"] = torch.tensor(nodes.pop("label").to_numpy())
    graph.ndata["train_mask"] = torch.tensor((nodes.pop("split") == "train").to_numpy())
    graph.ndata["x"] = torch.from_numpy(np.ascontiguousarray(nodes, np.float32))
    return graph


def assign(graph: Any, parts: int, balance_ntypes: Any, **_: Any) -> Any:
    """Stands in for DGL's own call, which conda-forge's build refuses."""
    offsets, sources, _edges = (each.numpy() for each in graph.adj_tensors("csc"))
    owners, _cut = call_metis(offsets, sources, balance_ntypes.numpy() != 0, parts)
    return torch.from_numpy(owners)


def main(folder: Path) -> None:
    dgl.distributed.partition.metis_partition_assignment = assign
    start = time.perf_counter()
    graph = read_graph(folder)
    with tempfile.TemporaryDirectory() as out:
        dgl.distributed.partition_graph(
            graph, "graph", 2, out, balance_ntypes=graph.ndata["train_mask"]
        )
        seconds = time.perf_counter() - start
    print(json.dumps({"seconds": seconds, "bytes": status_bytes(os.getpid(), "VmHWM")}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
