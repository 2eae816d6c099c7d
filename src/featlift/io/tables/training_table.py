"""A table file, typed for fitting.

One pass keeps a random sample of the rows, and the columns are decided from it. A file that fits
in memory is its own sample; a larger one is read again, in blocks, as often as the fit asks.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from featlift import progress
from featlift.atomic import PathLike
from featlift.errors import InputError, listed, option, require
from featlift.io.formats.source import Cells, FileOptions
from featlift.io.naming import naming
from featlift.io.tables.reading import Reading
from featlift.io.tables.screening import counts_rows, giveaways
from featlift.io.tables.signal_rows import require_one_signal_a_row, require_only_samples
from featlift.io.tables.table_file import TableFile
from featlift.io.tables.target import CLASSIFICATION, Target, has_no_value
from featlift.tables.schema.categories import factorize, tidy
from featlift.tables.schema.columns import Column
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.schema.frames import declared_frame
from featlift.tables.schema.identifiers import find_identifiers
from featlift.tables.schema.inference import category_column, infer_column, number_column
from featlift.tables.schema.spelling import GAPS, Spelling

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
    weights: str = ""


class Rows(NamedTuple):
    """In the order in which `fit_blocks` takes a block."""

    X: Any
    y: np.ndarray
    groups: np.ndarray | None
    weights: np.ndarray | None = None


@dataclass
class Findings:
    """Names of columns that were left out for being `empty`, `unreadable` or identifiers, or look suspect."""

    empty: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    of_rows: list[str] = field(default_factory=list)
    of_people: list[str] = field(default_factory=list)
    counters: list[str] = field(default_factory=list)
    giveaways: list[str] = field(default_factory=list)


class TrainingTable:
    """`sample` is all the labelled rows if `is_whole`. Iterating gives all of them, in blocks of `Rows`.

    `columns` are the inputs, by their places in the file.
    """

    def __init__(self, path: PathLike, request: Request, in_memory_bytes: float = IN_MEMORY_BYTES) -> None:
        self.path, self.request, self.findings = path, request, Findings()
        self.n_rows = self.n_unlabelled = 0
        with naming(path):
            self.file = TableFile(path, request.options, [request.target], ragged=request.signals)
            places = self._assign_roles()
            cells = self._survey(in_memory_bytes)
            self.is_whole = len(cells) == self.n_rows
            spelled = [cells.columns[place] for place in (*places, self._target_place, *self._weight_places)]
            given = Spelling(request.options.decimal, request.options.dates)
            self.spelling = given.settled(spelled, Spelling(), self.file.source.separator)
            cells = self._fix_target(cells)
            self.columns = self._decide_columns(cells, places)
            rows = self._rows(cells)
            if request.signals:
                require_one_signal_a_row(rows.X, rows.y)
            self.sample = self._screened(cells, rows)
            if request.signals:
                vouched = [self.file.names[place] for place in self._places(request.numeric)]
                require_only_samples([column.name for column in self.columns.values()], vouched)
            numbers = [place for place, column in self.columns.items() if column.kind == "number"]
            numbers += [self._target_place] * bool(self.target.number)
            if not self.is_whole:
                self.file.expect_numbers(cells, numbers, self.spelling.decimal)

    def __iter__(self) -> Iterator[Rows]:
        with naming(self.path):
            for cells in self.file.blocks():
                labels = cells.columns[self._target_place]
                cells = cells.without(self._unlabelled(cells) | self.target.lacks_number(labels))
                if len(cells):
                    yield self._rows(cells)

    @property
    def reading(self) -> Reading:
        """A model of a table keeps its columns' units itself, but a model of signals has no columns."""
        units = tuple((c.name, c.unit) for c in self.columns.values() if c.unit and self.request.signals)
        separator = self.file.source.separator
        return Reading(self.target.name, "", separator, self.spelling.decimal, self.spelling.dates, units)

    @property
    def groups_name(self) -> str:
        return "" if self._groups_place is None else self.file.names[self._groups_place]

    def _places(self, names: Sequence[str]) -> set[int]:
        return {place for name in names for place in self.file.places(name) or [self.file.place(name)]}

    def _assign_roles(self) -> list[int]:
        """Find the columns that the user named, and return the places of the others."""
        file, request = self.file, self.request
        self._target_place = file.place(request.target)
        self._groups_place = file.place(request.groups) if request.groups else None
        self._weight_places = [file.place(request.weights)] if request.weights else []
        named = [self._target_place, self._groups_place, *self._weight_places]
        require(
            len(set(named)) == len(named), "The target, the groups and the weights must be different columns."
        )
        self._as_typed = self._target_place in {*self._places(request.categorical), *file.source.categorical}
        unused = {*named, *self._places(request.drop)}
        if request.signals and not file.source.names[0]:  # Rows' names, as pandas and R write them.
            unused.add(0)
        return [file.place(name) for place, name in enumerate(file.names) if place not in unused]

    def _unlabelled(self, cells: Cells) -> np.ndarray:
        gaps = ("",) if self._as_typed else GAPS if self.file.source.is_sheet else ("", "?")
        return has_no_value(cells.columns[self._target_place], gaps)

    def _survey(self, budget: float) -> Cells:
        """Count the rows and keep each with the same chance, halving it whenever they outgrow the budget.

        Text that is too large for it in any case is only sampled, so its count can be a little off.
        """
        size = Path(self.path).stat().st_size if self.file.source.separator else 0
        rng, chance = np.random.default_rng(0), budget * _SAMPLE_SHARE / size if size > budget else 1.0
        kept: list[Cells] = []
        for block in self.file.blocks(chance):
            is_unlabelled = self._unlabelled(block)
            self.n_unlabelled += round(is_unlabelled.sum() / block.share)
            self.n_rows += round((~is_unlabelled).sum() / block.share)
            kept.append(block.without(is_unlabelled | (rng.random(len(block)) * block.share >= chance)))
            while sum(part.n_bytes for part in kept) > (budget if chance == 1 else budget * _SAMPLE_SHARE):
                kept = [Cells.joined([part.without(rng.random(len(part)) < 0.5) for part in kept])]
                chance /= 2
            progress.advance("reading", round(100 * block.done), 100)
        require(self.n_unlabelled + self.n_rows, "It has a header but no rows.")
        require(self.n_rows, f"No row has a value in the target column, {self.request.target!r}.")
        return Cells.joined(kept)

    def _fix_target(self, cells: Cells) -> Cells:
        place, request = self._target_place, self.request
        task = request.task or (CLASSIFICATION if request.signals else "")
        self.target = Target.of(
            self.file.names[place], cells.columns[place], self.spelling, task, self._as_typed
        )
        lacking = self.target.lacks_number(cells.columns[place])
        self.n_rows -= int(lacking.sum())
        self.n_unlabelled += int(lacking.sum())
        return cells.without(lacking)

    def _decide_columns(self, cells: Cells, places: list[int]) -> dict[int, Column]:
        source, columns = self.file.source, {}
        categorical = self._places(self.request.categorical)
        numeric = self._places(self.request.numeric) | (set(source.numeric) - categorical)
        for place in places:
            name, values = self.file.names[place], cells.columns[place]
            if pa.types.is_nested(values.type) or "binary" in str(values.type):
                self.findings.unreadable.append(name)
                continue
            if place in numeric:
                column = number_column(name, values, self.spelling)
            elif place in categorical or place in source.categorical:
                column = category_column(name, values, is_exact=place in source.categorical)
            else:
                column = infer_column(name, values, self.spelling, is_typed=not source.is_sheet)
            if not column.is_empty:
                columns[place] = column
            elif source.names[place] and self.request.signals:
                columns[place] = Column(name)
            elif source.names[place]:
                self.findings.empty.append(name)
        require(columns, "No column is left to learn from.")
        return columns

    def _screened(self, cells: Cells, rows: Rows) -> Rows:
        """The rows without their identifiers, of which one may mark the groups instead."""
        places, encoder = list(self.columns), TableEncoder.of(rows.X)
        inputs, names = encoder.encode(rows.X), encoder.names
        asked_for = self._places((*self.request.numeric, *self.request.categorical))
        found = find_identifiers(encoder.columns, inputs, len(cells) / self.n_rows)
        numbers = [at for at, column in enumerate(encoder.columns) if column.kind == "number"]
        counters = [
            at for at in numbers if at not in found.places and counts_rows(inputs[:, at], cells.lines)
        ]
        of_rows = found.of_rows + (counters if not self.file.source.has_header else [])

        def unasked(found_at: list[int]) -> list[str]:
            return [names[at] for at in found_at if places[at] not in asked_for]

        self.findings.of_rows, self.findings.of_people = unasked(of_rows), unasked(found.of_people)
        left_out = {*self.findings.of_rows, *self.findings.of_people}
        self.findings.counters = [name for name in unasked(counters) if name not in left_out]
        self.columns = {place: c for place, c in self.columns.items() if c.name not in left_out}
        self._require_inputs(sorted(left_out))
        if not self.request.signals:
            tells = giveaways(inputs, encoder.levels > 0, rows.y, bool(self.target.number))
            self.findings.giveaways = [names[at] for at in np.flatnonzero(tells) if names[at] not in left_out]
        if self.findings.of_people and self._groups_place is None:
            self._groups_place = self.file.place(self.findings.of_people[0])
        if not left_out:
            return rows
        X = declared_frame(self.columns.values(), (rows.X[column.name] for column in self.columns.values()))
        return rows._replace(X=X, groups=self._groups(cells))

    def _require_inputs(self, identifiers: list[str]) -> None:
        require(
            self.columns,
            f"No column is left to learn from, since {listed(identifiers)} only tells rows or people apart. "
            f"To use it, give {option('numeric')} or {option('categorical')}.",
        )
        if self.request.signals and (others := [c.name for c in self.columns.values() if c.kind != "number"]):
            raise InputError(
                f"Samples are numbers, unlike {listed(others)}. Leave those out with {option('drop')}."
            )

    def _rows(self, cells: Cells) -> Rows:
        options = option("drop") if self.request.signals else f"{option('categorical')} or {option('drop')}"
        values = self.file.read(cells, self.columns, self.spelling, f", or give the column as {options}")
        y = self.target.read(self.file, cells, self._target_place, self.spelling)
        return Rows(
            declared_frame(self.columns.values(), values), y, self._groups(cells), self._weights(cells)
        )

    def _groups(self, cells: Cells) -> np.ndarray | None:
        """Where nobody asked for the groups, a row without one is a group by itself."""
        if self._groups_place is None:
            return None
        name, column = self.groups_name, cells.columns[self._groups_place]
        is_missing = has_no_value(column)
        if self.request.groups and is_missing.any():
            where = self.file.where(cells, int(is_missing.argmax()))
            raise InputError(
                f"Column {name!r}, {where}: the row has no group. Fill the cell or remove the row."
            )
        codes, texts = factorize(column, name)
        groups = np.array([*map(tidy, texts), ""], dtype=object)[codes]
        groups[is_missing] = [f" line {line}" for line in cells.lines[is_missing]]
        return groups

    def _weights(self, cells: Cells) -> np.ndarray | None:
        if not self._weight_places:
            is_plain = cells.weights is None or (cells.weights == 1).all()
            return None if is_plain else cells.weights
        [place] = self._weight_places
        column = Column(self.file.names[place])
        [weights] = self.file.read(cells, {place: column}, self.spelling)
        if (is_bad := ~(weights >= 0)).any():
            where = self.file.where(cells, int(is_bad.argmax()))
            raise InputError(f"Column {column.name!r}, {where}: a weight must be a number of 0 or more.")
        return weights
