"""Counts, survival, later rows and thresholds through the commands."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import featlift
from featlift.cli import training
from featlift.io.formats import source

INPUTS = ["age", "day"]
COUNTS = "--target claims --exposure years --drop weeks --drop status"
SURVIVAL = "--target weeks --event status --drop claims --drop years"


def make_policies(count, seed=0):
    rng = np.random.default_rng(seed)
    age, years = rng.uniform(20, 80, count).round(1), rng.uniform(0.2, 3, count).round(2)
    risk = np.exp((age - 50) / 20)
    weeks = rng.exponential(30 / risk).round(2)
    columns = {
        "age": age,
        "day": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 700, count), "D"),
        "years": years,
        "claims": rng.poisson(risk * years).clip(0, 15),
        "weeks": weeks.clip(0, 50),
        "status": np.where(weeks < 50, "dead", "alive"),
    }
    return pd.DataFrame(columns)


@pytest.fixture
def policies(run):
    frame = make_policies(300)
    frame.to_csv("a.csv", index=False)
    return frame


@pytest.fixture
def in_blocks(monkeypatch):
    monkeypatch.setattr(training, "IN_MEMORY_BYTES", 60_000)
    monkeypatch.setattr(source, "BLOCK_BYTES", 8000)


def test_counts_are_totals_over_the_exposure_that_the_model_remembers(run, policies):
    assert "poisson loss" in run("fit", "a.csv", *COUNTS.split(), "-o", "m").err
    model = featlift.SupportFeatureRegressor(loss="poisson")
    model.fit(policies[INPUTS], policies.claims, exposure=policies.years)
    frame = run("predict", "m", "a.csv", "--interval", 0.8, "--keep", "years").frame()
    assert list(frame) == ["prediction", "low", "high", "years"]
    np.testing.assert_allclose(frame.prediction, model.predict(policies, exposure=policies.years))
    np.testing.assert_allclose(
        frame[["low", "high"]], model.predict_interval(policies, 0.8, exposure=policies.years)
    )

    policies.rename(columns={"years": "term"}).to_csv("b.csv", sep=";", decimal=",", index=False)
    assert "lacks 'years', the exposure" in run("predict", "m", "b.csv", status=2).err
    np.testing.assert_allclose(
        run("predict", "m", "b.csv", "--exposure", "term").frame().prediction, frame.prediction
    )
    np.testing.assert_allclose(
        run("predict", "m", "b.csv", "--exposure", 2).frame().prediction, 2 * model.predict(policies)
    )


def test_survival_gives_the_log_hazard_ratio_and_the_chance_at_each_time(run, policies):
    assert "is 'dead'. Censored: 'alive'" in run("fit", "a.csv", *SURVIVAL.split(), "-o", "m").err
    y = pd.DataFrame({"time": policies.weeks, "event": policies.status == "dead"})
    model = featlift.SupportFeatureSurvival().fit(policies[INPUTS], y)
    frame = run("predict", "m", "a.csv", "--at", 26, "--at", 0.5).frame()
    assert list(frame) == ["prediction", "survival_26", "survival_0.5"]
    np.testing.assert_allclose(frame.prediction, model.predict(policies))
    np.testing.assert_allclose(frame.iloc[:, 1:], model.predict_survival(policies, [26, 0.5]))
    assert "curves stay level" in run("predict", "m", "a.csv", "--at", 99).err


def test_a_trend_goes_on_along_a_time_that_looks_like_an_identifier(run):
    rng, steps = np.random.default_rng(0), np.arange(400)
    frame = pd.DataFrame({"Row ID": steps, "x": rng.normal(size=400), "y": steps / 10 + rng.normal(size=400)})
    frame[:300].to_csv("a.csv", index=False)
    frame[300:].to_csv("later.csv", index=False)
    run("fit", "a.csv", "--target", "y", "--time", "row id", "-o", "m")
    assert featlift.load("m").time_column == "Row ID"
    assert abs(run("predict", "m", "later.csv").frame().prediction.mean() - 35) < 2


def test_the_model_remembers_its_threshold(run, policies):
    run(
        "fit",
        "a.csv",
        "--target",
        "status",
        "--drop",
        "weeks",
        "--positive",
        "alive",
        "--threshold",
        0.1,
        "-o",
        "m",
    )
    frame = run("predict", "m", "a.csv").frame()
    assert frame.probability_alive.between(0.1, 0.5).any()
    assert list(frame.prediction == "alive") == list(frame.probability_alive >= 0.1)
    assert list(run("predict", "m", "a.csv", "--threshold", 0.3).frame().prediction == "alive") == list(
        frame.probability_alive >= 0.3
    )
    assert "needs a --threshold" in run("predict", "m", "a.csv", "--positive", "dead", status=2).err


@pytest.mark.usefixtures("in_blocks")
@pytest.mark.parametrize("options", [COUNTS, SURVIVAL, f"{COUNTS} --time day"])
def test_a_file_in_blocks_gives_the_planted_rate_or_hazard(run, options):
    frame = make_policies(3000)
    frame.to_csv("a.csv", index=False)
    assert "read in blocks" in run("fit", "a.csv", *options.split(), "-o", "m").err
    found = run("predict", "m", "a.csv").frame().prediction
    scores = found if options == SURVIVAL else np.log(found / frame.years)
    assert np.abs(scores - (frame.age - 50) / 20).mean() < 0.12


@pytest.mark.parametrize("count", [40, 3000])
@pytest.mark.usefixtures("in_blocks")
@pytest.mark.parametrize(
    ("options", "column", "value", "cause"),
    [
        (COUNTS, "claims", -1, "is negative"),
        (COUNTS, "years", 0, "not above zero"),
        (COUNTS, "years", "", "has no exposure"),
        ("--target years --loss gamma", "years", 0, "as the gamma loss needs"),
        (SURVIVAL, "weeks", -2, "time is negative"),
        (SURVIVAL, "status", "moved", "could mean the event or its absence"),
    ],
)
def test_a_bad_cell_is_named_by_its_line(run, count, options, column, value, cause):
    frame = make_policies(count).astype(object)
    frame.loc[count - 3, column] = value
    frame.to_csv("a.csv", index=False)
    message = run("fit", "a.csv", *options.split(), "-o", "m", status=2).err.splitlines()[-1]
    assert f"a.csv: Column {column!r}, line {count - 1:,}: " in message
    assert cause in message
    assert not Path("m").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--target claims --time once", "'once' has one value"),
        ("--target claims --time status", "dates or numbers"),
        ("--target claims --time day --drop day", "must stay an input"),
        ("--target claims --exposure claims", "must be different columns"),
        ("--target claims --exposure years --loss squared", "multiplies a rate"),
        ("--target claims --loss poisson --task classification", "cannot be classification"),
        ("--target weeks --event status --loss gamma", "takes no --loss"),
        ("--target weeks --event status --threshold 0.2", "--threshold is for classes"),
        ("--target day --event status", "holds dates"),
        ("--target status --threshold 20", "from 0 to 1"),
        ("--target claims --threshold 0.2", "Say with --positive"),
        ("--target status --signals --time day", "--time is for tables"),
        ("--target weeks --signals --event status", "--event is for tables"),
    ],
)
def test_options_that_do_not_fit_are_refused(run, policies, options, cause):
    policies.assign(once="2024-01-01").to_csv("a.csv", index=False)
    assert cause in run("fit", "a.csv", *options.split(), "-o", "m", status=2).err


def test_predict_refuses_what_the_model_cannot_give(run, policies, saved):
    run("fit", "a.csv", *COUNTS.split(), "-o", "counts")
    policies.assign(years=[0, *policies.years[1:]]).to_csv("zero.csv", index=False)
    for arguments, cause in [
        ((saved.model, saved.data, "--interval", 0.9), "for a model of numbers"),
        ((saved.model, saved.data, "--exposure", "glucose"), "--loss poisson"),
        (("counts", "a.csv", "--at", 1), "for a model of survival"),
        (("counts", "a.csv", "--interval", 90), "such as 0.9"),
        (("counts", "a.csv", "--exposure", 0), "above zero"),
        (("counts", "zero.csv"), "'years', line 2: the exposure is not above zero"),
    ]:
        assert cause in run("predict", *arguments, status=2).err


@pytest.mark.parametrize("options", [COUNTS, SURVIVAL])
def test_evaluate_prints_what_python_returns_and_fit_reports_on_it(run, policies, options):
    if options == COUNTS:
        model, y, exposure = featlift.SupportFeatureRegressor(loss="poisson"), policies.claims, policies.years
    else:
        y = pd.DataFrame({"time": policies.weeks, "event": policies.status == "dead"})
        model, exposure = featlift.SupportFeatureSurvival(), None
    result = featlift.evaluate(model, policies[INPUTS], y, exposure=exposure, by="age")
    assert (
        json.loads(run("evaluate", "a.csv", *options.split(), "--by", "age", "--json").out)
        == result.to_dict()
    )
    fitted = run("fit", "a.csv", *options.split(), "--by", "age", "-o", "m", "--report", "page.html")
    assert fitted.out.endswith(f"\n\n{result}\n")
    page = re.sub("<span[^>]*>", "", Path("page.html").read_text(encoding="utf-8"))
    assert str(result.own[result.loss]) in page


def test_the_terminal_s_warnings_and_the_positive_class_reach_the_page(run):
    rng = np.random.default_rng(0)
    is_ill = rng.random(200) < 0.5
    columns = {"age": rng.normal(size=200), "bill": 100 * is_ill, "state": np.where(is_ill, "ill", "well")}
    pd.DataFrame(columns).to_csv("b.csv", index=False)
    run("fit", "b.csv", "--target", "state", "--positive", "ill", "-o", "m", "--report", "page.html")
    page = html.unescape(Path("page.html").read_text(encoding="utf-8"))
    assert "By itself, 'bill' gives 'state' away" in page.partition("<h2>")[0]
    assert "A higher “bill” raises the odds of “ill”" in page
    assert "odds of “well”" not in page


def test_a_test_file_in_another_spelling_is_scored_by_the_model_that_is_saved(run, policies):
    later = make_policies(200, seed=1).assign(site=["x", "y"] * 100)
    later.iloc[:, ::-1].rename(columns=str.upper).to_csv("b.csv", sep=";", decimal=",", index=False)
    found = json.loads(run("evaluate", "a.csv", *COUNTS.split(), "--test", "b.csv", "--json").out)
    assert (
        "a held-out test, on 200 cases"
        in run("fit", "a.csv", *COUNTS.split(), "--test", "b.csv", "-o", "m").out
    )
    errors = run("predict", "m", "b.csv").frame().prediction - later.claims
    assert found["mae"] == pytest.approx(errors.abs().mean())
    assert found["baselines"]["linear"]["deviance_explained"] > 0.4
    assert found["notes"] == []
    by_site = run("evaluate", "a.csv", *COUNTS.split(), "--test", "b.csv", "--by", "site", "--json")
    assert list(json.loads(by_site.out)["subgroups"]) == ["x", "y"]


def test_a_test_file_that_shares_rows_or_people_with_training_is_said_to(run, policies):
    people = policies.assign(patient=[f"P{row // 3}" for row in range(300)])
    people[:240].to_csv("a.csv", index=False)
    people[210:].to_csv("b.csv", index=False)
    printed = run("evaluate", "a.csv", "--target", "status", "--drop", "weeks", "--test", "b.csv").out
    assert "30 of these cases are copies" in printed
    assert "10 of the 30 groups in b.csv" in printed


def test_a_fault_in_the_test_file_is_found_before_the_fit(run, policies):
    policies.drop(columns="age").to_csv("lacking.csv", index=False)
    policies.assign(years=0).to_csv("zero.csv", index=False)
    for test, output, cause in [
        ("lacking.csv", "m", "lacking.csv: It lacks 'age'"),
        ("zero.csv", "m", "zero.csv: Column 'years', line 2"),
        ("zero.csv", "zero.csv", "would replace"),
    ]:
        assert cause in run("fit", "a.csv", *COUNTS.split(), "--test", test, "-o", output, status=2).err
    assert not Path("m").exists()


@pytest.mark.usefixtures("in_blocks")
def test_files_in_blocks_are_scored_on_a_sample_and_say_so(run):
    make_policies(3000).to_csv("a.csv", index=False)
    make_policies(3000, seed=1).to_csv("b.csv", index=False)
    for more, note in [("--time day", "fits on a random"), ("--test b.csv", "sample of the 3,000 in b.csv")]:
        found = json.loads(run("evaluate", "a.csv", *SURVIVAL.split(), *more.split(), "--json").out)
        assert found["concordance"] > 0.62
        assert note in found["notes"][0]


def test_the_terminals_warnings_and_the_threshold_reach_the_result(run, policies):
    found = json.loads(run("evaluate", "a.csv", "--target", "status", "--threshold", 0.25, "--json").out)
    assert "'weeks' gives 'status' away" in found["warnings"][0]
    assert (found["positive"], found["threshold"]) == ("dead", 0.25)
    assert 0.25 in [row["threshold"] for row in found["thresholds"]]


def test_signals_are_tested_on_a_file_and_scored_by_its_annotations(run):
    X, y = featlift.datasets.make_cylinder_bell_funnel(90, 0)
    np.savez("a.npz", X=X[:45], y=y[:45])
    np.savez("b.npz", X=X[45:], y=y[45:], site=np.arange(45) // 15)
    found = json.loads(run("evaluate", "a.npz", "--test", "b.npz", "--by", "site", "--json").out)
    assert found["accuracy"] == pytest.approx(
        featlift.SignalClassifier().fit(X[:45], y[:45]).score(X[45:], y[45:])
    )
    assert found["baselines"]["linear"]["accuracy"] > 0.7
    assert [own["rows"] for own in found["subgroups"].values()] == [15] * 3
