import numpy as np
import pandas as pd
import pytest

from featlift import InputError, SupportFeatureClassifier, SupportFeatureRegressor

pytestmark = pytest.mark.filterwarnings("ignore::featlift.InputWarning")

GRID = np.union1d(np.linspace(-3, 3, 301), [-1e6, -50, 50, 1e6])


def table(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, 4)), columns=["up", "down", "free", "noise"])
    X["ward"] = rng.choice(list("abc"), rows)
    return X


def turning(X):
    """It turns back in both constrained columns, alone and in pairs."""
    return X.up / 2 + np.sin(3 * X.up) + X.up * X.free / 2 - X.down * (X.ward == "a") + X.up * X.down / 2


def steady(X):
    return np.maximum(X.up, 0) * (1.1 + X.free / 2) - np.tanh(2 * X.down) * (1 + (X.ward == "a")) / 2


@pytest.mark.parametrize("interactions", [0, 4])
@pytest.mark.parametrize("kind", ["two", "squared", "poisson", "survival"])
def test_constraints_hold_exactly_even_against_the_rows(outcome, score_of, kind, interactions):
    X = table(1500, 0)
    model, y = outcome(kind, turning(X), interactions=interactions, monotonic_cst={"up": 1, "down": -1})
    model.fit(X.mask(np.random.default_rng(0).random(X.shape) < 0.03), y)
    assert len(model.pairs_) >= interactions // 2
    others = table(60, 1)
    others.loc[:9, "free"], others.loc[5:14, "ward"], others.loc[15:20, "free"] = np.nan, "new", 99
    rows = others.loc[others.index.repeat(len(GRID))]
    for name, sign in model.monotonic_cst.items():
        scores = score_of(model, rows.assign(**{name: np.tile(GRID, 60)})).reshape(60, -1)
        assert (sign * np.diff(scores) >= 0).all() and np.ptp(scores, axis=1).max() > 0.3
        curve = model.effect_curve(name).effect
        assert (sign * np.diff(curve[curve.index.notna()]) >= 0).all()


@pytest.mark.parametrize("kind", ["two", "squared"])
def test_right_constraints_cost_no_accuracy(outcome, score_of, kind):
    errors, new = np.zeros(2), table(3000, 99)
    for seed in range(4):
        X = table(1000, seed)
        for place, signs in enumerate([None, {"up": 1, "down": -1}]):
            model, y = outcome(kind, steady(X), seed, interactions=3, monotonic_cst=signs)
            errors[place] += np.mean((score_of(model.fit(X, y), new) - steady(new)) ** 2)
    assert errors[1] <= errors[0]


def test_a_wrong_constraint_leaves_the_column_flat():
    X = table(500, 0)
    model = SupportFeatureRegressor(interactions=0, monotonic_cst={"up": -1}).fit(X, X.up + X.free)
    assert np.ptp(model.effect_curve("up").effect) < 0.02 and np.ptp(model.effect_curve("free").effect) > 3.5


def test_a_constrained_date_has_no_cycles():
    when = pd.DataFrame({"sold": pd.date_range("2020-01-01", periods=900)})
    y = np.arange(900) / 300 + (when.sold.dt.day_of_week > 4)
    model = SupportFeatureRegressor(interactions=2, monotonic_cst={"sold": 1}).fit(when, y)
    assert (np.diff(model.predict(when)) >= 0).all() and model.score(when, y) > 0.7


@pytest.mark.parametrize(
    ("signs", "classes", "words"),
    [({"ward": 1}, 2, "categories"), ({"height": 1}, 2, "no column 'height'"), ({"up": 1}, 3, "two classes")],
)
def test_constraints_that_mean_nothing(signs, classes, words):
    with pytest.raises(InputError, match=words):
        SupportFeatureClassifier(interactions=1, monotonic_cst=signs).fit(
            table(60, 0), np.arange(60) % classes
        )


def test_a_constrained_default_carries_a_line_on_once():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 10, (1000, 2))
    y = 3 * X[:, 0] + 3 * np.sin(X[:, 1]) + rng.normal(size=1000)
    near, far = SupportFeatureRegressor(monotonic_cst=[1, 0]).fit(X, y).predict([[12, 5], [22, 5]])
    assert (far - near) / 10 == pytest.approx(3, rel=0.1)
