"""A penalised generalised linear model on a few features, by Newton's method."""

from dataclasses import dataclass

import numpy as np

from featlift.linear.newton import conjugate_gradients, minimise
from featlift.losses.targets import Targets

_MOST_INNER_STEPS = 25
# Just enough to keep the bias of a class with no rows finite.
_BIAS_PENALTY = 1e-6


@dataclass(frozen=True, eq=False)
class LinearFit:
    """The score is `features @ weights + bias`. `loss` is the sum over rows, with the penalty.

    `residuals` and `curvatures` are (rows, outputs): the loss's negative gradient and its curvature.
    """

    weights: np.ndarray
    bias: np.ndarray
    loss: float
    residuals: np.ndarray
    curvatures: np.ndarray
    has_converged: bool


def fit_glm(
    features: np.ndarray,
    targets: Targets,
    penalty: float | np.ndarray = 1.0,
    start: tuple[np.ndarray, np.ndarray] | None = None,
    tolerance: float = 1e-4,
) -> LinearFit:
    """Minimise sum_i w_i loss_i + sum_j penalty_j |W_j|^2 / 2.

    The penalty applies to the features as they are scaled. `start` is a guess at (weights, bias).
    """
    centre = targets.mean(features)
    design = np.hstack([np.ones((len(features), 1)), features - centre])
    stiffness = np.append(_BIAS_PENALTY * targets.has_classes, np.broadcast_to(penalty, centre.shape))[
        :, None
    ]
    guess = np.zeros((design.shape[1], targets.n_outputs))
    guess[0] = targets.constant()
    if start is not None:
        guess[0], guess[1:] = start[1] + centre @ start[0], start[0]

    def objective(point: np.ndarray) -> float:
        return targets.total_loss(design @ point) + float((stiffness * point**2).sum()) / 2

    def newton_step(point: np.ndarray) -> tuple[np.ndarray, float]:
        scores = design @ point
        gradients, curvatures = targets.derivatives(scores)
        descent = -design.T @ gradients - stiffness * point
        step = _solve(design, curvatures, targets.loss.coupling(scores), targets.weights, stiffness, descent)
        return step, float(np.vdot(descent, step)) / 2

    best = minimise(objective, newton_step, guess, tolerance)
    weights, (gradients, curvatures) = best.point[1:], targets.derivatives(design @ best.point)
    bias = best.point[0] - centre @ weights
    return LinearFit(weights, bias, best.value, -gradients, curvatures, best.has_converged)


def _solve(
    design: np.ndarray,
    curvatures: np.ndarray,
    coupling: np.ndarray | None,
    row_weights: np.ndarray,
    stiffness: np.ndarray,
    descent: np.ndarray,
) -> np.ndarray:
    """Each output's own block of the Hessian gives the step for one output.

    Where outputs are coupled, the blocks precondition conjugate gradients: the whole Hessian would cost as
    many times more as there are classes.
    """
    columns = np.ascontiguousarray(design.T)
    blocks = np.stack([(columns * curvature) @ design for curvature in np.ascontiguousarray(curvatures.T)])
    inverses = np.linalg.inv(blocks + np.diag(stiffness[:, 0]))

    def precondition(vector: np.ndarray) -> np.ndarray:
        return np.einsum("kij,jk->ik", inverses, vector)

    if coupling is None:
        return precondition(descent)
    weighted = row_weights[:, None] * coupling

    def curved(direction: np.ndarray) -> np.ndarray:
        change = design @ direction
        change -= np.einsum("nk,nk->n", change, coupling)[:, None]
        return design.T @ (change * weighted) + stiffness * direction

    return conjugate_gradients(curved, precondition, descent, 0.01, _MOST_INNER_STEPS)
