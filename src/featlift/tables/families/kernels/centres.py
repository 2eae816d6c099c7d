"""Centres that are no one's row: each is the mean of a group of neighbours, and groups do not overlap."""

import numpy as np

from featlift.jit import compiled
from featlift.simd import f32


def group_means(points: np.ndarray, count: int, size: int) -> np.ndarray:
    """(coordinates, centres): `count` means of `size` points each, or as many as the points allow."""
    if size == 1:
        return np.ascontiguousarray(points[:count].T)
    pool = points[: 2 * count * size]  # Spare points make the groups tighter.
    return _group_greedily(pool.T.copy(), min(count, len(pool) // size), size)


@compiled
def _group_greedily(free: np.ndarray, count: int, size: int) -> np.ndarray:
    """The last free point takes its nearest free neighbours. `free`, (coordinates, points), is used up."""
    n_coordinates, left = free.shape
    centres, distances = np.empty((n_coordinates, count), f32), np.empty(left, f32)
    for centre in range(count):
        left -= 1
        for i in range(left):
            distances[i] = 0
        for j in range(n_coordinates):
            own = centres[j, centre] = free[j, left]
            for i in range(left):
                distances[i] += (free[j, i] - own) * (free[j, i] - own)
        for _ in range(size - 1):
            # The bits of non-negative floats sort as whole numbers, whose minimum vectorises.
            bits, nearest = distances.view(np.int32), np.int64(2**62)
            for i in range(left):
                nearest = min(nearest, np.int64(bits[i] >> 8) << 32 | i)
            nearest &= 2**32 - 1
            left -= 1
            distances[nearest] = distances[left]
            for j in range(n_coordinates):
                centres[j, centre] += free[j, nearest]
                free[j, nearest] = free[j, left]
        for j in range(n_coordinates):
            centres[j, centre] /= size
    return centres
