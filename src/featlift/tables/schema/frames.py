"""Tables of other libraries, as pandas frames or NumPy arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import InputError


def converted(X: Any) -> pd.DataFrame | np.ndarray:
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
