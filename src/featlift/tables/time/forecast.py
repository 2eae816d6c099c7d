"""Where a level that moved over time goes next: a combination of damped trends (Gardner and McKenzie 1985).

Each forecaster is a line through the past, whose older points count less. It is tried from many origins, and
weighed by how well it foresaw what came after them.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

_MOST_PERIODS, _ROWS_PER_PERIOD = 48, 10
# In lengths of the series. A damping of None fits no slope at all.
_HALF_LIVES = (np.inf, 0.3, 0.1)
_FORECASTERS = (*product(_HALF_LIVES, (None, 0.0, 0.5, 1.0)), (0.03, None))
_FIRST_ORIGIN, _HORIZON = 1 / 3, 0.4
_SHARPNESS = 4
_LEAST_GAIN, _LEAST_ERROR = 1.2, 1.8


class Forecast(NamedTuple):
    """An (outputs,) `level` and `slope`, and the (any, outputs) `misses` of such forecasts in the past."""

    level: np.ndarray
    slope: np.ndarray
    misses: np.ndarray


@dataclass(frozen=True, eq=False)
class Series:
    """The (periods, outputs) `levels` at some `times`, with the `variances` of their noise."""

    times: np.ndarray
    levels: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, times: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Series:
        """From rows with noisy (rows, outputs) values. Periods hold about equally many of them."""
        count = np.clip(len(times) // _ROWS_PER_PERIOD, 2, _MOST_PERIODS)
        ends = np.quantile(times, np.arange(1, count) / count, method="lower")
        periods = np.unique(np.searchsorted(ends, times), return_inverse=True)[1]
        totals = np.bincount(periods, weights)
        means = np.column_stack(
            [np.bincount(periods, weights * column) / totals for column in (times, *values.T)]
        )
        scatter = ((weights[:, None] * (values - means[periods, 1:])) ** 2).mean(axis=1).sum() / weights.sum()
        return cls(means[:, 0], means[:, 1:], (scatter + 1e-12) / totals)

    def forecast(self, end: float) -> Forecast:
        """From the time `end` on."""
        count = len(self.times)
        origins = range(max(2, int(np.ceil(_FIRST_ORIGIN * count))), count)
        ahead = [np.arange(origin, count)[: int(np.ceil(_HORIZON * count))] for origin in origins]
        misses = np.array([self._misses(ahead, *forecaster) for forecaster in _FORECASTERS])
        if not ahead:
            level, slope = self._line(count, end, *_FORECASTERS[0])
            return Forecast(level, slope, misses[0])
        variances, sizes = self.variances[np.concatenate(ahead)], np.array(list(map(len, ahead)))
        by_origin = (
            np.add.reduceat((misses**2).mean(axis=2) / variances, np.cumsum(sizes) - sizes, axis=1) / sizes
        )
        # In a geometric mean, a sudden step that no forecaster saw coming does not drown the other origins.
        weights = _forecaster_weights(np.exp(np.log(by_origin + 1) @ sizes / sizes.sum()) - 1)
        level, slope = np.tensordot(weights, [self._line(count, end, *own) for own in _FORECASTERS], 1)
        misses = np.tensordot(weights, misses, 1)
        noise_share = min(1, variances.sum() / ((misses**2).mean(axis=1).sum() + 1e-300))
        return Forecast(level, slope, misses * np.sqrt(1 - noise_share))

    def _misses(self, ahead: list[np.ndarray], half_life: float, damping: float | None) -> np.ndarray:
        """(periods, outputs) errors in each run of periods, of a forecast from just before it."""
        misses = [self.levels[:0]]
        for periods in ahead:
            end = self.times[periods[0] - 1 : periods[0] + 1].mean()
            level, slope = self._line(periods[0], end, half_life, damping)
            misses.append(self.levels[periods] - level - (self.times[periods, None] - end) * slope)
        return np.vstack(misses)

    def _line(self, count: int, end: float, half_life: float, damping: float | None) -> np.ndarray:
        """The level and slope at `end`, from the first periods."""
        ages, levels = self.times[:count] - end, self.levels[:count]
        weights = 0.5 ** ((ages[-1] - ages) / (np.ptp(self.times) or 1) / half_life) / self.variances[:count]
        weights /= weights.sum()
        centred = ages - weights @ ages
        if damping is None or count < 2:
            return np.array([weights @ levels, np.zeros(levels.shape[1])])
        slope = (weights * centred) @ levels / (weights @ centred**2 + 1e-300)
        return np.array([weights @ levels - slope * (weights @ ages), damping * slope])


def _forecaster_weights(errors: np.ndarray) -> np.ndarray:
    """From mean squared errors in units of the periods' noise.

    The first forecaster, a constant, has to be beaten.
    """
    if errors[0] <= max(_LEAST_GAIN * errors.min(), _LEAST_ERROR):
        return np.eye(len(errors))[0]
    excess = np.maximum(errors - min(1, errors.min()), 0.25)
    weights = ((errors.min() + 1e-9) / (errors + 1e-9)) ** _SHARPNESS / excess
    return weights / weights.sum()
