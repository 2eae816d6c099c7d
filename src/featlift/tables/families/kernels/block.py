"""Fitted kernels: exp(-distance) from each of many centres."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featlift.errors import require
from featlift.jit import compiled
from featlift.model.block import Attributions, Term
from featlift.parallel import slices, thread_map
from featlift.simd import exp_negative, f32
from featlift.tables.block import GroupedBlock, background_of, product_shares, quadrature
from featlift.tables.families.kernels.distances import add_products, distances, kernels
from featlift.tables.families.space import Space
from featlift.tables.schema.encoder import TableEncoder

_MOST_STAND_INS = 512
_ROWS_AT_ONCE = 128


@dataclass(frozen=True, eq=False)
class KernelBlock(GroupedBlock):
    """`centres` is (coordinates, centres) in `space`, each the mean of `rows_per_centre` rows or more.

    A `power` of 2 makes the kernel Gaussian, and 1 makes it Laplace's.
    """

    space: Space
    centres: np.ndarray
    power: int
    rows_per_centre: int

    @property
    def holds_training_rows(self) -> bool:
        return self.rows_per_centre < 3

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return kernels(self.space.points(inputs), self.centres, self.power)

    @cached_property
    def _weights_by_output(self) -> np.ndarray:
        return np.ascontiguousarray(self.weights.T)

    def add_scores(self, inputs: np.ndarray, scores: np.ndarray) -> None:
        points = self.space.points(inputs)
        for rows in slices(len(points), _ROWS_AT_ONCE):
            add_products(
                kernels(points[rows], self.centres, self.power), self._weights_by_output, scores[rows]
            )

    @property
    def _measure(self) -> str:
        return "ranks" if self.space.knots.size else "values"

    def feature_names(self, encoder: TableEncoder) -> list[str]:
        return [f"likeness to centre {place}, by {self._measure}" for place in range(len(self.weights))]

    def terms(self, encoder: TableEncoder) -> list[Term]:
        words = f"likeness to {len(self.weights):,} centres, by the columns' {self._measure}"
        return [Term(words, "kernels", self.spread)]

    @cached_property
    def _sources(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns that have coordinates, and the bounds of each one's."""
        columns, starts = np.unique(self.space.columns, return_index=True)
        return columns, np.append(starts, len(self.space))

    def _factors(self, point: np.ndarray) -> np.ndarray:
        return _column_factors(point, self.centres, self._sources[1], self.power)

    def _means(self, encoder: TableEncoder) -> np.ndarray:
        """(columns, centres) means of the factors over the background. Kept, as explanations repeat."""
        if "means" not in vars(self):
            points = self.space.points(background_of(encoder))
            total = np.zeros((len(self._sources[0]), len(self.weights)))
            for point in points:
                total += self._factors(point)
            vars(self)["means"] = total / len(points)
        return vars(self)["means"]

    def attributions(self, inputs: np.ndarray, encoder: TableEncoder) -> Attributions:
        points, means, columns = self.space.points(inputs), self._means(encoder), self._sources[0]
        base, rule = means.prod(axis=0) @ self.weights, quadrature(len(columns))
        values = np.zeros((*inputs.shape, len(base)))

        def fill(row: int) -> None:
            values[row, columns] = product_shares(self._factors(points[row]), means, rule) @ self.weights

        thread_map(fill, range(len(inputs)))
        return Attributions(values, base)

    @cached_property
    def _stand_ins(self) -> tuple[np.ndarray, np.ndarray]:
        """Some centres as points, and their distances from all."""
        points = np.ascontiguousarray(self.centres.T[:: 1 + len(self.weights) // _MOST_STAND_INS])
        return points, distances(points, np.ascontiguousarray(self.centres), self.power)

    def effect(self, column: int, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        """The centres stand in for the rows. Where columns go together, the background is far from all."""
        own, (points, apart) = self.space.columns == column, self._stand_ins
        inputs, centres = np.zeros((len(values), encoder.n_inputs)), self.centres[own]
        inputs[:, column] = values
        factors = kernels(np.ascontiguousarray(self.space.points(inputs)[:, own]), centres, self.power)
        others = np.exp(distances(np.ascontiguousarray(points[:, own]), centres, self.power) - apart)
        return factors @ (others.mean(axis=0, dtype=float)[:, None] * self.weights)

    def effects(self, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        means = self._means(encoder)
        others = means.prod(axis=0) / np.maximum(means, 1e-300)
        effects = np.zeros((*values.shape, self.weights.shape[1]))
        for place, point in enumerate(self.space.points(values)):
            effects[place, self._sources[0]] = (self._factors(point) * others) @ self.weights
        return effects

    def check(self, encoder: TableEncoder) -> None:
        self.space.check(encoder)
        require(
            self.centres.shape == (len(self.space), len(self.weights))
            and self.centres.size
            and self.centres.dtype == f32
            and self.power in (1, 2)
            and encoder.background is not None,
            "its kernels do not match their weights",
        )


@compiled
def _column_factors(point: np.ndarray, centres: np.ndarray, bounds: np.ndarray, power: int) -> np.ndarray:
    """(columns, centres): each column's factor of each kernel."""
    factors = np.zeros((len(bounds) - 1, centres.shape[1]))
    for column in range(len(factors)):
        for j in range(bounds[column], bounds[column + 1]):
            for i in range(centres.shape[1]):
                difference = point[j] - centres[np.uint64(j), i]
                factors[column, i] += difference * difference if power == 2 else abs(difference)
        for i in range(centres.shape[1]):
            factors[column, i] = exp_negative(f32(factors[column, i]))
    return factors
