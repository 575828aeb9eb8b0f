"""Reads a stored graph from docs/format.md alone, so that tests need not trust khop's reader."""

import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from google.protobuf import descriptor_pb2, message_factory
from support import ROOT

DTYPES = [None, "<i4", "<u4", "<i8", "<f4", "<f2", "<u2"]


@functools.cache
def messages():
    with tempfile.NamedTemporaryFile() as out:
        subprocess.run(["protoc", "-o", out.name, "proto/manifest.proto"], cwd=ROOT, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(out.read()).file
    return message_factory.GetMessages(files)


def read_tables(folder, manifest):
    sections = [(table, column) for table in manifest.tables for column in table.columns]
    sections.sort(key=lambda each: np.dtype(DTYPES[each[1].type]).itemsize * each[1].width)
    tables = {table.name: {} for table in manifest.tables}
    for chunk in range(len(manifest.chunk_digests)):
        data, offset = (folder / f"chunk-{chunk:04}").read_bytes(), 0
        for table, column in sections:
            count = table.rows_per_chunk[chunk] * column.width
            values = np.frombuffer(data, DTYPES[column.type], count, offset)
            tables[table.name].setdefault(column.name, []).append(values.reshape(-1, column.width))
            offset += -(-values.nbytes // 64) * 64
    return tables


class Stored:
    """`vertices[type]` maps each id to its values, and `edges[relation]` is a sorted list."""

    def __init__(self, folder):
        content = (Path(folder) / "manifest").read_bytes().removeprefix(b"KHOPGRF\n")
        outer = messages()["khop.stored.ManifestFile"].FromString(content)
        self.fingerprint = outer.fingerprint
        self.manifest = manifest = messages()["khop.stored.Manifest"].FromString(outer.manifest)
        self._tables = read_tables(Path(folder), manifest)
        self.classes = {each.name: list(each.classes) for each in manifest.types}
        self.vertices = {each.name: self._read_type(each) for each in manifest.types}
        self.edges = {each.name: self._read_relation(each) for each in manifest.relations}

    def column(self, name, kind="node"):
        return {id_: values.get(name) for id_, values in self.vertices[kind].items()}

    def table(self, name):
        """Each column as an array in the stored order, with one dimension if its width is 1."""
        columns = {column: np.concatenate(parts) for column, parts in self._tables[name].items()}
        return {
            column: each[:, 0] if each.shape[1] == 1 else each for column, each in columns.items()
        }

    def edge_table(self, relation):
        """The columns of one of the manifest's relations, with `destination` beside `source`."""
        end = self.manifest.types[relation.destination_type].name
        ends = self._tables[f"vertices:{end}"][f"ends:{relation.name}"]
        counts = np.concatenate([np.diff(each[:, 0].astype(int), prepend=0) for each in ends])
        destinations = np.repeat(np.arange(len(counts)), counts)
        return self.table(f"edges:{relation.name}") | {"destination": destinations}

    def ids(self, type_number):
        """By vertex number."""
        return [*self.vertices[self.manifest.types[type_number].name]]

    def _rows(self, table, column):
        rows = np.concatenate(self._tables[table][column])
        return (rows if column in ("features", "targets") else rows[:, 0]).tolist()

    def _read_ids(self, kind):
        if not kind.HasField("text_table"):
            return self._rows(f"vertices:{kind.name}", "id")
        text = np.concatenate(self._tables[f"text:{kind.name}"]["text"]).tobytes()
        places = (
            divmod(each, 1 << 16) for each in self._rows(f"vertices:{kind.name}", "text_place")
        )
        return [text[8 * row : 8 * row + size].decode() for row, size in places]

    def _read_type(self, kind):
        table, ids = f"vertices:{kind.name}", self._read_ids(kind)
        vertices = [{} for _ in ids]
        for column in {"features", "label", "targets", "weight", "time"} & set(self._tables[table]):
            for vertex, value in zip(vertices, self._rows(table, column), strict=True):
                vertex[column] = [*kind.classes, None][value] if column == "label" else value
        for split in kind.splits:
            for number in self._rows(f"{split.name}:{kind.name}", "vertex"):
                vertices[number]["split"] = split.name
        assert len(set(ids)) == len(ids)
        return dict(zip(ids, vertices, strict=True))

    def _read_relation(self, relation):
        table, edges = f"edges:{relation.name}", self.edge_table(relation)
        sources, targets = self.ids(relation.source_type), self.ids(relation.destination_type)
        columns = [
            [sources[number] for number in edges["source"]],
            [targets[number] for number in edges["destination"]],
        ]
        columns += [
            self._rows(table, each)
            for each in ("weight", "time", "features")
            if each in self._tables[table]
        ]
        return sorted(zip(*columns, strict=True))
