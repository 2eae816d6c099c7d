"""Common spatial patterns (Koles et al. 1990), for a number as in SPoC (Dähne et al. 2014).

They are the sources whose power in a band goes most with the target: the eigenvectors of the whitened
covariance, with each signal weighted by its target's deviation from the mean.
"""

from typing import NamedTuple

import numpy as np

from featlift.signals.families.rhythms.screen import MOST_COMPONENTS, ZONE, BandScreen, softened
from featlift.signals.spatial import covariance_of, patterns_of, unit_patterns, whitening_of

# Of a source's mean power. It keeps the logarithm of a narrow band from following its near zeros.
FLOOR = 0.3


class Sources(NamedTuple):
    """Some sources for each of several contrasts, the strongest first.

    `filters`, which give a mean power of 1, and `patterns` are (contrasts, sources, channels).
    `strengths` are (contrasts, sources), and `logs`, the signals' features, (contrasts, sources, signals).
    """

    filters: np.ndarray
    patterns: np.ndarray
    strengths: np.ndarray
    logs: np.ndarray


def common_patterns(screen: BandScreen, first: int, stop: int, contrasts: np.ndarray, count: int) -> Sources:
    """For (contrasts, signals) weights, which add up to zero."""
    waves = screen.waves
    band, margin = waves[first:stop].transpose(1, 0, 2), max(0, ZONE - (stop - first)) // 2
    around = covariance_of(waves[max(1, first - margin) : stop + margin])
    whitening = whitening_of(around, MOST_COMPONENTS)
    white, size = band @ whitening.astype(np.float32), whitening.shape[1]
    matrices = (white.mT @ white).reshape(len(band), -1)
    traces = matrices[:, :: size + 1].sum(axis=1)
    weights = contrasts * softened(traces / (traces.mean() or 1))
    strengths, axes = np.linalg.eigh((weights.astype(np.float32) @ matrices).reshape(-1, size, size))
    leading = np.argsort(-np.abs(strengths), axis=1, kind="stable")[:, :count]
    axes = np.take_along_axis(axes.mT, leading[..., None], 1)
    squares = (axes[..., None] * axes[..., None, :]).reshape(leading.size, -1) / band.shape[1]
    powers = (squares @ matrices.T).clip(0).reshape(*leading.shape, -1)
    usual = powers.mean(axis=2, keepdims=True) + 1e-20
    filters = axes @ whitening.T / np.sqrt(usual)
    logs = np.log1p(powers / (usual * FLOOR))
    patterns = unit_patterns(patterns_of(filters, around, screen.scales))
    return Sources(filters, patterns, np.take_along_axis(strengths, leading, 1), logs)
