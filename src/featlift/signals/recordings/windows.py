"""The windows of some recordings, read all at once for training or a block at a time for prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from featlift import progress
from featlift.errors import InputError, option, require, warn
from featlift.parallel import slices
from featlift.signals.layout import RATE_TOLERANCE, Layout, Signals
from featlift.signals.recordings.grouping import default_groups
from featlift.signals.recordings.placing import place_windows
from featlift.signals.recordings.recording import Choices, Recording

MAX_VALUES = 2**32
VALUES_PER_PIECE = 2**21


class WindowSet:
    """Every window's place is known at once, but no sample is read until it is asked for.

    `owners` number each window's recording, and `starts` are its first sample there.
    """

    def __init__(self, recordings: Sequence[Recording], choices: Choices) -> None:
        self.recordings, self._choices = recordings, choices
        self.sfreq = _shared_rate(recordings, choices)
        self.layout = _layout(recordings, choices, self.sfreq)
        starts, self.labels = place_windows(recordings, choices.cutting, self.sfreq, self.layout.n_times)
        self.owners = np.repeat(np.arange(len(recordings)), list(map(len, starts)))
        self.starts = np.concatenate(starts)
        self.groups, self.grouping = self._groups()

    def __len__(self) -> int:
        return len(self.starts)

    def whole(self) -> Signals:
        """All the windows in memory."""
        return self.whole_with_numbers()[0]

    def whole_with_numbers(self) -> tuple[Signals, np.ndarray]:
        size = len(self) * self.layout.n_channels * self.layout.n_times
        require(
            size <= MAX_VALUES,
            f"The {len(self):,} windows would hold {size:,} values, over the limit of {MAX_VALUES:,}. "
            f"Use a longer {option('step')}, or fewer channels.",
        )
        signals, rows = self.read(np.arange(len(self)))
        self._report_gaps(len(self) - len(rows))
        return signals, rows

    def blocks(self) -> Iterator[tuple[Signals, np.ndarray]]:
        """A few windows at a time, in order, with their numbers."""
        count = max(1, VALUES_PER_PIECE // (self.layout.n_channels * self.layout.n_times))
        lost = 0
        for block in slices(len(self), count):
            with progress.listening(lambda *_: None):
                signals, rows = self.read(np.arange(block.start, block.stop))
            progress.advance("reading", block.stop, len(self))
            lost += block.stop - block.start - len(rows)
            if len(rows):
                yield signals, rows
        self._report_gaps(lost)

    def read(self, rows: np.ndarray) -> tuple[Signals, np.ndarray]:
        """The windows with these rising numbers, but for any in which a channel is all gaps; and which."""
        layout = self.layout
        dtype = np.result_type(*{recording.dtype for recording in self.recordings})
        values = np.empty((len(rows), layout.n_channels, layout.n_times), dtype)
        is_kept, filled = np.zeros(len(rows), dtype=bool), 0
        for piece in self._pieces(rows):
            progress.advance("cutting", piece.start, len(rows))
            windows = self._cut(rows[piece])
            is_kept[piece] = ~np.isnan(windows).all(axis=2).any(axis=1)
            windows = windows if is_kept[piece].all() else windows[is_kept[piece]]
            values[filled : filled + len(windows)] = windows
            filled += len(windows)
        return self._signals(values[:filled], rows[is_kept]), rows[is_kept]

    def marks(self, name: str, rows: np.ndarray) -> np.ndarray:
        """What the recordings say under that name at each window's first sample, or at its event."""
        samples = self.starts[rows] - round((self._choices.cutting.offset or 0) * self.sfreq)
        owners, firsts = np.unique(self.owners[rows], return_index=True)
        parts = zip(owners, np.split(samples, firsts[1:]), strict=True)
        return np.concatenate([self.recordings[owner].marks[name].at(own) for owner, own in parts])

    def _groups(self) -> tuple[np.ndarray, str]:
        """The groups, and what they are in words."""
        if not (name := self._choices.groups):
            return default_groups(self.recordings, self.owners, self.labels)
        groups = self.marks(name, np.arange(len(self)))
        require(not pd.isna(groups).any(), f"Some windows have no {name!r} to be grouped by.")
        return groups, repr(name)

    def _pieces(self, rows: np.ndarray) -> Iterator[slice]:
        """Runs of windows that are near enough to be read at once."""
        reach = max(1, VALUES_PER_PIECE // self.layout.n_channels)
        batches = np.arange(len(rows)) // max(1, reach // self.layout.n_times)
        keys = np.array([self.owners[rows], self.starts[rows] // reach, batches])
        edges = [0, *(np.flatnonzero(np.diff(keys).any(axis=0)) + 1).tolist(), len(rows)]
        return map(slice, edges[:-1], edges[1:], strict=True)

    def _cut(self, rows: np.ndarray) -> np.ndarray:
        recording = self.recordings[self.owners[rows[0]]]
        starts = self.starts[rows]
        length = self.layout.n_times
        picks = [recording.channels.index(name) for name in self.layout.channel_names]
        samples = recording.read(starts[0], min(starts[-1] + length, recording.n_samples), picks)
        if samples.shape[1] < length:  # A whole recording, and not the longest.
            samples = np.pad(samples, [(0, 0), (0, length - samples.shape[1])], constant_values=np.nan)
        return sliding_window_view(samples, length, axis=1).transpose(1, 0, 2)[starts - starts[0]]

    def _signals(self, values: np.ndarray, rows: np.ndarray) -> Signals:
        owners, places = np.unique(self.owners[rows], return_inverse=True)
        names = np.array([self.recordings[owner].name for owner in owners], dtype=object)
        rates = np.array([self.recordings[owner].sfreq for owner in owners])
        sizes = np.array([self.recordings[owner].n_samples for owner in owners], dtype=np.intp)
        return Signals(
            values,
            np.minimum(sizes[places], self.layout.n_times),
            self.layout,
            labels=None if self.labels is None else self.labels[rows],
            groups=self.groups[rows],
            recordings=names[places],
            starts=np.round(self.starts[rows] / rates[places], 9),
        )

    def _report_gaps(self, count: int) -> None:
        require(count < len(self), "In every window some channel is all gaps. Leave that channel out.")
        if count:
            message = f"Left out {count:,} of {len(self):,} windows, in which a channel is all gaps."
            warn(message)


def _shared_rate(recordings: Sequence[Recording], choices: Choices) -> float:
    """The model's rate, the one that was given, or else that of most recordings. All must have it."""
    timed = [each for each in recordings if np.isfinite(each.sfreq)]
    require(timed, "Each recording has a single row. Is another column the one that tells them apart?")
    fitted = choices.fitted.sfreq if choices.fitted else None
    sfreq = fitted or choices.sfreq or sorted(each.sfreq for each in timed)[len(timed) // 2]
    for each in timed:
        if abs(each.sfreq / sfreq - 1) > RATE_TOLERANCE:
            whose = "the model was fitted at" if fitted else "the others at"
            whose = f"{option('sfreq')} says" if choices.sfreq and not fitted else whose
            raise InputError(
                f"Recording {each.name!r} is sampled at {each.sfreq:.6g} Hz, but {whose} {sfreq:.6g} Hz. "
                "Resample it."
            )
    return sfreq


def _layout(recordings: Sequence[Recording], choices: Choices, sfreq: float) -> Layout:
    """On the channels that all recordings have."""
    first, cutting, fitted = recordings[0], choices.cutting, choices.fitted
    shared = set(first.channels).intersection(*{each.channels for each in recordings})
    channels = tuple(name for name in first.channels if name in shared)
    require(channels, "The recordings have no good channel in common.")
    longest = max(each.n_samples for each in recordings)
    length = longest if cutting.is_whole else round(cutting.length * sfreq)
    if fitted and cutting.length and fitted.n_times == length + 1:  # MNE's epochs include their last sample.
        length = fitted.n_times
    require(
        length > 1,
        f"A window of {cutting.length:g} s holds under 2 samples at {sfreq:.6g} Hz. If the time stamps are "
        f"not in seconds, give the sampling rate with {option('sfreq')}.",
    )
    layout = Layout(len(channels), length, True, channels=channels, time_unit="s", cutting=cutting)
    if length > longest:  # This is refused, before any axis is made.
        return layout
    times = (round((cutting.offset or 0) * sfreq) + np.arange(length)) / sfreq
    return replace(layout, times=times, sensors=tuple(each for each in first.sensors if each.name in shared))
