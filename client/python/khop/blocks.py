"""A batch as one bipartite graph for each layer."""

import dataclasses
import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

Device = torch.device | str | int


@dataclass(eq=False)
class _Movable:
    def to(self, device: Device, non_blocking: bool = False) -> Self:
        return self._apply(lambda values: values.to(device, non_blocking=non_blocking))

    def pin_memory(self) -> Self:
        return self._apply(Tensor.pin_memory)

    def _apply(self, change: Callable[[Tensor], Tensor]) -> Self:
        def changed(value: object) -> object:
            if isinstance(value, list):
                return [block._apply(change) for block in value]
            return change(value) if isinstance(value, Tensor) else value

        names = (field.name for field in dataclasses.fields(self))
        return type(self)(**{name: changed(getattr(self, name)) for name in names})


@dataclass(eq=False)
class Block(_Movable):
    """The edges of one layer, whose destinations are the first of its sources.

    The edges into destination d come from `sources[offsets[d] : offsets[d + 1]]`.
    """

    offsets: Tensor
    sources: Tensor
    num_sources: int
    # Whether the weights are those of `gcn_norm`, rather than the graph's own.
    is_normalized: bool = False
    edge_weight: Tensor | None = None
    edge_attr: Tensor | None = None
    edge_time: Tensor | None = None
    e_id: Tensor | None = None

    @property
    def num_destinations(self) -> int:
        return len(self.offsets) - 1

    @property
    def size(self) -> tuple[int, int]:
        """As PyG's layers take it."""
        return self.num_sources, self.num_destinations

    @functools.cached_property
    def edge_index(self) -> Tensor:
        destinations = torch.repeat_interleave(self.offsets.diff(), output_size=len(self.sources))
        return torch.stack((self.sources, destinations))

    @functools.cached_property
    def adj_t(self) -> Tensor:
        """A sparse matrix with a row for each destination, of `gcn_norm`'s weights or of ones."""
        values = self.edge_weight if self.is_normalized else None
        if values is None:
            values = torch.ones(len(self.sources), device=self.sources.device)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            return torch.sparse_csr_tensor(
                self.offsets, self.sources, values, self.size[::-1], check_invariants=False
            )

    def to_dgl(self) -> Any:
        import dgl

        edge_ids = torch.arange(len(self.sources), device=self.sources.device)
        block = dgl.create_block(("csc", (self.offsets, self.sources, edge_ids)), *self.size)
        columns = {"weight": self.edge_weight, "feat": self.edge_attr, "time": self.edge_time}
        block.edata.update({name: each for name, each in columns.items() if each is not None})
        return block


@dataclass(eq=False)
class Blocks(_Movable):
    """The blocks from the first layer's to the last's. `y` is of the seeds alone."""

    blocks: list[Block]
    n_id: Tensor
    # None for a relation's own edges that have no ids.
    input_id: Tensor | None
    batch_size: int
    loss_weight: float
    x: Tensor | None = None
    y: Tensor | None = None
    time: Tensor | None = None
    # Where the seeds grow apart: whose tree each vertex is in.
    batch: Tensor | None = None
    seed_time: Tensor | None = None
    # For edges as seeds. The indices are rows of the last layer's output.
    edge_label_index: Tensor | None = None
    edge_label: Tensor | None = None
    edge_label_time: Tensor | None = None
    src_index: Tensor | None = None
    dst_pos_index: Tensor | None = None
    dst_neg_index: Tensor | None = None

    def to_dgl(self) -> tuple[Tensor, Tensor, list[Any]]:
        """`input_nodes, output_nodes, blocks`, as DGL's loader yields them."""
        import dgl

        blocks = [block.to_dgl() for block in self.blocks]
        for block in blocks:
            block.srcdata[dgl.NID] = self.n_id[: block.num_src_nodes()]
            block.dstdata[dgl.NID] = self.n_id[: block.num_dst_nodes()]
        if self.x is not None:
            blocks[0].srcdata["feat"] = self.x
        if self.y is not None:
            blocks[-1].dstdata["label"] = self.y
        outputs = self.blocks[-1].num_destinations if blocks else len(self.n_id)
        return self.n_id, self.n_id[:outputs], blocks
