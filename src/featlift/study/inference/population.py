"""Test whether the population's mean difference is not zero, by flipping the signs of whole subjects.

Each node of the pyramid is tested, with the largest statistic of each flip as the bar. A few subjects
estimate a variance badly, so it is partly pooled over the node's level, as in a pseudo-t statistic.
"""

import math

import numpy as np

from featlift.parallel import slices, thread_map
from featlift.study.inference.drift import deflated
from featlift.study.inference.findings import Significant, peak_signs
from featlift.study.inference.flips import random_signs
from featlift.study.inference.scan import family_wise
from featlift.study.inference.windows import Windows

_VALUES_PER_TASK = 2**19


def least_subjects(alpha: float) -> int:
    """Of all flips, two are as good as the data: none and all."""
    return 1 + math.ceil(math.log2(1 / alpha))


def mean_and_error(differences: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean of (subjects, ...) values with gaps, its standard error, and the number of subjects in it."""
    counts = np.isfinite(differences).sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.nansum(differences, axis=0) / counts
        variances = np.nansum((differences - means) ** 2, axis=0) / (counts - 1)
        return means, np.sqrt(variances / counts), counts


def population_effects(
    differences: np.ndarray, windows: Windows, flips: int, seed: int, alpha: float, inflation: float
) -> Significant:
    """From (subjects, channels, nodes) differences, which are NaN where a subject lacks a channel."""
    means, errors, counts = mean_and_error(differences)
    scaled = _scaled(np.nan_to_num(differences), windows) / np.sqrt(np.maximum(counts, 1))
    statistics = deflated(scaled.sum(axis=0) ** 2, inflation)
    flat, signs = scaled.reshape(len(scaled), -1).astype(np.float32), _signs(len(scaled), flips, seed)
    parts = slices(flat.shape[1], 1 + _VALUES_PER_TASK // max(len(signs), 1))
    maxima = np.max(thread_map(lambda part: ((signs @ flat[:, part]) ** 2).max(axis=1), parts), axis=0)
    p_values = family_wise(statistics, maxima)
    channels, nodes = np.nonzero((p_values <= alpha) & (statistics > 0))
    means, errors = means[channels, nodes, None], errors[channels, nodes, None]
    directions = peak_signs(means)
    agreeing = (np.sign(differences[:, channels, nodes]) == directions).sum(axis=0)
    columns = {"subjects": agreeing, "p_value": p_values[channels, nodes]}
    return Significant(channels, nodes[:, None], means, errors, directions, columns)


def _scaled(differences: np.ndarray, windows: Windows) -> np.ndarray:
    """Over a root sum of squares, which no flip changes. Single samples are left to their pairs."""
    squares = (differences**2).sum(axis=0)
    for level in windows.level_nodes:
        squares[:, level] += squares[:, level].mean(axis=1, keepdims=True)
    is_tested = (windows.node_levels > 0) & (squares > 0)
    return np.divide(differences, np.sqrt(squares), out=np.zeros_like(differences), where=is_tested)


def _signs(subjects: int, flips: int, seed: int) -> np.ndarray:
    """(flips, subjects): every other way if there are few enough, with the last subject as it is."""
    if subjects > 1 + math.log2(flips + 1):
        return random_signs(np.random.default_rng(seed), flips, subjects).astype(np.float32)
    bits = np.arange(1, max(2, 2 ** (subjects - 1)))[:, None] >> np.arange(subjects) & 1
    return (1 - 2 * bits).astype(np.float32)
