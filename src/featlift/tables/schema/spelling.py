"""Numbers, dates and gaps as people spell them.

Parsers take text whose gaps are null, and leave NaN or NaT wherever a cell has no single reading.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
GAPS = ("", "?", "na", "n/a", "#n/a", "nan", "null")
# Among words these may mean something; among numbers and dates they cannot.
QUANTITY_GAPS = (
    *GAPS,
    *("none", "missing", "n.a.", "nat", "<na>", "\\n", "-", "--", "\u2013", "\u2014", "."),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
    *(f".{letter}" for letter in f"{ascii_lowercase}_"),  # Stata's and SAS's.
)
TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "1": 1.0, "0": 0.0, "1.0": 1.0, "0.0": 0.0}
LIMIT = "^(?:[<>]=?|[\u2264\u2265]) *"  # A laboratory's <0.5 is read as the limit itself.

_WHOLE = r"(?:\d+|[1-9]\d{{0,2}}(?:[{0} ']\d{{3}})+|[1-9]\d?(?:[{0}]\d\d)+[{0}]\d{{3}})"
_DIGITS = {
    mark: rf"(?:{_WHOLE.format(grouping)}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    for mark, grouping in (".,", ",.")
}
_CURRENCY = "$€£¥₹"
_LETTER = r"[^\x00-\x40\x5b-\x60\x7b-\x7f]"  # Unicode's own class of letters takes milliseconds to compile.
_UNIT = (
    rf"^-?(?P<before>[{_CURRENCY}]?) ?-?(?:{_DIGITS['.']}|{_DIGITS[',']}) ?"
    rf"(?P<after>(?:{_LETTER}|[%$])(?:{_LETTER}|[/.])*)?$"
)
_RESPELLINGS = (
    (LIMIT, ""),
    ("[\u00a0\u2009\u202f]", " "),
    ("\u2019", "'"),
    ("[\u2212\u2013]", "-"),
    (r"^\((.*)\)$", r"-\1"),  # Accountants' negatives.
    (r"^(.*\d)-$", r"-\1"),
)

_TIME = r"(?:(?:T|,? +)\d\d?:\d\d.*)?$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR_FIRST = rf"^\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}"
_YEAR_LAST = (
    rf"^(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?P<year>\d{{4}}|\d\d)(?P<time>{_TIME[:-1]})$"
)
_MONTH_NAMED = (
    rf"^(?:[A-Za-z]{{3,9}}, )?(?:\d\d?\.?[- ]?{_MONTH}[- ]?|{_MONTH} \d\d?,? )(?:\d{{4}}|\d\d){_TIME}"
)
DATE = "|".join((_YEAR_FIRST, _YEAR_LAST, _MONTH_NAMED))
CLOCK = r"^(?:-?\d+ days?,? \+?)?\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?$"
_ZONE = re.compile(r":\d\d(?:[.,]\d+)? ?(?:[AP]M ?)?(?:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)$")
# True of every number, date and time, and quick enough to spare ordinary words the parsers.
MAY_BE_QUANTITY = re.compile(rf"[^\w]*\d|(?:\w+, )?(?:\d|{_MONTH} \d)|(?i:true|false)$")

_CELLS_OF_EVIDENCE = 300_000


@dataclass(frozen=True)
class Spelling:
    """A decimal mark and an order of day and month. Each is empty while nothing has shown it."""

    decimal: str = ""
    dates: str = ""

    def settled(self, columns: Sequence[pa.Array], earlier: Spelling, separator: str = "") -> Spelling:
        """Fill what is open from the text, else from `earlier`, else from what a file's separator implies."""
        if self.decimal and self.dates:
            return self
        columns = [column for column in columns if column.type == pa.string()]
        step = max(1, sum(map(len, columns)) // _CELLS_OF_EVIDENCE)
        text = pa.concat_arrays([pa.array([], pa.string()), *columns])
        text = pc.utf8_trim_whitespace(text[::step] if step > 1 else text)
        dates = self.dates or _order_in(text) or earlier.dates
        return Spelling(self.decimal or _mark_in(text, earlier.decimal, separator), dates)


def _order_in(text: pa.Array) -> str:
    is_year_last = matches(text, _YEAR_LAST)
    if not is_year_last.any():
        return ""
    parts = pc.extract_regex(text.filter(is_year_last), _YEAR_LAST)
    first, second = (np.asarray(parts.field(name).cast(pa.int8())) > 12 for name in ("first", "second"))
    return _vote(first, second, DAY_FIRST, MONTH_FIRST)


def _mark_in(text: pa.Array, earlier: str, separator: str) -> str:
    point, comma = (matches(text, rf"^[-+(<>={_CURRENCY} ]*{_DIGITS[mark]}[^\d.,]*$") for mark in ".,")
    if mark := _vote(point, comma, ".", ",") or earlier:
        return mark
    in_doubt = separator == ";" or (separator != "," and matches(text.filter(point), r"\d,\d").any())
    return "" if in_doubt else "."


def _vote(fits_one: np.ndarray, fits_other: np.ndarray, one: str, other: str) -> str:
    lead = int(fits_one.sum()) - int(fits_other.sum())
    return "" if lead == 0 else one if lead > 0 else other


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False))


def without_gaps(text: pa.Array, gaps: tuple[str, ...] = QUANTITY_GAPS) -> pa.Array:
    """Trimmed text, with null for each gap."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(gaps)), pa.scalar(None, pa.string()), text)


def plain_numbers(text: pa.Array, decimal: str = ".") -> np.ndarray | None:
    """The quick way, for a column that holds only digits around the given mark; else None."""
    if decimal != ".":
        if pc.any(pc.match_substring(text, ".")).as_py():
            return None
        text = pc.replace_substring(text, ",", ".") if decimal else text
    return plain_values(text, pa.float64())


def plain_values(text: pa.Array, *types: pa.DataType) -> np.ndarray | None:
    """The text, cast to each of the types in turn, or None if a cell does not allow that."""
    try:
        text[:8].cast(types[0])  # A cast that fails runs to the end all the same.
        return np.asarray(reduce(pc.cast, types, text))
    except pa.ArrowInvalid:
        return None


def parse_numbers(text: pa.Array, decimal: str, unit: str = "") -> np.ndarray:
    """`unit` is one that may stand beside each number. With no `decimal`, 1.234 has no single reading."""
    if (numbers := plain_numbers(text, decimal)) is not None:
        return numbers
    text = _respelled(text)
    if unit:
        text = pc.replace_substring_regex(text, rf"^(-?){re.escape(unit)} ?| ?{re.escape(unit)}$", r"\1")
    if decimal:
        return _numbers_with_mark(text, decimal)
    point, comma = _numbers_with_mark(text, "."), _numbers_with_mark(text, ",")
    return np.where(np.isnan(point), comma, np.where(np.isnan(comma) | (point == comma), point, np.nan))


def _respelled(text: pa.Array) -> pa.Array:
    if matches(text, r"[^[:ascii:]]|\)$|-$|^[<>]").any():
        for pattern, replacement in _RESPELLINGS:
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _numbers_with_mark(text: pa.Array, mark: str) -> np.ndarray:
    valid = pc.match_substring_regex(text, rf"^[+-]?(?:{_DIGITS[mark]}|(?i:inf|infinity))$")
    text = pc.if_else(valid, text, pa.scalar(None, pa.string()))
    for grouping in {".", ",", " ", "'", "+"} - {mark}:
        text = pc.replace_substring(text, grouping, "")
    return np.asarray(pc.replace_substring(text, mark, ".").cast(pa.float64()))


def units_beside_numbers(text: pa.Array) -> np.ndarray:
    """For each cell, the unit or currency beside its number: "" if there is none, None if no number."""
    parts = pc.extract_regex(_respelled(text), _UNIT)
    return np.asarray(pc.binary_join_element_wise(*parts.flatten(), ""), dtype=object)


def parse_truths(text: pa.Array) -> np.ndarray:
    places = pc.index_in(pc.ascii_lower(text), pa.array(list(TRUTH)))
    return np.asarray(pa.array(list(TRUTH.values())).take(places))


def have_zones(dates: pa.Array) -> bool | None:
    """Whether dates name their time zone, by a few of them. None if there are none, or they disagree."""
    dates = dates.drop_null()
    found = {bool(_ZONE.search(date)) for date in dates[:: 1 + len(dates) // 50].to_pylist()}
    return found.pop() if len(found) == 1 else None


def parse_dates(text: pa.Array, order: str) -> np.ndarray:
    """Instants in UTC. With no `order`, only dates with dots, which put the day first, can be read."""
    for zone in (None, "UTC"):
        if (dates := plain_values(text, pa.timestamp("us", zone))) is not None:
            return dates
    coded = text.dictionary_encode()
    spelled = pd.Series([_year_first(cell, order) for cell in coded.dictionary.to_pylist()], dtype=object)
    spelled = spelled.where(matches(coded.dictionary, DATE))
    dates = _instants(spelled, "ISO8601")
    if (left := np.isnat(dates) & spelled.notna().to_numpy()).any():
        dates[left] = _instants(spelled[left], "mixed")
    return np.append(dates, np.datetime64("NaT", "us"))[np.asarray(coded.indices.fill_null(-1))]


def _instants(text: pd.Series, form: str) -> np.ndarray:
    dates = pd.to_datetime(text, format=form, utc=True, errors="coerce")
    return np.array(dates.dt.tz_localize(None), dtype="datetime64[us]")


def _year_first(cell: str, order: str) -> str | None:
    """Rewrite a date in digits as year-month-day, so that no parser can swap its day and month."""
    if found := re.match(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(.*)", cell):
        year, month, day, time = found.groups()
    elif found := re.match(_YEAR_LAST, cell):
        day, mark, month, year, time = found.groups()
        if not order and mark != "." and int(day) != int(month):
            return None
        day, month = (month, day) if order == MONTH_FIRST else (day, month)
    else:
        return cell
    century = "" if len(year) == 4 else "20" if year < "50" else "19"
    return f"{century}{year}-{month:0>2}-{day:0>2}{time}" if int(month) <= 12 else None


def parse_durations(text: pa.Array) -> np.ndarray:
    """Hours and minutes such as 9:30, or lengths such as 3 days. A bare number has no unit, so no reading."""
    text = pc.replace_substring_regex(text, r"^(\d+:\d\d)$", r"\1:00")
    spelled = pd.Series(text.to_pylist(), dtype=object).where(matches(text, r"\d:\d|\d ?[A-Za-z]"))
    return pd.to_timedelta(spelled, errors="coerce").to_numpy()
