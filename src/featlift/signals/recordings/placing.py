"""Where the windows of recordings start, and what each is labelled."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from featlift.errors import InputError, listed, option, require, warn
from featlift.signals.cutting import Cutting
from featlift.signals.recordings.recording import Marks, Recording

MOST_NUMERIC_CLASSES = 20


def place_windows(
    recordings: Sequence[Recording], cutting: Cutting, sfreq: float, length: int
) -> tuple[list[np.ndarray], np.ndarray | None]:
    """For each recording, the first samples of its windows of `length` samples; and all their labels.

    Windows start anew with each run of one label, so that none is mixed. A number that changes faster than
    that is averaged over each window.
    """
    if cutting.is_whole:
        return [np.zeros(1, np.intp)] * len(recordings), _whole_labels(recordings)
    _require_long_enough(recordings, cutting, length)
    step = cutting.step * sfreq
    require(step > 1 - 1e-6, f"{option('step')} must be a sample or more, which is {1 / sfreq:.4g} s.")
    is_labelled = any(each.labels is not None and len(each.labels.runs(0)[0]) for each in recordings)
    is_averaged = is_labelled and cutting.offset is None and _is_continuous(recordings, length)
    offset = round((cutting.offset or 0) * sfreq)
    starts, labels = [], []
    for recording in recordings:
        if recording.events is not None:
            own = recording.events.runs(0)[0] + offset
        else:
            own = _tiled(*_spans(recording, is_labelled, is_averaged), length, step)
        own = own[(own >= 0) & (own + length <= recording.n_samples)]
        if is_labelled and recording.labels is not None:
            own = own[~_overlaps(own, length, recording.spoiled)]
            labels.append(
                _means(recording.labels, own, length) if is_averaged else recording.labels.at(own - offset)
            )
        starts.append(own)
    if not any(map(len, starts)):
        raise InputError(_why_none(recordings, cutting, sfreq, length))
    if not is_labelled:
        return starts, None
    _warn_of_lost(recordings, starts, cutting, length)
    return starts, _tidy(np.concatenate([part for part in labels if len(part)]))


def no_labels_message() -> str:
    return (
        "The windows have no labels: the recording has no annotations that last, and no column was named "
        f"with {option('target')}. If annotations or triggers mark moments, cut around those with "
        f"{option('epoch')}."
    )


def _whole_labels(recordings: Sequence[Recording]) -> np.ndarray | None:
    labels = [(each.labels or Marks.constant(None)).runs(0)[2] for each in recordings]
    if not any(map(len, labels)):
        return None
    for recording, own in zip(recordings, labels, strict=True):
        require(
            len(set(own)) == 1,
            f"Recording {recording.name!r} has {len(set(own)):,} labels, so it cannot be one signal. Cut it "
            f"into windows with {option('length')}, or around its events with {option('epoch')}.",
        )
    return _tidy(np.concatenate([own[:1] for own in labels]))


def _require_long_enough(recordings: Sequence[Recording], cutting: Cutting, length: int) -> None:
    short = [each.name for each in recordings if each.n_samples < length]
    longest = max(recordings, key=lambda each: each.n_samples)
    which = (
        "the recording, which" if len(recordings) == 1 else f"every recording. The longest, {longest.name!r},"
    )
    require(
        len(short) < len(recordings),
        f"A window of {cutting.length:g} s is longer than {which} lasts "
        f"{longest.n_samples / longest.sfreq:.6g} s: {longest.n_samples:,} samples at "
        f"{longest.sfreq:.6g} Hz. Use a shorter window.",
    )
    if short:
        warn(
            f"A window of {cutting.length:g} s is longer than {len(short):,} of {len(recordings):,} "
            f"recordings, which are left out: {listed(short)}."
        )


def _runs(recordings: Sequence[Recording]) -> tuple[np.ndarray, np.ndarray]:
    """The length and the label of every labelled run."""
    runs = [each.labels.runs(each.n_samples) for each in recordings if each.labels is not None]
    lengths = np.concatenate([stops - starts for starts, stops, _ in runs])
    return lengths, _tidy(np.concatenate([values for _, _, values in runs]))


def are_numbers(labels: np.ndarray) -> bool:
    """Whether labels are quantities: numbers that are not whole, or too many to be classes."""
    if labels.dtype.kind not in "iuf":
        return False
    return bool((labels % 1).any()) or len(pd.unique(labels)) > MOST_NUMERIC_CLASSES


def _is_continuous(recordings: Sequence[Recording], length: int) -> bool:
    lengths, labels = _runs(recordings)
    return are_numbers(labels) and lengths[lengths < length].sum() > lengths.sum() / 2


def _tidy(labels: np.ndarray) -> np.ndarray:
    """Without the gaps that made them objects."""
    return labels if labels.dtype != object else np.asarray(pd.Series(labels, dtype=object).infer_objects())


def _spans(recording: Recording, is_labelled: bool, is_averaged: bool) -> tuple[np.ndarray, np.ndarray]:
    """The starts and stops of the stretches that windows must lie within."""
    if not is_labelled:
        return np.zeros(1, np.intp), np.array([recording.n_samples])
    labels = recording.labels or Marks.constant(None)
    if is_averaged:
        labels = Marks.of(np.where(pd.isna(labels.values), np.nan, 1), labels.starts)
    return labels.runs(recording.n_samples)[:2]


def _tiled(starts: np.ndarray, stops: np.ndarray, length: int, step: float) -> np.ndarray:
    """A step need not be whole: each window starts at the nearest sample."""
    counts = np.floor((stops - starts - length + 0.499) / step + 1).clip(0).astype(np.intp)
    ranks = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    return np.repeat(starts, counts) + np.round(ranks * step).astype(np.intp)


def _overlaps(starts: np.ndarray, length: int, spans: np.ndarray) -> np.ndarray:
    firsts, stops = spans[:, np.argsort(spans[0])]
    latest_stops = np.maximum.accumulate(np.append(-1, stops))
    return latest_stops[np.searchsorted(firsts, starts + length)] > starts


def _means(labels: Marks, starts: np.ndarray, length: int) -> np.ndarray:
    edges = np.append(labels.starts, max(labels.starts[-1], starts.max(initial=0)) + length)
    values = np.where(pd.isna(labels.values), 0, labels.values).astype(np.float64)
    sums = np.append(0, np.cumsum(values * np.diff(edges)))
    return (np.interp(starts + length, edges, sums) - np.interp(starts, edges, sums)) / length


def _why_none(recordings: Sequence[Recording], cutting: Cutting, sfreq: float, length: int) -> str:
    if cutting.offset is not None:
        if not any(len(each.events.runs(0)[0]) for each in recordings if each.events is not None):
            return (
                "There are no annotations, triggers or labels to cut epochs around. Annotate the events, or "
                f"cut windows with {option('length')}."
            )
        return f"None of the {cutting} fits: each reaches past the recording's ends, or into a bad stretch."
    longest = _runs(recordings)[0].max()
    if longest >= length:
        return "Every labelled window touches a stretch that is annotated as bad."
    return (
        f"A window of {cutting.length:g} s is longer than any stretch with one label. The longest lasts "
        f"{longest / sfreq:.4g} s. Use a shorter window, or cut around their starts with {option('epoch')}."
    )


def _warn_of_lost(
    recordings: Sequence[Recording], starts: list[np.ndarray], cutting: Cutting, length: int
) -> None:
    """A whole recording or class that gives no window would go unnoticed."""
    pairs = list(zip(recordings, starts, strict=True))
    if unused := [each.name for each, own in pairs if not len(own) and each.n_samples >= length]:
        warn(f"Left out {listed(unused)}, where no annotation or label gives a whole window.")
    lengths, labels = _runs(recordings)
    if cutting.offset is not None or are_numbers(labels):
        return
    if brief := set(labels.tolist()) - set(labels[lengths >= length].tolist()):
        names = listed(sorted(map(str, brief)))
        warn(f"Left out {names}: a window of {cutting.length:g} s is longer than any stretch so labelled.")
