"""The conditions' averages and their difference, with standard errors."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from featlift.study.inference.population import mean_and_error
from featlift.study.inference.scan import Scan

LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class Wave:
    """(channels, time) values with their standard errors, and the errors' degrees of freedom."""

    values: np.ndarray
    errors: np.ndarray
    freedom: np.ndarray

    def band(self, channel: int) -> tuple[np.ndarray, np.ndarray]:
        """The confidence interval of each sample by itself."""
        margins = self.errors[channel] * stats.t.ppf((1 + LEVEL) / 2, self.freedom[channel])
        return self.values[channel] - margins, self.values[channel] + margins


@dataclass(frozen=True, eq=False)
class Waves:
    """`ranking` lists the tested channels, from the one where the conditions differ most clearly."""

    averages: tuple[Wave, Wave]
    difference: Wave
    ranking: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, scan: Scan) -> Waves:
        """The averages are adjusted for blocks and trends as their difference is."""
        cohort, contrast, samples = scan.cohort, scan.cohort.contrast, slice(scan.windows.length)
        differences, variances = scan.differences[:, samples], scan.variances[:, samples]
        weights = 1 / np.bincount(cohort.units)[cohort.units] / len(contrast)
        overall = np.full(differences.shape, np.nan)
        for channel in np.flatnonzero(cohort.channels):
            overall[channel] = weights @ values[cohort.rows, channel]
        counts, freedoms = contrast.members.sum(axis=0), contrast.freedom @ contrast.members
        first, second = (
            Wave(
                overall + (code - contrast.codes.mean()) * differences,
                np.sqrt(scan.inflation * variances[..., code] / counts[code]),
                np.broadcast_to(freedoms[code], overall.shape),
            )
            for code in (0, 1)
        )
        parts = variances * (contrast.weights**2 @ contrast.members) + 1e-300
        satterthwaite = 1 / ((parts / parts.sum(axis=-1, keepdims=True)) ** 2 @ (1 / freedoms))
        ranking = np.argsort(-scan.statistics.max(axis=1), kind="stable")[: cohort.channels.sum()]
        return cls(
            (first, second), Wave(differences, scan.standard_errors[:, samples], satterthwaite), ranking
        )

    @classmethod
    def averaged(cls, subjects: list[Waves]) -> Waves:
        """The grand average, in which each subject counts once and the errors are between subjects."""
        first, second = (_mean([one.averages[code] for one in subjects]) for code in (0, 1))
        difference = _mean([one.difference for one in subjects])
        tested = np.flatnonzero(np.isfinite(difference.values[:, 0]))
        noise = np.nan_to_num(difference.errors[tested].mean(axis=1), nan=np.inf) + 1e-300
        clarity = np.abs(difference.values[tested]).max(axis=1) / noise
        return cls((first, second), difference, tested[np.argsort(-clarity, kind="stable")])


def _mean(waves: list[Wave]) -> Wave:
    means, errors, counts = mean_and_error(np.array([wave.values for wave in waves]))
    return Wave(means, errors, counts - 1)
