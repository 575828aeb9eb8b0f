"""What a graph holds."""

import functools
from dataclasses import dataclass
from typing import Any, Self

_TIME_UNITS = {10**9: "s", 10**6: "ms", 10**3: "us", 1: "ns"}


@dataclass(frozen=True)
class NodeType:
    count: int
    text_ids: bool
    num_features: int
    # "float32", "float16" or "bfloat16", or None without features.
    feature_type: str | None
    # Empty if the input did not name them.
    feature_names: list[str]
    # What the input called each class, or each of several labels.
    classes: list[str]
    # The outputs that a model needs: one for each class or real target.
    num_classes: int
    # How many vertices each has.
    splits: dict[str, int]
    has_weights: bool = False
    has_times: bool = False


@dataclass(frozen=True)
class EdgeType:
    source: str
    destination: str
    # As stored, so an undirected edge counts twice.
    count: int
    num_features: int = 0
    has_weights: bool = False
    has_times: bool = False
    has_ids: bool = False
    # What direction="out" and strategy="in_degree" need.
    has_outgoing: bool = False
    has_neighbor_degrees: bool = False


@dataclass(frozen=True)
class Schema:
    """A plain graph has the one type `node` and the one relation `edge`."""

    fingerprint: str
    node_types: dict[str, NodeType]
    edge_types: dict[str, EdgeType]
    # What times count: "s", "ms", "us" or "ns". If it is unknown, give dates and get nanoseconds.
    time_unit: str | None = None
    # Whether times come as float64 rather than int64.
    has_fractional_times: bool = False

    @functools.cached_property
    def triples(self) -> list[tuple[str, str, str]]:
        """What PyG calls each of `edge_types`."""
        return [_triple(name, ends) for name, ends in self.edge_types.items()]

    @classmethod
    def _from_core(cls, described: dict[str, Any]) -> Self:
        return cls(
            described["fingerprint"],
            {each["name"]: _node_type(each) for each in described["types"]},
            {each["name"]: _edge_type(each) for each in described["relations"]},
            _TIME_UNITS.get(described["time_unit"]),
            described["has_fractional_times"],
        )


def _triple(name: str, ends: EdgeType) -> tuple[str, str, str]:
    # `import_graph` adds both ends to a name that several relations have.
    plain = name.removeprefix(f"{ends.source}__").removesuffix(f"__{ends.destination}")
    is_joined = name == f"{ends.source}__{plain}__{ends.destination}"
    return ends.source, plain if is_joined else name, ends.destination


def _node_type(described: dict[str, Any]) -> NodeType:
    columns = described["columns"]
    feature_type, num_features = columns.get("features", (None, 0))
    return NodeType(
        count=described["count"],
        text_ids="id" not in columns,
        num_features=num_features,
        feature_type=feature_type,
        feature_names=described["feature_names"],
        classes=described["classes"],
        num_classes=columns["targets"][1] if "targets" in columns else len(described["classes"]),
        splits=described["splits"],
        has_weights="weight" in columns,
        has_times="time" in columns,
    )


def _edge_type(described: dict[str, Any]) -> EdgeType:
    columns = described["columns"]
    return EdgeType(
        source=described["source"],
        destination=described["destination"],
        count=described["count"],
        num_features=columns.get("features", (None, 0))[1],
        has_weights="weight" in columns,
        has_times="time" in columns,
        has_ids="id" in columns,
        has_outgoing=described["has_outgoing"],
        has_neighbor_degrees="degree_sum" in columns,
    )
