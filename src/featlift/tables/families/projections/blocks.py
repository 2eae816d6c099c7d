"""The fitted families: projections, and windows on a projection."""

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.model.block import Attributions, Term, weight_sizes
from featlift.tables.block import TableBlock, background_of, shuffled
from featlift.tables.families.projections.knots import Knots
from featlift.tables.families.projections.projections import Projections
from featlift.tables.schema.encoder import TableEncoder

_LISTED_WINDOWS = 7


@dataclass(frozen=True, eq=False)
class ProjectionBlock(TableBlock):
    """Projections, less their training `means`; `spreads` are their standard deviations."""

    projections: Projections
    means: np.ndarray
    spreads: np.ndarray

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return self.projections.values(inputs) - self.means

    def feature_names(self, encoder: TableEncoder) -> list[str]:
        return self.projections.formulas(encoder)

    def terms(self, encoder: TableEncoder) -> list[Term]:
        rows = zip(
            self.feature_names(encoder), self.spreads * weight_sizes(self.weights), self.weights, strict=True
        )
        return [Term(name, "projections", float(importance), weights) for name, importance, weights in rows]

    def attributions(self, inputs: np.ndarray, encoder: TableEncoder) -> Attributions:
        space, background = self.projections.space, background_of(encoder)
        moved = space.points(inputs) - space.points(background).mean(axis=0, dtype=np.float64)
        values = np.zeros((*inputs.shape, self.weights.shape[1]))
        for column, shift, slope in zip(
            space.columns, moved.T, self.projections.directions @ self.weights, strict=True
        ):
            values[:, column] += shift[:, None] * slope
        return Attributions(values, self.features(background).mean(axis=0) @ self.weights)

    def effect(self, column: int, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        return self.features(_varying(column, values, encoder)) @ self.weights

    def effects(self, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        return self.attributions(values, encoder).values

    def check(self, encoder: TableEncoder) -> None:
        self.projections.check(encoder)
        shapes = {self.means.shape, self.spreads.shape, self.weights.shape[:1]}
        require(shapes == {(len(self.projections),)}, "its projections do not match their weights")


@dataclass(frozen=True, eq=False)
class ClusterBlock(TableBlock):
    """Windows on one projection. `moments` holds the training means of their pairwise products."""

    projection: Projections
    knots: Knots
    moments: np.ndarray

    @property
    def _means(self) -> np.ndarray:
        return self.moments.sum(axis=1)  # The windows sum to 1.

    @property
    def _only_column(self) -> int | None:
        columns = self.projection.space.columns
        return int(columns[0]) if columns[0] == columns[-1] else None

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return self.knots.windows(self.projection.values(inputs)[:, 0])

    def _subject(self, encoder: TableEncoder) -> str:
        formula = self.projection.formulas(encoder)[0]
        formula = formula if len(self.projection.space) == 1 else f"({formula})"
        return f"{formula} mod {self.knots.period:.5g}" if self.knots.period else formula

    def feature_names(self, encoder: TableEncoder) -> list[str]:
        places, period = self.knots.places, self.knots.period
        decimals = 2 - int(np.floor(np.log10(np.diff(places).min())))
        if period:
            places = (places + 1e-3 * period) % period - 1e-3 * period  # Just short of the period is 0.
        return [f"{self._subject(encoder)} near {place + 0.0:.12g}" for place in places.round(decimals)]

    def terms(self, encoder: TableEncoder) -> list[Term]:
        covariance = self.moments - np.outer(self._means, self._means)
        if len(self.knots) > _LISTED_WINDOWS:
            variance = ((covariance @ self.weights) * self.weights).sum(axis=0).mean()
            name = f"{len(self.knots)} windows on {self._subject(encoder)}"
            return [Term(name, "clusters", float(np.sqrt(max(variance, 0))))]
        importances = np.sqrt(np.maximum(np.diag(covariance), 0)) * weight_sizes(self.weights)
        rows = zip(self.feature_names(encoder), importances, self.weights, strict=True)
        return [Term(name, "clusters", float(importance), weights) for name, importance, weights in rows]

    def attributions(self, inputs: np.ndarray, encoder: TableEncoder) -> Attributions:
        base = self._means @ self.weights
        share = self.features(inputs) @ self.weights - base
        values = np.zeros((*inputs.shape, len(base)))
        if self._only_column is None:
            return Attributions(values, base, {self._subject(encoder): share})
        values[:, self._only_column] = share
        return Attributions(values, base)

    def effect(self, column: int, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        if column not in self.projection.space.columns:
            return np.zeros((len(values), self.weights.shape[1]))
        others = shuffled(background_of(encoder))
        others[:, column] = 0
        own, zero = (
            self.projection.values(_varying(column, cells, encoder)) for cells in (values, np.zeros(1))
        )
        sums = own - zero + self.projection.values(others).T
        return self.knots.windows(sums.ravel()).reshape(*sums.shape, -1).mean(axis=1) @ self.weights

    def check(self, encoder: TableEncoder) -> None:
        self.projection.check(encoder)
        self.knots.check()
        count = len(self.knots)
        is_valid = len(self.projection) == 1 and len(self.projection.space) > 0 and len(self.weights) == count
        require(is_valid and self.moments.shape == (count, count), "its windows do not match their weights")


def _varying(column: int, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
    """Rows that differ in one column alone."""
    inputs = np.zeros((len(values), encoder.n_inputs))
    inputs[:, column] = values
    return inputs
