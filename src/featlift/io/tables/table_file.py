"""A table file of any format: its column names, and its cells in blocks of rows."""

import difflib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featlift.atomic import PathLike
from featlift.errors import InputError, listed, option, require
from featlift.io.formats.delimited import open_delimited
from featlift.io.formats.folders import PARQUET_SUFFIXES, parquet_files
from featlift.io.formats.header import loose_name
from featlift.io.formats.source import MAX_CELL_LENGTH, Cells, FileOptions, Shortcuts, Source
from featlift.io.text import plain_suffix
from featlift.tables.schema.columns import Column
from featlift.tables.schema.encoder import MAX_COLUMNS
from featlift.tables.schema.quantities import CellError
from featlift.tables.schema.spelling import DAY_FIRST, MONTH_FIRST, Spelling, plain_numbers, without_gaps

_TOTALS = ("total", "totals", "total:", "grand total", "sum")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OTHER_SUFFIXES = (
    *(".json", ".jsonl", ".feather", ".arrow", ".h5", ".mat", ".npy", ".pkl", ".featlift"),
    *(".sav", ".sas7bdat", ".xpt", ".rds", ".rdata", ".db", ".sqlite", ".zip", ".bz2", ".xz", ".zst"),
)
_TRIED_CELLS = 200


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
        self._shortcuts = Shortcuts()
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
            if name.lower().startswith("column") and self.source.is_sheet and self.source.has_header:
                hint += f" If the first row is no header, give {option('no_header', True)}."
            raise InputError(f"There is no column {name!r}. {hint}")
        return places[0]

    def where(self, cells: Cells, row: int) -> str:
        return f"{self.source.line_word} {cells.lines[row]:,}"

    def refuse(self, cells: Cells, place: int, is_bad: np.ndarray, fault: str) -> None:
        """If any cell of a column is bad, raise an error that names the first."""
        if is_bad.any():
            where = self.where(cells, int(is_bad.argmax()))
            raise InputError(f"Column {self.names[place]!r}, {where}: {fault}.")

    def blocks(self, share: float = 1.0) -> Iterator[Cells]:
        """The rows, less a sheet's empty ones and its totals. No block is empty.

        If a random `share` of them is enough, a block may hold no more than that.
        """
        self._shortcuts.share = share
        blocks = filter(len, map(self._checked, filter(len, self.source.blocks(self._shortcuts))))
        for cells, following in pairwise(chain(blocks, [None])):
            assert cells is not None
            if following is None and self.source.is_sheet and _ends_in_totals(cells):
                self._note(f"Left out {self.where(cells, -1)}, a row of totals.")
                cells = cells.take(np.arange(len(cells) - 1))
            yield cells

    def read(
        self,
        cells: Cells,
        columns: Mapping[int, Column],
        spelling: Spelling,
        cure: str = "",
        usual: Mapping[int, np.ndarray | None] | None = None,
    ) -> list[Any]:
        """The values of the `columns` at these places. `cure` is more advice on a cell that does not fit."""
        values = []
        for place, column in columns.items():
            try:
                values.append(column.read(cells.columns[place], spelling, usual[place] if usual else None))
            except CellError as error:
                where = self.where(cells, error.args[1])
                raise InputError(
                    f"Column {column.name!r}, {where}: {error.fault}. {_advice(error, cure)}."
                ) from None
            if column.kind == "number":
                self.refuse(
                    cells, place, np.isinf(values[-1]), "the value is infinite. Mend or empty the cell"
                )
        return values

    def expect_numbers(self, cells: Cells, places: Collection[int], decimal: str) -> None:
        """Read later blocks faster, by those of these columns of numbers that need no cleaning in `cells`."""
        if decimal and self.source.separator:
            columns = {place: cells.columns[place][:_TRIED_CELLS] for place in places}
            self._shortcuts.decimal = decimal
            self._shortcuts.numbers = [
                place
                for place, text in columns.items()
                if text.type == pa.string() and plain_numbers(without_gaps(text), decimal) is not None
            ]

    def _checked(self, cells: Cells) -> Cells:
        for name, column in zip(self.names, cells.columns, strict=True):
            if column.type == pa.string() and column.get_total_buffer_size() > MAX_CELL_LENGTH:
                ends = np.frombuffer(column.buffers()[1], np.int32, len(column) + 1, 4 * column.offset)
                longest = int(np.diff(ends).argmax())
                require(
                    ends[longest + 1] - ends[longest] <= MAX_CELL_LENGTH,
                    f"Column {name!r}, {self.where(cells, longest)}: the cell is over the limit of "
                    f"{MAX_CELL_LENGTH:,} bytes.",
                )
        if not self.source.is_sheet or not (empty := cells.is_empty).any():
            return cells
        self._note("Left out rows that are empty.")
        return cells.without(empty)

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def is_tsv(path: PathLike) -> bool:
    """The one suffix that tables and signal files share."""
    return plain_suffix(Path(path)) == ".tsv"


def is_table_folder(path: PathLike) -> bool:
    return Path(path).is_dir() and bool(parquet_files(Path(path)))


def _open(path: Path, options: FileOptions, wanted: Collection[str], ragged: bool) -> Source:
    """Formats are imported on demand, to keep the start of a command short."""
    path.stat()
    require(path.is_file() or is_table_folder(path), "It is a pipe, a device or a folder. Name a file.")
    suffix = plain_suffix(path)
    require(
        suffix not in _OTHER_SUFFIXES,
        f"{suffix} is not a table format here. Save it as CSV, Parquet, a workbook, ARFF or Stata's .dta.",
    )
    if suffix in PARQUET_SUFFIXES or path.is_dir():
        from featlift.io.formats.parquet import open_parquet

        return open_parquet(path)
    if suffix in _WORKBOOK_SUFFIXES:
        from featlift.io.formats.workbook import open_workbook

        return open_workbook(path, options, wanted)
    if suffix == ".arff":
        from featlift.io.formats.arff import open_arff

        return open_arff(path, options)
    if suffix == ".dta":
        from featlift.io.formats.stata import open_stata

        return open_stata(path)
    return open_delimited(path, options, wanted, ragged)


def _advice(error: CellError, cure: str) -> str:
    if error.doubt == "dates":
        return f"Give {option('dates', DAY_FIRST)} or {option('dates', MONTH_FIRST)}"
    if error.doubt == "decimal":
        return f"Give {option('decimal', 'point')} or {option('decimal', 'comma')}"
    return f"Mend or empty the cell{cure}"


def _ends_in_totals(cells: Cells) -> bool:
    """The last row opens with a word such as Total, which its column has nowhere else."""
    for column in cells.columns:
        last = column[-1].as_py()
        if word := ("" if last is None else str(last).strip().lower()):
            return word in _TOTALS and len(cells) > 1 and pc.sum(pc.equal(column, last)).as_py() == 1
    return False
