"""Compiled passes over the signals, which never build the local classifiers' design matrices.

Training works on a tile of signals at a time, with the signals on the last axis so that the loops
vectorise. Each node of a tile is multiplied by the root of its signal's weight. `taps` is a tuple
as long as a window: its length is known when compiling, so the loops over it unroll.
"""

import numpy as np

from featlift.jit import compiled, inner

TILE = 128
_STRIDE = TILE + 8  # Rows a power of two apart would compete for the same cache lines.


@inner
def _fill_tile(
    signals: np.ndarray, rows: np.ndarray, roots: np.ndarray, parents: np.ndarray, tile: np.ndarray
) -> None:
    length = signals.shape[1]
    for column in range(len(rows)):
        row, root = rows[column], roots[column]
        for sample in range(length):
            tile[sample, column] = signals[row, sample] * root
    for node in range(len(parents)):
        first, second, mean = tile[parents[node, 0]], tile[parents[node, 1]], tile[length + node]
        for column in range(len(rows)):
            mean[column] = (first[column] + second[column]) / 2


@compiled
def add_moments(
    signals: np.ndarray,
    first_channel: int,
    rows: np.ndarray,
    roots: np.ndarray,
    signs: np.ndarray,
    parents: np.ndarray,
    nodes: np.ndarray,
    products: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add up each window's products, and each node's value, value times sign, and square."""
    tile = np.empty((sums.shape[1], _STRIDE))
    width = nodes.shape[1]
    for channel in range(len(sums)):
        for start in range(0, len(rows), TILE):
            root, sign = roots[start : start + TILE], signs[start : start + TILE]
            count = len(root)
            _fill_tile(signals[:, first_channel + channel], rows[start : start + TILE], root, parents, tile)
            for node in range(len(tile)):
                plain = signed = square = 0.0
                for column in range(count):
                    value = tile[node, column]
                    plain += value * root[column]
                    signed += value * root[column] * sign[column]
                    square += value * value
                sums[channel, node, 0] += plain
                sums[channel, node, 1] += signed
                sums[channel, node, 2] += square
            for place in range(len(nodes)):
                for i in range(width):
                    first = nodes[place, i]
                    slid = place > 0 and i + 1 < width and first == nodes[place - 1, i + 1]
                    products[channel, place, i, i] = sums[channel, first, 2]
                    for j in range(i):
                        second = nodes[place, j]
                        if slid and second == nodes[place - 1, j + 1]:  # The window before had this pair.
                            total = products[channel, place - 1, i + 1, j + 1]
                        else:
                            total = products[channel, place, i, j]
                            for column in range(count):
                                total += tile[first, column] * tile[second, column]
                        products[channel, place, i, j] = products[channel, place, j, i] = total


@compiled
def add_mistakes(
    signals: np.ndarray,
    first_channel: int,
    rows: np.ndarray,
    roots: np.ndarray,
    signs: np.ndarray,
    parents: np.ndarray,
    nodes: np.ndarray,
    taps: tuple[int, ...],
    solutions: np.ndarray,
    inverses: np.ndarray,
    mistakes: np.ndarray,
) -> None:
    """Add the weight of the signals that each classifier gets wrong when they are left out.

    Those are the signals whose sign times score is no more than their leverage.
    """
    tile = np.empty((signals.shape[2] + len(parents), _STRIDE))
    bias = len(taps)
    for channel in range(len(mistakes)):
        for start in range(0, len(rows), TILE):
            root = roots[start : start + TILE]
            sign = signs[start : start + TILE] / root
            _fill_tile(signals[:, first_channel + channel], rows[start : start + TILE], root, parents, tile)
            for place in range(len(nodes)):
                solution, inverse, wrong = solutions[channel, place], inverses[channel, place], 0.0
                for column in range(len(root)):
                    score = solution[bias] * root[column]
                    half_leverage = inverse[bias, bias] / 2 * root[column] ** 2
                    for i in range(len(taps)):
                        value = tile[nodes[place, i], column]
                        mixed = inverse[i, i] / 2 * value + inverse[i, bias] * root[column]
                        for j in range(i):
                            mixed += inverse[i, j] * tile[nodes[place, j], column]
                        score += solution[i] * value
                        half_leverage += mixed * value
                    wrong += root[column] ** 2 * (sign[column] * score <= 2 * half_leverage)
                mistakes[channel, place] += wrong


@compiled
def lift(
    signals: np.ndarray,
    parents: np.ndarray,
    nodes: np.ndarray,
    taps: tuple[int, ...],
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each coefficient's weights times its nodes. Four signals at a time share the loads of the weights."""
    length, last = signals.shape[2], len(signals) - 1
    values = np.empty((length + len(parents), 4))
    for row in range(0, len(signals), 4):
        rows = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)
        for channel in range(signals.shape[1]):
            for sample in range(length):
                for lane in range(4):
                    values[sample, lane] = signals[rows[lane], channel, sample]
            for node in range(len(parents)):
                first, second = parents[node, 0], parents[node, 1]
                for lane in range(4):
                    values[np.uint64(length + node), lane] = (values[first, lane] + values[second, lane]) / 2
            for place in range(length):
                a = b = c = d = 0.0
                for tap in range(len(taps)):
                    weight, node = weights[channel, place, tap], nodes[place, tap]
                    a, b = a + weight * values[node, 0], b + weight * values[node, 1]
                    c, d = c + weight * values[node, 2], d + weight * values[node, 3]
                out[rows[0], channel, place], out[rows[1], channel, place] = a, b
                out[rows[2], channel, place], out[rows[3], channel, place] = c, d
