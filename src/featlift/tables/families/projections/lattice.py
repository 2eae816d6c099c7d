"""Frequencies of targets that depend on a sum of whole numbers modulo a prime, such as parity.

No local search finds these among many columns: leave one column out, and no signal remains. But the
rows of one class then satisfy one linear equation modulo the prime, which elimination finds. It is
repeated on random rows, so that some try meets no wrong label.
"""

from collections.abc import Iterator

import numpy as np

from featlift.jit import compiled

_PRIMES = (2, 3, 5, 7)
_CONFIRMING_ROWS = 8
_MOST_SOLUTIONS = 16
_COMMONEST_SHARE = 0.92
_MOST_STEPS = 2**14


def lattice_frequencies(
    values: np.ndarray, steps: np.ndarray, alike: list[np.ndarray], effort: int, rng: np.random.Generator
) -> np.ndarray:
    """(solutions, columns) frequencies, in the units of `values`, whose `lattice_steps` are `steps`.

    Each array in `alike` lists rows with about the same target.
    """
    found = [np.empty((0, values.shape[1]))]
    for prime, residues, units in _readings(values, steps):
        shares = np.stack([(residues == value).mean(axis=0) for value in range(prime)]).max(axis=0)
        used = np.flatnonzero((shares <= _COMMONEST_SHARE) & np.isfinite(units))
        equations = np.column_stack([residues[:, used], np.ones(len(values))]).astype(np.int16)
        tries = max(1, effort * (32 if prime == 2 else 8) // (1 + len(used) ** 2 // 256))
        solutions = [
            _solve(equations, rows, prime, rng.random((tries, len(used) + 4 * _CONFIRMING_ROWS)))
            for rows in alike
            if len(rows) > len(used) > 0
        ]
        for solution in solutions:
            frequencies = np.zeros((len(solution), values.shape[1]))
            nearest_zero = solution[:, :-1] - prime * (solution[:, :-1] > prime // 2)
            frequencies[:, used] = 2 * np.pi / prime * nearest_zero / units[used]
            found.append(frequencies)
    return np.vstack(found)


def snapped(frequency: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The nearest frequencies that are a whole sum modulo each prime, on values `steps` apart."""
    primes = np.array(_PRIMES)[:, None]
    units = 2 * np.pi / primes / np.where(np.isfinite(steps), steps, 1)
    residues = np.rint(frequency / units) % primes * np.isfinite(steps)
    return (residues - primes * (residues > primes // 2)) * units


def _readings(values: np.ndarray, steps: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Ways to read the columns as residues: (prime, residues, the step between whole numbers)."""
    offsets = np.nan_to_num(values - np.fmin.reduce(values))
    if np.isfinite(steps).any():
        counts = np.rint(offsets / steps).astype(np.int16)
        for prime in _PRIMES:
            yield prime, counts - counts // prime * prime, steps
    if np.isinf(steps).any():  # Bits may come with noise on them.
        centred = offsets - offsets.mean(axis=0)
        high_share = np.clip((centred > 0).mean(axis=0), 1e-9, 1 - 1e-9)
        distances = np.abs(centred).mean(axis=0) / (2 * high_share * (1 - high_share))
        yield 2, centred > 0, np.where(distances > 0, distances, np.inf)


def lattice_steps(values: np.ndarray) -> np.ndarray:
    """The spacing of each column whose values are evenly spaced, and infinity for the others."""
    ordered = np.sort(values.T, axis=1)
    offsets = np.nan_to_num(ordered - ordered[:, :1])
    gaps, spans = np.diff(offsets, axis=1), offsets.max(axis=1)
    counts = np.rint(spans / np.where(gaps > spans[:, None] / _MOST_STEPS, gaps, np.inf).min(axis=1))
    steps = np.where(counts > 0, spans / np.maximum(counts, 1), np.inf)
    offsets /= steps[:, None]
    return np.where(np.abs(offsets - np.rint(offsets)).max(axis=1) < 0.02, steps, np.inf)


@compiled
def _solve(equations: np.ndarray, rows: np.ndarray, prime: int, draws: np.ndarray) -> np.ndarray:
    """For each try, the vectors that a run of random rows all annul, modulo the prime."""
    width = equations.shape[1]
    solutions, found = np.empty((_MOST_SOLUTIONS, width), np.int16), 0
    basis, products = np.empty((width, width), np.int16), np.empty(width, np.int64)
    reciprocal = 65536 // prime + 1  # Division by a product and a shift lets the loop vectorise.
    for attempt in range(len(draws)):
        for i in range(width):
            for j in range(width):
                basis[i, j] = i == j
        size, confirmed = width, 0
        for draw in draws[attempt]:
            row, pivot = rows[int(draw * len(rows))], -1
            for i in range(size):
                total = 0
                for j in range(width):
                    total += basis[i, j] * equations[row, j]
                products[i] = total % prime
                pivot = i if products[i] else pivot
            confirmed = confirmed + 1 if pivot < 0 else 0
            for i in range(pivot):
                if products[i]:
                    kept, added = products[pivot], prime - products[i]
                    for j in range(width):
                        value = kept * basis[i, j] + added * basis[pivot, j]
                        basis[i, j] = value - prime * (value * reciprocal >> 16)
            if pivot >= 0:
                size -= 1
                for j in range(width):
                    basis[pivot, j] = basis[size, j]
            if size == 0 or confirmed == _CONFIRMING_ROWS:
                break
        for i in range(size if confirmed == _CONFIRMING_ROWS else 0):
            if found < _MOST_SOLUTIONS:
                for j in range(width):
                    solutions[found, j] = basis[i, j]
                found += 1
    return solutions[:found]
