"""Choose a kernel's width and penalty on a few rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from featlift.device import Device
from featlift.linear.ridge import RidgeFit, fit_ridge, rescaled_error
from featlift.tables.families.kernels.centres import group_means
from featlift.tables.families.kernels.distances import distances
from featlift.tables.families.kernels.solver import Basis
from featlift.tables.families.space import Space
from featlift.tables.training import Training

_ROWS = 600
_PENALTIES = np.logspace(-3, 2, 9)
# At rung 0, a typical pair of rows is this far apart, by the kernel's power. Each rung triples that.
_TYPICAL_DISTANCE = {1: 2.0, 2: 1.0}
_LOWEST_RUNG, _HIGHEST_RUNG = -2, 4


@dataclass(frozen=True, eq=False)
class Pilot:
    """The best fit on some `rows`. Its width, a `rung` of a ladder, is built into `space` and `basis`."""

    rows: np.ndarray
    plain_space: Space
    rung: int
    space: Space
    basis: Basis
    fit: RidgeFit
    rows_per_centre: int


def run_pilot(
    training: Training,
    space: Space,
    power: int,
    rows_per_centre: int,
    n_rows: int = _ROWS,
    first_rung: int = 0,
) -> Pilot | None:
    """Walk along the ladder of widths for as long as the leave-one-out error falls."""
    rows = np.linspace(0, len(training) - 1, min(n_rows, len(training))).round().astype(np.intp)
    points, targets = space.points(training.inputs[rows]), training.targets[rows]
    centres = group_means(points, min(n_rows // min(rows_per_centre, 3), 600), rows_per_centre)
    typical = float(distances(points[:128], np.ascontiguousarray(points[-128:].T), power).mean())
    if not centres.size or not typical:
        return None

    @cache
    def at(rung: int) -> Pilot:
        stretch = float((_TYPICAL_DISTANCE[power] * 3.0**rung / typical) ** (1 / power))
        basis = Basis(centres * stretch, power, Device())
        whitener = basis.whitener()
        fit = fit_ridge(basis.at(points * stretch) @ whitener, targets, _PENALTIES, rescaled_error)
        fit = replace(fit, weights=whitener @ fit.weights)
        return Pilot(rows, space, rung, space.stretched(stretch), basis, fit, rows_per_centre)

    if power == 1 and n_rows == _ROWS:  # A Laplace kernel's width matters too little to search at first.
        return at(0)
    rung, way = (
        (first_rung + 1, 1) if at(first_rung + 1).fit.loss < at(first_rung).fit.loss else (first_rung, -1)
    )
    while _LOWEST_RUNG <= rung + way <= _HIGHEST_RUNG and at(rung + way).fit.loss < at(rung).fit.loss:
        rung += way
    return at(rung)
