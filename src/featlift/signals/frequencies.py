"""Signals as sums of cosines (the DCT-II), and bands of them in the user's unit.

Cosine k of a signal of L samples has k / 2L cycles a sample. Unlike Fourier's waves, it sees no jump from
the end of a drifting signal to its start.
"""

from typing import NamedTuple

import numpy as np

from featlift.signals.layout import Layout


def cosines(signals: np.ndarray, axis: int = -1) -> np.ndarray:
    """The orthonormal DCT-II."""
    from scipy.fft import dct

    return dct(signals, norm="ortho", axis=axis)


def from_cosines(waves: np.ndarray, axis: int = -1) -> np.ndarray:
    from scipy.fft import idct

    return idct(waves, norm="ortho", axis=axis)


class Frequencies(NamedTuple):
    """From `low` to `high` cycles a sample."""

    low: float
    high: float

    def in_unit(self, layout: Layout) -> tuple[float, float]:
        """In Hz, if the sampling rate is known."""
        return self.low * (layout.sfreq or 1), self.high * (layout.sfreq or 1)

    def words(self, layout: Layout) -> str:
        """With digits enough to tell the ends apart."""
        low, high = self.in_unit(layout)
        decimals = max(0, 1 - int(np.floor(np.log10(min(high - low, 9)))))
        ends = (np.format_float_positional(round(end, decimals), trim="-") for end in (low, high))
        return f"{' to '.join(ends)} {'Hz' if layout.sfreq else 'cycles a sample'}"


def frequencies_of(first: int, stop: int, length: int) -> Frequencies:
    """Those of the cosines from `first` up to `stop`, in a signal of that length."""
    return Frequencies(max(0, first - 0.5) / (2 * length), (stop - 0.5) / (2 * length))
