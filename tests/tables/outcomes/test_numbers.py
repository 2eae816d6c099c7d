"""The default regressor on lines, skewed sums and wild targets; its floor; and its intervals."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import featlift
from featlift import InputError, SupportFeatureRegressor


@pytest.mark.parametrize("noise", [0, 10])
def test_a_straight_line_goes_on_past_the_training_range(noise):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 100, (600, 3))
    model = SupportFeatureRegressor().fit(X, 3 * X[:, 0] - 500 + noise * rng.normal(size=600))
    rows = np.array([[-100, 50, 50], [150, 50, 50], [1000, 50, 50]])
    np.testing.assert_allclose(model.predict(rows) + 500, 3 * rows[:, 0], rtol=0.05)


def test_a_curve_that_has_levelled_off_and_a_column_of_noise_do_not_go_on():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 100, (800, 2))
    model = SupportFeatureRegressor().fit(X, np.minimum(X[:, 0], 40) + rng.normal(size=800))
    np.testing.assert_allclose(model.predict([[300, 50], [70, 5000]]), 40, atol=3)


@pytest.mark.parametrize("spread", [1, 2])
def test_an_exact_sum_of_skewed_columns_is_learned(spread):
    X = np.random.default_rng(0).lognormal(0, spread, (1600, 5))
    assert (
        SupportFeatureRegressor().fit(X[:600], X[:600].sum(axis=1)).score(X[600:], X[600:].sum(axis=1))
        > 0.999
    )


@pytest.mark.parametrize("wild", [25, 1e3, -1e6, 1e300])
@pytest.mark.parametrize("count", [1, 4])
def test_wild_targets_do_not_spoil_the_other_predictions(wild, count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 4))
    truth = 2 * X[:, 0] + np.sin(X[:, 1])
    y = np.append(np.full(count, wild), truth[count:600] + 0.05 * rng.normal(size=600 - count))
    assert SupportFeatureRegressor().fit(X[:600], y).score(X[600:], truth[600:]) > 0.99


@pytest.mark.parametrize("settings", [{}, {"interactions": 0}, {"max_terms": 5}])
@pytest.mark.parametrize(("cause", "effect"), [("town", 20), ("town", 500), ("dose", 20)])
def test_a_few_far_targets_that_share_a_cause_are_not_wild(cause, effect, settings):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1500, 3)), columns=["age", "dose", "noise"])
    X["town"] = [f"town {code}" for code in np.where(np.arange(1500) < 12, 70, np.arange(1500) % 20)]
    is_hit = X.town == "town 70" if cause == "town" else X.dose >= np.sort(X.dose)[-12]
    y = 15 + X.age + effect * is_hit + rng.normal(size=1500) / 10
    misses = y - SupportFeatureRegressor(**settings).fit(X, y).predict(X)
    assert abs(misses[is_hit].mean()) < effect / 2 and misses[~is_hit].abs().median() < 0.3


def test_a_heavy_tail_keeps_its_mean():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = np.exp(X[:, 0] / 2 + 1.5 * rng.normal(size=3000))
    assert SupportFeatureRegressor().fit(X, y).predict(X).mean() == pytest.approx(y.mean(), rel=0.05)


@pytest.mark.parametrize("max_terms", [None, 3])
def test_costs_are_never_negative_and_the_floor_is_a_reason_of_its_own(max_terms, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 2)), columns=["a", "b"])
    y = np.maximum(X.a + X.b + rng.normal(size=800) / 4, 0)
    featlift.save(SupportFeatureRegressor(max_terms).fit(X, y), tmp_path / "model")
    model, rows = featlift.load(tmp_path / "model"), 3 * X
    predictions, explanation = model.predict(rows), model.explain(rows)
    assert predictions.min() == 0 and model.predict_interval(rows).min() == 0
    assert explanation.names[-1] == "floor at 0" and not explanation.values[predictions > 0, -1].any()
    np.testing.assert_allclose(
        explanation.values.sum(axis=1) + explanation.base_values, predictions, atol=1e-4
    )
    assert SupportFeatureRegressor(max_terms).fit(X, y - 1).predict(rows).min() < 0


def coverage(bounds, y):
    return ((bounds[:, 0] <= y) & (y <= bounds[:, 1])).mean()


@pytest.mark.parametrize("noisy", ["with the mean", "with a column"])
def test_intervals_hold_their_share_and_are_wider_where_the_outcome_is_noisier(noisy):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (8000, 3))
    driver = X[:, 0 if noisy == "with the mean" else 1]
    y = 20 * X[:, 0] + (0.2 + 2 * driver) * rng.standard_t(5, 8000)
    model, rows, y, driver = (
        SupportFeatureRegressor().fit(X[:2000], y[:2000]),
        X[2000:],
        y[2000:],
        driver[2000:],
    )
    for level in (0.5, 0.9, 0.99):
        assert coverage(model.predict_interval(rows, level), y) == pytest.approx(level, abs=0.025)
    bounds = model.predict_interval(rows)
    quiet, loud = driver < 1 / 3, driver > 2 / 3
    assert min(coverage(bounds[part], y[part]) for part in (quiet, loud)) > 0.85
    assert np.diff(bounds[loud]).mean() > 2 * np.diff(bounds[quiet]).mean()


def test_intervals_with_groups_hold_for_new_groups():
    rng, sites = np.random.default_rng(0), np.repeat(np.arange(400), 8)
    X = rng.normal(size=(400, 3))[sites] + rng.normal(size=(3200, 3)) / 50
    y = X[:, 0] + rng.normal(size=400)[sites] + rng.normal(size=3200) / 10
    model = SupportFeatureRegressor().fit(X[:1200], y[:1200], groups=sites[:1200])
    assert coverage(model.predict_interval(X[1200:]), y[1200:]) > 0.85


@pytest.mark.parametrize("level", [0, 1, 90, "0.9"])
def test_a_level_that_is_no_share_is_refused(level):
    X = np.arange(30.0)[:, None]
    with pytest.raises(InputError, match="between 0 and 1"):
        SupportFeatureRegressor().fit(X, np.sin(X[:, 0])).predict_interval(X, level)


def test_a_streamed_table_is_refined_from_its_line():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(62_000, 4))
    truth = 3 * X[:, 0] + np.sin(2 * X[:, 1]) * X[:, 2]
    model = SupportFeatureRegressor(memory="45MB").fit(X[2000:], truth[2000:] + rng.normal(size=60_000))
    assert r2_score(truth[:2000], model.predict(X[:2000])) > 0.995
