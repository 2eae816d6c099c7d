"""Find the plane wave that best matches the residuals.

A target that is periodic along one direction has a peak in its spectrum, the sum over outputs of
|sum_i r_i exp(i w . x_i)|^2, at a frequency vector w. On standardised columns the peak is about 1
wide, and the spectrum is noise elsewhere. So many starts are tried, and the best of them climb.
"""

from math import comb

import numpy as np

from featlift.parallel import slices, thread_map

_BASIN = 2.0
_LOWEST_REACH, _HIGHEST_REACH = 4.0, 120.0
_LONGEST_STEP = 1.2
_CENTRAL_ROWS = 384
_CELLS_PER_TASK = _PERIODOGRAM_CELLS = 2**16


def powers(points: np.ndarray, residuals: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """The spectrum at each row of `frequencies`. All arrays are float32."""

    def power(part: slice) -> np.ndarray:
        phases = frequencies[part] @ points.T
        return ((np.cos(phases) @ residuals) ** 2 + (np.sin(phases) @ residuals) ** 2).sum(axis=1)

    return np.concatenate(thread_map(power, slices(len(frequencies), 1 + _CELLS_PER_TASK // len(points))))


def best_wave(
    points: np.ndarray,
    residuals: np.ndarray,
    steps: np.ndarray,
    guesses: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The highest peak reached from about `count` starts, some of them along the `guesses`.

    A column whose values are `steps` apart cannot tell frequencies 2 pi / step apart; the lowest is given.
    """
    starts = np.vstack([_along(guesses, points), _random_starts(points.shape[1], count, rng)])
    starts = starts.astype(np.float32)
    # Rows near the centre span fewer periods, which widens the peak.
    central = np.argsort(np.einsum("nd,nd->n", points, points))[: max(_CENTRAL_ROWS, len(points) // 4)]
    near, near_residuals = points[central], residuals[central] - residuals[central].mean(axis=0)
    starts = _best(starts, powers(near, near_residuals, starts), len(starts) // 8)
    starts, heights = _climb(near, near_residuals, starts, 2, sparse=True)
    starts = np.vstack([_best(starts, heights, len(starts) // 4), _column_peaks(points, residuals, steps)])
    starts, heights = _climb(points, residuals, starts, 2, sparse=True)
    starts = _best(starts, heights, len(starts) // 4)
    starts, heights = _climb(points, residuals, starts, 4, sparse=False)
    peak = starts[heights.argmax()].astype(np.float64)
    spacing = np.where(np.isfinite(steps), steps, 1e-9)
    return peak - np.rint(peak * spacing / (2 * np.pi)) * 2 * np.pi / spacing


def _best(frequencies: np.ndarray, heights: np.ndarray, count: int) -> np.ndarray:
    return frequencies[np.argsort(-heights, kind="stable")[: max(count, 2)]]


def _along(directions: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Each direction at a range of frequencies."""
    spreads = (directions @ points.T).std(axis=1)
    units = directions[spreads > 0] / spreads[spreads > 0, None]
    return (np.arange(1.5, 24, 1.5)[:, None, None] * units).reshape(-1, points.shape[1])


def _column_peaks(points: np.ndarray, residuals: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The highest peaks of single columns' periodograms, which reach far higher frequencies."""
    width = points.shape[1]
    size = min(2**14, 2 ** int(np.log2(_PERIODOGRAM_CELLS / width)))
    offsets = points.T - points.min(axis=0)[:, None]
    lengths = 2 * np.maximum(offsets.max(axis=1), 1)  # Padding puts a line near the top of every peak.
    cells = (offsets * (size / lengths)[:, None]).astype(np.intp) + size * np.arange(width)[:, None]
    totals = np.bincount(cells.ravel(), np.tile(residuals[:, 0], width), width * size)
    spectra = np.abs(np.fft.rfft(totals.reshape(width, size).astype(np.float32)))
    spectra[
        np.arange(spectra.shape[1]) > np.where(np.isfinite(steps), lengths / steps / 2 + 1, size)[:, None]
    ] = 0
    peaks = np.diag(2 * np.pi * spectra.argmax(axis=1) / lengths).astype(np.float32)
    return _best(peaks, spectra.max(axis=1), 4)


def _random_starts(width: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Frequencies on a few columns and on all, each as far out as their number can cover."""
    sizes = sorted({min(size, width) for size in (2, 3, 4, 6, width)})
    each = count // len(sizes)
    starts = []
    for size in sizes:
        reach = np.clip(_BASIN * (each / comb(width, size)) ** (1 / size), _LOWEST_REACH, _HIGHEST_REACH)
        steps = rng.standard_normal((each, width), np.float32)
        steps[::3] = np.sign(steps[::3])  # Sums and differences of like columns are common.
        steps *= rng.random((each, width), np.float32).argsort(axis=1) < size
        lengths = reach * rng.random(each) ** (1 / min(size, 3))
        starts.append(steps * (lengths / np.linalg.norm(steps, axis=1))[:, None])
    return np.vstack(starts)


def _climb(
    points: np.ndarray, residuals: np.ndarray, frequencies: np.ndarray, steps: int, sparse: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Newton's steps on the log spectrum, whose curvature at a peak is the points' covariance.

    `sparse` keeps the zeros of each start. Returns the highest place on each path, and its height.
    """
    points = points - points.mean(axis=0)
    covariance = points.T @ points / len(points)
    inverse = np.linalg.inv(covariance + 0.1 * np.eye(len(covariance))).astype(np.float32)
    free = frequencies != 0 if sparse else 1
    best, heights = frequencies.copy(), np.zeros(len(frequencies), np.float32)
    for step in range(steps + 1):
        phases = frequencies @ points.T
        cosines, sines = np.cos(phases), np.sin(phases)
        real, imaginary = cosines @ residuals, sines @ residuals
        power = (real**2 + imaginary**2).sum(axis=1)
        is_higher = power > heights
        best[is_higher], heights[is_higher] = frequencies[is_higher], power[is_higher]
        if step < steps:
            pulls = cosines * np.dot(imaginary, residuals.T) - sines * np.dot(real, residuals.T)
            slopes = free * (pulls @ points) / (power[:, None] + np.float32(1e-12))
            moves = free * (slopes @ inverse)
            lengths = np.sqrt(np.abs((moves * slopes).sum(axis=1, keepdims=True)))
            frequencies = frequencies + moves / np.maximum(1, lengths / _LONGEST_STEP)
    return best, heights
