"""What a model says of where, when and at what frequency: it finds a planted cause, and nothing in noise."""

import numpy as np
import pytest
from matplotlib import pyplot

import featlift
from featlift import InputError, SignalClassifier, SignalRegressor

CHANNELS = ["F3", "F4", "C3", "C4", "P3", "P4", "O1", "O2"]
SOURCE = np.array([0, 0, 1, 0, 0.75, 0, 0, 0])
AXES = {"sfreq": 128, "channels": CHANNELS}


@pytest.fixture(scope="module")
def hummed(eeg, band_noise):
    """A rhythm of 19 to 22 Hz under C3 and P3 is louder at rest."""
    rng, y = np.random.default_rng(0), np.array(["move", "rest"])[np.arange(240) % 2]
    rhythm = band_noise(rng, (240, 1, 256), 19, 22) * np.where(y == "rest", 0.35, 0.15)[:, None, None]
    X = eeg(rng, 240, 8, 256) + SOURCE[:, None] * rhythm
    return SignalClassifier().fit(X[:120], y[:120], **AXES), X, y


def test_a_rhythm_is_named_in_hertz_and_by_its_pattern_and_not_its_filter(hummed):
    model, X, y = hummed
    band = model.rhythms().iloc[0]
    assert model.score(X[120:], y[120:]) > 0.9
    assert 15 < band.low < 20.5 < band.high < 26
    assert (band.channels, band.favours) == (["C3", "P3"], "rest")
    assert np.corrcoef(band.pattern, SOURCE)[0, 1] > 0.9
    assert "Hz, on C3 and P3: higher for rest" in model.summary()
    assert len(model.summary().splitlines()) < 12


def test_most_of_a_rhythms_relevance_is_on_its_channels(hummed):
    model, X, _ = hummed
    explanation = model.explain(X[120:])
    by_channel = explanation.relevance().sum(axis=1)
    assert by_channel.sum() == pytest.approx(1)
    assert by_channel[SOURCE > 0].sum() > 0.7 and by_channel.argmax() == 2
    assert explanation.importance().index[0].startswith("C3, ")


def test_findings_are_saved(hummed, tmp_path):
    model = hummed[0]
    featlift.save(model, tmp_path / "model")
    loaded = featlift.load(tmp_path / "model")
    assert loaded.summary() == model.summary()
    assert loaded.rhythms().drop(columns="pattern").equals(model.rhythms().drop(columns="pattern"))


def test_a_small_model_keeps_the_rhythm_and_can_be_worked_out_by_hand(hummed):
    from scipy.fft import dct

    _, X, y = hummed
    model = SignalClassifier(max_terms=1).fit(X[:120], y[:120], **AXES)
    assert model.score(X[120:], y[120:]) > 0.8
    assert model.rhythms().channels[0][0] == "C3"
    words = model.describe().feature[0].partition("log(1 + power / ")[2]
    floor, _, words = words.partition(") of ")
    source, _, cosines = words.partition(", cosines ")
    first, last = map(int, cosines.split(" to "))
    terms = [term.split() for term in source.replace("- ", "+ -1 ").split("+ ")]
    mixed = sum(np.prod(list(map(float, factors))) * X[:, CHANNELS.index(name)] for *factors, name in terms)
    powers = (dct(mixed, norm="ortho")[:, first : last + 1] ** 2).mean(axis=1)
    np.testing.assert_allclose(np.log1p(powers / float(floor)), model.transform(X)[:, 0], atol=1e-4)


@pytest.mark.parametrize("channels", [1, 6])
def test_rhythms_two_hertz_apart_are_told_apart(eeg, channels):
    rng, hertz = np.random.default_rng(1), np.array([17, 19, 21])[np.arange(180) % 3]
    phases = hertz[:, None, None] * np.arange(256) / 128 + rng.random((180, 1, 1))
    X = eeg(rng, 180, channels, 256) + np.eye(channels)[0, :, None] * 0.6 * np.sin(2 * np.pi * phases)
    model = SignalClassifier().fit(X[:90], hertz[:90], sfreq=128)
    bands = model.rhythms(3)
    assert model.score(X[90:], hertz[90:]) > 0.9
    assert sorted(bands.favours) == [17, 19, 21]
    assert ((bands.low < bands.favours) & (bands.favours < bands.high) & (bands.high - bands.low < 4)).all()


def test_without_a_rate_bands_are_in_cycles_a_sample(hummed):
    model, X, y = hummed
    plain = SignalClassifier().fit(X[:120], y[:120])
    np.testing.assert_allclose(128 * plain.rhythms()[["low", "high"]], model.rhythms()[["low", "high"]])
    assert "cycles a sample, on channel 2 and channel 4" in plain.summary()


def test_patterns_are_scalp_maps_where_channels_have_positions_and_otherwise_bars(hummed):
    model, X, y = hummed
    ax = model.plot_patterns().axes[0]
    assert ax.images and "on C3" in ax.get_title().replace("\n", " ")
    ax = SignalClassifier().fit(X[:120], y[:120], channels=list("ab$defgh")).plot_patterns(1).axes[0]
    assert not ax.images and [tick.get_text() for tick in ax.get_yticklabels()[:2]] == [r"\$", "e"]
    ax.figure.canvas.draw()
    pyplot.close("all")


@pytest.mark.parametrize("seed", range(2))
def test_a_bump_has_most_of_the_relevance_on_new_and_on_training_signals(eeg, seed):
    rng, y = np.random.default_rng(seed), np.arange(240) % 2
    X = eeg(rng, 240, 4)
    X[y == 1, 1, 50:62] += 2 * np.hanning(12)
    model = SignalClassifier().fit(X[:120], y[:120], sfreq=100, channels=CHANNELS[:4])
    for signals in X[120:], X[:120]:
        relevance = model.explain(signals).relevance()
        assert relevance[1, 48:64].sum() > 0.6
        assert relevance[1, 50:62].max() == relevance.max()
    place = model.model_.encoder.findings.places[0]
    assert place.first < 56 <= place.last < place.first + 32
    assert "ms, on F4: higher for 1" in model.summary()


@pytest.mark.parametrize("seed", range(2))
def test_a_narrow_band_in_spectra_is_named_in_nanometres(spectra, seed):
    rng = np.random.default_rng(seed)
    (X, nm), y = spectra(rng, 120), rng.normal(size=120)
    X += 0.005 * y[:, None] * np.exp(-(((nm - 1050) / 4) ** 2) / 2)
    model = SignalRegressor().fit(X[:80], y[:80], times=nm, axis_name="wavelength, nm")
    relevance = model.explain(X[80:]).relevance()
    assert relevance[abs(nm - 1050) <= 16].sum() > 0.7
    assert abs(nm[relevance.argmax()] - 1050) <= 4
    place = model.model_.encoder.findings.places[0]
    assert nm[place.first] <= 1050 <= nm[place.last] < nm[place.first] + 40
    assert " nm: higher where the prediction is high" in model.summary()
    assert model.rhythms().empty and SignalRegressor().fit(X[:80], y[:80]).rhythms().empty


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_no_band_or_place(eeg, spectra, seed):
    rng = np.random.default_rng(seed)
    classifier = SignalClassifier().fit(eeg(rng, 80, 4), np.arange(80) % 2, sfreq=128)
    regressor = SignalRegressor().fit(spectra(rng, 60)[0], rng.normal(size=60))
    for model in classifier, regressor:
        assert model.rhythms().empty
        assert "no better than chance" in model.summary() and "worth naming" in model.summary()
    assert not classifier.plot_patterns().axes
    pyplot.close("all")


def test_what_marks_a_few_subjects_is_not_named_as_marking_their_class(eeg, band_noise):
    rng, subjects = np.random.default_rng(0), np.arange(120) // 12
    own = rng.normal(0, 0.4, (10, 4, 1))[subjects] * band_noise(rng, (120, 1, 128), 19, 22)
    assert SignalClassifier().fit(eeg(rng, 120, 4) + own, subjects % 2, groups=subjects).rhythms().empty


@pytest.mark.parametrize("seed", range(3))
def test_a_small_model_finds_no_rule_in_shuffled_labels(hummed, spectra, seed):
    (_, X, y), rng = hummed, np.random.default_rng(seed)
    classifier = SignalClassifier(max_terms=10).fit(X[:80], rng.permutation(y[:80]))
    assert classifier.describe().empty and "No feature was earned" in classifier.summary()
    np.testing.assert_allclose(classifier.predict_proba(X[80:90]), 0.5, atol=0.01)
    assert not classifier.explain(X[80:90]).relevance().any()
    (X, _), y = spectra(rng, 60), rng.normal(size=60)
    regressor = SignalRegressor(max_terms=10).fit(X, y)
    assert regressor.describe().empty
    np.testing.assert_allclose(regressor.predict(X), y.mean(), atol=0.01)


def test_relevance_is_each_shares_covariance_with_the_score(hummed):
    explanation = hummed[0].explain(hummed[1][:20])
    scores = explanation.scores[:, 0]
    naive = np.apply_along_axis(lambda shares: np.cov(shares, scores)[0, 1], 0, explanation.values)
    np.testing.assert_allclose(explanation.relevance(), naive / scores.var(ddof=1), atol=1e-9)
    with pytest.raises(InputError, match="two or more"):
        hummed[0].explain(hummed[1][:1]).relevance()
