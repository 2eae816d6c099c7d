"""An additive model: ridge regression on columns and their linear splines (Hastie and Tibshirani 1986)."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from featlift.linear.ridge.held_out import rescaled_error
from featlift.linear.ridge.spectral import fit_ridge
from featlift.model.model import summed_scores
from featlift.tables.families.additive.block import WINDOW, AdditiveBlock
from featlift.tables.families.space import NUMBER, coordinates_of
from featlift.tables.training import TableTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack

_PENALTIES = np.logspace(-3, 2.5, 9)
_HANDFUL, _LEAST_CLASS_ROWS = 14, 5


@dataclass(frozen=True, kw_only=True)
class Additive(Family):
    """Categories and gaps come with either of its names."""

    names: tuple[str, ...] = ("columns", "windows")
    most_windows_per_column: int = 16
    most_windows: int = 192

    def fit(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        with_columns, with_windows = map(training.settings.wants, self.names)
        count = min(
            self.most_windows_per_column, self.most_windows // max(1, (training.encoder.levels == 0).sum())
        )
        count = max(count if with_windows else 1, 1 if with_columns else 2)
        return _fit_ridge(training.linearised, *_layout(training, count, with_columns), _PENALTIES)


def is_handful(training: TableTraining) -> bool:
    """Whether leaving a row out takes away so much of its class that held-out scores point the wrong way."""
    return len(training) < _HANDFUL or np.bincount(training.targets.codes).max() < _LEAST_CLASS_ROWS


def fit_handful(training: TableTraining) -> Candidate:
    """A linear model with a fixed penalty. For classes, 4 is the slope of the log odds at even chances."""
    targets, bias = training.targets, training.targets.constant()
    slope, penalty = (4.0, 0.5) if targets.has_classes else (1.0, 0.05)
    found = _fit_ridge(training, *_layout(training, 1, with_columns=True), np.array([penalty]))
    blocks = tuple(line.blocks[0].scaled(slope) for line in found)
    bias = bias + sum(slope * (line.bias - targets.mean(targets.values)) for line in found)
    return Candidate(blocks, bias, summed_scores(blocks, bias, training.inputs[: training.n_scored]))


def _fit_ridge(
    training: TableTraining, block: AdditiveBlock, sizes: np.ndarray, penalties: np.ndarray
) -> list[Candidate]:
    if not len(sizes):
        return []
    rows = training.fitting_rows(int(np.clip(4e6 / len(sizes), 4000, 8000)))
    features = block.features(training.inputs[rows])
    is_gap = np.isnan(features)
    fills = np.where(is_gap, 0, features).sum(axis=0) / np.maximum((~is_gap).sum(axis=0), 1)
    np.copyto(features, fills, where=is_gap)
    spreads = features.std(axis=0)
    scales = sizes / np.where(block.codes == NUMBER, np.maximum(spreads, 0.1), 1)
    fit = fit_ridge(features * scales, training.targets[rows], penalties, rescaled_error)
    block = replace(block, weights=fit.weights * scales[:, None], fills=fills, spreads=spreads)
    scored = slice(training.n_scored)
    held_out = training.scores_of(block, fit.bias, scored) if rows.start else fit.held_out[scored]
    return [Candidate((block,), fit.bias, held_out)]


def _layout(training: TableTraining, n_windows: int, with_columns: bool) -> tuple[AdditiveBlock, np.ndarray]:
    """The features with no weights yet, and the prior size of each one's weight."""
    # A stray extreme must not squeeze a column's other values together, but a numeric target may follow it.
    tail = 0.01 if training.targets.has_classes else 0
    ends = _quantiles(training.ordered, np.array([tail, 1 - tail]))
    ends = np.where(ends[:, :1] < ends[:, 1:], ends, _quantiles(training.ordered, np.array([0, 1])))
    columns, codes = coordinates_of(training)
    numbers = columns[codes == NUMBER]
    knots = _quantiles(training.ordered, np.linspace(tail, 1 - tail, n_windows + 1))[numbers]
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
