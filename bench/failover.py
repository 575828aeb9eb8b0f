"""How long training stalls when a server with a replica is lost."""

import contextlib
import json
import signal
import statistics
import tempfile
from pathlib import Path

import graphs
from khop_runs import serving
from khop_training import train_command
from processes import await_line, running
from rows import Rows, shown
from testbed import Testbed
from workload import Recipe

RECIPE = Recipe("10,10", 64, hidden=32, epochs=10**6)
TRIALS = 5


def epoch_seconds(graph: Path, fault: signal.Signals) -> list[float]:
    """Of epochs so short that the longest is the stall."""
    with contextlib.ExitStack() as stack:
        run = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        source = stack.enter_context(serving(graph, 2))
        for shard in ("0/2", "1/2"):
            replica = running("khop", "serve", graph, "--tracker", source.tracker, "--shard", shard)
            await_line(stack.enter_context(replica), "serving")
        flags = ["--local-shards", "none", "--cache-size", 0, "--no-eval", "--out", run]
        with running(*train_command(source, RECIPE, 1), *flags) as trainer:
            await_line(trainer, " 20/")
            source.servers[0].send_signal(fault)
            await_line(trainer, " 200/")
        lines = (run / "log.jsonl").read_text().splitlines()
        return [json.loads(line)["seconds"] for line in lines[10:190]]


def failover(bed: Testbed) -> Rows:
    yield ["A server gets", "The longest epoch", "A usual epoch"]
    graph = bed.stored(graphs.arrays_of("citations", bed.work))
    for fault in (signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP):
        seconds = [each for _ in range(TRIALS) for each in epoch_seconds(graph, fault)]
        yield [fault.name, shown(max(seconds), " s"), shown(statistics.median(seconds), " s")]
