import numpy as np
import pytest
from scipy.signal import lfilter

from featlift import study_evoked
from featlift.study.cohort import FOLDS, Cohort
from featlift.study.permutation import held_out_statistics
from featlift.study.votes import held_out_scores


def cohort_of(codes, blocks, units=None):
    units = np.arange(len(codes)) if units is None else units
    return Cohort("one", np.arange(len(units)), units, units >= 0, codes, blocks, np.ones(1, bool), ())


def touch(table, first=20, last=25):
    return (table["start"] <= last) & (table["stop"] >= first)


def test_the_statistic_is_the_margin_of_refits_that_leave_each_trial_out():
    rng = np.random.default_rng(0)
    windows, labels = rng.standard_normal((3, 5, 17)), rng.standard_normal((4, 17)).astype(np.float32)
    statistics = held_out_statistics(windows, labels, labels**2)
    for design, found in zip(windows.mT, statistics, strict=True):
        hat = design @ np.linalg.solve(design.T @ design + np.eye(5), design.T)
        margins = np.zeros(4)
        for row, rest in enumerate(~np.eye(17, dtype=bool)):
            weights = np.linalg.solve(
                design[rest].T @ design[rest] + np.eye(5), design[rest].T @ labels.T[rest]
            )
            margins += labels[:, row] * (design[row] @ weights) * (1 - hat[row, row])
        assert found == pytest.approx(margins / np.sqrt(4 * (np.triu(hat, 1) ** 2).sum()), abs=1e-3)


def test_held_out_scores_are_those_of_balanced_refits_without_whole_subjects():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(9), rng.integers(1, 6, 9))
    cohort = cohort_of((np.arange(9) % 3 == 0).astype(int), np.zeros(9, int), units)
    windows, codes = rng.standard_normal((1, 5, len(units))), cohort.codes[units]
    design, scores = np.column_stack([windows[0].T, np.ones(len(units))]), held_out_scores(windows, cohort)[0]
    for unit in range(9):
        weights = (units != unit) / np.bincount(units)[units]
        weights *= 4 / np.bincount(codes, weights)[codes]
        solution = np.linalg.solve(
            design.T * weights @ design + np.eye(6), design.T * weights @ (2 * codes - 1)
        )
        assert scores[units == unit] == pytest.approx(design[units == unit] @ solution)


def test_shuffles_stay_in_their_blocks_and_hidden_labels_leave_no_trace():
    blocks, codes = np.arange(60) // 30, np.r_[np.arange(30) < 5, np.arange(30) < 20].astype(int)
    cohort = cohort_of(codes, blocks)
    sets = cohort.label_sets(50, 0)
    assert len(np.unique(sets[:51], axis=0)) == 51
    assert ((sets[:51] > 0).reshape(51, 2, 30).sum(axis=2) == [5, 20]).all()
    flipped = cohort_of(codes ^ (np.arange(60) == 7), blocks).label_sets(50, 0)
    before, after = (one[-FOLDS + cohort.folds[7]] for one in (sets, flipped))
    assert before[7] == 0 and before / before.std() == pytest.approx(after / after.std())


@pytest.mark.parametrize("design", ["rare condition", "runs", "subjects", "uneven subjects", "fdr"])
def test_noise_gives_a_finding_in_a_share_alpha_of_studies(design, trials):
    """Offsets of runs and of subjects would be found nearly always by shuffling single trials freely."""
    found, uneven = 0, np.repeat(np.arange(10), [1] * 4 + [7, 7, 7, 7, 8, 8])
    for seed in range(80):
        X, y = trials(48, channels=1, length=16, seed=seed)
        groups, offsets = np.arange(48) // 4, 3 * trials(12, channels=1, length=16, seed=seed + 999)[0]
        given = {
            "rare condition": {"X": X, "y": np.arange(48) % 8 == 0},
            "runs": {
                "X": X + offsets[groups // 6],
                "y": (np.arange(48) % 6 == 0) ^ (groups > 5),
                "blocks": groups // 6,
            },
            "subjects": {
                "X": X + offsets[groups],
                "y": groups % 2,
                "subjects": groups,
                "between_subjects": True,
            },
            "uneven subjects": {"X": X, "y": uneven < 4, "subjects": uneven, "between_subjects": True},
            "fdr": {"X": X, "y": y, "correction": "fdr"},
        }[design]
        found += len(study_evoked(**given, alpha=0.2, permutations=49, random_state=seed).findings) > 0
    assert 7 <= found <= 26


def test_findings_lie_where_the_effect_is_in_the_users_units(trials):
    X, y = trials(size=3)
    study = study_evoked(X, y, times=np.arange(64) / 250 - 0.04, channels=["Fz", "Cz"])
    findings = study.findings
    assert list(findings) == ["subject", "channel", "level", "start", "stop", "accuracy", "p_value"]
    assert set(findings["channel"]) == {"Cz"} and set(findings["level"]) == {1, 2, 3}
    assert touch(findings, 0.0399, 0.0601).all() and findings["accuracy"].max() > 0.9
    assert findings["p_value"].between(0.001, 0.05).all()
    (interval,) = study.intervals.itertuples()
    assert 0.01 < interval.start <= 0.04 and 0.06 <= interval.stop < 0.09
    assert f"Cz {interval.start * 1000:.0f} to {interval.stop * 1000:.0f} ms" in study.summary()


def test_accuracy_is_balanced_when_one_condition_is_rare(trials):
    X, y = trials(400)[0], np.arange(400) % 20 == 0
    X[y, 0, 20:26] += 1.5
    accuracies = study_evoked(X, y).findings["accuracy"]
    assert 0.75 < accuracies.max() < 0.94  # Calling every trial the common one is right in 95%.


def test_the_three_rules(trials):
    X, y = trials(200, size=0.6, length=32)
    X[y == 1, 0] += 0.4 * np.sin(np.arange(32))
    strict, lenient = (study_evoked(X, y, correction=name).findings for name in ("fwer", "fdr"))
    assert 0 < len(strict) < len(lenient)
    assert touch(lenient.query("channel == 'channel 1'")).mean() > 0.8
    noise, y = trials(20, channels=8, length=128)
    paper = study_evoked(noise, y, correction="paper")
    assert len(paper.findings) > 5 and study_evoked(noise, y).findings.empty
    assert paper.findings["accuracy"].min() >= 0.75 and 0.05 < paper.findings["p_value"].max() <= 0.1
    assert "controls no error rate" in paper.summary()


@pytest.mark.parametrize(("affected", "is_shared"), [(1, False), (3, True)])
def test_one_subject_cannot_carry_a_claim_across_subjects(affected, is_shared, trials):
    X, y = trials(200)
    subjects = np.arange(200) // 40
    X[(y == 1) & (subjects < affected), 1, 20:26] += 5
    study = study_evoked(X, y, subjects=subjects)
    assert set(study.findings["subject"]) == set(range(affected))
    assert study.across_subjects.empty != is_shared and touch(study.across_subjects).all()
    assert study.across_subjects["subjects"].max() == 3 or not is_shared


def test_groups_of_subjects_are_told_apart(trials):
    X, subjects = trials(80)[0], np.arange(80) // 5
    X[subjects % 2 == 1, 1, 20:26] += 3
    study = study_evoked(X, subjects % 2, subjects=subjects, blocks=np.arange(80) // 3, between_subjects=True)
    assert len(study.findings) and touch(study.findings).all() and set(study.findings["subject"]) == {"all"}
    assert (study.agreement["subject"] == subjects).all()
    assert (study.agreement["verdict"] == subjects % 2).mean() > 0.85


def test_the_papers_scale_gives_both_intervals_and_the_wrong_labels():
    rng, times = np.random.default_rng(1), np.arange(1500) / 10
    subjects = np.repeat(range(5), [45, 60, 70, 85, 100])
    truth, wrong = rng.permutation(360) % 2, np.arange(360) % 10 == 0
    effect = 2.0 * (((times >= 2.9) & (times <= 4)) | ((times >= 11.7) & (times <= 12.8)))
    X = lfilter([0.31], [1, -0.95], rng.standard_normal((360, 1500))) + truth[:, None] * effect
    study = study_evoked(X, truth ^ wrong, subjects=subjects, times=times, permutations=199)
    shared = study.shared_intervals
    early, late = touch(shared, 2.9, 4), touch(shared, 11.7, 12.8)
    assert early.any() and late.any() and (early ^ late).all() and (shared["subjects"] == 5).all()
    listed = study.agreement["likely_wrong"]
    assert listed[wrong].mean() > 0.8 and listed[~wrong].mean() < 0.02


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
        assert np.flatnonzero(flipped["likely_wrong"]).tolist() == [trial]


def test_weak_classifiers_call_no_label_wrong(trials):
    agreement = study_evoked(*trials(1000, size=0.5, length=32)).agreement
    assert (agreement["verdict"] == 1 - agreement["label"]).sum() > 20 and not agreement["likely_wrong"].any()


def test_units_threads_flat_channels_and_other_subjects_change_nothing(trials):
    X, y = trials(80, size=2)
    subjects = np.arange(80) // 40
    expected = study_evoked(X, y, subjects=subjects).findings.query("subject == 0")
    other = np.concatenate([X * [[1e-6], [1e3]] + 5, np.full((80, 1, 64), 0.1)], axis=1)[:40]
    study = study_evoked(other, y[:40], subjects=subjects[:40], n_jobs=1)
    assert len(expected) and study.findings.equals(expected)
    assert "channel 2" in study.portraits[0].notes[0]
