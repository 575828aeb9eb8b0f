"""Measures khop through its own commands."""

import contextlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from processes import Process, await_line, output_of, result_of, running, status_bytes
from workload import Workload

SECONDS = 3
MIN_BATCHES = 40


@dataclass
class Rate:
    """Of all clients together, or per batch."""

    batches_per_second: float
    vertices: float
    remote_bytes: float
    requests: float
    # The peak of any one process, without its mapped files.
    client_bytes: int
    server_bytes: int
    # Per batch, over all servers.
    server_seconds: float


def private_bytes(process: Process) -> int:
    return status_bytes(process.pid, "RssAnon", "VmPTE")


def cpu_seconds(process: Process) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def ask(*arguments: object) -> Any:
    with running("khop", *arguments, "--json") as process:
        return result_of(process)


def import_folder(folder: Path, graph: Path, *flags: object, limit: int = -1) -> tuple[float, int]:
    """Its seconds, and its peak memory with mapped files. `limit` bounds its private bytes."""
    shutil.rmtree(graph, ignore_errors=True)
    command = ["khop", "import", folder, "--undirected", "--out", graph, *flags]
    start = time.perf_counter()
    peak = 0
    with running("prlimit", f"--data={limit}", *command) as process:
        while process.poll() is None:
            peak = max(peak, status_bytes(process.pid, "VmHWM"))
            time.sleep(0.01)
        output_of(process)
    return time.perf_counter() - start, peak


@dataclass
class Source:
    """A mapped graph, or servers."""

    graph: Path
    tracker: str = ""
    servers: tuple[Process, ...] = ()
    credentials: str = ""

    def flags(self) -> list[object]:
        if not self.servers:
            return ["--graph", self.graph]
        return ["--tracker", self.tracker, "--credentials", self.credentials]

    def work_done(self) -> tuple[int, float]:
        """The servers' requests and CPU seconds so far."""
        stats = ask("stats", *self.flags())["servers"] if self.servers else []
        return sum(each["requests"] for each in stats), sum(map(cpu_seconds, self.servers))


@contextlib.contextmanager
def serving(graph: Path, shards: int, credentials: str = "") -> Iterator[Source]:
    with contextlib.ExitStack() as stack:
        tracker = stack.enter_context(tempfile.TemporaryDirectory())
        command = [
            "khop",
            "serve",
            graph,
            "--tracker",
            tracker,
            "--credentials",
            credentials,
            "--shard",
        ]
        servers = [stack.enter_context(running(*command, f"{i}/{shards}")) for i in range(shards)]
        for server in servers:
            await_line(server, "serving")
        yield Source(graph, tracker, tuple(servers), credentials)


def seconds_to_first_answer(graph: Path) -> float:
    start = time.perf_counter()
    with serving(graph, 2) as source:
        ask("sample", *source.flags(), "--local-shards", "none", "--seeds", 0, "--fanout", "15,10")
        return time.perf_counter() - start


def bench_command(source: Source, workload: Workload) -> list[object]:
    plan = ["--fanout", workload.fanout, "--batch-size", workload.batch_size]
    features = [] if workload.features else ["--no-features"]
    return ["khop", "bench", "--json", *source.flags(), *plan, *features]


def bench(
    source: Source, workload: Workload, *flags: object, clients: int = 1, map_own: bool = False
) -> Rate:
    """`flags` go to every client. Runs grow until one takes about `SECONDS`."""
    command = [*bench_command(source, workload), *flags]

    def run(batches: int, warm_up: int) -> Rate:
        before = source.work_done()
        with contextlib.ExitStack() as stack:
            ranks = []
            for rank in range(clients):
                own = ["--batches", batches, "--warm-up", warm_up]
                own += ["--local-shards", rank if map_own else "none"]
                ranks.append(
                    stack.enter_context(running(*command, *own, RANK=rank, WORLD_SIZE=clients))
                )
            client_bytes = server_bytes = 0
            while alive := [rank for rank in ranks if rank.poll() is None]:
                client_bytes = max(client_bytes, *map(private_bytes, alive))
                server_bytes = max([server_bytes, *map(private_bytes, source.servers)])
                time.sleep(0.05)
            results = list(map(result_of, ranks))
        after = source.work_done()
        made = clients * (batches + warm_up)
        return Rate(
            batches_per_second=sum(each["batches_per_second"] for each in results),
            vertices=sum(each["nodes_per_batch"] for each in results) / clients,
            remote_bytes=sum(each["remote_bytes_per_batch"] for each in results) / clients,
            requests=(after[0] - before[0]) / made,
            client_bytes=client_bytes,
            server_bytes=server_bytes,
            server_seconds=(after[1] - before[1]) / made,
        )

    batches = MIN_BATCHES
    while True:
        rate = run(batches, warm_up=batches // 2)
        enough = round(SECONDS * rate.batches_per_second / clients)
        if 2 * batches >= enough:
            return rate
        batches = enough


def remote_bytes_of_one_node(source: Source, workload: Workload, *flags: object) -> float:
    """Per batch, for the first trainer where every node has one and maps its own shard."""
    own = ["--local-shards", 0, "--threads", 1, "--batches", 40]
    command = [*bench_command(source, workload), *own, *flags]
    with running(*command, RANK=0, WORLD_SIZE=len(source.servers)) as process:
        return float(result_of(process)["remote_bytes_per_batch"])


def microbenchmark(name: str, figure: str) -> float:
    """The best of the matching microbenchmarks."""
    flags = [f"--benchmark_filter={name}", "--benchmark_format=json"]
    with running("khop-microbench", *flags) as process:
        return float(max(each[figure] for each in json.loads(output_of(process))["benchmarks"]))
