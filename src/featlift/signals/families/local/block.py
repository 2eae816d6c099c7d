"""The discriminative lifting's local classifiers (Jakuczun) on learned spatial filters, as a block."""

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.signals.encoder import SignalEncoder
from featlift.signals.families.means.block import MeanBlock
from featlift.signals.lifting.stage import Stage


@dataclass(frozen=True, eq=False)
class LocalBlock(MeanBlock):
    """The window means of learned spatial filters, and the discriminative lifting's classifiers on them.

    `spatial` is (filters, channels). `kept` picks from the columns of `with_lifted`.
    """

    family = "local classifiers"

    spatial: np.ndarray
    stages: tuple[Stage, ...]
    kept: np.ndarray

    def of_windows(self, windows: np.ndarray) -> np.ndarray:
        return with_lifted(self.stages, self.spatial @ windows)[:, self.kept]

    def _window_weights(self) -> np.ndarray:
        size = len(self.spatial) * self.average.shape[1]
        units = np.eye(size).reshape(size, len(self.spatial), -1)
        filters = with_lifted(self.stages, units)[:, self.kept] @ self.weights
        return np.tensordot(self.spatial.T, filters.reshape(len(self.spatial), self.average.shape[1], -1), 1)

    def feature_names(self, encoder: SignalEncoder) -> list[str]:
        grid, count = self.stages[0].grid, len(self.spatial)
        channels = [
            f"spatial filter {number + 1}, " * (encoder.layout.n_channels > 1) for number in range(count)
        ]
        (firsts, lasts), levels, names = grid.supports(), grid.places()[0], []
        shape = 1 + len(self.stages), len(channels), len(grid)
        for stage, spatial, place in zip(*np.unravel_index(self.kept, shape), strict=True):
            if stage:
                span, error = (firsts[place], lasts[place]), self.stages[stage - 1].errors[spatial, place]
                noun = f"local classifier (level {levels[place]}, error {error:.0%})"
            else:
                span, noun = (place, place), "filtered mean"
            names.append(f"{channels[spatial]}{encoder.layout.span(*self._samples(*span))}: {noun}")
        return names

    def _whole(self, encoder: SignalEncoder) -> str:
        source = " of spatial filters" * (encoder.layout.n_channels > 1)
        return f"{len(self)} local classifiers and means{source}"

    def check(self, encoder: SignalEncoder) -> None:
        self._check_windows(encoder)
        require(
            self.stages and self.spatial.shape[1:] == self.average.shape[:1], "its spatial filters do not fit"
        )
        for stage in self.stages:
            stage.check(len(self.spatial), self.average.shape[1])
        count = (1 + len(self.stages)) * self.stages[0].bias.size
        fits = (
            self.kept.ndim == 1
            and self.kept.dtype.kind == "i"
            and ((self.kept >= 0) & (self.kept < count)).all()
        )
        require(fits, "it names local classifiers that it lacks")
        self._require_count(len(self.kept))


def with_lifted(stages: tuple[Stage, ...], windows: np.ndarray) -> np.ndarray:
    """The flattened windows, then each stage's coefficients."""
    return np.hstack([windows, *(stage.apply(windows) for stage in stages)]).reshape(len(windows), -1)
