"""The artificial data of the two papers. Each generator returns `X, y`, with classes numbered from 0."""

from __future__ import annotations

from numbers import Integral

import numpy as np

from featlift.errors import require

_MAX_BITS = 22

Seed = int | np.random.Generator | np.random.RandomState | None


def make_parity(bits: int = 8) -> tuple[np.ndarray, np.ndarray]:
    """Every string of `bits` zeros and ones, labelled 1 where the number of ones is odd."""
    require(
        isinstance(bits, Integral) and 1 <= bits <= _MAX_BITS,
        f"bits must be a whole number from 1 to {_MAX_BITS}, as there are 2**bits rows, not {bits!r}.",
    )
    X = (np.arange(2**bits)[:, None] >> np.arange(bits)[::-1]) & 1
    return X.astype(np.float64), X.sum(axis=1) % 2


def make_waveform(n: int = 300, random_state: Seed = 0) -> tuple[np.ndarray, np.ndarray]:
    """Breiman's waveforms in Saito's version: `n` signals of 32 samples, in three equal classes.

    A signal is a random mixture of two of three triangles, plus standard normal noise.
    """
    y, rng = _three_classes(n, random_state)
    triangles = np.maximum(6 - np.abs(np.arange(1, 33) - np.array([[7], [15], [11]])), 0)
    first, second = triangles[np.array([[0, 0, 1], [1, 2, 2]])[:, y]]
    share = rng.random((n, 1))
    return share * first + (1 - share) * second + rng.standard_normal((n, 32)), y


def make_cylinder_bell_funnel(n: int = 300, random_state: Seed = 0) -> tuple[np.ndarray, np.ndarray]:
    """Saito's shapes: `n` signals of 128 samples, in three equal classes.

    Over a random interval a signal is level (0, cylinder), rises (1, bell) or falls (2, funnel).
    Its height is 6 + N(0, 1), and the noise is standard normal.
    """
    y, rng = _three_classes(n, random_state)
    start = rng.integers(16, 32, (n, 1), endpoint=True)
    span = rng.integers(32, 96, (n, 1), endpoint=True)
    progress = (np.arange(1, 129) - start) / span
    outline = np.choose(y[:, None], [1.0, progress, 1 - progress]) * ((progress >= 0) & (progress <= 1))
    return (6 + rng.standard_normal((n, 1))) * outline + rng.standard_normal((n, 128)), y


def _three_classes(n: int, random_state: Seed) -> tuple[np.ndarray, np.random.Generator]:
    require(isinstance(n, Integral) and n >= 1, f"n must be a whole number of 1 or more, not {n!r}.")
    rng = np.random.default_rng(random_state)
    return rng.permutation(n) % 3, rng
