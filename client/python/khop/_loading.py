"""What the loaders share: their options, epochs, ranks and threads."""

import atexit
import os
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch

from khop import _core
from khop._arguments import Direction, EdgeName, Strategy
from khop._arrays import Layout, as_count, as_layout
from khop._batches import to_blocks, to_pyg
from khop._inputs import Inputs, Lent, Trees
from khop._plans import NumNeighbors, Sampling
from khop._pyg_arguments import check_others, is_induced, strategy_of
from khop._ranks import Agreement, Meeting, members_of
from khop.blocks import Blocks
from khop.graph import Graph

# More seldom help, and each holds a batch.
_MOST_THREADS_BY_DEFAULT = 4

# Their threads must end before the libraries that they use do.
_streams: weakref.WeakSet[_core.Stream] = weakref.WeakSet()


@atexit.register
def _close_streams() -> None:
    while _streams:
        _streams.pop().close()


def _draw_seed(generator: torch.Generator | None) -> int:
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator))


def _default_threads(graph: Graph) -> int:
    share = _core.available_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    # With one core and nothing to wait for, a thread would only take turns with the script.
    return min(share, _MOST_THREADS_BY_DEFAULT) if share > 1 else int(graph._core.is_remote())


class Loader:
    """`NeighborLoader` describes the options."""

    # Where the next pass begins, and how far the latest has come.
    _next = _reached = (0, 0)
    _agreement: Agreement | None = None
    # A stream that has begun the next pass, after what it was made for.
    _parked: tuple[object, _core.Stream] | None = None

    def __init__(
        self,
        data: Graph,
        num_neighbors: NumNeighbors,
        resolve: Callable[[Trees], Inputs],
        times: object,
        /,
        *,
        strategy: Strategy = "uniform",
        replace: bool = False,
        direction: Direction = "in",
        metapath: Sequence[EdgeName] | None = None,
        disjoint: bool = False,
        subgraph_type: object = "directional",
        directed: bool = True,
        time_attr: str | None = None,
        weight_attr: str | None = None,
        temporal_strategy: str = "uniform",
        batch_size: int = 1,
        shuffle: bool | None = False,
        drop_last: bool = False,
        num_workers: int = 0,
        pin_memory: bool = False,
        transform: Callable[[Any], Any] | None = None,
        generator: torch.Generator | None = None,
        layout: Layout = "subgraph",
        gcn_norm: bool = False,
        attributes: bool = True,
        distributed: "bool | torch.distributed.ProcessGroup | None" = None,
        timeout: float = 0,
        seed: int | None = None,
        **others: object,
    ) -> None:
        if not isinstance(data, Graph):
            raise TypeError("`data` comes from khop.open, khop.connect or khop.import_graph")
        check_others(type(self).__name__, others)
        if transform is Blocks.to_dgl and layout != "blocks":
            raise ValueError("DGL's blocks need layout='blocks'")
        self.data, self.transform = data, transform
        self._batch_size = as_count("batch_size", batch_size, 1)
        self._shuffle, self._drop_last = bool(shuffle), bool(drop_last)
        self._threads = as_count("num_workers", num_workers) or _default_threads(data)
        self._pins = pin_memory and torch.cuda.is_available()
        self._is_split = self._shuffle if distributed is None else bool(distributed)
        self._group = None if isinstance(distributed, int) else distributed
        if not 0 <= timeout < float("inf"):
            raise ValueError(f"`timeout` is a number of seconds, not {timeout}")
        self._timeout = timeout or data._timeout
        strategy = strategy_of(strategy, weight_attr, temporal_strategy)
        induced = is_induced(subgraph_type, directed)
        sampling = Sampling(
            num_neighbors, as_layout(layout), strategy, replace, direction, metapath, induced
        )
        self._in_blocks, self._gcn_norm = layout == "blocks", bool(gcn_norm)
        trees = Trees(bool(disjoint), times, time_attr is not None)
        self._inputs = resolve(trees)
        self._arrays = self._array_options(sampling, bool(attributes), trees.is_timed)
        self._has_hops = not induced
        self._seed = as_count("seed", _draw_seed(generator) if seed is None else seed)

    def __len__(self) -> int:
        """The steps of an epoch, which are the same on every rank."""
        return self._schedule().steps_per_epoch(len(self._inputs.seeds))

    @property
    def batch_size(self) -> int:
        return self._batch_size

    @property
    def dataset(self) -> range:
        """As in PyG, its length is the number of seeds."""
        return range(len(self._inputs.seeds))

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass that epoch. Without it, the epochs count up from 0."""
        if as_count("epoch", epoch) != self._next[0]:
            self._next = (int(epoch), 0)
        self._reached = self._next

    def state_dict(self) -> dict[str, Any]:
        """The place after the latest batch. Rank 0's serves all ranks that split the seeds."""
        epoch, step = self._reached
        return {"seed": self._seed, "epoch": epoch, "step": step, "order": self._order()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next pass goes on from there, on any number of ranks with that global batch."""
        epoch, step, seed = (as_count(key, state[key]) for key in ("epoch", "step", "seed"))
        for name, own in self._order().items():
            if step > 0 and state["order"].get(name) != own:
                raise ValueError(
                    f"cannot resume within an epoch with another {name}: the state has "
                    f"{state['order'].get(name)}, and this loader {own}"
                )
        self._next = self._reached = (epoch, step)
        self._seed, self._agreement = seed, None

    def __iter__(self) -> Iterator[Any]:
        members = self._members()
        if len(members) < 2:
            self._agreement = None
        elif self._agreement is None or self._agreement.members != members:
            self._agreement = Agreement(members, self._order(), self._seed, self._timeout)
            self._seed = self._agreement.seed
        return _Pass(self, *self._next)

    def _array_options(
        self, sampling: Sampling, attributes: bool, is_timed: bool
    ) -> _core.ArrayOptions:
        options = _core.ArrayOptions(
            sampling.plan(self.data._core, self.data.schema, self._inputs.types),
            compressed=self._in_blocks,
            attributes=attributes,
            gcn_norm=self._gcn_norm,
            timed=is_timed,
            negatives=self._inputs.negatives,
            triplets=self._inputs.triplets,
        )
        options.check(self.data._core)
        return options

    def _members(self) -> list[int]:
        return members_of(self._group) if self._is_split else []

    def _ranks(self) -> tuple[int, int]:
        members = self._members()
        return (members.index(torch.distributed.get_rank()), len(members)) if members else (0, 1)

    def _schedule(self) -> _core.Schedule:
        rank, world_size = self._ranks()
        global_size = min(self.batch_size * world_size, 2**63 - 1)
        return _core.Schedule(
            global_size, self._shuffle, self._seed, rank, world_size, self._drop_last
        )

    def _order(self) -> dict[str, Any]:
        """With the seed, all that decides which seeds a step has."""
        return {
            "graph": self.data.schema.fingerprint,
            self._inputs.argument: self._inputs.digest,
            "global batch size": self.batch_size * self._ranks()[1],
            "shuffle": self._shuffle,
            "drop_last": self._drop_last,
        }

    def _stream_at(self, batch_number: int) -> _core.Stream:
        parked, self._parked = self._parked, None
        purpose = self._seed, self._ranks(), batch_number
        if parked and parked[0] == purpose and parked[1] in _streams:
            return parked[1]
        del parked
        stream = _core.Stream(
            self.data._core,
            self._inputs.seeds,
            self._arrays,
            self._schedule(),
            first_batch=min(batch_number, 2**63 - 1),
            threads=self._threads,
        )
        _streams.add(stream)
        return stream

    def _finish(self, lent: Lent, world_size: int) -> Any:
        size = len(lent["seeds"]["input_id"])
        of_seeds = self._inputs.attributes(lent)
        of_seeds["batch_size"] = size
        of_seeds["loss_weight"] = size * world_size / lent["global_size"]
        if self._in_blocks:
            batch = to_blocks(lent, of_seeds, self._gcn_norm)
        else:
            batch = to_pyg(lent, of_seeds, self.data.schema, self._inputs, self._has_hops)
        if self._pins:
            batch = batch.pin_memory()
        return batch if self.transform is None else self.transform(batch)


class _Pass(Iterator[Any]):
    """One epoch from the step `first` on. After an exception, `next` tries the same batch again."""

    def __init__(self, loader: Loader, epoch: int, first: int) -> None:
        self._loader, self._epoch, self._first, self._step = loader, epoch, first, first
        self._steps, self._seed, self._ranks = len(loader), loader._seed, loader._ranks()
        self._agreement = loader._agreement
        self._report: Meeting | None = None
        self._stream = self._open() if first < self._steps else None
        loader._next, loader._reached = (epoch + 1, 0), (epoch, first)

    def __len__(self) -> int:
        return self._steps

    def __next__(self) -> Any:
        if self._agreement is not None and self._step > self._first:
            self._keep_in_step(self._agreement)
        if self._step >= self._steps:
            self._end()
            raise StopIteration
        # A stream that fails has passed over the batch.
        stream, self._stream = self._stream or self._open(), None
        lent = stream.next()
        self._stream, self._step = stream, self._step + 1
        self._loader._reached = (self._epoch, self._step)
        return self._loader._finish(lent, self._ranks[1])

    def _open(self) -> _core.Stream:
        return self._loader._stream_at(self._epoch * self._steps + self._step)

    def _keep_in_step(self, agreement: Agreement) -> None:
        """Ranks that train together have all used a batch before any asks for its last one.

        So they need not wait here, however long rank 0 evaluates between epochs. A rank that goes
        through a pass alone finds the others still at their first batch, or in another epoch.
        """
        self._report = self._report or agreement.report(self._epoch, self._first)
        if self._step >= self._steps - 1:
            agreement.confirm(self._report)
            self._agreement = None

    def _end(self) -> None:
        loader = self._loader
        if loader._reached[0] == self._epoch:
            loader._reached = (self._epoch + 1, 0)
        if self._stream is not None:
            purpose = self._seed, self._ranks, (self._epoch + 1) * self._steps
            loader._parked, self._stream = (purpose, self._stream), None
