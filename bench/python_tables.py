"""The tables about the Python client, and about a GPU."""

import statistics
import sys
from pathlib import Path
from typing import Any

import graphs
from khop_runs import Source, bench
from khop_training import trained_step_seconds
from peers import VARIABLES
from processes import result_of, running
from rows import VERSUS, Rows, megabytes, shown, speed_up, versus
from testbed import Testbed
from training import BF16, FP32, GAT, GCN, NAMES, SAGE
from workload import Recipe, Workload

FEATURES, SMALL = Workload(features=True), Workload("10,10", 32, features=True)
TURNS = 3


def run(script: str, *arguments: object, **variables: object) -> Any:
    path = Path(__file__).with_name(script)
    with running(sys.executable, path, *arguments, **variables) as process:
        return result_of(process)


def client(what: str, graph: Path, workload: Workload, cores: int) -> Any:
    return run("python_client.py", what, graph, workload.to_json(), cores)


def in_turns(graph: Path, workload: Workload, cores: int) -> tuple[float, float]:
    """The median rates of Python and of C++, which differ by less than a host drifts."""
    flags = "--layout", "subgraph", "--threads", cores
    ours, native = [], []
    for _ in range(TURNS):
        ours.append(client("loader", graph, workload, cores))
        native.append(bench(Source(graph), workload, *flags).batches_per_second)
    return statistics.median(ours), statistics.median(native)


def python(bed: Testbed) -> Rows:
    yield VERSUS
    small = [graphs.arrays_of("citations", bed.work), *bed.own]
    cases = [(bed.products, FEATURES, 1), (bed.products, FEATURES, 2)]
    for arrays, workload, cores in cases + [(each, SMALL, 1) for each in small]:
        graph = bed.stored(arrays)
        (theirs,) = bed.peers.sample("pyg", arrays, [workload], cores)
        ours, native = in_turns(graph, workload, cores)
        yield versus(f"`{arrays.name}`, {cores} core(s)", ours, "PyG", theirs, "/s")
        yield versus("The same", ours, "`khop bench`", native, "/s")
    graph = bed.stored(graphs.arrays_of("products-small", bed.work))
    first, *_, last = client("memory", graph, FEATURES, 2)
    yield ["Private memory in epoch 20", megabytes(last), f"Epoch 1 {megabytes(first)}", ""]
    tuned = VARIABLES["GLIBC_TUNABLES"]
    (steps,) = run(
        "pyg_steps.py", bed.stored(bed.products), "cpu", SAGE.to_json(), GLIBC_TUNABLES=tuned
    )
    work = "A step of `SAGEConv` on blocks"
    yield speed_up(work, steps["blocks ready"], "`trim_to_layer`", steps["subgraph ready"])


def gpu(bed: Testbed) -> Rows:
    def milliseconds(*seconds: float) -> list[str]:
        return [shown(1e3 * each, " ms") for each in seconds]

    def native(recipe: Recipe, *flags: object) -> float:
        return trained_step_seconds(Source(graph), recipe, "--device", "cuda", *flags)

    yield ["A step", "`khop train`", "With bf16", "Uncached", "PyG alone", "PyG on khop's blocks"]
    graph = bed.stored(bed.products)
    for recipe in (SAGE, GCN, GAT):
        (pyg,) = run("pyg_steps.py", graph, "cuda", recipe.to_json())
        ours = (native(recipe, *flags) for flags in (FP32, BF16, ("--gpu-cache-size", 0)))
        yield [
            NAMES[recipe.model],
            *milliseconds(*ours, pyg["subgraph ready"], pyg["blocks loaded"]),
        ]
