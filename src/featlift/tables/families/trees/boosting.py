"""Gradient boosting's inner loop."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from featlift.jit import compiled
from featlift.linear.targets import Targets
from featlift.simd import LANES, exp_negative, f32, u64
from featlift.tables.families.trees.growing import COUNT, CURVATURE, Binned, Growth, draw, grow_tree
from featlift.tables.families.trees.trees import add_leaf_values, descend

# In log odds. Unbounded steps diverge where a class is very rare.
_MAX_STEP = 4.0
_ROWS_AT_ONCE = 1024


class Goal(NamedTuple):
    """Targets in float32, to be fitted under the log loss or else the squared error."""

    values: np.ndarray
    weights: np.ndarray
    is_log_loss: bool

    @classmethod
    def of(cls, targets: Targets) -> Goal:
        return cls(targets.values.astype(f32), targets.weights.astype(f32), targets.are_classes)

    def slopes(self, scores: np.ndarray) -> np.ndarray:
        """(rows, 2 * outputs): each row's weighted negative gradients, then its curvatures."""
        slopes = np.empty((len(scores), 2 * scores.shape[1]), f32)
        find_slopes(self, scores.astype(f32), np.arange(len(scores), dtype=np.int32), slopes)
        return slopes


@compiled
def find_slopes(goal: Goal, scores: np.ndarray, rows: np.ndarray, slopes: np.ndarray) -> None:
    values, weights, is_log_loss = goal
    outputs = scores.shape[1]
    # The exponentials get a loop of their own over all rows and classes, which vectorises.
    powers = np.empty((len(rows), outputs), f32)
    flat = powers.reshape(-1)
    if outputs == 1:
        for place in range(len(rows)):
            flat[place] = scores[u64(rows[place]), 0]
        for place in range(len(rows) if is_log_loss else 0):
            odds = exp_negative(abs(flat[place]))
            flat[place] = (f32(1) if flat[place] > 0 else odds) / (f32(1) + odds)
        for place in range(len(rows)):
            row, p = u64(rows[place]), flat[place]
            slopes[place, 0] = weights[row] * (values[row, 0] - p)
            slopes[place, 1] = weights[row] * (p * (f32(1) - p) if is_log_loss else f32(1))
        return
    for place in range(len(rows)):
        row = u64(rows[place])
        top = scores[row, 0] if is_log_loss else f32(0)
        for k in range(outputs if is_log_loss else 0):
            top = max(top, scores[row, k])
        for k in range(outputs):
            powers[place, k] = top - scores[row, k]
    for place in range(len(flat) if is_log_loss else 0):
        flat[place] = exp_negative(flat[place])
    for place in range(len(rows)):
        row, total = u64(rows[place]), f32(0)
        for k in range(outputs):
            total += powers[place, k]
        scale, weight = f32(1) / total if is_log_loss else f32(-1), weights[row]
        for k in range(outputs):
            p = powers[place, k] * scale
            slopes[place, k] = weight * (values[row, k] - p)
            slopes[place, u64(outputs + k)] = weight * (p * (f32(1) - p) if is_log_loss else f32(1))


@compiled
def newton_step(gradient: float, curvature: float, growth: Growth, is_log_loss: bool) -> float:
    step = gradient / (curvature + growth.penalty)
    return growth.rate * (min(max(step, -_MAX_STEP), _MAX_STEP) if is_log_loss else step)


@compiled
def _fill_lanes(slopes: np.ndarray, rows: np.ndarray, state: np.ndarray, lanes: np.ndarray) -> None:
    """More classes than lanes share them, with random partners and signs: a sketch of the gradient."""
    outputs = slopes.shape[1] // 2
    if outputs == 1:  # The other lanes stay zero.
        for place in range(len(rows)):
            lanes[place, 0], lanes[place, CURVATURE], lanes[place, COUNT] = (
                slopes[place, 0],
                slopes[place, 1],
                1,
            )
        return
    lane_of, signs = np.empty(outputs, u64), np.empty(outputs, f32)
    for k in range(outputs):
        other = draw(state, k + 1) if outputs > CURVATURE else k
        lane_of[k] = lane_of[other]
        lane_of[other] = k % CURVATURE
        signs[k] = 2 * draw(state, np.int64(2)) - 1
    for place in range(len(rows)):
        for lane in range(LANES):
            lanes[place, lane] = 0
        curvature = f32(0)
        for k in range(outputs):
            lanes[place, lane_of[k]] += signs[k] * slopes[place, k]
            curvature += slopes[place, u64(outputs + k)]
        lanes[place, CURVATURE], lanes[place, COUNT] = curvature, 1


@compiled
def _sum_rows(slopes: np.ndarray, rows: np.ndarray, start: int, stop: int, totals: np.ndarray) -> None:
    if len(totals) < 2 * LANES:  # Sums in registers beat a short inner loop.
        for k in range(0, len(totals), 2):
            first = second = 0.0
            for place in range(start, stop):
                row = u64(rows[u64(place)])
                first, second = first + slopes[row, u64(k)], second + slopes[row, u64(k + 1)]
            totals[k], totals[k + 1] = first, second
        return
    for k in range(len(totals)):
        totals[k] = 0
    for place in range(start, stop):
        row = u64(rows[u64(place)])
        for k in range(len(totals)):
            totals[k] += slopes[row, k]


@compiled
def boost(
    binned: Binned,
    goal: Goal,
    samples: np.ndarray,
    scores: np.ndarray,
    growth: Growth,
    state: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Grow a tree on each row of `samples`, and add it to every row's `scores`.

    Returns the fields of `Trees`, the leaves' values, and their shares of the sample.
    """
    (n_trees, n_rows), outputs = samples.shape, scores.shape[1]
    most_leaves = max(1, min(1 << growth.depth, n_rows // 3))
    words = 1
    for count in binned.bin_counts:
        words = max(words, (count + 63) // 64)
    sizes, all_columns = np.empty(n_trees, np.int64), np.empty(n_trees * 2 * most_leaves, np.int32)
    all_masks = np.empty((n_trees * most_leaves, words), u64)
    all_values, shares = np.empty((n_trees * most_leaves, outputs), f32), np.empty(n_trees * most_leaves, f32)
    slopes, lanes = np.empty((n_rows, 2 * outputs), f32), np.zeros((n_rows, LANES), f32)
    codes = np.empty((n_rows, binned.codes.shape[1]), np.uint8)
    sample = Binned(codes, binned.bin_counts, binned.is_category, binned.order)
    spans, children = np.empty((2 * most_leaves, 3), np.int64), np.empty(2 * most_leaves, np.int32)
    leaf_of = np.empty(2 * most_leaves, np.int32)
    places, totals = np.empty(n_rows, np.int32), np.empty(2 * outputs)
    n_nodes = n_leaves = 0
    for tree in range(n_trees):
        rows = samples[tree]
        find_slopes(goal, scores, rows, slopes)
        _fill_lanes(slopes, rows, state, lanes)
        for place in range(n_rows):
            places[place] = place
            if tree == 0 or rows[place] != samples[tree - 1, place]:
                for column in range(codes.shape[1]):
                    codes[place, column] = binned.codes[u64(rows[place]), column]
        columns, masks = np.zeros(2 * most_leaves, np.int32), np.zeros((2 * most_leaves, words), u64)
        size = sizes[tree] = grow_tree(
            sample, lanes, min(outputs, CURVATURE), places, growth, state, columns, masks, children, spans
        )
        for node in range(size):
            all_columns[n_nodes] = columns[node] if children[node] != node else -1
            if children[node] != node:
                for word in range(words):
                    all_masks[n_nodes - n_leaves, word] = masks[node, word]
            else:
                _sum_rows(slopes, places, spans[node, 0], spans[node, 1], totals)
                for k in range(outputs):
                    step = newton_step(totals[k], totals[outputs + k], growth, goal.is_log_loss)
                    all_values[n_leaves, k] = step
                leaf_of[node], shares[n_leaves] = n_leaves, (spans[node, 1] - spans[node, 0]) / n_rows
                n_leaves += 1
            n_nodes += 1
        for first in range(0, len(scores), _ROWS_AT_ONCE):
            part = np.empty((1, min(_ROWS_AT_ONCE, len(scores) - first)), np.int32)
            descend(
                binned.codes,
                first,
                columns,
                masks,
                children,
                np.int64(0),
                spans[size - 1, 2],
                leaf_of,
                part[0],
            )
            add_leaf_values(part, all_values, scores[first:])
    forks = all_masks[: n_nodes - n_leaves].copy()
    return sizes, all_columns[:n_nodes].copy(), forks, all_values[:n_leaves].copy(), shares[:n_leaves].copy()
