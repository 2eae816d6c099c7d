"""Tables as they are given: of any library, in blocks, or from a file's reader."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import InputError, listed, require
from featlift.shuffles import require_fixed_order
from featlift.tables.schema.columns import Column

type Table = pd.DataFrame | np.ndarray

_DECLARED = "featlift"


def as_table(X: Any) -> Table:
    """A pandas frame or a two-dimensional array, with at least one row and one column."""
    if hasattr(X, "toarray"):
        raise TypeError(
            "Sparse input is not supported. Pass X.toarray(), or the table before one-hot coding."
        )
    require_fixed_order(X, "X")
    if isinstance(X, np.ndarray) and X.dtype.names:  # As SciPy reads ARFF.
        X = pd.DataFrame(X)
    is_plain = isinstance(X, pd.DataFrame | np.ndarray) and not isinstance(X, np.ma.MaskedArray | np.matrix)
    table = X if is_plain else _converted(X)
    require(
        table.ndim == 2,
        f"Expected a 2D table, got {table.ndim} dimension(s). Reshape your data: a row per case.",
    )
    require(len(table), "The table has no rows.")
    if not table.shape[1]:
        raise InputError(
            f"The table has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required."
        )
    return table


def rows_of(table: Table, rows: np.ndarray | slice) -> Table:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def labels_of(table: Table) -> set[str]:
    return set(
        map(str, table.columns.tolist()) if isinstance(table, pd.DataFrame) else numbered(table.shape[1], "x")
    )


def require_same_columns(labels: set[str], first: set[str]) -> None:
    """Blocks of one table may order their columns differently, but no more."""
    differences = (("lacks", first - labels), ("has", labels - first))
    changes = [f"{verb} {listed(sorted(names))}" for verb, names in differences if names]
    require(
        not changes, f"Unlike the first block, a later one {' and '.join(changes)}. Was a column renamed?"
    )


def stacked(blocks: Sequence[Table]) -> Table:
    """The rows of all the blocks. Codes stay categories, though each block may list other ones."""
    if not isinstance(blocks[0], pd.DataFrame):
        return np.vstack(blocks)
    table = pd.concat(blocks, ignore_index=True)
    is_category = [isinstance(dtype, pd.CategoricalDtype) for dtype in blocks[0].dtypes]
    return (
        table.astype(dict.fromkeys(blocks[0].columns[is_category], "category")) if any(is_category) else table
    )


class _Declared(dict[str, Column]):
    """pandas copies and compares a frame's `attrs` at every step, which must cost nothing."""

    def __deepcopy__(self, _memo: object) -> _Declared:
        return self


def declared_frame(columns: Iterable[Column], values: Iterable[Any]) -> pd.DataFrame:
    """A frame of what these columns have `read`. It remembers them, so that they are not decided again."""
    declared = _Declared({column.name: column for column in columns})
    frame = pd.DataFrame(dict(zip(declared, values, strict=True)), copy=False)
    frame.attrs[_DECLARED] = declared
    return frame


def declared_columns(table: Table) -> dict[str, Column]:
    return table.attrs.get(_DECLARED, {}) if isinstance(table, pd.DataFrame) else {}


def numbered(count: int, prefix: str = "") -> list[str]:
    return [f"{prefix}{place}" for place in range(count)]


def _converted(X: Any) -> Table:
    import narwhals

    frame = narwhals.from_native(X, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, narwhals.DataFrame):
        if frame.columns and set(frame.schema.values()) in ({narwhals.Float32()}, {narwhals.Float64()}):
            return pd.DataFrame(frame.to_numpy(), columns=frame.columns, copy=False)  # Quick, however wide.
        return pd.DataFrame({cells.name: _cells(cells) for cells in frame.iter_columns()}, copy=False)
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan, X.data)
    try:
        array = np.asarray(X)
    except ValueError:
        raise InputError("The rows of the table differ in length.") from None
    return np.array(X, dtype=object) if array.dtype.kind in "US" else array


def _cells(series: Any) -> Any:
    """NumPy has no categories and no time zones, so those go through Arrow."""
    import narwhals

    dtype = series.dtype
    if dtype in (narwhals.Categorical, narwhals.Enum) or getattr(dtype, "time_zone", None):
        return series.to_arrow().to_pandas().array
    return series.to_numpy()
