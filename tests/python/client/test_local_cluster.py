"""`local_cluster` serves for as long as it is open, and no longer."""

import gc
import json
import os
import shutil
import signal
import sys
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest
from support import finish, first_line, khop_json, wait_until

from khop import connect, local_cluster
from khop import open as open_graph


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """Where this test's clusters have their folders."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def servers_in(folder):
    """The live processes whose command line names the folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.fsencode(folder) in (process / "cmdline").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


def assert_nothing_is_left(folder):
    assert (servers_in(folder), list(folder.iterdir())) == ([], [])


def states(tracker):
    return [server["state"] for server in khop_json("stats", "--tracker", tracker)["servers"]]


def test_the_servers_answer_until_the_block_ends(generated, temporary):
    ids = np.arange(3000)
    expected = open_graph(generated).features(ids)
    with local_cluster(generated, servers=3) as cluster:
        assert states(cluster.tracker) == ["serving"] * 3
        assert Path(cluster.tracker).parent.stat().st_mode & 0o077 == 0
        np.testing.assert_array_equal(cluster.connect().features(ids), expected)
        servers = khop_json("stats", "--tracker", cluster.tracker)["servers"]
        assert all(server["requests"] > 0 for server in servers)
        assert all(server["address"].startswith("127.0.0.1:") for server in servers)
        np.testing.assert_array_equal(connect(cluster).features(ids), expected)
    assert_nothing_is_left(temporary)
    cluster.close()
    with pytest.raises(ValueError, match="closed"):
        cluster.connect()


def test_an_exception_ends_even_a_server_that_hangs(generated, temporary, monkeypatch):
    monkeypatch.setattr("khop.cluster._SECONDS_TO_STOP", 1)
    cluster = local_cluster(generated)
    os.kill(servers_in(temporary)[0], signal.SIGSTOP)
    with pytest.raises(KeyError), cluster:
        raise KeyError
    assert_nothing_is_left(temporary)


def test_the_servers_live_as_long_as_the_cluster_or_a_graph_from_it(generated, temporary):
    graph = local_cluster(generated).connect(timeout=5)
    gc.collect()
    assert len(graph.features(np.arange(3000))) == 3000
    del graph
    gc.collect()
    assert_nothing_is_left(temporary)


def test_the_servers_outlive_the_thread_that_started_them(generated):
    clusters = []
    thread = threading.Thread(target=lambda: clusters.append(local_cluster(generated)))
    thread.start()
    thread.join()
    wait_until(lambda: not Path(f"/proc/self/task/{thread.native_id}").exists())
    with clusters[0] as cluster:
        assert states(cluster.tracker) == ["serving"] * 2


def test_a_server_that_cannot_start_says_why(generated, temporary):
    with pytest.raises(FileNotFoundError, match="--absent is not a stored graph"):
        local_cluster("--absent")
    with pytest.raises(ValueError, match="servers must be from 1"):
        local_cluster(generated, servers=0)
    with pytest.raises(TimeoutError, match="shard 0/2 did not start"):
        local_cluster(generated, timeout=1e-9)
    # The first server starts, and must be stopped again.
    last_chunk = max(Path(shutil.copytree(generated, "graph")).glob("chunk-*"))
    last_chunk.unlink()
    with pytest.raises(FileNotFoundError, match=last_chunk.name):
        local_cluster("graph")
    assert_nothing_is_left(temporary)


def start_script(start, graph, body):
    """Runs `body` in a process that has a cluster, and gives the tracker that it printed."""
    script = f"""if True:
        import khop, os, signal, sys, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        cluster = khop.local_cluster({json.dumps(str(graph))})
        def wait():
            print(cluster.tracker, flush=True)
            time.sleep(600)
        {body}
    """
    python = start(sys.executable, "-c", script)
    return python, first_line(python)


def test_the_interpreter_stops_the_servers_as_it_exits(generated, temporary, start):
    python, _ = start_script(start, generated, "print(cluster.tracker)")
    assert finish(python).stderr == ""
    assert_nothing_is_left(temporary)


def test_the_servers_end_after_sigkill_though_a_forked_child_lives(generated, temporary, start):
    python, _ = start_script(start, generated, "wait() if os.fork() else time.sleep(600)")
    assert len(servers_in(temporary)) == 2
    python.kill()
    try:
        wait_until(lambda: not servers_in(temporary))
    finally:
        os.killpg(python.pid, signal.SIGKILL)


def test_neither_ctrl_c_nor_a_forked_child_stops_the_servers(generated, start):
    body = """if os.fork() == 0:
            with cluster:
                sys.exit()
        os.wait()
        try:
            wait()
        except KeyboardInterrupt:
            wait()"""
    python, tracker = start_script(start, generated, body)
    os.killpg(python.pid, signal.SIGINT)
    assert states(first_line(python)) == ["serving"] * 2
    os.killpg(python.pid, signal.SIGINT)
    finish(python)
    assert not Path(tracker).exists()
