"""The cells of curves and pairs that a row falls between, and the score that is interpolated there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from featlift.jit import compiled
from featlift.simd import u64
from featlift.tables.calendar import calendar_part
from featlift.tables.curves.axis import Axes, Axis

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Layout:
    """Tables of one or two axes, laid end to end from their `starts`. A pair's table goes row by row.

    For the compiled loops, `facts` has a row for each of the `axes`: its column, its first place in `knots`,
    the slot of its gap, its levels, and whether it goes on at either end. `widths` are 1 for a curve, and for
    a pair the slots of its second axis.
    """

    axes: Axes
    knots: np.ndarray
    facts: np.ndarray
    widths: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, tables: Sequence[Axes]) -> Layout:
        axes = tuple(axis for table in tables for axis in table)
        firsts = np.cumsum([0, *(len(axis.knots) for axis in axes)])[:-1]
        facts = [
            (axis.column, first, len(axis) - 1, axis.levels, *axis.goes_on)
            for first, axis in zip(firsts, axes, strict=True)
        ]
        knots = np.array([knot for axis in axes for knot in axis.knots], np.float64)
        widths = np.array([len(table[1]) if table[1:] else 1 for table in tables], np.int64)
        starts = np.cumsum([0, *(widths * [len(table[0]) for table in tables])], dtype=np.int64)
        return cls(axes, knots, np.array(facts, np.int64).reshape(-1, 6), widths, starts)

    def shares(self, inputs: np.ndarray) -> csr_array:
        """(rows, cells): each row's share in each cell. Its shares in one table add up to 1."""
        from scipy.sparse import csr_array  # Predicting needs none of SciPy.

        arrays = _shares(*self._located(inputs), self.widths, self.starts)
        return csr_array(arrays, shape=(len(inputs), int(self.starts[-1])))

    def add_scores(self, inputs: np.ndarray, values: np.ndarray, scores: np.ndarray) -> None:
        """Add `shares(inputs) @ values`, but so that a level stretch is level to the last bit."""
        _add_scores(*self._located(inputs), self.widths, self.starts, values, scores)

    def _located(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = inputs.take(self.facts[:, 0], axis=1)
        for place, axis in enumerate(self.axes):
            if axis.part:
                values[:, place] = calendar_part(values[:, place], axis.part)
        return _locate(values, self.knots, self.facts), values


def slot_shares(axis: Axis, cells: np.ndarray) -> csr_array:
    """(cells, slots) shares of the encoded cells of an axis's own column."""
    return Layout.of([(replace(axis, column=0),)]).shares(cells[:, None])


def table_scores(table: Axes, values: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """(rows, any) scores of one table, whose `values` are (cells, any)."""
    scores = np.zeros((len(inputs), values.shape[1]))
    Layout.of([table]).add_scores(inputs, np.ascontiguousarray(values), scores)
    return scores


@compiled
def _locate(values: np.ndarray, knots: np.ndarray, facts: np.ndarray) -> np.ndarray:
    """The slot of each of (rows, axes) values. They become their part of the way to the next slot."""
    slots = np.zeros(values.shape, np.int32)
    for row in range(len(values)):
        for axis in range(len(facts)):
            value, first, count = values[row, axis], facts[axis, 1], facts[axis, 2]
            slot, part = 0, 0.0
            if np.isnan(value):
                slot = count
            elif facts[axis, 3]:
                slot = int(min(max(value, 0.0), count - 1.0))
            elif value >= knots[u64(first + count - 1)] and not (facts[axis, 5] and count > 1):
                slot = count - 1
            elif count > 1:
                span = count - 1
                while span > 1:
                    half = span >> 1
                    slot += half * (knots[u64(first + slot + half)] <= value)
                    span -= half
                low, high = knots[u64(first + slot)], knots[u64(first + slot + 1)]
                part = (value - low) / (high - low) if value > low or facts[axis, 4] else 0.0
            slots[row, axis], values[row, axis] = slot, part
    return slots


@compiled
def _shares(
    slots: np.ndarray, parts: np.ndarray, widths: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shares = np.empty(2 * slots.size)
    cells, ends, used = np.empty(len(shares), np.int32), np.zeros(len(slots) + 1, np.int32), 0
    for row in range(len(slots)):
        axis = 0
        for table in range(len(widths)):
            width, down = widths[table], parts[row, axis]
            cell, across = starts[table] + slots[row, axis] * width, 0.0
            if width > 1:
                cell, across = cell + slots[row, axis + 1], parts[row, axis + 1]
            for i in range(1 + (down != 0)):
                for j in range(1 + (across != 0)):
                    cells[u64(used)] = cell + i * width + j
                    shares[u64(used)] = (down if i else 1 - down) * (across if j else 1 - across)
                    used += 1
            axis += 1 + (width > 1)
        ends[row + 1] = used
    return shares[:used], cells[:used], ends


@compiled
def _add_scores(
    slots: np.ndarray,
    parts: np.ndarray,
    widths: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    scores: np.ndarray,
) -> None:
    for row in range(len(slots)):
        axis = 0
        for table in range(len(widths)):
            width, down = widths[table], parts[row, axis]
            cell, across = starts[table] + slots[row, axis] * width, 0.0
            if width > 1:
                cell, across = cell + slots[row, axis + 1], parts[row, axis + 1]
            below, beside = cell + width * (down != 0), np.int64(across != 0)
            for k in range(values.shape[1]):
                first, second = values[u64(cell), k], values[u64(below), k]
                first += across * (values[u64(cell + beside), k] - first)
                second += across * (values[u64(below + beside), k] - second)
                scores[row, k] += first + down * (second - first)
            axis += 1 + (width > 1)
