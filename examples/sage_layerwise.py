"""A model of your own on blocks, with layer-wise inference, as is usual for ogbn-products.

python examples/sage_layerwise.py GRAPH
"""

import argparse
import itertools

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn import SAGEConv

import khop


class Layer(torch.nn.Module):
    def __init__(self, inputs: int, outputs: int, is_last: bool) -> None:
        super().__init__()
        self.conv = SAGEConv(inputs, outputs)
        hidden = torch.nn.LayerNorm(outputs), torch.nn.ReLU(), torch.nn.Dropout(0.5)
        self.after = torch.nn.Sequential(*(() if is_last else hidden))

    def forward(self, x: Tensor, block: khop.Block) -> Tensor:
        rows: Tensor = self.after(self.conv((x, x[: block.num_destinations]), block.adj_t))
        return rows


class SAGE(torch.nn.Module):
    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        last = len(widths) - 2
        self.layers = torch.nn.ModuleList(
            Layer(*ends, i == last) for i, ends in enumerate(itertools.pairwise(widths))
        )

    def forward(self, x: Tensor, blocks: list[khop.Block]) -> Tensor:
        for layer, block in zip(self.layers, blocks, strict=True):
            x = layer(x, block)
        return x

    @torch.no_grad()
    def inference(self, graph: khop.Graph, device: torch.device) -> Tensor:
        """Every vertex's logits from all its neighbours. Row i is that of the id i."""
        self.eval()
        rows = torch.empty(0)
        for layer in self.layers:
            is_first = layer is self.layers[0]
            loader = khop.NeighborLoader(
                graph, [-1], batch_size=4096, layout="blocks", attributes=is_first
            )
            outputs = []
            for batch in loader:
                x = batch.x.float() if is_first else rows[batch.n_id]
                outputs.append(layer(x.to(device), batch.blocks[0].to(device)).cpu())
            rows = torch.cat(outputs)
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", help="a stored graph whose ids count from 0")
    parser.add_argument("--num-neighbors", type=int, nargs="+", default=[15, 10, 5])
    parser.add_argument("--batch-size", type=int, default=1024)
    parser.add_argument("--hidden", type=int, default=256)
    parser.add_argument("--epochs", type=int, default=10)
    args = parser.parse_args()

    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    graph = khop.open(args.graph)
    loader = khop.NeighborLoader(
        graph,
        args.num_neighbors,
        input_nodes="train",
        batch_size=args.batch_size,
        shuffle=True,
        layout="blocks",
    )
    hidden = [args.hidden] * (len(args.num_neighbors) - 1)
    model = SAGE([graph.num_features, *hidden, graph.num_classes]).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    for epoch in range(args.epochs):
        total = 0.0
        for batch in loader:
            batch = batch.to(device)
            logits = model(batch.x.float(), batch.blocks)
            loss = functional.cross_entropy(logits, batch.y.view(-1), ignore_index=-1)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item()
        print(f"epoch {epoch + 1} loss {total / len(loader):.4f}")

    guesses = model.inference(graph, device).argmax(1).numpy()
    for split in ("train", "val", "test"):
        ids = graph.split(split)
        print(f"{split} accuracy {(guesses[ids] == graph.labels(ids).ravel()).mean():.4f}")


if __name__ == "__main__":
    main()
