"""CSV and TSV.

Arrow splits a block of plain rows, one a line. Any other block goes through the slower `csv` module,
which can pass over blank lines, follow a cell across lines, and say which line is wrong.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from featlift.errors import InputError, option, require
from featlift.io.formats import source
from featlift.io.formats.source import Cells, FileOptions, Source, count_wanted, find_header
from featlift.io.text import Text, detect_encoding, open_text

_SEPARATORS = "\t;,|"
_HEAD_CHARACTERS = 2**20
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 10, 2000


def open_delimited(path: Path, options: FileOptions, wanted: Collection[str], ragged: bool) -> Source:
    """With `ragged`, rows may stop early, as signals of unequal length do."""
    csv.field_size_limit(source.MAX_CELL_LENGTH)
    encoding = options.encoding or detect_encoding(path)
    with open_text(path, encoding) as text:
        start = text.line() + text.block(_HEAD_CHARACTERS)
    lines = list(islice(io.StringIO(start.removeprefix("\ufeff")), source.HEAD_ROWS))
    require(
        "\0" not in "".join(lines[:1]),
        f"It is not a text file. Is its suffix right? Or give {option('encoding')}.",
    )
    separator = options.separator or _separator(lines, wanted)
    reader = _reader(lines, separator)
    try:
        head = [(row, reader.line_num) for row in reader]
    except csv.Error as error:
        raise _unreadable(reader.line_num, error) from None
    names, first_row = find_header([row for row, _ in head], wanted)
    layout = _Layout(separator, len(names), 1 if ragged else len(np.trim_zeros([*map(len, names)], "b")))
    skipped = head[first_row - 1][1] if first_row else 0

    def blocks() -> Iterator[Cells]:
        with open_text(path, encoding) as text:
            yield from layout.blocks(text, skipped)

    notes = []
    if encoding == "cp1252" and not options.encoding and (word := re.search(r"\w*[^\0-\x7f]\w*", start)):
        notes.append(
            f"Read as Windows-1252 text, as in {word[0][:30]!r}. If garbled, give {option('encoding')}."
        )
    return Source(names, blocks, is_sheet=True, separator=separator, notes=notes)


def _separator(lines: list[str], wanted: Collection[str]) -> str:
    """Show the sniffer the table from its header on, since a title would mislead it."""
    lines = [line for line in lines if line.strip()] or [""]
    pieces = [re.split(f"[{_SEPARATORS}]", line.replace('"', "")) for line in lines]
    scores = [(count := count_wanted(row, wanted), count and len(row) > 1) for row in pieces]
    lines = lines[scores.index(max(scores)) :][:_SNIFFED_LINES]
    in_header = "".join(mark for mark in _SEPARATORS if mark in lines[0]) if any(max(scores)) else _SEPARATORS
    if max(map(len, lines)) <= _SNIFFED_CHARACTERS:  # Its time is quadratic, and long lines leave no doubt.
        with suppress(csv.Error):
            return csv.Sniffer().sniff("".join(lines), in_header).delimiter
    return max(
        in_header or ",", key=lambda mark: sum(mark in line for line in lines) * 10**9 + lines[0].count(mark)
    )


def _reader(lines: Any, separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _unreadable(line: int, error: csv.Error) -> InputError:
    if "field limit" in str(error):
        limit = f"{source.MAX_CELL_LENGTH:,} characters"
        return InputError(f"A cell near line {line:,} is over the limit of {limit}. Is a quote left open?")
    return InputError(f'Line {line:,} opens a quote (") that is not closed at the end of its cell.')


@dataclass(frozen=True)
class _Layout:
    """Rows have `width` cells, and are padded to that if they have at least `least`."""

    separator: str
    width: int
    least: int

    def blocks(self, text: Text, skipped: int) -> Iterator[Cells]:
        line = 1 + sum(1 for _ in islice(text.lines(), skipped))
        while block := text.block(source.BLOCK_BYTES):
            block = block.removeprefix("\ufeff").removesuffix("\n") + "\n"
            if cells := self._plain_rows(block, line):
                line += len(cells)
            else:
                cells, line = self._any_rows(block, line, text)
            yield replace(cells, done=text.done)

    def _plain_rows(self, block: str, line: int) -> Cells | None:
        last_line = block[block.rfind("\n", 0, -1) + 1 :]
        if '"' in block and (last_line.count('"') % 2 or f'{self.separator} "' in block or '\n "' in block):
            return None
        names = [str(place) for place in range(self.width)]
        data = block.encode()
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) != data.count(b"\n"):
            return None
        return Cells(
            [column.chunk(0) for column in table.combine_chunks().columns], line + np.arange(len(table))
        )

    def _any_rows(self, block: str, line: int, text: Text) -> tuple[Cells, int]:
        """The rows, reading on if the block ends inside a cell, and the number of the line after them."""
        lines, seen = list(io.StringIO(block)), list[str]()
        reader = _reader((seen.append(each) or each for each in chain(lines, text.lines())), self.separator)  # type: ignore[func-returns-value]
        rows, numbers = [], []
        while reader.line_num < len(lines):
            number = line + reader.line_num
            seen.clear()
            try:
                row = next(reader)
                if "\n" in "".join(row):  # An unclosed quote swallows the lines after it.
                    next(_reader([each.rstrip() + "\n" for each in seen], self.separator, strict=True))
            except csv.Error as error:
                raise _unreadable(number, error) from None
            if len(row) == self.width or any(map(str.strip, row)):
                rows.append(row if len(row) == self.width else self._fitted(row, number))
                numbers.append(number)
        return Cells.of_rows(rows, numbers, self.width), line + reader.line_num

    def _fitted(self, row: list[str], line: int) -> list[str]:
        if len(row) < self.least or any(map(str.strip, row[self.width :])):
            cure = "Quote cells that hold the separator" if len(row) > self.width else "Mend or remove it"
            raise InputError(
                f"Line {line:,} has {len(row):,} cell(s) separated by {self.separator!r}, but the table has "
                f"{self.width:,} column(s). {cure}, or give {option('separator')}."
            )
        return row[: self.width] + [""] * (self.width - len(row))
