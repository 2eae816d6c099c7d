"""Features that are tied to one place on the axis: the means of short windows."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from featlift.errors import require
from featlift.model.block import Term
from featlift.signals.block import Shape, SignalBlock, moments
from featlift.signals.encoder import SignalEncoder, row_tasks
from featlift.signals.spatial import seen_on, strongest

# Stands for the moments of a block that is yet to be `measured`.
UNMEASURED = np.empty(0)


def window_width(signals: np.ndarray, most: int, most_in_all: int) -> int:
    """The least width that keeps within so many windows a channel, and so many in all."""
    _, channels, length = signals.shape
    return min(length, -(-length // min(most, max(1, most_in_all // channels))))


def window_means(signals: np.ndarray, width: int, dtype: type = np.float64) -> np.ndarray:
    """(n, channels, time // width) means, where a gap counts as its channel's training mean, 0."""
    count = signals.shape[2] // width
    means: np.ndarray = np.empty((*signals.shape[:2], count), dtype)
    for rows in row_tasks(signals):
        part = signals[rows]
        part = np.nan_to_num(part) if np.isnan(part[:, 0, -1]).any() else part
        means[rows] = part[..., : count * width : width]
        for offset in range(1, width):
            means[rows] += part[..., offset : count * width : width]
    return means / width if width > 1 else means


@dataclass(frozen=True, eq=False)
class MeanBlock(SignalBlock):
    """Each channel's mean over windows of `width` samples. `average` is their mean in training.

    The weights are one filter, in which many only cancel noise. So the features share a row of `describe()`,
    which names where the signals were seen to differ. `spread_per_weight` is the standard
    deviation of the block's score, over the length of its weights.
    """

    family = "window means"

    width: int
    average: np.ndarray
    spread_per_weight: float | None = field(default=None, kw_only=True)

    @classmethod
    def of_filter(cls, weights: np.ndarray, windows: np.ndarray, width: int) -> Self:
        """From (outputs, channels, windows) weights, and the training signals' windows."""
        flat = weights.reshape(len(weights), -1).T
        average = windows.mean(axis=0, dtype=np.float64)
        return cls(flat, UNMEASURED, UNMEASURED, width, average).measured(windows)

    def measured(self, windows: np.ndarray) -> Self:
        """With the moments of its features and its score, on the training signals' windows."""
        features = self.of_windows(windows)
        (means, spreads), scores = moments(features), features @ self.weights.astype(features.dtype)
        spread = np.sqrt(scores.var(axis=0).mean()) / (np.linalg.norm(self.weights) or 1)
        return replace(self, means=means, spreads=spreads, spread_per_weight=float(spread))

    def windows(self, signals: np.ndarray) -> np.ndarray:
        """(n, channels, windows). Samples that a signal lacks are gaps."""
        length = self.average.shape[1] * self.width
        if signals.shape[2] < length:
            signals = np.pad(
                signals, [(0, 0), (0, 0), (0, length - signals.shape[2])], constant_values=np.nan
            )
        return window_means(signals[..., :length], self.width)

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return self.of_windows(self.windows(inputs))

    def of_windows(self, windows: np.ndarray) -> np.ndarray:
        return windows.reshape(len(windows), -1)

    def _window_weights(self) -> np.ndarray:
        """(channels, windows, outputs): the whole block as one filter."""
        return self.weights.reshape(*self.average.shape, -1)

    def base(self, length: int) -> np.ndarray:
        """The score of the average training signal, cut to that length."""
        average = np.repeat(self.average, self.width, axis=1)[None, :, :length]
        return self.features(average)[0] @ self.weights

    def shares(self, signals: np.ndarray) -> np.ndarray:
        weights = self._window_weights() / self.width
        windows = np.arange(min(signals.shape[2], self.average.shape[1] * self.width)) // self.width
        values = np.zeros((*signals.shape, weights.shape[2]))
        deviations = signals[..., : len(windows)] - self.average[:, windows]
        values[:, :, : len(windows)] = deviations[..., None] * weights[:, windows]
        return values

    def _samples(self, first: int, last: int) -> tuple[int, int]:
        return first * self.width, (last + 1) * self.width - 1

    def feature_names(self, encoder: SignalEncoder) -> list[str]:
        channels, count = self.average.shape
        spans = [encoder.layout.span(*self._samples(window, window)) for window in range(count)]
        noun = "value" if self.width == 1 else "mean"
        return [
            f"{name}{span}: {noun}" for name in map(encoder.channel_words, np.eye(channels)) for span in spans
        ]

    def _whole(self, encoder: SignalEncoder) -> str:
        """What the features are, together."""
        return f"template of {self.average.size:,} {'values' if self.width == 1 else 'window means'}"

    def terms(self, encoder: SignalEncoder) -> list[Term]:
        words, layout = self._whole(encoder), encoder.layout
        for place in encoder.findings.places[:1]:
            where = f"{seen_on(place.pattern, layout)}, {layout.span(place.first, place.last)}"
            words = f"mostly {where.removeprefix(', ')}: {words}"
        if self.spread_per_weight is None:
            return [Term(words, self.family, float(np.linalg.norm(self.importances)))]
        return [Term(words, self.family, self.spread_per_weight * float(np.linalg.norm(self.weights)))]

    def shapes(self, encoder: SignalEncoder, count: int) -> list[Shape]:
        """The weights make no shape, so these are the courses of what differs, at each place found."""
        found, layout = [], encoder.layout
        for place in encoder.findings.places[:count]:
            for channel in strongest(place.pattern)[:1]:
                where = f"{seen_on(place.pattern, layout)}, {layout.span(place.first, place.last)}"
                words = f"{where.removeprefix(', ')}: {'height of the peak' if place.is_peak else 'level'}"
                term = Term(words, self.family, place.importance, place.slopes)
                found.append(Shape(term, int(channel), place.first, place.last, place.curve))
        return found

    def check(self, encoder: SignalEncoder) -> None:
        self._check_windows(encoder)
        self._require_count(self.average.size)

    def _check_windows(self, encoder: SignalEncoder) -> None:
        channels, length = encoder.layout.n_channels, encoder.layout.n_times
        fits = type(self.width) is int and 1 <= self.width <= length
        require(
            fits and self.average.shape == (channels, length // self.width),
            "its windows do not fit its signals",
        )
