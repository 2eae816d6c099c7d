"""Grow one tree on binned columns, for all classes at once.

Each row brings `LANES` numbers: up to six gradients, its curvature and a count. One vector
addition puts them in a histogram, so a tree for many classes costs about what one for two does.

A tree is three arrays over its nodes, breadth first. A row at node i moves to `children[i] + 1` if its
bin in `columns[i]` is set in the bits of `masks[i]`, and else to `children[i]`. A leaf is its own child.
"""

from typing import Any, NamedTuple

import numpy as np

from featlift.jit import compiled, inner
from featlift.simd import LANES, add_lanes, drain_lanes, f32, i64, lowest_bit, u64
from featlift.tables.families.trees.trees import goes_right

CURVATURE, COUNT = LANES - 2, LANES - 1
MIN_LEAF_ROWS = 3


class Binned(NamedTuple):
    """The training table as trees see it. `order` lists the columns that may be split.

    `signs` are their monotonic constraints.
    """

    codes: np.ndarray
    bin_counts: np.ndarray
    is_category: np.ndarray
    order: np.ndarray
    signs: np.ndarray


class Growth(NamedTuple):
    """How trees grow. A split tries `columns` random columns, at about `cuts` thresholds each."""

    depth: int
    columns: int
    cuts: int
    cuts_per_row: float
    penalty: float
    rate: float


@compiled
def draw(state: np.ndarray, below: Any) -> Any:
    """A random number in range(below), from a 64-bit linear congruential `state` of one element."""
    state[0] = state[0] * u64(6364136223846793005) + u64(1442695040888963407)
    return np.int64(((state[0] >> u64(32)) * u64(below)) >> u64(32))


@inner
def grow_tree(
    binned: Binned,
    lanes: np.ndarray,
    n_gradients: int,
    rows: np.ndarray,
    growth: Growth,
    state: np.ndarray,
    columns: np.ndarray,
    masks: np.ndarray,
    children: np.ndarray,
    spans: np.ndarray,
) -> int:
    """Fill the tree's zeroed arrays and return its size.

    `rows` is reordered so that `spans[i]` holds node i's (start, stop, depth) in it.
    """
    codes, deck = binned.codes, binned.order.copy()
    # Off a power of two, or the same bin of every column would compete for one place in the cache.
    stride = masks.shape[1] * 64 + 6
    histograms, sums = np.zeros((growth.columns * stride, LANES), f32), np.zeros((stride, LANES), f32)
    filled, keys = np.empty(stride, np.int64), np.empty(stride, f32)
    seen, spare = np.zeros(masks.shape[1], u64), np.empty(len(rows), rows.dtype)
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, len(rows), 0
    node, size = -1, 1
    while node + 1 < size:
        node += 1
        start, stop, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        children[node] = node
        if depth == growth.depth or stop - start < 2 * MIN_LEAF_ROWS or size + 2 > len(children):
            continue
        for slot in range(growth.columns):
            other = slot + draw(state, len(deck) - slot)
            deck[slot], deck[other] = deck[other], deck[slot]
        # Three columns a pass, held in registers, take half the time of a loop over all.
        for slot in range(0, growth.columns, 3):
            left, first = growth.columns - slot, slot * stride
            a, b, c = u64(deck[slot]), u64(deck[slot + (left > 1)]), u64(deck[slot + 2 * (left > 2)])
            for place in range(start, stop):
                row = u64(rows[u64(place)])
                bin_a, bin_b, bin_c = i64(codes[row, a]), i64(codes[row, b]), i64(codes[row, c])
                add_lanes(histograms, first + bin_a, lanes, row)
                if left > 1:
                    add_lanes(histograms, first + stride + bin_b, lanes, row)
                if left > 2:
                    add_lanes(histograms, first + 2 * stride + bin_c, lanes, row)
        best = 0.0
        for slot in range(growth.columns):
            column, first = deck[slot], slot * stride
            used: Any = np.int64(0)  # A literal would have each callee compiled twice.
            if 2 * (stop - start) < binned.bin_counts[column]:  # Visit only the few filled bins.
                for place in range(start, stop):
                    code = u64(codes[u64(rows[u64(place)]), u64(column)])
                    seen[code >> u64(6)] |= u64(1) << (code & u64(63))
                for word in range(len(seen)):
                    while seen[word]:
                        filled[u64(used)] = 64 * word + lowest_bit(seen[word])
                        seen[word] &= seen[word] - u64(1)
                        used += 1
            else:
                for number in range(binned.bin_counts[column]):
                    filled[u64(used)] = number
                    used += histograms[u64(first + number), COUNT] > 0
            is_category = binned.is_category[column]
            if is_category and used > 2:
                _sort_categories(
                    histograms, first, filled, used, keys, draw(state, n_gradients), growth.penalty
                )
            has_gaps = not is_category and filled[0] == 0
            drain_lanes(sums, 1, histograms, first, filled, used)
            gain, cut, gaps_left = _best_cut(
                sums, used, has_gaps, binned.signs[column], n_gradients, growth, state
            )
            if gain > best:
                best, columns[node] = gain, column
                _write_mask(masks[node], filled, cut, used, is_category, gaps_left)
        if best > 0:
            middle = _partition(codes, columns[node], masks, node, rows, start, stop, spare)
            children[node] = size
            spans[size, 0], spans[size, 1], spans[size, 2] = start, middle, depth + 1
            spans[size + 1, 0], spans[size + 1, 1], spans[size + 1, 2] = middle, stop, depth + 1
            size += 2
    return size


@inner
def _sort_categories(
    histograms: np.ndarray,
    first: int,
    filled: np.ndarray,
    used: int,
    keys: np.ndarray,
    lane: int,
    penalty: float,
) -> None:
    """Insertion sort of the filled bins, by each one's shrunk step in one lane."""
    for place in range(used):
        code = filled[place]
        key = histograms[first + code, lane] / (histograms[first + code, CURVATURE] + penalty)
        while place and keys[place - 1] > key:
            keys[place], filled[place] = keys[place - 1], filled[place - 1]
            place -= 1
        keys[place], filled[place] = key, code


@inner
def _best_cut(
    sums: np.ndarray,
    used: int,
    has_gaps: bool,
    sign: int,
    n_gradients: int,
    growth: Growth,
    state: np.ndarray,
) -> tuple[Any, Any, bool]:
    """The best gain, the number of filled bins before its right side, and whether gaps go left.

    `sums[i]` adds up the first i filled bins.
    """
    total = u64(used)
    penalty, rows, curvature = f32(growth.penalty), sums[total, COUNT], sums[total, CURVATURE]
    whole = f32(0)
    for lane in range(n_gradients):
        whole += sums[total, lane] * sums[total, lane]
    whole *= f32(1 + 1e-5) / (curvature + penalty)
    best, best_cut, gaps_left = whole, np.int64(0), False
    step = max(1, (used - has_gaps) // (growth.cuts + int(rows * growth.cuts_per_row)))
    for side in range(1 + has_gaps):
        start, offset = u64(has_gaps - side), has_gaps + 1 + draw(state, step)
        wanted = 1 if side else offset  # The gaps by themselves are always tried.
        while wanted < used:
            cut, wanted = u64(wanted), offset if wanted < offset else wanted + step
            count = sums[cut, COUNT] - sums[start, COUNT]
            if count < MIN_LEAF_ROWS or rows - count < MIN_LEAF_ROWS:
                continue
            inside = outside = f32(0)
            for lane in range(n_gradients):
                left = sums[cut, lane] - sums[start, lane]
                right = sums[total, lane] - left
                inside, outside = inside + left * left, outside + right * right
            part = sums[cut, CURVATURE] - sums[start, CURVATURE]
            gain = inside / (part + penalty) + outside / (max(curvature - part, f32(0)) + penalty)
            # Under a constraint, the side of the higher values must step the allowed way from the other.
            low_pull = (sums[cut, 0] - sums[start, 0]) * (curvature + 2 * penalty) - sums[total, 0] * (
                part + penalty
            )
            if gain > best and (sign * low_pull >= 0 or (has_gaps and cut == 1)):
                # Where this node saw no gaps, later ones follow the crowd.
                best, best_cut, gaps_left = gain, np.int64(cut), side == 1 if has_gaps else 2 * count > rows
    return best - whole, best_cut, gaps_left


@inner
def _write_mask(
    mask: np.ndarray, filled: np.ndarray, cut: int, used: int, is_category: bool, gaps_left: bool
) -> None:
    """Set the bits of the bins that go right. Categories that the node never saw follow the crowd."""
    everything = ~u64(0)
    if is_category:
        for word in range(len(mask)):
            mask[word] = u64(0) if gaps_left else everything
        for place in range(cut if gaps_left else 0, used if gaps_left else cut):
            mask[filled[place] >> 6] ^= u64(1) << u64(filled[place] & 63)
        return
    lowest = (filled[cut - 1] + filled[cut] + 1) // 2 if filled[cut - 1] else 1
    for word in range(len(mask)):
        mask[word] = everything << u64(max(lowest - 64 * word, 0)) if lowest < 64 * (word + 1) else u64(0)
    mask[0] |= u64(not gaps_left)


@inner
def _partition(
    codes: np.ndarray,
    column: int,
    masks: np.ndarray,
    node: int,
    rows: np.ndarray,
    start: int,
    stop: int,
    spare: np.ndarray,
) -> int:
    """Put the rows that go left first, keeping their order, and return where the others start."""
    middle, moved = start, 0
    for place in range(start, stop):
        row = rows[u64(place)]
        right = goes_right(masks, node, codes[u64(row), u64(column)])
        rows[u64(middle)] = spare[u64(moved)] = row
        middle, moved = middle + 1 - right, moved + right
    for place in range(moved):
        rows[u64(middle + place)] = spare[u64(place)]
    return middle
