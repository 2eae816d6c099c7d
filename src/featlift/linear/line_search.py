"""The safeguard of Newton's method."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np


def backtrack(
    evaluate: Callable[[np.ndarray], tuple[float, np.ndarray]],
    point: np.ndarray,
    step: np.ndarray,
    value: float,
) -> tuple[np.ndarray, float, np.ndarray] | None:
    """Halve the step until the loss falls below `value`. Returns that point and what `evaluate` gave."""
    for length in 0.5 ** np.arange(20):
        trial = point + length * step
        loss, fitted = evaluate(trial)
        if loss < value:
            return trial, loss, fitted
    return None
