"""Measures `khop train` and `khop predict`."""

import contextlib
import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import graphs
from khop_runs import Source
from processes import Process, free_port, output_of, running
from workload import Recipe

# Enough that the slower first ones count for little.
STEPS = 100


def train_command(source: Source, recipe: Recipe, ranks: int) -> list[object]:
    return [
        *("khop", "train", *source.flags()),
        *("--model", recipe.model, "--hidden", recipe.hidden, "--dropout", recipe.dropout),
        *(("--heads", recipe.heads) if recipe.model == "gat" else ()),
        *("--fanout", recipe.fanout, "--global-batch-size", ranks * recipe.batch_size),
        *("--lr", recipe.lr, "--weight-decay", recipe.weight_decay, "--epochs", recipe.epochs),
    ]


@contextlib.contextmanager
def trained(source: Source, recipe: Recipe, *flags: object, ranks: int = 1) -> Iterator[Path]:
    """The folder of a finished run. Of several ranks, each maps only the shard of its number."""
    with contextlib.ExitStack() as stack:
        run = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "run"
        command = [*train_command(source, recipe, ranks), *flags, "--out", run, "--force"]
        world = {"WORLD_SIZE": ranks, "LOCAL_WORLD_SIZE": ranks}
        master = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}

        def start(rank: int) -> contextlib.AbstractContextManager[Process]:
            if ranks == 1:
                return running(*command)
            own = {"RANK": rank, "LOCAL_RANK": rank}
            return running(*command, "--local-shards", rank, **own, **world, **master)

        for process in [stack.enter_context(start(rank)) for rank in range(ranks)]:
            output_of(process)
        yield run


def result(source: Source, recipe: Recipe, *flags: object, ranks: int = 1) -> Any:
    with trained(source, recipe, *flags, ranks=ranks) as run:
        return json.loads((run / "result.json").read_text())


def step_seconds(
    source: Source, arrays: Path, recipe: Recipe, *flags: object, ranks: int = 1
) -> float:
    """Stops before an epoch's last, short batch, which would lower the mean."""
    steps = min(STEPS, graphs.split_size(arrays, "train") // (ranks * recipe.batch_size))
    figures = result(source, recipe, "--max-steps", steps, "--no-eval", *flags, ranks=ranks)
    return float(figures["seconds_per_step"])


def trained_step_seconds(source: Source, recipe: Recipe, *flags: object) -> float:
    """In the third epoch, since a GPU's first steps load its kernels."""
    with trained(source, replace(recipe, epochs=3), "--no-eval", *flags) as run:
        *_, before, last = map(json.loads, (run / "log.jsonl").read_text().splitlines())
    return float(last["train_seconds"] / (last["steps"] - before["steps"]))


def validation_seconds(source: Source, arrays: Path, recipe: Recipe) -> float:
    """Per batch."""
    with trained(source, recipe, "--max-steps", 4) as run:
        epoch = json.loads((run / "log.jsonl").read_text().splitlines()[0])
    batches = graphs.split_size(arrays, "valid") / recipe.batch_size
    return float(epoch["seconds"] - epoch["train_seconds"]) / batches


def prediction_seconds(source: Source, recipe: Recipe) -> float:
    """Of the whole command."""
    with trained(source, recipe, "--max-steps", 1, "--no-eval") as run:
        files = ["--run", run, "--out", run.with_name("predictions.parquet"), "--force"]
        start = time.perf_counter()
        with running("khop", "predict", *source.flags(), *files) as process:
            output_of(process)
        return time.perf_counter() - start
