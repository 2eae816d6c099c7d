"""Random dilated convolutions, pooled as in MiniRocket and Hydra (Dempster, Schmidt and Webb 2021, 2023)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from featlift.signals.families.convolutions.banks import draw_banks
from featlift.signals.families.convolutions.ridge import fit_pooled, scaled_features
from featlift.signals.families.convolutions.sketch import fit_sketched
from featlift.signals.families.convolutions.sliding import with_thresholds
from featlift.signals.training import SignalTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack


@dataclass(frozen=True, kw_only=True)
class Convolutions(Family):
    """Exact ridges on the scored signals, and a sketched one on all, which twice as many make the best."""

    most_values: int = 2**29

    def fit(self, training: SignalTraining, stack: Stack) -> list[Candidate]:
        signals, scored, device, rng = (
            training.inputs,
            training.scored,
            training.device,
            training.rng("banks"),
        )
        banks = with_thresholds(
            draw_banks(training.encoder.gain > 0, training.usual_length, rng), signals, rng
        )
        is_exact = (
            len(signals) < 2 * len(scored) and len(scored) * np.prod(banks.feature_shape) <= self.most_values
        )
        seen = scored if is_exact else scored[: len(scored) // 4]
        features, scaling = scaled_features(banks, signals[: len(seen)], seen, device)
        candidates = fit_pooled(features, scaling, scored, rng, device) if is_exact else []
        del features
        if len(signals) > len(scored) or not is_exact:
            candidates.append(fit_sketched(signals, training.targets, scaling, len(scored), rng, device))
        return candidates
