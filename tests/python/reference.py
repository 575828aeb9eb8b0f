"""PyG's models on the whole graph, which khop's must equal."""

import json
import re
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from support import GPUS, ROOT
from torch_geometric.nn import models

CLASSES = {"gcn": models.GCN, "sage": models.GraphSAGE, "gat": models.GAT}
HIDDEN, HEADS = 16, 4

# Each is the flags and the variables that choose one set of operators.
ENGINES = [
    pytest.param((["--device", "cpu"], {}), id="fused"),
    pytest.param((["--device", "cpu"], {"KHOP_PORTABLE_OPERATORS": 1}), id="portable"),
]
if GPUS:
    ENGINES.append(pytest.param((["--device", "cuda"], {}), id="cuda"))


def from_the_manual(name):
    """Defines what a Python block of the manual defines."""
    page = (ROOT / "docs" / "models.md").read_text()
    (block,) = [
        each for each in re.findall(r"(?s)```python\n(.*?)```", page) if f"def {name}" in each
    ]
    names = {"json": json, "torch": torch}
    exec(block, names)
    return names[name]


@dataclass(frozen=True)
class Spec:
    model: str = "gcn"
    layers: int = 2
    norm: str = "none"
    residual: bool = False
    edge_weights: bool = False

    def __str__(self):
        extras = ["residual"] * self.residual + ["weighted"] * self.edge_weights
        return "-".join([self.model, str(self.layers), self.norm, *extras])

    def flags(self):
        fanout = ",".join(["all"] * self.layers)
        flags = ["--model", self.model, "--fanout", fanout, "--hidden", HIDDEN, "--norm", self.norm]
        return flags + ["--residual"] * self.residual + ["--edge-weights"] * self.edge_weights


PLAIN = Spec()


class Reference:
    def __init__(self, spec, tables, weights_file):
        self.spec, self.tables = spec, tables
        self.state = torch.load(weights_file)
        options = {"heads": HEADS} if spec.model == "gat" else {}
        if spec.norm == "layer":
            options |= {"norm": "layer_norm", "norm_kwargs": {"mode": "node"}}
        if spec.norm == "batch":
            options |= {"norm": "batch_norm"}
        features = tables.features.shape[1]
        self.model = CLASSES[spec.model](features, HIDDEN, spec.layers, tables.outputs(), **options)
        if spec.residual:
            from_the_manual("add_residuals")(self.model)
        self.model.load_state_dict(self.state)
        self.model.eval()

    def outputs(self):
        features, edges = map(torch.from_numpy, (self.tables.features, self.tables.edges))
        weights = torch.from_numpy(self.tables.weights) if self.spec.edge_weights else None
        return self.model(features, edges, weights)

    def embeddings(self):
        seen = []
        self.model.convs[-1].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
        self.outputs()
        return seen[0].detach().numpy()

    def gradient(self, loss):
        """In the order of the weights' file."""
        named = dict(self.model.named_parameters())
        trained = [named[name] for name in self.state if name in named]
        return np.hstack([each.flatten() for each in torch.autograd.grad(loss, trained)])
