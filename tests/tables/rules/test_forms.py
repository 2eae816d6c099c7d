"""Rules under `interactions`, `monotonic_cst` and `time_column`."""

import numpy as np
import pandas as pd
import pytest

from featlift import InputError, SupportFeatureClassifier, SupportFeatureRegressor

pytestmark = pytest.mark.filterwarnings("ignore::featlift.InputWarning")

GRID = np.union1d(np.linspace(-3, 3, 121), [-1e6, -50, 50, 1e6])
SIGNS = {"up": 1, "down": -1}


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, 4)), columns=["up", "down", "free", "noise"])
    return X.assign(ward=rng.choice(list("abc"), rows))


def turning(X):
    """It turns back in both constrained columns, alone and together with others."""
    alone = X.up + np.sin(3 * X.up) - X.down / 3
    return (alone + X.up * X.free / 2 - X.down * (X.ward == "a") + X.up * X.down / 2).clip(upper=2.5)


def widths(model):
    """The number of columns in each rule's words."""
    return [
        sum(name in rule.replace("up to", "") for name in model.feature_names_in_)
        for rule in model.describe().feature
    ]


@pytest.mark.parametrize("kind", ["two", "many", "squared", "poisson", "survival"])
def test_a_scorecard_gives_points_for_one_column_at_a_time(outcome, score_of, kind):
    X = table(1000)
    model, y = outcome(kind, turning(X), max_terms=8, interactions=0)
    assert set(widths(model.fit(X, y))) == {1}
    first, second = table(50, 1), table(50, 2)
    for name in X:
        swapped = first.assign(**{name: second[name]}), second.assign(**{name: first[name]})
        totals = [score_of(model, one) + score_of(model, other) for one, other in ((first, second), swapped)]
        np.testing.assert_allclose(*totals, atol=1e-9)


def test_what_a_scorecard_cannot_say_brings_in_no_rule_on_noise(outcome):
    for seed in range(3):
        X = table(500, seed)
        model, y = outcome("squared", X.up * X.down + X.free, seed, max_terms=10, interactions=0)
        assert model.fit(X, y).describe().feature.tolist() == ["free"]


def test_interactions_limit_the_rules_on_two_columns(outcome):
    X = table(1500)
    model, y = outcome("squared", 2 * turning(X), max_terms=12, interactions=2)
    assert [width for width in widths(model.fit(X, y)) if width > 1] == [2, 2]


@pytest.mark.parametrize("interactions", [None, 0])
@pytest.mark.parametrize("kind", ["two", "squared", "poisson", "survival"])
def test_constraints_hold_exactly_even_against_the_rows(outcome, score_of, kind, interactions):
    X, others = table(1200), table(60, 1)
    model, y = outcome(kind, turning(X), max_terms=12, interactions=interactions, monotonic_cst=SIGNS)
    model.fit(X.mask(np.random.default_rng(0).random(X.shape) < 0.03), y)
    others.loc[:9, "free"], others.loc[5:14, "ward"], others.loc[15:30, "free"] = np.nan, "new", [-99, 99] * 8
    rows = others.loc[others.index.repeat(len(GRID))]
    for name, sign in SIGNS.items():
        scores = score_of(model, rows.assign(**{name: np.tile(GRID, 60)})).reshape(60, -1)
        assert (sign * np.diff(scores) >= 0).all() and np.ptp(scores, axis=1).max() > 0.3


def test_right_constraints_cost_no_accuracy(outcome, score_of):
    def steady(X):
        return np.maximum(X.up, 0) * (1.1 + X.free / 2) - np.tanh(2 * X.down) * (1 + (X.ward == "a")) / 2

    errors, new = np.zeros(2), table(3000, 99)
    for seed, kind in enumerate(["two", "squared"] * 2):
        X = table(1000, seed)
        for place, signs in enumerate([None, SIGNS]):
            model, y = outcome(kind, steady(X), seed, max_terms=10, monotonic_cst=signs)
            errors[place] += np.mean((score_of(model.fit(X, y), new) - steady(new)) ** 2)
    assert errors[1] < 1.05 * errors[0]


def test_a_wrong_constraint_leaves_the_column_out(outcome):
    X = table(500)
    model, y = outcome("squared", X.up + X.free, max_terms=5, monotonic_cst={"up": -1})
    assert model.fit(X, y).describe().feature.tolist() == ["free"]


@pytest.mark.parametrize(
    ("signs", "classes", "words"),
    [({"ward": 1}, 2, "categories"), ({"height": 1}, 2, "no column 'height'"), ({"up": 1}, 3, "two classes")],
)
def test_constraints_that_mean_nothing(signs, classes, words):
    with pytest.raises(InputError, match=words):
        SupportFeatureClassifier(max_terms=3, monotonic_cst=signs).fit(table(60), np.arange(60) % classes)


def dated(rows=2000):
    """Four years of rows, the years since the first, and which rows are of the last year."""
    years = np.arange(rows) * 4 / rows
    sold = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.rint(years * 365), "D")
    return table(rows).assign(sold=sold), years, years >= 3


@pytest.mark.parametrize("kind", ["two", "squared", "poisson", "survival"])
def test_a_trend_goes_on_into_later_rows(outcome, score_of, kind):
    X, years, is_later = dated(4000)
    truth = 0.8 * (years - 2) + (X.ward == "a")
    model, y = outcome(kind, truth, max_terms=5, time_column="sold")
    errors = score_of(model.fit(X[~is_later], y[~is_later]), X) - truth
    assert abs(errors[is_later].mean() - errors[~is_later].mean()) < 0.25


def test_a_rule_that_has_stopped_holding_is_left_out(outcome):
    X, years, _ = dated()
    model, y = outcome(
        "squared", 2 * (X.ward == "a") + 2 * (X.up > 0) * (years < 2), max_terms=2, time_column="sold"
    )
    new = table(500, 1).assign(sold=pd.Timestamp("2024-03-01"))
    assert np.abs(model.fit(X, y).predict(new) - 2 * (new.ward == "a")).mean() < 0.2


def test_noise_gives_no_trend():
    X = dated(800)[0]
    for seed in range(3):
        y = np.random.default_rng(seed + 1).normal(size=800)
        assert SupportFeatureRegressor(max_terms=5, time_column="sold").fit(X, y).describe().empty


def test_a_recent_change_is_kept_but_not_carried_on(outcome):
    X, years, _ = dated()
    model, y = outcome("squared", 6 * (years - 3.5).clip(0), max_terms=3, time_column="sold")
    new = table(100, 1).assign(sold=pd.Timestamp("2026-01-01"))
    assert model.fit(X, y).predict(new).mean() == pytest.approx(3, abs=0.6)
