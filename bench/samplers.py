"""The table of every sampling operation, beside the peers' quickest ways to do it."""

import contextlib
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import sampler_graphs
from processes import Process, running
from rows import Rows, shown
from sampler_work import OPERATIONS, SIZES
from testbed import Testbed

PEERS = ("dgl", "pyg")
BESIDE = (*PEERS, "servers")
LAYOUTS = ("blocks", "subgraph")
# Counts that differ by more are marked.
TOLERANCE = 0.05


@dataclass(frozen=True)
class Figures:
    """Of one route, per batch."""

    route: str
    layout: str
    rate: float
    vertices: float
    edges: float

    def counts(self) -> str:
        return " + ".join(f"{each:,.0f}" for each in (self.vertices, self.edges) if each)

    def agrees_with(self, other: "Figures") -> bool:
        pairs = (self.vertices, other.vertices), (self.edges, other.edges)
        return all(abs(ours - theirs) <= TOLERANCE * ours for ours, theirs in pairs)


def started(bed: Testbed, side: str) -> contextlib.AbstractContextManager[Process]:
    if side in PEERS:
        return bed.peers.start(side, f"sampler_{side}.py")
    script = Path(__file__).with_name("sampler_khop.py")
    return running(sys.executable, script, side, PYTHONWARNINGS="ignore")


def ask(side: Process, *request: object) -> list[Figures]:
    assert side.stdin is not None
    assert side.stdout is not None
    print(json.dumps(request), file=side.stdin, flush=True)
    for line in side.stdout:
        if line.startswith("["):
            return [Figures(**each) for each in json.loads(line)]
    raise RuntimeError(f"{side.args!r} ended at {request}")


def compared(ours: list[Figures], theirs: list[Figures]) -> list[str]:
    """Each route stands against khop in its own layout, and the lowest ratio counts."""
    if not theirs:
        return [shown(ours[0].rate, ""), "", "", "", ours[0].counts(), ""]
    by_layout = {each.layout: each for each in ours}
    pairs = [(by_layout.get(each.layout, ours[0]), each) for each in theirs]
    (own, best), *others = sorted(pairs, key=lambda pair: pair[0].rate / pair[1].rate)
    return [
        shown(own.rate, ""),
        f"{best.route} {shown(best.rate, '')}",
        f"{own.rate / best.rate:.2f}",
        ", ".join(f"{other.route} {mine.rate / other.rate:.1f}" for mine, other in others),
        own.counts(),
        best.counts() + ("" if own.agrees_with(best) else " (differs)"),
    ]


def row_of(sides: dict[str, Process], *request: object) -> list[str]:
    theirs = [
        each for peer in PEERS if peer in sides for each in ask(sides[peer], *request, LAYOUTS)
    ]
    ours = ask(sides["khop"], *request, LAYOUTS)
    remote = ask(sides["servers"], *request, ["subgraph"]) if "servers" in sides else []
    return [*compared(ours, theirs), "".join(shown(each.rate, "") for each in remote)]


def samplers(
    bed: Testbed,
    operations: Sequence[str] = tuple(OPERATIONS),
    sizes: Sequence[str] = tuple(SIZES),
    beside: Sequence[str] = BESIDE,
) -> Rows:
    yield [
        *("Batches a second", "Graph", "khop", "Peer", "Ratio", "Other ratios"),
        *("Vertices + edges", "The peer's", "2 servers"),
    ]
    # Preparing takes much memory, so it comes before the sides start.
    folders = {
        (size, name): sampler_graphs.prepared(SIZES[size].graph, OPERATIONS[name].variant, bed.work)
        for size in sizes
        for name in operations
    }
    with contextlib.ExitStack() as stack:
        # The sides stay, and take turns at each operation, since a host's speed drifts.
        sides = {name: stack.enter_context(started(bed, name)) for name in ("khop", *beside)}
        for (size, name), folder in folders.items():
            yield [OPERATIONS[name].title, size, *row_of(sides, str(folder), size, name)]
