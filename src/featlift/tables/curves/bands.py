"""The standard errors of curves, from the posterior covariance of their coefficients (Wahba 1983).

Such a band allows for what the penalty has smoothed away, so it holds its share of the true curve on average
along it (Nychka 1988).
"""

import numpy as np

from featlift.tables.curves.bases import Kind
from featlift.tables.curves.hessian import Hessian
from featlift.tables.curves.posterior import Posterior

# However flat a curve is, its band allows for an effect of this many variances of an estimate.
_LEAST_PRIOR = 1.0
# Real curves are smoother than draws from their prior, so the whole allowance would cover too often.
_BIAS_SHARE = 0.75


def standard_errors(fit: Posterior) -> list[np.ndarray]:
    """(cells, outputs) for each basis. A pair's are not worked out, and are zeros."""
    design = fit.design
    is_broad = np.isin(design.kinds, [Kind.LINE, Kind.BEND, Kind.LEVEL]) & design.is_dense
    stiffest = fit.hessian.diagonal / (_LEAST_PRIOR * design.variances[:, None])
    penalties = np.where(is_broad[:, None], np.minimum(fit.penalties, stiffest.clip(1)), fit.penalties)
    hessian = Hessian.at(design, fit.targets, fit.scores, penalties)
    return [_errors(fit, hessian, place) for place in range(len(design.bases))]


def _errors(fit: Posterior, hessian: Hessian, place: int) -> np.ndarray:
    span, basis = fit.design.span(place), fit.design.bases[place]
    noises = fit.noises[span] / hessian.overlap
    if basis.vectors is None:
        return np.sqrt(noises / (hessian.diagonal[span] + hessian.penalties[span]))
    if basis.is_pair:
        return np.zeros((len(basis.vectors), noises.shape[1]))
    scaled = basis.vectors * np.sqrt(noises.T)[:, None]
    return np.sqrt(np.maximum((scaled @ hessian.covariance(span, _BIAS_SHARE) * scaled).sum(axis=2).T, 0))
