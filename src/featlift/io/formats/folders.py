"""A folder that is one table: Parquet files, as Spark, Dask and pandas write a large or partitioned one."""

from pathlib import Path

PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")


def parquet_files(folder: Path) -> list[Path]:
    """Those below the folder, but for hidden ones and those that a writer is still at, such as _temporary."""
    files = (file for file in folder.rglob("*") if file.suffix.lower() in PARQUET_SUFFIXES and file.is_file())
    return sorted(file for file in files if not _is_hidden(file.relative_to(folder)))


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "_")) and "=" not in part for part in path.parts)
