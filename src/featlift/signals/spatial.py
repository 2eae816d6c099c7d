"""Sums of channels. A *filter* extracts a source from the channels, and its *pattern* is how they see it.

Large weights of a filter often sit on channels that only cancel noise, so only patterns are ever named
(Haufe et al. 2014).
"""

import numpy as np

from featlift.signals.layout import Layout

# Of the mean power. It keeps directions that hold only rounding from being blown up.
_SHRINKAGE = 1e-3
# Channels whose spreads differ by more are taken to be in different units.
_ONE_UNIT = 30.0
# Of the strongest channel.
_SEEN = 0.5
_NAMED = 3


def covariance_of(samples: np.ndarray) -> np.ndarray:
    """The mean product of each pair of channels, which are the last axis."""
    rows = samples.reshape(-1, samples.shape[-1])
    return (rows.T @ rows).astype(np.float64) / max(1, len(rows))


def whitening_of(covariances: np.ndarray, most: int | None = None) -> np.ndarray:
    """(..., channels, filters): filters that each stay near one channel, or the `most` leading components."""
    powers, axes = np.linalg.eigh(covariances)
    mean = powers.mean(axis=-1, keepdims=True)
    filters = axes / np.sqrt(powers.clip(0) + _SHRINKAGE * np.where(mean > 0, mean, 1))[..., None, :]
    return filters @ axes.mT if most is None or powers.shape[-1] <= most else filters[..., : -most - 1 : -1]


def channel_scales(gain: np.ndarray) -> np.ndarray:
    """Factors that put encoded channels back into their unit, if they share one."""
    spreads = 1 / gain[gain > 0]
    is_one_unit = len(spreads) and spreads.max() <= _ONE_UNIT * spreads.min()
    return np.divide(gain.max(), gain, out=np.ones(len(gain)), where=(gain > 0) & bool(is_one_unit))


def pareto_scaled(amplitudes: np.ndarray, spreads: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """A source's amplitudes on encoded channels, over the root of each channel's spread, in their unit.

    Plain amplitudes are least certain on loud channels, such as those with alpha waves, and would name them.
    """
    return amplitudes * np.sqrt(scales / (spreads + 1e-30))


def patterns_of(filters: np.ndarray, covariance: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The covariance times the (..., channels) filters, Pareto scaled."""
    return pareto_scaled(filters @ covariance, np.sqrt(covariance.diagonal()), scales)


def unit_patterns(patterns: np.ndarray) -> np.ndarray:
    """Each with a largest entry of 1."""
    largest = np.take_along_axis(patterns, np.abs(patterns).argmax(axis=-1, keepdims=True), -1)
    return patterns / np.where(largest == 0, 1, largest)


def strongest(pattern: np.ndarray) -> np.ndarray:
    """The channels where a source is seen, the strongest first."""
    sizes = np.abs(pattern)
    order = np.argsort(-sizes, kind="stable")
    return order[sizes[order] > _SEEN * sizes.max()]


def seen_on(pattern: np.ndarray, layout: Layout) -> str:
    """Such as `C3, FC3, C5 and 2 more`. A single channel with no name gives nothing, as does no pattern."""
    if (layout.n_channels == 1 and not layout.channels) or not pattern.any():
        return ""
    names = [layout.channel_names[channel] for channel in strongest(pattern)]
    *first, last = names if len(names) <= _NAMED + 1 else [*names[:_NAMED], f"{len(names) - _NAMED} more"]
    return f"{', '.join(first)} and {last}" if first else last
