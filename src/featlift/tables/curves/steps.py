"""The search for jumps, which a smooth curve would blur: a threshold in a guideline, or a tariff.

Residuals on the two sides of each edge of a column's bins are compared, over several widths. The sharpest
contrasts go through forward selection.
"""

import numpy as np
from scipy.sparse import csr_array

from featlift.tables.curves.bases import step_basis
from featlift.tables.curves.posterior import Posterior
from featlift.tables.curves.selection import Residuals, earned, forward_selection
from featlift.tables.families.bins import bin_counts
from featlift.tables.rounding import roundest_of

_WIDTHS = 2 ** np.arange(6)[:, None]
_LEAST_KNOTS, _MOST_CURVES = 6, 64
_TRIED_PER_CURVE, _SHORTLIST, _MOST_AT_ONCE = 4, 24, 8
_LEAST_CONTRAST = 2.0
_LEAST_ROWS = 5
# The log of the share of the edges that count as separate tries.
_DOUBT = -1.0
_SEARCHES, _ROUNDS = 2, 2


def with_steps(fit: Posterior) -> Posterior:
    for _ in range(_SEARCHES):
        grown = _grown(fit)
        if grown is fit:
            break
        fit = grown.settled(_ROUNDS)
    return fit


def _grown(fit: Posterior) -> Posterior:
    training, bases = fit.design.training, list(fit.design.bases)
    derivatives = fit.targets.derivatives(fit.scores)
    places = [place for place in fit.strongest() if len(bases[place].axes[0].knots) >= _LEAST_KNOTS]
    columns = {place: bases[place].axes[0].column for place in places[:_MOST_CURVES]}
    contrasts = {place: _contrasts(fit, column, *derivatives) for place, column in columns.items()}
    sharpest = [
        (own[edge], place, edge)
        for place, own in contrasts.items()
        for edge in np.argsort(-own, kind="stable")[:_TRIED_PER_CURVE]
        if own[edge] > _LEAST_CONTRAST
    ]
    jumps = dict.fromkeys(
        (place, _jump(fit, columns[place], edge, *derivatives))
        for _, place, edge in sorted(sharpest, reverse=True)[:_SHORTLIST]
    )
    tried = [
        (place, jump)
        for place, jump in jumps
        if _is_new(bases[place].axes[0].knots, bases[place].steps, jump)
    ]
    if not tried:
        return fit
    candidates = [step_basis(training, columns[place], *jump) for place, jump in tried]
    price = _DOUBT + np.log(sum(map(len, contrasts.values())))
    variances: dict[int, list[float]] = {}
    choices = forward_selection(Residuals.of(fit), candidates, np.full(len(tried), price), _MOST_AT_ONCE)
    for choice in earned(choices, sum(len(basis.steps) for basis in bases)):
        place = tried[choice.place][0]
        bases[place] = bases[place].with_step(candidates[choice.place])
        variances.setdefault(place, []).append(choice.variance)
    return fit.extended(bases, variances) if variances else fit


def _is_new(
    knots: tuple[float, ...], steps: tuple[tuple[float, float], ...], jump: tuple[float, float]
) -> bool:
    return jump not in steps and knots[0] <= jump[0] and jump[1] <= knots[-1]


def _contrasts(fit: Posterior, column: int, gradients: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
    """For each edge between bins, the log Bayes factor of a jump there, at the width that shows it best."""
    training, rows = fit.design.training, len(gradients)
    count = bin_counts(training.edges[column : column + 1])[0]
    bins = csr_array((np.ones(rows), training.codes[:, column], np.arange(rows + 1)), shape=(rows, count))
    parts = (gradients, curvatures, gradients**2, np.ones((rows, 1)))
    edges, sides = np.arange(1, count - 1), []
    for part in parts:
        totals = np.cumsum(bins.T @ part, axis=0)  # Gaps are in bin 0, and cancel.
        below = totals[edges] - totals[np.maximum(edges - _WIDTHS, 0)]
        sides.append(np.array([below, totals[np.minimum(edges + _WIDTHS, count - 1)] - totals[edges]]))
    sums, weights, squares, sizes = sides[0], sides[1] + 1e-9, sides[2], sides[3]
    precisions = 1 / (1 / weights).sum(axis=0)
    noises = fit.dispersion
    if not fit.targets.has_classes:
        noises = np.maximum(noises, (squares / weights**2).sum(axis=0) * precisions)
    scores = np.diff(sums / weights, axis=0)[0] ** 2 * precisions / noises
    ratios = 2 * precisions
    gains = np.maximum(scores * ratios / (1 + ratios) - np.log1p(ratios), -0.5).sum(axis=2) / 2
    return gains.max(axis=0) * (sizes[:, -1, :, 0].min(axis=0) >= _LEAST_ROWS)


def _jump(
    fit: Posterior, column: int, edge: int, gradients: np.ndarray, curvatures: np.ndarray
) -> tuple[float, float]:
    """The two neighbouring values, in the bins beside an edge, between which the residuals change most."""
    training = fit.design.training
    rows = np.flatnonzero(np.isin(training.codes[:, column], [edge + 1, edge + 2]))
    rows = rows[np.argsort(training.inputs[rows, column], kind="stable")]
    values, sums, weights = (
        training.inputs[rows, column],
        gradients[rows].cumsum(0),
        curvatures[rows].cumsum(0),
    )
    imbalances = ((sums - sums[-1] * weights / (weights[-1] + 1e-300)) ** 2).sum(axis=1)
    breaks = np.flatnonzero(np.diff(values))
    last = breaks[imbalances[breaks].argmax()]
    low, high = values[last : last + 2]
    starts, ends = [low, high - (high - low) / 3], [low + (high - low) / 3, np.nextafter(high, np.inf)]
    short = roundest_of(training.encoder.columns[column], starts, ends).tolist()
    return (short[0], short[1]) if low <= short[0] < short[1] <= high else (float(low), float(high))
