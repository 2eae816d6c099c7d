"""A condition on one column: a number from 0 to 1, and the words that say it exactly."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from featlift.errors import require
from featlift.jit import compiled
from featlift.tables.schema.columns import Column

GAP_CODE = -1
_KINDS = ("missing", "above", "ramp", "among")  # The first three take as many values as their place.
_MISSING, _ABOVE, _RAMP, _AMONG = range(4)
_PLAIN_WORD = re.compile(r"(?!missing$)[\w.+/-]+")


@dataclass(frozen=True)
class Condition:
    """By `kind`, x is "missing", "above" a value, on a "ramp" from 0 to 1 between two, or "among" codes.

    If `is_negated` it is 1 minus that. A gap in a number counts as `fill`, which the words mention
    if training saw gaps.
    """

    column: int
    kind: str
    values: tuple[float, ...] = ()
    is_negated: bool = False
    fill: float = 0.0
    saw_gaps: bool = False

    @property
    def uses_fill(self) -> bool:
        return self.kind in ("above", "ramp")

    @property
    def at_gap(self) -> float:
        return float(self.degrees(np.array([np.nan]))[0])

    def degrees(self, cells: np.ndarray) -> np.ndarray:
        """The condition's value for each cell of its column."""
        return Products([(replace(self, column=0),)]).values(cells[:, None])[:, 0]

    def words(self, column: Column) -> str:
        if self.kind == "missing":
            return f"{column.name} is {'known' if self.is_negated else 'missing'}"
        if self.kind == "among":
            names = [_category(column, code) for code in self.values]
            listed = names[0] if len(names) == 1 else f"in {{{', '.join(names)}}}"
            return f"{column.name} is {'not ' * self.is_negated}{listed}"
        ends = [exact(column, value) for value in self.values]
        at_gap = self.at_gap if self.saw_gaps else 0
        gaps = (
            ""
            if at_gap == 0
            else " (or missing)"
            if at_gap == 1
            else f" (missing as {exact(column, self.fill)})"
        )
        if self.kind == "ramp":
            way = (
                f"falling from {ends[1]} to {ends[0]}"
                if self.is_negated
                else f"rising from {ends[0]} to {ends[1]}"
            )
            return f"{column.name} {way}{gaps}"
        if column.kind == "boolean" and self.values == (0,):
            return f"{column.name} is {not self.is_negated}{gaps}"
        return f"{column.name} {'<=' if self.is_negated else '>'} {ends[0]}{gaps}"

    def check(self, n_columns: int) -> None:
        is_known = self.kind == "among" or self.kind in _KINDS[len(self.values) : len(self.values) + 1]
        is_in_range = isinstance(self.column, int) and 0 <= self.column < n_columns
        require(is_known and is_in_range and (np.diff(self.values) > 0).all(), "a rule of it is not valid")


class Products:
    """Products of conditions, laid out for a compiled loop."""

    def __init__(self, products: Sequence[Sequence[Condition]]) -> None:
        listed = [(place, condition) for place, product in enumerate(products) for condition in product]
        self._count = len(products)
        self._forms = np.array(
            [(place, c.column, _KINDS.index(c.kind), c.is_negated) for place, c in listed], np.int64
        ).reshape(-1, 4)
        self._numbers = np.full((len(listed), 1 + max([2, *(len(c.values) for _, c in listed)])), np.nan)
        for numbers, (_, condition) in zip(self._numbers, listed, strict=True):
            numbers[: 1 + len(condition.values)] = (
                GAP_CODE if condition.kind == "among" else condition.fill,
                *condition.values,
            )

    def values(self, inputs: np.ndarray) -> np.ndarray:
        """(rows, products)."""
        values = np.ones((self._count, len(inputs)))
        _multiply(np.ascontiguousarray(inputs, np.float64), self._forms, self._numbers, values)
        return values.T


@compiled
def _multiply(inputs: np.ndarray, forms: np.ndarray, numbers: np.ndarray, values: np.ndarray) -> None:
    for condition in range(len(forms)):
        product, column, kind, is_negated = forms[condition]
        fill, low, high = numbers[condition, 0], numbers[condition, 1], numbers[condition, 2]
        for row in range(len(inputs)):
            is_gap = np.isnan(inputs[row, column])
            cell = fill if is_gap else inputs[row, column]
            if kind == _RAMP:
                degree = 1.0 if cell >= high else max((cell - low) / (high - low), 0.0)
            elif kind == _AMONG:
                degree = 0.0
                for place in range(1, numbers.shape[1]):
                    degree += cell == numbers[condition, place]
            else:
                degree = 1.0 * (cell > low if kind == _ABOVE else is_gap)
            values[product, row] *= 1 - degree if is_negated else degree


def exact(column: Column, value: float) -> str:
    """A threshold with all its digits."""
    text = column.show(value, digits=15)
    return text if column.kind != "number" or float(text) == value else repr(value)


def _category(column: Column, code: float) -> str:
    """Quoted where it could be mistaken for the words around it."""
    if code == GAP_CODE:
        return "missing"
    name = column.show(code)
    return name if _PLAIN_WORD.fullmatch(name) else repr(name)
