"""Prediction intervals from held-out residuals: normalised conformal prediction (Papadopoulos et al. 2008).

A residual is divided by the spread that is expected for its row. The quantiles of what is left are kept for a
few ranges of the prediction (a Mondrian taxonomy, Vovk et al. 2005), as low outcomes are skewed otherwise
than high ones.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.errors import require
from featlift.model.block import Block, summed_scores

# The most that the inputs may multiply or divide a spread by, as a logarithm.
_LARGEST_FACTOR = 3.0


@dataclass(frozen=True, eq=False)
class Intervals:
    """All is interpolated between `knots`, which are predictions.

    Attributes
    ----------
    knots, spreads : ndarray of shape (knots,)
        The mean size of a residual at each prediction. It goes on growing past the last.
    blocks, bias
        Their score is the log of a further factor, for rows that are noisier than their prediction says.
    centres : ndarray of shape (ranges,)
        The middle prediction of each range.
    shares : ndarray of shape (levels,)
    quantiles : ndarray of shape (ranges, levels)
        The residuals, in spreads, that these shares of the rows lie below.
    """

    knots: np.ndarray
    spreads: np.ndarray
    blocks: tuple[Block, ...]
    bias: np.ndarray
    centres: np.ndarray
    shares: np.ndarray
    quantiles: np.ndarray

    def bounds(self, inputs: np.ndarray, predictions: np.ndarray, level: float) -> np.ndarray:
        """(rows, 2), for encoded rows. Each end leaves out half of what the level does."""
        ends = [
            np.interp(predictions, self.centres, self._quantile(share))
            for share in (0.5 - level / 2, 0.5 + level / 2)
        ]
        log_factors = summed_scores(self.blocks, self.bias, inputs)[:, 0]
        spreads = spread_at(predictions, log_factors, self.knots, self.spreads)
        return predictions[:, None] + spreads[:, None] * np.column_stack(ends)

    def _quantile(self, share: float) -> np.ndarray:
        """For each range.

        Past the last share that the rows could show, the tail is taken to be exponential.
        """
        known = np.array([np.interp(share, self.shares, row) for row in self.quantiles])
        medians = self.quantiles[:, len(self.shares) // 2]
        stretch = max(1.0, np.log(2 * min(share, 1 - share)) / np.log(2 * self.shares[0]))
        return medians + (known - medians) * stretch

    def check(self, encoder: Any) -> None:
        is_valid = self.knots.shape == self.spreads.shape == (self.knots.size,) and self.bias.shape == (1,)
        is_valid &= (
            self.quantiles.shape == (*self.centres.shape, *self.shares.shape) and self.quantiles.ndim == 2
        )
        require(is_valid and self.knots.size and self.quantiles.size, "its intervals are not valid")
        for block in self.blocks:
            require(block.weights.shape[1:] == (1,), "its intervals are not valid")
            block.check(encoder)


def spread_at(
    predictions: np.ndarray, log_factors: Any, knots: np.ndarray, spreads: np.ndarray
) -> np.ndarray:
    """The size of residual that is expected."""
    growth = max(0.0, (spreads[-1] - spreads[0]) / (knots[-1] - knots[0])) if knots[-1] > knots[0] else 0.0
    plain = np.interp(predictions, knots, spreads) + growth * np.maximum(predictions - knots[-1], 0)
    return plain * np.exp(np.clip(log_factors, -_LARGEST_FACTOR, _LARGEST_FACTOR))
