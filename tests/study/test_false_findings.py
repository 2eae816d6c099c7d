"""Designs with no difference in means. Alpha is 0.2, so that a few studies are enough to show a fault."""

import numpy as np
import pytest
from scipy.signal import lfilter

from featlift import InputError, InputWarning, study_evoked

STUDIES = 50
FEW = np.arange(48) % 6 == 0
PEOPLE = np.arange(48) // 4


def noise(rng, count=48):
    return lfilter([0.6], [1, -0.8], rng.standard_normal((count, 32)))


def count_findings(design):
    """The number of studies with a finding, and of those refused for drift."""
    found = refused = 0
    for seed in range(STUDIES):
        given = design(np.random.default_rng(seed))
        try:
            found += len(study_evoked(**given, alpha=0.2, permutations=49, random_state=seed).findings) > 0
        except InputError as error:
            assert "cannot be told from drift" in str(error)
            refused += 1
    return found, refused


def between(X, subjects, y):
    return {"X": X, "y": y, "subjects": subjects, "between_subjects": True}


def resampled(rng):
    rows = rng.choice(48, 96)
    return {"X": noise(rng)[rows], "y": rows % 2}


def uneven_subjects(rng):
    subjects = np.repeat(np.arange(20), np.where(np.arange(20) % 4, 8, 1))
    return between(noise(rng, len(subjects)), subjects, subjects % 4 == 0)


NULL = {
    "the few are noisier": lambda rng: {"X": noise(rng) * (1 + 2 * FEW[:, None]), "y": FEW},
    "the many are noisier": lambda rng: {"X": noise(rng) * (3 - 2 * FEW[:, None]), "y": FEW},
    "heavy tails": lambda rng: {
        "X": noise(rng) * (1 + FEW[:, None]) / rng.chisquare(3, (48, 1)) ** 0.5,
        "y": FEW,
    },
    "offset blocks": lambda rng: {
        "X": noise(rng) + 3 * noise(rng, 2)[PEOPLE // 6],
        "y": FEW ^ (PEOPLE > 5),
        "blocks": PEOPLE // 6,
    },
    "resampled": resampled,
    "subjects": lambda rng: between(noise(rng) + 3 * noise(rng, 12)[PEOPLE], PEOPLE, PEOPLE % 2),
    "uneven subjects": uneven_subjects,
    "fdr": lambda rng: {"X": noise(rng), "y": np.arange(48) % 2, "correction": "fdr"},
}


@pytest.mark.parametrize("name", NULL)
def test_noise_gives_a_finding_in_a_share_alpha_of_studies(name):
    found, refused = count_findings(NULL[name])
    assert 4 <= found <= 16 and not refused


DRIFTS = {
    "walk": lambda rng: rng.normal(size=(48, 1)).cumsum(axis=0) / 3,
    "faint trend": lambda rng: np.linspace(0, 0.8, 48)[:, None],
    "everywhere": lambda rng: noise(rng).cumsum(axis=0) / 8,
    "offset runs": lambda rng: noise(rng, 8).repeat(6, axis=0) / 2,
}


@pytest.mark.parametrize(
    ("run", "drift"), [(24, "walk"), (24, "faint trend"), (24, "everywhere"), (6, "offset runs")]
)
def test_drift_does_not_pass_for_an_effect(run, drift):
    found, _ = count_findings(
        lambda rng: {"X": noise(rng) + DRIFTS[drift](rng), "y": np.arange(48) // run % 2}
    )
    assert found <= 14


@pytest.mark.parametrize("subjects", [None, np.arange(60) // 2])
def test_halves_with_strong_drift_are_refused(subjects, trials):
    X = trials()[0] + np.linspace(0, 6, 60)[:, None, None]
    with pytest.raises(InputError, match=r"cannot be told from drift.*order of recording"):
        study_evoked(X, np.arange(60) // 30, subjects=subjects, between_subjects=None)


def test_a_drifting_subject_loses_no_other(trials):
    X, y = trials(120, size=3)
    X[60:], y[60:] = trials()[0] + np.linspace(0, 6, 60)[:, None, None], np.arange(60) // 30
    with pytest.warns(InputWarning, match="Subject 1 is left out. An effect cannot be told from drift"):
        study = study_evoked(X, y, subjects=np.arange(120) // 60)
    assert set(study.findings["subject"]) == {0}


@pytest.mark.parametrize("seed", range(6))
def test_sorted_trials_are_studied(seed, trials):
    X, y = trials(size=2, seed=seed)
    order = np.argsort(y, kind="stable")
    study = study_evoked(X[order], y[order], permutations=99)
    assert study.intervals["peak"].between(20, 25).any() and "too faint to see" in study.summary()


def test_sorting_a_recording_whose_sessions_differ_does_not_look_like_drift(trials):
    X, y = trials(600, size=1)
    X += trials(3, seed=1)[0].repeat(200, axis=0) / 3
    order = np.argsort(y, kind="stable")
    assert study_evoked(X[order], y[order], permutations=99).intervals["peak"].between(20, 25).any()


def test_short_runs_are_studied_with_the_trend_removed(trials):
    y = np.arange(80) // 10 % 2
    X = trials(80)[0] + np.linspace(0, 30, 80)[:, None, None]
    X[y == 1, 1, 20:26] -= 2
    (interval,) = study_evoked(X, y).intervals.itertuples()
    assert 20 <= interval.peak <= 25 and interval.amplitude == pytest.approx(-2, abs=0.6)


@pytest.mark.parametrize("rows", [np.arange(120) // 2, np.arange(120) % 60, np.r_[:60, [1, 3, 5] * 20]])
def test_copies_change_nothing(rows, trials):
    X, y = trials(size=2)
    once, copied = study_evoked(X, y), study_evoked(X[rows], y[rows])
    assert len(once.findings) and copied.findings.equals(once.findings)
    assert copied.agreement["verdict"].tolist() == once.agreement["verdict"][rows].tolist()
    assert copied.agreement["is_copy"].sum() == 60 and "not used: 60" in copied.summary()


def test_a_copied_subject_is_no_second_witness(trials):
    X, y = trials(size=3)
    with pytest.warns(InputWarning, match="Subject 1 is left out. All of its trials are copies"):
        study = study_evoked(np.concatenate([X, X]), np.tile(y, 2), subjects=np.arange(120) // 60)
    assert study.across_subjects.empty
    with pytest.raises(InputError, match="Too few distinct trials: 2 of 0 and 2 of 1"):
        study_evoked(np.tile(X[:4], (5, 1, 1)), y[:20])
