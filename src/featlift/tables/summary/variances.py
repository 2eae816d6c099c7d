"""The variance of a model's score, split into what each column does alone and what it does with others.

This is the functional analysis of variance of Sobol (1993), over the background. A column's part in
interactions is estimated as by Jansen (1999): from how much the rest of the score moves when it is redrawn.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from featlift.model.block import summed_scores
from featlift.model.model import Model
from featlift.tables.block import Cycles, TableBlock, background_of, encoder_of, shuffled
from featlift.tables.calendar import calendar_part
from featlift.tables.curves.block import CurveBlock
from featlift.tables.curves.frames import curves_of
from featlift.tables.schema.encoder import TableEncoder

# A column's place, and a part of its dates or nothing.
Key = tuple[int, str]

# Wide tables get fewer strata, rows and redrawn columns, so that the time stays about the same.
_MOST_CELLS, _LEAST_STRATA = 400_000, 16
_MOST_ROWS, _LEAST_ROWS = 1024, 64
_MOST_REDRAWN_ROWS, _MOST_REDRAWN_CELLS = 6000, 6_000_000
_LEAST_REDRAWS, _LEAST_REDRAWN_COLUMNS = 16, 20
# Categories that are too rare for the background are tried too, as if they filled this part of a stratum.
_RARE_LEVELS, _RARE_WEIGHT = 32, 0.25


@dataclass(frozen=True, eq=False)
class MainEffect:
    """What a column, or a part of a date, does alone: (points, outputs) `effects` at some of its `values`.

    Its variance is `alone`, and that of the interactions that it is in is `together`.
    """

    key: Key
    alone: float
    together: float
    values: np.ndarray
    weights: np.ndarray
    effects: np.ndarray

    @property
    def importance(self) -> float:
        return (self.alone + self.together) ** 0.5


def main_effects(model: Model) -> tuple[list[MainEffect], float]:
    """Of the columns that matter, the most important first; and the interactions' share of the variance."""
    encoder = encoder_of(model)
    values, weights, strata = _points(encoder, len(model.bias))
    effects, cycles = np.zeros((*values.shape, len(model.bias))), Cycles()
    for block in model.blocks:
        assert isinstance(block, TableBlock)
        effects += block.effects(values, encoder)
        cycles |= {key: cycles.get(key, 0) + own for key, own in block.cycles().items()}
    shapes: dict[Key, tuple[np.ndarray, ...]] = {
        (place, ""): own
        for place, own in enumerate(zip(values.T, weights.T, effects.swapaxes(0, 1), strict=True))
    }
    alone = dict(zip(shapes, _variance(effects, weights[:, :, None]).tolist(), strict=True))
    for key, own in cycles.items():
        is_seen = np.where(own.any(axis=1) | ~own.any(), 1.0, 0)  # Some weekdays or hours may never come.
        shapes[key], alone[key] = (np.arange(len(own)), is_seen, own), float(_variance(own, is_seen[:, None]))
    if curves := curves_of(model):  # They know their own variances, and those are over the real rows.
        alone |= {key: curve.spread**2 for key, curve in curves.curves.items()}
        together, mixed = _variances_of_pairs(curves)
    else:
        together, mixed = _Remainder(model, values[:strata], effects[:strata], cycles).variances(alone)
    total = sum(alone.values()) + mixed
    found = [MainEffect(key, alone[key], together.get(key, 0.0), *own) for key, own in shapes.items()]
    kept = [own for own in found if own.importance**2 > 1e-12 * total]
    return sorted(kept, key=lambda own: -own.importance), mixed / total if total else 0.0


def _variances_of_pairs(block: CurveBlock) -> tuple[dict[Key, float], float]:
    pairs, together = [table for table in block.leading if table.is_pair], defaultdict[Key, float](float)
    for pair in pairs:
        for axis in pair.axes:
            together[axis.key] += pair.spread**2
    return together, sum(pair.spread**2 for pair in pairs)


def _points(encoder: TableEncoder, n_outputs: int) -> tuple[np.ndarray, np.ndarray, int]:
    """(points, columns) values and their weights; and how many of the first are strata of the background."""
    background = background_of(encoder)
    count = min(len(background), max(_LEAST_STRATA, _MOST_CELLS // encoder.n_inputs // -(-n_outputs // 8)))
    strata = background[(2 * np.arange(count) + 1) * len(background) // (2 * count)]
    levels = np.where([column.kind == "boolean" for column in encoder.columns], 2, encoder.levels - 1)
    codes = np.arange(min(max(levels.max(), 0), _RARE_LEVELS))[:, None]
    is_rare = (codes < levels) & ~(strata[:, None] == codes).any(axis=0)
    values = np.vstack([strata, np.where(is_rare, codes, strata[0])])
    return values, np.vstack([np.ones(strata.shape), _RARE_WEIGHT * is_rare]), count


def _variance(effects: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Along the first axis, averaged over the outputs. What all classes gain alike changes nothing."""
    shares, moves = weights / weights.sum(axis=0), effects - effects[0]
    if moves.shape[-1] > 1:
        moves -= moves.mean(axis=-1, keepdims=True)
    moves -= (shares * moves).sum(axis=0)
    return (shares * moves**2).sum(axis=0).mean(axis=-1)


@dataclass(frozen=True, eq=False)
class _Remainder:
    """The score less all main effects, on rows whose cells are drawn from the `strata` independently."""

    model: Model
    strata: np.ndarray
    effects: np.ndarray
    cycles: Cycles

    def of(self, draws: np.ndarray) -> np.ndarray:
        """(rows, outputs), for (rows, columns) numbers of strata."""
        inputs = np.take_along_axis(self.strata, draws, axis=0)
        scores = summed_scores(self.model.blocks, self.model.bias, inputs)
        for row, own in enumerate(draws):
            scores[row] -= self.effects[own, np.arange(len(own))].sum(axis=0)
        for (column, part), effects in self.cycles.items():
            places = np.nan_to_num(calendar_part(inputs[:, column], part), nan=len(effects)).astype(np.intp)
            scores -= np.vstack([effects, np.zeros(effects.shape[1])])[places]
        return scores

    def variances(self, alone: dict[Key, float]) -> tuple[dict[Key, float], float]:
        """That of each column's interactions, and of all. Of very many columns, only some are redrawn."""
        count, width = self.strata.shape
        rows = int(np.clip(_MOST_CELLS // width, _LEAST_ROWS, _MOST_ROWS))
        draws = shuffled(np.broadcast_to((np.arange(rows) * count // rows)[:, None], (rows, width)))
        remainders = self.of(draws)
        mixed = float(_variance(remainders, np.ones((rows, 1))))
        if mixed <= 1e-8 * sum(alone.values()):  # That much is the rounding of a sum of columns.
            return {}, 0.0
        budget = min(_MOST_REDRAWN_ROWS, _MOST_REDRAWN_CELLS // width)
        leading = sorted(range(width), key=lambda column: -alone[column, ""])
        columns = leading[: max(_LEAST_REDRAWN_COLUMNS, budget // _LEAST_REDRAWS)]
        redraws, together = int(np.clip(budget // len(columns), _LEAST_REDRAWS, rows)), {}
        for column in columns:
            redrawn = draws[:redraws].copy()
            redrawn[:, column] = np.roll(draws[:, column], 1)[:redraws]
            moves = self.of(redrawn) - remainders[:redraws]
            together[column, ""] = min(float(_variance(moves, np.ones((redraws, 1)))) / 2, mixed)
        return together, mixed
