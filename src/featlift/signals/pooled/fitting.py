"""Weigh the pooled features: one ridge on the whole signal's, and one on those of its parts.

Where a pattern may lie anywhere, the parts only add noise; where its place matters, they hold the answer.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from featlift.device import Device
from featlift.linear.targets import Targets
from featlift.model.model import Candidate
from featlift.parallel import slices, thread_map
from featlift.signals.pooled.arrays import features_on
from featlift.signals.pooled.banks import INTERVALS, SHAPES, Banks
from featlift.signals.pooled.block import PooledBlock
from featlift.signals.pooled.dual import solve_dual
from featlift.signals.pooled.sliding import pooled_features

# A feature that hardly varies is not blown up: this share of its neighbours' variance is added to its own.
_VARIANCE_FLOOR = 0.2
_LEAST_VARIANCE = 1e-11
_VALUES_PER_TASK = 2**18
_ROWS_PER_TILE = 640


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


def fit_pooled(features: Any, scaling: Scaling, targets: Targets, device: Device) -> list[Candidate]:
    def fit(columns: slice) -> Candidate:
        view = features[:, columns]
        ridge = solve_dual(device.get(view @ view.T) if device.is_torch else row_products(view), targets)
        weights = device.get(device.put(ridge.weights.T, "float32") @ view)
        return scaling.candidate(weights, columns, ridge.bias, ridge.held_out)

    return thread_map(fit, scaling.views)


def row_products(matrix: np.ndarray) -> np.ndarray:
    """`matrix @ matrix.T` on all threads: by tiles of rows, and while those are few also by columns."""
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
