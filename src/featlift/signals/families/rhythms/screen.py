"""Screen every band, narrow and wide, for a covariance of the channels that goes with the target.

The evidence is the inner product between what different folds say that covariance is, which is zero on
average where there is none (Chen and Qin 2010, on blocks of rows). It needs no matrix for each signal.
"""

from dataclasses import dataclass

import numpy as np

from featlift.losses.targets import Targets
from featlift.parallel import thread_map
from featlift.signals.encoder import equal_lengths
from featlift.signals.frequencies import cosines
from featlift.signals.spatial import channel_scales, covariance_of, whitening_of
from featlift.signals.training import SignalTraining

MOST_COMPONENTS = 64
# The channels are whitened anew for each zone of this many cosines, since each rhythm has its own noise.
ZONE = 32
_MOST_CELLS = 1024
# A loud signal counts as if its power were this much, in usual powers, above what it is.
_SOFTENING = 0.5
# The noise of a band's evidence is estimated with that of this many bands on either side.
_NEIGHBOURS = 24
_VALUES_PER_BATCH = 2**20


@dataclass(frozen=True, eq=False)
class BandScreen:
    """The scored signals' cosines, and the evidence for each band.

    Attributes
    ----------
    waves : ndarray of shape (cosines, signals, channels)
    scales : ndarray of shape (channels,)
        The `channel_scales`.
    edges : ndarray of shape (bands, 2)
        Each band's first cosine, and the one after its last.
    evidence : ndarray of shape (folds + 1, outputs, bands)
        In standard deviations, without each fold in turn, and last from all signals.
    """

    waves: np.ndarray
    scales: np.ndarray
    edges: np.ndarray
    evidence: np.ndarray

    @classmethod
    def of(cls, training: SignalTraining) -> BandScreen:
        targets, folds = training.scored, training.folds
        waves = _waves(training.inputs[: len(targets)], training.usual_length)
        cell = -(-len(waves) // _MOST_CELLS)
        order = np.argsort(folds, kind="stable")
        cells = _whitened(waves, order, cell)
        rows = np.searchsorted(folds[order], np.arange(folds.max() + 2))
        average = _products(cells, cells) / len(targets)
        grams = thread_map(
            lambda weights: _fold_grams(cells, weights, rows, average), contrasts(targets)[order].T
        )
        edges, levels = _band_edges(len(cells))
        evidence = _evidence(np.array(grams, np.float64), levels)
        edges = np.minimum(1 + cell * edges, len(waves))
        is_band = edges[:, 0] < edges[:, 1]
        return cls(waves, channel_scales(training.encoder.gain), edges[is_band], evidence[..., is_band])


def contrasts(targets: Targets) -> np.ndarray:
    """(rows, outputs) weighted deviations from the mean, of length 1."""
    deviations = (targets.values - targets.mean(targets.values)) * targets.weights[:, None]
    return (deviations / (np.linalg.norm(deviations, axis=0) + 1e-30)).astype(np.float32)


def softened(powers: np.ndarray) -> np.ndarray:
    """Weights by which a few loud signals, such as those with a blink, decide nothing."""
    return 1 / (_SOFTENING + powers)


def _waves(signals: np.ndarray, length: int) -> np.ndarray:
    """Signals of another length give the cosines that are nearest in frequency."""
    waves = np.empty((length, *signals.shape[:2]), np.float32)
    for rows, batch in equal_lengths(signals, _VALUES_PER_BATCH // signals.shape[1]):
        own = cosines(batch).transpose(2, 0, 1)
        waves[:, rows] = own if len(own) == length else own[(np.arange(length) * len(own) // length).clip(1)]
    return waves


def _whitened(waves: np.ndarray, order: np.ndarray, cell: int) -> np.ndarray:
    """(cells, signals in that order, cosines of a cell, components), with zeros up to a whole zone."""
    (length, count, channels), zone = waves.shape, ZONE * cell
    zones = np.zeros((-(-(length - 1) // zone) * zone, count, channels), np.float32)
    np.take(waves[1:], order, axis=1, out=zones[: length - 1], mode="clip")
    zones *= _inverse_sizes(zones)
    if channels > MOST_COMPONENTS:
        zones = zones @ whitening_of(covariance_of(zones), MOST_COMPONENTS).astype(np.float32)
    stacked = zones.reshape(-1, zone * count, zones.shape[2])
    if channels > 1:
        stacked = stacked @ whitening_of((stacked.mT @ stacked).astype(np.float64)).astype(np.float32)
        zones = stacked.reshape(zones.shape)
        zones *= _inverse_sizes(zones)
    by_zone = zones.reshape(len(stacked), zone, count, -1)
    powers = np.einsum("zfnc,zfnc->zn", by_zone, by_zone)
    by_zone *= np.sqrt(softened(powers / (powers.mean(axis=1, keepdims=True) + 1e-30)))[:, None, :, None]
    cells = zones.reshape(-1, cell, count, zones.shape[2])[: -(-(length - 1) // cell)]
    return np.ascontiguousarray(cells.transpose(0, 2, 1, 3))


def _inverse_sizes(waves: np.ndarray) -> np.ndarray:
    """Factors that give all cosines one power, but for those that hold only rounding."""
    powers = np.einsum("fnc,fnc->f", waves, waves) / waves[0].size
    return ((powers + 1e-10 * powers.mean() + 1e-30) ** -0.5)[:, None, None]


def _products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(cells, components squared) sums over the signals."""
    left, right = (part.reshape(len(part), -1, part.shape[3]) for part in (left, right))
    return (left.mT @ right).reshape(len(left), -1)


def _band_edges(cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Bands of 2, 4, 8, ... cells that overlap by half, and the number of each one's width."""
    halves = 2 ** np.arange((cells - 1).bit_length())
    starts = [np.arange(0, cells - half, half) for half in halves]
    levels = np.repeat(np.arange(len(halves)), list(map(len, starts)))
    return np.concatenate(starts)[:, None] + np.outer(halves[levels], [0, 2]), levels


def _fold_grams(cells: np.ndarray, weights: np.ndarray, rows: np.ndarray, average: np.ndarray) -> np.ndarray:
    """(bands, folds, folds) inner products of the folds' weighted covariances, in `_band_edges`' order."""
    sums = np.empty((len(cells), len(rows) - 1, average.shape[1]), np.float32)
    for fold, part in enumerate(map(slice, rows[:-1], rows[1:], strict=True)):
        weighted = cells[:, part] * weights[part, None, None]
        np.subtract(_products(weighted, cells[:, part]), weights[part].sum() * average, out=sums[:, fold])
    grams = []
    while len(sums) > 1:
        bands = sums[:-1] + sums[1:]
        grams.append(bands @ bands.mT)
        sums = np.concatenate([bands[::2], sums[-1:]]) if len(sums) % 2 else bands[::2]
    return np.concatenate(grams)


def _evidence(grams: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """From (outputs, bands, folds, folds) inner products. Their noise is what U-centring leaves of them."""
    count = grams.shape[2]
    is_pair = 1 - np.eye(count)
    grams = grams * is_pair
    by_fold = grams.sum(axis=3, keepdims=True)
    whole = by_fold.sum(axis=2, keepdims=True)
    if count > 3:  # Fewer folds have nothing to spare, and their evidence is bounded.
        grams = (grams - (by_fold + by_fold.mT - whole / (count - 1)) / (count - 2)) * is_pair
    variances = np.einsum("kbfg,kbfg->kb", grams, grams) / (count * (count - 3 if count > 3 else count - 1))
    sums = np.concatenate([whole - 2 * by_fold, whole], axis=2)[..., 0].transpose(2, 0, 1)
    pairs = np.append(np.full(count, max(1, (count - 1) * (count - 2))), count * (count - 1))
    return sums / np.sqrt(2 * pairs[:, None, None] * _with_neighbours(variances, levels) + 1e-60)


def _with_neighbours(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The (outputs, bands) means over nearby bands of the same width."""
    places = np.arange(len(levels))
    firsts = np.maximum(places - _NEIGHBOURS, np.searchsorted(levels, levels))
    stops = np.minimum(places + _NEIGHBOURS + 1, np.searchsorted(levels, levels, side="right"))
    sums = np.hstack([np.zeros((len(values), 1)), values.cumsum(axis=1)])
    return (sums[:, stops] - sums[:, firsts]).clip(0) / (stops - firsts)
