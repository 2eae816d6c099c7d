import mne
import numpy as np
import pytest

import featlift
from featlift import InputError, cut_windows

pytestmark = pytest.mark.filterwarnings("error::featlift.InputWarning")
NOTES = [(1, 3, "left"), (5, 2.5, "right"), (9, 4, "left"), (10.2, 0.1, "BAD_blink"), (14, 2, "right")]


@pytest.mark.parametrize("first_samp", [0, 777])
def test_windows_lie_within_annotations_and_avoid_bad_stretches(make_raw, first_samp):
    X, y, _ = cut_windows(make_raw(NOTES, first_samp=first_samp), 1)
    assert X.starts.tolist() == [1, 2, 3, 5, 6, 9, 11, 12, 14, 15]
    assert "".join(label[0] for label in y) == "lllrrlllrr"
    np.testing.assert_array_equal(X.values[:, 0], 100 * X.starts[:, None] + np.arange(100))
    assert (X.layout.channels, X.layout.channel_units) == (("C3", "C4"), ("V", "V"))


@pytest.mark.parametrize("first_samp", [0, 777])
def test_epochs_are_those_of_mne(make_raw, first_samp):
    raw = make_raw(
        [(0.1, 0, "left"), *NOTES, (16, 0, "right"), (17, 0, "left"), (18, 0, "right"), (19.5, 0, "left")],
        first_samp=first_samp,
    )
    theirs = mne.Epochs(raw, tmin=-0.2, tmax=1.49, baseline=None, picks="eeg", preload=True, verbose="error")
    X, y, _ = cut_windows(raw, epoch=(-0.2, 1.5))
    np.testing.assert_allclose(X.values, theirs.get_data(), rtol=1e-6)
    np.testing.assert_allclose(X.layout.times, theirs.times)
    assert y.tolist() == ["left", "right", "right", "right", "left", "right"]


def test_triggers_serve_where_there_are_no_annotations(make_raw):
    raw = make_raw(triggers={100: 5, 400: 7, 700: 5 + 2**16, 900: 9, 1200: 7}, first_samp=50)
    X, y, _ = cut_windows(raw, epoch=(0, 1), drop=[9, "C4"])
    assert (X.starts.tolist(), y.tolist(), X.layout.channels) == ([1, 4, 7, 12], list("5757"), ("C3",))


def test_annotations_that_disagree_label_nothing(make_raw):
    X, y, _ = cut_windows(make_raw([(0, 4, "a"), (2, 4, "b"), (5, 2, "b"), (8, 1, "a"), (10, 1, "b")]), 1)
    assert (X.starts.tolist(), "".join(y)) == ([0, 1, 4, 5, 6, 8, 10], "aabbbab")


def test_several_recordings_are_grouped_by_their_subjects_on_shared_channels(make_raw):
    raws = {name: make_raw(NOTES) for name in ("a1", "a2", "b1")}
    assert set(cut_windows(raws, 1).groups) == set(raws)
    for name, raw in raws.items():
        raw.info["subject_info"] = {"his_id": name[0]}
    raws["a2"].info["bads"] = ["C3"]
    X, _, groups = cut_windows(raws, 1)
    assert (set(groups), X.layout.channels) == ({"a", "b"}, ("C4",))


def test_a_model_answers_for_every_window_of_a_new_recording(make_raw):
    model = featlift.SignalClassifier().fit(cut_windows(make_raw(NOTES), 1, 0.5))
    new = make_raw().reorder_channels(["STI", "C4", "C3"])
    grid = cut_windows(make_raw(NOTES), 1, 0.5, labelled=False).X
    np.testing.assert_array_equal(model.predict_proba(new), model.predict_proba(grid))
    assert len(grid) == 39


def test_a_recording_that_cannot_be_cut_or_learned_gets_the_cause(make_raw):
    with pytest.raises(InputError, match="no annotations, triggers or labels"):
        cut_windows(make_raw(), epoch=(0, 1))
    with pytest.raises(InputError, match=r"no annotations that last.*`epoch`"):
        featlift.SignalClassifier().fit(cut_windows(make_raw([(1, 0, "a"), (3, 0.01, "b")]), 1))
    with pytest.raises(InputError, match="longer than the recording, which lasts 20 s"):
        cut_windows(make_raw(NOTES), 30)
    with pytest.raises(InputError, match="reaches past"):
        cut_windows(make_raw(NOTES), epoch=(18, 20))
    with pytest.raises(InputError, match="cut_windows"):
        featlift.SignalClassifier().fit(make_raw(NOTES))
