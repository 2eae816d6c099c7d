"""Fit the families that do not slide. Each takes as many of the shuffled signals as it has room for."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from featlift.linear.ridge import fit_ridge
from featlift.linear.targets import Targets
from featlift.model.model import Candidate
from featlift.parallel import thread_map
from featlift.signals.block import moments
from featlift.signals.fixed.blocks import LocalBlock, WindowBlock, lifted, window_means
from featlift.signals.fixed.covariance import CovarianceBlock, band_of, cosines, covariances, log_entries
from featlift.signals.layout import Layout
from featlift.signals.lifting.encoder import GridEncoder
from featlift.signals.lifting.plan import Plan, plans_for
from featlift.signals.lifting.pyramid import max_levels
from featlift.signals.lifting.training import Contest, fit_stage
from featlift.signals.pooled.arrays import equal_lengths

_MOST_ROWS = 16_000
_MOST_WINDOWS, _MOST_WINDOWS_IN_ALL = 512, 2048
# Smooth signals, such as spectra, differ in directions that hold a millionth of their variance.
_WINDOW_PENALTIES = np.logspace(-6, 2.5, 12)

_LOCAL_WINDOWS, _MOST_SPATIAL_FILTERS, _MOST_CONTESTS, _MOST_LOCAL_CLASSIFIERS = 64, 4, 6, 256
_FOLDS = 5
WHITE, RANK, SHRINK = 1, 1, 1e-2

_MOST_COMPONENTS, _MOST_OCTAVES, _LEAST_COSINES = 32, 7, 6
_VALUES_PER_BATCH = 2**20


def fit_windows(signals: np.ndarray, targets: Targets) -> Candidate:
    signals, targets = signals[:_MOST_ROWS], targets[:_MOST_ROWS]
    _, channels, length = signals.shape
    width = min(length, -(-length // min(_MOST_WINDOWS, max(1, _MOST_WINDOWS_IN_ALL // channels))))
    features = window_means(signals, width, length // width).reshape(len(signals), -1)
    ridge, (means, spreads) = fit_ridge(features, targets, _WINDOW_PENALTIES), moments(features)
    block = WindowBlock(ridge.weights, means, spreads, width, means.reshape(channels, -1))
    return Candidate((block,), ridge.bias, ridge.held_out)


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
    width = max(1, signals.shape[2] // _LOCAL_WINDOWS)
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
    """A local classifier's score varies as far as it separates, so the ridge favours the good ones."""
    spatial, sizes = _spatial_filters(windows, targets)
    filtered, codes = spatial @ windows, targets.codes
    totals = np.bincount(codes, targets.weights)
    contenders = np.argsort(-totals, kind="stable")[: 1 if targets.n_outputs == 1 else _MOST_CONTESTS]
    contests = [
        Contest.between(np.where(np.arange(len(totals)) == own, 1, -1), codes, targets.weights, BAL)
        for own in contenders
    ]
    stages = tuple(fit_stage(filtered, contest, plan) for contest in contests)
    features = lifted(stages, filtered)
    emphasis = np.tile(np.outer(sizes, np.where(plan.grid.is_detail, 1, COARSE)).ravel(), len(stages))
    kept = np.sort(np.argsort(-features.std(axis=0) * emphasis, kind="stable")[:_MOST_LOCAL_CLASSIFIERS])
    ridge = fit_ridge(features[:, kept] * emphasis[kept], replace(targets, groups=None))
    weights = ridge.weights * emphasis[kept, None]
    return LocalBlock(
        weights, *moments(features[:, kept]), width, windows.mean(axis=0), spatial, stages, kept
    ), ridge.bias


BAL, COARSE = True, 1


def _spatial_filters(windows: np.ndarray, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """The sums of channels in which the class averages differ most against the noise, and by how much."""
    centred = windows - np.tensordot(targets.weights, windows, 1) / targets.weights.sum()
    whitening = _whitening(np.tensordot(centred, centred, ((0, 2), (0, 2))), windows.shape[1])
    differences = whitening @ np.tensordot(targets.values.T * targets.weights, centred, 1)
    axes, sizes, _ = np.linalg.svd(np.hstack(differences), full_matrices=False)
    spatial = axes.T[:_MOST_SPATIAL_FILTERS] @ whitening
    spatial /= spatial[np.arange(len(spatial)), np.abs(spatial).argmax(axis=1), None]
    return spatial, (sizes[: len(spatial)] / (sizes[0] or 1)) ** RANK


def _whitening(covariance: np.ndarray, most: int) -> np.ndarray:
    """Filters that each stay near one channel or, for over `most` channels, the leading components."""
    powers, axes = np.linalg.eigh(covariance)
    filters = (axes / np.sqrt(powers.clip(0) + SHRINK * (powers.mean() or 1))).T
    return axes @ filters if len(powers) <= most else filters[: -most - 1 : -1]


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
        spatial = _whitening(total / len(signals), _MOST_COMPONENTS)
        features = np.empty((len(signals), len(spatial) * (len(spatial) + 1) // 2))
        for rows, band in bands:
            features[rows] = log_entries(covariances(spatial @ band))
        ridge = fit_ridge(features, targets)
        return Candidate(
            (CovarianceBlock(ridge.weights, *moments(features), octave, spatial),), ridge.bias, ridge.held_out
        )

    return thread_map(fit, octaves)
