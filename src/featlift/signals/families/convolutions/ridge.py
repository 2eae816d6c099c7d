"""Weigh the pooled features: one ridge on the whole signal's, and one on those of its parts.

Where a pattern may lie anywhere, the parts only add noise; where its place matters, they hold the answer.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from featlift.device import Device
from featlift.linear.ridge.dual import solve_dual
from featlift.linear.ridge.held_out import RidgeFit
from featlift.losses.targets import Targets
from featlift.parallel import slices, thread_map
from featlift.signals.families.convolutions.arrays import features_on
from featlift.signals.families.convolutions.banks import INTERVALS, SHAPES, Banks
from featlift.signals.families.convolutions.block import PooledBlock
from featlift.signals.families.convolutions.sliding import pooled_features
from featlift.training.stacking import Candidate

# A feature that hardly varies is not blown up: this share of its neighbours' variance is added to its own.
_VARIANCE_FLOOR = 0.2
_LEAST_VARIANCE = 1e-11
_VALUES_PER_TASK = 2**18
_ROWS_PER_TILE, _ROWS_PER_SUM = 640, 16
_MOST_SUMS, _LEAST_ROWS_FOR_SUMS = 8192, 128


@dataclass(frozen=True, eq=False)
class Scaling:
    """The solvers see `(features - means) * factors`."""

    banks: Banks
    means: np.ndarray
    spreads: np.ndarray
    factors: np.ndarray

    @property
    def views(self) -> tuple[slice, slice]:
        """The columns of the whole signal's features, and those of the parts."""
        whole = len(self.means) // len(INTERVALS)
        return slice(0, whole), slice(whole, len(self.means))

    @property
    def n_sums(self) -> int:
        """Enough to keep the signals' inner products, and a divisor of the size of either view."""
        whole = self.views[0].stop
        return whole >> ((whole - 1) // _MOST_SUMS).bit_length()

    def candidate(
        self, weights: np.ndarray, columns: slice, bias: np.ndarray, held_out: np.ndarray
    ) -> Candidate:
        """From the (outputs, columns) weights of scaled features."""
        every = np.zeros((len(weights), len(self.means)), np.float32)
        np.multiply(weights, self.factors[columns], out=every[:, columns], casting="same_kind")
        block = PooledBlock(every.T, self.means, self.spreads, self.banks)
        return Candidate((block,), bias - every @ self.means, held_out)


def features_of(banks: Banks, signals: np.ndarray, device: Device) -> Any:
    return features_on(device, banks, signals) if device.is_torch else pooled_features(banks, signals)


def scaled_features(
    banks: Banks, signals: np.ndarray, targets: Targets, device: Device
) -> tuple[Any, Scaling]:
    features, xp = features_of(banks, signals, device), device.xp
    shares = device.put(targets.weights / targets.weights.sum(), "float32")

    def scale(columns: slice) -> np.ndarray:
        part = features[:, columns]
        means = shares @ part
        part -= means
        variances = (shares @ (part * part)).reshape(-1, SHAPES)
        factors = (variances + _VARIANCE_FLOOR * variances.mean(1)[:, None]).clip(min=_LEAST_VARIANCE) ** -0.5
        # What varies only by rounding gets no weight.
        factors = (factors * (variances > _LEAST_VARIANCE)).reshape(-1)
        part *= factors
        return device.get(xp.stack([means, xp.sqrt(variances).reshape(-1), factors]))

    width = SHAPES * (64 if device.is_torch else max(4, _VALUES_PER_TASK // (SHAPES * len(signals))))
    return features, Scaling(banks, *np.hstack(thread_map(scale, slices(features.shape[1], width))))


def fit_pooled(
    features: Any, scaling: Scaling, targets: Targets, rng: np.random.Generator, device: Device
) -> list[Candidate]:
    """With many signals their inner products cost the most, so the features are first added up into fewer."""
    signs = random_signs(len(scaling.means), rng)

    def fit(columns: slice) -> Candidate:
        view, factors = features[:, columns], signs[columns].reshape(-1, scaling.n_sums)
        if len(features) < _LEAST_ROWS_FOR_SUMS or len(factors) == 1:
            ridge = solve_by_rows(view, targets, device)
            return scaling.candidate(ridge.weights.T, columns, ridge.bias, ridge.held_out)
        ridge = solve_by_rows(signed_sums(view.__getitem__, len(view), factors, device), targets, device)
        weights = np.tile(ridge.weights.T, len(factors)) * signs[columns]
        return scaling.candidate(weights, columns, ridge.bias, ridge.held_out)

    return thread_map(fit, scaling.views)


def solve_by_rows(features: Any, targets: Targets, device: Device) -> RidgeFit:
    """The ridge on centred features, solved in its dual form."""
    ridge = solve_dual(row_products(features, device), targets)
    return replace(ridge, weights=device.get(device.put(ridge.weights.T, "float32") @ features).T)


def random_signs(count: int, rng: np.random.Generator) -> np.ndarray:
    """In a sum of features with these signs, the products of different features cancel on average."""
    return rng.integers(2, size=count, dtype=np.int8) * np.float32(2) - 1


def signed_sums(features_at: Callable[[slice], Any], count: int, factors: np.ndarray, device: Device) -> Any:
    """(count, sums): each row's features times the (terms, sums) `factors`, added up over the terms."""
    xp, placed = device.xp, device.put(factors)
    sums = xp.empty((count, factors.shape[1]), dtype=xp.float32, device=device.place)

    def fill(rows: slice) -> None:
        sums[rows] = xp.einsum("nts,ts->ns", features_at(rows).reshape(-1, *factors.shape), placed)

    thread_map(fill, slices(count, count if device.is_torch else _ROWS_PER_SUM))
    return sums


def row_products(matrix: Any, device: Device) -> np.ndarray:
    """`matrix @ matrix.T` on all threads: by tiles of rows, and while those are few also by columns."""
    if device.is_torch:
        return device.get(matrix @ matrix.T)
    count, width = matrix.shape
    tiles = slices(count, -(-count // -(-count // _ROWS_PER_TILE)))
    pairs = [(top, left) for top, left in product(tiles, tiles) if top.start >= left.start]
    pieces = slices(width, -(-width // max(1, min(6 // len(pairs), matrix.size // _VALUES_PER_TASK))))
    products = np.empty((count, count), np.float32)

    def fill(pair: tuple[slice, slice]) -> None:
        top, left = pair
        products[top, left] = sum(
            thread_map(lambda piece: matrix[top, piece] @ matrix[left, piece].T, pieces)
        )
        if top != left:
            products[left, top] = products[top, left].T

    thread_map(fill, pairs)
    return products
