"""Minibatches for PyG and DGL."""

import atexit
import contextlib
import enum
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import torch

from khop import _core, _input_nodes
from khop._arrays import Layout, as_count, as_fanouts, as_layout, to_torch
from khop._batches import Lent, to_blocks, to_pyg
from khop._ranks import RollCall, rank_and_world_size
from khop.graph import Graph

# PyG's and DataLoader's arguments that concern only worker processes or the graph in memory.
_WITHOUT_EFFECT = {
    *("filter_per_worker", "is_sorted", "multiprocessing_context", "persistent_workers"),
    *("prefetch_factor", "worker_init_fn"),
}
# Those that khop takes at their defaults only.
_FIXED = {
    **dict.fromkeys(("input_time", "time_attr", "weight_attr", "transform_sampler_output")),
    **dict.fromkeys(("neighbor_sampler", "sampler", "batch_sampler")),
    **{"replace": False, "disjoint": False, "directed": True},
    **{"subgraph_type": "directional", "temporal_strategy": "uniform"},
}
# More seldom help, and each holds a batch.
_MOST_THREADS_BY_DEFAULT = 4

# Their threads must end before the libraries that they use do.
_streams: weakref.WeakSet[_core.Stream] = weakref.WeakSet()


@atexit.register
def _close_streams() -> None:
    while _streams:
        _streams.pop().close()


def _check_others(arguments: Mapping[str, object]) -> None:
    for name, value in arguments.items():
        if name not in _WITHOUT_EFFECT and name not in _FIXED:
            raise TypeError(f"NeighborLoader has no argument `{name}`")
        plain = value.value if isinstance(value, enum.Enum) else value
        if name in _FIXED and (type(plain) is not type(_FIXED[name]) or plain != _FIXED[name]):
            raise NotImplementedError(f"khop samples only with {name}={_FIXED[name]!r}")


def _default_threads(graph: Graph) -> int:
    share = _core.available_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    # With one core and nothing to wait for, a thread would only take turns with the script.
    return min(share, _MOST_THREADS_BY_DEFAULT) if share > 1 else int(graph._core.is_remote())


class NeighborLoader:
    """PyG's `NeighborLoader` on a khop graph. C++ threads make the batches ahead.

    Args:
        data: A graph from `khop.open` or `khop.connect`.
        num_neighbors: How many to draw at each hop, from the seeds outwards; -1 takes all.
        input_nodes: Distinct ids, a mask, a split's name, or None for all. In a typed graph, the
            pair of a type and one of these.
        batch_size: Seeds of each rank.
        num_workers: Threads that make batches; 0 takes up to 4 of this rank's cores.
        layout: "subgraph" yields PyG's `Data` or `HeteroData`, and "blocks" yields `khop.Blocks`.
        gcn_norm: Adds self-loops and the `edge_weight` that GCN gives them on the whole graph, for
            `GCNConv(..., normalize=False)`.
        attributes: Without them, a batch has only ids and edges.
        distributed: Whether the ranks of `torch.distributed` split the seeds among them. By default
            they do if the loader shuffles.
        seed: Keys the shuffle and the sampling. By default it is drawn from `generator` or from
            PyTorch's own. Ranks that split the seeds take rank 0's.
    """

    def __init__(
        self,
        data: Graph,
        num_neighbors: Iterable[int],
        input_nodes: object = None,
        *,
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
        distributed: bool | None = None,
        seed: int | None = None,
        **others: object,
    ) -> None:
        if not isinstance(data, Graph):
            raise TypeError("`data` comes from khop.open, khop.connect or khop.import_graph")
        _check_others(others)
        self.data, self.transform = data, transform
        self.batch_size = as_count("batch_size", batch_size, 1)
        self._shuffle, self._drop_last = bool(shuffle), bool(drop_last)
        self._threads = as_count("num_workers", num_workers) or _default_threads(data)
        self._pins = pin_memory and torch.cuda.is_available()
        self._in_blocks, self._gcn_norm = layout == "blocks", bool(gcn_norm)
        self._fanouts = as_fanouts(num_neighbors)
        self._arrays = _core.ArrayOptions(
            self._fanouts, as_layout(layout), self._in_blocks, bool(attributes), self._gcn_norm
        )
        self._arrays.check(data._core)
        self._inputs = _input_nodes.resolve(data, input_nodes, self._shuffle)
        self._is_split = self._shuffle if distributed is None else distributed
        if seed is None:
            seed = int(
                torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator)
            )
        self._seed = as_count("seed", seed)

        # Where the next pass begins, and how far the latest has come.
        self._next = self._reached = (0, 0)
        self._roll_call: RollCall | None = None
        self._has_agreed = False
        # After a whole pass its stream has begun the next: what it was made for, and the stream.
        self._parked: tuple[object, _core.Stream] | None = None

    def __len__(self) -> int:
        """The steps of an epoch, which are the same on every rank."""
        return self._schedule().steps_per_epoch(len(self._inputs.seeds))

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass that epoch. Without it, the epochs count up from 0."""
        if as_count("epoch", epoch) != self._next[0]:
            self._next = (int(epoch), 0)
        self._reached = self._next

    def state_dict(self) -> dict[str, Any]:
        """The place after the latest batch. It is the same on all ranks that split the seeds."""
        epoch, step = self._reached
        return {"seed": self._seed, "epoch": epoch, "step": step, "order": self._order()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next pass goes on from there, on any number of ranks with that global batch."""
        epoch, step, seed = (as_count(key, state[key]) for key in ("epoch", "step", "seed"))
        for name, own in self._order().items():
            if step > 0 and state["order"][name] != own:
                raise ValueError(
                    f"cannot resume within an epoch with another {name}: the state has "
                    f"{state['order'][name]}, and this loader {own}"
                )
        self._next = self._reached = (epoch, step)
        self._seed, self._has_agreed = seed, False

    def __iter__(self) -> Iterator[Any]:
        epoch, step = self._next
        unconfirmed = self._call_roll(epoch, step) if self._ranks()[1] > 1 else None
        stream = self._stream_at(epoch, step)
        self._next, self._reached = (epoch + 1, 0), (epoch, step)
        return self._pass(stream, epoch, step, unconfirmed)

    def _ranks(self) -> tuple[int, int]:
        return rank_and_world_size() if self._is_split else (0, 1)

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
            "input_nodes": self._inputs.digest,
            "global batch size": self.batch_size * self._ranks()[1],
            "shuffle": self._shuffle,
        }

    def _call_roll(self, epoch: int, step: int) -> int | None:
        """Returns the pass's number if it is yet to be confirmed.

        Only a first pass waits at its start. Later, rank 0 may still be evaluating or saving.
        """
        self._roll_call = self._roll_call or RollCall(self.data._timeout)
        terms = self._order() | {"drop_last": self._drop_last, "epoch and step": [epoch, step]}
        number = self._roll_call.answer(terms, self._seed)
        if self._has_agreed:
            return number
        self._seed, self._has_agreed = self._roll_call.confirm(number), True
        return None

    def _stream_at(self, epoch: int, step: int) -> _core.Stream | None:
        parked, self._parked = self._parked, None
        if len(self) == 0:
            return None
        if (
            parked
            and parked[0] == (self._seed, self._ranks(), epoch, step)
            and parked[1] in _streams
        ):
            return parked[1]
        del parked
        if (epoch + 1) * len(self._inputs.seeds) >= 2**62:
            raise ValueError(f"the epoch {epoch} is too large")
        stream = _core.Stream(
            self.data._core,
            self._inputs.seeds,
            self._arrays,
            self._schedule(),
            first_batch=epoch * len(self) + step,
            threads=self._threads,
        )
        _streams.add(stream)
        return stream

    def _pass(
        self, stream: _core.Stream | None, epoch: int, first: int, unconfirmed: int | None
    ) -> Iterator[Any]:
        seed, ranks = self._seed, self._ranks()
        if stream is not None:
            for step in range(first, len(self)):
                batch = self._finish(stream.next(), ranks[1])
                self._reached = (epoch, step + 1)
                yield batch
                del batch
            self._parked = ((seed, ranks, epoch + 1, 0), stream)
        self._reached = (epoch + 1, 0)
        if self._roll_call is not None and unconfirmed is not None:
            # The store has ended with rank 0, which has made this check itself.
            with contextlib.suppress(torch.distributed.DistError):
                self._roll_call.confirm(unconfirmed)

    def _finish(self, lent: Lent, world_size: int) -> Any:
        size = len(lent["input_id"])
        ids = lent["vertices"][self._inputs.type_number][0]["n_id"]
        of_seeds = {
            "input_id": to_torch(lent["input_id"] if self._inputs.is_list else ids[:size].copy()),
            "batch_size": size,
            "loss_weight": size * world_size / lent["global_size"],
        }
        if self._in_blocks:
            batch = to_blocks(lent, of_seeds, self._gcn_norm)
        else:
            batch = to_pyg(lent, of_seeds, self.data.schema, self._inputs.type_number)
        if self._pins:
            batch = batch.pin_memory()
        return batch if self.transform is None else self.transform(batch)
