"""Where a curve may bend: knots that follow both the ranks of a column and its values."""

import numpy as np

from featlift.tables.rounding import roundest_of
from featlift.tables.schema.columns import Column
from featlift.training.outliers import bulk_range

MOST_KNOTS = 32
# Of the way along a column, this part goes by value, so that a long tail gets knots too.
_VALUE_SHARE = 0.25
_LONGEST_RUN = 1 / 8
_WILD_GAP = 10.0
# Of the way to the next knot.
_ROUNDING = 0.15
_SHOWN_BEYOND = 0.05


def find_knots(column: Column, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Knots for a sorted column, and their places from 0 to 1, on which a curve is expected to be smooth.

    Wild values lie beyond the knots.
    """
    present = ordered[~np.isnan(ordered)]
    values, counts = np.unique(present.clip(*bulk_range(present, _WILD_GAP)), return_counts=True)
    if len(values) < 2:
        return values, np.zeros(1)
    runs = np.minimum(counts, max(1, _LONGEST_RUN * len(present)))
    places = (1 - _VALUE_SHARE) * _spread(np.cumsum(runs) - runs / 2) + _VALUE_SHARE * _spread(values)
    kept = evenly(places, MOST_KNOTS)
    return np.where(counts[kept] > 1, values[kept], rounded(column, values[kept])), places[kept]


def evenly(places: np.ndarray, count: int) -> np.ndarray:
    """The indices of up to `count` of the rising places, as evenly spaced as can be, with both ends."""
    indices = np.arange(len(places))
    if len(places) <= count:
        return indices
    return np.unique(np.interp(np.linspace(0, 1, count), places, indices).round().astype(np.intp))


def _spread(values: np.ndarray) -> np.ndarray:
    return (values / 2 - values[0] / 2) / (values[-1] / 2 - values[0] / 2)


def rounded(column: Column, knots: np.ndarray) -> np.ndarray:
    """With the few digits that keep them well apart. The ends move outwards."""
    gaps = np.diff(knots) * _ROUNDING
    slack = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    lows, highs = knots - slack, knots + slack
    highs[0], lows[-1] = np.nextafter(knots[0], np.inf), knots[-1]
    short = roundest_of(column, lows, highs)
    return short if (np.diff(short) > 0).all() else knots


def knots_beyond(column: Column, first: float, last: float) -> tuple[float, float]:
    """A little below the first knot and above the last, to show where a line goes."""
    reach = _SHOWN_BEYOND * (last - first)
    short = rounded(column, np.array([first - reach, first, last, last + reach]))
    return float(short[0]), float(short[-1])


def needed_knots(
    knots: np.ndarray, values: np.ndarray, tolerances: np.ndarray, is_kept: np.ndarray
) -> np.ndarray:
    """Which are needed to draw (knots, any) values within their tolerances, as by Douglas and Peucker."""
    is_kept, indices = is_kept.copy(), np.arange(len(knots))
    is_kept[[0, -1]] = True
    while True:
        kept = np.flatnonzero(is_kept)
        stretch = np.minimum(np.searchsorted(kept, indices, side="right"), len(kept) - 1)
        low, high = kept[stretch - 1], kept[stretch]
        part = ((knots - knots[low]) / (knots[high] - knots[low]))[:, None]
        errors = (abs(values[low] * (1 - part) + values[high] * part - values) / tolerances).max(axis=1)
        is_worst = errors == np.maximum.reduceat(errors, kept[:-1])[stretch - 1]
        is_added = is_worst & (errors > 1) & ~is_kept
        if not is_added.any():
            return is_kept
        is_kept |= is_added
