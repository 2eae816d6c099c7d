"""Penalised logistic and softmax regression on a few features; for numbers, ridge."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from featlift.linear.line_search import backtrack
from featlift.linear.loss import log_probabilities
from featlift.linear.targets import Targets

_MAX_STEPS = 50
_MAX_INNER_STEPS = 25
# Just enough to keep the bias of a class with no rows finite.
_BIAS_PENALTY = 1e-6


@dataclass(frozen=True, eq=False)
class LinearFit:
    """The score is `features @ weights + bias`. `loss` is the sum over rows, with the penalty.

    `residuals` and `curvatures` are (rows, outputs): the loss's negative slope and its second
    derivative in each score.
    """

    weights: np.ndarray
    bias: np.ndarray
    loss: float
    residuals: np.ndarray
    curvatures: np.ndarray


def fit_logistic(
    features: np.ndarray,
    targets: Targets,
    penalty: float | np.ndarray = 1.0,
    start: tuple[np.ndarray, np.ndarray] | None = None,
    tolerance: float = 1e-4,
) -> LinearFit:
    """Minimise sum_i w_i loss_i + sum_j penalty_j |W_j|^2 / 2 by Newton's method.

    The loss is the log loss, and `targets.values` may be probabilities; for numbers it is half
    the squared error. The penalty applies to the features as they are scaled. `start` is a guess
    at (weights, bias). It stops after a step that promised a gain below `tolerance`.
    """
    centre = targets.mean(features)
    design = np.hstack([np.ones((len(features), 1)), features - centre])
    stiffness = np.append(_BIAS_PENALTY * targets.are_classes, np.broadcast_to(penalty, centre.shape))[
        :, None
    ]
    point = np.zeros((design.shape[1], targets.n_outputs))
    if start is not None:
        point[0], point[1:] = start[1] + centre @ start[0], start[0]

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        loss, fitted = _loss_and_fit(design @ point, targets)
        return loss + float((stiffness * point**2).sum()) / 2, fitted

    value, fitted = evaluate(point)
    for _ in range(_MAX_STEPS):
        descent = design.T @ (targets.weights[:, None] * (targets.values - fitted)) - stiffness * point
        step = _newton_step(design, fitted, targets, stiffness, descent)
        if not (lower := backtrack(evaluate, point, step, value)):
            break
        point, value, fitted = lower
        if not targets.are_classes or np.vdot(descent, step) < 2 * tolerance:
            break
    residuals = targets.weights[:, None] * (targets.values - fitted)
    return LinearFit(point[1:], point[0] - centre @ point[1:], value, residuals, _curvatures(fitted, targets))


def summed_loss(scores: np.ndarray, targets: Targets) -> float:
    """The loss that `fit_logistic` minimises, without the penalty."""
    return _loss_and_fit(scores, targets)[0]


def _weighted_grams(features: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
    """(outputs, features, features): F' diag(c) F for each column c of `curvatures`."""
    columns = np.ascontiguousarray(features.T)
    return np.stack([(columns * curvature) @ features for curvature in np.ascontiguousarray(curvatures.T)])


def _loss_and_fit(scores: np.ndarray, targets: Targets) -> tuple[float, np.ndarray]:
    if not targets.are_classes:
        return float(targets.weights @ ((scores - targets.values) ** 2).sum(axis=1)) / 2, scores
    if targets.n_outputs == 1:
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        return float(targets.weights @ (softplus - targets.values * scores)[:, 0]), np.exp(scores - softplus)
    logs = log_probabilities(scores)
    return -float(targets.weights @ np.einsum("nk,nk->n", targets.values, logs)), np.exp(logs)


def _curvatures(fitted: np.ndarray, targets: Targets) -> np.ndarray:
    weights = targets.weights[:, None]
    return weights * fitted * (1 - fitted) if targets.are_classes else weights * np.ones_like(fitted)


def _newton_step(
    design: np.ndarray, fitted: np.ndarray, targets: Targets, stiffness: np.ndarray, descent: np.ndarray
) -> np.ndarray:
    """Each output's own block of the Hessian gives the step for one output.

    Several classes are coupled, and the blocks then precondition conjugate gradients: the whole
    Hessian would cost as many times more as there are classes.
    """
    blocks = _weighted_grams(design, _curvatures(fitted, targets)) + np.diag(stiffness[:, 0])
    inverses = np.linalg.inv(blocks)

    def precondition(vector: np.ndarray) -> np.ndarray:
        return np.einsum("kij,jk->ik", inverses, vector)

    direction = precondition(descent)
    if targets.n_outputs == 1 or not targets.are_classes:
        return direction
    weighted = targets.weights[:, None] * fitted
    step, left = np.zeros_like(descent), descent
    size = first_size = np.vdot(left, direction)
    for _ in range(_MAX_INNER_STEPS):
        if size <= 0.01 * first_size:
            break
        change = design @ direction
        change -= np.einsum("nk,nk->n", change, fitted)[:, None]
        curved = design.T @ (change * weighted) + stiffness * direction
        length = size / np.vdot(direction, curved)
        step, left = step + length * direction, left - length * curved
        eased = precondition(left)
        size, last_size = np.vdot(left, eased), size
        direction = eased + size / last_size * direction
    return step
