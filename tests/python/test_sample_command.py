"""`khop sample` on a graph that a reader can check by eye."""

import pytest
from support import khop, khop_error, khop_json

# The ids count the rows from 0.
PAYS = """src,dst,weight,time,fee
1,0,0.1,10,0.5
2,0,3,20,1.5
3,0,2,30,2.5
2,1,0,15,3.5
3,2,1,25,4.5
"""
SCHEMA = """directed = true
[nodes]
user = {}
card = {}
[edges]
pays = { files = 'pays.csv', from = 'user', to = 'user', edge-features = 'fee' }
serves = { files = 'serves.csv', from = 'card', to = 'user' }
"""


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    folder = tmp_path_factory.mktemp("payments")
    (folder / "pays.csv").write_text(PAYS)
    (folder / "serves.csv").write_text("src,dst\nvisa,0\namex,2\n")
    (folder / "schema.toml").write_text(SCHEMA)
    flags = ["--outgoing", "--edge-ids", "--feature-type", "float16"]
    khop("import", folder / "schema.toml", *flags, "--out", folder / "graph")
    return folder / "graph"


def hops_of(graph, words):
    hops = khop_json("sample", "--graph", graph, *words.split())["hops"]
    return [" ".join(sorted(f"{source}>{destination}" for source, destination in h)) for h in hops]


@pytest.mark.parametrize(
    ("words", "hops"),
    [
        ("--seeds 0 --fanout pays=2 --strategy top-k", ["2>0 3>0"]),
        ("--seeds 0 --fanout pays=1 --fanout all --strategy latest", ["3>0 visa>0"]),
        ("--seeds 1,2 --fanout pays=3 --strategy weight --replace", ["3>2 3>2 3>2"]),
        ("--seeds 3 --fanout all --direction out", ["3>0 3>2"]),
        ("--seeds 0 --fanout pays=all,all --layout subgraph --time 20", ["1>0 2>0", "2>1"]),
        ("--seeds 0,0 --fanout pays=1 --strategy latest --time 19.9,30", ["1>0 3>0"]),
        ("--seeds 0 --fanout pays=all --time 1970-01-01T01:00:20+01:00", ["1>0 2>0"]),
        ("--seeds 0 --fanout pays=all --time 1970-01-01", [""]),
        ("--seeds 1,2 --fanout pays=all,all --layout path", ["2>1 3>2", "3>2"]),
        ("--seeds 1 --fanout all,all --metapath pays,serves", ["2>1", "amex>2"]),
        ("--seeds amex --fanout 9,9 --metapath serves,pays --direction out", ["amex>2", "2>0 2>1"]),
        ("--seeds 0,1,2 --induced", ["1>0 2>0 2>1"]),
        ("--seeds 0 --fanout pays=2 --strategy top-k --induced", ["2>0 3>0 3>2"]),
        ("--seeds 2 --targets 1 --relation pays --fanout pays=all", ["3>2"]),
        ("--seeds 2 --targets 1 --relation pays --fanout pays=all --keep-targets", ["2>1 3>2"]),
    ],
)
def test_what_is_sampled(words, hops, graph):
    assert hops_of(graph, words) == hops


def test_edge_columns_and_trees(graph, cluster):
    served = cluster(graph, 2)
    words = "--seeds 1,0 --time 15 --fanout all --edge-columns id,weight,time,features"
    assert khop("sample", *served.source, *words.split()).splitlines() == [
        "hop\tsrc\tdst\trelation\ttree\tid\tweight\ttime\tfeatures",
        "1\t2\t1\tpays\t0\t3\t0\t15\t3.5",
        "1\t1\t0\tpays\t1\t0\t0.1\t10\t0.5",
        "1\tvisa\t0\tserves\t1\t0\t\t\t",
    ]
    assert khop_json("sample", "--graph", graph, *words.split()) == {
        "hops": [[[2, 1], [1, 0], ["visa", 0]]],
        "relations": [["pays", "pays", "serves"]],
        "tree": [[0, 1, 1]],
        "id": [[3, 0, 0]],
        "weight": [[0, 0.1, None]],
        "time": [[15, 10, None]],
        "features": [[[3.5], [0.5], None]],
    }


def test_strict_negatives(graph):
    words = "--seeds 2,3 --targets 0,0 --relation pays --negatives 2 --strict --fanout 0"
    command = ["sample", "--graph", graph, *words.split()]
    assert khop_json(*command)["negatives"] == [[2, 3], [2, 3], [3, 1], [3, 1]]
    assert khop(*command).splitlines()[1] == "negative\t2\t3\tpays"


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("", 2, "--fanout is required"),
        ("--fanout pays=x", 2, "--fanout: 'x' is not a count"),
        ("--fanout 1 --fanout 2", 2, "given twice"),
        ("--fanout 1 --strategy best", 2, "'best' is not uniform, weight, in-degree"),
        ("--fanout 1 --edge-columns source", 2, "is not weight, time, id or features"),
        ("--fanout 1 --negatives 2", 2, "--targets"),
        ("--fanout owes=1", 1, "owes"),
        ("--fanout 1 --fanout pays=1,1", 1, "has 2 hops"),
        ("--fanout 1,1 --metapath serves,pays", 1, "at the type 'card'"),
        ("--fanout 1 --time noon", 1, "neither a number nor"),
        ("--fanout 1 --time 1,2", 1, "2 times for 1 seeds"),
        ("--fanout 1 --time 1717156800000", 1, "outside the years"),
        ("--fanout 1 --targets 1", 1, "--relation"),
    ],
)
def test_wrong_calls(words, status, cause, graph):
    line = khop_error("sample", "--graph", graph, "--seeds", 0, *words.split(), status=status)
    assert cause in line


def test_bench_takes_the_strategy(graph):
    def edges(*flags):
        sizes = ["--batches", 1, "--warm-up", 0, "--fanout", 2]
        return khop_json("bench", "--graph", graph, *sizes, *flags)["edges_per_batch"]

    assert edges() == 6
    assert edges("--direction", "out") == 5
    assert edges("--replace") == 10
    assert edges("--replace", "--strategy", "weight") == 8
