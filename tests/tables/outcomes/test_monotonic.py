"""Monotonic constraints on the default model."""

import numpy as np
import pandas as pd
import pytest

from featlift import InputError, SupportFeatureClassifier, SupportFeatureRegressor, SupportFeatureSurvival

CONSTRAINTS = {"up": 1, "down": -1}


def table(n, seed=0):
    """Wiggles tempt a model to break the constraints."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=["up", "down", "free"])
    X["kind"] = rng.choice(list("abc"), n)
    score = X.up / 2 + np.sin(3 * X.up) - X.down * (X.kind == "a") + X.down * X.free / 2 + X.free**2 / 2
    X.loc[::10, "up"] = np.nan
    return X, score.to_numpy(), rng


def assert_monotonic(model, X):
    grid = np.concatenate([[-1e4, -50], np.linspace(-5, 5, 60), [50, 1e4]])
    for column, sign in CONSTRAINTS.items():
        rows = X.loc[X.index[:12].repeat(len(grid))].assign(**{column: np.tile(grid, 12)})
        scores = getattr(model, "decision_function", model.predict)(rows).reshape(12, -1)
        assert (sign * np.diff(scores)).min() >= 0 and np.ptp(scores, axis=1).max() > 0


@pytest.mark.filterwarnings("ignore::featlift.InputWarning")
@pytest.mark.parametrize("n_rows", [12, 900])
@pytest.mark.parametrize("outcome", ["classes", "numbers", "counts", "survival"])
def test_constraints_hold_exactly_also_past_the_training_range(outcome, n_rows):
    X, score, rng = table(n_rows)
    score = score if n_rows > 20 else (X.up.fillna(0) - X.down).to_numpy()
    estimator, y = {
        "classes": (SupportFeatureClassifier(), score > np.median(score)),
        "numbers": (SupportFeatureRegressor(), score),
        "counts": (SupportFeatureRegressor(loss="poisson"), rng.poisson(np.exp(score / 2 + 1))),
        "survival": (SupportFeatureSurvival(), pd.DataFrame({"time": np.exp(-score), "event": True})),
    }[outcome]
    assert_monotonic(estimator.set_params(monotonic_cst=CONSTRAINTS).fit(X, y), X)


@pytest.mark.filterwarnings("ignore::featlift.InputWarning")
def test_constraints_survive_the_pass_over_all_rows():
    X, score, _ = table(30_000)
    assert_monotonic(SupportFeatureRegressor(monotonic_cst=[1, -1, 0, 0], memory="45MB").fit(X, score), X)


@pytest.mark.parametrize(
    ("constraints", "n_classes", "message"),
    [
        ({"upp": 1}, 2, "no column 'upp'"),
        ({"kind": 1}, 2, "holds categories"),
        ({"up": 2}, 2, "must be 1, -1 or 0"),
        ([1, 0], 2, "list of 4"),
        ({"up": 1}, 3, "two classes"),
    ],
)
def test_an_impossible_constraint_is_refused(constraints, n_classes, message):
    with pytest.raises(InputError, match=message):
        SupportFeatureClassifier(monotonic_cst=constraints).fit(table(30)[0], np.arange(30) % n_classes)


def test_right_constraints_cost_the_default_model_no_accuracy():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (6000, 5))
    truth = np.tanh(X[:, 0]) + np.maximum(X[:, 1], 0) * (1 + np.tanh(X[:, 2])) + np.sin(2 * X[:, 3])
    y = truth + rng.normal(size=6000)
    free, held = (SupportFeatureRegressor(monotonic_cst=signs) for signs in (None, [1, 1, 1, 0, 0]))
    errors = [np.std(one.fit(X[:3000], y[:3000]).predict(X[3000:]) - truth[3000:]) for one in (free, held)]
    assert errors[1] < errors[0]
    explanation = held.explain(X[:5])
    np.testing.assert_allclose(
        explanation.values.sum(axis=1) + explanation.base_values, held.predict(X[:5]), atol=1e-4
    )
    assert "rises" in held.summary()
