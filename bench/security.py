"""What a token and TLS cost, where every byte of a batch crosses a socket."""

import tempfile
from pathlib import Path
from statistics import median

import graphs
from khop_runs import Rate, bench, serving
from processes import output_of, running
from rows import Rows, shown
from testbed import ONE_THREAD, Testbed
from workload import Workload

ROUNDS = 3
WORKLOADS = {
    "Sampling": Workload(),
    "With features": Workload(features=True),
    "Batches of one seed": Workload(batch_size=1),
}


def _credentials(scratch: Path) -> dict[str, str]:
    """The value of --credentials for each kind of access."""
    with running("khop", "credentials", scratch / "tls") as process:
        output_of(process)
    (scratch / "token").mkdir()
    (scratch / "token" / "token").hardlink_to(scratch / "tls" / "token")
    return {"Open": "", "Token": str(scratch / "token"), "TLS": str(scratch / "tls")}


def _rate(graph: Path, credentials: str, workload: Workload) -> Rate:
    with serving(graph, 2, credentials) as source:
        return bench(source, workload, *ONE_THREAD, "--cache-size", 0, clients=2)


def tls(testbed: Testbed) -> Rows:
    graph = testbed.stored(graphs.arrays_of("products-small", testbed.work))
    with tempfile.TemporaryDirectory() as scratch:
        kinds = _credentials(Path(scratch))
        yield ["Work", "Bytes a batch", *kinds]
        for name, workload in WORKLOADS.items():
            # In turns, so that a drift in the machine's speed falls on all alike.
            rounds = [
                [_rate(graph, each, workload) for each in kinds.values()] for _ in range(ROUNDS)
            ]
            unguarded, *guarded = (
                median(rate.batches_per_second for rate in rates)
                for rates in zip(*rounds, strict=True)
            )
            yield [
                name,
                shown(rounds[0][0].remote_bytes / 1e6, " MB"),
                shown(unguarded, "/s"),
                *(f"{shown(rate, '/s')} ({rate / unguarded - 1:+.0%})" for rate in guarded),
            ]
