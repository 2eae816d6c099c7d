"""The power and coupling of sources in some bands, as a block."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.model.block import weight_sizes
from featlift.signals.block import SignalBlock
from featlift.signals.encoder import SignalEncoder, equal_lengths
from featlift.signals.families.rhythms.bands import Band, principal_powers
from featlift.signals.findings.record import Rhythm
from featlift.signals.frequencies import cosines, from_cosines
from featlift.signals.spatial import seen_on

_VALUES_PER_BATCH = 2**20
# Of the largest square in a pattern. What is less is mostly the noise of its estimate, and gets no share.
_BARELY_SEEN = 0.1


def band_features(bands: tuple[Band, ...], signals: np.ndarray) -> np.ndarray:
    features = np.empty((len(signals), sum(len(band.pairs[0]) for band in bands)))
    for rows, batch in equal_lengths(signals, _VALUES_PER_BATCH // signals.shape[1]):
        waves = cosines(batch)
        features[rows] = np.hstack([band.features(band.sources(waves)) for band in bands])
    return features


@dataclass(frozen=True, eq=False)
class BandBlock(SignalBlock):
    family = "rhythms"

    bands: tuple[Band, ...]

    def _parts(self) -> Iterator[tuple[Band, slice]]:
        """Each band, with the places of its features."""
        stop = 0
        for band in self.bands:
            yield band, slice(stop, stop := stop + len(band.pairs[0]))

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return band_features(self.bands, inputs)

    def _usual_logs(self, band: Band, places: slice) -> np.ndarray:
        """Each source's mean feature. Coupled sources are turned for each signal, so they share one."""
        logs = self.means[places][np.equal(*band.pairs)]
        return np.full(len(logs), logs.mean()) if band.is_coupled else logs

    def base(self, length: int) -> np.ndarray:
        """The score of sources that have their usual power, and no coupling."""
        total = np.zeros(self.weights.shape[1])
        for band, places in self._parts():
            total += self._usual_logs(band, places) @ self.weights[places][np.equal(*band.pairs)]
        return total

    def shares(self, signals: np.ndarray) -> np.ndarray:
        """A source's part goes to the moments when it is louder or quieter than usual, by its pattern."""
        waves, values = cosines(signals), np.zeros((*signals.shape, self.weights.shape[1]))
        for band, places in self._parts():
            sources, patterns, weights = _uncoupled(band, band.sources(waves), self.weights[places])
            passed = np.zeros((*sources.shape[:2], signals.shape[2]))
            passed[..., band.places(signals.shape[2])] = sources
            loudness = from_cosines(passed) ** 2 * (signals.shape[2] / max(1, sources.shape[2]))
            parts = _log_parts(loudness, self._usual_logs(band, places), band)
            seen = (patterns**2 - _BARELY_SEEN * (patterns**2).max(axis=-1, keepdims=True)).clip(0) + 1e-30
            seen = seen / seen.sum(axis=-1, keepdims=True)
            for output in np.flatnonzero(self.weights[places].any(axis=0)):
                values[..., output] += (seen * weights[..., output, None]).mT @ parts
        return values

    def feature_names(self, encoder: SignalEncoder) -> list[str]:
        names = []
        for band in self.bands:
            where = [seen_on(pattern, encoder.layout) for pattern in band.patterns]
            words = band.frequencies.words(encoder.layout)
            names += [
                f"{where[one]}, {words}: log power".removeprefix(", ")
                if one == other
                else f"{where[one]} with {where[other]}, {words}: coupling"
                for one, other in zip(*band.pairs, strict=True)
            ]
        return names

    def rhythms(self, encoder: SignalEncoder) -> list[Rhythm]:
        """Each band, by its most important source."""
        found = []
        for band, places in self._parts():
            sizes = self.importances[places]
            leading = int((sizes * np.equal(*band.pairs)).argmax())
            pattern, weights = band.patterns[band.pairs[0][leading]], self.weights[places][leading]
            slopes = weights / (weight_sizes(weights) or 1) * np.linalg.norm(sizes)
            found.append(Rhythm(slopes, pattern, *band.frequencies))
        return found

    def check(self, encoder: SignalEncoder) -> None:
        fits = self.bands and all(band.is_valid(encoder.layout.n_channels) for band in self.bands)
        require(fits, "its bands do not fit its signals")
        self._require_count(sum(len(band.pairs[0]) for band in self.bands))


def _uncoupled(band: Band, sources: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """Sources, patterns and weights by which the band's score is a weighted sum of log powers alone."""
    if not band.is_coupled:
        return sources, band.patterns, weights
    axes, (rows, columns) = principal_powers(sources)[1], band.pairs
    products = axes[:, rows] * axes[:, columns] * band.pair_factors[:, None]
    return axes.mT @ sources, axes.mT @ band.patterns, products.mT @ weights


def _log_parts(loudness: np.ndarray, usual_logs: np.ndarray, band: Band) -> np.ndarray:
    """(n, sources, time) parts of a log power above its usual value, along the chord from there."""
    usual = band.floor * np.expm1(usual_logs)[:, None]
    excess = (loudness - usual) / (band.floor + usual)
    mean = excess.mean(axis=2, keepdims=True)
    slopes = np.divide(np.log1p(mean), mean, out=np.ones_like(mean), where=mean != 0)
    return excess * slopes / loudness.shape[2]
