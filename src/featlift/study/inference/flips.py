"""The contrasts that a cohort is scanned with: the real one, that with each fold hidden, and random flips.

Flipping the signs of residuals (the wild bootstrap; Wu 1986) leaves each unit its own noise. Shuffling
labels would not, and takes a difference in noise for a difference in means.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from featlift.study.design.cohort import FOLDS, Cohort
from featlift.study.design.contrast import Contrast, group_sums

OBSERVED, HIDDEN, FLIPPED = 0, slice(1, 1 + FOLDS), slice(1 + FOLDS, None)


@dataclass(frozen=True, eq=False)
class ContrastSets:
    """`weights` is (sets, units). The others are the squared parts of the flips along blocks and trends."""

    contrast: Contrast
    weights: np.ndarray
    along_blocks: np.ndarray
    along_trends: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, flips: int, seed: int) -> ContrastSets:
        contrast = cohort.contrast
        # Seeding by name keeps a subject's result the same whoever else is in the study.
        rng = np.random.default_rng([seed, zlib.crc32(str(cohort.name).encode(errors="replace"))])
        weights = np.empty((1 + FOLDS + flips, len(contrast)), np.float32)
        weights[OBSERVED], weights[HIDDEN] = contrast.weights, _with_folds_hidden(cohort)
        weights[FLIPPED] = random_signs(rng, flips, len(contrast)) * weights[OBSERVED]
        along_blocks = group_sums(weights[FLIPPED].T, contrast.blocks).T ** 2
        along_trends = ((weights[FLIPPED] @ contrast.trends) ** 2).sum(axis=1)
        return cls(contrast, weights, along_blocks, along_trends)

    def variance_shares(self, variances: np.ndarray) -> np.ndarray:
        """Each flip's variance as a share of the real contrast's, given the units' `variances`.

        Residuals have lost their parts along blocks and trends, which only the real contrast does not miss.
        """
        squares = self.contrast.weights**2
        lost_to_blocks = self.along_blocks @ (1 / np.bincount(self.contrast.blocks, 1 / variances))
        return 1 - lost_to_blocks / (squares @ variances) - self.along_trends / squares.sum()


def random_signs(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return 2 * rng.integers(2, size=shape, dtype=np.int8) - 1


def _with_folds_hidden(cohort: Cohort) -> np.ndarray:
    """(folds, units) labels that are 0 within the fold, and centred on the rest of each block."""
    codes, blocks = cohort.contrast.codes[:, None], cohort.contrast.blocks
    shown = cohort.folds[:, None] != np.arange(FOLDS)
    means = group_sums(codes * shown, blocks) / np.maximum(group_sums(shown, blocks), 1)
    return ((codes - means[blocks]) * shown).T
