"""Shrunk target encoding (Micci-Barreca 2001) of very many categories, and of the parts of a date.

Other families see only a column's commonest categories, and dates only as a line. So these weights
are fitted last, to what the others left over.
"""

from dataclasses import dataclass, replace

import numpy as np

from featlift.model.block import summed_scores
from featlift.tables.block import spread_of
from featlift.tables.calendar import CALENDAR
from featlift.tables.families.additive.lookup_block import LookupBlock, key_places
from featlift.tables.families.space import MAX_INDICATORS
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.training import TableTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack

_MOST_WEIGHTS = 2**24


def lookup_keys(encoder: TableEncoder) -> list[tuple[int, str, int]]:
    """The column, key and number of values of each lookup that is worth trying."""
    many = [
        (int(place), "category", int(encoder.levels[place]) - 1)
        for place in np.flatnonzero(encoder.levels > MAX_INDICATORS + 1)
    ]
    dates = [place for place, column in enumerate(encoder.columns) if column.kind == "date"]
    return many + [(place, key, len(names)) for place in dates for key, names in CALENDAR.items()]


@dataclass(frozen=True, kw_only=True)
class Lookups(Family):
    """One shrunk Newton step for each key, kept if it gains `least_gain` nats on rows left out."""

    names: tuple[str, ...] = ("windows",)
    penalties: tuple[float, ...] = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
    least_gain: float = 4.0

    def supports(self, training: TableTraining) -> bool:
        return bool(lookup_keys(training.encoder))

    def fit(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        whole, targets, scored = stack.whole, training.targets, slice(training.n_scored)
        scores = np.vstack(
            [whole.held_out, summed_scores(whole.blocks, whole.bias, training.inputs[scored.stop :])]
        )
        dispersion, blocks = training.scored.dispersion(whole.held_out), []
        for column, key, count in lookup_keys(training.encoder):
            if count * targets.n_outputs > _MOST_WEIGHTS or training.signs[column]:
                continue
            places = key_places(training.inputs[:, column], key, count)
            totals, others = _leave_out(places, count, np.hstack(targets.derivatives(scores)), targets.groups)
            before = training.scored.total_loss(scores[scored])
            losses = [
                training.scored.total_loss(scores[scored] + _step(others[scored], p)) for p in self.penalties
            ]
            if before - min(losses) > self.least_gain * dispersion:
                penalty = self.penalties[np.argmin(losses)]
                held_out, shares = (
                    _step(others, penalty),
                    np.bincount(places, minlength=count)[:count] / len(places),
                )
                blocks.append(LookupBlock(_step(totals, penalty), spread_of(held_out), column, key, shares))
                scores += held_out
        return [replace(whole, blocks=(*whole.blocks, *blocks), held_out=scores[scored])] if blocks else []


def _leave_out(
    places: np.ndarray, count: int, derivatives: np.ndarray, groups: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The summed derivatives of each key; and of each row's key, without the row and its group."""
    totals = _sums(places, derivatives, count + 1)
    if groups is not None:
        cells = np.unique(groups * (count + 1) + places, return_inverse=True)[1]
        derivatives = _sums(cells, derivatives, int(cells.max()) + 1)[cells]
    return totals[:count], (totals[places] - derivatives) * (places < count)[:, None]


def _sums(places: np.ndarray, derivatives: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(places, column, count) for column in derivatives.T])


def _step(sums: np.ndarray, penalty: float) -> np.ndarray:
    gradients, curvatures = np.hsplit(sums, 2)
    return -gradients / (curvatures + penalty)
