"""Decide what a column holds, from its type or else from what most of its text spells.

Reading the column then points at any cell that does not fit, so one stray word never changes a kind.
"""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featlift.errors import require
from featlift.tables.schema import spelling as spelled
from featlift.tables.schema.categories import commonest_spellings, factorize, is_gap
from featlift.tables.schema.columns import Column
from featlift.tables.schema.names import names_a_category
from featlift.tables.schema.quantities import NUMBER_TYPES, has_zone
from featlift.tables.schema.spelling import Spelling, matches, without_gaps

_KIND_OF_VALUES = {
    **dict.fromkeys(NUMBER_TYPES, "number"),
    **dict.fromkeys(("datetime64", "datetime", "date"), "date"),
    **dict.fromkeys(("timedelta64", "timedelta", "time"), "duration"),
    "boolean": "boolean",
}
# A typed table has its own way to mark a gap, so its NA may be North America.
_TYPED_GAPS = frozenset(("", "?", "nan", "<na>"))
_SAMPLE_CELLS = 2000
_FEW_VALUES = 12
_WHOLE = re.compile(r"-?\d+(\.0)?")
_MEASURED = re.compile(rf"[^\w]*[\d.,]+(e[+-]?\d+)? ?%?|(?i:true|false)|{spelled.DATE}")


def infer_column(name: str, cells: Any, spelling: Spelling | None = None, is_typed: bool = True) -> Column:
    """`cells` are a series or an Arrow array. `spelling` is that of their file, if they come from one.

    In a table that `is_typed`, unlike a CSV, numbers are text only if someone made them so.
    """
    if not (isinstance(cells, pa.Array) and cells.type == pa.string()):
        cells = cells.to_pandas() if isinstance(cells, pa.Array) else cells
        require(cells.dtype.kind != "c", f"Complex data not supported: split column {name!r} into two.")
        if _is_declared_category(cells.dtype):
            return category_column(name, cells, is_exact=True)
        if (kind := _KIND_OF_VALUES.get(pd.api.types.infer_dtype(cells))) and cells.notna().any():
            return Column(name, kind, has_zone=has_zone(cells) if kind == "date" else None)
    places, texts = factorize(cells, name) if is_typed else (np.empty(0), [])
    if is_typed and _are_codes(name, places, texts):
        return _categories(name, commonest_spellings(places, texts, _TYPED_GAPS))
    text = (
        pa.array(texts, pa.string()).take(_spread(places[places >= 0])) if is_typed else as_text(cells, name)
    )
    if column := _quantity_column(name, _sample(text), spelling):
        return column
    return category_column(name, cells, is_typed=is_typed)


def category_column(name: str, cells: Any, is_exact: bool = False, is_typed: bool = False) -> Column:
    """Categories that were declared as such are exact: none is merged with another, or taken for a gap."""
    places, texts = factorize(cells, name)
    gaps = _TYPED_GAPS if is_typed else spelled.GAPS
    return _categories(name, texts if is_exact else commonest_spellings(places, texts, gaps))


def number_column(name: str, cells: pa.Array, spelling: Spelling) -> Column:
    """A column that is said to hold numbers, with the unit that most of them have."""
    unit = _kind_and_unit(_sample(cells))[1] if cells.type == pa.string() else ""
    return Column(name, unit=unit, notation=spelling.decimal)


def as_text(cells: Any, name: str) -> pa.Array:
    """Cells of any type as text, spelled as categories are."""
    if isinstance(cells, pa.Array) and (cells.type == pa.string() or pa.types.is_integer(cells.type)):
        return cells.cast(pa.string())
    places, texts = factorize(cells, name)
    return pa.array(texts, pa.string()).take(pa.array(places, mask=places < 0))


def _categories(name: str, categories: list[str]) -> Column:
    return Column(name, "category", tuple(sorted(set(categories))))


def _is_declared_category(dtype: Any) -> bool:
    if isinstance(dtype, pd.ArrowDtype):
        return pa.types.is_dictionary(dtype.pyarrow_dtype)
    return isinstance(dtype, pd.CategoricalDtype)


def _are_codes(name: str, places: np.ndarray, texts: list[str]) -> bool:
    """Words, and text that repeats and could as well be codes: "1" and "2", "4G" and "5G", or postcodes."""
    if not any(spelled.MAY_BE_QUANTITY.match(text) for text in _spread(texts)):
        return True
    sampled = _spread(places[places >= 0])
    distinct = [texts[place].strip() for place in np.unique(sampled)]
    values = [text for text in distinct if not is_gap(text, _TYPED_GAPS)]
    if len(values) > max(10, len(sampled) // 4):
        return names_a_category(name) and all(map(_WHOLE.fullmatch, values))
    if names_a_category(name) or ("?" not in distinct and all(map(_WHOLE.fullmatch, values))):
        return True
    measured = [text for text in values if not is_gap(text, spelled.QUANTITY_GAPS)]
    return len(values) <= _FEW_VALUES and not all(map(_MEASURED.fullmatch, measured))


def _spread(cells: Any) -> Any:
    return cells[:: len(cells) // _SAMPLE_CELLS] if len(cells) > 2 * _SAMPLE_CELLS else cells


def _sample(cells: pa.Array) -> pa.Array:
    """Some of the cells that are no gaps."""
    text = without_gaps(_spread(cells)).drop_null()
    is_sparse = len(text) < _SAMPLE_CELLS / 2 and len(cells) > 2 * _SAMPLE_CELLS
    return _spread(without_gaps(cells).drop_null()) if is_sparse else text


def _quantity_column(name: str, text: pa.Array, spelling: Spelling | None) -> Column | None:
    kind, unit = _kind_and_unit(text)
    if kind == "category":
        return None
    spelling = spelling or Spelling().settled([text], Spelling())
    if kind == "date":
        return Column(name, kind, notation=spelling.dates, has_zone=spelled.have_zones(text))
    return Column(name, kind, unit=unit, notation=spelling.decimal if kind == "number" else "")


def _kind_and_unit(text: pa.Array) -> tuple[str, str]:
    if not len(text):
        return "category", ""
    if (numbers := spelled.plain_numbers(text)) is not None:
        are_padded_codes = (numbers == np.floor(numbers)).all() and matches(text, r"^0\d\d+$").any()
        return "category" if are_padded_codes else "number", ""
    if matches(text, r"\d").mean() <= 0.5:
        return "boolean" if matches(text, "^(?i:true|false)$").all() else "category", ""
    for kind, pattern in (("date", spelled.DATE), ("duration", spelled.CLOCK)):
        if matches(text, pattern).mean() > 0.5:
            return kind, ""
    unit = _unit_of_numbers(text)
    return ("category", "") if unit is None else ("number", unit)


def _unit_of_numbers(text: pa.Array) -> str | None:
    """The unit, or "", of a column that is meant to hold numbers; None if it is meant as categories."""
    units = spelled.units_beside_numbers(text)
    is_limit = matches(text, spelled.LIMIT)
    is_scale = len(text.filter(~pd.isna(units) & ~is_limit).unique()) > _FEW_VALUES
    if not is_scale and not matches(text.filter(~is_limit), r"^\d*[.,]\d+$").any():
        units[is_limit] = None  # Bands, such as 1, 2 and >2.
    is_number = ~pd.isna(units)
    (unit, count), *_ = Counter(units[is_number & (units != "")]).most_common(1) or [("", 0)]
    if not (count > len(text) / 3 and (is_scale or count == len(text))):  # Such as 1st, 2nd and 3rd.
        unit, is_number = "", units == ""
    words = text.filter(~is_number)
    is_level = not is_scale and len(words) >= max(3, len(text) / 50)  # Such as 1, 2, 3 and "more".
    is_code = len(words.unique()) > _FEW_VALUES and is_number.mean() < 0.9  # Such as 1601 and "PC 17599".
    return None if is_number.mean() <= 0.5 or is_level or is_code else unit
