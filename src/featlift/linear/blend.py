"""Blend held-out scores with non-negative weights, which also calibrates them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from featlift.linear.line_search import backtrack
from featlift.linear.loss import log_probabilities, mean_loss
from featlift.linear.targets import Targets

_MAX_STEPS = 30


@dataclass(frozen=True)
class Blend:
    """The blended score is `sum(weight * score) + bias`; `loss` is its mean loss on the given rows."""

    weights: np.ndarray
    bias: np.ndarray
    loss: float


def blend(
    scores: Sequence[np.ndarray], targets: Targets, prior: np.ndarray | None = None, pull: float = 0.0
) -> Blend:
    """Minimise the summed loss plus `pull / 2 * |weights - prior|^2` by projected Newton steps.

    With one score this is Platt's scaling. As there, the labels are softened a little, so that
    scores which separate the classes still get finite weights.
    """
    stack = np.stack(scores).astype(np.float64, copy=False)
    count, outputs = len(stack), targets.n_outputs
    prior = np.zeros(count) if prior is None else prior
    goal = _softened(targets) if targets.are_classes else targets.values
    anchor = np.concatenate([prior, np.zeros(outputs)])
    stiffness = np.concatenate([np.full(count, pull), np.zeros(outputs)])

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        loss, fitted = _loss_and_fit(np.tensordot(point[:count], stack, 1) + point[count:], goal, targets)
        return loss + stiffness @ (point - anchor) ** 2 / 2, fitted

    point = anchor
    value, fitted = evaluate(point)
    for _ in range(_MAX_STEPS):
        gradient, hessian = _derivatives(stack, fitted, goal[:, -outputs:], targets)
        gradient += stiffness * (point - anchor)
        step = _bounded_minimum(point, gradient, hessian + np.diag(stiffness), count) - point
        if -gradient @ step < 1e-5 * value:
            break
        if not (lower := backtrack(evaluate, point, step, value)):
            break
        point, value, fitted = lower
    weights, bias = point[:count], point[count:]
    return Blend(weights, bias, mean_loss(np.tensordot(weights, stack, 1) + bias, targets))


def _softened(targets: Targets) -> np.ndarray:
    """(rows, classes) labels that give up one row's worth of certainty in all."""
    labels = targets.values if targets.n_outputs > 1 else np.hstack([1 - targets.values, targets.values])
    doubt = 1 / (len(targets) + 1)
    return labels * (1 - doubt) + doubt / labels.shape[1]


def _loss_and_fit(scores: np.ndarray, goal: np.ndarray, targets: Targets) -> tuple[float, np.ndarray]:
    if not targets.are_classes:
        return float(targets.weights @ (scores - goal)[:, 0] ** 2 / 2), scores
    logs = log_probabilities(scores)
    return -float(targets.weights @ np.einsum("nk,nk->n", goal, logs)), np.exp(logs[:, -targets.n_outputs :])


def _derivatives(
    stack: np.ndarray, fitted: np.ndarray, goal: np.ndarray, targets: Targets
) -> tuple[np.ndarray, np.ndarray]:
    """Gradient and Hessian in (weights, bias). A row's curvature is diag(p) - p p' for classes."""
    weights = targets.weights[:, None]
    flat = stack.reshape(len(stack), -1)
    errors = weights * (fitted - goal)
    diagonal = weights * fitted if targets.are_classes else weights
    curved = stack * diagonal
    mixed = curved.sum(axis=1)
    hessian = np.block(
        [[curved.reshape(flat.shape) @ flat.T, mixed], [mixed.T, np.diag(diagonal.sum(axis=0))]]
    )
    if targets.are_classes:
        expected = np.hstack([np.einsum("fnk,nk->nf", stack, fitted), fitted])
        hessian -= expected.T @ (weights * expected)
    return np.concatenate([flat @ errors.ravel(), errors.sum(axis=0)]), hessian


def _bounded_minimum(point: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, count: int) -> np.ndarray:
    """The minimum of the local quadratic, with its first `count` coordinates at least zero."""
    hessian = hessian + np.diag(1e-8 * np.abs(np.diag(hessian)) + 1e-9)
    # With the free coordinates first, the factor's last corner is the problem in the bounded ones.
    order = np.roll(np.arange(len(point)), -count)
    factor = np.linalg.cholesky(hessian[np.ix_(order, order)])
    aim = np.linalg.solve(factor, (hessian @ point - gradient)[order])
    free = len(point) - count
    bounded = nnls(factor.T[free:, free:], aim[free:])[0]
    rest = np.linalg.solve(factor.T[:free, :free], aim[:free] - factor.T[:free, free:] @ bounded)
    return np.concatenate([bounded, rest])
