"""Dual ridge on centred features, for more rows than an eigendecomposition is quick for."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from featlift.device import Device
from featlift.linear.ridge import RidgeFit, fit_dual_ridge
from featlift.linear.targets import Targets
from featlift.linear.triangular import whitener
from featlift.signals.judging import Judge

_MOST_ROWS_FOR_SPECTRUM = 150
# In units of the Gram matrix's trace per row. The least is what float32 products can bear.
PENALTIES = 1e-3 * 4.0 ** np.arange(10)
_FIRST_TRIED = 3
_LEAST_GAIN = 2e-3


def descend(loss: Callable[[int], float], start: int, count: int) -> int:
    """Walk downhill over `range(count)` while a step still gains."""
    best = start
    for step in (1, -1):
        while 0 <= best + step < count and loss(best + step) < loss(best) * (1 - _LEAST_GAIN):
            best += step
        if best != start:
            break
    return best


def solve_dual(gram: np.ndarray, targets: Targets) -> RidgeFit:
    """As `fit_dual_ridge`, but by trying a few penalties, each at a twentieth of that one's cost."""
    judge = Judge.of(targets)
    if len(gram) <= _MOST_ROWS_FOR_SPECTRUM or not gram.any():
        return fit_dual_ridge(gram, targets, PENALTIES, judge)
    root = np.sqrt(targets.weights)[:, None]
    unit, mean = float(targets.weights @ gram.diagonal()) / len(gram), targets.mean(targets.values)
    centred = root * (targets.values - mean)
    # A constant feature as large as all the others leaves the bias all but free.
    system, factors = gram + np.float32(targets.mean(gram.diagonal())), root.astype(np.float32)
    system *= factors
    system *= factors.T
    diagonal = system.diagonal().copy()

    @cache
    def fit(place: int) -> RidgeFit:
        penalty = unit * PENALTIES[place]
        np.fill_diagonal(system, diagonal + penalty)
        try:
            factor = whitener(system, Device())
        except np.linalg.LinAlgError:  # Rounding outweighed the penalty.
            return fit(place + 1)
        dual = factor @ (factor.T @ centred.astype(np.float32))
        held_out = targets.values - _left_out(factor, dual, targets.groups) / root
        return RidgeFit(root * dual, mean, held_out, judge(held_out, targets), penalty)

    return fit(descend(lambda place: fit(place).loss, _FIRST_TRIED, len(PENALTIES)))


def _left_out(factor: np.ndarray, dual: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """A group's residuals, had it been left out, are its dual weights over its block of the inverse."""
    if groups is None:
        return dual / np.einsum("ij,ij->i", factor, factor)[:, None]
    residuals = np.empty(dual.shape)
    for group in np.unique(groups):
        rows = factor[groups == group].astype(np.float64)
        residuals[groups == group] = np.linalg.solve(rows @ rows.T, dual[groups == group])
    return residuals
