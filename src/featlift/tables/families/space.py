"""Rows as points: coordinates that have no unit and no gaps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from featlift.errors import require
from featlift.jit import compiled
from featlift.simd import f32, i64, u64
from featlift.tables.families.bins import find_bins
from featlift.tables.schema.encoder import TableEncoder

if TYPE_CHECKING:  # Predicting needs a space, but none of what trains.
    from featlift.tables.training import TableTraining

NUMBER, GAP = -1, -2
MAX_INDICATORS = 32
_KNOTS = 32
_LARGEST = np.finfo(float).max
_MOMENT_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Space:
    """Coordinate i reads column `columns[i]`; those of one column are adjacent.

    By `codes[i]`, it is 1 for that category, 1 for a `GAP`, or the `NUMBER` as z = (x - shift) * scale,
    with 0 for a gap. Outliers are softened by z / sqrt(1 + softness z^2). If there are `knots`, x is
    first replaced by its rank, interpolated between `heights`. Last, each is multiplied by its gain.
    Before all that, columns are clipped to the (2, columns) `bounds`, if there are any.
    """

    columns: np.ndarray
    codes: np.ndarray
    shifts: np.ndarray
    scales: np.ndarray
    gains: np.ndarray
    knots: np.ndarray
    heights: np.ndarray
    softness: float
    bounds: np.ndarray | None = None

    @classmethod
    def of(cls, training: TableTraining, softness: float = 1 / 16, ranked: bool = False) -> Space:
        """Standardise the numbers, flag the gaps, and indicate the commonest categories."""
        columns, codes = coordinates_of(training)
        is_free = (training.signs[columns] == 0) | (
            codes == GAP
        )  # No kernel or projection keeps a constraint.
        columns, codes = columns[is_free], codes[is_free]
        knots, heights = _rank_knots(training) if ranked else np.empty((2, len(training.ordered), 0))
        values = training.inputs[:_MOMENT_ROWS]
        if ranked:
            values = _ranks(values, knots, heights)
        means, spreads = _moments(values)
        scales = 1 / np.where(spreads > 0, spreads, np.inf)
        return cls(
            columns, codes, means[columns], scales[columns], np.ones(len(codes)), knots, heights, softness
        )

    def __len__(self) -> int:
        return len(self.columns)

    def bounded(self, training: TableTraining) -> Space:
        """Level past each column's training range."""
        bounds = np.array([training.ordered[:, 0], np.fmax.reduce(training.ordered, axis=1)])
        is_free = np.isnan(bounds[0]) | (training.encoder.levels > 0)
        return replace(self, bounds=np.where(is_free, [[-_LARGEST], [_LARGEST]], bounds))

    def stretched(self, factors: np.ndarray | float) -> Space:
        return replace(self, gains=self.gains * factors)

    def points(self, inputs: np.ndarray) -> np.ndarray:
        """(rows, coordinates), in float32."""
        if self.bounds is not None:
            inputs = inputs.clip(*self.bounds)
        if self.knots.size:
            inputs = _ranks(inputs, self.knots, self.heights)
        return _points(inputs, self.columns, self.codes, self.shifts, self.scales, self.gains, self.softness)

    def names(self, encoder: TableEncoder) -> list[str]:
        """Each coordinate in words."""
        columns = [encoder.columns[place] for place in self.columns]
        return [
            column.name
            if code == NUMBER
            else f"{column.name} is {column.show(np.nan if code == GAP else code)}"
            for column, code in zip(columns, self.codes, strict=True)
        ]

    def check(self, encoder: TableEncoder) -> None:
        vectors = (self.columns, self.codes, self.shifts, self.scales, self.gains)
        require(
            all(vector.shape == (len(self),) for vector in vectors)
            and self.columns.dtype == self.codes.dtype == np.int64
            and (np.diff(self.columns, prepend=0, append=encoder.n_inputs - 1) >= 0).all()
            and (self.codes >= GAP).all()
            and self.knots.shape == self.heights.shape == (encoder.n_inputs, self.knots.shape[-1])
            and self.knots.shape[1] != 1
            and (self.bounds is None or self.bounds.shape == (2, encoder.n_inputs)),
            "its coordinates do not match its columns",
        )


def coordinates_of(training: TableTraining) -> tuple[np.ndarray, np.ndarray]:
    """The column and code of each coordinate. A constant column has none."""
    ordered, levels = training.ordered, training.encoder.levels
    varies = np.fmax.reduce(ordered, axis=1) > ordered[:, 0]
    has_gaps = np.isnan(ordered[:, -1]) & ~np.isnan(ordered[:, 0])
    codes = np.arange(GAP, MAX_INDICATORS)
    wanted = (codes >= 0) & (codes < levels[:, None] - 1) & varies[:, None]
    wanted[:, 0], wanted[:, 1] = has_gaps, varies & (levels == 0)
    columns, places = np.nonzero(wanted)
    return columns.astype(np.int64), codes[places].astype(np.int64)


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation over its present cells, at any magnitude."""
    is_present = ~np.isnan(values)
    counts = np.maximum(is_present.sum(axis=0), 1)
    values = np.where(is_present, values, 0)
    sizes = np.maximum(np.abs(values).max(axis=0), 1e-300)
    values /= sizes
    means = values.sum(axis=0) / counts
    values = (values - means) * is_present
    return means * sizes, np.sqrt(np.einsum("nd,nd->d", values, values) / counts) * sizes


def _rank_knots(training: TableTraining) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles of each column and their mid-ranks. Categories keep their codes."""
    knots, heights = np.zeros((2, len(training.ordered), _KNOTS))
    for column, values in enumerate(training.ordered):
        if present := values.searchsorted(np.inf):
            knots[column] = own = values[np.arange(_KNOTS) * (present - 1) // (_KNOTS - 1)]
            heights[column] = (values.searchsorted(own) + values.searchsorted(own, "right")) / 2
    is_category = training.encoder.levels > 0
    knots[is_category] = heights[is_category] = np.arange(_KNOTS) * 2.0  # Exact up to the last indicator.
    return knots, heights


def _ranks(inputs: np.ndarray, knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    return _interpolated(inputs, find_bins(inputs, knots), knots, heights)


@compiled
def _interpolated(inputs: np.ndarray, bins: np.ndarray, knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    ranks = np.empty(inputs.shape)
    for row in range(len(inputs)):
        for column in range(inputs.shape[1]):
            value = inputs[row, column]
            upper: Any = min(max(i64(bins[row, column]) - 1, 1), knots.shape[1] - 1)
            low, high = knots[column, u64(upper - 1)], knots[column, u64(upper)]
            part = min(max((value - low) / (high - low if high > low else np.inf), 0.0), 1.0)
            below, above = heights[column, u64(upper - 1)], heights[column, u64(upper)]
            ranks[row, column] = value if np.isnan(value) else below + part * (above - below)
    return ranks


@compiled
def _points(
    inputs: np.ndarray,
    columns: np.ndarray,
    codes: np.ndarray,
    shifts: np.ndarray,
    scales: np.ndarray,
    gains: np.ndarray,
    softness: float,
) -> np.ndarray:
    points = np.empty((len(inputs), len(columns)), f32)
    softnesses, factors = np.empty(len(columns), f32), np.empty(len(columns), f32)
    for place in range(len(columns)):
        softnesses[place], factors[place] = softness * (codes[place] == NUMBER), gains[place]
    for row in range(len(inputs)):
        for place in range(len(columns)):
            value = inputs[row, u64(columns[place])]
            if codes[place] == NUMBER:
                z = min(max((value - shifts[place]) * scales[place], -1e9), 1e9)
                points[row, place] = 0.0 if np.isnan(value) else z
            else:
                points[row, place] = np.isnan(value) if codes[place] == GAP else value == codes[place]
        for place in range(len(columns)):
            own = points[row, place]
            points[row, place] = factors[place] * own / np.sqrt(f32(1) + softnesses[place] * own * own)
    return points
