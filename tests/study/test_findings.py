"""Planted effects are found, with their place, sign and size."""

import numpy as np
import pytest
from scipy.signal import lfilter

from featlift import study_evoked


def touch(table, first=20, last=25):
    return (table["start"] <= last) & (table["stop"] >= first)


def test_findings_lie_where_the_effect_is_in_the_users_units(trials):
    X, y = trials(size=3)
    study = study_evoked(X, y, times=np.arange(64) / 250 - 0.04, channels=["Fz", "Cz"])
    findings = study.findings
    assert list(findings)[:7] == ["subject", "channel", "level", "start", "stop", "accuracy", "p_value"]
    assert set(findings["channel"]) == {"Cz"} and set(findings["level"]) == {1, 2, 3}
    assert touch(findings, 0.0399, 0.0601).all() and findings["accuracy"].max() > 0.9
    assert findings["p_value"].between(0.001, 0.05).all()
    (interval,) = study.intervals.itertuples()
    assert 0.01 < interval.start <= 0.04 and 0.06 <= interval.stop < 0.09
    assert f"Cz {interval.start * 1000:.0f} to {interval.stop * 1000:.0f} ms" in study.summary()


@pytest.mark.parametrize("size", [3, -3])
def test_a_finding_has_the_sign_and_size_of_the_second_condition_less_the_first(size, trials):
    X, y = trials(200, size=size)
    study, swapped = study_evoked(1e3 * X, y), study_evoked(1e3 * X, y, conditions=(1, 0))
    (interval,) = study.intervals.itertuples()
    assert set(study.findings["sign"]) == set(-swapped.findings["sign"]) == {np.sign(size)}
    assert interval.amplitude == pytest.approx(1e3 * size, rel=0.1) and 20 <= interval.peak <= 25
    assert interval.standard_error == pytest.approx(1e3 * np.sqrt(0.9 * 2 / 100), rel=0.15)


def test_the_amplitude_compares_within_blocks(trials):
    """The second block has an offset, and most of the second condition."""
    blocks = np.arange(200) // 100
    y = (np.arange(200) % 5 == 0) ^ blocks
    X = trials(200)[0] + 50 * blocks[:, None, None]
    X[y == 1, 1, 20:26] -= 3
    assert study_evoked(X, y, blocks=blocks).intervals["amplitude"].tolist() == [pytest.approx(-3, abs=0.5)]


@pytest.mark.parametrize("seed", range(4))
def test_neighbouring_waves_of_opposite_sign_stay_apart(seed, trials):
    X, y = trials(100, size=2, seed=seed)
    X[y == 1, 1, 26:34] -= 2
    intervals = study_evoked(X, y, permutations=199).intervals
    up, down = intervals[touch(intervals, 20, 33) & (intervals["channel"] == "channel 1")].itertuples()
    assert (
        (up.sign, down.sign) == (1, -1)
        and up.start <= 21
        and up.stop == 25
        and down.start == 26
        and down.stop >= 32
    )


def test_an_interval_holds_one_lobe_of_a_faint_oscillation(trials):
    """Slow noise hides the amplitudes, but not the shape."""
    y, wave = np.arange(100) % 2, np.tile([1, 1, 1, 1, -1, -1, -1, -1], 8)
    X = trials(100)[0][:, 0] / 10 + 3 * np.sin(np.arange(100) // 2)[:, None] + np.outer(y, wave) / 2
    intervals = study_evoked(X, y, levels=1).intervals
    assert len(intervals) > 4
    assert all((wave[row.start : row.stop + 1] == row.sign).all() for row in intervals.itertuples())


def test_the_flank_of_a_smooth_wave_claims_no_opposite_sign():
    """In smooth noise, a window that only grazes the wave is significant, whatever its mean."""
    y, wave = np.arange(40) % 2, np.exp(-(((np.arange(64) - 30) / 3) ** 2))
    signs = set()
    for seed in range(12):
        noise = lfilter([0.012], [1, -1.9, 0.9025], np.random.default_rng(seed).standard_normal((40, 164)))
        findings = study_evoked(noise[:, 100:] + np.outer(y, wave), y, permutations=99).findings
        signs |= set(findings["sign"][touch(findings, 22, 38)])
    assert signs == {1}


def test_accuracy_is_balanced_when_one_condition_is_rare(trials):
    X, y = trials(400)[0], np.arange(400) % 20 == 0
    X[y, 0, 20:26] += 1.5
    accuracies = study_evoked(X, y).findings["accuracy"]
    assert 0.75 < accuracies.max() < 0.94  # Calling every trial the common one is right in 95%.


def test_the_three_rules(trials):
    X, y = trials(200, size=0.6, length=32)
    X[y == 1, 0] += 0.3 * np.sin(np.arange(32))
    strict, lenient = (study_evoked(X, y, correction=name).findings for name in ("fwer", "fdr"))
    assert 0 < len(strict) < len(lenient)
    assert touch(lenient.query("channel == 'channel 1'")).mean() > 0.8
    noise, y = trials(20, channels=8, length=128)
    paper = study_evoked(noise, y, correction="paper")
    assert len(paper.findings) > 5 and study_evoked(noise, y).findings.empty
    assert paper.findings["accuracy"].min() >= 0.75 and 0.05 < paper.findings["p_value"].max() <= 0.1
    assert "controls no error rate" in paper.summary()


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
    listed = study.agreement["disagrees"]
    assert listed[wrong].mean() > 0.8 and listed[~wrong].mean() < 0.02


def test_units_threads_flat_channels_and_other_subjects_change_nothing(trials):
    X, y = trials(80, size=2)
    subjects = np.arange(80) // 40
    expected = study_evoked(X, y, subjects=subjects).findings.query("subject == 0")
    other = np.concatenate([X * [[1e-6], [1e3]] + 5, np.full((80, 1, 64), 0.1)], axis=1)[:40]
    study = study_evoked(other, y[:40], subjects=subjects[:40], n_jobs=1)
    sizes = ["amplitude", "standard_error"]
    assert len(expected) and study.findings.drop(columns=sizes).equals(expected.drop(columns=sizes))
    assert study.findings[sizes].to_numpy() == pytest.approx(1e3 * expected[sizes].to_numpy())
    assert "channel 2" in study.cohorts[0].notes[0]


def test_an_effect_without_noise_is_found():
    y = np.arange(20) % 2
    X = np.outer(y, np.arange(16) > 7) + np.outer(np.arange(20) // 2, np.arange(16) == 0)
    assert study_evoked(X, y).intervals["amplitude"].tolist() == [pytest.approx(1)]
