"""Keep drift from passing for an effect where the labels come in runs.

Runs are harmless if trials were merely sorted, and fatal if neighbouring trials resemble each other. That is
measured within the conditions, on each channel's Haar coefficients, in three ways.

- Placebo contrasts are the real one times slow cosines, made orthogonal to it. They hold no effect but as
  much drift, so their mean square is the factor by which drift inflates the variance of a difference. This is
  the equal-weighted cosine estimator of a long-run variance.
- Where the runs are long, a steady trend would give a difference too. It would also show within each
  condition, along the same pattern and in the same direction.
- There too, each trial's score along that pattern is compared with the next trial's.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from featlift.errors import require
from featlift.parallel import thread_map
from featlift.signals.lifting.pyramid import level_sizes, max_levels, node_parents, pyramid
from featlift.study.design.cohort import Cohort
from featlift.study.design.contrast import Contrast

_PLACEBO_COUNTS = (3, 16)  # For slow drift, and for a resemblance of near neighbours.
_COARSE_LEVELS = 3
_UNITS_FOR_OVERLAP = 64
# Evidence that chance gives this often raises the bar for findings, and this seldom proves drift.
_SUSPECTED, _CERTAIN = 0.025, 0.001
# These were set on simulations, where they keep weak drift near alpha at the least cost to sorted trials.
_GAIN_ON_EXCESS, _GAIN_ON_TREND, _FREE_TREND = 2.0, 0.3, 0.4
_BASELINE_HEAD_START = (2.0, 3.0), (0.0, 0.8)
_LEAST_INDEPENDENT_UNITS = 10
_TINY = 1e-12


@dataclass(frozen=True)
class Drift:
    """The factor on the variance of a difference, and whether the drift behind it is beyond doubt."""

    inflation: float = 1.0
    is_certain: bool = False


def drift_inflation(values: np.ndarray, cohort: Cohort) -> float:
    """The factor on the variance of a cohort's differences. Drift that leaves nothing to test is refused."""
    drift, count = measure_drift(values, cohort), len(cohort.contrast)
    require(
        not drift.is_certain or count / drift.inflation >= _LEAST_INDEPENDENT_UNITS,
        f"An effect cannot be told from drift. The conditions come in runs, and neighbouring {cohort.noun} "
        f"of one condition resemble each other so much that the {count:,} are worth fewer than "
        f"{_LEAST_INDEPENDENT_UNITS} independent ones. If they were sorted, give them in the order of "
        "recording. Otherwise the conditions must be recorded in mixed order.",
    )
    return drift.inflation


def measure_drift(values: np.ndarray, cohort: Cohort) -> Drift:
    contrast = cohort.contrast
    if not contrast.in_runs:
        return Drift()
    placebos = _placebos(contrast)
    channels = np.flatnonzero(cohort.channels).tolist()
    parts = thread_map(lambda channel: _Evidence.of(values, cohort, channel, placebos), channels)
    scores = np.sum([part.scores for part in parts], axis=0)
    drift = _resemblance(parts, scores, placebos, contrast)
    if contrast.confound is None:
        return drift
    trends = _trends(scores, contrast)
    has_trend = stats.t.sf(trends.max(), contrast.freedom.sum() - 1) * scores.shape[1] < _CERTAIN
    # The baseline is what drifts most often. Where it differs between the conditions, less evidence will do.
    offset = np.sqrt(np.mean([part.baseline_t_value**2 for part in parts]))
    trend = max(trends.max(), trends[0] + np.interp(offset, *_BASELINE_HEAD_START))
    inflation = max(
        drift.inflation, _inflation_by_trend(float(trend)), _inflation_by_neighbours(scores, contrast)
    )
    return Drift(inflation, drift.is_certain or bool(has_trend))


def shared_inflation(values: np.ndarray, cohorts: list[Cohort]) -> float:
    """The factor for tests of several subjects, in which a trend too weak to see in any one adds up."""
    exposed = [cohort for cohort in cohorts if cohort.contrast.confound is not None]
    if len(exposed) < 2:
        return 1.0

    def channel_scores(channel: int) -> dict[Cohort, np.ndarray]:
        having = {one: _Coefficients.of(values, one, channel) for one in exposed if one.channels[channel]}
        pattern = np.sum([one.t_values for one in having.values()], axis=0)
        return {cohort: one.scores(pattern) for cohort, one in having.items()}

    parts = thread_map(channel_scores, range(values.shape[1]))
    trends = [
        _trends(np.sum([part[cohort] for part in parts if cohort in part], axis=0), cohort.contrast)
        for cohort in exposed
    ]
    return _inflation_by_trend(float(np.sum(trends, axis=0).max() / np.sqrt(len(trends))))


def deflated(shares: np.ndarray, inflation: float) -> np.ndarray:
    """Shares of variance that a contrast explains, had the rest been `inflation` times as large."""
    return shares / (shares + inflation * (1 - shares))


@dataclass(frozen=True, eq=False)
class _Coefficients:
    """A channel's Haar coefficients, ending with its mean: their standardised residuals and differences."""

    residuals: np.ndarray
    t_values: np.ndarray
    levels: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, cohort: Cohort, channel: int) -> _Coefficients:
        weights, length = cohort.contrast.weights, values.shape[2]
        depth = max_levels(length)
        nodes = pyramid(cohort.adjusted_units(values, channel).T, depth)
        first, second = node_parents(length, depth).T
        coefficients = np.vstack([nodes[first] - nodes[second], nodes[-1:]]).T
        residuals = coefficients - np.outer(weights, cohort.contrast.difference(coefficients))
        spreads = np.sqrt(weights**2 @ residuals**2)
        spreads[spreads <= _TINY * np.abs(coefficients).max()] = np.inf
        levels = np.repeat(np.arange(depth + 1), [*level_sizes(length, depth)[1:], 1])
        return cls(residuals / spreads, weights @ coefficients / spreads, levels)

    def scores(self, pattern: np.ndarray) -> np.ndarray:
        """(units, 3): the residuals along a pattern's mean, along all of it, and along its broad peaks."""
        is_mean = self.levels == self.levels[-1]
        peaks = pattern**3 * 2 ** (self.levels / 2)
        return self.residuals @ np.column_stack([pattern * is_mean, pattern, peaks])


@dataclass(frozen=True, eq=False)
class _Evidence:
    """One channel's `scores` along its own difference, and `_squares` for each set of placebos.

    `groups` marks the coarse coefficients, and all that vary. `grams` has some units' products in each group.
    """

    scores: np.ndarray
    squares: np.ndarray
    groups: np.ndarray
    grams: np.ndarray
    baseline_t_value: float

    @classmethod
    def of(cls, values: np.ndarray, cohort: Cohort, channel: int, placebos: list[np.ndarray]) -> _Evidence:
        one = _Coefficients.of(values, cohort, channel)
        varies = one.residuals.any(axis=0)
        groups = np.array([varies & (one.levels >= one.levels[-1] - _COARSE_LEVELS), varies])
        some = one.residuals[:: -(-len(one.residuals) // _UNITS_FOR_OVERLAP)]
        squares = np.stack([_squares(basis, one.residuals, cohort.contrast) for basis in placebos], axis=1)
        grams = (some * groups[:, None]) @ some.T
        return cls(one.scores(one.t_values), squares, groups, grams, one.t_values[-1])


def _placebos(contrast: Contrast) -> list[np.ndarray]:
    """Sets of orthonormal (units, placebos) columns, which leave most of the residuals over."""
    most = min(contrast.freedom.sum(), contrast.effective_size) // 4
    counts = np.unique(np.minimum(_PLACEBO_COUNTS, max(1, int(most))))
    cosines = np.cos(np.pi * np.outer(contrast.moments, np.arange(1, 1 + counts[-1])))
    basis = np.linalg.qr(contrast.residuals(contrast.weights[:, None] * cosines)).Q
    return [basis[:, :count] for count in counts]


def _squares(basis: np.ndarray, residuals: np.ndarray, contrast: Contrast) -> np.ndarray:
    """(2, columns): the squares along a basis, and what the rest would make them, were units independent."""
    sums, leverages = basis.T @ residuals, (basis**2).sum(axis=1)
    shares = leverages / np.maximum(contrast.freedom - leverages, _TINY)
    return np.array([(sums**2).sum(axis=0), shares @ (residuals - basis @ sums) ** 2 + _TINY**2])


def _resemblance(
    parts: list[_Evidence], scores: np.ndarray, placebos: list[np.ndarray], contrast: Contrast
) -> Drift:
    """Drift may lie along the difference, be faint but widespread, or be strong in one coefficient."""
    squares = np.concatenate([part.squares for part in parts], axis=2)
    groups = np.hstack([part.groups for part in parts])
    sizes, grams = np.maximum(groups.sum(axis=1), 1), np.sum([part.grams for part in parts], axis=0)
    along = [np.divide(*_squares(basis, scores, contrast)) for basis in placebos]
    widespread = squares[0] @ groups.T / (squares[1] @ groups.T + _TINY**2)
    factors = np.column_stack([along, widespread, np.divide(*squares).max(axis=1)])
    pooled = np.concatenate([np.ones(scores.shape[1]), np.clip(_independent(grams), 1, sizes), [1]])
    tries = np.append(np.ones(len(pooled) - 1), sizes[-1])
    counts = np.array([[basis.shape[1]] for basis in placebos])
    # The placebos weigh units unevenly, which leaves the rest about half of its degrees of freedom.
    left_over = np.maximum(min(contrast.freedom.sum(), contrast.effective_size) - counts, 2) / 2
    freedoms = counts * pooled, left_over * pooled
    excess = factors - stats.f.isf(_SUSPECTED / tries, *freedoms)
    least_p_value = (stats.f.sf(factors, *freedoms) * tries).min() * factors.size
    return Drift(1 + _GAIN_ON_EXCESS * float(excess.max(initial=0)), bool(least_p_value < _CERTAIN))


def _independent(grams: np.ndarray) -> np.ndarray:
    """How many independent coefficients each group is worth: one over the units' mean squared cosine."""
    lengths = np.sqrt(np.maximum(np.einsum("gii->gi", grams), _TINY))
    first, second = np.triu_indices(grams.shape[1], 1)
    cosines = grams[:, first, second] / lengths[:, first] / lengths[:, second]
    return 1 / np.maximum(np.mean(cosines**2, axis=1), _TINY)


def _trends(scores: np.ndarray, contrast: Contrast) -> np.ndarray:
    """For each column of scores, the t value of the confounding trend within the conditions."""
    assert contrast.confound is not None
    trend = contrast.residuals(contrast.confound)
    trend /= np.linalg.norm(trend) + _TINY
    return np.sign(trend @ scores) * np.sqrt(np.divide(*_squares(trend[:, None], scores, contrast)))


def _inflation_by_trend(trend: float) -> float:
    return 1 + _GAIN_ON_TREND * max(trend - _FREE_TREND, 0) ** 3


def _inflation_by_neighbours(scores: np.ndarray, contrast: Contrast) -> float:
    """From the scores' correlation with the next unit's, which shows drift soonest where units are few."""
    products = scores[1:] * scores[:-1]
    energies = (scores**2).sum(axis=0) + _TINY**2
    # Each mean that was taken out makes neighbours look a little less alike.
    correlations = products.sum(axis=0) / energies + len(scores) / contrast.freedom.sum() - 1
    spreads = np.maximum(np.linalg.norm(products, axis=0) / energies, len(scores) ** -0.5)
    correlation = min(correlations[correlations > spreads * stats.norm.isf(_SUSPECTED)].max(initial=0), 0.95)
    return float(1 + _GAIN_ON_EXCESS * 2 * correlation / (1 - correlation))
