"""The features of a `ProximalSVC`: a table's numbers as they are, and indicators of categories and gaps."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from featlift.errors import require
from featlift.model.block import Attributions, Block, Term, weight_sizes
from featlift.parallel import slices, thread_map
from featlift.tables.schema.encoder import TableEncoder

_NUMBER, _GAP = -1, -2
_MOST_INDICATORS = 100
_CELLS_PER_TASK = 2**16


def row_blocks(rows: int, columns: int) -> list[slice]:
    return slices(rows, max(min(columns, 1024), _CELLS_PER_TASK // max(columns, 1)))


@dataclass(frozen=True, eq=False)
class ColumnBlock(Block):
    """Feature i reads column `columns[i]`. By `codes[i]` it is 1 for that category, 1 for a gap (-2), or
    the number (-1), with its mean for a gap. `means` and `spreads` are those of the training rows.
    """

    columns: np.ndarray
    codes: np.ndarray
    means: np.ndarray
    spreads: np.ndarray

    @classmethod
    def of(cls, inputs: np.ndarray, levels: np.ndarray, row_weights: np.ndarray) -> ColumnBlock:
        """The features of encoded rows, not yet weighted. Categories come commonest first."""
        is_gap, kinds = np.isnan(inputs), np.arange(_GAP, _MOST_INDICATORS)
        wanted = (kinds >= 0) & (kinds < levels[:, None] - 1)
        wanted[:, 0], wanted[:, 1] = is_gap.any(axis=0), levels == 0
        columns, places = np.nonzero(wanted)
        means = np.zeros(len(columns))
        block = cls(np.empty((len(columns), 0)), columns.astype(np.int64), kinds[places], means, means)
        for place in np.flatnonzero((block.codes == _NUMBER) & wanted[columns, 0]):
            is_present = ~is_gap[:, columns[place]]
            means[place] = np.average(inputs[is_present, columns[place]], weights=row_weights[is_present])
        return block._with_moments(inputs, row_weights / row_weights.sum())

    def _with_moments(self, inputs: np.ndarray, shares: np.ndarray) -> ColumnBlock:
        """Sums about the first row stay exact for a constant column, and precise for one far from zero."""
        origin = self.features(inputs[:1])[0]

        def sums(rows: slice) -> np.ndarray:
            moved = self.features(inputs[rows]) - origin
            with np.errstate(over="ignore"):
                return np.array([shares[rows] @ moved, shares[rows] @ np.square(moved, out=moved)])

        first, second = np.sum(thread_map(sums, row_blocks(len(inputs), len(origin))), axis=0)
        require(np.isfinite(second).all(), "A column holds numbers over 1e150. Give it a larger unit.")
        return replace(self, means=origin + first, spreads=np.sqrt(np.maximum(second - first**2, 0)))

    @property
    def scales(self) -> np.ndarray:
        """What standardises the numbers, and leaves the indicators alone. A constant counts for nothing."""
        return (self.spreads > 0) / np.where((self.codes == _NUMBER) & (self.spreads > 0), self.spreads, 1)

    def features(self, inputs: np.ndarray) -> np.ndarray:
        features = inputs.take(self.columns, axis=1)
        is_gap, marks = np.isnan(features), np.flatnonzero(self.codes != _NUMBER)
        features[:, marks] = np.where(
            self.codes[marks] == _GAP, is_gap[:, marks], features[:, marks] == self.codes[marks]
        )
        is_gap[:, marks] = False
        return np.where(is_gap, self.means, features) if is_gap.any() else features

    def feature_names(self, encoder: TableEncoder) -> list[str]:
        columns = [encoder.columns[place] for place in self.columns]
        return [
            column.name + (f" is {column.show(np.nan if code == _GAP else code)}" if code != _NUMBER else "")
            for column, code in zip(columns, self.codes, strict=True)
        ]

    def terms(self, encoder: TableEncoder) -> list[Term]:
        rows = zip(
            self.feature_names(encoder), weight_sizes(self.weights) * self.spreads, self.weights, strict=True
        )
        return [Term(name, "columns", float(importance), weights) for name, importance, weights in rows]

    def attributions(self, inputs: np.ndarray, encoder: TableEncoder) -> Attributions:
        values = np.zeros((*inputs.shape, self.weights.shape[1]))
        moved = self.features(inputs) - self.means
        for column, feature, weights in zip(self.columns, moved.T, self.weights, strict=True):
            values[:, column] += feature[:, None] * weights
        return Attributions(values, self.means @ self.weights)

    def check(self, encoder: TableEncoder) -> None:
        vectors = (self.columns, self.codes, self.means, self.spreads)
        fits = all(one.shape == self.weights.shape[:1] for one in vectors) and self.columns.dtype.kind == "i"
        require(fits and np.isin(self.columns, range(encoder.n_inputs)).all(), "its features lack columns")
