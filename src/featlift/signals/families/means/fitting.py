"""Ridge regression (Hoerl and Kennard 1970) on the means of short windows, and on their slopes."""

from dataclasses import dataclass

import numpy as np

from featlift.linear.ridge.spectral import fit_ridge
from featlift.signals.families.means.block import MeanBlock, window_means, window_width
from featlift.signals.frequencies import cosines, from_cosines
from featlift.signals.training import SignalTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack

# Smooth signals, such as spectra, differ in directions that hold a millionth of their variance.
_PENALTIES = np.logspace(-6, 2.5, 12)


@dataclass(frozen=True, kw_only=True)
class WindowMeans(Family):
    most_windows: int = 512
    most_windows_in_all: int = 2048

    def supports(self, training: SignalTraining) -> bool:
        return training.can_compare and not training.is_spectrum  # Smoothed slopes do all that it does.

    def fit(self, training: SignalTraining, stack: Stack) -> list[Candidate]:
        signals, targets = training.inputs[training.linear_rows], training.targets[training.linear_rows]
        width = window_width(signals, self.most_windows, self.most_windows_in_all)
        windows = window_means(signals, width)
        _, channels, count = windows.shape
        waves = cosines(windows).reshape(len(signals), -1)
        # A ridge on the windows and on their slopes, each as large as the other, is one on scaled cosines.
        sharpness = np.tile(np.sin(np.pi / 2 * np.arange(count) / count) ** 2, channels)
        variances = waves.var(axis=0)
        slope_variance = variances @ sharpness + 1e-9 * variances.sum()
        gains = np.sqrt(1 + sharpness * variances.sum() / (slope_variance or 1))
        ridge = fit_ridge(waves * gains, targets, _PENALTIES)
        weights = from_cosines((ridge.weights.T * gains).reshape(-1, channels, count))
        block = MeanBlock.of_filter(weights, windows, width)
        return [Candidate((block,), ridge.bias, ridge.held_out[: training.n_scored])]
