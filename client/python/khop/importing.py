"""Imports a graph that is in Python's memory, through `khop import`."""

import logging
import os
import re
import subprocess
import warnings
from pathlib import Path
from typing import Any

from khop import graph as graphs
from khop._commands import COMMAND, failure, messages_in
from khop._import_arrays import to_flags
from khop._import_files import Scratch, scratch_beside
from khop._import_keywords import (
    FILE_FLAGS,
    Keywords,
    Part,
    command_line,
    flag_of,
    sort_by_part,
    with_keywords,
)
from khop._import_pyg import take_apart
from khop._import_schema import schema_text

_log = logging.getLogger("khop")
# The flags that give vertices or edges, where the others say how to read them.
_CONTENT = {*FILE_FLAGS, "num_nodes"}
# A place in the schema that the caller never saw, and a remedy that only a table's column has.
_NOT_FOR_CALLER = re.compile(
    r"the typed graph, line \d+(, column \d+)?[,:] "
    r"|(?P<kept>khop: (edge_weight|edge_time|node_time)\b.*); to leave the column out, .*"
)


def import_graph(
    data: Any = None,
    *,
    out: str | os.PathLike[str],
    edge_index: Any = None,
    x: Any = None,
    y: Any = None,
    edges: Any = None,
    nodes: Any = None,
    force: bool = False,
    **keywords: Any,
) -> graphs.Graph:
    """Stores a graph in the folder `out` and opens it.

    >>> khop.import_graph(dataset[0], out="graph")
    >>> khop.import_graph(edge_index=edge_index, x=x, y=y, train_mask=mask, out="graph")
    >>> khop.import_graph(edges=edge_frame, nodes=node_frame, undirected=True, out="graph")

    For a typed graph, a keyword takes a dictionary whose keys are vertex types, or for edges
    (source type, relation, destination type).

    Args:
        data: A PyG `Data` or `HeteroData`, or a path that `khop import` takes. Keywords win
            over it.
        out: The stored graph's folder. The graph appears whole or not at all.
        edge_index: A 2 x E array of row numbers, whose edges are kept as listed.
        x: Features, a row for each vertex.
        y: Labels or targets, a row for each vertex. Classes keep their numbers, and -1 or NaN
            means none.
        edges: A data frame, an array of pairs of ids, or a path.
        nodes: A data frame, an array of ids, or a path.
        force: Replace the graph that `out` holds.
        **keywords: `num_nodes`, `train_mask`, `val_mask`, `test_mask`, `edge_weight`, `edge_attr`,
            `edge_time` and `node_time`, as in PyG; and every flag of `khop import`, as in
            `undirected=True` or `categorical=["town", "kind"]`. Some ways to sample need
            `outgoing=True`, `reverse=True`, `edge_ids=True` or `neighbor_degrees=True`.

    Raises:
        TypeError: A keyword is unknown, or its value is of no type that import takes.
        ValueError: The input is wrong or could mean two things; the text names the remedy.
        FileExistsError: `out` is taken.
    """
    named = {"edge_index": edge_index, "x": x, "y": y, "edges": edges, "nodes": nodes}
    parts = sort_by_part(named | keywords | {"force": force})
    source = Path(data).expanduser().absolute() if isinstance(data, str | os.PathLike) else None
    out = Path(out).expanduser()
    cautions = []
    if data is not None and source is None:
        parts, left_out = take_apart(data, parts)
        if left_out:
            cautions.append(f"khop does not store {', '.join(left_out)}")
    _complete(parts, has_source=source is not None)
    with scratch_beside(out.resolve()) as scratch:
        flags = to_flags(parts, scratch, cautions)
        if len(flags) > 1:
            source = scratch.save_schema(schema_text(flags))
        line = command_line(flags[None] | {"out": out})
        notes = _run_importer(line if source is None else [str(source), *line], scratch)
    chose_columns = any({"features", "edge_features", "ignore"} & {*own} for own in parts.values())
    for note in notes:
        _log.info("%s", note)
        if " is taken for an id;" in note or ("; left out " in note and not chose_columns):
            cautions.append(note)
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    return graphs.open(out)


def _complete(parts: dict[Part, Keywords], has_source: bool) -> None:
    """Checks that the parts make one graph, and gives it the relation that every graph has."""
    for_all = set(map(flag_of, parts[None]))
    if len(parts) == 1:
        if not has_source and not for_all & _CONTENT:
            raise TypeError("import_graph() needs data, or keywords such as edge_index or edges")
        if not has_source and "edges" not in for_all:
            parts[None]["edge_index"] = []
        return
    if has_source:
        raise TypeError("with a path as data, keywords take no dictionaries; write a schema")
    for keyword in parts[None]:
        if flag_of(keyword) in _CONTENT:
            raise TypeError(f"the graph is typed, so {keyword} must be a dictionary by type")
    ends = {end for part in parts if isinstance(part, tuple) for end in (part[0], part[2])}
    for part, own in parts.items():
        if part not in (None, *ends) and own and not set(map(flag_of, own)) & _CONTENT:
            raise ValueError(f"{next(iter(own))} has the key {part!r}, which is not in the graph")
    if not any(isinstance(part, tuple) for part in parts):
        first = next(part for part in parts if isinstance(part, str))
        parts[first, "edge", first] = {}


def _run_importer(arguments: list[str], scratch: Scratch) -> list[str]:
    """Returns its notes. Those and its error speak of the caller's arguments and keywords."""
    importer = subprocess.Popen(
        [COMMAND, "import", *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    with importer:
        try:
            output = importer.communicate()[1]
        finally:
            # After Ctrl-C, it must have ended before its folders are removed.
            importer.kill()
            importer.wait()
    text = _NOT_FOR_CALLER.sub(r"\g<kept>", scratch.with_arguments(os.fsdecode(output)))
    output = os.fsencode("\n".join(map(with_keywords, text.split("\n"))))
    if importer.returncode != 0:
        raise failure("the importer", importer.returncode, output)
    return messages_in(output)
