"""The artificial data of the two papers. Each generator returns `X, y`, with classes numbered from 0."""

from numbers import Integral

import numpy as np

from featlift.errors import require

_MAX_BITS = 22

Seed = int | np.random.Generator | np.random.RandomState | None


def make_parity(bits: int = 8) -> tuple[np.ndarray, np.ndarray]:
    """Make every string of zeros and ones, labelled by its parity.

    No column, and no few columns, say anything about the label. A window on their sum does.

    Parameters
    ----------
    bits : int, default=8
        The length of a string, at most 22.

    Returns
    -------
    X : ndarray of shape (2**bits, bits)
        The strings.
    y : ndarray of shape (2**bits,)
        1 where the number of ones is odd, and else 0.

    Examples
    --------
    >>> from featlift.datasets import make_parity
    >>> X, y = make_parity(2)
    >>> y.tolist()
    [0, 1, 1, 0]
    """
    require(
        isinstance(bits, Integral) and 1 <= bits <= _MAX_BITS,
        f"bits must be a whole number from 1 to {_MAX_BITS}, as there are 2**bits rows, not {bits!r}.",
    )
    X = (np.arange(2**bits)[:, None] >> np.arange(bits)[::-1]) & 1
    return X.astype(np.float64), X.sum(axis=1) % 2


def make_waveform(n: int = 300, random_state: Seed = 0) -> tuple[np.ndarray, np.ndarray]:
    """Simulate Breiman's waveforms, in Saito's version.

    A signal is a random mixture of two of three triangles, plus standard normal noise.

    Parameters
    ----------
    n : int, default=300
        The number of signals.
    random_state : int, Generator or None, default=0
        The seed.

    Returns
    -------
    X : ndarray of shape (n, 32)
        The signals.
    y : ndarray of shape (n,)
        Three classes of equal size, numbered from 0.

    References
    ----------
    N. Saito, *Local Feature Extraction and Its Applications Using a Library of Bases*, 1994.

    Examples
    --------
    >>> from featlift.datasets import make_waveform
    >>> X, y = make_waveform(60)
    >>> X.shape
    (60, 32)
    """
    y, rng = _three_classes(n, random_state)
    triangles = np.maximum(6 - np.abs(np.arange(1, 33) - np.array([[7], [15], [11]])), 0)
    first, second = triangles[np.array([[0, 0, 1], [1, 2, 2]])[:, y]]
    share = rng.random((n, 1))
    return share * first + (1 - share) * second + rng.standard_normal((n, 32)), y


def make_cylinder_bell_funnel(n: int = 300, random_state: Seed = 0) -> tuple[np.ndarray, np.ndarray]:
    """Simulate Saito's three shapes.

    Over a random interval a signal is level, rises or falls. Its height is 6 + N(0, 1), and the noise is
    standard normal.

    Parameters
    ----------
    n : int, default=300
        The number of signals.
    random_state : int, Generator or None, default=0
        The seed.

    Returns
    -------
    X : ndarray of shape (n, 128)
        The signals.
    y : ndarray of shape (n,)
        0 for a level cylinder, 1 for a rising bell and 2 for a falling funnel, in equal numbers.

    References
    ----------
    N. Saito, *Local Feature Extraction and Its Applications Using a Library of Bases*, 1994.

    Examples
    --------
    >>> from featlift.datasets import make_cylinder_bell_funnel
    >>> X, y = make_cylinder_bell_funnel(60)
    >>> X.shape
    (60, 128)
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
