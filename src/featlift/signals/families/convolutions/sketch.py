"""Weigh the pooled features of any number of signals, in one pass and fixed memory.

The features are added up, with random signs, into a few thousand sums: a count sketch (Charikar et al. 2002).
That keeps the inner products between signals, and so the ridge, nearly as they were, and the sums' weights
unfold onto the features.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from featlift import progress
from featlift.linear.ridge.folds import solve_folds
from featlift.linear.ridge.held_out import RidgeFit
from featlift.parallel import slices
from featlift.signals.families.convolutions.banks import INTERVALS, SHAPES, STATISTICS
from featlift.signals.families.convolutions.ridge import (
    Scaling,
    Sketch,
    features_of,
    random_signs,
    row_products,
    solve_by_rows,
)
from featlift.signals.training import SignalTraining
from featlift.training.stacking import Candidate
from featlift.training.validation import ValidationPlan

# As many as one bank has features, so that they divide evenly.
SUMS = len(INTERVALS) * STATISTICS * SHAPES
# Up to this many signals, their inner products cost less than those of the sums.
MOST_FOR_DUAL = 6400
_FOLDS = 4
_ROWS_PER_BLOCK = 4096


def fit_sketched(
    training: SignalTraining, scaling: Scaling, worth: float, rng: np.random.Generator
) -> Candidate:
    """The whole signal's features count `worth` times as much as those of all its parts."""
    signs, parts = random_signs(len(scaling.means), rng), len(INTERVALS) - 1
    signs[scaling.views[0]] *= np.sqrt(parts * worth)
    is_dual = len(training) <= MOST_FOR_DUAL
    sketch = Sketch(scaling, slice(None), signs, scaling.n_sums if is_dual else SUMS)

    def sums_of(signals: np.ndarray) -> Any:
        device, xp = training.device, training.device.xp
        sums = xp.empty((len(signals), sketch.n_sums), dtype=xp.float32, device=device.place)
        return sketch.fill(sums, lambda rows: features_of(scaling.banks, signals[rows], device), device)

    ridge = _solve_by_signals(training, sums_of) if is_dual else _solve_by_sums(training, sums_of, rng)
    return sketch.candidate(replace(ridge, held_out=ridge.held_out[: training.n_scored]))


def _solve_by_signals(training: SignalTraining, sums_of: Callable[[np.ndarray], Any]) -> RidgeFit:
    sums, targets, device = sums_of(training.inputs), training.targets, training.device
    centre = device.put(targets.weights / targets.weights.sum(), "float32") @ sums
    sums -= centre
    ridge = solve_by_rows(sums, targets, device)
    return replace(ridge, bias=ridge.bias - device.get(centre) @ ridge.weights)


def _solve_by_sums(
    training: SignalTraining, sums_of: Callable[[np.ndarray], Any], rng: np.random.Generator
) -> RidgeFit:
    """The scored signals get held-out scores from the folds that they are not in."""
    targets, n_scored, device, xp = training.targets, training.n_scored, training.device, training.device.xp
    folds, size = ValidationPlan.settled(targets).folds(_FOLDS, rng), SUMS + 1
    grams, moments = np.zeros((_FOLDS, size, size), np.float32), np.zeros((_FOLDS, size, targets.n_outputs))
    scored, done = np.empty((n_scored, size), np.float32), 0
    for fold in range(_FOLDS):
        members = np.flatnonzero(folds == fold)
        for rows in (members[block] for block in slices(len(members), _ROWS_PER_BLOCK)):
            sums = sums_of(training.inputs[rows])
            sums = xp.concatenate([sums, xp.ones_like(sums[:, :1])], axis=1)  # For the bias.
            scored[rows[rows < n_scored]] = device.get(sums[: int((rows < n_scored).sum())])
            root = np.sqrt(targets.weights[rows, None])
            sums *= device.put(root, "float32")
            grams[fold] += row_products(sums.T, device)
            moments[fold] += device.get(sums.T @ device.put(root * targets.values[rows], "float32"))
            progress.advance("signals", done := done + len(rows), len(training))
    return solve_folds(grams, moments, scored, folds[:n_scored], targets[:n_scored])
