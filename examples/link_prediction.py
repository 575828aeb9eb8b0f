"""Learns which vertices are linked, from the graph's own edges and drawn negatives.

python examples/link_prediction.py GRAPH
"""

import argparse

import torch
from torch.nn import functional
from torch_geometric.nn import GraphSAGE

import khop


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", help="a stored graph with features")
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()

    torch.manual_seed(0)
    graph = khop.open(args.graph)
    # No batch holds its own targets, so the model cannot read the answer off its edges.
    loader = khop.LinkNeighborLoader(
        graph,
        [5, 5],
        neg_sampling=khop.NegativeSampling(strict=True),
        batch_size=1024,
        shuffle=True,
    )
    model = GraphSAGE(graph.num_features, hidden_channels=32, num_layers=2)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for epoch in range(args.epochs):
        wins = 0
        for batch in loader:
            sources, destinations = model(batch.x.float(), batch.edge_index)[batch.edge_label_index]
            scores = (sources * destinations).sum(1)
            loss = functional.binary_cross_entropy_with_logits(scores, batch.edge_label)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            positive, negative = scores.view(2, -1)
            wins += int((positive > negative).sum())
        share = wins / len(loader.dataset)
        print(f"epoch {epoch + 1}: share of training edges that beat their negative {share:.4f}")


if __name__ == "__main__":
    main()
