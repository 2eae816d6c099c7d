"""A column is read at prediction as it was in training, and in Python as from a file."""

import datetime as dt
import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from featlift import InputError, InputWarning, SupportFeatureClassifier, SupportFeatureRegressor
from featlift.io.tables.request import Request
from featlift.io.tables.training_table import TrainingTable
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.schema.frames import as_table

pytestmark = pytest.mark.filterwarnings("error::featlift.InputWarning")


def learned(cells):
    return TableEncoder.of(pd.DataFrame({"x": cells}))


def encoded(encoder, cells):
    return encoder.encode(pd.DataFrame({"x": cells}))[:, 0]


def quick_model():
    return SupportFeatureClassifier(families=["columns"])


SAME_CATEGORIES = [
    [[1, 2], [1.0, 2.0], ["1.0", "2.0"], ["001", "002"], ["1", " 2 "], [b"1", b"2"]],
    [[False, True], [0, 1], ["FALSE", "TRUE"], ["no", "yes"], [0.0, 1.0]],
    [np.float32([0.1, 0.7]), [0.1, 0.7], np.float32([0.1, 0.7]).astype(float), ["0.10", "0,7"]],
    [["F", "M"], ["f", "m"], [b"F", b"M"], ["b'F'", "b'M'"]],
    [pd.to_datetime(["2024-01-01", "2024-02-01"]), ["2024-01-01", "2024-02-01"]],
]


@pytest.mark.parametrize("spellings", SAME_CATEGORIES)
@pytest.mark.parametrize("copies", [1, 20])
def test_a_category_is_found_in_any_spelling(spellings, copies):
    for first in spellings:
        encoder = learned(pd.Categorical(first))
        expected = encoded(encoder, pd.Categorical(first)).tolist()
        assert sorted(expected) == [0, 1]
        for later in spellings:
            assert encoded(encoder, pd.concat([pd.Series(later)] * copies)).tolist() == expected * copies


def test_values_that_training_kept_apart_stay_apart():
    encoder = learned(["AA", "Aa", "01", "1", "NA", None])
    assert encoder.columns[0].categories == ("01", "1", "AA", "Aa", "NA")
    np.testing.assert_array_equal(encoded(encoder, ["Aa", "aa", "1.0", "NA", "?"]), [3, 5, 1, 4, np.nan])


AMOUNTS = np.random.default_rng(0).uniform(1, 30, 80).round(2)
DAYS = pd.date_range("2024-01-01", periods=80)
TEXTS = {
    "question marks": ([f"{a}" if n % 7 else "?" for n, a in enumerate(AMOUNTS)], "number"),
    "few values and question marks": (["1", "2", "3", "?"] * 20, "number"),
    "padded": ([f"{a:05.2f}" for a in AMOUNTS], "number"),
    "commas": ([f"{a}".replace(".", ",") for a in AMOUNTS], "number"),
    "percent": ([f"{a}%" for a in AMOUNTS], "number"),
    "unit": ([f"{a} kg" for a in AMOUNTS], "number"),
    "limits": ([f"{a}" if a > 20 else "<20" for a in AMOUNTS], "number"),
    "day first": (list(DAYS.strftime("%d/%m/%Y")), "date"),
    "zoned": (list(DAYS.strftime("%Y-%m-%dT%H:%M:%S+02:00")), "date"),
    "lengths of time": ([str(span) for span in pd.to_timedelta(range(80), "h")], "duration"),
    "truths": (["TRUE", "false"] * 40, "boolean"),
    "words": (["Male", "male ", "FEMALE", "Male"] * 20, "category"),
    "codes": (["007", "120"] * 40, "category"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_is_read_in_python_as_from_a_file(name, tmp_path):
    cells, kind = TEXTS[name]
    pd.DataFrame({"x": cells, "y": [0, 1] * 40}).to_csv(tmp_path / "a.csv", index=False)
    from_file = TrainingTable(tmp_path / "a.csv", Request("y")).sample.X
    ours, theirs = learned(cells), TableEncoder.of(from_file)
    assert (ours.columns[0].kind, ours.columns) == (kind, theirs.columns)
    expected = theirs.encode(from_file)[:, 0]
    np.testing.assert_array_equal(encoded(theirs, cells), expected)
    for row in (0, 1, 33):  # Alone, 02/01/2024 is ambiguous.
        np.testing.assert_array_equal(encoded(ours, cells[row : row + 1]), expected[row : row + 1])


@pytest.mark.parametrize(
    "cells", [["1", "2", "30"], ["3G", "4G"], ["1.2.10", "1.15.3", "beta"], ["0-9", "10-19"]]
)
def test_codes_that_were_made_text_stay_categories(cells):
    assert learned(cells * 20).columns[0].categories == tuple(sorted(cells))


@pytest.mark.parametrize(
    "cells",
    [
        pd.array(DAYS.date, pd.ArrowDtype(pa.date32())),
        pd.array(DAYS, pd.ArrowDtype(pa.timestamp("ms"))),
        DAYS.date,
        pd.Series([*DAYS[:40], *DAYS[40:].astype(str)], dtype=object),
    ],
)
def test_dates_of_any_type_are_days_since_1970(cells):
    np.testing.assert_array_equal(encoded(learned(cells), cells), 19723 + np.arange(80))


def test_numbers_and_text_may_share_a_column():
    encoder = learned([f"{a}".replace(".", ",") for a in AMOUNTS])
    np.testing.assert_array_equal(encoded(encoder, [1.234, "1,5", "?", None]), [1.234, 1.5, np.nan, np.nan])


@pytest.mark.parametrize(
    ("first", "later", "cause"),
    [
        (AMOUNTS, ["1", "high"], "row 1: 'high' is not a number"),
        (AMOUNTS, DAYS, "row 0: .* is not a number"),
        (DAYS, AMOUNTS, "row 0: .* is not a date"),
        (TEXTS["unit"][0], ["3 lb"], "is in lb, but the column is in kg"),
        (DAYS, ["01/02/2024"], "could have its day or its month first"),
        (DAYS, DAYS.tz_localize("Asia/Tokyo"), "had no time zone"),
        (DAYS, ["2024-01-01T10:00Z"], "had no time zone"),
        (DAYS.tz_localize("Asia/Tokyo"), DAYS, "had a time zone"),
        (DAYS.tz_localize("Asia/Tokyo"), DAYS[:1], "had a time zone"),
        (TEXTS["zoned"][0], [dt.datetime(2024, 1, 1)], "had a time zone"),
    ],
)
def test_a_column_that_cannot_be_read_as_in_training_is_named(first, later, cause):
    with pytest.raises(InputError, match=f"Column 'x'.*{cause}"):
        encoded(learned(first), later)


def test_an_instant_is_the_same_in_any_zone_and_any_library():
    frame = pd.DataFrame({"x": DAYS.tz_localize("Asia/Tokyo")})
    encoder = TableEncoder.of(as_table(pl.from_pandas(frame)))
    np.testing.assert_array_equal(
        encoded(encoder, frame.x.dt.tz_convert("UTC")), encoder.encode(pa.table(frame))[:, 0]
    )
    assert encoded(encoder, frame.x)[0] * 24 % 24 == 15


@pytest.mark.parametrize(
    "wrap", [lambda t: t, pl.from_arrow, lambda t: t.to_pandas(types_mapper=pd.ArrowDtype)]
)
def test_a_null_in_a_dictionary_column_is_a_gap(wrap):
    table = as_table(wrap(pa.table({"x": pa.array(["a", None, "b"] * 10).dictionary_encode()})))
    np.testing.assert_array_equal(TableEncoder.of(table).encode(table)[:3, 0], [0, np.nan, 1])


@pytest.mark.parametrize("labels", [[10, 20, 30], [400.5, 401.0, 401.5], [0, 1, 2]])
def test_labels_that_are_numbers_are_matched(labels):
    frame = pd.DataFrame(np.arange(6.0).reshape(2, 3), columns=labels)
    encoder, turned = TableEncoder.of(frame), frame.iloc[:, ::-1]
    as_read = pd.read_csv(io.StringIO(turned.rename(columns="{:g}".format).to_csv(index=False)))
    for table in (
        turned,
        as_read,
        turned.rename(columns=float),
        frame.to_numpy(),
        pd.DataFrame(frame.to_numpy()),
    ):
        np.testing.assert_array_equal(encoder.encode(table), frame)


def test_other_wavelengths_are_refused():
    encoder = TableEncoder.of(pd.DataFrame([[1, 2]], columns=[10, 20]))
    with pytest.raises(InputError, match=r"lacks columns.*'20'"):
        encoder.encode(pd.DataFrame([[1, 2]], columns=[10, 25]))


def test_percentages_and_fractions_give_the_same_answers():
    whole = np.random.default_rng(0).integers(0, 101, 200)
    signed, fractions, bare = (pd.DataFrame({"x": x}) for x in ([f"{n}%" for n in whole], whole / 100, whole))
    for first, laters in (
        (signed, [fractions, bare, fractions.astype(str)]),
        (fractions, [signed]),
        (bare, [signed]),
    ):
        model = quick_model().fit(first, whole > 50)
        for later in laters:
            np.testing.assert_allclose(model.predict_proba(later), model.predict_proba(first))
    with pytest.warns(InputWarning, match="0.84 is read as 84%"):
        assert quick_model().fit(signed, whole > 50).predict(pd.DataFrame({"x": [0.84]}))[0]


def test_blocks_share_their_columns_and_keep_their_categories():
    def block(codes, **names):
        X = pd.DataFrame({"a": np.arange(30.0), "code": pd.Categorical(codes * 15)})
        return X.rename(columns=names), np.arange(30) % 2

    assert quick_model().fit_blocks([block([1, 2]), block([2, 3])]).model_.encoder.columns[1].is_category
    with pytest.raises(InputError, match="lacks 'a' and has 'A'"):
        quick_model().fit_blocks([block([1, 2]), block([1, 2], a="A")])


def test_intervals_are_labels_and_dates_are_not():
    X, y = AMOUNTS[:, None], pd.cut(pd.Series(AMOUNTS), 2)
    model = quick_model().fit(X, y)
    assert 0.9 < model.score(X, y) == np.mean(model.predict(X) == y.to_numpy())
    assert model.score(X, y, sample_weight=model.predict(X) == y.to_numpy()) == 1
    for estimator in (quick_model(), SupportFeatureRegressor()):
        for target in (DAYS, DAYS.date, DAYS.tz_localize("UTC"), DAYS - DAYS[0]):
            with pytest.raises(InputError, match="y holds dates or times"):
                estimator.fit(X, target)
