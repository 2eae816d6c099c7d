"""A query reads each cell as `predict` does."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import featlift

pytestmark = pytest.mark.filterwarnings("ignore::featlift.InputWarning")


def model_of(values, dtype=None):
    """A model that answers differently for each value, for a gap and for any other value."""
    places = np.repeat(np.arange(len(values) + 1), np.arange(len(values) + 1) + 10)
    X = pd.DataFrame({"cell": pd.Series([*values, None], dtype=dtype).take(places)})
    return featlift.ProximalSVC().fit(X, np.random.default_rng(0).random(len(X)) < places / len(values))


def assert_reads_alike(query, model, cells):
    X = pd.DataFrame({"cell": cells})
    np.testing.assert_allclose(query(model, X).iloc[:, 1:], model.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize(
    ("categories", "cells"),
    [
        (["East", "pale pink", "Süd"], ["EAST", " east ", "east.", "pale  pink", "SÜD", "Su\u0308d", "west"]),
        (["a", "b"], ["", " ", "NA", "n/a", "?", "null", "None", "-", "Na", "(missing)", "(other)", None]),
        (["None", "NA", "missing", "(missing)"], ["None", "none", "NA", "na", "Missing", "(missing)", None]),
        (["M", "m", "Aa", "AA", "F"], ["M", "m", "Aa", "AA", "aa", "aA", "f", " M"]),
        (["a", " a", "", "b"], ["a", " a", "a ", "", " ", "B"]),
        (["001", "2", "-3", "1-2"], ["1", "01", "2.0", "+2", "002", "-3.0", "1-2", "1-3", "2x", "4"]),
        (["001", "2", "0.1"], [1.0, 2.0, 0.1, float(np.float32(0.1)), 0.11, None]),
        (["01", "1", "2"], ["01", "1", "1.0", "001", "02"]),
        (["yes", "no"], [True, False]),
        ([True, False], ["Yes", "NO", "1", "0", "0.0", "true", "maybe"]),
        (["12345678901234567890", "5"], ["12345678901234567890", "12345678901234567891"]),
        (["a\nb", "100%", "back\\slash"], ["a\nb", "100%", "back\\slash", "1000"]),
    ],
)
def test_categories(query, categories, cells):
    assert_reads_alike(query, model_of(categories, "category"), cells)


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([1.5, 2.5, 4.0], ["1.5", " 2 ", "1e1", "<0.5", "1,200.5", "", "NA", "?", None]),
        ([1.5, 2.5, 4.0], [True, False]),
        ([f"{share}.5%" for share in range(20)], ["12%", "3.5 %", "n/a"]),
        ([f"{size},25" for size in range(20)], ["1,5", "1.200,5", ""]),
        ([f"{size},25" for size in range(20)], [1.5, 3.0]),
        ([True, False], ["true", "No", "1", "", None]),
        ([True, False], [1.0, 0.0, None]),
        (
            [f"{day}/03/2024" for day in range(10, 29)],
            ["02/03/2024", "02/03/2024 10:30:00", "2024-03-05", ""],
        ),
        ([f"03/{day}/2024" for day in range(10, 29)], ["03/02/2024", None]),
        ([f"2024-03-{day} 10:00+02:00" for day in range(10, 29)], ["2024-03-12 10:00:00.25-05:00"]),
        (pd.date_range("2024", periods=9, tz="CET"), pd.date_range("2024", periods=3, tz="US/Eastern")),
        (pd.date_range("2024", periods=9), pd.date_range("2024", periods=3).date),
        ([f"{hour}:15" for hour in range(20)], ["9:30", "31:05:20", ""]),
    ],
)
def test_quantities(query, values, cells):
    assert_reads_alike(query, model_of(values), cells)


@pytest.mark.parametrize(
    ("values", "cell"), [([1.5, 2.5], "3 or 4"), (pd.date_range("2024", periods=9), "12 March")]
)
def test_a_cell_that_cannot_be_read_stops_the_query(query, values, cell):
    with pytest.raises(Exception, match=cell):
        query(model_of(values), pd.DataFrame({"cell": [cell]}))


@pytest.mark.parametrize(
    ("values", "cells"),
    [([1.5, 2.5], [np.nan, 2.0]), (pd.to_timedelta(range(9), "D"), pd.to_timedelta([5, 80], "h"))],
)
def test_duckdb_s_own_types(values, cells):
    model, table = model_of(values), pa.table({"cell": np.asarray(cells)})
    found = duckdb.connect().register("cases", table).sql(featlift.to_sql(model, "cases")).df()
    np.testing.assert_allclose(found.iloc[:, 1:], model.predict_proba(table.to_pandas()))
