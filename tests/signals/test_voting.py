import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

import featlift
from featlift import DiscriminativeLifting, InputError, LocalVotingClassifier
from featlift.datasets import make_waveform


def noise(*shape, classes=2, seed=0):
    return np.random.default_rng(seed).standard_normal(shape), np.arange(shape[0]) % classes


def test_the_vote_counts_the_signs_of_the_coefficients_with_the_least_error():
    X, y = make_waveform(600)
    X, y, new = X[y < 2], y[y < 2], make_waveform(100, 1)[0]
    stage = DiscriminativeLifting().fit(X, y).model_.liftings[0].along
    errors = np.where(stage.grid.is_detail, stage.errors[0], 1)
    count = int((errors <= np.sort(errors)[4] + 1e-9).sum())
    scores = (stage.apply(new[:, None]) + stage.bias)[:, 0, np.argsort(errors)[:count]]
    model = LocalVotingClassifier(count).fit(X, y)
    assert model.transform(new).sum(axis=1) == pytest.approx(np.sign(scores).sum(axis=1))
    assert np.ptp(model.weights_) == 0 and model.weights_[0] > 0


def test_waveforms_get_the_papers_error_and_real_probabilities():
    model, (X, y) = LocalVotingClassifier().fit(*make_waveform(300)), make_waveform(2000, 1)
    chances = model.predict_proba(X)
    assert model.score(X, y) > 0.83 and log_loss(y, chances) < 0.5
    assert chances.max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.04)
    assert (chances.argmax(axis=1) == model.predict(X)).all()


@pytest.mark.parametrize("combine", ["vote", "blend"])
def test_the_best_of_many_classifiers_on_noise_is_not_believed(combine):
    X, y = noise(120, 4, 128)[0], np.arange(120) % 4 == 0
    chances = LocalVotingClassifier(combine=combine).fit(X, y).predict_proba(noise(200, 4, 128, seed=1)[0])
    assert np.abs(chances[:, 1] - 0.25).mean() < 0.08


def test_row_order_and_unit_change_nothing_and_copies_are_weight():
    X, y = make_waveform(60)
    counts = np.arange(60) % 4
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(60), counts))
    expected = LocalVotingClassifier().fit(X, y, counts).predict_proba(X)
    assert LocalVotingClassifier().fit(X[rows] / 1e6, y[rows]).predict_proba(X / 1e6) == pytest.approx(
        expected
    )


def test_groups_are_left_out_together():
    X, groups = noise(20, 64)[0], np.arange(160) // 8
    copies, y = X[groups] + 0.01 * noise(160, 64)[0], groups % 2
    fooled, wary = (LocalVotingClassifier().fit(copies, y, groups=given) for given in (None, groups))
    assert wary.weights_[0] < fooled.weights_[0] / 3


@pytest.mark.parametrize("kernel", ["quadratic", "gaussian"])
def test_a_kernel_finds_a_difference_in_variance(kernel):
    X, y = noise(900, 64)
    X[y == 1, 24:32] *= 3
    plain, bent = (LocalVotingClassifier(5, kernel=name).fit(X[:300], y[:300]) for name in ("linear", kernel))
    assert plain.score(X[300:], y[300:]) < 0.7 and bent.score(X[300:], y[300:]) > 0.9


def test_the_blend_is_sparse_and_non_negative_and_joins_distant_clues():
    X, y = noise(1400, 256)
    X[y == 1] += np.isin(np.arange(256) // 4, [5, 20, 35, 50]) * np.where(np.arange(256) < 64, 0.9, 0.6)
    vote, blend = (LocalVotingClassifier(4, name).fit(X[:400], y[:400]) for name in ("vote", "blend"))
    assert len(blend.weights_) <= 4 and (blend.weights_ > 0).all()
    assert blend.score(X[400:], y[400:]) > vote.score(X[400:], y[400:]) + 0.04


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {}),
        (3, {"combine": "blend"}),
        (11, {"n_coefficients": 3}),
        (3, {"ndim": 2, "kernel": "quadratic"}),
    ],
)
def test_explanations_add_up_point_at_the_cause_and_survive_saving(classes, settings, tmp_path):
    X, y = noise(20 * classes, 12, 96, classes=classes)
    X[np.arange(len(y)), 8, 40 + 2 * y] += 8
    model = LocalVotingClassifier(**{"n_coefficients": 2, "levels": 2} | settings).fit(X, y)
    scores, explanation = model.decision_function(X), model.explain(X)
    assert model.score(X, y) > 0.85 and explanation.values.shape == X.shape + scores.shape[1:]
    assert explanation.values.sum(axis=(1, 2)) + explanation.base_values == pytest.approx(scores)
    sizes = np.abs(explanation.values)
    assert sizes[:, 2:, 24:80].sum() > 0.99 * sizes.sum()
    featlift.save(model, tmp_path / "model")
    loaded = featlift.load(tmp_path / "model")
    assert np.array_equal(loaded.decision_function(X), scores) and loaded.describe().equals(model.describe())


def test_features_are_named_in_the_users_units():
    X, y = noise(60, 2, 64)
    X[y == 1, 1, 33] += 6
    model = LocalVotingClassifier(1, levels=1).fit(X, y, times=np.arange(64) * 10, channels=["Fz", "Cz"])
    assert model.describe()["feature"].tolist() == ["Cz, 300 to 370 (1 against 0, level 1, error 0%)"]


def test_a_class_without_weight_keeps_its_column():
    X, y = make_waveform(90)
    chances = LocalVotingClassifier().fit(X, y, sample_weight=y != 1).predict_proba(X)
    assert chances.shape == (90, 3) and chances[:, 1].max() < 0.1


@pytest.mark.parametrize("rows", [2, 4, 6])
def test_tiny_data_keeps_its_order(rows):
    X, y = noise(rows, 16)
    X[y == 1] += 5
    assert (LocalVotingClassifier().fit(X, y).predict(X) == y).all()


@pytest.mark.parametrize("settings", [{"n_coefficients": 0}, {"combine": "mean"}])
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError, match=f"{next(iter(settings))} must be"):
        LocalVotingClassifier(**settings).fit(*noise(10, 16))


def test_a_voter_outside_the_signal_is_refused():
    model = LocalVotingClassifier().fit(*noise(10, 16)).model_
    model.check()
    object.__setattr__(model.blocks[0].voters[0], "first", 15)
    with pytest.raises(InputError, match="outside the signal"):
        model.check()


def test_scikit_learn_conventions():
    check_estimator(LocalVotingClassifier(window=1, levels=1), on_skip=None)
