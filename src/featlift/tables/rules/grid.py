"""Every condition that the search may use, and the rows binned so as to scan them all at once."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from featlift.tables.rounding import roundest_of
from featlift.tables.rules.conditions import GAP_CODE, Condition
from featlift.tables.rules.scan import BINS, Bins
from featlift.tables.schema.columns import Column

_MOST_STEPS, _ROWS_PER_STEP = 48, 12
_KNOT_SHARES = np.array([0.002, 0.03, 0.12, 0.25, 0.4, 0.6, 0.75, 0.88, 0.97, 0.998])


class Choice(NamedTuple):
    """A condition on a line of the grid. `pick` is a shape's number, or for categories one bit for each.

    A step may have a `threshold` of its own, close to its shape's.
    """

    line: int
    pick: int
    is_negated: bool = False
    threshold: float = np.inf


Rule = tuple[Choice, ...]


@dataclass(frozen=True, eq=False)
class Line:
    """A column's numbers, categories or gaps. Numbers have `shapes`: pairs of places in `cuts`.

    A pair of equal places is a step, and any other a ramp.
    """

    column: int
    kind: str
    codes: np.ndarray
    n_bins: int
    cuts: np.ndarray = field(default_factory=lambda: np.empty(0))
    shapes: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.intp))
    fill: float = 0.0
    saw_gaps: bool = False

    def condition(self, choice: Choice) -> Condition:
        _, pick, is_negated, threshold = choice
        if self.kind == "gaps":
            return Condition(self.column, "missing", (), is_negated != (pick == 1))
        if self.kind == "categories":
            codes = tuple(bit + GAP_CODE for bit in range(self.n_bins) if pick >> bit & 1)
            return Condition(self.column, "among", codes, is_negated)
        low, high = self.cuts[self.shapes[pick]].tolist() if threshold == np.inf else (threshold, threshold)
        kind, values = ("above", (low,)) if low == high else ("ramp", (low, high))
        return Condition(self.column, kind, values, is_negated, self.fill, self.saw_gaps)


class Grid:
    def __init__(self, inputs: np.ndarray, columns: dict[int, Column]) -> None:
        self._columns = columns
        self._cells = {place: np.ascontiguousarray(inputs[:, place]) for place in columns}
        self.lines = [
            line for place, column in columns.items() for line in _lines(place, column, self._cells[place])
        ]
        self.bins = self._bins(len(inputs))
        self._degrees: dict[Choice, np.ndarray] = {}

    def condition(self, choice: Choice) -> Condition:
        return self.lines[choice.line].condition(choice)

    def degrees(self, choice: Choice) -> np.ndarray:
        """The condition's value on each row, in float32."""
        if choice not in self._degrees:
            if choice.is_negated:
                self._degrees[choice] = 1 - self.degrees(choice._replace(is_negated=False))
            else:
                condition = self.condition(choice)
                self._degrees[choice] = condition.degrees(self._cells[condition.column]).astype(np.float32)
        return self._degrees[choice]

    def feature(self, rule: Rule) -> np.ndarray:
        return (
            reduce(np.multiply, map(self.degrees, rule))
            if rule
            else np.ones(self.bins.codes.shape[1], np.float32)
        )

    def is_ramp(self, choice: Choice) -> bool:
        line = self.lines[choice.line]
        return line.kind == "numbers" and choice.pick >= len(line.cuts)

    def halving(self, place: int) -> Choice:
        """The step or category that comes nearest to holding half of the rows."""
        line = self.lines[place]
        counts = np.bincount(line.codes, minlength=line.n_bins)[:-1]
        held = counts.cumsum() if line.kind == "numbers" else counts
        best = int(np.abs(held - len(line.codes) / 2).argmin())
        return Choice(place, best if line.kind == "numbers" else 1 << best)

    def neighbours(self, choice: Choice) -> list[Choice]:
        """The nearest steps and ramps."""
        line = self.lines[choice.line]
        if line.kind != "numbers":
            return []
        distances = np.abs(line.shapes - line.shapes[choice.pick]).sum(axis=1)
        steps = len(line.cuts)
        nearest = [
            *distances[:steps].argsort(kind="stable")[:5],
            *steps + distances[steps:].argsort(kind="stable")[:5],
        ]
        return [Choice(choice.line, int(pick), choice.is_negated) for pick in nearest]

    def sharpened(self, choice: Choice, rows: np.ndarray, values: np.ndarray) -> Choice:
        """The step near a choice that best divides the target `values` of some rows."""
        line = self.lines[choice.line]
        if line.kind != "numbers":
            return choice
        low, high = line.shapes[choice.pick]
        cells = self._cells[line.column]
        near = np.flatnonzero(rows & (line.codes >= low) & (line.codes <= high + 1) & ~np.isnan(cells))
        near = near[np.argsort(cells[near], kind="stable")]
        places = np.flatnonzero(np.diff(cells[near]) > 0)
        if not len(places):
            return choice
        surpluses = np.cumsum(values[near] - values[near].mean(axis=0), axis=0)[places]
        best = places[((surpluses**2).sum(axis=1) / ((places + 1) * (len(near) - places - 1))).argmax()]
        pick, next_code = line.codes[near[best : best + 2]]
        if pick < next_code:
            return Choice(choice.line, int(pick), choice.is_negated)
        threshold = roundest_of(self._columns[line.column], cells[near[[best]]], cells[near[[best + 1]]])
        return Choice(choice.line, int(min(pick, high)), choice.is_negated, float(threshold[0]))

    def _bins(self, n_rows: int) -> Bins:
        codes = np.array([line.codes for line in self.lines], np.uint8).reshape(-1, n_rows)
        cuts, centres = np.zeros((2, len(self.lines), BINS))
        for place, line in enumerate(self.lines):
            if len(line.cuts) > 1:
                whole = Condition(line.column, "ramp", (line.cuts[0], line.cuts[-1]), fill=line.fill)
                cuts[place, : len(line.cuts)] = whole.degrees(line.cuts)
                totals = np.bincount(line.codes, whole.degrees(self._cells[line.column]), BINS)
                centres[place] = totals / np.maximum(np.bincount(line.codes, minlength=BINS), 1)
        counts = np.array([line.n_bins for line in self.lines], np.int64)
        starts = np.cumsum([0, *(len(line.shapes) for line in self.lines)])
        shapes = np.vstack([np.empty((0, 2), np.intp), *(line.shapes for line in self.lines)])
        return Bins(codes, counts, cuts, centres, starts, shapes)


def _lines(place: int, column: Column, cells: np.ndarray) -> list[Line]:
    is_gap = np.isnan(cells)
    if column.is_category:
        # The last bin holds the categories that no condition names.
        named = min(len(column.categories), BINS - 2)
        codes = np.where(is_gap, GAP_CODE, np.minimum(cells, named)).astype(np.intp) - GAP_CODE
        return [Line(place, "categories", codes, named + 2)] if np.ptp(codes) else []
    ordered = np.sort(cells[~is_gap])
    lines = [Line(place, "gaps", is_gap, 3)] if 0 < len(ordered) < len(cells) else []
    if len(ordered) and ordered[0] < ordered[-1]:
        cuts, shapes, fill = _shapes(ordered, column)
        codes = np.searchsorted(cuts, np.where(is_gap, fill, cells))
        lines.append(Line(place, "numbers", codes, len(cuts) + 1, cuts, shapes, fill, bool(lines)))
    return lines


def _shapes(ordered: np.ndarray, column: Column) -> tuple[np.ndarray, np.ndarray, float]:
    """Round cuts, a step at each and a ramp between any two of a few; and a round value near the median."""
    last = len(ordered) - 1
    shares = (_step_shares(min(_MOST_STEPS, 4 + last // _ROWS_PER_STEP)), _KNOT_SHARES)
    fine, coarse = (np.unique(ordered[np.rint(own * last).astype(np.intp)]) for own in shares)
    # The outer knots enclose all values but wild ones, so that a ramp can be a plain straight line.
    tenth = coarse[-1] / 10 - coarse[0] / 10
    bottom, top = max(ordered[0], coarse[0] - 5 * tenth), min(ordered[-1], coarse[-1] + 5 * tenth)
    lows = [*fine[:-1], *coarse[:-1], bottom - tenth, top, ordered[last * 9 // 20]]
    highs = [*fine[1:], *coarse[1:], np.nextafter(bottom, np.inf), top + tenth, ordered[last * 11 // 20]]
    rounded = roundest_of(column, np.array(lows), np.array(highs))
    knots = np.unique(rounded[len(fine) - 1 : -1] if len(fine) > 2 else [])
    cuts = np.union1d(rounded[: len(fine) - 1], knots)
    steps = np.arange(len(cuts)).repeat(2).reshape(-1, 2)
    return cuts, np.vstack([steps, np.searchsorted(cuts, knots)[_pairs(len(knots))]]), float(rounded[-1])


@cache
def _step_shares(count: int) -> np.ndarray:
    """Quantile levels, closer together in the tails, where rare classes tend to lie."""
    even = np.linspace(0, 1, count + 1)
    return 0.15 * even + 0.85 * np.sin(even * np.pi / 2) ** 2


@cache
def _pairs(count: int) -> np.ndarray:
    return np.column_stack(np.triu_indices(count, 1))
