"""A fitted lifting along one axis, for one binary subproblem."""

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.parallel import slices, thread_map
from featlift.signals.lifting.kernels import Kernel
from featlift.signals.lifting.loops import lift
from featlift.signals.lifting.pyramid import DyadicGrid, level_starts, pyramid

_VALUES_PER_TASK = 2**18
_WINDOWS_PER_BLOCK = 2**15


def coefficient_blocks(count: int, n_rows: int) -> list[slice]:
    """Slices of the coefficients whose windows, and their kernel features, take little memory."""
    return slices(count, max(1, _WINDOWS_PER_BLOCK // max(n_rows, 1)))


@dataclass(frozen=True, eq=False)
class Stage:
    """A coefficient is `taps` times its nodes, plus its `kernel` part; with `bias` it is a classifier.

    `taps` is (channels, coefficients, taps), in the unit of the signals. `bias` and the
    leave-one-out `errors` are (channels, coefficients).
    """

    grid: DyadicGrid
    taps: np.ndarray
    bias: np.ndarray
    errors: np.ndarray
    kernel: Kernel | None = None

    def apply(self, signals: np.ndarray) -> np.ndarray:
        """The coefficients of (n, channels, time) signals, in the same shape."""
        signals = np.require(signals, np.float64, ["C", "W"])
        out, wires = np.empty(signals.shape), self.grid.wiring

        def fill(rows: slice) -> None:
            lift(signals[rows], *wires, self.taps, out[rows])
            if self.kernel is not None:
                for channel in range(len(self.taps)):
                    nodes = pyramid(signals[rows, channel].T, self.grid.levels)
                    out[rows, channel] += self._kernel_part(nodes, wires[1], channel, slice(None)).T

        thread_map(fill, slices(len(signals), 4 * (1 + _VALUES_PER_TASK // 4 // self.bias.size)))
        return out

    def _kernel_part(self, values: np.ndarray, nodes: np.ndarray, channel: int, which: slice) -> np.ndarray:
        assert self.kernel is not None
        kernel, nodes = self.kernel[channel, which], nodes[which]
        blocks = coefficient_blocks(len(nodes), values.shape[1])
        return np.concatenate([kernel[block,].scores(values[nodes[block]]) for block in blocks])

    def invert(self, coefficients: np.ndarray) -> np.ndarray:
        """Undo predict, update and split, from the coarsest level down."""
        length, nodes, levels = len(self.grid), self.grid.nodes(), self.grid.places()[0]
        starts = level_starts(length, self.grid.levels)
        coarse = slice(starts[-1] - starts[-2])
        signals = np.empty(coefficients.shape)
        for channel, taps in enumerate(self.taps):
            given, values = coefficients[:, channel].T, np.zeros((starts[-1], len(coefficients)))
            values[starts[-2] :] = given[coarse] / taps[coarse, :1]
            for level in range(self.grid.levels, 0, -1):
                first, last = np.flatnonzero(self.grid.is_detail & (levels == level))[[0, -1]]
                which = slice(first, last + 1)
                known = sum(
                    taps[which, tap, None] * values[nodes[which, tap]] for tap in range(1, taps.shape[1])
                )
                if self.kernel is not None:
                    known += self._kernel_part(values, nodes, channel, which)
                even = (given[which] - known) / taps[which, :1]
                fine = values[starts[level - 1] : starts[level]]
                means = values[starts[level] : starts[level + 1]]
                fine[::2], fine[1::2] = means, even
                fine[: 2 * len(even) : 2] += means[: len(even)] - even
            signals[:, channel] = values[:length].T
        return signals

    @property
    def even_shares(self) -> np.ndarray:
        """Each even node's weight, as a share of its classifier's. Inverting divides by it."""
        sizes = np.abs(self.taps)
        return sizes[..., 0] / np.maximum(sizes.sum(axis=-1), np.finfo(float).tiny)

    @property
    def is_nonlinear_in_even(self) -> bool:
        return self.kernel is not None and bool(self.kernel.axes[..., 0].any())

    def check(self, channels: int, length: int) -> None:
        require(self.grid.is_valid() and len(self.grid) == length, "its windows do not fit its signals")
        shape = (channels, *self.grid.reads.shape)
        fits = self.taps.shape == shape and self.bias.shape == self.errors.shape == shape[:2]
        require(fits and self.taps.dtype == np.float64, "its local classifiers do not fit its windows")
        require(self.kernel is None or self.kernel.fits(shape), "its kernels do not fit its windows")
