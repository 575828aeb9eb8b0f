import http.client
import json
import math
import re
import socket
import urllib.parse
from pathlib import Path

import pytest
from support import (
    PATIENCE,
    ROOT,
    first_line,
    free_port,
    khop,
    khop_error,
    khop_json,
    wait_until,
)

import khop as client

DASHBOARD = json.loads((ROOT / "deploy" / "grafana" / "khop.json").read_text())


def get(url):
    """The status and the body. It asks no proxy."""
    parts = urllib.parse.urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)
    connection.request("GET", f"{parts.path}?{parts.query}")
    with connection.getresponse() as response:
        return response.status, response.read().decode()


class Prometheus:
    """Scrapes the servers' URLs by the configuration in docs/monitoring.md."""

    def __init__(self, start, urls):
        page = (ROOT / "docs" / "monitoring.md").read_text()
        [configuration] = re.findall(r"(?s)```yaml\n(.*?)```", page)
        targets = json.dumps([urllib.parse.urlsplit(url).netloc for url in urls])
        configuration = re.sub(r"\[.*\]", targets, configuration)
        Path("prometheus.yml").write_text("global: {scrape_interval: 500ms}\n" + configuration)
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        process = start(ROOT / "dev", "tool", "prometheus", f"--web.listen-address={address}")
        assert any("ready to receive" in line for line in process.stderr)

    def series(self, query):
        status, body = get(f"{self.url}/api/v1/query?{urllib.parse.urlencode({'query': query})}")
        assert status == 200, body
        found = json.loads(body)["data"]["result"]
        return [(each["metric"], float(each["value"][1])) for each in found]

    def values(self, query):
        return [value for _, value in self.series(query)]


def queries_by_panel():
    def fill(query):
        return query.replace("$job", "khop").replace("$__rate_interval", "10m")

    panels = DASHBOARD["panels"]
    return {panel["title"]: [fill(each["expr"]) for each in panel["targets"]] for panel in panels}


def assert_agreement(prometheus, server):
    def value(name, **labels):
        labels = {"shard": server["shard"]} | labels
        selector = ",".join(f'{label}="{text}"' for label, text in labels.items())
        return sum(prometheus.values(f"{name}{{{selector}}}"))

    for name, call in server["calls"].items():
        for figure in ("requests", "received_bytes", "sent_bytes"):
            assert value(f"khop_{figure}_total", call=name) == call[figure] > 0
        assert value("khop_request_duration_seconds_count", call=name) == call["requests"]
        buckets = f'khop_request_duration_seconds_bucket{{call="{name}",shard="{server["shard"]}"}}'
        for percentile, seconds in call["latency_seconds"].items():
            query = f"histogram_quantile(0.{percentile[1:]}, {buckets})"
            assert prometheus.values(query) == [pytest.approx(seconds)]
    assert value("khop_sampled_edges_total") == server["sampled_edges"]
    assert value("khop_vertices", type="node") == server["nodes"]["node"]
    assert value("khop_edges", relation="edge") == server["edges"]["edge"]
    assert value("khop_split_vertices", split="train") == server["training_nodes"]
    assert value("khop_stored_bytes") == server["stored_bytes"]
    assert value("khop_server_info", version=server["version"], address=server["address"]) == 1


def test_prometheus_agrees_with_stats_and_the_client_and_fills_the_dashboard(
    generated, cluster, start
):
    served = cluster(generated, 2, missing=[0, 1])
    for shard in (0, 1):
        served.serve(shard, "--metrics", 0)
    prometheus = Prometheus(start, [server["metrics"] for server in served.stats()])
    wait_until(lambda: prometheus.values("sum(up)") == [2])

    graph = client.connect(served.tracker, local_shards="none")
    hops = [hop for seed in range(20) for hop in graph.sample(range(100), [5, 3], seed=seed)]
    _, counts = graph.aggregate(range(100))
    graph.features(range(3000))
    asked = graph.client_stats()
    ended = "sum(khop_request_duration_seconds_count)"
    wait_until(lambda: prometheus.values(ended) == [asked["requests"]])
    assert prometheus.values('sum(khop_requests_total{call="sample"})') == [2 * (len(hops) + 1)]
    edges = sum(hop["edge"].shape[1] for hop in hops) + counts.sum()
    assert prometheus.values("sum(khop_sampled_edges_total)") == [edges]
    traffic = "sum(khop_received_bytes_total + khop_sent_bytes_total)"
    assert prometheus.values(traffic) == [asked["remote_bytes"]]
    for server in served.stats():
        assert_agreement(prometheus, server)

    panels = queries_by_panel()
    for query in (query for queries in panels.values() for query in queries):
        values = prometheus.values(query)
        assert values, query
        assert all(map(math.isfinite, values)), query
    name = re.fullmatch(r"label_values\((\w+), job\)", DASHBOARD["templating"]["list"][1]["query"])
    assert {labels["job"] for labels, _ in prometheus.series(name[1])} == {"khop"}

    def shown(*titles):
        return [value for title in titles for value in prometheus.values(panels[title][0])]

    assert shown("Missing shards", "Unreachable servers", "Vertices") == [0, 0, 3000]
    for gone, server in enumerate(served.servers.values(), start=1):
        server.terminate()
        wait_until(lambda n=gone: shown("Missing shards", "Unreachable servers") == [n, n])


def metrics_url(server):
    first_line(server)
    return server.stdout.readline().removeprefix("metrics at ").strip()


def test_names_stay_text_and_every_metric_is_documented(start):
    name = 'a"} 1 \\n é'
    Path("edges.csv").write_text("src,dst\n1,2\n2,3\n")
    quoted = json.dumps(name)
    schema = f'[nodes]\n{quoted} = {{}}\n[edges]\n{quoted} = {{ files = "edges.csv" }}\n'
    Path("schema.toml").write_text(schema)
    khop("import", "schema.toml", "--directed", "--out", "graph")
    url = metrics_url(start("khop", "serve", "graph", "--tracker", "tracker", "--metrics", 0))
    [server] = khop_json("stats", "--tracker", "tracker")["servers"]
    assert (server["metrics"], server["nodes"]) == (url, {name: 3})
    _, page = get(url)
    assert f'khop_vertices{{type={json.dumps(name, ensure_ascii=False)},shard="0"}} 3\n' in page
    documented = (ROOT / "docs" / "monitoring.md").read_text()
    own = [each for each in re.findall(r"# TYPE (\w+)", page) if not each.startswith("exposer_")]
    assert set(own) == set(re.findall(r"`((?:khop|process)_\w+)`", documented))


def listening(pid):
    """The local addresses of a process's listening TCP sockets, as /proc writes them."""
    own = {str(link.readlink()) for link in Path(f"/proc/{pid}/fd").iterdir() if link.exists()}
    tables = [table.read_text() for table in Path("/proc/net").glob("tcp*")]
    rows = [line.split() for table in tables for line in table.splitlines()]
    return [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]


def test_metrics_are_off_unless_asked_for_and_then_on_loopback(generated, cluster, start):
    served = cluster(generated, 1)
    assert (served.stats()[0]["metrics"], len(listening(served.servers[0].pid))) == (None, 1)
    port = free_port()
    server = start("khop", "serve", generated, "--tracker", "tracker", "--metrics", port)
    url = metrics_url(server)
    assert url == f"http://127.0.0.1:{port}/metrics"
    assert f"0100007F:{port:04X}" in listening(server.pid)
    assert url in khop("stats", "--tracker", "tracker")
    with socket.create_connection(("127.0.0.1", port)):
        assert [get(each)[0] for each in (url, url.removesuffix("metrics"))] == [200, 404]
    line = khop_error("serve", generated, "--tracker", "tracker", "--metrics", port)
    assert f"127.0.0.1:{port}: Address already in use; give --metrics a free port" in line
    server = start("khop", "serve", generated, "--tracker", "t", "--metrics", "127.0.0.2:0")
    url = metrics_url(server)
    assert url.startswith("http://127.0.0.2:")
    assert get(url)[0] == 200


@pytest.mark.parametrize("text", ["localhost", "65536", "127.0.0.1:", ":9100", "::1", ""])
def test_a_wrong_metrics_address(text):
    line = khop_error("serve", "graph", "--tracker", "tracker", "--metrics", text, status=2)
    assert f"--metrics: '{text}' is not PORT or HOST:PORT" in line
