"""The columns and reverses that import adds for samplers, against slow models."""

import collections
import itertools
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from importing import EDGES_ONLY, FILES, imported, refusal, write
from stored import Stored
from support import khop, khop_json

NO_TIME = -(2**63)
EXTRAS = ["--outgoing", "--edge-ids", "--neighbour-degrees"]
COUNTS = {"user": 90, "item": 40}
# Each relation's ends, the attributes that it takes, and its keys in the schema.
RELATIONS = {
    "follows": ("user", "user", ["weight", "time"], ""),
    "pings": ("user", "user", [], "reverse = true"),
    "knows": ("user", "user", ["weight"], "undirected = true"),
    "fits": ("item", "item", [], "undirected = true"),
    "buys": ("user", "item", ["time"], "undirected = true"),
    "suits": ("item", "user", [], ""),
}
Edge = collections.namedtuple("Edge", "source destination weight time id")


class Shop:
    """Every relation reads the same rows, with many repeats, ties and ids that no vertex has."""

    def __init__(self, folder):
        random = np.random.default_rng(0)
        ends = (random.random((3000, 2)) ** 2 * 100).astype(int).tolist()
        weights = random.choice(np.float32([-0.0, 0, 0.1, 3, 1e9]), len(ends)).tolist()
        times = random.integers(-3, 9, len(ends)).tolist()
        self.rows = [(*pair, *rest) for pair, *rest in zip(ends, weights, times, strict=True)]
        for name, rows in {"a.csv": self.rows[:1000], "b.csv": self.rows[1000:]}.items():
            lines = ["src,dst,weight,time", *(",".join(map(str, row)) for row in rows)]
            (folder / name).write_text("\n".join(lines))
        self.user_times = [NO_TIME if id_ % 7 == 0 else id_ % 11 - 2 for id_ in range(90)]
        users = (f"{id_},{time}\n" for id_, time in enumerate(self.user_times))
        (folder / "users.csv").write_text("id,time\n" + "".join(users).replace(str(NO_TIME), ""))
        schema = ["unknown_ids = 'drop'", "time_unit = 'ns'", "[nodes]"]
        schema += ["user = { files = 'users.csv' }", "item = { num_nodes = 40 }"]
        for name, (start, end, attributes, keys) in RELATIONS.items():
            schema += [f"[edges.{name}]", f"from = '{start}'", f"to = '{end}'", keys]
            schema += [f"{each} = 'none'" for each in {"weight", "time"} - {*attributes}]
            schema += ["files = ['a.csv', 'b.csv']"]
        (folder / "graph.toml").write_text("\n".join(schema))
        self.folder = folder
        khop("import", folder / "graph.toml", "--out", folder / "bare")
        khop("import", folder / "graph.toml", *EXTRAS, "--out", folder / "full")
        self.bare, self.full = Stored(folder / "bare"), Stored(folder / "full")

    def expected(self, stored_name):
        name, _, turn = stored_name.partition("_")
        start, end, attributes, keys = RELATIONS[name]
        edges = [
            Edge(a, b, weight * ("weight" in attributes), time * ("time" in attributes), row)
            for row, (a, b, weight, time) in enumerate(self.rows)
            if a < COUNTS[start] and b < COUNTS[end]
        ]
        turned = [Edge(each.destination, each.source, *each[2:]) for each in edges]
        if start != end or "undirected" not in keys:
            return turned if turn else edges
        firsts = {}
        for edge in edges + turned:
            firsts.setdefault(edge[:4], edge)
        return list(firsts.values())

    def relations(self):
        """Each stored relation, its columns, and the ids of its edges' two ends."""
        graph = self.full
        for relation in [*graph.manifest.relations, *graph.manifest.outgoing]:
            table = graph.edge_table(relation)
            sources = np.take(graph.ids(relation.source_type), table["source"])
            destinations = np.take(graph.ids(relation.destination_type), table["destination"])
            yield relation, table, sources, destinations


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop"))


def running_sums(terms, destinations):
    """As the bits of float64, which tell -0.0 from 0.0."""
    lists = np.split(np.float64(terms), np.flatnonzero(np.diff(destinations)) + 1)
    return np.concatenate([np.cumsum([0.0, *each])[1:] for each in lists]).view(np.int64).tolist()


def test_each_relation_and_its_reverse_name_each_other(shop):
    def reverses(graph):
        every = [*graph.manifest.relations, *graph.manifest.outgoing]
        return {each.name: every[each.reverse].name for each in every if each.HasField("reverse")}

    pairs = {"knows": "knows", "fits": "fits", "pings": "pings_reverse", "buys": "buys_reverse"}
    assert reverses(shop.bare) == pairs | {b: a for a, b in pairs.items()}
    pairs |= {"follows": "follows_outgoing", "suits": "suits_outgoing"}
    assert reverses(shop.full) == pairs | {b: a for a, b in pairs.items()}
    assert {*shop.full.edges} == {*RELATIONS, "pings_reverse", "buys_reverse"}


def test_every_edge_has_the_id_and_attributes_of_its_row(shop):
    for relation, table, sources, destinations in shop.relations():
        attributes = (table.get(each, [0] * len(sources)) for each in ("weight", "time", "id"))
        edges = zip(sources, destinations, *attributes, strict=True)
        assert sorted(edges) == sorted(shop.expected(relation.name)), relation.name


def test_the_flags_change_nothing_that_is_stored_without_them(shop):
    assert shop.full.edges == shop.bare.edges
    for bare, full in zip(shop.bare.manifest.tables, shop.full.manifest.tables, strict=False):
        assert bare.rows_per_chunk == full.rows_per_chunk
        columns = shop.full.table(bare.name)
        for name, values in shop.bare.table(bare.name).items():
            assert values.tobytes() == columns[name].tobytes(), (bare.name, name)


def test_lists_ascend_by_the_time_from_which_an_edge_is_visible(shop):
    for relation, table, sources, _ in shop.relations():
        if shop.full.manifest.types[relation.source_type].name == "user":
            expected = np.maximum(table.get("time", NO_TIME), np.take(shop.user_times, sources))
            assert table["visible_from"].tolist() == expected.tolist()
        else:
            assert "visible_from" not in table
        order = ("destination", "visible_from", "time", "source", "weight", "id")
        keys = list(zip(*(table[each].tolist() for each in order if each in table), strict=True))
        assert keys == sorted(keys), relation.name


def test_weights_are_summed_along_each_list(shop):
    summed = {each.name: table for each, table, *_ in shop.relations() if "weight_sum" in table}
    assert summed.keys() == {"follows", "follows_outgoing", "knows"}
    for table in summed.values():
        assert table["weight_sum"].tolist() == running_sums(table["weight"], table["destination"])


def test_the_sources_degrees_are_summed_along_each_list(shop):
    for relation, table, sources, _ in shop.relations():
        if relation.source_type == relation.destination_type:
            listed = shop.expected(relation.name.partition("_")[0])
            counted = [each.destination for each in listed if each.source != each.destination]
        else:
            counted = [each.source for each in shop.expected(relation.name)]
        degrees = np.bincount(counted, minlength=100)[sources]
        assert table["degree_sum"].tolist() == running_sums(degrees, table["destination"])


def test_info_shows_how_a_graph_can_be_sampled(shop):
    bare, full = (khop_json("info", shop.folder / each) for each in ("bare", "full"))
    assert full["edges"] == {name: len(shop.expected(name)) for name in shop.full.edges}
    assert full["time_unit_ns"] == 1
    assert bare["sampling"]["edges"]["suits"] == {"by": [], "directions": ["in"], "ids": False}
    assert full["sampling"]["edges"]["knows"]["by"] == ["weight", "in_degree", "time"]
    text = " ".join(khop("info", shop.folder / "full").split())
    assert "item to user sample by in_degree direction in, out ids input rows" in text


def test_a_hidden_relation_gives_way_to_the_users_names_and_a_reverse_does_not():
    write()
    names = ("a", "a_outgoing", "a_reverse")
    sections = (f"[edges.{name}]\nfiles = 'edges.csv'\n" for name in names)
    Path("graph.toml").write_text("[nodes.node]\n" + "".join(sections))
    manifest = imported("graph.toml", "--outgoing").manifest
    assert len({each.name for each in [*manifest.relations, *manifest.outgoing]}) == 6
    assert "two relations would be named a_reverse" in refusal("graph.toml", "--reverse")


def test_a_negative_weight_rules_out_sums_unless_its_row_is_dropped():
    write(edges="src,dst,weight\n10,7,2\n7,99,-1\n")
    for unknown, is_unfit in (("drop", False), ("add", True)):
        graph = imported(*FILES, "--directed", "--unknown-ids", unknown, "--missing", "zero")
        assert graph.manifest.relations[0].has_unfit_weights == is_unfit
        assert ("weight_sum" in graph.table("edges:edge")) != is_unfit
    assert "unfit to draw by" in khop("info", "graph")


def test_aliases_draw_each_vertex_in_proportion_to_its_weight():
    random = np.random.default_rng(1)
    fit = {
        "one": [1e-45],
        "equal": [0.1] * 333,
        "equal_or_zero": [0, 0.1, 0.1] * 100,
        "lone": [0] * 99 + [3e38] + [-0.0] * 50,
        "extreme": [3e38, 1e-45, 0, 1, 3e38, 1e-20],
        "skewed": random.pareto(0.5, 1000) * random.integers(0, 2, 1000),
        "uniform": random.random(1000),
    }
    unfit = {"zeros": [0, 0], "negative": [2, -1e-30]}
    write(edges="src,dst\n0,0\n")
    schema = ["node_weight = 'w'", "edges.e = { files = 'edges.csv', from = 'one', to = 'one' }"]
    for name, weights in (fit | unfit).items():
        rows = itertools.starmap("{},{}".format, enumerate(weights))
        Path(f"{name}.csv").write_text("\n".join(["id,w", *rows]))
        schema.append(f"nodes.{name}.files = '{name}.csv'")
    Path("graph.toml").write_text("\n".join(schema))
    graph = imported("graph.toml")
    assert {each.name for each in graph.manifest.types if each.has_unfit_weights} == {*unfit}
    assert not any("weight_alias" in graph.table(f"vertices:{name}") for name in unfit)
    assert khop_json("info", "graph")["sampling"]["nodes"]["lone"] == {"by": ["weight"]}
    for name in fit:
        table = graph.table(f"vertices:{name}")
        shares = [0] * len(table["id"])
        for vertex, (threshold, other) in enumerate(table["weight_alias"].tolist()):
            assert 0 <= threshold <= 2**62
            shares[vertex] += threshold
            shares[other] += 2**62 - threshold
        weights = list(map(Fraction, table["weight"].tolist()))
        scale = sum(shares) / sum(weights)
        for share, weight in zip(shares, weights, strict=True):
            assert (share > 0) == (weight > 0), name
            assert abs(share - weight * scale) <= 1 + weight * scale / 10**12, name


@pytest.mark.parametrize(
    ("time", "flags", "unit", "has_fractions"),
    [
        ("1700000000", [], 10**9, False),
        ("-1.5", ["--time-unit", "ms"], 10**6, True),
        ("2024-01-31T12:00:00.25Z", [], 10**9, True),
        ("5", ["--time", "none"], 0, False),
    ],
)
def test_the_unit_of_the_users_times_is_kept(time, flags, unit, has_fractions):
    write(edges=f"src,dst,time\n2,1,{time}\n")
    manifest = imported(*EDGES_ONLY, *flags).manifest
    assert (manifest.time_unit, manifest.has_fractional_times) == (unit, has_fractions)


def test_tables_that_disagree_leave_the_unit_unknown():
    write("id,time\n1,1700000000\n2,\n", "src,dst,time\n2,1,1700000000\n")
    schema = "[nodes.node]\nfiles = 'nodes.csv'\n[edges.edge]\nfiles = 'edges.csv'\n"
    Path("graph.toml").write_text(schema + "time_unit = 'ms'")
    assert imported("graph.toml").manifest.time_unit == 0
    manifest = imported("graph.toml", "--time-unit", "us").manifest
    assert (manifest.time_unit, manifest.has_fractional_times) == (1000, False)
