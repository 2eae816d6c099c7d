"""Fit `Intervals` to a model's held-out predictions."""

from collections.abc import Callable

import numpy as np

from featlift.losses.targets import Targets
from featlift.losses.tweedie import Poisson
from featlift.model.intervals import Intervals, spread_at
from featlift.training.stacking import Candidate

NoiseFitter = Callable[[Targets], Candidate]

_MOST_KNOTS, _ROWS_PER_KNOT = 8, 50
_MOST_RANGES, _ROWS_PER_RANGE = 5, 120
_LEVELS = 99
# In mean sizes. One wild residual must not make its neighbours' intervals wide.
_LARGEST_SIZE = 8.0
_ZERO_REACH = 2.0


def fit_intervals(
    truths: np.ndarray, predictions: np.ndarray, n_units: int, fit_noise: NoiseFitter | None = None
) -> Intervals:
    """From outcomes and their held-out predictions, in the user's unit. `n_units` of them are independent.

    `fit_noise` fits the rows' inputs to the residuals' sizes, for noise that the prediction does not
    foretell.
    """
    residuals, order = truths - predictions, np.argsort(predictions, kind="stable")
    sizes = np.abs(residuals)
    parts = np.array_split(order, np.clip(n_units // _ROWS_PER_KNOT, 1, _MOST_KNOTS))
    knots, spreads = (np.array([values[rows].mean() for rows in parts]) for values in (predictions, sizes))
    spreads = spreads + 0.02 * sizes.mean() + 1e-300
    factors = Candidate((), np.zeros(1), np.zeros((len(order), 1)))
    if fit_noise and len(parts) > 1 and sizes.any():
        relative = np.minimum(sizes / spread_at(predictions, 0, knots, spreads), _LARGEST_SIZE)
        factors = fit_noise(Targets(relative[:, None], np.ones(len(order)), loss=Poisson()))
    scaled = residuals / spread_at(predictions, factors.held_out[:, 0], knots, spreads)
    # An end just above zero would miss every zero, so where nothing lies lower, zeros count as well below it.
    rounding = 1e-9 * np.abs(truths).mean()
    scaled[(truths <= rounding) & (truths.min() >= -rounding)] *= _ZERO_REACH
    ranges = np.array_split(order, np.clip(n_units // _ROWS_PER_RANGE, 1, _MOST_RANGES))
    # Levels crowd into the tails, as far as the rows can show them.
    count = max(n_units // len(ranges), 2)
    reach = np.log(count)
    shares = 1 / (1 + np.exp(np.linspace(reach, -reach, _LEVELS)))
    widened = (0.5 + (shares - 0.5) * (count + 1) / count).clip(0, 1)  # A new row is one more.
    quantiles = np.array([np.quantile(scaled[rows], widened, method="hazen") for rows in ranges])
    centres = np.array([np.median(predictions[rows]) for rows in ranges])
    return Intervals(knots, spreads, factors.blocks, factors.bias, centres, shares, quantiles)
