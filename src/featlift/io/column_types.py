"""What a column of raw cells holds, and its cells as values of that kind."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featlift.errors import InputError, option
from featlift.io import spelling as spelled
from featlift.io.spelling import Spelling, matches, without_gaps

Where = Callable[[int], str]

_SAMPLE_CELLS = 5000
_FEW_VALUES = 12
_NUMPY_TIMES = (pa.timestamp("s").id, pa.duration("s").id)
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0, "1.0": 1.0, "0.0": 0.0}
_NOUNS = {"number": "a number", "boolean": "true or false", "date": "a date", "duration": "a length of time"}


@dataclass(frozen=True)
class ColumnType:
    """`kind` is one of the table encoder's, or "empty". `unit` may stand beside each number.

    Other spellings of the `categories` are read as those.
    """

    name: str
    kind: str
    unit: str = ""
    categories: tuple[str, ...] = ()

    def convert(self, cells: pa.Array, spelling: Spelling, where: Where, cure: str = "") -> Any:
        """An array for a frame. A cell that is neither of this kind nor a gap is an error, never a gap."""
        if self.kind == "category":
            return self._categories(as_text(cells, self.name))
        values = self._ready_values(cells, spelling)
        if values is None:
            text = without_gaps(as_text(cells, self.name))
            values = self._parse(text, spelling)
            if (unread := np.isnan(values) & np.asarray(text.is_valid())).any():
                cell = text[int(unread.argmax())].as_py()
                fault = (
                    self._doubt(cell, spelling) or f"is not {_NOUNS[self.kind]}. Mend or empty the cell{cure}"
                )
                more = f" {unread.sum() - 1:,} later cell(s) do not fit either." * bool(unread.sum() > 1)
                place = where(int(unread.argmax()))
                raise InputError(f"Column {self.name!r}, {place}: {cell[:40]!r} {fault}.{more}")
        if self.kind == "number" and np.isinf(values).any():
            place = where(int(np.isinf(values).argmax()))
            raise InputError(f"Column {self.name!r}, {place}: the value is infinite. Mend or empty the cell.")
        return pd.arrays.BooleanArray(values == 1, np.isnan(values)) if self.kind == "boolean" else values

    def _ready_values(self, cells: pa.Array, spelling: Spelling) -> np.ndarray | None:
        """The values, if the cells need no cleaning."""
        if cells.type == pa.string():
            return spelled.plain_numbers(cells, spelling.decimal) if self.kind == "number" else None
        stored = _stored_kind(cells.type)
        if self.kind == "number" and stored in ("number", "boolean"):
            return np.asarray(cells.cast(pa.float64(), safe=False))
        return np.asarray(cells) if stored == self.kind and cells.type.id in _NUMPY_TIMES else None

    def _parse(self, text: pa.Array, spelling: Spelling) -> np.ndarray:
        if self.kind == "number":
            return spelled.parse_numbers(text, spelling.decimal, self.unit)
        if self.kind == "boolean":
            places = pc.index_in(pc.ascii_lower(text), pa.array(list(_TRUTH)))
            return np.asarray(pa.array(list(_TRUTH.values())).take(places))
        return (
            spelled.parse_dates(text, spelling.dates)
            if self.kind == "date"
            else spelled.parse_durations(text)
        )

    def _doubt(self, cell: str, spelling: Spelling) -> str:
        """What to say of a cell that could be read, had the file another spelling."""
        others = (Spelling(".", spelled.DAY_FIRST), Spelling(",", spelled.MONTH_FIRST))
        if all(np.isnan(self._parse(pa.array([cell]), other)[0]) for other in others):
            return ""
        if self.kind == "date" and spelling.dates:
            return f"does not fit the other dates, which are {spelling.dates}. Write all dates one way"
        if self.kind == "date":
            either = f"{option('dates', 'day-first')} or {option('dates', 'month-first')}"
            return f"could have its day or its month first. Give {either}"
        if spelling.decimal:
            return (
                f"does not fit the decimal mark, {spelling.decimal!r}. Mend it, or give {option('decimal')}"
            )
        either = f"{option('decimal', 'point')} or {option('decimal', 'comma')}"
        return f"could have a decimal mark or a mark between thousands. Give {either}"

    @cached_property
    def _spellings(self) -> dict[str, str]:
        loose = Counter(map(loose_value, self.categories))
        alike = {key: name for name in self.categories if loose[key := loose_value(name)] == 1}
        return alike | {name: name for name in self.categories}

    def _categories(self, text: pa.Array) -> pd.Categorical:
        coded = text.dictionary_encode()
        codes, names = pd.factorize(np.array([*map(self._category, coded.dictionary.to_pylist()), None]))
        return pd.Categorical.from_codes(
            codes[np.asarray(coded.indices.fill_null(-1))], pd.Index(names, dtype=object)
        )

    def _category(self, cell: str) -> str | None:
        if (known := self._spellings.get(cell)) is not None:
            return known
        cell = tidy(cell)
        if cell.lower() in spelled.GAPS:
            return self._spellings.get(cell)
        is_gap = cell.lower() in spelled.QUANTITY_GAPS
        return self._spellings.get(cell) or self._spellings.get(loose_value(cell), None if is_gap else cell)


def tidy(cell: str) -> str:
    """A cell without the differences that no one can see."""
    return unicodedata.normalize("NFC", cell.replace("\u00a0", " ").strip().strip("\0"))


def loose_value(cell: str) -> str:
    """What spellings of one value share. Case counts in short codes and mixed words, such as genotypes."""
    word = " ".join(unicodedata.normalize("NFKC", cell).split())
    if whole := re.fullmatch(r"(-?\d+)[.,]0", word):
        return whole[1]
    bare = word.removesuffix(".")
    is_plain = bare in (bare.lower(), bare.upper(), bare.title(), bare.capitalize())
    is_word = sum(map(str.isalpha, bare)) > 2 or bare.lower() == "no"
    return bare.casefold() if is_word and is_plain else word


def as_text(cells: pa.Array, name: str) -> pa.Array:
    """Cells of any type as text, spelled as Python would."""
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False")
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells := cells.cast(pa.float64())), None, cells)
        if np.all(np.isnan(values := np.asarray(cells)) | ((values % 1 == 0) & (abs(values) < 2**63))):
            cells = cells.cast(pa.int64(), safe=False)
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        raise InputError(f"Column {name!r} holds {cells.type}, not single values. Leave it out.") from None


def category_type(name: str, cells: pa.Array) -> ColumnType:
    """Each category under its commonest spelling."""
    counts: Counter[str] = Counter()
    counted = pc.value_counts(as_text(cells, name).drop_null())
    for cell, count in zip(*(part.to_pylist() for part in counted.flatten()), strict=True):
        if (cell := tidy(cell)).lower() not in spelled.GAPS:
            counts[cell] += count
    commonest = {loose_value(cell): cell for cell in sorted(counts, key=lambda cell: (counts[cell], cell))}
    return ColumnType(name, "category" if counts else "empty", categories=tuple(commonest.values()))


def infer_type(name: str, cells: pa.Array) -> ColumnType:
    """The kind that most cells have. Converting then points at any cell that has not."""
    if cells.type != pa.string():
        kind = "empty" if cells.null_count == len(cells) else _stored_kind(cells.type)
        return category_type(name, cells) if kind == "category" else ColumnType(name, kind)
    numbers = spelled.plain_numbers(_spread(cells))
    if numbers is not None and not np.isnan(numbers).all():
        return ColumnType(name, "number")
    text = without_gaps(_spread(cells)).drop_null()
    if len(text) < min(len(cells), _SAMPLE_CELLS) / 2:  # Mostly gaps, so look at every cell.
        text = _spread(without_gaps(cells).drop_null())
    if not len(text):
        return ColumnType(name, "empty")
    if spelled.plain_numbers(text) is not None:
        return ColumnType(name, "number")
    if matches(text, r"\d").mean() <= 0.5:
        is_boolean = matches(text, "^(?i:true|false)$").all()
        return ColumnType(name, "boolean") if is_boolean else category_type(name, cells)
    for kind, pattern in (("date", spelled.DATE), ("duration", spelled.CLOCK)):
        if matches(text, pattern).mean() > 0.5:
            return ColumnType(name, kind)
    unit = _unit_of_numbers(text)
    return category_type(name, cells) if unit is None else ColumnType(name, "number", unit)


def _spread(cells: pa.Array) -> pa.Array:
    return cells[:: len(cells) // _SAMPLE_CELLS] if len(cells) > 2 * _SAMPLE_CELLS else cells


def _unit_of_numbers(text: pa.Array) -> str | None:
    """The unit, or "", of a column that is meant to hold numbers; None if it is meant as categories."""
    units = spelled.units_beside_numbers(text)
    is_number = ~pd.isna(units)
    is_scale = len(text.filter(is_number).unique()) > _FEW_VALUES
    (unit, count), *_ = Counter(units[is_number & (units != "")]).most_common(1) or [("", 0)]
    if not (count > len(text) / 3 and (is_scale or count == len(text))):  # Such as 1st, 2nd and 3rd.
        unit, is_number = "", units == ""
    words = text.filter(~is_number)
    is_level = not is_scale and len(words) >= max(3, len(text) / 50)  # Such as 1, 2, 3 and "more".
    is_code = len(words.unique()) > _FEW_VALUES and is_number.mean() < 0.9  # Such as 1601 and "PC 17599".
    return None if is_number.mean() <= 0.5 or is_level or is_code else unit


def _stored_kind(stored: pa.DataType) -> str:
    types = pa.types
    if types.is_integer(stored) or types.is_floating(stored) or types.is_decimal(stored):
        return "number"
    if types.is_timestamp(stored) or types.is_date(stored):
        return "date"
    if types.is_duration(stored) or types.is_time(stored):
        return "duration"
    return "boolean" if types.is_boolean(stored) else "category"
