"""Quantiles of dyadic intervals of a signal, of its differences and of its spectrum (QUANT; Dempster,
Schmidt and Webb 2024).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from featlift.signals.encoder import equal_lengths
from featlift.signals.frequencies import cosines

VALUE, SMOOTHED_SLOPE, SLOPE, CURVATURE, SPECTRUM = range(VIEWS := 5)
_VALUES_PER_BATCH = 2**17


@dataclass(frozen=True, eq=False)
class Quantiles:
    """Quantile i is of one channel's view, cut into 2 ** `depths[i]` intervals, in the one at `places[i]`.

    It is the sample at `levels[i]` of the way from the least to the greatest, less the median if it
    `is_relative[i]`. A smoothed slope is the rise over `smoothing` samples.
    """

    channels: np.ndarray
    views: np.ndarray
    depths: np.ndarray
    places: np.ndarray
    levels: np.ndarray
    is_relative: np.ndarray
    smoothing: int

    def __len__(self) -> int:
        return len(self.levels)

    def __getitem__(self, which: np.ndarray) -> Quantiles:
        channels, views, depths, places, levels, is_relative = (array[which] for array in self._arrays)
        return Quantiles(channels, views, depths, places, levels, is_relative, self.smoothing)

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.channels, self.views, self.depths, self.places, self.levels, self.is_relative

    def view(self, signals: np.ndarray, view: int) -> np.ndarray:
        """As long as the signals. Differences hold the first and the last sample beyond the ends."""
        if view in (VALUE, SPECTRUM):
            return signals if view == VALUE else np.abs(cosines(signals))
        gap, length = self.smoothing if view == SMOOTHED_SLOPE else 1, signals.shape[2]
        before, after = (gap + 1) // 2, 1 if view == CURVATURE else gap // 2
        ends = np.repeat(signals[..., :1], before, 2), signals, np.repeat(signals[..., -1:], after, 2)
        held = np.concatenate(ends, axis=2)
        return np.diff(held, 2) if view == CURVATURE else held[..., gap:] - held[..., :length]

    def intervals(self, signals: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each view and depth: the quantiles' numbers, and the samples' places and values.

        The places are (intervals, samples), and the values (n, channels, intervals, samples).
        """
        length = signals.shape[2]
        for view in np.unique(self.views):
            values, is_own = self.view(signals, view), self.views == view
            for depth in np.unique(self.depths[is_own]):
                samples = interval_samples(length, depth)
                yield (
                    np.flatnonzero(is_own & (self.depths == depth)),
                    samples,
                    np.take(values, samples, axis=2),
                )

    def positions(self, which: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Where those quantiles, and their medians, lie in one signal's sorted and flattened intervals."""
        _, _, count, size = shape
        starts = (self.channels[which] * count + self.places[which]) * size
        return starts + np.rint(self.levels[which] * (size - 1)).astype(np.intp), starts + size // 2

    def of(self, signals: np.ndarray) -> np.ndarray:
        """(n, quantiles)."""
        result = np.empty((len(signals), len(self)), np.float32)
        for rows, batch in equal_lengths(signals, _VALUES_PER_BATCH // signals.shape[1]):
            part = np.empty((len(self), len(rows)), np.float32)
            for which, _, values in self.intervals(batch):
                values.sort()
                (own, median), flat = self.positions(which, values.shape), values.reshape(len(rows), -1).T
                part[which] = flat[own]
                if (is_relative := self.is_relative[which]).any():
                    part[which[is_relative]] -= flat[median[is_relative]]
            result[rows] = part.T
        return result

    def is_valid(self, n_channels: int, n_times: int) -> bool:
        bounds = (n_channels, VIEWS, n_times.bit_length(), 2 ** self.depths.clip(0, 62))
        return bool(
            all(array.shape == (len(self),) for array in self._arrays)
            and all(
                array.dtype.kind == "i" and ((array >= 0) & (array < bound)).all()
                for array, bound in zip(self._arrays, bounds, strict=False)
            )
            and ((self.levels >= 0) & (self.levels <= 1)).all()
            and self.is_relative.dtype == bool
            and type(self.smoothing) is int
            and 1 <= self.smoothing <= n_times
        )


def interval_samples(length: int, depth: int) -> np.ndarray:
    """(intervals, samples). All are equally long, so a sample between two may be in neither."""
    return (np.arange(2**depth) * length >> depth)[:, None] + np.arange(max(1, length >> depth))
