"""A column that has changed as a whole gives one warning, and ordinary rows give none."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import featlift
from featlift import InputWarning
from featlift.tables.streaming import sources

pytestmark = pytest.mark.filterwarnings("error::featlift.InputWarning")

MEASURES = ["age", "centred", "skewed", "share"]


def table(count, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, count),
            "centred": rng.normal(size=count),
            "skewed": rng.lognormal(size=count),
            "share": rng.random(count),
            "wild": rng.standard_cauchy(count) ** 3,
            "claim": rng.lognormal(8, 2, count) * (rng.random(count) < 0.03),
            "sparse": np.where(rng.random(count) < 0.9, np.nan, 1.0),
            "year": rng.integers(2015, 2020, count),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, count), "D"),
            "ward": rng.choice(["east", "west", "north"], count),
            "postcode": [f"N{code}" for code in rng.zipf(1.2, count) % 5000],
        }
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    X, path = table(600, 0), tmp_path_factory.mktemp("drift") / "model"
    featlift.save(featlift.SupportFeatureClassifier(families=["columns"]).fit(X, X.age > 50), path)
    return featlift.load(path)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        *((name, lambda x, by=by: x * by, "far from") for name in MEASURES for by in (88, 1 / 88)),
        ("age", lambda x: x + 1000, "far from"),
        ("age", lambda x: np.nan, "empty"),
        ("ward", lambda x: None, "empty"),
        ("seen", lambda x: pd.NaT, "empty"),
        ("ward", lambda x: x.str[0], "mostly unknown"),
    ],
)
def test_a_changed_column_is_named_once(model, monkeypatch, name, change, words):
    monkeypatch.setattr(sources, "_CELLS_AT_ONCE", 1)
    X = table(3000, 1)
    X[name] = change(X[name])
    for method, rows in ((model.predict, X), (model.explain, X[:40])):
        with pytest.warns(InputWarning, match=f"Column '{name}' is {words}") as caught:
            method(rows)
        assert len(caught) == 1
    assert len(model.predict(X[:1])) == 1


def test_a_dask_table_warns_once(model):
    X = dd.from_pandas(table(300, 1).assign(ward="new"), npartitions=3)
    with pytest.warns(InputWarning, match="'ward' is mostly unknown") as caught:
        model.predict_proba(X).compute(scheduler="sync")
    assert len(caught) == 1


def test_ordinary_rows_give_no_warning(model):
    X = table(20_000, 2)
    rng = np.random.default_rng(0)
    batches = [X.sample(size, random_state=rng) for size in (1, 2, 10, 12, 20, 30, 100) for _ in range(25)]
    odd = X[:30].astype({"age": float})
    odd.loc[3, ["age", "ward", "share"]] = 1e12, "nowhere", np.nan
    later = X.assign(year=2031, seen=pd.Timestamp("2031-01-01"))
    for rows in (*batches, odd, odd[3:4], later, X[X.age > 85], X[X.ward == "east"]):
        assert np.isfinite(model.decision_function(rows)).all()


def test_a_sorted_table_is_judged_as_a_whole(model, monkeypatch):
    monkeypatch.setattr(sources, "_CELLS_AT_ONCE", 1)
    X = table(4000, 3)
    X.loc[:1100, ["ward", "share"]] = "new", np.nan
    assert len(model.predict(X)) == 4000
