"""No row can be rebuilt from a page, and no person is named on it."""

import re
import warnings
import zipfile

import numpy as np
import pandas as pd
import pytest

import featlift
from featlift import (
    InputWarning,
    ProximalSVC,
    SignalClassifier,
    SupportFeatureClassifier,
    SupportFeatureRegressor,
)
from featlift.pages.report import answers, shape_plots

pytestmark = pytest.mark.filterwarnings("ignore::featlift.InputWarning")


def rebuilt_rows(page, model, X):
    """How many sets of bars, looked up on the effect curves, give a row of the table."""
    found = 0
    for title in (title for title in page.titles if re.match("Cases|A (high|middling|low)", title)):
        shares = {name.split(" = ")[0]: share for name, share in page.bars(title).items()}
        curves = {name: model.effect_curve(name).effect for name in X}
        row = [np.interp(shares.get(name, 0), curve, curve.index) for name, curve in curves.items()]
        found += (abs(X - row).max(axis=1) < 0.05).any()
    return found


@pytest.mark.parametrize("copies", [1, 25])
def test_bars_give_back_rows_only_on_request_also_where_people_repeat(reported, copies):
    rng, people = np.random.default_rng(0), np.repeat(np.arange(300 // copies), copies)
    X = pd.DataFrame(rng.uniform(-1, 1, (300, 5))).add_prefix("x")
    model = SupportFeatureRegressor(interactions=0).fit(X, X.sum(axis=1))
    X = X.iloc[people] + rng.normal(size=(300, 5)) / 1000
    arguments = model, X, X.sum(axis=1)
    assert rebuilt_rows(reported(*arguments, groups=people, held_out=True, show_rows=True), model, X) == 3
    page = reported(*arguments, groups=people, held_out=True)
    assert "Cases rated highest" in page.titles
    assert rebuilt_rows(page, model, X) == 0


@pytest.mark.parametrize("count", [1, 2, 9, 11, 16, 40])
@pytest.mark.parametrize("kind", ["table", "signals"])
def test_every_mean_is_of_five_cases_and_so_is_what_they_leave(reported, monkeypatch, fitted, kind, count):
    model, X, y = fitted[kind]
    picks, crowds = [], answers._crowds
    monkeypatch.setattr(answers, "_crowds", lambda *given: picks.extend(crowds(*given)) or picks)
    page = reported(model, X[-count:], y[-count:], held_out=True)
    places = [place for pick in picks for place in pick.places]
    assert bool(picks) == (count >= 10)
    assert all(len(pick.places) >= 5 for pick in picks)
    assert len(places) == len(set(places)) <= max(0, count - 5)
    assert ("Relevance" in page.titles) == (kind == "signals" and count >= 5)


@pytest.fixture(scope="module")
def fitted():
    X = np.random.default_rng(0).normal(size=(100, 24))
    y = X[:, 4:8].sum(axis=1) > 0
    models = {"table": SupportFeatureClassifier(max_terms=4), "signals": SignalClassifier()}
    return {kind: (model.fit(X[:60], y[:60]), X, y) for kind, model in models.items()}


def test_no_average_signal_is_drawn_where_few_people_have_one(reported, monkeypatch):
    rng, y = np.random.default_rng(0), np.repeat(["many", "one person"], [30, 10])
    X = [rng.normal(size=30 + 10 * (row < 4)) + 3 * (name == "many") for row, name in enumerate(y)]
    drawn, average = {}, shape_plots._Cohorts.average
    monkeypatch.setattr(
        shape_plots._Cohorts,
        "average",
        lambda own, key, at: drawn.setdefault(key.name, average(own, key, at)),
    )
    reported(SignalClassifier().fit(X, y), X, y, groups=np.arange(40).clip(0, 30), held_out=True)
    assert list(drawn) == ["many"]
    assert np.isfinite(drawn["many"]).tolist() == [True] * 30 + [False] * 10


def test_the_trials_of_a_few_runs_are_still_averaged(reported, fitted):
    model, X, y = fitted["signals"]
    page = reported(model, X[60:], y[60:], groups=np.arange(40) // 20, held_out=True)
    assert {"Relevance", "Cases rated highest"} <= set(page.titles)


def visits(column, each, first=0):
    rng, people = np.random.default_rng(first), np.repeat(np.arange(first, first + 40), each)
    X = pd.DataFrame({column: [f"Zq{person}x" for person in people], "dose": rng.normal(size=len(people))})
    return X, (people % 2 == 0) | (X.dose > 1).to_numpy(), people


@pytest.mark.parametrize(
    "model",
    [
        SupportFeatureClassifier(),
        SupportFeatureClassifier(max_terms=5),
        SupportFeatureClassifier(interactions=0),
        ProximalSVC(),
    ],
    ids=str,
)
def test_a_patient_s_name_reaches_neither_the_file_nor_the_page(reported, tmp_path, model):
    X, y, _ = visits("patient", 3)
    with pytest.warns(InputWarning, match="identify people"):
        featlift.save(model.fit(X, y), tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        members = b"".join(map(archive.read, archive.namelist())).replace(b"\0", b"")
    assert b"patient" in members
    assert not re.search(rb"Zq\d+x", members)
    page = reported(model, X, y, held_out=True, show_rows=True)
    assert "Zq" not in page.words
    assert "identify rows or people: “patient”" in page.opening


@pytest.mark.parametrize("settings", [{}, {"max_terms": 5}, {"interactions": 0}], ids=str)
def test_names_that_a_fit_took_for_categories_are_hidden_once_they_are_seen_to_be_people(reported, settings):
    X, y, people = visits("chart", 14)
    with warnings.catch_warnings(action="error"):
        model = SupportFeatureClassifier(**settings).fit(X, y)
    assert "Zq" in reported(model, X, y, held_out=True).words  # So far they could be postcodes.
    for page in (
        reported(model, X, y, groups=people),
        reported(model, *visits("chart", 3, 40)[:2], held_out=True),
    ):
        assert "Zq" not in page.words
        assert "The model holds the values of “chart”" in page.opening
