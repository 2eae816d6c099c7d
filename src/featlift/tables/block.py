"""Blocks on tables, and the Shapley values of features that are products over columns, prod_j f_j(x_j).

Let a_j = f_j(x_j), and b_j be its mean over the background. With the columns taken as independent,
column j's value is (a_j - b_j) times the integral over t from 0 to 1 of prod_{i != j} (t a_i + (1 - t) b_i).
That is a polynomial, so Gauss-Legendre quadrature with half as many nodes as factors is exact.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cache
from typing import ClassVar, Self

import numpy as np

from featlift.jit import compiled
from featlift.model.block import Block
from featlift.model.model import Model
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.sql.columns import Addends, SqlColumns

# A product of very many factors is as smooth as an exponential, and this many nodes reach rounding error.
_MOST_NODES = 24

# By a column and a part of its dates, the (levels, outputs) scores of that part.
Cycles = dict[tuple[int, str], np.ndarray]


@dataclass(frozen=True, eq=False)
class TableBlock(Block):
    """A block on a table, which can also show one column's average effect."""

    rows_per_task: ClassVar[int] = 2048

    @abstractmethod
    def effect(self, column: int, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        """(values, outputs): the mean score over rows like those of training, with the column at each value.

        A constant may be left out, as curves are centred afterwards.
        """

    def effects(self, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        """(points, columns, outputs): the same for all columns at once, at (points, columns) values.

        Here the columns are always taken as independent, as in `attributions`.
        """
        return np.stack([self.effect(place, own, encoder) for place, own in enumerate(values.T)], axis=1)

    def cycles(self) -> Cycles:
        """What a date does through its weekday, month or hour, which `effect` leaves out."""
        return {}

    def sql(self, columns: SqlColumns) -> Addends | None:
        """The block's score in SQL; or None if it has too many features for that."""
        return None


@dataclass(frozen=True, eq=False)
class GroupedBlock(TableBlock):
    """Many features that mean little singly. `spread` is the standard deviation of their score."""

    spread: float

    def scaled(self, factor: float) -> Self:
        return replace(super().scaled(factor), spread=float(self.spread * abs(factor)))


def spread_of(scores: np.ndarray) -> float:
    return float(np.sqrt(scores.astype(np.float64).var(axis=0).mean()))


def encoder_of(model: Model) -> TableEncoder:
    assert isinstance(model.encoder, TableEncoder)
    return model.encoder


def background_of(encoder: TableEncoder) -> np.ndarray:
    assert encoder.background is not None
    return encoder.background


def shuffled(background: np.ndarray) -> np.ndarray:
    """Rows in which each column goes its own way. They are the same every time."""
    return np.random.default_rng(0).permuted(background, axis=0)


@cache
def quadrature(factors: int) -> np.ndarray:
    """(2, nodes): the nodes on [0, 1] and their weights, for a product of this many factors."""
    nodes, weights = np.polynomial.legendre.leggauss(min(max(1, (factors + 1) // 2), _MOST_NODES))
    return np.array([(nodes + 1) / 2, weights / 2])


@compiled
def product_shares(own: np.ndarray, mean: np.ndarray, rule: np.ndarray) -> np.ndarray:
    """Each factor's Shapley value, for (factors, features) arrays of a and b and a `quadrature`.

    Pad shorter products with factors whose a and b are both 1.
    """
    n_factors, n_features = own.shape
    shares = np.zeros((n_factors, n_features))
    before, running = np.empty((n_factors, n_features)), np.empty(n_features)
    for node in range(rule.shape[1]):
        t = rule[0, node]
        for i in range(n_features):
            running[i] = rule[1, node]
        for j in range(n_factors):
            for i in range(n_features):
                before[j, i] = running[i]
                running[i] *= mean[j, i] + t * (own[j, i] - mean[j, i])
        for i in range(n_features):
            running[i] = 1
        for back in range(n_factors):
            j = n_factors - 1 - back
            for i in range(n_features):
                shares[j, i] += before[j, i] * running[i] * (own[j, i] - mean[j, i])
                running[i] *= mean[j, i] + t * (own[j, i] - mean[j, i])
    return shares
