import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import root_mean_squared_error
from sklearn.utils.estimator_checks import parametrize_with_checks

import featlift
from featlift import InputError, SignalRegressor
from featlift.signals.families.slopes.fitting import savitzky_golay


@pytest.fixture(scope="module")
def samples(spectra):
    """A band whose height bends with the amount, and that the scatter scales."""
    rng = np.random.default_rng(0)
    (X, nm), amounts = spectra(rng, 500), rng.uniform(0, 30, 500)
    X += 0.3 * np.sqrt(amounts / 30)[:, None] * np.exp(-(((nm - 1100) / 12) ** 2))
    X *= np.exp(rng.normal(0, 0.1, (500, 1)))
    return pd.DataFrame(X, columns=nm), amounts + rng.normal(0, 0.3, 500)


@pytest.fixture(scope="module")
def model(samples):
    X, y = samples
    return SignalRegressor().fit(X[:100], y[:100], axis_name="wavelength, nm")


@parametrize_with_checks(
    [SignalRegressor()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "thresholds are drawn from the rows",
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_it_beats_the_best_partial_least_squares_on_a_bent_band(samples, model):
    X, y = samples
    peers = (PLSRegression(count, scale=False).fit(X[:100], y[:100]) for count in range(2, 16))
    best = min(root_mean_squared_error(y[100:], peer.predict(X[100:])) for peer in peers)
    assert root_mean_squared_error(y[100:], model.predict(X[100:])) < 0.8 * best


@pytest.mark.parametrize("max_terms", [None, 5])
def test_intervals_hold_their_share_and_explanations_add_up(samples, tmp_path, max_terms):
    X, y = samples
    featlift.save(SignalRegressor(max_terms).fit(X[:150], y[:150]), tmp_path / "model")
    model = featlift.load(tmp_path / "model")
    low, high = model.predict_interval(X[150:], level=0.8).T
    assert 0.72 < np.mean((low <= y[150:]) & (y[150:] <= high)) < 0.92
    assert np.mean(high - low) < y.std()
    explanation = model.explain(X[150:170])
    totals = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(totals, model.predict(X[150:170]), atol=1e-3)
    if max_terms:
        assert 1 <= len(model.describe()) <= max_terms
        assert model.score(X[150:], y[150:]) > 0.9


def test_a_target_that_was_never_negative_is_not_predicted_so(samples):
    X, y = samples
    model = SignalRegressor().fit(X[:100], (y[:100] - 10).clip(0))
    predicted, explanation = model.predict(X[100:160]), model.explain(X[100:160])
    assert predicted.min() == 0
    np.testing.assert_allclose(explanation.scores[:, 0], predicted, atol=1e-3)


def test_the_targets_unit_does_not_matter(samples, model):
    X, y = samples
    scaled = SignalRegressor().fit(X[:100], 1e-6 * y[:100], axis_name="wavelength, nm")
    np.testing.assert_allclose(1e6 * scaled.predict(X[100:120]), model.predict(X[100:120]), atol=1e-2)


def test_the_power_of_a_rhythm_is_regressed(eeg, band_noise):
    rng = np.random.default_rng(0)
    y, X = rng.normal(size=240), eeg(rng, 240, 6, 256)
    X[:, 3] += 0.3 * band_noise(rng, (240, 256), 15, 20) * np.exp(y / 2)[:, None]
    model = SignalRegressor().fit(X[:120], y[:120], sfreq=128)
    band = model.rhythms().iloc[0]
    assert model.score(X[120:], y[120:]) > 0.7
    assert band.low < 17.5 < band.high and (band.channels, band.favours) == (["channel 3"], "higher")


def test_windows_bring_their_numbers_and_are_left_out_by_recording():
    rng, takes = np.random.default_rng(0), np.arange(20).repeat(320)
    quirks, loads = rng.normal(size=(20, 32)), rng.normal(size=20)
    trace = np.tile(quirks, 10).ravel() + rng.normal(0, 0.1, len(takes))
    frame = pd.DataFrame({"recording": takes, "ax": trace, "target": loads[takes]})
    windows = featlift.cut_windows(frame, 1, sfreq=32)
    model = SignalRegressor().fit(windows.X)
    assert "no better than chance" in model.summary()
    assert np.ptp(model.predict_interval(windows.X[:1])) > 2 * loads.std()
    assert model.score(frame) == model.score(windows.X, windows.y)


def test_labels_that_are_no_numbers_are_refused(samples):
    with pytest.raises(InputError, match="number"):
        SignalRegressor().fit(samples[0][:4], ["a", "b", "a", "b"])


@pytest.mark.parametrize("order", [1, 2])
def test_slopes_are_those_of_savitzky_and_golay(order):
    from scipy.signal import savgol_filter

    trace = np.random.default_rng(0).normal(size=30)
    slopes = order * (savitzky_golay(30, 7, order) @ trace)
    np.testing.assert_allclose(slopes, savgol_filter(trace, 7, 2, order)[3:-3], atol=1e-12)
