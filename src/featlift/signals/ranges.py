"""The values that a model's channels took in training, by which overloads and a change of unit are known."""

from dataclasses import dataclass, replace

import numpy as np

from featlift.errors import InputError, listed, require, warn
from featlift.signals.layout import Layout, Signals

# A channel's usual range holds all its samples in all but this share of the signals, at either end.
_UNUSUAL_SHARE = 0.05
# In usual ranges, of about eight standard deviations each.
_FAR, _VERY_FAR, _ABSURD = 20.0, 1e3, 1e6
# A recorder writes an overload as one of a few codes, whereas real outbursts all differ.
_MOST_CODES = 4
# A signal is astray, and not just spiky, once more values than that, or this share, are out of bounds.
_ASTRAY_SHARE = 0.1
_WARNED_SHARE, _WARNED_COUNT = 0.2, 3
_UNIT_GAP = 200
_UNIT_PAIRS = {3: ("volts", "millivolts"), 6: ("volts", "microvolts"), 15: ("teslas", "femtoteslas")}


@dataclass(frozen=True, eq=False)
class Ranges:
    """`plausible` and `possible` are (2, channels): lower and upper bounds.

    Signals that stray beyond `plausible`, or whose size stays below `faintest`, are unlike any of training.
    Samples beyond `possible` are overloads, and are read as gaps. `swing` is a usual signal's peak to peak.
    """

    plausible: np.ndarray
    possible: np.ndarray
    faintest: np.ndarray
    swing: np.ndarray

    @classmethod
    def fitted(cls, signals: Signals) -> tuple[Ranges, np.ndarray]:
        """The ranges of training signals, and their values without the overloads."""
        values, extents = signals.values, signals.extents
        possible = _overload_bounds(values, extents)
        mended = _without_overloads(values, extents, possible)
        extents = extents if mended is values else replace(signals, values=mended).extents
        lows, highs = extents
        whole = np.array([lows.min(axis=0), highs.max(axis=0)])
        usual = _usual_range(extents)
        usual = np.where(usual[1] > usual[0], usual, whole)
        wide, wider = _widened(usual, _FAR), _widened(whole, 1)
        plausible = np.array([np.minimum(wide[0], wider[0]), np.maximum(wide[1], wider[1])])
        sizes = np.maximum(-lows, highs)
        quiet = np.quantile(sizes, _UNUSUAL_SHARE, axis=0)
        faintest = np.minimum(quiet / _FAR, sizes.min(axis=0) / 2) * (whole[1] > whole[0])
        _warn_of_two_units(mended, sizes)
        return cls(plausible, possible, faintest, np.median(highs - lows, axis=0)), mended

    def mended(self, signals: Signals) -> np.ndarray:
        """The values with their overloads bridged."""
        return _without_overloads(signals.values, signals.extents, self.possible)

    def admitted(self, signals: Signals, layout: Layout) -> np.ndarray:
        """The `mended` values of new signals, which must be like those of training."""
        if not signals.is_excerpt:
            self._require_alike(signals, layout)
        return self.mended(signals)

    def _require_alike(self, signals: Signals, layout: Layout) -> None:
        """Refuse signals that are mostly astray, and warn if many are, or if a channel is."""
        values, extents = signals.values, signals.extents
        astray = self._astray(values, extents)
        if not astray.any():
            return
        counts = astray.sum(axis=0)
        are_judged = np.isfinite(self.plausible[0])
        is_general = (counts > len(values) / 2).sum() > are_judged.sum() / 2
        if is_general and len(values) > 1:
            raise InputError(f"These signals {self._cause(extents, astray)}")
        is_common = (counts > _WARNED_SHARE * len(values)) & (counts >= _WARNED_COUNT)
        if is_general or is_common.any():
            astray &= is_general | is_common
            names = [layout.channel_names[channel] for channel in np.flatnonzero(astray.any(axis=0))]
            where = f", in {listed(names)}," if layout.n_channels > 1 else ""
            subject = f"{astray.any(axis=1).sum():,} of {len(values):,} signals{where}"
            warn(f"{subject} {self._cause(extents, astray)}")

    def _astray(self, values: np.ndarray, extents: np.ndarray) -> np.ndarray:
        """(n, channels): the traces that are far larger or smaller than any of training, or far off."""
        lows, highs = extents
        astray = _beyond(extents, self.plausible)
        for channel in np.flatnonzero(astray.any(axis=0)):
            rows = np.flatnonzero(astray[:, channel])
            traces = np.sort(values[rows, channel], axis=1)
            outside = _beyond((traces, traces), self.plausible[:, channel])
            are_varied = (outside[:, 1:] & (np.diff(traces) != 0)).sum(axis=1) > _MOST_CODES
            many = np.maximum(_ASTRAY_SHARE * (abs(traces) > 0).sum(axis=1), 1)  # Zero is so in any unit.
            astray[rows, channel] = are_varied | (outside.sum(axis=1) > many)
        return astray | ((np.maximum(-lows, highs) < self.faintest) & (highs > lows))

    def _cause(self, extents: np.ndarray, astray: np.ndarray) -> str:
        """The end of a sentence on the traces that are astray."""
        channels = np.nonzero(astray)[1]
        lows, highs = extents[:, astray]
        centres = self.plausible[:, channels].mean(axis=0)
        widths = np.ptp(self.plausible[:, channels], axis=0)
        swings = np.where(self.swing[channels] > 0, self.swing[channels], widths / (2 * _FAR + 1))
        ratio = np.median((highs - lows) / swings)
        if ratio == 0 or 1 / 10 < ratio < 10:
            offset = np.median(abs((lows + highs) / 2 - centres))
            return (
                f"lie about {offset:.3g} away from the training signals, which vary by about "
                f"{np.median(swings):.2g}. The likely cause is an offset: remove the baseline, or filter, as "
                "was done for training."
            )
        power = round(abs(np.log10(ratio)))
        pair = _UNIT_PAIRS.get(power, ())[:: 1 if ratio > 1 else -1]
        example = f", such as {pair[0]} in training and {pair[1]} here" if pair else ""
        factor = f"{10**power:,}" if power < 10 else f"1e{power}"
        return (
            f"are roughly {factor} times {'larger' if ratio > 1 else 'smaller'} than the training signals. "
            f"The likely cause is another unit{example}. Convert them to that of training."
        )

    def check(self, n_channels: int) -> None:
        bounds, sizes = (self.plausible, self.possible), (self.faintest, self.swing)
        fits = all(pair.shape == (2, n_channels) and (pair[0] < pair[1]).all() for pair in bounds)
        require(fits and all(size.shape == (n_channels,) for size in sizes), "its ranges do not fit")


def _beyond(extents: np.ndarray | tuple[np.ndarray, np.ndarray], bounds: np.ndarray) -> np.ndarray:
    return (extents[0] < bounds[0]) | (extents[1] > bounds[1])


def _usual_range(extents: np.ndarray, unusual_share: float = _UNUSUAL_SHARE) -> np.ndarray:
    lows, highs = extents
    skipped = max(1, int(unusual_share * len(lows))) if len(lows) > 2 else 0
    return np.array([np.partition(lows, skipped, 0)[skipped], -np.partition(-highs, skipped, 0)[skipped]])


def _widened(bounds: np.ndarray, factor: float) -> np.ndarray:
    """A flat channel has no scale, and so no bounds."""
    with np.errstate(over="ignore"):
        margin = np.where(bounds[1] > bounds[0], factor * (bounds[1] - bounds[0]), np.inf)
        return np.array([bounds[0] - margin, bounds[1] + margin])


def _overload_bounds(values: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """The tightest bounds beyond which lie only a few codes or, if very far, a single signal's samples."""
    usual, middling = _usual_range(extents), _usual_range(extents, 0.49)
    possible = _widened(usual, _ABSURD)
    # Codes that many signals have would pass for usual, so the absurd ones are measured from the median.
    for base, factor in ((usual, _VERY_FAR), (middling, _ABSURD), (usual, _FAR)):
        bounds = _widened(base, factor)
        is_beyond = _beyond(extents, bounds)
        for channel in np.flatnonzero(is_beyond.any(axis=0)):
            traces = values[is_beyond[:, channel], channel]
            far = traces[_beyond((traces, traces), bounds[:, channel])]
            is_tighter = np.ptp(bounds[:, channel]) < np.ptp(possible[:, channel])
            if is_tighter and (len(np.unique(far)) <= _MOST_CODES or (len(traces) == 1 and factor > _FAR)):
                possible[:, channel] = bounds[:, channel]
    return possible


def _without_overloads(values: np.ndarray, extents: np.ndarray, possible: np.ndarray) -> np.ndarray:
    """A copy in which straight lines bridge the overloads, or the same array if there are none."""
    overloaded = np.argwhere(_beyond(extents, possible))
    mended, places = values.copy() if len(overloaded) else values, np.arange(values.shape[2])
    for row, channel in overloaded:
        trace, bounds = mended[row, channel], possible[:, channel]
        lost = _beyond((trace, trace), bounds)
        known = ~lost & ~np.isnan(trace)
        trace[lost] = np.interp(places[lost], places[known], trace[known]) if known.any() else bounds.mean()
    return mended


def _warn_of_two_units(values: np.ndarray, sizes: np.ndarray) -> None:
    """Signals from two sources may come in two units, which leaves a wide gap between their sizes."""
    sizes = np.median(sizes, axis=1)
    order = np.argsort(sizes)[(sizes == 0).sum() :]
    steps = (sizes[order[1:]] / sizes[order[:-1]])[_WARNED_COUNT - 1 : 1 - _WARNED_COUNT]
    if not len(steps) or steps.max() < _UNIT_GAP:
        return
    first_loud = _WARNED_COUNT + steps.argmax()
    # A spike makes a signal large as well, but not throughout.
    if np.nanmedian(abs(values[order[first_loud]])) > _FAR * sizes[order[first_loud - 1]]:
        warn(
            f"{len(order) - first_loud:,} of {len(sizes):,} training signals are over {_UNIT_GAP} times "
            "larger than the others. The likely cause is a mix of units, such as volts and microvolts."
        )
