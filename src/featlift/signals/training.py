"""Fit the default signal model: each family by itself, then one blend of their held-out scores."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featlift import progress
from featlift.device import Device
from featlift.linear.blend import Blend, blend
from featlift.linear.ridge import squared_error
from featlift.linear.targets import Targets
from featlift.model.model import Candidate, Model
from featlift.parallel import thread_map
from featlift.signals.encoder import SignalEncoder, lengths_of, row_tasks
from featlift.signals.fixed.fitting import fit_covariances, fit_local, fit_windows
from featlift.signals.pooled.banks import draw_banks
from featlift.signals.pooled.block import PooledBlock
from featlift.signals.pooled.fitting import Scaling, fit_pooled, scaled_features
from featlift.signals.pooled.sketch import fit_sketched
from featlift.signals.pooled.sliding import with_thresholds

# The exact solver's time grows with the square of this. Further signals reach the model through the sketch.
PILOT_ROWS = 3200
_PILOT_VALUES = 2**28
# Local classifiers are tried where there are signals enough to learn them, and window means do nearly best.
_LEAST_ROWS_FOR_LOCAL, _NEARLY_BEST = 150, 1.15
_SHARPNESS, _PULL, _LEAST_SHARE = 6, 10.0, 0.01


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
        direction = rng.standard_normal(signals[0].size)
        parts = (
            np.nan_to_num(signals[rows], posinf=0, neginf=0) if encoder.any_length else signals[rows]
            for rows in row_tasks(signals)
        )
        keys = np.concatenate(
            [np.einsum("nv,v->n", part.reshape(len(part), -1), direction) for part in parts]
        )
        order = np.lexsort([keys, targets.codes])[rng.permutation(len(keys))]
        if len(order) > PILOT_ROWS:  # Even the rarest class gets its place among the first signals.
            codes = targets.codes[order]
            firsts = np.concatenate(
                [
                    np.flatnonzero(codes == code)[: PILOT_ROWS // (8 * len(classes)) + 1]
                    for code in range(len(classes))
                ]
            )
            order = order[np.argsort(~np.isin(np.arange(len(order)), firsts), kind="stable")]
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


def fit_default(training: Training) -> tuple[Model, np.ndarray]:
    """The model, and its scores for the first signals from fits that did not see them."""
    signals, targets, rng = training.signals, training.targets, training.rng
    banks = with_thresholds(draw_banks(training.encoder.gain > 0, training.usual_length, rng), signals, rng)
    count = min(len(signals), PILOT_ROWS, _PILOT_VALUES // int(np.prod(banks.feature_shape)))
    pilot, first = training.pilot(count), signals[:count]
    scalings: list[Scaling] = []

    def sliding() -> list[Candidate]:
        features, scaling = scaled_features(banks, first, pilot, training.device)
        scalings.append(scaling)
        return fit_pooled(features, scaling, pilot, training.device)

    def covariances() -> list[Candidate]:
        return fit_covariances(first, pilot, training.usual_length) if signals.shape[1] > 1 else []

    progress.advance("families", 0, 3)
    families = thread_map(lambda fit: fit(), [lambda: [fit_windows(signals, targets)], sliding, covariances])
    candidates = [replace(part, held_out=part.held_out[:count]) for family in families for part in family]
    progress.advance("families", 1, 3)
    losses = [squared_error(part.held_out, pilot) for part in candidates]
    if len(signals) >= _LEAST_ROWS_FOR_LOCAL and losses[0] <= _NEARLY_BEST * min(losses):
        local = fit_local(signals, targets, rng)
        candidates.append(replace(local, held_out=local.held_out[:count]))
    progress.advance("families", 2, 3)
    if len(signals) > count:
        candidates.append(fit_sketched(signals, targets, scalings[0], count, rng, training.device))
    mixture = _blend(candidates, pilot)
    model = Model.blended(training.encoder, candidates, mixture, training.classes)
    held_out = np.tensordot(mixture.weights, [part.held_out for part in candidates], 1) + mixture.bias
    progress.advance("families", 3, 3)
    return _with_one_pooled_block(model), held_out


def _blend(candidates: list[Candidate], targets: Targets) -> Blend:
    """The weights start from the losses, and the more signals there are, the further they may move."""
    losses = np.array([squared_error(part.held_out, targets) for part in candidates]) + 1e-12
    prior = (losses.min() / losses) ** _SHARPNESS
    prior *= prior > _LEAST_SHARE
    kept, prior = np.flatnonzero(prior), prior / prior.sum()
    scores = [candidates[place].held_out for place in kept]
    calibration = blend([np.tensordot(prior[kept], scores, 1)], targets)
    slope = calibration.weights[0]
    if len(kept) == 1 or slope == 0:
        return replace(calibration, weights=prior * slope)
    free = blend(scores, targets, prior[kept] * slope, _PULL * targets.weights.mean() / slope**2)
    prior[kept] = free.weights
    return replace(free, weights=prior)


def _with_one_pooled_block(model: Model) -> Model:
    """The pooled candidates weigh the same features, which need be computed only once."""
    pooled = [block for block in model.blocks if isinstance(block, PooledBlock)]
    if not pooled:
        return model
    merged = replace(pooled[0], weights=sum((block.weights for block in pooled[1:]), pooled[0].weights))
    return replace(model, blocks=(merged, *(block for block in model.blocks if block not in pooled)))
