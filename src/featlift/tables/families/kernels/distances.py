"""Distances and kernels between points and centres.

A distance is the sum over coordinates of |difference|^power, with a power of 1 or 2, and the kernel
is exp(-distance). Centres are stored (coordinates, centres), so that the loops run along them. Unlike
a matrix product, these loops give a row the same bits whatever rows come with it.
"""

from typing import Any

import numpy as np

from featlift.device import Device
from featlift.jit import compiled
from featlift.simd import WIDTH, absolute, exp_negative, f32, load, load_repeated, repeated, store, u64

# Four points' distances to this many centres stay in registers.
_BAND = 2 * WIDTH


@compiled
def distances(points: np.ndarray, centres: np.ndarray, power: int) -> np.ndarray:
    """(points, centres) distances, from float32 arrays in C order."""
    (n_coordinates, n_centres), last = centres.shape, len(points) - 1
    result, band = np.empty((last + 4) * n_centres + _BAND, f32), np.zeros((n_coordinates, _BAND), f32)
    for first in range(0, last + 1, 64):
        # The last band runs over into the next row, so it goes first.
        for start in range((n_centres - 1) // _BAND * _BAND, -1, -_BAND):
            for j in range(n_coordinates):
                for i in range(min(_BAND, n_centres - start)):
                    band[j, i] = centres[j, u64(start + i)]
            for row in range(first, min(first + 64, last + 1), 4):
                a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = repeated(f32(0))
                a, b = row * n_coordinates, min(row + 1, last) * n_coordinates
                c, d = min(row + 2, last) * n_coordinates, min(row + 3, last) * n_coordinates
                for j in range(n_coordinates):
                    low, high = load(band, j * _BAND), load(band, j * _BAND + WIDTH)
                    xa, xb = load_repeated(points, a + j), load_repeated(points, b + j)
                    xc, xd = load_repeated(points, c + j), load_repeated(points, d + j)
                    if power == 2:
                        a0, a1 = a0 + (xa - low) * (xa - low), a1 + (xa - high) * (xa - high)
                        b0, b1 = b0 + (xb - low) * (xb - low), b1 + (xb - high) * (xb - high)
                        c0, c1 = c0 + (xc - low) * (xc - low), c1 + (xc - high) * (xc - high)
                        d0, d1 = d0 + (xd - low) * (xd - low), d1 + (xd - high) * (xd - high)
                    else:
                        a0, a1 = a0 + absolute(xa - low), a1 + absolute(xa - high)
                        b0, b1 = b0 + absolute(xb - low), b1 + absolute(xb - high)
                        c0, c1 = c0 + absolute(xc - low), c1 + absolute(xc - high)
                        d0, d1 = d0 + absolute(xd - low), d1 + absolute(xd - high)
                at = row * n_centres + start
                for low, high in ((a0, a1), (b0, b1), (c0, c1), (d0, d1)):
                    store(result, at, low)
                    store(result, at + WIDTH, high)
                    at += n_centres
    return result[: len(points) * n_centres].reshape(len(points), n_centres)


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
    last = len(values) - 1
    for row in range(0, last + 1, 4):
        a, b, c, d = u64(row), u64(min(row + 1, last)), u64(min(row + 2, last)), u64(min(row + 3, last))
        for output in range(len(weights_by_output)):
            sum_a = sum_b = sum_c = sum_d = 0.0
            for place in range(values.shape[1]):
                weight = weights_by_output[output, place]
                sum_a, sum_b = sum_a + values[a, place] * weight, sum_b + values[b, place] * weight
                sum_c, sum_d = sum_c + values[c, place] * weight, sum_d + values[d, place] * weight
            sums = sum_a, sum_b, sum_c, sum_d
            for offset in range(min(4, len(values) - row)):
                scores[row + offset, output] += sums[offset]
