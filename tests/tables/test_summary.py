"""The summary tells what the whole model does with each column."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import featlift
from featlift import SupportFeatureClassifier, SupportFeatureRegressor, SupportFeatureSurvival
from featlift.tables.families.kernels.block import KernelBlock
from featlift.tables.summary.columns import column_effects

SETTINGS = pytest.mark.parametrize("interactions", [None, 2], ids=["default", "curves"])


def crashes(rows=4000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"seatbelt": rng.choice(["belted", "none"], rows), "speed": rng.uniform(0, 100, rows)})
    X["age"], X["weight"], X["noise"] = rng.uniform(-1, 1, (3, rows))
    score = np.log(3.3) * (X.seatbelt == "none") + (X.speed - 50) / 30 - X.weight + 1.5 * X.age**2
    return X, score.to_numpy(), rng


def size_in(summary, column):
    """The number that the text gives as a column's size."""
    line = next(line for line in summary.splitlines() if f"  {column}: " in line)
    return float(line.split()[1].replace(",", ""))


@SETTINGS
def test_the_odds_ratio_is_the_whole_model_s(interactions):
    X, score, rng = crashes()
    model = SupportFeatureClassifier(interactions=interactions).fit(X, score + rng.logistic(size=len(X)) > 1)
    belted, none = (model.decision_function(X.assign(seatbelt=own)).mean() for own in ("belted", "none"))
    summary, frame = model.summary(), column_effects(model.model_)
    assert "odds ratio" in summary and "seatbelt: none against belted" in summary
    assert size_in(summary, "seatbelt") == pytest.approx(np.exp(none - belted), rel=0.03)
    assert size_in(summary, "seatbelt") == pytest.approx(3.3, rel=0.2)
    assert frame.direction[:4].to_dict() == {
        "speed": "rises",
        "seatbelt": "differs",
        "weight": "falls",
        "age": "dips",
    }
    assert frame.index[0] == "speed" and frame.importance.get("noise", 0) < 0.12
    assert frame.attrs["interactions"] < 0.05 and size_in(summary, "weight") < 0.25


@pytest.mark.parametrize("name", ["hazard ratio", "rate ratio", "difference"])
def test_sizes_are_in_the_outcome_s_own_terms(name):
    X, score, rng = crashes(2000)
    times = rng.exponential(np.exp(-score))
    model, y, expected = {
        "hazard ratio": (SupportFeatureSurvival(), pd.DataFrame({"time": times, "event": times < 9}), 3.3),
        "rate ratio": (SupportFeatureRegressor(loss="poisson"), rng.poisson(np.exp(score)), 3.3),
        "difference": (SupportFeatureRegressor(), 1e6 * (score + rng.normal(size=2000) / 4), 1.194e6),
    }[name]
    summary = model.fit(X, y).summary()
    assert name in summary.splitlines()[1] and "e+" not in summary
    assert size_in(summary, "seatbelt") == pytest.approx(expected, rel=0.12)


@SETTINGS
def test_columns_that_act_only_together_still_lead(interactions):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (2000, 5)), columns=list("abcde"))
    y = 3 * X.a * X.b + X.c + rng.normal(size=2000) / 10
    model = SupportFeatureRegressor(interactions=interactions).fit(X, y)
    frame = column_effects(model.model_)
    assert set(frame.index[:2]) == {"a", "b"} and (frame.direction[:2] == "depends").all()
    np.testing.assert_allclose(frame.importance[:3], [1, 1, 3**-0.5], atol=0.1)
    assert frame.interactions["c"] < 0.05
    assert int(re.search(r"make (\d+)%", model.summary())[1]) == pytest.approx(75, abs=4)


def test_sizes_hold_on_real_rows_where_columns_go_together():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2)) @ rng.normal(size=(2, 20)) + rng.normal(size=(600, 20)) / 3
    model = SupportFeatureRegressor(families="kernels").fit(X, np.sin(X[:, 0]) + np.cos(X[:, 1]))
    for name, row in column_effects(model.model_, 2).iterrows():
        high, low = (
            np.where(np.arange(20) == int(name[1:]), float(row[end]), X) for end in ("value", "reference")
        )
        assert row["size"] == pytest.approx((model.predict(high) - model.predict(low)).mean(), rel=0.1)


def test_a_window_on_a_sum_counts_for_its_columns():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (2000, 3)), columns=list("abc"))
    model = SupportFeatureClassifier(families="clusters").fit(X, X.a + X.b + rng.logistic(size=2000) / 3 > 0)
    frame = column_effects(model.model_)
    for name in "ab":
        value, reference = (X.assign(**{name: float(frame[own][name])}) for own in ("value", "reference"))
        real = (model.decision_function(value) - model.decision_function(reference)).mean()
        assert frame["size"][name] == pytest.approx(real, rel=0.1) and real > 3


@SETTINGS
def test_gaps_cycles_and_rare_categories_are_not_lost(interactions):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"lab": rng.normal(size=4000), "rare": np.where(np.arange(4000) < 10, "yes", "no")})
    X["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 3000, 4000), "D")
    X.loc[::4, "lab"] = np.nan
    y = 2 * X.lab.isna() + 5 * (X.rare == "yes") + (X.seen.dt.day_of_week == 6) + rng.normal(size=4000) / 4
    frame = column_effects(SupportFeatureRegressor(interactions=interactions).fit(X, y).model_)
    assert frame.value[:3].to_dict() == {"lab": "missing", "weekday of seen": "Sunday", "rare": "yes"}
    np.testing.assert_allclose(frame["size"][:3], [2, 1, 5], rtol=0.15)
    assert frame.attrs["interactions"] < 0.03


@SETTINGS
def test_of_many_classes_the_two_that_a_column_parts_are_named(interactions):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 1, (3000, 3)), columns=list("xyz"))
    logits = rng.gumbel(size=(3000, 5)) + np.outer(X.x - 0.5, [0, 3, 0, -2, 0])
    model = SupportFeatureClassifier(interactions=interactions).fit(
        X, np.array(list("abcde"))[logits.argmax(axis=1)]
    )
    first = column_effects(model.model_).iloc[0]
    assert (first.name, first["class"], first.rival, first.direction) == ("x", "b", "d", "rises")
    assert first["size"] == pytest.approx(5, rel=0.25) and "for b over d" in model.summary()


@SETTINGS
def test_noise_shows_no_effect(interactions):
    for rng in map(np.random.default_rng, range(4)):
        model = SupportFeatureClassifier(interactions=interactions).fit(
            rng.normal(size=(1000, 6)), rng.random(1000) < 0.3
        )
        frame = column_effects(model.model_)
        assert (frame.importance < 0.12).all() and frame.empty == ("No column" in model.summary())


@pytest.mark.parametrize("name", ["", "_boxes", "_projections", "_clusters", "_lookups", "_number"])
def test_a_model_of_format_1_agrees_with_its_effect_curves(name):
    model = featlift.load(Path(__file__).parents[1] / "golden" / "format1" / f"table{name}.featlift")
    fitted = model.model_
    background = fitted.encoder.background
    for block in (block for block in fitted.blocks if not isinstance(block, KernelBlock)):
        one_by_one = np.stack(
            [block.effect(j, own, fitted.encoder) for j, own in enumerate(background.T)], axis=1
        )
        assert (block.effects(background, fitted.encoder) - one_by_one).std(axis=0).max() < 1e-4
    assert f"  {column_effects(fitted).index[0]}: " in model.summary().splitlines()[2]


def test_thousands_of_columns_give_a_short_summary():
    X = np.random.default_rng(0).normal(size=(100, 3000))
    X[:50, 77] += 4
    lines = SupportFeatureClassifier().fit(X, np.arange(100) < 50).summary().splitlines()
    assert len(lines) < 30 and "rises  x77: " in lines[2]


def test_names_stay_text():
    X = pd.DataFrame({"<b>\x1b[2J": ["<i>", "$a$"] * 50})
    model = SupportFeatureRegressor().fit(X, np.arange(100) % 2 + np.arange(100) / 1000)
    html = model._repr_mimebundle_()["text/html"]
    assert "&lt;i&gt;" in html and "<i>" not in html and "<b>" not in html
    assert "\x1b" not in model.summary() + html and "<b>" in model.summary()
