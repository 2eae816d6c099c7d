"""Pass the shares of positions on to samples and channels."""

import numpy as np

from featlift.signals.families.convolutions.banks import TAPS, steps_of

# A flat stretch still takes a little, so that no share has nowhere to go.
_LEAST_ACTIVITY = 0.01


def onto_samples(shares: np.ndarray, signals: np.ndarray, scale: int) -> np.ndarray:
    """The (n, channels, time, outputs) values of a bank's `position_shares`."""
    length, step = signals.shape[2], steps_of(scale)
    centred = np.zeros((len(signals), shares.shape[1], length))
    centred[..., np.minimum(np.arange(0, length, step) + step // 2, length - 1)] = shares
    return under_shapes(centred, signals, scale, TAPS // 2 * scale)


def under_shapes(shares: np.ndarray, signals: np.ndarray, scale: int, reach: int) -> np.ndarray:
    """Give (n, outputs, time) shares to the samples and channels within reach, by how each stands out."""
    activity = (_local_means(signals, scale // 2) - _local_means(signals, (TAPS - 1) * scale)) ** 2
    activity += _LEAST_ACTIVITY * activity.mean(axis=(1, 2), keepdims=True) + 1e-30
    rates = _local_sums(shares / _local_sums(activity.sum(axis=1, keepdims=True), reach), reach)
    return activity[..., None] * rates.mT[:, None]


def _local_sums(values: np.ndarray, reach: int) -> np.ndarray:
    from scipy.ndimage import uniform_filter1d

    size = 2 * min(reach, values.shape[-1]) + 1
    return size * uniform_filter1d(values, size, output=np.float64, mode="constant")


def _local_means(values: np.ndarray, reach: int) -> np.ndarray:
    return _local_sums(values, reach) / _local_sums(np.ones(values.shape[-1]), reach)
