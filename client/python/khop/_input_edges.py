"""A link loader's `edge_label_index` as seeds."""

from typing import Any

import torch
from torch import Tensor

from khop import _core
from khop._arguments import end_types, relation_number
from khop._arrays import to_tensors
from khop._inputs import Lent, Trees, digest_of
from khop.graph import Graph
from khop.negatives import NegativeSampling

_OWN_ORDER = "khop keeps a relation's edges in an order of its own, so list the pairs too"


class InputEdges:
    argument = "edge_label_index"

    def __init__(
        self,
        graph: Graph,
        given: object,
        labels: object,
        sampling: NegativeSampling | None,
        drop_targets: bool,
        trees: Trees,
    ) -> None:
        schema = graph.schema
        edge_type, listed = _take_apart(given)
        if edge_type is None and len(schema.edge_types) > 1:
            raise ValueError(
                "`edge_label_index` is (edge type, pairs), with an edge type out of "
                + ", ".join(schema.edge_types)
            )
        relation = relation_number(schema, edge_type)
        self._triple, self.names_type = schema.triples[relation], edge_type is not None
        self.types: tuple[int, ...] = end_types(schema, relation)
        self.negatives = sampling.amount if sampling else 0
        self.triplets = sampling is not None and sampling.mode == "triplet"
        if listed is None:
            if labels is not None or trees.times is not None:
                raise ValueError(f"labels and times go with listed pairs: {_OWN_ORDER}")
            pairs, count, digest = None, 0, "all"
        else:
            if trees.wants_times and trees.times is None:
                raise ValueError("with `time_attr`, listed pairs need an `edge_label_time`")
            sources, targets = map(graph._to_core, self.types, _rows_of(listed))
            pairs, count = (sources, targets), len(sources)
            digest = f"{digest_of(sources)}/{digest_of(targets)}"
        separation, of_times = trees.for_seeds(graph, count)
        self.digest = f"{relation}/{digest}{of_times}"
        negatives = (sampling or NegativeSampling())._options(self.negatives)
        self.seeds = _core.Inputs.of_edges(
            graph._core, relation, pairs, negatives, bool(drop_targets), separation
        )
        self._labels = None if labels is None else self._checked(labels, count)
        self._has_input_id = pairs is not None or [*schema.edge_types.values()][relation].has_ids

    def attributes(self, lent: Lent) -> dict[str, Any]:
        attributes = to_tensors(lent["seeds"])
        input_id = attributes["input_id"] if self._has_input_id else attributes.pop("input_id")
        size = len(input_id)
        if self._labels is not None:
            labels = self._labels[input_id]
        elif self.negatives and not self.triplets:
            labels = torch.ones(size, device="cpu")
        else:
            return attributes
        if self.negatives:
            zeros = labels.new_zeros((size * self.negatives, *labels.shape[1:]))
            labels = torch.cat((labels, zeros))
        attributes["edge_label"] = labels
        return attributes

    def place(self, attributes: dict[str, Any], batch: Any) -> None:
        source, _, destination = self._triple
        if self.triplets:
            batch[source].src_index = attributes.pop("src_index")
            batch[destination].dst_pos_index = attributes.pop("dst_pos_index")
            batch[destination].dst_neg_index = attributes.pop("dst_neg_index")
            batch[source].seed_time = batch[destination].seed_time = attributes.pop(
                "seed_time", None
            )
        batch[self._triple].update(attributes)

    def _checked(self, given: Any, count: int) -> Tensor:
        # PyTorch would read a frame's column by its index, and not in its order.
        labels = torch.as_tensor(given.to_numpy(copy=True) if hasattr(given, "iloc") else given)
        if self.triplets:
            raise ValueError("triplets take no `edge_label`; `dst_neg_index` has their negatives")
        if labels.shape[:1] != (count,):
            raise ValueError(f"`edge_label` has the shape {tuple(labels.shape)} for {count} pairs")
        # As in PyG, 0 is left to the negatives.
        shifts = self.negatives and labels.numel() and labels.min() == 0
        return labels.cpu() + 1 if shifts else labels.cpu()


def _is_edge_type(given: object) -> bool:
    is_triple = isinstance(given, tuple) and [type(each) for each in given] == [str] * 3
    return is_triple or isinstance(given, str)


def _take_apart(given: Any) -> tuple[Any, Any]:
    """The edge type and the pairs, each of which may be None."""
    if _is_edge_type(given):
        return given, None
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    # Three pairs of text ids look like two edge types.
    if is_pair and _is_edge_type(given[0]) and not _is_edge_type(given[1]):
        return given[0], given[1]
    return None, given


def _rows_of(pairs: Any) -> tuple[object, object]:
    if hasattr(pairs, "columns") or not hasattr(pairs, "__len__") or len(pairs) != 2:
        raise ValueError("`edge_label_index` has two rows: the sources' ids and the destinations'")
    return pairs[0], pairs[1]
