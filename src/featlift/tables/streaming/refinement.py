"""Improve what was fitted on a sample with sums over all rows.

A family takes a Newton step whose gradient comes from every row and whose curvature comes from the
sample. The gradient is a sum over rows, so files, GPUs and Dask workers all compute it alike.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featlift.errors import numbering_rows
from featlift.linear.targets import Targets
from featlift.model.labels import number_targets
from featlift.model.model import Candidate
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.streaming.sources import Part, Source

Summer = Callable[[np.ndarray, Targets], np.ndarray]


@dataclass(frozen=True, eq=False)
class Totals:
    """Sums over `n_rows` rows whose weights add up to `weight`."""

    sums: np.ndarray
    weight: float
    n_rows: int


@dataclass(frozen=True, eq=False)
class Refinable(Candidate):
    """`summer` sums over encoded rows, and travels to workers. `refined` takes its totals."""

    summer: Summer
    refined: Callable[[Totals], Candidate]


@dataclass(frozen=True, eq=False)
class Reader:
    """Turns raw rows into inputs and targets as the sample was, leaving out those that the sample scores.

    Classes have weights by `factors`. Numbers have no `classes`, and become (y - shift) / scale.
    `held` are the scored rows' numbers, or their groups.
    """

    encoder: TableEncoder
    held: np.ndarray
    classes: np.ndarray | None
    factors: np.ndarray
    shift: float
    scale: float

    def read(self, part: Part) -> tuple[np.ndarray, Targets]:
        with numbering_rows(part.numbers):
            inputs = self.encoder.encode(part.table)
            if self.classes is None:
                targets = number_targets(part.labels, len(part))
                targets = replace(targets, values=(targets.values - self.shift) / self.scale)
            else:
                codes = pd.Index(self.classes, tupleize_cols=False).get_indexer(part.labels)
                targets = Targets.of_classes(codes, len(self.classes), self.factors[codes])
        is_held = pd.Series(part.numbers if part.groups is None else part.groups).isin(self.held).to_numpy()
        return inputs, replace(targets, weights=targets.weights * part.weights * ~is_held)


@dataclass(frozen=True, eq=False)
class _Pass:
    reader: Reader
    summers: list[Summer]

    def __call__(self, part: Part) -> list[Totals]:
        inputs, targets = self.reader.read(part)
        weight, count = float(targets.weights.sum()), int(np.count_nonzero(targets.weights))
        return [Totals(summer(inputs, targets), weight, count) for summer in self.summers]


def _added(first: list[Totals], second: list[Totals]) -> list[Totals]:
    return [
        Totals(a.sums + b.sums, a.weight + b.weight, a.n_rows + b.n_rows)
        for a, b in zip(first, second, strict=True)
    ]


@dataclass(frozen=True, eq=False)
class Stream:
    """All the rows of a table that was sampled."""

    source: Source
    reader: Reader

    def totals(self, summers: list[Summer]) -> list[Totals]:
        return self.source.reduce(_Pass(self.reader, summers), _added)
