"""Ridge regression whose penalty is chosen by exact leave-one-out, from one eigendecomposition."""

from dataclasses import replace

import numpy as np

from featlift.linear.ridge.held_out import (
    Judge,
    RidgeFit,
    excuse,
    left_out_residuals,
    lonely_rows,
    squared_error,
)
from featlift.losses.targets import Targets

# Penalties are relative to the Gram matrix's trace per row, so they suit any scale of features.
PENALTIES = np.logspace(-3, 2.5, 12)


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
    basis = scaled @ axes
    del scaled
    fit = _best_fit(basis, spectrum, targets, penalties, judge)
    weights = axes @ (fit.weights * spectrum[:, None])
    return replace(fit, weights=weights, bias=fit.bias - centre @ weights)


def penalty_unit(features: np.ndarray, targets: Targets) -> float:
    """What `fit_ridge` multiplies its penalties by."""
    return float((targets.weights @ (features - targets.mean(features)) ** 2).sum() / len(features)) or 1.0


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
    level = root / np.linalg.norm(root)
    shrinks = np.vstack([spectrum[:, None] / (spectrum[:, None] + penalties), np.ones(len(penalties))])
    leverages = basis**2 @ shrinks[:-1] + level**2
    lonely = lonely_rows(targets)

    def fit_at(penalty: float, shrink: np.ndarray, leverage: np.ndarray) -> RidgeFit:
        residuals = centred - basis @ (shrink[:-1, None] * projected)
        if targets.groups is None or not np.ptp(targets.groups):  # A sample may hold just one group.
            residuals = residuals / (1 - leverage[:, None])
        else:
            hat_root = np.hstack([basis, level])
            hat_root *= np.sqrt(shrink)
            residuals = left_out_residuals(hat_root, residuals, targets.groups)
        held_out = excuse(targets.values - residuals / root, lonely, targets)
        weights = projected / (spectrum[:, None] + penalty)
        loss = judge(held_out, targets)
        return RidgeFit(weights, mean, held_out, loss, float(penalty), float(shrink.sum()))

    return min(map(fit_at, penalties, shrinks.T, leverages.T, strict=True), key=lambda fit: fit.loss)
