"""Let local classifiers (Jakuczun, "Classifying Signals With Local Classifiers") vote on held-out trials."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from featlift.linear.proximal import solve_proximal
from featlift.parallel import thread_map
from featlift.signals.lifting.pyramid import pyramid
from featlift.signals.lifting.stage import coefficient_blocks
from featlift.study.design.cohort import FOLDS, Cohort
from featlift.study.inference.scan import NU
from featlift.study.inference.windows import Windows

NO_VERDICT = 2
_DECISIVE = 0.5  # Three votes in four.
_LOG_ODDS_AGAINST_A_LABEL = np.log(9)
_LEAST_SEPARATION = 2.0  # In standard deviations. Closer than that, any artefact would disagree.
_NORMAL_MAD = 0.6745


@dataclass(frozen=True, eq=False)
class Votes:
    """Each trial's (trials, 2) `counts` for the conditions, and whether it `disagrees` with its label.

    `by_chance` is how many trials would disagree if every label were right.
    """

    counts: np.ndarray
    disagrees: np.ndarray
    by_chance: float

    @classmethod
    def none(cls, trials: int) -> Votes:
        return cls(np.zeros((trials, 2), np.int64), np.zeros(trials, bool), 0.0)


def agreement(counts: np.ndarray) -> np.ndarray:
    """From -1, if all votes are for the first condition, to 1."""
    return (counts[:, 1] - counts[:, 0]) / np.maximum(counts.sum(axis=1), 1)


def verdicts(counts: np.ndarray) -> np.ndarray:
    """Each trial's condition by the vote, 0 or 1, or `NO_VERDICT`."""
    leaning = agreement(counts)
    return np.where(np.abs(leaning) >= _DECISIVE, leaning > 0, NO_VERDICT)


@dataclass(frozen=True)
class LocalClassifiers:
    """The local classifiers of one cohort. Masks over them are (channels, classifiers)."""

    values: np.ndarray
    cohort: Cohort
    windows: Windows

    def accuracies(self, wanted: np.ndarray) -> np.ndarray:
        """The balanced accuracy of the wanted classifiers, and NaN for the rest."""
        codes, weights = self.cohort.contrast.codes[self.cohort.units], _trial_weights(self.cohort)
        shares = weights / np.bincount(codes, weights)[codes] / 2
        accuracies = np.full(wanted.shape, np.nan)

        def measure(channel: int, which: np.ndarray, scores: np.ndarray) -> float:
            accuracies[channel, which] = (1 + np.sign(scores) * (2 * codes - 1)) / 2 @ shares
            return 0

        self._sum(wanted, measure)
        return accuracies.round(12)

    def vote(self, hidden: np.ndarray, count: int) -> Votes:
        """A trial's voters are the `count` classifiers that are best while its fold's labels are hidden.

        Each trial's mirror image about its condition's median is voted on too. Noise puts as many of those
        on the wrong side, but a wrong label puts none there, so they count the disagreements of chance.
        """
        cohort = self.cohort
        sits = hidden >= np.partition(hidden.reshape(-1, FOLDS), -count, axis=0)[-count]
        folds, codes = cohort.folds[cohort.units], cohort.contrast.codes[cohort.units]

        def tally(channel: int, which: np.ndarray, scores: np.ndarray) -> np.ndarray:
            medians = np.column_stack([np.median(scores[:, codes == code], axis=1) for code in (0, 1)])
            both = np.array([scores, 2 * medians[:, codes] - scores]) * sits[channel, which][:, folds]
            return np.stack([part.sum(axis=1) for part in (both < 0, both > 0, both.clip(-1, 1))], axis=-1)

        real, mirrored = self._sum(sits.any(axis=2), tally)
        limits = _Limits.of(cohort.unit_means(real[:, 2]), cohort.contrast.codes)

        def disagreeing(tallies: np.ndarray) -> np.ndarray:
            is_beyond = limits.passed_by(cohort.unit_means(tallies[:, 2]))[cohort.units]
            return is_beyond & (verdicts(tallies[:, :2]) == 1 - codes)

        by_chance = max(disagreeing(mirrored).sum(), limits.chances[cohort.units].sum())
        return Votes(real[:, :2].astype(np.int64), disagreeing(real), float(by_chance))

    def _sum(
        self, wanted: np.ndarray, use: Callable[[int, np.ndarray, np.ndarray], np.ndarray | float]
    ) -> np.ndarray:
        """Add up what `use` makes of a channel, some of its classifiers, and their held-out scores."""
        nodes = self.windows.nodes

        def of_channel(channel: int) -> np.ndarray | float:
            samples = self.cohort.adjusted_trials(self.values, channel)
            levels = pyramid(samples.T / (samples.std() or 1), self.windows.levels)
            places = np.flatnonzero(wanted[channel])
            blocks = [places[block] for block in coefficient_blocks(len(places), levels.shape[1] // 8)]
            return sum(use(channel, one, held_out_scores(levels[nodes[one]], self.cohort)) for one in blocks)

        return np.asarray(sum(thread_map(of_channel, np.flatnonzero(wanted.any(axis=1)).tolist())))


def held_out_scores(windows: np.ndarray, cohort: Cohort) -> np.ndarray:
    """(classifiers, trials) scores of proximal SVMs fitted on the other folds, with balanced conditions."""
    design = np.concatenate([windows, np.ones_like(windows[:, :1])], axis=1)
    codes, folds, weights = (
        cohort.contrast.codes[cohort.units],
        cohort.folds[cohort.units],
        _trial_weights(cohort),
    )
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


@dataclass(frozen=True, eq=False)
class _Limits:
    """The summed score past which each unit fits the other condition nine times as well as its own.

    Where classifiers are weak, a vote against a label is common and means nothing. So it is weighed by two
    normal curves, fitted by medians since some labels may be wrong. `chances` are the curves' tails.
    """

    limits: np.ndarray
    signs: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, codes: np.ndarray) -> _Limits:
        centres, signs = np.array([np.median(scores[codes == code]) for code in (0, 1)]), 2 * codes - 1
        spread, gap = np.median(np.abs(scores - centres[codes])) / _NORMAL_MAD, centres[1] - centres[0]
        if gap <= _LEAST_SEPARATION * spread:
            return cls(-np.inf * signs, signs, np.zeros(len(codes)))
        limits = centres.mean() - signs * _LOG_ODDS_AGAINST_A_LABEL * spread**2 / gap
        distances = np.abs(limits - centres[codes]) / max(spread, 1e-12 * gap)
        return cls(limits, signs, norm.sf(distances))

    def passed_by(self, scores: np.ndarray) -> np.ndarray:
        return self.signs * (scores - self.limits) < 0
