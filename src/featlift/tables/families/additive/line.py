"""A table's numbers as they are, with indicators of categories and gaps: the features of a straight line."""

from dataclasses import replace

import numpy as np

from featlift.errors import require
from featlift.parallel import slices, thread_map
from featlift.tables.families.additive.block import LINE, AdditiveBlock
from featlift.tables.families.space import GAP

_CELLS_PER_TASK = 2**16


def row_blocks(rows: int, columns: int) -> list[slice]:
    return slices(rows, max(min(columns, 1024), _CELLS_PER_TASK // max(columns, 1)))


def line_features(
    inputs: np.ndarray, levels: np.ndarray, row_weights: np.ndarray, most_indicators: int
) -> AdditiveBlock:
    """The features of encoded rows, not yet weighted. Categories come commonest first."""
    is_gap, kinds = np.isnan(inputs), np.array([GAP, LINE, *range(most_indicators)], np.int64)
    wanted = (kinds >= 0) & (kinds < levels[:, None] - 1)
    wanted[:, 0], wanted[:, 1] = is_gap.any(axis=0), levels == 0
    columns, places = np.nonzero(wanted)
    zeros, fills = np.zeros((2, len(columns)))
    for place in np.flatnonzero((kinds[places] == LINE) & wanted[columns, 0]):
        is_present = ~is_gap[:, columns[place]]
        fills[place] = np.average(inputs[is_present, columns[place]], weights=row_weights[is_present])
    block = AdditiveBlock(
        np.empty((len(columns), 0)), columns.astype(np.int64), kinds[places], zeros, zeros + 1, fills, zeros
    )
    return _with_moments(block, inputs, row_weights / row_weights.sum())


def standard_scales(block: AdditiveBlock) -> np.ndarray:
    """What standardises the numbers, and leaves the indicators alone. A constant counts for nothing."""
    return (block.spreads > 0) / np.where((block.codes == LINE) & (block.spreads > 0), block.spreads, 1)


def _with_moments(block: AdditiveBlock, inputs: np.ndarray, shares: np.ndarray) -> AdditiveBlock:
    """Sums about the first row stay exact for a constant column, and precise for one far from zero."""
    origin = block.features(inputs[:1])[0]

    def sums(rows: slice) -> np.ndarray:
        moved = block.features(inputs[rows]) - origin
        with np.errstate(over="ignore"):
            return np.array([shares[rows] @ moved, shares[rows] @ np.square(moved, out=moved)])

    first, second = np.sum(thread_map(sums, row_blocks(len(inputs), len(origin))), axis=0)
    require(np.isfinite(second).all(), "A column holds numbers over 1e150. Give it a larger unit.")
    return replace(block, fills=origin + first, spreads=np.sqrt(np.maximum(second - first**2, 0)))
