"""Steps on quantiles, and products of two steps, as a block."""

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.signals.block import SignalBlock
from featlift.signals.encoder import SignalEncoder
from featlift.signals.families.quantiles.levels import SPECTRUM, Quantiles, interval_samples
from featlift.signals.frequencies import frequencies_of

_NOUNS = ("values", "smoothed slopes", "slopes", "curvatures", "amplitudes")


def signs(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    return (values > thresholds) * np.float32(2) - 1


@dataclass(frozen=True, eq=False)
class QuantileBlock(SignalBlock):
    """Step i is 1 where the quantile `stepped[i]` is above `thresholds[i]`, and otherwise -1.

    The features are the first steps, and then the products of the (2, products) `pairs` of steps.
    """

    family = "quantiles"

    quantiles: Quantiles
    stepped: np.ndarray
    thresholds: np.ndarray
    pairs: np.ndarray

    @property
    def _singles(self) -> int:
        return len(self) - self.pairs.shape[1]

    def features(self, inputs: np.ndarray) -> np.ndarray:
        steps = signs(np.take(self.quantiles.of(inputs), self.stepped, axis=1), self.thresholds)
        first, second = (np.take(steps, side, axis=1) for side in self.pairs)
        return np.hstack([steps[:, : self._singles], first * second])

    def _sides(self) -> np.ndarray:
        """(2, features): the two quantiles of each feature, which for a single step are the same."""
        return self.stepped[np.hstack([np.tile(np.arange(self._singles), (2, 1)), self.pairs])]

    def shares(self, signals: np.ndarray) -> np.ndarray:
        """A quantile is one sample, which gets its part. One of the spectrum has no place in time."""
        quantiles, (count, channels, length) = self.quantiles, signals.shape
        halves = (self.features(signals) - self.means).T[..., None] * (self.weights[:, None] / 2)
        parts = np.zeros((len(quantiles), *halves.shape[1:]))
        for side in self._sides():
            np.add.at(parts, side, halves)
        values = np.zeros((count, channels, length, halves.shape[2]))
        for which, samples, intervals in quantiles.intervals(signals):
            if quantiles.views[which[0]] == SPECTRUM:
                by_channel = np.tensordot(np.eye(channels)[quantiles.channels[which]], parts[which], (0, 0))
                values += by_channel.swapaxes(0, 1)[:, :, None] / length
                continue
            ranked = (samples[:, :1] + intervals.argsort()).reshape(count, -1)
            times = ranked[:, quantiles.positions(which, intervals.shape)[0]].T
            np.add.at(values, (np.arange(count), quantiles.channels[which, None], times), parts[which])
        return values

    def _interval_words(self, encoder: SignalEncoder, number: int) -> str:
        layout, quantiles = encoder.layout, self.quantiles
        depth, place = quantiles.depths[number], quantiles.places[number]
        first, last = interval_samples(layout.n_times, depth)[place, [0, -1]]
        if quantiles.views[number] == SPECTRUM:
            span = frequencies_of(first, last + 1, layout.n_times).words(layout)
        elif encoder.any_length:
            span = f"{place / 2**depth:.0%} to {(place + 1) / 2**depth:.0%} of the signal"
        else:
            span = layout.span(first, last)
        return encoder.channel_words(np.eye(1, layout.n_channels, quantiles.channels[number])[0]) + span

    def _quantile_words(self, encoder: SignalEncoder, number: int) -> str:
        quantiles = self.quantiles
        what = f"{quantiles.levels[number]:.0%} quantile of the {_NOUNS[quantiles.views[number]]}"
        what += " less their median" * bool(quantiles.is_relative[number])
        return f"{self._interval_words(encoder, number)}: {what}"

    def feature_names(self, encoder: SignalEncoder) -> list[str]:
        words = [self._quantile_words(encoder, number) for number in range(len(self.quantiles))]
        cuts = zip(self.stepped, self.thresholds, strict=True)
        steps = [f"{words[number]} is above {at:.3g}" for number, at in cuts]
        products = [f"({steps[one]}) agrees with ({steps[other]})" for one, other in self.pairs.T]
        return steps[: self._singles] + products

    def notes(self, encoder: SignalEncoder) -> list[str]:
        return ["A quantile's threshold is in standard deviations of its channel."]

    def check(self, encoder: SignalEncoder) -> None:
        layout, count = encoder.layout, len(self.stepped)
        fits = self.quantiles.is_valid(layout.n_channels, layout.n_times)
        fits = fits and self.thresholds.shape == (count,)
        for numbers, bound in (self.stepped, len(self.quantiles)), (self.pairs, count):
            fits = fits and numbers.dtype.kind == "i" and bool(((numbers >= 0) & (numbers < bound)).all())
        fits = fits and self.stepped.ndim == 1 and self.pairs.shape == (2, self.pairs.size // 2)
        require(fits and 0 <= self._singles <= count, "its quantiles do not fit its signals")
        self._require_count(len(self))
