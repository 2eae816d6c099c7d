"""The best condition on every column to multiply a rule by, from histograms of the residuals."""

from typing import NamedTuple

import numpy as np

from featlift.jit import compiled, inner
from featlift.simd import LANES, add_lanes, f32, i64, u64

BINS = 62
_COUNT, _RESIDUALS = 1, 2
_MOST_LISTED = 4
_WORTH_LISTING = 1.15


class Bins(NamedTuple):
    """`codes` is (lines, rows), and line i has `counts[i]` bins and the shapes from `starts[i]` on.

    `cuts` and the bins' `centres` are (lines, BINS), on a scale from 0 to 1. A line with no shapes
    holds categories. A line with a sign may only raise the score, or only lower it.
    """

    codes: np.ndarray
    counts: np.ndarray
    cuts: np.ndarray
    centres: np.ndarray
    starts: np.ndarray
    shapes: np.ndarray
    signs: np.ndarray


class Hurdles(NamedTuple):
    """The penalty on a squared weight, the price of a nat of luck, and the fewest rows on either side."""

    penalty: np.float32
    luck: np.float32
    least_rows: np.float32


def scan_lanes(residuals: np.ndarray, curvatures: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
    """(rows, a multiple of LANES): a curvature that all outputs share, a count of rows, and the residuals."""
    lanes = np.zeros((len(residuals), ((residuals.shape[1] + 1) // LANES + 1) * LANES), f32)
    lanes[:, 0], lanes[:, _COUNT] = curvatures.mean(axis=1), is_counted
    lanes[:, _RESIDUALS : _RESIDUALS + residuals.shape[1]] = residuals
    return lanes


@compiled
def scan(
    parents: np.ndarray, lanes: np.ndarray, bins: Bins, lines: np.ndarray, hurdles: Hurdles
) -> tuple[np.ndarray, np.ndarray]:
    """(parents, lines) gains and picks. A gain is that of parent times condition, beside the parent alone."""
    gains, picks = np.zeros((len(parents), len(lines))), np.zeros((len(parents), len(lines)), np.int64)
    width, groups = lanes.shape[1], lanes.shape[1] // LANES
    rows, scaled, histogram = np.empty(len(lanes), u64), np.empty_like(lanes), np.empty((BINS, width), f32)
    source, target = scaled.reshape(-1, LANES), histogram.reshape(-1, LANES)
    sums, squares = np.zeros((2, BINS + 1, width), f32), np.zeros(BINS + 1, f32)
    for parent in range(len(parents)):
        count = 0
        for row in range(len(lanes)):
            rows[count] = row
            count += parents[parent, row] > 0
        for place in range(count):
            degree = parents[parent, rows[place]]
            for lane in range(width):
                scaled[place, lane] = degree * lanes[rows[place], lane]
            scaled[place, 0] *= degree
        for slot, line in enumerate(lines):
            for cell in range(bins.counts[line] * groups):
                for lane in range(LANES):
                    target[cell, lane] = 0
            codes = bins.codes[line]
            for group in range(groups):
                for place in range(count):
                    cell = i64(codes[rows[place]]) * groups + group
                    add_lanes(target, cell, source, place * groups + group)
            _accumulate(histogram, bins.centres[line], bins.counts[line], sums, squares)
            if bins.starts[line] == bins.starts[line + 1]:
                found = _best_categories(histogram, sums, bins.counts[line], hurdles)
            else:
                found = _best_shape(sums, squares, bins, line, hurdles)
            gains[parent, slot], picks[parent, slot] = found
    return gains, picks


@compiled
def _accumulate(
    histogram: np.ndarray, centres: np.ndarray, count: int, sums: np.ndarray, squares: np.ndarray
) -> None:
    """Running sums of the lanes, of x times them, and of x squared times the curvature."""
    for code in range(count):
        for lane in range(histogram.shape[1]):
            sums[0, code + 1, lane] = sums[0, code, lane] + histogram[code, lane]
            sums[1, code + 1, lane] = sums[1, code, lane] + f32(centres[code]) * histogram[code, lane]
        squares[code + 1] = squares[code] + f32(centres[code] ** 2) * histogram[code, 0]


@inner
def _best_shape(
    sums: np.ndarray, squares: np.ndarray, bins: Bins, line: int, hurdles: Hurdles
) -> tuple[np.float32, int]:
    """The squared sum of residuals times the centred shape, over that shape's summed square."""
    end, best, pick = u64(bins.counts[line]), f32(0), 0
    whole = sums[0, end, 0] + f32(1e-12)
    for shape in range(bins.starts[line], bins.starts[line + 1]):
        low, high = u64(bins.shapes[shape, 0] + 1), u64(bins.shapes[shape, 1] + 1)
        if min(sums[0, high, _COUNT], sums[0, end, _COUNT] - sums[0, low, _COUNT]) < hurdles.least_rows:
            continue
        foot, top = f32(bins.cuts[line, low - u64(1)]), f32(bins.cuts[line, high - u64(1)])
        slope = f32(1) / (top - foot) if top > foot + f32(1e-3) else f32(0)
        above, inside = whole - sums[0, high, 0], sums[0, high, 0] - sums[0, low, 0]
        moment = sums[1, high, 0] - sums[1, low, 0]
        first = above + slope * (moment - foot * inside)
        second = above + slope * slope * (
            squares[high] - squares[low] - foot * (f32(2) * moment - foot * inside)
        )
        rest, size, pull = f32(1) - first / whole, f32(0), f32(0)
        for lane in range(sums.shape[2]):
            part = (
                sums[1, high, lane] - sums[1, low, lane] - foot * (sums[0, high, lane] - sums[0, low, lane])
            )
            centred = (rest * sums[0, end, lane] - sums[0, high, lane] + slope * part) * f32(
                lane >= _RESIDUALS
            )
            size, pull = size + centred**2, pull + centred
        gain = size / (max(second - first * first / whole, f32(1e-4) * whole) + hurdles.penalty)
        if gain > best and pull * bins.signs[line] >= 0:
            best, pick = gain, shape - bins.starts[line]
    return best / 2, pick


@inner
def _best_categories(
    histogram: np.ndarray, sums: np.ndarray, count: int, hurdles: Hurdles
) -> tuple[np.float32, int]:
    """Add the best category while that raises the gain by enough. The last bin is never listed."""
    whole, best, listed = sums[0, count, 0] + f32(1e-12), f32(0), 0
    held = histogram[count - 1]
    for lane in range(len(held)):
        held[lane] = 0
    found, found_set, least = f32(0), 0, hurdles.least_rows
    for done in range(min(_MOST_LISTED, count - 1)):
        luck = hurdles.luck * f32(np.log((count - 1 - done) / (done + 1)))
        needed, added = max(best * f32(_WORTH_LISTING), best + f32(2) * luck * f32(done > 0)), -1
        for code in range(count - 1):
            share, size = (held[0] + histogram[code, 0]) / whole, f32(0)
            for lane in range(_RESIDUALS, len(held)):
                size += (held[lane] + histogram[code, lane] - share * sums[0, count, lane]) ** 2
            gain = size / (max(share * (1 - share), f32(1e-4)) * whole + hurdles.penalty)
            if gain > needed and not listed >> code & 1:
                needed, added = gain, code
        if added < 0:
            break
        best, listed = needed, listed | 1 << added
        for lane in range(len(held)):
            held[lane] += histogram[added, lane]
        if least <= held[_COUNT] <= sums[0, count, _COUNT] - least:
            found, found_set = best, listed
    return found / 2, found_set
