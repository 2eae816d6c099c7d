"""What the report says."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import featlift
from featlift import InputError, SupportFeatureClassifier, SupportFeatureRegressor


def table(count, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(count, 3)), columns=["age", "dose", "noise"]), rng


@pytest.mark.parametrize("settings", [{}, {"max_terms": 4}, {"interactions": 0}], ids=str)
def test_it_speaks_of_the_positive_class_throughout(reported, settings):
    X, rng = table(400)
    X["ward"] = rng.choice(["east", "west"], 400)
    y = np.where(2 * X.age - X.dose + 2 * (X.ward == "west") + rng.logistic(size=400) > 1, "ill", "well")
    model = SupportFeatureClassifier(**settings).fit(X, y)
    ill, well = (reported(model, X, y, held_out=True, positive=name) for name in ("ill", "well"))
    assert "A higher “age” raises the odds of “ill”" in ill.opening
    assert "A higher “age” lowers the odds of “well”" in well.opening
    assert not re.search("(odds|probability) of “?well|Flagging well", ill.words)
    assert ill.bars("ward")["west"] == -well.bars("ward")["west"] > 0
    assert ill.bars("Cases rated highest")["age"] > 0
    assert re.search(r"probability of “ill” is (9\d|over)", ill.panel("Cases rated highest"))


@pytest.mark.parametrize("settings", [{}, {"interactions": 1}], ids=str)
def test_it_speaks_of_one_of_many_classes_too(reported, settings):
    X, rng = table(400)
    X["ward"] = rng.choice(["east", "west"], 400)
    logits = np.column_stack([3 * X.age, 3 * (X.ward == "west") - X.age, X.dose])
    y = np.array(["a", "b", "c"])[(logits + rng.gumbel(size=(400, 3))).argmax(axis=1)]
    model = SupportFeatureClassifier(**settings).fit(X, y)
    page, curve = reported(model, X, y, held_out=True, positive="b"), model.effect_curve("ward")
    assert "A higher “age” lowers the odds of “b”" in page.opening
    expected = curve.b - (curve.a + curve.c) / 2
    assert page.bars("ward") == pytest.approx(expected.to_dict(), abs=0.1)


def test_a_rare_class_is_not_led_by_accuracy_and_gets_what_a_paper_on_risk_needs(reported):
    X, rng = table(3000)
    y = np.where(rng.random(3000) < expit(X.age + X.dose - 4.8), "default", "paid")
    page = reported(
        SupportFeatureClassifier(interactions=0).fit(X, y), X, y, threshold=0.04, positive="default", by="age"
    )
    assert "average precision" in page.opening
    assert "was right" not in page.opening
    assert re.search("linear model", page.opening)
    wanted = {
        "Precision and recall",
        "Calibration",
        "Decision curve",
        "Flagging default from a probability up",
        "By age",
    }
    assert wanted <= set(page.titles)
    assert "Each dot is about 300 cases" in page.panel("Calibration")
    assert "linear model" in page.panel("Decision curve")
    assert "The answer is default from a probability of 0.04 up" in page.words


def test_a_rule_s_events_are_those_of_the_positive_class(reported):
    X = pd.DataFrame({"ward": np.repeat(["east", "west"], 100)})
    y = np.repeat(["ill", "well", "ill", "well"], [90, 10, 20, 80])
    page = reported(SupportFeatureClassifier(max_terms=1).fit(X, y), X, y, held_out=True, positive="ill")
    assert re.search(
        r"ward is (east|not west) \+\S+ \S+ 100 90 |ward is (west|not east) -\S+ \S+ 100 20 ", page.words
    )
    assert "those of them whose class is ill" in page.words


def test_the_linear_model_is_said_to_win_when_it_does(reported):
    X, rng = table(300)
    y = X.sum(axis=1) + rng.normal(size=300) / 10
    assert "The linear model wins:" in reported(SupportFeatureRegressor(max_terms=1).fit(X, y), X, y).opening


def test_a_column_that_gives_the_label_away_is_the_first_thing_said(reported):
    X, rng = table(200)
    y = pd.Series(rng.random(200) < 0.5, name="ill")
    X["bill"] = y * 100.0
    page = reported(SupportFeatureClassifier(max_terms=2).fit(X, y), X, y)
    assert page.opening.startswith("A model of ill Warning. By itself, 'bill' gives the outcome away.")


def test_a_model_that_only_remembers_its_groups_is_not_praised(reported):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 5)
    X = rng.normal(size=(40, 6))[groups] + rng.normal(size=(200, 6)) / 50
    model = SupportFeatureClassifier().fit(X, groups % 2)
    page = reported(model, X, groups % 2, groups=groups)
    assert model.score(X, groups % 2) > 0.95
    assert "do not show that the model is better" in page.opening
    assert "which may be noise" in page.opening


def test_prices_are_written_out_and_a_rare_category_with_a_large_effect_is_shown(reported):
    X, rng = table(1500)
    X["town"] = [f"town {code}" for code in np.where(np.arange(1500) < 14, 70, np.arange(1500) % 70)]
    y = 1e6 * (3 + X.age / 5 + X.dose / 500 + (X.town == "town 70")) + 1e4 * rng.normal(size=1500)
    page = reported(SupportFeatureRegressor(interactions=0).fit(X, y), X, y, held_out=True, show_rows=True)
    assert not re.search(r"\de[+-]?\d", page.words)
    assert next(iter(page.bars("town").items())) == ("town 70", pytest.approx(1e6, rel=0.1))
    assert "The 12 of its 71 values with the largest effects" in page.panel("town")
    assert "age" in page.titles
    assert "dose" not in page.titles
    assert {"Observed against predicted", "Errors", "Prediction intervals"} <= set(page.titles)


@pytest.mark.parametrize("time_column", [None, "day"])
def test_dated_rows_are_followed_over_time(reported, time_column):
    X, rng = table(400)
    days = rng.integers(0, 720, 400)
    X["day"], y = pd.to_datetime(19_000 + days, unit="D"), X.age * np.where(days < 580, 1, -1)
    page = reported(SupportFeatureRegressor(time_column=time_column).fit(X, y), X, y)
    assert ("clearly worse on later rows" in page.opening) == (time_column is None)
    assert ("predicted from the earlier rows" in page.panel("Over time")) == (time_column is None)


def test_counts_and_survival_have_their_own_pictures(reported):
    X, rng = table(400)
    years = rng.uniform(0.5, 2, 400)
    counts, times = rng.poisson(years * np.exp(X.age)), rng.exponential(np.exp(X.dose))
    model = SupportFeatureRegressor(loss="poisson", max_terms=3).fit(X, counts, exposure=years)
    page = reported(model, X, counts, exposure=years, held_out=True)
    assert "Where the total lies" in page.titles
    assert "share of the exposure" in page.words
    y = pd.DataFrame({"time": times.clip(0, 3), "event": times < 3})
    page = reported(featlift.SupportFeatureSurvival(max_terms=3).fit(X, y), X, y, held_out=True)
    assert "A higher “dose” lowers the hazard" in page.opening
    assert "highest risk" in page.panel("Survival by risk group")
    assert "Still followed" in page.titles


def test_a_planted_rhythm_is_named_and_drawn_and_a_cut_map_says_so(reported):
    rng, y, times = np.random.default_rng(0), np.array(["move", "rest"] * 40), np.arange(128) / 128
    X = rng.normal(size=(80, 14, 128))
    X[y == "rest", 3] += 1.5 * np.sin(2 * np.pi * (20 * times + rng.random((40, 1))))
    model = featlift.SignalClassifier().fit(X, y, sfreq=128)
    page = reported(model, X, y, positive="move")
    low, high = re.search(
        r"Power at ([\d.]+) to ([\d.]+) Hz, on channel 3: lower for move", page.opening
    ).groups()
    assert float(low) <= 20 <= float(high)
    assert "a fit that had not seen it. These are the 12 leading channels of 14." in page.panel("Relevance")
    assert {"frequency (Hz)", "time (ms)"} <= set(re.findall(r"\w+ \(\w+\)", page.words))
    assert "time (s)" not in page.words


def test_in_noise_no_place_is_named(reported):
    X = np.random.default_rng(0).normal(size=(60, 40))
    page = reported(featlift.SignalRegressor().fit(X[:, 1:], X[:, 0]), X[:, 1:], X[:, 0])
    assert re.search("No place, channel or frequency is worth naming|every signal the same", page.opening)


def test_a_small_model_of_signals_of_unequal_length_gets_its_leading_shapes_drawn(reported):
    X, y = featlift.datasets.make_cylinder_bell_funnel(45, 0)
    X = [signal[: 100 + row % 28] for row, signal in enumerate(X)]
    model = featlift.SignalClassifier(max_terms=4).fit(X, y)
    page = reported(model, X, y)
    assert "More of it speaks for" in page.panel(model.shapes(1).feature[0])
    assert "The whole model" in page.words


def test_wrong_arguments_are_refused_and_nothing_is_written(tmp_path):
    X, _ = table(60)
    y = np.where(X.age > 0, "ill", "well")
    model = SupportFeatureClassifier(max_terms=2).fit(X, y)
    for arguments, cause in [
        ((LogisticRegression(), X, y), "own models"),
        ((model, X.iloc[:, 1:], y), "lacks"),
        ((model, X, y[1:]), "must match"),
        ((model, X, np.where(X.age > 0, "ill", "other")), "y holds"),
    ]:
        with pytest.raises(InputError, match=cause):
            featlift.report(*arguments, tmp_path / "page.html")
    assert not list(tmp_path.iterdir())
