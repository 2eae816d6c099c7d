"""Share the score of pooled features among positions, and then among samples and channels."""

from __future__ import annotations

import numpy as np

from featlift.signals.families.convolutions.arrays import events, interval_means, interval_slices
from featlift.signals.families.convolutions.banks import LOSSES, PEAK, SHAPES, SHARE, TAPS, WINS, steps_of

# A flat stretch still takes a little, so that no share has nowhere to go.
_LEAST_ACTIVITY = 0.01


def position_shares(
    responses: np.ndarray, thresholds: np.ndarray, means: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(n, positions, outputs) parts of one bank's `(features - means) @ weights`.

    `means` is (intervals, statistics, shapes), and `weights` has the outputs as a last axis.
    """
    count, positions, _ = responses.shape
    shares, averages = np.zeros((count, positions, weights.shape[-1])), interval_means(positions)
    for statistic, happened in zip((SHARE, WINS, LOSSES), events(responses, thresholds), strict=True):
        usual, slopes = means[:, statistic], np.ones((1, *means[:, statistic].shape), np.float32)
        if statistic != SHARE:  # sqrt(m) - u = (m - u^2) / (sqrt(m) + u), which is linear in the events.
            slopes, usual = 1 / np.maximum(np.sqrt(averages @ happened) + usual, 1e-12), usual**2
        for interval, part in enumerate(interval_slices(positions)):
            gains = slopes[:, interval, :, None] * weights[interval, statistic]
            shares[:, part] += averages[interval, part, None] * (
                happened[:, part] @ gains - usual[None, interval] @ gains
            )
    rows, shapes, by_time = np.arange(count)[:, None], np.arange(SHAPES), np.ascontiguousarray(responses.mT)
    for interval, part in enumerate(interval_slices(positions)):
        at, peaks = (rows, by_time[..., part].argmax(axis=2), shapes), np.zeros_like(responses[:, part])
        peaks[at] = responses[:, part][at] - means[interval, PEAK]
        shares[:, part] += peaks @ weights[interval, PEAK]
    return shares


def onto_samples(shares: np.ndarray, signals: np.ndarray, scale: int) -> np.ndarray:
    """The (n, channels, time, outputs) values of a bank's `position_shares`."""
    length, step = signals.shape[2], steps_of(scale)
    centred = np.zeros((len(signals), shares.shape[2], length))
    centred[..., np.minimum(np.arange(0, length, step) + step // 2, length - 1)] = shares.mT
    return under_shapes(centred, signals, scale, TAPS // 2 * scale)


def under_shapes(shares: np.ndarray, signals: np.ndarray, scale: int, reach: int) -> np.ndarray:
    """Give (n, outputs, time) shares to the samples and channels within reach, by how each stands out."""
    activity = (_local_means(signals, scale // 2) - _local_means(signals, (TAPS - 1) * scale)) ** 2
    activity += _LEAST_ACTIVITY * activity.mean(axis=(1, 2), keepdims=True) + 1e-30
    rates = _local_sums(shares / _local_sums(activity.sum(axis=1, keepdims=True), reach), reach)
    return activity[..., None] * rates.mT[:, None]


def _local_sums(values: np.ndarray, reach: int) -> np.ndarray:
    length = values.shape[-1]
    sums, places = np.zeros((*values.shape[:-1], length + 1)), np.arange(length)
    np.cumsum(values, axis=-1, dtype=np.float64, out=sums[..., 1:])
    return sums[..., np.minimum(places + reach + 1, length)] - sums[..., np.maximum(places - reach, 0)]


def _local_means(values: np.ndarray, reach: int) -> np.ndarray:
    return _local_sums(values, reach) / _local_sums(np.ones(values.shape[-1]), reach)
