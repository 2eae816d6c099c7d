"""The one rule for rows that are equal in their inputs and their target.

A table of few-valued columns repeats its rows by itself. New rows will repeat them too, so each is evidence.
Copies from a join or a resampling are not: on both sides of every split, they would pass for skill.
So rows are numbered by their *case*. Copies share a case, and a row that recurred by itself has its own.
"""

from dataclasses import dataclass

import numpy as np

from featlift.training.hashing import content_hashes
from featlift.training.recurrence import Recurrence

# Whole-numbered weights are spelled out as rows, up to this many or as many as were given.
_MOST_SPELLED_ROWS = 20_000
# A pattern in a class's counts means something from this many distinct rows.
_LEAST_KINDS = 10
# A row this many times as common as is usual, such as one of all zeros, is a trait of the source.
_MODE_FACTOR = 8


@dataclass(frozen=True, eq=False)
class Copies:
    """Equal rows are of one kind. `kinds` has each row's, and `cases` says how many cases each kind makes."""

    kinds: np.ndarray
    cases: np.ndarray

    @classmethod
    def among(
        cls, inputs: np.ndarray, labels: np.ndarray, strata: np.ndarray, counts: np.ndarray | None = None
    ) -> Copies:
        """Tell copies from rows that recurred.

        Parameters
        ----------
        inputs : ndarray of shape (rows, ...)
            Encoded rows or signals.
        labels : ndarray of shape (rows, ...)
            All that is known of each row's outcome, as numbers.
        strata : ndarray of shape (rows,)
            Each row's class number, or zero. A class may have been resampled by itself.
        counts : ndarray of shape (rows,), optional
            Sample weights. Where they are whole numbers that differ, each unit counts as a row.
        """
        cells = content_hashes(inputs)
        _, firsts, kinds = np.unique(
            cells + 3 * content_hashes(labels), return_index=True, return_inverse=True
        )
        sizes = np.bincount(kinds, counts if _are_counts(counts) else None).astype(np.int64)
        if sizes.max() == 1:
            return cls(kinds, sizes)
        _, examples, cell_of = np.unique(cells[firsts], return_index=True, return_inverse=True)
        distinct = inputs.reshape(len(inputs), -1)[firsts[examples]]
        recurrence = Recurrence.of(distinct, np.bincount(cell_of, sizes))
        is_disputed = np.bincount(cell_of)[cell_of] > 1
        is_finite = recurrence.is_finite and not _was_joined(sizes, is_disputed)
        cases, usual = np.ones_like(sizes), np.ones(len(sizes))
        for stratum in np.unique(strata):
            own = strata[firsts] == stratum
            usual[own] = np.median(sizes[own])
            if is_finite and not _was_oversampled(sizes[own], sizes[~own], is_disputed[own]):
                cases[own] = sizes[own] // _common_factor(sizes[own], is_disputed[own])
        is_mode = recurrence.is_likely[cell_of] & (sizes >= _MODE_FACTOR * usual) & (cases == 1)
        return cls(kinds, np.where(is_mode, sizes // usual, cases).astype(np.int64))

    def case_numbers(self) -> np.ndarray:
        """Each row's case, numbered from 0."""
        order, starts, sizes = self._by_kind(np.zeros(len(self.kinds)))
        kinds, numbers = self.kinds[order], np.empty(len(order), np.intp)
        within = (np.arange(len(order)) - starts[kinds]) * self.cases[kinds] // sizes[kinds]
        numbers[order] = (np.cumsum(self.cases) - self.cases)[kinds] + within
        return numbers

    def merged(self, weights: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """A row for each case, and the weights of the cases. A case of several groups goes to the first."""
        cut = min(1, max(len(weights), _MOST_SPELLED_ROWS) / self.cases.sum())
        cases = np.ceil(self.cases * cut).astype(np.intp)
        order, starts, sizes = self._by_kind(np.zeros(len(weights)) if groups is None else groups)
        kinds = np.repeat(np.arange(len(cases)), cases)
        within = np.arange(len(kinds)) - (np.cumsum(cases) - cases)[kinds]
        rows = order[starts[kinds] + within * sizes[kinds] // cases[kinds]]
        return rows, (np.bincount(self.kinds, weights) / cases)[kinds]

    def _by_kind(self, then_by: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows in order of their kind, where each kind starts among them, and its number of rows."""
        sizes = np.bincount(self.kinds)
        return np.lexsort((then_by, self.kinds)), np.cumsum(sizes) - sizes, sizes


def _are_counts(weights: np.ndarray | None) -> bool:
    return (
        weights is not None and (weights == weights.round()).all() and weights.min() < weights.max() < 2**31
    )


def _common_factor(sizes: np.ndarray, is_disputed: np.ndarray) -> int:
    """A factor in every count shows that all rows were copied, unless the target is never left to chance."""
    return int(np.gcd.reduce(sizes)) if len(sizes) >= _LEAST_KINDS and is_disputed.any() else 1


def _was_joined(sizes: np.ndarray, is_disputed: np.ndarray) -> bool:
    """Rows that share their inputs by chance split their number among the targets. Copied ones do not."""
    disputed, settled = sizes[is_disputed], sizes[~is_disputed]
    if not 2 * _LEAST_KINDS <= len(disputed) <= len(settled) or np.median(settled) < 3:
        return False
    return 0.8 < disputed.mean() / settled.mean() < 1.25 and np.median(disputed) >= 3


def _was_oversampled(sizes: np.ndarray, others: np.ndarray, is_disputed: np.ndarray) -> bool:
    """Where classes share their inputs, chance leaves the rarer one more rows seen just once, not fewer."""
    if not _LEAST_KINDS <= len(sizes) < len(others) or is_disputed.mean() < 0.1:
        return False
    own_share, other_share = ((counts == 1).sum() / counts.sum() for counts in (sizes, others))
    return (others == 1).sum() >= 2 * _LEAST_KINDS and own_share < other_share / 4
