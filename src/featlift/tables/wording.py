"""Conditions on a column, in words that cannot be misread. Rules, boxes and windows all use these."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featlift.tables.calendar import CALENDAR
from featlift.tables.rounding import roundest_of
from featlift.tables.schema.columns import Column
from featlift.tables.schema.encoder import TableEncoder

_PLAIN_WORD = re.compile(r"(?!(?:missing|known|or|nor|and|not)$)[\w.+/-]+")
_TRUTH_WORDS = ("no", "none", "false", "yes", "true")
# Of the distance to the next threshold, or of a ramp's length. It hardly ever moves a row across.
_SLACK = 1e-3


@dataclass(frozen=True)
class Phrase:
    """One that `has_choices` needs brackets beside another."""

    text: str
    has_choices: bool = False

    def or_missing(self, is_met_by_gaps: bool = True) -> Phrase:
        return Phrase(f"{self.text} or missing", True) if is_met_by_gaps else self


def all_of(phrases: Sequence[Phrase]) -> str:
    has_several = len(phrases) > 1
    return " and ".join(f"({own.text})" if own.has_choices and has_several else own.text for own in phrases)


@dataclass(frozen=True, eq=False)
class Wording:
    """The words for a column, or for a `part` of a date. `usual` are its training values, if known."""

    column: Column
    usual: np.ndarray
    part: str = ""

    @classmethod
    def of(cls, encoder: TableEncoder, place: int, part: str = "") -> Wording:
        usual = encoder.usual_values(place)
        return cls(encoder.columns[place], np.empty(0) if usual is None or part else usual, part)

    @property
    def name(self) -> str:
        zone = " in UTC" * bool(self.column.has_zone)
        return f"{self.part} of {self.column.name}{zone}" if self.part else self.column.name

    @property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.usual).any())

    @cached_property
    def _levels(self) -> np.ndarray:
        return np.unique(self.usual[~np.isnan(self.usual)])

    def value(self, value: float) -> str:
        """With all its digits. A category is quoted where it could be mistaken for the words around it."""
        if np.isnan(value):
            return "missing"
        if self.part:
            return CALENDAR[self.part][int(value)]
        text = self.column.show(value, digits=15)
        if self.column.is_category:
            return text if _PLAIN_WORD.fullmatch(text) else repr(text)
        return text if self.column.kind != "number" or float(text) == value else repr(float(value))

    def rounded(self, value: float, others: np.ndarray) -> float:
        """A threshold with just the digits that tell it from the other thresholds and the usual values."""
        distances = np.abs(np.append(others, self._levels[[0, -1]] if len(self._levels) else []) - value)
        slack = _SLACK * distances[distances > 0].min(initial=np.inf)
        return float(roundest_of(self.column, value - slack, value + slack)) if slack < np.inf else value

    def gap(self, is_negated: bool = False) -> Phrase:
        return Phrase(f"{self.column.name} is {'known' if is_negated else 'missing'}")

    def among(self, codes: Sequence[float], is_negated: bool = False, most: int | None = None) -> Phrase:
        """NaN is the code of a gap. Of more than `most` categories, the rest are counted."""
        known = [self.value(code) for code in codes if not np.isnan(code)]
        if not known:
            return self.gap(is_negated)
        if most and len(known) > most + 1:
            known[most:] = [f"{'any' if is_negated else 'one'} of {len(known) - most} more"]
        *firsts, last = known + ["missing"] * (len(known) < len(codes))
        if not firsts:
            negation = "other than " if last.lower() in _TRUTH_WORDS else "not "
            return Phrase(f"{self.name} is {negation * is_negated}{last}")
        opening, joint = ("neither ", "nor") if is_negated else ("", "or")
        return Phrase(f"{self.name} is {opening}{', '.join(firsts)} {joint} {last}", True)

    def interval(self, above: float = -np.inf, up_to: float = np.inf) -> Phrase:
        if self.part:
            return self._stretch(int(max(above, -1)) + 1, int(min(up_to, len(CALENDAR[self.part]) - 1)))
        if (level := self.only_level(above, up_to)) is not None:
            return Phrase(f"{self.name} is {self.value(level)}")
        if up_to == np.inf:
            return Phrase(f"{self.name} > {self.value(above)}")
        start = f"{self.value(above)} < " if above > -np.inf else ""
        return Phrase(f"{start}{self.name} <= {self.value(up_to)}")

    def only_level(self, above: float, up_to: float) -> float | None:
        """The value that an interval stands for, if the column has just two, or if that is a count's zero."""
        levels = np.array([0.0, 1.0]) if self.column.kind == "boolean" else self._levels
        inside = levels[(levels > above) & (levels <= up_to)]
        if len(inside) != 1 or np.isfinite([above, up_to]).all():
            return None
        return float(inside[0]) if len(levels) == 2 or inside[0] == 0 == up_to else None

    def ramp(self, start: float, end: float) -> str:
        """It is 0 at `start` and 1 at `end`, and level beyond them."""
        (low, at_low), (high, at_high) = sorted([(start, 0), (end, 1)])
        return f"ramp of {self.name} ({at_low} up to {self.value(low)}, {at_high} from {self.value(high)})"

    def window(self, low: float, high: float) -> str:
        """A rising ramp, with few digits. From one of two values to the other, it is a step."""
        if self.only_level(low, np.inf) == high and self.only_level(-np.inf, low) == low:
            return self.interval(low).text
        return self.ramp(self.rounded(low, np.array([high])), self.rounded(high, np.array([low])))

    def excess(self, bound: float, is_negated: bool = False) -> str:
        """How far a value lies above the bound, or if negated below it."""
        what, side = ("shortfall", "under") if is_negated else ("excess", "over")
        return f"{what} of {self.name} {side} {self.value(bound)}{' in days' * (self.column.kind == 'date')}"

    def _stretch(self, first: int, last: int) -> Phrase:
        if self.part == "hour":
            return Phrase(f"{self.name} is {first}:00 to {last}:59")
        return Phrase(f"{self.name} is {' to '.join(dict.fromkeys(map(self.value, (first, last))))}")
