"""Choose a kernel's width and penalty on a few rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from featlift.device import Device
from featlift.linear.ridge.held_out import RidgeFit, descend, rescaled_error
from featlift.linear.ridge.spectral import fit_ridge
from featlift.tables.families.kernels.basis import KernelBasis
from featlift.tables.families.kernels.centres import group_means
from featlift.tables.families.kernels.distances import distances
from featlift.tables.families.space import Space
from featlift.tables.training import TableTraining

MOST_SEARCHED_CENTRES = 600

_ROWS = 600
_PENALTIES = np.logspace(-3, 2, 9)
# A typical pair of rows is this far apart, by the kernel's power, times one of the widths.
_TYPICAL_DISTANCE = {1: 2.0, 2: 1.0}
_WIDTHS = [3.0**power for power in range(-2, 5)]


@dataclass(frozen=True, eq=False)
class Bandwidth:
    """The best fit on some `rows`. Its width, a `rung` of a ladder, is built into `space` and `basis`."""

    rows: np.ndarray
    plain_space: Space
    rung: int
    space: Space
    basis: KernelBasis
    fit: RidgeFit
    rows_per_centre: int


def search_bandwidth(
    training: TableTraining,
    space: Space,
    power: int,
    rows_per_centre: int,
    n_rows: int = _ROWS,
    first_rung: int = _WIDTHS.index(1),
    is_promising: Callable[[Bandwidth], bool] = lambda _: True,
) -> Bandwidth | None:
    """Walk along the ladder of widths for as long as the leave-one-out error falls.

    There is no walk unless the first rung `is_promising`.
    """
    rows = np.linspace(0, len(training) - 1, min(n_rows, len(training))).round().astype(np.intp)
    points, targets = space.points(training.inputs[rows]), training.targets[rows]
    centres = group_means(
        points, min(n_rows // min(rows_per_centre, 3), MOST_SEARCHED_CENTRES), rows_per_centre
    )
    typical = float(distances(points[:128], np.ascontiguousarray(points[-128:].T), power).mean())
    if not centres.size or not typical:
        return None

    @cache
    def at(rung: int) -> Bandwidth:
        stretch = float((_TYPICAL_DISTANCE[power] * _WIDTHS[rung] / typical) ** (1 / power))
        basis = KernelBasis(Device(), centres * stretch, power)
        whitener = basis.whitener()
        fit = fit_ridge(basis.at(points * stretch) @ whitener, targets, _PENALTIES, rescaled_error)
        fit = replace(fit, weights=whitener @ fit.weights)
        return Bandwidth(rows, space, rung, space.stretched(stretch), basis, fit, rows_per_centre)

    # A Laplace kernel's width matters too little to search at first.
    if (power == 1 and n_rows == _ROWS) or not is_promising(at(first_rung)):
        return at(first_rung)
    return at(descend(lambda rung: at(rung).fit.loss, first_rung, len(_WIDTHS)))
