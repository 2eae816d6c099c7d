"""The places on the axis that may be worth naming: a scan of levels and peaks of every width.

A peak is a level less that of the samples on either side, which frees a band of a spectrum from its baseline.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from featlift.signals.families.means.block import window_means, window_width
from featlift.signals.findings.record import Place
from featlift.signals.scanning.leads import Lead
from featlift.signals.scanning.significance import bonferroni
from featlift.signals.spatial import channel_scales, covariance_of, pareto_scaled, unit_patterns, whitening_of
from featlift.signals.training import SignalTraining

_MOST_WINDOWS, _MOST_WINDOWS_IN_ALL, _MOST_COMPONENTS = 1024, 4096, 64
_ROWS_FOR_NOISE = 48
_LEAST_STRENGTH, _PLACES = 3.0, 5
# Spans that are sure and this near the strongest are as good as it, and the one that differs most is named.
_NEAR_BEST, _SURE_STRENGTH = 0.6, 5.0
# In widths on either side of a place: where its flanks would pass for places of their own, and where its
# tails would, which are faint but on a smooth spectrum just as sure.
_FLANKS, _TAILS, _FAINT = 1.5, 6.0, 0.2
# The chance that noise puts any channel into a pattern.
_CHANNEL_LEVEL = 0.05


@dataclass(frozen=True)
class _Spans:
    """Runs of windows, from `firsts` up to `stops`."""

    firsts: np.ndarray
    stops: np.ndarray
    are_peaks: np.ndarray

    @classmethod
    def among(cls, count: int) -> _Spans:
        """Of widths 1, 2, 4, ..., half a width apart."""
        widths = [1 << power for power in range(count.bit_length())]
        starts = [np.arange(0, count - width + 1, max(1, width // 2)) for width in widths]
        firsts, sizes = np.concatenate(starts), np.repeat(widths, list(map(len, starts)))
        has_sides = (firsts >= sizes) & (firsts + 2 * sizes <= count)
        both = np.append(np.arange(len(firsts)), np.flatnonzero(has_sides))
        return cls(firsts[both], (firsts + sizes)[both], np.arange(len(both)) >= len(firsts))

    def __getitem__(self, which: list[int]) -> _Spans:
        return _Spans(self.firsts[which], self.stops[which], self.are_peaks[which])

    def measures(self, windows: np.ndarray) -> np.ndarray:
        """(spans, n, channels), from (n, channels, windows)."""
        sums = np.zeros((windows.shape[2] + 1, *windows.shape[:2]), windows.dtype)
        np.cumsum(windows.transpose(2, 0, 1), axis=0, out=sums[1:])
        inside, peaks = sums[self.stops] - sums[self.firsts], np.flatnonzero(self.are_peaks)
        firsts, stops = self.firsts[peaks], self.stops[peaks]
        inside[peaks] = 3 * inside[peaks] - (sums[2 * stops - firsts] - sums[2 * firsts - stops])
        return inside


def place_leads(training: SignalTraining) -> Iterator[Lead]:
    signals, contrasts = training.inputs[: training.n_scored], training.fold_contrasts
    width = window_width(signals, _MOST_WINDOWS, _MOST_WINDOWS_IN_ALL)
    windows = window_means(signals, width, np.float32)
    windows -= windows.mean(axis=0)
    contrasts = contrasts / (np.linalg.norm(contrasts, axis=2, keepdims=True) + 1e-30)
    differences = np.tensordot(contrasts[-1].astype(np.float32), windows, 1)
    spans = _Spans.among(windows.shape[2])
    strengths, heights = _strengths(spans, differences, windows[:_ROWS_FOR_NOISE])
    taken = list(_apart(spans, strengths.max(axis=1), heights))
    scales = channel_scales(training.encoder.gain)
    for span, measures in zip(taken, spans[taken].measures(windows).astype(np.float64), strict=True):
        output = int(strengths[span].argmax())
        first, stop = int(spans.firsts[span]), int(spans.stops[span])
        difference = contrasts[-1, output] @ measures
        scores = difference / (measures.std(axis=0) + 1e-30)
        is_seen = (abs(scores) > bonferroni(2 * len(scores), _CHANNEL_LEVEL)) | (len(scores) == 1)
        pattern = unit_patterns(pareto_scaled(difference * is_seen, measures.std(axis=0), scales))
        channel = int(pattern.argmax() if pattern.any() else abs(scores).argmax())
        sign, margin = np.sign(scores[channel]), min(stop - first, first, windows.shape[2] - stop)
        curve = sign * np.repeat(differences[output, channel, first - margin : stop + margin], width)
        curve = curve - spans.are_peaks[span] * (curve[0] + curve[-1]) / 2
        finding = partial(
            Place,
            pattern=pattern,
            first=first * width,
            last=stop * width - 1,
            is_peak=bool(spans.are_peaks[span]),
            curve=curve / (abs(curve).max() or 1),
        )
        lead = partial(Lead, output=output, finding=finding)
        yield lead(measures[:, channel], tests=strengths.size * len(scores))
        if len(scores) > 1:
            yield lead(sign * _filtered(measures, contrasts[:, output], training.folds), tests=strengths.size)


def _strengths(spans: _Spans, differences: np.ndarray, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(spans, outputs) rough normal scores, and how much each span differs for each of its windows.

    The scores are those of the best channel, or of all together (Hotelling 1931).
    """

    def squares(found: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return found**2 / (np.einsum("snc,snc->sc", noise, noise)[:, None] / len(sample) + 1e-12)

    found, noise = spans.measures(differences), spans.measures(sample)
    alone = squares(found, noise).reshape(len(found), -1)
    widths = (spans.stops - spans.firsts) * (1 + spans.are_peaks)
    heights = abs(found.reshape(alone.shape)[np.arange(len(found)), alone.argmax(axis=1)]) / widths
    strengths = np.sqrt(alone.reshape(found.shape).max(axis=2))
    if sample.shape[1] > 1:
        whitening = whitening_of(covariance_of(sample.mT), _MOST_COMPONENTS).astype(np.float32)
        excess = (squares(found @ whitening, noise @ whitening).sum(axis=2) - whitening.shape[1]).clip(0)
        together = np.minimum(excess / np.sqrt(2 * whitening.shape[1]), np.sqrt(excess))
        strengths = np.maximum(strengths, together)
    return strengths, heights


def _apart(spans: _Spans, strengths: np.ndarray, heights: np.ndarray) -> Iterator[int]:
    """The best few spans, each clear of the earlier ones. Heights decide between those of a like strength."""
    strengths, widths = strengths.copy(), spans.stops - spans.firsts
    firsts, stops = spans.firsts - widths * spans.are_peaks, spans.stops + widths * spans.are_peaks
    for _ in range(_PLACES):
        if strengths.max() <= _LEAST_STRENGTH:
            return
        is_good = strengths >= np.clip(_SURE_STRENGTH, _NEAR_BEST * strengths.max(), 0.85 * strengths.max())
        yield (best := int((heights * widths**0.25 * is_good).argmax()))
        reach = np.where(heights < _FAINT * heights[best], _TAILS, _FLANKS) * widths[best] + 1
        strengths[(firsts < spans.stops[best] + reach) & (stops > spans.firsts[best] - reach)] = 0


def _filtered(measures: np.ndarray, contrasts: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each signal's source, by the linear discriminant of the other folds."""
    covariance = covariance_of(measures)
    shrunk = covariance + np.diag(covariance.diagonal() + 1e-30) * 0.1 * len(covariance) / len(measures)
    filters = np.linalg.solve(shrunk, (contrasts @ measures).T).T
    filters /= np.sqrt(np.einsum("fc,cd,fd->f", filters, covariance, filters))[:, None] + 1e-30
    return np.einsum("nc,nc->n", measures, filters[folds])
