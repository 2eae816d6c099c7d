"""Power and coupling of channels in one octave: the logarithm of their covariance matrix.

A linear model on it learns spatial filters and weighs their log power, which is how rhythms in EEG are
told apart (the tangent space of Barachant et al., 2012).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.signals.block import SignalBlock
from featlift.signals.encoder import SignalEncoder, equal_lengths

# Added to each eigenvalue, whose mean is near 1, so that a quiet direction has a finite logarithm.
_FLOOR = 0.05
_SILENCE = 1e-9
_MOST_COMPONENTS, _SHRINKAGE = 32, 1e-3
_VALUES_PER_BATCH = 2**20


def band_of(length: int, octave: int) -> slice:
    """The cosines of an octave. Octave 0 ends at half the sampling rate."""
    return slice(max(1, length >> octave + 1), max(1, length >> octave))


def cosines(signals: np.ndarray) -> np.ndarray:
    """Unlike Fourier's waves, they see no jump from the end of a drifting signal to its start."""
    from scipy.fft import dct

    return dct(signals, norm="ortho")


def covariances(band: np.ndarray) -> np.ndarray:
    band = band.astype(np.float64)
    return band @ band.mT / max(1, band.shape[2])


def summed_covariance(traces: np.ndarray) -> np.ndarray:
    """`covariances(traces).sum(axis=0)`, without a matrix for each signal."""
    rows = np.moveaxis(traces, 1, 0).astype(np.float64, order="C").reshape(traces.shape[1], -1)
    return rows @ rows.T / max(1, traces.shape[2])


def whitening_of(covariance: np.ndarray) -> np.ndarray:
    """Filters that each stay near one channel or, for many channels, the leading components."""
    powers, axes = np.linalg.eigh(covariance)
    filters = (axes / np.sqrt(powers.clip(0) + _SHRINKAGE * (powers.mean() or 1))).T
    return axes @ filters if len(powers) <= _MOST_COMPONENTS else filters[: -_MOST_COMPONENTS - 1 : -1]


def log_entries(matrices: np.ndarray) -> np.ndarray:
    """The upper triangle of each matrix's logarithm, scaled so that it keeps the matrices' distances."""
    powers, axes = np.linalg.eigh(matrices)
    rows, columns = np.triu_indices(matrices.shape[1])
    return ((axes * _logs(powers)[:, None]) @ axes.mT)[:, rows, columns] * np.where(
        rows == columns, 1, np.sqrt(2)
    )


def _logs(powers: np.ndarray) -> np.ndarray:
    return np.log1p(powers.clip(0) / _FLOOR)


@dataclass(frozen=True, eq=False)
class CovarianceBlock(SignalBlock):
    """`spatial`, (filters, channels), whitens the octave's mean covariance in training."""

    family = "band covariances"

    octave: int
    spatial: np.ndarray

    def _band(self, signals: np.ndarray) -> np.ndarray:
        return self.spatial @ cosines(signals)[..., band_of(signals.shape[2], self.octave)]

    def features(self, inputs: np.ndarray) -> np.ndarray:
        features = np.empty((len(inputs), len(self.weights)))
        for rows, batch in equal_lengths(inputs, _VALUES_PER_BATCH // inputs.shape[1]):
            features[rows] = log_entries(covariances(self._band(batch)))
        return features

    def shares(self, signals: np.ndarray) -> np.ndarray:
        """The score is a quadratic form in the band-passed signal, whose matrix depends on the covariance."""
        from scipy.fft import idct

        passed, band = np.zeros(signals.shape), band_of(signals.shape[2], self.octave)
        passed[..., band] = cosines(signals)[..., band]
        powers, axes = np.linalg.eigh(covariances(self.spatial @ passed[..., band]))
        passed, filters = idct(passed, norm="ortho"), axes.mT @ self.spatial
        rows, columns = np.triu_indices(len(self.spatial))
        pairs = axes[:, rows] * axes[:, columns] * np.where(rows == columns, 1, np.sqrt(2))[:, None]
        # Against the usual power, a direction counts only as far as it is louder or quieter.
        usual = np.where(rows == columns, self.means[rows == columns].mean(), 0)
        parts = (pairs.mT @ self.weights) * (_logs(powers) - usual[0])[..., None]
        is_silent = powers <= _SILENCE * (1 + powers[:, -1:])
        gains = parts / np.where(is_silent, np.inf, powers)[..., None]
        forms = np.einsum("nfc,nfk->nkcf", filters, gains / max(1, band.stop - band.start))
        values = np.moveaxis(forms @ (filters @ passed)[:, None] * passed[:, None], 1, -1)
        # Silence has no place in time, so its part goes to all samples of the channels that its filter reads.
        reading = is_silent[..., None] * filters**2 / (filters**2).sum(axis=2, keepdims=True)
        values += (reading.mT @ parts)[:, :, None] / signals.shape[2]
        return values + (usual - self.means) @ self.weights / signals[0].size

    def feature_names(self, encoder: SignalEncoder) -> list[str]:
        periods = " to ".join(encoder.layout.duration(samples << self.octave) for samples in (2, 4))
        names = [
            encoder.channel_words(mix * (abs(mix) > abs(mix).max() / 2)).removesuffix(", ")
            for mix in self.spatial
        ]
        return [
            (f"{names[row]}: log power" if row == column else f"{names[row]} with {names[column]}: coupling")
            + f" at periods of {periods}"
            for row, column in zip(*np.triu_indices(len(names)), strict=True)
        ]

    def check(self, encoder: SignalEncoder) -> None:
        fits = type(self.octave) is int and 0 <= self.octave < encoder.layout.n_times.bit_length()
        require(
            fits and self.spatial.shape[1:] == (encoder.layout.n_channels,),
            "its bands do not fit its signals",
        )
        self._require_count(len(self.spatial) * (len(self.spatial) + 1) // 2)
