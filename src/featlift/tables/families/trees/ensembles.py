"""Fit boxes twice over: as boosted trees, and as a forest. Their mistakes differ, so they blend well."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from featlift.linear.loss import constant_scores, mean_loss
from featlift.linear.targets import Targets
from featlift.model.model import Candidate
from featlift.parallel import thread_map
from featlift.progress import advance
from featlift.tables.crowd import spread_of
from featlift.tables.families.bins import bin_counts
from featlift.tables.families.trees.block import BoxBlock
from featlift.tables.families.trees.boosting import Goal, boost
from featlift.tables.families.trees.growing import Binned, Growth
from featlift.tables.families.trees.refit import Boosted
from featlift.tables.families.trees.trees import Trees
from featlift.tables.streaming.refinement import Refinable
from featlift.tables.training import FOLDS, Training

_TREES_PER_STEP = 10
_PATIENCE = 2
_LEAST_GAIN, _LEAST_LOG_LOSS_GAIN = 0.002, 2e-4
_MOST_ROWS_FOR_EVERY_FOLD = 60_000
_FOREST_TREES = 64
_ROWS_PER_TREE = 32_768
_MOST_FOREST_ROWS = 20_000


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


@dataclass(eq=False)
class Booster:
    """Trees that grow on `rows`, with the running scores of every row."""

    binned: Binned
    goal: Goal
    growth: Growth
    rows: np.ndarray
    scores: np.ndarray
    state: np.ndarray
    batches: list[Batch] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        binned: Binned,
        goal: Goal,
        growth: Growth,
        rows: np.ndarray,
        start: np.ndarray,
        rng: np.random.Generator,
    ) -> Booster:
        scores = np.tile(start.astype(np.float32), (len(binned.codes), 1))
        return cls(
            binned, goal, growth, rows.astype(np.int32), scores, rng.integers(2**62, size=1).astype(np.uint64)
        )

    def grow(self, count: int) -> None:
        """Add trees. Each sees the next stretch of the rows, if there are too many for one."""
        if len(self.rows) <= 1.25 * _ROWS_PER_TREE:
            samples = np.tile(self.rows, (count, 1))
        else:
            done = len(self.batches) * count * _ROWS_PER_TREE % len(self.rows)
            samples = self.rows[
                (done + np.arange(count * _ROWS_PER_TREE).reshape(count, -1)) % len(self.rows)
            ]
        *trees, values, shares = boost(self.binned, self.goal, samples, self.scores, self.growth, self.state)
        self.batches.append(Batch(Trees(*trees), values, shares))


def _binned(training: Training) -> Binned:
    varies = training.codes.max(axis=0) > training.codes.min(axis=0)
    order = training.column_order[varies[training.column_order]]
    return Binned(training.codes, bin_counts(training.edges), training.encoder.levels > 0, order)


def _columns_per_split(binned: Binned, targets: Targets) -> int:
    """A number says more than a class does, so its trees can choose among more columns, and go deeper."""
    count, boldness = len(binned.order), 1 if targets.are_classes else 5 / 3
    return int(min(count, max(2, np.ceil(boldness * min(0.3 * count, 2.5 * count**0.5)))))


def _mean_block(batches: list[Batch], members: int, training: Training, held_out: np.ndarray) -> BoxBlock:
    """The mean of `members` sums of trees. It keeps only the columns that they use, or else the first."""
    batch = Batch.joined(batches)
    columns = batch.trees.columns
    sources = np.flatnonzero(np.bincount(columns + 1)[1:]) if columns.max() >= 0 else np.zeros(1, np.int64)
    places = np.full(len(training.edges) + 1, -1, np.int32)
    places[sources] = np.arange(len(sources))
    trees = replace(batch.trees, columns=places[columns])
    weights, edges = batch.values / members, training.edges[sources]
    return BoxBlock(weights, spread_of(held_out), trees, batch.shares, sources, edges)


def fit_boosted(training: Training, most_values: int) -> Candidate | None:
    """Boosters that each leave out a fold. They stop together, when the folds' pooled loss stops falling."""
    binned, targets, scored = _binned(training), training.targets, training.scored
    if not len(binned.order):
        return None
    doublings = max(0, np.log2(len(training) / 2000))  # Larger tables get deeper trees, and more.
    growth = Growth(
        depth=(6 if targets.are_classes else 8) + int(0.35 * doublings),
        columns=_columns_per_split(binned, targets),
        cuts=4,
        cuts_per_row=0.01,
        penalty=0.6,
        rate=0.2 if targets.n_outputs > 1 else 0.1,
    )
    members = min(int(training.folds.max()) + 1, FOLDS if len(training) < _MOST_ROWS_FOR_EVERY_FOLD else 2)
    held = [np.flatnonzero(training.folds % members == member) for member in range(members)]
    goal, start, rng = Goal.of(targets), constant_scores(targets), training.rng("boosted")
    others = [np.delete(np.arange(len(training)), rows) for rows in held]
    boosters = [Booster.of(binned, goal, growth, rows, start, rng) for rows in others]
    held_out, mark, stalls = np.empty_like(scored.values), np.inf, 0
    for step in range(1, int(40 + 12 * doublings) + 1):
        thread_map(lambda booster: booster.grow(_TREES_PER_STEP), boosters)
        advance("trees", step * _TREES_PER_STEP, 0)
        for booster, rows in zip(boosters, held, strict=True):
            held_out[rows] = booster.scores[rows]
        # The trees after the last gain are kept: the members' mean overfits later than each of them.
        loss = mean_loss(held_out, scored)
        is_gain = loss < mark * (1 - _LEAST_GAIN) - _LEAST_LOG_LOSS_GAIN * targets.are_classes
        mark, stalls = (loss, 0) if is_gain else (mark, stalls + 1)
        if stalls == _PATIENCE or members * sum(b.values.size for b in boosters[0].batches) > most_values:
            break
    batches = [batch for booster in boosters for batch in booster.batches]
    boosted = Boosted(_mean_block(batches, members, training, held_out), start, members, growth)
    block = boosted.on_every_row(training) if len(held[0]) > len(training) / 12 else boosted.block
    return Refinable((block,), start, held_out, boosted.sums, partial(boosted.refined, training))


def fit_forest(training: Training, most_values: int) -> Candidate | None:
    """Deep trees that each leave out a random fold. A row is scored by those that left it out."""
    binned, targets, n_scored = _binned(training), training.targets, len(training.folds)
    rounds = min(_FOREST_TREES // FOLDS, most_values // targets.values.size)
    if not len(binned.order) or len(training) > _MOST_FOREST_ROWS or rounds < 4:
        return None
    growth = Growth(18, _columns_per_split(binned, targets), cuts=2, cuts_per_row=0.0, penalty=1e-3, rate=1.0)
    goal, mean = Goal.of(targets)._replace(is_log_loss=False), targets.mean(targets.values)

    def grow_round(number: int) -> tuple[list[Batch], np.ndarray]:
        rng = training.rng(f"forest {number}")
        folds, batches, held_out = targets.folds(FOLDS, rng), [], np.empty_like(targets.values)
        for fold in range(folds.max() + 1):
            tree = Booster.of(binned, goal, growth, np.flatnonzero(folds != fold), mean, rng)
            tree.grow(1)
            batches += tree.batches
            np.copyto(held_out, tree.scores, where=(folds == fold)[:, None])
        return batches, held_out[:n_scored]

    grown = thread_map(grow_round, range(rounds))
    batches = [batch for some, _ in grown for batch in some]
    held_out = np.mean([scores for _, scores in grown], axis=0)
    return Candidate((_mean_block(batches, len(batches), training, held_out),), mean, held_out)
