"""Warn of a column that, taken as a whole, is unlike itself in training.

A warning needs most of a call's rows to be odd, and far more of them than in training. So a few rows, or a
few odd ones among many, never raise one.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from featlift.errors import listed, warn

if TYPE_CHECKING:
    from featlift.tables.schema.encoder import TableEncoder

FEWEST_ROWS = 10
_SAMPLED_ROWS = 64
# By Hoeffding's inequality, rows like the training rows reach this with a chance under one in a million.
_EVIDENCE = 7.0
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # Its multiples spread evenly, and fall in step with no pattern.
_SPOTS = np.sort(np.arange(1, _SAMPLED_ROWS + 1) * _GOLDEN_RATIO % 1)

_Block = tuple[np.ndarray, int]
_pending: ContextVar[dict[TableEncoder, list[_Block]] | None] = ContextVar("pending", default=None)


@dataclass(frozen=True, eq=False)
class Usual:
    """What each column's training values lead one to expect. A bound that does not apply is NaN.

    A number is far off below `low` or above `high`, and tiny if its size is under `tiny`. `other` is the
    code of unknown categories. `typical` is the median size.
    """

    low: np.ndarray
    high: np.ndarray
    tiny: np.ndarray
    other: np.ndarray
    typical: np.ndarray

    @classmethod
    def of(cls, encoder: TableEncoder, background: np.ndarray) -> Usual:
        is_number = np.array([column.kind in ("number", "duration") for column in encoder.columns])
        least, most = np.fmin.reduce(background), np.fmax.reduce(background)
        span = np.where(is_number & (most > least), most / 2 - least / 2, np.nan)
        # Years and counters leave their range in time, but do not change their size.
        with np.errstate(over="ignore"):
            low = np.minimum(least - 2 * span, least - abs(least) / 3)
            high = np.maximum(most + 2 * span, most + abs(most) / 2)
        typical = _median_sizes(background)
        tiny = np.where(np.isnan(span), np.nan, typical / 20)
        return cls(low, high, tiny, np.where(encoder.levels > 1, encoder.levels - 1, np.nan), typical)

    def shares(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(4, columns): the shares of empty, unknown, far and tiny values, and the rows that each is of."""
        sizes = abs(rows)
        is_gap = np.isnan(rows)
        tests = (is_gap, rows == self.other, (rows < self.low) | (rows > self.high), sizes < self.tiny)
        counts = np.array([*tests, sizes > 0]).view(np.int8).sum(axis=1, dtype=np.int16)
        odd, present, nonzero = counts[:4], len(rows) - counts[0], counts[4]
        odd[3] = np.maximum(odd[3] - (present - nonzero), 0)
        counted = np.array([np.full_like(present, len(rows)), present, nonzero, nonzero])
        return np.minimum(odd / np.maximum(counted, 1), 1), counted


def observe(encoder: TableEncoder, inputs: np.ndarray) -> None:
    """Check encoded rows now or, within `checking_once`, together with the rest at its end."""
    sample = inputs if len(inputs) <= _SAMPLED_ROWS else inputs[(_SPOTS * len(inputs)).astype(np.intp)]
    if (pending := _pending.get()) is None:
        _check(encoder, sample)
        return
    blocks = pending.setdefault(encoder, [])
    blocks.append((sample, len(inputs)))
    if len(blocks) > _SAMPLED_ROWS:
        blocks[:] = [_merged(blocks)]


@contextmanager
def checking_once() -> Iterator[None]:
    """Judge all the blocks that are encoded inside as one table, since a sorted table's blocks are odd."""
    pending: dict[TableEncoder, list[_Block]] = {}
    token = _pending.set(pending)
    try:
        yield
    finally:
        _pending.reset(token)
    for encoder, blocks in pending.items():
        observe(encoder, _merged(blocks)[0])


def _merged(blocks: list[_Block]) -> _Block:
    """An even sample of the blocks' samples, and the number of rows that it stands for."""
    rows, total = np.vstack([sample for sample, _ in blocks]), sum(count for _, count in blocks)
    if total <= _SAMPLED_ROWS:
        return rows, total
    ends = np.concatenate([np.full(len(sample), count / len(sample)) for sample, count in blocks]).cumsum()
    return rows[np.searchsorted(ends, _SPOTS * total)], total


def _check(encoder: TableEncoder, rows: np.ndarray) -> None:
    if len(rows) < FEWEST_ROWS:
        return
    usual, expected = encoder.usual
    shares, counted = usual.shares(rows)
    excess = shares - expected
    is_odd = (excess >= 0.5) & (counted * excess**2 >= _EVIDENCE)
    if not is_odd.any():
        return
    empty, unknown, far, tiny = is_odd
    names = np.array(encoder.names, dtype=object)
    if (empty := empty & (shares[0] > 0.9)).any():
        warn(f"{_subject(names[empty])} empty, unlike in training. Did a join or a conversion fail?")
    if unknown.any():
        column = encoder.columns[unknown.argmax()]
        warn(
            f"{_subject(names[unknown])} mostly unknown categories, which count as (other). In training, "
            f"{column.name!r} held {listed(column.categories, 3)}. Has the coding changed?"
        )
    if (shifted := far | (tiny & (excess[3] > 0.75) & (counted[3] >= 2 * FEWEST_ROWS))).any():
        place = shifted.argmax()
        now, then = _median_sizes(rows[:, [place]])[0], usual.typical[place]
        warn(
            f"{_subject(names[shifted])} far from the training values. The usual size of {names[place]!r} is "
            f"{now:.3g}, and was {then:.3g}. Has the unit changed, or the order of the columns?"
        )


def _subject(names: np.ndarray) -> str:
    return f"Column {listed(list(names))} is" if len(names) == 1 else f"Columns {listed(list(names))} are"


def _median_sizes(rows: np.ndarray) -> np.ndarray:
    """Of each column's values that are neither zero nor gaps."""
    sizes = np.sort(np.where(rows == 0, np.nan, abs(rows)), axis=0)
    return sizes[(~np.isnan(sizes)).sum(axis=0) // 2, np.arange(rows.shape[1])]
