"""Weigh the pooled features of any number of signals, in one pass and fixed memory.

The features are added up, with random signs, into a few thousand sums. That keeps the inner products
between signals, and so the ridge, nearly as they were, and the sums' weights unfold onto the features.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from featlift import progress
from featlift.device import Device
from featlift.linear.ridge import squared_error
from featlift.linear.targets import Targets
from featlift.linear.triangular import whitener
from featlift.model.model import Candidate
from featlift.parallel import slices, thread_map
from featlift.signals.families.convolutions.banks import INTERVALS, SHAPES, STATISTICS
from featlift.signals.families.convolutions.dual import PENALTIES, descend
from featlift.signals.families.convolutions.fitting import (
    Scaling,
    features_of,
    random_signs,
    row_products,
    signed_sums,
)

# As many as one bank has features, so that they divide evenly.
SUMS = len(INTERVALS) * STATISTICS * SHAPES
_FOLDS = 4
_ROWS_PER_BLOCK = 4096
_FIRST_TRIED = 5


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
    factors, folds = (signs * scaling.factors).reshape(-1, SUMS), targets.folds(_FOLDS, rng)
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
    weights, held_out = _cross_validated(grams, moments, scored, folds[:n_scored], targets[:n_scored])
    unfolded = np.tile(weights[:-1].T.astype(np.float32), len(factors)) * signs
    return scaling.candidate(unfolded, slice(None), weights[-1], held_out)


def _sketch(signals: np.ndarray, scaling: Scaling, factors: np.ndarray, device: Device) -> Any:
    """(n, sums + 1): the last column is 1, for the bias."""
    sums = signed_sums(
        lambda rows: features_of(scaling.banks, signals[rows], device), len(signals), factors, device
    )
    sums -= device.put((scaling.means.reshape(factors.shape) * factors).sum(axis=0))
    return device.xp.concatenate([sums, device.xp.ones_like(sums[:, :1])], axis=1)


def _cross_validated(
    grams: np.ndarray, moments: np.ndarray, scored: np.ndarray, folds: np.ndarray, targets: Targets
) -> tuple[np.ndarray, np.ndarray]:
    """The weights from all folds, and the held-out scores. One fold chooses the penalty."""
    gram, moment = grams.sum(axis=0), moments.sum(axis=0)
    unit = float(gram.trace() / gram[-1, -1] * targets.weights.mean())
    # Rounding in float32 grows with the number of signals, and the penalty must stay above it.
    penalties = unit * PENALTIES + 1e-6 * float(gram.trace()) / len(gram) ** 0.5

    @cache
    def solve(place: int, fold: int | None) -> np.ndarray:
        system = gram.copy() if fold is None else gram - grams[fold]
        diagonal = system.reshape(-1)[:: len(system) + 1]
        diagonal[:-1] += penalties[place]
        diagonal[-1] *= 1 + 1e-6  # The bias is all but free.
        try:
            factor = whitener(system, Device())
        except np.linalg.LinAlgError:  # Rounding outweighed the penalty.
            return solve(place + 1, fold)
        return factor @ (factor.T @ (moment - (0 if fold is None else moments[fold])).astype(np.float32))

    largest = int(np.bincount(folds).argmax())
    rows = folds == largest
    best = descend(
        lambda place: squared_error(scored[rows] @ solve(place, largest), targets[rows]),
        _FIRST_TRIED,
        len(penalties),
    )
    held_out = np.empty(targets.values.shape)
    present = np.unique(folds).tolist()
    weights, *by_fold = thread_map(lambda fold: solve(best, fold), [None, *present])
    for fold, without in zip(present, by_fold, strict=True):
        held_out[folds == fold] = scored[folds == fold] @ without
    return weights, held_out
