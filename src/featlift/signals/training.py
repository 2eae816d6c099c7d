"""Fit the default signal model: each family by itself, then one blend of their held-out scores."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import call
from typing import Any

import numpy as np

from featlift import progress
from featlift.device import Device
from featlift.linear.ridge import squared_error
from featlift.linear.targets import Targets
from featlift.model.model import Candidate, Model
from featlift.parallel import thread_map
from featlift.signals.encoder import SignalEncoder, lengths_of, row_tasks
from featlift.signals.families.convolutions.banks import Banks, draw_banks
from featlift.signals.families.convolutions.block import PooledBlock
from featlift.signals.families.convolutions.fitting import fit_pooled, scaled_features
from featlift.signals.families.convolutions.sketch import fit_sketched
from featlift.signals.families.convolutions.sliding import with_thresholds
from featlift.signals.families.local.fitting import fit_local
from featlift.signals.families.means.fitting import fit_covariances, fit_windows
from featlift.signals.judging import Judge, blend_families

# The exact solver's time grows with the square of this. Further signals reach the model through the sketch.
PILOT_ROWS = 3200
_PILOT_VALUES, _FIRST_ROWS_BY_CLASS = 2**28, 200
# The linear families hold their features in memory, so they take this many signals of up to 16 channels.
_LINEAR_ROWS = 16_000
# Local classifiers are tried where there are signals enough to learn them, and window means do nearly best.
_LEAST_ROWS_FOR_LOCAL, _NEARLY_BEST = 150, 0.15


@dataclass(frozen=True, eq=False)
class Training:
    """Encoded signals and their targets, shuffled in a way that does not depend on the order they came in."""

    encoder: SignalEncoder
    signals: np.ndarray
    targets: Targets
    classes: np.ndarray
    rng: np.random.Generator
    device: Device

    @classmethod
    def shuffled(
        cls,
        encoder: SignalEncoder,
        signals: np.ndarray,
        targets: Targets,
        classes: np.ndarray,
        seed: Any,
        device: Device,
    ) -> Training:
        rng = np.random.default_rng(seed)
        order = np.lexsort([_content_keys(signals, rng), targets.codes])[rng.permutation(len(signals))]
        # Even the rarest class gets its place among the first signals.
        codes, quota = targets.codes[order], 1 + _FIRST_ROWS_BY_CLASS // len(classes)
        by_class = np.argsort(codes, kind="stable")
        ranks = np.empty(len(order), np.intp)
        ranks[by_class] = np.arange(len(order)) - np.searchsorted(codes[by_class], codes[by_class])
        order = order[np.argsort(ranks >= quota, kind="stable")]
        return cls(encoder, signals[order], targets[order], classes, rng, device)

    @property
    def usual_length(self) -> int:
        return int(np.median(lengths_of(self.signals))) if self.encoder.any_length else self.signals.shape[2]

    def pilot(self, count: int) -> Targets:
        """The targets of the first signals, weighted so that each class counts as it does among all."""
        first = self.targets[:count]
        if count >= len(self.targets):
            return first
        totals, seen = (
            np.bincount(part.codes, part.weights, len(self.classes)) for part in (self.targets, first)
        )
        return replace(
            first,
            weights=first.weights * (totals / totals.sum())[first.codes] * seen.sum() / seen[first.codes],
        )


def _content_keys(signals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    direction = rng.standard_normal(signals.shape[1:])
    parts = (np.where(np.isnan(signals[rows]), 0, signals[rows]) for rows in row_tasks(signals))
    return np.concatenate([np.einsum("nct,ct->n", part, direction) for part in parts])


def fit_default(training: Training) -> tuple[Model, np.ndarray]:
    """The model, and its scores for the first signals from fits that did not see them."""
    signals, targets, rng = training.signals, training.targets, training.rng
    banks = with_thresholds(draw_banks(training.encoder.gain > 0, training.usual_length, rng), signals, rng)
    count = min(len(signals), PILOT_ROWS, _PILOT_VALUES // int(np.prod(banks.feature_shape)))
    pilot, linear = training.pilot(count), slice(max(count, _LINEAR_ROWS // -(-signals.shape[1] // 16)))
    families, judge = [partial(_fit_sliding, training, banks, pilot)], Judge.of(pilot)
    # With about one signal a class the families cannot be compared, and sliding shapes are the best guess.
    if can_compare := len(judge.lonely) <= count / 2:
        families.insert(0, partial(fit_windows, signals[linear], targets[linear]))
    if can_compare and signals.shape[1] > 1:
        families.append(partial(fit_covariances, signals[:count], pilot, training.usual_length))
    progress.advance("families", 0, len(families) + 1)
    candidates = list(chain(*thread_map(call, families)))
    progress.advance("families", len(families), len(families) + 1)
    if can_compare and len(signals) >= _LEAST_ROWS_FOR_LOCAL and _is_time_locked(candidates, pilot, judge):
        candidates.append(fit_local(signals[linear], targets[linear], rng))
    scores = np.array([judge.fair(part.held_out[:count], pilot) for part in candidates])
    mixture = blend_families(scores, pilot)
    model = Model.blended(training.encoder, candidates, mixture, training.classes)
    progress.advance("families", len(families) + 1, len(families) + 1)
    return _with_one_pooled_block(model), np.tensordot(mixture.weights, scores, 1) + mixture.bias


def _is_time_locked(candidates: list[Candidate], pilot: Targets, judge: Judge) -> bool:
    """Whether the window means, which come first, do nearly best, both in their loss and in their gain."""
    losses = [judge(part.held_out[: len(pilot)], pilot) for part in candidates]
    guessing = squared_error(pilot.mean(pilot.values), pilot)
    return losses[0] - min(losses) <= min(
        _NEARLY_BEST * min(losses), max(guessing - min(losses), 0.02 * guessing) / 2
    )


def _fit_sliding(training: Training, banks: Banks, pilot: Targets) -> list[Candidate]:
    """Exact ridges on the first signals, and a sketched one on all, which twice as many make the best."""
    signals, device, count = training.signals, training.device, len(pilot)
    is_exact = len(signals) < 2 * count
    seen = pilot if is_exact else pilot[: count // 4]
    features, scaling = scaled_features(banks, signals[: len(seen)], seen, device)
    candidates = fit_pooled(features, scaling, pilot, training.rng, device) if is_exact else []
    del features
    if len(signals) > count:
        candidates.append(fit_sketched(signals, training.targets, scaling, count, training.rng, device))
    return candidates


def _with_one_pooled_block(model: Model) -> Model:
    """The pooled candidates weigh the same features, which need be computed only once."""
    pooled = [block for block in model.blocks if isinstance(block, PooledBlock)]
    if not pooled:
        return model
    merged = replace(pooled[0], weights=sum((block.weights for block in pooled[1:]), pooled[0].weights))
    return replace(model, blocks=(merged, *(block for block in model.blocks if block not in pooled)))
