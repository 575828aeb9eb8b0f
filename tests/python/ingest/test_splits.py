from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from importing import FILES, imported, refusal, write
from support import khop, result_of

EDGES = "src,dst\n1,0\n"


def write_rows(header, rows):
    write(header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows), EDGES)


def test_without_a_split_the_labelled_vertices_are_drawn_by_id_and_seed():
    rows = [(i, i % 2 if i < 100 else "") for i in range(120)]
    write_rows("id,label", rows)
    graph = imported(*FILES)
    splits = graph.column("split")
    assert "no split is given" in graph.notes
    assert Counter(splits[i] for i in range(100)) == {"train": 80, "val": 10, "test": 10}
    assert {splits[i] for i in range(100, 120)} == {None}
    write_rows("id,label", rows[::-1])
    assert imported(*FILES).column("split") == splits
    assert imported(*FILES, "--split-seed", 1).column("split") != splits
    few = imported(*FILES, "--split-fractions", "0.1,0,0.25").column("split")
    assert Counter(few.values()) == {"train": 10, "test": 25, None: 85}


@pytest.mark.parametrize(
    "flags",
    [
        ["--split-at", "2024-01-04,2024-01-05"],
        ["--split-by-time", "--split-fractions", "0.7,0.2,0.1"],
    ],
)
def test_a_split_by_time_keeps_equal_times_together(flags):
    write_rows("id,date", [(i, f"2024-01-0{5 - i // 2}") for i in range(10)])
    splits = imported(*FILES, *flags).column("split")
    assert [splits[i] for i in range(10)] == ["test"] * 2 + ["val"] * 2 + ["train"] * 6


def test_columns_of_masks_are_splits_and_not_features():
    rows = [(0, True, False, 5), (1, False, True, 6)]
    write_rows("id,train_mask,test_mask,a", rows)
    assert imported(*FILES).vertices["node"] == {
        0: {"split": "train", "features": [5]},
        1: {"split": "test", "features": [6]},
    }
    write_rows("id,train_mask,test_mask,a", [*rows, (2, 1, 1, 7)])
    assert "line 4, column 3 ('test_mask'): the row is in both train and test" in refusal(*FILES)


def test_files_of_ids_may_not_overlap_or_name_strangers():
    write_rows("id", [[0], [1], [2]])
    Path("a").write_text("0\n1\n")
    flags = [*FILES, "--train-ids", "a", "--test-ids", "b"]
    Path("b").write_text("2\n1\n")
    assert "b, line 2, column 1: the node 1 is in both train and test" in refusal(*flags)
    Path("b").write_text("2\n3\n")
    assert "b, line 2, column 1: the graph has no node 3" in refusal(*flags)


def test_an_array_may_hold_several_folds():
    write_rows("id", [[0], [1], [2]])
    np.save("masks.npy", [[True, False, False], [False, True, True]])
    flags = [*FILES, "--train-ids", "masks.npy"]
    assert imported(*flags).column("split") == {0: "train", 1: None, 2: None}
    assert imported(*flags, "--fold", 1).column("split") == {0: None, 1: "train", 2: "train"}
    assert "has no --fold 2" in refusal(*flags, "--fold", 2)


def test_an_unlabelled_member_of_a_split_does_not_count_in_scores():
    rows = [(i, i % 2, ["train", "test"][i // 4], i % 2 - 0.5) for i in range(8)]
    results = []
    for last in ("test", ""):
        write_rows("id,label,split,a", [*rows, (8, "", last, 1)])
        assert ("1 in the splits have no label" in imported(*FILES).notes) == bool(last)
        khop("train", "--graph", "graph", "--epochs", 2, "--dropout", 0, "--out", "run", "--force")
        results.append(result_of(Path("run"))["test"])
    assert results[0] == pytest.approx(results[1])
