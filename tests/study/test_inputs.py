import mne
import numpy as np
import pandas as pd
import pytest

from featlift import InputError, InputWarning, study_evoked

EVENTS = {"tone/left": 1, "flash/left": 2, "tone/right": 3, "flash/right": 4, "button": 5}


def as_epochs(X, y, bads=(), rate=250):
    """The effect's trials are flashes. The stimulus channel gives the label away, and must not be used."""
    codes = np.where(np.arange(len(y)) < 4, 5, 1 + y + 2 * (np.arange(len(y)) % 4 > 1))
    info = mne.create_info(["Fz", "Cz", "STI"], rate, ["eeg", "eeg", "stim"])
    info["bads"] = list(bads)
    values = np.concatenate([X * 1e-6, np.ones_like(X[:, :1]) * codes[:, None, None]], axis=1)
    events = np.column_stack([np.arange(len(y)) * 100, 0 * y, codes])
    metadata = pd.DataFrame({"run": np.arange(len(y)) // 20, "hit": y})
    return mne.EpochsArray(values, info, events, -0.04, EVENTS, metadata=metadata, verbose="error")


def test_epochs_are_chosen_by_tag_and_keep_their_numbers(trials):
    epochs = as_epochs(*trials(size=3))
    study = study_evoked(epochs, conditions=("tone", "flash"))
    assert set(study.findings["channel"]) == {"Cz"} and study.findings["stop"].max() < 0.25
    assert study.agreement["trial"].tolist() == list(range(4, 60))
    assert study.agreement["label"].tolist()[:2] == ["tone", "flash"] and study.cohorts[0].blocks == 3
    assert study_evoked(epochs, conditions=("left", "right")).findings.empty
    assert study_evoked(epochs, "hit").conditions == (0, 1)


def test_epochs_bring_their_unit_and_arrays_are_told_theirs(trials):
    X, y = trials(size=3)
    from_epochs = study_evoked(as_epochs(X, y), "hit")
    from_arrays = study_evoked(X, y, blocks=np.arange(60) // 20, unit="µV")
    assert set(from_epochs.findings["unit"]) == {"V"} and set(from_arrays.findings["unit"]) == {"µV"}
    (in_volts,), (in_microvolts,) = from_epochs.intervals["amplitude"], from_arrays.intervals["amplitude"]
    assert in_volts == pytest.approx(in_microvolts * 1e-6)
    assert all(f"(+{in_microvolts:.2f} µV, " in study.summary() for study in (from_epochs, from_arrays))
    with pytest.raises(InputError, match="does not agree with the epochs, which are in 'V'"):
        study_evoked(as_epochs(X, y), "hit", unit="µV")


def test_each_recording_keeps_its_own_good_channels(trials):
    recordings = {
        "Ann": as_epochs(*trials(size=3), bads=["Cz"]),
        "Bo": as_epochs(*trials(size=3, seed=1)).reorder_channels(["STI", "Cz", "Fz"]),
        "Cy": as_epochs(*trials(size=3, seed=2), rate=500),
    }
    with pytest.warns(InputWarning, match="Cy is left out.*resample"):
        study = study_evoked(recordings, conditions=("tone", "flash"))
    assert set(zip(study.findings["subject"], study.findings["channel"], strict=True)) == {("Bo", "Cz")}
    assert "not tested: Cz" in study.cohorts[0].notes[0]


def test_a_folder_of_runs_is_grouped_by_subject_and_survives_a_damaged_file(trials, tmp_path):
    for seed, name in enumerate(["sub-01_run-1", "sub-01_run-2", "sub-02_run-1"]):
        as_epochs(*trials(size=3, seed=seed)).save(tmp_path / f"{name}-epo.fif", verbose="error")
    (tmp_path / "sub-03-epo.fif").write_bytes(b"cut short")
    with pytest.warns(InputWarning, match="sub-03 is left out"):
        study = study_evoked(tmp_path, conditions=("tone", "flash"))
    assert [(one.name, one.counts) for one in study.cohorts] == [("sub-01", (56, 56)), ("sub-02", (28, 28))]
    assert study.agreement["recording"].nunique() == 3
    with pytest.raises(InputError, match="given twice"):
        study_evoked([tmp_path, tmp_path / "sub-02_run-1-epo.fif"])
    with pytest.raises(InputError, match="no such file"):
        study_evoked([tmp_path, tmp_path / "sub-04-epo.fif"])


def test_an_npz_brings_its_subjects_and_runs(trials, tmp_path):
    X, y = trials(80, size=3)
    given = {"times": np.arange(64) / 250, "channels": ["Fz", "Cz"]}
    subjects, runs = np.arange(80) // 40, np.arange(80) // 10
    np.savez(tmp_path / "all.npz", X=X, y=y, classes=["a", "b"], subject=subjects, run=runs, **given)
    from_arrays = study_evoked(X, np.array(["a", "b"])[y], subjects=subjects, blocks=runs, **given)
    assert len(from_arrays.findings) and study_evoked(tmp_path / "all.npz").findings.equals(
        from_arrays.findings
    )


def test_a_label_for_each_recording_compares_subjects(trials):
    X, y = trials(60)
    recordings = [as_epochs(X + index % 2 * np.sin(np.arange(64)) + index / 99, y) for index in range(10)]
    study = study_evoked(recordings, ["control", "patient"] * 5, between_subjects=None)
    assert study.method.between_subjects and study.cohorts[0].counts == (5, 5) and len(study.findings)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("one condition", "only one condition.*between_subjects"),
        ("few", "Too few trials: 38 of 0 and 2 of 1"),
        ("gap", "Trial 43 has a gap"),
        ("infinity", "Trial 43 has a gap .NaN. or infinity in channel 1"),
        ("empty trial", "Trial 43 has a gap"),
        ("flat", "Every channel is flat"),
    ],
)
def test_an_unusable_subject_is_named_and_loses_no_other(fault, message, trials):
    X, y = trials(80, size=3)
    subjects = np.repeat(["good", "bad"], 40)
    expected = study_evoked(X[:40], y[:40], subjects=subjects[:40]).findings
    array, place, value = {
        "one condition": (y, np.s_[40:], 0),
        "few": (y, np.s_[44:], 0),
        "gap": (X, np.s_[43, 1, 5], np.nan),
        "infinity": (X, np.s_[43, 1, 5], np.inf),
        "empty trial": (X, np.s_[43], np.nan),
        "flat": (X, np.s_[40:], 2.5),
    }[fault]
    array[place] = value
    with pytest.warns(InputWarning, match=f"bad is left out.*{message}"):
        study = study_evoked(X, y, subjects=subjects)
    assert study.findings.equals(expected) and list(study.skipped) == ["bad"]
    assert (study.agreement["verdict"][40:] == "undecided").all() and len(study.agreement) == 80
    with pytest.raises(InputError, match=message.replace("43", "3")):
        study_evoked(X[40:], y[40:]) if fault != "one condition" else study_evoked(
            X, subjects, subjects=subjects
        )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"permutations": 18}, "Too few permutations.*19 or more"),
        ({"permutations": 10**8}, "Too many permutations"),
        ({"alpha": 5}, "alpha must lie"),
        ({"correction": "holm"}, "correction must be"),
        ({"levels": 7}, "Too many levels"),
        ({"time_unit": "h"}, "time_unit must be"),
        ({"unit": 5}, "must be text"),
        ({"times": -np.arange(64)}, "times must rise"),
        ({"y": None}, "no conditions"),
        ({"y": np.zeros(12)}, "one condition"),
        ({"y": np.arange(12) % 3}, "3 conditions: 0, 1, 2"),
        ({"y": [0, 1] * 5 + [None, 1]}, "Trial 10 has no label"),
        ({"y": [0, 1]}, "12 trials but y has 2"),
        ({"conditions": (0, "target")}, "No trial has the condition 'target'"),
        ({"conditions": "01"}, "must name two"),
        ({"conditions": (1, 1)}, "belong to both"),
        ({"subjects": "who"}, "no 'who'"),
        ({"blocks": np.arange(12) % 2}, "No block holds both"),
        ({"blocks": np.arange(12) // 2, "alpha": 0.01}, "only 32 ways"),
        ({"between_subjects": True}, "does not belong to the subject"),
        ({"between_subjects": True, "subjects": np.arange(12) % 6}, "Too few subjects.*only 10 ways"),
    ],
)
def test_what_cannot_be_studied_is_named(settings, message, trials):
    X, y = trials(12)
    with pytest.raises(InputError, match=message):
        study_evoked(X, **{"y": y} | settings)


@pytest.mark.parametrize("length", [2, 3, 9])
def test_very_short_trials(length):
    y = np.arange(40) % 2
    X = np.random.default_rng(0).standard_normal((40, length)) + 3 * y[:, None]
    assert len(study_evoked(X, y).findings)
