"""A band of frequencies with its spatial filters, and the logarithm of their power and coupling in it."""

from dataclasses import dataclass

import numpy as np

from featlift.signals.frequencies import Frequencies, frequencies_of


@dataclass(frozen=True, eq=False)
class Band:
    """The cosines from `first` up to `stop` of a signal of `length` samples, and the like of any other.

    `filters` and their `patterns` are (sources, channels). A source's feature is log(1 + power / floor).
    If the band `is_coupled`, the features are the upper triangle of that function of the sources' covariance
    matrix, which is its place in the tangent space (Barachant et al. 2012).
    """

    first: int
    stop: int
    length: int
    filters: np.ndarray
    patterns: np.ndarray
    floor: float
    is_coupled: bool = False

    @property
    def frequencies(self) -> Frequencies:
        return frequencies_of(self.first, self.stop, self.length)

    @property
    def pairs(self) -> tuple[np.ndarray, ...]:
        """The two sources of each feature."""
        count = len(self.filters)
        return np.triu_indices(count) if self.is_coupled else (np.arange(count),) * 2

    def places(self, length: int) -> slice:
        """The band's cosines in a signal of that length. The first, which is the mean, is never one."""
        stop = max(1, self.stop * length // self.length)
        return slice(max(1, min(self.first * length // self.length, stop - 1)), stop)

    def sources(self, waves: np.ndarray) -> np.ndarray:
        """(n, sources, cosines of the band), from all (n, channels, cosines) of signals."""
        return self.filters @ waves[..., self.places(waves.shape[2])]

    def logs(self, powers: np.ndarray) -> np.ndarray:
        return np.log1p(powers.clip(0) / self.floor)

    def features(self, sources: np.ndarray) -> np.ndarray:
        if not self.is_coupled:
            return self.logs(np.einsum("nsf,nsf->ns", sources, sources) / max(1, sources.shape[2]))
        (powers, axes), (rows, columns) = principal_powers(sources), self.pairs
        return ((axes * self.logs(powers)[:, None]) @ axes.mT)[:, rows, columns] * self.pair_factors

    @property
    def pair_factors(self) -> np.ndarray:
        """A coupling stands for two entries of the matrix, so this keeps the matrices' distances."""
        return np.where(np.equal(*self.pairs), 1, np.sqrt(2))

    def is_valid(self, n_channels: int) -> bool:
        return (
            all(type(number) is int for number in (self.first, self.stop, self.length))
            and 0 < self.first < self.stop <= self.length
            and self.filters.shape == self.patterns.shape == (len(self.filters), n_channels)
            and len(self.filters) > 0
            and self.floor > 0
        )


def principal_powers(sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and eigenvectors of each signal's covariance matrix."""
    return np.linalg.eigh(sources @ sources.mT / max(1, sources.shape[2]))
