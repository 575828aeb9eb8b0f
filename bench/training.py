"""The tables about models: their speed beside DGL, and their scores beside PyG.

A peer's run and khop's follow each other directly, since the host's speed drifts.
"""

import statistics
from collections.abc import Sequence
from dataclasses import replace

import graphs
import khop_training
from khop_runs import Source, serving
from khop_training import step_seconds
from rows import Rows, shown, speed_up
from testbed import CACHE_A_TENTH, ONE_THREAD, Testbed
from workload import Recipe

NAMES = {"sage": "GraphSAGE", "gcn": "GCN", "gat": "GAT"}
SAGE, GCN, GAT = (Recipe(model=model) for model in NAMES)
SMALL_GRAPHS = Recipe(
    fanout="all,all", hidden=64, dropout=0.5, lr=0.01, weight_decay=5e-4, epochs=200
)
SEEDS = range(5)
FP32, BF16 = ("--precision", "fp32"), ("--precision", "bf16")


def training(bed: Testbed) -> Rows:
    yield ["A step", "khop", "Beside", "Speed-up"]
    arrays = bed.products
    source = Source(bed.stored(arrays))
    for recipe in (SAGE, GCN, GAT):
        name = NAMES[recipe.model]
        theirs = bed.peers.step_seconds(arrays, recipe)
        ours = step_seconds(source, arrays, recipe, *FP32)
        yield speed_up(name, ours, "DGL", theirs)
        if recipe != GAT:
            rounded = step_seconds(source, arrays, recipe, *BF16)
            yield speed_up(f"{name}, `--precision bf16`", rounded, "DGL in float32", theirs)
        if recipe == SAGE:
            dropping = step_seconds(source, arrays, replace(recipe, dropout=0.5), *FP32)
            yield speed_up(f"{name}, `--dropout 0.5`", dropping, "khop without", ours)
    # Training ends with the test split, which is 45 times as large as the validation split.
    source = Source(bed.stored(graphs.without_test_split(arrays)))
    theirs = bed.peers.step_seconds(arrays, SAGE, "valid")
    ours = khop_training.validation_seconds(source, arrays, SAGE)
    yield speed_up("GraphSAGE, a validation batch", ours, "DGL", theirs)
    for name in ("wide", "sparse"):
        arrays = graphs.arrays_of(name, bed.work)
        source = Source(bed.stored(arrays))
        theirs = bed.peers.step_seconds(arrays, SAGE)
        ours = step_seconds(source, arrays, SAGE, *FP32)
        yield speed_up(f"GraphSAGE on `{name}`", ours, "DGL", theirs)


def ddp(bed: Testbed) -> Rows:
    yield ["A step of 2 trainers", "khop", "Peer", "Speed-up"]
    graph = bed.stored(bed.products)
    flags = (*FP32, *ONE_THREAD, *CACHE_A_TENTH)
    for recipe in (SAGE, GCN):
        theirs = bed.peers.cluster(bed.halves(), recipe)["step_seconds"]
        with serving(graph, 2) as source:
            ours = step_seconds(source, bed.products, recipe, *flags, ranks=2)
        yield speed_up(NAMES[recipe.model], ours, "DistDGL", theirs)


def prediction(bed: Testbed) -> Rows:
    yield ["Graph", "Model", "khop", "DGL at once", "DGL in batches", "Speed-up"]
    cases = [*(("products-small", recipe) for recipe in (SAGE, GCN, GAT)), ("products", SAGE)]
    for name, recipe in cases:
        arrays = graphs.arrays_of(name, bed.work)
        source = Source(bed.stored(arrays))
        # On the large graph the batches would take minutes.
        ways = ("whole",) if name == "products" else ("whole", "batches")
        theirs = [bed.peers.prediction_seconds(arrays, recipe, way) for way in ways]
        ours = khop_training.prediction_seconds(source, recipe)
        times = [*(shown(seconds, " s") for seconds in (ours, *theirs)), ""][:3]
        yield [f"`{name}`", NAMES[recipe.model], *times, f"{min(theirs) / ours:.3g}"]


def spread(scores: Sequence[float]) -> str:
    return f"{100 * statistics.mean(scores):.1f} ± {100 * statistics.stdev(scores):.1f}"


def accuracy(bed: Testbed) -> Rows:
    yield ["Graph", "Test score, %", "Model", "khop", "`--precision bf16`", "PyG"]
    for arrays in bed.own:
        source = Source(bed.stored(arrays))
        everything = graphs.split_size(arrays, "train")
        for model, name in NAMES.items():
            recipe = replace(SMALL_GRAPHS, model=model, batch_size=everything)
            metric, theirs = bed.peers.test_scores(arrays, recipe, len(SEEDS))
            row = [f"`{arrays.name}`", f"`{metric}`", name]
            for precision in (FP32, BF16):
                runs = (
                    khop_training.result(source, recipe, *precision, "--seed", i) for i in SEEDS
                )
                row.append(spread([run["test"][metric] for run in runs]))
            yield [*row, spread(theirs)]
