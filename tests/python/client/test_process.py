"""Signals, threads, forks, memory and the interpreter's end."""

import os
import re
import signal
import sys
import threading
import time
from pathlib import Path

import pytest
from support import finish, first_line, output, spawn, unsanitized, wait_until

import khop


def script(text, *arguments):
    return sys.executable, "-u", "-c", f"import khop, os, sys\n{text}", *arguments


def status(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def test_ctrl_c_interrupts_every_wait(generated, cluster, start):
    served = cluster(generated, 2)
    waits = """
# Or the first batch would import it, and a signal might land there.
import signal, torch_geometric.data
# A shell starts background jobs with it ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
graph = khop.connect(sys.argv[1], local_shards="none", timeout=3600)
uncached = khop.connect(sys.argv[1], local_shards="none", timeout=3600, cache_size=0)
to_fill, running = (khop.NeighborLoader(each, [2], shuffle=True) for each in (graph, uncached))
batches = iter(running)
os.kill(int(sys.argv[2]), 19)
for wait in (
    lambda: khop.connect("empty", timeout=3600),
    lambda: graph.features(list(range(3000))),
    lambda: graph.sample(list(range(3000)), [2]),
    lambda: iter(to_fill),
    lambda: list(batches),
):
    try:
        print("waiting")
        wait()
    except KeyboardInterrupt:
        continue
    sys.exit("it did not wait")
"""
    process = start(*script(waits, served.tracker, served.servers[1].pid))
    for _ in range(5):
        first_line(process)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
    output(process)


def test_a_wait_lets_other_threads_run_and_outlasts_a_restart(generated, cluster):
    served = cluster(generated, 2)
    graph = khop.connect(served.tracker, local_shards="none", cache_size=0)
    loader = khop.NeighborLoader(graph, [2], "train", batch_size=100)
    served.servers[1].kill()
    restart = threading.Timer(0.3, served.serve, [1])
    restart.start()
    assert sum(batch.batch_size for batch in loader) == len(graph.split("train"))
    restart.join()


def test_a_lost_server_raises_and_loses_no_seed(generated, cluster):
    served = cluster(generated, 2)
    graph = khop.connect(served.tracker, local_shards="none", timeout=2, cache_size=0)
    batches, seen = iter(khop.NeighborLoader(graph, [2], batch_size=50)), []
    served.servers[0].kill()
    with pytest.raises(TimeoutError, match="shard 0/2"):
        seen.extend(batches)
    served.serve(0)
    seen.extend(batches)
    assert [id_ for batch in seen for id_ in batch.input_id.tolist()] == list(range(3000))


def test_leaving_a_loop_ends_its_threads(generated):
    loader = khop.NeighborLoader(khop.open(generated), [5, 5], num_workers=3)
    before = set(os.listdir("/proc/self/task"))  # noqa: PTH208
    for _ in loader:
        own = set(os.listdir("/proc/self/task")) - before  # noqa: PTH208
        break
    assert len(own) >= 3
    wait_until(lambda: sum(not Path("/proc/self/task", each).exists() for each in own) >= 3)


@unsanitized("AddressSanitizer holds freed memory back")
def test_memory_is_flat_though_labels_are_kept(cora):
    loader = khop.NeighborLoader(khop.open(cora), [10, 10], batch_size=512, shuffle=True)
    kept, sizes = [], []
    for epoch in range(25):
        for step, batch in enumerate(loader):
            kept.append(batch.y[: batch.batch_size])
            if epoch % 3 == step == 1:
                break
        sizes.append(status("RssAnon") << 10)
    # Of the 120 batches since.
    assert max(sizes[-5:]) - max(sizes[:5]) < 10 * batch.x.nbytes


def test_forks_and_the_end_of_the_interpreter(generated, cluster):
    text = """
import threading, time, warnings
warnings.simplefilter("ignore")
graph = khop.connect(sys.argv[1], local_shards="none", cache_size=0)
def loader(): return khop.NeighborLoader(graph, [5, 5], batch_size=64, layout="blocks")
running, fresh = iter(loader()), loader()
batch = next(running)
total = batch.x.numpy().sum()
if os.fork() == 0:
    uses = [lambda: graph.labels([0]), lambda: next(running), lambda: iter(fresh)]
    for use in [*uses, lambda: khop.connect(sys.argv[1])]:
        try:
            use()
        except RuntimeError as error:
            print("fork" in str(error))
    print(batch.x.numpy().sum() == total, len(khop.open(sys.argv[2]).labels([0])) == 1)
    del running, batch
    sys.exit()
print(os.wait()[1] == 0, next(running).batch_size == 64)
list(fresh)
# At the end one thread computes, and two wait for a frozen server. None frees tensors, at which
# PyTorch itself aborts an ending interpreter.
os.kill(int(sys.argv[3]), 19)
mapped, ids = khop.open(sys.argv[2]), list(range(3000))
works = [lambda on=on: len(on.features(ids)) for on in (mapped, graph)]
for work in [*works, lambda: next(iter(khop.NeighborLoader(graph, [2], batch_size=3000)))]:
    threading.Thread(target=list, args=[iter(work, None)], daemon=True).start()
time.sleep(0.2)
"""
    served = cluster(generated, 2)
    ended = finish(spawn(*script(text, served.tracker, generated, served.servers[0].pid)))
    assert (ended.returncode, ended.stderr, ended.stdout.split()) == (0, "", ["True"] * 8)
