"""One readable feature: a shape on one channel, with its peak or its share of time above a threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.signals.encoder import SignalEncoder
from featlift.signals.families.convolutions.arrays import order_sums
from featlift.signals.families.convolutions.banks import ORDERS, TAPS, VALUE
from featlift.signals.families.convolutions.words import quarter_words, shape_words


def rounded(values: Any, digits: int) -> np.ndarray:
    """To so many significant digits, exactly as they are printed."""
    return np.vectorize(lambda value: float(f"{value:.{digits}g}"), otypes=[float])(values)


def responses_of(traces: np.ndarray, order: int, scale: int, width: int, taps: tuple[int, ...]) -> np.ndarray:
    """The (n, time) responses of (n, time) traces to a shape of an odd number of taps."""
    length, sums = traces.shape[1], order_sums(traces, order)
    width, reach = min(width, length), len(taps) // 2 * scale
    starts = (np.arange(-reach, length + reach) - width // 2).clip(0, length - width)
    means = (sums[:, width:] - sums[:, :-width])[:, starts]
    responses = np.zeros(traces.shape)
    for place, tap in enumerate(taps):
        if tap:
            responses += tap / width * means[:, place * scale : place * scale + length]
    return responses


@dataclass(frozen=True)
class Probe:
    """With no `threshold`, the feature is the peak. It is taken from `first` up to `stop`.

    Those count samples or, `by_quarters`, quarters of the signal. The feature is in the user's unit:
    a sample was `centre + unit * encoded`. A response within `tie` standard deviations of the channel, for
    each tap, is its threshold but for rounding, and so is not above it.
    """

    channel: int
    order: int
    scale: int
    width: int
    taps: tuple[int, ...]
    first: int
    stop: int
    by_quarters: bool
    centre: float
    unit: float
    threshold: float | None = None
    tie: float = 2e-6

    def interval(self, length: int) -> slice:
        if not self.by_quarters:
            return slice(self.first, self.stop)
        first = self.first * length // 4
        return slice(first, max(first + 1, self.stop * length // 4))

    def responses(self, signals: np.ndarray) -> np.ndarray:
        """(n, samples of the interval), for signals with no padding."""
        encoded = responses_of(signals[:, self.channel], self.order, self.scale, self.width, self.taps)
        return self.in_own_unit(encoded[:, self.interval(signals.shape[2])])

    def in_own_unit(self, response: Any) -> Any:
        return response * self.unit + (self.centre * sum(self.taps) if self.order == VALUE else 0)

    def _above(self, responses: np.ndarray) -> np.ndarray:
        assert self.threshold is not None
        return responses > self.threshold + self.tie * self.unit * sum(map(abs, self.taps))

    def values(self, signals: np.ndarray) -> np.ndarray:
        responses = self.responses(signals)
        return responses.max(axis=1) if self.threshold is None else self._above(responses).mean(axis=1)

    def parts(self, signals: np.ndarray, mean: float) -> np.ndarray:
        """(n, time) parts of `values - mean`, at the samples on which the shape was centred."""
        responses, parts = self.responses(signals), np.zeros(signals[:, 0].shape)
        if self.threshold is None:
            is_peak = responses == responses.max(axis=1, keepdims=True)
            inside = is_peak * (responses - mean) / is_peak.sum(axis=1, keepdims=True)
        else:
            inside = (self._above(responses) - mean) / responses.shape[1]
        parts[:, self.interval(signals.shape[2])] = inside
        return parts

    def words(self, encoder: SignalEncoder) -> str:
        layout = encoder.layout
        place = (
            quarter_words(self.first, self.stop)
            if self.by_quarters
            else layout.span(self.first, self.stop - 1)
        )
        shape = shape_words(self.taps, self.order, layout.duration(self.scale))
        shape += f", smoothed over {layout.duration(self.width)}" if self.width > 1 else ""
        if self.threshold is not None:
            what = f"share of {layout.extent_noun} above {self.threshold:.15g} of {shape}"
        else:
            what = shape if self.stop - self.first == 1 and not self.by_quarters else f"peak of {shape}"
        return f"{encoder.channel_words(np.eye(1, layout.n_channels, self.channel)[0])}{place}: {what}"

    def is_valid(self, encoder: SignalEncoder) -> bool:
        length = encoder.layout.n_times
        numbers = self.channel, self.order, self.scale, self.width, self.first, self.stop, *self.taps
        return (
            all(type(number) is int for number in numbers)
            and 0 <= self.channel < encoder.layout.n_channels
            and self.order in range(ORDERS)
            and 1 <= self.width <= self.scale <= length
            and len(self.taps) in range(1, TAPS + 1, 2)
            and any(self.taps)
            and self.by_quarters == encoder.any_length
            and 0 <= self.first < self.stop <= (4 if self.by_quarters else length)
        )
