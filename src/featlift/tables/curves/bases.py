"""The shapes that a curve is a sum of, each with its expected size.

They are the eigenfunctions of a Matern covariance on the knots, so a ridge on them is a Gaussian process
(Rasmussen and Williams 2006).
"""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from featlift.tables.curves.axis import Axes, Axis
from featlift.tables.curves.knots import MOST_KNOTS, find_knots
from featlift.tables.curves.layout import slot_shares
from featlift.tables.training import TableTraining

# For one curve, and for all together.
_MOST_BENDS, _LEAST_BENDS, _ALL_BENDS = 16, 2, 1200
_MOST_JOINT_LEVELS = 48
# A cycle that has not come round again cannot be told from a trend.
_LEAST_DAYS = {"hour": 1.5, "weekday": 10, "month": 540}
# How far a curve keeps its course: in its knots' places, and in standard deviations of its values.
_PLACE_LENGTH, _VALUE_LENGTH = 0.7, 5.0
_ROUGHNESS = 0.02
_SOFTNESS, _MOST_SOFTNESS = 0.25, 0.5
# Slots with few rows count as if this share of the rows were spread evenly, so that no shape soars there.
_EVEN_MASS = 0.1


class Kind(IntEnum):
    """Shapes of one kind are expected to be of like size, in all columns."""

    LINE = 0  # Also a gap, and the difference between two categories.
    BEND = 1
    LEVEL = 2
    STEP = 3
    SURFACE = 4


@dataclass(frozen=True, eq=False)
class Basis:
    """A table's (cells, shapes) `vectors`, whose mean over the rows is 0, and their relative `variances`.

    With no vectors, each cell is a shape of its own. The knots of a curve have `places` from 0 to 1, and
    between the two knots of each of its `steps` it may jump.
    """

    axes: Axes
    vectors: np.ndarray | None
    variances: np.ndarray
    kinds: np.ndarray
    places: np.ndarray | None = None
    steps: tuple[tuple[float, float], ...] = ()

    def __len__(self) -> int:
        return len(self.kinds)

    @property
    def is_pair(self) -> bool:
        return len(self.axes) == 2

    def values(self, coefficients: np.ndarray) -> np.ndarray:
        return coefficients if self.vectors is None else self.vectors @ coefficients

    def with_step(self, step: Basis) -> Basis:
        """The curve with one more shape, a `step_basis`, and its two knots."""
        assert self.vectors is not None and self.places is not None
        (axis,), (low, high) = self.axes, step.axes[0].knots
        finer = replace(axis, knots=tuple(sorted({*axis.knots, low, high})))
        shapes = [slot_shares(own.axes[0], finer.points) @ own.vectors for own in (self, step)]
        return Basis(
            (finer,),
            np.hstack(shapes),
            np.append(self.variances, 1),
            np.append(self.kinds, Kind.STEP),
            np.interp(finer.knots, axis.knots, self.places),
            (*self.steps, (low, high)),
        )


def masses(training: TableTraining, axis: Axis) -> np.ndarray:
    """The share of the rows in each slot."""
    return training.targets.mean(slot_shares(axis, training.inputs[:, axis.column]))


def curve_bases(training: TableTraining, columns: np.ndarray) -> list[Basis]:
    """A basis for each of the columns, and for each part of a date, that varies."""
    levels, bases = training.encoder.levels, []
    bends = int(np.clip(_ALL_BENDS / max(1, (levels[columns] == 0).sum()), _LEAST_BENDS, _MOST_BENDS))
    for column in columns.tolist():
        if levels[column]:
            bases.append(_level_basis(training, Axis(column, levels=int(levels[column]))))
            continue
        is_date, is_free = training.encoder.columns[column].kind == "date", not training.signs[column]
        knots, places = find_knots(training.encoder.columns[column], training.ordered[column])
        # A curve that is held level needs all its bends to stay so.
        axis, count = Axis(column, tuple(knots.tolist())), bends if is_free else MOST_KNOTS
        bases.append(_quantity_basis(training, axis, places, count))
        if is_date and is_free:
            parts = [part for part in Axis.cycles_of(column) if np.ptp(knots) >= _LEAST_DAYS[part.part]]
            bases += [_level_basis(training, part, has_gap=False) for part in parts]
    return [basis for basis in bases if len(basis)]


def step_basis(training: TableTraining, column: int, low: float, high: float) -> Basis:
    axis = Axis(column, (low, high))
    below, above, _ = masses(training, axis)
    vector = np.array([[-above], [below], [0]]) / (below + above)
    return Basis((axis,), vector, np.ones(1), np.array([Kind.STEP]))


def _quantity_basis(training: TableTraining, axis: Axis, places: np.ndarray, count: int) -> Basis:
    mass = masses(training, axis)
    if len(places) < 2:
        return _with_gap(axis, mass, np.empty((1, 0)), np.empty(0), np.empty(0, int), places)
    shares, line = mass[:-1] / mass[:-1].sum(), np.array(axis.knots) / np.abs(axis.knots).max()
    line -= shares @ line
    line /= np.sqrt(shares @ line**2)
    if training.targets.loss.ratio_name:  # Odds and rates seldom follow a long tail all the way.
        excess_kurtosis = shares @ line**4 - 3
        line /= np.sqrt(1 + np.clip(_SOFTNESS * excess_kurtosis, 0, _MOST_SOFTNESS) * line**2)
    covariance = matern(places, _PLACE_LENGTH, _ROUGHNESS) + matern(line, _VALUE_LENGTH, 0)
    vectors, variances = eigenfunctions(covariance, shares, line[:, None])
    kinds = np.where(np.arange(len(variances)) == 0, Kind.LINE, Kind.BEND)
    kept = slice(1 + count)
    return _with_gap(axis, mass, vectors[:, kept], variances[kept], kinds[kept], places)


def _level_basis(training: TableTraining, axis: Axis, has_gap: bool = True) -> Basis:
    if axis.levels > _MOST_JOINT_LEVELS:
        return Basis((axis,), None, np.ones(len(axis)), np.full(len(axis), Kind.LEVEL))
    mass = masses(training, axis)
    mass[-1] *= has_gap
    seen = np.flatnonzero(mass[:-1])
    shares = mass[seen] / mass[seen].sum()
    contrasts, variances = eigenfunctions(np.eye(len(seen)), shares, even_mass=0)
    vectors = np.zeros((axis.levels, len(variances)))
    vectors[seen] = contrasts * np.sqrt(variances)
    kinds = np.full(len(variances), Kind.LINE if len(seen) == 2 else Kind.LEVEL)
    return _with_gap(axis, mass, vectors, np.ones(len(kinds)), kinds)


def _with_gap(
    axis: Axis,
    mass: np.ndarray,
    vectors: np.ndarray,
    variances: np.ndarray,
    kinds: np.ndarray,
    places: np.ndarray | None = None,
) -> Basis:
    """A gap scores the column's average, and if training had gaps, a shape of its own as well."""
    vectors = np.vstack([vectors, np.zeros(len(kinds))])
    if not mass[-1]:
        return Basis((axis,), vectors, variances, kinds, places)
    gap = 2 * (np.isnan(axis.points) - mass[-1])
    return Basis(
        (axis,), np.column_stack([gap, vectors]), np.append(1, variances), np.append(Kind.LINE, kinds), places
    )


def matern(places: np.ndarray, length: float, roughness: float) -> np.ndarray:
    """The covariance of a smooth curve (Matern 3/2) plus a little of a rough one (Matern 1/2)."""
    distances = abs(places - places[:, None]) * 3**0.5 / length
    return (1 + roughness + distances) * np.exp(-distances)


def eigenfunctions(
    covariance: np.ndarray, mass: np.ndarray, line: np.ndarray | None = None, even_mass: float = _EVEN_MASS
) -> tuple[np.ndarray, np.ndarray]:
    """The line if any, then the covariance's shapes beside it and the constant; and variances from 1 down.

    Each has a mean of 0 and a variance of about 1 under the slots' `mass`.
    """
    roots = np.sqrt((1 - even_mass) * mass + even_mass / len(mass))[:, None]
    fixed = np.linalg.qr(roots if line is None else np.hstack([roots, roots * line]))[0]
    beside = (np.eye(len(mass)) - fixed @ fixed.T) * roots.T
    sizes, shapes = np.linalg.eigh(beside @ covariance @ beside.T)
    largest_first = slice(None, fixed.shape[1] - 1, -1)
    variances = np.maximum(sizes[largest_first] / max(sizes[-1], 1e-300), 1e-9)
    vectors = np.hstack([fixed[:, 1:], shapes[:, largest_first]]) / roots
    return vectors - mass @ vectors, np.append(np.ones(fixed.shape[1] - 1), variances)
