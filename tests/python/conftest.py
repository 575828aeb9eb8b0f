import itertools

import pytest

pytest.register_assert_rewrite("importing", "support")

from graphs import awkward_tables  # noqa: E402
from support import Cluster, first_line, khop, kill, public_graph, spawn  # noqa: E402


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start():
    """Starts processes that end with the test."""
    processes = []

    def start_one(*command, **options):
        processes.append(spawn(*command, **options))
        return processes[-1]

    yield start_one
    for process in reversed(processes):
        if process.returncode is None:
            kill(process)


@pytest.fixture
def cluster(start, tmp_path):
    numbers = itertools.count()

    def start_cluster(graph, shards, kind="file", missing=()):
        tracker = tmp_path / f"tracker-{next(numbers)}"
        process = start("khop", "tracker") if kind == "rpc" else None
        started = Cluster(start, graph, shards, first_line(process) if process else tracker)
        started.tracker_process = process
        for shard in set(range(shards)) - set(missing):
            started.serve(shard)
        return started

    return start_cluster


@pytest.fixture(params=["file", "rpc"])
def kind(request):
    return request.param


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    khop("generate", folder, "--nodes", 3000)
    khop("import", folder, "--undirected", "--out", folder / "graph")
    return folder / "graph"


@pytest.fixture(scope="session")
def tables():
    return awkward_tables()


@pytest.fixture(scope="session")
def awkward(tables, tmp_path_factory):
    folder = tables.write_csv(tmp_path_factory.mktemp("awkward"))
    khop("import", folder, "--out", folder / "graph")
    return folder / "graph"


@pytest.fixture(scope="session")
def cora(tmp_path_factory):
    graph = tmp_path_factory.mktemp("cora") / "graph"
    khop("import", public_graph("cora"), "--undirected", "--out", graph)
    return graph
