"""CSV that is safe to open in a spreadsheet, with every float in full."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featlift.atomic import PathLike, writing

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_HARMLESS = re.compile(r"\s*[+-]?(\d[\d.,]*|\.\d+)([eE][+-]?\d+)?\s*|[+-]")
# Semicolons and tabs too, since a spreadsheet may split on them and so start a new cell.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def write_csv(path: PathLike, frame: pd.DataFrame) -> None:
    """Write a frame without its index, as UTF-8, whole or not at all."""
    with writing(path) as file:
        file.write(csv_header(frame.columns) + csv_rows([column for _, column in frame.items()]))


def csv_header(names: Iterable[Any]) -> bytes:
    return (",".join(map(_cell, names)) + "\n").encode(errors="backslashreplace")


def csv_rows(columns: Sequence[Any]) -> bytes:
    """The lines for columns of one length. Gaps are empty. Arrow's text must be `defused` already."""
    cells = [_cells(column) for column in columns]
    rows = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
    lines = pc.binary_join_element_wise(pc.if_else(pc.equal(rows, ""), '""', rows), "", "\n")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer().to_pybytes()


def _cells(column: Any) -> pa.Array:
    if isinstance(column, pa.StringArray):
        return pc.binary_join_element_wise('"', pc.replace_substring(column, '"', '""'), '"', "")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return pa.array(np.asarray(column), from_pandas=True).cast(pa.string())
    codes, distinct = pd.factorize(column)
    text = [_cell(value).encode(errors="backslashreplace") for value in distinct]
    return pa.array(text, pa.string()).take(pa.array(codes, mask=codes < 0))


def defused(text: str) -> str:
    """With a leading apostrophe, if a spreadsheet would run it."""
    return "'" + text if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def _cell(value: Any) -> str:
    text = defused(str(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
