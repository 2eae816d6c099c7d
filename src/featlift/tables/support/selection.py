"""The paper's three tests of a feature: coverage, mutual information and class probability."""

import numpy as np
from scipy.special import entr
from scipy.stats import rankdata

from featlift.jit import compiled
from featlift.losses.targets import Targets
from featlift.simd import u64

AUTO = "auto"
_BINS = 8
_ASSURED = 3


def measure(values: np.ndarray, targets: Targets, epsilon: float | None = None) -> np.ndarray:
    """(features, 3) coverage, information and probability of (features, rows) values.

    With `epsilon`, only a feature's neighbourhood counts: the rows where its size exceeds that.
    Information is in bits, over eight bins of equal counts. p(C|f) is class C's share of the summed sizes.
    """
    values = np.ascontiguousarray(values, np.float32)
    least = np.float32(-1 if epsilon is None else epsilon)
    is_inside = np.abs(values) > least
    coverage = np.count_nonzero(is_inside, axis=1)
    ordered = np.where(is_inside, values, np.float32(np.inf))
    ordered.sort(axis=1)
    edges = np.take_along_axis(
        ordered, np.maximum(coverage[:, None] * np.arange(1, _BINS + 1) // _BINS - 1, 0), axis=1
    )
    codes = targets.codes
    tables = _count_cells(values, least, edges, codes, targets.weights, max(2, targets.n_outputs))
    masses = (np.abs(values) * is_inside) @ class_weights(targets)
    probability = masses.max(axis=1) / np.maximum(masses.sum(axis=1), 1e-30)
    return np.column_stack(
        [coverage, information(tables), np.ones(len(values)) if epsilon is None else probability]
    )


def class_weights(targets: Targets) -> np.ndarray:
    """(rows, classes): each row's weight, under its class."""
    return (targets.weights[:, None] * (targets.codes[:, None] == range(max(2, targets.n_outputs)))).astype(
        np.float32
    )


def information(tables: np.ndarray) -> np.ndarray:
    """The mutual information in (features, bins, classes) counts, less what chance alone would give.

    That is (bins - 1)(classes - 1) / (2 rows) nats. Without it, the smallest neighbourhoods would win.
    """
    totals = np.maximum(tables.sum(axis=(1, 2)), 1e-300)
    joint = tables / totals[:, None, None]
    bins, classes = joint.sum(axis=2), joint.sum(axis=1)
    nats = entr(bins).sum(axis=1) + entr(classes).sum(axis=1) - entr(joint).sum(axis=(1, 2))
    chance = (np.count_nonzero(bins, axis=1) - 1) * (np.count_nonzero(classes, axis=1) - 1) / (2 * totals)
    return np.where(nats > chance + 1e-12, nats - chance, 0) / np.log(2)


@compiled
def _count_cells(
    values: np.ndarray,
    least: np.float32,
    edges: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
) -> np.ndarray:
    tables = np.zeros((len(values), _BINS + 1, n_classes))
    bins = np.empty(values.shape[1], np.int32)
    for feature in range(len(values)):
        for row in range(len(bins)):
            value, below = values[feature, row], np.int32(0)
            for edge in range(_BINS - 1):
                below += np.int32(edges[feature, edge] < value)
            bins[row] = below if abs(value) > least else _BINS
        for row in range(len(bins)):
            tables[feature, u64(bins[row]), u64(codes[row])] += weights[row]
    return tables[:, :_BINS]


def select(
    statistics: np.ndarray,
    families: np.ndarray,
    least_coverage: np.ndarray,
    alpha: float | str,
    delta: float | str,
    count: int,
) -> np.ndarray:
    """The places of at most `count` features that pass the thresholds given, by one ranking of them all.

    An "auto" threshold rises until that many are left. If both do, a feature stands as high as the
    lower of its two ranks. The best few of each family come first, so that none is crowded out.
    """
    coverage, bits, probability = statistics.T
    passes = coverage >= least_coverage
    passes &= True if isinstance(alpha, str) else bits > alpha
    passes &= True if isinstance(delta, str) else probability >= delta
    standing = rankdata(probability, "max") if delta == AUTO else np.zeros(len(bits))
    if alpha == delta == AUTO:
        standing = np.minimum(standing, rankdata(bits, "max"))
    order = np.lexsort((-bits, -standing))
    order = order[passes[order]]
    turns = np.full(len(order), _ASSURED)
    for family in np.unique(families):
        best = np.flatnonzero(families[order] == family)[:_ASSURED]
        turns[best] = np.arange(len(best))
    return np.sort(order[np.argsort(turns, kind="stable")[:count]])
