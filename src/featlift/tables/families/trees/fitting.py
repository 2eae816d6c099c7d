"""Boxes from gradient boosting (Friedman 2001) and a random forest (Breiman 2001), whose mistakes differ."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from featlift.losses.base import Loss
from featlift.losses.classes import LogLoss
from featlift.losses.squared import Squared
from featlift.losses.targets import Targets
from featlift.parallel import thread_map
from featlift.progress import advance
from featlift.tables.block import spread_of
from featlift.tables.families.bins import bin_counts
from featlift.tables.families.from_line import Correction
from featlift.tables.families.trees.block import BoxBlock
from featlift.tables.families.trees.boosting import CompiledTargets, boost
from featlift.tables.families.trees.growing import Binned, Growth
from featlift.tables.families.trees.refit import Boosted
from featlift.tables.families.trees.trees import Trees
from featlift.tables.streaming.refinement import Refinable
from featlift.tables.training import FOLDS, TableTraining
from featlift.training.stacking import Candidate, Stack
from featlift.training.validation import ValidationPlan

_TREES_PER_STEP = 10
_ROWS_PER_TREE = 32_768


@dataclass(frozen=True, eq=False)
class Batch:
    """Trees with their leaves' values and shares of the rows."""

    trees: Trees
    values: np.ndarray
    shares: np.ndarray

    @classmethod
    def joined(cls, batches: list[Batch]) -> Batch:
        values, shares = np.vstack([b.values for b in batches]), np.concatenate([b.shares for b in batches])
        return cls(Trees.joined([batch.trees for batch in batches]), values, shares)


class Booster:
    """Trees that grow on `rows`, with the running scores of every row."""

    def __init__(
        self, binned: Binned, targets: Targets, growth: Growth, rows: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.binned, self.targets, self.growth, self.rows = binned, targets, growth, rows.astype(np.int32)
        self.batches: list[Batch] = []
        self._loss = CompiledTargets.of(targets), targets.loss.loop.callback()
        self._scores = targets.with_offsets(targets.constant()).astype(np.float32, order="C")
        self._state = rng.integers(2**62, size=1).astype(np.uint64)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return self._scores[rows] - (0 if self.targets.offsets is None else self.targets.offsets[rows])

    def grow(self, count: int) -> None:
        """Add trees. Each sees the next stretch of the rows, if there are too many for one."""
        if len(self.rows) <= 1.25 * _ROWS_PER_TREE:
            samples = np.tile(self.rows, (count, 1))
        else:
            done = len(self.batches) * count * _ROWS_PER_TREE % len(self.rows)
            samples = self.rows.take(done + np.arange(count * _ROWS_PER_TREE).reshape(count, -1), mode="wrap")
        *trees, values, shares = boost(
            self.binned, *self._loss, samples, self._scores, self.growth, self._state
        )
        self.batches.append(Batch(Trees(*trees), values, shares))


def _binned(training: TableTraining) -> Binned:
    varies = training.codes.max(axis=0) > training.codes.min(axis=0)
    order = training.column_order[varies[training.column_order]]
    return Binned(
        training.codes, bin_counts(training.edges), training.encoder.levels > 0, order, training.signs
    )


def _columns_per_split(binned: Binned, boldness: float) -> int:
    count = len(binned.order)
    return int(min(count, max(2, np.ceil(boldness * min(0.3 * count, 2.5 * count**0.5)))))


def _mean_block(
    batches: list[Batch], members: int, training: TableTraining, held_out: np.ndarray
) -> BoxBlock:
    """The mean of `members` sums of trees. It keeps only the columns that they use, or else the first."""
    batch = Batch.joined(batches)
    columns = batch.trees.columns
    sources = np.flatnonzero(np.bincount(columns + 1)[1:]) if columns.max() >= 0 else np.zeros(1, np.int64)
    places = np.full(len(training.edges) + 1, -1, np.int32)
    places[sources] = np.arange(len(sources))
    trees = replace(batch.trees, columns=places[columns])
    weights, edges = batch.values / members, training.edges[sources]
    return BoxBlock(weights, spread_of(held_out), trees, batch.shares, sources, edges)


@dataclass(frozen=True, kw_only=True)
class Boosting(Correction):
    """Boosters that each leave out a fold. They stop together, when the folds' pooled loss stops falling.

    They are scored singly, but predict as their mean, refitted on every row: hence the `prior`. A split
    tries a random share of the columns, which `boldness` multiplies, at about `cuts` thresholds each.
    """

    names: tuple[str, ...] = ("boxes",)
    prior: float = 2.5
    from_line: tuple[type[Loss], ...] = ()
    depth: int = 6
    rate: float = 0.1
    penalty: float = 0.6
    cuts: int = 4
    boldness: float = 1.0
    patience: int = 2
    least_gain: float = 0.002
    most_rows_for_every_fold: int = 60_000

    def fit_rest(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        binned, targets, rng = _binned(training), training.targets, training.rng(f"boosting {self.depth}")
        if not len(binned.order):
            return []
        doublings = max(0, np.log2(len(training) / 2000))  # Larger tables get deeper trees, and more.
        growth = Growth(
            depth=self.depth + int(0.35 * doublings),
            columns=_columns_per_split(binned, self.boldness),
            cuts=self.cuts,
            cuts_per_row=0.01,
            penalty=self.penalty * max(1, targets.dispersion(targets.constant())),
            rate=self.rate,
        )
        members = min(training.folds.max() + 1, FOLDS if len(training) < self.most_rows_for_every_fold else 2)
        held = [np.flatnonzero(training.folds % members == member) for member in range(members)]
        boosters = [
            Booster(binned, targets, growth, np.delete(np.arange(len(training)), rows), rng) for rows in held
        ]
        held_out = self._grow(training, boosters, held, int(40 + 12 * doublings))
        batches = [batch for booster in boosters for batch in booster.batches]
        boosted = Boosted(
            _mean_block(batches, len(held), training, held_out),
            targets.constant(),
            len(held),
            growth,
            training.signs,
        )
        block = boosted.on_every_row(training) if len(held[0]) > len(training) / 12 else boosted.block
        refined = partial(boosted.refined, training)
        return [Refinable((block,), boosted.start, held_out, accumulator=boosted.sums, refined=refined)]

    def _grow(
        self, training: TableTraining, boosters: list[Booster], held: list[np.ndarray], steps: int
    ) -> np.ndarray:
        """Returns the held-out scores. Trees after the last gain are kept, as the mean overfits late."""
        room = training.settings.budget.leaf_values / (2 if training.stream else 1)  # A stream keeps sums.
        scored, most_values = training.scored, room / len(boosters)
        held_out, mark, stalls = np.empty_like(scored.values), np.inf, 0
        floor = 2e-4 * scored.has_classes  # A log loss near zero could go on falling for ever.
        for step in range(1, steps + 1):
            thread_map(lambda booster: booster.grow(_TREES_PER_STEP), boosters)
            advance("trees", step * _TREES_PER_STEP, 0)
            for booster, rows in zip(boosters, held, strict=True):
                held_out[rows] = booster.scores(rows)
            loss = scored.mean_loss(held_out)
            mark, stalls = (loss, 0) if loss < mark * (1 - self.least_gain) - floor else (mark, stalls + 1)
            n_values = sum(batch.values.size for batch in boosters[0].batches)
            if stalls == self.patience or n_values * (step + 1) / step > most_values:
                break
        return held_out


@dataclass(frozen=True, kw_only=True)
class Forest(Correction):
    """Deep trees that each leave out a random fold. A row is scored by those that left it out."""

    names: tuple[str, ...] = ("boxes",)
    losses: tuple[type[Loss], ...] = (LogLoss,)
    n_trees: int = 64
    most_rows: int = 20_000

    def fit_rest(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        binned, plan = _binned(training), ValidationPlan.settled(training.targets)
        rounds = min(
            self.n_trees // FOLDS, training.settings.budget.leaf_values // training.targets.values.size
        )
        if not len(binned.order) or len(training) > self.most_rows or rounds < 4:
            return []
        growth = Growth(18, _columns_per_split(binned, 1), cuts=2, cuts_per_row=0.0, penalty=1e-3, rate=1.0)
        targets = replace(training.linearised.targets, loss=Squared())

        def grow_round(number: int) -> tuple[list[Batch], np.ndarray]:
            rng = training.rng(f"forest {number}")
            folds, batches, held_out = plan.folds(FOLDS, rng), [], np.empty_like(targets.values)
            for fold in range(folds.max() + 1):
                tree = Booster(binned, targets, growth, np.flatnonzero(folds != fold), rng)
                tree.grow(1)
                batches += tree.batches
                held_out[folds == fold] = tree.scores(folds == fold)
            return batches, held_out[: training.n_scored]

        grown = thread_map(grow_round, range(rounds))
        batches = [batch for some, _ in grown for batch in some]
        held_out = np.mean([scores for _, scores in grown], axis=0)
        return [
            Candidate((_mean_block(batches, len(batches), training, held_out),), targets.constant(), held_out)
        ]
