"""With `time_column` the model is still curves and pairs, and the time's curve goes on."""

import numpy as np
import pandas as pd
import pytest

from featlift import SupportFeatureRegressor
from featlift.tables.curves.block import CurveBlock


def days(level):
    """Three years of rows and then a fourth, with a year column that is the time in disguise."""
    rng, dates = np.random.default_rng(0), pd.date_range("2019-01-01", "2022-12-31").repeat(2)
    X = pd.DataFrame({"date": dates, "year": dates.year})
    X["a"], X["b"] = rng.uniform(-1, 1, (2, len(X)))
    truth = level(np.arange(len(X)) / 730) + X.a + 2 * X.a * X.b + (dates.day_of_week > 4)
    return X, truth.to_numpy(), X.year.to_numpy() == 2022


@pytest.mark.parametrize(
    ("level", "largest_error"),
    [(lambda t: 2 * t, 0.25), (lambda t: 0 * t, 0.12), (lambda t: -np.minimum(t, 1.5), 0.3)],
    ids=["a trend", "nothing", "a trend that ended"],
)
def test_the_level_goes_on_as_it_has_earned(level, largest_error):
    X, truth, is_later = days(level)
    y = truth + np.random.default_rng(1).normal(size=len(X)) / 2
    model = SupportFeatureRegressor(time_column="date", interactions=3).fit(X[~is_later], y[~is_later])
    assert np.sqrt(np.mean((model.predict(X[is_later]) - truth[is_later]) ** 2)) < largest_error
    assert [type(block) for block in model.model_.blocks] == [CurveBlock]
    assert [set(pair) for pair in model.pairs_] == [{"a", "b"}] and not model.effect_curve(
        "year"
    ).effect.any()
    low, high = model.predict_interval(X[is_later]).T
    assert 0.85 < np.mean((low <= y[is_later]) & (y[is_later] <= high)) < 0.99


@pytest.mark.parametrize("kind", ["two", "many", "poisson", "survival"])
def test_the_time_s_curve_shows_the_forecast(outcome, kind):
    X, truth, is_later = days(lambda t: 0.8 * t - 1.5)
    model, y = outcome(kind, truth, time_column="date", interactions=1)
    curve = model.fit(X[~is_later], y[~is_later]).effect_curve("date")
    model.model_.check()
    odds = curve.b - curve.a if kind == "many" else curve.effect
    assert curve.attrs["goes_on"] == (False, True) and curve.index[-1] > pd.Timestamp("2022-01-01")
    assert (
        0.2 < np.diff(odds)[-1] / (np.diff(odds.index)[-1] / pd.Timedelta("365D")) < 1.2
    )  # Damped from 0.8.


def test_a_constraint_on_the_time_holds_in_the_forecast():
    X, truth, is_later = days(lambda t: np.minimum(t, 4 - t))
    model = SupportFeatureRegressor(time_column="date", interactions=1, monotonic_cst={"date": 1})
    rows = X.assign(a=0.5, b=0.5)
    assert (np.diff(model.fit(X[~is_later], truth[~is_later]).predict(rows)) >= 0).all()
