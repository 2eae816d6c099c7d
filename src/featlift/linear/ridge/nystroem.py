"""Kernel ridge regression by the Nystroem method (Williams and Seeger 2001), in blocks and on any device.

It minimises sum_i w_i |y_i - k_i a|^2 + penalty a' K a, where K holds the kernels between the centres.
Features are whitened by K before their Gram matrix is summed, which keeps float32 safe.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featlift.device import Device
from featlift.linear.ridge.cholesky import normal_equations, penalised_whitener, times_upper, whitener
from featlift.linear.ridge.held_out import left_out_residuals
from featlift.losses.targets import Targets
from featlift.parallel import slices, thread_map

_JITTER = 1e-4


@dataclass(frozen=True, eq=False)
class Basis(ABC):
    """Kernels on some centres, and the device that evaluates them."""

    device: Device

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def at(self, points: np.ndarray) -> Any:
        """(points, centres) values in float32, on the device."""

    @abstractmethod
    def between_centres(self) -> np.ndarray: ...

    def blocks(self, count: int) -> list[slice]:
        return slices(count, 16_384 if self.device.is_torch else 512)

    def inner(self) -> np.ndarray:
        """K, with enough on its diagonal to outweigh rounding."""
        inner = self.between_centres().astype(np.float64)
        inner[np.diag_indices(len(self))] += _JITTER
        return inner

    def whitener(self) -> Any:
        return self.device.put(whitener(self.device.put(self.inner()), self.device), "float32")

    def residual_sums(self, weights: np.ndarray, points: np.ndarray, targets: Targets) -> np.ndarray:
        """sum_i w_i k_i' (y_i - k_i a): all that `Solution.improved` needs of further rows."""
        put, total = self.device.put, np.zeros_like(weights)
        weights, goals = put(weights, "float32"), put(targets.values, "float32")
        row_weights = put(targets.weights[:, None], "float32")
        for rows in slices(len(points), 16_384 if self.device.is_torch else 96):
            values = self.at(points[rows])
            total += self.device.get(values.T @ ((goals[rows] - values @ weights) * row_weights[rows]))
        return total


@dataclass(frozen=True, eq=False)
class Solution:
    """`root` is upper triangular, and `root @ root.T` inverts the Hessian."""

    basis: Basis
    weights: np.ndarray
    root: Any
    penalty: float

    def held_out(self, points: np.ndarray, targets: Targets) -> np.ndarray:
        """For rows that were fitted, the exact scores had each row, or its group, been left out."""
        device, root_weights = self.basis.device, np.sqrt(targets.weights)[:, None]
        weights, result = device.put(self.weights, "float32"), np.empty_like(targets.values)

        def fill(rows: np.ndarray) -> None:
            values, part = self.basis.at(points[rows]), targets[rows]
            errors = part.values - device.get(values @ weights)
            hat_root, scale = device.get(times_upper(values, self.root, device)), root_weights[rows]
            hat_root *= scale.astype(np.float32)
            result[rows] = part.values - left_out_residuals(hat_root, errors * scale, part.groups) / scale

        thread_map(fill, _whole_groups(targets, self.basis.blocks(len(targets))))
        return result

    def improved(self, residual_sums: np.ndarray, penalty_share: float) -> Solution:
        """A Newton step by more rows. Their sums and their penalty are scaled to the fitted rows."""
        root = self.basis.device.get(self.root).astype(np.float64)
        descent = residual_sums - penalty_share * self.penalty * (self.basis.inner() @ self.weights)
        return replace(self, weights=self.weights + root @ (root.T @ descent))


def solve(basis: Basis, points: np.ndarray, targets: Targets, penalty: float) -> Solution:
    device, first = basis.device, basis.whitener()

    def whitened(rows: slice) -> Any:
        return times_upper(basis.at(points[rows]), first, device)

    gram, moment = normal_equations(whitened, basis.blocks(len(points)), targets, device)
    least = 3e-7 * float(gram.trace())  # Less would be lost to rounding.
    second, penalty = penalised_whitener(gram, max(penalty, least), device)
    weights = device.put(first, "float64") @ (second @ (second.T @ moment))
    return Solution(
        basis, device.get(weights), times_upper(first, device.put(second, "float32"), device), penalty
    )


def _whole_groups(targets: Targets, blocks: list[slice]) -> list[np.ndarray]:
    """The rows in about these blocks, with no group cut in two."""
    groups = np.arange(len(targets)) if targets.groups is None else targets.groups
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], groups[order[[block.start for block in blocks]]])
    return np.split(order, np.unique(starts)[1:])
