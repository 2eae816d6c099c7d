"""Newton's method, with a backtracking line search."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_MOST_STEPS, _MOST_HALVINGS = 50, 20


@dataclass(frozen=True, eq=False)
class Minimum:
    point: np.ndarray
    value: float
    has_converged: bool


def minimise(
    objective: Callable[[np.ndarray], float],
    newton_step: Callable[[np.ndarray], tuple[np.ndarray, float]],
    point: np.ndarray,
    tolerance: float,
) -> Minimum:
    """`newton_step` gives a step and the gain that it promises. The first below `tolerance` is the last."""
    value = objective(point)
    for _ in range(_MOST_STEPS):
        step, gain = newton_step(point)
        for length in 0.5 ** np.arange(_MOST_HALVINGS if gain > tolerance else 1):
            if (lower := objective(point + length * step)) < value:
                point, value = point + length * step, lower
                break
        else:  # Exponentials in gradients have the precision of float32.
            return Minimum(point, value, gain <= max(tolerance, 1e-6 * abs(value)))
        if gain <= tolerance:
            return Minimum(point, value, True)
    return Minimum(point, value, False)
