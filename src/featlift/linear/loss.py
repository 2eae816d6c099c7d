"""From scores to probabilities and losses. Two classes have one score: the second's log odds."""

from __future__ import annotations

import numpy as np

from featlift.linear.targets import Targets


def log_probabilities(scores: np.ndarray) -> np.ndarray:
    """(rows, classes) log probabilities of (rows, outputs) scores."""
    if scores.shape[1] == 1:
        return -np.logaddexp(0, np.hstack([scores, -scores]))
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def probabilities(scores: np.ndarray) -> np.ndarray:
    """(rows, classes) probabilities of (rows, outputs) scores."""
    return np.exp(log_probabilities(scores))


def mean_loss(scores: np.ndarray, targets: Targets) -> float:
    """The weighted log loss for classes, and the weighted squared error for numbers."""
    if not targets.are_classes:
        return float(targets.mean(((scores - targets.values) ** 2).sum(axis=1)))
    return -float(targets.mean(log_probabilities(scores)[np.arange(len(targets)), targets.codes]))


def constant_scores(targets: Targets) -> np.ndarray:
    """The best scores that ignore the inputs. A class with no rows gets a small share, not none."""
    mean = targets.mean(targets.values)
    if not targets.are_classes:
        return mean
    logs = np.log(np.maximum(mean if len(mean) > 1 else [1 - mean[0], mean[0]], 0.01 / len(targets)))
    return logs if len(mean) > 1 else np.diff(logs)
