"""The Tweedie deviances (Jorgensen 1987), with a log link: variance grows with the mean to a power."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.errors import require
from featlift.losses.base import DerivativeLoop, Loss, Unit
from featlift.simd import exp_negative, f32, u64

# No expected value overflows, however far a Newton step overshoots.
_LARGEST_SCORE = 200.0


@DerivativeLoop
def _derivatives(scores: Any, values: Any, weights: Any, power: Any, derivatives: Any) -> None:
    """The curvature is the expected one, which a value of zero does not flatten."""
    flat_scores, flat_values, flat = scores.reshape(-1), values.reshape(-1), derivatives.reshape(-1)
    for row in range(len(scores)):
        score = flat_scores[row]
        falling, discount = exp_negative(abs(score)), exp_negative(abs((power - f32(1)) * score))
        mean = f32(1) / falling if score > 0 else falling
        weight = weights[row] * (discount if score > 0 else f32(1) / discount)
        flat[u64(2 * row)], flat[u64(2 * row + 1)] = weight * (mean - flat_values[row]), weight * mean


@dataclass(frozen=True, eq=False)
class LogLink(Loss):
    """The score is the log of the expected value, whose `power` the variance grows with."""

    loop = _derivatives
    largest_step = 2.0

    power: float = 1.0

    @property
    def parameter(self) -> float:
        return self.power

    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(scores, 700))

    def constant(self, values: np.ndarray, weights: np.ndarray, offsets: np.ndarray | None) -> np.ndarray:
        exposures = np.ones_like(values) if offsets is None else self.inverse_link(offsets)
        seen, expected = (weights @ (part * exposures ** (1 - self.power)) for part in (values, exposures))
        return np.log(np.maximum(seen / expected, 1e-12))


def poisson_deviance(scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Half of it, for each row."""
    y, s = values[:, 0], np.minimum(scores[:, 0], _LARGEST_SCORE)
    return y * (np.log(np.maximum(y, 1e-300)) - s - 1) + np.exp(s)


@dataclass(frozen=True, eq=False)
class Tweedie(LogLink):
    """For amounts that are often zero, such as the cost of claims. The `power` lies between 1 and 2."""

    score_name, ratio_name = "log of the expected value", "rate ratio"
    takes_exposure = True

    power: float = 1.5

    def value(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        y, s, p = values[:, 0], np.clip(scores[:, 0], -_LARGEST_SCORE, _LARGEST_SCORE), self.power
        return (
            y ** (2 - p) / ((1 - p) * (2 - p))
            - y * np.exp((1 - p) * s) / (1 - p)
            + np.exp((2 - p) * s) / (2 - p)
        )

    def refusal(self, values: np.ndarray) -> tuple[np.ndarray, str]:
        return values < 0, "negative, which no count or amount is"

    def units(self, values: np.ndarray, weights: np.ndarray) -> tuple[Unit, Unit]:
        mean = float(np.average(values, weights=weights))
        require(mean > 0, "Every target is zero, so there is no rate to learn.")
        return Unit(0, mean), Unit(float(np.log(mean)), 1)

    def check(self) -> None:
        require(1 <= self.power <= 2, "its loss has no such power")


@dataclass(frozen=True, eq=False)
class Poisson(Tweedie):
    """For counts."""

    power: float = 1.0

    def value(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        return poisson_deviance(scores, values)


@dataclass(frozen=True, eq=False)
class Gamma(Tweedie):
    """For positive amounts whose spread grows in step with them, such as the size of a bill."""

    ratio_name = "ratio of means"

    power: float = 2.0

    def value(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        log_ratios = np.minimum(np.log(values[:, 0]) - scores[:, 0], _LARGEST_SCORE)
        return np.exp(log_ratios) - log_ratios - 1

    def refusal(self, values: np.ndarray) -> tuple[np.ndarray, str]:
        return values <= 0, "not above zero, as the gamma loss needs. The Tweedie loss allows zeros"
