"""How much of a table a fit can hold within a memory budget."""

import re
from bisect import bisect
from dataclasses import dataclass
from functools import partial
from numbers import Real

import pandas as pd

from featlift.errors import require
from featlift.tables.schema.frames import Table, rows_of

LEAST_ROWS_OF_A_CLASS = 3

_MOST_SAMPLED_ROWS = 300_000
_LEAST_SAMPLED_ROWS, _SURVEYED_ROWS = 1000, 200
# Rows get this share. The rest is for the kernels' matrices, the trees and the block being read.
_ROWS_SHARE = 0.6
_FIXED_BYTES = 40_000_000
_THREAD_BYTES, _THREAD_CLASS_BYTES = 100_000_000, 500_000
# What each class adds, as measured: for the first trees and the search for bandwidths, whatever the rows;
# for each row; and for each row that every family scores, which stacking then copies.
_CLASS_BYTES, _CLASS_ROW_BYTES, _CLASS_SCORE_BYTES = 150_000, 60, 140
_ALWAYS_SCORED, _SOLVED_ROWS, _MOST_INDICATORS = 4000, 12_000, 32
_UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12}


@dataclass(frozen=True)
class RowBytes:
    """What a fit holds for the cells of any row, and for the indicators of a row that a solver reads."""

    cells: int
    indicators: int

    @classmethod
    def of(cls, table: Table) -> RowBytes:
        first = pd.DataFrame(rows_of(table, slice(_SURVEYED_ROWS)))
        texts = first.iloc[:, [dtype.kind not in "biufmM" for dtype in first.dtypes]]
        levels = sum(min(len(set(map(str, cells))), _MOST_INDICATORS) for cells in texts.to_numpy(object).T)
        return cls(44 * first.shape[1] + 80 * texts.shape[1] + 150, 8 * levels)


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

    @property
    def design_cells(self) -> int:
        """The rows times features that suit a ridge, which holds three float64 copies. Twice that fits."""
        return int(0.3 * self.size / 40)

    def threads(self, n_outputs: int) -> int:
        """The most threads. Each fits a family of its own, and the allocator keeps what each has freed."""
        return max(1, int(self.size / (_THREAD_BYTES + n_outputs * _THREAD_CLASS_BYTES)))

    def rows(self, row_bytes: RowBytes, n_outputs: int) -> int:
        """How many rows to sample: never fewer than a fit needs, for which `require_room` checks."""
        sizes = range(_least_rows(n_outputs), _MOST_SAMPLED_ROWS + 1)
        return sizes[max(0, bisect(sizes, self.size, key=partial(_needed, row_bytes, n_outputs)) - 1)]

    def require_room(self, row_bytes: RowBytes, n_outputs: int, n_rows: int | None) -> None:
        """Refuse a budget that holds too few of the table's rows."""
        least = _least_rows(n_outputs)
        needed = _needed(row_bytes, n_outputs, min(least, n_rows or least))
        parts = "columns or classes" if n_outputs > 2 else "columns"
        require(
            needed <= self.size,
            f"This table needs a memory budget of at least {needed / 1e6 + 0.5:,.0f} MB, and has "
            f"{self.size / 1e6:,.0f} MB. Raise `memory`, or use fewer {parts}.",
        )


def _least_rows(n_outputs: int) -> int:
    return max(_LEAST_SAMPLED_ROWS, LEAST_ROWS_OF_A_CLASS * n_outputs)


def _needed(row_bytes: RowBytes, n_outputs: int, n_rows: int) -> float:
    """The budget that a sample of that many rows takes."""
    n_scored = min(n_rows, max(_ALWAYS_SCORED, n_rows // 5))
    of_rows = (
        n_rows * (row_bytes.cells + n_outputs * _CLASS_ROW_BYTES) + n_scored * n_outputs * _CLASS_SCORE_BYTES
    )
    of_rows += min(n_rows, _SOLVED_ROWS) * row_bytes.indicators
    return _FIXED_BYTES + n_outputs * _CLASS_BYTES + of_rows / _ROWS_SHARE
