"""`featlift predict --reasons` says what `explain` does, for every row."""

import re

import numpy as np
import pandas as pd
import pytest

import featlift
from featlift.io.output import reasons


def parts(text):
    words, share = re.fullmatch(r"(?s)(.*) \((\S+)\)", text).groups()
    return words, float(share)


def assert_agrees(found, explanation, count):
    for row in range(len(explanation)):
        wanted = explanation.reasons(row).iloc[:count]
        said = [parts(text) for text in found.filter(like="reason_").iloc[row].dropna()]
        assert [words for words, _ in said] == list(wanted.index[wanted != 0])
        np.testing.assert_allclose([share for _, share in said], wanted[wanted != 0], rtol=5e-3)


def test_the_default_model_s_reasons_come_before_the_kept_columns(run, saved, visits, monkeypatch):
    monkeypatch.setattr(reasons, "_MOST_ROWS_AT_ONCE", 64)
    result = run("predict", saved.model, saved.data, "--reasons", 5, "--keep", "id")
    assert list(result.frame())[3:] == [*(f"reason_{rank}" for rank in range(1, 6)), "id"]
    assert "log odds of well against ill" in result.err
    assert_agrees(result.frame(), saved.estimator.explain(visits), 5)


def test_many_classes_give_the_reasons_for_the_predicted_one(run, saved, visits):
    X, y = visits[["glucose", "region"]], np.digitize(visits.glucose, [100, 120])
    featlift.save(model := featlift.SupportFeatureClassifier(max_terms=3).fit(X, y), "model")
    found = run("predict", "model", saved.data, "--reasons", 2).frame()
    assert_agrees(found, model.explain(X), 2)
    assert found.reason_2.isna().all()  # The model makes no use of the region.


def test_signals_give_stretches(run):
    signals, y = np.random.default_rng(0).normal(size=(40, 16)).round(2), np.arange(40) % 2
    signals[y == 1, 4:8] += 3
    featlift.save(model := featlift.SignalClassifier(max_terms=2).fit(signals, y), "model")
    pd.DataFrame(signals).add_prefix("t").to_csv("signals.csv", index=False)
    assert_agrees(run("predict", "model", "signals.csv", "--reasons", 2).frame(), model.explain(signals), 2)


@pytest.mark.parametrize("name", ["=SUM(1,2)", ' @"x"', "-1"])
def test_a_spreadsheet_runs_no_reason_and_a_long_number_keeps_its_digits(run, name):
    X = pd.DataFrame({name: ['=1+"1"', "b,c"] * 30, "day": 20240101 + np.arange(60) % 29})
    featlift.save(featlift.ProximalSVC().fit(X.rename(columns=str.strip), X[name] == "b,c"), "model")
    X.to_csv("rows.csv", index=False)
    first = run("predict", "model", "rows.csv", "--reasons", 2).frame().iloc[0]
    assert parts(first.reason_1)[0] == f"""'{name.strip()} = =1+"1\""""
    assert parts(first.reason_2)[0] == "day = 20240101"
