"""Times khop and its peers back to back, and prints the tables of docs/performance.md."""

import argparse
import itertools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import graphs
import khop_runs
from failover import failover
from khop_runs import Source, bench, serving
from load import checksums, load
from python_tables import gpu, python
from rows import VERSUS, Rows, megabytes, versus
from sampler_work import OPERATIONS, SIZES
from samplers import BESIDE, samplers
from security import tls
from tables import tables_of
from testbed import CACHE_A_TENTH, ONE_THREAD, Testbed
from training import accuracy, ddp, prediction, training
from workload import Workload

SAMPLING, FEATURES = Workload(), Workload(features=True)
NO_CACHE = ("--cache-size", 0)


class Comparison(Testbed):
    def host(self) -> Rows:
        yield VERSUS
        source = Source(self.stored(self.products))
        for cores in (1, 2):
            theirs = self.peers.sample("dgl", self.products, [SAMPLING, FEATURES], cores)
            for workload, rate in zip((SAMPLING, FEATURES), theirs, strict=True):
                ours = bench(source, workload, "--threads", cores).batches_per_second
                name = f"Sampling{' with features' * workload.features}, {cores} core(s)"
                yield versus(name, ours, "DGL", rate, "/s")

    def cluster(self) -> Rows:
        yield VERSUS
        theirs = self.peers.cluster(self.halves())
        graph = self.stored(self.products)
        flags = (*ONE_THREAD, *CACHE_A_TENTH)
        for servers in (2, 8):
            with serving(graph, servers) as source:
                for workload, key in ((SAMPLING, "sampling"), (FEATURES, "features")):
                    ours = bench(source, workload, *flags, clients=2, map_own=True)
                    name = f"{servers} servers, sampling{' with features' * workload.features}"
                    yield versus(name, ours.batches_per_second, "DistDGL", theirs[key], "/s")
                sent = ours.remote_bytes / 1e6, theirs["features_bytes"] / 1e6
                yield versus("Its bytes a batch", sent[0], "DistDGL", sent[1], " MB")
        echo = khop_runs.microbenchmark("GrpcEcho", "bytes_per_second")
        with serving(graph, 2) as source:
            ours = bench(source, FEATURES, *ONE_THREAD, *NO_CACHE, clients=2)
            payload = ours.batches_per_second * ours.remote_bytes
            yield versus(
                "Nothing mapped or cached", payload / 1e9, "gRPC alone", echo / 1e9, " GB/s"
            )
            crowded = bench(source, FEATURES, *ONE_THREAD, *NO_CACHE, clients=8)
            yield ["A server's private memory, 8 clients", megabytes(crowded.server_bytes), "", ""]
        start = khop_runs.seconds_to_first_answer(graph)
        yield versus("Server start", start, "DistDGL", theirs["start_seconds"], " s")

    def order(self) -> Rows:
        yield VERSUS
        graph, seconds, peak = self.imported(self.products)
        for servers in (2, 3, 4, 8):
            metis = self.peers.partition(self.products, servers)
            if servers == 2:
                yield versus("Import", seconds, "METIS alone", metis["seconds"], " s")
                yield ["Its peak memory", megabytes(peak), "", ""]
            cut = khop_runs.ask("info", graph, "--servers", servers)["edge_cut"]
            yield versus(
                f"Edges cut, {servers} shards", 100 * cut, "METIS", 100 * metis["cut"], "%"
            )
        for key in ("bytes", "training_nodes"):
            worst = 0.0
            for servers in (2, 3, 4, 8, 64):
                shards = khop_runs.ask("info", graph, "--servers", servers)["shards"]
                mean = sum(shard[key] for shard in shards) / servers
                worst = max(worst, *(abs(shard[key] / mean - 1) for shard in shards))
            yield [f"A shard's `{key}` off the mean, at most", f"{worst:.1%}", "", ""]

    def tables(self) -> Rows:
        yield ["Tables", "Ids", "khop", "pandas and DGL", "Speed", "Memory"]
        arrays = graphs.arrays_of("products-small", self.work)
        for ending, text_ids in itertools.product(("csv", "parquet"), (False, True)):
            folder = tables_of(arrays, self.work, ending, text_ids)
            theirs = self.peers.import_tables(folder)
            seconds, peak = khop_runs.import_folder(folder, self.work / "graphs" / "tables")
            yield [
                ending,
                "text" if text_ids else "integer",
                f"{seconds:.1f} s, {megabytes(peak)}",
                f"{theirs['seconds']:.1f} s, {megabytes(theirs['bytes'])}",
                f"{theirs['seconds'] / seconds:.1f}",
                f"{peak / theirs['bytes']:.2f}",
            ]

    def spilling(self) -> Rows:
        yield ["Input", "`--memory 8G`", "`--memory 512M`, limited to 1 GiB", "Fingerprints"]
        graph = self.work / "graphs" / "tables"
        text = tables_of(self.products, self.work, "parquet", text_ids=True)
        for name, folder in (("Arrays", self.products), ("Parquet, text ids", text)):
            row, fingerprints = [name], set()
            for memory, limit in (("8G", -1), ("512M", 1 << 30)):
                seconds, _ = khop_runs.import_folder(folder, graph, "--memory", memory, limit=limit)
                row.append(f"{seconds:.0f} s")
                fingerprints.add(khop_runs.ask("info", graph)["fingerprint"])
            yield [*row, "equal" if len(fingerprints) == 1 else "DIFFERENT"]

    def tenfold(self) -> Rows:
        yield VERSUS
        once = self.imported(self.products)[1]
        large = self.imported(graphs.arrays_of("products-10x", self.work))[1]
        yield versus("Importing `products-10x`", large, "`products`", once, " s")

    def wide(self) -> Rows:
        yield [
            "Graph",
            "Batch",
            "Fanout",
            "Sampling: khop, DGL, PyG",
            "Ratio",
            "With features",
            "Ratio",
        ]
        batches = [Workload(batch_size=size) for size in (1, 64, 8192)]
        plans = {
            "products": [*batches, Workload("25,10"), Workload("all,all")],
            "hub": [SAMPLING, Workload("all,all", 64)],
            **{name: [SAMPLING] for name in ("other-seed", "sparse", "wide")},
        }
        cases = {graphs.arrays_of(name, self.work): each for name, each in plans.items()}
        cases |= {arrays: [SAMPLING, Workload("all,all", 64)] for arrays in self.own}
        for arrays, workloads in cases.items():
            source = Source(self.stored(arrays))
            for workload in workloads:
                row = [f"`{arrays.name}`", f"{workload.batch_size:,}", workload.fanout]
                pair = [workload, replace(workload, features=True)]
                dgl, pyg = (self.peers.sample(peer, arrays, pair) for peer in ("dgl", "pyg"))
                for each, *theirs in zip(pair, dgl, pyg, strict=True):
                    ours = bench(source, each, *ONE_THREAD).batches_per_second
                    rates = (
                        f"{rate:.0f}" if rate >= 100 else f"{rate:.3g}" for rate in (ours, *theirs)
                    )
                    row += [", ".join(rates), f"{ours / max(theirs):.1f}"]
                yield row

    def growth(self) -> Rows:
        yield [
            "Graph",
            "Import",
            "Vertices a batch",
            "Mapped",
            "Per vertex",
            "Client",
            "Remote",
            "Client",
            "Server",
        ]
        for name in ("products-small", "products", "sparse-10m", "sparse-100m"):
            graph, seconds, peak = self.imported(graphs.arrays_of(name, self.work))
            near = bench(Source(graph), FEATURES, *ONE_THREAD)
            with serving(graph, 2) as source:
                far = bench(source, FEATURES, *ONE_THREAD, *NO_CACHE)
            yield [
                f"`{name}`",
                f"{seconds:.0f} s, {megabytes(peak)}",
                f"{near.vertices:,.0f}",
                f"{1e3 / near.batches_per_second:.2f} ms",
                f"{1e9 / near.batches_per_second / near.vertices:.0f} ns",
                megabytes(near.client_bytes),
                f"{1e3 / far.batches_per_second:.2f} ms",
                megabytes(far.client_bytes),
                megabytes(far.server_bytes),
            ]

    def servers(self) -> Rows:
        yield [
            "Servers",
            "Requests",
            "Server CPU",
            "Remote bytes, own shard mapped",
            "With the cache",
        ]
        for servers in (1, 2, 4, 8, 16, 32, 64):
            with serving(self.stored(self.products), servers) as source:
                # The first run pays for mapping and checking the servers' files.
                _, far = (bench(source, FEATURES, *ONE_THREAD, *NO_CACHE) for _ in range(2))
                bare, cached = (
                    khop_runs.remote_bytes_of_one_node(source, FEATURES, *cache)
                    for cache in (NO_CACHE, ())
                )
            cpu = f"{1e3 * far.server_seconds:.0f} ms"
            yield [str(servers), f"{far.requests:.1f}", cpu, megabytes(bare), megabytes(cached)]


TABLES: dict[str, Callable[[Comparison], Rows]] = {
    table.__name__: table
    for table in (
        *(Comparison.host, Comparison.cluster, Comparison.order, Comparison.tables, training),
        *(python, Comparison.spilling, Comparison.tenfold, Comparison.wide, Comparison.growth),
        *(Comparison.servers, ddp, prediction, accuracy, gpu, failover, load, checksums, tls),
        samplers,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES)[:6])
    parser.add_argument("--work", type=Path, required=True, help="for the peers and the graphs")
    parser.add_argument(
        "--graph",
        type=Path,
        action="append",
        default=[],
        help="a folder of arrays to add to `wide` and `python`, and to train on in `accuracy`",
    )
    choice = parser.add_argument_group("the table `samplers`")
    choice.add_argument("--operations", nargs="+", choices=OPERATIONS, default=list(OPERATIONS))
    choice.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    choice.add_argument("--beside", nargs="*", choices=BESIDE, default=BESIDE)
    args = parser.parse_args()
    tables = dict(TABLES)
    tables["samplers"] = lambda bed: samplers(bed, args.operations, args.sizes, args.beside)
    if "accuracy" in args.tables and not args.graph:
        parser.error("`accuracy` needs a --graph")
    comparison = Comparison(args.work, [folder.resolve() for folder in args.graph])
    for table in args.tables:
        rows = tables[table](comparison)
        heading = next(rows)
        print(f"\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|", flush=True)
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
