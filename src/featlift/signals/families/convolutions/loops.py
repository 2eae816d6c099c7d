"""The compiled loops that slide and pool. `arrays.py` says the same in array operations."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from featlift.jit import compiled, inner
from featlift.signals.families.convolutions.banks import (
    DRAWN,
    GROUPS,
    INTERVALS,
    LEAST_RESPONSE,
    LOSSES,
    NEAR_TIE,
    PEAK,
    RIVALS,
    SHAPES,
    SHARE,
    SLOPE,
    STATISTICS,
    TAPS,
    VALUE,
    WINS,
)
from featlift.simd import (
    WIDEST,
    WIDTH,
    add_if_above,
    larger,
    load,
    load_repeated,
    repeated,
    root,
    smaller,
    store,
)

# The responses of this many positions stay in the first-level cache.
_POSITIONS = 32
# A position's responses, then the bounds that win and lose each group. Not a power of two, for the cache.
ROW = SHAPES + 2 * GROUPS
RESPONSES_SIZE = _POSITIONS * ROW
INTERVAL_SIZE = STATISTICS * SHAPES
POOLED_SIZE = len(INTERVALS) * INTERVAL_SIZE


@compiled
def running_sums(signals: np.ndarray, lengths: np.ndarray, sums: np.ndarray) -> None:
    """Fill the (n, channels, orders, time + 1) `sums`, from which any window's mean is one difference."""
    for row in range(len(signals)):
        for channel in range(signals.shape[1]):
            trace, out = signals[row, channel], sums[row, channel]
            total = out[VALUE, 0] = out[SLOPE, 0] = 0.0
            for time in range(lengths[row]):
                total += trace[time]
                out[VALUE, time + 1], out[SLOPE, time + 1] = total, np.float64(trace[time]) - trace[0]


@inner
def fill_level(
    sums: np.ndarray,
    length: int,
    mix: np.ndarray,
    order: int,
    scale: int,
    width: int,
    step: int,
    level: np.ndarray,
) -> int:
    """Return the number of positions. Half a shape beyond either end, the last window is held."""
    count, width = (length + step - 1) // step, width if width < length else length
    size, first = count + (TAPS - 1) * (scale // step), step // 2 - width // 2 - TAPS // 2 * scale
    # The places from `begin` up to `end` have their window inside the signal.
    begin, end = (step - 1 - first) // step, (length - width - first) // step + 1
    for place in range(size):
        level[place] = 0
    for channel in range(len(mix)):
        if mix[channel]:
            trace, factor = sums[channel, order], np.float64(mix[channel]) / width
            head, tail = factor * (trace[width] - trace[0]), factor * (trace[length] - trace[length - width])
            for place in range(begin):
                level[place] += np.float32(head)
            for place in range(begin, end):
                start = first + place * step
                level[np.uintp(place)] += np.float32(
                    factor * (trace[np.uintp(start + width)] - trace[np.uintp(start)])
                )
            for place in range(end, size):
                level[np.uintp(place)] += np.float32(tail)
    return count


@inner
def respond(
    level: np.ndarray, gap: int, filters: np.ndarray, first: int, count: int, responses: np.ndarray
) -> None:
    """A shape's response is an even part plus an odd part, and its mirror image's is their difference.

    `filters` holds the five even taps and the four odd ones. Two vectors of them at a time stay in
    registers and share each value that is loaded.
    """
    for a in range(0, DRAWN, 2 * WIDTH):
        b = a + WIDTH
        a0, a1, a2 = load(filters[0], a), load(filters[1], a), load(filters[2], a)
        a3, a4, a5 = load(filters[3], a), load(filters[4], a), load(filters[5], a)
        a6, a7, a8 = load(filters[6], a), load(filters[7], a), load(filters[8], a)
        b0, b1, b2 = load(filters[0], b), load(filters[1], b), load(filters[2], b)
        b3, b4, b5 = load(filters[3], b), load(filters[4], b), load(filters[5], b)
        b6, b7, b8 = load(filters[6], b), load(filters[7], b), load(filters[8], b)
        for place in range(count):
            at, row = first + place, place * ROW
            x0, x8 = load_repeated(level, at), load_repeated(level, at + 8 * gap)
            x1, x7 = load_repeated(level, at + gap), load_repeated(level, at + 7 * gap)
            x2, x6 = load_repeated(level, at + 2 * gap), load_repeated(level, at + 6 * gap)
            x3, x5 = load_repeated(level, at + 3 * gap), load_repeated(level, at + 5 * gap)
            e0, e1, e2, e3, e4 = x0 + x8, x1 + x7, x2 + x6, x3 + x5, load_repeated(level, at + 4 * gap)
            o5, o6, o7, o8 = x5 - x3, x6 - x2, x7 - x1, x8 - x0
            even, odd = a0 * e0 + a1 * e1 + a2 * e2 + a3 * e3 + a4 * e4, a5 * o5 + a6 * o6 + a7 * o7 + a8 * o8
            store(responses, row + a, even + odd)
            store(responses, row + a + DRAWN, even - odd)
            even, odd = b0 * e0 + b1 * e1 + b2 * e2 + b3 * e3 + b4 * e4, b5 * o5 + b6 * o6 + b7 * o7 + b8 * o8
            store(responses, row + b, even + odd)
            store(responses, row + b + DRAWN, even - odd)


@register_jitable
def _load_totals(totals: np.ndarray, at: int) -> tuple[Any, ...]:
    return (
        load(totals, at),
        load(totals, at + SHAPES),
        load(totals, at + 2 * SHAPES),
        load(totals, at + 3 * SHAPES),
    )


@register_jitable
def _counted(totals: tuple[Any, ...], response: Any, threshold: Any, high: Any, low: Any) -> tuple[Any, ...]:
    """The share, peak, wins and losses after one more response."""
    one = repeated(np.float32(1))
    return (
        add_if_above(totals[SHARE], one, response, threshold),
        larger(totals[PEAK], response),
        add_if_above(totals[WINS], response, response, high),
        add_if_above(totals[LOSSES], one, low, response),
    )


@inner
def mark_bounds(responses: np.ndarray, count: int) -> None:
    """End each position's row with what a response must pass to win its group, and to lose it."""
    near, least = repeated(np.float32(NEAR_TIE)), np.float32(LEAST_RESPONSE)
    for row in range(0, count * ROW, ROW):
        for group in range(row, row + GROUPS, WIDTH):
            high = low = load(responses, group)
            for rival in range(1, RIVALS):
                response = load(responses, group + rival * GROUPS)
                high, low = larger(high, response), smaller(low, response)
            store(responses, group + SHAPES, larger(high * near, repeated(least)))
            store(responses, group + SHAPES + GROUPS, smaller(low * near, repeated(-least)))


@inner
def _accumulate(
    responses: np.ndarray, count: int, thresholds: np.ndarray, totals: np.ndarray, at: int
) -> None:
    """Add `count` positions to the statistics that start at `totals[at]`."""
    mark_bounds(responses, count)
    # Two vectors at a time, since each sum must wait for its last addition.
    for a in range(0, DRAWN, WIDTH):
        b, bounds = a + DRAWN, SHAPES + a % GROUPS
        left, right = _load_totals(totals, at + a), _load_totals(totals, at + b)
        left_threshold, right_threshold = load(thresholds, a), load(thresholds, b)
        for row in range(0, count * ROW, ROW):
            high, low = load(responses, row + bounds), load(responses, row + bounds + GROUPS)
            left = _counted(left, load(responses, row + a), left_threshold, high, low)
            right = _counted(right, load(responses, row + b), right_threshold, high, low)
        for statistic in range(STATISTICS):
            store(totals, at + a + statistic * SHAPES, left[statistic])
            store(totals, at + b + statistic * SHAPES, right[statistic])


@inner
def pool_level(
    level: np.ndarray,
    count: int,
    gap: int,
    filters: np.ndarray,
    thresholds: np.ndarray,
    responses: np.ndarray,
    pooled: np.ndarray,
) -> None:
    """Fill the flat (INTERVALS, STATISTICS, SHAPES) `pooled`. Interval i is made of 2i + 1 and 2i + 2."""
    for quarter in range(4):
        at, first, stop = (3 + quarter) * INTERVAL_SIZE, quarter * count // 4, (quarter + 1) * count // 4
        stop += stop == first
        for place in range(0, INTERVAL_SIZE, WIDTH):
            store(pooled, at + place, repeated(np.float32(-np.inf if place // SHAPES == PEAK else 0)))
        for start in range(first, stop, _POSITIONS):
            size = _POSITIONS if start + _POSITIONS < stop else stop - start
            respond(level, gap, filters, start, size, responses)
            _accumulate(responses, size, thresholds, pooled, at)
        each = repeated(np.float32(1 / (stop - first)))
        for place in range(0, INTERVAL_SIZE, WIDTH):
            if place // SHAPES != PEAK:
                store(pooled, at + place, load(pooled, at + place) * each)
    half = repeated(np.float32(0.5))
    for at in range(2 * INTERVAL_SIZE, -1, -INTERVAL_SIZE):
        for place in range(0, INTERVAL_SIZE, WIDTH):
            early = load(pooled, 2 * at + INTERVAL_SIZE + place)
            late = load(pooled, 2 * (at + INTERVAL_SIZE) + place)
            store(
                pooled, at + place, larger(early, late) if place // SHAPES == PEAK else (early + late) * half
            )
    for at in range(0, len(pooled), INTERVAL_SIZE):
        for place in range(at + WINS * SHAPES, at + INTERVAL_SIZE, WIDTH):
            store(pooled, place, root(load(pooled, place)))


@compiled
def pool(
    sums: np.ndarray,
    lengths: np.ndarray,
    mixes: np.ndarray,
    geometry: np.ndarray,
    filters: np.ndarray,
    thresholds: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` with the features or, given (outputs, features) weights, add the scores to it.

    `geometry` holds each bank's order, scale, width and step. Banks are the outer loop, so that
    one bank's weights stay in the cache. `scratch` has `scratch_size` entries.
    """
    responses, pooled = scratch[:RESPONSES_SIZE], scratch[RESPONSES_SIZE : RESPONSES_SIZE + POOLED_SIZE]
    level, stride = scratch[RESPONSES_SIZE + POOLED_SIZE :], len(mixes) * INTERVAL_SIZE
    for bank in range(len(mixes)):
        order, scale = geometry[bank, 0], geometry[bank, 1]
        width, step = geometry[bank, 2], geometry[bank, 3]
        for row in range(len(sums)):
            count = fill_level(sums[row], lengths[row], mixes[bank], order, scale, width, step, level)
            pool_level(level, count, scale // step, filters[bank], thresholds[bank], responses, pooled)
            if not len(weights):
                for interval in range(7):
                    at = row * out.shape[1] + interval * stride + bank * INTERVAL_SIZE
                    for place in range(0, INTERVAL_SIZE, WIDTH):
                        store(out, at + place, load(pooled, interval * INTERVAL_SIZE + place))
            for output in range(len(weights)):
                at = output * weights.shape[1] + bank * INTERVAL_SIZE
                total = load(out, (row * len(weights) + output) * WIDEST)
                for place in range(0, INTERVAL_SIZE, WIDTH):
                    part = load(pooled, place) * load(weights, at + place)
                    for interval in range(1, 7):
                        feature = load(pooled, interval * INTERVAL_SIZE + place)
                        part = part + feature * load(weights, at + interval * stride + place)
                    total = total + part
                store(out, (row * len(weights) + output) * WIDEST, total)


def scratch_size(length: int) -> int:
    return RESPONSES_SIZE + POOLED_SIZE + length + TAPS * 4
