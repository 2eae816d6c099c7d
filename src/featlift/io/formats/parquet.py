"""Parquet, whose columns bring their own types."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from featlift.io.formats import source
from featlift.io.formats.source import Cells, Source

_BYTES_PER_CELL = 8
_FEWEST_ROWS = 256


def open_parquet(path: Path) -> Source:
    with _opened(path) as file:
        schema, n_rows = file.schema_arrow, file.metadata.num_rows
    rows_per_block = max(_FEWEST_ROWS, source.BLOCK_BYTES // (_BYTES_PER_CELL * max(1, len(schema))))

    def blocks() -> Iterator[Cells]:
        done = 0
        with _opened(path) as file:
            for batch in file.iter_batches(rows_per_block, use_threads=False):
                lines = done + 1 + np.arange(len(batch))
                done += len(batch)
                yield Cells([_plain(column) for column in batch.columns], lines, done / max(1, n_rows))

    categorical = {place for place, field in enumerate(schema) if pa.types.is_dictionary(field.type)}
    return Source(schema.names, blocks, is_sheet=False, categorical=categorical, line_word="row")


@contextmanager
def _opened(path: Path) -> Iterator[pyarrow.parquet.ParquetFile]:
    """Read through a small buffer: a whole row group can be larger than memory."""
    with pa.OSFile(str(path)) as raw:
        yield pyarrow.parquet.ParquetFile(raw, buffer_size=2**16, pre_buffer=False)


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    is_text = column.type in (pa.large_string(), pa.string_view(), pa.binary(), pa.null())
    return column.cast(pa.string()) if is_text else column
