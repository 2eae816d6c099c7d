"""Half the squared error."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.losses.base import DerivativeLoop, Loss, Unit


@DerivativeLoop
def _derivatives(scores: Any, values: Any, weights: Any, _parameter: Any, derivatives: Any) -> None:
    outputs = scores.shape[1]
    for k in range(outputs):
        for row in range(len(scores)):
            derivatives[row, k] = weights[row] * (scores[row, k] - values[row, k])
            derivatives[row, np.uint64(outputs + k)] = weights[row]


@dataclass(frozen=True, eq=False)
class Squared(Loss):
    """The score is the expected value itself."""

    loop = _derivatives

    def value(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        errors = scores - values
        return np.einsum("nk,nk->n", errors, errors) / 2

    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def constant(self, values: np.ndarray, weights: np.ndarray, offsets: np.ndarray | None) -> np.ndarray:
        return weights @ (values if offsets is None else values - offsets) / weights.sum()

    def units(self, values: np.ndarray, weights: np.ndarray) -> tuple[Unit, Unit]:
        mean = float(np.average(values, weights=weights))
        size = float(np.abs(values - mean).max()) or 1.0  # Squares must not overflow.
        spread = size * float(np.average(((values - mean) / size) ** 2, weights=weights)) ** 0.5
        return Unit(mean, spread or 1.0), Unit(mean, spread or 1.0)
