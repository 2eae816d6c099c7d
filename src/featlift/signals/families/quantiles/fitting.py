"""A ridge on random steps of interval quantiles, and on their products.

QUANT (Dempster, Schmidt and Webb 2024) gives its quantiles to extremely randomised trees. Steps that are
drawn more often where they go with the target, alone and in pairs, do the same work as explicit features.
"""

from dataclasses import dataclass

import numpy as np

from featlift.device import Device
from featlift.linear.ridge.cholesky import penalised_whitener
from featlift.losses.targets import Targets
from featlift.parallel import slices, thread_map
from featlift.signals.block import moments
from featlift.signals.families.convolutions.block import PooledBlock
from featlift.signals.families.quantiles.block import QuantileBlock, signs
from featlift.signals.families.quantiles.levels import SPECTRUM, VALUE, VIEWS, Quantiles
from featlift.signals.training import SignalTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack

_ROWS_PER_TASK = 128
# Signals of few distinct values repeat their quantiles, and rounding must not decide on which side.
_MARGIN = 1e-4


@dataclass(frozen=True, kw_only=True)
class IntervalQuantiles(Family):
    """The draw learns from the labels, so it is made again without each fold.

    Attributes
    ----------
    depth, spectrum_depth : int
        The levels of intervals: the whole, its halves, its quarters, and so on.
    most_levels, samples_per_level : int
        The quantiles of an interval.
    drawn, kept : int
        The steps that are looked at, and those that become features. There are as many products.
    sharpness : float
        A step is kept by chances that go with this power of its correlation with the target.
    product_size, penalty : float
        Against the steps' size, and against the features' summed variance.
    """

    most_channels: int = 12
    depth: int = 3
    spectrum_depth: int = 7
    smoothing: int = 5
    most_levels: int = 16
    samples_per_level: int = 4
    drawn: int = 4000
    kept: int = 800
    sharpness: float = 3.0
    product_size: float = 0.7
    penalty: float = 0.1

    def supports(self, training: SignalTraining) -> bool:
        return training.has_bands and 1 <= int(np.count_nonzero(training.encoder.gain)) <= self.most_channels

    def fit(self, training: SignalTraining, stack: Stack) -> list[Candidate]:
        if not isinstance(max(stack.candidates, key=stack.share).blocks[0], PooledBlock):
            return []  # Quantiles and shapes both suit patterns that move, so they lead or lag together.
        signals, targets = training.inputs[: training.n_scored], training.scored
        rng = training.rng("quantiles")
        quantiles = self._quantiles(np.flatnonzero(training.encoder.gain), training.usual_length)
        tasks = slices(len(signals), _ROWS_PER_TASK)
        values = np.vstack(thread_map(lambda rows: quantiles.of(signals[rows]), tasks))
        stepped = rng.integers(len(quantiles), size=self.drawn)
        thresholds = values[rng.integers(len(values), size=self.drawn), stepped]
        thresholds += _MARGIN * (np.abs(thresholds) + _MARGIN)
        steps = signs(values.T[stepped], thresholds[:, None])
        draws = [self._draw(chances, rng) for chances in self._chances(steps, training.fold_contrasts)]
        sizes = np.repeat(np.array([1, self.product_size], np.float32), self.kept)[:, None]

        def fit(fold: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            singles, first, second = draws[fold]
            features = np.vstack([steps[singles], steps[first] * steps[second]])
            is_seen = training.folds != fold
            weights, bias = _ridge(features[:, is_seen] * sizes, targets[is_seen], self.penalty)
            return features, weights * sizes, bias

        *by_fold, (features, weights, bias) = thread_map(fit, range(len(draws)))
        held_out = np.empty(targets.values.shape)
        for fold, (own, without, shift) in enumerate(by_fold):
            held_out[training.folds == fold] = own[:, training.folds == fold].T @ without + shift
        singles, *pairs = draws[-1]
        used = np.concatenate([singles, np.setdiff1d(pairs, singles)])
        numbers = np.empty(self.drawn, np.int64)
        numbers[used] = np.arange(len(used))
        read, own = np.unique(stepped[used], return_inverse=True)
        weighed = weights.astype(np.float64), *moments(features.T)
        block = QuantileBlock(*weighed, quantiles[read], own, thresholds[used], numbers[np.array(pairs)])
        return [Candidate((block,), bias, training.excused(held_out))]

    def _quantiles(self, channels: np.ndarray, length: int) -> Quantiles:
        """Every other quantile of the values is relative to the median, and so free of an offset."""
        parts = []
        for view in range(VIEWS):
            deepest = self.spectrum_depth if view == SPECTRUM else self.depth
            for depth in range(min(deepest, length.bit_length() - 1)):
                count = min(self.most_levels, -(-(length >> depth) // self.samples_per_level))
                own, place, rank = np.indices((len(channels), 2**depth, count)).reshape(3, -1)
                level = rank / (count - 1) if count > 1 else np.full(len(rank), 0.5)
                is_relative = (rank % 2 == 1) & (view == VALUE)
                parts.append((channels[own], 0 * own + view, 0 * own + depth, place, level, is_relative))
        channels, views, depths, places, levels, are_relative = map(np.concatenate, zip(*parts, strict=True))
        return Quantiles(channels, views, depths, places, levels, are_relative, self.smoothing)

    def _chances(self, steps: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
        """(folds + 1, steps). Each output's correlations are scaled by its good ones, so all get steps."""
        flat = contrasts.reshape(-1, steps.shape[1]).astype(np.float32)
        sizes = np.abs(flat @ steps.T) / (np.sqrt((1 - steps.mean(axis=1) ** 2).clip(0)) + 0.1)
        good = np.partition(sizes, -self.kept // 4, axis=1)[:, -self.kept // 4, None]
        best = (sizes / (good + 1e-9)).reshape(*contrasts.shape[:2], -1).max(axis=1)
        chances = best.astype(np.float64) ** self.sharpness + 1e-9
        return chances / chances.sum(axis=1, keepdims=True)

    def _draw(self, chances: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Distinct single steps, and the two sides of as many pairs."""
        singles = np.sort(np.argpartition(rng.random(len(chances)) / chances, self.kept)[: self.kept])
        return singles, *rng.choice(len(chances), (2, self.kept), p=chances)


def _ridge(features: np.ndarray, targets: Targets, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """Weights and bias from (features, rows), which are overwritten, in the smaller of the two forms."""
    root, mean = np.sqrt(targets.weights).astype(np.float32), targets.mean(targets.values)
    centre = features @ (root**2 / (root @ root))
    features -= centre[:, None]
    features *= root
    wanted = ((targets.values - mean) * root[:, None]).astype(np.float32)
    is_dual = len(targets) < len(features)
    gram = features.T @ features if is_dual else features @ features.T
    factor = penalised_whitener(gram, penalty * float(gram.trace()) / len(targets) + 1e-6, Device())[0]
    solved = factor @ (factor.T @ (wanted if is_dual else features @ wanted))
    weights = features @ solved if is_dual else solved
    return weights, mean - centre @ weights
