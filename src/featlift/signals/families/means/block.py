"""Features that are linear in the signal and tied to one time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.model.block import Term
from featlift.signals.block import Shape, SignalBlock
from featlift.signals.encoder import SignalEncoder, row_tasks


def window_means(signals: np.ndarray, width: int, count: int) -> np.ndarray:
    """(n, channels, count) means. A sample that a signal lacks counts as its channel's training mean, 0."""
    means = np.empty((*signals.shape[:2], count))
    for rows in row_tasks(signals):
        samples = np.zeros((*means[rows].shape[:2], count * width))
        samples[..., : signals.shape[2]] = signals[rows, :, : count * width]
        samples[np.isnan(samples)] = 0
        means[rows] = np.einsum("ncws->ncw", samples.reshape(*means[rows].shape, width)) / width
    return means


@dataclass(frozen=True, eq=False)
class MeanBlock(SignalBlock):
    """Each channel's mean over windows of `width` samples. `average` is their mean in training."""

    family = "window means"

    width: int
    average: np.ndarray

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return self.of_windows(window_means(inputs, self.width, self.average.shape[1]))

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

    def shapes(self, encoder: SignalEncoder, count: int) -> list[Shape]:
        """One window is no shape, so the curve is the block's whole filter on one channel, for one output."""
        weights, last = self._window_weights(), self.average.shape[1] * self.width - 1
        sizes = np.linalg.norm(weights, axis=1)
        importance = np.linalg.norm(self.importances) / (np.linalg.norm(sizes) or 1)
        found = []
        for channel in np.argsort(-sizes.max(axis=1), kind="stable")[: min(count, sizes.any(axis=1).sum())]:
            output = sizes[channel].argmax()
            curve = np.repeat(weights[channel, :, output], self.width)
            place = encoder.channel_words(np.eye(1, len(sizes), channel)[0]) + encoder.layout.span(0, last)
            agreement = curve[:: self.width] @ weights[channel]
            term = Term(
                f"{place}: match with the template of all {self.family}",
                self.family,
                float(importance * sizes[channel, output]),
                agreement,
            )
            found.append(Shape(term, int(channel), 0, last, curve / np.abs(curve).max()))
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
