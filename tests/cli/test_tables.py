"""What the commands make of a table's columns."""

import json
import warnings
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import featlift
from featlift.cli import training
from featlift.io.formats import source


def test_percentages_are_the_same_in_a_csv_and_in_a_workbook(run):
    rates = np.random.default_rng(0).integers(0, 101, 100).tolist()
    book = openpyxl.Workbook()
    for row in (["rate", "y"], *([rate / 100, "high" if rate > 50 else "low"] for rate in rates)):
        book.active.append(row)
    book.save("a.xlsx")
    pd.read_excel("a.xlsx", engine="calamine").assign(rate=[f"{rate}%" for rate in rates]).to_csv(
        "a.csv", index=False
    )
    for first in ("a.csv", "a.xlsx"):
        run("fit", first, "--target", "y", "-o", "m")
        answers = run("predict", "m", "a.csv").frame()
        assert list(answers.prediction == "high") == [rate > 50 for rate in rates]
        pd.testing.assert_frame_equal(run("predict", "m", "a.xlsx").frame(), answers)
        assert list(featlift.load("m").predict(pd.read_csv("a.csv"))) == list(answers.prediction)


def test_a_file_that_is_fitted_in_blocks_keeps_its_spelling_in_the_model(run, monkeypatch):
    monkeypatch.setattr(training, "IN_MEMORY_BYTES", 20_000)
    monkeypatch.setattr(source, "BLOCK_BYTES", 4000)
    mass = np.random.default_rng(0).uniform(1, 9, 2000).round(2)
    frame = pd.DataFrame(
        {"mass": [f"{m} kg".replace(".", ",") for m in mass], "x": mass[::-1], "y": mass > 5}
    )
    frame.to_csv("a.csv", sep=";", decimal=",", index=False)
    assert "read in blocks" in run("fit", "a.csv", "--target", "y", "-o", "m").err
    assert featlift.load("m").score(frame, frame.y) > 0.98


def test_a_changed_column_is_named_once_for_all_blocks(run, saved, visits, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1500)
    warnings.simplefilter("always")
    visits.assign(glucose=visits.glucose / 18 / 5).to_csv("a.csv", index=False)
    assert run("predict", saved.model, "a.csv").err.count("Warning: Column 'glucose' is far") == 1
    assert run("explain", saved.model, "a.csv").err.count("Warning") == 1
    assert run("predict", saved.model, saved.data).err == ""


def test_rows_of_gaps_and_odd_spellings_survive_the_quick_way_through_later_blocks(run, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 200)
    x = np.random.default_rng(0).normal(size=400).round(3) * 1000
    model = featlift.SupportFeatureRegressor(families=["columns"]).fit(pd.DataFrame({"x": x}), x)
    featlift.save(model, "m")
    cells = [f"{value:.1f}" for value in x]
    cells[300], cells[350], x[300], x[350] = "NA", '"1,234.5"', np.nan, 1234.5
    Path("a.csv").write_text("\n".join(["x", *cells[:380], "", *cells[380:]]))
    np.testing.assert_allclose(
        run("predict", "m", "a.csv").frame().prediction, model.predict(x[:, None]), atol=1e-6
    )


def test_patients_become_the_groups_and_their_names_go_nowhere(run):
    rng, who = np.random.default_rng(0), np.arange(240) % 80
    names = [f"Zq{number}x" for number in who]
    frame = pd.DataFrame({"patient": names, "x": rng.normal(size=80)[who], "y": rng.integers(0, 2, 80)[who]})
    frame.assign(x=frame.x + rng.normal(size=240) / 1000).to_csv("a.csv", index=False)
    assert "Groups: 80, by 'patient'" in run("fit", "a.csv", "--target", "y", "-o", "m").err
    assert b"Zq1x" not in Path("m").read_bytes()
    assert json.loads(run("evaluate", "a.csv", "--target", "y", "--json").out)["auc"] < 0.7
    run("fit", "a.csv", "--target", "y", "--categorical", "patient", "-o", "m")
    assert b"Zq1x" in Path("m").read_bytes()


def test_weights_and_the_seed_give_what_they_give_in_python(run, visits):
    weights = np.where(visits.state == "ill", 4.0, 1.0)
    visits.assign(w=weights).to_csv("a.csv", index=False)
    run("fit", "a.csv", "--target", "state", "--weights", "w", "--seed", 7, "-o", "m")
    model = featlift.SupportFeatureClassifier(random_state=7)
    model.fit(visits.drop(columns=["id", "state"]), visits.state, sample_weight=weights)
    np.testing.assert_array_equal(featlift.load("m").predict_proba(visits), model.predict_proba(visits))
    found = json.loads(run("evaluate", "a.csv", "--target", "state", "--weights", "w", "--json").out)
    share = np.average(visits.state == "ill", weights=weights)
    assert found["baselines"]["majority class"]["accuracy"] == pytest.approx(share)


def test_a_model_of_a_file_without_a_header_predicts_with_or_without_its_labels(run, visits):
    table = visits[["state", "glucose", "region"]]
    table.to_csv("a.data", header=False, index=False)
    table.iloc[:, 1:].to_csv("b.data", header=False, index=False)
    assert "150 rows" in run("fit", "a.data", "--target", "column 1", "-o", "m").err
    answers = run("predict", "m", "a.data").frame()
    assert (answers.prediction == visits.state).mean() > 0.95
    pd.testing.assert_frame_equal(run("predict", "m", "b.data", "--no-header").frame(), answers)


def test_constraints_speak_of_the_positive_class(run, saved, visits):
    common = (saved.data, "--target", "state", "--drop", "id", "--interactions", 1)
    fitted = run("fit", *common, "--increasing", "glucose", "--positive", "ill", "-o", "curves")
    assert "on the chance of ill" in fitted.err and "curves and" in fitted.out
    rows = visits[visits.region == "south"].iloc[[0] * 200].assign(glucose=range(200))
    rises = np.diff(featlift.load("curves").predict_proba(rows)[:, 0])
    assert (rises >= 0).all() and rises.sum() > 0.8
    assert "on the chance of well" in run("evaluate", *common, "--decreasing", "glucose").err
    both = run("evaluate", *common, "--increasing", "glucose", "--decreasing", "glucose", status=2)
    assert "cannot be both" in both.err
    assert "no column 'sugar'" in run("evaluate", *common, "--increasing", "sugar", status=2).err
