"""Ridge regression in the tangent space of wide bands' covariance matrices (Barachant et al. 2012).

It suits differences that are spread thinly over many sources, where a few spatial filters would miss most.
"""

from dataclasses import dataclass

import numpy as np

from featlift.linear.ridge.spectral import fit_ridge
from featlift.parallel import thread_map
from featlift.signals.block import moments
from featlift.signals.families.rhythms.bands import Band
from featlift.signals.families.rhythms.block import BandBlock
from featlift.signals.families.rhythms.screen import BandScreen
from featlift.signals.spatial import covariance_of, patterns_of, whitening_of
from featlift.signals.training import SignalTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack


@dataclass(frozen=True, kw_only=True)
class TangentSpace(Family):
    """One candidate for each of the best few `bands` that do not overlap and are about an octave or wider.

    Those are too few for their choice to flatter the held-out scores much.
    """

    least_evidence: float = 1.0
    bands: int = 3
    least_cosines: int = 8
    most_components: int = 24
    floor: float = 0.05

    def supports(self, training: SignalTraining) -> bool:
        return training.has_bands and training.inputs.shape[1] > 1

    def fit(self, training: SignalTraining, stack: Stack) -> list[Candidate]:
        screen = training.shared(BandScreen.of)
        return thread_map(lambda edges: self._fit_band(training, screen, *edges), self._chosen(screen))

    def _chosen(self, screen: BandScreen) -> list[list[int]]:
        firsts, stops = screen.edges.T
        is_wide = (stops - firsts >= self.least_cosines) & (2 * stops >= 3 * firsts)
        evidence = screen.evidence[-1].sum(axis=0) / np.sqrt(screen.evidence.shape[1])
        is_open = is_wide & (evidence > self.least_evidence)
        chosen: list[list[int]] = []
        while is_open.any() and len(chosen) < self.bands:
            best = np.where(is_open, evidence, -np.inf).argmax()
            chosen.append(screen.edges[best].tolist())
            is_open &= (firsts >= stops[best]) | (stops <= firsts[best])
        return chosen

    def _fit_band(self, training: SignalTraining, screen: BandScreen, first: int, stop: int) -> Candidate:
        waves = screen.waves
        covariance = covariance_of(waves[first:stop])
        filters = whitening_of(covariance, self.most_components).T
        patterns = patterns_of(filters, covariance, screen.scales)
        band = Band(first, stop, len(waves), filters, patterns, self.floor, is_coupled=True)
        features = band.features(filters @ waves[first:stop].transpose(1, 2, 0))
        ridge = fit_ridge(features, training.scored)
        return Candidate((BandBlock(ridge.weights, *moments(features), (band,)),), ridge.bias, ridge.held_out)
