"""Signals as a signal model's blocks read them: free of their unit, with their gaps filled."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from featlift.errors import require
from featlift.parallel import slices, thread_map
from featlift.signals.findings.record import Findings
from featlift.signals.findings.summary import summary_lines
from featlift.signals.inputs import as_signals_like
from featlift.signals.layout import Layout, Signals
from featlift.signals.layout import row_tasks as row_tasks
from featlift.signals.ranges import Ranges

MAX_CHANNELS = 2048

# Gaps at the end of a training signal are padding, not lost samples, once they pass this share of it.
_LONGEST_LOST_TAIL = 0.05
# In standard deviations. Squares of it must fit in float32.
_LARGEST = 1e9


def lengths_of(signals: np.ndarray) -> np.ndarray:
    """Each signal's length without the NaN that pads all its channels."""
    lengths = np.full(len(signals), signals.shape[2])
    padded = np.isnan(signals[:, 0, -1])
    if padded.any():
        lengths[padded] -= np.isnan(signals[padded, :, ::-1]).all(axis=1).argmin(axis=1)
    return lengths


def equal_lengths(signals: np.ndarray, samples: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Row numbers and their unpadded signals, in batches of one length and about `samples` samples."""
    lengths = lengths_of(signals)
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        for batch in slices(len(rows), max(1, samples // length)):
            yield rows[batch], signals[rows[batch], :, :length]


@dataclass(frozen=True, eq=False)
class SignalEncoder:
    """Gives (n, channels, time) float32: `(value - centre) * gain`, with one pair for each channel.

    A channel that was flat in training has no gain, so it never counts. Gaps and overloads are bridged by
    straight lines. With `any_length`, NaN pads each signal up to the longest. `findings` say where the
    training signals were seen to differ.
    """

    layout: Layout
    centre: np.ndarray
    gain: np.ndarray
    any_length: bool
    ranges: Ranges
    findings: Findings = field(default_factory=Findings)

    @classmethod
    def fitted(cls, signals: Signals) -> SignalEncoder:
        values = signals.values
        require(
            values.shape[1] <= MAX_CHANNELS,
            f"X has shape {values.shape}: {values.shape[1]:,} channels, over the limit of {MAX_CHANNELS:,}. "
            "If time is its second axis, pass X.transpose(0, 2, 1).",
        )
        ranges, values = Ranges.fitted(signals)
        # Moments about one of the channel's own values lose nothing to a large offset.
        origin = np.fmax.reduce(values[0], axis=1).astype(np.float64)

        def moments(rows: slice) -> np.ndarray:
            shifted = values[rows] - origin[:, None]
            gaps = np.isnan(shifted)
            shifted[gaps] = 0
            counts = gaps[:, 0].size - (gaps.sum(axis=(0, 2)) if gaps.any() else np.zeros(len(origin)))
            return np.array([counts, np.einsum("nct->c", shifted), np.einsum("nct,nct->c", shifted, shifted)])

        with np.errstate(over="ignore"):
            counts, sums, squares = np.sum(thread_map(moments, row_tasks(values)), axis=0)
        require(np.isfinite(squares).all(), "Some samples are over 1e150. Mend them, or use a larger unit.")
        spread = np.sqrt(np.maximum(squares / counts - (sums / counts) ** 2, 0))
        gain = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-13 * np.abs(origin))
        is_padded = lengths_of(values).min() < (1 - _LONGEST_LOST_TAIL) * values.shape[2]
        any_length = bool(np.ptp(signals.lengths) or is_padded)
        return cls(signals.layout, origin + sums / counts, gain, any_length, ranges)

    @property
    def n_inputs(self) -> int:
        return self.layout.n_channels if self.layout.has_channel_axis else self.layout.n_times

    @property
    def given_names(self) -> tuple[str, ...] | None:
        return self.layout.columns

    def encode(self, X: Any) -> np.ndarray:
        signals = as_signals_like(X, self.layout, self.any_length)
        return self._scaled(self.ranges.admitted(signals, self.layout))

    def standardised(self, values: np.ndarray) -> np.ndarray:
        """Encode the training signals, which need no checks."""
        return self._scaled(self.ranges.mended(Signals(values, lengths_of(values), self.layout)))

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        encoded = np.empty(values.shape, np.float32)

        def fill(rows: slice) -> None:
            part = values[rows] - self.centre[:, None]
            part *= self.gain[:, None]
            np.clip(part, -_LARGEST, _LARGEST, out=encoded[rows], casting="same_kind")
            if np.isnan(encoded[rows].min()):
                _bridge_gaps(encoded[rows], self.any_length)

        thread_map(fill, row_tasks(values))
        return encoded

    def channel_words(self, mix: np.ndarray) -> str:
        """The channels that a weighted sum reads, as the start of a feature's name."""
        if self.layout.n_channels == 1 and not self.layout.channels:
            return ""
        names, used = self.layout.channel_names, np.flatnonzero(mix)
        leading = used[np.argsort(-np.abs(mix[used]), kind="stable")[:3]]
        words = "".join(f" {'-' if mix[channel] < 0 else '+'} {names[channel]}" for channel in leading)
        return (
            words.removeprefix(" +").strip() + (f" and {len(used) - 3} more" if len(used) > 3 else "") + ", "
        )

    def summary(self, model: Any) -> list[str]:
        return summary_lines(model, self.findings)

    def check(self) -> None:
        self.layout.check()
        self.findings.check(self.layout)
        self.ranges.check(self.layout.n_channels)
        fits = self.centre.shape == self.gain.shape == (self.layout.n_channels,)
        require(fits and np.isfinite([self.centre, self.gain]).all(), "its scales do not match its channels")


def _bridge_gaps(signals: np.ndarray, is_padded: bool) -> None:
    """Fill gaps in place. At either end the nearest value is held."""
    lengths = lengths_of(signals) if is_padded else np.full(len(signals), signals.shape[2])
    places = np.arange(signals.shape[2])
    inside = np.isnan(signals) & (places < lengths[:, None, None])
    for row, channel in np.argwhere(inside.any(axis=2)):
        trace, gaps = signals[row, channel], inside[row, channel]
        known = ~np.isnan(trace)
        trace[gaps] = np.interp(places[gaps], places[known], trace[known])
