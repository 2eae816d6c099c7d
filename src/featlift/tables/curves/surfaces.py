"""The shapes that a pair is a sum of: products of a shape on each of its two axes (Wood 2006)."""

from dataclasses import dataclass, replace

import numpy as np

from featlift.tables.curves.axis import Axis
from featlift.tables.curves.bases import Basis, Kind, eigenfunctions, matern
from featlift.tables.curves.knots import evenly
from featlift.tables.curves.layout import slot_shares
from featlift.tables.curves.posterior import Posterior

_KNOTS, _LEVELS = 12, 14
_LENGTH, _ROUGHNESS = 0.3, 0.05
# The variance, in a pair, of a shape like the column's own curve or like one of its steps.
_LIKE_CURVE, _LIKE_STEP = 0.2, 0.2
# Of the noise: the variance below which a curve's shape is no guide.
_FAINT_CURVE = 0.1
# Where two columns nearly repeat each other, the rows alone cannot say which explains what. So this share of
# the rows is taken to be spread over all cells.
_SPREAD_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Side:
    """One axis of a pair: a few of its curve's slots, the sampled rows' `shares` in them, and its shapes."""

    axis: Axis
    shares: np.ndarray
    vectors: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, fit: Posterior, place: int) -> Side:
        """For the curve at that place. A pair is expected to be smooth along it, or to follow the curve."""
        design, curve = fit.design, fit.design.bases[place]
        axis, covariance = _coarse(curve)
        shares = slot_shares(axis, design.training.inputs[design.sample.rows, axis.column]).toarray()
        mass = np.average(shares, axis=0, weights=design.sampled_weights)
        shape = slot_shares(replace(curve.axes[0], part=""), axis.points) @ fit.values(place)
        shape -= mass @ shape
        covariance += (
            _LIKE_CURVE * shape @ shape.T / ((mass @ shape**2).sum() + _FAINT_CURVE * fit.dispersion)
        )
        is_seen = (mass > 0) | axis.is_knot
        vectors = np.zeros((len(axis), is_seen.sum() - 1))
        vectors[is_seen], variances = eigenfunctions(covariance[np.ix_(is_seen, is_seen)], mass[is_seen])
        return cls(axis, shares, vectors, variances)


def _coarse(curve: Basis) -> tuple[Axis, np.ndarray]:
    """The commonest levels, or some of the knots with those of the steps; and their covariance."""
    (fine,) = curve.axes
    if curve.places is None:
        axis = fine if fine.part else replace(fine, levels=min(fine.levels, _LEVELS))
        return axis, np.eye(len(axis))
    knots = np.union1d(np.take(fine.knots, evenly(curve.places, _KNOTS)), np.ravel(curve.steps))
    covariance = np.eye(len(knots) + 1)
    covariance[:-1, :-1] = matern(np.interp(knots, fine.knots, curve.places), _LENGTH, _ROUGHNESS)
    for _, high in curve.steps:
        covariance[:-1, :-1] += _LIKE_STEP * np.outer(knots >= high, knots >= high)
    return replace(fine, knots=tuple(knots.tolist())), covariance


def pair_basis(first: Side, second: Side, weights: np.ndarray, count: int) -> Basis:
    """The `count` largest products of the sides' shapes, less all that either side explains alone.

    Over the training rows, each row and each column of the table then has a mean of 0 (Hooker 2007).
    """
    variances = np.outer(first.variances, second.variances)
    down, across = np.unravel_index(np.argsort(-variances, axis=None, kind="stable")[:count], variances.shape)
    tables = first.vectors[:, None, down] * second.vectors[None, :, across]
    mass = first.shares.T @ (second.shares * weights[:, None]) / weights.sum()
    is_seen = np.outer(first.vectors.any(axis=1), second.vectors.any(axis=1))
    tables -= _additive_part(tables, mass + _SPREAD_SHARE * is_seen / is_seen.sum())
    tables = (tables - np.tensordot(mass, tables)) * is_seen[:, :, None]
    kinds = np.full(len(down), Kind.SURFACE)
    return Basis((first.axis, second.axis), tables.reshape(-1, len(down)), variances[down, across], kinds)


def _additive_part(tables: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """Of (down, across, shapes) tables, the least-squares fit by one value for each row and each column."""
    weighted = mass[:, :, None] * tables
    normal = np.block([[np.diag(mass.sum(axis=1)), mass], [mass.T, np.diag(mass.sum(axis=0))]])
    sums = np.vstack([weighted.sum(axis=1), weighted.sum(axis=0)])
    alone = np.linalg.solve(normal + 1e-9 * np.eye(len(normal)), sums)
    return alone[: len(mass), None] + alone[None, len(mass) :]
