"""Weka's ARFF as a table: each column has the type, and each date the pattern, that the file declares."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from featlift.errors import InputError, listed, option, require
from featlift.io.formats import source
from featlift.io.formats.arff_syntax import Attribute, numbered_lines, read_attributes, read_row
from featlift.io.formats.source import Cells, FileOptions, Shortcuts, Source
from featlift.io.text import detect_encoding, open_text

_BYTES_PER_CELL = 64
# Java's letters in a date's pattern, as strptime's. The longest run that is listed stands for longer ones.
_DIRECTIVES = {
    **{"y": "%Y", "yy": "%y", "yyy": "%Y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j"},
    **{"E": "%a", "EEEE": "%A", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f"},
    **{"Z": "%z", "X": "%z", "z": "%Z"},
}


def open_arff(path: Path, options: FileOptions) -> Source:
    encoding = options.encoding or detect_encoding(path)
    with open_text(path, encoding) as text:
        attributes = read_attributes(numbered_lines(text))
    if nested := [each.name for each in attributes if each.members]:
        raise InputError(
            f"{listed(nested)} holds many rows in a cell. For signals, give {option('signals')}."
        )
    rows_per_block = max(1, source.BLOCK_BYTES // (_BYTES_PER_CELL * len(attributes)))

    def blocks(_shortcuts: Shortcuts) -> Iterator[Cells]:
        with open_text(path, encoding) as text:
            lines = numbered_lines(text)
            read_attributes(lines)
            while block := dict(islice(lines, rows_per_block)):
                yield _cells(block, attributes, text.done)

    names = [each.name for each in attributes]
    nominal = {place for place, each in enumerate(attributes) if each.kind == "nominal"}
    numeric = {place for place, each in enumerate(attributes) if each.kind == "numeric"}
    return Source(names, blocks, is_sheet=False, separator=",", categorical=nominal, numeric=numeric)


def _cells(block: dict[int, str], attributes: Sequence[Attribute], done: float) -> Cells:
    rows, weights = zip(*(read_row(line, number, attributes) for number, line in block.items()), strict=True)
    lines = np.array(list(block))
    columns = [
        _column(attribute, cells, lines)
        for attribute, cells in zip(attributes, zip(*rows, strict=True), strict=True)
    ]
    return Cells(columns, lines, done, np.array(weights))


def _column(attribute: Attribute, cells: Sequence[str | None], lines: np.ndarray) -> pa.Array:
    return _dates(attribute, cells, lines) if attribute.kind == "date" else pa.array(cells, pa.string())


def _dates(attribute: Attribute, cells: Sequence[str | None], lines: np.ndarray) -> pa.Array:
    text = pd.Series(cells, dtype=object)
    form = _strptime_format(attribute) if attribute.pattern else "ISO8601"
    try:
        dates = pd.to_datetime(text, format=form, utc=True, errors="coerce").dt.as_unit("us")
    except ValueError, re.error:
        raise InputError(f"The date format of {attribute.name!r} cannot be used.") from None
    dates = dates.mask(text == "", pd.Timestamp(0, tz="UTC"))
    if (unread := (dates.isna() & text.notna()).to_numpy()).any():
        row, declared = unread.argmax(), attribute.pattern or "yyyy-MM-dd'T'HH:mm:ss"
        raise InputError(
            f"Column {attribute.name!r}, line {lines[row]:,}: {text[row][:40]!r} does not fit the declared "
            f"format, {declared}."
        )
    return pa.array(dates if "%z" in form.lower() else dates.dt.tz_localize(None))


def _strptime_format(attribute: Attribute) -> str:
    def translated(part: re.Match[str]) -> str:
        if part[0].startswith("'"):
            return part[0].strip("'") or "'"
        runs = [run for run in _DIRECTIVES if part[0].startswith(run)]
        require(runs, f"The date format of {attribute.name!r} has {part[0][:9]!r}, which is not supported.")
        return _DIRECTIVES[max(runs, key=len)]

    return re.sub(r"'[^']*'|([A-Za-z])\1*", translated, attribute.pattern.replace("%", "%%"))
