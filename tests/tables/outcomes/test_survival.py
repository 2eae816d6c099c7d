"""Time to an event."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import featlift
from featlift import InputError, SupportFeatureSurvival

EFFECTS = np.array([0.8, -0.5, 0.3, 0, 0])


def cohort(n, seed, risk=lambda X: X @ EFFECTS, step=None):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5))
    times, ends = rng.weibull(1.5, n) * np.exp(-risk(X) / 1.5), rng.uniform(0, 3, n)
    durations = np.minimum(times, ends)
    durations = np.ceil(durations / step) * step if step else durations
    return X, np.rec.fromarrays([times <= ends, durations], names="event,time")


@pytest.mark.sksurv
@pytest.mark.parametrize("step", [None, 0.5], ids=["exact times", "tied times"])
def test_linear_data_gives_cox_s_model(step):
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    (X, y), (rows, new_y) = cohort(2000, 0, step=step), cohort(1000, 1, step=step)
    model, peer = SupportFeatureSurvival().fit(X, y), CoxPHSurvivalAnalysis(ties="efron").fit(X, y)
    assert np.std(model.predict(rows) - peer.predict(rows)) < 0.15
    assert model.score(rows, new_y) == pytest.approx(peer.score(rows, new_y), abs=0.005)
    if step is None:
        times = np.array([0.25, 0.5, 1, 2])
        truth = np.exp(-np.exp(rows @ EFFECTS)[:, None] * times**1.5)
        assert np.abs(model.predict_survival(rows, times) - truth).mean() < 0.025


@pytest.mark.parametrize("max_terms", [None, 4])
def test_an_interaction_is_found_explained_and_saved(max_terms, tmp_path):
    def risk(X):
        return 1.5 * ((X[:, 0] > 0) & (X[:, 1] > 0))

    (X, y), rows = cohort(2000, 0, risk), cohort(500, 1)[0]
    featlift.save(SupportFeatureSurvival(max_terms).fit(X, y), tmp_path / "model")
    model = featlift.load(tmp_path / "model")
    assert np.std(model.predict(rows) - risk(rows)) < 0.25
    np.testing.assert_allclose(model.explain(rows[:9]).scores[:, 0], model.predict(rows[:9]), atol=1e-4)
    curves = model.predict_survival(rows, [0, 0.5, 1, 99])
    assert (curves[:, 0] == 1).all() and (np.diff(curves) <= 0).all()
    assert np.abs(curves[:, 1] - np.exp(-np.exp(risk(rows)) * 0.5**1.5)).mean() < 0.06


@pytest.mark.sksurv
@pytest.mark.parametrize("step", [None, 1.0])
def test_noise_gives_everyone_the_kaplan_meier_curve(step):
    from sksurv.nonparametric import kaplan_meier_estimator

    X, y = cohort(800, 0, lambda X: np.zeros(len(X)), step)
    times, curve = (
        values[:2] if step else values[:700] for values in kaplan_meier_estimator(y["event"], y["time"])
    )
    assert np.abs(SupportFeatureSurvival().fit(X, y).predict_survival(X, times) - curve).mean() < 0.03


def test_frames_and_arrays_in_either_order_and_weights_give_one_model():
    X, y = cohort(150, 0)
    frame, counts = pd.DataFrame({"time": y["time"], "event": y["event"] * 1}), np.arange(150) % 3 + 1
    expected = SupportFeatureSurvival().fit(X, y, counts).predict(X)
    named = np.rec.fromarrays([y["time"], y["event"]], names="days,died")
    for labels in (frame, frame.assign(time=pd.to_timedelta(frame.time, "D")), named):
        np.testing.assert_allclose(
            SupportFeatureSurvival().fit(X, labels, counts).predict(X), expected, atol=1e-4
        )
    repeated = SupportFeatureSurvival().fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(repeated.predict(X), expected, atol=0.05)


def test_a_table_beyond_the_budget_streams_from_dask():
    X, y = cohort(30_000, 0)
    table = dd.from_pandas(
        pd.DataFrame(X).add_prefix("x").assign(time=y["time"], event=y["event"]), npartitions=3
    )
    columns = table.drop(columns=["time", "event"])
    model = SupportFeatureSurvival(memory="45MB").fit(columns, table[["time", "event"]])
    assert np.std(model.predict(columns).compute() - X @ EFFECTS) < 0.1
    assert model.predict_survival(columns, [1, 2]).compute().shape == (30_000, 2)


@pytest.mark.parametrize("n_rows", [3, 10, 30])
def test_a_handful_of_rows_points_the_right_way(n_rows):
    X = np.arange(n_rows)[:, None]
    y = pd.DataFrame({"time": n_rows - X[:, 0], "event": True})
    assert np.diff(SupportFeatureSurvival().fit(X, y).predict(X[[0, -1]])) > 0.5


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (pd.DataFrame({"time": [1, -2, 3], "event": 1}), "time in row 1 is negative"),
        (pd.DataFrame({"time": [1, 2, 3], "event": 0}), "No row has an event"),
        (pd.DataFrame({"time": [1, 2, 3], "event": [1, 2, 1]}), "event in row 1 is neither"),
        (pd.DataFrame({"time": [1, np.nan, 3], "event": 1}), "time contains NaN"),
        (pd.DataFrame({"time": pd.date_range("2020", periods=3), "event": 1}), "holds dates"),
        (pd.DataFrame({"days": [1, 2, 3], "died": 1}), "'time' and 'event'"),
        ([1, 2, 3], "'time' and 'event'"),
    ],
)
def test_bad_input_names_its_cause(y, message):
    with pytest.raises(InputError, match=message):
        SupportFeatureSurvival().fit(np.eye(3), y)
