"""Calls METIS as DGL does, and writes DistDGL's files. Runs in DGL's environment.

DGL's own `partition_graph` cannot be used: conda-forge's build refuses its 32-bit METIS, and on
`products` it needs more than 21 GiB.
"""

import ctypes
import json
import sys
import time
from pathlib import Path
from typing import Any

import dgl
import numpy as np
import torch
from peer_arrays import load, load_columns

# Positions in METIS's options. DGL sets each to 1.
INITIAL_PARTITIONS, ITERATIONS, DROP_EDGES = 6, 7, 20


def call_metis(offsets: Any, sources: Any, is_train: Any, parts: int) -> tuple[Any, float]:
    """Each vertex's part, with training and other vertices balanced apart, and the share cut."""
    options = np.full(40, -1)
    options[[INITIAL_PARTITIONS, ITERATIONS, DROP_EDGES]] = 1
    weights = np.stack((is_train, ~is_train), axis=1)
    cut, owners = np.zeros(1, np.int32), np.zeros(len(is_train), np.int32)
    given = [
        [len(owners)],
        [2],
        offsets,
        sources,
        weights,
        None,
        None,
        [parts],
        None,
        None,
        options,
    ]
    held = [None if each is None else np.ascontiguousarray(each, np.int32) for each in given]
    pointers = [None if each is None else each.ctypes for each in [*held, cut, owners]]
    if ctypes.CDLL(f"{sys.prefix}/lib/libmetis.so").METIS_PartGraphKway(*pointers) != 1:
        raise RuntimeError("METIS failed")
    return owners.astype(np.int64), 2 * int(cut[0]) / len(sources)


def part_with_halo(degrees: Any, sources: Any, owners: Any, part: int) -> Any:
    """A part's own vertices and edges, then one hop of others, in DistDGL's numbering."""
    own = owners == part
    near = sources[np.repeat(own, degrees)]
    far = np.repeat(np.arange(own.sum()), degrees[own])
    is_cut = ~own[near]
    vertices = np.concatenate((np.flatnonzero(own), np.unique(near[is_cut])))
    local = np.empty(len(own), np.int64)
    local[vertices] = np.arange(len(vertices))
    near = local[near]
    ends = (np.concatenate((near, far[is_cut])), np.concatenate((far, near[is_cut])))
    graph = dgl.graph(ends, num_nodes=len(vertices))
    numbers = np.argsort(np.argsort(owners, kind="stable"))
    graph.ndata[dgl.NID] = torch.from_numpy(numbers[vertices])
    graph.ndata["inner_node"] = torch.from_numpy(own[vertices].astype(np.uint8))
    graph.ndata["part_id"] = torch.from_numpy(owners[vertices])
    # Sampling incoming edges never returns one of the halo, so any id does for those.
    edges = torch.arange(graph.num_edges())
    graph.edata[dgl.EID] = (int(degrees[owners < part].sum()) + edges) % len(sources)
    graph.edata["inner_edge"] = (edges < len(near)).to(torch.uint8)
    return graph


def write_parts(
    out: Path, degrees: Any, sources: Any, owners: Any, columns: dict[str, Any]
) -> None:
    def ranges(sizes: Any) -> Any:
        ends = np.cumsum(sizes).astype(np.int64)
        return np.stack((ends - sizes, ends), axis=1).astype(np.int64).tolist()

    parts = int(owners.max()) + 1
    config = {
        "graph_name": "graph",
        "num_nodes": len(owners),
        "num_edges": len(sources),
        "part_method": "metis",
        "num_parts": parts,
        "halo_hops": 1,
        "ntypes": {"_N": 0},
        "etypes": {"_N:_E:_N": 0},
        "node_map": {"_N": ranges(np.bincount(owners))},
        "edge_map": {"_N:_E:_N": ranges(np.bincount(owners, degrees))},
    }
    out.mkdir(parents=True, exist_ok=True)
    for part in range(parts):
        files = {kind: f"{kind}{part}.dgl" for kind in ("node_feats", "edge_feats", "part_graph")}
        config[f"part-{part}"] = files
        own = {
            f"_N/{name}": rows[torch.from_numpy(owners == part)] for name, rows in columns.items()
        }
        dgl.save_graphs(
            str(out / files["part_graph"]), part_with_halo(degrees, sources, owners, part)
        )
        dgl.data.utils.save_tensors(str(out / files["node_feats"]), own)
        dgl.data.utils.save_tensors(str(out / files["edge_feats"]), {})
    (out / "graph.json").write_text(json.dumps(config))


def main(arrays: Path, parts: int, out: Path | None) -> None:
    offsets, sources = (each.numpy() for each in load_columns(arrays))
    is_train = torch.zeros(len(offsets) - 1, dtype=torch.bool)
    is_train[load(arrays, "train_idx")] = True
    start = time.perf_counter()
    owners, cut = call_metis(offsets, sources, is_train.numpy(), parts)
    seconds = time.perf_counter() - start
    if out:
        columns = {"x": load(arrays, "x"), "y": load(arrays, "y"), "train_mask": is_train}
        write_parts(out, np.diff(offsets), sources, owners, columns)
    print(json.dumps({"seconds": seconds, "cut": cut}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]) if len(sys.argv) > 3 else None)
