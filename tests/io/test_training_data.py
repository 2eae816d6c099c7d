import numpy as np
import pandas as pd
import pytest

from featlift import InputError
from featlift.io.formats import source


def labelled(labels):
    return "x,y\n" + "".join(f"{row % 3},{label}\n" for row, label in enumerate(labels))


@pytest.mark.parametrize(
    "labels",
    [["None", "mild"], ["007", "7", "070"], ["1.0", "2.50"], ["TRUE", "FALSE"], ["-1", "+1"], ["是", "-"]],
)
def test_labels_come_back_as_typed(read, labels):
    data = read(labelled(labels * 5))
    assert (list(map(str, data.rows.y)), data.is_regression) == (labels * 5, False)


def test_rows_without_a_label_are_counted_and_na_can_be_a_class(read):
    content = labelled(["EU", "NA", "", "EU", "AS"])
    assert "Left out 2 row(s)" in " ".join(read(content).account)
    assert list(read(content, categorical=["y"]).rows.y) == ["EU", "NA", "EU", "AS"]


def test_two_spellings_of_a_label_are_refused(read):
    with pytest.raises(InputError, match="both 'Yes' and 'yes'"):
        read(labelled(["yes", "no", "Yes"]))


def test_many_distinct_numbers_mean_regression_unless_told(read):
    assert read(labelled(range(30))).is_regression
    assert not read(labelled(range(30)), task="classification").is_regression
    assert not read(labelled([*range(5)] * 6)).is_regression
    assert "Task: regression" in " ".join(read(labelled([*range(5)] * 6), task="regression").account)


def test_identifiers_are_left_out_and_giveaways_pointed_out(clean, read):
    rng = np.random.default_rng(0)
    frame = clean.assign(
        name=[f"person {row}" for row in range(40)],
        PatientID=rng.permutation(9000)[:40],
        counter=range(1, 41),
        price=rng.permutation(9000)[:40],
        treated=(clean.y == "ill") * 1,
    )
    data = read(frame.to_csv(index=False))
    assert list(data.rows.X) == [*clean.columns[:-1], "price", "treated"]
    assert any("identifying rows: 'name', 'PatientID', 'counter'" in line for line in data.account)
    assert any("by itself, 'treated' gives 'y' away" in line for line in data.account)
    assert "counter" in read(None, numeric=["counter"]).rows.X
    assert not any("Warning" in line for line in read(None, drop=["treated"]).account)


def test_a_dose_that_rises_with_the_rows_is_kept(read):
    data = read(pd.DataFrame({"dose": range(1, 101), "x": 0.5, "y": ["a", "b"] * 50}).to_csv(index=False))
    assert list(data.rows.X) == ["dose", "x"]
    assert "Kept 'dose'" in " ".join(data.account)


def test_an_index_is_left_out_though_it_starts_again_or_has_no_name(read):
    frame = pd.DataFrame({"x": np.arange(30) % 7 / 2, "y": ["a", "b"] * 15})
    assert read(pd.concat([frame, frame]).to_csv()).rows[2:4] == (None, None)
    assert list(read(None).rows.X) == ["x"]
    assert list(read(frame.to_csv(header=False), target="column 3").rows.X) == ["column 2"]


def test_weights_are_no_input_and_must_be_usable(read):
    rows = read("x;w;y\n1;0,5;a\n2;3;b\n", weights="w").rows
    assert (list(rows.X), list(rows.weights)) == (["x"], [0.5, 3])
    for weight in ("", "-1", "heavy"):
        with pytest.raises(InputError, match="'w', line 3"):
            read(f"x,w,y\n1,1,a\n2,{weight},b\n", weights="w")


def test_dates_are_no_target(read):
    with pytest.raises(InputError, match="'y' holds dates"):
        read(labelled(pd.date_range("2024-01-01", periods=30).date))


def test_groups_are_no_input_and_may_not_have_gaps(clean, read):
    X, _, groups, *_ = read(clean.drop(5).to_csv(index=False), groups="city").rows
    assert "city" not in X
    assert list(groups) == list(clean.city.dropna())
    with pytest.raises(InputError, match="line 7: the row has no group"):
        read(clean.to_csv(index=False), groups="city")


def test_a_file_over_the_budget_is_sampled_evenly_and_can_be_read_again_and_again(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 4000)
    frame = pd.DataFrame({"x": np.arange(4000) / 8, "y": np.repeat(["a", "b"], 2000)})
    data = read(frame.to_csv(index=False), budget=40_000)
    assert len(data.rows.y) < 500
    assert 0.35 < (data.rows.y == "a").mean() < 0.65
    for _ in range(2):
        assert pd.concat(X.assign(y=y) for X, y, *_ in data.blocks).values.tolist() == frame.values.tolist()


@pytest.mark.parametrize("note", ["plain", "a, b", "two\n1,2,lines"])
def test_the_sample_of_a_large_file_holds_whole_rows_and_counts_the_others(read, monkeypatch, note):
    monkeypatch.setattr(source, "BLOCK_BYTES", 4000)
    frame = pd.DataFrame({"x": np.arange(4000) / 8, "note": note, "y": np.repeat(["a", "b"], 2000)})
    data = read(frame.to_csv(index=False), budget=40_000)
    assert "4,000 rows" in data.account[0]
    assert set(data.rows.X.note) == {note}
    assert list(data.rows.y == "b") == list(data.rows.X.x >= 250)


def test_signals_in_rows_may_stop_early(read):
    data = read("y,0.0,0.5,1.0\na,1,2,3\nb,3,2\n", signals=True)
    np.testing.assert_array_equal(data.rows.X, [[1, 2, 3], [3, 2, np.nan]])
    with pytest.raises(InputError, match="unlike 'note'"):
        read("y,note,t0,t1\na,x,1,2\nb,z,2,1\n", signals=True)
