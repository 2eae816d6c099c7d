"""Pooled features in words, and as curves."""

from collections.abc import Sequence

import numpy as np

from featlift.signals.encoder import SignalEncoder
from featlift.signals.families.convolutions.arrays import interval_slices
from featlift.signals.families.convolutions.banks import INTERVALS, SLOPE, steps_of

SHAPE_NOTE = "Shape [a b c] by d, at t, is a x(t - d) + b x(t) + c x(t + d); longer ones likewise."


def interval_samples(length: int, scale: int, interval: int) -> tuple[int, int]:
    """The first and last sample at which a shape is centred."""
    step = steps_of(scale)
    positions = interval_slices(-(-length // step))[interval]
    return positions.start * step, min(positions.stop * step, length) - 1


def quarter_words(first: int, stop: int) -> str:
    return f"{25 * first}% to {25 * stop}% of the signal"


def interval_words(encoder: SignalEncoder, scale: int, interval: int) -> str:
    if encoder.any_length:
        return quarter_words(*INTERVALS[interval])
    return encoder.layout.span(*interval_samples(encoder.layout.n_times, scale, interval))


def trimmed(taps: Sequence[int]) -> Sequence[int]:
    """Without equally many zeros at both ends, so that the middle stays the middle."""
    while len(taps) > 1 and taps[0] == taps[-1] == 0:
        taps = taps[1:-1]
    return taps


def shape_words(taps: Sequence[int], order: int, spacing: str) -> str:
    """Such as `slope shape [1 -2 1] by 8 ms`."""
    taps = trimmed(taps)
    words = f"{'slope ' if order == SLOPE else ''}shape [{' '.join(map(str, taps))}]"
    return f"{words} by {spacing}" if len(taps) > 1 else words


def shape_curve(taps: np.ndarray, order: int, scale: int) -> np.ndarray:
    """A stretch of signal to which the shape responds strongly, centred and at most 1 in size."""
    curve = np.interp(np.arange((len(taps) - 1) * scale + 1), np.arange(len(taps)) * scale, taps)
    if order == SLOPE:
        curve = np.append(0, curve.cumsum())
        curve -= curve.mean()
    return curve / np.abs(curve).max()
