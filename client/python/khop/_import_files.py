"""Saves tensors, arrays and data frames as the files that the importer reads."""

import contextlib
import fcntl
import glob
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

NUMERIC_KINDS = "biuf"


def is_table(value: Any) -> bool:
    """True for a data frame, and not for one of its columns."""
    has_columns = hasattr(type(value), "columns") or hasattr(type(value), "schema")
    return has_columns and hasattr(value, "__arrow_c_stream__")


def as_array(value: Any) -> NDArray[Any]:
    """Shares the value's memory where NumPy can."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        value = value.detach().cpu()
        if value.layout != torch.strided:
            value = value.to_dense()
        if value.is_floating_point() and value.itemsize < 4 and value.dtype != torch.float16:
            value = value.float()
        # PyG's EdgeIndex and Index only wrap a tensor.
        value = (value.as_tensor() if hasattr(value, "as_tensor") else value).numpy(force=True)
    if isinstance(value, np.ma.MaskedArray):
        value = np.where(value.mask, np.nan, value.data)
    array = np.asarray(value.toarray() if hasattr(type(value), "toarray") else value)
    if array.ndim == 0:
        raise TypeError(f"expected an array, a tensor or a data frame, not {type(value).__name__}")
    if array.dtype.kind == "c":
        raise TypeError("khop stores no complex numbers")
    return array


class Scratch:
    """A folder of input files, which remembers the argument that each came from."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._arguments: dict[str, str] = {}

    def save_array(self, array: NDArray[Any], keyword: str, argument: str) -> Path:
        # The importer tells masks from ids, and 2 x 2 indices from pairs, by the file's name.
        path = self._new_file(f"{keyword}.npy", argument)
        with path.open("wb") as file:
            # Given a real file, NumPy writes in one call that loses errno and defers Ctrl-C.
            np.lib.format.write_array(SimpleNamespace(write=file.write), array)
        return path

    def save_table(self, table: Any, argument: str) -> Path:
        """Takes a data frame, or a dictionary of columns."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        pandas = sys.modules.get("pandas")
        if pandas is not None and isinstance(table, pandas.DataFrame):
            is_named = any(name is not None for name in table.index.names)
            table = pa.Table.from_pandas(table, preserve_index=is_named)
        elif isinstance(table, dict):
            table = {name: pa.array(column, from_pandas=True) for name, column in table.items()}
        path = self._new_file("table.parquet", argument)
        with path.open("wb") as file:
            # The file is read once, so making it small would only cost time.
            options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
            pq.write_table(pa.table(table), file, store_schema=False, **options)
        return path

    def save_schema(self, text: str) -> Path:
        path = self._new_file("schema.toml", "the typed graph")
        path.write_text(text, encoding="utf-8")
        return path

    def with_arguments(self, message: str) -> str:
        """Puts the user's argument in the place of each file's path."""
        for path, argument in self._arguments.items():
            message = message.replace(path, argument)
        return message

    def _new_file(self, name: str, argument: str) -> Path:
        path = self._folder / f"{len(self._arguments)}-{name}"
        self._arguments[str(path).replace("\n", " ")] = argument
        return path


@contextlib.contextmanager
def scratch_beside(out: Path) -> Iterator[Scratch]:
    """Named and locked as the importer's own drafts are, so it clears ours after a SIGKILL."""
    prefix = f"{out.name}.khop-part-"
    folder = out.parent / (prefix + secrets.token_hex(8))
    try:
        try:
            folder.mkdir(parents=True)
        except OSError as error:
            raise OSError(error.errno, f"cannot write beside {out}: {error.strerror}") from None
        with _locked(folder):
            yield Scratch(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        # An importer that was interrupted leaves its draft, which nobody has locked any more.
        for draft in out.parent.glob(glob.escape(prefix) + "[0-9a-f]" * 16):
            with contextlib.suppress(OSError), _locked(draft):
                shutil.rmtree(draft)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
