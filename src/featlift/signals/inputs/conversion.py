"""Any form of signals, validated for training or matched to a fitted model."""

from dataclasses import replace
from typing import Any

import numpy as np

from featlift.errors import InputError, option, require
from featlift.signals.inputs.arrays import SHAPES, as_floats, from_array, from_rows
from featlift.signals.inputs.epochs import from_epochs, is_epochs, joined_epochs
from featlift.signals.inputs.frames import from_frame
from featlift.signals.layout import RATE_TOLERANCE, SECONDS_IN, Layout, Signals, name_and_unit, require_rate
from featlift.signals.recordings.cut import Windows, are_recordings, cut_like
from featlift.signals.sensors import places_of


def as_signals(
    X: Any, times: Any = None, channels: Any = None, sfreq: Any = None, axis_name: str | None = None
) -> Signals:
    """Validate training data. What is said here of the axes replaces what the data brings."""
    signals = _convert(X, None)
    layout = signals.layout
    if times is not None:
        layout = replace(layout, times=as_floats(times, "times").astype(np.float64), time_unit="")
    if channels is not None:
        layout = replace(layout, channels=tuple(map(str, np.atleast_1d(channels))))
    layout.check()
    has_clock = times is not None or bool(layout.time_unit)
    if axis_name is not None:
        layout = _with_name(layout, axis_name)
    if sfreq is not None:
        layout = _with_rate(layout, sfreq, has_clock)
    return _checked(signals.with_layout(layout))


def _with_name(layout: Layout, axis_name: Any) -> Layout:
    require(
        isinstance(axis_name, str) and axis_name.strip(),
        f"{option('axis_name')} must be text, such as 'wavelength, nm', not {axis_name!r}.",
    )
    name, unit = name_and_unit(axis_name)
    if layout.times is not None and layout.time_unit in SECONDS_IN and unit in SECONDS_IN:
        layout = replace(layout, times=layout.times * SECONDS_IN[layout.time_unit] / SECONDS_IN[unit])
    return replace(layout, axis_name=name, time_unit=unit or layout.time_unit)


def _with_rate(layout: Layout, sfreq: Any, has_clock: bool) -> Layout:
    """Times that are known already keep their start, but must agree with the rate."""
    require_rate(sfreq)
    if layout.time_unit and layout.time_unit not in SECONDS_IN:  # The rate counts samples in that unit.
        return replace(layout, times=np.arange(layout.n_times) / sfreq) if layout.times is None else layout
    layout = replace(layout, time_unit=layout.time_unit or "s")
    if layout.sfreq is not None and abs(layout.sfreq / sfreq - 1) <= RATE_TOLERANCE:
        return layout
    require(
        not has_clock,
        f"{option('sfreq', sfreq)} does not agree with the signals' times, which run from "
        f"{layout.span(0, layout.n_times - 1)} in {layout.n_times:,} samples. Give one or the other.",
    )
    return replace(layout, times=np.arange(layout.n_times) / sfreq / SECONDS_IN[layout.time_unit])


def as_signals_like(X: Any, fitted: Layout, any_length: bool = False) -> Signals:
    """Validate new data for a fitted model, with named channels and columns put in its order."""
    signals = _convert(X, fitted)
    given = signals.layout
    if fitted.channels and given.channels and fitted.channels != given.channels:
        order = places_of(fitted.channels, given.channels, "channels")
        given = replace(given, n_channels=len(order), channels=fitted.channels)
        signals = replace(signals, values=signals.values[:, order], layout=given)
    if given.n_channels != fitted.n_channels:
        raise InputError(
            f"Signal 0 has {given.n_channels} channel(s), but the model was fitted on {fitted.n_channels}. "
            f"X has shape {signals.shape}; it must be (n, {fitted.n_channels}, time)."
        )
    if given.n_times != fitted.n_times and not any_length:
        raise InputError(
            f"Signal {signals.lengths.argmax()} has {given.n_times} samples, but the model was fitted on "
            f"{fitted.n_times}: crop or resample it. (X has {given.n_times} features, but featlift is "
            f"expecting {fitted.n_times} features as input.)"
        )
    _require_same_clock(given, fitted)
    return _checked(signals)


def _convert(X: Any, fitted: Layout | None) -> Signals:
    require(not hasattr(X, "toarray"), "Signals cannot be a sparse matrix: pass X.toarray().")
    if isinstance(X, Signals):
        return X
    if isinstance(X, Windows):
        return X.X
    if not isinstance(X, np.ndarray) and are_recordings(X, fitted):
        return cut_like(X, fitted)
    if is_epochs(X):
        return from_epochs(X, fitted)
    if hasattr(X, "columns"):
        return from_frame(X, fitted)
    if not isinstance(X, list | tuple):
        X = X if isinstance(X, np.ndarray) else np.asarray(X)
        if X.dtype != object or X.ndim != 1:
            return from_array(as_floats(X, "X"))
    require(len(X), f"X holds no signals. {SHAPES}.")
    if not all(map(is_epochs, X)):
        return from_rows(X)
    # Several recordings, or what scikit-learn's splitters make of one: a list of single epochs.
    first = from_epochs(X[0], fitted)
    return joined_epochs([first, *(as_signals_like(part, first.layout) for part in X[1:])])


def _require_same_clock(given: Layout, fitted: Layout) -> None:
    """Equal sample counts can hide another sampling rate, or another start before the stimulus."""
    ours, theirs = fitted.seconds, given.seconds
    if ours is None or theirs is None:
        return
    shared = min(given.n_times, fitted.n_times)
    if np.abs(theirs[:shared] - ours[:shared]).max() > abs(ours[1] - ours[0]) / 2:
        raise InputError(
            f"These signals cover {given.span(0, given.n_times - 1)}, but the model was fitted on "
            f"{fitted.span(0, fitted.n_times - 1)}. Crop and resample them to match."
        )


def _checked(signals: Signals) -> Signals:
    values, names = signals.values, signals.layout
    if (short := signals.lengths < 2).any():
        raise InputError(f"Signal {short.argmax()} has 1 sample; a signal needs 2 or more.")
    if np.isfinite(signals.extents).all():
        return signals
    if (infinite := np.isinf(values)).any():
        signal, channel, sample = np.unravel_index(infinite.argmax(), values.shape)
        raise InputError(
            f"Signal {signal} holds infinity in {names.channel_names[channel]} at sample {sample}. "
            "Mend it or drop the signal."
        )
    if (empty := np.isnan(values).all(axis=2)).any():
        signal, channel = np.argwhere(empty)[0]
        where = "" if empty[signal].all() else f" in {names.channel_names[channel]}"
        raise InputError(f"Signal {signal} is all gaps (NaN){where}. Mend it or drop the signal.")
    return signals
