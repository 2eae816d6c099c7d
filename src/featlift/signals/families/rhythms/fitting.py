"""Filter-bank common spatial patterns (Ang et al. 2008), in the bands that a screen picks for each output."""

from dataclasses import dataclass

import numpy as np

from featlift.losses.targets import Targets
from featlift.parallel import thread_map
from featlift.signals.families.rhythms.bands import Band
from featlift.signals.families.rhythms.block import BandBlock
from featlift.signals.families.rhythms.csp import FLOOR, Sources, common_patterns
from featlift.signals.families.rhythms.screen import BandScreen
from featlift.signals.training import SignalTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack


@dataclass(frozen=True, kw_only=True)
class Rhythms(Family):
    """Bands and filters learn from the labels, so both are chosen again without each fold.

    Attributes
    ----------
    channels : tuple of int
        The fewest and the most channels that it is tried on.
    widest : float
        It is tried only if some output's best band ends at most this many times as high as it starts.
    bands, sources : int
        The most bands for an output, and the most sources in each.
    least_evidence : float
        In standard deviations. A band counts by how far it is above this.
    penalty : float
        In rows. It is firm, since the filters have seen the rows that weigh them.
    """

    channels: tuple[int, int]
    widest: float = np.inf
    bands: int = 8
    sources: int = 3
    least_evidence: float = 2.5
    penalty: float = 20.0

    def supports(self, training: SignalTraining) -> bool:
        return training.has_bands and self.channels[0] <= training.inputs.shape[1] <= self.channels[1]

    def fit(self, training: SignalTraining, stack: Stack) -> list[Candidate]:
        screen, targets = training.shared(BandScreen.of), training.scored
        firsts, stops = screen.edges[screen.evidence[-1].argmax(axis=1)].T
        if not (
            (screen.evidence[-1].max(axis=1) > self.least_evidence) & (stops <= self.widest * firsts)
        ).any():
            return []
        chosen = np.argsort(-screen.evidence, axis=2, kind="stable")[..., : self.bands]
        excess = np.take_along_axis(screen.evidence, chosen, 2) - self.least_evidence
        excess[..., 0] = np.maximum(excess[..., 0], 0.01)
        chosen[excess <= 0] = -1
        sources = _sources_of(screen, chosen, training.fold_contrasts, self.sources)
        emphasis = sources.strengths**2
        emphasis *= (np.sqrt(excess.clip(0)) / (np.linalg.norm(emphasis, axis=3) + 1e-30))[..., None]
        features, emphasis = (
            part.reshape(*chosen.shape[:2], -1, *part.shape[4:]) for part in (sources.logs, emphasis)
        )
        weights, bias = _ridges(features, emphasis, training.fold_weights, targets, self.penalty)
        scores = (weights[:, :, None] @ features)[:, :, 0] + bias[..., None]
        held_out = scores[training.folds, :, np.arange(len(targets))]
        whole = Sources(*(part[-1] for part in sources))
        block = _block(screen, chosen[-1], whole, weights[-1].reshape(whole.strengths.shape))
        return [Candidate((block,), bias[-1], training.excused(held_out))]


def _sources_of(screen: BandScreen, chosen: np.ndarray, contrasts: np.ndarray, count: int) -> Sources:
    """Those of each of the (folds, outputs, bands) that are `chosen`, and zeros for a band of -1."""
    bands = np.unique(chosen[chosen >= 0])
    places = [np.nonzero(chosen == band) for band in bands]

    def fit(band: int, place: tuple[np.ndarray, ...]) -> Sources:
        first, stop = screen.edges[band]
        return common_patterns(screen, first, stop, contrasts[place[:2]], count)

    found = thread_map(lambda task: fit(*task), zip(bands, places, strict=True))
    sources = Sources(*(np.zeros(chosen.shape + part.shape[1:]) for part in found[0]))
    for place, parts in zip(places, found, strict=True):
        for array, part in zip(sources, parts, strict=True):
            array[place] = part
    return sources


def _ridges(
    features: np.ndarray, emphasis: np.ndarray, row_weights: np.ndarray, targets: Targets, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases for each fold and output, from its own (features, rows)."""
    shares = (row_weights / row_weights.sum(axis=1, keepdims=True))[:, None, :, None]
    means = features @ shares
    centred = features - means
    factors = emphasis / (np.linalg.norm(emphasis, axis=2, keepdims=True) + 1e-30)
    factors /= np.sqrt(centred**2 @ shares)[..., 0] + 1e-6
    centred *= factors[..., None]
    weighted = centred * row_weights[:, None, None]
    system = weighted @ centred.mT + penalty * np.eye(features.shape[2])
    weights = np.linalg.solve(system, weighted @ targets.values.T[..., None])[..., 0] * factors
    return weights, shares[:, 0, :, 0] @ targets.values - (weights * means[..., 0]).sum(axis=2)


def _block(screen: BandScreen, chosen: np.ndarray, sources: Sources, weights: np.ndarray) -> BandBlock:
    """From the (outputs, bands) that are `chosen`. A source has a weight for its own output alone."""
    bands, columns, logs = [], [], []
    for band in np.unique(chosen[chosen >= 0]):
        place = np.nonzero(chosen == band)
        filters, patterns, _, own = (np.concatenate(part[place]) for part in sources)
        first, stop = screen.edges[band].tolist()
        bands.append(Band(first, stop, len(screen.waves), filters, patterns, FLOOR))
        columns += list(weights[place][..., None] * np.eye(len(chosen))[place[0], None])
        logs.append(own)
    features = np.vstack(logs)
    return BandBlock(np.vstack(columns), features.mean(axis=1), features.std(axis=1), tuple(bands))
