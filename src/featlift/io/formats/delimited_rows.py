"""Split a block of delimited text with Arrow, and keep each row's line, so that a message can name it."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from featlift.errors import InputError, option, require
from featlift.io.formats.source import Cells, Shortcuts
from featlift.io.text import Block, undecodable
from featlift.tables.schema.spelling import QUANTITY_GAPS

_GAPS = sorted({spelled for gap in QUANTITY_GAPS for spelled in (gap, gap.upper(), gap.title())} | {"NaN"})
_CACHED_BYTES = 2**19
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_SPARE_BLANKS = re.compile(rb"(%s)|(?<![^ \n]) +| +(?=\r?\n)" % _QUOTED)


@dataclass(frozen=True)
class Layout:
    """Rows have `width` cells, and are filled up to that if they have at least `least`.

    A `separator` of " " stands for any run of blanks. In a file that `is_padded`, spaces may open a cell.
    """

    separator: str
    width: int
    least: int
    is_padded: bool = False

    def split(self, block: Block, shortcuts: Shortcuts) -> Cells:
        data = self._unpadded(block.data)
        lines = block.first_line + np.arange(block.n_lines)
        if shortcuts.share < 1 and (sample := self._sampled(data, block, shortcuts.share)):
            return sample
        if shortcuts.numbers and shortcuts.decimal != self.separator:
            with suppress(pa.ArrowInvalid):  # Some cell or row needs a closer look.
                cells = Cells(self._parse(data, shortcuts), lines, block.done)
                # As floats, a row of NA cannot be told from an empty row, which is left out.
                if _is_row_a_line(cells.columns, block) and not cells.is_empty.any():
                    return cells
        odd: list[pyarrow.csv.InvalidRow] = []
        columns = self._parse_text(data, odd)
        if not odd and _is_row_a_line(columns, block):
            return Cells(columns, lines, block.done)
        return self._with_odd_rows(columns, odd, block)

    def _sampled(self, data: bytes, block: Block, share: float) -> Cells | None:
        """Split only some of the lines, if each line is a plain row."""
        characters = np.frombuffer(data, np.uint8)
        starts = np.append(0, np.flatnonzero(characters == ord("\n")) + 1)
        if b'"' in data and (np.flatnonzero(characters == ord('"')).searchsorted(starts) % 2).any():
            return None
        rng = np.random.default_rng(block.first_line)
        chosen = np.sort(rng.choice(block.n_lines, math.ceil(share * block.n_lines), replace=False))
        bounds = zip(starts[chosen].tolist(), starts[chosen + 1].tolist(), strict=True)
        with suppress(pa.ArrowInvalid):
            columns = self._parse(b"".join(data[start:end] for start, end in bounds), Shortcuts())
            if len(columns[0]) == len(chosen):
                return Cells(
                    columns, block.first_line + chosen, block.done, share=len(chosen) / block.n_lines
                )
        return None

    def _unpadded(self, data: bytes) -> bytes:
        """Arrow takes a quote after a space for a plain character."""
        if self.separator == " ":
            return _SPARE_BLANKS.sub(rb"\1", data.replace(b"\t", b" "))
        if not (self.is_padded and b' "' in data):
            return data
        return re.sub(rb"(?<![^\n%s]) *+(%s)" % (self._escaped, _QUOTED), rb"\1", data)

    @property
    def _escaped(self) -> bytes:
        return re.escape(self.separator.encode())

    def _parse(
        self, data: bytes, shortcuts: Shortcuts, odd: list[pyarrow.csv.InvalidRow] | None = None
    ) -> list[pa.Array]:
        """Rows of another width go into `odd`."""
        names = [str(place) for place in range(self.width)]
        types = dict.fromkeys(names, pa.string()) | dict.fromkeys(map(str, shortcuts.numbers), pa.float64())
        # Arrow is quicker on pieces that fit the processor's cache, but must not cut within quotes.
        size = _CACHED_BYTES if odd is None and self.width < 1000 and b'"' not in data else len(data) + 1
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=size, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                ignore_empty_lines=False,
                invalid_row_handler=None if odd is None else lambda row: odd.append(row) or "skip",  # type: ignore[func-returns-value]
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, null_values=_GAPS, decimal_point=shortcuts.decimal
            ),
        )
        return [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table.columns]

    def _parse_text(self, data: bytes, odd: list[pyarrow.csv.InvalidRow]) -> list[pa.Array]:
        try:
            data.isascii() or data.decode()
        except UnicodeError:
            raise undecodable("utf-8") from None
        return self._parse(data, Shortcuts(), odd)

    def _with_odd_rows(
        self, columns: list[pa.Array], odd: list[pyarrow.csv.InvalidRow], block: Block
    ) -> Cells:
        """Rows may span lines, or have too few or too many cells."""
        is_odd = np.zeros(len(columns[0]) + len(odd), dtype=bool)
        is_odd[[row.number - 1 for row in odd]] = True
        spans = np.ones(len(is_odd), np.int64)
        spans[~is_odd] += sum(np.asarray(pc.count_substring(column, "\n")) for column in columns)
        spans[is_odd] += np.array([row.text.count("\n") for row in odd], np.int64)
        lines = block.first_line + spans.cumsum() - spans
        self._refuse_open_quotes(block, lines, spans, is_odd)
        if not odd:
            return Cells(columns, lines, block.done)
        mended = "".join(map(self._fitted, odd, lines[is_odd], strict=True)).encode()
        parts = Cells(columns, lines[~is_odd]), Cells(self._parse(mended, Shortcuts()), lines[is_odd])
        cells = Cells.joined(parts)
        return Cells(cells.take(cells.lines.argsort()).columns, lines, block.done)

    def _refuse_open_quotes(
        self, block: Block, lines: np.ndarray, spans: np.ndarray, is_odd: np.ndarray
    ) -> None:
        """An open quote swallows the lines up to the next one, and that is seldom at a cell's end."""
        cell = rb'(?: *+%s *+|(?! *")[^\n%s]*+)' % (_QUOTED, self._escaped)
        row = re.compile(rb"%s(?:%s%s)*+\r?\n" % (cell, self._escaped, cell))
        ends = np.flatnonzero(np.frombuffer(block.data, np.uint8) == ord("\n"))
        starts = np.append(0, ends + 1)[lines - block.first_line]
        for place in [*np.flatnonzero(spans > 1), len(lines) - 1]:
            is_closed = self.separator == " " or row.match(block.data, starts[place])
            is_whole = lines[place] + spans[place] <= block.first_line + block.n_lines
            is_lone = spans[place] == 1 and not (
                is_odd[place] and block.data[starts[place] :].count(b'"') % 2
            )
            message = f'Line {lines[place]:,} opens a quote (") that is not closed at the end of its cell.'
            require(is_whole and (is_closed or is_lone), message)

    def _fitted(self, row: pyarrow.csv.InvalidRow, line: int) -> str:
        """A row's text with the table's number of cells."""
        count, mark = row.actual_columns, self.separator
        if count > self.width:
            kept, *spare = row.text.rsplit(mark, count - self.width)
            if not any(cell.strip() not in ("", '""') for cell in spare):
                return kept + "\n"
        elif count >= self.least or not row.text.replace(mark, "").strip(' \t"'):
            return row.text + mark * (self.width - count) + "\n"
        cure = "Quote cells that hold the separator" if count > self.width else "Mend or remove it"
        raise InputError(
            f"Line {line:,} has {count:,} cell(s) separated by {mark!r}, but the table has {self.width:,} "
            f"column(s). {cure}, or give {option('separator')}."
        )


def _is_row_a_line(columns: list[pa.Array], block: Block) -> bool:
    """A quote that is left open on the last line takes in that line's end."""
    return len(columns[-1]) == block.n_lines and not str(columns[-1][-1].as_py()).endswith("\n")
