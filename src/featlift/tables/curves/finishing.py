"""From coefficients to `Table`s: with no more knots than they need, and lines that go on where earned."""

from dataclasses import replace

import numpy as np

from featlift.tables.curves.bands import standard_errors
from featlift.tables.curves.bases import masses
from featlift.tables.curves.knots import knots_beyond, needed_knots
from featlift.tables.curves.monotone import made_exact
from featlift.tables.curves.posterior import Posterior
from featlift.tables.curves.table import Table
from featlift.tables.training import TableTraining

# In standard errors: how far leaving out a knot may move a curve, and its band.
_CURVE_TOLERANCE, _BAND_TOLERANCE = 0.1, 0.2
# A line goes on if its bends are under this share of its spread, and that spread is so many standard errors.
_MOST_BEND, _LEAST_CLARITY = 0.25, 4.0
_LEAST_LINE_KNOTS, _OUTER_SHARE = 5, 0.3
_ROWS_FOR_SPREADS = 20_000


def finished(fit: Posterior, unpruned: Posterior) -> tuple[list[Table], np.ndarray]:
    """The tables and the bias. The bands are those of the `unpruned` fit, so a flat curve has one too."""
    training, errors = fit.design.training, standard_errors(unpruned)
    tables = [Table(own.axes, fit.values(place), errors[place]) for place, own in enumerate(fit.design.bases)]
    sides = [axis for table in tables if table.is_pair for axis in table.axes if training.signs[axis.column]]
    for place, table in enumerate(tables):
        if not table.is_pair and len((axis := table.axes[0]).knots) > 2:
            # A constraint is kept from knot to knot, so such a curve keeps those of its pairs.
            shared = [knot for side in sides if side.column == axis.column for knot in side.knots]
            tables[place] = _continued(training, _thinned(table, shared), _slopes_beyond(training, table))
    tables, bias = made_exact(tables, training.signs), fit.coefficients[0].copy()
    inputs, targets = training.inputs[:_ROWS_FOR_SPREADS], training.targets[:_ROWS_FOR_SPREADS]
    for place, table in enumerate(tables):
        if table.values.any():
            table, mean = _centred(training, table)
            spread = float(targets.mean(table.scores(inputs) ** 2).mean() ** 0.5)
            tables[place], bias = replace(table, spread=spread), bias + mean
    return tables, bias


def _centred(training: TableTraining, table: Table) -> tuple[Table, np.ndarray | float]:
    """Less its mean, which is returned too. What training never saw stays at 0, the average."""
    if table.is_pair:
        return table, 0.0
    mass = masses(training, table.axes[0])
    is_seen = (mass > 0) | table.values.any(axis=1) | table.axes[0].is_knot
    mean = mass @ table.values
    return replace(table, values=table.values - is_seen[:, None] * mean), mean


def _thinned(curve: Table, shared: list[float]) -> Table:
    knots, values, errors = np.array(curve.axes[0].knots), curve.values[:-1], curve.errors[:-1]
    rounding = 1e-9 * abs(values).max() + 1e-300
    tolerances = np.hstack([_CURVE_TOLERANCE * errors, _BAND_TOLERANCE * errors]) + rounding
    is_kept = needed_knots(knots, np.hstack([values, errors]), tolerances, np.isin(knots, shared))
    axis, slots = replace(curve.axes[0], knots=tuple(knots[is_kept].tolist())), np.append(is_kept, True)
    return Table((axis,), curve.values[slots], curve.errors[slots])


def _slopes_beyond(training: TableTraining, curve: Table) -> list[float]:
    """Below the knots and above: if the curve is straight, the lesser of its whole slope and its end's.

    It is 0 for classes, and where training had wild values, which were fitted as if at the end.
    """
    (axis,), values = curve.axes, curve.values[:-1, 0]
    if training.targets.has_classes or len(axis.knots) < _LEAST_LINE_KNOTS or not values.any():
        return [0, 0]
    knots, mass = np.array(axis.knots), masses(training, axis)[:-1] + 1e-9
    places = (knots - knots[0]) / np.ptp(knots)

    def slope_of(weights: np.ndarray) -> float:
        centred = places - np.average(places, weights=weights)
        return float(weights @ (centred * values) / (weights @ centred**2))

    slope = slope_of(mass)
    spread, bend = np.cov([slope * places, values - slope * places], aweights=mass, ddof=0).diagonal() ** 0.5
    error = np.average(curve.errors[:-1, 0] ** 2, weights=mass) ** 0.5
    if bend > _MOST_BEND * spread or spread <= _LEAST_CLARITY * error:
        return [0, 0]
    is_first = np.arange(len(knots)) < max(2, _OUTER_SHARE * len(knots))
    column = training.ordered[axis.column]
    ends = [(is_first, column[0] >= knots[0]), (is_first[::-1], np.nanmax(column) <= knots[-1])]
    return [
        is_tame * np.median([0, slope, slope_of(mass * is_end)]) / np.ptp(knots) for is_end, is_tame in ends
    ]


def _continued(training: TableTraining, curve: Table, slopes: list[float]) -> Table:
    """With one more knot beyond each end that has a slope, so that the last stretch is the line."""
    if not any(slopes):
        return curve
    (axis,), goes_on = curve.axes, tuple(map(bool, slopes))
    first, last = axis.knots[0], axis.knots[-1]
    below, above = knots_beyond(training.encoder.columns[axis.column], first, last)
    longer = replace(axis, knots=(*[below] * goes_on[0], *axis.knots, *[above] * goes_on[1]), goes_on=goes_on)
    passed = np.nan_to_num(longer.points - longer.points.clip(first, last))[:, None]
    level = curve.at(longer, longer.points)
    values = level.values + passed * np.where(passed < 0, *slopes)
    return Table(level.axes, values, level.errors * (1 + 2 * abs(passed) / (last - first)))
