"""The fast parts against naive versions."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from featlift import study_evoked
from featlift.study.design.cohort import Cohort
from featlift.study.design.contrast import Contrast
from featlift.study.inference.flips import FLIPPED, HIDDEN, ContrastSets
from featlift.study.inference.noise import fit_channel
from featlift.study.inference.scan import held_out_statistics
from featlift.study.inference.votes import held_out_scores
from featlift.study.inference.windows import Windows


def cohort_of(codes, blocks, units=None):
    units = np.arange(len(codes)) if units is None else units
    return Cohort(
        "one", "trials", np.arange(len(units)), units, Contrast.of(codes, blocks), np.ones(1, bool), ()
    )


def test_the_statistic_is_the_margin_of_refits_that_leave_each_trial_out():
    rng, codes = np.random.default_rng(0), np.arange(17) % 2
    residuals, taps, noise = rng.standard_normal((7, 17)), np.add.outer(range(3), range(5)), 1 + codes / 2
    sets = ContrastSets.of(cohort_of(codes, 0 * codes), 4, 0).weights
    statistics = held_out_statistics(residuals, taps, sets, noise, np.ones(len(sets), np.float32))[0]
    labels = sets * noise
    for design, found in zip(residuals[taps].mT, statistics, strict=True):
        hat = design @ np.linalg.solve(design.T @ design + np.eye(5), design.T)
        margins = np.zeros(len(sets))
        for row, rest in enumerate(~np.eye(17, dtype=bool)):
            gram = design[rest].T @ design[rest] + np.eye(5)
            weights = np.linalg.solve(gram, design[rest].T @ labels.T[rest])
            margins += labels[:, row] * (design[row] @ weights) * (1 - hat[row, row])
        assert found == pytest.approx(margins / np.sqrt(4 * (np.triu(hat, 1) ** 2).sum()), abs=1e-3)


def test_held_out_scores_are_those_of_balanced_refits_without_whole_subjects():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(9), rng.integers(1, 6, 9))
    cohort = cohort_of((np.arange(9) % 3 == 0).astype(int), np.zeros(9, int), units)
    windows, codes = rng.standard_normal((1, 5, len(units))), cohort.contrast.codes[units]
    design, scores = np.column_stack([windows[0].T, np.ones(len(units))]), held_out_scores(windows, cohort)[0]
    for unit in range(9):
        weights = (units != unit) / np.bincount(units)[units]
        weights *= 4 / np.bincount(codes, weights)[codes]
        solution = np.linalg.solve(
            design.T * weights @ design + np.eye(6), design.T * weights @ (2 * codes - 1)
        )
        assert scores[units == unit] == pytest.approx(design[units == unit] @ solution)


def test_flips_are_rescaled_by_what_the_blocks_take_from_them():
    blocks, codes = np.arange(24) // 8, (np.arange(24) % 8 % 3 == 1).astype(int)
    sets, noise = ContrastSets.of(cohort_of(codes, blocks), 9, 0), 1.0 + 2 * codes
    flipped, nuisance = (sets.weights[FLIPPED] * noise).T, np.eye(3)[blocks] / noise[:, None]
    left = np.linalg.lstsq(nuisance, flipped)[1]
    assert sets.variance_shares(noise**2) == pytest.approx(left / (flipped**2).sum(axis=0), rel=1e-5)


def test_hidden_labels_leave_no_trace():
    blocks, codes = np.arange(60) // 30, np.r_[np.arange(30) % 6 == 0, np.arange(30) % 3 > 0].astype(int)
    cohorts = cohort_of(codes, blocks), cohort_of(codes ^ (np.arange(60) == 7), blocks)
    before, after = (ContrastSets.of(one, 5, 0).weights[HIDDEN][one.folds[7]] for one in cohorts)
    assert before[7] == 0 and before == pytest.approx(after) and before.any()


def test_the_common_mean_follows_the_condition_that_is_quiet_at_the_time():
    codes, times = np.arange(40) % 2, np.arange(256)
    gains = np.where((times < 128) == codes[:, None], 1, 30)
    X, contrast = np.random.default_rng(0).standard_normal((40, 256)) * gains, Contrast.of(codes, 0 * codes)
    fit = fit_channel(contrast.adjusted(X), contrast, Windows.of(256, 2))
    residuals = (fit.null_residuals * fit.noise)[:256]
    early, late = residuals[:100, codes == 1].mean(axis=1), residuals[-100:, codes == 0].mean(axis=1)
    assert max(early.std(), late.std()) < 0.3  # About the plain mean, they would stray by 3.


def test_difference_waves_and_their_bands_are_welchs(trials):
    X, y = trials(50)[0], np.random.default_rng(0).permutation(50) < 10
    X[y] *= 3
    waves = study_evoked(X, y, permutations=19).difference_waves
    low, high = stats.ttest_ind(X[y], X[~y], equal_var=False).confidence_interval()
    assert waves["difference"].to_numpy() == pytest.approx((X[y].mean(axis=0) - X[~y].mean(axis=0)).ravel())
    assert waves[["low", "high"]].to_numpy() == pytest.approx(np.column_stack([low.ravel(), high.ravel()]))


def test_the_population_test_tries_every_flip_of_the_subjects(trials):
    X, y = trials(140, size=2, channels=1, length=32)
    study = study_evoked(X, y, subjects=np.arange(140) // 20, levels=1, alpha=0.5)
    differences = (X[1::2] - X[::2]).reshape(7, 10, 16, 2).mean(axis=(1, 3))
    squares = (differences**2).sum(axis=0)
    statistics = (list(product([1, -1], repeat=7)) @ differences) ** 2 / (squares + squares.mean())
    p_values = (statistics.max(axis=1) >= statistics[0, :, None] - 1e-9).mean(axis=1)
    found = p_values <= 0.5
    assert study.population["start"].tolist() == (2 * np.flatnonzero(found)).tolist()
    assert study.population["p_value"].to_numpy() == pytest.approx(p_values[found])
    assert study.population["standard_error"].to_numpy() == pytest.approx(stats.sem(differences)[found])
