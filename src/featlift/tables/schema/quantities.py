"""Numbers, truths, dates and durations from cells that hold them as such, as text, or in both ways."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featlift.errors import InputError, RowError, require
from featlift.tables.schema import percentages
from featlift.tables.schema import spelling as spelled
from featlift.tables.schema.categories import text_of
from featlift.tables.schema.spelling import DAY_FIRST, MONTH_FIRST, Spelling, matches, without_gaps

if TYPE_CHECKING:
    from featlift.tables.schema.columns import Column

NUMBER_TYPES = ("floating", "integer", "integer-na", "mixed-integer-float", "decimal")

_NOUNS = {"number": "a number", "boolean": "true or false", "date": "a date", "duration": "a length of time"}
_GAPS = {"date": np.datetime64("NaT", "us"), "duration": np.timedelta64("NaT", "us")}


class CellError(RowError):
    """A cell cannot be read. `doubt` is the field of `Spelling` that would settle it, if one would."""

    column: str
    fault: str
    doubt: str

    @classmethod
    def of(cls, column: str, row: int, fault: str, doubt: str = "") -> CellError:
        cure = {
            "decimal": "Turn the column into numbers first.",
            "dates": "Turn the column into dates first, as pandas.to_datetime does when given their format.",
        }.get(doubt, "Mend that cell, or leave it empty. A column of type category may hold anything.")
        error = cls(f"Column {column!r}, row ", row, f": {fault}. {cure}")
        error.column, error.fault, error.doubt = column, fault, doubt
        return error


def read_quantities(
    column: Column, cells: Any, spelling: Spelling | None, usual: np.ndarray | None
) -> np.ndarray:
    """Floats, or NumPy's dates or durations. `cells` are a series, or an array of NumPy's or Arrow's."""
    if isinstance(cells, pa.Array):
        if cells.type == pa.string():
            return _from_text(column, cells, spelling, usual)
        cells = np.asarray(cells) if cells.type == pa.float64() else cells.to_pandas()
    if cells.dtype.kind not in "OUST":
        return _from_values(column, cells, usual)
    if pd.api.types.infer_dtype(cells) == "string":
        return _from_text(column, as_arrow_text(cells), spelling, usual)
    objects = np.asarray(pd.Series(cells, copy=False).astype(object))
    is_text = np.fromiter((isinstance(cell, str | bytes) for cell in objects), bool, len(objects))
    values = _from_values(column, np.where(is_text, np.array(None), objects), usual)
    if is_text.any():
        text = [text_of(cell) if is_one else None for cell, is_one in zip(objects, is_text, strict=True)]
        values = np.where(is_text, _from_text(column, pa.array(text, pa.string()), spelling, usual), values)
    return values


def as_arrow_text(cells: Any) -> pa.Array:
    text = pa.array(cells, from_pandas=True)
    return (text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text).cast(pa.string())


def _from_values(column: Column, cells: Any, usual: np.ndarray | None) -> np.ndarray:
    try:
        values = _converted(column, cells)
    except InputError:
        raise
    except TypeError, ValueError, OverflowError:
        raise _first_fault(column, cells) from None
    return percentages.from_bare_numbers(column.name, values, usual) if column.unit == "%" else values


def _converted(column: Column, cells: Any) -> np.ndarray:
    is_number = column.kind not in _GAPS
    if is_number and isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        return cells.astype(np.float64, copy=False)
    series = pd.Series(cells, copy=False)
    if is_number and series.dtype.kind in "biufO":
        return series.to_numpy(np.float64, na_value=np.nan)
    if series.isna().all():  # pandas would take bare gaps for numbers or for dates.
        return np.full(len(series), _GAPS.get(column.kind, np.nan))
    if is_number or pd.api.types.infer_dtype(series) in (*NUMBER_TYPES, "boolean"):
        raise ValueError("numbers have no unit of time")
    if column.kind == "duration":
        is_clock = pd.api.types.infer_dtype(series) == "time"
        return pd.to_timedelta(series.map(str, na_action="ignore") if is_clock else series).to_numpy()
    if isinstance(series.dtype, pd.ArrowDtype):
        series = pa.array(series).to_pandas(date_as_object=False)
    _require_zone(column, has_zone(series))
    dates = series if series.dtype.kind == "M" else pd.to_datetime(series, utc=True)
    return dates.to_numpy(f"datetime64[{dates.dt.unit}]")


def has_zone(dates: pd.Series) -> bool:
    """Whether dates, of which some are present, are in a time zone."""
    if dates.dtype.kind == "M" and not isinstance(dates.dtype, pd.ArrowDtype):
        return isinstance(dates.dtype, pd.DatetimeTZDtype)
    return getattr(dates.dropna().iloc[0], "tzinfo", None) is not None


def _require_zone(column: Column, given: bool | None) -> None:
    then, now = ("had a", "has none") if column.has_zone else ("had no", "has one")
    require(
        given is None or column.has_zone in (None, given),
        f"Column {column.name!r} {then} time zone in training, but {now} here, so its times could be hours "
        "off. Give them as in training; in pandas, tz_localize adds a zone and removes one.",
    )


def _first_fault(column: Column, cells: Any) -> InputError:
    for row, cell in enumerate(cells):
        try:
            _converted(column, np.fromiter([cell], dtype=object))
        except TypeError, ValueError, OverflowError:
            return CellError.of(column.name, row, f"{cell!r:.60} is not {_NOUNS[column.kind]}")
    return InputError(f"Column {column.name!r} holds {cells.dtype}, but it must hold only {column.kind}s.")


def _from_text(
    column: Column, text: pa.Array, spelling: Spelling | None, usual: np.ndarray | None
) -> np.ndarray:
    if spelling is None and column.kind in ("number", "date"):
        irrelevant = Spelling(decimal=".") if column.kind == "date" else Spelling(dates=DAY_FIRST)
        spelling = irrelevant.settled([text], earlier=column.spelling)
    spelling = spelling or Spelling()
    values = _plain_values(column.kind, text, spelling)
    has_percent = False
    if values is None:
        text = without_gaps(text)
        may_have_percent = column.kind == "number" and (column.unit or usual is not None)
        has_percent = bool(may_have_percent and column.unit in ("", "%") and matches(text, "%$").any())
        values = _parsed(column.kind, text, spelling, "%" if has_percent else column.unit)
        if (unread := np.isnan(values) & np.asarray(text.is_valid())).any():
            raise _unreadable(column, text, unread, spelling)
    if column.kind == "date":
        _require_zone(column, spelled.have_zones(text))
    if has_percent and not column.unit:
        return np.where(matches(text, "%$"), percentages.as_in_training(values, usual), values)
    is_bare = column.unit == "%" and not has_percent
    return percentages.from_bare_numbers(column.name, values, usual) if is_bare else values


def _plain_values(kind: str, text: pa.Array, spelling: Spelling) -> np.ndarray | None:
    """The quick way, for text that needs no cleaning; else None."""
    if kind == "number":
        return spelled.plain_numbers(text, spelling.decimal)
    if kind == "boolean":
        return spelled.plain_values(text, pa.bool_(), pa.float64())
    return spelled.plain_values(text, pa.timestamp("us")) if kind == "date" else None


def _parsed(kind: str, text: pa.Array, spelling: Spelling, unit: str) -> np.ndarray:
    if kind == "date":
        return spelled.parse_dates(text, spelling.dates)
    if kind == "duration":
        return spelled.parse_durations(text)
    if kind == "boolean":
        return spelled.parse_truths(text)
    numbers = spelled.parse_numbers(text, spelling.decimal, unit)
    is_truth = np.isnan(numbers).all() and matches(text.drop_null(), "^(?i:true|false)$").all()
    return spelled.parse_truths(text) if is_truth else numbers


def _unreadable(column: Column, text: pa.Array, unread: np.ndarray, spelling: Spelling) -> CellError:
    row = int(unread.argmax())
    fault, doubt = _fault(column, text[row : row + 1], spelling)
    more = f", like {unread.sum() - 1:,} later cell(s)" if unread.sum() > 1 else ""
    return CellError.of(column.name, row, f"{text[row].as_py()[:40]!r} {fault}{more}", doubt)


def _fault(column: Column, cell: pa.Array, spelling: Spelling) -> tuple[str, str]:
    """What is wrong with a cell, and which part of the spelling is in doubt if another would read it."""
    others = (Spelling(".", DAY_FIRST), Spelling(",", MONTH_FIRST))
    if all(np.isnan(_parsed(column.kind, cell, other, column.unit)[0]) for other in others):
        if column.unit and (unit := spelled.units_beside_numbers(cell)[0]):
            return f"is in {unit}, but the column is in {column.unit}", ""
        return f"is not {_NOUNS[column.kind]}", ""
    if column.kind == "date" and spelling.dates:
        return f"does not fit the other dates, which are {spelling.dates}", ""
    if column.kind == "date":
        return "could have its day or its month first", "dates"
    if spelling.decimal:
        return f"does not fit the decimal mark, {spelling.decimal!r}", "decimal"
    return "could have a decimal mark or a mark between thousands", "decimal"
