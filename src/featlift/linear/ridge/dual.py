"""Dual ridge on centred features, for more rows than an eigendecomposition is quick for."""

from functools import cache

import numpy as np

from featlift.device import Device
from featlift.linear.ridge.cholesky import penalised_whitener
from featlift.linear.ridge.held_out import RidgeFit, descend, excuse, lonely_rows, squared_error
from featlift.linear.ridge.spectral import fit_dual_ridge
from featlift.losses.targets import Targets

_MOST_ROWS_FOR_SPECTRUM = 150
# The best penalty hardly depends on the number of rows, so beyond this the first third of them choose it.
_MOST_ROWS_FOR_SEARCH = 1000
# In units of the Gram matrix's trace per row. The least is what float32 products can bear.
PENALTIES = 1e-3 * 4.0 ** np.arange(10)
_FIRST_TRIED = 3


def solve_dual(gram: np.ndarray, targets: Targets) -> RidgeFit:
    """As `fit_dual_ridge`, but by trying a few penalties, each at a twentieth of that one's cost."""
    if len(gram) <= _MOST_ROWS_FOR_SPECTRUM or not gram.any():
        return fit_dual_ridge(gram, targets, PENALTIES)
    root, lonely = np.sqrt(targets.weights)[:, None], lonely_rows(targets)
    unit, mean = float(targets.weights @ gram.diagonal()) / len(gram), targets.mean(targets.values)
    centred = root * (targets.values - mean)
    # A constant feature as large as all the others leaves the bias all but free.
    system, factors = gram + np.float32(targets.mean(gram.diagonal())), root.astype(np.float32)
    system *= factors
    system *= factors.T

    @cache
    def fit(place: int) -> RidgeFit:
        factor, penalty = penalised_whitener(system, float(unit * PENALTIES[place]), Device())
        dual = factor @ (factor.T @ centred.astype(np.float32))
        held_out = excuse(targets.values - _left_out(factor, dual, targets.groups) / root, lonely, targets)
        return RidgeFit(root * dual, mean, held_out, squared_error(held_out, targets), penalty)

    if len(gram) > _MOST_ROWS_FOR_SEARCH:
        some = slice(len(gram) // 3)
        chosen = solve_dual(gram[some, some], targets[some]).penalty
        return fit(int(np.abs(np.log(unit * PENALTIES / chosen)).argmin()))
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
