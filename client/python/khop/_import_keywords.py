"""The keywords of `import_graph`, and the flags of `khop import` that they stand for."""

import difflib
import itertools
import os
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

# A vertex type, a relation as (source type, name, destination type), or None for the whole graph.
Part: TypeAlias = str | tuple[str, str, str] | None
Keywords: TypeAlias = dict[str, Any]

# PyG's name for each input, and the flag that reads it.
FLAG_OF_INPUT = {
    "x": "feature_file",
    "y": "label_file",
    "edge_index": "edges",
    "edge_attr": "edge_feature_file",
    "edge_weight": "edge_weight_file",
    "edge_time": "edge_time_file",
    "train_mask": "train_ids",
    "val_mask": "val_ids",
    "test_mask": "test_ids",
}
FILE_FLAGS = {*FLAG_OF_INPUT.values(), "nodes"}

_PAIRS = [
    ("directed", "undirected"),
    ("header", "no_header"),
    ("comments", "no_comments"),
    ("decimal_comma", "decimal_point"),
]
_OPPOSITE = {one: other for pair in _PAIRS for one, other in itertools.permutations(pair)}
_SWITCHES = {*_OPPOSITE, "force", "no_quotes", "split_by_time"}
_SWITCHES |= {"keep_class_numbers", "labels_as_column"}
_SWITCHES |= {"outgoing", "reverse", "edge_ids", "neighbour_degrees"}
# Python's keywords are spelled as PyG's are.
_RESPELLED = {"neighbor_degrees": "neighbour_degrees"}
_FLAGS_WITH_VALUES = """
    categorical delimiter dst edge_categorical edge_features empty_ids encoding feature_type
    features fold id id_type ignore label label_kind list_separator match memory missing node_time
    node_weight null num_nodes out repeated_ids scratch skip_lines split split_at split_fractions
    split_seed src time time_format time_unit unknown_ids unlabelled weight
"""
FLAGS = {*FILE_FLAGS, *_SWITCHES, *_FLAGS_WITH_VALUES.split()}

_VALUE = (
    r"(?:'[^']*'|-?\d+(?:[.,:T-]\d+)*|%[\w%/]+"
    r"|(?:add|class|drop|first|ids|last|mean|ms|none|real|rows|s|several|spreadsheet|text|y|zero)\b)"
)
# Quoted text is matched only to be passed over, since it is the user's own.
_FLAG_IN_MESSAGE = re.compile(
    rf"(?<!\w)'[^']*'|(?<![^ (])--(?P<flag>[a-z-]+)"
    rf"(?:[ =](?P<value>{_VALUE})(?: or (?P<other>{_VALUE}))?)?"
)


def flag_of(keyword: str) -> str:
    """The same for any two keywords that would settle the same thing."""
    keyword = _RESPELLED.get(keyword, keyword)
    return FLAG_OF_INPUT.get(keyword) or min(keyword, _OPPOSITE.get(keyword, keyword))


def sort_by_part(given: Mapping[str, Any]) -> dict[Part, Keywords]:
    """Checks the keywords, and gives each value of a dictionary to the part that its key names."""
    parts: dict[Part, Keywords] = {None: {}}
    known = FLAGS | FLAG_OF_INPUT.keys() | _RESPELLED.keys()
    for keyword, values in given.items():
        if keyword not in known:
            close = difflib.get_close_matches(keyword, known, n=1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise TypeError(f"import_graph() got an unexpected keyword argument {keyword!r}{hint}")
        for part, value in values.items() if isinstance(values, Mapping) else [(None, values)]:
            if values is not value:
                _check_key(keyword, part)
            if value is None:
                continue
            name = _RESPELLED.get(keyword, keyword)
            own = parts.setdefault(part, {})
            for rival in own:
                if flag_of(rival) == flag_of(keyword):
                    raise TypeError(f"pass {rival} or {keyword}, not both")
            if name in _SWITCHES and not isinstance(value, bool | np.bool_):
                raise TypeError(f"{keyword} must be True or False, not {value!r}")
            own[name] = value
    return parts


def _check_key(keyword: str, key: object) -> None:
    is_type = isinstance(key, str)
    is_relation = isinstance(key, tuple) and [isinstance(name, str) for name in key] == [True] * 3
    if not (is_relation or (is_type and not keyword.startswith("edge"))):
        raise TypeError(
            f"{keyword} has the key {key!r}, but a dictionary's keys are the names of vertex types,"
            " or for edges (source type, relation, destination type)"
        )


def words_of(value: Any) -> list[str]:
    """One value or several, as the importer reads them."""
    # A tensor, such as `edge_index.max() + 1`, would print its type too.
    if hasattr(value, "numel"):
        value = value.tolist()
    if isinstance(value, str | os.PathLike):
        return [os.fspath(value)]
    if isinstance(value, bool | np.bool_):
        return ["true" if value else "false"]
    return [str(each) for each in value] if np.ndim(value) > 0 else [str(value)]


def command_line(flags: Keywords) -> list[str]:
    line = []
    for flag, value in flags.items():
        if flag not in _SWITCHES:
            words = words_of(value) or ["none"]
            line += [each for word in words for each in (_dashed(flag), word)]
        elif value or flag in _OPPOSITE:
            line.append(_dashed(flag if value else _OPPOSITE[flag]))
    return line


def _dashed(flag: str) -> str:
    return "--" + flag.replace("_", "-")


def with_keywords(message: str) -> str:
    """Turns the importer's `--missing zero` into `missing='zero'`."""

    def spell(value: str) -> str:
        is_literal = re.fullmatch(r"'.*'|-?\d+", value)
        return value if is_literal else repr(value)

    def rewrite(match: re.Match[str]) -> str:
        flag = (match["flag"] or "").replace("-", "_")
        if flag not in FLAGS:
            return match[0]
        if flag in _SWITCHES:
            return f"{flag}=True"
        values = [spell(value) for value in match.group("value", "other") if value]
        return f"{flag}={' or '.join(values)}" if values else flag

    return _FLAG_IN_MESSAGE.sub(rewrite, message)
