"""What is planted is found, and nothing is found in noise."""

import numpy as np
import pandas as pd
import pytest

from featlift import SupportFeatureClassifier, SupportFeatureRegressor

KINDS = ["two", "squared", "poisson", "gamma", "tweedie", "survival"]


def root_mean_square(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("kind", KINDS)
def test_planted_curves_and_their_one_pair_are_recovered(planted, shapes, outcome, kind):
    X, score = planted(3000, 0)
    model, y = outcome(kind, score, interactions=5)
    model.fit(X, y)
    assert [set(pair) for pair in model.pairs_] == [{"left", "right"}]
    grid = pd.Series(np.linspace(-1.95, 1.95, 200))
    for name in ("wave", "line", "step"):
        curve = model.effect_curve(name)
        assert root_mean_square(np.interp(grid, curve.index, curve.effect) - shapes[name](grid)) < 0.2
    wards = model.effect_curve("ward").effect
    np.testing.assert_allclose(wards, shapes["ward"](wards.index.to_series()), atol=0.2)
    surface = model.pair_effect("left", "right")
    assert root_mean_square(surface.to_numpy() - 0.6 * np.outer(surface.index, surface.columns)) < 0.35
    importances = model.describe().set_index("feature").importance
    assert importances.filter(regex="noise|shift|curve of (left|right)").pow(2).sum() < 0.15**2


def test_three_classes_have_a_curve_each(planted, outcome):
    X, score = planted(3000, 1)
    model, y = outcome("many", score, interactions=5)
    line = model.fit(X, y).effect_curve("line")
    assert [set(pair) for pair in model.pairs_] == [{"left", "right"}]
    np.testing.assert_allclose(line.b - line.c, -0.75 * line.index, atol=0.4)
    assert (line["low[b]"] < line.b).all() and (line.b < line["high[b]"]).all()


@pytest.mark.parametrize("kind", [*KINDS, "many"])
def test_noise_gives_flat_curves_and_no_pair(planted, outcome, kind):
    found = []
    for seed in range(6):
        model, y = outcome(kind, np.zeros(400), seed, interactions=5)
        found.append(len(model.fit(planted(400, seed)[0], y).describe()))
    assert np.count_nonzero(found) <= 1


def test_a_flat_curve_still_has_a_band(planted):
    model = SupportFeatureRegressor(interactions=0).fit(
        planted(400, 0)[0], np.random.default_rng(5).normal(size=400)
    )
    curve = model.effect_curve("wave")
    assert (curve.effect == 0).all() and (curve.low < 0).all() and 0.05 < curve.high.max() < 0.3


def test_what_one_column_explains_is_in_its_curve():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(0, 2, 4000), "smoker": rng.random(4000) < 0.25})
    X["dose"] += 0.5 * X.smoker
    model = SupportFeatureRegressor(interactions=1).fit(
        X, 4 * X.dose * X.smoker - 9 + rng.normal(size=4000) / 9
    )
    surface = model.pair_effect("dose", "smoker")
    parts = np.where(X.smoker, *(np.interp(X.dose, surface.index, surface[own]) for own in ("True", "False")))
    assert parts.std() > 0.5
    for by in (X.smoker, pd.qcut(X.dose, 5)):
        assert pd.Series(parts).groupby(by, observed=True).mean().abs().max() < 0.06


def test_columns_that_repeat_each_other_are_no_pair():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 1)) + 0.3 * rng.normal(size=(3000, 4))
    y = X[:, 0] ** 2 + np.sin(2 * X[:, 1]) + 0.3 * rng.normal(size=3000)
    assert SupportFeatureRegressor(interactions=5).fit(X, y).pairs_ == []


@pytest.mark.parametrize("most", [0, 2, 10])
def test_interactions_is_a_ceiling(most):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 8))
    model = SupportFeatureRegressor(interactions=most).fit(
        X, (X[:, ::2] * X[:, 1::2]).sum(axis=1) + rng.normal(size=1500)
    )
    assert len(model.pairs_) == min(most, 4)


@pytest.mark.parametrize("kind", ["two", "squared", "poisson"])
def test_bands_cover_nine_in_ten(outcome, kind):
    shapes = [
        lambda x: np.sin(2 * x),
        lambda x: 0.4 * x,
        lambda x: 0.5 * abs(x),
        lambda x: np.tanh(2 * x) / 2,
    ]
    covered = []
    for seed in range(25):
        X = np.random.default_rng(seed).uniform(-2, 2, (600, 4))
        parts = [shape(x) - shape(x).mean() for shape, x in zip(shapes, X.T, strict=True)]
        model, y = outcome(kind, sum(parts), seed, interactions=0)
        model.fit(X, y)
        for place, part in enumerate(parts):
            curve = model.effect_curve(place)
            low, high = (np.interp(X[:, place], curve.index, curve[end]) for end in ("low", "high"))
            covered.append((low <= part) & (part <= high))
    assert 0.85 <= np.mean(covered) <= 0.95


@pytest.mark.parametrize("kind", ["poisson", "survival"])
def test_few_rows_of_very_unequal_risk_keep_their_clear_effects_and_honest_bands(outcome, kind):
    covered, flat = [], []
    for seed in range(15):
        X = np.random.default_rng(seed).normal(size=(300, 7))
        parts = np.column_stack([np.sin(2 * X[:, :2]), X[:, 2] > 0.5, 0.6 * np.maximum(X[:, 3:], 0)])
        parts -= parts.mean(axis=0)
        model, y = outcome(kind, parts.sum(axis=1), seed, interactions=5)
        model.fit(X, y)
        for place, (x, part) in enumerate(zip(X.T, parts.T, strict=True)):
            curve = model.effect_curve(place)
            flat.append(not curve.effect.any())
            low, high = (np.interp(x, curve.index, curve[end]) for end in ("low", "high"))
            covered.append((low <= part) & (part <= high))
    assert np.mean(covered) >= 0.85 and not any(flat)


def test_a_patient_s_visits_are_not_separate_evidence():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(60), 25)
    X = np.column_stack([rng.normal(size=(60, 6))[patients], rng.normal(size=1500)])
    y = rng.normal(size=60)[patients] + 0.3 * X[:, 6] + 0.3 * rng.normal(size=1500)
    model = SupportFeatureRegressor(interactions=3).fit(X, y, groups=patients)
    new = rng.normal(size=(2000, 7))
    assert root_mean_square(model.predict(new) - y.mean() - 0.3 * new[:, 6]) < 0.25
    is_ill = (rng.random(60) < 0.5)[patients]
    chances = SupportFeatureClassifier(interactions=3).fit(X, is_ill, groups=patients).predict_proba(new)
    assert chances[:, 1].std() < 0.1


@pytest.mark.parametrize("effect", [0, 3])
def test_thousands_of_columns(effect):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3000))
    model = SupportFeatureClassifier(interactions=2).fit(X, effect * X[:, 7] + rng.logistic(size=200) > 0)
    found = model.describe()
    assert found.feature[:1].tolist() == ["curve of x7"] * (effect > 0) and len(found) <= effect
    assert (model.effect_curve(8).effect == 0).all()


def test_a_category_of_many_values():
    rng = np.random.default_rng(0)
    shops, effects = rng.integers(0, 400, 6000), rng.normal(size=400)
    X = pd.DataFrame({"shop": pd.Categorical(shops), "other": pd.Categorical(rng.integers(0, 400, 6000))})
    model = SupportFeatureRegressor(interactions=1).fit(X, effects[shops] + rng.normal(size=6000))
    assert root_mean_square(model.predict(X) - effects[shops]) < 0.28  # The shops' own means give 0.26.


def test_a_date_has_a_trend_and_cycles():
    rng = np.random.default_rng(0)
    when = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 24 * 1000, 4000), "h"))
    is_weekend, is_late = when.dt.day_of_week > 4, when.dt.hour > 15
    y = (when - when.min()).dt.days / 500 + is_weekend + 2 * is_weekend * is_late + rng.normal(size=4000) / 2
    model = SupportFeatureRegressor(interactions=2).fit(when.to_frame("sold"), y)
    assert [set(pair) for pair in model.pairs_] == [{"weekday of sold", "hour of sold"}]
    days, trend = model.effect_curve("weekday of sold").effect, model.effect_curve("sold").effect
    assert days["Sunday"] - days["Monday"] == pytest.approx(1 + 2 / 3, abs=0.15)
    assert np.ptp(trend) / np.ptp(trend.index).days == pytest.approx(1 / 500, rel=0.1)


def test_exposure_and_weights():
    rng = np.random.default_rng(0)
    X, years = rng.uniform(-1, 1, (3000, 2)), rng.uniform(0.1, 4, 3000)
    years *= np.exp(X[:, 1])
    claims, is_bad = rng.poisson(years * np.exp(X[:, 0])), np.arange(3000) % 3 == 0
    model = SupportFeatureRegressor(loss="poisson", interactions=1)
    model.fit(X, np.where(is_bad, 9, claims), np.where(is_bad, 1e-4, 1), exposure=years)
    assert root_mean_square(model.decision_function(X) - X[:, 0]) < 0.05


def test_a_line_goes_on_and_a_wave_does_not():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 100, (500, 2))
    model = SupportFeatureRegressor(interactions=0).fit(
        X, 3 * X[:, 0] + 50 * np.sin(X[:, 1] / 10) + rng.normal(size=500)
    )
    assert model.predict([[1000, 0], [150, 0]]) == pytest.approx([3000, 450], rel=0.02)
    assert np.ptp(model.predict([[50, 101], [50, 1000]])) == 0
    assert model.effect_curve(0).attrs["goes_on"] == (True, True)


def test_an_exact_sum_of_skewed_columns_is_exact():
    X = np.random.default_rng(0).lognormal(size=(1000, 4))
    model = SupportFeatureRegressor(interactions=3).fit(X[:600], X[:600].sum(axis=1))
    assert model.score(X[600:], X[600:].sum(axis=1)) > 0.9999 and not model.pairs_


@pytest.mark.parametrize("wild", [12, 60, 1e9])
def test_one_wild_target_does_no_harm(wild):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 3))
    truth = 2 * X[:, 0] + np.sin(X[:, 1])
    y = truth[:600] + 0.1 * rng.normal(size=600)
    clean = SupportFeatureRegressor(interactions=2).fit(X[:600], y).predict(X[600:])
    y[5] = wild
    spoiled = SupportFeatureRegressor(interactions=2).fit(X[:600], y).predict(X[600:])
    assert root_mean_square(spoiled - truth[600:]) < 1.3 * root_mean_square(clean - truth[600:])


def test_intervals_hold_their_share(planted, outcome):
    X, score = planted(4000, 2)
    model, y = outcome("squared", score, interactions=2)
    low, high = model.fit(X[:1000], y[:1000]).predict_interval(X[1000:]).T
    assert 0.87 < np.mean((low <= y[1000:]) & (y[1000:] <= high)) < 0.93


def test_a_table_larger_than_the_sample_of_curvatures(planted, outcome):
    X, score = planted(40_000, 3)
    model, y = outcome("two", score - 4, interactions=2)
    assert root_mean_square(model.fit(X, y).decision_function(X) - score + 4) < 0.2
    assert [set(pair) for pair in model.pairs_] == [{"left", "right"}]
