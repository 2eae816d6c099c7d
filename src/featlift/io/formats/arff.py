"""Weka's ARFF: declared attributes, then rows, dense or sparse."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from featlift.errors import InputError, require
from featlift.io.formats import source
from featlift.io.formats.source import Cells, FileOptions, Source
from featlift.io.text import Text, detect_encoding, open_text

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
# A cell, with its column's number before it if the row is sparse, and then a comma, a comment or the end.
_CELL = re.compile(rf"""\s*+((?:\d++\s++)?(?:{_QUOTED})|(?!['"])[^,%]*+)\s*+(,|%.*|$)""")
_TYPES = ("numeric", "real", "integer", "string", "date", "{")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_BYTES_PER_CELL = 64


def open_arff(path: Path, options: FileOptions) -> Source:
    encoding = options.encoding or detect_encoding(path)
    with open_text(path, encoding) as text:
        names, types = _header(_lines(text))
    nominal = {place for place, declared in enumerate(types) if declared.startswith("{")}
    # A sparse row leaves out zeros, and the zero of a nominal attribute is its first value.
    zeros = [_unquoted(_split(t[1:].rsplit("}", 1)[0], 0)[0]) if t.startswith("{") else "0" for t in types]
    rows_per_block = max(1, source.BLOCK_BYTES // (_BYTES_PER_CELL * len(names)))

    def blocks() -> Iterator[Cells]:
        with open_text(path, encoding) as text:
            lines = _lines(text)
            _header(lines)
            while block := dict(islice(lines, rows_per_block)):
                rows = [_row(line, number, zeros) for number, line in block.items()]
                yield replace(Cells.of_rows(rows, list(block), len(names)), done=text.done)

    return Source(names, blocks, is_sheet=False, separator=",", categorical=nominal)


def _lines(text: Text) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither blank nor comments."""
    stripped = enumerate((line.strip() for line in text.lines()), 1)
    return ((number, line) for number, line in stripped if line and not line.startswith("%"))


def _header(lines: Iterator[tuple[int, str]]) -> tuple[list[str], list[str]]:
    names, types = list[str](), list[str]()
    for number, line in lines:
        if line.lower().startswith("@data"):
            require(names, "It declares no @attribute before @data.")
            return names, types
        if attribute := _ATTRIBUTE.fullmatch(line):
            known = attribute[2].lower().startswith(_TYPES)
            require(
                known, f"Line {number:,} declares the type {attribute[2][:30]!r}, which is no plain column."
            )
            names.append(_unquoted(attribute[1]))
            types.append(attribute[2])
        elif not line.lower().startswith("@relation"):
            raise InputError(f"Line {number:,} comes before @data, and is no @relation or @attribute.")
    raise InputError("It has no @data line, so it is not a whole ARFF file.")


def _row(line: str, number: int, zeros: list[str]) -> list[str]:
    if not line.startswith("{"):
        row = [_unquoted(cell) for cell in _split(line, number)]
        require(len(row) == len(zeros), f"Line {number:,} has {len(row)} values for {len(zeros)} attributes.")
        return row
    row = zeros.copy()
    require(line.endswith("}"), f"Line {number:,} opens a sparse row with {{, but does not end in }}.")
    for entry in filter(None, _split(line[1:-1], number)):
        found = re.fullmatch(r"([0-9]{1,9})\s+(.+)", entry)
        if not found or int(found[1]) >= len(row):
            raise InputError(f"Line {number:,} holds {entry[:30]!r}, not an attribute's number and a value.")
        row[int(found[1])] = _unquoted(found[2])
    return row


def _split(line: str, number: int) -> list[str]:
    cells, position = [], 0
    while cell := _CELL.match(line, position):
        cells.append(cell[1].strip())
        if cell[2] != ",":
            return cells
        position = cell.end()
    place = f"Line {number:,}" if number else "A list of nominal values"
    raise InputError(f"{place} opens a quote that is not closed at the end of its value.")


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return "" if cell == "?" else cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
