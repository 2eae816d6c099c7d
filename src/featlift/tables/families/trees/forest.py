"""Boxes from a random forest (Breiman 2001), whose mistakes differ from those of boosting."""

from dataclasses import dataclass, replace

import numpy as np

from featlift.losses.base import Loss
from featlift.losses.classes import LogLoss
from featlift.losses.squared import Squared
from featlift.parallel import thread_map
from featlift.tables.families.trees.bitsliced import find_leaves
from featlift.tables.families.trees.booster import Batch, Rows
from featlift.tables.families.trees.fitting import binned_table, columns_per_split, mean_block
from featlift.tables.families.trees.growing import Growth
from featlift.tables.training import FOLDS, TableTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack
from featlift.training.validation import ValidationPlan

_LEAST_ROUNDS = 4

# A tree for each fold, and each scored row's leaf in the tree that left it out.
Round = tuple[Batch, np.ndarray]


@dataclass(frozen=True, eq=False, kw_only=True)
class ForestCandidate(Candidate):
    rounds: list[Round]


@dataclass(frozen=True, kw_only=True)
class Forest(Family):
    """Deep trees that each leave out a random fold. A row is scored by those that left it out.

    Until it has shown its worth, rows times trees stay under `trial_values`.
    """

    names: tuple[str, ...] = ("boxes",)
    losses: tuple[type[Loss], ...] = (LogLoss,)
    n_trees: int = 64
    trial_values: int = 60_000
    most_rows: int = 20_000

    def fit(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        if len(training) > self.most_rows:
            return []
        return _grown(training, [], np.clip(self.trial_values // len(training), 24, self.n_trees))


@dataclass(frozen=True, kw_only=True)
class MoreTrees(Forest):
    """A forest that counts in the stack gets all its trees."""

    least_share: float = 0.12

    def fit(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        for trial in stack.candidates:
            if isinstance(trial, ForestCandidate) and stack.share(trial) >= self.least_share:
                return [
                    replace(new, replaces=(trial,)) for new in _grown(training, trial.rounds, self.n_trees)
                ]
        return []


def _grown(training: TableTraining, rounds: list[Round], n_trees: int) -> list[Candidate]:
    """The forest with more rounds, if there is room for any."""
    binned, plan, n_scored = (
        binned_table(training),
        ValidationPlan.settled(training.targets),
        training.n_scored,
    )
    count = min(n_trees // FOLDS, training.settings.budget.leaf_values // training.targets.values.size)
    if not len(binned.order) or count < max(_LEAST_ROUNDS, len(rounds) + 1):
        return []
    growth = Growth(18, columns_per_split(binned, 1), cuts=2, cuts_per_row=0.0, penalty=1e-3, rate=1.0)
    targets = replace(training.linearised.targets, loss=Squared())
    rows = Rows.of(binned, targets)

    def grow_round(number: int) -> Round:
        rng = training.rng(f"forest {number}")
        folds = plan.folds(FOLDS, rng)
        parts = (rows.part(np.flatnonzero(folds != fold)) for fold in range(folds.max() + 1))
        batch = Batch.joined([part.grow(1, growth, rng) for part in parts])
        leaves = find_leaves(*batch.trees.reading(binned.codes[:n_scored]), 0, len(batch.trees.sizes))
        return batch, leaves[folds[:n_scored], np.arange(n_scored)]

    rounds = rounds + thread_map(grow_round, range(len(rounds), count))
    forest, start = Batch.joined([batch for batch, _ in rounds]), targets.constant()
    held_out = start + sum(batch.values[leaves] for batch, leaves in rounds) / len(rounds)
    block = mean_block(forest, len(forest.trees.sizes), training, held_out)
    return [ForestCandidate((block,), start, held_out, rounds=rounds)]
