"""The contrast between two conditions: their labels, less what blocks and slow trends explain of them.

By the Frisch-Waugh-Lovell theorem, regressing on it gives the conditions' difference, adjusted for both.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import linalg, sparse, special

# The chance that labels in random order are taken to come in runs, by each of two tests.
_RUNS_ALPHA = 0.01
_SLOW_DEGREE, _HIGHEST_DEGREE = 2, 8
# Trends are removed as long as that takes no more than this share of the contrast with them.
_COST_OF_TRENDS = 0.1


def group_sums(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The sum of each group's rows, for groups numbered from 0 without a gap."""
    if not groups.any():
        return values.sum(axis=0, keepdims=True, dtype=np.float64)
    return sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ values


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return (group_sums(values, groups).T / np.bincount(groups)).T


@dataclass(frozen=True, eq=False)
class Contrast:
    """`codes` (0 or 1) and `blocks` of the units that carry a label, by block and then in the order given.

    Drift can pass for an effect only if the labels come `in_runs`. Where the runs are short, slow `trends`
    are removed: orthonormal (units, trends) columns. Where they are long, a trend has much the shape of the
    labels and cannot be removed for free. That one is the `confound`, of length 1.
    """

    codes: np.ndarray
    blocks: np.ndarray
    trends: np.ndarray
    in_runs: bool = False
    confound: np.ndarray | None = None

    @classmethod
    def of(cls, codes: np.ndarray, blocks: np.ndarray) -> Contrast:
        plain = cls(codes, blocks, np.empty((len(codes), 0)))
        if not _come_in_runs(plain.weights):
            return plain
        positions = plain.adjusted(np.arange(len(codes), dtype=float))
        polynomials = plain.adjusted(legvander(positions / positions.max(), _HIGHEST_DEGREE)[:, 1:])
        for degree in range(_HIGHEST_DEGREE, _SLOW_DEGREE - 1, -1):
            trends = linalg.orth(polynomials[:, :degree])
            shared = trends @ (plain.weights @ trends)
            if shared @ shared <= _COST_OF_TRENDS * plain.weights @ plain.weights:
                return replace(plain, trends=trends, in_runs=True)
        return replace(plain, in_runs=True, confound=shared / np.linalg.norm(shared))

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def weights(self) -> np.ndarray:
        return self.adjusted(self.codes.astype(float))

    @cached_property
    def members(self) -> np.ndarray:
        """(units, 2): 1 in the column of each unit's condition."""
        return np.eye(2)[self.codes]

    @cached_property
    def freedom(self) -> np.ndarray:
        """Each unit's share of the residual degrees of freedom: 1 less its leverage."""
        of_nuisance = 1 / np.bincount(self.blocks)[self.blocks] + (self.trends**2).sum(axis=1)
        return 1 - of_nuisance - self.weights**2 / (self.weights @ self.weights)

    @property
    def effective_size(self) -> float:
        """How many equal units the contrast is worth (Kish's formula). A rare condition limits it."""
        return float((self.weights**2).sum() ** 2 / (self.weights**4).sum())

    @property
    def moments(self) -> np.ndarray:
        """When each unit was recorded, from 0 to 1, if a block that looks sorted was indeed sorted.

        Its two conditions then ran side by side, and share their course.
        """
        sizes, cells = np.bincount(self.blocks), 2 * self.blocks + self.codes
        if np.count_nonzero(np.diff(cells)) >= 2 * len(sizes):
            return (np.arange(len(self)) + 0.5) / len(self)
        _, firsts, counts = np.unique(cells, return_index=True, return_counts=True)
        within = (np.arange(len(self)) - firsts[cells] + 0.5) / counts[cells]
        return (np.cumsum(sizes)[self.blocks] - (1 - within) * sizes[self.blocks]) / len(self)

    def adjusted(self, values: np.ndarray) -> np.ndarray:
        """(units, ...) values less their block's mean and their trends."""
        means = group_means(values, self.blocks)
        centred = values - (means[self.blocks] if len(means) > 1 else means)
        return centred - self.trends @ (self.trends.T @ centred) if self.trends.size else centred

    def difference(self, values: np.ndarray) -> np.ndarray:
        """The second condition less the first, from (units, ...) values."""
        return self.weights @ values / (self.weights @ self.weights)

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """What neither blocks, trends nor conditions explain of (units, ...) values."""
        return self.adjusted(values) - np.multiply.outer(self.weights, self.difference(values))


def _come_in_runs(labels: np.ndarray) -> bool:
    """Whether centred labels change more slowly than in random order: from one to the next, or overall."""
    count, energy = len(labels), labels @ labels
    serial = (labels[1:] @ labels[:-1] / energy + 1 / count) * np.sqrt(count)
    slow = linalg.orth(legvander(np.linspace(-1, 1, count), 3))
    overall = count * ((labels @ slow) ** 2).sum() / energy
    is_sorted = np.count_nonzero(np.diff(labels > 0)) == 1
    return bool(is_sorted or min(special.ndtr(-serial), special.chdtrc(3, overall)) < _RUNS_ALPHA)
