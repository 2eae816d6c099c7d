"""Workbooks: Excel's .xlsx, .xlsb and .xls, and OpenDocument's .ods."""

import datetime as dt
import re
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from featlift.errors import InputError, option, require
from featlift.io.formats.header import HEAD_ROWS, count_wanted, find_header
from featlift.io.formats.source import Cells, FileOptions, Source

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 30_000_000

# The address of a cell that holds something; merely formatted cells close their tag at once.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]+)(\d+)"[^<>/]*>')


def open_workbook(path: Path, options: FileOptions, wanted: Collection[str]) -> Source:
    """Read the sheet that `options` names, or the one that has the wanted columns."""
    try:
        if path.suffix.lower() != ".xls":  # Its sheets cannot be larger than the limit.
            _refuse_oversized(path)
        sheets = _read_sheets(path, options.sheet)
    except (CalamineError, RuntimeError) as error:  # zipfile has no class for features that it lacks.
        raise InputError(f"It cannot be read as a workbook: {str(error).rstrip('.')}.") from None
    headers = {
        name: find_header([list(map(_text, row)) for row in rows[:HEAD_ROWS]], wanted, options.no_header)
        for name, (rows, _) in sheets.items()
    }
    scores = {name: (count_wanted(each.names, wanted), len(each.names) > 1) for name, each in headers.items()}
    best = [name for name in sheets if scores[name] == max(scores.values())]
    require(best, "The workbook is empty.")
    if wanted and not scores[best[0]][0]:  # The largest sheet will give the best message on what is missing.
        best = [max(best, key=lambda name: len(sheets[name][0]))]
    require(
        len(best) == 1, f"The table could be on any of the sheets {best}. Choose one with {option('sheet')}."
    )
    (rows, first_line), header = sheets[best[0]], headers[best[0]]
    names, start = header.names, header.start
    columns = [_column([row[place] for row in rows[start:]]) for place in range(len(names))]
    cells = Cells(columns, np.arange(start, len(rows)) + first_line)
    notes = [f"Read the sheet {best[0]!r}."] if len(sheets) > 1 else []
    notes += header.notes
    return Source(
        names, lambda _: iter([cells]), True, line_word="row", notes=notes, has_header=header.is_present
    )


def _refuse_oversized(path: Path) -> None:
    """The reader allocates a sheet's whole rectangle, so one stray cell far away could exhaust memory."""
    require(
        zipfile.is_zipfile(path),
        f"It is not a whole {path.suffix} file, or it has a password. Save it again.",
    )
    with zipfile.ZipFile(path) as archive:
        size = sum(info.file_size for info in archive.infolist())
        require(size <= MAX_UNPACKED_BYTES, "It unpacks to over the limit of 1 GiB. Save the table as CSV.")
        for info in archive.infolist():
            if "worksheets/" not in info.filename:
                continue
            letters, last_row = set[bytes](), 0
            with archive.open(info) as member:
                for cell in _FILLED_CELL.finditer(member.read(info.file_size)):
                    letters.add(cell[1])
                    last_row = max(last_row, int(cell[2][:12]))
            last = max(letters, key=lambda name: (len(name), name), default=b"")[:8]
            width = sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(last)))
            require(
                width * last_row <= MAX_CELLS,
                f"A sheet reaches to cell {last.decode()}{last_row}, over the limit of {MAX_CELLS:,} cells. "
                "Delete stray cells, or save the table as CSV.",
            )


def _read_sheets(path: Path, only: str) -> dict[str, tuple[list[list[Any]], int]]:
    """The rows of each visible sheet that has any, with the number of its first row."""
    with CalamineWorkbook.from_path(path) as book:
        require(only in ("", *book.sheet_names), f"It has no sheet {only!r}, but {book.sheet_names}.")
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        names = [only] if only else [s.name for s in book.sheets_metadata if (s.typ, s.visible) == shown]
        has_merges = path.suffix.lower() != ".ods"  # Calamine does not see those of OpenDocument.
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=has_merges) for name in names}
        return {name: (_rows(s, has_merges), s.start[0] + 1) for name, s in sheets.items() if s.start}


def _rows(sheet: Any, has_merges: bool) -> list[list[Any]]:
    """A cell that is merged down a column is stored once, but is meant for each of its rows."""
    rows, (top, left) = sheet.to_python(), sheet.start
    merged = sheet.merged_cell_ranges if has_merges else None
    ends: dict[int, int] = {}
    for (first, column), (last, right) in sorted(merged or ()):
        if column == right and first >= ends.get(column, top) and 0 <= column - left < len(rows[0]):
            ends[column] = last + 1  # Ranges overlap only in a damaged file.
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    return rows


def _column(values: Sequence[Any]) -> pa.Array:
    """Numbers stay numbers, out of reach of any doubt about decimal marks. The rest is read as text is."""
    if all(type(value) in (int, float) or value == "" for value in values):
        return pa.array([None if value == "" else float(value) for value in values], pa.float64())
    return pa.array(map(_text, values), pa.string())


def _text(value: Any) -> str:
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
