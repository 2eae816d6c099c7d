"""Kernel local classifiers, by explicit features, so that a model keeps no training signal."""

from dataclasses import dataclass, replace

import numpy as np

KERNELS = ("linear", "quadratic", "gaussian")
_FREQUENCIES = 24
_SHRINKAGE = 1e-3


@dataclass(frozen=True, eq=False)
class Kernel:
    """The nonlinear part of some local classifiers; the leading axes of the arrays count those.

    A window is whitened to `u = axes @ (window - centre)`. Its features are the products of pairs
    of entries of `u` (the kernel (u . u')^2), or waves at `frequencies` (the Gaussian kernel).
    """

    centre: np.ndarray
    axes: np.ndarray
    frequencies: np.ndarray | None
    weights: np.ndarray

    @classmethod
    def around(cls, name: str, windows: np.ndarray, row_weights: np.ndarray, seen: np.ndarray) -> Kernel:
        """A kernel, not yet weighted, on the `seen` taps of (..., taps, rows) windows of unit scale."""
        taps, shares = windows.shape[-2], row_weights / (row_weights.sum() or 1)
        centre = windows @ shares
        centred = (windows - centre[..., None]) * seen[..., None]
        spectrum, vectors = np.linalg.eigh((centred * shares) @ centred.mT)
        spectrum += _SHRINKAGE * spectrum.mean(axis=-1, keepdims=True) + 1e-12
        axes = (vectors / np.sqrt(spectrum)[..., None, :]) @ vectors.mT * seen[..., None, :]
        # The frequencies only approximate one fixed kernel, so they need no seed of the user's.
        frequencies = np.random.default_rng(0).standard_normal((_FREQUENCIES, taps)) / np.sqrt(taps)
        return cls(
            centre, axes, frequencies if name == "gaussian" else None, np.empty((*centre.shape[:-1], 0))
        )

    def __getitem__(self, which: int | tuple[int | slice, ...]) -> Kernel:
        return replace(self, centre=self.centre[which], axes=self.axes[which], weights=self.weights[which])

    @classmethod
    def joined(cls, parts: list[Kernel], shape: tuple[int, ...]) -> Kernel:
        """Kernels with one leading axis, end to end, with that axis reshaped."""

        def join(field: str) -> np.ndarray:
            values = np.concatenate([getattr(part, field) for part in parts])
            return values.reshape(*shape, *values.shape[1:])

        return cls(join("centre"), join("axes"), parts[0].frequencies, join("weights"))

    def features(self, windows: np.ndarray) -> np.ndarray:
        """(..., features, rows) for (..., taps, rows) windows."""
        whitened = self.axes @ (windows - self.centre[..., None])
        if self.frequencies is not None:
            phases = self.frequencies @ whitened
            return np.concatenate([np.cos(phases), np.sin(phases)], axis=-2) / np.sqrt(len(self.frequencies))
        taps = whitened.shape[-2]
        first, second = np.triu_indices(taps)
        factors = np.where(first == second, 1, np.sqrt(2))[:, None] / taps
        return whitened[..., first, :] * whitened[..., second, :] * factors

    def scores(self, windows: np.ndarray) -> np.ndarray:
        return np.einsum("...f,...fn->...n", self.weights, self.features(windows))

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Whether the arrays suit windows of `shape`, (..., taps)."""
        taps = shape[-1]
        if self.frequencies is not None and self.frequencies.shape[1:] != (taps,):
            return False
        count = taps * (taps + 1) // 2 if self.frequencies is None else 2 * len(self.frequencies)
        shapes = self.centre.shape, self.axes.shape, self.weights.shape
        return shapes == (shape, (*shape, taps), (*shape[:-1], count))
