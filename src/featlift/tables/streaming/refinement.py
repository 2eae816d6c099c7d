"""Improve what was fitted on a sample with sums over all rows.

A family takes a Newton step whose gradient comes from every row and whose curvature comes from the
sample. The gradient is a sum over rows, so files, GPUs and Dask workers all compute it alike.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import numbering_rows, quietly
from featlift.losses.base import Loss
from featlift.losses.targets import Targets
from featlift.model.block import Block, summed_scores
from featlift.progress import advance
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.streaming.sources import Part, Source
from featlift.training.family import Family
from featlift.training.outcomes import Outcome
from featlift.training.stacking import Candidate, Stack

# Adds up gradients over encoded rows. It travels to workers.
GradientAccumulator = Callable[[np.ndarray, Targets], np.ndarray]


@dataclass(frozen=True, eq=False)
class Totals:
    """Sums over `n_rows` rows whose weights add up to `weight`."""

    sums: np.ndarray
    weight: float
    n_rows: int

    def __add__(self, other: Totals) -> Totals:
        return Totals(self.sums + other.sums, self.weight + other.weight, self.n_rows + other.n_rows)


@dataclass(frozen=True, eq=False, kw_only=True)
class Refinable(Candidate):
    """`refined` takes the totals of the `accumulator`."""

    accumulator: GradientAccumulator
    refined: Callable[[Totals], Candidate]


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads raw rows as the sample was. Scored rows, whose numbers or groups are `held`, weigh nothing."""

    encoder: TableEncoder
    outcome: Outcome
    held: np.ndarray
    given: tuple[Block, ...] = ()

    def read(self, part: Part) -> tuple[np.ndarray, Targets]:
        is_held = pd.Series(part.numbers if part.groups is None else part.groups).isin(self.held).to_numpy()
        with numbering_rows(part.numbers), quietly():
            inputs = self.encoder.encode(part.table)
            targets = self.outcome.targets(part.labels, part.weights * ~is_held)
        if self.given:
            targets = targets.after(summed_scores(self.given, np.zeros(targets.n_outputs), inputs))
        return inputs, targets

    def totals(self, accumulators: list[GradientAccumulator], part: Part) -> list[Totals]:
        inputs, targets = self.read(part)
        weight, count = float(targets.weights.sum()), int(np.count_nonzero(targets.weights))
        return [Totals(accumulator(inputs, targets), weight, count) for accumulator in accumulators]


@dataclass(frozen=True, eq=False)
class Stream:
    """All the rows of a table that was sampled."""

    source: Source
    reader: Reader

    def after(self, blocks: tuple[Block, ...]) -> Stream:
        """With the blocks' scores as offsets."""
        return replace(self, reader=replace(self.reader, given=self.reader.given + blocks))

    def under(self, loss: Loss) -> Stream:
        return replace(self, reader=replace(self.reader, outcome=replace(self.reader.outcome, loss=loss)))

    def totals(self, accumulators: list[GradientAccumulator]) -> list[Totals]:
        classes = self.reader.outcome.classes
        n_outputs = 1 if classes is None else len(classes)
        return self.source.reduce(partial(self.reader.totals, accumulators), _added, n_outputs)


def _added(first: list[Totals], second: list[Totals]) -> list[Totals]:
    return list(map(add, first, second, strict=True))


@dataclass(frozen=True, kw_only=True)
class AllRows(Family):
    """One pass over all rows refines each candidate that can be. A step that does not help is undone."""

    def supports(self, training: Any) -> bool:
        return training.stream is not None

    def fit(self, training: Any, stack: Stack) -> list[Candidate]:
        parts = [part for part in stack.candidates if isinstance(part, Refinable) and stack.share(part)]
        totals = training.stream.totals([part.accumulator for part in parts])
        kept: list[Candidate] = []
        for done, (part, total) in enumerate(zip(parts, totals, strict=True)):
            advance("refining", done, len(parts))
            if total.weight:
                refined = replace(part.refined(total), prior=part.prior, replaces=(part,))
                if (trial := stack.with_candidates([refined])).loss < stack.loss:
                    stack, kept = trial, [*kept, refined]
        return kept
