"""CSV and its like. CleverCSV detects the separator, and Arrow splits the rows, a block to a thread."""

import csv
import io
import re
from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path

from featlift.errors import InputError, option, require
from featlift.io.formats import source
from featlift.io.formats.delimited_rows import Layout
from featlift.io.formats.header import HEAD_ROWS, count_wanted, find_header
from featlift.io.formats.source import Cells, FileOptions, Shortcuts, Source
from featlift.io.text import detect_encoding, open_text, utf8_blocks
from featlift.parallel import thread_count

_SEPARATORS = "\t;,|"
_HEAD_CHARACTERS = 2**20
_SNIFFED_LINES, _SNIFFED_CHARACTERS = 10, 20_000


def open_delimited(path: Path, options: FileOptions, wanted: Collection[str], ragged: bool) -> Source:
    """With `ragged`, rows may stop early, as signals of unequal length do."""
    encoding = options.encoding or detect_encoding(path)
    with open_text(path, encoding) as text:
        start = text.line() + text.block(_HEAD_CHARACTERS)
    lines = list(islice(io.StringIO(start.removeprefix("\ufeff")), HEAD_ROWS))
    is_text = "\0" not in "".join(lines[:1])
    require(is_text, f"It is not a text file. Is its suffix right? Or give {option('encoding')}.")
    separator = options.separator or _separator(lines, wanted)
    head, line_counts = _head(lines, separator)
    header = find_header(head, wanted, options.no_header)
    least = 1 if ragged else max((place + 1 for place, name in enumerate(header.names) if name), default=0)
    layout = Layout(separator, len(header.names), least, is_padded=f"{separator} " in start or "\n " in start)

    def blocks(shortcuts: Shortcuts) -> Iterator[Cells]:
        splitting: deque[Future[Cells]] = deque()
        with ThreadPoolExecutor(thread_count()) as pool:
            for block in utf8_blocks(path, encoding, source.BLOCK_BYTES, line_counts[header.start]):
                splitting.append(pool.submit(layout.split, block, shortcuts))
                if len(splitting) > thread_count() or thread_count() == 1:
                    yield splitting.popleft().result()
            yield from (cells.result() for cells in splitting)

    notes = header.notes
    if encoding == "cp1252" and not options.encoding and (word := re.search(r"\w*[^\0-\x7f]\w*", start)):
        notes.append(
            f"Read as Windows-1252 text, as in {word[0][:30]!r}. If garbled, give {option('encoding')}."
        )
    return Source(header.names, blocks, True, separator, notes=notes, has_header=header.is_present)


def _separator(lines: list[str], wanted: Collection[str]) -> str:
    """One of the marks in the header, which is the line with the most wanted names. Blanks come last."""
    lines = [line for line in lines if line.strip()] or [""]
    scores = [_header_score(line, wanted) for line in lines]
    lines = lines[scores.index(max(scores)) :][:_SNIFFED_LINES]
    in_sight = lines[0] if any(max(scores)) else "".join(lines)
    marks = [mark for mark in _SEPARATORS if mark in in_sight]
    if not marks:
        is_spaced = all(len(line.split()) > 1 for line in lines) and not count_wanted(lines[:1], wanted)
        return " " if is_spaced else ","
    if len(marks) > 1:  # A mark within a wanted name, as in "weight, kg", cannot be the one.
        found = [
            max(count_wanted(line.replace('"', "").split(mark), wanted) for line in lines) for mark in marks
        ]
        marks = [mark for mark, count in zip(marks, found, strict=True) if count == max(found)]
    if len(marks) == 1:
        return marks[0]
    import clevercsv  # Only where there is a choice, since importing it takes a sixth of a second.

    dialect = clevercsv.Detector().detect("".join(lines)[:_SNIFFED_CHARACTERS], delimiters=marks)
    require(dialect, f"Any of {marks} could part its cells. Say which, with {option('separator')}.")
    return dialect.delimiter or ","  # type: ignore[union-attr]


def _header_score(line: str, wanted: Collection[str]) -> tuple[int, bool]:
    """Of two lines with as many wanted names, the one with more than one cell is no title."""
    marks: list[str | None] = [mark for mark in _SEPARATORS if mark in line] or [None, ","]
    rows = [line.replace('"', "").split(mark) for mark in marks]
    return max((count := count_wanted(row, wanted), count > 0 and len(row) > 1) for row in rows)


def _head(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, whatever their lengths, and the number of lines before each."""
    csv.field_size_limit(source.MAX_CELL_LENGTH)
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows = [(row, reader.line_num) for row in reader]
    except csv.Error:
        limit = f"{source.MAX_CELL_LENGTH:,} characters"
        raise InputError(f"A cell near line {reader.line_num:,} is over the limit of {limit}.") from None
    return [row for row, _ in rows], [0, *(count for _, count in rows)]
