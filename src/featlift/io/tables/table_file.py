"""A table file of any format: its column names, and its cells in blocks of rows."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featlift.atomic import PathLike
from featlift.errors import InputError, listed, require
from featlift.io.column_types import ColumnType
from featlift.io.formats.delimited import open_delimited
from featlift.io.formats.source import MAX_CELL_LENGTH, Cells, FileOptions, Source, loose_name
from featlift.io.spelling import Spelling
from featlift.io.text import plain_suffix
from featlift.parallel import thread_count
from featlift.tables.schema.encoder import MAX_COLUMNS

_TOTALS = ("total", "totals", "total:", "grand total", "sum")
_OTHER_SUFFIXES = (".xls", ".ods", ".json", ".jsonl", ".zip", ".bz2", ".xz", ".zst", ".pkl", ".featlift")


class TableFile:
    """`wanted` are names that the header should have; they tell it from titles, and its sheet from others."""

    def __init__(
        self, path: PathLike, options: FileOptions, wanted: Collection[str] = (), ragged: bool = False
    ) -> None:
        self.source = _open(Path(path), options, set(map(loose_name, wanted)), ragged)
        count = len(self.source.names)
        require(count <= MAX_COLUMNS, f"It has {count:,} columns, over the limit of {MAX_COLUMNS:,}.")
        # pandas gives nameless columns these names, so a model fitted through it finds them here too.
        self.names = [name or f"Unnamed: {place}" for place, name in enumerate(self.source.names)]
        self.notes = list(self.source.notes)
        self._places: dict[str, list[int]] = defaultdict(list)
        self._loose_places: dict[str, list[int]] = defaultdict(list)
        for place, name in enumerate(self.names):
            self._places[name].append(place)
            self._loose_places[loose_name(name)].append(place)

    def places(self, name: str) -> list[int]:
        """The columns of exactly this name or, failing that, in another case or spacing."""
        return self._places.get(name) or self._loose_places.get(loose_name(name), [])

    def place(self, name: str) -> int:
        places = self.places(name)
        require(len(places) < 2, f"{len(places)} columns are named {name!r}. Rename all but one.")
        if not places:
            near = difflib.get_close_matches(name, self.names, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"The columns are {listed(self.names)}."
            raise InputError(f"There is no column {name!r}. {hint}")
        return places[0]

    def where(self, cells: Cells, row: int) -> str:
        return f"{self.source.line_word} {cells.lines[row]:,}"

    def blocks(self) -> Iterator[Cells]:
        """The rows, less a sheet's empty ones and its totals. No block is empty."""
        blocks = _read_ahead(filter(len, map(self._checked, self.source.blocks())))
        for cells, following in pairwise(chain(blocks, [None])):
            assert cells is not None
            if following is None and self.source.is_sheet and _ends_in_totals(cells):
                self._note(f"Left out {self.where(cells, -1)}, a row of totals.")
                cells = cells.take(np.arange(len(cells) - 1))
            yield cells

    def convert(
        self, cells: Cells, types: dict[int, ColumnType], spelling: Spelling, cure: str = ""
    ) -> dict[str, Any]:
        """The columns at the places of `types`, by name. `cure` is advice on a cell that does not fit."""
        where = partial(self.where, cells)
        return {t.name: t.convert(cells.columns[place], spelling, where, cure) for place, t in types.items()}

    def _checked(self, cells: Cells) -> Cells:
        for name, column in zip(self.names, cells.columns, strict=True):
            if column.type == pa.string() and column.nbytes > MAX_CELL_LENGTH:
                lengths = pc.binary_length(column).fill_null(0).to_numpy()
                require(
                    lengths.max() <= MAX_CELL_LENGTH,
                    f"Column {name!r}, {self.where(cells, lengths.argmax())}: the cell is over the limit of "
                    f"{MAX_CELL_LENGTH:,} bytes.",
                )
        if not self.source.is_sheet or not (empty := _empty_rows(cells)).any():
            return cells
        self._note("Left out rows that are empty.")
        return cells.without(empty)

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def is_tsv(path: PathLike) -> bool:
    """The one suffix that tables and signal files share."""
    return plain_suffix(Path(path)) == ".tsv"


def _open(path: Path, options: FileOptions, wanted: Collection[str], ragged: bool) -> Source:
    """Formats are imported on demand, to keep the start of a command short."""
    path.stat()
    require(path.is_file(), "It is a pipe or a device. Give the name of a file.")
    suffix = plain_suffix(path)
    require(
        suffix not in _OTHER_SUFFIXES, f"{suffix} is not a table format here. Use CSV, Parquet, xlsx or ARFF."
    )
    if suffix in (".parquet", ".pq"):
        from featlift.io.formats.parquet import open_parquet

        return open_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        from featlift.io.formats.workbook import open_workbook

        return open_workbook(path, options, wanted)
    if suffix == ".arff":
        from featlift.io.formats.arff import open_arff

        return open_arff(path, options)
    return open_delimited(path, options, wanted, ragged)


def _read_ahead(blocks: Iterator[Cells]) -> Iterator[Cells]:
    """Where threads are allowed, split the next block while the caller works on this one."""
    if thread_count() == 1:
        yield from blocks
        return
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, blocks, None)
        while cells := coming.result():
            coming = reader.submit(next, blocks, None)
            yield cells


def _empty_rows(cells: Cells) -> np.ndarray:
    empty = np.ones(len(cells), dtype=bool)
    for column in cells.columns:
        if not empty.any():
            break
        is_text = column.type == pa.string()
        empty &= np.asarray(pc.equal(pc.utf8_trim_whitespace(column), "") if is_text else column.is_null())
    return empty


def _ends_in_totals(cells: Cells) -> bool:
    """The last row opens with a word such as Total, which its column has nowhere else."""
    for column in cells.columns:
        last = column[-1].as_py()
        if word := ("" if last is None else str(last).strip().lower()):
            return word in _TOTALS and len(cells) > 1 and pc.sum(pc.equal(column, last)).as_py() == 1
    return False
