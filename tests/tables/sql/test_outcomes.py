"""The query gives what `predict` does, for every kind of model and outcome."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlglot

import featlift
from featlift import InputError, SupportFeatureClassifier, SupportFeatureRegressor, SupportFeatureSurvival
from featlift.tables.sql.text import short_sum

pytestmark = pytest.mark.filterwarnings("ignore::featlift.InputWarning")

ODD = 'it\'s "odd"); DROP TABLE cases; --\\'
KINDS = {
    "rules": {"max_terms": 12},
    "windows": {"families": ["columns", "windows"]},
    "curves": {"interactions": 3},
}


def cases(rows=900, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "score": rng.normal(120, 30, rows),
            ODD: rng.choice(["east", ODD, "süd", "missing"], rows),
            "dose": rng.lognormal(-7, 1, rows).astype(np.float32),
            "smoker": rng.random(rows) < 0.4,
            "seen": pd.Timestamp("1968-01-01") + pd.to_timedelta(rng.integers(0, 2 * 10**8, rows), "s"),
        }
    )
    score = (X.score - 120) / 30 + 2 * (X.dose > 1e-3) * X.smoker + 2 * (X[ODD] == ODD) - 2
    score += (
        (X.seen > "1971") + 2 * (X.seen.dt.day_of_week > 4) + (X.seen.dt.hour > 17) - (X.seen.dt.month < 4)
    )
    for name in ("score", ODD, "seen"):
        is_gap = rng.random(rows) < 0.1
        X.loc[is_gap, name], score = None, score + is_gap
    return X, score.to_numpy() + 0.3 * rng.normal(size=rows)


def new_cases():
    X = cases(300, seed=1)[0]
    X.loc[:20, ODD], X.loc[10:30, "dose"], X.loc[25:40, "score"] = "new", np.nan, [-1e3, 1e3] * 8
    return X


@cache
def fitted(kind, outcome):
    (X, score), settings = cases(), KINDS[kind]
    if outcome in ("two", "many"):
        labels = np.array(["a", ODD, "c"])[np.digitize(score, [0] if outcome == "two" else [-1, 1])]
        return SupportFeatureClassifier(**settings).fit(X, labels)
    if outcome == "survival":
        y = pd.DataFrame({"time": np.exp(-score), "event": np.arange(len(X)) % 4 > 0})
        return SupportFeatureSurvival(**settings).fit(X, y)
    return SupportFeatureRegressor(loss=outcome, **settings).fit(X, score.clip(0))


def assert_same_classes(found, model, X):
    assert list(found) == ["prediction", *(f"probability_{label}" for label in model.classes_)]
    assert found.prediction.tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(found.iloc[:, 1:], model.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("outcome", ["two", "many"])
@pytest.mark.parametrize("kind", KINDS)
def test_classes(query, kind, outcome):
    model, X = fitted(kind, outcome), new_cases()
    assert_same_classes(query(model, X), model, X)


@pytest.mark.parametrize("kind", KINDS)
def test_numbers_keep_their_floor(query, kind):
    model, X = fitted(kind, "squared"), new_cases()
    found = query(model, X)
    assert list(found) == ["prediction"] and found.prediction.min() == 0
    np.testing.assert_allclose(found.prediction, model.predict(X), atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_a_log_link_with_its_exposure(query, kind):
    model, X = fitted(kind, "poisson"), new_cases().assign(years=np.arange(1, 301))
    np.testing.assert_allclose(query(model, X).prediction, model.predict(X), rtol=1e-6)
    found = query(model, X, exposure="years", keep=["years", "score"])
    np.testing.assert_allclose(found.prediction, model.predict(X, exposure=X.years), rtol=1e-6)
    np.testing.assert_array_equal(found[["years", "score"]], X[["years", "score"]])


@pytest.mark.parametrize("kind", KINDS)
def test_survival(query, kind):
    model, X = fitted(kind, "survival"), new_cases()
    found = query(model, X, at=[0, 0.5, 2])
    assert list(found) == ["prediction", "survival_0", "survival_0.5", "survival_2"]
    np.testing.assert_allclose(found.prediction, model.predict(X), atol=1e-6)
    np.testing.assert_allclose(found.iloc[:, 1:], model.predict_survival(X, [0, 0.5, 2]), atol=1e-6)


@pytest.mark.parametrize("name", ["table_small", "table_lookups", "proximal"])
def test_models_of_format_1(query, name):
    path = Path(__file__).parents[2] / "golden" / "format1" / name
    model, X = featlift.load(path.with_suffix(".featlift")), pd.read_csv(path.with_suffix(".csv"))
    assert_same_classes(query(model, X), model, X)


def test_more_classes_than_a_function_takes_arguments(query):
    X = pd.DataFrame({"size": np.arange(390.0)})
    model = featlift.ProximalSVC().fit(X, X["size"] // 3)
    assert_same_classes(query(model, X[::77]), model, X[::77])


def test_a_sum_longer_than_an_expression_may_be_deep():
    total = " + ".join(short_sum(list(map(str, range(3001)))))
    with closing(sqlite3.connect(":memory:")) as database:
        assert database.execute(f"SELECT {total}").fetchone() == (3001 * 1500,)


def test_a_model_with_no_rule_answers_every_row(query):
    X = pd.DataFrame({"same": np.ones(40)})
    model = SupportFeatureClassifier(max_terms=3).fit(X, np.arange(40) % 4 == 0)
    assert_same_classes(query(model, X), model, X)


def test_a_table_s_name_stays_text(query):
    model, X = fitted("rules", "two"), new_cases()
    assert_same_classes(query(model, X, table=ODD), model, X)
    assert '"my schema"."cases"' in featlift.to_sql(model, "my schema.cases")
    assert '"cases.csv"' in featlift.to_sql(model, ["cases.csv"])


def test_a_column_that_the_table_lacks_is_an_error(query):
    with pytest.raises(Exception, match=r"no such column|does not have a column"):
        query(fitted("rules", "two"), new_cases().drop(columns=ODD))


@pytest.mark.parametrize("other", ["postgres", "mysql", "bigquery", "snowflake", "spark", "tsql"])
def test_other_dialects_keep_text_as_text(other):
    (tree,) = sqlglot.parse(featlift.to_sql(fitted("rules", "many"), "cases", other), other)
    assert ODD in {literal.this for literal in tree.find_all(sqlglot.exp.Literal)}
    assert tree.named_selects[3] == f"probability_{ODD}"


def test_what_cannot_be_exported_says_what_can():
    X, score = cases(200)
    with pytest.raises(InputError, match=r"max_terms=20.*interactions=10"):
        featlift.to_sql(SupportFeatureRegressor(families="kernels").fit(X, np.sin(score)), "cases")
    with pytest.raises(InputError, match="not fitted"):
        featlift.to_sql(SupportFeatureRegressor(), "cases")
    with pytest.raises(InputError, match="from a table"):
        featlift.to_sql(featlift.DiscriminativeLifting(levels=1).fit(np.eye(16), np.arange(16) % 2), "cases")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"dialect": "klingon"}, "no dialect 'klingon'.*sqlite"),
        ({"table": ""}, "no table's name"),
        ({"keep": "prediction"}, "would repeat"),
        ({"exposure": "dose"}, "log link"),
        ({"at": 3}, "survival"),
    ],
)
def test_bad_settings(settings, words):
    with pytest.raises(InputError, match=words):
        featlift.to_sql(fitted("rules", "two"), **{"table": "cases"} | settings)
