"""How much a loss says: the noise that turns it into nats, and Huber's (1964) loss against wild targets."""

from dataclasses import dataclass, replace

import numpy as np

from featlift.losses.squared import Squared
from featlift.losses.targets import Targets

# In standard deviations of the other errors.
_BEND = 4.0
# Of the noise about a constant. An exact fit leaves none, and then any detail would be worth its price.
LEAST_NOISE_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Huber(Squared):
    """Half the squared error up to an error of `bend`, and straight beyond."""

    bend: float = np.inf

    def value(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        sizes = np.abs(scores - values)[:, 0]
        tame = np.minimum(sizes, self.bend)
        return tame * (sizes - tame / 2)

    def derivatives(
        self, scores: np.ndarray, values: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The curvatures are those of reweighted least squares."""
        errors = scores - values
        curvatures = weights[:, None] / np.maximum(np.abs(errors) / self.bend, 1)
        return curvatures * errors, curvatures


def robust(targets: Targets, scores: np.ndarray, most_wild: int | None = None) -> Targets:
    """Under the squared error, the targets with a bend that suits their errors, and that few may pass."""
    if not isinstance(targets.loss, Squared):
        return targets
    sizes, bend = np.abs(targets.with_offsets(scores) - targets.values)[:, 0], np.inf
    for _ in range(3):
        bend = _BEND * float(np.sqrt(targets.mean(np.minimum(sizes, bend) ** 2) + 1e-12))
    bend = max(bend, _BEND * LEAST_NOISE_SHARE**0.5)
    if most_wild is not None:
        bend = max(bend, _next_largest(sizes, most_wild))
    return replace(targets, loss=Huber(bend))


def winsorised(targets: Targets, scores: np.ndarray, most_wild: int) -> Targets:
    """With the few wildest errors cut to the size of the next, among rows that have a weight.

    Even Huber's loss pays well for a rule that comes nearer to a bill of fifty standard deviations.
    """
    if not isinstance(targets.loss, Huber):
        return targets
    errors = (targets.values - targets.with_offsets(scores)) * (targets.weights > 0)[:, None]
    reach = max(targets.loss.bend, _next_largest(np.abs(errors[:, 0]), most_wild))
    return replace(targets, values=targets.values - errors + errors.clip(-reach, reach))


def _next_largest(sizes: np.ndarray, passed: int) -> float:
    return float(np.sort(sizes)[-min(passed + 1, len(sizes))])


def noise_of(targets: Targets, scores: np.ndarray) -> float:
    """What to divide the loss by for a log likelihood. Unequal weights say less than they add up to."""
    gradients, curvatures = targets.derivatives(scores)
    if not targets.has_classes:
        return targets.loss.dispersion(gradients, curvatures)
    squares = (gradients**2).sum(axis=1) + 1e-30 * targets.weights**2
    return float(squares.sum() / (squares / np.maximum(targets.weights, 1e-100)).sum())
