"""The linear model that families may start from, and its continuation past the training range.

It is fitted by iteratively reweighted ridge regression, whose leave-one-out scores choose its penalty and
size.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from featlift.linear.blend import blend
from featlift.linear.ridge.spectral import penalty_unit
from featlift.losses.squared import Squared
from featlift.losses.targets import Targets
from featlift.model.block import Block
from featlift.tables.families.additive.block import WINDOW, AdditiveBlock
from featlift.tables.families.additive.design import Design
from featlift.tables.families.space import NUMBER
from featlift.tables.training import TableTraining
from featlift.training.stacking import Candidate

# The least let an exact sum be exact.
_PENALTIES = np.append([1e-9, 1e-6], np.logspace(-4, 2.5, 11))
_STEPS = 3
# On a log scale, a column's standard deviation is expected to move the score by about this much. Larger
# weights
# that cancel in training run away on an odd row.
_USUAL_EFFECT = 0.2
# In standard errors: of a slope that goes on, and of a bend that changes it.
_LEAST_SLOPE, _LEAST_BEND = 4.0, 2.0
# In training ranges.
_REACH = 1e6


def fit_line(design: Design, n_scored: int) -> Candidate:
    """With held-out scores for the first rows. It has no blocks where those show it to be worthless."""
    targets = design.training.targets[design.rows]
    is_exact = isinstance(targets.loss, Squared)
    scores = np.tile(targets.constant(), (len(targets), 1))
    for _ in range(1 if is_exact else _STEPS):
        targets = targets.profiled(scores)
        working = targets.after(scores).linearised()
        least = (
            0
            if is_exact
            else targets.dispersion(scores) / _USUAL_EFFECT**2 / penalty_unit(design.matrix, working)
        )
        penalties = np.unique(np.maximum(_PENALTIES, least))
        fit = design.fit(replace(working, values=working.values + scores), penalties, partial(_loss, targets))
        calibration = blend([fit.held_out], targets)
        slope, shift = calibration.weights[0], calibration.bias
        fit = replace(
            fit,
            weights=slope * fit.weights,
            bias=slope * fit.bias + shift,
            held_out=slope * fit.held_out + shift,
        )
        scores = design.matrix @ fit.weights + fit.bias
    line = design.candidate(fit, n_scored)
    return line if fit.weights.any() else replace(line, blocks=())


def _loss(targets: Targets, held_out: np.ndarray, _working: Targets) -> float:
    """The real loss, as the working one does not see that an exponential can run away."""
    return targets.mean_loss(held_out)


def continuation(training: TableTraining) -> tuple[Block, ...]:
    """Ramps that start where training ended, for columns whose line holds up to that end.

    Nothing else goes on.
    """
    if not (training.line and training.line.blocks and isinstance(training.targets.loss, Squared)):
        return ()
    line, rows = training.line.blocks[0], slice(training.n_scored)
    assert isinstance(line, AdditiveBlock)
    residuals = -training.scored.derivatives(training.line.held_out)[0][:, 0] / training.scored.weights
    error = max(residuals.std(), 1e-9) / np.sqrt(len(residuals))
    is_clear = (line.codes == NUMBER) & (np.abs(line.weights[:, 0]) * line.spreads > _LEAST_SLOPE * error)
    ramps = []
    for place in np.flatnonzero(is_clear):
        column, low, high, rise = (
            line.columns[place],
            line.lows[place],
            line.highs[place],
            line.weights[place, 0],
        )
        places = (training.inputs[rows, column] - low) / (high - low)
        for end, way in ((high, 1), (low, -1)):
            if share := _share_kept(way * places, residuals / (way * rise)):
                ramps.append((column, end, way * (high - low), way * share * rise))
    return (ramps_beyond(*map(np.array, zip(*ramps, strict=True))),) if ramps else ()


def _share_kept(places: np.ndarray, residuals: np.ndarray) -> float:
    """How much of a slope of 1 is left in the highest third of the places, from 0 to 1."""
    distinct = np.unique(places[~np.isnan(places)])
    if len(distinct) < 3:
        return 0.0
    is_near = places >= min(np.nanquantile(places, 2 / 3), distinct[-2])
    centred, residuals = (
        places[is_near] - places[is_near].mean(),
        residuals[is_near] - residuals[is_near].mean(),
    )
    bend = centred @ residuals / (centred @ centred)
    error = (residuals - bend * centred).std() / np.linalg.norm(centred)
    return float(np.clip(1 + bend * (abs(bend) > _LEAST_BEND * error), 0, 1))


def ramps_beyond(
    columns: np.ndarray, ends: np.ndarray, steps: np.ndarray, rises: np.ndarray
) -> AdditiveBlock:
    """From each end on, the score rises by so much for each step, which is negative for a low end."""
    zeros, weights = np.zeros(len(ends)), rises.reshape(len(ends), -1) * _REACH
    return AdditiveBlock(
        weights, columns, np.full(len(ends), WINDOW), ends, ends + _REACH * steps, zeros, zeros
    )
