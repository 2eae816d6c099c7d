"""Cross-validated ridge from each fold's normal equations, for more rows than memory holds."""

from functools import cache

import numpy as np

from featlift.device import Device
from featlift.linear.ridge.cholesky import penalised_whitener
from featlift.linear.ridge.dual import PENALTIES
from featlift.linear.ridge.held_out import RidgeFit, descend, excuse, lonely_rows, squared_error
from featlift.losses.targets import Targets
from featlift.parallel import thread_map

_FIRST_TRIED = 5


def solve_folds(
    grams: np.ndarray, moments: np.ndarray, scored: np.ndarray, folds: np.ndarray, targets: Targets
) -> RidgeFit:
    """The last feature is 1, for the bias. `scored` are the features of the rows that get held-out scores."""
    gram, moment = grams.sum(axis=0), moments.sum(axis=0)
    unit = float(gram.trace() / gram[-1, -1] * targets.weights.mean())
    # Rounding in float32 grows with the number of rows, and the penalty must stay above it.
    penalties = (unit * PENALTIES + 1e-6 * float(gram.trace()) / len(gram) ** 0.5).tolist()

    @cache
    def solve(place: int, fold: int | None) -> np.ndarray:
        system = gram.copy() if fold is None else gram - grams[fold]
        system[-1, -1] *= 1 + 1e-6
        factor = penalised_whitener(system, penalties[place], Device(), n_free=1)[0]
        return factor @ (factor.T @ (moment - (0 if fold is None else moments[fold])).astype(np.float32))

    judging = int(np.bincount(folds).argmax())  # One fold chooses the penalty.
    features, judged = scored[folds == judging], targets[folds == judging]
    best = descend(
        lambda place: squared_error(features @ solve(place, judging), judged), _FIRST_TRIED, len(penalties)
    )
    held_out, present = np.empty(targets.values.shape), np.unique(folds).tolist()
    weights, *by_fold = thread_map(lambda fold: solve(best, fold), [None, *present])
    for fold, without in zip(present, by_fold, strict=True):
        held_out[folds == fold] = scored[folds == fold] @ without
    excuse(held_out, lonely_rows(targets), targets)
    return RidgeFit(weights[:-1], weights[-1], held_out, squared_error(held_out, targets), penalties[best])
