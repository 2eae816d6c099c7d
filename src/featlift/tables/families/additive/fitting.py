"""Fit columns and windows together, by ridge regression."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from featlift.linear.ridge import fit_ridge, rescaled_error
from featlift.model.model import Candidate
from featlift.tables.families.additive.block import WINDOW, WindowBlock
from featlift.tables.families.space import NUMBER, Space
from featlift.tables.training import Training

_MOST_WINDOWS_PER_COLUMN, _MOST_WINDOWS = 16, 192
_PENALTIES = np.logspace(-3, 2.5, 9)


def fit_windows(
    training: Training, space: Space, families: Collection[str], penalties: np.ndarray = _PENALTIES
) -> Candidate | None:
    """`families` holds "columns", "windows" or both. Categories and gaps come with either."""
    block, sizes = _layout(training, space, families)
    if not len(sizes):
        return None
    rows = training.fitting_rows(int(np.clip(4e6 / len(sizes), 4000, 8000)))
    features = block.features(training.inputs[rows])
    is_gap = np.isnan(features)
    fills = np.where(is_gap, 0, features).sum(axis=0, dtype=float) / np.maximum((~is_gap).sum(axis=0), 1)
    np.copyto(features, fills, where=is_gap, casting="same_kind")
    spreads = features.std(axis=0)
    scales = sizes / np.where(block.codes == NUMBER, np.maximum(spreads, 0.1), 1)
    fit = fit_ridge(features * scales, training.targets[rows], penalties, rescaled_error)
    block = replace(block, weights=fit.weights * scales[:, None], fills=fills, spreads=spreads)
    scored = slice(len(training.folds))
    held_out = training.scores_of(block, fit.bias, scored) if rows.start else fit.held_out[scored]
    return Candidate((block,), fit.bias, held_out)


def _layout(training: Training, space: Space, families: Collection[str]) -> tuple[WindowBlock, np.ndarray]:
    """The features with no weights yet, and the prior size of each one's weight."""
    # A stray extreme must not squeeze a column's other values together, but a numeric target may follow it.
    tail = 0.01 if training.targets.are_classes else 0
    ends = _quantiles(training.ordered, np.array([tail, 1 - tail]))
    ends = np.where(ends[:, :1] < ends[:, 1:], ends, _quantiles(training.ordered, np.array([0, 1])))
    numbers = space.columns[space.codes == NUMBER]
    count = (
        min(_MOST_WINDOWS_PER_COLUMN, _MOST_WINDOWS // max(1, len(numbers))) if "windows" in families else 1
    )
    knots = _quantiles(
        training.ordered, np.linspace(tail, 1 - tail, max(count, 1 + ("columns" not in families)) + 1)
    )[numbers]
    rises = knots[:, 1:] > knots[:, :-1]
    rises &= rises.sum(axis=1, keepdims=True) > 1  # A single window would be the column itself.
    owner, step = np.nonzero(rises)
    is_kept = (space.codes != NUMBER) | ("columns" in families) | ~np.isin(space.columns, numbers[owner])
    columns, codes = space.columns[is_kept], space.codes[is_kept]
    lows, highs = (
        np.append(ends[columns, 0], knots[owner, step]),
        np.append(ends[columns, 1], knots[owner, step + 1]),
    )
    sizes = np.append(np.ones(len(codes)), 1.4 / np.sqrt(rises.sum(axis=1)[owner]))
    columns, codes = np.append(columns, numbers[owner]), np.append(codes, np.full(len(owner), WINDOW))
    unknown = np.full(len(codes), np.nan)
    return WindowBlock(unknown[:, None], columns, codes, lows, highs, unknown, unknown), sizes


def _quantiles(ordered: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(columns, shares) values of the sorted columns, whose gaps come last."""
    last = (~np.isnan(ordered)).sum(axis=1, keepdims=True) - 1
    return np.take_along_axis(ordered, (last * shares).round().astype(np.intp), axis=1)
