"""A table file, typed for fitting.

One pass keeps a random sample of the rows, and the columns are decided from it. A file that fits
in memory is its own sample; a larger one is read again, in blocks, as often as the fit asks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from featlift.atomic import PathLike
from featlift.errors import InputError, listed, option, require
from featlift.io.formats.source import Cells
from featlift.io.naming import naming
from featlift.io.tables.labelled_table import IN_MEMORY_BYTES, LabelledTable
from featlift.io.tables.reading import Reading
from featlift.io.tables.request import Request, Rows
from featlift.io.tables.screening import counts_rows, giveaways
from featlift.io.tables.signal_rows import require_one_signal_a_row, require_only_samples
from featlift.io.tables.table_file import TableFile
from featlift.io.tables.target import CLASSIFICATION, REGRESSION, Target, are_class_numbers
from featlift.tables.constraints import time_place
from featlift.tables.schema.columns import Column
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.schema.frames import declared_frame
from featlift.tables.schema.identifiers import find_identifiers
from featlift.tables.schema.inference import category_column, infer_column, number_column
from featlift.tables.schema.spelling import Spelling


@dataclass
class Findings:
    """Names of columns that were left out for being `empty`, `unreadable` or identifiers, or look suspect."""

    empty: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    of_rows: list[str] = field(default_factory=list)
    of_people: list[str] = field(default_factory=list)
    counters: list[str] = field(default_factory=list)
    giveaways: list[str] = field(default_factory=list)


class TrainingTable(LabelledTable):
    """Iterating gives all the labelled rows, in blocks of `Rows`.

    `event_spellings` are the values that are the event, and those that are censored.
    """

    def __init__(self, path: PathLike, request: Request, in_memory_bytes: float = IN_MEMORY_BYTES) -> None:
        self.findings = Findings()
        with naming(path):
            file = TableFile(path, request.options, [request.target], ragged=request.signals)
            super().__init__(path, request, file)
            places = self._input_places()
            cells = self._survey(in_memory_bytes)
            self._settle_spelling(cells, places, Spelling())
            cells = self._decide_outcome(cells)
            self.columns = self._decide_columns(cells, places)
            rows = self._rows(cells)
            if self.events:
                self.event_spellings = self.events.spellings(cells, self.roles["event"])
                if self.is_whole:
                    self.events.require_one(cells, self.roles["event"])
            if request.signals:
                require_one_signal_a_row(rows.X, rows.y)
            self.sample = self._screened(cells, rows)._replace(by=self._subgroups(cells))
            if request.signals:
                vouched = [file.names[place] for place in self._places(request.numeric)]
                require_only_samples([column.name for column in self.columns.values()], vouched)
            numbers = [place for place, column in self.columns.items() if column.kind == "number"]
            numbers += [self.roles["target"]] * bool(self.target.number)
            numbers += [self.roles[role] for role in ("weights", "exposure") if role in self.roles]
            if not self.is_whole:
                file.expect_numbers(cells, numbers, self.spelling.decimal)

    def __iter__(self) -> Iterator[Rows]:
        with naming(self.path):
            for cells in self.file.blocks():
                labels = cells.columns[self.roles["target"]]
                cells = cells.without(self._unlabelled(cells) | self.target.lacks_number(labels))
                if len(cells):
                    yield self._rows(cells)

    @property
    def reading(self) -> Reading:
        """A model of a table keeps its inputs' units itself, but a model of signals has no columns."""
        unkept = self.columns.values() if self.request.signals else filter(None, [self.exposure])
        return Reading(
            target=self.target.name,
            separator=self.file.source.separator,
            decimal=self.spelling.decimal,
            dates=self.spelling.dates,
            units=tuple((column.name, column.unit) for column in unkept if column.unit),
            exposure=self.name_of("exposure"),
        )

    @property
    def time_name(self) -> str:
        """As the file spells it."""
        return self.request.time and self.file.names[self.file.place(self.request.time)]

    def _input_places(self) -> list[int]:
        file, request = self.file, self.request
        unused = {*self.roles.values(), *self._places(request.drop)}
        if request.signals and not file.source.names[0]:  # Rows' names, as pandas and R write them.
            unused.add(0)
        if request.time:
            require(
                file.place(request.time) not in unused,
                f"The time column {self.time_name!r} must stay an input, with no other role.",
            )
        return [file.place(name) for place, name in enumerate(file.names) if place not in unused]

    def _decide_outcome(self, cells: Cells) -> Cells:
        place, request = self.roles["target"], self.request
        is_numbered = request.signals and are_class_numbers(cells.columns[place])
        task = request.task or (CLASSIFICATION if is_numbered else "")
        task = REGRESSION if request.loss or request.event else task
        self.target = Target.of(
            self.name_of("target"), cells.columns[place], self.spelling, task, self._as_typed
        )
        if name := self.name_of("exposure"):
            self.exposure = number_column(name, cells.columns[self.roles["exposure"]], self.spelling)
        return self._with_numbers(cells)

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
        times = [self.time_name] if self.request.time else []
        for name in times:
            require(name in names, f"The time column {name!r} is empty.")
            time_place(encoder, inputs, name)
        asked_for = self._places((*self.request.numeric, *self.request.categorical, *times))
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
            labels = rows.y["time"] if self.events else rows.y
            tells = giveaways(inputs, encoder.levels > 0, labels, bool(self.target.number))
            self.findings.giveaways = [names[at] for at in np.flatnonzero(tells) if names[at] not in left_out]
        if self.findings.of_people and "groups" not in self.roles:
            self.roles["groups"] = self.file.place(self.findings.of_people[0])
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
