"""A weight for each of very many categories, or for each weekday, month or hour of a date."""

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.model.block import Attributions, Term, weight_sizes
from featlift.tables.block import Cycles, GroupedBlock
from featlift.tables.calendar import CALENDAR, calendar_part
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.sql.columns import Addends, SqlColumns
from featlift.tables.sql.text import case, number
from featlift.tables.wording import Wording

_DESCRIBED = 8


@dataclass(frozen=True, eq=False)
class LookupBlock(GroupedBlock):
    """Feature i is 1 where the column's `key`, its "category" or a part of its date, is the i-th."""

    column: int
    key: str
    shares: np.ndarray

    def _places(self, values: np.ndarray) -> np.ndarray:
        return key_places(values, self.key, len(self.weights))

    def _scores(self, values: np.ndarray) -> np.ndarray:
        places = self._places(values)
        return self.weights.take(places, axis=0, mode="clip") * (places < len(self.weights))[:, None]

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return self._places(inputs[:, self.column])[:, None] == np.arange(len(self.weights))

    def add_scores(self, inputs: np.ndarray, scores: np.ndarray) -> None:
        scores += self._scores(inputs[:, self.column])

    def feature_names(self, encoder: TableEncoder) -> list[str]:
        wording = Wording.of(encoder, self.column, "" if self.key == "category" else self.key)
        keys = CALENDAR[self.key] if wording.part else wording.column.categories
        return [wording.among([code]).text for code in range(len(keys))]

    def terms(self, encoder: TableEncoder) -> list[Term]:
        names, column = self.feature_names(encoder), encoder.columns[self.column]
        importances = weight_sizes(self.weights) * np.sqrt(self.shares * np.maximum(1 - self.shares, 0))
        whole = Term(
            f"{self.key} of {column.name}, its {len(names):,} values together", "windows", self.spread
        )
        strongest = np.argsort(-importances)[:_DESCRIBED]
        return [
            whole,
            *(Term(names[i], "windows", float(importances[i]), self.weights[i]) for i in strongest),
        ]

    def attributions(self, inputs: np.ndarray, encoder: TableEncoder) -> Attributions:
        base, values = self.shares @ self.weights, np.zeros((*inputs.shape, self.weights.shape[1]))
        values[:, self.column] = self._scores(inputs[:, self.column]) - base
        return Attributions(values, base)

    def effect(self, column: int, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        # A curve over the years cannot show a cycle of days.
        return self._scores(values) * (column == self.column and self.key == "category")

    def cycles(self) -> Cycles:
        return {} if self.key == "category" else {(self.column, self.key): self.weights}

    def sql(self, columns: SqlColumns) -> Addends:
        by_output = [list(map(number, weights)) for weights in self.weights.T]
        if self.key == "category":
            return [[columns.lookup(self.column, enumerate(own))] for own in by_output]
        part, keys = columns.calendar(self.column, self.key), list(map(number, range(len(self))))
        return [[case(zip(keys, own, strict=True), "0", of=part)] for own in by_output]

    def check(self, encoder: TableEncoder) -> None:
        message = "its lookups do not match its columns"
        require(type(self.column) is int and 0 <= self.column < encoder.n_inputs, message)
        require(self.key == "category" or self.key in CALENDAR, message)
        require(
            self.shares.shape == (len(self.weights),) == (len(self.feature_names(encoder)),) != (0,), message
        )


def key_places(values: np.ndarray, key: str, count: int) -> np.ndarray:
    """Each value's place among `count` keys; a gap or an unknown category gets `count` itself."""
    values = values if key == "category" else calendar_part(values, key)
    return np.where(np.isnan(values), count, np.clip(values, 0, count)).astype(np.intp)
