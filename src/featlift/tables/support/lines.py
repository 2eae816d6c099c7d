"""The directions to project on."""

from collections.abc import Collection
from itertools import combinations

import numpy as np
from scipy.cluster.vq import kmeans

from featlift.tables.families.projections.qpc import tune_directions

DIRECTIONS = ("random", "means", "tuned")
_CLUSTERS_PER_CLASS, _ROWS_PER_CLUSTER = 3, 10
_MOST_CLUSTERED_ROWS = 1000
_MOST_TUNED = 24
_SAME_COSINE = 0.999


def make_directions(
    points: np.ndarray, codes: np.ndarray, kinds: Collection[str], count: int, rng: np.random.Generator
) -> np.ndarray:
    """(coordinates, directions): at most `count` unit vectors of each kind."""
    width = points.shape[1]
    found = [np.empty((0, width))]
    if "tuned" in kinds:
        found.append(_distinct(tune_directions(points, codes, rng.random((min(count, _MOST_TUNED), width)))))
    if "means" in kinds:
        found.append(_distinct(_between_means(points, codes, count, rng)))
    if "random" in kinds:
        found.append(rng.random((count, width)))
    directions = np.vstack(found)
    return (directions / np.linalg.norm(directions, axis=1, keepdims=True)).T


def _between_means(points: np.ndarray, codes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The lines between the classes' means come first, then those between their clusters' means."""
    classes = [points[codes == code].astype(np.float64) for code in np.unique(codes)]
    pairs = list(combinations(range(len(classes)), 2))
    pairs = [pairs[place] for place in rng.permutation(len(pairs))[:count]]
    means = {code: classes[code].mean(axis=0) for code in np.unique(pairs)}
    centres = {code: _cluster_means(classes[code][:_MOST_CLUSTERED_ROWS], rng) for code in means}
    fine = np.vstack([(centres[a][:, None] - centres[b]).reshape(-1, points.shape[1]) for a, b in pairs])
    return np.vstack([[means[a] - means[b] for a, b in pairs], rng.permutation(fine)])[:count]


def _cluster_means(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    count = np.clip(len(points) // _ROWS_PER_CLUSTER, 1, _CLUSTERS_PER_CLASS)
    return (
        points.mean(axis=0, keepdims=True)
        if count == 1
        else kmeans(points, int(count), iter=1, thresh=1e-3, seed=rng)[0]
    )


def _distinct(directions: np.ndarray) -> np.ndarray:
    """Drop those of no length, and those that repeat an earlier one."""
    lengths = np.linalg.norm(directions, axis=1)
    units = directions[lengths > 1e-6] / lengths[lengths > 1e-6, None]
    return units[~np.tril(np.abs(units @ units.T) > _SAME_COSINE, -1).any(axis=1)]
