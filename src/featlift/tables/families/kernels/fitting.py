"""Fit kernels with the width and penalty that a pilot chose."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from featlift.linear.targets import Targets
from featlift.model.model import Candidate
from featlift.parallel import slices, thread_map
from featlift.progress import advance
from featlift.tables.crowd import spread_of
from featlift.tables.families.kernels.bandwidth import Pilot
from featlift.tables.families.kernels.block import KernelBlock
from featlift.tables.families.kernels.centres import group_means
from featlift.tables.families.kernels.solver import Basis, Solution, solve
from featlift.tables.families.space import Space
from featlift.tables.streaming.refinement import Refinable, Totals
from featlift.tables.training import Training

# The curvature is estimated well from this many rows for each centre.
_ROWS_PER_CENTRE_SOLVED = 16
_LEAST_ROWS_SOLVED = 12_000


def useful_centres(training: Training, pilot: Pilot) -> int:
    """Centres beyond a few for each effective parameter add nothing. Those grow with the rows."""
    growth = len(training) / len(pilot.fit.held_out)
    return int(max(len(pilot.basis), 2 * pilot.fit.freedom * growth**0.7))


def cheap_centres(training: Training) -> int:
    """The centres that can be tried before kernels have shown their worth."""
    return max(400, int(5.5e6 / len(training)))


def fit_kernels(training: Training, pilot: Pilot, n_centres: int) -> Candidate:
    fit, size, n_scored = pilot.fit, pilot.rows_per_centre, len(training.folds)
    if len(fit.held_out) == len(training) and len(pilot.basis) == min(n_centres, len(training) // size):
        block = KernelBlock(
            fit.weights, spread_of(fit.held_out), pilot.space, pilot.basis.centres, pilot.basis.power, size
        )
        return Candidate((block,), fit.bias, fit.held_out[:n_scored])
    advance("kernels", 0, 0)
    rows = training.fitting_rows(max(_LEAST_ROWS_SOLVED, _ROWS_PER_CENTRE_SOLVED * n_centres))
    points, mean = pilot.space.points(training.inputs[rows]), training.targets.mean(training.targets.values)
    targets = _centred(training.targets[rows], mean)
    spread_out = points[:: max(1, len(points) // (2 * n_centres * size))]
    basis = Basis(group_means(spread_out, n_centres, size), pilot.basis.power, training.device)
    penalty = fit.penalty * (len(points) / len(fit.held_out)) ** -0.25
    fitted = _Fitted(training, pilot, mean, solve(basis, points, targets, penalty))
    if rows.start == 0:
        return fitted.candidate(fitted.solution.held_out(points[:n_scored], targets[:n_scored]) + mean)
    if rows.stop >= len(training):
        return fitted.candidate()
    inputs, targets = training.inputs[n_scored:], training.targets[n_scored:]
    return fitted.refined(Totals(fitted.summer(inputs, targets), targets.weights.sum(), len(targets)))


@dataclass(frozen=True, eq=False)
class _Fitted:
    training: Training
    pilot: Pilot
    mean: np.ndarray
    solution: Solution

    @property
    def summer(self) -> partial[np.ndarray]:
        return partial(
            _residual_sums, self.pilot.space, self.solution.basis, self.solution.weights, self.mean
        )

    def refined(self, totals: Totals) -> Candidate:
        return replace(self, solution=self.solution.improved(totals)).candidate()

    def candidate(self, held_out: np.ndarray | None = None) -> Candidate:
        """Without `held_out`, the scored rows took no part in the fit, and are simply scored."""
        basis, pilot = self.solution.basis, self.pilot
        block = KernelBlock(
            self.solution.weights, 0.0, pilot.space, basis.centres, basis.power, pilot.rows_per_centre
        )
        if held_out is None:
            held_out = self.training.scores_of(block, self.mean, slice(len(self.training.folds)))
        return Refinable(
            (replace(block, spread=spread_of(held_out)),), self.mean, held_out, self.summer, self.refined
        )


def _centred(targets: Targets, mean: np.ndarray) -> Targets:
    return replace(targets, values=targets.values - mean)


def _residual_sums(
    space: Space, basis: Basis, weights: np.ndarray, mean: np.ndarray, inputs: np.ndarray, targets: Targets
) -> np.ndarray:
    def summed(rows: slice) -> np.ndarray:
        return basis.residual_sums(weights, space.points(inputs[rows]), _centred(targets[rows], mean))

    return np.sum(thread_map(summed, slices(len(inputs), 16_384 if basis.device.is_torch else 4608)), axis=0)
