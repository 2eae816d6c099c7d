"""Signals from MNE's epochs."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from featlift.errors import require
from featlift.signals.inputs.arrays import as_floats, from_array
from featlift.signals.layout import Layout, Signals
from featlift.signals.sensors import good_channels, places_of, sensors_of

# Event codes by name, as in MNE's `event_id`.
Coding = dict[str, int]


def is_epochs(X: Any) -> bool:
    mne = sys.modules.get("mne")  # Whoever holds epochs has imported MNE.
    return mne is not None and isinstance(X, mne.BaseEpochs)


def from_epochs(epochs: Any, fitted: Layout | None) -> Signals:
    """The good data channels, as `get_data` gives them, with the events' codes as labels."""
    good = good_channels(epochs.info)
    require(good, "The epochs have no good data channel. To use others, pass epochs.get_data(picks=...).")
    if fitted and fitted.channels:
        places_of(fitted.channels, good, "good data channels")
        good = fitted.channels
    # By number, since MNE would read a name such as "eeg" as a kind of channel.
    picks = places_of(good, epochs.ch_names, "channels")
    values = epochs.get_data(picks=picks, verbose="error")
    require(len(values), "The epochs are empty: all were dropped. See epochs.drop_log.")
    signals = from_array(as_floats(values, "The epochs"))
    sensors = fitted.sensors if fitted else sensors_of(epochs.info, picks)
    layout = replace(
        signals.layout, times=np.array(epochs.times), channels=good, time_unit="s", sensors=sensors
    )
    names = {int(code): str(name) for name, code in epochs.event_id.items()}
    # Reading the data drops the rejected epochs, so their events are taken only now.
    return replace(signals, layout=layout, labels=epochs.events[:, 2].copy(), label_names=names)


def joined_epochs(parts: Sequence[Signals]) -> Signals:
    """Several recordings as one, in which each event has the code that it first came with."""
    coding = merged_coding([coding_of(part) for part in parts])
    labels = np.concatenate([recoded(part.labels, coding_of(part), coding) for part in parts])
    values = np.concatenate([part.values for part in parts])
    lengths = np.concatenate([part.lengths for part in parts])
    return Signals(values, lengths, parts[0].layout, labels, {code: name for name, code in coding.items()})


def coding_of(signals: Signals) -> Coding:
    return named_events({name: code for code, name in (signals.label_names or {}).items()})


def named_events(event_id: Coding) -> Coding:
    """The events that have names. MNE calls any other by its code."""
    return {str(name): int(code) for name, code in event_id.items() if name != str(code)}


def merged_coding(codings: Sequence[Coding]) -> Coding:
    """Every name, under the first of its codes that no other name has taken, or else under a new one."""
    merged: Coding = {}
    pairs = list(dict.fromkeys(pair for coding in codings for pair in coding.items()))
    taken: set[int] = set()
    for name, code in pairs:
        if name not in merged and code not in taken:
            merged[name] = code
            taken.add(code)
    for name, _ in pairs:
        if name not in merged:
            merged[name] = 1 + max(merged.values())
    return merged


def recoded(codes: Any, old: Coding, new: Coding) -> np.ndarray:
    changes = {code: new[name] for name, code in old.items()}
    return np.array([changes.get(code, code) for code in codes.tolist()], dtype=np.int64)
