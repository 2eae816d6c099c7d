"""The parts of the cases that measures are given for, one by one."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import listed, option, require
from featlift.tables.schema.columns import Column
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.schema.frames import as_table, labels_of
from featlift.tables.schema.names import names_a_category, names_an_identifier
from featlift.training.labels import as_vector

_MOST_VALUES, _MOST_PERIODS, _MOST_SHOWN = 12, 12, 50
_LEAST_CASES = 5  # To name a value with fewer could name a person.
_OTHERS = "(others)"


@dataclass(frozen=True, eq=False)
class Subgroups:
    """`codes` has each case's place among the `labels`."""

    name: str
    labels: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, by: Any, X: Any, count: int) -> Subgroups:
        """From a column's name, or a value for each case. Dates go by period, and numbers by quartile."""
        series = _column_named(by, X) if isinstance(by, str | int) else _as_series(by, count)
        encoder = TableEncoder.of(series.to_frame())
        column, values = encoder.columns[0], encoder.encode(series.to_frame())[:, 0]
        is_known = ~np.isnan(values)
        labels, known_codes = _parted(column, values[is_known])
        codes = np.full(count, len(labels))
        codes[is_known] = known_codes
        return cls(column.name, [*labels, "(missing)"], codes)

    def among(self, rows: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Each label with its places among these cases. The smallest subgroups are pooled."""
        codes = self.codes[rows]
        sizes = np.bincount(codes)
        largest = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_SHOWN])
        shown = largest[sizes[largest] >= _LEAST_CASES]
        for code in shown:
            yield self.labels[code], np.flatnonzero(codes == code)
        if len(others := np.flatnonzero(~np.isin(codes, shown))):
            yield _OTHERS, others


def _column_named(name: str | int, X: Any) -> pd.Series:
    is_table = hasattr(X, "columns") or getattr(X, "ndim", 0) == 2
    require(is_table, f"These cases have no columns, so {option('by')} must hold a value for each of them.")
    table = as_table(X)
    frame = (
        table.rename(columns=str) if isinstance(table, pd.DataFrame) else pd.DataFrame(table).add_prefix("x")
    )
    if isinstance(name, int) and str(name) not in frame and 0 <= name < frame.shape[1]:
        return frame.iloc[:, name]
    names = listed(sorted(labels_of(table)))
    require(str(name) in frame, f"There is no column {name!r} for {option('by')}. The columns are {names}.")
    return frame[str(name)]


def _as_series(values: Any, count: int) -> pd.Series:
    vector = as_vector(values, count, "by")
    name = str(getattr(values, "name", None) or "subgroup")
    return (values if isinstance(values, pd.Series) else pd.Series(vector)).rename(name)


def _parted(column: Column, values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The labels, and each value's place among them."""
    distinct, codes = np.unique(values, return_inverse=True)
    is_code = (names_a_category(column.name) or names_an_identifier(column.name)) and column.kind == "number"
    if len(distinct) <= _MOST_VALUES or column.is_category or is_code:
        return [column.show(value, 15) for value in distinct], codes
    if column.kind == "date":
        dates = pd.to_datetime(distinct, unit="D")
        choices = (dates.to_period(length) for length in "DMQ")
        periods = next((own for own in choices if own.nunique() <= _MOST_PERIODS), dates.to_period("Y"))
        places, names = periods.factorize()
        return list(map(str, names)), places[codes]
    cuts = np.quantile(values, [0.25, 0.5, 0.75], method="higher")
    rounded = np.unique([float(f"{cut:.3g}") for cut in cuts])
    is_close = len(rounded) == len(set(cuts)) and np.ptp(cuts) > abs(cuts).max() / 20
    cuts = np.unique(np.maximum(rounded if is_close else cuts, distinct[1]))
    ends = [column.show(cut, 12) for cut in cuts]
    labels = [
        f"under {ends[0]}",
        *(f"{low} to under {high}" for low, high in pairwise(ends)),
        f"{ends[-1]} or more",
    ]
    return labels, np.searchsorted(cuts, values, "right")
