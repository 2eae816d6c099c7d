"""Make one tree's leaves keep monotonic constraints, by bounds that pass down from each constrained split."""

from typing import Any

import numpy as np

from featlift.jit import inner
from featlift.simd import u64


@inner
def keep_monotonic(
    root: Any,
    stop: int,
    columns: np.ndarray,
    masks: np.ndarray,
    children: np.ndarray,
    leaves: np.ndarray,
    signs: np.ndarray,
    curvatures: np.ndarray,
    values: np.ndarray,
) -> None:
    """Clip the `values` of the nodes from `root` to `stop`.

    Those and `curvatures` go by the numbers of `leaves`. The two sides of a constrained split meet halfway
    between their means or, if those are in the wrong order, at their joint mean.
    """
    size = stop - root
    totals, weights, lows, highs = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for back in range(size):
        node = size - 1 - back
        left = children[root + node] - root
        if left == node:
            weights[node] = curvatures[leaves[root + node]] + 1e-9
            totals[node] = weights[node] * values[leaves[root + node], 0]
        else:
            totals[node], weights[node] = totals[left] + totals[left + 1], weights[left] + weights[left + 1]
    lows[0], highs[0] = -np.inf, np.inf
    for node in range(size):
        left, low, high = children[root + node] - root, lows[node], highs[node]
        if left == node:
            values[leaves[root + node], 0] = min(max(values[leaves[root + node], 0], low), high)
            continue
        lows[left], highs[left], lows[left + 1], highs[left + 1] = low, high, low, high
        sign = signs[columns[root + node]]
        if sign and not masks[root + node, 0] & u64(
            2
        ):  # With the lowest bin, all values go right of the gaps.
            lower, upper = left + (sign < 0), left + (sign > 0)
            below, above = totals[lower] / weights[lower], totals[upper] / weights[upper]
            middle = (below + above) / 2 if below <= above else totals[node] / weights[node]
            highs[lower] = lows[upper] = min(max(middle, low), high)
