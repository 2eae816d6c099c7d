"""Signals in the one layout that all signal code reads, and what their axes mean."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featlift.errors import InputError, require


@dataclass(frozen=True, eq=False)
class Layout:
    """The axes of a set of signals. Fitted models keep one, to name features and check new data.

    `time_unit` is "s" where `times` are known to be seconds. `columns` are a frame's column names.
    """

    n_channels: int
    n_times: int
    has_channel_axis: bool
    times: np.ndarray | None = None
    channels: tuple[str, ...] | None = None
    time_unit: str = ""
    columns: tuple[str, ...] | None = None

    @property
    def channel_names(self) -> tuple[str, ...]:
        return self.channels or tuple(f"channel {index}" for index in range(self.n_channels))

    @property
    def sample_times(self) -> np.ndarray:
        """Each sample's time, or its number where no times were given."""
        return np.arange(self.n_times) if self.times is None else self.times

    def span(self, first: int, last: int) -> str:
        """The samples from `first` to `last`, both included, in the user's units."""
        ends = self.sample_times[[first] if first == last else [first, last]]
        if self.times is None:
            return ("sample " if first == last else "samples ") + " to ".join(map(str, ends))
        step = abs(self.times[-1] - self.times[0]) / (self.n_times - 1)
        factor, unit = (1000, " ms") if self.time_unit == "s" and step < 0.1 else (1, f" {self.time_unit}")
        decimals = max(0, int(np.ceil(-np.log10(step * factor))) + (self.time_unit == ""))
        words = (np.format_float_positional(round(end * factor, decimals) + 0.0, trim="-") for end in ends)
        return (" to ".join(words) + unit).rstrip()

    def duration(self, samples: int) -> str:
        """A number of samples, in seconds if the times are known to be that."""
        if self.times is None or self.time_unit != "s":
            return f"{samples} sample" + "s" * (int(samples) != 1)
        seconds = samples * abs(self.times[-1] - self.times[0]) / (self.n_times - 1)
        return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.4g} s"

    def check(self) -> None:
        require(self.n_channels >= 1, "There are no channels.")
        require(self.n_times >= 2, "A signal needs 2 or more samples, but these have 1 (n_features = 1).")
        require(self.columns is None or len(self.columns) == self.n_times, "The column names do not fit.")
        if self.channels is not None:
            count = len(self.channels)
            require(count == self.n_channels, f"channels has {count} names for {self.n_channels} channels.")
            require(len(set(self.channels)) == count, "channels must not repeat a name.")
        if self.times is not None:
            require(
                self.times.shape == (self.n_times,),
                f"times has shape {self.times.shape}; it needs one value for each of {self.n_times} samples.",
            )
            require(is_monotonic(self.times), "times must be finite numbers that only rise or only fall.")


def is_monotonic(times: np.ndarray) -> bool:
    return bool(np.isfinite(times).all() and abs(np.sign(np.diff(times)).sum()) == len(times) - 1)


@dataclass(frozen=True, eq=False)
class Signals:
    """`values` is (signals, channels, time), float32 or float64, and may be the caller's own memory.

    NaN marks a gap, and pads each signal from its entry in `lengths` up to the longest.
    `labels` are those that came with the data, such as MNE's event codes, which `label_names` names.
    """

    values: np.ndarray
    lengths: np.ndarray
    layout: Layout
    labels: np.ndarray | None = None
    label_names: dict[int, str] | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def shape(self) -> tuple[int, ...]:
        """As the user gave it. With this and indexing, scikit-learn can cut signals into folds."""
        return self.values.shape if self.layout.has_channel_axis else self.values[:, 0].shape

    def __getitem__(self, rows: Any) -> Signals:
        rows = np.atleast_1d(np.arange(len(self))[rows])
        labels = None if self.labels is None else self.labels[rows]
        return replace(self, values=self.values[rows], lengths=self.lengths[rows], labels=labels)

    def complete(self) -> np.ndarray:
        """The values, for methods that need one length and no gaps."""
        if (uneven := self.lengths != self.lengths[0]).any():
            raise InputError(
                f"Signal {uneven.argmax()} has {self.lengths[uneven.argmax()]} samples and signal 0 has "
                f"{self.lengths[0]}. This method needs one length: crop or resample them."
            )
        if np.isnan(self.values.min()):
            signal, channel, sample = np.argwhere(np.isnan(self.values))[0]
            raise InputError(
                f"Signal {signal} has a gap (NaN) in {self.layout.channel_names[channel]} at sample "
                f"{sample}. This method needs every sample: fill the gaps or drop the signal."
            )
        return self.values
