"""Ridge regression in the tangent space of each octave's covariances (Barachant et al. 2012)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from featlift.linear.ridge.spectral import fit_ridge
from featlift.parallel import thread_map
from featlift.signals.block import moments
from featlift.signals.encoder import equal_lengths
from featlift.signals.families.rhythms.covariance import (
    CovarianceBlock,
    band_of,
    cosines,
    covariances,
    log_entries,
    summed_covariance,
    whitening_of,
)
from featlift.signals.training import SignalTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack

_VALUES_PER_BATCH = 2**20


@dataclass(frozen=True, kw_only=True)
class Covariances(Family):
    """One candidate for each octave, since most octaves hold only noise."""

    most_octaves: int = 7
    least_cosines: int = 6

    def supports(self, training: SignalTraining) -> bool:
        return training.can_compare and training.inputs.shape[1] > 1

    def fit(self, training: SignalTraining, stack: Stack) -> list[Candidate]:
        signals, targets, length = (
            training.inputs[: training.n_scored],
            training.scored,
            training.usual_length,
        )
        octaves = [
            octave for octave in range(self.most_octaves) if length >> octave + 1 >= self.least_cosines
        ]
        batches = [
            (rows, cosines(batch))
            for rows, batch in equal_lengths(signals, _VALUES_PER_BATCH // signals.shape[1])
        ]

        def fit_octave(octave: int) -> Candidate:
            bands = [(rows, waves[..., band_of(waves.shape[2], octave)]) for rows, waves in batches]
            total = np.sum([summed_covariance(band) for _, band in bands], axis=0)
            spatial = whitening_of(total / len(signals))
            features = np.empty((len(signals), len(spatial) * (len(spatial) + 1) // 2))
            for rows, band in bands:
                features[rows] = log_entries(covariances(spatial @ band))
            ridge = fit_ridge(features, targets)
            return Candidate(
                (CovarianceBlock(ridge.weights, *moments(features), octave, spatial),),
                ridge.bias,
                ridge.held_out,
            )

        return thread_map(fit_octave, octaves)
