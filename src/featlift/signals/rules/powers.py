"""Readable rhythms: the log power, in one band, of a channel or of a sum of a few with round weights."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from featlift.linear.forward import select_features
from featlift.losses.targets import Targets
from featlift.signals.encoder import SignalEncoder
from featlift.signals.families.rhythms.bands import Band
from featlift.signals.families.rhythms.block import BandBlock
from featlift.signals.families.rhythms.csp import FLOOR, common_patterns
from featlift.signals.families.rhythms.screen import BandScreen, contrasts
from featlift.signals.findings.record import Findings
from featlift.signals.rules.probe import rounded
from featlift.signals.spatial import (
    channel_scales,
    covariance_of,
    patterns_of,
    seen_on,
    strongest,
    unit_patterns,
)
from featlift.signals.training import SignalTraining

_MOST_BANDS, _MOST_SUMMED, _MOST_ALONE = 8, 4, 2
_SAMPLES_FOR_SUMS = 4096
# Of the largest channel in a sum. One that adds less is not worth its words.
_LEAST_PART = 0.1
_DIGITS = 2


@dataclass(frozen=True, eq=False)
class PowerBlock(BandBlock):
    """Each band has one filter, which gives its source in the user's unit."""

    def feature_names(self, encoder: SignalEncoder) -> list[str]:
        return [_words(band, encoder) for band in self.bands]

    def notes(self, encoder: SignalEncoder) -> list[str]:
        other = " At another length, the first and the one after the last are scaled and rounded down."
        return [
            "Power is the mean square of those coefficients of the orthonormal DCT-II, counted from 0."
            + other * encoder.any_length
        ]


def _words(band: Band, encoder: SignalEncoder) -> str:
    """Such as `C3, 8 to 13 Hz: log(1 + power / 0.2) of C3 - 0.6 CP3, cosines 33 to 52`."""
    layout, weights = encoder.layout, band.filters[0] * encoder.gain
    used = sorted(np.flatnonzero(weights), key=lambda channel: -abs(band.filters[0, channel]))
    terms = [f"{weights[channel]:+.{_DIGITS}g} {layout.channel_names[channel]}" for channel in used]
    source = " ".join(f"{term[0]} {term[1:].removeprefix('1 ')}" for term in terms).removeprefix("+ ")
    place = f"{seen_on(band.patterns[0], layout)}, {band.frequencies.words(layout)}".removeprefix(", ")
    cosines = f"cosines {band.first} to {band.stop - 1}" + f" of {band.length}" * encoder.any_length
    what = f"{source}, {cosines}" if layout.n_channels > 1 else cosines
    return f"{place}: log(1 + power / {band.floor:.{_DIGITS}g}) of {what}"


def readable_bands(training: SignalTraining, findings: Findings, rows: np.ndarray) -> list[Band]:
    """Candidates in the bands that were found, with filters that have seen only those scored rows."""
    if not findings.rhythms:
        return []
    screen = training.shared(BandScreen.of)
    waves, weights = screen.waves, np.zeros(training.scored.values.shape)
    weights[rows] = contrasts(training.scored[rows])
    bands = {}
    for rhythm in findings.rhythms[:_MOST_BANDS]:
        first, stop = (round(2 * len(waves) * end + 0.5) for end in (rhythm.low, rhythm.high))
        sources = common_patterns(screen, first, stop, (weights @ rhythm.slopes)[None], 2)
        samples = waves[first:stop].reshape(-1, waves.shape[2])
        covariance = covariance_of(samples)
        for source_filter, pattern in zip(sources.filters[0], sources.patterns[0], strict=True):
            for mix in _sparse_mixes(samples, source_filter, pattern):
                band = _rounded_band(first, stop, len(waves), mix, covariance, training.encoder.gain)
                bands[first, stop, band.filters.tobytes()] = band
    return list(bands.values())


def _sparse_mixes(
    samples: np.ndarray, source_filter: np.ndarray, pattern: np.ndarray
) -> Iterator[np.ndarray]:
    """The channels that see a source best, each alone, and the few whose sum comes nearest to it."""
    for channel in strongest(pattern)[:_MOST_ALONE]:
        yield np.eye(1, len(pattern), channel)[0]
    samples = samples[:: -(-len(samples) // _SAMPLES_FOR_SUMS)].astype(np.float64)
    source = samples @ source_filter
    wanted = Targets(source[:, None], np.ones(len(source)))
    chosen = select_features(samples, wanted, min(_MOST_SUMMED, len(pattern)))
    weights = np.linalg.lstsq(samples[:, chosen], source)[0]
    sizes = np.abs(weights) * samples[:, chosen].std(axis=0)
    if (is_needed := sizes > _LEAST_PART * sizes.max(initial=0)).sum() > 1:
        yield np.bincount(chosen, weights * is_needed, len(pattern))


def _rounded_band(
    first: int, stop: int, length: int, mix: np.ndarray, covariance: np.ndarray, gain: np.ndarray
) -> Band:
    """From a mix of encoded channels. In the user's unit, its leading channel gets a weight of 1."""
    leading = np.abs(mix).argmax()
    weights = rounded(mix * gain / (mix[leading] * gain[leading]), _DIGITS)
    source_filter = weights / np.where(gain > 0, gain, 1)
    floor = float(rounded(FLOOR * source_filter @ covariance @ source_filter, _DIGITS)) or 1.0
    patterns = unit_patterns(patterns_of(source_filter[None], covariance, channel_scales(gain)))
    return Band(first, stop, length, source_filter[None], patterns, floor)
