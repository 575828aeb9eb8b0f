"""Says by flags what PyG's conventions say of arrays, so that the importer need not ask."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from khop._import_files import NUMERIC_KINDS, Scratch, as_array, is_table
from khop._import_keywords import FILE_FLAGS, FLAG_OF_INPUT, Keywords, Part, flag_of

_MASKS = ("train_mask", "val_mask", "test_mask")
_TIMES = ("node_time", "edge_time")
# These are arrays even if they come as data frames, whose columns would be given roles by name.
_MATCHED_BY_ROW = {*FLAG_OF_INPUT, "node_time"}


def to_flags(
    parts: dict[Part, Keywords], scratch: Scratch, warnings: list[str]
) -> dict[Part, Keywords]:
    """Saves each part's inputs, and gives the flags that import them."""
    parts = {part: _with_arrays(part, keywords) for part, keywords in parts.items()}
    _choose_fold(parts, warnings)
    _count_vertices(parts)
    unit = _time_unit(parts)
    return {part: _save(part, keywords, unit, scratch) for part, keywords in parts.items()}


def _argument(keyword: str, part: Part) -> str:
    return keyword if part is None else f"{keyword}[{part!r}]"


@contextlib.contextmanager
def _naming(argument: str) -> Iterator[None]:
    """Says which argument NumPy, torch or Arrow failed on."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"cannot save {argument} beside out: {error.strerror}") from None
    except (TypeError, NotImplementedError) as error:
        raise TypeError(f"{argument}: {error}") from error
    except ValueError as error:
        raise ValueError(f"{argument}: {error}") from error


def _is_input(keyword: str, value: Any) -> bool:
    if keyword == "node_time":
        return not isinstance(value, str | int)
    return flag_of(keyword) in FILE_FLAGS


def _paths_in(value: Any) -> list[Path]:
    """Empty unless the value is a path or several. A list of strings holds ids or labels."""
    if isinstance(value, str | os.PathLike):
        return [Path(value).expanduser().absolute()]
    if isinstance(value, list | tuple) and all(isinstance(each, os.PathLike) for each in value):
        return [Path(each).expanduser().absolute() for each in value]
    return []


def _with_arrays(part: Part, keywords: Keywords) -> Keywords:
    converted = dict(keywords)
    if isinstance(part, tuple) and "edges" not in map(flag_of, keywords):
        converted["edge_index"] = np.empty((2, 0), np.int64)
    for keyword, value in keywords.items():
        if not _is_input(keyword, value) or _paths_in(value):
            continue
        if keyword in _MATCHED_BY_ROW or not is_table(value):
            with _naming(_argument(keyword, part)):
                converted[keyword] = _shaped(keyword, as_array(value))
    # Integers with gaps have just become floats.
    were_integers = getattr(getattr(keywords.get("y"), "dtype", None), "kind", "") in ("i", "u")
    if were_integers and converted["y"].dtype.kind == "f" and converted["y"].ndim == 1:
        converted.setdefault("label_kind", "class")
    return converted


def _shaped(keyword: str, array: NDArray[Any]) -> NDArray[Any]:
    if flag_of(keyword) == "edges":
        if array.shape == (0,):
            return np.empty((2, 0), np.int64)
        if keyword == "edge_index" and (array.ndim != 2 or len(array) != 2):
            raise ValueError(f"its shape is {array.shape}, not (2, E); pass pairs as edges")
        if array.ndim != 2 or 2 not in array.shape:
            raise ValueError(f"its shape is {array.shape}, not (E, 2) or (2, E)")
    elif keyword in ("x", "edge_attr") and array.dtype.kind in "iu":
        if np.any(array.astype(np.float32).astype(array.dtype) != array):
            raise ValueError(
                "float32 would round its integers; convert it yourself if that is fine"
            )
    elif array.dtype.kind not in NUMERIC_KINDS and array.ndim > 1:
        # As from a data frame whose columns differ in type, or whose only column holds names.
        return array.ravel() if array.shape[1:] == (1,) else array.astype(np.float64)
    return array


def _choose_fold(parts: dict[Part, Keywords], warnings: list[str]) -> None:
    """A mask with one column serves every fold, as the test mask of WikiCS does."""
    with_folds: set[Part] = set()
    for part, keywords in parts.items():
        fold = keywords.get("fold", parts[None].get("fold"))
        for keyword in _MASKS:
            mask = keywords.get(keyword)
            if not isinstance(mask, np.ndarray) or mask.ndim != 2 or mask.shape[1] == 1:
                continue
            has = f"{_argument(keyword, part)} has the folds 0 to {mask.shape[1] - 1}"
            if fold is None and not with_folds:
                warnings.append(f"{has}, and khop stores one; took the first, as fold=0 does")
            if fold is not None and fold not in range(mask.shape[1]):
                raise ValueError(f"{has}, and no fold={fold!r}")
            keywords[keyword] = mask[:, int(fold or 0)]
            with_folds |= {part, None}
    for part in with_folds:
        parts[part].pop("fold", None)


def _count_vertices(parts: dict[Part, Keywords]) -> None:
    """The ids in an `edge_index` are rows, so those that it skips are vertices too."""
    needed: dict[Part, int] = {}
    for part, keywords in list(parts.items()):
        ends = (part[0], part[2]) if isinstance(part, tuple) else (None, None)
        for end in ends:
            parts.setdefault(end, {})
        index = keywords.get("edge_index")
        if not isinstance(index, np.ndarray) or index.dtype.kind not in "iu":
            continue
        for end, ids in zip(ends, index, strict=True):
            if not _listing_flags(parts[end]):
                needed[end] = max(needed.get(end, 0), int(ids.max()) + 1 if ids.size else 0)
    for part, count in needed.items():
        masks = [parts[part].get(keyword) for keyword in _MASKS]
        rows = (len(mask) for mask in masks if isinstance(mask, np.ndarray))
        parts[part]["num_nodes"] = next(rows, count)


def _listing_flags(keywords: Keywords) -> set[str]:
    """Those given that say which vertices there are."""
    flags = {flag_of(keyword) for keyword, value in keywords.items() if _is_input(keyword, value)}
    return flags & {"nodes", "feature_file", "label_file", "node_time"} | {"num_nodes"} & {
        *keywords
    }


def _time_unit(parts: dict[Part, Keywords]) -> str:
    """Times are stored as nanoseconds, so in that unit whole numbers keep their values."""
    for times in (keywords.get(keyword) for keywords in parts.values() for keyword in _TIMES):
        if not isinstance(times, np.ndarray) or times.dtype.kind != "f":
            continue
        if not np.array_equal(times, times.round(), equal_nan=True):
            return "s"
    return "ns"


def _save(part: Part, keywords: Keywords, time_unit: str, scratch: Scratch) -> Keywords:
    implied: Keywords = {}
    flags: Keywords = {}
    for keyword, value in keywords.items():
        flag = FLAG_OF_INPUT.get(keyword, keyword)
        argument = _argument(keyword, part)
        if not _is_input(keyword, value):
            flags[flag] = value
        elif isinstance(value, np.ndarray):
            with _naming(argument):
                if keyword == "y" and not {"unlabelled", "label_kind"} & {*keywords}:
                    _refuse_signs(value)
                flags[flag] = _save_array(value, keyword, argument, scratch)
            implied |= _implied_by(keyword, value, time_unit)
        else:
            with _naming(argument):
                flags[flag] = _paths_in(value) or scratch.save_table(value, argument)
    if isinstance(times := keywords.get("node_time"), np.ndarray):
        _list_vertices_by_times(flags, _argument("node_time", part), len(times))
    settled = set(map(flag_of, flags))
    return {flag: value for flag, value in implied.items() if flag_of(flag) not in settled} | flags


def _refuse_signs(labels: NDArray[Any]) -> None:
    if labels.dtype.kind == "i" and np.unique(labels).tolist() == [-1, 1]:
        raise ValueError(
            "it holds only -1 and 1, and -1 means no label; use 0, or pass unlabelled=-1"
        )


def _save_array(array: NDArray[Any], keyword: str, argument: str, scratch: Scratch) -> Path:
    if array.dtype.kind in NUMERIC_KINDS:
        return scratch.save_array(array, keyword, argument)
    if flag_of(keyword) != "edges":
        name = {"nodes": "id", "y": "label"}.get(keyword, keyword.partition("_")[0] + "_value")
        return scratch.save_table({name: array}, argument)
    is_pairs = keyword == "edges" and array.shape[1] == 2
    sources, destinations = array.T if is_pairs else array
    return scratch.save_table({"src": sources, "dst": destinations}, argument)


def _implied_by(keyword: str, array: NDArray[Any], time_unit: str) -> Keywords:
    if keyword == "edge_index":
        return {"directed": True}
    if array.dtype.kind not in NUMERIC_KINDS:
        return {}
    if keyword in _TIMES:
        return {"time_unit": time_unit}
    if keyword != "y":
        return {}
    if array.ndim == 2 and array.shape[1] > 1:
        are_indicators = np.all((array == 0) | (array == 1) | np.isnan(array))
        return {"label_kind": "several" if are_indicators else "real"}
    kind = {"label_kind": "real" if array.dtype.kind == "f" else "class"}
    return {"keep_class_numbers": True, "labels_as_column": array.ndim == 2, **kind}


def _list_vertices_by_times(flags: Keywords, argument: str, rows: int) -> None:
    """The importer takes the vertices' times only from a table that lists the vertices."""
    if "nodes" in flags:
        raise TypeError(f"with nodes, {argument} must be the name of one of its columns")
    if (count := flags.pop("num_nodes", rows)) != rows:
        raise ValueError(f"{argument} has {rows} rows for {count} vertices")
    flags |= {"nodes": flags["node_time"], "id": "none", "node_time": "#1"}
