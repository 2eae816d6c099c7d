"""Weigh the families by how they do together on rows that they did not see."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from featlift.linear.blend import Blend, blend
from featlift.linear.loss import constant_scores, mean_loss
from featlift.linear.targets import Targets
from featlift.model.model import Candidate

_PULL_IN_ROWS = 20.0
_LEAST_SHARE = 0.05
# Boosted trees are scored by single members, but predict as their mean, refitted on every row.
_UNDERRATED = {"boosted": 2.5}


@dataclass(frozen=True, eq=False)
class Mix:
    """The families that were kept. `shares` add up to about 1; the blend's weights also calibrate."""

    candidates: dict[str, Candidate]
    shares: dict[str, float]
    blend: Blend

    def held_out(self, n_rows: int) -> np.ndarray:
        scores = np.tile(self.blend.bias, (n_rows, 1))
        for weight, candidate in zip(self.blend.weights, self.candidates.values(), strict=True):
            scores += weight * candidate.held_out
        return scores


def mix(candidates: dict[str, Candidate], targets: Targets) -> Mix:
    """Calibrate each family, then blend them. Small tables need the pull to shares set by the losses."""
    alone = {name: blend([candidate.held_out], targets) for name, candidate in candidates.items()}
    names = [name for name, fit in alone.items() if fit.weights[0] > 0]
    while names:
        fits = [alone[name] for name in names]
        scores = [candidates[name].held_out * alone[name].weights[0] + alone[name].bias for name in names]
        losses = np.array([fit.loss for fit in fits]) + 1e-12
        prior = (losses.min() / losses) ** 3 * [_UNDERRATED.get(name, 1) for name in names]
        # The squared error is a log likelihood only once it is divided by the noise.
        pull = _PULL_IN_ROWS * (1 if targets.are_classes else losses.min())
        together = blend(scores, targets, prior / prior.sum(), pull)
        is_kept = together.weights >= _LEAST_SHARE * together.weights.sum()
        if is_kept.all():
            weights = together.weights * [fit.weights[0] for fit in fits]
            bias = together.bias + together.weights @ [fit.bias for fit in fits]
            shares = dict(zip(names, together.weights.tolist(), strict=True))
            return Mix(
                {name: candidates[name] for name in names}, shares, Blend(weights, bias, together.loss)
            )
        names = [name for name, kept in zip(names, is_kept, strict=True) if kept]
    bias = constant_scores(targets)
    return Mix({}, {}, Blend(np.zeros(0), bias, mean_loss(np.tile(bias, (len(targets), 1)), targets)))
