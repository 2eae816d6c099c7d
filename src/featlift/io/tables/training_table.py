"""A table file, typed for fitting.

One pass keeps a random sample of the rows, and the column types are fixed from it. A file that fits
in memory is its own sample; a larger one is read again, in blocks, as often as the fit asks.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from featlift import progress
from featlift.atomic import PathLike
from featlift.errors import InputError, listed, option, require
from featlift.io.column_types import ColumnType, as_text, category_type, infer_type
from featlift.io.formats.source import Cells, FileOptions
from featlift.io.naming import naming
from featlift.io.spelling import GAPS, Spelling
from featlift.io.tables.reading import Reading
from featlift.io.tables.screening import giveaways, identifies_rows
from featlift.io.tables.table_file import TableFile
from featlift.io.tables.target import CLASSIFICATION, Target, has_no_value

IN_MEMORY_BYTES = 256 * 2**20
_SAMPLE_SHARE = 1 / 8


@dataclass(frozen=True)
class Request:
    """What the user said of a file's columns. `task` is empty, "classification" or "regression"."""

    target: str = ""
    groups: str = ""
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    task: str = ""
    signals: bool = False
    options: FileOptions = field(default_factory=FileOptions)


class Rows(NamedTuple):
    X: Any
    y: np.ndarray
    groups: np.ndarray | None


class TrainingTable:
    """`sample` is all the labelled rows if `is_whole`. Iterating gives all of them, in blocks of `Rows`."""

    def __init__(self, path: PathLike, request: Request, in_memory_bytes: float = IN_MEMORY_BYTES) -> None:
        self.path, self.request = path, request
        self.n_rows = self.n_unlabelled = 0
        self.identifiers: list[str] = []
        self.empty: list[str] = []
        with naming(path):
            self.file = TableFile(path, request.options, [request.target], ragged=request.signals)
            self._target_place = self.file.place(request.target)
            self._groups_place = self.file.place(request.groups) if request.groups else None
            require(self._groups_place != self._target_place, "The target cannot also be the groups.")
            self._as_typed = self._target_place in self._places(request.categorical)
            places = self._feature_places()
            cells = self._survey(in_memory_bytes)
            self.is_whole = len(cells) == self.n_rows
            self.spelling = Spelling(request.options.decimal, request.options.dates).settled(
                cells, [*places, self._target_place], self.file.source.separator, Spelling()
            )
            cells = self._fix_target(cells)
            self.types = self._infer_types(cells, places)
            columns = self._columns(cells)
            self._drop_identifiers(columns, cells.lines)
            self.sample = self._rows(cells, columns)
        self.giveaways = (
            [] if request.signals else giveaways(columns, self.sample.y, bool(self.target.number))
        )

    def __iter__(self) -> Iterator[Rows]:
        with naming(self.path):
            for cells in self.file.blocks():
                cells = cells.without(self._unlabelled(cells))
                cells = cells.without(self.target.lacks_number(cells.columns[self._target_place]))
                if len(cells):
                    yield self._rows(cells, self._columns(cells))

    @property
    def reading(self) -> Reading:
        units = tuple((column.name, column.unit) for column in self.types.values() if column.unit)
        separator = self.file.source.separator
        return Reading(self.target.name, "", separator, self.spelling.decimal, self.spelling.dates, units)

    @property
    def identifiers_note(self) -> str:
        names = listed(self.identifiers)
        either = f"{option('numeric')} or {option('categorical')}"
        return f"Left out for only identifying rows: {names}. To use one, give {either}."

    def _places(self, names: Sequence[str]) -> set[int]:
        return {place for name in names for place in self.file.places(name) or [self.file.place(name)]}

    def _feature_places(self) -> list[int]:
        names = self.file.names
        unused = {self._target_place, self._groups_place, *self._places(self.request.drop)}
        return [self.file.place(name) for place, name in enumerate(names) if place not in unused]

    def _unlabelled(self, cells: Cells) -> np.ndarray:
        return has_no_value(cells.columns[self._target_place], ("",) if self._as_typed else GAPS)

    def _survey(self, budget: float) -> Cells:
        """Count the rows and keep each with the same chance, halving it whenever they outgrow the budget."""
        rng, chance = np.random.default_rng(0), 1.0
        kept: list[Cells] = []
        for block in self.file.blocks():
            cells = block.without(self._unlabelled(block))
            self.n_rows += len(cells)
            self.n_unlabelled += len(block) - len(cells)
            kept.append(cells.without(rng.random(len(cells)) >= chance))
            while sum(part.n_bytes for part in kept) > (budget if chance == 1 else budget * _SAMPLE_SHARE):
                kept = [Cells.joined([part.without(rng.random(len(part)) < 0.5) for part in kept])]
                chance /= 2
            progress.advance("reading", round(100 * block.done), 100)
        require(self.n_unlabelled + self.n_rows, "It has a header but no rows.")
        require(self.n_rows, f"No row has a value in the target column, {self.request.target!r}.")
        return Cells.joined(kept)

    def _fix_target(self, cells: Cells) -> Cells:
        place, request = self._target_place, self.request
        is_classes = request.signals or place in self.file.source.categorical
        task = request.task or (CLASSIFICATION if is_classes else "")
        self.target = Target.of(
            self.file.names[place], cells.columns[place], self.spelling, task, self._as_typed
        )
        lacking = self.target.lacks_number(cells.columns[place])
        self.n_rows -= int(lacking.sum())
        self.n_unlabelled += int(lacking.sum())
        return cells.without(lacking)

    def _infer_types(self, cells: Cells, places: list[int]) -> dict[int, ColumnType]:
        numeric = self._places(self.request.numeric)
        categorical = {*self._places(self.request.categorical), *self.file.source.categorical} - numeric
        types = {}
        for place in places:
            name, has_name = self.file.names[place], bool(self.file.source.names[place])
            column = (category_type if place in categorical else infer_type)(name, cells.columns[place])
            if place in numeric or (column.kind == "empty" and has_name and self.request.signals):
                column = ColumnType(name, "number", column.unit)
            if column.kind != "empty":
                types[place] = column
            elif has_name:
                self.empty.append(name)
        return types

    def _drop_identifiers(self, columns: dict[str, Any], lines: np.ndarray) -> None:
        asked_for = self._places((*self.request.numeric, *self.request.categorical))
        for place, column in list(self.types.items()):
            if place not in asked_for and identifies_rows(column.name, columns[column.name], lines):
                self.identifiers.append(column.name)
                del self.types[place], columns[column.name]
        require(
            self.types,
            "No column is left to learn from." + f" {self.identifiers_note}" * bool(self.identifiers),
        )
        if self.request.signals and (others := [t.name for t in self.types.values() if t.kind != "number"]):
            raise InputError(
                f"Samples are numbers, unlike {listed(others)}. Leave those out with {option('drop')}."
            )

    def _columns(self, cells: Cells) -> dict[str, Any]:
        options = (
            f"{option('drop')}" if self.request.signals else f"{option('categorical')} or {option('drop')}"
        )
        return self.file.convert(cells, self.types, self.spelling, f", or give the column as {options}")

    def _rows(self, cells: Cells, columns: dict[str, Any]) -> Rows:
        where = partial(self.file.where, cells)
        y = self.target.convert(cells.columns[self._target_place], self.spelling, where)
        groups = None if self._groups_place is None else self._groups(cells, self._groups_place)
        return Rows(pd.DataFrame(columns), y, groups)

    def _groups(self, cells: Cells, place: int) -> np.ndarray:
        name = self.file.names[place]
        if (missing := has_no_value(cells.columns[place])).any():
            where = self.file.where(cells, int(missing.argmax()))
            raise InputError(
                f"Column {name!r}, {where}: the row has no group. Fill the cell or remove the row."
            )
        coded = pc.utf8_trim_whitespace(as_text(cells.columns[place], name)).dictionary_encode()
        return np.array(coded.dictionary.to_pylist(), dtype=object)[np.asarray(coded.indices)]
