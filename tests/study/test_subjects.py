"""Claims about several subjects, and about the population."""

import numpy as np
import pytest

from featlift import study_evoked


@pytest.fixture
def study_of(trials):
    def make(sizes, count=40, seed=0, wave=(1,) * 6, **settings):
        X, y = trials(count * len(sizes), length=32, seed=seed)
        subjects = np.arange(len(y)) // count
        X[:, 1, 20:26] += np.outer(y * np.array(sizes)[subjects], wave)
        return study_evoked(X, y, subjects=subjects, **settings)

    return make


@pytest.mark.parametrize("affected", [1, 3])
def test_one_subject_cannot_carry_a_claim_across_subjects(affected, study_of):
    study = study_of([5] * affected + [0] * (5 - affected))
    shared = study.across_subjects
    assert set(study.findings["subject"]) == set(range(affected)) and shared.empty == (affected == 1)
    assert ((shared["start"] <= 25) & (shared["stop"] >= 20) & (shared["sign"] == 1)).all()
    assert study.shared_intervals["subjects"].tolist() == [3] * (affected == 3)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("wave", [(1,) * 6, (1, 1, 0, 0, -1, -1)])
def test_opposite_effects_are_not_shared(wave, seed, study_of):
    study = study_of([3, -3], seed=seed, wave=wave, permutations=199)
    assert study.findings["subject"].nunique() == 2 and study.across_subjects.empty
    assert "opposite directions" in study.summary() and "share a difference" not in study.summary()


def test_each_direction_is_a_claim_of_its_own(study_of):
    study = study_of([3, 3, 3, -4, -4, -4])
    shared = study.shared_intervals.sort_values("amplitude")
    assert study.population.empty and "In the population: nothing significant" in study.summary()
    assert (
        study.across_subjects.groupby("sign")[["subjects", "opposed"]].max().to_numpy().tolist()
        == [[3, 3]] * 2
    )
    assert study.across_subjects.groupby("sign")["amplitude"].agg(
        lambda sizes: sizes.abs().max()
    ).tolist() == pytest.approx([4, 3], abs=0.5)
    assert set(shared["sign"]) == {-1, 1}


def test_the_population_shows_what_no_subject_does(study_of):
    study = study_of([-0.6] * 16, count=20, alpha=0.01)
    (interval,) = study.population_intervals.itertuples()
    assert study.findings["subject"].nunique() <= 1 and (interval.channel, interval.sign) == ("channel 1", -1)
    assert 20 <= interval.start <= interval.stop <= 25 and interval.amplitude == pytest.approx(-0.6, abs=0.25)


def test_five_subjects_cannot_speak_for_a_population(study_of):
    study = study_of([5] * 5)
    assert study.population.empty and "needs 6 subjects or more" in study.summary()
    assert set(study_of([5] * 6).population["p_value"]) == {1 / 32}


def test_effects_that_average_zero_are_found_in_a_share_alpha_of_populations(study_of):
    sizes = np.random.default_rng(0).normal(0, 0.5, (30, 7))
    settings = {"count": 8, "alpha": 0.2, "permutations": 63, "levels": 1}
    found = sum(len(study_of(own, seed=seed, **settings).population) > 0 for seed, own in enumerate(sizes))
    assert 2 <= found <= 11


def test_a_trend_that_all_subjects_share_is_no_effect_across_them(trials):
    moments, subjects = np.arange(400) % 40 / 40, np.arange(400) // 40
    X = trials(400, length=32)[0] + 0.6 * moments[:, None, None]
    study = study_evoked(X, moments >= 0.5, subjects=subjects)
    assert study.across_subjects.empty and study.population.empty
    mixed = np.random.default_rng(0).permutation(400)
    assert len(study_evoked(X[mixed], moments[mixed] >= 0.5, subjects=subjects[mixed]).population)
