"""Refit the leaves of boosted trees to rows that they were not grown on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from featlift.jit import compiled
from featlift.linear.targets import Targets
from featlift.model.model import Candidate
from featlift.parallel import slices, thread_map
from featlift.tables.boxes.block import BoxBlock
from featlift.tables.boxes.boosting import MAX_STEP, Goal
from featlift.tables.boxes.trees import add_leaf_values, find_leaves
from featlift.tables.simd import u64
from featlift.tables.streams.refinement import Totals
from featlift.tables.training import Training

_CURVATURE_ROWS = 200_000
_RATE = 0.1


@dataclass(frozen=True, eq=False)
class Boosted:
    """A block that is the mean of `members` boosters of equally many trees, each starting from `start`."""

    block: BoxBlock
    start: np.ndarray
    members: int

    def _trees(self, member: int) -> range:
        count = len(self.block.trees.sizes) // self.members
        return range(member * count, (member + 1) * count)

    def _visit(self, member: int, codes: np.ndarray, targets: Targets | None, sums: np.ndarray) -> np.ndarray:
        """One member's scores. With targets, the rows' slopes are added to their leaves' `sums`."""
        trees, scores = self._trees(member), np.zeros((len(codes), len(self.start)))
        for rows in slices(len(codes), 512):
            leaves = find_leaves(codes[rows], self.block.trees.routes, trees.start, trees.stop)
            add_leaf_values(leaves, self.block.weights, scores[rows])
            scores[rows] = self.start + self.members * scores[rows]
            if targets is not None:
                _add_to_leaves(leaves, Goal.of(targets[rows]).slopes(scores[rows]), sums)
        return scores

    def sums(self, inputs: np.ndarray, targets: Targets) -> np.ndarray:
        """(leaves, 2 * outputs): the summed negative gradients of each leaf's rows, then their curvatures."""
        codes, sums = self.block.codes(inputs), np.zeros((len(self.block.weights), 2 * len(self.start)))
        thread_map(lambda member: self._visit(member, codes, targets, sums), range(self.members))
        return sums

    def refined(self, training: Training, totals: Totals) -> Candidate:
        """Sweep once through the trees on the sample, with its gradients shifted to be those of all rows."""
        rows, outputs = training.fitting_rows(min(_CURVATURE_ROWS, len(training) - 1)), len(self.start)
        codes, targets = self.block.codes(training.inputs[rows]), training.targets[rows]
        goal, routes, values = Goal.of(targets), self.block.trees.routes, self.block.weights.copy()
        whole = totals.sums * (targets.weights.sum() / totals.weight)
        before, now, steps = np.zeros_like(whole), np.zeros_like(whole), np.zeros_like(values)
        bounds = np.append(0, np.cumsum((self.block.trees.sizes + 1) // 2))

        def sweep(member: int) -> None:
            scores = self._visit(member, codes, targets, before)
            for tree in self._trees(member):
                leaves, own = (
                    find_leaves(codes, routes, tree, tree + 1),
                    slice(bounds[tree], bounds[tree + 1]),
                )
                _add_to_leaves(leaves, goal.slopes(scores), now)
                gradient = (now[own] + whole[own] - before[own])[:, :outputs]
                curvature = np.maximum(now[own], whole[own])[:, outputs:] + 1
                steps[own] = _RATE * np.clip(gradient / curvature, -MAX_STEP, MAX_STEP)
                add_leaf_values(leaves, steps, scores)

        thread_map(sweep, range(self.members))
        refitted = replace(self, block=replace(self.block, weights=values + steps / self.members))
        held_out, codes = (
            np.empty_like(training.scored.values),
            self.block.codes(training.inputs[: len(training.folds)]),
        )
        for member in range(self.members):
            own = training.folds % self.members == member
            held_out[own] = refitted._visit(member, codes[own], None, now)
        return Candidate((refitted.block,), self.start, held_out)


@compiled
def _add_to_leaves(leaves: np.ndarray, slopes: np.ndarray, sums: np.ndarray) -> None:
    for tree in range(leaves.shape[0]):
        for row in range(leaves.shape[1]):
            leaf = u64(leaves[tree, row])
            for k in range(0, slopes.shape[1], 2):
                sums[leaf, u64(k)] += slopes[row, u64(k)]
                sums[leaf, u64(k + 1)] += slopes[row, u64(k + 1)]
