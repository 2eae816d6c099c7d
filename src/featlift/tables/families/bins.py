"""Cut each column into at most 256 bins. Bin 0 holds the gaps.

A value's bin is 1 plus the number of its column's edges below it. Categories are ordered by
frequency, so each common one has a bin, and the rest share the last.
"""

import numpy as np

from featlift.jit import compiled
from featlift.simd import RUNG, count_less, u64

MAX_EDGES = 254


def find_edges(ordered: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(columns, edges), padded with infinity, from each column's values in ascending order."""
    count = min(MAX_EDGES, max(ordered.shape[1], levels.max()))
    edges = _quantile_edges(ordered, count)
    between_codes = np.arange(count) + 0.5
    edges[levels > 0] = np.where(between_codes < levels[levels > 0, None] - 1, between_codes, np.inf)
    return np.ascontiguousarray(edges[:, : max(1, bin_counts(edges).max() - 2)])


def bin_counts(edges: np.ndarray) -> np.ndarray:
    """The bins that each column uses, with the one for gaps."""
    return np.isfinite(edges).sum(axis=1) + 2


@compiled
def _quantile_edges(ordered: np.ndarray, count: int) -> np.ndarray:
    """Midpoints at even steps of rank. A run of ties counts as one bin at most, to spare the others."""
    edges = np.full((len(ordered), count), np.inf)
    ranks, middles = np.empty(ordered.shape[1]), np.empty(ordered.shape[1])
    longest_run = max(1, ordered.shape[1] // count)
    for column in range(len(ordered)):
        values = ordered[column]
        found = rank = run = 0
        for row in range(1, len(values)):
            run += 1
            if values[row] > values[row - 1]:
                rank += min(run, longest_run)
                # Just off the middle, where later values on a grid would fall by rounding alone.
                middle = values[row - 1] * 0.499999 + values[row] * 0.500001
                ranks[found] = rank
                middles[found] = middle if values[row - 1] <= middle < values[row] else values[row - 1]
                found, run = found + 1, 0
        used = 0
        for place in range(found):
            is_due = found - place <= count - used or ranks[place] * (count + 1) >= (used + 1) * rank
            if used < count and is_due:
                edges[column, used] = middles[place]
                used += 1
    return edges


@compiled
def find_bins(inputs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """(rows, columns) bin numbers. One comparison finds a value's rung of edges, and another its place."""
    codes, n_rungs = np.empty(inputs.shape, np.uint8), edges.shape[1] // RUNG + 1
    # Each column's rungs follow a list of their last edges.
    ladders = np.full((len(edges), (1 + n_rungs) * RUNG), np.inf)
    for column in range(len(edges)):
        for place in range(edges.shape[1]):
            ladders[column, RUNG + place] = edges[column, place]
        for rung in range(n_rungs):
            ladders[column, rung] = ladders[column, (rung + 2) * RUNG - 1]
    for first in range(0, len(inputs), 64):
        for column in range(len(edges)):
            start = column * ladders.shape[1]
            for row in range(u64(first), u64(min(first + 64, len(inputs)))):
                value = inputs[row, column]
                passed = RUNG * count_less(ladders, start, value)
                below = passed + count_less(ladders, start + RUNG + passed, value)
                codes[row, column] = below + (value == value)  # A gap is below nothing.
    return codes
