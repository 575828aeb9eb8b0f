"""Imports small files in the test's own folder."""

from pathlib import Path

from stored import Stored
from support import finish, khop_error, spawn

NODES = "id,label,split,a,b\n10,cat,train,0.5,1\n-3,dog,val,1.5,2\n7,cat,test,2.5,3\n"
EDGES = "src,dst\n10,-3\n-3,7\n7,7\n10,-3\n"
EDGES_ONLY = ["--edges", "edges.csv"]
FILES = [*EDGES_ONLY, "--nodes", "nodes.csv"]


def write(nodes=NODES, edges=EDGES):
    Path("nodes.csv").write_text(nodes, newline="")
    Path("edges.csv").write_text(edges, newline="")


def imported(*arguments):
    """The graph, with import's standard error as `notes` and its output as `summary`."""
    result = finish(spawn("khop", "import", *arguments, "--out", "graph", "--force"))
    assert result.returncode == 0, result.stderr
    graph = Stored("graph")
    graph.notes, graph.summary = result.stderr, " ".join(result.stdout.split())
    return graph


def refusal(*arguments, status=1):
    before = set(Path().iterdir())
    line = khop_error("import", *arguments, "--out", "refused", status=status)
    assert set(Path().iterdir()) == before
    return line
