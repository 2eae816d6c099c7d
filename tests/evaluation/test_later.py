"""Scoring forward in time, when it is asked for and when a table merely has dates."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

from featlift import SupportFeatureClassifier, SupportFeatureRegressor, evaluate


def dated(seed, drift, count=600):
    """Each month has a level of its own, `drift` times as large as the other effects."""
    rng = np.random.default_rng(seed)
    days = rng.integers(0, 720, count)
    X = pd.DataFrame(
        {"day": pd.Timestamp("2022-01-01") + pd.to_timedelta(days, "D"), "x": rng.normal(size=count)}
    )
    return X, X.x + drift * rng.normal(size=24)[days // 30] + rng.normal(size=count) / 2


class DaysAhead(RegressorMixin, BaseEstimator):
    """Answers with the days from the last row that it was trained on."""

    def __init__(self, time_column="day"):
        self.time_column = time_column

    def fit(self, X, y):
        self.last_ = X.day.max()
        return self

    def predict(self, X):
        return (X.day - self.last_).dt.days


def test_with_a_time_column_the_later_half_is_scored_by_earlier_rows_alone():
    X, y = dated(0, 0)
    result = evaluate(DaysAhead(), X, y)
    assert "forward in time" in result.method
    assert set(result.answers.index) == set(np.flatnonzero(X.day >= X.day.sort_values().iloc[300]))
    assert result.answers.prediction.between(1, 140).all()


def test_two_periods_are_enough_and_no_row_is_scored_twice():
    X, y = dated(0, 0, 200)
    result = evaluate(SupportFeatureRegressor(time_column="day"), X.assign(day=X.day.dt.year), y)
    assert list(result.answers.index) == list(np.flatnonzero(X.day.dt.year == 2023))
    assert result.own["r2"].value > 0.7


def test_random_folds_that_flatter_are_called_out():
    X, y = dated(0, 2)
    births = pd.Timestamp("2030-01-01") + pd.to_timedelta(np.arange(600), "D")
    result = evaluate(SupportFeatureRegressor(), X.assign(date_of_birth=births), y)
    assert result.later.in_folds["r2"].value > result.later.forward["r2"].value + 0.3
    assert result.to_dict()["later"]["is_worse"]
    assert "clearly worse on later rows" in str(result)
    assert "time_column='day'" in str(result)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_called_worse_without_drift(seed):
    X, y = dated(seed, 0, 300)
    for result in (evaluate(SupportFeatureRegressor(), X, y), evaluate(SupportFeatureClassifier(), X, y > 0)):
        assert result.later.n_cases == pytest.approx(60, abs=3)
        assert "worse" not in str(result)
