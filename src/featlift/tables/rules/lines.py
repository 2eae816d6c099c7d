"""The conditions that the search may put on one column: its cuts and ramps, its categories, and its gaps."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from math import comb, log
from typing import NamedTuple

import numpy as np

from featlift.tables.calendar import CALENDAR, calendar_part
from featlift.tables.rounding import roundest_of
from featlift.tables.rules.conditions import GAP_CODE, Condition
from featlift.tables.rules.scan import BINS
from featlift.tables.schema.columns import Column

_MOST_STEPS, _ROWS_PER_STEP = 48, 12
_KNOT_SHARES = np.array([0.002, 0.03, 0.12, 0.25, 0.4, 0.6, 0.75, 0.88, 0.97, 0.998])
# Neighbouring thresholds part the rows almost alike, so trying all is like trying this many.
_DISTINCT_STEPS, _DISTINCT_RAMPS = 12, 60
# Over less than two of its cycles, a part of a date is only the date in disguise.
_CYCLE_DAYS = {"hour": 1, "weekday": 7, "month": 300}
_FEW_OTHERS = 0.01


class Choice(NamedTuple):
    """A condition on a line of the grid. `pick` is a shape's number, or for categories one bit for each.

    A step may have a `threshold` of its own, close to its shape's.
    """

    line: int
    pick: int
    is_negated: bool = False
    threshold: float = np.inf


@dataclass(frozen=True, eq=False)
class Line:
    """The "numbers", "categories" or "gaps" of a column, or of a `part` of its dates. `codes` are bins.

    Numbers have `shapes`: pairs of places in `cuts`. A pair of equal places is a step, and any other a ramp.
    """

    column: int
    kind: str
    cells: np.ndarray
    codes: np.ndarray
    n_bins: int
    part: str = ""
    cuts: np.ndarray = field(default_factory=lambda: np.empty(0))
    shapes: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.intp))
    fill: float = 0.0
    saw_gaps: bool = False

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=self.n_bins)

    @cached_property
    def straight(self) -> int | None:
        """The shape of the longest ramp, which is a plain straight line on all but wild values."""
        lengths = self.shapes[:, 1] - self.shapes[:, 0]
        return int(lengths.argmax()) if lengths.any() else None

    def condition(self, choice: Choice) -> Condition:
        _, pick, is_negated, threshold = choice
        if self.kind == "gaps":
            return Condition(self.column, "missing", (), is_negated != (pick == 1))
        if self.kind == "categories":
            codes = tuple(bit + GAP_CODE for bit in range(self.n_bins) if pick >> bit & 1)
            return Condition(self.column, "among", codes, is_negated, part=self.part)
        low, high = self.cuts[self.shapes[pick]].tolist() if threshold == np.inf else (threshold, threshold)
        kind, values = ("above", (low,)) if low == high else ("ramp", (low, high))
        return Condition(self.column, kind, values, is_negated, self.fill, self.saw_gaps, self.part)

    def is_ramp(self, choice: Choice) -> bool:
        return self.kind == "numbers" and choice.pick >= len(self.cuts)

    def opposite(self, choice: Choice) -> Choice:
        """Of categories, it names the others where that is no longer: "is yes", and not "is not no"."""
        if self.kind == "categories" and not choice.is_negated and self._has_few_others:
            others = sum(1 << int(code) for code in np.flatnonzero(self.counts[:-1])) & ~choice.pick
            if 0 < others.bit_count() <= choice.pick.bit_count():
                return Choice(choice.line, others)
        return choice._replace(is_negated=not choice.is_negated)

    def log_alternatives(self, choice: Choice) -> float:
        """The log of how many conditions like this one the line has."""
        if self.kind != "numbers":
            present, listed = np.count_nonzero(self.counts), choice.pick.bit_count()
            return log(max(comb(present, listed), 1)) if present > 2 else 0.0
        if not self.is_ramp(choice):
            return log(min(self._n_parting_steps, _DISTINCT_STEPS))
        return 0.0 if choice.pick == self.straight else log(_DISTINCT_RAMPS)

    @cached_property
    def _has_few_others(self) -> bool:
        return bool(self.counts[-1] <= _FEW_OTHERS * len(self.codes))

    @cached_property
    def _n_parting_steps(self) -> int:
        return max(int(np.count_nonzero(self.counts)) - 1, 1)


def lines_of(place: int, column: Column, cells: np.ndarray) -> list[Line]:
    """None for a constant column."""
    if column.is_category:
        return _categories(place, cells, len(column.categories))
    is_gap = np.isnan(cells)
    ordered = np.sort(cells[~is_gap])
    lines = [Line(place, "gaps", cells, is_gap, 3)] if 0 < len(ordered) < len(cells) else []
    if not (len(ordered) and ordered[0] < ordered[-1]):
        return lines
    lines.append(_numbers(place, cells, *_shapes(ordered, column)))
    for part, days in _CYCLE_DAYS.items() if column.kind == "date" else ():
        if ordered[-1] - ordered[0] >= 2 * days:
            lines += _calendar(place, calendar_part(cells, part), part)
    return lines


def _categories(place: int, cells: np.ndarray, count: int, part: str = "") -> list[Line]:
    """The last bin holds the categories that no condition names."""
    named = min(count, BINS - 2)
    codes = np.where(np.isnan(cells), GAP_CODE, np.minimum(cells, named)).astype(np.intp) - GAP_CODE
    return [Line(place, "categories", cells, codes, named + 2, part)] if np.ptp(codes) else []


def _numbers(
    place: int, cells: np.ndarray, cuts: np.ndarray, ramps: np.ndarray, fill: float, part: str = ""
) -> Line:
    is_gap, steps = np.isnan(cells), np.arange(len(cuts)).repeat(2).reshape(-1, 2)
    codes, shapes = np.searchsorted(cuts, np.where(is_gap, fill, cells)), np.vstack([steps, ramps])
    return Line(place, "numbers", cells, codes, len(cuts) + 1, part, cuts, shapes, fill, bool(is_gap.any()))


def _calendar(place: int, cells: np.ndarray, part: str) -> list[Line]:
    """Sets of weekdays, and stretches of hours or months."""
    present = np.unique(cells[~np.isnan(cells)])
    if len(present) < 2:
        return []
    if part == "weekday":
        return _categories(place, cells, len(CALENDAR[part]), part)
    return [_numbers(place, cells, present[:-1], _pairs(0), float(present[len(present) // 2]), part)]


def _shapes(ordered: np.ndarray, column: Column) -> tuple[np.ndarray, np.ndarray, float]:
    """Round cuts, the places among them of a ramp between any two of a few, and a round middle value."""
    last = len(ordered) - 1
    shares = (_step_shares(min(_MOST_STEPS, 4 + last // _ROWS_PER_STEP)), _KNOT_SHARES)
    fine, coarse = (np.unique(ordered[np.rint(own * last).astype(np.intp)]) for own in shares)
    # The outer knots enclose all values but wild ones, so that a ramp can be a plain straight line.
    tenth = coarse[-1] / 10 - coarse[0] / 10
    bottom, top = max(ordered[0], coarse[0] - 20 * tenth), min(ordered[-1], coarse[-1] + 20 * tenth)
    lows = [*fine[:-1], *coarse[:-1], bottom - tenth, top, ordered[last * 9 // 20]]
    highs = [*fine[1:], *coarse[1:], np.nextafter(bottom, np.inf), top + tenth, ordered[last * 11 // 20]]
    rounded = roundest_of(column, np.array(lows), np.array(highs))
    knots = np.unique(rounded[len(fine) - 1 : -1] if len(fine) > 2 else [])
    cuts = np.union1d(rounded[: len(fine) - 1], knots)
    return cuts, np.searchsorted(cuts, knots)[_pairs(len(knots))], float(rounded[-1])


@cache
def _step_shares(count: int) -> np.ndarray:
    """Quantile levels, closer together in the tails, where rare classes tend to lie."""
    even = np.linspace(0, 1, count + 1)
    return 0.15 * even + 0.85 * np.sin(even * np.pi / 2) ** 2


@cache
def _pairs(count: int) -> np.ndarray:
    return np.column_stack(np.triu_indices(count, 1))
