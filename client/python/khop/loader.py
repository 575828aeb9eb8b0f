"""Minibatches for PyG and DGL."""

import functools
from typing import Any

from khop._input_edges import InputEdges
from khop._input_nodes import InputNodes
from khop._inputs import Trees
from khop._loading import Loader
from khop._plans import NumNeighbors
from khop.blocks import Blocks
from khop.graph import Graph
from khop.negatives import as_negative_sampling


class NeighborLoader(Loader):
    """PyG's `NeighborLoader` on a khop graph. C++ threads make the batches ahead.

    Args:
        data: A graph from `khop.open` or `khop.connect`.
        num_neighbors: How many to draw at each hop, from the seeds outwards; -1 takes all. A dict
            has such a list for each edge type.
        input_nodes: Ids, a mask, a split's name, or None for all. In a typed graph, the pair of a
            type and one of these. Ids may repeat only with times or `disjoint`.
        input_time: A time for each seed, or one for all. Nothing later is in a seed's tree.
        strategy: "uniform", "weight", "in_degree", "top_k", "latest" or "labor".
        replace: Draws with replacement.
        direction: "in" samples a vertex's incoming edges, and "out" its outgoing ones.
        metapath: The one edge type of each hop.
        disjoint: Gives each seed a tree of its own, as times do. `batch` says whose a vertex is.
        subgraph_type: "induced" gives all edges among the sampled vertices.
        time_attr: Any name turns time on, without `input_time` by the seeds' stored times.
        weight_attr: Any name means strategy="weight".
        temporal_strategy: "last" means strategy="latest".
        batch_size: Seeds of each rank.
        num_workers: Threads that make batches; 0 takes up to 4 of this rank's cores.
        layout: "subgraph" yields PyG's `Data` or `HeteroData`, and "blocks" yields `khop.Blocks`.
        gcn_norm: Adds self-loops and the `edge_weight` that GCN gives them on the whole graph, for
            `GCNConv(..., normalize=False)`.
        attributes: Without them, a batch has only ids and edges.
        distributed: Whether the ranks of `torch.distributed` split the seeds among them. By default
            they do if the loader shuffles. A process group splits them among its own ranks.
        timeout: How long to wait for those ranks, in seconds; 0 takes the graph's.
        seed: Keys the shuffle and the sampling. By default it is drawn from `generator` or from
            PyTorch's own. Ranks that split the seeds take rank 0's.

    `shuffle`, `drop_last`, `pin_memory`, `transform` and `generator` are as in PyG.
    """

    def __init__(
        self,
        data: Graph,
        num_neighbors: NumNeighbors,
        input_nodes: object = None,
        input_time: object = None,
        **options: Any,
    ) -> None:
        def resolve(trees: Trees) -> InputNodes:
            return InputNodes(data, input_nodes, bool(options.get("shuffle")), trees)

        super().__init__(data, num_neighbors, resolve, input_time, **options)


class LinkNeighborLoader(Loader):
    """PyG's `LinkNeighborLoader` on a khop graph. It takes `NeighborLoader`'s options too.

    Args:
        edge_label_index: The sources' ids over the destinations', or None for all edges. In a typed
            graph, the pair of an edge type and one of these.
        edge_label: A label for each listed pair. Negatives get 0, and if the least label is 0 too,
            all labels go up by one.
        edge_label_time: A time for each listed pair, or one for all. With `time_attr`, the graph's
            own edges come at their stored times.
        neg_sampling: A `khop.NegativeSampling`, or one of PyG's forms of it.
        neg_sampling_ratio: So many binary negatives for each pair.
        drop_targets: Keeps the step's pairs, on all ranks, and their reverses out of the
            neighbourhoods.
    """

    def __init__(
        self,
        data: Graph,
        num_neighbors: NumNeighbors,
        edge_label_index: object = None,
        edge_label: object = None,
        edge_label_time: object = None,
        *,
        neg_sampling: object = None,
        neg_sampling_ratio: float | None = None,
        drop_targets: bool = True,
        **options: Any,
    ) -> None:
        if options.get("transform") is Blocks.to_dgl:
            raise ValueError("that transform would lose the pairs; call `to_dgl` on each batch")
        if options.get("gcn_norm") and drop_targets:
            raise ValueError(
                "the degrees of `gcn_norm` count the dropped targets, which gives them away; "
                "for pairs that are not in the graph, pass drop_targets=False"
            )
        negatives = as_negative_sampling(neg_sampling, neg_sampling_ratio)
        resolve = functools.partial(
            InputEdges, data, edge_label_index, edge_label, negatives, drop_targets
        )
        super().__init__(data, num_neighbors, resolve, edge_label_time, **options)
