"""A cluster of real servers on this host, for notebooks and tests."""

import operator
import os
import shutil
import subprocess
import tempfile
import time
import weakref
from pathlib import Path
from typing import Any, Self

from khop._commands import COMMAND, failure
from khop.graph import Graph, connect

_MAX_SERVERS = 256
# A server gives its calls 2 s to finish.
_SECONDS_TO_STOP = 5.0


class LocalCluster:
    """Servers that run until `close`, until nothing refers to them, or until this process ends.

    As a path it stands for its tracker, so `khop.connect(cluster)` works.

    Attributes:
        tracker: What other processes on this host pass to `khop.connect` or as `--tracker`.
        credentials: What they pass as `credentials`: the folder that KHOP_CREDENTIALS names if a
            server can use it, and otherwise "".
    """

    def __init__(self, path: str | os.PathLike[str], servers: int, timeout: float) -> None:
        if not 1 <= operator.index(servers) <= _MAX_SERVERS:
            raise ValueError(f"servers must be from 1 to {_MAX_SERVERS}, not {servers}")
        if not 0 < timeout < float("inf"):
            raise ValueError(f"timeout must be a number of seconds above 0, not {timeout}")
        self._graph = Path(path).expanduser()
        self._folder = Path(tempfile.mkdtemp(prefix="khop-cluster-"))
        self._servers: list[subprocess.Popen[bytes]] = []
        self._stop = weakref.finalize(self, _stop, self._servers, self._folder, os.getpid())
        self.tracker = str(self._folder / "tracker")
        self.credentials = _credentials_for_servers()
        try:
            for shard in range(servers):
                self._start(shard, servers)
            self._await_servers(timeout)
        except BaseException:
            self.close()
            raise

    def connect(self, **options: Any) -> Graph:
        """As `khop.connect`, but calls the servers unless `local_shards` says otherwise."""
        return connect(self, **{"local_shards": "none", **options})

    def close(self) -> None:
        """Stops the servers. It does nothing the second time, or in a forked child."""
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __fspath__(self) -> str:
        if not self._stop.alive:
            raise ValueError("the cluster is closed")
        return self.tracker

    def __repr__(self) -> str:
        state = f"tracker={self.tracker!r}" if self._stop.alive else "closed"
        return f"LocalCluster({str(self._graph)!r}, servers={len(self._servers)}, {state})"

    def _log_of(self, shard: int) -> Path:
        return self._folder / f"server-{shard}.log"

    def _start(self, shard: int, shards: int) -> None:
        place = ["--shard", f"{shard}/{shards}", "--tracker", self.tracker]
        # The server itself watches this process, so that not even SIGKILL orphans it.
        command = [str(COMMAND), "serve", *place, "--parent", str(os.getpid())]
        with self._log_of(shard).open("wb") as log:
            self._servers.append(
                subprocess.Popen(
                    [*command, "--", self._graph],
                    env=os.environ | {"KHOP_CREDENTIALS": self.credentials},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    # Terminals and notebooks interrupt a whole process group.
                    start_new_session=True,
                )
            )

    def _await_servers(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        for shard, server in enumerate(self._servers):
            who = f"the server of shard {shard}/{len(self._servers)}"
            log = self._log_of(shard)
            while server.poll() is None and b"serving shard " not in log.read_bytes():
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{who} did not start within {timeout} s; raise timeout")
                time.sleep(0.005)
            if server.returncode is not None:
                raise failure(who, server.returncode, log.read_bytes())


def _credentials_for_servers() -> str:
    named = os.environ.get("KHOP_CREDENTIALS")
    if not named:
        return ""
    folder = Path(named).absolute()
    # The client's part of another cluster's folder must not keep this one from starting.
    is_for_clients = os.access(folder / "ca.crt", os.F_OK) and not os.access(
        folder / "server.key", os.R_OK
    )
    return "" if is_for_clients else str(folder)


def _stop(servers: list[subprocess.Popen[bytes]], folder: Path, owner: int) -> None:
    if os.getpid() != owner:
        return
    try:
        for server in servers:
            server.terminate()
        _await_ends(servers)
    finally:
        for server in servers:
            server.kill()
        _await_ends(servers)
        shutil.rmtree(folder, ignore_errors=True)


def _await_ends(servers: list[subprocess.Popen[bytes]]) -> None:
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while any(server.poll() is None for server in servers) and time.monotonic() < deadline:
        time.sleep(0.005)


def local_cluster(
    path: str | os.PathLike[str], servers: int = 2, *, timeout: float = 120
) -> LocalCluster:
    """Starts `khop serve` for each shard of a stored graph, on loopback, and waits until all serve.

    >>> with khop.local_cluster("graph", servers=2) as cluster:
    ...     graph = cluster.connect()

    Args:
        path: A stored graph's folder.
        servers: The number of shards.
        timeout: The seconds within which all must have started.

    Raises:
        OSError: There is no graph at `path`, or a server did not start.
        ValueError: The graph is damaged, or too small for so many servers.
    """
    return LocalCluster(path, servers, timeout)
