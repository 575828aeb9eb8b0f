"""One DistDGL server or trainer. Runs in DGL's environment."""

import itertools
import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dgl
import torch.distributed
from processes import free_port
from workload import Recipe, Workload

BATCHES = 24


def pretend_to_be(machine: int, graph_name: str) -> None:
    """DistDGL finds its partition by IP address and names shared memory alike on every machine."""
    from dgl.distributed import kvstore, rpc_client

    rpc_client.get_local_usable_addr = lambda _: f"127.0.0.1:{free_port()}"
    rpc_client.get_local_machine_id = lambda _: machine
    allocate = kvstore.empty_shared_mem
    kvstore.empty_shared_mem = lambda name, *rest: allocate(f"{graph_name}_{name}", *rest)


def loopback_bytes() -> int:
    return int(Path("/sys/class/net/lo/statistics/tx_bytes").read_text())


def time_loading(graph: Any, batches: Iterator[Any]) -> dict[str, float]:
    def take(count: int, features: bool) -> None:
        for vertices, seeds, _ in itertools.islice(batches, count):
            if features:
                _ = graph.ndata["x"][vertices], graph.ndata["y"][seeds]
        torch.distributed.barrier()

    figures = {}
    for name, features in (("sampling", False), ("features", True)):
        take(4, features)
        start, sent = time.perf_counter(), loopback_bytes()
        take(BATCHES, features)
        figures[name] = 2 * BATCHES / (time.perf_counter() - start)
        figures[f"{name}_bytes"] = (loopback_bytes() - sent) / (2 * BATCHES)
    return figures


def time_training(graph: Any, batches: Iterator[Any], recipe: Recipe) -> dict[str, float]:
    # Imported here, it adds nothing to a server's start.
    from peer_models import Model, step_seconds

    features, labels = graph.ndata["x"], graph.ndata["y"]
    model = torch.nn.parallel.DistributedDataParallel(Model(recipe, features.shape[1]))
    loaded = ((blocks, features[vertices], labels[seeds]) for vertices, seeds, blocks in batches)
    return {"step_seconds": step_seconds(model, recipe, loaded, torch.distributed.barrier)}


def main(machine: int, graph_name: str, rendezvous: Path, recipe: Recipe | None) -> None:
    pretend_to_be(machine, graph_name)
    # A server never returns from here.
    dgl.distributed.initialize(os.environ["DGL_IP_CONFIG"])
    torch.distributed.init_process_group("gloo", rendezvous.as_uri(), rank=machine, world_size=2)
    graph = dgl.distributed.DistGraph(graph_name)
    train = dgl.distributed.node_split(graph.ndata["train_mask"], graph.get_partition_book())
    workload = recipe or Workload()
    sampler = dgl.dataloading.NeighborSampler(workload.counts()[::-1])
    loader = dgl.dataloading.DistNodeDataLoader(
        graph, train, sampler, batch_size=workload.batch_size, shuffle=True, drop_last=True
    )
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    figures = time_training(graph, batches, recipe) if recipe else time_loading(graph, batches)
    if machine == 0:
        rendezvous.with_name("figures.json").write_text(json.dumps(figures))
    torch.distributed.barrier()
    print("finished")


if __name__ == "__main__":
    given = Recipe.from_json(sys.argv[4]) if len(sys.argv) > 4 else None
    main(int(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), given)
