"""Times khop's Python client: `loader` prints batches a second, `memory` the private bytes."""

import itertools
import json
import os
import sys
import time

from processes import status_bytes
from workload import Workload

import khop

SECONDS, EPOCHS = 3, 20


def main(what: str, path: str, workload: Workload, cores: int) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    loader = khop.NeighborLoader(
        khop.open(path),
        workload.counts(),
        "train",
        batch_size=workload.batch_size,
        shuffle=True,
        drop_last=True,
    )
    if what == "memory":
        sizes = [[status_bytes(os.getpid(), "RssAnon") for _ in loader] for _ in range(EPOCHS)]
        print(json.dumps(list(map(max, sizes))))
        return
    batches = (batch for _ in itertools.count() for batch in loader)
    # The first run warms up.
    for _ in range(2):
        start, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < SECONDS:
            _held = next(batches)
            count += 1
    print(count / elapsed)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Workload.from_json(sys.argv[3]), int(sys.argv[4]))
