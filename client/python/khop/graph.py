"""A stored graph, mapped or served, and look-ups in it."""

import functools
import json
import math
import os
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from khop import _core
from khop._arguments import (
    Direction,
    EdgeName,
    Strategy,
    as_choice,
    end_types,
    relation_number,
    type_number,
)
from khop._arrays import (
    Array,
    as_count,
    as_integers,
    as_texts,
    as_vector,
    is_tensor,
    to_numpy,
    to_torch,
)
from khop._operations import Operations
from khop._plans import NumNeighbors, Sampling
from khop._times import as_times
from khop.negatives import Odds, negative_options
from khop.schema import NodeType, Schema

if TYPE_CHECKING:
    from torch import Tensor

Ids = Array | Sequence[int] | Sequence[str]

_DEFAULT_TIMEOUT = 120.0


def open(path: str | os.PathLike[str]) -> "Graph":
    """Maps a stored graph, with no servers."""
    folder = Path(path).expanduser().absolute()
    return Graph(_core.Graph.open(folder), functools.partial(open, folder), _DEFAULT_TIMEOUT)


def connect(
    tracker: str | os.PathLike[str] | None = None,
    *,
    local_shards: Literal["auto", "none"] | Iterable[int] = "auto",
    cache_size: int = 256 << 20,
    timeout: float = _DEFAULT_TIMEOUT,
    credentials: str | os.PathLike[str] | None = None,
) -> "Graph":
    """Waits until every shard has a server at `tracker`: grpc://HOST:PORT, file:///DIR or a path.

    Without a `tracker`, KHOP_TRACKER names it.

    `local_shards` may be mapped instead of called, if their server is on this host. `cache_size`
    bounds the bytes of remote features that loaders keep. `timeout` bounds each wait, in seconds.
    `credentials` is a folder from `khop credentials`: by default KHOP_CREDENTIALS, and none if "".
    A server or tracker that refuses them raises PermissionError.
    """
    if tracker is None and not (tracker := os.environ.get("KHOP_TRACKER")):
        raise ValueError("give a `tracker`, or set KHOP_TRACKER")
    if not 0 < timeout < math.inf:
        raise ValueError(f"`timeout` is a number of seconds above 0, not {timeout}")
    if not isinstance(local_shards, str):
        local_shards = [as_count("local_shards", each) for each in local_shards]
    listed = local_shards if isinstance(local_shards, str) else ",".join(map(str, local_shards))
    uri = os.fspath(tracker)
    # A `LocalCluster` knows its own.
    given = getattr(tracker, "credentials", None) if credentials is None else credentials
    folder = None if given is None else os.fspath(given)
    if folder:
        folder = str(Path(folder).expanduser().absolute())
    cache_bytes = as_count("cache_size", cache_size)
    core = _core.Graph.connect(uri, listed or "none", cache_bytes, timeout, folder)
    again = functools.partial(
        connect,
        uri,
        local_shards=local_shards,
        cache_size=cache_size,
        timeout=timeout,
        credentials=folder,
    )
    graph = Graph(core, again, timeout)
    # A `LocalCluster` stops once nothing refers to it.
    weakref.finalize(graph, lambda _: None, tracker)
    return graph


class Graph(Operations):
    """What `open` and `connect` return. Threads may share it, and a pickled one opens again.

    A look-up takes your own ids, and returns a row for each: as a tensor on the CPU if the ids are
    a tensor, and otherwise as a NumPy array. An unknown id raises KeyError. `node_type` and
    `edge_type` are needed only where the graph has several.
    """

    def __init__(self, core: _core.Graph, reopen: Callable[[], "Graph"], timeout: float) -> None:
        self._core, self._reopen, self._timeout = core, reopen, timeout
        self._described: dict[str, Any] = core.describe()
        self.schema = Schema._from_core(self._described)

    def __reduce__(self) -> tuple[Callable[[], "Graph"], tuple[()]]:
        return self._reopen, ()

    def __repr__(self) -> str:
        nodes = {name: each.count for name, each in self.schema.node_types.items()}
        edges = {name: each.count for name, each in self.schema.edge_types.items()}
        return f"khop.Graph(nodes={nodes}, edges={edges})"

    @property
    def num_nodes(self) -> int:
        return sum(each.count for each in self.schema.node_types.values())

    @property
    def num_edges(self) -> int:
        return sum(each.count for each in self.schema.edge_types.values())

    @property
    def num_features(self) -> int:
        return self._only_type().num_features

    @property
    def num_classes(self) -> int:
        return self._only_type().num_classes

    def ids(self, node_type: str | None = None) -> Array:
        """Every id: integers in ascending order, and text in the order of its `n_id`."""
        return self._members(None, self._type_number(node_type))

    def split(self, name: str, node_type: str | None = None) -> Array:
        """The ids of `train`, `val` or `test`, in that order too."""
        return self._members(name, self._type_number(node_type))

    def text_ids(self, n_id: "Ids | Tensor", node_type: str | None = None) -> Array:
        """The text ids for which the numbers in a batch's `n_id` stand."""
        number = self._type_number(node_type)
        if not self._type(number).text_ids:
            raise TypeError("these ids are integers, so `n_id` holds them already")
        return self._from_n_id(number, as_integers(as_vector(n_id)))

    @overload
    def features(self, ids: "Tensor", node_type: str | None = None) -> "Tensor": ...
    @overload
    def features(self, ids: Ids, node_type: str | None = None) -> Array: ...
    def features(self, ids: "Ids | Tensor", node_type: str | None = None) -> "Array | Tensor":
        """Of the type that they are stored in, but that NumPy gets bfloat16 as float32."""
        return self._look_up(self._type_number(node_type), "features", ids)

    @overload
    def labels(self, ids: "Tensor", node_type: str | None = None) -> "Tensor": ...
    @overload
    def labels(self, ids: Ids, node_type: str | None = None) -> Array: ...
    def labels(self, ids: "Ids | Tensor", node_type: str | None = None) -> "Array | Tensor":
        """Classes as int64 with -1 for none, or several or real labels as float32 with NaN."""
        number = self._type_number(node_type)
        has_targets = "targets" in self._described["types"][number]["columns"]
        return self._look_up(number, "targets" if has_targets else "label", ids)

    @overload
    def degrees(self, ids: "Tensor", edge_type: EdgeName | None = None) -> "Tensor": ...
    @overload
    def degrees(self, ids: Ids, edge_type: EdgeName | None = None) -> Array: ...
    def degrees(self, ids: "Ids | Tensor", edge_type: EdgeName | None = None) -> "Array | Tensor":
        """How many edges lead into each vertex, not counting self-loops."""
        relation = self._described["relations"][relation_number(self.schema, edge_type)]
        destination = self._type_number(relation["destination"])
        return self._look_up(destination, relation["degree_column"], ids)

    @overload
    def weights(self, ids: "Tensor", node_type: str | None = None) -> "Tensor": ...
    @overload
    def weights(self, ids: Ids, node_type: str | None = None) -> Array: ...
    def weights(self, ids: "Ids | Tensor", node_type: str | None = None) -> "Array | Tensor":
        return self._look_up(self._type_number(node_type), "weight", ids)

    @overload
    def times(self, ids: "Tensor", node_type: str | None = None) -> "Tensor": ...
    @overload
    def times(self, ids: Ids, node_type: str | None = None) -> Array: ...
    def times(self, ids: "Ids | Tensor", node_type: str | None = None) -> "Array | Tensor":
        """In `schema.time_unit`, with the lowest value for a vertex that has none."""
        return self._look_up(self._type_number(node_type), "time", ids)

    def sample(
        self,
        ids: "Ids | Tensor",
        num_neighbors: NumNeighbors,
        *,
        strategy: Strategy = "uniform",
        replace: bool = False,
        direction: Direction = "in",
        metapath: Sequence[EdgeName] | None = None,
        times: object = None,
        disjoint: bool = False,
        seed: int = 0,
        layout: Literal["blocks", "subgraph", "path"] = "blocks",
        node_type: str | None = None,
    ) -> list[dict[str, Array]]:
        """As `khop sample`: by hop and relation, the sources' ids over the destinations'.

        The arguments are `NeighborLoader`'s, whose batches also tell the seeds' trees apart.
        """
        chosen = as_choice("layout", layout, _core.Layout)
        sampling = Sampling(num_neighbors, chosen, strategy, replace, direction, metapath)
        start = sampling.start_type(self.schema) if node_type is None else None
        number = self._type_number(node_type) if start is None else start
        plan = sampling.plan(self._core, self.schema, [number])
        listed = self._to_core(number, ids)
        stored_times = None if times is None else as_times(self._core, times, len(listed))
        separation = _core.Separation(bool(disjoint), False, stored_times)
        seeds = _core.Inputs.of_ids(self._core, number, listed, separation)
        options = _core.ArrayOptions(plan, attributes=False)
        batch = self._core.sample(seeds, options, as_count("seed", seed))
        hops: list[dict[str, Array]] = [{} for _ in plan.fanouts]
        for (name, edges), (_, counts) in zip(
            self._edges_of(batch).items(), batch["edges"], strict=True
        ):
            for hop, count in zip(hops, counts, strict=True):
                hop[name], edges = edges[:, :count], edges[:, count:]
        return hops

    def subgraph(
        self, ids: "Ids | Tensor | Mapping[str, Ids | Tensor]", node_type: str | None = None
    ) -> dict[str, Array]:
        """All edges among these vertices: by relation, the sources' ids over the destinations'.

        A dict gives the ids of several types.
        """
        by_type = ids.items() if isinstance(ids, Mapping) else [(node_type, ids)]
        given = {self._type_number(name): each for name, each in by_type}
        numbers = range(len(self.schema.node_types))
        listed = [self._to_core(number, given.get(number, ())) for number in numbers]
        return self._edges_of(self._core.induce(listed))

    def negatives(
        self,
        ids: "Ids | Tensor",
        count: int,
        *,
        by: Odds = "uniform",
        strict: bool = False,
        edge_type: EdgeName | None = None,
        seed: int = 0,
    ) -> Any:
        """A row of `count` destinations' ids for each source, as `NegativeSampling` draws them."""
        relation = relation_number(self.schema, edge_type)
        source, destination = end_types(self.schema, relation)
        options = negative_options(as_count("count", count), by, strict)
        listed = self._to_core(source, ids)
        n_id = self._core.negatives(relation, listed, options, as_count("seed", seed))
        drawn = self._from_n_id(destination, n_id).reshape(len(listed), count)
        return to_torch(drawn) if is_tensor(ids) and drawn.dtype != object else drawn

    def stats(self) -> dict[str, Any]:
        """What `khop stats --json` prints. A graph from `open` has no servers."""
        return dict(json.loads(self._core.stats()))

    def client_stats(self) -> dict[str, Any]:
        """The requests, retries, remote bytes, cache hits and waits of it and its loaders."""
        return dict(json.loads(self._core.client_stats()))

    def _type_number(self, node_type: str | None) -> int:
        return type_number(self.schema, node_type)

    def _type(self, number: int) -> NodeType:
        return list(self.schema.node_types.values())[number]

    def _only_type(self) -> NodeType:
        if len(self.schema.node_types) > 1:
            raise AttributeError("the graph has several vertex types; see `schema.node_types`")
        return self._type(0)

    def _to_core(self, number: int, ids: object) -> Array | list[str]:
        return (as_texts if self._type(number).text_ids else as_integers)(as_vector(ids))

    def _from_n_id(self, number: int, n_id: Array) -> Array:
        if not self._type(number).text_ids:
            return n_id
        return np.array(self._core.texts_of(number, n_id), object)

    def _members(self, split: str | None, number: int) -> Array:
        return self._from_n_id(number, self._core.members(number, split))

    def _edges_of(self, batch: dict[str, Any]) -> dict[str, Array]:
        """A batch's edges as ids."""
        reached = {
            name: self._from_n_id(place, batch["vertices"][place][0]["n_id"])
            for place, name in enumerate(self.schema.node_types)
        }
        edges = {}
        for (name, ends), (arrays, _) in zip(
            self.schema.edge_types.items(), batch["edges"], strict=True
        ):
            positions = arrays["edge_index"]
            sources, destinations = reached[ends.source], reached[ends.destination]
            if sources is destinations:
                edges[name] = sources.take(positions)
            else:
                edges[name] = np.stack((sources[positions[0]], destinations[positions[1]]))
        return edges

    def _look_up(self, number: int, column: str, ids: object) -> "Array | Tensor":
        stored = self._core.look_up(number, column, self._to_core(number, ids))
        return to_torch(stored) if is_tensor(ids) else to_numpy(stored)
