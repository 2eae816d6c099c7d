"""One channel's difference between the conditions, its noise in each, and its residuals under the null.

The conditions need not be equally noisy. As in Welch's test (1947), each has its own variance. Under the null
hypothesis their common mean is estimated with weights inverse to those, so a quiet condition is not made to
share in the noise of the other's mean.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from featlift.signals.lifting.pyramid import node_parents, pyramid
from featlift.study.design.contrast import Contrast, group_means
from featlift.study.inference.windows import Windows

_NEIGHBOURS = 5  # The Haar coefficients whose variances are averaged.
_DEVIATIONS = 2.0
_MOST_NOISE_RATIO = 100.0  # Of the conditions' variances.
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class ChannelFit:
    """For each node of the pyramid, the `differences` and the (nodes, 2) `variances` in the data's unit.

    `null_residuals` is (nodes, units), divided by each unit's `noise`, and so of about unit variance.
    """

    differences: np.ndarray
    variances: np.ndarray
    null_residuals: np.ndarray
    noise: np.ndarray


def fit_channel(adjusted: np.ndarray, contrast: Contrast, windows: Windows) -> ChannelFit:
    """From (units, time) values that are adjusted for the contrast's blocks and trends."""
    nodes = pyramid(adjusted.T, windows.levels)
    differences = contrast.difference(nodes.T)
    variances = _residual_variances(nodes, differences, contrast)
    haar_variances = _haar_variances(variances, windows) + _ROUNDING * np.mean(adjusted**2) + 1e-300
    ratio, local_ratios = _variance_ratios(haar_variances, contrast)
    typical = _without_artefacts(adjusted, differences[: windows.length], contrast)
    nodes -= _weighted_block_means(nodes, local_ratios * typical, contrast, windows)
    noise = np.sqrt((ratio * typical) ** contrast.codes)
    samples = nodes[: windows.length]
    noise *= np.sqrt(np.mean(np.einsum("tn,tn->n", samples, samples) / noise**2) / len(samples)) or 1
    nodes /= noise
    return ChannelFit(differences, variances, nodes, noise)


def _residual_variances(nodes: np.ndarray, differences: np.ndarray, contrast: Contrast) -> np.ndarray:
    """Each condition's sum of (node - weight * difference)^2, multiplied out, over its degrees of freedom."""
    weights, members = contrast.weights[:, None], contrast.members
    products = nodes @ (weights * members) * differences[:, None]
    explained = (weights**2 * members).sum(axis=0) * differences[:, None] ** 2
    squares = nodes**2 @ members - 2 * products + explained
    return np.maximum(squares, 0) / (contrast.freedom @ members)


def _haar_variances(variances: np.ndarray, windows: Windows) -> np.ndarray:
    """The variance of what each node adds to its parent, smoothed along its level. The top has no parent."""
    children, added = node_parents(windows.length, windows.levels), variances.copy()
    of_pairs = np.maximum(variances[children].mean(axis=1) - variances[windows.length :], 0)
    for level in windows.level_nodes[1:]:
        pairs = slice(level.start - windows.length, level.stop - windows.length)
        added[children[pairs]] = uniform_filter1d(of_pairs[pairs], _NEIGHBOURS, axis=0)[:, None]
    top = windows.level_nodes[-1]
    added[top] = uniform_filter1d(variances[top], _NEIGHBOURS, axis=0)
    return np.maximum(added, 0)


def _variance_ratios(haar_variances: np.ndarray, contrast: Contrast) -> tuple[float, np.ndarray]:
    """The second condition's variance over the first's: for the channel, and for each Haar coefficient.

    A coefficient's own ratio counts only where it departs from the channel's by more than chance.
    """
    first, second = (haar_variances / haar_variances.sum(axis=1, keepdims=True)).mean(axis=0)
    ratio = float(np.clip(second / first, 1 / _MOST_NOISE_RATIO, _MOST_NOISE_RATIO))
    departures = np.log(haar_variances[:, 1] / haar_variances[:, 0] / ratio)
    by_chance = _DEVIATIONS * np.sqrt((2 / _NEIGHBOURS / (contrast.freedom @ contrast.members)).sum())
    trust = 1 - by_chance**2 / np.maximum(departures**2, by_chance**2)
    return ratio, ratio * np.exp(trust * departures)


def _without_artefacts(adjusted: np.ndarray, differences: np.ndarray, contrast: Contrast) -> float:
    """The factor that makes a ratio of variances one of typical units, which a few artefacts do not sway.

    A unit's noise is measured by its steps from sample to sample, as those are the most nearly independent.
    """
    steps = np.diff(adjusted) - np.outer(contrast.weights, np.diff(differences))
    energies = np.einsum("nt,nt->n", steps, steps)
    energies += _ROUNDING * energies.mean() + 1e-300
    first, second = (
        np.median(own) / own.mean() for own in (energies[contrast.codes == code] for code in (0, 1))
    )
    return float(np.clip(second / first, 1 / _MOST_NOISE_RATIO, _MOST_NOISE_RATIO))


def _weighted_block_means(
    nodes: np.ndarray, ratios: np.ndarray, contrast: Contrast, windows: Windows
) -> np.ndarray:
    """Each unit's block mean, weighted by precision, of nodes whose plain block means are zero.

    Which condition is the quieter can change with the time and the scale, so each Haar coefficient has
    weights of its own.
    """
    shares = group_means(contrast.codes, contrast.blocks)
    gaps = group_means((nodes * contrast.codes).T, contrast.blocks).T / (shares * (1 - shares))
    pulls = shares / (shares + (1 - shares) * ratios[:, None]) - shares
    means = pulls * gaps
    for level, above in zip(windows.level_nodes[-2::-1], windows.level_nodes[:0:-1], strict=True):
        parents = above.start + np.arange(level.stop - level.start) // 2
        means[level] = means[parents] + pulls[level] * (gaps[level] - gaps[parents])
    return means[:, contrast.blocks] if len(shares) > 1 else means
