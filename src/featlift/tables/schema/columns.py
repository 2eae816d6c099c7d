"""One column of a table, as it was decided in training: its kind, spelling, unit and categories."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featlift.tables.schema.categories import Codebook, factorize, text_of, texts_of
from featlift.tables.schema.quantities import read_quantities
from featlift.tables.schema.spelling import DAY_FIRST, MONTH_FIRST, Spelling

KINDS = ("number", "boolean", "date", "duration", "category")

_DAY = np.timedelta64(1, "D")
_FEW_CELLS = 16


@dataclass(frozen=True)
class Column:
    """Cells become floats, with NaN for a gap.

    Dates are days since 1970, in UTC if the column `has_zone`, and durations are days. A category is its
    place in `categories`; the place after the last stands for every rare or unseen one.

    Where quantities come as text, `unit` may stand beside each number, and `notation` is the decimal mark or
    the order of day and month. A column that `is_left_out` is all gaps, whatever it holds.
    """

    name: str
    kind: str = "number"
    categories: tuple[str, ...] = ()
    unit: str = ""
    notation: str = ""
    has_zone: bool | None = None
    is_left_out: bool = False

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    @property
    def is_empty(self) -> bool:
        """It had no value to learn from."""
        return self.is_category and not self.categories

    @property
    def is_valid(self) -> bool:
        return self.kind in KINDS and self.notation in ("", ".", ",", DAY_FIRST, MONTH_FIRST)

    @property
    def spelling(self) -> Spelling:
        return Spelling(dates=self.notation) if self.kind == "date" else Spelling(decimal=self.notation)

    @cached_property
    def _codebook(self) -> Codebook:
        return Codebook(self.categories)

    def read(self, cells: Any, spelling: Spelling | None = None, usual: np.ndarray | None = None) -> Any:
        """The cells as a frame's column of this kind. One that is neither that nor a gap is a `CellError`.

        `spelling` is that of the whole file, if the cells come from one. `usual` are training values, by
        which a percentage is told from a fraction.
        """
        if not self.is_category:
            values = read_quantities(self, cells, spelling, usual)
            if self.kind == "boolean":
                return pd.arrays.BooleanArray(values > 0, np.isnan(values))
            return pd.DatetimeIndex(values, tz="UTC").array if self.has_zone else values
        places, texts = factorize(cells, self.name)
        codes, names = pd.factorize(np.array([*self._codebook.spellings(texts), None]))
        return pd.Categorical.from_codes(codes[places], pd.Index(names, dtype=object), validate=False)

    def encode(self, cells: Any, usual: np.ndarray | None = None) -> np.ndarray:
        if self.is_left_out:
            return np.full(len(cells), np.nan)
        if self.is_category:
            return self._codes(cells)
        values = read_quantities(self, cells, None, usual)
        if self.kind == "date":
            values = values - np.datetime64(0, "D")
        return values / _DAY if values.dtype.kind == "m" else values

    def _codes(self, cells: Any) -> np.ndarray:
        code = self._codebook.code
        if len(cells) <= _FEW_CELLS and isinstance(
            cells, np.ndarray
        ):  # Factorising costs more than it saves.
            return np.array([np.nan if pd.isna(cell) is True else code(text_of(cell)) for cell in cells])
        values = getattr(cells, "array", None)
        if isinstance(values, pd.Categorical) and len(values.categories) <= len(values):
            places, texts = values.codes, texts_of(values.categories)
        else:
            places, texts = factorize(cells, self.name)
        return np.array([*self._codebook.codes(texts), np.nan])[places]

    def show(self, value: float, digits: int = 4) -> str:
        """An encoded value in the column's own terms."""
        if np.isnan(value):
            return "(left out)" if self.is_left_out else "missing"
        if self.is_category:
            return self.categories[int(value)] if value < len(self.categories) else "(other)"
        if self.kind == "date":
            return str(np.datetime_as_string(np.datetime64(round(value * 86400), "s"), unit="auto"))
        if self.kind == "boolean" and value in (0, 1):
            return str(bool(value))
        digits = (
            max(digits, len(f"{abs(value):.0f}")) if abs(value) < 1e15 else digits
        )  # Such as a day number.
        number = f"{float(f'{value:.{digits}g}') + 0.0:.15g}"
        return f"{number} days" if self.kind == "duration" else number
