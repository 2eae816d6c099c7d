"""Fit the window means and the band covariances, which are plain ridges."""

from __future__ import annotations

import numpy as np
from scipy.fft import idct

from featlift.linear.ridge import fit_ridge
from featlift.linear.targets import Targets
from featlift.model.model import Candidate
from featlift.parallel import thread_map
from featlift.signals.block import moments
from featlift.signals.encoder import equal_lengths
from featlift.signals.families.means.block import WindowBlock, window_means
from featlift.signals.families.rhythms.covariance import (
    CovarianceBlock,
    band_of,
    cosines,
    covariances,
    log_entries,
    summed_covariance,
    whitening_of,
)
from featlift.signals.judging import Judge

_MOST_WINDOWS, _MOST_WINDOWS_IN_ALL = 512, 2048
# Smooth signals, such as spectra, differ in directions that hold a millionth of their variance.
_WINDOW_PENALTIES = np.logspace(-6, 2.5, 12)

_MOST_OCTAVES, _LEAST_COSINES = 7, 6
_VALUES_PER_BATCH = 2**20


def fit_windows(signals: np.ndarray, targets: Targets) -> list[Candidate]:
    _, channels, length = signals.shape
    width = min(length, -(-length // min(_MOST_WINDOWS, max(1, _MOST_WINDOWS_IN_ALL // channels))))
    windows = window_means(signals, width, length // width)
    waves = cosines(windows).reshape(len(signals), -1)
    # A ridge on the windows and on their slopes, each as large as the other, is one on scaled cosines.
    sharpness = np.tile(np.sin(np.pi / 2 * np.arange(length // width) / (length // width)) ** 2, channels)
    variances = waves.var(axis=0)
    gains = np.sqrt(1 + sharpness * variances.sum() / (variances @ sharpness + 1e-9 * variances.sum() or 1))
    ridge = fit_ridge(waves * gains, targets, _WINDOW_PENALTIES, Judge.of(targets))
    weights = idct((ridge.weights.T * gains).reshape(-1, *windows.shape[1:]), norm="ortho")
    means, spreads = moments(windows.reshape(len(signals), -1))
    block = WindowBlock(
        weights.reshape(len(weights), -1).T, means, spreads, width, means.reshape(channels, -1)
    )
    return [Candidate((block,), ridge.bias, ridge.held_out)]


def fit_covariances(signals: np.ndarray, targets: Targets, length: int) -> list[Candidate]:
    """One candidate for each octave, since most octaves hold only noise."""
    octaves = [octave for octave in range(_MOST_OCTAVES) if length >> octave + 1 >= _LEAST_COSINES]
    batches = [
        (rows, cosines(batch))
        for rows, batch in equal_lengths(signals, _VALUES_PER_BATCH // signals.shape[1])
    ]

    def fit(octave: int) -> Candidate:
        bands = [(rows, waves[..., band_of(waves.shape[2], octave)]) for rows, waves in batches]
        total = np.sum([summed_covariance(band) for _, band in bands], axis=0)
        spatial = whitening_of(total / len(signals))
        features = np.empty((len(signals), len(spatial) * (len(spatial) + 1) // 2))
        for rows, band in bands:
            features[rows] = log_entries(covariances(spatial @ band))
        ridge = fit_ridge(features, targets, judge=Judge.of(targets))
        return Candidate(
            (CovarianceBlock(ridge.weights, *moments(features), octave, spatial),), ridge.bias, ridge.held_out
        )

    return thread_map(fit, octaves)
