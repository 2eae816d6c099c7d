import mne
import numpy as np
import pandas as pd
import polars as pl
import pytest

from featlift import InputError
from featlift.signals.inputs import as_signals, as_signals_like


def make_epochs(names=("Cz", "Pz", "Oz", "EOG", "STI"), tmin=-0.1, bads=("Oz",)):
    kinds = [{"EOG": "eog", "STI": "stim"}.get(name, "eeg") for name in names]
    info = mne.create_info(list(names), 100.0, kinds)
    info["bads"] = list(bads)
    data = np.stack([np.full((6, 30), float(ord(name[0]))) for name in names], axis=1)
    events = np.column_stack([np.arange(6) * 100, np.zeros(6, int), [1, 2] * 3])
    return mne.EpochsArray(data, info, events, tmin, {"rare": 1, "common": 2}, verbose="error")


def test_every_form_of_the_same_numbers_gives_the_same_values():
    X = np.arange(12.0).reshape(3, 4)
    forms = [
        X,
        X.astype(int),
        X[:, None],
        X.tolist(),
        list(X),
        pd.DataFrame(X),
        pl.DataFrame(X, orient="row"),
    ]
    for form in [*forms, pd.Series(list(X)), pd.DataFrame(X).astype("Float64")]:
        np.testing.assert_array_equal(as_signals(form).values, X[:, None])


def test_unequal_rows_are_padded_with_gaps():
    signals = as_signals([np.ones((2, 3)), np.ones((2, 5))])
    assert signals.lengths.tolist() == [3, 5]
    assert np.isnan(signals.values).sum() == 4
    with pytest.raises(InputError, match="Signal 1 has 5 samples"):
        signals.complete()


def test_masked_and_nullable_values_are_gaps():
    masked = np.ma.masked_equal([[1.0, -999, 3]], -999)
    nullable = pd.DataFrame([[1, None, 3]]).astype("Int64")
    for X in (masked, nullable):
        np.testing.assert_array_equal(as_signals(X).values, [[[1, np.nan, 3]]])
    with pytest.raises(InputError, match=r"Signal 0 has a gap .* sample 1"):
        as_signals(masked).complete()


def test_frames_are_matched_by_name_and_numeric_names_are_times():
    frame = pd.DataFrame([[1, 2, 3]], columns=["900", "850.5", "800"])
    layout = as_signals(frame).layout
    assert layout.span(0, 2) == "900 to 800"
    shuffled = frame.iloc[:, ::-1].assign(note="text")
    assert as_signals_like(shuffled, layout).values.ravel().tolist() == [1, 2, 3]
    with pytest.raises(InputError, match="'800'"):
        as_signals_like(frame.iloc[:, :2], layout)


def test_epochs_give_good_data_channels_times_and_events():
    signals = as_signals(make_epochs())
    assert signals.layout.channels == ("Cz", "Pz")
    assert signals.layout.span(0, 20) == "-100 to 100 ms"
    assert signals.labels.tolist() == [1, 2] * 3
    assert signals.label_names == {1: "rare", 2: "common"}


def test_epochs_are_matched_by_name_and_clock():
    fitted = as_signals(make_epochs())
    other = make_epochs(("STI", "Pz", "Oz", "Cz"), bads=())
    np.testing.assert_array_equal(as_signals_like(other, fitted.layout).values, fitted.values)
    np.testing.assert_array_equal(as_signals([make_epochs()[0], other[1]]).values, fitted.values[:2])
    with pytest.raises(InputError, match="'Pz'"):
        as_signals_like(make_epochs(bads=["Pz"]), fitted.layout)
    with pytest.raises(InputError, match="0 to 290 ms"):
        as_signals_like(make_epochs(tmin=0), fitted.layout)


def test_events_follow_epochs_that_are_rejected_on_reading():
    data = np.zeros((1, 500))
    data[0, 205] = 1
    raw = mne.io.RawArray(data, mne.create_info(["Cz"], 100.0, "eeg"), verbose="error")
    events = np.array([[100, 0, 1], [200, 0, 2], [300, 0, 3]])
    epochs = mne.Epochs(raw, events, reject={"eeg": 0.5}, verbose="error")
    assert as_signals(epochs).labels.tolist() == [1, 3]


def test_epochs_without_data_channels_are_refused():
    with pytest.raises(InputError, match="no good data channel"):
        as_signals(make_epochs(("EOG", "STI"), bads=()))


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.ones(5), {}, r"shape \(5,\)"),
        (np.ones((2, 2, 2, 2)), {}, "shape"),
        ([], {}, "no signals"),
        (np.ones((3, 1)), {}, "2 or more samples"),
        ([[1, 2], [3]], {}, "Signal 1 has 1 sample"),
        ([np.ones((2, 4)), np.ones((3, 4))], {}, r"Signal 1 has shape \(3, 4\)"),
        ([[1, 2], ["a", 2]], {}, "Signal 1 must be .* numbers"),
        ([[1, 2], [np.nan, np.nan]], {}, "Signal 1 is all gaps"),
        ([[[1, 2], [np.nan, np.nan]]], {"channels": ["a", "b"]}, r"all gaps \(NaN\) in b"),
        ([[1, 2], [3, np.inf]], {}, "Signal 1 holds infinity .* sample 1"),
        (np.ones((2, 3)), {"times": [0, 1]}, "each of 3 samples"),
        (np.ones((2, 3)), {"times": [0, 1, 1]}, "only rise"),
        (np.ones((2, 2, 3)), {"channels": ["a"]}, "1 names for 2"),
        (np.ones((2, 2, 3)), {"channels": ["a", "a"]}, "repeat"),
        (np.ones((2, 3)), {"sfreq": 0}, "positive number"),
        (np.ones((2, 3)), {"axis_name": 3}, "must be text"),
        (pd.DataFrame({"a": [np.ones(3)], "b": [np.ones(2)]}), {}, "cells of row 0"),
    ],
)
def test_bad_input_is_named(X, options, message):
    with pytest.raises(InputError, match=message):
        as_signals(X, **options)


def test_new_data_must_fit_the_model():
    layout = as_signals(np.ones((2, 3, 8))).layout
    with pytest.raises(InputError, match="2 channel"):
        as_signals_like(np.ones((2, 2, 8)), layout)
    with pytest.raises(InputError, match="9 samples"):
        as_signals_like(np.ones((2, 3, 9)), layout)


@pytest.mark.parametrize(
    ("axes", "sfreq", "label", "span", "duration"),
    [
        ({}, None, "sample", "samples 1 to 3", "2 samples"),
        ({"sfreq": 250}, 250, "time (ms)", "4 to 12 ms", "8 ms"),
        ({"sfreq": 0.5}, 0.5, "time (s)", "2 to 6 s", "4 s"),
        ({"sfreq": 10, "times": [-0.1, 0, 0.1, 0.2]}, 10, "time (s)", "0 to 0.2 s", "200 ms"),
        ({"times": [0, 4, 8, 12], "axis_name": "latency [msec]"}, 250, "latency (ms)", "4 to 12 ms", "8 ms"),
        ({"times": [0, 1, 2, 9], "axis_name": "time, s"}, None, "time (s)", "1 to 9 s", "6 s"),
        ({"times": [9, 8, 7, 6], "axis_name": "shift (1/cm)"}, None, "shift (1/cm)", "8 to 6 1/cm", "2 1/cm"),
        ({"times": [1, 2, 3, 4], "axis_name": "m/z"}, None, "m/z", "m/z 2 to 4", "2 samples"),
        ({"axis_name": "wavelength, nm"}, None, "wavelength (sample)", "samples 1 to 3", "2 samples"),
    ],
)
def test_the_axis_in_words(axes, sfreq, label, span, duration):
    layout = as_signals(np.ones((2, 4)), **axes).layout
    assert (layout.sfreq, layout.axis_label) == (sfreq, label)
    assert (layout.span(1, 3), layout.duration(2)) == (span, duration)


def test_epochs_bring_their_rate_units_and_positions():
    epochs = make_epochs()
    places = {"Cz": [0, 0, 0.1], "Oz": [0, -0.1, 0]}
    epochs.set_montage(mne.channels.make_dig_montage(places, coord_frame="head"), on_missing="ignore")
    layout = as_signals(epochs, sfreq=100).layout
    assert (layout.sfreq, layout.channel_units, layout.times[0]) == (100, ("V", "V"), -0.1)
    np.testing.assert_array_equal(layout.positions, [[0, 0, 0.1], [np.nan] * 3])
    with pytest.raises(InputError, match="sfreq=256 does not agree"):
        as_signals(epochs, sfreq=256)
