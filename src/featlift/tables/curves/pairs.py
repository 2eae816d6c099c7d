"""The search for pairs of columns that interact.

All pairs are ranked at once by a score test on the residuals, as in FAST (Lou et al. 2013) but on smooth
shapes. The leading ones then go through forward selection, where each must pay for the number of pairs tried.
"""

import numpy as np

from featlift.tables.curves.posterior import Posterior
from featlift.tables.curves.selection import Residuals, earned, forward_selection
from featlift.tables.curves.surfaces import Side, pair_basis

_MOST_SIDES = 64
# A pair's shapes at each stage: while all are ranked, on the shortlist, and in the model.
_SCREENED_SHAPES, _TRIED_SHAPES, _FITTED_SHAPES = 4, 12, 48
_SCREENED_SIZES, _SCREENED_DECAY = 4.0 ** np.arange(5), 0.75
# Of the mean: a row with less to say about a class is skipped.
_NEGLIGIBLE = 0.02
_SHORTLIST, _CLASSES_AT_FULL_SIZE = 24, 30
_MOST_AT_ONCE, _ROUNDS = 5, 3
# The log odds against there being any pair.
_DOUBT = 1.2
# The screen's gains are too low, so only this much of a price counts against them.
_SCREENED_PRICE = 0.3


def with_pairs(fit: Posterior, most: int) -> Posterior:
    sides, weights = _sides(fit), fit.design.sampled_weights
    if len(sides) < 2:
        return fit
    prices, found = _prices(len(sides)), 0
    while found < most and np.isfinite(prices).any():
        residuals = Residuals.of(fit)
        pairs = _shortlist(residuals, sides, prices)
        candidates = [pair_basis(sides[a], sides[b], weights, _TRIED_SHAPES) for a, b in pairs]
        wanted = min(most - found, max(_MOST_AT_ONCE, found))
        choices = earned(forward_selection(residuals, candidates, prices[*pairs.T], wanted), found)
        if not choices:
            break
        bases, variances = list(fit.design.bases), {}
        for choice in choices:
            a, b = pairs[choice.place]
            prices[a, b], variances[len(bases)] = np.inf, [choice.variance]
            bases.append(pair_basis(sides[a], sides[b], weights, _FITTED_SHAPES))
        fit, found = fit.extended(bases, variances).settled(_ROUNDS), found + len(choices)
    return fit


def _sides(fit: Posterior) -> list[Side]:
    """Of the curves, the strongest first. Later rows lie past the time's knots, where no pair is known."""
    time = (fit.design.training.time, "")
    places = [place for place in fit.strongest() if fit.design.bases[place].axes[0].key != time]
    sides = [Side.of(fit, place) for place in places[:_MOST_SIDES]]
    return [side for side in sides if len(side.variances)]


def _shortlist(residuals: Residuals, sides: list[Side], prices: np.ndarray) -> np.ndarray:
    """(pairs, 2) places among the sides."""
    count = _SHORTLIST / max(1, residuals.gradients.shape[1] / _CLASSES_AT_FULL_SIZE) ** 0.5
    ranks = np.argsort(_SCREENED_PRICE * prices - _screen(residuals, sides), axis=None, kind="stable")
    return np.column_stack(
        np.unravel_index(ranks[: min(int(count), np.isfinite(prices).sum())], prices.shape)
    )


def _prices(count: int) -> np.ndarray:
    """Each pair's log odds against, above the diagonal. Columns that matter alone interact more often."""
    chances = np.triu(np.outer(*[1 / np.arange(1, count + 1)] * 2), 1)
    with np.errstate(divide="ignore"):
        return _DOUBT - np.log(chances / chances.sum())


def _screen(residuals: Residuals, sides: list[Side]) -> np.ndarray:
    """(sides, sides) rough gains. They ignore what the fit could take up, so their Occam factor is halved."""
    fit, gradients, hessian = residuals
    sample, (shapes, variances) = fit.design.sample, _first_shapes(sides)
    gradients = sample.of_all(gradients)
    noises = fit.dispersion * sample.of_all(hessian.curvatures) * sample.counts[:, None]
    if not fit.targets.has_classes:
        noises = (noises + gradients**2) / 2
    relative = np.outer(variances, variances) ** _SCREENED_DECAY / noises.sum(axis=0).mean()
    priors = (_SCREENED_SIZES[:, None, None] * relative).astype(np.float32)
    gains = np.zeros_like(priors)
    for gradient, noise in zip(gradients.T.astype(np.float32), noises.T.astype(np.float32), strict=True):
        rows = np.flatnonzero(gradient**2 + noise > _NEGLIGIBLE * noise.mean())
        own = shapes[:, rows]
        sums, squares = (own * gradient[rows]) @ own.T, own**2 * np.sqrt(noise[rows])
        spreads = squares @ squares.T + 1e-30
        ratios = priors * spreads
        gains += ratios / (1 + ratios) * (sums**2 / spreads) - np.log1p(ratios) / (2 * hessian.overlap)
    return gains.reshape(-1, *variances.shape, *variances.shape).sum(axis=(2, 4)).max(axis=0) / 2


def _first_shapes(sides: list[Side]) -> tuple[np.ndarray, np.ndarray]:
    """The sides' leading shapes on the sampled rows, one under another, and (sides, shapes) variances."""
    variances = np.zeros((len(sides), _SCREENED_SHAPES))
    shapes = np.zeros((*variances.shape, len(sides[0].shares)), np.float32)
    for place, side in enumerate(sides):
        own = slice(min(_SCREENED_SHAPES, len(side.variances)))
        shapes[place, own], variances[place, own] = (
            (side.shares @ side.vectors[:, own]).T,
            side.variances[own],
        )
    return shapes.reshape(variances.size, -1), variances
