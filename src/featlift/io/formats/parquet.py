"""Parquet, whose columns bring their own types. A folder of Parquet files is one table."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from featlift.errors import listed, require
from featlift.io.formats import source
from featlift.io.formats.folders import parquet_files
from featlift.io.formats.source import Cells, Shortcuts, Source, plain
from featlift.parallel import thread_count

_BYTES_PER_CELL = 8
_FEWEST_ROWS = 256
# pandas and Dask store an index that has no name under these. It would leak the order of the rows.
_INDEX_NAMES = ("__index_level_", "__null_dask_index__")


def open_parquet(path: Path) -> Source:
    parts = _partitions(path) if path.is_dir() else {path: {}}
    schemas, n_rows = [], 0
    for part in parts:
        with _opened(part) as file:
            schemas.append([field for field in file.schema_arrow if not field.name.startswith(_INDEX_NAMES)])
            n_rows += file.metadata.num_rows
        unshared = sorted({field.name for field in schemas[0]} ^ {field.name for field in schemas[-1]})
        require(not unshared, f"Its files are not parts of one table: only some have {listed(unshared)}.")
    stored = [field.name for field in schemas[0]]
    keys = [key for key in next(iter(parts.values())) if key not in stored]
    types = _common_types(schemas)
    rows_per_block = max(_FEWEST_ROWS, source.BLOCK_BYTES // (_BYTES_PER_CELL * max(1, len(stored))))

    def blocks(_shortcuts: Shortcuts) -> Iterator[Cells]:
        done = 0
        for part, values in parts.items():
            with _opened(part) as file:
                for batch in file.iter_batches(rows_per_block, use_threads=thread_count() > 1):
                    columns = [plain(batch[name].cast(types[name])) for name in stored]
                    columns += [plain(pa.repeat(values[key], len(batch))) for key in keys]
                    lines = done + 1 + np.arange(len(batch))
                    done += len(batch)
                    yield Cells(columns, lines, done / max(1, n_rows))

    categorical = {place for place, field in enumerate(schemas[0]) if pa.types.is_dictionary(field.type)}
    return Source([*stored, *keys], blocks, is_sheet=False, categorical=categorical, line_word="row")


def _partitions(folder: Path) -> dict[Path, dict[str, pa.Scalar]]:
    """Each file, with the values that folders such as `year=2024` give its rows."""
    from pyarrow import dataset

    files = list(map(str, parquet_files(folder)))
    table = dataset.dataset(files, partitioning="hive", partition_base_dir=str(folder))
    is_partitioned = any("=" in str(Path(file).parent.relative_to(folder)) for file in files)
    keys = list(table.partitioning.schema) if is_partitioned else []
    parts = {}
    for part in table.get_fragments():
        values = dataset.get_partition_keys(part.partition_expression)
        parts[Path(part.path)] = {key.name: pa.scalar(values.get(key.name), key.type) for key in keys}
    return parts


def _common_types(schemas: list[list[pa.Field]]) -> dict[str, pa.DataType]:
    """A column may be whole numbers in one file, and have fractions or only gaps in the next."""
    decoded = [
        pa.schema([f.with_type(f.type.value_type) if pa.types.is_dictionary(f.type) else f for f in fields])
        for fields in schemas
    ]
    return {field.name: field.type for field in pa.unify_schemas(decoded, promote_options="permissive")}


@contextmanager
def _opened(path: Path) -> Iterator[pyarrow.parquet.ParquetFile]:
    """Read through a small buffer: a whole row group can be larger than memory."""
    with pa.OSFile(str(path)) as raw:
        yield pyarrow.parquet.ParquetFile(raw, buffer_size=2**16, pre_buffer=False)
