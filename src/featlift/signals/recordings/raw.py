"""MNE's `Raw` as a recording. Its samples stay on disk until a window needs them."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import listed, require
from featlift.signals.recordings.recording import Choices, Marks, Recording
from featlift.signals.sensors import good_channels, places_of, sensors_of

ANNOTATION = "annotation"
# MNE's words for stretches that cannot be used and for seams, and BrainVision's for a seam.
_SPOILING = ("bad", "edge", "new segment")
# EDF's word for a patient who is not named.
_NOBODY = ("", "X")
# BioSemi keeps the amplifier's state in the higher bits of its triggers.
_TRIGGER_BITS = 2**16 - 1


def is_raw(X: Any) -> bool:
    mne = sys.modules.get("mne")  # Whoever holds a recording has imported MNE.
    return mne is not None and isinstance(X, mne.io.BaseRaw)


def raw_recording(raw: Any, name: str, choices: Choices, **facts: str) -> Recording:
    """`facts` hold for the whole recording, such as its `subject`, and may serve as its target or groups."""
    channels = _channels(raw, choices)
    places = places_of(channels, raw.ch_names, "channels")

    def read(start: int, stop: int, picks: Sequence[int]) -> np.ndarray:
        return raw.get_data([places[pick] for pick in picks], int(start), int(stop), verbose="error")

    own_subject = str((raw.info["subject_info"] or {}).get("his_id") or "")
    facts = facts if own_subject in _NOBODY else {"subject": own_subject} | facts
    annotations, spoiled = _annotations(raw, choices)
    marks = {ANNOTATION: annotations} | {key: Marks.constant(value) for key, value in facts.items()}
    target = choices.cutting.target or ANNOTATION
    if choices.fitted and target not in marks:
        target = ANNOTATION
    for asked in (target, *choices.marks):
        require(asked in marks, f"The recording has no {asked!r}; it has {listed(list(marks))}.")
    is_cut_at_events = choices.cutting.offset is not None
    return Recording(
        name=name,
        subject=None if target == "subject" else facts.get("subject"),
        sfreq=float(raw.info["sfreq"]),
        n_samples=int(raw.n_times),
        channels=channels,
        read=read,
        dtype=np.float32,  # No recorder has more digits.
        labels=marks[target] if choices.labelled else None,
        marks=marks,
        events=annotations if is_cut_at_events else None,
        sensors=sensors_of(raw.info, places),
        spoiled=spoiled,
    )


def droppable(raw: Any) -> set[str]:
    """The names that leaving out could refer to."""
    return {*raw.ch_names, *_spans(raw, with_triggers=True)[2]}


def _channels(raw: Any, choices: Choices) -> tuple[str, ...]:
    """The good data channels or, in a recording of other kinds such as ECG, all but the triggers."""
    kinds = zip(raw.ch_names, raw.get_channel_types(), strict=True)
    usable = [name for name, kind in kinds if kind != "stim" and name not in raw.info["bads"]]
    if choices.channels:
        places_of(choices.channels, usable, "good channels")
        return choices.channels
    channels = tuple(name for name in good_channels(raw.info) or usable if name not in choices.cutting.drop)
    require(channels, "The recording has no good channel left.")
    return channels


def _spans(raw: Any, with_triggers: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first sample, the stop and the name of each annotation or, where none names anything, trigger."""
    notes, sfreq = raw.annotations, raw.info["sfreq"]
    starts = np.round((notes.onset - raw.first_time) * sfreq).astype(np.intp)
    stops = np.round((notes.onset + np.nan_to_num(notes.duration) - raw.first_time) * sfreq).astype(np.intp)
    names = np.array(list(map(str, notes.description)), dtype=object)
    if with_triggers and _spoils(names).all() and "stim" in raw.get_channel_types():
        find = sys.modules["mne"].find_events
        events = find(raw, shortest_event=1, consecutive=True, mask=_TRIGGER_BITS, verbose="error")
        samples, codes = events[:, 0] - raw.first_samp, events[:, 2].astype(str).astype(object)
        return np.append(starts, samples), np.append(stops, samples), np.append(names, codes)
    return starts, stops, names


def _spoils(names: np.ndarray) -> np.ndarray:
    return np.array([name.lower().startswith(_SPOILING) for name in names], dtype=bool)


def _annotations(raw: Any, choices: Choices) -> tuple[Marks, np.ndarray]:
    """What the annotations say of each sample, and the spans that they call bad."""
    is_cut_at_events = choices.cutting.offset is not None
    starts, stops, names = _spans(raw, with_triggers=is_cut_at_events)
    spoils = _spoils(names)
    used = ~spoils & ~np.isin(names, choices.cutting.drop)
    spoiled = np.array([starts[spoils], stops[spoils]])
    if is_cut_at_events:
        return _at_events(starts[used], names[used]), spoiled
    used &= stops - starts > 1  # A marker lasts one sample, if any.
    return _over_spans(starts[used], stops[used], names[used]), spoiled


def _at_events(samples: np.ndarray, names: np.ndarray) -> Marks:
    """Each event starts a run, even after its like. Two that differ and coincide cancel each other."""
    events = pd.Series(names, samples, dtype=object)[samples >= 0]
    events = events[~pd.MultiIndex.from_arrays([events.index, events]).duplicated()]
    events = events[~events.index.duplicated(keep=False)].sort_index()
    return Marks(np.array([0, *events.index], np.intp), np.array([None, *events], dtype=object))


def _over_spans(starts: np.ndarray, stops: np.ndarray, names: np.ndarray) -> Marks:
    """A sample has a label if all annotations over it agree."""
    changes = sorted(
        zip([*starts, *stops], [1] * len(names) + [-1] * len(names), [*names, *names], strict=True)
    )
    open_spans: Counter[str] = Counter()
    labels: dict[int, str | None] = {0: None}
    for sample, change, name in changes:
        open_spans[name] += change
        open_spans = +open_spans
        labels[max(sample, 0)] = next(iter(open_spans)) if len(open_spans) == 1 else None
    return Marks.of(np.array(list(labels.values()), dtype=object), np.array(list(labels)))
