import json
import signal

import pytest
from support import Cluster, finish, first_line, free_port, khop, khop_json, kill, output, spawn

SAMPLE = ["--seeds", "1,2,3,500", "--fanout", "5,3"]


def digests(*flags):
    plan = ["--fanout", "5,all,2", "--global-batch-size", 200, "--epochs", 2]
    return json.loads(output(spawn("khop-probe", "digests", *plan, *flags)))


@pytest.mark.parametrize("layout", ["blocks", "subgraph"])
@pytest.mark.parametrize("servers", [1, 2, 3, 5])
def test_batches_are_the_same_bytes_from_any_cluster(servers, layout, generated, cluster):
    expected = digests("--graph", generated, "--layout", layout, "--threads", 1)
    assert len(set(expected)) == 18
    assert digests("--graph", generated, "--layout", layout, "--threads", 4) == expected
    served = cluster(generated, servers, "rpc" if servers % 2 else "file")
    for threads, cache in ((1, 0), (4, 0), (1, "20K"), (4, "1G")):
        flags = ["--layout", layout, "--threads", threads, "--cache-size", cache]
        assert digests(*served.source, *flags) == expected
    served.assert_every_server_answered()


def test_stats_add_up_to_the_graph_and_count_the_work(generated, cluster, kind):
    served = cluster(generated, 3, kind)
    assert [server["requests"] for server in served.stats()] == [0, 0, 0]
    seeds = ",".join(map(str, range(100)))
    hops = khop_json("sample", *served.source, "--seeds", seeds, "--fanout", "5,3")["hops"]
    served.assert_every_server_answered()
    servers, info = served.stats(), khop_json("info", generated)
    assert [(each["shard"], each["state"]) for each in servers] == [
        (i, "serving") for i in range(3)
    ]
    assert sum(each["nodes"]["node"] for each in servers) == info["nodes"]["node"]
    assert sum(each["edges"]["edge"] for each in servers) == info["edges"]["edge"]
    assert sum(each["training_nodes"] for each in servers) == info["splits"]["train"]
    assert sum(each["sampled_edges"] for each in servers) == sum(map(len, hops))
    table = khop("stats", "--tracker", served.tracker)
    assert all(each["address"] in table for each in servers)


def test_stats_name_a_server_that_died(generated, cluster, kind):
    served = cluster(generated, 2, kind)
    kill(served.servers[1])
    result = finish(spawn("khop", "stats", "--tracker", served.tracker))
    assert result.returncode == 1
    assert "missing shard 1/2" in result.stderr


def test_a_client_may_start_first_and_the_tracker_last(generated, start):
    port = free_port()
    served = Cluster(start, generated, 2, f"grpc://127.0.0.1:{port}")
    client = start("khop", "sample", *served.source, *SAMPLE)
    served.serve(1)
    served.serve(0)
    first_line(start("khop", "tracker", "--listen", f"127.0.0.1:{port}"))
    assert output(client) == khop("sample", "--graph", generated, *SAMPLE)
    served.assert_every_server_answered()


def test_the_folder_of_a_killed_cluster_is_reused_for_another_graph(awkward, generated, cluster):
    old = cluster(awkward, 3)
    port = old.stats()[0]["address"]
    for server in old.servers.values():
        kill(server)
    assert len(list(old.tracker.iterdir())) >= 3
    served = Cluster(old.start, generated, 2, old.tracker)
    served.serve(0)
    served.serve(1, "--listen", port)
    assert khop("sample", *served.source, *SAMPLE) == khop("sample", "--graph", generated, *SAMPLE)
    served.assert_every_server_answered()


def test_one_cluster_serves_several_jobs_at_once(generated, cluster, start):
    served = cluster(generated, 2)
    jobs = [start("khop", "sample", *served.source, *SAMPLE, "--seed", seed) for seed in range(6)]
    expected = [khop("sample", "--graph", generated, *SAMPLE, "--seed", seed) for seed in range(6)]
    assert len(set(expected)) == 6
    assert list(map(output, jobs)) == expected
    served.assert_every_server_answered()


def test_a_server_keeps_to_loopback_and_withdraws_on_sigterm(generated, cluster):
    served = cluster(generated, 1)
    assert served.stats()[0]["address"].startswith("127.0.0.1:")
    served.servers[0].send_signal(signal.SIGTERM)
    assert finish(served.servers[0]).returncode == 0
    assert not list(served.tracker.iterdir())


def test_a_proxy_in_the_environment_is_not_used(generated, cluster):
    served = cluster(generated, 1, "rpc")
    nowhere = f"http://127.0.0.1:{free_port()}"
    proxies = {"http_proxy": nowhere, "https_proxy": nowhere, "no_proxy": ""}
    khop("sample", *served.source, *SAMPLE, "--timeout", 30, env=proxies)
    served.assert_every_server_answered()


def test_bench_counts_the_same_batches_near_and_far(generated, cluster):
    served = cluster(generated, 2)
    flags = ["--fanout", "5,5", "--batch-size", 100, "--batches", 20]
    near = khop_json("bench", "--graph", generated, *flags)
    far = khop_json("bench", *served.source, *flags, "--cache-size", 0)
    cached = khop_json("bench", *served.source, *flags)
    bare = khop_json("bench", *served.source, *flags, "--no-features")
    served.assert_every_server_answered()
    for key in ("nodes_per_batch", "edges_per_batch"):
        assert near[key] == far[key] == cached[key] == bare[key] > 1000
    assert near["remote_bytes_per_batch"] == 0
    for lean in (cached, bare):
        assert far["remote_bytes_per_batch"] > 3 * lean["remote_bytes_per_batch"] > 0
