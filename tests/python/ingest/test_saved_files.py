"""Files as people save them give the same graph as clean ones, or a message."""

import gzip
from pathlib import Path

import pytest
from importing import EDGES, EDGES_ONLY, FILES, NODES, imported, refusal, write


def quoted(text):
    return "".join('"' + line.replace(",", '" , "') + '"\n' for line in text.splitlines())


SAVES = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "bare-cr": lambda text: text.replace("\n", "\r"),
    "decimal-commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t").rstrip(),
    "spaces": lambda text: text.replace(",", " , "),
    "title": lambda text: "My export\n\n" + text.replace("\n", "\n\n") + ",\n",
    "padded-title": lambda text: "My export" + "," * text.split()[0].count(",") + "\n" + text,
    "quotes": quoted,
    "index-column": lambda text: "".join(
        f"{i or ''},{row}\n" for i, row in enumerate(text.split())
    ),
    "capitals": lambda text: text.replace(text.split()[0], text.split()[0].upper()),
    "ids-as-floats": lambda text: text.replace("10,", "10.0,"),
    "joined-with-cat": lambda text: "\n".join(
        [*text.split()[:2], text.split()[0], *text.split()[2:]]
    ),
    "rule": lambda text: text.replace("\n", "\n---,---\n", 1),
    "joined-with-marks": lambda text: "\ufeff" + text + "\ufeff" + text.split()[0],
    "header-above-a-comment": lambda text: "# " + text.replace("\n", "\n# made today\n", 1),
    "commented-header": lambda text: "# " + text,
}


@pytest.mark.parametrize("name", SAVES)
def test_a_file_as_people_save_it_gives_the_same_graph(name):
    write()
    clean = imported(*FILES).fingerprint
    write(SAVES[name](NODES), SAVES[name](EDGES))
    assert imported(*FILES).fingerprint == clean


def test_several_files_may_order_their_columns_as_they_like():
    write()
    clean = imported(*FILES).fingerprint
    Path("a.csv").write_text("src,dst\n10,-3\n-3,7\n")
    Path("b.csv").write_text("dst,src\n7,7\n-3,10\n")
    assert imported("--edges", "a.csv", "b.csv", "--nodes", "nodes.csv").fingerprint == clean
    Path("more.csv").write_text("id,label,split,b,a\n8,cat,,1,2\n")
    assert "more.csv has other columns than nodes.csv" in refusal(*FILES, "more.csv")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_read_only_when_named(encoding):
    Path("edges.csv").write_text("src,dst\nZoë,Åsa\nÅsa,Zoë\n", encoding)
    line = refusal(*EDGES_ONLY)
    assert "is not UTF-8" in line
    assert "--encoding" in line
    graph = imported(*EDGES_ONLY, "--encoding", encoding)
    assert graph.edges["edge"] == [("Zoë", "Åsa"), ("Åsa", "Zoë")]


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("1706702400.25", []),
        ("1706702400250", ["--time-unit", "ms"]),
        ("2024-01-31T12:00:00.25Z", []),
        ("2024-01-31 12:00:00.250", []),
        ("2024-01-31T13:00:00.25+01:00", []),
    ],
)
def test_a_time_may_be_written_in_several_ways(text, flags):
    write(edges=f"src,dst,time\n2,1,{text}\n")
    assert imported(*EDGES_ONLY, *flags).edges["edge"] == [(2, 1, 1_706_702_400_250_000_000)]


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("edges", "10,x", "line 6, column 2 ('dst'): nodes.csv has no node 'x'"),
        ("edges", "10", "line 6, column 2 ('dst'): the row has 1 cells"),
        ("edges", "10,", "line 6, column 2 ('dst'): the id is empty"),
        ("edges", "10,7,1", "line 6, column 3: the row has 3 cells"),
        ("edges", "11,7", "line 6, column 1 ('src'): nodes.csv has no node 11"),
        ("edges", "007,7", "line 6, column 1 ('src'): nodes.csv has no node '007'"),
        ("edges", '"10,7\n7,7', "line 6, column 1: a quote is never closed"),
        ("edges", "#10,7", "line 6: '#10,7' could be a comment or a row"),
        ("edges", "# 1 fan,7", "line 6: '# 1 fan,7' could be a comment or a row"),
        ("nodes", "7,cat,test,0,0", "line 5, column 1 ('id'): the id 7 is listed twice"),
        ("nodes", "x,cat,test,0,0", "line 5, column 1 ('id'): 'x' is not an integer"),
        ("nodes", "1.2E+15,cat,,0,0", "line 5, column 1 ('id'): '1.2E+15' looks like an id that"),
        ("nodes", "8,cat,tset,0,0", "line 5, column 3 ('split'): 'tset' is not train"),
        ("nodes", "8,cat,test,,0", "line 5, column 4 ('a'): the feature is empty"),
        ("nodes", "8,cat,test,0,-inf", "line 5, column 5 ('b'): the feature is infinite"),
        ("nodes", "8,cat,test,0,1e39", "line 5, column 5 ('b'): 1e+39 is too large"),
        (
            "nodes",
            '8,cat,test,0,"1,5"',
            "line 5, column 5 ('b'): '1,5' is not a number; save it",
        ),
    ],
)
def test_a_malformed_row_is_placed_and_nothing_is_written(name, row, message):
    write(**{name: {"nodes": NODES, "edges": EDGES}[name] + row + "\n"})
    assert f"{name}.csv, {message}" in refusal(*FILES)


@pytest.mark.parametrize("text", ["01/02/2024", "", "1706702400250"])
def test_a_doubtful_time_is_refused(text):
    write(edges=f"src,dst,time\n2,1,5\n1,2,{text}\n")
    assert "line 3, column 3 ('time')" in refusal(*EDGES_ONLY)


def test_lines_are_counted_through_many_blocks_comments_and_quoted_breaks():
    rows = 500_000
    head = b'src,dst,note\r\n# so\r\n1,2,"a\r\nb"\r\n'
    Path("edges.csv").write_bytes(head + b"1000,20,\r\n" * rows + b"\r\n1,,\r\n")
    assert f"line {rows + 6}, column 2" in refusal(*EDGES_ONLY)


def test_a_cut_gzip_file_is_refused():
    Path("edges.csv.gz").write_bytes(gzip.compress(EDGES.encode())[:-12])
    assert "edges.csv.gz" in refusal("--edges", "edges.csv.gz")
