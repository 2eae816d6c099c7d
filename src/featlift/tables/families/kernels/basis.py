"""Kernels on a set of centres, as a basis for the Nystroem ridge."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.linear.ridge.nystroem import Basis
from featlift.tables.families.kernels.distances import kernels


@dataclass(frozen=True, eq=False)
class KernelBasis(Basis):
    """`centres` is (coordinates, centres). A `power` of 2 makes the kernel Gaussian, and 1 Laplace's."""

    centres: np.ndarray
    power: int

    def __len__(self) -> int:
        return self.centres.shape[1]

    def at(self, points: np.ndarray) -> Any:
        return kernels(points, self.centres, self.power, self.device)

    def between_centres(self) -> np.ndarray:
        return kernels(np.ascontiguousarray(self.centres.T), self.centres, self.power)
