"""Compares a model on converted blocks with DGL's whole graph. Runs in DGL's environment."""

import importlib.util
import sys

import dgl
import torch
from dgl.nn import GATConv, SAGEConv

# The compiled module is for another Python, and this file does not need it.
spec = importlib.util.spec_from_file_location("khop_blocks", sys.argv[1])
blocks_module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(blocks_module)

edges, weights, features, labels, batches = torch.load(sys.argv[2])
first, second = SAGEConv(6, 8, "mean"), GATConv(8, 3, 2, allow_zero_in_degree=True)
whole = dgl.graph(tuple(edges), num_nodes=len(features))
expected = second(whole, first(whole, features, edge_weight=weights))
for fields in batches:
    fields["blocks"] = [blocks_module.Block(**block) for block in fields["blocks"]]
    input_nodes, output_nodes, (outer, inner) = blocks_module.Blocks(**fields).to_dgl()
    hidden = first(outer, outer.srcdata["feat"], edge_weight=outer.edata["weight"])
    outputs = second(inner, hidden)
    torch.testing.assert_close(outputs, expected[output_nodes])
    assert torch.equal(inner.dstdata["label"], labels[output_nodes])
    assert torch.equal(inner.dstdata[dgl.NID], output_nodes)
    assert torch.equal(outer.srcdata[dgl.NID], input_nodes)
    outputs.sum().backward()
print(len(batches), "batches agree")
