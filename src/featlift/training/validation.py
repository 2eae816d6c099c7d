"""Which rows are left out together. Fitting, evaluation, the report and the study all ask here."""

from dataclasses import dataclass, replace

import numpy as np

from featlift.losses.targets import Targets
from featlift.training.copies import Copies

_PERIODS, _LEAST_PERIODS = 160, 12


@dataclass(frozen=True, eq=False)
class ValidationPlan:
    """Rows of one unit stay together, and folds are balanced by `labels`. Units are numbered from 0."""

    units: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, inputs: np.ndarray, targets: Targets) -> ValidationPlan:
        """For encoded rows as they came. A unit is a group, or else a row with its copies."""
        cases = Copies.among(inputs, targets.outcomes, targets.codes).case_numbers()
        if targets.groups is None:
            return cls(cases, targets.labels)
        first_groups = np.full(cases.max() + 1, targets.groups.max())
        np.minimum.at(first_groups, cases, targets.groups)
        return cls.settled(replace(targets, groups=_unless_single(first_groups[cases])), cases)

    @classmethod
    def settled(cls, targets: Targets, cases: np.ndarray | None = None) -> ValidationPlan:
        """For rows that hold no copies, or whose `cases` are known."""
        if targets.groups is not None:
            return cls(np.unique(targets.groups, return_inverse=True)[1], targets.labels)
        return cls(np.arange(len(targets)) if cases is None else cases, targets.labels)

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A fold for each row. Units are shuffled, sorted by label and size, and dealt like cards."""
        sizes = np.bincount(self.units)
        firsts = np.empty(len(sizes), np.intp)
        firsts[self.units[::-1]] = np.arange(len(self.units))[::-1]
        shuffled = rng.permutation(len(sizes))
        order = shuffled[np.lexsort((-sizes[shuffled], self.labels[firsts[shuffled]]))]
        hands = np.empty(len(sizes), np.intp)
        hands[order] = np.arange(len(sizes)) % count
        return hands[self.units]

    def forward(self, times: np.ndarray, start: float, stop: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """The rows before a moment, and those from it up to another. Moments are shares of the rows.

        Rows of one time stay together, and one with no time counts as early. The later rows are of units that
        the earlier ones lack, unless most units last through both, as in a panel.
        """
        known = np.sort(times[~np.isnan(times)])
        first = max(known[int(start * len(known))], known[(known > known[0]).argmax()])
        end = known[int(stop * len(known))] if stop < 1 else np.inf
        is_earlier, is_later = ~(times >= first), (times >= first) & ((times < end) | (times == first))
        is_new = is_later & ~np.isin(self.units, self.units[is_earlier])
        return np.flatnonzero(is_earlier), np.flatnonzero(
            is_new if 2 * is_new.sum() >= is_later.sum() else is_later
        )


def without_copies(
    inputs: np.ndarray, targets: Targets, counts: np.ndarray | None = None
) -> tuple[np.ndarray, Targets]:
    """The rows to fit on, as indices, and their targets: copies become weight, and rows of no weight go.

    `counts` are the sample weights, before any class weights. Whole ones give the same as repeated rows.
    """
    kept = np.flatnonzero(targets.weights > 0)
    counts = (targets.weights if counts is None else counts)[kept]
    if len(kept) < len(inputs):
        inputs, targets = inputs[kept], targets[kept]
    rows, weights = Copies.among(inputs, targets.outcomes, targets.codes, counts).merged(
        targets.weights, targets.groups
    )
    targets = replace(targets[rows], weights=weights)
    return kept[rows], replace(targets, groups=_unless_single(targets.groups))


def periods(times: np.ndarray) -> np.ndarray | None:
    """Groups of rows that are close in time, as those share their luck. None if they would be too few."""
    ends = np.nanquantile(times, np.arange(1, _PERIODS) / _PERIODS, method="lower")
    groups = np.unique(np.searchsorted(ends, times), return_inverse=True)[1]
    return groups if np.bincount(groups).max() <= len(groups) / _LEAST_PERIODS else None


def _unless_single(groups: np.ndarray | None) -> np.ndarray | None:
    """Groups that are copies of one another are one group, which cannot be left out."""
    return groups if groups is not None and np.ptp(groups) else None
