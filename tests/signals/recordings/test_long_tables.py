import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

import featlift
from featlift import InputError, InputWarning, cut_windows
from featlift.signals.recordings import cut, windows

pytestmark = pytest.mark.filterwarnings("error::featlift.InputWarning")


def naive_windows(frame, length, step):
    return np.array(
        [
            own[["ax", "ay"]].to_numpy()[start : start + length].T
            for _, own in frame.groupby("recording")
            for start in range(0, len(own) - length + 1, step)
        ]
    )


def one_recording(labels, rate=10):
    noise = np.random.default_rng(0).normal(size=len(labels))
    return pd.DataFrame({"time": np.arange(len(labels)) / rate, "x": noise, "label": labels})


@pytest.mark.parametrize("values_per_piece", [2**21, 333])
def test_windows_are_those_of_a_naive_loop_however_they_are_read(long_frame, values_per_piece, monkeypatch):
    for module in (cut, windows):
        monkeypatch.setattr(module, "VALUES_PER_PIECE", values_per_piece)
    X, y, groups = cut_windows(long_frame, 2, 1.5, target="activity")
    np.testing.assert_array_equal(X, naive_windows(long_frame, 100, 75))
    assert (X.layout.channels, X.layout.sfreq) == (("ax", "ay"), 50)
    assert (X.recordings[2:4].tolist(), X.starts[:4].tolist()) == (["r0", "r1"], [0, 1.5, 3, 0])
    assert y.tolist() == (["walk"] * 3 + ["run"] * 3) * 4
    assert groups.tolist() == np.repeat(list("0123"), 6).tolist()


START = pd.Timestamp("2024-03-31 00:59:58", tz="UTC")


def dates(frame):
    return (START + pd.to_timedelta(frame.seconds, "s")).dt.tz_convert("Europe/Berlin")


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f.sort_values("seconds", kind="stable"),
        lambda f: f.sort_values(["recording", "seconds"], ascending=[True, False]),
        lambda f: f.assign(seconds=f.seconds * 1000).rename(columns={"seconds": "Time (ms)"}),
        lambda f: f.assign(seconds=1.7e12 + f.seconds * 1000).rename(columns={"seconds": "timestamp"}),
        lambda f: f.assign(seconds=dates(f)).rename(columns={"seconds": "when"}),
        lambda f: f.assign(seconds=[stamp.isoformat() for stamp in dates(f)]),
        lambda f: f.set_index(dates(f).rename(None)).drop(columns="seconds"),
        lambda f: f.set_index(["recording", "seconds"]),
        lambda f: f.assign(seconds=f.seconds + np.random.default_rng(0).uniform(-0.004, 0.004, len(f))),
        lambda f: f.assign(recording=f.recording.str[1].astype(int) % 2),
        lambda f: f.assign(row=range(len(f)), lap=f.seconds // 2, code=(f.activity == "run") * 1),
        lambda f: f.astype({"ax": str, "activity": "category", "ay": "Float64"}),
        lambda f: f.reindex([-1, *f.index]).astype({"subject": "Int64"}),
        pl.from_pandas,
    ],
)
def test_a_table_in_another_form_gives_the_same_windows(long_frame, change):
    X, y, _ = cut_windows(change(long_frame), 2, target="activity")
    np.testing.assert_array_equal(X, naive_windows(long_frame, 100, 100))
    assert X.layout.sfreq == pytest.approx(50, rel=2e-3)
    assert y[2:4].tolist() == ["walk", "run"]


def test_with_no_length_each_recording_is_one_signal(long_frame):
    X, y, _ = cut_windows(long_frame[:-40], target="activity")
    np.testing.assert_array_equal(X.values[:7], naive_windows(long_frame, 300, 300)[:7])
    assert (X.lengths.tolist(), y.tolist()) == ([300] * 7 + [260], ["walk", "run"] * 4)
    assert featlift.SignalClassifier().fit(X).predict(long_frame[50:550]).tolist() == ["walk", "run"]


def test_a_rate_stands_for_stamps_or_settles_their_unit(long_frame):
    bare = long_frame.drop(columns="seconds")
    for frame in (bare, bare.assign(time=long_frame.seconds * 1000), bare.assign(t=range(len(bare)))):
        np.testing.assert_array_equal(cut_windows(frame, 2, sfreq=50).X, naive_windows(long_frame, 100, 100))
    rounded = one_recording([0] * 2560, rate=256).round({"time": 3})
    assert cut_windows(rounded, 1).X.layout.sfreq == 256


def test_no_window_mixes_labels_or_holds_an_unlabelled_sample():
    labels = np.repeat(["a", "b", None, "a", "skip", "b"], [25, 10, 10, 19, 20, 16])
    X, y, _ = cut_windows(one_recording(labels), 1, drop="skip")
    assert (X.starts.tolist(), y.tolist()) == ([0, 1, 2.5, 4.5, 8.4], list("aabab"))
    assert cut_windows(one_recording(labels), 1, labelled=False).X.starts.tolist() == list(range(10))
    X, y, _ = cut_windows(one_recording(labels), epoch=(-0.5, 1), drop="skip", groups="label")
    assert (X.starts.tolist(), y.tolist()) == ([2, 4, 7.9], list("bab"))


def test_a_numeric_target_is_kept_or_if_it_keeps_changing_is_averaged():
    assert cut_windows(one_recording(np.repeat(np.arange(30) / 7, 15)), 1).y.tolist() == list(
        np.arange(30) / 7
    )
    speeds = np.random.default_rng(0).normal(size=100)
    speeds[50:55] = np.nan
    expected = np.r_[speeds[:50], speeds[55:95]].reshape(-1, 10).mean(axis=1)
    np.testing.assert_allclose(cut_windows(one_recording(speeds), 1).y, expected)


def test_groups_are_subjects_or_else_recordings_or_what_is_asked_for(long_frame):
    def count(frame, **options):
        return len(set(cut_windows(frame, 2, **{"target": "activity"} | options).groups))

    assert (count(long_frame), count(long_frame, groups="activity")) == (4, 2)
    assert count(long_frame.drop(columns="subject")) == count(long_frame, target="subject") == 8
    assert count([own for _, own in long_frame.drop(columns="subject").groupby("recording")]) == 8


def test_one_recording_is_grouped_in_stretches_that_keep_each_run_whole():
    X, y, groups = cut_windows(one_recording(np.repeat(["a", "b"] * 10, 40)), 2, 0.5)
    assert groups.tolist() == np.repeat(range(5), 20).tolist()
    with pytest.warns(InputWarning, match="cannot be told from a slow drift"):
        X, y, groups = cut_windows(one_recording(np.repeat(["a", "b"], 200)), 2, 0.5)
    assert all(set(y[groups == group]) == {"a", "b"} for group in range(5))
    left_out = np.flatnonzero(groups == 2)
    distances = abs(X.starts[:, None] - X.starts[left_out]).min(axis=1)
    np.testing.assert_array_equal(X.near(left_out), distances < 4)


class NearestStart(RegressorMixin, BaseEstimator):
    """Answers with the seconds to the nearest window that it was trained on."""

    def fit(self, X, y):
        self.starts_ = X.starts
        return self

    def predict(self, X):
        return abs(X.starts[:, None] - self.starts_).min(axis=1)


def test_cross_validation_keeps_a_windows_length_between_the_folds():
    X, y, _ = cut_windows(one_recording(np.random.default_rng(1).normal(size=1000)), 2, 0.5)
    assert featlift.evaluate(NearestStart(), X, y).answers.prediction.min() == 4


@pytest.mark.parametrize("kind", [featlift.SignalClassifier, featlift.LocalVotingClassifier])
def test_a_model_remembers_the_cut_and_takes_whole_recordings(long_frame, kind, tmp_path):
    long_frame["ay"] += 3 * (long_frame.activity == "run")
    X, y, groups = cut_windows(long_frame, 2, 1, target="activity")
    featlift.save(kind().fit(X), tmp_path / "model")
    model, new = featlift.load(tmp_path / "model"), long_frame[long_frame.recording == "r1"]
    np.testing.assert_array_equal(model.predict_proba(X), kind().fit(X, y, groups=groups).predict_proba(X))
    np.testing.assert_array_equal(model.predict_proba(new[["ay", "ax"]]), model.predict_proba(X[5:10]))
    assert model.score(long_frame) == 1
    assert model.explain(new[["ay", "ax"]][:100]).values.shape == (1, 2, 100)
    with pytest.raises(InputError, match="sampled at 25 Hz, but the model was fitted at 50 Hz"):
        model.predict(new[::2])
    with pytest.raises(InputError, match="no column 'ay'"):
        model.predict(new.drop(columns="ay"))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda f: f.drop(index=400), {}, "'r1' are uneven: .* 0.02 s, but they go from 1.98 to 2.02"),
        (lambda f: f.assign(seconds=f.seconds + (f.seconds - 4).clip(0) / 4), {}, "uneven.* in 32 step"),
        (lambda f: pd.concat([f, f[310:311]]), {}, "'r1' are repeated: 0.2 comes more than once"),
        (lambda f: f.rename(columns={"recording": "take"}), {}, "repeated.*recording_column"),
        (lambda f: f.assign(seconds=f.seconds * (1 + (f.recording == "r2"))), {}, "'r2' .* 25 Hz.* others"),
        (lambda f: f.assign(seconds=f.seconds.mask(f.index == 7)), {}, "'seconds', row 7: the cell is empty"),
        (lambda f: f.assign(seconds="soon"), {}, "must be numbers"),
        (lambda f: f.assign(time=f.seconds * 1000).drop(columns="seconds"), {}, "not in seconds"),
        (lambda f: f.drop(columns="seconds"), {}, "no column of time stamps"),
        (lambda f: f.drop(columns=["ax", "ay"]), {}, "No column can be a channel"),
        (lambda f: f.assign(ax=f.ax.astype(object).mask(f.index == 7, "oops")), {}, "'ax' holds 'oops'"),
        (lambda f: f.assign(activity=f.index // 20 % 2), {}, "longer than any stretch .* 0.4 s"),
        (lambda f: f, {"length": 7}, "7 s is longer than every recording. .* lasts 6 s"),
        (lambda f: f, {"length": 1e15}, "longer than every recording"),
        (lambda f: f, {"sfreq": 100}, "at 50 Hz, but `sfreq` says 100"),
        (lambda f: f, {"step": 0.001}, "a sample or more"),
        (lambda f: f, {"length": -1}, "positive number of seconds"),
        (lambda f: f, {"epoch": (0, 1)}, "Cut either"),
        (lambda f: f.assign(activity=f.index // 200), {"length": None}, "'r0' has 2 labels"),
        (lambda f: f, {"length": None, "epoch": (1, 0)}, "a later stop"),
        (lambda f: f, {"target": "activty"}, "Did you mean 'activity'"),
        (lambda f: f, {"drop": "az"}, "'az', which is no column"),
        (lambda f: f, {"channels": ["arm"]}, "must hold numbers"),
        (lambda f: f.to_numpy(), {}, "not a ndarray"),
    ],
)
def test_what_cannot_be_cut_gets_a_message_with_the_cause(long_frame, change, options, message):
    with pytest.raises(InputError, match=message):
        cut_windows(change(long_frame), **{"length": 2, "target": "activity"} | options)


def test_what_is_left_out_is_named(long_frame):
    with pytest.warns(InputWarning, match="longer than 1 of 8 recordings, which are left out: 'r7'"):
        assert len(cut_windows(long_frame[:-250], 2, target="activity").y) == 21
    long_frame.loc[100:220, "ay"] = np.nan
    with pytest.warns(InputWarning, match="1 of 24 windows, in which a channel is all gaps"):
        assert cut_windows(long_frame, 2, target="activity").X.starts[:3].tolist() == [0, 4, 0]
