"""What every table format hands over, and the search for the header that sheets and text share."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from featlift.errors import require

MAX_CELL_LENGTH = 1_000_000
HEAD_ROWS = 100
BLOCK_BYTES = 8 * 2**20


@dataclass(frozen=True)
class FileOptions:
    """What only the user knows of an ambiguous file. Empty text means: tell from the file."""

    encoding: str = ""
    separator: str = ""
    sheet: str = ""
    decimal: str = ""
    dates: str = ""


@dataclass(frozen=True)
class Cells:
    """A block of rows. `lines` number them as the user sees them; `done` is the share of the file read.

    `weights` are there if the format gives each row one.
    """

    columns: list[pa.Array]
    lines: np.ndarray
    done: float = 1.0
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def n_bytes(self) -> int:
        return sum(column.get_total_buffer_size() for column in self.columns)

    def take(self, rows: np.ndarray) -> Cells:
        """The rows with these numbers."""
        indices = pa.array(rows, pa.int64())
        columns = [column.take(indices) for column in self.columns]
        return Cells(
            columns, self.lines[rows], self.done, None if self.weights is None else self.weights[rows]
        )

    def without(self, unwanted: np.ndarray) -> Cells:
        return self.take(np.flatnonzero(~unwanted)) if unwanted.any() else self

    @classmethod
    def joined(cls, parts: Sequence[Cells]) -> Cells:
        if len(parts) == 1:
            return parts[0]
        columns = [pa.concat_arrays(column) for column in zip(*(part.columns for part in parts), strict=True)]
        weights = [part.weights for part in parts if part.weights is not None]
        lines = np.concatenate([part.lines for part in parts])
        return cls(columns, lines, weights=np.concatenate(weights) if weights else None)

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[str]], lines: Sequence[int], width: int) -> Cells:
        columns = zip(*rows, strict=True) if rows else [()] * width
        return cls([pa.array(column, pa.string()) for column in columns], np.array(lines, dtype=np.int64))


@dataclass(frozen=True)
class Source:
    """`blocks` reads the file afresh on each call. `categorical` holds places that the file declares so.

    People type into a file that `is_sheet`, so it may have empty rows and a row of totals.
    """

    names: list[str]
    blocks: Callable[[], Iterator[Cells]]
    is_sheet: bool
    separator: str = ""
    categorical: Collection[int] = ()
    line_word: str = "line"
    notes: Sequence[str] = ()


def loose_name(name: str) -> str:
    """A column's name without what retyping it tends to change."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).replace("_", "")


def count_wanted(row: Sequence[str], wanted: Collection[str]) -> int:
    """How many of the `wanted` loose names the row holds."""
    return len(set(loose_name("\0".join(row)).split("\0")).intersection(wanted))


def find_header(head: Sequence[Sequence[str]], wanted: Collection[str]) -> tuple[list[str], int]:
    """The column names among a file's first rows, and the place of the first row after them.

    Titles are short, so the header is the first well-filled row, unless another has more wanted names.
    """
    filled = [sum(map(bool, map(str.strip, row))) for row in head]
    require(any(filled), "The file is empty.")
    # Signals of unequal length make long rows of numbers, beside which a header may look short.
    usual = np.median([count for count in filled if count])
    candidates = [place for place, count in enumerate(filled) if count > usual / 2]
    place = max(candidates, key=lambda place: count_wanted(head[place], wanted))
    row = [cell.strip() for cell in head[place]]
    if not count_wanted(row, wanted) and _is_data(row):
        return [f"column {number}" for number in range(1, max(map(len, head)) + 1)], place
    return row, place + 1


def _is_data(row: Sequence[str]) -> bool:
    """Numbers are names only if they rise in even steps, as times and wavelengths do."""
    try:
        steps = np.diff([float(cell.replace(",", ".")) for cell in row if cell])
    except ValueError:
        return False
    is_axis = len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.05, atol=0)
    return not is_axis and list(row) != ["0", "1"]
