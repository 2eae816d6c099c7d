import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, sosfiltfilt
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import featlift
from featlift import InputError, SignalClassifier
from featlift.datasets import make_cylinder_bell_funnel
from featlift.signals import training
from featlift.signals.families.convolutions import sketch

X, Y = make_cylinder_bell_funnel(60, 0)
X_TEST, Y_TEST = make_cylinder_bell_funnel(200, 1)


@pytest.fixture(scope="module")
def model():
    return SignalClassifier().fit(X, Y)


def families(model):
    return {block.family for block in model.model_.blocks}


def evoked(count, seed):
    """A weak wave at one time, under noise that all channels share. One trial in six has it."""
    rng = np.random.default_rng(seed)
    y = rng.random(count) < 1 / 6
    wave = np.outer([1, 0.5, 0, 0], np.exp(-(((np.arange(48) - 30) / 3) ** 2)))
    return rng.normal(size=(count, 4, 48)) + 4 * rng.normal(size=(count, 1, 48)) + y[:, None, None] * wave, y


def rhythms(count, seed):
    """The classes differ only in the power of one rhythm, which eight channels see mixed with noise."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    sources = rng.normal(size=(count, 8, 256))
    rhythm = sosfiltfilt(butter(4, [0.13, 0.24], "band", output="sos"), sources[:, 0])
    sources[:, 0] = 0.1 * rng.normal(size=(count, 256)) + rhythm * (0.5 + 0.3 * y[:, None])
    return np.random.default_rng(7).normal(size=(8, 8)) @ sources, y


@parametrize_with_checks(
    [SignalClassifier()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "thresholds are drawn from the rows",
    },
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_a_pattern_that_moves_is_learned(model):
    chances = model.predict_proba(X_TEST)
    assert model.score(X_TEST, Y_TEST) > 0.97
    assert log_loss(Y_TEST, chances) < 0.1
    assert ((chances > 0) & (chances < 1)).all()
    np.testing.assert_array_equal(model.predict(X_TEST), model.classes_[chances.argmax(axis=1)])


def test_the_score_is_named_features_times_weights(model):
    features = model.transform(X_TEST[:5])
    scores = features @ model.weights_ + model.intercept_
    np.testing.assert_allclose(scores, model.decision_function(X_TEST[:5]), atol=1e-4)
    assert len(set(model.get_feature_names_out())) == features.shape[1] == len(model.describe())


def test_time_locked_waves_bring_in_local_classifiers_on_spatial_filters(tmp_path):
    (X, y), (X_test, y_test) = evoked(500, 0), evoked(1000, 1)
    model = SignalClassifier().fit(X, y)
    linear = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(X.reshape(500, -1), y)
    baseline = roc_auc_score(y_test, linear.decision_function(X_test.reshape(1000, -1)))
    assert "local classifiers" in families(model)
    assert roc_auc_score(y_test, model.decision_function(X_test)) > baseline + 0.03
    assert model.predict_proba(X_test)[:, 1].mean() == pytest.approx(1 / 6, abs=0.04)
    assert model.describe().feature.str.contains("local classifier").any()
    featlift.save(model, tmp_path / "model.zip")
    np.testing.assert_array_equal(
        featlift.load(tmp_path / "model.zip").predict_proba(X_test), model.predict_proba(X_test)
    )


def test_a_hidden_rhythm_brings_in_its_family(tmp_path):
    model = SignalClassifier().fit(*rhythms(80, 0))
    featlift.save(model, tmp_path / "model.zip")
    assert "rhythms" in families(model)
    assert featlift.load(tmp_path / "model.zip").score(*rhythms(100, 1)) > 0.9


def test_a_small_model_that_cannot_see_the_difference_is_not_sure_of_it():
    y, rng = np.arange(300) % 2, np.random.default_rng(0)
    X = rng.normal(size=(300, 16, 16))
    # Noise that is 30 times louder hides the class from each channel, and only the sum of all cancels it.
    X = 30 * (X - X.mean(axis=1, keepdims=True)) + rng.normal(size=X.shape) + (y[:, None, None] - 0.5) / 2
    assert SignalClassifier().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.95
    chances = SignalClassifier(max_terms=3).fit(X[:100], y[:100]).predict_proba(X[100:])
    assert chances.max(axis=1).mean() < 0.6


@pytest.mark.parametrize("length", [2, 3, 8, 9, 17])
@pytest.mark.parametrize("max_terms", [None, 3])
def test_very_short_signals_are_learned(length, max_terms):
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, length)) + 4 * y[:, None]
    model = SignalClassifier(max_terms).fit(X[:30], y[:30])
    assert model.score(X[30:], y[30:]) > 0.9
    assert model.explain(X[:2]).values.shape == (2, length)


def test_unequal_lengths_are_learned_as_a_list_or_padded_with_gaps():
    def stretched(signals, seed):
        lengths = np.random.default_rng(seed).integers(70, 200, len(signals))
        return [
            np.interp(np.linspace(0, 127, n), range(128), x) for x, n in zip(signals, lengths, strict=True)
        ]

    rows, new = stretched(X, 0), [*stretched(X_TEST, 1), np.ones(2), np.ones(900)]
    longest = max(map(len, rows))
    padded = np.array([np.pad(row, (0, longest - len(row)), constant_values=np.nan) for row in rows])
    model = SignalClassifier().fit(rows, Y)
    scores = model.decision_function(new)
    assert (model.predict(new)[:-2] == Y_TEST).mean() > 0.9
    np.testing.assert_allclose(model.decision_function(new[:1]), scores[:1], atol=1e-9)
    np.testing.assert_allclose(SignalClassifier().fit(padded, Y).decision_function(new), scores, atol=1e-9)


def test_loading_compiles_nothing_and_predicting_needs_no_scikit_learn(model, tmp_path):
    featlift.save(model, tmp_path / "model.zip")
    script = """
import sys
from featlift.persistence.model_file import read_model
from featlift.signals.families.convolutions.loops import pool
model = read_model(sys.argv[1]).model
assert not pool.signatures
model.predict([range(128)])
assert len(pool.signatures) == 1 and "sklearn" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "model.zip"]).returncode == 0


def test_short_gaps_are_bridged(model):
    gappy = X_TEST.copy()
    gappy[:, [0, 40, 41, 42, 90, 127]] = np.nan
    assert model.score(gappy, Y_TEST) > 0.95
    assert SignalClassifier().fit(gappy, Y_TEST).score(X, Y) > 0.95
    assert np.isnan(gappy).sum() == 6 * len(gappy)


@pytest.mark.parametrize("max_terms", [None, 5])
def test_units_offsets_and_row_order_do_not_matter(max_terms):
    (X, y), X_test = evoked(160, 0), evoked(30, 1)[0]
    units, order = np.array([1e-13, 1e-6, 1, 1e9])[:, None], np.random.default_rng(0).permutation(160)
    offset = 1e4 if max_terms is None else 0  # A small model rounds its thresholds as they are printed.
    plain = SignalClassifier(max_terms).fit(X, y).predict_proba(X_test)
    changed = SignalClassifier(max_terms).fit((X[order] + offset) * units, y[order])
    np.testing.assert_allclose(changed.predict_proba((X_test + offset) * units), plain, atol=2e-3)


def test_threads_and_pickling_change_nothing(model):
    with threadpool_limits(2):
        threaded = SignalClassifier(n_jobs=2).fit(X, Y)
    alone = pickle.loads(pickle.dumps(SignalClassifier(n_jobs=1).fit(X, Y)))
    np.testing.assert_array_equal(threaded.decision_function(X_TEST), alone.decision_function(X_TEST))


@pytest.mark.parametrize(("seed", "max_terms"), [(0, None), (1, None), (2, None), (3, 10)])
def test_pure_noise_gives_the_class_shares(seed, max_terms):
    noise, y = np.random.default_rng(seed).normal(size=(400, 2, 40)), np.arange(200) % 4 == 0
    chances = SignalClassifier(max_terms).fit(noise[:200], y).predict_proba(noise[200:])[:, 1]
    assert np.abs(chances - 0.25).mean() < 0.08


def test_groups_keep_a_subjects_quirks_from_passing_for_the_class():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(48), 4)
    X, y = rng.normal(size=(48, 40))[subjects] + 0.2 * rng.normal(size=(192, 40)), subjects % 2
    strangers = rng.normal(size=(200, 40))

    def confidence(groups):
        return SignalClassifier().fit(X, y, groups=groups).predict_proba(strangers).max(axis=1).mean()

    assert confidence(subjects) < 0.65 < 0.75 < confidence(None)


def test_one_signal_of_each_class_is_enough():
    rng = np.random.default_rng(0)
    templates = rng.normal(size=(12, 64)).cumsum(axis=1)
    model = SignalClassifier().fit(templates, np.arange(12))
    noisy = templates + 0.1 * rng.normal(size=templates.shape)
    assert model.predict_proba(noisy).diagonal().min() > 0.5


def test_weights_move_the_answer_and_zero_weight_removes_a_signal(model):
    (X_rare, y_rare), X_new = evoked(140, 0), evoked(200, 1)[0]
    shares = [
        SignalClassifier(class_weight=w).fit(X_rare, y_rare).predict_proba(X_new)[:, 1].mean()
        for w in (None, "balanced")
    ]
    assert shares[1] > shares[0] + 0.05
    padded = SignalClassifier().fit(np.vstack([X, 1e6 * X[:5]]), np.r_[Y, Y[5:10]], np.arange(65) < 60)
    np.testing.assert_allclose(padded.decision_function(X_TEST), model.decision_function(X_TEST), atol=1e-6)


def test_a_channel_that_was_flat_in_training_never_counts():
    model = SignalClassifier().fit(np.stack([X, np.full_like(X, 0.1)], axis=1), Y)
    flat, noisy = (np.stack([X_TEST, other], axis=1) for other in (0 * X_TEST, X_TEST[::-1]))
    np.testing.assert_array_equal(model.decision_function(flat), model.decision_function(noisy))
    np.testing.assert_allclose(
        SignalClassifier(3).fit(np.ones((8, 9)), [0, 1] * 4).predict_proba(X[:2, :9]), 0.5, atol=0.01
    )


@pytest.mark.parametrize("most_for_dual", [0, 200])
def test_signals_beyond_the_exact_solver_count_through_the_sketch(monkeypatch, device, most_for_dual):
    monkeypatch.setattr(training, "MOST_SCORED", 24 if device == "cpu" else 150)
    monkeypatch.setattr(sketch, "SUMS", sketch.SUMS // 4)
    monkeypatch.setattr(sketch, "MOST_FOR_DUAL", most_for_dual)
    model = SignalClassifier(device=device).fit(X_TEST, Y_TEST)
    assert log_loss(Y, model.predict_proba(X)) < 0.2
    assert model.score(X, Y) > 0.93


def test_time_given_as_channels_is_refused_at_the_limit():
    with pytest.raises(InputError, match="transpose"):
        SignalClassifier().fit(np.ones((2, 5000, 3)), [0, 1])


def test_a_gpu_gives_the_same_model_where_features_are_summed(gpu):
    shapes, y = make_cylinder_bell_funnel(260, 2)
    X = np.random.default_rng(0).normal(size=(260, 4, 128))
    X[:, 2] = shapes
    on_torch, model = (SignalClassifier(device=name).fit(X[:130], y[:130]) for name in (gpu, "cpu"))
    np.testing.assert_allclose(on_torch.predict_proba(X[130:]), model.predict_proba(X[130:]), atol=2e-3)
    assert log_loss(y[130:], model.predict_proba(X[130:])) < 0.3
    assert b"torch" not in pickle.dumps(on_torch.model_)


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        (X[:, :100], "Signal 0 has 100 samples"),
        (np.stack([X, X], axis=1), "Signal 0 has 2 channel"),
        (np.vstack([X[:2], np.full(128, np.nan)]), "Signal 2 is all gaps"),
        (X[0], r"shape \(128,\)"),
    ],
)
def test_bad_signals_are_named(model, signals, message):
    with pytest.raises(InputError, match=message):
        model.predict(signals)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_terms", 0),
        ("max_terms", 2.5),
        pytest.param("device", "cuda:99", marks=pytest.mark.torch),
        ("device", "gpu"),
    ],
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(InputError, match=name):
        SignalClassifier(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    "damage",
    [
        lambda banks: {"scales": banks.scales * 2**20},
        lambda banks: {"widths": banks.widths * 0},
        lambda banks: {"orders": banks.orders + 1},
        lambda banks: {"drawn": banks.drawn[:, :3]},
        lambda banks: {"thresholds": banks.thresholds.astype(np.float16)},
        lambda banks: {"mixes": np.hstack([banks.mixes] * 2)},
    ],
)
def test_shapes_that_would_read_out_of_bounds_are_refused(model, damage):
    block = model.model_.blocks[0]
    with pytest.raises(InputError, match="malformed"):
        replace(block, banks=replace(block.banks, **damage(block.banks))).check(model.model_.encoder)
