"""The linear model that the families of a numeric outcome start from. They then fit what it leaves.

It is fitted by iteratively reweighted ridge regression, whose leave-one-out scores choose its penalty and its
size.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from featlift.linear.blend import blend
from featlift.linear.ridge.spectral import fit_ridge
from featlift.losses.squared import Squared
from featlift.tables.families.additive.design import Design
from featlift.tables.training import TableTraining
from featlift.training.stacking import Candidate

# The least let an exact sum be exact.
_PENALTIES = np.append([1e-9, 1e-6], np.logspace(-4, 2.5, 11))
_STEPS = 3


def fit_start(training: TableTraining, n_scored: int) -> Candidate:
    """The line, with scores for the first `n_scored` rows from fits that did not see them."""
    design = Design.of(training)
    targets = training.targets[design.rows]
    scores = np.tile(targets.constant(), (len(targets), 1))
    for _ in range(1 if isinstance(targets.loss, Squared) else _STEPS):
        targets = targets.profiled(scores)
        working = targets.after(scores).linearised()
        fit = fit_ridge(design.matrix, replace(working, values=working.values + scores), _PENALTIES)
        slope, bias = (calibration := blend([fit.held_out], targets)).weights[0], calibration.bias
        fit = replace(
            fit,
            weights=slope * fit.weights,
            bias=slope * fit.bias + bias,
            held_out=slope * fit.held_out + bias,
        )
        scores = design.matrix @ fit.weights + fit.bias
    line = design.candidate(fit, n_scored)
    return line if fit.weights.any() else replace(line, blocks=())
