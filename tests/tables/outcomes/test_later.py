"""Models for rows that come after those of training."""

import numpy as np
import pandas as pd
import pytest

import featlift
from featlift import InputError, SupportFeatureClassifier, SupportFeatureRegressor, SupportFeatureSurvival


def days(seed, level):
    """Three years of rows and then a fourth, with a year column that is the time in disguise."""
    rng, dates = np.random.default_rng(seed), pd.date_range("2019-01-01", "2022-12-31").repeat(2)
    X = pd.DataFrame({"date": dates, "year": dates.year, "x": rng.normal(size=len(dates))})
    years = np.arange(len(X)) / 730
    return X, level(years) + X.x.to_numpy() + (dates.day_of_week > 4), X.year.to_numpy() == 2022, rng


@pytest.mark.parametrize(
    ("level", "largest_error"),
    [
        (lambda t: 2 * t, 0.25),
        (lambda t: 0 * t, 0.12),
        (lambda t: 3.0 * (t > 1), 0.5),
        (lambda t: -np.minimum(t, 1.5), 0.3),
    ],
    ids=["a trend", "nothing", "one step", "a trend that ended"],
)
def test_the_level_goes_on_as_it_has_earned(level, largest_error, tmp_path):
    X, truth, is_later, rng = days(0, level)
    y = truth + rng.normal(size=len(X)) / 2
    featlift.save(
        SupportFeatureRegressor(time_column="date").fit(X[~is_later], y[~is_later]), tmp_path / "model"
    )
    model, rows = featlift.load(tmp_path / "model"), X[is_later]
    assert np.sqrt(np.mean((model.predict(rows) - truth[is_later]) ** 2)) < largest_error
    np.testing.assert_allclose(model.explain(rows[-9:]).scores[:, 0], model.predict(rows[-9:]), atol=1e-4)
    low, high = model.predict_interval(rows).T
    assert ((low <= y[is_later]) & (y[is_later] <= high)).mean() > 0.85


def test_noise_has_no_trend():
    slopes = []
    for rng in map(np.random.default_rng, range(10)):
        X = np.column_stack([np.arange(200), rng.normal(size=200)])
        model = SupportFeatureRegressor(time_column=0).fit(X, rng.normal(size=200))
        slopes.append(np.diff(model.predict([[300, 0], [3000, 0]]))[0])
    assert np.count_nonzero(np.abs(slopes) > 1e-6) <= 1


def test_a_column_that_only_recalls_the_date_gives_no_confidence():
    """Each day has its own luck and its own temperature, by which random folds would recognise it."""
    rng, day = np.random.default_rng(0), np.arange(150).repeat(10)
    X = np.column_stack([day, rng.normal(size=(150, 2))[day], rng.normal(size=1500)])
    y = 2 * rng.normal(size=150)[day] + rng.logistic(size=1500) > 0
    plain, timed = (
        SupportFeatureClassifier(time_column=column).fit(X[:1000], y[:1000]).decision_function(X[1000:]).std()
        for column in (None, 0)
    )
    assert timed < 0.35 < plain


@pytest.mark.parametrize("outcome", ["two classes", "three classes", "counts", "survival"])
def test_every_outcome_carries_a_trend(outcome):
    X, truth, is_later, rng = days(0, lambda t: 0.8 * t - 1.5)
    times = rng.exponential(np.exp(-truth))
    estimator, y = {
        "two classes": (SupportFeatureClassifier(), truth + rng.logistic(size=len(X)) > 0),
        "three classes": (
            SupportFeatureClassifier(),
            np.digitize(truth + rng.logistic(size=len(X)), [-1, 1]),
        ),
        "counts": (SupportFeatureRegressor(loss="poisson"), rng.poisson(np.exp(truth))),
        "survival": (SupportFeatureSurvival(), pd.DataFrame({"time": times.clip(0, 2), "event": times < 2})),
    }[outcome]
    model = estimator.set_params(time_column="date").fit(X[~is_later], y[~is_later])
    rows = pd.DataFrame(
        {"date": pd.to_datetime(["2021-12-30", "2022-12-29"]), "year": [2021, 2022], "x": 0.0}
    )
    scores = model.explain(rows).scores
    rise = np.diff(scores[:, -1] - (scores[:, 0] if scores.shape[1] > 1 else 0))[0]
    assert 0.45 < rise < 1.6


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("same", "has one value"),
        ("shop", "dates or numbers"),
        ("empty", "is empty"),
        ("when", "no column 'when'"),
    ],
)
def test_an_unusable_time_names_its_cause(column, message):
    X = pd.DataFrame({"same": 2020, "shop": list("abc") * 10, "empty": np.nan, "x": np.arange(30)})
    with pytest.raises(InputError, match=message):
        SupportFeatureRegressor(time_column=column).fit(X, X.x)


@pytest.mark.parametrize("n_rows", [5, 30])
def test_few_rows_and_gaps_in_the_time_are_borne(n_rows):
    X = np.append(np.arange(n_rows), np.nan)[:, None]
    model = SupportFeatureRegressor(time_column=0).fit(X, np.append(3 * X[:-1, 0], 1.5 * n_rows))
    assert np.diff(model.predict([[0], [n_rows]])) > 0
