"""Takes a PyG `Data` or `HeteroData` apart into the keywords of `import_graph`."""

import sys
from typing import Any

from khop._import_keywords import Keywords, Part, flag_of

_SPLITS = {
    f"{name}_{ending}": f"{split}_{keyword_ending}"
    for name, split in {"train": "train", "val": "val", "valid": "val", "test": "test"}.items()
    for ending, keyword_ending in {"mask": "mask", "idx": "ids"}.items()
}
_OF_VERTICES = {key: key for key in ("x", "y", "node_time", "num_nodes")} | _SPLITS
_OF_EDGES = {key: key for key in ("edge_index", "edge_attr", "edge_weight", "edge_time")}
_OTHER_SPLITS = {"split", "split_at", "split_by_time", "split_fractions"}


def take_apart(data: Any, given: dict[Part, Keywords]) -> tuple[dict[Part, Keywords], list[str]]:
    """The keywords for `data` with `given` winning over them, and the attributes left out."""
    # Whoever has such an object has imported PyG.
    pyg = sys.modules.get("torch_geometric.data")
    if pyg is None or not isinstance(data, pyg.Data | pyg.HeteroData):
        raise TypeError(
            f"data must be a PyG Data or HeteroData or a path, not {type(data).__name__};"
            " pass arrays and data frames by keyword, as in edges= and x="
        )
    is_typed = isinstance(data, pyg.HeteroData)
    parts: dict[Part, Keywords] = {None: {}}
    left_out = []
    for store in data.stores:
        part: Part = store._key
        own = parts.setdefault(part, {})
        keywords = _keywords_of(store, part, is_typed)
        for key, value in store.items():
            keyword = keywords.get(key)
            if keyword is None or flag_of(keyword) in map(flag_of, own):
                left_out.append(key if part is None else f"data[{part!r}].{key}")
            else:
                own[keyword] = value
        if "num_nodes" in keywords and (count := _count_vertices(store)) is not None:
            own["num_nodes"] = count
    for part in {**parts, **given}:
        parts[part] = _overridden(parts.get(part, {}), given.get(part, {}), given[None])
    return parts, left_out


def _keywords_of(store: Any, part: Part, is_typed: bool) -> dict[str, str]:
    """The keyword for each attribute that khop can store."""
    if "edge_index" not in store and ("adj_t" in store or "adj" in store):
        raise ValueError("data has a sparse matrix and no edge_index; leave out ToSparseTensor")
    if isinstance(part, tuple):
        return _OF_EDGES | {"time": "edge_time"}
    if is_typed and part is None:
        return {}
    keywords = _OF_VERTICES | ({} if is_typed else _OF_EDGES)
    vertices = _count_vertices(store)
    # As in PyG, the length says what an attribute describes, and vertices win a draw.
    if vertices is not None and _rows_of(store.get("y")) != vertices:
        del keywords["y"]
    if is_typed or _rows_of(store.get("time")) == vertices:
        keywords["time"] = "node_time"
    elif _rows_of(store.get("time")) == store.num_edges:
        keywords["time"] = "edge_time"
    return keywords


def _rows_of(value: Any) -> int:
    shape = getattr(value, "shape", (len(value),) if isinstance(value, list | tuple) else ())
    return int(shape[0]) if shape else 0


def _count_vertices(store: Any) -> int | None:
    if "num_nodes" in store or "x" in store:
        return int(store.num_nodes)
    # PyG's guess overlooks labels and masks, and so loses isolated vertices that have them.
    rows = (_rows_of(value) for key, value in store.items() if key == "y" or "_mask" in key)
    return max([store.num_nodes or 0, *rows]) or None


def _overridden(own: Keywords, given: Keywords, given_for_all: Keywords) -> Keywords:
    replaced = set(map(flag_of, given))
    if _OTHER_SPLITS & {*given, *given_for_all}:
        replaced |= set(map(flag_of, _SPLITS.values()))
    if "nodes" in given:
        replaced.add("num_nodes")
    return {key: value for key, value in own.items() if flag_of(key) not in replaced} | given
