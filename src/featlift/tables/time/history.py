"""A model's level over time, and the ramps that carry it forward."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featlift.losses.targets import Targets
from featlift.model.block import Block, summed_scores
from featlift.tables.families.additive.block import AdditiveBlock
from featlift.tables.families.additive.straight import ramps_beyond
from featlift.tables.time.forecast import Forecast, Series
from featlift.tables.training import TableTraining

# The fitted level gives way to the forecast one over this last share of the training period.
_HANDOVER = 1e-3


@dataclass(frozen=True, eq=False)
class History:
    """`values` are the level that each scored row suggests: the fitted one, and a Newton step from there."""

    training: TableTraining
    time: int
    level: tuple[Block, ...]
    times: np.ndarray
    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, training: TableTraining, time: int, level: tuple[Block, ...], left: Targets) -> History:
        """`left` are the scored rows' targets, with the whole model's held-out scores as their offsets."""
        inputs, steps = training.inputs[: training.n_scored], left.linearised()
        values = steps.values + summed_scores(level, np.zeros(left.n_outputs), inputs)
        is_dated = ~np.isnan(inputs[:, time])
        return cls(training, time, level, inputs[is_dated, time], values[is_dated], steps.weights[is_dated])

    @cached_property
    def _forecast(self) -> Forecast:
        return Series.of(self.times, self.values, self.weights).forecast(
            np.nanmax(self.training.inputs[:, self.time])
        )

    def carried_on(self) -> tuple[AdditiveBlock, ...]:
        """Blocks that are zero in training.

        After it they move the level to the forecast, and on along its slope.
        """
        times = self.training.inputs[:, self.time]
        end, span = np.nanmax(times), np.nanmax(times) - np.nanmin(times)
        level, slope, _ = self._forecast
        jump = (
            level
            - summed_scores(self.level, np.zeros(len(level)), self.training.inputs[[np.nanargmax(times)]])[0]
        )
        rises = np.array([jump, slope * span])
        rises *= rises * self.training.signs[self.time] >= 0
        ramps = ramps_beyond(np.full(2, self.time), np.full(2, end), np.full(2, span), rises)
        highs, weights = ramps.highs.copy(), ramps.weights.copy()
        highs[0], weights[0] = end + _HANDOVER * span, rises[0]
        return (replace(ramps, highs=highs, weights=weights),)

    def misses(self, count: int) -> np.ndarray:
        """(count, outputs) draws from how far past forecasts were off, either way.

        One forecast's error is luck.
        """
        misses = self._forecast.misses
        return self.training.rng("misses").choice(
            np.vstack([misses, -misses, np.zeros((1, misses.shape[1]))]), count
        )
