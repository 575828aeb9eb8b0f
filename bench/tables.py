"""A folder of arrays as tables, the way that a data warehouse would export it."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet


def tables_of(arrays: Path, work: Path, ending: str, text_ids: bool) -> Path:
    folder = work / "tables" / f"{arrays.name}-{ending}-{'text' if text_ids else 'integer'}"
    if (folder / ".complete").exists():
        return folder
    features, labels = np.load(arrays / "x.npy"), np.load(arrays / "y.npy")
    # Sparse, as real ids are, and in the order of the rows.
    numbers = 10**9 + 37 * np.arange(len(labels))
    ids = pa.array([f"user-{each:x}" for each in numbers] if text_ids else numbers)
    splits = np.full(len(labels), "test", object)
    for name in ("train", "valid"):
        splits[np.load(arrays / f"{name}_idx.npy")] = name
    nodes = {"id": ids, "label": labels, "split": splits}
    nodes |= {f"f{i}": column for i, column in enumerate(features.T)}
    sources, destinations = map(ids.take, np.load(arrays / "edge_index.npy"))
    write = csv.write_csv if ending == "csv" else parquet.write_table
    folder.mkdir(parents=True, exist_ok=True)
    write(pa.table(nodes), folder / f"nodes.{ending}")
    write(pa.table({"src": sources, "dst": destinations}), folder / f"edges.{ending}")
    (folder / ".complete").touch()
    return folder
