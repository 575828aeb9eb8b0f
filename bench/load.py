"""The tables about many clients at once, and about what the checksums cost."""

import argparse
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import graphs
from khop_runs import Source, private_bytes, serving
from processes import await_line, result_of, running
from rows import Rows, megabytes, shown
from testbed import Testbed
from workload import Workload

# Small enough for one host to hold the batches that 64 clients have under way.
WORKLOAD = Workload("15,10", 256, features=True)
FEWER_CLIENTS = (1, 2, 4, 8)
CLIENTS = 64
SECONDS = 300
PEAK_SECONDS = 10


@dataclass
class Crowd:
    clients: int
    seconds: float
    # By client.
    batches: list[int]
    wrong: int
    failed: int
    # Of the larger server, ten times a second.
    server_bytes: list[int]

    @property
    def rate(self) -> float:
        return sum(self.batches) / self.seconds

    def row(self, peak: float) -> list[str]:
        fifth = max(1, len(self.server_bytes) // 5)
        early, late = self.server_bytes[:fifth], self.server_bytes[-fifth:]
        return [
            str(self.clients),
            f"{self.seconds:.0f} s",
            f"{sum(self.batches):,}",
            str(self.wrong),
            str(self.failed),
            shown(self.rate, "/s"),
            f"{self.rate / peak:.0%}",
            f"{min(self.batches) / max(1, statistics.mean(self.batches)):.0%}",
            *(megabytes(statistics.mean(part)) for part in (early, late)),
            megabytes(max(self.server_bytes)),
        ]


def run_crowd(source: Source, clients: int, seconds: float) -> Crowd:
    plan = WORKLOAD.fanout, WORKLOAD.batch_size
    with running("khop-load", source.graph, source.tracker, *plan, clients, seconds) as driver:
        await_line(driver, "timing")
        end = time.monotonic() + seconds
        server_bytes = []
        while time.monotonic() < end:
            server_bytes.append(max(map(private_bytes, source.servers)))
            time.sleep(0.1)
        return Crowd(clients, **result_of(driver), server_bytes=server_bytes)


def load_rows(graph: Path, seconds: float) -> Rows:
    work = ["Clients", "For", "Batches", "Wrong", "Failed clients", "Rate", "Of the peak"]
    yield [*work, "Slowest client, of the mean", "Server, first fifth", "Last fifth", "Most"]
    with serving(graph, 2) as source:
        fewer = [run_crowd(source, each, min(seconds / 4, PEAK_SECONDS)) for each in FEWER_CLIENTS]
        crowd = run_crowd(source, CLIENTS, seconds)
    peak = max(each.rate for each in fewer)
    yield from (each.row(peak) for each in (*fewer, crowd))


def checksum_rows(graph: Path) -> Rows:
    yield ["Checksums of", "At first use", "At later use", "Bytes checked a second"]
    with running("khop-load", graph) as driver:
        passes = result_of(driver)
    yield [
        f"All {megabytes(passes['bytes'])} of `{graph.name}`",
        *(shown(1e3 * passes[each], " ms") for each in ("first", "later")),
        shown(passes["bytes"] / passes["first"] / 1e9, " GB"),
    ]


def load(bed: Testbed) -> Rows:
    return load_rows(bed.stored(graphs.arrays_of("products-small", bed.work)), SECONDS)


def checksums(bed: Testbed) -> Rows:
    return checksum_rows(bed.stored(bed.products))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="a stored graph with features and a train split")
    parser.add_argument("--seconds", type=float, default=SECONDS, help=f"for {CLIENTS} clients")
    args = parser.parse_args()
    for rows in (load_rows(args.graph, args.seconds), checksum_rows(args.graph)):
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
