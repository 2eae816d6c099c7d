"""A table file with an outcome: the roles of its columns, a random sample of its rows, and their values."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from featlift import progress
from featlift.atomic import PathLike
from featlift.errors import option, require
from featlift.io.formats.source import Cells
from featlift.io.tables.events import Events
from featlift.io.tables.request import Request, Rows
from featlift.io.tables.table_file import TableFile
from featlift.io.tables.target import Target, has_no_value, read_exposures
from featlift.losses import LOSSES
from featlift.tables.schema.categories import factorize, tidy
from featlift.tables.schema.columns import Column
from featlift.tables.schema.frames import declared_frame
from featlift.tables.schema.inference import category_column, infer_column
from featlift.tables.schema.spelling import GAPS, QUANTITY_GAPS, Spelling

IN_MEMORY_BYTES = 256 * 2**20
NO_GROUP = " line "  # With its number, the group of a row that has none. No tidy cell starts so.
_SAMPLE_SHARE = 1 / 8
_ROLES = ("target", "groups", "weights", "exposure", "event")
_EVENT_GAPS = tuple(gap for gap in QUANTITY_GAPS if gap != "none")  # That may be what happened.


class LabelledTable:
    """`roles` are the places of the columns that are no inputs. A subclass decides the rest.

    `columns` are the inputs, by their places in the file. `sample` is all the labelled rows if `is_whole`.
    """

    columns: dict[int, Column]
    target: Target
    exposure: Column | None = None
    spelling: Spelling
    sample: Rows
    is_whole: bool

    def __init__(self, path: PathLike, request: Request, file: TableFile) -> None:
        self.path, self.request, self.file = path, request, file
        self.n_rows = self.n_unlabelled = 0
        self.roles = {role: file.place(name) for role in _ROLES if (name := getattr(request, role))}
        for role, place in self.roles.items():
            first = next(other for other in self.roles if self.roles[other] == place)
            require(
                first == role,
                f"The {first} and the {role} must be different columns, but both are {file.names[place]!r}.",
            )
        self.events = Events(self.name_of("event"), request.event_value) if request.event else None
        declared = {*self._places(request.categorical), *file.source.categorical}
        self._as_typed = self.roles["target"] in declared

    def name_of(self, role: str) -> str:
        """As the file spells it; empty if no column has that role."""
        return self.file.names[self.roles[role]] if role in self.roles else ""

    def _places(self, names: Sequence[str]) -> set[int]:
        return {place for name in names for place in self.file.places(name) or [self.file.place(name)]}

    def _unlabelled(self, cells: Cells) -> np.ndarray:
        gaps = ("",) if self._as_typed else GAPS if self.file.source.is_sheet else ("", "?")
        is_unlabelled = has_no_value(cells.columns[self.roles["target"]], gaps)
        if self.events:
            return is_unlabelled | has_no_value(cells.columns[self.roles["event"]], _EVENT_GAPS)
        return is_unlabelled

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
        both = f", and one in {self.request.event!r}" if self.events else ""
        require(self.n_rows, f"No row has a value in the target column, {self.request.target!r}{both}.")
        cells = Cells.joined(kept)
        self.is_whole = len(cells) == self.n_rows
        return cells

    def _settle_spelling(self, cells: Cells, inputs: Sequence[int], earlier: Spelling) -> None:
        quantities = [self.roles[role] for role in ("target", "weights", "exposure") if role in self.roles]
        spelled = [cells.columns[place] for place in (*inputs, *quantities)]
        given = Spelling(self.request.options.decimal, self.request.options.dates)
        self.spelling = given.settled(spelled, earlier, self.file.source.separator)

    def _with_numbers(self, cells: Cells) -> Cells:
        """The survey's cells, less those whose target has turned out to be a gap among numbers."""
        lacking = self.target.lacks_number(cells.columns[self.roles["target"]])
        self.n_rows -= int(lacking.sum())
        self.n_unlabelled += int(lacking.sum())
        require(not lacking.all(), f"No row has a number in the target column, {self.target.name!r}.")
        return cells.without(lacking)

    def _rows(self, cells: Cells, usual: Mapping[int, np.ndarray | None] | None = None) -> Rows:
        options = option("drop") if self.request.signals else f"{option('categorical')} or {option('drop')}"
        cure = "" if usual else f", or give the column as {options}"
        values = self.file.read(cells, self.columns, self.spelling, cure, usual)
        X, exposures = declared_frame(self.columns.values(), values), None
        if self.exposure:
            exposures = read_exposures(self.file, cells, self.roles["exposure"], self.exposure, self.spelling)
        return Rows(X, self._outcomes(cells), self._groups(cells), self._weights(cells), exposures)

    def _outcomes(self, cells: Cells) -> np.ndarray:
        place = self.roles["target"]
        y = self.target.read(self.file, cells, place, self.spelling, not (self.request.loss or self.events))
        if self.request.loss:
            is_bad, reason = LOSSES[self.request.loss]().refusal(y)
            self.file.refuse(cells, place, is_bad, f"the value is {reason}")
        if not self.events:
            return y
        self.file.refuse(
            cells, place, y < 0, "the time is negative, but it counts from the start of follow-up"
        )
        outcomes = np.empty(len(y), [("event", bool), ("time", float)])
        outcomes["event"], outcomes["time"] = self.events.read(self.file, cells, self.roles["event"]), y
        return outcomes

    def _groups(self, cells: Cells) -> np.ndarray | None:
        """Where nobody asked for the groups, a row without one is a group by itself."""
        if (place := self.roles.get("groups")) is None:
            return None
        is_missing = has_no_value(cells.columns[place])
        if self.request.groups:
            self.file.refuse(
                cells, place, is_missing, "the row has no group. Fill the cell or remove the row"
            )
        codes, texts = factorize(cells.columns[place], self.file.names[place])
        groups = np.array([*map(tidy, texts), ""], dtype=object)[codes]
        groups[is_missing] = [f"{NO_GROUP}{line}" for line in cells.lines[is_missing]]
        return groups

    def _weights(self, cells: Cells) -> np.ndarray | None:
        if (place := self.roles.get("weights")) is None:
            is_plain = cells.weights is None or (cells.weights == 1).all()
            return None if is_plain else cells.weights
        [weights] = self.file.read(cells, {place: Column(self.file.names[place])}, self.spelling)
        self.file.refuse(cells, place, ~(weights >= 0), "a weight must be a number of 0 or more")
        return weights

    def _subgroups(self, cells: Cells) -> pd.Series | None:
        """The column that the measures are given by, which need not be an input."""
        if not self.request.by:
            return None
        place = self.file.place(self.request.by)
        name, values = self.file.names[place], cells.columns[place]
        column = self.columns.get(place)
        if column is None and place in self._places(self.request.categorical):
            column = category_column(name, values)
        column = column or infer_column(name, values, self.spelling, is_typed=not self.file.source.is_sheet)
        return pd.Series(self.file.read(cells, {place: column}, self.spelling)[0], name=name)
