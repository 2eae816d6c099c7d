"""Weigh the pooled features: one ridge on the whole signal's, and one on those of its parts.

Where a pattern may lie anywhere, the parts only add noise; where its place matters, they hold the answer.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from featlift.device import Device
from featlift.jit import compiled
from featlift.linear.ridge.dual import solve_dual
from featlift.linear.ridge.held_out import RidgeFit
from featlift.losses.targets import Targets
from featlift.parallel import slices, thread_map
from featlift.signals.families.convolutions.arrays import features_on
from featlift.signals.families.convolutions.banks import INTERVALS, SHAPES, Banks
from featlift.signals.families.convolutions.block import PooledBlock
from featlift.signals.families.convolutions.sliding import pooled_features
from featlift.simd import f32
from featlift.training.stacking import Candidate

# A feature that hardly varies is not blown up: this share of its neighbours' variance is added to its own.
_VARIANCE_FLOOR = 0.2
_LEAST_VARIANCE = 1e-11
_VALUES_PER_TASK, _PANEL = 2**18, 4096
_ROWS_PER_TILE, _SUMS_PER_TASK = 640, 2**17
_MOST_SUMS, _LEAST_ROWS_FOR_SUMS = 8192, 128


@dataclass(frozen=True, eq=False)
class Scaling:
    """The solvers see `(features - means) * factors`."""

    banks: Banks
    means: np.ndarray
    spreads: np.ndarray
    factors: np.ndarray

    @classmethod
    def of(cls, banks: Banks, features: Any, targets: Targets, device: Device) -> Scaling:
        shares = device.put(targets.weights / targets.weights.sum(), "float32")
        means, variances = _moments(features, shares, device)
        own = variances.reshape(-1, SHAPES)
        factors = 1 / np.sqrt((own + _VARIANCE_FLOOR * own.mean(axis=1)[:, None]).clip(min=_LEAST_VARIANCE))
        # What varies only by rounding gets no weight.
        return cls(banks, means, np.sqrt(variances), factors.ravel() * (variances > _LEAST_VARIANCE))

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


@dataclass(frozen=True, eq=False)
class Sketch:
    """The scaled features of some `columns`, times their `signs`, added up into `n_sums`."""

    scaling: Scaling
    columns: slice
    signs: np.ndarray
    n_sums: int

    @cached_property
    def factors(self) -> np.ndarray:
        """(terms, sums), for the features as they are pooled."""
        return (self.signs * self.scaling.factors[self.columns]).reshape(-1, self.n_sums)

    def fill(self, sums: Any, features_at: Callable[[slice], Any], device: Device) -> Any:
        """Write and return the (rows, n_sums) `sums`, which may take the place of their rows' features."""
        xp, factors = device.xp, device.put(self.factors)
        usual = (device.put(self.scaling.means[self.columns]).reshape(factors.shape) * factors).sum(0)

        def fill_rows(rows: slice) -> None:
            terms, own = features_at(rows).reshape(-1, *factors.shape), sums[rows]
            if len(factors) == 1:
                xp.multiply(terms[:, 0], factors, out=own)
            else:
                own[...] = xp.einsum("nts,ts->ns", terms, factors)
            own -= usual

        step = len(sums) if device.is_torch else max(1, _SUMS_PER_TASK // self.n_sums)
        thread_map(fill_rows, slices(len(sums), step))
        return sums

    def candidate(self, ridge: RidgeFit) -> Candidate:
        """From a ridge on the sums, whose weights unfold onto the features."""
        scaling, weights = self.scaling, ridge.weights.T.astype(np.float32)
        every = np.zeros((len(weights), len(scaling.means)), np.float32)
        every[:, self.columns] = (weights[:, None] * self.factors).reshape(len(weights), -1)
        block = PooledBlock(every.T, scaling.means, scaling.spreads, scaling.banks)
        return Candidate((block,), ridge.bias - every @ scaling.means, ridge.held_out)


def _moments(features: Any, shares: Any, device: Device) -> np.ndarray:
    """(2, features) weighted means and variances."""
    if device.is_torch:
        means = shares @ features
        return device.get(device.xp.stack([means, shares @ (features - means) ** 2]))
    moments = np.zeros((2, features.shape[1]), np.float32)
    panels = slices(features.shape[1], max(_PANEL, _VALUES_PER_TASK // len(features)))
    thread_map(lambda own: _fill_moments(features, shares, own.start, own.stop, moments), panels)
    return moments


@compiled
def _fill_moments(features: np.ndarray, shares: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
    """In one pass, by West's (1979) update, which loses no digits to a large mean."""
    means, squares, total = out[0, start:stop], out[1, start:stop], 0.0
    for row in range(len(features)):
        total += shares[row]
        values, share, step = features[row, start:stop], shares[row], f32(shares[row] / max(total, 1e-30))
        for place in range(len(values)):
            deviation = values[place] - means[place]
            means[place] += step * deviation
            squares[place] += share * (f32(1) - step) * deviation * deviation


def features_of(banks: Banks, signals: np.ndarray, device: Device) -> Any:
    return features_on(device, banks, signals) if device.is_torch else pooled_features(banks, signals)


def fit_pooled(
    features: Any, scaling: Scaling, targets: Targets, rng: np.random.Generator, device: Device
) -> list[Candidate]:
    """With many signals their inner products cost the most, so the features are first added up into fewer.

    The features are overwritten.
    """
    signs, count = random_signs(len(scaling.means), rng), len(features)

    def fit(columns: slice) -> Candidate:
        view = features[:, columns]
        n_sums = view.shape[1] if count < _LEAST_ROWS_FOR_SUMS else scaling.n_sums
        sketch = Sketch(scaling, columns, signs[columns], n_sums)
        sums = sketch.fill(view[:, :n_sums], view.__getitem__, device)
        return sketch.candidate(solve_by_rows(sums, targets, device))

    return thread_map(fit, scaling.views)


def solve_by_rows(features: Any, targets: Targets, device: Device) -> RidgeFit:
    """The ridge on centred features, solved in its dual form."""
    ridge = solve_dual(row_products(features, device), targets)
    return replace(ridge, weights=device.get(device.put(ridge.weights.T, "float32") @ features).T)


def random_signs(count: int, rng: np.random.Generator) -> np.ndarray:
    """In a sum of features with these signs, the products of different features cancel on average."""
    return rng.integers(2, size=count, dtype=np.int8) * np.float32(2) - 1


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
