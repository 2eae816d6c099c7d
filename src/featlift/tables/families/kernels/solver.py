"""Ridge regression on kernel features, in blocks of rows and on any device.

It minimises sum_i w_i |y_i - k_i a|^2 + penalty a' K a, where K holds the kernels between the centres.
Features are whitened by K before their Gram matrix is summed, which keeps float32 safe.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featlift.device import Device
from featlift.linear.ridge import leave_groups_out
from featlift.linear.targets import Targets
from featlift.linear.triangular import times_upper, whitener
from featlift.parallel import slices, thread_map
from featlift.tables.families.kernels.distances import kernels
from featlift.tables.streaming.refinement import Totals

_JITTER = 1e-4
_SUMMERS = 4


@dataclass(frozen=True, eq=False)
class Basis:
    """(coordinates, centres) `centres`, and the device that evaluates their kernels."""

    centres: np.ndarray
    power: int
    device: Device

    def __len__(self) -> int:
        return self.centres.shape[1]

    def at(self, points: np.ndarray) -> Any:
        return kernels(points, self.centres, self.power, self.device)

    def blocks(self, count: int) -> list[slice]:
        return slices(count, 16_384 if self.device.is_torch else 512)

    def inner(self) -> np.ndarray:
        """K, with enough on its diagonal to outweigh rounding."""
        inner = kernels(np.ascontiguousarray(self.centres.T), self.centres, self.power).astype(np.float64)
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
    """`root` is upper triangular, and `root @ root.T` inverts the Hessian of rows that weighed `weight`."""

    basis: Basis
    weights: np.ndarray
    root: Any
    penalty: float
    weight: float

    def held_out(self, points: np.ndarray, targets: Targets) -> np.ndarray:
        """For rows that were fitted, the exact scores had each row, or its group, been left out."""
        device, root_weights = self.basis.device, np.sqrt(targets.weights)[:, None]
        weights, result = device.put(self.weights, "float32"), np.empty_like(targets.values)

        def fill(rows: np.ndarray) -> None:
            values, part = self.basis.at(points[rows]), targets[rows]
            errors = part.values - device.get(values @ weights)
            hat_root = times_upper(values, self.root, device)
            if part.groups is None:
                leverages = device.get(device.xp.einsum("nm,nm->n", hat_root, hat_root)) * part.weights
                errors /= np.maximum(1 - leverages, 1e-5)[:, None]
            else:
                scale = root_weights[rows]
                errors = leave_groups_out(device.get(hat_root) * scale, errors * scale, part.groups) / scale
            result[rows] = part.values - errors

        thread_map(fill, _whole_groups(targets, self.basis.blocks(len(targets))))
        return result

    def improved(self, totals: Totals) -> Solution:
        """A Newton step, with the gradient of all rows and the curvature of the fitted ones."""
        root = self.basis.device.get(self.root).astype(np.float64)
        gradient = totals.sums / totals.weight - self.penalty / totals.n_rows * (
            self.basis.inner() @ self.weights
        )
        return replace(self, weights=self.weights + self.weight * (root @ (root.T @ gradient)))


def solve(basis: Basis, points: np.ndarray, targets: Targets, penalty: float) -> Solution:
    device, first = basis.device, basis.whitener()
    put, blocks = device.put, basis.blocks(len(points))

    def summed(part: list[slice]) -> tuple[Any, Any]:
        gram = right = 0
        for rows in part:
            scale = np.sqrt(targets.weights[rows, None])
            features = times_upper(basis.at(points[rows]), first, device)
            features *= put(scale, "float32")
            gram += features.T @ features
            right += put(features.T @ put(targets.values[rows] * scale, "float32"), "float64")
        return gram, right

    sums = thread_map(summed, [blocks[start::_SUMMERS] for start in range(min(_SUMMERS, len(blocks)))])
    gram = put(sums[0][0], "float64")
    for part, _ in sums[1:]:
        gram += part
    diagonal = np.arange(len(basis))
    penalty = max(penalty, 3e-7 * float(gram[diagonal, diagonal].sum()))  # Less would be lost to rounding.
    gram[diagonal, diagonal] += penalty
    second = whitener(gram, device)
    weights = put(first, "float64") @ (second @ (second.T @ sum(right for _, right in sums)))
    root = times_upper(first, put(second, "float32"), device)
    return Solution(basis, device.get(weights), root, penalty, float(targets.weights.sum()))


def _whole_groups(targets: Targets, blocks: list[slice]) -> list[np.ndarray]:
    """The rows in about these blocks, with no group cut in two."""
    groups = np.arange(len(targets)) if targets.groups is None else targets.groups
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], groups[order[[block.start for block in blocks]]])
    return np.split(order, np.unique(starts)[1:])
