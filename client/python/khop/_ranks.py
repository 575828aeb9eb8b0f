"""Checks that all ranks share one loader's seeds.

They meet in the process group's store. A collective would hang if one rank never came, or pair up
with the script's own.
"""

import itertools
import json
import os
import sys
import time
from typing import Any

import torch.distributed as dist

_REMEDY = "pass distributed=False to a loader whose seeds are this rank's alone"
_QUIET_SECONDS = 5

# Loaders pair up across ranks in the order of their first passes.
_loader_numbers = itertools.count()


def rank_and_world_size() -> tuple[int, int]:
    if dist.is_available() and dist.is_initialized():
        return dist.get_rank(), dist.get_world_size()
    return 0, 1


class RollCall:
    """One for each loader. Every rank answers at the start of each pass."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self._passes = timeout, 0
        self._rank, self._world_size = rank_and_world_size()
        # torchrun's store outlives a restart.
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
        self._store = dist.distributed_c10d._get_default_store()
        self._prefix = f"khop/{attempt}/{next(_loader_numbers)}"

    def answer(self, terms: dict[str, Any], seed: int) -> int:
        """Returns the number of the pass."""
        self._passes += 1
        self._store.set(f"{self._prefix}/{self._passes}/{self._rank}", json.dumps([terms, seed]))
        return self._passes

    def confirm(self, number: int) -> int:
        """Waits until all ranks have begun that pass on equal terms, and returns rank 0's seed."""
        keys = [f"{self._prefix}/{number}/{rank}" for rank in range(self._world_size)]
        self._await(keys)
        answers = [json.loads(answer) for answer in self._store.multi_get(keys)]
        expected, seed = answers[0]
        for rank, (terms, _) in enumerate(answers):
            for name in (name for name in expected if terms[name] != expected[name]):
                raise ValueError(
                    f"ranks 0 and {rank} differ in their loader's {name} ({expected[name]} and "
                    f"{terms[name]}). khop splits the seeds among the ranks, so give all the same, "
                    f"or {_REMEDY}"
                )
        return int(seed)

    def _await(self, keys: list[str]) -> None:
        start, has_told = time.monotonic(), False
        while not self._store.check(keys):
            waited = time.monotonic() - start
            if waited > self._timeout or (waited > _QUIET_SECONDS and not has_told):
                late = [str(rank) for rank, key in enumerate(keys) if not self._store.check([key])]
                what = f"rank {', '.join(late)} to go through the same loader"
                if late and waited > self._timeout:
                    raise TimeoutError(
                        f"gave up after {self._timeout:g} s waiting for {what}; {_REMEDY}"
                    )
                print(f"khop: waiting up to {self._timeout:g} s for {what}", file=sys.stderr)
                has_told = True
            time.sleep(min(0.001 + waited / 10, 0.05))
