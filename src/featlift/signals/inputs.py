"""The one place where arrays, frames, lists and MNE epochs become `Signals`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from featlift.errors import InputError, require
from featlift.signals.layout import Layout, Signals, is_monotonic

_SHAPES = "Signals are (n, time), (n, channels, time), or a list of such rows"


class _NotNumbers(InputError, TypeError):
    """scikit-learn's convention is a TypeError for objects that are no numbers."""


def as_signals(X: Any, times: Any = None, channels: Any = None) -> Signals:
    """Validate training data. `times` and `channels` replace any that the data brings."""
    signals = _convert(X, None)
    layout = signals.layout
    if times is not None:
        layout = replace(layout, times=_floats(times, "times").astype(np.float64), time_unit="")
    if channels is not None:
        layout = replace(layout, channels=tuple(map(str, np.atleast_1d(channels))))
    layout.check()
    return _checked(replace(signals, layout=layout))


def as_signals_like(X: Any, fitted: Layout, any_length: bool = False) -> Signals:
    """Validate new data for a fitted model, with named channels and columns put in its order."""
    signals = _convert(X, fitted)
    given = signals.layout
    if fitted.channels and given.channels and fitted.channels != given.channels:
        order = _positions(fitted.channels, given.channels, "channels")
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
    if is_epochs(X):
        return _from_epochs(X, fitted)
    if hasattr(X, "columns"):
        return _from_frame(X, fitted)
    if not isinstance(X, list | tuple):
        X = X if isinstance(X, np.ndarray) else np.asarray(X)
        if X.dtype != object or X.ndim != 1:
            return _from_array(_floats(X, "X"))
    require(len(X), f"X holds no signals. {_SHAPES}.")
    return _from_several_epochs(X, fitted) if all(map(is_epochs, X)) else _from_rows(X)


def _floats(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "cmMV":
            array = array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise _NotNumbers(f"{name} must be a regular array of numbers: {error}") from None
    require(array.dtype.kind != "c", f"Complex data not supported: give {name} two real channels instead.")
    require(array.dtype.kind == "f", f"{name} must hold numbers, not {array.dtype}.")
    return np.where(values.mask, np.nan, array) if np.ma.is_masked(values) else array


def _from_array(values: np.ndarray) -> Signals:
    if values.ndim not in (2, 3):
        raise InputError(f"X has shape {values.shape}. {_SHAPES}. Reshape your data: one signal is X[None].")
    if not values.size:
        raise InputError(f"X has 0 feature(s) (shape={values.shape}) while a minimum of 2 is required.")
    has_channel_axis = values.ndim == 3
    values = values if has_channel_axis else values[:, None]
    count, n_channels, n_times = values.shape
    return Signals(values, np.full(count, n_times), Layout(n_channels, n_times, has_channel_axis))


def _from_rows(rows: Any) -> Signals:
    arrays = [_floats(row, f"Signal {index}") for index, row in enumerate(rows)]
    for index, array in enumerate(arrays):
        if array.ndim not in (1, 2) or not array.size:
            raise InputError(f"Signal {index} has shape {array.shape}. {_SHAPES}. Reshape your data.")
        if array.shape[:-1] != arrays[0].shape[:-1]:
            raise InputError(
                f"Signal {index} has shape {array.shape} and signal 0 has {arrays[0].shape}. "
                "Each must be (channels, time) with the same channels, or each (time,)."
            )
    lengths = np.array([array.shape[-1] for array in arrays])
    dtype = np.result_type(*{array.dtype for array in arrays})
    values = np.full((len(arrays), *arrays[0].shape[:-1], lengths.max()), np.nan, dtype)
    for padded, array in zip(values, arrays, strict=True):
        padded[..., : array.shape[-1]] = array
    return replace(_from_array(values), lengths=lengths)


def _from_frame(frame: Any, fitted: Layout | None) -> Signals:
    """One signal a row. Column names that are numbers, such as wavelengths, are the times."""
    names = tuple(frame.columns)
    are_text = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    if are_text and fitted and fitted.columns and fitted.columns != names:
        _positions(fitted.columns, names, "columns")
        frame, names = frame[list(fitted.columns)], fitted.columns
    values = frame.to_numpy()
    if values.dtype == object and hasattr(frame, "isna"):  # pandas' NA is no float.
        values = np.where(frame.isna(), np.nan, values)
    signals = _from_array(_floats(values, "X"))
    layout = replace(signals.layout, times=_times_in(names), columns=names if are_text else None)
    return replace(signals, layout=layout)


def _times_in(names: Sequence[Any]) -> np.ndarray | None:
    try:
        times = np.array(names, dtype=np.float64)
    except (TypeError, ValueError):
        return None
    return times if times.ndim == 1 and is_monotonic(times) and (times != range(len(times))).any() else None


def is_epochs(X: Any) -> bool:
    mne = sys.modules.get("mne")  # Whoever holds epochs has imported MNE.
    return mne is not None and isinstance(X, mne.BaseEpochs)


def _from_epochs(epochs: Any, fitted: Layout | None) -> Signals:
    try:
        data_kinds = set(epochs.get_channel_types(only_data_chs=True))
    except ValueError:  # MNE's way of saying that there are none.
        data_kinds = set()
    kinds = zip(epochs.ch_names, epochs.get_channel_types(), strict=True)
    good = tuple(name for name, kind in kinds if kind in data_kinds and name not in epochs.info["bads"])
    require(good, "The epochs have no good data channel. To use others, pass epochs.get_data(picks=...).")
    if fitted and fitted.channels:
        _positions(fitted.channels, good, "good data channels")
        good = fitted.channels
    # By number, since MNE would read a name such as "eeg" as a kind of channel.
    values = epochs.get_data(picks=[epochs.ch_names.index(name) for name in good], verbose="error")
    require(len(values), "The epochs are empty: all were dropped. See epochs.drop_log.")
    signals = _from_array(_floats(values, "The epochs"))
    layout = replace(signals.layout, times=np.array(epochs.times), channels=good, time_unit="s")
    names = {int(code): name for name, code in epochs.event_id.items()}
    # Reading the data drops the rejected epochs, so their events are taken only now.
    return replace(signals, layout=layout, labels=epochs.events[:, 2].copy(), label_names=names)


def _from_several_epochs(parts: Any, fitted: Layout | None) -> Signals:
    """Several recordings, or what scikit-learn's splitters make of one: a list of single epochs."""
    first = _from_epochs(parts[0], fitted)
    every = [first, *(as_signals_like(part, first.layout) for part in parts[1:])]
    names: dict[int, str] = {}
    for code, name in (entry for part in every for entry in (part.label_names or {}).items()):
        require(names.setdefault(code, name) == name, f"Event code {code} is {names[code]!r} and {name!r}.")
    values, lengths, labels = (
        np.concatenate([getattr(part, field) for part in every]) for field in ("values", "lengths", "labels")
    )
    return Signals(values, lengths, first.layout, labels, names)


def _positions(wanted: Sequence[str], given: Sequence[str], noun: str) -> list[int]:
    places = {name: place for place, name in enumerate(given)}
    missing = [name for name in wanted if name not in places]
    more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
    require(not missing, f"The model needs {missing[:5]}{more}, missing from the {noun} of these signals.")
    return [places[name] for name in wanted]


def _require_same_clock(given: Layout, fitted: Layout) -> None:
    """Equal sample counts can hide another sampling rate, or another start before the stimulus."""
    if given.times is None or fitted.times is None or not given.time_unit == fitted.time_unit == "s":
        return
    shared = min(given.n_times, fitted.n_times)
    if np.abs(given.times[:shared] - fitted.times[:shared]).max() > abs(np.diff(fitted.times[:2])[0]) / 2:
        raise InputError(
            f"These signals cover {given.span(0, given.n_times - 1)}, but the model was fitted on "
            f"{fitted.span(0, fitted.n_times - 1)}. Crop and resample them to match."
        )


def _checked(signals: Signals) -> Signals:
    values, names = signals.values, signals.layout
    if (short := signals.lengths < 2).any():
        raise InputError(f"Signal {short.argmax()} has 1 sample; a signal needs 2 or more.")
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()):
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
