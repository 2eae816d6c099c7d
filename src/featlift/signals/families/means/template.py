"""The matched filter for an evoked response, in noise that is taken to be stationary.

Such noise is nearly uncorrelated between cosines, so it can be whitened frequency by frequency, in all its
spatial dimensions (as block-Toeplitz LDA does; Sosulski and Tangermann 2022). The whitened response is then
denoised by Wiener gains over sources (as in xDAWN; Rivet et al. 2009), frequencies and times.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from featlift.signals.families.means.block import MeanBlock, window_means, window_width
from featlift.signals.families.rhythms.screen import softened
from featlift.signals.frequencies import cosines, from_cosines
from featlift.signals.spatial import whitening_of
from featlift.signals.training import SignalTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack


@dataclass(frozen=True, kw_only=True)
class EvokedTemplate(Family):
    """The gains learn from the labels, so the filter is made again without each fold.

    Attributes
    ----------
    zone : int
        The most cosines that share a spatial whitening.
    zone_prior : float
        In samples for each channel: how firmly a zone's covariance is drawn towards that of all.
    floor : float
        Of the usual power. What a filter has removed before, such as high frequencies, is not blown up again.
    frequency_reach, time_reach : float
        How far the gains are smoothed: in cosines, and as a share of the signal.
    least_gain : float
        Of the largest.
    """

    most_windows: int = 128
    most_windows_in_all: int = 2**14
    most_components: int = 128
    zone: int = 8
    zone_prior: float = 10.0
    floor: float = 0.3
    frequency_reach: float = 6.0
    time_reach: float = 0.04
    least_gain: float = 0.02

    def supports(self, training: SignalTraining) -> bool:
        return training.has_bands and training.inputs.shape[1] > 1  # On one, window means do as well.

    def fit(self, training: SignalTraining, stack: Stack) -> list[Candidate]:
        signals = training.inputs[: training.n_scored]
        width = window_width(signals, self.most_windows, self.most_windows_in_all)
        windows = window_means(signals, width, np.float32)
        average = windows.mean(axis=0)
        waves = np.ascontiguousarray(cosines(windows - average).transpose(2, 0, 1))
        whitening = self._whitening(waves)
        white = waves @ whitening
        trust = _trust(white)
        responses, noise = _responses(white, trust, training)
        filters = np.array([self._filter(response, noise) for response in responses], np.float32)
        flat = filters.transpose(2, 3, 0, 1).reshape(*white.shape[::2], -1)
        scores = (white @ flat).sum(axis=0).reshape(len(signals), *filters.shape[:2])
        held_out = scores[np.arange(len(signals)), training.folds]
        weights = from_cosines(np.einsum("fcs,kfs->kcf", whitening, filters[-1]).astype(np.float64))
        block = MeanBlock.of_filter(weights, windows, width)
        mean = training.scored.mean(training.scored.values)
        bias = mean - average.ravel() @ block.weights
        return [Candidate((block,), bias, training.excused(mean + held_out))]

    def _whitening(self, waves: np.ndarray) -> np.ndarray:
        """(cosines, channels, components), for (cosines, signals, channels) waves."""
        powers = np.einsum("fnc,fnc->f", waves, waves) / waves[0].size
        scales = (powers + self.floor * np.median(powers[: len(powers) // 4 + 1]) + 1e-30) ** -0.5
        scaled = waves * scales[:, None, None]
        scaled *= np.sqrt(_trust(scaled))[:, None]
        products = (scaled.mT @ scaled).astype(np.float64) / waves.shape[1]
        overall = whitening_of(products.mean(axis=0), self.most_components)
        # Zones start narrow, since the slowest waves differ most from one to the next.
        starts = np.union1d([0, 2, 4], np.arange(self.zone, len(waves), self.zone))
        starts = starts[starts < len(waves)]
        sizes, identity = np.diff(starts, append=len(waves))[:, None, None], np.eye(overall.shape[1])
        zones = overall.T @ (np.add.reduceat(products, starts) / sizes) @ overall
        prior = self.zone_prior * len(identity)
        pull, usual = prior / (prior + waves.shape[1] * sizes), np.einsum("zcc->z", zones) / len(identity)
        zones = (1 - pull) * zones + (pull * usual[:, None, None] + self.floor) * identity
        by_zone = (overall @ whitening_of(zones)).astype(np.float32)
        return np.repeat(by_zone, sizes.ravel(), axis=0) * scales[:, None, None]

    def _filter(self, response: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """From an (outputs, cosines, components) response, and the variance of its noise at each cosine."""
        count = len(noise)
        by_frequency, by_time = 1 / (1 + (4 * np.arange(count) / count) ** 2), np.ones(count)
        for _ in range(2):
            axes, by_source = self._sources(response, noise, by_frequency, by_time)
            sources, shares = response @ axes, by_source / by_source.sum()
            excess = self._excess((sources**2).mean(axis=0) @ shares - noise, self.frequency_reach)
            by_frequency = excess / (excess + 1)
            waveforms = from_cosines(sources * np.sqrt(by_frequency)[:, None], axis=1)
            level = (by_frequency * noise).mean() + 1e-30
            excess = self._excess((waveforms**2).mean(axis=0) @ shares / level - 1, self.time_reach * count)
            by_time = excess / excess.max()
        ratios = excess[:, None] * by_source
        denoised = cosines(waveforms * ratios / (1 + ratios), axis=1) * np.sqrt(by_frequency)[:, None]
        return denoised @ axes.T / (np.linalg.norm(denoised) or 1)

    def _sources(
        self, response: np.ndarray, noise: np.ndarray, by_frequency: np.ndarray, by_time: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Spatial axes, and how far each stands above what noise would give (Marchenko and Pastur 1967)."""
        waveforms = from_cosines(response * np.sqrt(by_frequency)[:, None], axis=1)
        waveforms = waveforms * np.sqrt(by_time)[:, None]
        rows = waveforms.reshape(-1, waveforms.shape[2])
        level = (by_frequency * noise).mean() * by_time.sum() * len(response) + 1e-30
        powers, axes = np.linalg.eigh(rows.T @ rows / level)
        samples = len(response) * _effective(by_frequency) * _effective(by_time) / len(noise)
        edge = 1 + 2 * np.sqrt(len(powers) / samples)
        excess = (powers - edge).clip(0) + self.least_gain * powers[-1] + 1e-30
        return axes, excess / excess.max()

    def _excess(self, powers: np.ndarray, reach: float) -> np.ndarray:
        smooth = gaussian_filter1d(powers, reach)
        return smooth.clip(0) + self.least_gain * max(smooth.max(), 1e-3)


def _effective(gains: np.ndarray) -> float:
    return gains.sum() ** 2 / (gains**2).sum()


def _trust(waves: np.ndarray) -> np.ndarray:
    """A weight for each signal, with a mean of 1."""
    powers = np.einsum("fnc,fnc->n", waves, waves)
    weights = softened(powers / (np.median(powers) or 1))
    return weights / weights.mean()


def _responses(
    white: np.ndarray, trust: np.ndarray, training: SignalTraining
) -> tuple[np.ndarray, np.ndarray]:
    """(folds + 1, outputs, cosines, components) covariances with the target, in units of their noise."""
    weights, values = training.fold_weights * trust, training.scored.values
    means = weights @ values / weights.sum(axis=1, keepdims=True)
    contrasts = (values.T - means[..., None]) * weights[:, None]
    contrasts /= np.sqrt((contrasts**2 / trust).sum(axis=2, keepdims=True)) + 1e-30
    responses = contrasts.reshape(-1, len(trust)).astype(np.float32) @ white
    noise = np.einsum("fnc,fnc->fn", white, white) @ trust / white[0].size
    return responses.transpose(1, 0, 2).reshape(*contrasts.shape[:2], len(white), -1), noise
