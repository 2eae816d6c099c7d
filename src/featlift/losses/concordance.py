"""Harrell's concordance (Harrell et al. 1982), in time that grows as n log n."""

import numpy as np

from featlift.errors import require
from featlift.jit import compiled


def concordance(durations: np.ndarray, events: np.ndarray, risks: np.ndarray, weights: np.ndarray) -> float:
    """The share of comparable pairs in which the higher risk had its event first. Equal risks count half."""
    agreeing, comparable = pair_counts(durations, events, risks, weights)
    require(
        weights @ comparable > 0, "No event comes before the end of another row, so no two can be compared."
    )
    return float(weights @ agreeing / (weights @ comparable))


def pair_counts(
    durations: np.ndarray, events: np.ndarray, risks: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the weight of the rows that it agrees with, and that it is comparable with."""
    # A row that is censored at the time of an event outlived it.
    stages = 2 * np.unique(durations, return_inverse=True)[1] + (events == 0)
    ranks = np.unique(risks, return_inverse=True)[1]
    as_first = _count_passed(np.argsort(-stages, kind="stable"), stages, ranks, weights) * (events > 0)
    as_second = _count_passed(
        np.argsort(stages, kind="stable"), stages, ranks.max() - ranks, weights * events
    )
    return as_first[0] + as_second[0], as_first[1] + as_second[1]


@compiled
def _count_passed(
    order: np.ndarray, stages: np.ndarray, ranks: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(2, rows): of the stages that `order` has passed, the weight that ranks below a row, and all."""
    counts, tree = np.zeros((2, len(order))), np.zeros(len(order) + 1)  # Fenwick's tree, by rank.
    added, total = 0, 0.0
    for row in order:
        while stages[order[added]] != stages[row]:
            node, weight = ranks[order[added]] + 1, weights[order[added]]
            while node < len(tree):
                tree[node] += weight
                node += node & -node
            added, total = added + 1, total + weight
        for node in (ranks[row], ranks[row] + 1):
            while node:
                counts[0, row] += tree[node] / 2
                node -= node & -node
        counts[1, row] = total
    return counts
