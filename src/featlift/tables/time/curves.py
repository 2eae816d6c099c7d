"""Curves and pairs for later rows. The time's own curve is the level, and gains knots that carry it on."""

from dataclasses import replace

import numpy as np

from featlift.linear.blend import blend
from featlift.linear.glm import fit_glm
from featlift.model.block import summed_scores
from featlift.tables.curves.block import CurveBlock
from featlift.tables.curves.fitting import fit_curves
from featlift.tables.curves.knots import knots_beyond
from featlift.tables.curves.table import Table
from featlift.tables.time.clock import clocks
from featlift.tables.time.fitting import LaterFit, forward_split
from featlift.tables.time.history import History
from featlift.tables.training import TableTraining
from featlift.training.stacking import Candidate


def fit_curves_for_later(training: TableTraining, time: int) -> LaterFit:
    """All but the level keeps as much of its weight as a fit on the earlier rows earns on the latest."""
    hidden = clocks(training.inputs, training.encoder.levels, time)
    training = training.without(hidden[hidden != time])
    fit = fit_curves(training)
    level, others = _parted(fit, time)
    if (split := forward_split(training, time)) is None:
        whole = _whole(training, level, others, fit)[0]
        return LaterFit(whole, training, whole.held_out)
    early, latest = split
    known, foreseen = _scores([level], latest), _scores(_parted(fit_curves(early), time)[1], latest)
    judged = blend([foreseen], latest.scored.after(known))
    if (confidence := judged.weights[0]) < 1:
        others, given = [table.scaled(confidence) for table in others], _scores([level], training)
        scores = given + confidence * (fit.held_out - given - fit.bias)
        bias = fit_glm(scores[:, :0], training.scored.after(scores)).bias * (
            training.targets.durations is None
        )
        fit = replace(fit, bias=bias, held_out=scores + bias)
    whole, history = _whole(training, level, others, fit)
    forecasts = known + confidence * foreseen + judged.bias + history.misses(latest.n_scored)
    return LaterFit(whole, latest, forecasts)


def _parted(fit: Candidate, time: int) -> tuple[Table, list[Table]]:
    """The time's curve, and all other tables."""
    (block,) = fit.blocks
    assert isinstance(block, CurveBlock)
    level = block.curves[time, ""]
    return level, [table for table in block.tables if table is not level]


def _scores(tables: list[Table], training: TableTraining) -> np.ndarray:
    nothing = np.zeros((training.n_scored, training.targets.n_outputs))
    return sum((table.scores(training.inputs[: training.n_scored]) for table in tables), nothing)


def _whole(
    training: TableTraining, level: Table, others: list[Table], fit: Candidate
) -> tuple[Candidate, History]:
    left = training.scored.profiled(fit.held_out).after(fit.held_out)
    history = History.of(training, level.axes[0].column, (CurveBlock.of([level]),), left)
    return replace(fit, blocks=(CurveBlock.of([_carried_on(level, history), *others]),)), history


def _carried_on(level: Table, history: History) -> Table:
    """The curve up to the last training time. From there it moves to the forecast, and on along its slope."""
    training, (axis,), ramps = history.training, level.axes, history.carried_on()
    start, end = np.nanquantile(training.inputs[:, history.time], [0, 1]).tolist()
    beyond = knots_beyond(training.encoder.columns[history.time], start, end)[1]
    knots = (*(knot for knot in axis.knots if knot < end), end, float(ramps[0].highs[0]), beyond)
    longer = replace(axis, knots=tuple(sorted(set(knots))), goes_on=(False, True))
    inputs = np.zeros((len(longer), training.encoder.n_inputs))
    inputs[:, history.time] = longer.points
    carried = level.at(longer, longer.points.clip(None, end))
    rises = summed_scores(ramps, np.zeros(level.values.shape[1]), inputs)
    return replace(carried, values=carried.values + rises)
