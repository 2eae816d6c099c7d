"""A condition on one column, as a number for each row. A rule is a product of these."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.jit import compiled
from featlift.tables.calendar import CALENDAR, calendar_part
from featlift.tables.schema.encoder import TableEncoder

GAP_CODE = -1
# Each kind, with the number of its values.
_KINDS = {"missing": 0, "above": 1, "ramp": 2, "among": None, "excess": 1, "line": 0}
_KIND_NUMBERS = {kind: number for number, kind in enumerate(_KINDS)}
_MISSING, _ABOVE, _RAMP, _AMONG, _EXCESS, _LINE = _KIND_NUMBERS.values()


@dataclass(frozen=True)
class Condition:
    """A test is 1 or 0: by `kind`, whether x is "missing", "above" a value or "among" codes.

    An amount is a "ramp" from 0 to 1 between two values, the "excess" of x over one, or the "line" x itself.
    If `is_negated`, an excess is the shortfall, and any other is 1 minus that. A gap in a number counts as
    `fill`, which the words mention if training saw gaps. Of a date, x may be a `part` in `CALENDAR`.
    """

    column: int
    kind: str
    values: tuple[float, ...] = ()
    is_negated: bool = False
    fill: float = 0.0
    saw_gaps: bool = False
    part: str = ""

    @property
    def uses_fill(self) -> bool:
        return self.kind not in ("missing", "among")

    @property
    def is_amount(self) -> bool:
        return self.kind in ("ramp", "excess", "line")

    @property
    def codes(self) -> list[float]:
        """The values as encoded cells, where a gap is NaN."""
        return [np.nan if code == GAP_CODE else code for code in self.values]

    @property
    def at_gap(self) -> float:
        return float(self.degrees(np.array([np.nan]))[0])

    def degrees(self, cells: np.ndarray) -> np.ndarray:
        """The condition's value for each x."""
        values, numbers = np.ones((1, len(cells))), np.array([[*self._numbers, np.nan, np.nan]])
        _multiply(
            np.ascontiguousarray(cells, np.float64).reshape(-1, 1),
            np.array([self._form(0, 0)]),
            numbers,
            values,
        )
        return values[0]

    def _form(self, product: int, column: int) -> tuple[int, ...]:
        return product, column, _KIND_NUMBERS[self.kind], self.is_negated

    @property
    def _numbers(self) -> tuple[float, ...]:
        return GAP_CODE if self.kind == "among" else self.fill, *self.values

    def check(self, encoder: TableEncoder) -> None:
        message = "a rule of it is not valid"
        require(self.kind in _KINDS and _KINDS[self.kind] in (None, len(self.values)), message)
        require(isinstance(self.column, int) and 0 <= self.column < encoder.n_inputs, message)
        require((np.diff(self.values) > 0).all() and self.part in ("", *CALENDAR), message)


Conditions = tuple[Condition, ...]  # A `type` statement would hide it from the check of a loaded field.


class Products:
    """Products of conditions, laid out for a compiled loop."""

    def __init__(self, products: Sequence[Sequence[Condition]]) -> None:
        listed = [(place, condition) for place, product in enumerate(products) for condition in product]
        self._count = len(products)
        # The parts of dates are appended to the columns, and counted from the end.
        self._parts = list(dict.fromkeys((c.column, c.part) for _, c in listed if c.part))
        self._forms = np.empty((len(listed), 4), np.int64)
        self._numbers = np.full((len(listed), 1 + max([2, *(len(c.values) for _, c in listed)])), np.nan)
        for form, numbers, (place, own) in zip(self._forms, self._numbers, listed, strict=True):
            column = self._parts.index((own.column, own.part)) - len(self._parts) if own.part else own.column
            form[:] = own._form(place, column)
            numbers[: 1 + len(own.values)] = own._numbers

    def values(self, inputs: np.ndarray) -> np.ndarray:
        """(rows, products)."""
        if self._parts:
            parts = [calendar_part(inputs[:, column], part) for column, part in self._parts]
            inputs = np.column_stack([inputs, *parts])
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
            elif kind == _EXCESS:
                degree = max(low - cell if is_negated else cell - low, 0.0)
            elif kind == _LINE:
                degree = cell
            else:
                degree = 1.0 * (cell > low if kind == _ABOVE else is_gap)
            values[product, row] *= 1 - degree if is_negated and kind != _EXCESS else degree
