"""What every table format hands over."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_CELL_LENGTH = 1_000_000
BLOCK_BYTES = 8 * 2**20


@dataclass(frozen=True)
class FileOptions:
    """What only the user knows of an ambiguous file. Empty text means: tell from the file."""

    encoding: str = ""
    separator: str = ""
    sheet: str = ""
    decimal: str = ""
    dates: str = ""
    no_header: bool = False


@dataclass(frozen=True)
class Cells:
    """A block of rows. `lines` number them as the user sees them; `done` is the share of the file read.

    `weights` are there if the format gives each row one. The rows may be a random `share` of the block's.
    """

    columns: list[pa.Array]
    lines: np.ndarray
    done: float = 1.0
    weights: np.ndarray | None = None
    share: float = 1.0

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def n_bytes(self) -> int:
        return sum(column.get_total_buffer_size() for column in self.columns)

    @cached_property
    def is_empty(self) -> np.ndarray:
        """Which rows hold nothing at all."""
        is_empty = np.ones(len(self), dtype=bool)
        for column in sorted(self.columns, key=lambda column: column.type == pa.string()):  # The quick first.
            is_text = column.type == pa.string()
            is_empty &= np.asarray(
                pc.equal(pc.utf8_trim_whitespace(column), "") if is_text else column.is_null()
            )
            if not is_empty.any():
                break
        return is_empty

    def take(self, rows: np.ndarray) -> Cells:
        """The rows with these numbers."""
        indices = pa.array(rows, pa.int64())
        columns = [column.take(indices) for column in self.columns]
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, columns=columns, lines=self.lines[rows], weights=weights)

    def without(self, unwanted: np.ndarray) -> Cells:
        return self.take(np.flatnonzero(~unwanted)) if unwanted.any() else self

    @classmethod
    def joined(cls, parts: Sequence[Cells]) -> Cells:
        if len(parts) == 1:
            return parts[0]
        columns = [_joined(pieces) for pieces in zip(*(part.columns for part in parts), strict=True)]
        weights = [part.weights for part in parts if part.weights is not None]
        lines = np.concatenate([part.lines for part in parts])
        return cls(columns, lines, weights=np.concatenate(weights) if weights else None)


@dataclass
class Shortcuts:
    """What a format may do to be quicker, and need not. The caller fills this in as it learns.

    Columns at the places in `numbers` have held only gaps and digits around `decimal`, so they may come as
    floats. A random `share` of the rows is enough.
    """

    numbers: Collection[int] = ()
    decimal: str = "."
    share: float = 1.0


@dataclass(frozen=True)
class Source:
    """`blocks` reads the file afresh on each call.

    `categorical` and `numeric` hold places that the file declares so. People type into a file that
    `is_sheet`, so it may have empty rows and a row of totals, and its text has no type. Unless it
    `has_header`, its columns are "column 1" and so on.
    """

    names: list[str]
    blocks: Callable[[Shortcuts], Iterator[Cells]]
    is_sheet: bool
    separator: str = ""
    categorical: Collection[int] = ()
    numeric: Collection[int] = ()
    line_word: str = "line"
    notes: Sequence[str] = ()
    has_header: bool = True


def plain(column: pa.Array) -> pa.Array:
    """A typed file's column, with text of any sort as `pa.string()`. Bytes that are no text stay bytes."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type in (pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.null()):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.string())
    return column


def _joined(pieces: Sequence[pa.Array]) -> pa.Array:
    """A column of bytes may pass for text in some of its blocks."""
    is_mixed = len({piece.type for piece in pieces}) > 1
    return pa.concat_arrays([piece.cast(pa.binary()) for piece in pieces] if is_mixed else pieces)
