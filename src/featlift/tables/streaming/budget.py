"""How much of a table a fit can hold within a memory budget."""

from __future__ import annotations

import re
from dataclasses import dataclass
from numbers import Real

import pandas as pd

from featlift.errors import require
from featlift.tables.schema.frames import Table

_MOST_SAMPLED_ROWS = 300_000
_LEAST_SAMPLED_ROWS = 1000
# Rows get this share. The rest is for the kernels' matrices, the trees and the block being read.
_ROWS_SHARE = 0.6
_FIXED_BYTES = 40_000_000
_UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}


@dataclass(frozen=True)
class Budget:
    """The bytes that a fit may use, beyond the libraries and any table that is in memory already."""

    size: float

    @classmethod
    def of(cls, memory: object) -> Budget:
        """From a number of bytes, or from text such as "2GB"."""
        words = re.fullmatch(r"(\d+\.?\d*) *([kmgt]?)i?b?", str(memory).strip().lower())
        size = (
            float(memory) if isinstance(memory, Real) else float(words[1]) * _UNITS[words[2]] if words else 0
        )
        require(0 < size < 1e18, f"memory must be a number of bytes or text such as '2GB', not {memory!r}.")
        return cls(size)

    @property
    def centres(self) -> int:
        """The most kernel centres. A solve holds about nine square float64 matrices of them."""
        return int((0.3 * self.size / 72) ** 0.5)

    @property
    def leaf_values(self) -> int:
        """The most float32 values in the leaves of an ensemble, which is copied a few times."""
        return int(0.1 * self.size / 12)

    def rows(self, table: Table, n_outputs: int, n_rows: int | None) -> int:
        """How many rows like `table`'s to sample. Refuses a budget that holds too few."""
        dtypes = table.dtypes if isinstance(table, pd.DataFrame) else [table.dtype] * table.shape[1]
        texts = sum(dtype.kind not in "biufmM" for dtype in dtypes)
        row_bytes = 44 * table.shape[1] + 80 * texts + 80 * n_outputs + 150
        least = min(_LEAST_SAMPLED_ROWS, n_rows or _LEAST_SAMPLED_ROWS)
        needed = _FIXED_BYTES + least * row_bytes / _ROWS_SHARE
        require(
            needed <= self.size,
            f"This table needs a memory budget of at least {needed / 1e6 + 0.5:,.0f} MB, and has "
            f"{self.size / 1e6:,.0f} MB. Raise `memory`, or use fewer columns.",
        )
        return min(_MOST_SAMPLED_ROWS, round((self.size - _FIXED_BYTES) * _ROWS_SHARE / row_bytes))
