"""Memory, disks, and input past the stated limits."""

import os
import pty
import resource
import signal
import zipfile
from pathlib import Path

import numpy as np
import pytest
from importing import EDGES_ONLY, FILES, imported, refusal, write
from support import (
    SANITIZED,
    error,
    finish,
    khop,
    khop_error,
    khop_json,
    output,
    spawn,
    unsanitized,
    wait_until,
)

within_a_data_limit = unsanitized("AddressSanitizer's shadow memory counts against RLIMIT_DATA")


def limited(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Its features alone take 240 MB."""
    folder, random, size = tmp_path_factory.mktemp("large"), np.random.default_rng(0), 200_000
    np.save(folder / "x.npy", random.integers(0, 9, (size, 300), np.int8))
    np.save(folder / "edge_index.npy", random.integers(0, size, (2, 5 * size), np.int32))
    np.save(folder / "edge_weight.npy", random.integers(0, 3, 5 * size, np.int8))
    return folder


@within_a_data_limit
@pytest.mark.parametrize("ids", ["integer", "text"])
def test_an_import_that_spills_gives_the_same_graph(large, ids):
    command = ["khop", "import", large, "--undirected", "--id-type", ids]
    command += ["--edge-ids", "--neighbour-degrees", "--out"]
    tight = limited(resource.RLIMIT_DATA, 200 << 20)
    assert "out of memory" in error(spawn(*command, "roomy", "--memory", "8G", **tight))
    output(spawn(*command, "roomy", "--memory", "8G"))
    output(spawn(*command, "spilled", "--memory", "128M", **tight))
    assert khop_json("info", "spilled", "--verify") == khop_json("info", "roomy")
    assert sorted(path.name for path in Path().iterdir()) == ["roomy", "spilled"]


@within_a_data_limit
def test_json_is_read_within_the_limit_too():
    write(edges="src,dst\n1,0\n")
    Path("x.json").write_text("{" + ",".join(f'"{i}":[0]' for i in range(1_500_000)) + "}")
    flags = [*EDGES_ONLY, "--feature-file", "x.json", "--memory", "128M", "--out", "graph"]
    assert "node=1,500,000" in khop("import", *flags, **limited(resource.RLIMIT_DATA, 128 << 20))


@pytest.mark.parametrize(("memory", "message"), [("128M", "cannot spill"), ("8G", "cannot write")])
def test_a_full_disk_leaves_the_old_graph_and_nothing_else(large, memory, message):
    write()
    old = imported(*FILES).fingerprint
    command = ["import", large, "--memory", memory, "--out", "graph", "--force"]
    assert message in khop_error(*command, **limited(resource.RLIMIT_FSIZE, 1 << 20))
    assert khop_json("info", "graph", "--verify")["fingerprint"] == old
    assert sorted(path.name for path in Path().iterdir()) == ["edges.csv", "graph", "nodes.csv"]


def test_a_killed_import_leaves_the_old_graph_and_the_next_one_tidies_up(large, start):
    write()
    old = imported(*FILES).fingerprint
    process = start("khop", "import", large, "--out", "graph", "--force")
    wait_until(lambda: any(Path().glob("graph.khop-part-*/chunk-*")))
    process.send_signal(signal.SIGKILL)
    assert finish(process).returncode == -signal.SIGKILL
    assert khop_json("info", "graph", "--verify")["fingerprint"] == old
    imported(*FILES)
    assert not any(Path().glob("graph.*"))


def test_a_server_keeps_its_graph_while_that_is_replaced(cluster):
    write()
    imported(*FILES)
    servers = cluster(Path("graph"), 2)
    write(edges="src,dst\n7,10\n10,7\n")
    imported(*FILES)
    for local in ("none", "auto"):
        source = ["--tracker", servers.tracker, "--local-shards", local]
        hops = khop_json("sample", *source, "--seeds=-3", "--fanout", "all")["hops"]
        assert hops == [[[10, -3], [10, -3]]]


def test_import_replaces_only_a_graph_and_only_when_told():
    write()
    first = imported(*FILES).fingerprint
    assert "--force" in khop_error("import", *FILES, "--undirected", "--out", "graph")
    assert "not a stored graph" in khop_error("import", *FILES, "--out", ".", "--force")
    Path("graph/notes.txt").write_text("mine")
    assert "notes.txt" in khop_error("import", *FILES, "--out", "graph", "--force")
    assert khop_json("info", "graph")["fingerprint"] == first


def test_a_terminal_sees_each_phase_with_its_rate():
    write()
    screen, terminal = pty.openpty()
    khop("import", *FILES, "--out", "graph", stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"khop: edges.csv" not in shown:
        shown += os.read(screen, 1 << 16)
    os.close(screen)
    assert all(word in shown for word in (b"reading edges.csv", b"bytes/s", b"writing", b"s<"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("src,dst" + ",c" * 65_535 + "\n", "65537 columns, and import takes at most 65536"),
        ("src,dst\n1," + "2" * (17 << 20) + "\n", "line 2: the row is longer than the limit"),
        ("src,dst\na," + "b" * 4097 + "\n", "line 2, column 2 ('dst'): the id is longer than"),
        ("", "edges.csv is empty"),
    ],
    ids=["columns", "cell", "id", "empty"],
)
def test_text_past_a_limit_is_refused(text, message):
    write(edges=text)
    assert message in refusal(*EDGES_ONLY)


def npy(shape, descr="<i8", padding=0):
    header = repr({"descr": descr, "fortran_order": False, "shape": shape}) + " " * padding
    return b"\x93NUMPY\x02\x00" + len(header).to_bytes(4, "little") + header.encode() + bytes(64)


@pytest.mark.parametrize("name", ["edges.npy", "graph.npz"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy((2, 10**11)), "is cut short"),
        (npy((2**62, 2**62)), "is cut short"),
        (npy((2, 2), padding=1 << 16), "header above the limit"),
        (npy((2, 2), "|O"), "has the type '|O'"),
        (npy((2, 2, 2)), "3 dimensions"),
    ],
    ids=["long", "overflowing", "header", "pickle", "cube"],
)
def test_an_array_is_judged_by_its_header_before_memory_is_taken(name, content, message):
    Path("edges.npy").write_bytes(content)
    with zipfile.ZipFile("graph.npz", "w") as archive:
        archive.write("edges.npy")
    tight = {} if SANITIZED else limited(resource.RLIMIT_DATA, 200 << 20)
    assert message in khop_error("import", name, "--out", "graph", **tight)
