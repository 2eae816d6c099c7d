"""Test every local classifier of every cohort against shuffled labels.

A local classifier is a ridge fit of the centred labels y, with a hat matrix H that does not depend
on them. Without its own label, a unit scores sum over j != i of H_ij y_j. The statistic is the sum
of label times score, y' H y less its diagonal, over its standard deviation for independent labels.
With H = Q Q' and Q five columns wide, all shuffles of many classifiers are one matrix product.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import repeat

import numpy as np
from scipy.stats import false_discovery_control

from featlift import progress
from featlift.parallel import slices, thread_map
from featlift.signals.lifting.pyramid import Grid, pyramid
from featlift.study.cohort import FOLDS, Cohort

NU = 1.0
# Half of all classifiers are at level 1, and would use up half of alpha. A head start for each coarser
# level shares it more evenly, which finds more broad effects and hardly fewer brief ones.
_HEAD_START_PER_LEVEL = 0.3
_VALUES_PER_TASK = 2**17
_ROUNDING = 1e-4  # A shuffle that repeats the labels must count as a tie.
_BINS_PER_UNIT, _BINS = 64, 2048


@dataclass(frozen=True, eq=False)
class Scan:
    """One cohort's (channels, classifiers) `statistics`, which are -inf where a channel was not tested.

    `hidden` adds an axis with the statistic when each fold's labels are hidden. `reached` counts the
    shuffles in which a classifier did as well, `maxima` is each shuffle's best statistic with
    its head start, and `histogram` counts the statistics of all shuffles and classifiers.
    """

    statistics: np.ndarray
    hidden: np.ndarray
    reached: np.ndarray
    maxima: np.ndarray
    histogram: np.ndarray
    head_starts: np.ndarray

    def p_values(self, correction: str) -> np.ndarray:
        if correction == "fwer":
            return family_wise(self.statistics + self.head_starts, self.maxima)
        tested, p_values = np.isfinite(self.statistics), np.ones(self.statistics.shape)
        if correction == "paper":
            p_values[tested] = (1 + self.reached[tested]) / (1 + len(self.maxima))
        else:  # Pooling the classifiers' shuffles gives p-values fine enough for Benjamini and Hochberg.
            tail = np.cumsum(self.histogram[::-1])[::-1] / self.histogram.sum()
            p_values[tested] = false_discovery_control(tail[_bins(self.statistics[tested] - _ROUNDING)])
        return p_values


def family_wise(statistics: np.ndarray, maxima: np.ndarray) -> np.ndarray:
    """Westfall and Young's p-value: how often a shuffle's best classifier does as well."""
    below = np.searchsorted(np.sort(maxima), statistics - _ROUNDING)
    return (1 + len(maxima) - below) / (1 + len(maxima))


def held_out_statistics(windows: np.ndarray, labels: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """(classifiers, label sets) from centred (classifiers, taps, units) windows and (sets, units) labels."""
    count, taps, units = windows.shape
    gram = windows @ windows.mT
    whitening = np.linalg.inv(np.linalg.cholesky(gram + np.eye(taps) / NU))
    roots = whitening @ windows
    leverages = np.einsum("ktn,ktn->kn", roots, roots)
    off_diagonal = ((whitening @ gram @ whitening.mT) ** 2).sum(axis=(1, 2)) - (leverages**2).sum(axis=1)
    projections = (roots.astype(np.float32).reshape(-1, units) @ labels.T).reshape(count, taps, -1)
    margins = np.einsum("kts,kts->ks", projections, projections) - leverages.astype(np.float32) @ squares.T
    return margins / np.sqrt(2 * off_diagonal + 1e-4).astype(np.float32)[:, None]


def scan(
    values: np.ndarray, cohorts: list[Cohort], grid: Grid, permutations: int, seed: int, pools: bool
) -> tuple[list[Scan], np.ndarray]:
    """Each cohort's scan, and each classifier's family-wise p-value for an effect in two cohorts or more.

    For that, the cohorts' statistics are summed without the largest, which might be the only real one.
    The shuffles are summed without the smallest, which bounds any one that might have been left out.
    Histograms are filled only if the caller `pools` the shuffles.
    """
    nodes = grid.nodes()[grid.is_detail]
    head_starts = (_HEAD_START_PER_LEVEL * grid.places()[0][grid.is_detail]).astype(np.float32)
    shape = (len(cohorts), values.shape[1], len(nodes))
    statistics, hidden = np.full(shape, -np.inf, np.float32), np.full((*shape, FOLDS), -np.inf, np.float32)
    reached = np.zeros(shape, np.int32)
    labels = [cohort.label_sets(permutations, seed) for cohort in cohorts]
    squares = [sets**2 for sets in labels]
    size = max(32, _VALUES_PER_TASK // max(max(sets.shape) for sets in labels))

    def scan_block(channel: int, pyramids: dict[int, np.ndarray], block: slice) -> _Shuffles:
        shuffles = _Shuffles.none(len(cohorts), permutations)
        total, least = np.float32(0), np.float32(np.inf if len(pyramids) == len(cohorts) else 0)
        for index, levels in pyramids.items():
            every = held_out_statistics(levels[nodes[block]], labels[index], squares[index])
            place, shuffled = (index, channel, block), every[:, 1:-FOLDS]
            statistics[place], hidden[place] = every[:, 0], every[:, -FOLDS:]
            reached[place] = (shuffled >= every[:, :1] - _ROUNDING).sum(axis=1)
            shuffles.maxima[index] = (shuffled + head_starts[block, None]).max(axis=0)
            if pools:
                shuffles.histograms[index] = np.bincount(_bins(every[:, :-FOLDS]).ravel(), minlength=_BINS)
            total, least = total + shuffled, np.minimum(least, shuffled)
        shuffles.maxima[-1] = (total - least + head_starts[block, None]).max(axis=0)
        return shuffles

    def scan_channel(channel: int) -> _Shuffles:
        progress.advance("testing channels", channel, values.shape[1])
        pyramids = {
            index: pyramid(cohort.unit_means(cohort.samples(values, channel)).T, grid.levels)
            for index, cohort in enumerate(cohorts)
            if cohort.channels[channel]
        }
        blocks = slices(len(nodes), size)
        return _Shuffles.merged(thread_map(lambda block: scan_block(channel, pyramids, block), blocks))

    tested = np.flatnonzero(np.any([cohort.channels for cohort in cohorts], axis=0))
    shuffles = _Shuffles.merged(thread_map(scan_channel, tested.tolist()))
    scans = map(Scan, statistics, hidden, reached, shuffles.maxima, shuffles.histograms, repeat(head_starts))
    observed = np.nan_to_num(statistics, neginf=0)
    shared = observed.sum(axis=0) - observed.max(axis=0) + head_starts
    return list(scans), family_wise(shared, shuffles.maxima[-1])


@dataclass(frozen=True)
class _Shuffles:
    """What is kept of the shuffles for each cohort. `maxima` ends with a row for their sum."""

    maxima: np.ndarray
    histograms: np.ndarray

    @classmethod
    def none(cls, cohorts: int, permutations: int) -> _Shuffles:
        return cls(np.full((cohorts + 1, permutations), -np.inf, np.float32), np.zeros((cohorts, _BINS), int))

    @classmethod
    def merged(cls, parts: list[_Shuffles]) -> _Shuffles:
        return cls(np.max([part.maxima for part in parts], 0), np.sum([part.histograms for part in parts], 0))


def _bins(statistics: np.ndarray) -> np.ndarray:
    return np.clip(statistics * _BINS_PER_UNIT, 0, _BINS - 1).astype(np.intp)
