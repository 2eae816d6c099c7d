"""A weight for each of very many categories, and for a date's weekday, month or hour.

Other families see only a column's commonest categories, and dates only as a line. So these weights
are fitted last, to what the others left over.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.linear.loss import mean_loss
from featlift.model.block import Attributions, Term, weight_sizes
from featlift.model.model import Candidate
from featlift.tables.crowd import GroupedBlock, spread_of
from featlift.tables.families.space import MAX_INDICATORS
from featlift.tables.families.trees.boosting import Goal
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.training import Training

_CALENDAR = {
    "weekday": ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
    "month": tuple(map(str, range(1, 13))),
    "hour": tuple(map(str, range(24))),
}
_PENALTIES = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
_DESCRIBED = 8
# In units of log likelihood: chance alone rarely gains this much on rows that were left out.
_LEAST_GAIN = 4.0


@dataclass(frozen=True, eq=False)
class LookupBlock(GroupedBlock):
    """Feature i is 1 where the column's `key`, its "category" or a part of its date, is the i-th."""

    column: int
    key: str
    shares: np.ndarray

    def _places(self, values: np.ndarray) -> np.ndarray:
        return _keys(values, self.key, len(self.weights))

    def _scores(self, values: np.ndarray) -> np.ndarray:
        places = self._places(values)
        return self.weights.take(places, axis=0, mode="clip") * (places < len(self.weights))[:, None]

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return self._places(inputs[:, self.column])[:, None] == np.arange(len(self.weights))

    def add_scores(self, inputs: np.ndarray, scores: np.ndarray) -> None:
        scores += self._scores(inputs[:, self.column])

    def feature_names(self, encoder: TableEncoder) -> list[str]:
        column = encoder.columns[self.column]
        if self.key == "category":
            return [f"{column.name} is {category}" for category in column.categories]
        return [f"{self.key} of {column.name} is {name}" for name in _CALENDAR[self.key]]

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

    def check(self, encoder: TableEncoder) -> None:
        message = "its lookups do not match its columns"
        require(type(self.column) is int and 0 <= self.column < encoder.n_inputs, message)
        require(self.key == "category" or self.key in _CALENDAR, message)
        require(
            self.shares.shape == (len(self.weights),) == (len(self.feature_names(encoder)),) != (0,), message
        )


def _keys(values: np.ndarray, key: str, count: int) -> np.ndarray:
    """Each value's place among `count` keys; a gap or an unknown category gets `count` itself."""
    is_gap = np.isnan(values)
    values = np.where(is_gap, 0, values)
    if key != "category":
        hours = np.floor(values * 24 + 1e-6).astype(np.int64)
        months = hours.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64)
        values = {"hour": hours, "weekday": hours // 24 + 3, "month": months}[key] % count
    return np.where(is_gap, count, np.clip(values, 0, count)).astype(np.intp)


def lookup_keys(encoder: TableEncoder) -> list[tuple[int, str, int]]:
    """The column, key and number of values of each lookup that is worth trying."""
    many = [
        (int(place), "category", int(encoder.levels[place]) - 1)
        for place in np.flatnonzero(encoder.levels > MAX_INDICATORS + 1)
    ]
    dates = [place for place, column in enumerate(encoder.columns) if column.kind == "date"]
    return many + [(place, key, len(names)) for place in dates for key, names in _CALENDAR.items()]


def fit_lookups(training: Training, scores: np.ndarray) -> Candidate | None:
    """One shrunk Newton step per key from every row's `scores`, kept if it helps on rows left out."""
    targets, scored = training.targets, slice(len(training.folds))
    blocks, start, scores = [], scores[scored], scores.copy()
    for column, key, count in lookup_keys(training.encoder):
        if count * targets.n_outputs > 2**24:
            continue
        places, slopes = _keys(training.inputs[:, column], key, count), Goal.of(targets).slopes(scores)
        totals = _sums(places, slopes, count + 1)
        if targets.groups is not None:  # A row's whole group is left out with it.
            cells = np.unique(targets.groups * (count + 1) + places, return_inverse=True)[1]
            slopes = _sums(cells, slopes, cells.max() + 1)[cells]
        others = (totals[places] - slopes) * (places < count)[:, None]
        before = mean_loss(scores[scored], targets[scored])
        losses = [mean_loss(scores[scored] + _step(others[scored], p), targets[scored]) for p in _PENALTIES]
        unit = 1 if targets.are_classes else 2 * before
        if (before - min(losses)) * len(start) > _LEAST_GAIN * unit:
            penalty = _PENALTIES[np.argmin(losses)]
            held_out, shares = (
                _step(others, penalty),
                np.bincount(places, minlength=count + 1)[:count] / len(places),
            )
            blocks.append(
                LookupBlock(_step(totals[:count], penalty), spread_of(held_out), column, key, shares)
            )
            scores += held_out
    return Candidate(tuple(blocks), np.zeros(targets.n_outputs), scores[scored] - start) if blocks else None


def _sums(places: np.ndarray, slopes: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(places, column, count) for column in slopes.T])


def _step(sums: np.ndarray, penalty: float) -> np.ndarray:
    gradients, curvatures = np.hsplit(sums, 2)
    return gradients / (curvatures + penalty)
