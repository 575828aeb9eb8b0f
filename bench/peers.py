"""Measures the peers, each in an environment of its own."""

import contextlib
import dataclasses
import json
import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from processes import Process, await_line, free_port, result_of, running
from workload import Recipe, Workload

DEV = Path(__file__).resolve().parents[1] / "dev"
VARIABLES = {
    "DGLBACKEND": "pytorch",
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": 1,
    "PYTHONWARNINGS": "ignore",
    # Keeping freed memory, on huge pages, makes the peers up to three times faster.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:"
    "glibc.malloc.trim_threshold=17179869184",
}


def remove_shared_memory(prefix: str) -> None:
    """DistDGL leaves gigabytes of it behind."""
    for path in Path("/dev/shm").glob(f"{prefix}*"):
        path.unlink()


class Peers:
    def start(
        self, peer: str, script: str, *arguments: object, **variables: object
    ) -> contextlib.AbstractContextManager[Process]:
        path = Path(__file__).with_name(script)
        return running(DEV, "peer", peer, "python", path, *arguments, **VARIABLES | variables)

    def sample(
        self, peer: str, arrays: Path, workloads: Sequence[Workload], processes: int = 1
    ) -> list[float]:
        """Batches a second, over all processes."""
        listed = json.dumps(list(map(dataclasses.asdict, workloads)))
        with self.start(peer, "peer_sampling.py", peer, arrays, listed, processes) as process:
            return list(result_of(process))

    def partition(self, arrays: Path, parts: int, out: Path | None = None) -> Any:
        """METIS's `seconds` and `cut`. With `out`, it also writes DistDGL's files there."""
        arguments = [arrays, parts, *([out] if out else [])]
        with self.start("dgl", "peer_partition.py", *arguments, GLIBC_TUNABLES="") as process:
            return result_of(process)

    def on_all_cores(self, peer: str, script: str, *arguments: object, **variables: object) -> Any:
        threads = len(os.sched_getaffinity(0))
        with self.start(peer, script, *arguments, OMP_NUM_THREADS=threads, **variables) as process:
            return result_of(process)

    def import_tables(self, folder: Path) -> Any:
        """The `seconds` and peak `bytes` of pandas and DGL."""
        return self.on_all_cores("dgl", "peer_import.py", folder, GLIBC_TUNABLES="")

    def step_seconds(self, arrays: Path, recipe: Recipe, split: str = "train") -> float:
        """DGL's, with a gradient only for the split `train`."""
        return float(self.on_all_cores("dgl", "peer_training.py", arrays, recipe.to_json(), split))

    def prediction_seconds(self, arrays: Path, recipe: Recipe, way: str) -> float:
        """DGL's, in `batches` or on the `whole` graph, without loading it or writing a file."""
        return float(self.on_all_cores("dgl", "peer_prediction.py", arrays, recipe.to_json(), way))

    def test_scores(self, arrays: Path, recipe: Recipe, seeds: int) -> Any:
        """The metric's name, `accuracy` or `auc`, and PyG's score with each seed."""
        return self.on_all_cores("pyg", "peer_accuracy.py", arrays, recipe.to_json(), seeds)

    def cluster(self, parts: Path, recipe: Recipe | None = None) -> dict[str, float]:
        """DistDGL with two servers and two trainers, each of which maps its own partition.

        With a recipe they train, and otherwise they only load batches.
        """
        config = json.loads((parts / "graph.json").read_text())
        name = f"khopbench{os.getpid()}m"
        with contextlib.ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            stack.callback(remove_shared_memory, name)
            (scratch / "hosts").write_text("".join(f"127.0.0.1 {free_port()}\n" for _ in range(2)))
            for machine in range(2):
                renamed = config | {"graph_name": f"{name}{machine}"}
                (parts / f"machine{machine}.json").write_text(json.dumps(renamed))

            def start(role: str, machine: int) -> Process:
                variables = {
                    "DGL_ROLE": role,
                    "DGL_DIST_MODE": "distributed",
                    "DGL_SERVER_ID": machine,
                    "DGL_IP_CONFIG": scratch / "hosts",
                    "DGL_CONF_PATH": parts / f"machine{machine}.json",
                    "DGL_NUM_SERVER": 1,
                    "DGL_NUM_CLIENT": 2,
                    "DGL_NUM_SAMPLER": 0,
                    "DGL_GRAPH_FORMAT": "csc",
                    "PYTHONUNBUFFERED": 1,
                }
                arguments = [machine, f"{name}{machine}", scratch / "rendezvous"]
                arguments += [recipe.to_json()] if recipe else []
                return stack.enter_context(
                    self.start("dgl", "peer_cluster.py", *arguments, **variables)
                )

            began = time.perf_counter()
            for server in [start("server", machine) for machine in range(2)]:
                await_line(server, "is waiting for")
            figures = {"start_seconds": time.perf_counter() - began}
            for trainer in [start("client", machine) for machine in range(2)]:
                await_line(trainer, "finished")
            return figures | dict(json.loads((scratch / "figures.json").read_text()))
