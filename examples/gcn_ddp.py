"""A GCN under DistributedDataParallel, with Kipf and Welling's recipe for citation graphs.

torchrun --nproc-per-node 2 examples/gcn_ddp.py --tracker URI
"""

import argparse
import copy
import os
import statistics

import torch
import torch.distributed as dist
from torch import Tensor
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel
from torch_geometric.nn import GCNConv

import khop


class GCN(torch.nn.Module):
    def __init__(self, features: int, hidden: int, classes: int) -> None:
        super().__init__()
        # The loader normalises, since it knows the whole graph's degrees.
        self.first = GCNConv(features, hidden, normalize=False)
        self.second = GCNConv(hidden, classes, normalize=False)

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        x = functional.dropout(functional.normalize(x, p=1), 0.5, self.training)
        x = functional.dropout(self.first(x, edge_index, edge_weight).relu(), 0.5, self.training)
        logits: Tensor = self.second(x, edge_index, edge_weight)
        return logits


@torch.no_grad()
def accuracy(model: GCN, loader: khop.NeighborLoader, device: torch.device) -> float:
    model.eval()
    counts = torch.zeros(2, dtype=torch.int64, device=device)
    for batch in loader:
        batch = batch.to(device)
        guesses = model(batch.x, batch.edge_index, batch.edge_weight).argmax(1)
        counts[0] += (guesses == batch.y)[: batch.batch_size].sum()
        counts[1] += batch.batch_size
    dist.all_reduce(counts)
    return (counts[0] / counts[1]).item()


def run(graph: khop.Graph, args: argparse.Namespace, device: torch.device) -> float:
    def loader(split: str) -> khop.NeighborLoader:
        return khop.NeighborLoader(
            graph,
            args.num_neighbors,
            input_nodes=split,
            batch_size=args.batch_size,
            shuffle=split == "train",
            gcn_norm=True,
            # Every rank evaluates, so they can split those seeds too.
            distributed=True,
        )

    train, val, test = map(loader, ("train", "val", "test"))
    model = GCN(graph.num_features, args.hidden, graph.num_classes).to(device)
    parallel = DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)
    best, best_weights = -1.0, model.state_dict()
    for epoch in range(1, args.epochs + 1):
        model.train()
        for batch in train:
            batch = batch.to(device)
            logits = parallel(batch.x, batch.edge_index, batch.edge_weight)[: batch.batch_size]
            loss = functional.cross_entropy(logits, batch.y[: batch.batch_size], ignore_index=-1)
            optimizer.zero_grad()
            (loss * batch.loss_weight).backward()
            optimizer.step()
        is_due = epoch % 10 == 0 or epoch == args.epochs
        if is_due and (score := accuracy(model, val, device)) >= best:
            best, best_weights = score, copy.deepcopy(model.state_dict())
    model.load_state_dict(best_weights)
    return accuracy(model, test, device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracker", required=True)
    parser.add_argument("--local-shards", default="auto")
    parser.add_argument("--num-neighbors", type=int, nargs=2, default=[-1, -1])
    parser.add_argument("--batch-size", type=int, default=512)
    parser.add_argument("--hidden", type=int, default=16)
    parser.add_argument("--epochs", type=int, default=200)
    parser.add_argument("--runs", type=int, default=1)
    args = parser.parse_args()

    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    graph = khop.connect(args.tracker, local_shards=args.local_shards)
    scores = []
    for seed in range(args.runs):
        torch.manual_seed(seed * dist.get_world_size() + dist.get_rank())
        scores.append(run(graph, args, device))
    if dist.get_rank() == 0:
        print(*(f"{score:.4f}" for score in scores))
        print(f"mean test accuracy {statistics.mean(scores):.4f}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
