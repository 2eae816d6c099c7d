"""`evaluate` on whole models: what it splits, what it says, and what it refuses."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import featlift
from featlift import InputError, InputWarning, SupportFeatureClassifier, SupportFeatureRegressor, evaluate

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::featlift.InputWarning")


def strict(result):
    found = result.to_dict()
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    return found


def test_a_model_that_only_remembers_scores_at_chance_once_groups_are_left_out():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(100), 4)
    X = rng.normal(size=(100, 5))[groups] + rng.normal(size=(400, 5)) / 100
    y = rng.integers(0, 2, 100)[groups]
    assert evaluate(KNeighborsClassifier(1), X, y).own["accuracy"].value > 0.95
    grouped = evaluate(KNeighborsClassifier(1), X, y, groups=groups)
    assert grouped.own["accuracy"].value < 0.65
    assert grouped.n_units == 100
    assert grouped.verdict[0].startswith("These data do not show")


def test_a_column_of_people_marks_the_groups_and_is_warned_of_once():
    rng, who = np.random.default_rng(0), np.arange(240) % 80
    X = pd.DataFrame({"patient": [f"Zq{number}" for number in who], "x": rng.normal(size=80)[who]})
    with pytest.warns(InputWarning) as heard:
        result = evaluate(SupportFeatureClassifier(), X.assign(z=rng.normal(size=240)), who % 2)
    assert [str(warning.message) for warning in heard] == result.warnings
    assert len(heard) == 1
    assert "whole groups" in result.method
    assert "Zq" not in json.dumps(strict(result))


def test_a_column_that_gives_the_outcome_away_is_named():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    with pytest.warns(InputWarning, match="'b' gives the outcome away"):
        assert "Warning: By itself, 'b'" in str(evaluate(LogisticRegression(), X, X.b > 0))


def test_a_class_of_one_row_keeps_its_column_and_a_finite_loss():
    y = np.array(["a"] * 10 + ["b"] + ["c"] * 10)
    with pytest.warns(InputWarning):
        answers = evaluate(KNeighborsClassifier(3), (y == "c")[:, None], y).answers
    assert list(answers.prediction) == ["a"] * 11 + ["c"] * 10
    assert 0 < answers.probability_b[10] < 0.05


@pytest.mark.parametrize(("rare", "common"), [("yes", "no"), ("fraud", "ok")])
def test_a_rare_class_is_the_one_to_detect_and_accuracy_comes_last(rare, common):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    y = np.where(rng.random(2000) < expit(X[:, 0] - 4), rare, common)
    result = evaluate(LogisticRegression(), X, y)
    keys = list(result.own)
    assert (result.positive, keys[0], keys[-1]) == (rare, "average_precision", "accuracy")
    assert str(result).index("Brier") < str(result).index("accuracy")
    assert list(result.calibration.cases) == [200] * 10
    assert (result.thresholds.threshold <= 0.05).sum() >= 4
    assert evaluate(LogisticRegression(), X, y, threshold=0.5).positive == max(rare, common)


def test_the_linear_model_is_said_to_win_when_it_does_and_only_then():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 6))
    straight = evaluate(KNeighborsClassifier(15), X, X.sum(axis=1) + rng.normal(size=400) > 0)
    assert straight.winner == "linear"
    assert "The linear model wins: its log loss" in str(straight)
    crossed = evaluate(SupportFeatureClassifier(), X, X[:, 0] * X[:, 1] > 0)
    assert crossed.winner == "featlift"
    assert "linear model wins" not in str(crossed)


def test_a_held_out_test_scores_the_model_as_it_is_and_may_have_one_class():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    y = (X.a + rng.normal(size=300) > 0) * 1
    model = SupportFeatureClassifier().fit(X[:200], y[:200])
    result = evaluate(model, X[200:].assign(more="?").iloc[:, ::-1], y[200:].astype(str), held_out=True)
    np.testing.assert_array_equal(result.answers.probability_1, model.predict_proba(X[200:])[:, 1])
    assert "linear model is cross-validated on these cases" in str(result)
    alike = strict(evaluate(model, X[y == 0], y[y == 0], held_out=True))
    assert (alike["auc"], alike["accuracy"]) == (None, pytest.approx(model.score(X[y == 0], y[y == 0])))
    assert strict(evaluate(model, X[:1], y[:1], held_out=True))["intervals"]["accuracy"] == [None, None]


def test_counts_are_scored_over_their_exposure_with_the_coverage_of_their_intervals():
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(600, 2)), rng.uniform(1, 9, 600)
    y = rng.poisson(years * np.exp(1 + X[:, 0] / 2))
    found = strict(evaluate(SupportFeatureRegressor(loss="poisson"), X, y, exposure=years))
    for own in (found, found["baselines"]["linear"]):
        assert (own["deviance"], own["observed_over_expected"]) == pytest.approx((1, 1), abs=0.15)
    assert found["coverage"] == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("effect", [0, 1])
def test_survival_finds_a_planted_hazard_and_nothing_in_noise(effect):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    times = rng.exponential(np.exp(-effect * X[:, 0]))
    y = pd.DataFrame({"time": times.clip(0, 2), "event": times < 2})
    result = evaluate(featlift.SupportFeatureSurvival(), X, y)
    assert list(strict(result)["baselines"]) == ["linear", "Kaplan-Meier"]
    for name in ("featlift", "linear"):
        assert result.measures[name]["concordance"].value == pytest.approx(0.72 if effect else 0.5, abs=0.05)
    assert ("do not show" in str(result)) == (not effect)


def test_epochs_are_scored_by_their_events_names():
    mne = pytest.importorskip("mne")
    rng, codes = np.random.default_rng(0), np.arange(60) % 2 + 1
    values = rng.normal(size=(60, 2, 32)) + (codes == 2)[:, None, None] * np.hanning(32)
    events = np.column_stack([np.arange(60), np.zeros(60, int), codes])
    epochs = mne.EpochsArray(
        values, mne.create_info(2, 64.0, "eeg"), events, event_id={"rest": 1, "tone": 2}, verbose=False
    )
    result = evaluate(featlift.SignalClassifier(), epochs, by=np.arange(60) < 30)
    assert (list(result.shares), list(result.subgroups)) == (["rest", "tone"], ["False", "True"])
    assert min(result.measures[name]["auc"].value for name in ("featlift", "linear")) > 0.95
    model = featlift.SignalClassifier().fit(epochs[:30])
    held_out = evaluate(model, epochs[30:], held_out=True, positive=1)
    assert (held_out.positive, held_out.own["accuracy"].value) == (
        "rest",
        pytest.approx(model.score(epochs[30:])),
    )


def test_subgroups_show_where_a_model_fails_and_name_no_small_one():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=400), "age": rng.uniform(20, 80, 400)})
    site = pd.Series(["Zq", "Zq", *["east", "west"] * 194, *[None] * 10], name="site")
    y = np.where(site == "west", rng.normal(size=400), X.x) > 0
    model = make_pipeline(StandardScaler(), LogisticRegression())
    result = evaluate(model, X, y, by=site, sample_weight=rng.uniform(1, 2, 400))
    found = strict(result)["subgroups"]
    assert {label: own["rows"] for label, own in found.items()} == {
        "east": 194,
        "west": 194,
        "(missing)": 10,
        "(others)": 2,
    }
    assert found["east"]["auc"] > 0.95 > 0.65 > found["west"]["auc"]
    by_age = evaluate(model, X, y, by="age").subgroups
    assert [own.n_cases for own in by_age.values()] == pytest.approx([100] * 4, abs=2)
    days = pd.date_range("2024-01-01", periods=400)
    assert list(evaluate(model, X, y, by=days).subgroups)[::4] == ["2024Q1", "2025Q1"]


def test_names_stay_text_in_a_terminal_and_in_a_notebook():
    X = np.random.default_rng(0).normal(size=(100, 2))
    result = evaluate(LogisticRegression(), X, np.where(X.sum(axis=1) > 0, "<script>\x1b[2J", "0"))
    assert "\x1b" not in str(result)
    assert "&lt;script&gt;" in result._repr_html_()
    assert "<script>" not in result._repr_html_()


@pytest.mark.parametrize(
    ("model", "y", "settings", "cause"),
    [
        (LinearSVC(), "aaabbb", {}, "gives probabilities"),
        (SupportFeatureClassifier, "aaabbb", {}, "no estimator"),
        (SupportFeatureClassifier(), "aaaaab", {}, "only the class 'a'"),
        (SupportFeatureClassifier(), "aaabb", {}, "must match"),
        (SupportFeatureClassifier(), "aaabbb", {"groups": [1] * 6}, "one group"),
        (SupportFeatureClassifier(), "aaabbb", {"by": "site"}, "no column 'site'"),
        (SupportFeatureClassifier(), "aaabbb", {"positive": "c"}, "not among the classes"),
        (SupportFeatureRegressor(), range(6), {"threshold": 0.5}, "is for classes"),
        (SupportFeatureRegressor(), range(6), {"exposure": 2}, "log link"),
        (SupportFeatureRegressor(loss="poisson"), [1, 1, 1, 1, -1, 1], {}, "row 4 is negative"),
        (SupportFeatureRegressor(loss="poisson"), [0, 0, 0, 0, 0, 1], {}, "only zeros"),
    ],
)
def test_bad_input_gets_a_message(model, y, settings, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(model, np.eye(6), list(y), **settings)
