"""One column of a table: its kind, and its cells as numbers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import InputError, RowError

KINDS = ("number", "boolean", "date", "duration", "category")

_KIND_OF_VALUES = {
    **dict.fromkeys(("floating", "integer", "integer-na", "mixed-integer-float", "decimal"), "number"),
    **dict.fromkeys(("datetime64", "datetime", "date"), "date"),
    **dict.fromkeys(("timedelta64", "timedelta"), "duration"),
    **dict.fromkeys(("empty", "categorical"), "category"),
    "boolean": "boolean",
}
_DAY = np.timedelta64(1, "D")
_FEW_CELLS = 16


@dataclass(frozen=True)
class Column:
    """Cells become floats, with NaN for a gap.

    Dates are days since 1970 in UTC, and durations are days. A category is its place in
    `categories`; the place after the last stands for every rare or unseen one.
    """

    name: str
    kind: str = "number"
    categories: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, cells: pd.Series) -> Column:
        """Read the kind from the cells, keeping every category that occurs."""
        kind = _kind_of(name, cells)
        if kind != "category":
            return cls(name, kind)
        return cls(name, kind, tuple(sorted(set(map(_key, _factorize(cells, name)[1])))))

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.categories)}

    def encode(self, cells: Any) -> np.ndarray:
        if self.is_category:
            return self._encode_categories(cells)
        try:
            return self._encode_quantities(cells)
        except (TypeError, ValueError, OverflowError):
            pass
        for row, cell in enumerate(cells):
            try:
                self._encode_quantities(np.fromiter([cell], dtype=object))
            except (TypeError, ValueError, OverflowError) as error:
                start = f"Column {self.name!r} holds {self.kind}s, but row "
                if isinstance(error, TypeError) and self.kind == "number":
                    raise TypeError(f"{start}{row} is {cell!r:.60}: {error}") from None
                raise RowError(start, row, f" is {cell!r:.60}. Mend that cell, or leave it empty.") from None
        raise InputError(f"Column {self.name!r} mixes kinds of value; it must hold only {self.kind}s.")

    def _encode_categories(self, cells: Any) -> np.ndarray:
        other = len(self.categories)
        if len(cells) <= _FEW_CELLS:  # Factorising costs more than it saves.
            return np.array(
                [np.nan if pd.isna(c) is True else self._codes.get(_key(c), other) for c in cells]
            )
        places, distinct = _factorize(cells, self.name)
        return np.array([*(self._codes.get(_key(value), other) for value in distinct), np.nan])[places]

    def _encode_quantities(self, cells: Any) -> np.ndarray:
        series = pd.Series(cells, copy=False)
        is_time = series.dtype.kind in "mM"
        if self.kind in ("number", "boolean"):
            if (is_time or series.dtype.kind == "c") and series.notna().any():
                raise ValueError("not real numbers")
            if is_time or series.dtype.kind not in "biuf":
                series = series.astype(object)
                series = series.mask(series.isna() | series.isin([""]), np.nan)
            return series.to_numpy(np.float64, na_value=np.nan)
        if series.isna().all():  # pandas would take bare gaps for numbers or for dates.
            return np.full(len(series), np.nan)
        if not is_time and _KIND_OF_VALUES.get(pd.api.types.infer_dtype(series.dropna())) == "number":
            raise ValueError("numbers have no unit of time")
        if self.kind == "duration":
            return pd.to_timedelta(series).to_numpy() / _DAY
        dates = pd.to_datetime(series, utc=True, format="ISO8601").dt.tz_localize(None)
        return (dates.to_numpy() - np.datetime64(0, "D")) / _DAY

    def show(self, value: float, digits: int = 4) -> str:
        """An encoded value in the column's own terms."""
        if np.isnan(value):
            return "missing"
        if self.is_category:
            return self.categories[int(value)] if value < len(self.categories) else "(other)"
        if self.kind == "date":
            return str(np.datetime_as_string(np.datetime64(round(value * 86400), "s"), unit="auto"))
        if self.kind == "boolean" and value in (0, 1):
            return str(bool(value))
        number = f"{float(f'{value:.{digits}g}') + 0.0:.15g}"
        return f"{number} days" if self.kind == "duration" else number


def _key(value: object) -> str:
    """A category's text. 1 and 1.0 agree, because a gap turns a column of codes into floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _factorize(cells: Any, name: str) -> tuple[np.ndarray, list[Any]]:
    try:
        places, distinct = pd.factorize(cells)
    except TypeError as error:
        raise InputError(f"Column {name!r} must hold single values in its cells ({error}).") from None
    return places, distinct.tolist()


def _kind_of(name: str, cells: pd.Series) -> str:
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported: split column {name!r} into two real ones.")
    return _KIND_OF_VALUES.get(pd.api.types.infer_dtype(cells)) or _kind_of_text(cells.dropna())


def _kind_of_text(cells: pd.Series) -> str:
    """Measurements kept as text would be pooled away as rare categories, so read them as what they are."""
    text = cells.iloc[:: max(1, len(cells) // 2000)].astype(str)
    text = text[text != ""]
    if text.nunique() <= max(10, len(text) // 4):
        return "category"
    if pd.to_numeric(text, errors="coerce").notna().mean() >= 0.9 and not text.str.match(r"0\d").any():
        return "number"
    return "date" if text.str.fullmatch(r"\d{4}-\d\d-\d\d([ T][\d:.+Z-]+)?").all() else "category"
