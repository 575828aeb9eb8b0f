import json
import re
import signal
import sys
from pathlib import Path

import pytest
from support import finish, first_line, khop, khop_json, kill, output, result_of, spawn, wait_until

import khop as client

PEER = [sys.executable, Path(__file__).with_name("grpc_peer.py")]
ENDLESS_BENCH = ["--fanout", "3", "--batch-size", 64, "--batches", 10**9, "--threads", 1]


def both_forms(served):
    """The exit status, the JSON and the table."""
    command = ["khop", "stats", "--tracker", served.tracker]
    as_json, as_table = map(finish, [spawn(*command, "--json"), spawn(*command)])
    assert as_json.returncode == as_table.returncode
    return as_json.returncode, json.loads(as_json.stdout), as_table.stdout


def rows(table, heading):
    """The cells of each row of one part, by the row's first."""
    [part] = [part for part in table.split("\n\n") if part.startswith(heading)]
    names, *others = (re.split(r"  +", line) for line in part.splitlines())
    return {cells[0]: dict(zip(names, cells, strict=False)) for cells in others}


def test_the_servers_count_what_the_client_asked_for(generated, cluster):
    served = cluster(generated, 2)
    graph = client.connect(served.tracker, local_shards="none")
    edges = sum(hop["edge"].shape[1] for hop in graph.sample(range(100), [5, 3]))
    edges += graph.aggregate(range(100))[1].sum()
    graph.features(range(3000))
    status, stats, table = both_forms(served)
    total, own = stats["total"], graph.client_stats()
    assert (status, stats["fully_served"], stats["warnings"]) == (0, True, [])
    assert (total["requests"], total["sampled_edges"]) == (own["requests"], edges)
    assert total["received_bytes"] + total["sent_bytes"] == own["remote_bytes"]
    assert total["calls"]["gather"]["sent_bytes"] > 3000 * 4 * graph.num_features
    assert total["calls"]["sample"]["requests"] == 2 * 3
    assert (total["errors"], total["queued"], own["retries"]) == (0, 0, 0)
    assert own["server_wait_seconds"] > 0
    for server in stats["servers"]:
        process = Path(f"/proc/{served.servers[server['shard']].pid}/status").read_text()
        resident = 1024 * int(re.search(r"VmRSS:\s+(\d+)", process)[1])
        assert server["memory_bytes"] == pytest.approx(resident, rel=0.2)
        for call in server["calls"].values():
            p50, p90, p99 = call["latency_seconds"].values()
            assert 0 < p50 < p90 < p99
    shown = rows(table, "so far")
    requests = [each["requests"] for each in (*stats["servers"], total)]
    assert [int(shown[row]["requests"]) for row in ("0/2", "1/2", "total")] == requests
    median = total["calls"]["sample"]["latency_seconds"]["p50"]
    shown_median = float(shown["total"]["sample ms"].split("/")[0])
    assert shown_median == pytest.approx(1000 * median, abs=0.006, rel=0.06)


def test_totals_count_the_graph_once_however_often_it_is_served(generated, cluster, start):
    served = cluster(generated, 3)
    for shard in ("1/3", "0/2"):
        first_line(start("khop", "serve", generated, "--shard", shard, "--tracker", served.tracker))
    _, stats, table = both_forms(served)
    total, info = stats["total"], khop_json("info", generated)
    assert len(stats["servers"]) == 5
    assert (total["nodes"], total["edges"]) == (info["nodes"], info["edges"])
    assert total["splits"] == {"node": info["splits"]}
    assert total["stored_bytes"] == sum(file.stat().st_size for file in generated.glob("chunk-*"))
    assert list(rows(table, "holds")) == ["0/2", "0/3", "1/3", "1/3#2", "2/3", "total"]
    assert rows(table, "holds")["total"]["vertices"] == "node=3,000"


def test_rates_cover_recent_work_and_then_fall_to_zero(generated, cluster, start):
    served = cluster(generated, 1)
    khop("sample", *served.source, "--seeds", "1,2,3", "--fanout", "5,3")
    watch = start("khop", "stats", "--tracker", served.tracker, "--watch", "--json")
    readings = (json.loads(line)["servers"][0] for line in watch.stdout)
    first = next(readings)
    # Until it has run for a whole window, its recent work is all its work.
    if first["uptime_seconds"] < 9:
        expected = {name: first[name] / first["uptime_seconds"] for name in first["per_second"]}
        assert first["per_second"] == pytest.approx(expected)
        assert first["calls"]["find"]["recent_latency_seconds"] is not None
    idle = next(
        each
        for each in readings
        if each["per_second"]["requests"] == 0 or each["uptime_seconds"] > 120
    )
    assert set(idle["per_second"].values()) == {0}
    assert idle["requests"] == first["requests"] == 4
    assert idle["calls"]["find"] == first["calls"]["find"] | {"recent_latency_seconds": None}
    watch.send_signal(signal.SIGINT)
    output(watch)


def test_errors_are_counted_by_call_and_code(generated, cluster):
    served = cluster(generated, 1)
    methods = [f"/khop.rpc.Shard/{name}" for name in ("Sample", "Sample", "Find")]
    answers = json.loads(output(spawn(*PEER, "call", served.stats()[0]["address"], ".", *methods)))
    assert {code for code, _ in answers.values()} == {"FAILED_PRECONDITION"}
    _, stats, table = both_forms(served)
    assert {name: call["errors"] for name, call in stats["total"]["calls"].items()} == {
        "find": {"FAILED_PRECONDITION": 1},
        "sample": {"FAILED_PRECONDITION": 2},
        "gather": {},
        "reduce": {},
    }
    assert rows(table, "so far")["total"]["errors"] == "3"


def test_a_missing_shard_and_a_frozen_server(generated, cluster):
    served = cluster(generated, 3, missing=[2])
    frozen = both_forms(served)[1]["servers"][1]["address"]
    served.servers[1].send_signal(signal.SIGSTOP)
    status, stats, table = both_forms(served)
    assert (status, stats["fully_served"], stats["missing_shards"]) == (1, False, [1, 2])
    assert "missing shards 1/3, 2/3" in stats["problem"]
    states = [rows(table, "shard")[f"{shard}/3"]["state"] for shard in range(3)]
    assert states == ["serving", "unreachable", "missing"]
    assert f"warning: shard 1/3 at {frozen} is unreachable" in table
    assert stats["total"]["nodes"] == stats["servers"][0]["nodes"]


def test_json_gives_its_verdict_without_a_tracker(generated, cluster):
    served = cluster(generated, 1, "rpc")
    kill(served.tracker_process)
    status, stats, _ = both_forms(served)
    assert (status, stats["fully_served"], stats["servers"]) == (1, False, [])
    assert "no tracker answers" in stats["problem"]


def test_a_lost_replica_is_only_a_warning_and_its_client_counts_a_retry(generated, cluster):
    served = cluster(generated, 1)
    first, lost = served.servers[0], served.stats()[0]["address"]
    served.serve(0)
    graph = client.connect(served.tracker, local_shards="none")
    kill(first)
    for _ in range(50):
        graph.features([1])
    status, stats, _ = both_forms(served)
    assert (status, len(stats["servers"])) == (0, 1)
    [warning] = stats["warnings"]
    assert warning.startswith(f"shard 0/1 at {lost} is unreachable")
    own = graph.client_stats()
    assert own["retries"] > 0
    assert own["requests"] - own["retries"] == stats["total"]["requests"] == 100


@pytest.mark.parametrize("mapped", ["none", "0"])
def test_skewed_load_is_pointed_out_and_even_load_is_not(mapped, generated, cluster, start):
    served = cluster(generated, 2)
    start("khop", "bench", "--tracker", served.tracker, "--local-shards", mapped, *ENDLESS_BENCH)
    wait_until(lambda: served.stats()[1]["requests"] > 500)
    status, stats, table = both_forms(served)
    skew = f"the load is skewed: shard 1/2 at {stats['servers'][1]['address']} sends 100%"
    assert status == 0
    assert [each[: len(skew)] for each in stats["warnings"]] == [skew] * (mapped == "0")
    assert (skew in table) == (mapped == "0")


def test_watching_follows_a_server_that_leaves_and_returns(generated, cluster, start):
    served = cluster(generated, 2, "rpc")
    watch = start("khop", "stats", "--tracker", served.tracker, "--watch", "--json")

    def await_missing(shards):
        wait_until(lambda: json.loads(watch.stdout.readline())["missing_shards"] == shards)

    await_missing([])
    served.servers[0].terminate()
    await_missing([0])
    served.serve(0)
    await_missing([])


def test_bench_counts_cache_hits_and_misses(generated, cluster):
    served = cluster(generated, 2)
    # Enough that the few batches under way when the clock starts and stops do not matter.
    flags = ["--fanout", "5,5", "--batch-size", 100, "--batches", 300, "--threads", 1]
    near = khop_json("bench", "--graph", generated, *flags)["client"]
    assert near.pop("batch_wait_seconds") > 0
    assert set(near.values()) == {0}
    none, some, whole = (
        khop_json("bench", *served.source, *flags, "--cache-size", size)["client"]
        for size in (0, "100K", "1G")
    )
    assert none["cache_hits"] == none["cache_misses"] == whole["cache_misses"] == 0
    assert min(some["cache_hits"], some["cache_misses"], whole["cache_hits"]) > 0
    assert none["remote_bytes"] > some["remote_bytes"] > whole["remote_bytes"]
    assert "cache hits" in khop("bench", *served.source, *flags)
    # Each of them left with calls under way.
    assert [server["errors"] for server in served.stats()] == [0, 0]


def test_a_run_reports_what_each_rank_asked_for(generated):
    flags = ["--trainers", 2, "--local-shards", "none", "--epochs", 2, "--out", "run"]
    requests = int(khop("run", generated, *flags).split()[-2].replace(",", ""))
    clients = result_of(Path("run"))["clients"]
    assert len(clients) == 2
    assert sum(each["requests"] for each in clients) == requests
    for each in clients:
        assert min(each["remote_bytes"], each["batch_wait_seconds"]) > 0
