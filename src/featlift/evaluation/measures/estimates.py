"""Measures with 95% intervals, by the infinitesimal jackknife (Jaeckel 1972).

Each measure is a mean over cases, or acts like one, so its variance is the sum of the squared influences of
the cases (for the AUC, DeLong's). The influences of a unit are added up first, as its cases are not
independent. The intervals cover the luck of the cases scored, not that of the cases trained on.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from featlift.losses.targets import Targets

_ROUNDING = 1e-20


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. Whatever the cases leave undefined is NaN."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    def __str__(self) -> str:
        if np.isnan(self.value):
            return "-"
        value, low, high = self.figures
        return value if low == high else f"{value} ({low} to {high})"

    @property
    def figures(self) -> list[str]:
        """The value and its ends, with three decimals near 1 and three or more digits elsewhere."""
        size = max(abs(self.value), min(self.high - self.low, 1))
        power = int(np.floor(np.log10(size))) if 1e-12 < size < np.inf else 0
        decimals = 3 if 0.03 <= size < 10 or not power else max(0, 2 - power)
        return [f"{number:z,.{decimals}f}" for number in (self.value, self.low, self.high)]

    @classmethod
    def exactly(cls, value: float) -> Estimate:
        return cls(float(value), float(value), float(value))

    def complement(self) -> Estimate:
        return Estimate(1 - self.value, 1 - self.high, 1 - self.low)


@dataclass(frozen=True)
class Mean:
    """A value, how much each case moves it, and which cases it rests on."""

    value: float
    influences: np.ndarray
    counted: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> Mean:
        shares = weights / (weights.sum() or np.nan)
        value = float(shares @ values)
        return cls(value, shares * (values - value), weights > 0)

    @classmethod
    def average(cls, means: list[Mean]) -> Mean:
        influences = sum((mean.influences for mean in means[1:]), means[0].influences) / len(means)
        counted = np.logical_or.reduce([mean.counted for mean in means])
        return cls(sum(mean.value for mean in means) / len(means), influences, counted)

    def __sub__(self, other: Mean) -> Mean:
        return Mean(self.value - other.value, self.influences - other.influences, self.counted)

    def __truediv__(self, other: Mean) -> Mean:
        divisor = other.value or np.nan
        ratio = self.value / divisor
        return Mean(ratio, (self.influences - ratio * other.influences) / divisor, self.counted)


@dataclass(frozen=True, eq=False)
class Scored:
    """The cases that were scored. Those of one of the `units` are a group, or copies of one another."""

    targets: Targets
    units: np.ndarray

    def __len__(self) -> int:
        return len(self.units)

    def __getitem__(self, rows: np.ndarray) -> Scored:
        return Scored(self.targets[rows], self.units[rows])

    @property
    def weights(self) -> np.ndarray:
        return self.targets.weights

    @cached_property
    def truth(self) -> np.ndarray:
        """Each case's class number, its target, or whether it had the event."""
        return self.targets.labels

    def mean(self, values: np.ndarray, among: np.ndarray | bool = True) -> Mean:
        return Mean.of(values, self.weights * among)

    def count_units(self, among: np.ndarray | slice = slice(None)) -> int:
        return int(np.count_nonzero(np.bincount(self.units[among])))

    def signed(self, mean: Mean) -> Estimate:
        """For what can have either sign."""
        variance, _, quantile = self._spread(mean)
        reach = quantile * variance**0.5
        return Estimate(mean.value, mean.value - reach, mean.value + reach)

    def amount(self, mean: Mean) -> Estimate:
        """For what is positive, and skewed by a few large cases: the interval is that of its logarithm."""
        variance, _, quantile = self._spread(mean)
        if not mean.value > 0:
            return Estimate.exactly(mean.value)
        factor = float(np.exp(np.minimum(quantile * variance**0.5 / mean.value, 700)))
        return Estimate(mean.value, mean.value / factor, mean.value * factor)

    def share(self, mean: Mean) -> Estimate:
        """Wilson's interval, on the number of independent cases that would have this variance."""
        variance, count, quantile = self._spread(mean)
        share = float(np.clip(mean.value, 0, 1))
        if min(share, 1 - share) < 1e-12:  # No errors among a few cases prove little, though nothing varies.
            size = float(max(count, 1))
        elif variance < _ROUNDING:
            return Estimate.exactly(share)
        else:
            size = share * (1 - share) / variance
        pull = quantile**2 / size
        middle, reach = share + pull / 2, (pull * share * (1 - share) + pull**2 / 4) ** 0.5
        low, high = np.clip([(middle - reach) / (1 + pull), (middle + reach) / (1 + pull)], 0, 1).tolist()
        return Estimate(share, low, high)

    def _spread(self, mean: Mean) -> tuple[float, int, float]:
        """The variance, the number of units that it rests on, and Student's quantile. One unit gives none."""
        count = self.count_units(mean.counted)
        if count < 2:
            return np.nan, count, np.nan
        totals = np.bincount(self.units, mean.influences)
        return float(totals @ totals) * count / (count - 1), count, float(stdtrit(count - 1, 0.975))


def equal_bins(values: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows in up to that many bins of equal count, lowest values first. Equal values stay together."""
    _, places, sizes = np.unique(values, return_inverse=True, return_counts=True)
    bins = ((sizes.cumsum() - sizes / 2) * count // len(values))[places]
    return [rows for place in range(count) if len(rows := np.flatnonzero(bins == place))]
