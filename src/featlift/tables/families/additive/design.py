"""The features of an additive model, laid out and scaled for a ridge."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featlift.linear.ridge.held_out import Judge, RidgeFit, squared_error
from featlift.linear.ridge.signed import fit_signed_ridge
from featlift.losses.squared import Squared
from featlift.losses.targets import Targets
from featlift.model.block import Block, summed_scores
from featlift.tables.families.additive.block import WINDOW, AdditiveBlock
from featlift.tables.families.additive.lookup_block import LookupBlock
from featlift.tables.families.space import NUMBER, coordinates_of
from featlift.tables.training import TableTraining
from featlift.training.stacking import Candidate

_INDICATOR_SCALE = 2.0


@dataclass(frozen=True, eq=False)
class Design:
    """`matrix` holds the `block`'s features on the training's `rows`, times `scales`.

    Those of the `lookups` follow.
    """

    training: TableTraining
    rows: slice
    block: AdditiveBlock
    scales: np.ndarray
    matrix: np.ndarray
    lookups: tuple[LookupBlock, ...] = ()

    @classmethod
    def of(cls, training: TableTraining, n_windows: Any = 1, with_columns: bool = True) -> Design:
        """Categories, gaps, numbers, and up to `n_windows` ramps on each: one count, or one a column."""
        block, sizes = _layout(training, n_windows, with_columns)
        width, room = max(len(sizes), 1), training.settings.budget.design_cells
        rows = training.fitting_rows(int(np.clip(min(4e6, room) / width, 4000, 8000)))
        if rows.start or training.targets.groups is None:  # Scored rows of one group must stay together.
            rows = slice(rows.start, min(rows.stop, rows.start + max(1000, 2 * room // width)))
        features = block.features(training.inputs[rows])
        is_gap = np.isnan(features)
        fills = np.where(is_gap, 0, features).sum(axis=0) / np.maximum((~is_gap).sum(axis=0), 1)
        np.copyto(features, fills, where=is_gap)
        spreads = features.std(axis=0)
        scales = sizes / np.where(block.codes == NUMBER, np.maximum(spreads, 0.1), 1)
        features *= scales
        return cls(training, rows, replace(block, fills=fills, spreads=spreads), scales, features)

    def with_lookups(self, keys: list[tuple[int, str, int]]) -> Design:
        """Also an indicator for each value of each (column, key, number of values) that varies."""
        inputs, lookups, matrices = self.training.inputs[self.rows], [], [self.matrix]
        for column, key, count in keys:
            lookup = LookupBlock(np.zeros((count, 1)), 0.0, column, key, np.zeros(count))
            features = lookup.features(inputs)
            if np.count_nonzero(shares := features.mean(axis=0)) > 1:
                lookups.append(replace(lookup, shares=shares))
                matrices.append(features * _INDICATOR_SCALE)
        return replace(self, matrix=np.hstack(matrices), lookups=tuple(lookups))

    def fit(self, targets: Targets, penalties: np.ndarray, judge: Judge = squared_error) -> RidgeFit:
        """A ridge on the matrix that keeps the training's constraints. `targets` are those of its rows."""
        signs = self.training.signs[self.block.columns] * np.isin(self.block.codes, (NUMBER, WINDOW))
        return fit_signed_ridge(
            self.matrix, targets, np.pad(signs, (0, self.matrix.shape[1] - len(signs))), penalties, judge
        )

    def candidate(self, fit: RidgeFit, n_scored: int) -> Candidate:
        """A ridge on the matrix, with held-out scores for the first rows."""
        own, *others = np.split(fit.weights, np.cumsum([len(self.block), *map(len, self.lookups)])[:-1])
        blocks: list[Block] = [replace(self.block, weights=own * self.scales[:, None])]
        for lookup, weights in zip(self.lookups, others, strict=True):
            weights = weights * _INDICATOR_SCALE
            spread = np.sqrt(lookup.shares @ (weights - lookup.shares @ weights) ** 2).mean()
            blocks.append(replace(lookup, weights=weights, spread=float(spread)))
        held_out, first = np.empty((n_scored, len(fit.bias))), self.rows.start
        stop = min(first + len(self.matrix), n_scored)
        held_out[first:stop] = fit.held_out[: max(stop - first, 0)]
        for unseen in (slice(min(first, n_scored)), slice(stop, n_scored)):
            held_out[unseen] = summed_scores(blocks, fit.bias, self.training.inputs[unseen])
        return Candidate(tuple(blocks), fit.bias, held_out)


def _layout(training: TableTraining, n_windows: Any, with_columns: bool) -> tuple[AdditiveBlock, np.ndarray]:
    """The features with no weights yet, and the prior size of each one's weight."""
    # A stray extreme must not squeeze a column's other values together, but a numeric target may follow it.
    tail = 0 if isinstance(training.targets.loss, Squared) else 0.01
    ends = _quantiles(training.ordered, np.array([tail, 1 - tail]))
    ends = np.where(ends[:, :1] < ends[:, 1:], ends, _quantiles(training.ordered, np.array([0, 1])))
    columns, codes = coordinates_of(training)
    numbers = columns[codes == NUMBER]
    counts = np.broadcast_to(n_windows, len(ends))[numbers, None]
    shares = np.minimum(np.arange(counts.max(initial=1) + 1) / counts, 1)
    knots = _quantiles(training.ordered[numbers], tail + (1 - 2 * tail) * shares)
    rises = knots[:, 1:] > knots[:, :-1]
    rises &= rises.sum(axis=1, keepdims=True) > 1  # A single window would be the column itself.
    owner, step = np.nonzero(rises)
    is_kept = (codes != NUMBER) | with_columns | ~np.isin(columns, numbers[owner])
    columns, codes = columns[is_kept], codes[is_kept]
    lows = np.append(ends[columns, 0], knots[owner, step])
    highs = np.append(ends[columns, 1], knots[owner, step + 1])
    sizes = np.append(np.ones(len(codes)), 1.4 / np.sqrt(rises.sum(axis=1)[owner]))
    columns, codes = np.append(columns, numbers[owner]), np.append(codes, np.full(len(owner), WINDOW))
    unknown = np.full(len(codes), np.nan)
    return AdditiveBlock(unknown[:, None], columns, codes, lows, highs, unknown, unknown), sizes


def _quantiles(ordered: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(columns, shares) values of the sorted columns, whose gaps come last."""
    last = (~np.isnan(ordered)).sum(axis=1, keepdims=True) - 1
    return np.take_along_axis(ordered, (last * shares).round().astype(np.intp), axis=1)
