"""Ridge regression in which some weights may take only one sign."""

from dataclasses import replace

import numpy as np

from featlift.linear.newton import bounded_minimum
from featlift.linear.ridge.held_out import Judge, RidgeFit, squared_error
from featlift.linear.ridge.spectral import fit_ridge, penalty_unit
from featlift.losses.targets import Targets


def fit_signed_ridge(
    features: np.ndarray,
    targets: Targets,
    signs: np.ndarray,
    penalties: np.ndarray,
    judge: Judge = squared_error,
) -> RidgeFit:
    """As `fit_ridge`, with each weight zero or of its sign, where that is not 0. There is one output.

    Features whose weight ends at zero are left out, and the others give the held-out scores.
    """
    fit = fit_ridge(features, targets, penalties, judge)
    if not (fit.weights * signs[:, None] < 0).any():
        return fit
    is_tall = features.shape[1] <= len(features)
    kept = np.flatnonzero(
        _is_used(features, targets, signs, fit.penalty) if is_tall else fit.weights[:, 0] * signs >= 0
    )
    penalties = np.array([fit.penalty / penalty_unit(features[:, kept], targets)])
    fit = fit_signed_ridge(features[:, kept], targets, signs[kept], penalties, judge)
    weights = np.zeros((features.shape[1], 1))
    weights[kept] = fit.weights
    return replace(fit, weights=weights)


def _is_used(features: np.ndarray, targets: Targets, signs: np.ndarray, penalty: float) -> np.ndarray:
    """Which weights are not held at zero in the solution."""
    order = np.argsort(signs == 0, kind="stable")
    centred = (features - targets.mean(features))[:, order] * np.where(signs < 0, -1, 1)[order]
    weighted = centred.T * targets.weights
    hessian, gradient = weighted @ centred + penalty * np.eye(len(order)), -weighted @ targets.values[:, 0]
    solution = bounded_minimum(np.zeros(len(order)), gradient, hessian, int(np.count_nonzero(signs)))[
        np.argsort(order)
    ]
    is_used = (signs == 0) | (solution > 0)
    if is_used.all():  # Only rounding had the wrong sign.
        is_used[np.where(signs == 0, np.inf, solution).argmin()] = False
    return is_used
