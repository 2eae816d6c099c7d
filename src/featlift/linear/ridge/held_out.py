"""What the ridge solvers share: their result, its held-out scores, and the choice of a penalty by them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from featlift.losses.targets import Targets

Judge = Callable[[np.ndarray, Targets], float]

_LEAST_GAIN = 2e-3


@dataclass(frozen=True)
class RidgeFit:
    """Weights and bias, with each row's score from a fit that saw neither it nor its group."""

    weights: np.ndarray
    bias: np.ndarray
    held_out: np.ndarray
    loss: float
    penalty: float
    freedom: float = 0.0  # The effective number of parameters.


def squared_error(scores: np.ndarray, targets: Targets) -> float:
    errors = scores - targets.values
    return float(targets.mean(np.einsum("nk,nk->n", errors, errors)))


def rescaled_error(scores: np.ndarray, targets: Targets) -> float:
    """The squared error after the best stretch about the mean, for scores that a blend will rescale."""
    mean = targets.mean(targets.values)
    wanted, given = targets.values - mean, scores - mean
    pairs = ((wanted, wanted), (wanted, given), (given, given))
    total, shared, own = (targets.mean(np.einsum("nk,nk->n", a, b)) for a, b in pairs)
    return float(total - shared**2 / own if shared > 0 else total - shared)


def descend(loss: Callable[[int], float], start: int, count: int) -> int:
    """Walk downhill over `range(count)` while a step still gains."""
    best = start
    for step in (1, -1):
        while 0 <= best + step < count and loss(best + step) < loss(best) * (1 - _LEAST_GAIN):
            best += step
        if best != start:
            break
    return best


def lonely_rows(targets: Targets) -> np.ndarray:
    """The rows that take their whole class with them when they are left out."""
    if not targets.has_classes:
        return np.empty(0, np.intp)
    codes, groups = targets.codes, np.arange(len(targets)) if targets.groups is None else targets.groups
    some_group = np.zeros(codes.max() + 1, groups.dtype)
    some_group[codes] = groups
    return np.flatnonzero(np.bincount(codes, groups != some_group[codes])[codes] == 0)


def excuse(held_out: np.ndarray, lonely: np.ndarray, targets: Targets) -> np.ndarray:
    """Make lonely rows half right, in place. Else one row of each class teaches that nothing is learnable."""
    if len(lonely):
        held_out[lonely] = (targets.values[lonely] + targets.mean(targets.values)) / 2
    return held_out


def left_out_residuals(hat_root: np.ndarray, residuals: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Each row's or group's residuals had it been left out: (I - H_gg)^-1 r_g, for H = hat_root hat_root'."""
    if groups is None:
        return residuals / np.maximum(1 - np.einsum("nm,nm->n", hat_root, hat_root), 1e-5)[:, None]
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    result = np.empty_like(residuals)
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        part = hat_root[rows].astype(np.float64, copy=False)
        if size <= part.shape[2]:
            result[rows] = np.linalg.solve(np.eye(size) - part @ part.mT, residuals[rows])
        else:  # Woodbury's identity keeps the system as small as the features.
            inner = np.eye(part.shape[2]) - part.mT @ part
            result[rows] = residuals[rows] + part @ np.linalg.solve(inner, part.mT @ residuals[rows])
    return result
