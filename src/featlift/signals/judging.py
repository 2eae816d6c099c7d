"""Judge held-out scores, and blend the families by them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from featlift.linear.blend import Blend, blend
from featlift.linear.ridge import squared_error
from featlift.linear.targets import Targets

_SHARPNESS, _PULL, _LEAST_SHARE = 6, 10.0, 0.02
# A few signals may well rank wrongly when left out. The model then stays unsure, but still answers.
_LEAST_SLOPE = 0.5


@dataclass(frozen=True, eq=False)
class Judge:
    """A signal that takes its whole class with it when left out is `lonely`.

    Its held-out score is wrong whatever the model, so it counts as half right. Otherwise one example
    of each class would teach that nothing can be learned.
    """

    lonely: np.ndarray

    @classmethod
    def of(cls, targets: Targets) -> Judge:
        codes, groups = targets.codes, np.arange(len(targets)) if targets.groups is None else targets.groups
        some_group = np.zeros(codes.max() + 1, groups.dtype)
        some_group[codes] = groups
        return cls(np.flatnonzero(np.bincount(codes, groups != some_group[codes])[codes] == 0))

    def fair(self, scores: np.ndarray, targets: Targets) -> np.ndarray:
        if not len(self.lonely):
            return scores
        scores = scores.copy()
        scores[self.lonely] = (targets.values[self.lonely] + targets.mean(targets.values)) / 2
        return scores

    def __call__(self, scores: np.ndarray, targets: Targets) -> float:
        return squared_error(self.fair(scores, targets), targets)


def blend_families(scores: np.ndarray, targets: Targets) -> Blend:
    """`scores` is (families, n, outputs). Weights start from the losses; more signals move them further."""
    losses = np.array([squared_error(family, targets) for family in scores]) + 1e-12
    weights = (losses.min() / losses) ** _SHARPNESS
    weights *= weights > _LEAST_SHARE
    kept, weights = np.flatnonzero(weights), weights / weights.sum()
    fit = blend([np.tensordot(weights, scores, 1)], targets)
    slope = fit.weights[0]
    weights *= slope
    if len(kept) > 1 and slope > _LEAST_SLOPE:
        fit = blend(list(scores[kept]), targets, weights[kept], _PULL * targets.weights.mean() / slope**2)
        weights[kept] = fit.weights
    # A family that adds next to nothing is not worth its time at prediction.
    sizes = weights * scores.std(axis=1).mean(axis=1)
    final = weights * (sizes >= _LEAST_SHARE * sizes.sum())
    final[losses.argmin()] += max(0, _LEAST_SLOPE - final.sum())
    return replace(fit, weights=final, bias=fit.bias + (weights - final) @ targets.mean(scores))
