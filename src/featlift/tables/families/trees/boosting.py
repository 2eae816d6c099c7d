"""The inner loop of gradient boosting (Friedman 2001), with Newton steps in the leaves."""

from typing import Any, NamedTuple

import numpy as np

from featlift.jit import compiled, inner
from featlift.losses.targets import Targets
from featlift.simd import LANES, f32, u64
from featlift.tables.families.trees.growing import COUNT, CURVATURE, Binned, Growth, draw, grow_tree
from featlift.tables.families.trees.monotonic import keep_monotonic


class CompiledTargets(NamedTuple):
    """Targets as compiled loops take them. The loss's own loop is passed beside them."""

    values: np.ndarray
    weights: np.ndarray
    parameter: np.float32
    largest_step: float

    @classmethod
    def of(cls, targets: Targets) -> CompiledTargets:
        values, loss = targets.values.astype(f32, order="C"), targets.loss
        return cls(values, targets.weights.astype(f32), f32(loss.parameter), loss.largest_step)


@inner
def newton_step(gradient: float, curvature: float, growth: Growth, largest: float) -> float:
    return growth.rate * min(max(-gradient / (curvature + growth.penalty), -largest), largest)


@inner
def _fill_lanes(derivatives: np.ndarray, state: np.ndarray, lanes: np.ndarray) -> None:
    """More classes than lanes share them, with random partners and signs: a sketch of the gradient."""
    outputs = derivatives.shape[1] // 2
    if outputs == 1:  # The other lanes stay zero.
        for place in range(len(lanes)):
            lanes[place, 0], lanes[place, CURVATURE], lanes[place, COUNT] = (
                derivatives[place, 0],
                derivatives[place, 1],
                1,
            )
        return
    lane_of, signs = np.empty(outputs, u64), np.empty(outputs, f32)
    for k in range(outputs):
        other = draw(state, k + 1) if outputs > CURVATURE else k
        lane_of[k] = lane_of[other]
        lane_of[other] = k % CURVATURE
        signs[k] = 2 * draw(state, np.int64(2)) - 1
    for place in range(len(lanes)):
        for lane in range(LANES):
            lanes[place, lane] = 0
        curvature = f32(0)
        for k in range(outputs):
            lanes[place, lane_of[k]] += signs[k] * derivatives[place, k]
            curvature += derivatives[place, u64(outputs + k)]
        lanes[place, CURVATURE], lanes[place, COUNT] = curvature, 1


@inner
def _sum_rows(derivatives: np.ndarray, rows: np.ndarray, start: int, stop: int, totals: np.ndarray) -> None:
    if len(totals) < 2 * LANES:  # Sums in registers beat a short inner loop.
        for k in range(0, len(totals), 2):
            first = second = 0.0
            for place in range(start, stop):
                row = u64(rows[u64(place)])
                first, second = first + derivatives[row, u64(k)], second + derivatives[row, u64(k + 1)]
            totals[k], totals[k + 1] = first, second
        return
    for k in range(len(totals)):
        totals[k] = 0
    for place in range(start, stop):
        row = u64(rows[u64(place)])
        for k in range(len(totals)):
            totals[k] += derivatives[row, k]


@inner
def _add_to_rows(values: np.ndarray, rows: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> float:
    """Returns the rows' total weight."""
    total, first = 0.0, values[0]
    for row in rows:
        total += weights[u64(row)]
        scores[u64(row), 0] += first
        for k in range(1, len(values)):
            scores[u64(row), k] += values[k]
    return total


@compiled
def boost(
    binned: Binned,
    targets: CompiledTargets,
    loss_loop: Any,
    n_trees: int,
    scores: np.ndarray,
    growth: Growth,
    state: np.ndarray,
    signs: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Grow trees one after another, and add each to the rows' `scores`.

    Without `signs`, what keeps the leaves to constraints is never compiled.
    Returns the fields of `Trees`, the leaves' values, and their shares of the rows' weight.
    """
    n_rows, outputs = scores.shape
    most_leaves = max(1, min(1 << growth.depth, n_rows // 3))
    words = 1
    for count in binned.bin_counts:
        words = max(words, (count + 63) // 64)
    sizes, all_columns = np.empty(n_trees, np.int64), np.empty(n_trees * 2 * most_leaves, np.int32)
    all_masks = np.empty((n_trees * most_leaves, words), u64)
    all_values, shares = np.empty((n_trees * most_leaves, outputs), f32), np.empty(n_trees * most_leaves, f32)
    derivatives, lanes = np.empty((n_rows, 2 * outputs), f32), np.zeros((n_rows, LANES), f32)
    spans, children = np.empty((2 * most_leaves, 3), np.int64), np.empty(2 * most_leaves, np.int32)
    leaf_of = np.empty(2 * most_leaves, np.int32)
    rows, totals = np.empty(n_rows, np.int32), np.empty(2 * outputs)
    curvatures = np.empty(n_trees * most_leaves)
    n_nodes = n_leaves = 0
    total_weight = 0.0
    for weight in targets.weights:
        total_weight += weight
    for tree in range(n_trees):
        for row in range(n_rows):
            rows[row] = row
        loss_loop(scores, targets.values, targets.weights, targets.parameter, derivatives)
        _fill_lanes(derivatives, state, lanes)
        columns, masks = np.zeros(2 * most_leaves, np.int32), np.zeros((2 * most_leaves, words), u64)
        size = sizes[tree] = grow_tree(
            binned, lanes, min(outputs, CURVATURE), rows, growth, state, columns, masks, children, spans
        )
        for node in range(size):
            all_columns[n_nodes] = columns[node] if children[node] != node else -1
            if children[node] != node:
                for word in range(words):
                    all_masks[n_nodes - n_leaves, word] = masks[node, word]
            else:
                _sum_rows(derivatives, rows, spans[node, 0], spans[node, 1], totals)
                for k in range(outputs):
                    step = newton_step(totals[k], totals[outputs + k], growth, targets.largest_step)
                    all_values[n_leaves, k] = step
                leaf_of[node], curvatures[n_leaves] = n_leaves, totals[outputs]
                n_leaves += 1
            n_nodes += 1
        if signs is not None:
            keep_monotonic(
                np.int64(0), size, columns, masks, children, leaf_of, signs, curvatures, all_values
            )
        for node in range(size):
            if children[node] == node:
                leaf, own = leaf_of[node], rows[spans[node, 0] : spans[node, 1]]
                shares[leaf] = _add_to_rows(all_values[leaf], own, targets.weights, scores) / total_weight
    return (
        sizes,
        all_columns[:n_nodes],
        all_masks[: n_nodes - n_leaves],
        all_values[:n_leaves],
        shares[:n_leaves],
    )
