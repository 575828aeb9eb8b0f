"""The graphs and the peers that all tables of a run share."""

from pathlib import Path

import graphs
import khop_runs
from peers import Peers

ONE_THREAD = ("--threads", 1)
CACHE_A_TENTH = ("--cache-size", graphs.PRODUCTS.vertices * graphs.PRODUCTS.features * 4 // 10)


class Testbed:
    def __init__(self, work: Path, own: list[Path]) -> None:
        self.work, self.own, self.peers = work, own, Peers()
        self.imports: dict[Path, tuple[Path, float, int]] = {}

    @property
    def products(self) -> Path:
        return graphs.arrays_of("products", self.work)

    def imported(self, arrays: Path) -> tuple[Path, float, int]:
        """The graph, and import's seconds and bytes. Once a run, so that it is this build's."""
        if arrays not in self.imports:
            graph = self.work / "graphs" / arrays.name
            self.imports[arrays] = (graph, *khop_runs.import_folder(arrays, graph))
        return self.imports[arrays]

    def stored(self, arrays: Path) -> Path:
        return self.imported(arrays)[0]

    def halves(self) -> Path:
        """`products` in two parts, as DistDGL's files."""
        parts = self.work / "distdgl"
        if not (parts / "graph.json").exists():
            self.peers.partition(self.products, 2, parts)
        return parts
