"""Ridge regression whose penalty is chosen by exact leave-one-out, from one eigendecomposition."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from featlift.linear.targets import Targets

# Penalties are relative to the Gram matrix's trace per row, so they suit any scale of features.
PENALTIES = np.logspace(-3, 2.5, 12)

Judge = Callable[[np.ndarray, Targets], float]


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
    return float(targets.mean(((scores - targets.values) ** 2).sum(axis=1)))


def rescaled_error(scores: np.ndarray, targets: Targets) -> float:
    """The squared error after the best stretch about the mean, for scores that a blend will rescale."""
    mean = targets.mean(targets.values)
    wanted, given = targets.values - mean, scores - mean
    pairs = ((wanted, wanted), (wanted, given), (given, given))
    total, shared, own = (targets.mean(np.einsum("nk,nk->n", a, b)) for a, b in pairs)
    return float(total - shared**2 / own if shared > 0 else total - shared)


def fit_ridge(
    features: np.ndarray, targets: Targets, penalties: np.ndarray = PENALTIES, judge: Judge = squared_error
) -> RidgeFit:
    """Minimise sum_i w_i |y_i - x_i W - b|^2 + penalty |W|^2, in the smaller of its two forms."""
    centre = targets.mean(features)
    if features.shape[1] > len(features):
        centred = features - centre.astype(features.dtype)
        dual = fit_dual_ridge(centred @ centred.T, targets, penalties, judge)
        weights = centred.T @ dual.weights
        return replace(dual, weights=weights, bias=dual.bias - centre @ weights)
    scaled = (features - centre) * np.sqrt(targets.weights)[:, None]
    spectrum, axes = _positive_spectrum(scaled.T @ scaled)
    axes = axes / np.sqrt(spectrum)
    fit = _best_fit(scaled @ axes, spectrum, targets, penalties, judge)
    weights = axes @ (fit.weights * spectrum[:, None])
    return replace(fit, weights=weights, bias=fit.bias - centre @ weights)


def fit_dual_ridge(
    gram: np.ndarray, targets: Targets, penalties: np.ndarray = PENALTIES, judge: Judge = squared_error
) -> RidgeFit:
    """The same from the rows' inner products. The score is `gram @ weights + bias`."""
    gram = gram.astype(np.float64)
    row_means = targets.mean(gram)
    root = np.sqrt(targets.weights)[:, None]
    centred = gram - row_means - row_means[:, None] + targets.mean(row_means)
    spectrum, basis = _positive_spectrum(centred * root * root.T)
    fit = _best_fit(basis, spectrum, targets, penalties, judge)
    weights = root * (basis @ fit.weights)
    return replace(fit, weights=weights, bias=fit.bias - row_means @ weights)


def _positive_spectrum(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spectrum, vectors = np.linalg.eigh(gram)
    kept = spectrum > 1e-10 * spectrum.max(initial=0)
    return spectrum[kept], vectors[:, kept]


def _best_fit(
    basis: np.ndarray, spectrum: np.ndarray, targets: Targets, penalties: np.ndarray, judge: Judge
) -> RidgeFit:
    """Try each penalty. `basis` holds the weighted, centred features' left singular vectors."""
    root = np.sqrt(targets.weights)[:, None]
    mean = targets.mean(targets.values)
    centred = root * (targets.values - mean)
    projected = basis.T @ centred
    penalties = penalties * (spectrum.sum() / len(basis) or 1.0)
    # The bias is one more direction, which no penalty shrinks.
    full_basis = np.hstack([basis, root / np.linalg.norm(root)])
    shrinks = np.vstack([spectrum[:, None] / (spectrum[:, None] + penalties), np.ones(len(penalties))])
    leverages = full_basis**2 @ shrinks
    fits = []
    for penalty, shrink, leverage in zip(penalties, shrinks.T, leverages.T, strict=True):
        residuals = centred - basis @ (shrink[:-1, None] * projected)
        if targets.groups is None or not np.ptp(targets.groups):  # A sample may hold just one group.
            residuals = residuals / (1 - leverage[:, None])
        else:
            residuals = leave_groups_out(full_basis * np.sqrt(shrink), residuals, targets.groups)
        held_out = targets.values - residuals / root
        weights = projected / (spectrum[:, None] + penalty)
        loss = judge(held_out, targets)
        fits.append(RidgeFit(weights, mean, held_out, loss, float(penalty), float(shrink.sum())))
    return min(fits, key=lambda fit: fit.loss)


def leave_groups_out(hat_root: np.ndarray, residuals: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each group's residuals had it been left out: (I - H_gg)^-1 r_g, where H = hat_root hat_root'."""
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
