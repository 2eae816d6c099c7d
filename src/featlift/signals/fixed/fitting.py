"""Fit the families that do not slide. Each takes as many of the shuffled signals as it has room for."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.fft import idct

from featlift.linear.ridge import fit_ridge
from featlift.linear.targets import Targets
from featlift.model.model import Candidate
from featlift.parallel import thread_map
from featlift.signals.block import moments
from featlift.signals.encoder import equal_lengths
from featlift.signals.fixed.blocks import LocalBlock, WindowBlock, window_means, with_lifted
from featlift.signals.fixed.covariance import CovarianceBlock, band_of, cosines, covariances, log_entries
from featlift.signals.judging import Judge
from featlift.signals.layout import Layout
from featlift.signals.lifting.encoder import GridEncoder
from featlift.signals.lifting.plan import Plan, plans_for
from featlift.signals.lifting.pyramid import Grid, max_levels
from featlift.signals.lifting.training import Contest, fit_stage

_MOST_ROWS = 16_000
_MOST_WINDOWS, _MOST_WINDOWS_IN_ALL = 512, 2048
# Smooth signals, such as spectra, differ in directions that hold a millionth of their variance.
_WINDOW_PENALTIES = np.logspace(-6, 2.5, 12)

_LOCAL_WINDOWS, _MOST_SPATIAL_FILTERS, _MOST_CONTESTS, _MOST_LOCAL_FEATURES = 64, 4, 6, 320
_FOLDS = 5
_EMPHASIS_REACH, _LOCAL_SHARE, _SHRINKAGE = 4, 0.5, 1e-3

_MOST_COMPONENTS, _MOST_OCTAVES, _LEAST_COSINES = 32, 7, 6
_VALUES_PER_BATCH = 2**20


def fit_windows(signals: np.ndarray, targets: Targets) -> list[Candidate]:
    signals, targets = signals[:_MOST_ROWS], targets[:_MOST_ROWS]
    _, channels, length = signals.shape
    width = min(length, -(-length // min(_MOST_WINDOWS, max(1, _MOST_WINDOWS_IN_ALL // channels))))
    windows = window_means(signals, width, length // width)
    waves = cosines(windows).reshape(len(signals), -1)
    # A ridge on the windows and on their slopes, each as large as the other, is one on scaled cosines.
    sharpness = np.tile(np.sin(np.pi / 2 * np.arange(length // width) / (length // width)) ** 2, channels)
    variances = waves.var(axis=0)
    gains = np.sqrt(1 + sharpness * variances.sum() / (variances @ sharpness + 1e-9 * variances.sum() or 1))
    ridge = fit_ridge(waves * gains, targets, _WINDOW_PENALTIES, Judge.of(targets))
    weights = idct((ridge.weights.T * gains).reshape(-1, *windows.shape[1:]), norm="ortho")
    means, spreads = moments(windows.reshape(len(signals), -1))
    block = WindowBlock(
        weights.reshape(len(weights), -1).T, means, spreads, width, means.reshape(channels, -1)
    )
    return [Candidate((block,), ridge.bias, ridge.held_out)]


@dataclass
class _LiftingSettings:
    levels: int
    window: int = 4
    nu: float = 1.0
    variant: str = "regularized"
    degree: None = None
    kernel: str = "linear"


def fit_local(signals: np.ndarray, targets: Targets, rng: np.random.Generator) -> Candidate:
    """Filters and local classifiers learn from the labels, so the held-out scores come from folds."""
    signals, targets = signals[:_MOST_ROWS], targets[:_MOST_ROWS]
    width = -(-signals.shape[2] // _LOCAL_WINDOWS)
    count = signals.shape[2] // width
    windows, folds = window_means(signals, width, count), targets.folds(_FOLDS, rng)
    encoder = GridEncoder(Layout(1, count, False), (count,), False, False)
    plan, held_out = (
        plans_for(encoder, _LiftingSettings(min(3, max_levels(count))))[0],
        np.empty(targets.values.shape),
    )

    def fit(fold: int) -> tuple[LocalBlock, np.ndarray]:
        left_out = folds == fold
        block, bias = _fit_lifting(windows[~left_out], targets[~left_out], width, plan)
        if left_out.any():
            held_out[left_out] = block.of_windows(windows[left_out]) @ block.weights + bias
        return block, bias

    block, bias = thread_map(fit, [-1, *np.unique(folds)])[0]
    return Candidate((block,), bias, held_out)


def _fit_lifting(
    windows: np.ndarray, targets: Targets, width: int, plan: Plan
) -> tuple[LocalBlock, np.ndarray]:
    """A first ridge says which sums of channels and which times matter, and a second favours them."""
    average = windows.mean(axis=0)
    centred = windows - average
    whitening = _whitening(np.tensordot(centred, centred, ((0, 2), (0, 2))) / centred[:, 0].size)
    centred = whitening @ centred
    # A noisy trial, such as one with a blink, says less.
    powers = np.einsum("nct,nct->n", centred, centred)
    targets = replace(
        targets, weights=targets.weights / (0.5 + powers / (np.median(powers) or 1)), groups=None
    )
    first = fit_ridge(centred.reshape(len(centred), -1), targets).weights.reshape(len(whitening), -1)
    axes, sizes, _ = np.linalg.svd(first, full_matrices=False)
    spatial, sizes = axes.T[:_MOST_SPATIAL_FILTERS] @ whitening, sizes[:_MOST_SPATIAL_FILTERS]
    spatial *= np.sign(spatial[np.arange(len(spatial)), np.abs(spatial).argmax(axis=1), None])
    filtered = spatial @ windows
    stages = tuple(fit_stage(filtered, contest, plan) for contest in _contests(targets))
    features = with_lifted(stages, filtered)
    by_time = (first.reshape(len(first), len(plan.grid), -1) ** 2).sum(axis=(0, 2))
    emphasis = _emphasis(sizes, by_time, features.std(axis=0), plan.grid)
    ranks = emphasis * features.std(axis=0)
    kept = np.sort(
        np.argsort(-ranks, kind="stable")[: min(_MOST_LOCAL_FEATURES, max(1, np.count_nonzero(ranks)))]
    )
    ridge = fit_ridge(features[:, kept] * emphasis[kept], targets)
    weights = ridge.weights * emphasis[kept, None]
    return LocalBlock(weights, *moments(features[:, kept]), width, average, spatial, stages, kept), ridge.bias


def _contests(targets: Targets) -> list[Contest]:
    """Each of the commonest classes against the rest."""
    codes = targets.codes
    totals = np.bincount(codes, targets.weights)
    commonest = np.argsort(-totals, kind="stable")[: min(targets.n_outputs, _MOST_CONTESTS)]
    sides = np.where(np.arange(len(totals)) == commonest[:, None], 1, -1)
    return [Contest.between(side, codes, targets.weights, balanced=True) for side in sides]


def _emphasis(by_filter: np.ndarray, by_time: np.ndarray, spreads: np.ndarray, grid: Grid) -> np.ndarray:
    """A factor for each column of `with_lifted`. A local classifier's spread says how good it is."""
    places = np.arange(len(grid))
    by_time = np.sqrt((np.abs(places - places[:, None]) <= _EMPHASIS_REACH) @ by_time)
    spreads = spreads.reshape(-1, len(by_filter), len(grid))
    emphasis = np.empty(spreads.shape)
    emphasis[0] = np.outer(by_filter, by_time)
    emphasis[1:] = np.outer(by_filter, by_time[np.add(*grid.supports()) // 2] * grid.is_detail)
    sizes = np.linalg.norm(emphasis[0] * spreads[0]), np.linalg.norm(emphasis[1:] * spreads[1:])
    emphasis[1:] *= _LOCAL_SHARE * sizes[0] / (sizes[1] or 1)
    return emphasis.ravel()


def _whitening(covariance: np.ndarray) -> np.ndarray:
    """Filters that each stay near one channel or, for many channels, the leading components."""
    powers, axes = np.linalg.eigh(covariance)
    filters = (axes / np.sqrt(powers.clip(0) + _SHRINKAGE * (powers.mean() or 1))).T
    return axes @ filters if len(powers) <= _MOST_COMPONENTS else filters[: -_MOST_COMPONENTS - 1 : -1]


def fit_covariances(signals: np.ndarray, targets: Targets, length: int) -> list[Candidate]:
    """One candidate for each octave, since most octaves hold only noise."""
    octaves = [octave for octave in range(_MOST_OCTAVES) if length >> octave + 1 >= _LEAST_COSINES]
    batches = [
        (rows, cosines(batch))
        for rows, batch in equal_lengths(signals, _VALUES_PER_BATCH // signals.shape[1])
    ]

    def fit(octave: int) -> Candidate:
        bands = [(rows, waves[..., band_of(waves.shape[2], octave)]) for rows, waves in batches]
        total = np.sum([covariances(band).sum(axis=0) for _, band in bands], axis=0)
        spatial = _whitening(total / len(signals))
        features = np.empty((len(signals), len(spatial) * (len(spatial) + 1) // 2))
        for rows, band in bands:
            features[rows] = log_entries(covariances(spatial @ band))
        ridge = fit_ridge(features, targets, judge=Judge.of(targets))
        return Candidate(
            (CovarianceBlock(ridge.weights, *moments(features), octave, spatial),), ridge.bias, ridge.held_out
        )

    return thread_map(fit, octaves)
