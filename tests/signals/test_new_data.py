"""New signals are read as those of training were, or are refused, by all three estimators."""

import mne
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.model_selection import cross_val_score

import featlift
from featlift import DiscriminativeLifting, InputError, InputWarning, LocalVotingClassifier, SignalClassifier

pytestmark = pytest.mark.filterwarnings("error::featlift.InputWarning")
each_kind = pytest.mark.parametrize("kind", [SignalClassifier, LocalVotingClassifier, DiscriminativeLifting])
each_classifier = pytest.mark.parametrize("kind", [SignalClassifier, LocalVotingClassifier])


def bumps(count=60, seed=0, channels=2):
    y = np.arange(count) % 2
    X = np.random.default_rng(seed).normal(size=(count, channels, 24))
    X[y == 1, 0, 4:7] += 5
    return X, y


X, Y = bumps()
X_NEW, Y_NEW = bumps(seed=1)


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.transform(X)


def epochs(X, y, **event_id):
    """Class 0 is "rest" and 1 is "move", under the codes given."""
    codes = np.array([event_id.get("rest", 0), event_id.get("move", 0)])[y]
    events = np.column_stack([100 * np.arange(len(y)), 0 * y, codes])
    info = mne.create_info(["C3", "C4"], 100.0, "eeg")
    return mne.EpochsArray(X * 1e-6, info, events, event_id=event_id, verbose="error")


@each_kind
@pytest.mark.parametrize("labels", [np.arange(24), 10 * np.arange(1, 25), np.linspace(900.1, 1700, 24)])
def test_columns_that_are_numbers_are_matched_by_label(kind, labels):
    model = kind().fit(pd.DataFrame(X[:, 0], columns=labels), Y)
    expected, frame = answers(model, X_NEW[:, 0]), pd.DataFrame(X_NEW[:, 0], columns=labels)
    shuffled = frame.sample(frac=1, axis=1, random_state=0)
    respelled = [shuffled.rename(columns=spell) for spell in (str, np.float32)]
    for form in (frame, frame.iloc[:, ::-1], shuffled, *respelled, pd.DataFrame(X_NEW[:, 0])):
        np.testing.assert_array_equal(answers(model, form), expected)


def test_other_wavelengths_are_refused_and_other_columns_are_left_out():
    labels = np.arange(400, 448, 2)
    model = LocalVotingClassifier().fit(pd.DataFrame(X[:, 0], columns=labels), Y)
    assert model.score(pd.DataFrame(X_NEW[:, 0], columns=labels).assign(name="text"), Y_NEW) > 0.9
    with pytest.raises(InputError, match=r"needs '400'.*interpolate"):
        model.predict(pd.DataFrame(X_NEW[:, 0], columns=labels + 2))


@each_kind
def test_a_nested_frame_holds_a_channel_in_each_column(kind):
    def nested(X):
        return pd.DataFrame({name: list(map(pd.Series, X[:, place])) for place, name in enumerate("ab")})

    model = kind().fit(nested(X), Y)
    expected = answers(kind().fit(X, Y), X_NEW)
    np.testing.assert_array_equal(answers(model, nested(X_NEW)[["b", "a"]]), expected)
    assert model.model_.encoder.layout.channels == ("a", "b")


@each_classifier
@pytest.mark.parametrize("codes", [(1, 2), (2, 1), (7, 1)])
@pytest.mark.parametrize("is_y_given", [False, True])
def test_events_go_by_name_and_are_answered_in_the_new_codes(kind, codes, is_y_given, tmp_path):
    old, new = epochs(X, Y, rest=1, move=2), epochs(X_NEW, Y_NEW, rest=codes[0], move=codes[1])
    featlift.save(kind().fit(old, old.events[:, 2] if is_y_given else None), tmp_path / "model")
    model, truth = featlift.load(tmp_path / "model"), new.events[:, 2]
    assert (model.classes_.tolist(), model.event_id_) == ([1, 2], {"rest": 1, "move": 2})
    np.testing.assert_array_equal(model.predict(new), truth)
    np.testing.assert_array_equal(model.predict(new.get_data()), Y_NEW + 1)
    np.testing.assert_array_equal(model.predict([old[:2], new[:2]]), [1, 2, *codes])
    assert model.score(new) == model.score(new, truth) == model.score(new, ["rest", "move"] * 30) == 1
    assert model.score(new["move"]) == model.score([old, new]) == 1
    assert model.score(epochs(X_NEW, 1 - Y_NEW, rest=codes[0], move=codes[1])["move"]) == 0
    assert model.explain(new[:2]).verdict(1).startswith("move")


@each_kind
def test_recordings_with_other_codes_join_by_name(kind):
    parts = [epochs(X, Y, rest=1, move=2), epochs(X_NEW, Y_NEW, rest=2, move=5)]
    expected = answers(kind().fit(np.r_[X, X_NEW] * 1e-6, np.r_[Y, Y_NEW]), X * 1e-6)
    for y in (None, np.concatenate([part.events[:, 2] for part in parts])):
        model = kind().fit(parts, y)
        assert model.classes_.tolist() == [1, 2]
        np.testing.assert_array_equal(answers(model, parts[0]), expected)


def test_a_file_for_each_condition_may_use_one_code():
    parts = [epochs(X[::2], Y[::2], rest=1), epochs(X[1::2], Y[1::2], move=1)]
    model = LocalVotingClassifier().fit(parts)
    assert (model.event_id_, model.score(parts)) == ({"rest": 1, "move": 2}, 1)


def test_programs_that_use_the_codes_work_and_reports_show_the_names(tmp_path):
    given = epochs(X, Y, rest=11, move=22)
    assert cross_val_score(LocalVotingClassifier(), given, given.events[:, 2], cv=2).min() > 0.9
    model = LocalVotingClassifier(class_weight={11: 2}).fit(given)
    by_name = LocalVotingClassifier(class_weight={"rest": 2}).fit(given)
    np.testing.assert_array_equal(model.predict_proba(given), by_name.predict_proba(given))
    featlift.report(model, epochs(X_NEW, Y_NEW, rest=22, move=11), None, tmp_path / "a.html", positive=11)
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "“rest”" in page
    assert "right 100.0%" in page


@each_kind
@pytest.mark.parametrize(
    ("factor", "offset", "message"),
    [
        (1e6, 0, "1,000,000 times larger.*volts in training and microvolts here"),
        (1e-6, 0, "smaller.*microvolts in training and volts here"),
        (1e3, 0, "1,000 times larger.*another unit"),
        (1, 1000, "offset"),
    ],
)
def test_another_unit_or_an_offset_is_refused(kind, factor, offset, message):
    model = kind().fit(X, Y)
    with pytest.raises(InputError, match=message):
        answers(model, X_NEW * factor + offset)
    with pytest.warns(InputWarning, match=message):
        answers(model, X_NEW[:1] * factor + offset)


@each_kind
def test_one_channel_or_one_source_in_another_unit_is_named(kind):
    model = kind().fit(X, Y, channels=["a", "b"])
    with pytest.warns(InputWarning, match="60 of 60 signals, in 'b', are roughly 1,000 times larger"):
        answers(model, X_NEW * [[1], [1000]])
    with pytest.warns(InputWarning, match="20 of 60 signals"):
        answers(model, np.r_[X_NEW[:40], X_NEW[40:] * 1e6])
    with pytest.warns(InputWarning, match="20 of 60 training signals.*mix of units"):
        kind().fit(np.r_[X[:40], X[40:] * 1e6], Y)


@each_kind
def test_ordinary_changes_and_single_odd_signals_pass(kind):
    model, odd = kind().fit(X, Y), X_NEW.copy()
    odd[0] *= 1e6
    odd[1] = 0
    np.testing.assert_array_equal(answers(model, odd)[2:], answers(model, X_NEW)[2:])
    odd[:, :, 9] = 1e5
    for form in (odd, odd[1:2], odd[2:3], X_NEW * 10, X_NEW / 10, X_NEW + 20, 0 * X_NEW):
        assert np.isfinite(answers(model, form)).all()


@each_kind
@pytest.mark.parametrize(("code", "count"), [(1e12, 1), (-32768, 2), (9.9e37, 15)])
def test_an_overload_is_read_as_a_gap(kind, code, count):
    def with_sample(X, value):
        changed = X.copy()
        changed[:count, 0, 12] = X[:count, 0, [11, 13]].mean(axis=1) if value is None else value
        return changed

    expected = answers(kind().fit(with_sample(X, None), Y), with_sample(X_NEW, None))
    got = answers(kind().fit(with_sample(X, code), Y), with_sample(X_NEW, code))
    np.testing.assert_allclose(got, expected, atol=0.02)


def test_the_outbursts_of_a_rare_class_are_no_overloads():
    noise, y = np.random.default_rng(0).normal(size=(300, 24)), np.arange(300) % 30 == 0
    noise[y, 12] += 5000
    assert SignalClassifier().fit(noise[:210], y[:210]).score(noise[210:], y[210:]) == 1


@each_kind
@pytest.mark.parametrize(
    ("axes", "words", "label"),
    [
        ({"sfreq": 250}, " ms", "time (ms)"),
        ({"times": 900 + 2 * np.arange(24), "axis_name": "wavelength, nm"}, " nm", "wavelength (nm)"),
    ],
)
def test_the_axis_has_the_users_name_and_unit(kind, axes, words, label):
    model = kind().fit(X, Y, **axes)
    names = " ".join(model.get_feature_names_out())
    assert words in names
    assert "time" not in names or "sfreq" in axes
    ax = model.explain(X[:2]).plot() if hasattr(model, "explain") else model.plot().axes[-1]
    assert ax.get_xlabel() == label
    pyplot.close(ax.figure)
