"""A table file with one sample a row, as recordings. Its samples wait in a temporary file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featlift import progress
from featlift.atomic import PathLike
from featlift.errors import option, require
from featlift.io.formats.source import Cells, FileOptions
from featlift.io.tables.reading import Reading
from featlift.io.tables.table_file import TableFile
from featlift.io.tables.target import Target
from featlift.signals.layout import SECONDS_IN, time_unit
from featlift.signals.recordings.clock import Stored
from featlift.signals.recordings.cut import remembering
from featlift.signals.recordings.long_table import LongTable
from featlift.signals.recordings.recording import Choices
from featlift.signals.recordings.roles import Roles
from featlift.tables.schema.categories import factorize, is_gap, same_value, tidy
from featlift.tables.schema.columns import Column
from featlift.tables.schema.inference import infer_column, number_column
from featlift.tables.schema.spelling import Spelling


class Spool:
    """Arrays in an open file, each of which can be read back."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def store(self, array: np.ndarray) -> Stored:
        start = self._file.seek(0, os.SEEK_END)
        self._file.write(np.ascontiguousarray(array, np.float64).ravel().data)
        return partial(self._load, start, array.shape)

    def _load(self, start: int, shape: tuple[int, ...]) -> np.ndarray:
        self._file.seek(start)
        return np.frombuffer(self._file.read(8 * int(np.prod(shape)))).reshape(shape)


class LongFile:
    """Its columns are decided from its first block. `facts` of the file stand in for columns that it lacks.

    `choices` have the columns' roles filled in. `earlier` is how a model's training file was read.
    """

    def __init__(
        self, path: PathLike, choices: Choices, options: FileOptions, earlier: Reading, facts: dict[str, str]
    ) -> None:
        cutting = choices.cutting
        asked = [cutting.target, cutting.recording_column, cutting.time_column, *choices.marks]
        asked = list(filter(None, (*asked, *choices.channels, *choices.numeric, *cutting.drop)))
        self.file = file = TableFile(path, options, asked)
        # A column goes by the name that it was asked for by, even if the file spells it a little otherwise.
        spelled = {file.place(name): name for name in asked if file.places(name)}
        self.places = {spelled.get(place, name): place for place, name in enumerate(file.names)}
        for name in file.names:
            file.place(name)  # This refuses two columns of one name.
        self._facts = {
            name: fact for name, fact in facts.items() if name in asked and name not in self.places
        }
        self._blocks = file.blocks()
        first = next(self._blocks, None)
        require(first, "It has a header but no rows.")
        assert first is not None
        self._first, self._earlier = first, earlier.spelling_for(file.source.separator)
        used = [place for name, place in self.places.items() if name not in cutting.drop]
        self.spelling = self._settled(Spelling(options.decimal, options.dates), first, used)
        self._kinds = {name: self._kind(name, choices) for name in self.places}
        dated = [name for name, column in self._kinds.items() if column.kind in ("date", "duration")]
        self.roles = Roles.of([*self.places, *self._facts], dated, choices)
        self.choices = remembering(choices, self.roles)

    @property
    def reading(self) -> Reading:
        return Reading(
            self.roles.target, "", self.file.source.separator, self.spelling.decimal, self.spelling.dates
        )

    def table(self, spool: Spool, task: str, as_typed: bool) -> LongTable:
        """Read all the rows. `task` and `as_typed` say how to take the target."""
        roles = self.roles
        columns = {name: self._kinds[name] for name in roles.others if name in self.places}
        columns = {name: column for name, column in columns.items() if column.kind == "number"}
        numbers = [self.places[name] for name in columns]
        if roles.time and not self._kinds[roles.time].is_category:
            columns[roles.time] = self._kinds[roles.time]
        target = roles.target if self.choices.needs_labels else ""
        if target in self.places and target not in roles.keys:
            cells = self._first.columns[self.places[target]]
            if number := _quantity(target, cells, self.spelling, task, as_typed):
                columns[target] = number
        wanted = {*roles.keys, roles.time, target, *self.choices.marks, *self.choices.channels}
        texts = {name for name in wanted if name in self.places and name not in columns}
        if self._first.done < 1:
            self.file.expect_numbers(self._first, numbers, self.spelling.decimal)
        others = tuple(name for name in roles.others if name in columns or name in self.choices.channels)
        frames = self._frames(columns, texts, as_typed)
        return LongTable(
            frames, replace(roles, others=others), self.choices, spool.store, self.file.source.line_word
        )

    def _settled(self, spelling: Spelling, cells: Cells, places: list[int]) -> Spelling:
        columns = [cells.columns[place] for place in places]
        return spelling.settled(columns, self._earlier, self.file.source.separator)

    def _kind(self, name: str, choices: Choices) -> Column:
        """A column that starts with gaps may be a sensor that was switched on later."""
        cells = self._first.columns[self.places[name]]
        if name in (*choices.channels, *choices.numeric):
            return number_column(name, cells, self.spelling)
        if name in choices.cutting.drop or pa.types.is_nested(cells.type) or "binary" in str(cells.type):
            return Column(name, "category")
        column = infer_column(name, cells, self.spelling, is_typed=not self.file.source.is_sheet)
        return Column(name) if column.is_empty else column

    def _frames(self, columns: dict[str, Column], texts: set[str], as_typed: bool) -> Iterator[pd.DataFrame]:
        by_place = {self.places[name]: column for name, column in columns.items()}
        cure = f", or give the column as {option('drop')}"
        roles = self.roles
        exact = {roles.target} if as_typed else set()
        named = {*roles.keys, roles.target, self.choices.groups} - exact
        readers = {name: _TextColumn(name, name in exact, name in named) for name in texts}
        for cells in chain([self._first], self._blocks):
            if not self.spelling.decimal:
                self.spelling = self._settled(self.spelling, cells, list(by_place))
            values: dict[str, Any] = dict(
                zip(columns, self.file.read(cells, by_place, self.spelling, cure), strict=True)
            )
            time = columns.get(self.roles.time)
            if time and time.kind == "number" and (unit := time_unit(time.unit)):
                values[time.name] = pd.to_timedelta(values[time.name] * SECONDS_IN[unit], "s")
            values |= {
                name: reader.read(cells.columns[self.places[name]]) for name, reader in readers.items()
            }
            yield pd.DataFrame(values, pd.Index(cells.lines), copy=False).assign(**self._facts)
            progress.advance("reading", round(100 * cells.done), 100)


def _quantity(name: str, cells: pa.Array, spelling: Spelling, task: str, as_typed: bool) -> Column | None:
    """How to read the target, if it is a quantity. Any other stays text until its windows are known."""
    is_number = infer_column(name, cells, spelling, is_typed=False).kind == "number"
    return Target.of(name, cells, spelling, task, as_typed).number if is_number else None


@dataclass
class _TextColumn:
    """Text that `is_exact` has no gap words. One that `is_a_name` gets one spelling in all the blocks."""

    name: str
    is_exact: bool
    is_a_name: bool
    _spellings: dict[str, str] = field(default_factory=dict)

    def read(self, cells: pa.Array) -> pd.Categorical:
        places, texts = factorize(cells, self.name)
        texts = list(map(tidy, texts))
        if self.is_a_name:
            commonest_first = np.argsort(
                -np.bincount(places + 1, minlength=len(texts) + 1)[1:], kind="stable"
            )
            for place in commonest_first:
                texts[place] = self._spellings.setdefault(same_value(texts[place]), texts[place])
        known = [text if text and (self.is_exact or not is_gap(text)) else None for text in texts]
        codes, names = pd.factorize(np.array([*known, None], dtype=object))
        return pd.Categorical.from_codes(codes[places], pd.Index(names, dtype=object), validate=False)
