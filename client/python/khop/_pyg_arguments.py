"""The arguments that the loaders take because PyG's do."""

import enum
from collections.abc import Mapping

from khop._arguments import Strategy

# PyG's and DataLoader's arguments that concern only worker processes or the graph in memory.
_WITHOUT_EFFECT = {
    *("filter_per_worker", "is_sorted", "multiprocessing_context", "persistent_workers"),
    *("prefetch_factor", "worker_init_fn"),
}
_ONLY_NONE = {
    *("transform_sampler_output", "neighbor_sampler", "sampler", "batch_sampler", "collate_fn"),
    "input_id",
}


def check_others(loader: str, arguments: Mapping[str, object]) -> None:
    for name, value in arguments.items():
        if name not in _WITHOUT_EFFECT and name not in _ONLY_NONE:
            raise TypeError(f"{loader} has no argument `{name}`")
        if name in _ONLY_NONE and value is not None:
            raise NotImplementedError(f"khop samples only with {name}=None")


def strategy_of(strategy: Strategy, weight_attr: str | None, temporal_strategy: str) -> Strategy:
    if temporal_strategy not in ("uniform", "last"):
        raise ValueError(f"`temporal_strategy` is 'uniform' or 'last', not {temporal_strategy!r}")
    asked: dict[Strategy, str] = {} if strategy == "uniform" else {strategy: "`strategy`"}
    if weight_attr is not None:
        asked["weight"] = "`weight_attr`"
    if temporal_strategy == "last":
        asked["latest"] = "`temporal_strategy`"
    if len(asked) > 1:
        raise ValueError(f"{' and '.join(asked.values())} ask for different strategies; give one")
    return next(iter(asked), "uniform")


def is_induced(subgraph_type: object, directed: bool) -> bool:
    name = subgraph_type.value if isinstance(subgraph_type, enum.Enum) else subgraph_type
    if name == "bidirectional":
        raise NotImplementedError("khop has subgraph_type='directional' and 'induced' only")
    if name not in ("directional", "induced"):
        raise ValueError(f"`subgraph_type` is 'directional' or 'induced', not {name!r}")
    return name == "induced" or not directed
