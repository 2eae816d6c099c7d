"""Test every local classifier of every cohort against sign flips, by the largest statistic.

A local classifier is a ridge fit of the contrast y to a window's residuals, each divided by its condition's
noise, with hat matrix H. Without its own label, a unit scores the sum over j != i of H_ij y_j. The statistic
is the sum of label times score, y' H y less its diagonal, over its standard deviation. Flips leave H as it
is, so all flips of many classifiers are one matrix product. The correction is Westfall and Young's (1993).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import false_discovery_control

from featlift import progress
from featlift.parallel import slices, thread_map
from featlift.study.design.cohort import FOLDS, Cohort
from featlift.study.inference.drift import deflated
from featlift.study.inference.flips import FLIPPED, HIDDEN, OBSERVED, ContrastSets
from featlift.study.inference.noise import fit_channel
from featlift.study.inference.windows import Windows

NU = 1.0
# Half of all classifiers are at level 1, and would use up half of alpha. A head start for each coarser
# level shares it more evenly, which finds more broad effects and hardly fewer brief ones.
_HEAD_START_PER_LEVEL = 0.3
_VALUES_PER_TASK = 2**17
_ROUNDING = 1e-4  # A flip that repeats the labels must count as a tie.
_BINS_PER_UNIT, _BINS = 64, 2048


@dataclass(frozen=True, eq=False)
class Scan:
    """One cohort's results. Arrays start with an axis of channels, and hold NaN or -inf for untested ones.

    For each node, `differences` and `variances` are those of `ChannelFit`. For each window, there is its
    statistic, the `bounds` that no difference and a perfect one would give, the statistics with each fold
    `hidden`, the number of flips that `reached` it, and the classifier's `filters` on its nodes. `maxima` is
    each flip's best statistic with its head start, and `histogram` counts the statistics of all flips.
    `inflation` is the factor by which drift raises the variance of a difference.
    """

    cohort: Cohort
    windows: Windows
    differences: np.ndarray
    variances: np.ndarray
    statistics: np.ndarray
    bounds: np.ndarray
    hidden: np.ndarray
    reached: np.ndarray
    filters: np.ndarray
    maxima: np.ndarray
    histogram: np.ndarray
    inflation: float = 1.0

    @classmethod
    def blank(cls, cohort: Cohort, windows: Windows, flips: int) -> Scan:
        by_node, by_window = ((len(cohort.channels), len(axis)) for axis in (windows.node_levels, windows))
        return cls(
            cohort,
            windows,
            differences=np.full(by_node, np.nan),
            variances=np.full((*by_node, 2), np.nan),
            statistics=np.full(by_window, -np.inf, np.float32),
            bounds=np.tile(np.arange(2, dtype=np.float32), (*by_window, 1)),
            hidden=np.full((*by_window, FOLDS), -np.inf, np.float32),
            reached=np.zeros(by_window, np.int32),
            filters=np.zeros((*by_window, windows.nodes.shape[1])),
            maxima=np.full(flips, -np.inf, np.float32),
            histogram=np.zeros(_BINS, np.int64),
        )

    def inflated(self, factor: float) -> Scan:
        """With the noise of the real contrast taken to be `factor` times as large in variance."""
        if factor == 1:
            return self
        floors, heights = self.bounds[..., 0], np.ptp(self.bounds, axis=-1)
        shares = ((self.statistics - floors) / heights).clip(0, 1)
        statistics = np.minimum(self.statistics, floors + heights * deflated(shares, factor))
        return replace(self, statistics=statistics, inflation=self.inflation * factor)

    @property
    def standard_errors(self) -> np.ndarray:
        """Welch's, of the `differences`."""
        contrast = self.cohort.contrast
        squares = contrast.weights**2 @ contrast.members
        return np.sqrt(self.inflation * self.variances @ squares) / squares.sum()

    def p_values(self, correction: str) -> np.ndarray:
        if correction == "fwer":
            return family_wise(self.statistics + head_starts(self.windows), self.maxima)
        tested, p_values = np.isfinite(self.statistics), np.ones(self.statistics.shape)
        if correction == "paper":
            p_values[tested] = (1 + self.reached[tested]) / (1 + len(self.maxima))
        else:  # Pooling the classifiers' flips gives p-values fine enough for Benjamini and Hochberg.
            tail = np.cumsum(self.histogram[::-1])[::-1] / self.histogram.sum()
            p_values[tested] = false_discovery_control(tail[_bins(self.statistics[tested] - _ROUNDING)])
        return p_values


def head_starts(windows: Windows) -> np.ndarray:
    return (_HEAD_START_PER_LEVEL * windows.node_levels[windows.cells[:, 0]]).astype(np.float32)


def family_wise(statistics: np.ndarray, maxima: np.ndarray) -> np.ndarray:
    """How often a flip's best statistic is as large."""
    below = np.searchsorted(np.sort(maxima), statistics - _ROUNDING)
    return (1 + len(maxima) - below) / (1 + len(maxima))


def held_out_statistics(
    residuals: np.ndarray, taps: np.ndarray, sets: np.ndarray, noise: np.ndarray, gains: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The (windows, sets) statistics, their bounds, and the filters on the residuals for the real contrast.

    `taps` picks each window's rows of the (nodes, units) `residuals`. The labels are `sets` times `noise`.
    `gains` make up for what each set lacks of the real contrast's variance.
    """
    windows = residuals[taps]
    gram = windows @ windows.mT
    whitening = np.linalg.inv(np.linalg.cholesky(gram + np.eye(taps.shape[1]) / NU))
    roots = whitening @ windows
    leverages = np.einsum("ktn,ktn->kn", roots, roots)
    off_diagonal = ((whitening @ gram @ whitening.mT) ** 2).sum(axis=(1, 2)) - (leverages**2).sum(axis=1)
    deviations = np.sqrt(2 * off_diagonal + 1e-4)[:, None]
    # Neighbouring windows share their nodes, so each node is projected once, and whitened afterwards.
    projections = (residuals * noise).astype(np.float32) @ sets.T
    whitened = (whitening / np.sqrt(deviations[..., None])).astype(np.float32) @ projections[taps]
    floors = (-leverages @ (sets[: FLIPPED.start] * noise).T ** 2 / deviations).astype(np.float32)
    statistics = np.einsum("kts,kts->ks", whitened, whitened)
    statistics *= gains
    statistics[:, : FLIPPED.start] += floors
    statistics[:, FLIPPED] += floors[:, :1]  # No flip changes a label's square.
    bounds = floors[:, :1] + np.array([0, len(noise)]) / deviations
    return statistics, bounds, np.einsum("kts,kt->ks", whitening, whitened[..., OBSERVED])


@dataclass(frozen=True, eq=False)
class _Channel:
    """One cohort's channel, ready to be scanned in blocks of windows."""

    residuals: np.ndarray
    sets: np.ndarray
    noise: np.ndarray
    gains: np.ndarray
    scale: float

    @classmethod
    def of(cls, values: np.ndarray, channel: int, scan: Scan, sets: ContrastSets) -> _Channel:
        """Also fills in the scan's differences and variances."""
        fit = fit_channel(scan.cohort.adjusted_units(values, channel), sets.contrast, scan.windows)
        scan.differences[channel], scan.variances[channel] = fit.differences, fit.variances
        scale = np.sqrt(np.mean((sets.contrast.weights * fit.noise) ** 2))
        shares, gains = sets.variance_shares(fit.noise**2), np.ones(len(sets.weights), np.float32)
        gains[FLIPPED] = (shares > _ROUNDING) / np.maximum(shares, _ROUNDING)
        return cls(fit.null_residuals, sets.weights, fit.noise / scale, gains, scale)


def scan_cohorts(
    values: np.ndarray, cohorts: list[Cohort], windows: Windows, flips: int, seed: int, pools: bool
) -> tuple[list[Scan], np.ndarray]:
    """Each cohort's scan, and each flip's best statistic for an effect in two cohorts or more.

    For that, the cohorts' statistics are summed without the smallest, which bounds the sum without any one.
    Histograms are filled only if the caller `pools` the flips.
    """
    scans = [Scan.blank(cohort, windows, flips) for cohort in cohorts]
    sets = [ContrastSets.of(cohort, flips, seed) for cohort in cohorts]
    bonus = head_starts(windows)[:, None]
    size = max(32, _VALUES_PER_TASK // max(max(one.weights.shape) for one in sets))
    blocks = [
        (block, *np.unique(windows.nodes[block], return_inverse=True)) for block in slices(len(windows), size)
    ]

    def scan_block(
        channel: int, ready: dict[int, _Channel], block: slice, nodes: np.ndarray, taps: np.ndarray
    ) -> _Flips:
        kept = _Flips.none(len(cohorts), flips)
        total, least = np.float32(0), np.float32(np.inf if len(ready) == len(cohorts) else 0)
        for index, one in ready.items():
            scan, place = scans[index], (channel, block)
            every, bounds, filters = held_out_statistics(
                one.residuals[nodes], taps, one.sets, one.noise, one.gains
            )
            observed, flipped = every[:, OBSERVED], every[:, FLIPPED]
            scan.statistics[place], scan.hidden[place] = observed, every[:, HIDDEN]
            scan.bounds[place], scan.filters[place] = bounds, filters / one.scale
            scan.reached[place] = np.count_nonzero(flipped >= observed[:, None] - _ROUNDING, axis=1)
            kept.maxima[index] = (flipped + bonus[block]).max(axis=0)
            if pools:
                kept.histograms[index] = np.bincount(_bins(np.append(flipped, observed)), minlength=_BINS)
            if len(cohorts) > 1:
                total, least = total + flipped, np.minimum(least, flipped)
        kept.maxima[-1] = (total - least + bonus[block]).max(axis=0)
        return kept

    def scan_channel(channel: int) -> _Flips:
        progress.advance("testing channels", channel, values.shape[1])
        having = [index for index, cohort in enumerate(cohorts) if cohort.channels[channel]]
        ready = {index: _Channel.of(values, channel, scans[index], sets[index]) for index in having}
        return _Flips.merged(thread_map(lambda block: scan_block(channel, ready, *block), blocks))

    tested = np.flatnonzero(np.any([cohort.channels for cohort in cohorts], axis=0))
    kept = _Flips.merged(thread_map(scan_channel, tested.tolist()))
    for scan, maxima, histogram in zip(scans, kept.maxima, kept.histograms, strict=False):
        scan.maxima[:], scan.histogram[:] = maxima, histogram
    return scans, kept.maxima[-1]


@dataclass(frozen=True)
class _Flips:
    """What is kept of the flips for each cohort. `maxima` ends with a row for their sum."""

    maxima: np.ndarray
    histograms: np.ndarray

    @classmethod
    def none(cls, cohorts: int, flips: int) -> _Flips:
        return cls(np.full((cohorts + 1, flips), -np.inf, np.float32), np.zeros((cohorts, _BINS), int))

    @classmethod
    def merged(cls, parts: list[_Flips]) -> _Flips:
        return cls(np.max([part.maxima for part in parts], 0), np.sum([part.histograms for part in parts], 0))


def _bins(statistics: np.ndarray) -> np.ndarray:
    return np.clip(statistics * _BINS_PER_UNIT, 0, _BINS - 1).astype(np.intp)
