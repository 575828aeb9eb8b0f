"""Runs the built commands as real processes."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# Only a hang should reach this, however busy the machine is.
PATIENCE = 120
# Those that the build under test can use.
GPUS = len(list(Path("/dev").glob("nvidia[0-9]*"))) if os.environ.get("KHOP_CUDA") else 0
SANITIZED = "KHOP_SANITIZED" in os.environ


def unsanitized(reason):
    """Marks a test that `./dev sanitize` cannot run."""
    return pytest.mark.skipif(SANITIZED, reason=reason)


def spawn(*command, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen(
        list(map(str, command)),
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        **options,
    )


def kill(process):
    if process.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def finish(process, patience=PATIENCE):
    try:
        out, err = process.communicate(timeout=patience)
    except subprocess.TimeoutExpired:
        kill(process)
        raise
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def output(process, patience=PATIENCE):
    result = finish(process, patience)
    assert result.returncode == 0, result.stderr
    return result.stdout


def error(process, status=1):
    """The one line that a failing process must end with, having printed no other."""
    result = finish(process)
    lines = [line for line in result.stderr.splitlines() if "waiting up to" not in line]
    assert (result.returncode, len(lines)) == (status, 1), result.stderr
    assert lines[0].startswith("khop: ")
    return lines[0]


def khop(*arguments, **options):
    return output(spawn("khop", *arguments, **options))


def khop_json(*arguments, **options):
    return json.loads(khop(*arguments, "--json", **options))


def khop_error(*arguments, status=1, **options):
    return error(spawn("khop", *arguments, **options), status)


def first_line(process):
    assert select.select([process.stdout], [], [], PATIENCE)[0]
    line = process.stdout.readline()
    assert line, process.stderr.read()
    return line.strip()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def rank_variables(rank, world_size, port, master="127.0.0.1"):
    return {"RANK": rank, "WORLD_SIZE": world_size, "MASTER_ADDR": master, "MASTER_PORT": port}


def gpu_variables(rank):
    """NCCL lets ranks share a GPU only if it takes them for different hosts."""
    return {"LOCAL_RANK": 0, "NCCL_HOSTID": rank, "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": 1}


def result_of(run):
    return json.loads((run / "result.json").read_text())


def log_of(run):
    return list(map(json.loads, (run / "log.jsonl").read_text().splitlines()))


def public_graph(name):
    folder = ROOT.parent / "shared" / "data" / name
    if not folder.is_dir():
        pytest.skip(f"the public graph {name} is not beside the checkout")
    return folder


class Cluster:
    """A tracker and the servers of one graph."""

    def __init__(self, start, graph, shards, tracker):
        self.start, self.graph, self.shards, self.tracker = start, graph, shards, tracker
        self.source = ["--tracker", tracker, "--local-shards", "none"]
        self.servers = {}

    def serve(self, shard, *flags):
        place = ["--shard", f"{shard}/{self.shards}", "--tracker", self.tracker]
        self.servers[shard] = self.start("khop", "serve", self.graph, *place, *flags)
        return first_line(self.servers[shard]).split()[-1]

    def stats(self):
        return khop_json("stats", "--tracker", self.tracker)["servers"]

    def assert_every_server_answered(self):
        assert [server["requests"] > 0 for server in self.stats()] == [True] * self.shards
