"""A table as it comes, turned into one float matrix with a column for each of its own."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import RowError, listed, require
from featlift.tables.schema import drift
from featlift.tables.schema.categories import near_value
from featlift.tables.schema.columns import Column
from featlift.tables.schema.frames import Table, as_table, declared_columns, numbered
from featlift.tables.schema.identifiers import MIN_CATEGORY_ROWS
from featlift.tables.schema.inference import category_column, infer_column

MAX_COLUMNS = 100_000
_FEW_ROWS = 16


@dataclass(frozen=True, eq=False)
class TableEncoder:
    """Frames are matched by their labels, unless they or the training table had none but 0, 1, 2...

    The table was `named` if its labels were text.

    `background` is (strata, columns): each column's training values in equally likely strata, sorted by
    themselves. It is what explanations compare a row with, and what new tables are checked against.
    """

    columns: tuple[Column, ...]
    named: bool
    background: np.ndarray | None = None

    @classmethod
    def of(cls, table: Table) -> TableEncoder:
        """Learn the columns of a table that has passed `as_table`, keeping every category that occurs."""
        count = table.shape[1]
        require(count <= MAX_COLUMNS, f"The table has {count:,} columns; the limit is {MAX_COLUMNS:,}.")
        labels = list(table.columns) if isinstance(table, pd.DataFrame) else []
        names = [str(label) for label in labels] or numbered(count, "x")
        _refuse_repeats(names)
        dtypes = list(table.dtypes) if isinstance(table, pd.DataFrame) else [table.dtype] * count
        frame, declared = pd.DataFrame(table, copy=False), declared_columns(table)
        columns = [declared.get(name) or Column(name) for name in names]
        for place, (name, dtype) in enumerate(zip(names, dtypes, strict=True)):
            if name in declared and declared[name].is_category:
                columns[place] = category_column(name, frame.iloc[:, place], is_exact=True)
            elif name not in declared and not _is_plain(dtype, "iuf"):
                columns[place] = infer_column(name, frame.iloc[:, place])
        return cls(tuple(columns), named=any(isinstance(label, str) for label in labels))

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
    def has_labels(self) -> bool:
        """Whether the training table's columns had labels of their own: names, or numbers such as 400 nm."""
        return self.named or self.names not in (numbered(self.n_inputs), numbered(self.n_inputs, "x"))

    @cached_property
    def usual(self) -> tuple[drift.Usual, np.ndarray]:
        """What new rows are held against, and the shares of training values that are odd by it."""
        assert self.background is not None
        usual = drift.Usual.of(self, self.background)
        return usual, usual.shares(self.background)[0]

    def usual_values(self, place: int) -> np.ndarray | None:
        return None if self.background is None else self.background[:, place]

    @cached_property
    def _is_number(self) -> np.ndarray:
        """The columns whose cells mean what Python's `float` makes of them."""
        is_plain = [column.unit != "%" and column.notation != "," for column in self.columns]
        return np.array([column.kind in ("number", "boolean") for column in self.columns]) & is_plain

    def encode(self, X: Any) -> np.ndarray:
        """(rows, columns) floats. Once there is a `background`, a column unlike it gives a warning."""
        table = as_table(X)
        is_read = bool(declared_columns(table))
        table = self.matched(table)
        if isinstance(table, pd.DataFrame) and len(table) <= _FEW_ROWS:
            table = table.to_numpy(dtype=object)  # One conversion beats pandas' cost per column.
        inputs = np.empty(table.shape)
        done = self._copy_numbers(table, inputs)
        for place in np.flatnonzero(~done).tolist():
            cells = table.iloc[:, place] if isinstance(table, pd.DataFrame) else table[:, place]
            inputs[:, place] = self.columns[place].encode(
                cells, None if is_read else self.usual_values(place)
            )
        inputs += 0.0  # Minus zero is zero, also to a hash.
        if np.isinf(inputs).any():
            row, place = np.argwhere(np.isinf(inputs))[0]
            start = f"Column {self.names[place]!r} is infinite in row "
            raise RowError(start, row, ". Use a finite value, or a gap (NaN).")
        if self.background is not None:
            drift.observe(self, inputs)
        return inputs

    def _copy_numbers(self, table: Table, inputs: np.ndarray) -> np.ndarray:
        """Copy at once the columns that need no conversion, and say which those were."""
        plain = self._is_number
        if isinstance(table, pd.DataFrame):
            dtypes = table.dtypes.tolist()
            one_of_each = dict(zip(map(type, dtypes), dtypes, strict=True)).values()
            if not all(_is_plain(dtype, "biuf") for dtype in one_of_each):
                plain = plain & [_is_plain(dtype, "biuf") for dtype in dtypes]
        elif table.dtype.kind not in "biufO":
            return np.zeros_like(plain)
        places = slice(None) if plain.all() else np.flatnonzero(plain)
        try:
            inputs[:, places] = table.iloc[:, places] if isinstance(table, pd.DataFrame) else table[:, places]
        except TypeError, ValueError, OverflowError:
            return np.zeros_like(plain)
        return plain

    def matched(self, table: Table) -> Table:
        """The table's columns in the order of training, and no others."""
        if isinstance(table, pd.DataFrame) and (self.named or self.names[0] != "x0"):
            given = [str(label) for label in table.columns.tolist()]
            if given == self.names:
                return table
            places = self._places_among(given)
            missing = [
                c.name
                for c, place in zip(self.columns, places, strict=True)
                if place < 0 and not c.is_left_out
            ]
            if not missing:
                return table.iloc[:, places]  # A column that is left out is not read, so any stands in.
            is_labelled = self.named or (self.has_labels and given != numbered(len(given)))
            require(
                not is_labelled, f"The table lacks columns that the model was fitted on: {listed(missing)}."
            )
        require(
            table.shape[1] == self.n_inputs,
            f"X has {table.shape[1]} features, but featlift is expecting {self.n_inputs} features as input.",
        )
        return table

    def _places_among(self, given: list[str]) -> list[int]:
        """-1 for a column that is not there. The labels 10, 10.0 and "10" are one."""
        names = self.names
        if not set(names).issubset(given):
            names, given = ([label_key(label) for label in labels] for labels in (names, given))
        wanted = set(names)
        _refuse_repeats([label for label in given if label in wanted])
        places = {label: place for place, label in enumerate(given)}
        return [places.get(name, -1) for name in names]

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
            Column(column.name, "category", is_left_out=column.is_left_out) if is_empty else column
            for column, is_empty in zip(self.columns, empty, strict=True)
        ]
        return replace(self, columns=tuple(columns))

    def check(self) -> None:
        require(self.columns and all(c.is_valid for c in self.columns), "its columns are not valid")
        if self.background is not None:
            fits = self.background.shape[1:] == (self.n_inputs,) and self.background.dtype == np.float64
            require(fits and len(self.background), "its background does not match its columns")


def label_key(label: str) -> str:
    """A column's label, with a number spelled in one way."""
    return near_value(label) if label[-1:].isdigit() and not label[0].isalpha() else label


def _is_plain(dtype: Any, kinds: str) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in kinds


def _refuse_repeats(names: list[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    require(not repeated, f"Several columns share a name: {listed(repeated)}. Rename or drop them.")
