"""Signals whose target is a number, through the commands."""

import json

import numpy as np
import pandas as pd
import pytest

import featlift

NM = np.arange(900, 980, 2)


def spectra(count=60):
    rng = np.random.default_rng(0)
    fat = rng.uniform(1, 40, count).round(1)
    return rng.normal(size=(count, 40)).cumsum(axis=1) / 10 + np.outer(
        fat, np.exp(-((NM - 930) ** 2) / 20)
    ), fat


def test_a_table_of_spectra_is_fitted_predicted_evaluated_and_explained(run):
    X, fat = spectra()
    pd.DataFrame(X, columns=NM).assign(fat=fat).to_csv("nir.csv", index=False)
    options = "--target", "fat", "--signals", "--axis-name", "wavelength, nm"
    assert "Task: regression" in run("fit", "nir.csv", *options, "--output", "model").err
    assert isinstance(featlift.load("model"), featlift.SignalRegressor)
    answers = run("predict", "model", "nir.csv", "--interval", 0.9).frame()
    np.testing.assert_allclose(answers.prediction, fat, atol=1)
    assert ((answers.low < answers.prediction) & (answers.prediction < answers.high)).all()
    assert " nm: higher where" in run("explain", "model").out
    assert json.loads(run("evaluate", "nir.csv", *options, "--json").out)["rmse"] < 1


@pytest.mark.parametrize(
    ("labels", "options", "kind"),
    [
        (spectra()[1], (), "SignalRegressor"),
        (np.arange(60) % 30, (), "SignalClassifier"),
        (np.arange(60) % 30, ("--task", "regression"), "SignalRegressor"),
        (np.arange(60) % 2 - 0.5, (), "SignalClassifier"),
    ],
)
def test_many_numbers_are_a_quantity_unless_they_number_classes(run, labels, options, kind):
    np.savez("signals.npz", X=spectra()[0], y=labels)
    run("fit", "signals.npz", *options, "--output", "model")
    assert type(featlift.load("model")).__name__ == kind


def test_words_cannot_be_regressed(run):
    np.savez("signals.npz", X=spectra(4)[0], y=["a", "b", "a", "b"])
    assert (
        "not a number" in run("fit", "signals.npz", "--task", "regression", "--output", "model", status=2).err
    )
