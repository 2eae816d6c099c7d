import numpy as np
import pytest

from featlift import study_evoked


@pytest.mark.parametrize("blocks", [None, np.arange(24) // 2])
def test_a_trials_own_label_does_not_decide_its_verdict(blocks, trials):
    """Among many classifiers on few trials, those chosen with a label would vote for it."""
    studies = [
        study_evoked(*trials(24, 0, 4, 128, seed), blocks=blocks, correction="paper") for seed in range(8)
    ]
    assert (
        np.mean([np.sign(one.agreement["agreement"]) == 2 * one.agreement["label"] - 1 for one in studies])
        < 0.6
    )


def test_a_flipped_label_is_listed_and_keeps_its_verdict(trials):
    X, y = trials(40, size=4)
    for trial in range(4):
        flipped = study_evoked(X, y ^ (np.arange(40) == trial)).agreement
        assert flipped["verdict"][trial] == y[trial]
        assert np.flatnonzero(flipped["disagrees"]).tolist() == [trial]


def test_weak_classifiers_single_out_no_trial(trials):
    agreement = study_evoked(*trials(1000, size=0.5, length=32)).agreement
    assert (agreement["verdict"] == 1 - agreement["label"]).sum() > 20 and not agreement["disagrees"].any()


def test_as_many_right_labels_disagree_as_are_put_down_to_chance(trials):
    """The effect's size varies between trials, so their scores are far from normal."""
    disagreeing = by_chance = 0
    for seed in range(8):
        X, y = trials(160, channels=1, length=32, seed=seed)
        X[:, 0, 20:26] += (y * np.random.default_rng(seed).normal(4, 1.5, 160))[:, None]
        study = study_evoked(X, y, permutations=49)
        disagreeing += study.agreement["disagrees"].sum()
        by_chance += study.cohorts[0].disagreeing_by_chance
    assert disagreeing > 20 and by_chance == pytest.approx(disagreeing, rel=0.4)
    assert "disagree with their labels" in study.summary() and "would by chance" in study.summary()
    assert "wrong" not in study.summary()


def test_wrong_labels_are_not_put_down_to_chance(trials):
    X, y = trials(200, size=5)
    study = study_evoked(X, y ^ (np.arange(200) % 21 == 0))
    assert study.agreement["disagrees"].sum() == 10 and study.cohorts[0].disagreeing_by_chance < 2
