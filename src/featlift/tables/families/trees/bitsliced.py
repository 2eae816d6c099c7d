"""Send a few hundred rows through a tree at once, as sets with one bit for each row.

It is a bit-sliced index (O'Neil and Quass 1997) put to trees. Number a tree's leaves from left to right, and
let S[j] be the set of rows that end in leaf j or further right. A fork over the leaves from a up to c, whose
right side starts at b, gives S[b] = S[c] | (S[a] & rows that meet its condition). Bit k of each row's leaf
number is then the exclusive or of every 2^k-th set. So a fork costs a few instructions for all the rows.

Conditions come from a table of sets with a line for each column and bin: the rows in that bin or above.
The line of bin 0 holds just the gaps, and a column's last line is empty.
"""

from typing import Any, NamedTuple

import numpy as np

from featlift.jit import compiled, inner
from featlift.simd import WIDEST, WIDTH, f32, i64, load, lowest_bit, store, u64

# A set is one vector. Its 16-bit parts each hold 16 rows, so that they can be turned into leaf numbers.
_PARTS = 2 * WIDTH
_ROWS = 16 * _PARTS
MOST_LEAVES = 2**16
_TREES_AT_ONCE = 16


class Steps(NamedTuple):
    """Trees as steps S[b] = S[c] | (S[a] & (line ^ other line)), parents first.

    `operands` is (steps, 5): the offsets of b, c, a and the two lines. A fork takes one step for each run of
    bins that go right. Tree i starts at step `starts[i]` and leaf `firsts[i]`. `numbers` lists the leaves'
    own numbers from left to right.
    """

    starts: np.ndarray
    firsts: np.ndarray
    operands: np.ndarray
    numbers: np.ndarray
    lines_per_column: int


def steps_of(sizes: np.ndarray, columns: np.ndarray, masks: np.ndarray) -> Steps:
    """From the fields of `Trees`."""
    words = masks.shape[1]
    values = masks.copy()
    values[:, 0] &= ~u64(1)
    changes = values ^ (values << u64(1))
    changes[:, 1:] ^= values[:, :-1] >> u64(63)
    operands = np.empty((int(np.bitwise_count(changes).sum()) // 2 + len(masks), 5), np.uint32)
    firsts = np.append(0, np.cumsum(sizes // 2 + 1))
    starts, numbers = np.zeros_like(firsts), np.empty(firsts[-1], np.int32)
    steps = Steps(starts, firsts, operands, numbers, 64 * words + 1)
    _write_steps(columns, changes, masks[:, 0] & u64(1), np.empty((sizes.max(), 3), i64), steps)
    return steps


@compiled
def _write_steps(
    columns: np.ndarray, changes: np.ndarray, gaps_go_right: np.ndarray, nodes: np.ndarray, steps: Steps
) -> None:
    """`changes` marks the bins at which a fork's condition turns on or off."""
    starts, firsts, operands, numbers, lines_per_column = steps
    widths, lows, lefts = nodes[:, 0], nodes[:, 1], nodes[:, 2]
    step = fork = 0
    for tree in range(len(firsts) - 1):
        root, leaf = 2 * firsts[tree] - tree, firsts[tree]
        left = size = 2 * (firsts[tree + 1] - leaf) - 1
        for node in range(size - 1, -1, -1):
            is_fork = columns[root + node] >= 0
            lefts[node] = left = left - 2 * is_fork
            widths[node] = widths[left] + widths[left + 1] if is_fork else 1
        lows[0] = 0
        for node in range(size):
            low, left, line = lows[node], lefts[node], columns[root + node] * lines_per_column
            if line < 0:
                numbers[firsts[tree] + low], leaf = leaf, leaf + 1
                continue
            middle, before = low + widths[left], low + widths[node]
            lows[left], lows[left + 1] = low, middle
            empty = opened = line + lines_per_column - 1
            for word in range(changes.shape[1]):
                bits = changes[fork, word]
                while bits:
                    turn, bits = line + 64 * word + lowest_bit(bits), bits & (bits - u64(1))
                    if opened != empty:
                        _write_step(operands, step, middle, before, low, opened, turn)
                        step, before, turn = step + 1, middle, empty
                    opened = turn
            _write_step(operands, step, middle, before, low, opened, line if gaps_go_right[fork] else empty)
            step, fork = step + 1, fork + 1
        starts[tree + 1] = step


@inner
def _write_step(operands: np.ndarray, step: Any, b: int, c: int, a: int, line: int, other: int) -> None:
    for place, index in enumerate((b, c, a, line, other)):
        operands[step, place] = index * WIDTH


@inner
def _aligned(count: Any) -> np.ndarray:
    """Room for that many sets, none of which straddles two lines of the cache."""
    room = np.empty((count + 1) * WIDTH, np.uint32)
    return room[-i64(room.ctypes.data >> u64(2)) % WIDTH :]


@inner
def _fill_table(codes: np.ndarray, lines_per_column: int, table: np.ndarray) -> None:
    parts = table.view(np.uint16)
    for column in range(codes.shape[1]):
        first = column * lines_per_column
        own = parts[first * _PARTS : (first + lines_per_column) * _PARTS]
        for part in range(len(own)):
            own[part] = 0
        for row in range(len(codes)):
            own[u64(i64(codes[row, column]) * _PARTS + row % _PARTS)] |= np.uint16(1 << row // _PARTS)
        above = load(table, (first + lines_per_column - 1) * WIDTH)
        for line in range(first + lines_per_column - 2, first, -1):
            above = above | load(table, line * WIDTH)
            store(table, line * WIDTH, above)


_LOWEST_BITS, _ALL_BITS = np.full(WIDEST, 0x10001, np.uint32), np.full(WIDEST, 2**32 - 1, np.uint32)


@inner
def _find_places(table: np.ndarray, steps: Steps, tree: int, sets: np.ndarray, places: np.ndarray) -> None:
    """Write each row's leaf in one tree, counted from the left, to the 16-bit parts of `places`."""
    operands, count = steps.operands, steps.firsts[tree + 1] - steps.firsts[tree]
    everyone, lowest = load(_ALL_BITS, 0), load(_LOWEST_BITS, 0)
    no_one = everyone ^ everyone
    store(sets, 0, everyone)
    store(sets, count * WIDTH, no_one)
    for step in range(u64(steps.starts[tree]), u64(steps.starts[tree + 1])):
        meets = load(table, operands[step, 3]) ^ load(table, operands[step, 4])
        store(sets, operands[step, 0], load(sets, operands[step, 1]) | load(sets, operands[step, 2]) & meets)
    bits = 0
    while count - 1 >> bits:  # Set k is free to hold bit k, since later bits start at set 2^(k + 1).
        plane = no_one
        for leaf in range(1 << bits, count, 1 << bits):
            plane = plane ^ load(sets, leaf * WIDTH)
        store(sets, bits * WIDTH, plane)
        bits += 1
    for shift in range(0, 16, 4):
        a = b = c = d = no_one
        for bit in range(bits - 1, -1, -1):
            plane = load(sets, bit * WIDTH) >> shift
            a, b = a << 1 | plane & lowest, b << 1 | plane >> 1 & lowest
            c, d = c << 1 | plane >> 2 & lowest, d << 1 | plane >> 3 & lowest
        store(places, shift * WIDTH, a)
        store(places, (shift + 1) * WIDTH, b)
        store(places, (shift + 2) * WIDTH, c)
        store(places, (shift + 3) * WIDTH, d)


@inner
def _room(n_columns: int, steps: Steps) -> tuple[np.ndarray, np.ndarray]:
    """For the table, and for the sets of the largest tree."""
    most_leaves = 0
    for tree in range(len(steps.firsts) - 1):
        most_leaves = max(most_leaves, steps.firsts[tree + 1] - steps.firsts[tree])
    return _aligned(n_columns * steps.lines_per_column), _aligned(most_leaves + 1)


@compiled
def find_leaves(codes: np.ndarray, steps: Steps, start: int, stop: int) -> np.ndarray:
    """(trees, rows): the number of each row's leaf in the trees from `start` to `stop`."""
    (table, sets), room = _room(codes.shape[1], steps), _aligned(i64(16))
    leaves, places = np.empty((stop - start, len(codes)), np.int32), room.view(np.uint16)
    for first in range(0, len(codes), _ROWS):
        _fill_table(codes[first : first + _ROWS], steps.lines_per_column, table)
        for tree in range(start, stop):
            _find_places(table, steps, tree, sets, room)
            numbers, found = steps.numbers[steps.firsts[tree] :], leaves[tree - start, first : first + _ROWS]
            for row in range(len(found)):
                found[row] = numbers[places[row]]
    return leaves


def in_order(values: np.ndarray, steps: Steps) -> np.ndarray:
    """(leaves, outputs) values as `add_values` takes them: flat, and padded for the last vector."""
    return np.concatenate([values.take(steps.numbers, axis=0).ravel(), np.zeros(WIDEST)], dtype=f32)


# Off a power of two, or the same row of every tree would compete for one place in the cache.
_STRIDE = _ROWS + _PARTS


@compiled
def add_values(codes: np.ndarray, steps: Steps, values: np.ndarray, scores: np.ndarray) -> None:
    """Add the values of each row's leaves to its scores."""
    (table, sets), room = _room(codes.shape[1], steps), _aligned(i64(_TREES_AT_ONCE * _STRIDE // _PARTS))
    places, sums = room.view(np.uint16), np.empty(WIDTH, f32)
    n_trees, outputs = len(steps.firsts) - 1, scores.shape[1]
    for first in range(0, len(codes), _ROWS):
        _fill_table(codes[first : first + _ROWS], steps.lines_per_column, table)
        own = scores[first : first + _ROWS]
        for start in range(0, n_trees, _TREES_AT_ONCE):
            firsts = steps.firsts[start : min(start + _TREES_AT_ONCE, n_trees)]
            for tree in range(len(firsts)):
                _find_places(table, steps, start + tree, sets, room[tree * _STRIDE // 2 :])
            done = len(firsts) // 4 * 4 if outputs == 1 else 0
            for tree in range(0, done, 4):
                a, b = values[firsts[tree] :], values[firsts[tree + 1] :]
                c, d = values[firsts[tree + 2] :], values[firsts[tree + 3] :]
                at = places[tree * _STRIDE :]
                for row in range(len(own)):
                    pair = np.float64(a[at[row]] + b[at[row + _STRIDE]])
                    own[row, 0] += pair + (c[at[row + 2 * _STRIDE]] + d[at[row + 3 * _STRIDE]])
            for output in range(0, outputs if done < len(firsts) else 0, WIDTH):
                for row in range(len(own)):
                    total = load(values, len(values) - WIDTH)
                    for tree in range(u64(done), u64(len(firsts))):
                        leaf = firsts[tree] + i64(places[u64(tree * u64(_STRIDE) + u64(row))])
                        total = total + load(values, leaf * outputs + output)
                    store(sums, 0, total)
                    for lane in range(min(WIDTH, outputs - output)):
                        own[row, u64(output + lane)] += sums[lane]
