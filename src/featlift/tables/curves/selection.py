"""Forward selection among candidate bases, by the evidence that each would add to the fit.

Under a quadratic loss, with all present coefficients free to adjust, that evidence has a closed form. So no
candidate needs a fit of its own, and one that only repeats the model, or another candidate, gains nothing.
"""

from typing import NamedTuple

import numpy as np

from featlift.parallel import thread_map
from featlift.tables.curves.bases import Basis
from featlift.tables.curves.design import Design
from featlift.tables.curves.hessian import Hessian, weighted_rows
from featlift.tables.curves.posterior import Posterior

# The variances that are tried for a candidate's first shape, in variances of its estimate.
_SIZES = 4.0 ** np.arange(8)
_OBSERVED_SHARE = 0.2
# How fast a price falls with the log of the number found, and the log Bayes factor that it stops at.
_TRUST, _LEAST_EVIDENCE = 2.0, 2.0


class Residuals(NamedTuple):
    """What a fit leaves for candidates to explain: the rows' gradients, and their curvatures in a Hessian."""

    fit: Posterior
    gradients: np.ndarray
    hessian: Hessian

    @classmethod
    def of(cls, fit: Posterior) -> Residuals:
        """Classes that a fit separates leave no residuals, so theirs come from fits that left the row out.

        A row that is far on the wrong side has no curvature, and would seem to be worth any amount.
        """
        targets = fit.targets
        if not targets.has_classes:
            return cls(fit, targets.derivatives(fit.scores)[0], fit.hessian)
        scores = fit.held_out(fit.hessian)
        gradients, curvatures = targets.derivatives(scores)
        curvatures += _OBSERVED_SHARE * (gradients**2 / targets.weights[:, None] - curvatures)
        return cls(
            fit, gradients, Hessian.of(fit.design, curvatures, fit.penalties, fit.hessian.overlap, targets)
        )


class Choice(NamedTuple):
    """The candidate's `place`, its best `variance`, its log Bayes factor, and the log odds against it."""

    place: int
    variance: float
    evidence: float
    price: float


def forward_selection(
    residuals: Residuals, candidates: list[Basis], prices: np.ndarray, count: int
) -> list[Choice]:
    """The best `count` candidates in turn, each given the earlier ones."""
    fit = residuals.fit
    design = Design.of(fit.design.training, candidates, fit.design)
    gradients, curvatures, noises = _left_over(residuals, design)
    outputs, size = len(gradients), max(map(len, candidates))
    every, choices = np.arange(len(candidates)), []
    prices, overlap = prices.astype(float), fit.hessian.overlap
    for _ in range(min(count, len(candidates))):
        own = curvatures.reshape(outputs, len(every), size, len(every), size)[:, every, :, every]
        eigenvalues, directions = np.linalg.eigh(own)
        eigenvalues = np.maximum(eigenvalues, 1e-9 * abs(own).max() + 1e-300)
        turned = np.einsum("ckij,kci->ckj", directions, gradients.reshape(outputs, -1, size))
        squares = turned**2 / eigenvalues / noises[:, None, None]
        variances = np.minimum(
            _SIZES[:, None] * noises / eigenvalues[:, :, -1].mean(axis=1), fit.largest_variance
        )
        ratios = (variances / noises)[:, :, None, None] * eigenvalues
        gains = (squares * ratios / (1 + ratios) - np.log1p(ratios) / overlap).sum(axis=(2, 3)) / 2
        margins = gains.max(axis=0) - prices
        best = int(margins.argmax())
        variance = variances[gains[:, best].argmax(), best]
        choices.append(Choice(best, variance, gains[:, best].max(), prices[best]))
        prices[best], span = np.inf, slice(best * size, (best + 1) * size)
        taken = curvatures[:, :, span] @ np.linalg.inv(own[best] + noises[best] / variance * np.eye(size))
        gradients = gradients - np.einsum("kij,kj->ki", taken, gradients[:, span])
        curvatures = curvatures - taken @ curvatures[:, span]
    return choices


def earned(choices: list[Choice], found: int) -> list[Choice]:
    """A step-up rule, like Benjamini and Hochberg's: the more that are `found`, the likelier is another."""
    passing = [
        count
        for count, choice in enumerate(choices, 1)
        if choice.evidence > max(choice.price - _TRUST * np.log(found + count), _LEAST_EVIDENCE)
    ]
    return choices[: max(passing, default=0)]


def _left_over(residuals: Residuals, design: Design) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each output's gradient and curvature in the candidates' shapes, beyond what the fit's features take up.

    The shapes are scaled by their prior, and padded to one number. Also gives each candidate's noise.
    """
    (fit, gradients, hessian), size = residuals, max(map(len, design.bases))
    padded = np.concatenate([place * size + np.arange(len(own)) for place, own in enumerate(design.bases)])
    scales = np.sqrt(design.variances[1:, None])
    shapes = np.zeros((len(design.bases) * size, design.dense.shape[1]), np.float32)
    sums = np.zeros((len(shapes), gradients.shape[1]))
    shapes[padded], sums[padded] = design.dense[1:] * scales, design.sums(gradients)[1:] * scales
    present, sampled = fit.design.sampled(hessian.joint), design.sample.of_all(hessian.curvatures)
    unsettled = (fit.design.sums(gradients) + fit.penalties * fit.coefficients)[hessian.joint]

    def one(output: int) -> tuple[np.ndarray, np.ndarray]:
        (rows, factors), root = weighted_rows(sampled, output), hessian.roots[output]
        factors = factors.astype(hessian.precision)
        weighted = shapes[:, rows] * factors
        shared = root @ ((present[:, rows] * factors) @ weighted.T)
        return sums[:, output] - shared.T @ (
            root @ unsettled[:, output]
        ), weighted @ weighted.T - shared.T @ shared

    left = thread_map(one, range(gradients.shape[1]))
    weights = design.variances[:, None] * design.sums_of_squares(hessian.curvatures)
    totals = [
        np.add.reduceat(each.sum(axis=1), design.bounds[:-1])
        for each in (weights * fit.noises_of(design), weights)
    ]
    return np.array([own[0] for own in left]), np.array([own[1] for own in left]), totals[0] / totals[1]
