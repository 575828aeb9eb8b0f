"""Files that resemble something else are read rightly, or stop at a flag that settles them."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from importing import EDGES_ONLY, FILES, imported, refusal, write

RING = "src,dst\n1,2\n2,3\n3,1\n"
ENDS = ["--src", 1, "--dst", 2]


@pytest.mark.parametrize(
    ("text", "given", "flags", "first"),
    [
        ("TO,US,5\nUS,FR,3\n", ENDS, ["--no-header"], ("TO", "US")),
        ("0,1\nb,a\nc,d\n", ["--src", "#1", "--dst", "#2"], ["--header"], ("b", "a")),
        ("u|1,b\nv|2,a\nv|2,b\nb|,u\n", ["--no-header"], ["--delimiter", ","], ("b|", "u")),
        ("#ml,a\n#ai,#ml\n", ["--directed"], ["--no-comments"], ("#ai", "#ml")),
        ("Source,Target,Type\n2,1,Undirected\n", [], ["--undirected"], (1, 2)),
        ("src,dst\nn2,n10\nn1,n2\n", [], ["--directed"], ("n1", "n2")),
        (",5\n1,2\n2,1\n", ["--no-header"], ["--empty-ids", "drop"], (1, 2)),
        (RING + "4,NA\n", ["--empty-ids", "drop"], ["--null", "NA"], (1, 2)),
        ("src;dst;weight\n2;1;1,200\n", [], ["--decimal-comma"], (2, 1, pytest.approx(1.2))),
        ("src,dst,date\n2,1,19700102\n", [], ["--time-format", "%Y%m%d"], (2, 1, 86_400 * 10**9)),
        (
            "src,dst,date\n2,1,25570.5\n",
            [],
            ["--time-format", "spreadsheet"],
            (2, 1, 129_600 * 10**9),
        ),
        ("src,dst,date\n2,1,1/2/1970\n", [], ["--time-format", "%m/%d/%Y"], (2, 1, 86_400 * 10**9)),
    ],
)
def test_edges(text, given, flags, first):
    write(edges=text)
    assert flags[0] in refusal(*EDGES_ONLY, *given)
    assert imported(*EDGES_ONLY, *given, *flags).edges["edge"][0] == first


@pytest.mark.parametrize(
    ("cells", "flags", "labels"),
    [
        (["1,5", "2,7", "3"], ["--label-kind", "class"], ["1,5", "2,7", "3"]),
        (["1.1", "1.10", "x"], ["--label-kind", "class"], ["1.1", "1.10", "x"]),
        (["cat", "[not known]", "dog"], ["--label-kind", "class"], ["cat", "[not known]", "dog"]),
        (["cat", "Cat", "dog"], ["--label-kind", "class"], ["cat", "Cat", "dog"]),
        (["1", "2", "unknown"], ["--unlabelled", "unknown"], ["1", "2", None]),
    ],
)
def test_labels(cells, flags, labels):
    write("id\tlabel\n" + "".join(f"{i + 1}\t{cell}\n" for i, cell in enumerate(cells)), RING)
    assert flags[0] in refusal(*FILES)
    assert imported(*FILES, *flags).column("label") == dict(zip([1, 2, 3], labels, strict=True))


def test_real_targets_may_have_decimal_commas():
    write("id;label\n1;1,5\n2;2\n3;0,25\n", RING)
    for flags in ([], ["--label-kind", "real"]):
        assert imported(*FILES, *flags).column("targets") == {1: [1.5], 2: [2], 3: [0.25]}


def test_one_hot_rows_are_classes():
    write("id,dog,cat\n1,0,1\n2,1,0\n3,0,1\n", RING)
    assert imported(*FILES, "--label", "dog,cat").column("label") == {1: "cat", 2: "dog", 3: "cat"}


def test_a_series_with_its_index_has_a_header():
    write(",label\n1,5\n2,6\n3,5\n", RING)
    graph = imported(*EDGES_ONLY, "--label-file", "nodes.csv", "--id", 1)
    assert graph.column("label") == {1: "5", 2: "6", 3: "5"}


def test_a_range_index_is_found_in_the_metadata_that_pandas_writes():
    write(edges=RING)
    index = {"index_columns": [{"kind": "range", "name": "id", "start": 1, "stop": 4, "step": 1}]}
    pq.write_table(pa.table({"a": [7, 8, 9]}, metadata={"pandas": json.dumps(index)}), "n.parquet")
    assert imported(*EDGES_ONLY, "--nodes", "n.parquet").column("features") == {
        1: [7],
        2: [8],
        3: [9],
    }


def test_floats_are_ids_only_where_all_their_digits_are_there():
    np.savetxt("edges.csv", [[123456, 0], [0, 7]])
    assert imported(*EDGES_ONLY).edges["edge"] == [(0, 7), (123456, 0)]
    write(edges="src,dst\n1e+05,1\n1.23457e+06,2\n")
    assert "line 3, column 1 ('src'): '1.23457e+06' looks like" in refusal(*EDGES_ONLY)
    pq.write_table(pa.table({"src": ["1.0", "1"], "dst": ["1", "1.00"]}), "e.parquet")
    assert imported("e.parquet").edges["edge"] == [("1", "1.00"), ("1.0", "1")]


def test_a_dropped_row_does_not_turn_ids_into_text():
    write(edges="src,dst\n1,2\n2,1\nTotal,\n")
    assert imported(*EDGES_ONLY, "--empty-ids", "drop").edges["edge"] == [(1, 2), (2, 1)]


def test_parts_follow_their_numbers_and_blank_lines_shift_no_row():
    write(edges="src,dst\n1,0\n")
    Path("parts").mkdir()
    for part in range(12):
        np.save(f"parts/part-{part}.npy", [part])
    assert imported(*EDGES_ONLY, "--feature-file", "parts").column("features") == {
        i: [i] for i in range(12)
    }
    Path("y.csv").write_text("label\n5\n\n7\n")
    assert "line 3: a blank line could be" in refusal(*EDGES_ONLY, "--label-file", "y.csv")


def test_labels_splits_and_ends_never_pass_for_features():
    write("id,a,class,train,test\n1,4,0,1,0\n2,5,1,0,1\n3,6,0,0,0\n", RING)
    Path("y.csv").write_text("id,label\n1,x\n")
    graph = imported(*FILES, "--label-file", "y.csv")
    assert graph.vertices["node"][1] == {"features": [4], "label": "x", "split": "train"}
    assert "would be matched by row" in refusal(*EDGES_ONLY, "--edge-feature-file", "edges.csv")


def test_times_that_miss_the_split_are_refused():
    write("id,time\n1,2017\n2,2018\n3,2019\n", RING)
    flags = [*FILES, "--split-at", "2018-01-01,2019-01-01"]
    assert "--time-format %Y or" in refusal(*flags)
    assert "leaves no node in val" in refusal(*flags, "--time-unit", "s")
    graph = imported(*flags, "--time-format", "%Y")
    assert graph.column("split") == {1: "train", 2: "val", 3: "test"}
    assert "times run from 2017-01-01 00:00:00 to 2019-01-01 00:00:00" in graph.notes


def test_a_format_that_import_lacks_is_named():
    Path("edges.xlsx").write_bytes(b"PK\x03\x04\xff")
    assert "reads no .xlsx files" in refusal("edges.xlsx")
