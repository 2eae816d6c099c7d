"""A generalised additive model with pairs (Hastie and Tibshirani 1986; Lou et al. 2013), fitted as a whole.

Curves come first, then their jumps, then the pairs. Each stage refits everything under the real loss.
"""

from dataclasses import dataclass, replace

import numpy as np

from featlift.linear.blend import blend
from featlift.losses.squared import Squared
from featlift.losses.targets import Targets
from featlift.progress import advance
from featlift.tables.curves.axis import Axis
from featlift.tables.curves.bases import curve_bases
from featlift.tables.curves.block import CurveBlock
from featlift.tables.curves.design import Design
from featlift.tables.curves.finishing import finished
from featlift.tables.curves.monotone import made_monotone
from featlift.tables.curves.pairs import with_pairs
from featlift.tables.curves.posterior import Posterior
from featlift.tables.curves.pruning import promising_columns, pruned
from featlift.tables.curves.steps import with_steps
from featlift.tables.curves.table import Table
from featlift.tables.training import TableTraining
from featlift.tables.wild_targets import unexplained
from featlift.training.family import Family
from featlift.training.outliers import largest_tame
from featlift.training.stacking import Candidate, Stack

_FIRST_STEPS, _ROUNDS, _LAST_STEPS = 2, 8, 2
_WILD_GAP = 5.0
# In rows, towards leaving the scores as they are.
_CALIBRATION_PULL = 30.0


def fit_curves(training: TableTraining) -> Candidate:
    """One `CurveBlock`, with at most `settings.interactions` pairs."""
    bases, targets = curve_bases(training, promising_columns(training)), training.targets
    if not bases:
        bias = targets.constant()
        return _candidate(training, [], bias, np.tile(bias, (training.n_scored, 1)))
    advance("curves", 0, 3)
    fit = Posterior.first(Design.of(training, bases), targets).stepped(_FIRST_STEPS).settled(_ROUNDS)
    fit = with_steps(_without_wild_rows(fit, training))
    advance("curves", 1, 3)
    if training.settings.interactions:
        fit = with_pairs(fit, training.settings.interactions)
    advance("curves", 2, 3)
    free = (start := pruned(fit)).stepped(_LAST_STEPS)
    final = made_monotone(free)
    held_out = final.scores + free.held_out(start.hessian) - free.scores
    return _calibrated(
        _candidate(training, *finished(final, fit), held_out[: training.n_scored]), training.scored
    )


@dataclass(frozen=True, kw_only=True)
class ConstrainedCurves(Family):
    """In the default model, the smooth part of the constrained columns, which kernels must leave out."""

    names: tuple[str, ...] = ("windows",)
    pairs: int = 4

    def supports(self, training: TableTraining) -> bool:
        return bool(training.signs.any()) and training.time is None

    def fit(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        fit = fit_curves(replace(training, settings=replace(training.settings, interactions=self.pairs)))
        (block,) = fit.blocks
        assert isinstance(block, CurveBlock)
        # The default model carries its straight lines on by itself, so these must not as well.
        axes = tuple(tuple(replace(axis, goes_on=(False, False)) for axis in own) for own in block.axes)
        return [replace(fit, blocks=(replace(block, axes=axes),))]


def _candidate(
    training: TableTraining, tables: list[Table], bias: np.ndarray, held_out: np.ndarray
) -> Candidate:
    """It always has a curve, and one for the time if there is that, if only a flat one."""
    axis = Axis.spanning(training.time or 0, training.encoder)
    if not any(table.axes[0].key == axis.key for table in tables):
        zeros = np.zeros((len(axis), len(bias)))
        tables = [Table((axis,), zeros, zeros), *tables]
    return Candidate((CurveBlock.of(tables),), bias, held_out)


def _calibrated(fit: Candidate, scored: Targets) -> Candidate:
    """Laplace's approximation is too unsure of classes that are nearly separate, as held-out rows show."""
    if scored.has_classes:
        found = blend([fit.held_out], scored, np.ones(1), _CALIBRATION_PULL)
        return fit.rescaled(max(found.weights[0], 1e-3), found.bias)
    # The average row has a hazard ratio of 1.
    return fit if scored.durations is None else fit.rescaled(1, -fit.bias)


def _without_wild_rows(fit: Posterior, training: TableTraining) -> Posterior:
    """A target far from all that its inputs suggest is a slip, even within the range of the others."""
    targets = fit.targets
    if not isinstance(targets.loss, Squared):
        return fit
    values, misses = targets.values[:, 0], abs(fit.scores - targets.values)[:, 0]
    is_wild = unexplained(misses > (limit := largest_tame(misses, _WILD_GAP)), training)
    # Where most targets are one number, the few others are all that there is to learn.
    if not is_wild.any() or np.mean(values == np.median(values)) > 0.5:
        return fit
    weights = targets.weights * np.where(is_wild, limit / np.maximum(misses, limit), 1) ** 4
    return replace(fit, targets=replace(targets, weights=weights)).settled(_ROUNDS)
