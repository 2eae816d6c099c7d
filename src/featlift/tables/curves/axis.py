"""The axes of curves and pairs."""

from dataclasses import dataclass

import numpy as np

from featlift.tables.block import background_of
from featlift.tables.calendar import CALENDAR
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.wording import Wording


@dataclass(frozen=True)
class Axis:
    """A column, or the `part` of a date that `CALENDAR` names, as a list of slots. The last is for a gap.

    A quantity has a slot for each of its `knots`, and a value between two is shared between them. Past an
    end it stays at that end, unless the last stretch `goes_on` there. Anything else has `levels`: a slot for
    each of the first codes, of which the last takes all later ones too.
    """

    column: int
    knots: tuple[float, ...] = ()
    goes_on: tuple[bool, ...] = (False, False)
    levels: int = 0
    part: str = ""

    @classmethod
    def spanning(cls, column: int, encoder: TableEncoder) -> Axis:
        """With the fewest slots that cover a column's usual values."""
        if encoder.levels[column]:
            return cls(column, levels=int(encoder.levels[column]))
        usual = background_of(encoder)[:, column]
        ends = np.nan_to_num([np.fmin.reduce(usual), np.fmax.reduce(usual)])
        return cls(column, tuple(np.unique(ends).tolist()))

    @classmethod
    def cycles_of(cls, column: int) -> list[Axis]:
        return [cls(column, levels=len(names), part=part) for part, names in CALENDAR.items()]

    def __len__(self) -> int:
        return (self.levels or len(self.knots)) + 1

    @property
    def key(self) -> tuple[int, str]:
        return self.column, self.part

    @property
    def is_knot(self) -> np.ndarray:
        """For each slot."""
        return np.arange(len(self)) < len(self.knots)

    @property
    def points(self) -> np.ndarray:
        """The value that each slot stands for."""
        return np.append(np.arange(self.levels) if self.levels else self.knots, np.nan)

    def name(self, encoder: TableEncoder) -> str:
        return Wording.of(encoder, self.column, self.part).name

    def labels(self, encoder: TableEncoder) -> list[str]:
        """Each slot in the column's own terms."""
        column = encoder.columns[self.column]
        if self.part:
            return [*CALENDAR[self.part], "missing"]
        if self.levels:
            gap = "(missing)" if "missing" in column.categories else "missing"
            return [*column.categories[: self.levels - 1], "(other)", gap]
        return list(map(Wording.of(encoder, self.column).value, self.points))

    def is_valid(self, encoder: TableEncoder) -> bool:
        if not (type(self.column) is type(self.levels) is int and 0 <= self.column < encoder.n_inputs):
            return False
        column = encoder.columns[self.column]
        if self.part:
            return column.kind == "date" and self.levels == len(CALENDAR.get(self.part, ())) > 0
        if column.is_category:
            return 0 < self.levels <= encoder.levels[self.column]
        is_rising = np.isfinite(self.knots).all() and (np.diff(self.knots) > 0).all()
        return bool(self.knots and is_rising and not self.levels and len(self.goes_on) == 2)


Axes = tuple[Axis, ...]
