"""Blend held-out scores with non-negative weights, which also calibrates them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from featlift.linear.newton import bounded_minimum, minimise
from featlift.losses.targets import Targets

# Of the loss of a constant.
_TOLERANCE = 2e-4


@dataclass(frozen=True)
class Blend:
    """The blended score is `sum(weight * score) + bias`; `loss` is its mean loss on the given rows."""

    weights: np.ndarray
    bias: np.ndarray
    loss: float
    has_converged: bool = True


def blend(
    scores: Sequence[np.ndarray], targets: Targets, prior: np.ndarray | None = None, pull: float = 0.0
) -> Blend:
    """Minimise the summed loss plus `pull / 2 * |weights - prior|^2` by projected Newton steps.

    With one score, and classes, this is Platt's scaling.
    """
    count, outputs = len(scores), targets.n_outputs
    stack = np.array(scores, np.float64).reshape(count, len(targets), outputs)
    flat = stack.reshape(count, len(targets) * outputs)
    smoothed = replace(targets, values=targets.loss.smoothed(targets.values))
    anchor = np.concatenate([np.zeros(count) if prior is None else prior, np.zeros(outputs)])
    if prior is None:
        anchor[count:] = targets.constant()
    stiffness = np.concatenate([np.full(count, pull), np.zeros(outputs)])

    def blended(point: np.ndarray) -> np.ndarray:
        return (point[:count] @ flat).reshape(stack.shape[1:]) + point[count:]

    def objective(point: np.ndarray) -> float:
        return smoothed.total_loss(blended(point)) + stiffness @ (point - anchor) ** 2 / 2

    def newton_step(point: np.ndarray) -> tuple[np.ndarray, float]:
        gradient, hessian = _derivatives(stack, blended(point), smoothed)
        gradient += stiffness * (point - anchor)
        step = bounded_minimum(point, gradient, hessian + np.diag(stiffness), count) - point
        return step, -gradient @ step / 2

    best = minimise(objective, newton_step, anchor, _TOLERANCE * objective(anchor))
    return Blend(
        best.point[:count], best.point[count:], targets.mean_loss(blended(best.point)), best.has_converged
    )


def _derivatives(stack: np.ndarray, scores: np.ndarray, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """Gradient and Hessian in (weights, bias)."""
    (gradients, diagonal), coupling = targets.derivatives(scores), targets.loss.coupling(scores)
    flat, weights = stack.reshape(len(stack), -1), targets.weights[:, None]
    diagonal = diagonal if coupling is None else weights * coupling
    mixed = np.einsum("fnk,nk->fk", stack, diagonal)
    among = [flat @ (score * diagonal).ravel() for score in stack]  # All at once would copy the stack.
    hessian = np.diag(np.append(np.zeros(len(stack)), np.einsum("nk->k", diagonal)))
    hessian[: len(stack)] = np.hstack([among, mixed])
    hessian[len(stack) :, : len(stack)] = mixed.T
    if coupling is not None:
        expected = np.hstack([np.einsum("fnk,nk->nf", stack, coupling), coupling])
        hessian -= expected.T @ (weights * expected)
    return np.concatenate([flat @ gradients.ravel(), np.einsum("nk->k", gradients)]), hessian
