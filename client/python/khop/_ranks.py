"""Checks that the ranks which split a loader's seeds go through it together.

They meet in the process group's store. A collective would hang if one rank never came, or pair up
with the script's own.
"""

import collections
import contextlib
import json
import os
import sys
import time
from typing import Any

import torch.distributed as dist

_REMEDY = "pass distributed=False to a loader whose seeds are this rank's alone"
_QUIET_SECONDS = 5

# How often this process has had each meeting, which pairs it with the other ranks' turn.
_turns: collections.Counter[str] = collections.Counter()


def members_of(group: "dist.ProcessGroup | None") -> list[int]:
    """Their global ranks, or none without `torch.distributed`."""
    if not (dist.is_available() and dist.is_initialized()):
        return []
    return dist.get_process_group_ranks(group or dist.distributed_c10d._get_default_group())


class Meeting:
    """This rank has come to `subject`, and says `words`. It does not wait."""

    def __init__(self, members: list[int], subject: str, words: object = None) -> None:
        # torchrun's store outlives a restart.
        attempt = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
        subject = f"khop/{attempt}/{hash(tuple(members)):x}/{subject}"
        _turns[subject] += 1
        self.name = f"{subject}/{_turns[subject]}"
        self._keys = {rank: f"{self.name}/{rank}" for rank in members}
        self._store = dist.distributed_c10d._get_default_store()
        self._store.set(self._keys[dist.get_rank()], json.dumps(words))

    def await_all(self, timeout: float) -> dict[int, Any]:
        """Each rank's words."""
        start, has_told, keys = time.monotonic(), False, list(self._keys.values())
        while not self._store.check(keys):
            waited = time.monotonic() - start
            if waited > timeout or (waited > _QUIET_SECONDS and not has_told):
                late = [
                    str(rank) for rank, key in self._keys.items() if not self._store.check([key])
                ]
                what = f"rank {', '.join(late)} to go through the same epoch of the same loader"
                if late and waited > timeout:
                    raise TimeoutError(
                        f"gave up after {timeout:g} s waiting for {what}; make every pass on all "
                        f"ranks, even a look at one batch, raise `timeout`, or {_REMEDY}"
                    )
                print(f"khop: waiting up to {timeout:g} s for {what}", file=sys.stderr)
                has_told = True
            time.sleep(min(0.001 + waited / 10, 0.05))
        return dict(zip(self._keys, map(json.loads, self._store.multi_get(keys)), strict=True))


class Agreement:
    """That all ranks have one loader on equal terms. Loaders pair up in the order of first use."""

    def __init__(
        self, members: list[int], terms: dict[str, Any], seed: int, timeout: float
    ) -> None:
        meeting = Meeting(members, "loader", [terms, seed])
        answers = meeting.await_all(timeout)
        expected, first_seed = answers[members[0]]
        for rank, (other, _) in answers.items():
            for name in (name for name in expected if other[name] != expected[name]):
                raise ValueError(
                    f"ranks {members[0]} and {rank} differ in their loader's {name} "
                    f"({expected[name]} and {other[name]}). khop splits the seeds among the ranks, "
                    f"so give all the same, or {_REMEDY}"
                )
        self.members, self.seed = members, int(first_seed)
        self._name, self._timeout = meeting.name, timeout

    def report(self, epoch: int, step: int) -> Meeting:
        """For a rank that has used the first batch of the pass that began there."""
        return Meeting(self.members, f"{self._name}/{epoch}/{step}")

    def confirm(self, report: Meeting) -> None:
        # If the store has ended with rank 0, that rank has made this check.
        with contextlib.suppress(dist.DistError):
            report.await_all(self._timeout)
