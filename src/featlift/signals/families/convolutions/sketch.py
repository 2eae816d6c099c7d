"""Weigh the pooled features of any number of signals, in one pass and fixed memory.

The features are added up, with random signs, into a few thousand sums: a count sketch
(Charikar et al. 2002). That keeps the inner products
between signals, and so the ridge, nearly as they were, and the sums' weights unfold onto the features.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from featlift import progress
from featlift.device import Device
from featlift.linear.ridge.folds import solve_folds
from featlift.losses.targets import Targets
from featlift.parallel import slices
from featlift.signals.families.convolutions.banks import INTERVALS, SHAPES, STATISTICS
from featlift.signals.families.convolutions.ridge import (
    Scaling,
    features_of,
    random_signs,
    row_products,
    signed_sums,
)
from featlift.training.stacking import Candidate
from featlift.training.validation import ValidationPlan

# As many as one bank has features, so that they divide evenly.
SUMS = len(INTERVALS) * STATISTICS * SHAPES
_FOLDS = 4
_ROWS_PER_BLOCK = 4096


def fit_sketched(
    signals: np.ndarray,
    targets: Targets,
    scaling: Scaling,
    n_scored: int,
    rng: np.random.Generator,
    device: Device,
) -> Candidate:
    """The first `n_scored` signals get held-out scores, from the folds that they are not in."""
    signs = random_signs(len(scaling.means), rng)
    signs[scaling.views[0]] *= 6**0.5  # The whole signal counts as much as its six parts.
    factors, folds = (
        (signs * scaling.factors).reshape(-1, SUMS),
        ValidationPlan.settled(targets).folds(_FOLDS, rng),
    )
    size = factors.shape[1] + 1
    grams, moments = np.zeros((_FOLDS, size, size), np.float32), np.zeros((_FOLDS, size, targets.n_outputs))
    scored, done = np.empty((n_scored, size), np.float32), 0
    for fold in range(_FOLDS):
        members = np.flatnonzero(folds == fold)
        for rows in (members[block] for block in slices(len(members), _ROWS_PER_BLOCK)):
            sums = _sketch(signals[rows], scaling, factors, device)
            scored[rows[rows < n_scored]] = device.get(sums[: int((rows < n_scored).sum())])
            root = np.sqrt(targets.weights[rows, None])
            sums *= device.put(root, "float32")
            grams[fold] += row_products(sums.T, device)
            moments[fold] += device.get(sums.T @ device.put(root * targets.values[rows], "float32"))
            progress.advance("signals", done := done + len(rows), len(signals))
    ridge = solve_folds(grams, moments, scored, folds[:n_scored], targets[:n_scored])
    unfolded = np.tile(ridge.weights.T.astype(np.float32), len(factors)) * signs
    return scaling.candidate(unfolded, slice(None), ridge.bias, ridge.held_out)


def _sketch(signals: np.ndarray, scaling: Scaling, factors: np.ndarray, device: Device) -> Any:
    """(n, sums + 1): the last column is 1, for the bias."""
    sums = signed_sums(
        lambda rows: features_of(scaling.banks, signals[rows], device), len(signals), factors, device
    )
    sums -= device.put((scaling.means.reshape(factors.shape) * factors).sum(axis=0))
    return device.xp.concatenate([sums, device.xp.ones_like(sums[:, :1])], axis=1)
