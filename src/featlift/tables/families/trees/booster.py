"""One sum of boosted trees, grown a batch at a time on the rows that have most to teach.

Rows are drawn by the size of their derivatives and weighted back, as in minimal variance sampling
(Ibragimov and Gusev 2019).
"""

from dataclasses import dataclass, replace
from itertools import cycle
from typing import Any

import numpy as np

from featlift.jit import compiled
from featlift.losses.targets import Targets
from featlift.simd import f32
from featlift.tables.families.trees.bitsliced import add_values, in_order
from featlift.tables.families.trees.boosting import CompiledTargets, boost
from featlift.tables.families.trees.growing import Binned, Growth
from featlift.tables.families.trees.trees import Trees

_ROWS_PER_STRETCH = 40_000
# Every row's size is raised by this share of the mean, so that none stands for very many.
_LEAST_SIZE = 0.05
# A sample holds this many times the effective number of rows, within bounds that grow slowly with the table.
_OVERSAMPLING, _FEWEST_SAMPLED, _AMPLE_ROWS = 1.5, 500, 2500
# A sample that spares less than this share of the rows is not worth its making.
_LEAST_SPARED = 0.3
# How fast the leaves' penalty rises with a sample's noise, which trees would else mistake for signal.
_NOISE_PENALTY = 30.0


@dataclass(frozen=True, eq=False)
class Batch:
    """Trees with their leaves' values and shares of the rows."""

    trees: Trees
    values: np.ndarray
    shares: np.ndarray

    @classmethod
    def joined(cls, batches: list[Batch]) -> Batch:
        if len(batches) == 1:
            return batches[0]
        values, shares = np.vstack([b.values for b in batches]), np.concatenate([b.shares for b in batches])
        return cls(Trees.joined([batch.trees for batch in batches]), values, shares)

    def scores(self, codes: np.ndarray) -> np.ndarray:
        scores, (codes, steps) = np.zeros((len(codes), self.values.shape[1])), self.trees.reading(codes)
        add_values(codes, steps, in_order(self.values, steps), scores)
        return scores


@dataclass(eq=False)
class Rows:
    """Rows to grow trees on, with their scores after a booster's first `n_batches`.

    Sums over a sample have `inflation` times the variance of those over all the rows that it stands for.
    """

    binned: Binned
    targets: CompiledTargets
    scores: np.ndarray
    loss_loop: object
    n_batches: int = 0
    inflation: float = 1.0

    @classmethod
    def of(cls, binned: Binned, targets: Targets) -> Rows:
        scores = targets.with_offsets(targets.constant()).astype(np.float32, order="C")
        return cls(binned, CompiledTargets.of(targets), scores, targets.loss.loop.callback())

    def part(self, rows: np.ndarray, chances: np.ndarray | float = 1.0) -> Rows:
        """A copy of some rows, each weighted to make up for its chance of being drawn."""
        weights = np.divide(self.targets.weights[rows], chances, dtype=np.float32)
        targets = self.targets._replace(values=self.targets.values.take(rows, axis=0), weights=weights)
        binned = self.binned._replace(codes=self.binned.codes.take(rows, axis=0))
        return Rows(binned, targets, self.scores.take(rows, axis=0), self.loss_loop)

    def grow(self, count: int, growth: Growth, rng: np.random.Generator) -> Batch:
        """Trees that are added to the scores."""
        state = rng.integers(2**62, size=1, dtype=np.uint64)
        signs = self.binned.signs if self.binned.signs.any() else None
        grown = boost(self.binned, self.targets, self.loss_loop, count, self.scores, growth, state, signs)
        *trees, values, shares = map(np.copy, grown)  # They are views of room for the largest trees.
        return Batch(Trees(*trees), values, shares)

    def sample(self, share: float, rng: np.random.Generator) -> Rows:
        """Rows that say about as much as all of them do; or else these rows themselves.

        Of many rows, it holds little more than that `share`.
        """
        if len(self.scores) <= _FEWEST_SAMPLED:
            return self
        sizes = _derivative_sizes(self.scores, self.targets, self.loss_loop)
        sizes += _LEAST_SIZE * sizes.mean() + 1e-30
        effective, ample = sizes.sum() ** 2 / (sizes @ sizes), _AMPLE_ROWS + share * len(sizes)
        wanted = np.clip(_OVERSAMPLING * effective, _FEWEST_SAMPLED, ample)
        if wanted > (1 - _LEAST_SPARED) * len(sizes):
            return self
        rows, chances = systematic_sample(sizes, wanted, rng.random())
        inflation = ((sizes[rows] / chances) ** 2).sum() / (sizes @ sizes)
        return replace(self.part(rows, chances), inflation=max(float(inflation), 1.0))


class Booster:
    """Trees that grow on all but the `held` rows. If those are too many, each batch sees the next stretch."""

    def __init__(
        self, rows: Rows, held: np.ndarray, growth: Growth, share: float, rng: np.random.Generator
    ) -> None:
        self.held, self.growth, self._share, self._rng = held, growth, share, rng
        self.batches: list[Batch] = []
        self.has_seen_all = True
        others = np.delete(np.arange(len(rows.scores)), held)
        self._stretches = cycle(map(rows.part, np.array_split(others, -(-len(others) // _ROWS_PER_STRETCH))))
        self._held_codes = rows.binned.codes[held]
        self.held_sums = np.zeros((len(held), rows.scores.shape[1]))

    def grow(self, count: int) -> None:
        stretch = next(self._stretches)
        if missed := self.batches[stretch.n_batches :]:
            stretch.scores += Batch.joined(missed).scores(stretch.binned.codes)
        sample = stretch.sample(self._share, self._rng)
        stretch.n_batches = len(self.batches) + (sample is stretch)
        self.has_seen_all &= sample is stretch
        penalty = (
            self.growth.penalty + _NOISE_PENALTY * (sample.inflation - 1) / sample.scores.shape[1] ** 0.5
        )
        self.batches.append(sample.grow(count, self.growth._replace(penalty=penalty), self._rng))
        self.held_sums += self.batches[-1].scores(self._held_codes)


@compiled
def _derivative_sizes(scores: np.ndarray, targets: CompiledTargets, loss_loop: Any) -> np.ndarray:
    """The length of each row's gradients and curvatures."""
    derivatives, sizes = np.empty((len(scores), 2 * scores.shape[1]), f32), np.empty(len(scores))
    loss_loop(scores, targets.values, targets.weights, targets.parameter, derivatives)
    for row in range(len(scores)):
        total = 0.0
        for k in range(derivatives.shape[1]):
            total += derivatives[row, k] * derivatives[row, k]
        sizes[row] = total**0.5
    return sizes


def systematic_sample(sizes: np.ndarray, count: float, start: float) -> tuple[np.ndarray, np.ndarray]:
    """About `count` rows with their chances, which go with their sizes up to 1.

    `start` is a random number from 0 to 1.
    """
    chances = sizes * (count / sizes.sum())
    for _ in range(2):  # What the sure rows cannot take goes to the others.
        is_sure = chances >= 1
        chances = np.minimum(1, chances * ((count - np.count_nonzero(is_sure)) / (chances @ ~is_sure)))
    marks = (np.cumsum(chances) + start).astype(np.int64)
    rows = np.flatnonzero(np.append(marks[0] > 0, marks[1:] > marks[:-1]))
    return rows, chances[rows]
