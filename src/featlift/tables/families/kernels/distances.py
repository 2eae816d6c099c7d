"""Distances and kernels between points and centres.

A distance is the sum over coordinates of |difference|^power, with a power of 1 or 2, and the kernel
is exp(-distance). Centres are stored (coordinates, centres), so that the loops run along them. Unlike
a matrix product, these loops give a row the same bits whatever rows come with it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from featlift.device import Device
from featlift.jit import compiled
from featlift.simd import exp_negative, f32, u64

_CACHED_CENTRE_VALUES = 6144


@compiled
def distances(points: np.ndarray, centres: np.ndarray, power: int) -> np.ndarray:
    """(points, centres) distances, from float32 arrays in C order."""
    n_coordinates, n_centres = centres.shape
    result = np.zeros((len(points), n_centres), f32)
    # Four coordinates at a time save loads and stores, and a band of them stays in the cache.
    whole = n_coordinates - n_coordinates % 4
    band = 4 * max(1, _CACHED_CENTRE_VALUES // (4 * max(n_centres, 1)))
    for first_row in range(0, len(points), 8):
        for first in range(0, whole, band):
            for row in range(first_row, min(first_row + 8, len(points))):
                for j in range(u64(first), u64(min(first + band, whole)), u64(4)):
                    j1, j2, j3 = u64(j + 1), u64(j + 2), u64(j + 3)
                    x0, x1, x2, x3 = points[row, j], points[row, j1], points[row, j2], points[row, j3]
                    for i in range(n_centres):
                        a, b = x0 - centres[j, i], x1 - centres[j1, i]
                        c, d = x2 - centres[j2, i], x3 - centres[j3, i]
                        if power == 2:
                            result[row, i] += a * a + b * b + c * c + d * d
                        else:
                            result[row, i] += abs(a) + abs(b) + abs(c) + abs(d)
    for row in range(len(points)):
        for j in range(whole, n_coordinates):
            x0 = points[row, j]
            for i in range(n_centres):
                a = x0 - centres[u64(j), i]
                result[row, i] += a * a if power == 2 else abs(a)
    return result


@compiled
def decay(values: np.ndarray, rate: float) -> np.ndarray:
    """Turn a float32 matrix of distances into exp(-rate * distance), in place."""
    factor = f32(rate)
    for row in range(values.shape[0]):
        for place in range(values.shape[1]):
            values[row, place] = exp_negative(factor * values[row, place])
    return values


def kernels(points: Any, centres: Any, power: int, device: Device | None = None) -> Any:
    """(points, centres) values of exp(-distance), on the device."""
    if device is None or not device.is_torch:
        return decay(distances(points, centres, power), 1.0)
    return device.xp.cdist(device.put(points), device.put(centres).T, p=power).pow_(power).neg_().exp_()


@compiled
def add_products(values: np.ndarray, weights_by_output: np.ndarray, scores: np.ndarray) -> None:
    """scores += values @ weights, summed in float64 because neighbouring kernels' weights cancel."""
    for row in range(len(values)):
        for output in range(len(weights_by_output)):
            total = 0.0
            for place in range(values.shape[1]):
                total += values[row, place] * weights_by_output[output, place]
            scores[row, output] += total
