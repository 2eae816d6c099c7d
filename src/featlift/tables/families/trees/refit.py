"""Refit the leaves of boosted trees to rows that they were not grown on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featlift.jit import compiled
from featlift.losses.targets import Targets
from featlift.parallel import slices, thread_map
from featlift.simd import f32, u64
from featlift.tables.families.trees.bitsliced import find_leaves
from featlift.tables.families.trees.block import BoxBlock
from featlift.tables.families.trees.boosting import CompiledTargets, newton_step
from featlift.tables.families.trees.growing import Growth
from featlift.tables.families.trees.monotonic import keep_monotonic
from featlift.tables.families.trees.trees import Routes
from featlift.tables.streaming.refinement import Totals
from featlift.tables.training import TableTraining
from featlift.training.stacking import Candidate

_CURVATURE_ROWS = 200_000
_LEAVES_AT_ONCE = 2**19


@dataclass(frozen=True, eq=False)
class Boosted:
    """A block that is the mean of boosters of equally many trees, each starting from `start`.

    `held` has the scored rows that each of these members was grown without.
    """

    block: BoxBlock
    start: np.ndarray
    held: list[np.ndarray]
    growth: Growth
    signs: np.ndarray

    @property
    def members(self) -> int:
        return len(self.held)

    def _trees(self, member: int) -> tuple[int, int]:
        count = len(self.block.trees.sizes) // self.members
        return member * count, (member + 1) * count

    def _blank_sums(self) -> np.ndarray:
        return np.zeros((len(self.block.weights), 2 * len(self.start)))

    def _visit(
        self, member: int, codes: np.ndarray, tally: tuple[Targets, np.ndarray] | None = None
    ) -> np.ndarray:
        """One member's scores. With a `tally` of targets and sums, derivatives go to the leaves."""
        scores = np.zeros((len(codes), len(self.start)))
        for rows in slices(len(codes), 1024):
            leaves = find_leaves(codes[rows], self.block.trees.steps, *self._trees(member))
            _add_leaf_values(leaves, self.block.weights, scores[rows])
            scores[rows] = self.start + self.members * scores[rows]
            if tally:
                targets, sums = tally
                _add_to_leaves(leaves, np.hstack(targets[rows].derivatives(scores[rows]), dtype=f32), sums)
        return scores

    def _swept(
        self,
        codes: np.ndarray,
        targets: Targets,
        starts: list[np.ndarray],
        sums: np.ndarray,
        spares_folds: bool = False,
    ) -> np.ndarray:
        """Boost again from each member's `starts`, on the same trees. Returns the leaves' steps."""
        trees, steps = self.block.trees, np.zeros_like(self.block.weights)
        batch = max(8, _LEAVES_AT_ONCE // len(codes))
        shared, loss_loop = CompiledTargets.of(targets), targets.loss.loop.callback()
        signs = self.signs[self.block.sources] if self.signs.any() else None

        def sweep(member: int) -> None:
            own = shared
            if spares_folds:
                own = shared._replace(weights=shared.weights.copy())
                own.weights[self.held[member]] = 0
            scores = targets.with_offsets(starts[member]).astype(f32, order="C")
            start, stop = self._trees(member)
            for first in range(start, stop, batch):
                leaves = find_leaves(codes, trees.steps, first, min(first + batch, stop))
                _sweep(leaves, trees.routes, first, own, loss_loop, scores, self.growth, signs, sums, steps)

        thread_map(sweep, range(self.members))
        return steps / self.members

    def refitted(self, training: TableTraining, spares_folds: bool) -> Boosted:
        """With the leaves that each member would have from all rows, or from all but its fold."""
        codes, starts = training.codes.take(self.block.sources, axis=1), [self.start] * self.members
        weights = self._swept(codes, training.targets, starts, self._blank_sums(), spares_folds)
        return replace(self, block=replace(self.block, weights=weights))

    def held_out(self, training: TableTraining) -> np.ndarray:
        """Each scored row's score by the member of its fold."""
        held_out = np.empty_like(training.scored.values)
        for member, held in enumerate(self.held):
            held_out[held] = self._visit(member, self.block.codes(training.inputs[held]))
        return held_out

    def sums(self, inputs: np.ndarray, targets: Targets) -> np.ndarray:
        """(leaves, 2 * outputs): the summed gradients of each leaf's rows, then their curvatures."""
        codes, sums = self.block.codes(inputs), self._blank_sums()
        thread_map(lambda member: self._visit(member, codes, (targets, sums)), range(self.members))
        return sums

    def refined(self, training: TableTraining, totals: Totals) -> Candidate:
        """Sweep through the trees on the sample, with its derivatives shifted to be those of all rows."""
        rows, outputs = training.fitting_rows(min(_CURVATURE_ROWS, len(training) - 1)), len(self.start)
        codes, targets = self.block.codes(training.inputs[rows]), training.targets[rows]
        own = self._blank_sums()
        starts = thread_map(lambda member: self._visit(member, codes, (targets, own)), range(self.members))
        shifts = np.subtract(totals.sums * (targets.weights.sum() / totals.weight), own, out=own)
        shifts[:, outputs:] = np.maximum(shifts[:, outputs:], 0)  # The larger curvature is the safe one.
        weights = self.block.weights + self._swept(codes, targets, starts, shifts)
        refitted = replace(self, block=replace(self.block, weights=weights))
        return Candidate((refitted.block,), self.start, refitted.held_out(training))


@compiled
def _add_leaf_values(leaves: np.ndarray, values: np.ndarray, scores: np.ndarray) -> None:
    for tree in range(leaves.shape[0]):
        if scores.shape[1] == 1:  # The inner loop would cost more than its body.
            for row in range(leaves.shape[1]):
                scores[row, 0] += values[u64(leaves[tree, row]), 0]
            continue
        for row in range(leaves.shape[1]):
            leaf = u64(leaves[tree, row])
            for output in range(scores.shape[1]):
                scores[row, output] += values[leaf, output]


@compiled
def _add_to_leaves(leaves: np.ndarray, derivatives: np.ndarray, sums: np.ndarray) -> None:
    for tree in range(leaves.shape[0]):
        if derivatives.shape[1] == 2:  # The inner loop would cost more than its body.
            for row in range(leaves.shape[1]):
                leaf = u64(leaves[tree, row])
                sums[leaf, 0] += derivatives[row, 0]
                sums[leaf, 1] += derivatives[row, 1]
            continue
        for row in range(leaves.shape[1]):
            leaf = u64(leaves[tree, row])
            for k in range(derivatives.shape[1]):
                sums[leaf, k] += derivatives[row, k]


@compiled
def _sweep(
    all_leaves: np.ndarray,
    routes: Routes,
    start: int,
    targets: CompiledTargets,
    loss_loop: Any,
    scores: np.ndarray,
    growth: Growth,
    signs: np.ndarray | None,
    sums: np.ndarray,
    steps: np.ndarray,
) -> None:
    outputs = scores.shape[1]
    derivatives = np.empty((len(scores), 2 * outputs), f32)
    curvatures = np.empty(0 if signs is None else len(steps))
    for tree in range(start, start + len(all_leaves)):
        leaves = all_leaves[tree - start : tree - start + 1]
        loss_loop(scores, targets.values, targets.weights, targets.parameter, derivatives)
        _add_to_leaves(leaves, derivatives, sums)
        # A tree has one more leaf than forks, which gives its leaves' numbers from its nodes'.
        end = routes.roots[tree + 1] if tree + 1 < len(routes.roots) else len(routes.children)
        for leaf in range((routes.roots[tree] + tree) // 2, (end + tree + 1) // 2):
            for k in range(outputs):
                steps[leaf, k] = newton_step(
                    sums[leaf, k], sums[leaf, outputs + k], growth, targets.largest_step
                )
            if signs is not None:
                curvatures[leaf] = sums[leaf, outputs]
        if signs is not None:
            _, _, columns, masks, children, numbers = routes
            keep_monotonic(
                routes.roots[tree], end, columns, masks, children, numbers, signs, curvatures, steps
            )
        _add_leaf_values(leaves, steps, scores)
