"""Accuracy and its kin, with 95% intervals.

Each measure is a mean over cases, or acts like one, so its variance is the sum of the squared influences of
the cases (for the AUC, DeLong's). The influences of a group are added up first, as its cases are not
independent. The intervals cover the luck of the cases scored, not that of the cases trained on.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from featlift.evaluation.cases import Cases

TITLES = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "rmse": "RMS error",
    "mae": "mean absolute error",
    "r2": "R²",
}


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        value, low, high = self.figures
        return value if low == high else f"{value} ({low} to {high})"

    @property
    def figures(self) -> list[str]:
        """The value and its ends, with three decimals near 1 and three or more digits elsewhere."""
        power = int(np.floor(np.log10(max(abs(self.low), abs(self.high)) or 1)))
        decimals = 3 if -2 <= power <= 0 else max(0, 2 - power)
        return [f"{number:z,.{decimals}f}" for number in (self.value, self.low, self.high)]


@dataclass(frozen=True)
class _Mean:
    """A value, how much each case moves it, and which cases it rests on."""

    value: float
    influences: np.ndarray
    counted: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> _Mean:
        value = weights @ values / weights.sum()
        return cls(value, weights * (values - value) / weights.sum(), weights > 0)

    def __add__(self, other: _Mean) -> _Mean:
        return _Mean(
            self.value + other.value, self.influences + other.influences, self.counted | other.counted
        )

    def __truediv__(self, count: float) -> _Mean:
        return _Mean(self.value / count, self.influences / count, self.counted)


def measure(cases: Cases, answers: np.ndarray, positive: int | None = None) -> dict[str, Estimate]:
    """With no `positive` class, AUC, sensitivity and specificity are means over the classes."""
    groups, weights = cases.plan.units, cases.targets.weights
    if cases.classes is None:
        return _of_numbers(cases.truth, answers, weights, groups)
    truth, predicted = cases.truth, answers.argmax(axis=1)
    losses = -np.log(np.maximum(answers[np.arange(len(truth)), truth], 1e-15))
    found = {
        "accuracy": _share(_Mean.of(predicted == truth, weights), groups),
        "log_loss": _amount(_Mean.of(losses, weights), groups),
    }
    present = np.unique(truth[weights > 0])
    codes = present if positive is None or positive not in present else [positive]
    is_constant = (answers == answers[0]).all()  # Then no other cases could change these three.
    of_class = {
        "auc": lambda code: _auc(answers[:, code], truth == code, weights),
        "sensitivity": lambda code: _Mean.of(predicted == code, weights * (truth == code)),
        "specificity": lambda code: _Mean.of(predicted != code, weights * (truth != code)),
    }
    for name, function in of_class.items():
        mean = sum(map(function, codes[1:]), function(codes[0])) / len(codes)
        found[name] = Estimate(*[float(mean.value)] * 3) if is_constant else _share(mean, groups)
    return found


def _of_numbers(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> dict[str, Estimate]:
    errors = _Mean.of((truth - predicted) ** 2, weights)
    spread = _Mean.of((truth - np.average(truth, weights=weights)) ** 2, weights)
    squared = _amount(errors, groups)
    found = {
        "rmse": Estimate(squared.value**0.5, squared.low**0.5, squared.high**0.5),
        "mae": _amount(_Mean.of(abs(truth - predicted), weights), groups),
    }
    if spread.value:
        ratio = errors.value / spread.value
        influences = (errors.influences - ratio * spread.influences) / spread.value
        left = _amount(_Mean(ratio, influences, errors.counted), groups)
        found["r2"] = Estimate(1 - left.value, 1 - left.high, 1 - left.low)
    return found


def _auc(scores: np.ndarray, is_positive: np.ndarray, weights: np.ndarray) -> _Mean:
    """The share of negatives that each positive outscores, and the reverse. Ties count half."""

    def shares_below(are_others: np.ndarray) -> np.ndarray:
        order = np.argsort(scores[are_others])
        ranked, below = scores[are_others][order], np.append(0, weights[are_others][order].cumsum())
        return (below[ranked.searchsorted(scores)] + below[ranked.searchsorted(scores, "right")]) / (
            2 * below[-1]
        )

    positives = _Mean.of(shares_below(~is_positive), weights * is_positive)
    negatives = _Mean.of(1 - shares_below(is_positive), weights * ~is_positive)
    rarer = min(is_positive, ~is_positive, key=np.sum)
    return _Mean(positives.value, positives.influences + negatives.influences, rarer)


def _spread(mean: _Mean, groups: np.ndarray) -> tuple[float, int, float]:
    """The variance, the number of groups that it rests on, and Student's quantile."""
    count = len(np.unique(groups[mean.counted]))
    freedom = max(1, count - 1)
    variance = (np.bincount(groups, mean.influences) ** 2).sum() * count / freedom
    return variance, count, stdtrit(freedom, 0.975)


def _amount(mean: _Mean, groups: np.ndarray) -> Estimate:
    variance, _, quantile = _spread(mean, groups)
    reach = float(quantile * variance**0.5)
    return Estimate(float(mean.value), max(0.0, float(mean.value) - reach), float(mean.value) + reach)


def _share(mean: _Mean, groups: np.ndarray) -> Estimate:
    """Wilson's interval, on the number of independent cases that would have this variance."""
    variance, count, quantile = _spread(mean, groups)
    share = float(mean.value)
    if variance > 1e-20:
        size = share * (1 - share) / variance
    elif share in (0, 1):  # No errors among a few cases prove little, though nothing varies.
        size = count
    else:
        return Estimate(share, share, share)
    pull = quantile**2 / size
    middle, reach = share + pull / 2, (pull * share * (1 - share) + pull**2 / 4) ** 0.5
    low, high = np.clip([(middle - reach) / (1 + pull), (middle + reach) / (1 + pull)], 0, 1).tolist()
    return Estimate(share, low, high)
