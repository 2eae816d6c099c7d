"""Let local classifiers judge trials that they were not fitted on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from featlift.linear.proximal import solve_proximal
from featlift.parallel import thread_map
from featlift.signals.lifting.pyramid import Grid, pyramid
from featlift.signals.lifting.stage import coefficient_blocks
from featlift.study.cohort import FOLDS, Cohort
from featlift.study.permutation import NU

# If one label in ten is wrong, evidence of nine to one makes a label more likely wrong than right.
_LOG_ODDS_AGAINST_A_LABEL = np.log(9)
_LEAST_SEPARATION = 2.0  # In standard deviations. Closer than that, any artefact would refute its label.
_NORMAL_MAD = 0.6745


@dataclass(frozen=True)
class Jury:
    """The local classifiers of one cohort. Masks over them are (channels, classifiers)."""

    values: np.ndarray
    cohort: Cohort
    grid: Grid

    def accuracies(self, wanted: np.ndarray) -> np.ndarray:
        """The balanced accuracy of the wanted classifiers, and NaN for the rest."""
        codes, weights = self.cohort.codes[self.cohort.units], _trial_weights(self.cohort)
        shares = weights / np.bincount(codes, weights)[codes] / 2
        accuracies = np.full(wanted.shape, np.nan)

        def measure(channel: int, which: np.ndarray, scores: np.ndarray) -> float:
            accuracies[channel, which] = (1 + np.sign(scores) * (2 * codes - 1)) / 2 @ shares
            return 0

        self._sum(wanted, measure)
        return accuracies.round(12)

    def vote(self, hidden: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each trial's votes for the first and the second condition, and whether they refute its label.

        Its voters are the `count` classifiers that are best while its fold's labels are hidden.
        """
        sits = hidden >= np.partition(hidden.reshape(-1, FOLDS), -count, axis=0)[-count]
        folds = self.cohort.folds[self.cohort.units]

        def tally(channel: int, which: np.ndarray, scores: np.ndarray) -> np.ndarray:
            scores = scores * sits[channel, which][:, folds]
            return np.array([part.sum(axis=0) for part in (scores < 0, scores > 0, scores.clip(-1, 1))])

        first, second, leaning = self._sum(sits.any(axis=2), tally)
        refuted = _refutes(self.cohort.unit_means(leaning / count), self.cohort.codes)
        return first.astype(int), second.astype(int), refuted[self.cohort.units]

    def _sum(
        self, wanted: np.ndarray, use: Callable[[int, np.ndarray, np.ndarray], np.ndarray | float]
    ) -> np.ndarray:
        """Add up what `use` makes of a channel, some of its classifiers, and their held-out scores."""
        nodes = self.grid.nodes()[self.grid.is_detail]

        def of_channel(channel: int) -> np.ndarray | float:
            levels = pyramid(self.cohort.samples(self.values, channel).T, self.grid.levels)
            places = np.flatnonzero(wanted[channel])
            blocks = [places[block] for block in coefficient_blocks(len(places), levels.shape[1] // 8)]
            return sum(use(channel, one, held_out_scores(levels[nodes[one]], self.cohort)) for one in blocks)

        return np.asarray(sum(thread_map(of_channel, np.flatnonzero(wanted.any(axis=1)).tolist())))


def held_out_scores(windows: np.ndarray, cohort: Cohort) -> np.ndarray:
    """(classifiers, trials) scores of proximal SVMs fitted on the other folds, with balanced conditions."""
    design = np.concatenate([windows, np.ones_like(windows[:, :1])], axis=1)
    codes, folds, weights = cohort.codes[cohort.units], cohort.folds[cohort.units], _trial_weights(cohort)
    count, width, _ = design.shape
    moments = np.empty((2, FOLDS, count, width, width))
    for code, fold in np.ndindex(2, FOLDS):
        rows = np.flatnonzero((codes == code) & (folds == fold))
        moments[code, fold] = design[..., rows] * weights[rows] @ design[..., rows].mT
    moments = moments.sum(axis=1, keepdims=True) - moments
    totals = moments[..., -1:, -1:]
    has_both = totals.min(axis=0) > 1e-9
    first, second = moments * (has_both * totals.mean(axis=0) / np.maximum(totals, 1e-9))
    # The design's last entry is 1, so a moment matrix's last column is the plain sum.
    solutions = solve_proximal(first + second, (second - first)[..., -1], NU).solution
    return np.einsum("nkw,kwn->kn", solutions[folds], design).round(12)


def _trial_weights(cohort: Cohort) -> np.ndarray:
    """Each unit counts once, however many trials it has."""
    return 1 / np.bincount(cohort.units)[cohort.units]


def _refutes(leaning: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Where classifiers are weak, a vote against a label is common and is no evidence that it is wrong.

    So weigh it by two normal curves, fitted by medians since some labels are wrong.
    """
    centres = np.array([np.median(leaning[codes == code]) for code in (0, 1)])
    spread = np.median(np.abs(leaning - centres[codes])) / _NORMAL_MAD
    gap = centres[1] - centres[0]
    evidence = gap * (leaning - centres.mean()) * (1 - 2 * codes)
    return (evidence > _LOG_ODDS_AGAINST_A_LABEL * spread**2) & (gap > _LEAST_SEPARATION * spread)
