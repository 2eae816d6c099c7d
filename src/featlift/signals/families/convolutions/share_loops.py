"""The compiled loops that share a bank's score among its positions.

A share of time is a sum over positions, and so is a root less its mean u, since sqrt(m) - u is
(m - u^2) / (sqrt(m) + u). A peak belongs to the first position that reaches it.
"""

from typing import Any

import numpy as np

from featlift.jit import compiled, inner
from featlift.signals.families.convolutions.banks import (
    GROUPS,
    INTERVALS,
    LOSSES,
    PEAK,
    SHAPES,
    SHARE,
    STATISTICS,
    WINS,
)
from featlift.signals.families.convolutions.loops import (
    POOLED_SIZE,
    RESPONSES_SIZE,
    ROW,
    fill_level,
    mark_bounds,
    pool_level,
    respond,
)
from featlift.simd import WIDTH, add_if_above, larger, load, repeated, store

_INTERVALS = len(INTERVALS)
# Peaks are no events, so their row of the gains is free to hold what each shape's usual events are worth.
_USUAL = PEAK


@inner
def _fill_gains(
    pooled: np.ndarray, means: np.ndarray, weights: np.ndarray, quarter: int, gains: np.ndarray
) -> float:
    """What one event is worth, were it the quarter's only position. Returns the worth of the usual ones."""
    for statistic in range(STATISTICS):
        for shape in range(SHAPES):
            gains[statistic, shape] = 0
    for interval, quarters in ((0, 4), (1 + quarter // 2, 2), (3 + quarter, 1)):
        part, usual, own = np.float32(1 / quarters), means[interval], weights[interval]
        for shape in range(SHAPES):
            gains[SHARE, shape] += part * own[SHARE, shape]
            gains[_USUAL, shape] += part * own[SHARE, shape] * usual[SHARE, shape]
        for statistic in (WINS, LOSSES):
            for shape in range(SHAPES):
                mean = usual[statistic, shape]
                roots = pooled[interval, statistic, shape] + mean + np.float32(1e-12)
                gain = part * own[statistic, shape] / roots
                gains[statistic, shape] += gain
                gains[_USUAL, shape] += gain * mean * mean
    total = 0.0
    for shape in range(SHAPES):
        total += gains[_USUAL, shape]
    return total


@inner
def _worth(
    responses: np.ndarray, row: int, thresholds: np.ndarray, gains: np.ndarray, lanes: np.ndarray
) -> float:
    """Of the events at the position whose responses start at `row`."""
    shares = wins = losses = repeated(np.float32(0))
    for at in range(0, SHAPES, WIDTH):
        response, bounds = load(responses, row + at), row + SHAPES + at % GROUPS
        high, low = load(responses, bounds), load(responses, bounds + GROUPS)
        shares = add_if_above(shares, load(gains, SHARE * SHAPES + at), response, load(thresholds, at))
        wins = add_if_above(wins, load(gains, WINS * SHAPES + at) * response, response, high)
        losses = add_if_above(losses, load(gains, LOSSES * SHAPES + at), low, response)
    store(lanes, 0, shares + wins + losses)
    total = 0.0
    for lane in range(WIDTH):
        total += lanes[lane]
    return total


@inner
def _find_peaks(responses: np.ndarray, first: int, stop: int, peaks: np.ndarray, places: np.ndarray) -> None:
    """Count each shape's way from `first` to its peak."""
    for at in range(0, SHAPES, WIDTH):
        best, place, peak = repeated(np.float32(-np.inf)), repeated(np.float32(first)), load(peaks, at)
        for position in range(first, stop - 1):
            best = larger(best, load(responses, position * ROW + at))
            place = add_if_above(place, repeated(np.float32(1)), peak, best)
        store(places, at, place)


@inner
def _add_peaks(
    pooled: np.ndarray, means: np.ndarray, weights: np.ndarray, places: np.ndarray, shares: np.ndarray
) -> None:
    """`places` has those of the quarters. Interval i is made of 2i + 1 and 2i + 2."""
    for interval in range(_INTERVALS - 1, -1, -1):
        for shape in range(SHAPES):
            peak, early = pooled[interval, PEAK, shape], 2 * interval + 1
            if early < _INTERVALS:
                places[interval, shape] = places[early + (pooled[early, PEAK, shape] < peak), shape]
            place, excess = np.uintp(places[interval, shape]), peak - means[interval, PEAK, shape]
            for output in range(len(weights)):
                shares[output, place] += excess * weights[output, interval, PEAK, shape]


@compiled
def share_out(
    sums: np.ndarray,
    mix: np.ndarray,
    geometry: np.ndarray,
    filters: np.ndarray,
    thresholds: np.ndarray,
    means: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
    responses: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Add to the (n, outputs, positions) `shares` of one bank, for signals of one length.

    `means` is (intervals, statistics, shapes), and `weights` has the outputs before those. The responses have
    the very bits that `pool` sees, so each falls on the same side of its threshold.
    """
    order, scale, width, step = geometry[0], geometry[1], geometry[2], geometry[3]
    flat = scratch[RESPONSES_SIZE : RESPONSES_SIZE + POOLED_SIZE]
    level = scratch[RESPONSES_SIZE + POOLED_SIZE :]
    pooled, places = flat.reshape(means.shape), np.empty((_INTERVALS, SHAPES), np.float32)
    gains, lanes = np.empty((STATISTICS, SHAPES), np.float32), scratch[:WIDTH]
    start: Any = np.int64(0)  # A literal would have `respond` compiled twice.
    for row in range(len(sums)):
        count = fill_level(sums[row], sums.shape[3] - 1, mix, order, scale, width, step, level)
        pool_level(level, count, scale // step, filters, thresholds, responses, flat)
        respond(level, scale // step, filters, start, count, responses)
        mark_bounds(responses, count)
        for quarter in range(4):
            first = quarter * count // 4
            stop = max(first + 1, (quarter + 1) * count // 4)
            _find_peaks(responses, first, stop, pooled[3 + quarter, PEAK], places[3 + quarter])
            for output in range(len(weights)):
                usual = _fill_gains(pooled, means, weights[output], quarter, gains)
                for position in range(first, stop):
                    worth = _worth(responses, position * ROW, thresholds, gains, lanes)
                    shares[row, output, position] += (worth - usual) / (stop - first)
        _add_peaks(pooled, means, weights, places, shares[row])
