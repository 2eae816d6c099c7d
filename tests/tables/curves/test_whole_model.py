"""The frames are the whole model, and every other way of reading it agrees with them."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import interp1d

import featlift
from featlift import InputError, SupportFeatureClassifier, SupportFeatureRegressor
from featlift.tables.calendar import CALENDAR

pytestmark = pytest.mark.filterwarnings("ignore::featlift.InputWarning")

KINDS = ["two", "many", "squared", "poisson", "gamma", "tweedie", "survival"]


def cases(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"age": rng.uniform(20, 80, rows), "dose": rng.lognormal(0, 0.5, rows)})
    X["price"], X["smoker"] = rng.normal(size=rows), rng.random(rows) < 0.4
    X["ward"] = rng.choice(["missing", "o'hare", *"abcdefghijklmn"], rows, p=[0.25, 0.25, *[1 / 28] * 14])
    X["seen"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**8, rows), "s")
    old, is_weekend = (X.age - 50) / 17, X.seen.dt.day_of_week > 4
    score = old * np.log(X.dose) * 2 + old * (X.ward == "o'hare") * 2 + X.price / 2 + (X.seen > "2022")
    score += 2 * (X.smoker - 0.4) * is_weekend
    for name in ("dose", "ward", "seen"):
        is_gap = rng.random(rows) < 0.05
        X.loc[is_gap, name], score = None, score + is_gap
    return X, score / 1.5


def new_cases():
    X = cases(200, 1)[0]
    X.loc[:9, "ward"], X.loc[5:19, "age"], X.loc[20:29, "price"] = "new", np.nan, [-30, 30] * 5
    X.loc[25:34, ["age", "dose"]] = [[-100, 50], [200, 0]] * 5
    return X


@pytest.fixture(scope="module", params=KINDS)
def model(request, outcome):
    X, score = cases(3000, 0)
    model, y = outcome(request.param, score, interactions=4)
    assert len(model.fit(X, y).pairs_) >= 2
    return model


def shares_in(index, X, goes_on=(False, False)):
    """(rows, labels): how a reader shares each row among the labels of an axis. What has none scores 0."""
    part, _, name = index.name.rpartition(" of ")
    cells = X[name]
    if part:
        slots = {"weekday": cells.dt.day_of_week, "month": cells.dt.month - 1, "hour": cells.dt.hour}[part]
        return (slots.fillna(len(CALENDAR[part])).to_numpy()[:, None] == np.arange(len(index))).astype(float)
    if index.dtype.kind not in "fM":
        gap = "(missing)" if name == "ward" else "missing"
        labels = cells.astype(str).where(cells.astype(str).isin(index), "(other)").where(cells.notna(), gap)
        return (labels.to_numpy()[:, None] == index.to_numpy()).astype(float)
    knots, values = (
        np.array((own - pd.Timestamp(0)) / pd.Timedelta("1D") if name == "seen" else own, float)
        for own in (index.dropna(), cells)
    )
    values = values.clip(-np.inf if goes_on[0] else knots[0], np.inf if goes_on[1] else knots[-1])
    shares = np.nan_to_num(interp1d(knots, np.eye(len(knots)), axis=0, fill_value="extrapolate")(values))
    return np.column_stack([shares, cells.isna()])[:, : len(index)]


def parts_by_hand(model, X):
    outputs, parts = len(model.intercept_), {}
    for name in [*X, "weekday of seen", "month of seen", "hour of seen"]:
        curve = model.effect_curve(name)
        parts[name,] = shares_in(curve.index, X, curve.attrs["goes_on"]) @ curve.to_numpy()[:, :outputs]
    for pair in model.pairs_:
        surface = model.pair_effect(*pair)
        own = [surface[label] for label in model.classes_] if outputs > 1 else [surface]
        down, across = shares_in(own[0].index, X), shares_in(own[0].columns, X)
        parts[pair] = np.einsum("na,kab,nb->nk", down, np.array(own), across)
    return parts


def test_the_intercept_and_the_frames_give_the_score(model, score_of):
    X = new_cases()
    by_hand = model.intercept_ + sum(parts_by_hand(model, X).values())
    np.testing.assert_allclose(by_hand.squeeze(), score_of(model, X), atol=1e-8)
    np.testing.assert_allclose(model.transform(X) @ model.weights_ + model.intercept_, by_hand, atol=1e-8)
    assert len(set(model.get_feature_names_out())) == len(model.weights_)


def test_a_column_s_reason_is_its_curve_and_half_of_its_pairs(model):
    X = new_cases()
    explanation, expected = model.explain(X), dict.fromkeys(X, 0)
    for names, part in parts_by_hand(model, X).items():
        for name in names:
            expected[name.split(" of ")[-1]] += part / len(names)
    np.testing.assert_allclose(explanation.shares, np.stack(list(expected.values()), axis=1), atol=1e-8)
    np.testing.assert_array_equal(explanation.base_values[0], model.intercept_.squeeze())


def test_describe_gives_each_table_s_spread_on_the_training_rows(model):
    importances = model.describe().set_index("feature").importance
    for names, part in parts_by_hand(model, cases(3000, 0)[0]).items():
        name = f"{'pair' if names[1:] else 'curve'} of {' and '.join(names)}"
        assert importances.get(name, 0) == pytest.approx(part.var(axis=0).mean() ** 0.5, abs=1e-6)


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_sql_gives_what_predict_does(model, dialect):
    X, query = new_cases(), featlift.to_sql(model, "cases", dialect)
    if dialect == "duckdb":
        found = duckdb.connect().register("cases", X).sql(query).df()
    else:
        with closing(sqlite3.connect(":memory:")) as database:
            X.to_sql("cases", database, index=False)
            found = pd.read_sql(query, database)
    if hasattr(model, "classes_"):
        np.testing.assert_allclose(found.iloc[:, 1:], model.predict_proba(X), atol=1e-9)
    else:
        np.testing.assert_allclose(found.prediction, model.predict(X), rtol=1e-9, atol=1e-9)


def test_saving_keeps_answers_and_bands(model, score_of, tmp_path):
    featlift.save(model, tmp_path / "curves")
    loaded = featlift.load(tmp_path / "curves")
    np.testing.assert_array_equal(score_of(loaded, new_cases()), score_of(model, new_cases()))
    pd.testing.assert_frame_equal(loaded.effect_curve("age"), model.effect_curve("age"))
    assert loaded.summary() == model.summary()


@pytest.fixture(scope="module")
def plain():
    X, score = cases(800, 0)
    return X, score, SupportFeatureRegressor(interactions=2).fit(X, score)


@pytest.mark.parametrize(
    "change",
    [{"column": 99}, {"knots": (2.0, 1.0)}, {"knots": ()}, {"levels": 3}, {"part": "hour"}, {"goes_on": ()}],
)
def test_an_altered_axis_is_refused(plain, change):
    model = plain[2].model_
    (block,) = model.blocks
    axes = ((replace(block.axes[0][0], **change),), *block.axes[1:])
    with pytest.raises(InputError, match="curves do not match"):
        replace(block, axes=axes).check(model.encoder)


def test_pairs_are_read_either_way_round_and_others_are_zero(plain):
    model = plain[2]
    first, second = model.pairs_[0]
    pd.testing.assert_frame_equal(model.pair_effect(first, second), model.pair_effect(second, first).T)
    assert not model.pair_effect("price", "smoker").to_numpy().any()
    with pytest.raises(InputError, match="no column 'height'"):
        model.pair_effect("age", "height")
    with pytest.raises(InputError, match="twice"):
        model.pair_effect("age", 0)
    with pytest.raises(InputError, match="interactions=10"):
        SupportFeatureRegressor(families="columns").fit(*plain[:2]).pair_effect("age", "dose")


def test_order_threads_blocks_and_dask_change_nothing(plain):
    X, y, model = plain
    fits = [
        SupportFeatureRegressor(interactions=2, n_jobs=1).fit(X[::-1], y[::-1]),
        SupportFeatureRegressor(interactions=2).fit_blocks([(X[:300], y[:300]), (X[300:], y[300:])]),
        SupportFeatureRegressor(interactions=2).fit(dd.from_pandas(X, 3), dd.from_pandas(y, 3)),
    ]
    for other in fits:
        np.testing.assert_allclose(other.predict(X), model.predict(X), atol=1e-9)


def test_a_table_over_the_memory_budget_is_sampled():
    X = np.random.default_rng(0).normal(size=(30_000, 3))
    y = X[:, 0] * X[:, 1] > 0
    model = SupportFeatureClassifier(interactions=1, memory="42MB").fit(X, y)
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("rows", [2, 3, 8, 40])
@pytest.mark.parametrize("kind", ["two", "squared", "poisson", "survival"])
def test_odd_little_tables(outcome, score_of, kind, rows):
    counting = np.arange(rows)
    X = pd.DataFrame({"same": 1.0, "empty": np.nan, "flag": np.where(counting % 2, 1, np.nan), "word": "a"})
    model, y = outcome(kind, np.ones(rows), interactions=2, monotonic_cst={"flag": 1})
    y = counting % 2 if kind == "two" else y
    for table in (
        X,
        X[["same", "flag"]].fillna(1),
        X.assign(huge=1e300 * counting, tiny=1e-300 * counting**2),
    ):
        assert np.isfinite(score_of(model.fit(table, y), table)).all()
        assert model.summary() and not any(model.effect_curve(name).isna().any(axis=None) for name in table)
