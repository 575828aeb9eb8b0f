"""Times DGL's or PyG's loader, with one thread in each process. Runs in that peer's environment."""

import json
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from peer_arrays import load, load_dgl_graph, load_edges
from workload import Workload

# Yields once for each batch, without end.
Stream = Callable[[Workload], Iterator[object]]


def loading(workload: Workload, seeds: Any) -> dict[str, object]:
    return {"batch_size": min(workload.batch_size, len(seeds)), "shuffle": True, "drop_last": True}


def dgl_stream(arrays: Path) -> Stream:
    import dgl

    features, labels, train = (load(arrays, name) for name in ("x", "y", "train_idx"))
    graph = load_dgl_graph(arrays)

    def stream(workload: Workload) -> Iterator[object]:
        # GraphBolt is slower, and the fused sampler loses vertices with 32-bit indices.
        sampler = dgl.dataloading.NeighborSampler(workload.counts()[::-1], fused=False)
        loader = dgl.dataloading.DataLoader(graph, train.int(), sampler, **loading(workload, train))
        while True:
            for vertices, seeds, _ in loader:
                if workload.features:
                    features.index_select(0, vertices)
                    labels.index_select(0, seeds)
                yield vertices

    return stream


def pyg_stream(arrays: Path) -> Stream:
    from torch_geometric.data import Data
    from torch_geometric.loader import NeighborLoader

    features, labels, train = (load(arrays, name) for name in ("x", "y", "train_idx"))
    edges = load_edges(arrays)

    def stream(workload: Workload) -> Iterator[object]:
        columns = {"x": features, "y": labels} if workload.features else {}
        data = Data(edge_index=edges, num_nodes=len(labels), **columns)
        loader = NeighborLoader(
            data, workload.counts(), input_nodes=train, is_sorted=True, **loading(workload, train)
        )
        while True:
            yield from loader

    return stream


def measure(batches: Iterator[object], rank: int, barrier: Any, rates: Any) -> None:
    torch.manual_seed(rank)
    for _ in range(4):
        next(batches)
    barrier.wait()
    windows = []
    for _ in range(3):
        start, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < 1:
            next(batches)
            count += 1
        windows.append(count / elapsed)
    rates.put(statistics.median(windows))


def main(peer: str, arrays: str, workloads: str, processes: str) -> None:
    stream = {"dgl": dgl_stream, "pyg": pyg_stream}[peer](Path(arrays))
    # Forked, the processes share the graph.
    context = multiprocessing.get_context("fork")
    totals = []
    for fields in json.loads(workloads):
        barrier, rates = context.Barrier(int(processes)), context.Queue()
        children = [
            context.Process(target=measure, args=(stream(Workload(**fields)), rank, barrier, rates))
            for rank in range(int(processes))
        ]
        for child in children:
            child.start()
        totals.append(sum(rates.get(timeout=300) for _ in children))
        for child in children:
            child.join()
    print(json.dumps(totals))


if __name__ == "__main__":
    main(*sys.argv[1:])
