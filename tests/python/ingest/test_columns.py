"""What columns are taken for, and what becomes of ids, features and labels."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from importing import EDGES_ONLY, FILES, NODES, imported, refusal, write
from support import khop, khop_error, khop_json

RING = "src,dst\n1,2\n2,3\n3,1\n"


def test_import_says_what_it_took_and_left_out():
    write(edges="From,To,Weight,note\n10,7,2,x\n")
    notes = imported(*FILES, "--ignore", "b").notes
    assert "id 'id', label 'label', split 'split', features 'a'; left out 'b'" in notes
    assert "source 'From', destination 'To', weight 'Weight'; left out 'note'" in notes


@pytest.mark.parametrize(
    ("nodes", "edges", "named", "flags"),
    [
        ("id\n1\n2\n", "user,item\n2,1\n", "--src", ["--src", "USER", "--dst", 2]),
        ("id\n1\n2\n", "2 1 5\n", "--weight", ["--weight", 3]),
        ("id\n1\n2\n", "src,from,to\n1,2,1\n", "--src", ["--src", "from"]),
        ("1,0.5,0\n2,1.5,1\n", "2,1\n", "--id", ["--id", 1, "--label", "last"]),
        ("key,a\n1,0.5\n2,1\n", "2,1\n", "--id", ["--id", "key"]),
        ("id,x,y\n1,0,0\n2,0,1\n", "2,1\n", "--label", ["--label", "none"]),
        ("id,town\n1,Oslo\n2,Rome\n", "2,1\n", "--categorical", ["--categorical", "town"]),
        ("id,label\n1,0\n2,-1\n", "2,1\n", "--unlabelled", ["--unlabelled=-1"]),
        ("id,label\n1,cat\n2,NA\n", "2,1\n", "--unlabelled", ["--unlabelled", "NA"]),
        ("id,label\n1,a\n2,a|b\n", "2,1\n", "--list-separator", ["--list-separator", "|"]),
    ],
)
def test_a_doubtful_guess_stops_and_names_the_flag_that_settles_it(nodes, edges, named, flags):
    write(nodes, edges)
    assert named in refusal(*FILES)
    assert [edge[:2] for edge in imported(*FILES, *flags).edges["edge"]] == [(2, 1)]


def test_a_first_row_of_words_is_not_guessed_to_be_a_header():
    write(edges="ann,bob\ndan,cy\n")
    assert "--no-header" in refusal(*EDGES_ONLY)
    assert imported(*EDGES_ONLY, "--no-header").edges["edge"] == [("ann", "bob"), ("dan", "cy")]


def test_a_wrong_column_or_value_in_a_flag_is_named():
    write()
    assert "--label: nodes.csv has no column 'lable'; it has 'id'" in refusal(
        *FILES, "--label", "lable"
    )
    assert "is chosen twice" in refusal(*FILES, "--label", "a", "--features", "a..b")
    assert "error|zero|mean" in refusal(*FILES, "--missing", "median", status=2)


def test_ids_turn_to_text_at_any_point_without_loss():
    count = 200_000
    write(edges="src,dst\n" + "".join(f"{i + 1},{i}\n" for i in range(count)) + "007,7\n7,NAN\n")
    graph = imported(*EDGES_ONLY)
    expected = [(str(i + 1), str(i)) for i in range(count)] + [("007", "7"), ("7", "NAN")]
    assert graph.edges["edge"] == sorted(expected)
    assert f"line {count + 2}, column 1 ('src'): '007' is not a plain integer" in graph.notes
    write(edges="src,dst\n007,+8\n8,7\n")
    assert imported(*EDGES_ONLY, "--id-type", "integer").edges["edge"] == [(7, 8), (8, 7)]


def test_text_ids_are_sampled_and_shown_through_servers(cluster):
    write(edges='src,dst\n007,7\nNAN,007\n"a,\tlong name",NAN\n7,"a,\tlong name"\n')
    imported(*EDGES_ONLY)
    servers = cluster(Path("graph"), 2)
    sample = ["sample", *servers.source, "--fanout", "all"]
    hops = khop_json(*sample, "--seeds", "007,7", "--seed-id", "a,\tlong name")["hops"]
    assert hops == [[["NAN", "007"], ["007", "7"], ["7", "a,\tlong name"]]]
    assert khop(*sample, "--seeds", "NAN").splitlines()[1] == "1\ta,\\tlong name\tNAN"
    assert "no node with the id 07" in khop_error(*sample, "--seeds", "07")
    servers.assert_every_server_answered()


def test_an_id_that_a_float_may_have_rounded_is_refused():
    np.save("edges.npy", np.array([[1, 2**24], [3, 1], [2, 1]], np.float32))
    assert "row 0, column 1 (from 0)" in refusal("--edges", "edges.npy")


@pytest.mark.parametrize(("choice", "feature"), [("first", 2.5), ("last", 9)])
def test_a_repeated_id_keeps_the_chosen_row(choice, feature):
    write(NODES + "7,dog,,9,3\n")
    graph = imported(*FILES, "--repeated-ids", choice)
    assert graph.column("features")[7] == [feature, 3]
    assert "dropped 1 row with a repeated id" in graph.notes


def test_edges_to_unknown_or_empty_ids_are_dropped_or_add_vertices():
    write(edges="src,dst,weight\n10,99,1\n,7,2\n10,7,3\n")
    graph = imported(*FILES, "--unknown-ids", "drop", "--empty-ids", "drop")
    assert graph.edges["edge"] == [(10, 7, 3)]
    assert "dropped 1 edge without an id" in graph.notes
    assert "dropped 1 edge with an unknown id" in graph.notes
    adding = [*FILES, "--unknown-ids", "add", "--empty-ids", "drop", "--directed"]
    assert "no features for the node 99" in refusal(*adding)
    assert imported(*adding, "--missing", "zero").vertices["node"][99] == {
        "features": [0, 0],
        "label": None,
    }


def test_missing_features_become_the_mean_with_an_indicator():
    write("id,a,b,c\n1,,5,1\n2,2,6,inf\n3,4,7,NaN\n", RING)
    assert imported(*FILES, "--missing", "mean").column("features") == {
        1: [3, 5, 1, 1, 0],
        2: [2, 6, 1, 0, 1],
        3: [4, 7, 1, 0, 1],
    }


def test_lists_may_be_missing_for_whole_blocks_but_not_ragged():
    write(edges=RING)
    count = 150_000
    lists = [None] * count + [[1.0, 2.0]] + [None] * count
    pq.write_table(pa.table({"id": range(len(lists)), "x": lists}), "nodes.parquet")
    files = [*EDGES_ONLY, "--nodes", "nodes.parquet"]
    assert "row 1, column 2 ('x'): the feature is empty" in refusal(*files)
    features = imported(*files, "--missing", "mean").column("features")
    assert (features[0], features[count], features[2 * count]) == ([1, 2, 1], [1, 2, 0], [1, 2, 1])
    pq.write_table(pa.table({"id": [1, 2, 3], "x": [[1, 2], [3, 4], [5]]}), "nodes.parquet")
    assert "row 3, column 2 ('x'): it has 1 value(s)" in refusal(*files)


def test_categories_become_sorted_indicators_after_the_numbers():
    write("id,town,age,tags\n1,Rome,30,\"['b', 'a']\"\n2,Oslo,40,[]\n3,Rome,50,['b']\n", RING)
    assert imported(*FILES, "--categorical", "town,tags").column("features") == {
        1: [30, 0, 1, 1, 1],
        2: [40, 1, 0, 0, 0],
        3: [50, 0, 1, 0, 1],
    }


def test_edges_and_vertices_carry_what_the_flags_name():
    write("id,size,seen\n1,2,1970-01-02\n2,3,\n", "a,b,amount,kind\n2,1,9.5,x\n1,2,1,y\n")
    flags = ["--src", "a", "--dst", "b", "--edge-features", "amount", "--edge-categorical", "kind"]
    graph = imported(*FILES, *flags, "--node-weight", "size", "--node-time", "seen")
    assert graph.edges["edge"] == [(1, 2, [1, 0, 1]), (2, 1, [9.5, 1, 0])]
    assert graph.column("weight") == {1: 2, 2: 3}
    assert graph.column("time") == {1: 86_400 * 10**9, 2: -(2**63)}


@pytest.mark.parametrize(
    ("cells", "classes", "labels"),
    [
        (["10", "9.0", ""], ["9", "10"], ["10", "9", None]),
        (["1", "NA", "-1"], ["-1", "1"], ["1", None, "-1"]),
        (["007", "7", "other"], ["007", "7", "other"], ["007", "7", "other"]),
    ],
)
def test_a_vertex_has_one_class_or_none(cells, classes, labels):
    write("id,label\n" + "".join(f"{i + 1},{cell}\n" for i, cell in enumerate(cells)), RING)
    graph = imported(*FILES)
    assert graph.classes["node"] == classes
    assert graph.column("label") == dict(zip([1, 2, 3], labels, strict=True))


@pytest.mark.parametrize(
    ("nodes", "flags", "classes", "targets"),
    [
        ("id,label\n1,0.5\n2,3\n3,\n", [], [], [[0.5], [3], [np.nan]]),
        ("id,label\n1,5\n2,3\n3,4\n", ["--label-kind", "real"], [], [[5], [3], [4]]),
        ('id,label\n1,"[b, a]"\n2,[]\n3,\n', [], ["a", "b"], [[1, 1], [0, 0], [np.nan] * 2]),
        (
            "id,p,q\n1,1,0\n2,1,1\n3,0,\n",
            ["--label", "p,q"],
            ["p", "q"],
            [[1, 0], [1, 1], [0, np.nan]],
        ),
    ],
)
def test_a_vertex_may_have_several_classes_or_real_targets(nodes, flags, classes, targets):
    write(nodes, RING)
    graph = imported(*FILES, *flags)
    assert graph.classes["node"] == classes
    np.testing.assert_equal([graph.column("targets")[id_] for id_ in (1, 2, 3)], targets)


def test_many_different_integers_could_be_amounts():
    write("id,label\n" + "".join(f"{i},{7 * i}\n" for i in range(300)), RING)
    assert "--label-kind real" in refusal(*FILES)
    write("id,label\n" + "".join(f"{i},{i % 200 + 90}000\n" for i in range(2000)), RING)
    assert "--label-kind real" in refusal(*FILES)


def test_rows_without_ids_are_matched_only_where_that_is_clear():
    write("id\n2\n0\n1\n", "src,dst\n2,1\n")
    np.save("x.npy", [[10], [20], [30]])
    files = [*FILES, "--feature-file", "x.npy"]
    assert "--match" in refusal(*files)
    assert imported(*files, "--match", "rows").column("features") == {2: [10], 0: [20], 1: [30]}
    assert imported(*files, "--match", "ids").column("features") == {0: [10], 1: [20], 2: [30]}
    np.save("x.npy", [[10], [20]])
    assert "x.npy has 2 rows and no ids, where nodes.csv has 3" in refusal(*files)


def test_class_numbers_may_keep_their_values():
    write("id,label\n1,3\n2,-1\n3,1\n", RING)
    graph = imported(*FILES, "--keep-class-numbers")
    assert graph.classes["node"] == ["0", "1", "2", "3"]
    assert graph.column("label") == {1: "3", 2: None, 3: "1"}
    for odd in (-2, 2**20):
        write(f"id,label\n1,3\n2,{odd}\n3,1\n", RING)
        assert f"{odd} is not a class number" in refusal(*FILES, "--keep-class-numbers")


def test_a_count_makes_vertices_of_the_ids_that_no_edge_names():
    write(edges=RING)
    assert sorted(imported(*EDGES_ONLY, "--num-nodes", 6).vertices["node"]) == list(range(6))
    assert "has no node 3" in refusal(*EDGES_ONLY, "--num-nodes", 3)
    assert "both --num-nodes and nodes.csv" in refusal(*FILES, "--num-nodes", 3)
