"""Newton's method, with a backtracking line search."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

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


def bounded_minimum(point: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, count: int) -> np.ndarray:
    """The minimum of the local quadratic, with its first `count` coordinates at least zero."""
    hessian = hessian + np.diag(1e-8 * np.abs(np.diag(hessian)) + 1e-9)
    if ((unbounded := point - np.linalg.solve(hessian, gradient))[:count] >= 0).all():
        return unbounded
    # With the free coordinates first, the factor's last corner is the problem in the bounded ones.
    order = np.roll(np.arange(len(point)), -count)
    factor = np.linalg.cholesky(hessian[np.ix_(order, order)])
    aim = np.linalg.solve(factor, (hessian @ point - gradient)[order])
    free = len(point) - count
    bounded = nnls(factor.T[free:, free:], aim[free:])[0]
    rest = np.linalg.solve(factor.T[:free, :free], aim[:free] - factor.T[:free, free:] @ bounded)
    return np.concatenate([bounded, rest])


def conjugate_gradients(
    curved: Callable[[np.ndarray], np.ndarray],
    precondition: Callable[[np.ndarray], np.ndarray],
    descent: np.ndarray,
    tolerance: float,
    most_steps: int,
) -> np.ndarray:
    """The step that `curved`, the product with a Hessian, takes to `descent`.

    It stops once the gain that is left is under `tolerance` times the first.
    """
    step, left, direction = np.zeros_like(descent), descent, precondition(descent)
    size = first_size = np.vdot(left, direction)
    for _ in range(most_steps):
        if size <= tolerance * first_size:
            break
        product = curved(direction)
        length = size / np.vdot(direction, product)
        step, left = step + length * direction, left - length * product
        eased = precondition(left)
        size, last_size = np.vdot(left, eased), size
        direction = eased + size / last_size * direction
    return step
