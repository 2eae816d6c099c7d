"""The log loss of two classes, and of more. Values are the classes' indicators, or their probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.losses.base import DerivativeLoop, Loss
from featlift.simd import exp_negative, f32, u64


def probabilities(scores: np.ndarray) -> np.ndarray:
    """(rows, classes) probabilities of (rows, outputs) scores. Two classes have one score."""
    if scores.shape[1] == 1:
        return np.exp(-_softplus(np.hstack([scores, -scores])))
    return np.exp(_log_softmax(scores))


def _softplus(scores: np.ndarray) -> np.ndarray:
    return np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))


def _log_softmax(scores: np.ndarray) -> np.ndarray:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.einsum("nk->n", np.exp(shifted)))[:, None]


@dataclass(frozen=True, eq=False)
class LogLoss(Loss):
    """What the losses of classes share."""

    largest_step = 4.0
    score_name, ratio_name = "log odds", "odds ratio"

    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(scores)[:, -scores.shape[1] :]

    def constant(self, values: np.ndarray, weights: np.ndarray, offsets: np.ndarray | None) -> np.ndarray:
        """A class with no rows gets a small share, not none.

        Offsets take a few rounds of iterative scaling.
        """

        def link(chances: np.ndarray) -> np.ndarray:
            mean = weights @ chances / weights.sum()
            logs = np.log(np.maximum(mean if len(mean) > 1 else [1 - mean[0], mean[0]], 0.01 / len(values)))
            return logs if len(mean) > 1 else np.diff(logs)

        scores = link(values)
        for _ in range(0 if offsets is None else 5):
            scores = scores + link(values) - link(self.inverse_link(scores + offsets))
        return scores

    def dispersion(self, gradients: np.ndarray, curvatures: np.ndarray) -> float:
        return 1.0

    def smoothed(self, values: np.ndarray) -> np.ndarray:
        """As in Platt's scaling, one row's worth of doubt keeps the weights of separating scores finite."""
        doubt = 1 / (len(values) + 1)
        return values * (1 - doubt) + doubt / max(2, values.shape[1])


@DerivativeLoop
def _logistic(scores: Any, values: Any, weights: Any, _parameter: Any, derivatives: Any) -> None:
    flat_scores, flat_values, flat = scores.reshape(-1), values.reshape(-1), derivatives.reshape(-1)
    for row in range(len(scores)):
        odds = exp_negative(abs(flat_scores[row]))
        p = (f32(1) if flat_scores[row] > 0 else odds) / (f32(1) + odds)
        flat[u64(2 * row)] = weights[row] * (p - flat_values[row])
        flat[u64(2 * row + 1)] = weights[row] * odds / (f32(1) + odds) ** 2


@dataclass(frozen=True, eq=False)
class Logistic(LogLoss):
    """The one score is the second class's log odds."""

    loop = _logistic

    def value(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (_softplus(scores) - values * scores)[:, 0]


@DerivativeLoop
def _softmax(scores: Any, values: Any, weights: Any, _parameter: Any, derivatives: Any) -> None:
    outputs, powers = scores.shape[1], np.empty_like(scores)
    for row in range(len(scores)):
        top = scores[row, 0]
        for k in range(outputs):
            top = max(top, scores[row, k])
        for k in range(outputs):
            powers[row, k] = top - scores[row, k]
    flat = powers.reshape(-1)  # One loop over all rows and classes vectorises.
    for place in range(len(flat)):
        flat[place] = exp_negative(flat[place])
    for row in range(len(scores)):
        total = f32(0)
        for k in range(outputs):
            total += powers[row, k]
        scale, weight = f32(1) / total, weights[row]
        for k in range(outputs):
            p = powers[row, k] * scale
            derivatives[row, k] = weight * (p - values[row, k])
            derivatives[row, u64(outputs + k)] = weight * p * max(f32(1) - p, f32(0))


@dataclass(frozen=True, eq=False)
class Softmax(LogLoss):
    """There is one logit for each class."""

    loop = _softmax

    def value(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        return -np.einsum("nk,nk->n", values, _log_softmax(scores))

    def coupling(self, scores: np.ndarray) -> np.ndarray:
        return probabilities(scores)
