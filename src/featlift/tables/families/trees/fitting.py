"""Boxes from gradient boosting (Friedman 2001)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from featlift.losses.base import Loss
from featlift.parallel import thread_map
from featlift.progress import advance
from featlift.tables.block import spread_of
from featlift.tables.families.bins import bin_counts
from featlift.tables.families.from_line import Correction
from featlift.tables.families.trees.block import BoxBlock
from featlift.tables.families.trees.booster import Batch, Booster, Rows
from featlift.tables.families.trees.growing import Binned, Growth
from featlift.tables.families.trees.refit import Boosted
from featlift.tables.streaming.refinement import Refinable
from featlift.tables.training import FOLDS, TableTraining
from featlift.training.stacking import Candidate, Stack

_TREES_PER_STEP = 10
# A fold of up to this share of the rows stays out of the refit, and shows what that gains over the samples.
_SPARED_SHARE = 1 / 9


def binned_table(training: TableTraining) -> Binned:
    varies = training.codes.max(axis=0) > training.codes.min(axis=0)
    order = training.column_order[varies[training.column_order]]
    return Binned(
        training.codes, bin_counts(training.edges), training.encoder.levels > 0, order, training.signs
    )


def columns_per_split(binned: Binned, boldness: float) -> int:
    count = len(binned.order)
    return int(min(count, max(2, np.ceil(boldness * min(0.3 * count, 2.5 * count**0.5)))))


def mean_block(batch: Batch, members: int, training: TableTraining, held_out: np.ndarray) -> BoxBlock:
    """The mean of `members` sums of trees. It keeps only the columns that they use, or else the first."""
    sources, trees = batch.trees.narrowed()
    weights, edges = batch.values / members, training.edges[sources]
    return BoxBlock(weights, spread_of(held_out), trees, batch.shares, sources, edges)


@dataclass(frozen=True, kw_only=True)
class Boosting(Correction):
    """Boosters that each leave out a fold. They stop together, when the folds' pooled loss stops falling.

    They are scored singly, but predict as their mean, with refitted leaves: hence the `prior`. A split
    tries a random share of the columns, which `boldness` multiplies, at about `cuts` thresholds each.
    On a large table, a tree grows on about the `sampled_share` of the rows.
    """

    names: tuple[str, ...] = ("boxes",)
    prior: float = 2.5
    from_line: tuple[type[Loss], ...] = ()
    depth: int = 6
    rate: float = 0.1
    penalty: float = 0.6
    cuts: int = 4
    boldness: float = 1.0
    sampled_share: float = 1 / 3
    patience: int = 2
    least_gain: float = 0.002
    most_rows_for_every_fold: int = 60_000

    def fit_rest(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        binned, targets, rng = (
            binned_table(training),
            training.targets,
            training.rng(f"boosting {self.depth}"),
        )
        if not len(binned.order):
            return []
        doublings = max(0, np.log2(len(training) / 2000))  # Larger tables get deeper trees, and more.
        growth = Growth(
            depth=self.depth + int(0.35 * doublings),
            columns=columns_per_split(binned, self.boldness),
            cuts=self.cuts,
            cuts_per_row=0.01,
            penalty=self.penalty * max(1, targets.dispersion(targets.constant())),
            rate=self.rate,
        )
        members = min(training.folds.max() + 1, FOLDS if len(training) < self.most_rows_for_every_fold else 2)
        held = [np.flatnonzero(training.folds % members == member) for member in range(members)]
        rows = Rows.of(binned, targets)
        boosters = [
            Booster(rows, own, growth, self.sampled_share, draws)
            for own, draws in zip(held, rng.spawn(members), strict=True)
        ]
        held_out = self._grow(training, boosters, int(40 + 12 * doublings))
        trees = Batch.joined([batch for booster in boosters for batch in booster.batches])
        boosted = Boosted(
            mean_block(trees, len(held), training, held_out),
            targets.constant(),
            held,
            growth,
            training.signs,
        )
        spares_folds = len(held[0]) <= _SPARED_SHARE * len(training)
        if spares_folds and not boosters[0].has_seen_all:
            boosted = boosted.refitted(training, spares_folds=True)
            held_out = boosted.held_out(training)
        # Leaves that have seen every row can score none, so `boosted` keeps the others for refining.
        block = boosted.block if spares_folds else boosted.refitted(training, spares_folds=False).block
        refined = partial(boosted.refined, training)
        return [Refinable((block,), boosted.start, held_out, accumulator=boosted.sums, refined=refined)]

    def _grow(self, training: TableTraining, boosters: list[Booster], steps: int) -> np.ndarray:
        """Returns the held-out scores. Trees after the last gain are kept, as the mean overfits late."""
        room = training.settings.budget.leaf_values / (2 if training.stream else 1)  # A stream keeps sums.
        scored, most_values = training.scored, room / len(boosters)
        held_out, mark, stalls = np.empty_like(scored.values), np.inf, 0
        start = training.targets.constant()
        floor = 2e-4 * scored.has_classes  # A log loss near zero could go on falling for ever.
        for step in range(1, steps + 1):
            thread_map(lambda booster: booster.grow(_TREES_PER_STEP), boosters)
            advance("trees", step * _TREES_PER_STEP, 0)
            for booster in boosters:
                held_out[booster.held] = start + booster.held_sums
            loss = scored.mean_loss(held_out)
            mark, stalls = (loss, 0) if loss < mark * (1 - self.least_gain) - floor else (mark, stalls + 1)
            n_values = sum(batch.values.size for batch in boosters[0].batches)
            if stalls == self.patience or n_values * (step + 1) / step > most_values:
                break
        return held_out
