"""A table as it comes, turned into one float matrix with a column for each of its own."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from featlift.errors import InputError, RowError, require
from featlift.shuffles import require_fixed_order
from featlift.tables.schema.columns import KINDS, Column

MAX_COLUMNS = 100_000
MIN_CATEGORY_ROWS = 3
_FEW_ROWS = 16

Table: TypeAlias = pd.DataFrame | np.ndarray


@dataclass(frozen=True, eq=False)
class TableEncoder:
    """Frames are matched by name if the training table had names (`named`), and else by position.

    `background` is (strata, columns): each column's training values in equally likely strata, sorted by
    themselves. It is what explanations compare a row with.
    """

    columns: tuple[Column, ...]
    named: bool
    background: np.ndarray | None = None

    @classmethod
    def of(cls, table: Table) -> TableEncoder:
        """Learn the columns of a table that has passed `as_table`."""
        count = table.shape[1]
        require(count <= MAX_COLUMNS, f"The table has {count:,} columns; the limit is {MAX_COLUMNS:,}.")
        labels = list(table.columns) if isinstance(table, pd.DataFrame) else []
        names = [str(label) for label in labels] or [f"x{place}" for place in range(count)]
        _refuse_repeats(names)
        dtypes = list(table.dtypes) if isinstance(table, pd.DataFrame) else [table.dtype] * count
        frame = pd.DataFrame(table, copy=False)
        columns = tuple(
            Column(name) if _is_plain(dtype, "iuf") else Column.of(name, frame.iloc[:, place])
            for place, (name, dtype) in enumerate(zip(names, dtypes, strict=True))
        )
        return cls(columns, named=any(isinstance(label, str) for label in labels))

    @property
    def n_inputs(self) -> int:
        return len(self.columns)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def given_names(self) -> tuple[str, ...] | None:
        return tuple(self.names) if self.named else None

    @cached_property
    def levels(self) -> np.ndarray:
        """The number of codes in each column of categories, and 0 for the other columns."""
        return np.array([len(c.categories) + 1 if c.is_category else 0 for c in self.columns])

    @cached_property
    def _is_number(self) -> np.ndarray:
        return np.array([column.kind in ("number", "boolean") for column in self.columns])

    def encode(self, X: Any) -> np.ndarray:
        table = self._matched(as_table(X))
        if isinstance(table, pd.DataFrame) and len(table) <= _FEW_ROWS:
            table = table.to_numpy(dtype=object)  # One conversion beats pandas' cost per column.
        inputs = np.empty(table.shape)
        done = self._copy_numbers(table, inputs)
        for place in np.flatnonzero(~done):
            cells = table.iloc[:, place] if isinstance(table, pd.DataFrame) else table[:, place]
            inputs[:, place] = self.columns[place].encode(cells)
        inputs += 0.0  # Minus zero is zero, also to a hash.
        if np.isinf(inputs).any():
            row, place = np.argwhere(np.isinf(inputs))[0]
            start = f"Column {self.names[place]!r} is infinite in row "
            raise RowError(start, row, ". Use a finite value, or a gap (NaN).")
        return inputs

    def _copy_numbers(self, table: Table, inputs: np.ndarray) -> np.ndarray:
        """Copy at once the columns that need no conversion, and say which those were."""
        plain = self._is_number
        if isinstance(table, pd.DataFrame):
            plain = plain & [_is_plain(dtype, "biuf") for dtype in table.dtypes]
        elif table.dtype.kind not in "biufO":
            return np.zeros_like(plain)
        places = slice(None) if plain.all() else np.flatnonzero(plain)
        try:
            inputs[:, places] = table.iloc[:, places] if isinstance(table, pd.DataFrame) else table[:, places]
        except (TypeError, ValueError, OverflowError):
            return np.zeros_like(plain)
        return plain

    def _matched(self, table: Table) -> Table:
        if not (self.named and isinstance(table, pd.DataFrame)):
            require(
                table.shape[1] == self.n_inputs,
                f"X has {table.shape[1]} features, but featlift is expecting {self.n_inputs} features "
                "as input.",
            )
            return table
        given = [str(label) for label in table.columns.tolist()]
        if given == self.names:
            return table
        places = {name: place for place, name in enumerate(given)}
        missing = [name for name in self.names if name not in places]
        require(not missing, f"The table lacks columns that the model was fitted on: {_listed(missing)}.")
        wanted = set(self.names)
        _refuse_repeats([name for name in given if name in wanted])
        return table.iloc[:, [places[name] for name in self.names]]

    def pool_rare(self, inputs: np.ndarray) -> TableEncoder:
        """Order categories by frequency, and forget those of fewer than three rows: they could name people.

        `inputs` is recoded in place.
        """
        columns = list(self.columns)
        for place in np.flatnonzero(self.levels):
            seen = ~np.isnan(inputs[:, place])
            codes = inputs[seen, place].astype(np.intp)
            counts = np.bincount(codes, minlength=self.levels[place])[:-1]
            kept = np.argsort(-counts, kind="stable")[: (counts >= MIN_CATEGORY_ROWS).sum()]
            recoded = np.full(self.levels[place], len(kept))
            recoded[kept] = np.arange(len(kept))
            inputs[seen, place] = recoded[codes]
            names = columns[place].categories
            columns[place] = replace(columns[place], categories=tuple(names[code] for code in kept))
        return replace(self, columns=tuple(columns))

    def blank_empty(self, inputs: np.ndarray) -> TableEncoder:
        """A column that was all gaps has no kind yet, so let it take anything later."""
        empty = np.isnan(inputs).all(axis=0)
        columns = [
            Column(c.name, "category") if gap else c for c, gap in zip(self.columns, empty, strict=True)
        ]
        return replace(self, columns=tuple(columns))

    def check(self) -> None:
        require(self.columns and all(c.kind in KINDS for c in self.columns), "its columns are not valid")
        if self.background is not None:
            fits = self.background.shape[1:] == (self.n_inputs,) and self.background.dtype == np.float64
            require(fits and len(self.background), "its background does not match its columns")


def as_table(X: Any) -> Table:
    """A pandas frame or a two-dimensional array, with at least one row and one column."""
    if hasattr(X, "toarray"):
        raise TypeError(
            "Sparse input is not supported. Pass X.toarray(), or the table before one-hot coding."
        )
    require_fixed_order(X, "X")
    table = X if isinstance(X, Table) and not isinstance(X, np.ma.MaskedArray | np.matrix) else _converted(X)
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
    import narwhals

    values = series.to_numpy()
    return pd.Categorical(values) if series.dtype in (narwhals.Categorical, narwhals.Enum) else values


def _is_plain(dtype: Any, kinds: str) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in kinds


def _refuse_repeats(names: list[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    require(not repeated, f"Several columns share a name: {_listed(repeated)}. Rename or drop them.")


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:8])) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
