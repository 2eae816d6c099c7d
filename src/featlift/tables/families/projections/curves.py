"""A score that is a sum of curves along directions, and the tuning of those directions."""

from dataclasses import dataclass, replace

import numpy as np

from featlift.linear.glm import LinearFit, fit_glm
from featlift.losses.targets import Targets
from featlift.tables.families.projections.knots import Knots

TURN = 2 * np.pi
_PENALTY = 0.05
_TUNING_STEPS = 5
_PRUNING_STEP = 2
_LEAST_STANDARD_ERRORS = 3.5


@dataclass(frozen=True, eq=False)
class Direction:
    """`vector` with the shape of the curve along it: `n_windows` windows, or with 0 a straight line.

    A periodic curve repeats when the projection grows by 2 pi.
    """

    vector: np.ndarray
    n_windows: int
    is_periodic: bool = False
    is_tuned: bool = False

    def knots(self, points: np.ndarray) -> Knots | None:
        return (
            Knots.over(points @ self.vector, self.n_windows, TURN * self.is_periodic)
            if self.n_windows
            else None
        )


@dataclass(frozen=True, eq=False)
class Curves:
    directions: list[Direction]
    knots: list[Knots | None]
    fit: LinearFit

    @classmethod
    def of(
        cls, points: np.ndarray, targets: Targets, directions: list[Direction], penalty: float = _PENALTY
    ) -> Curves:
        """Weigh the windows along directions that stay as they are."""
        knots = [direction.knots(points) for direction in directions]
        return cls(
            directions,
            knots,
            fit_glm(_features(points, directions, knots), targets, penalty, tolerance=0.05),
        )

    @classmethod
    def tuned(
        cls, points: np.ndarray, targets: Targets, directions: list[Direction], penalty: float = _PENALTY
    ) -> Curves:
        """Turn the directions and refit the weights in alternation, dropping columns that add nothing."""
        best = cls.of(points, targets, directions, penalty)
        for step in range(_TUNING_STEPS if any(direction.is_tuned for direction in directions) else 0):
            prunes = step == _PRUNING_STEP
            turned = [best._turned(place, points, targets, prunes) for place in range(len(directions))]
            trial = cls.of(points, targets, turned, penalty)
            allowance = _LEAST_STANDARD_ERRORS * (best._size - trial._size) * best._noise(targets)
            if trial.fit.loss < best.fit.loss + allowance:
                best = trial
        return best

    @property
    def _size(self) -> int:
        return int(np.count_nonzero([direction.vector for direction in self.directions]))

    @property
    def weights(self) -> list[np.ndarray]:
        """Each curve's own (features, outputs) weights."""
        return np.split(
            self.fit.weights, np.cumsum([len(knots) if knots else 1 for knots in self.knots])[:-1]
        )

    def scores(self, points: np.ndarray) -> np.ndarray:
        return _features(points, self.directions, self.knots) @ self.fit.weights + self.fit.bias

    def _noise(self, targets: Targets) -> float:
        return targets.loss.dispersion(self.fit.residuals, self.fit.curvatures)

    def _turned(self, place: int, points: np.ndarray, targets: Targets, prunes: bool) -> Direction:
        """One Gauss-Newton step in a direction's coordinates."""
        direction, knots, weights = self.directions[place], self.knots[place], self.weights[place]
        if not direction.is_tuned:
            return direction
        slopes = knots.slopes(points @ direction.vector, weights) if knots else weights
        pulls, stiffness = (
            (self.fit.residuals * slopes).sum(axis=1),
            (self.fit.curvatures * slopes**2).sum(axis=1),
        )
        used = np.flatnonzero(direction.vector)
        centred = points[:, used] - stiffness @ points[:, used] / (stiffness.sum() + 1e-12)
        inverse = np.linalg.inv((centred.T * stiffness) @ centred + np.eye(len(used)))
        moved = direction.vector[used] + inverse @ (pulls @ centred)
        errors = np.sqrt(np.diag(inverse) * self._noise(targets))
        is_needed = np.abs(moved) >= _LEAST_STANDARD_ERRORS * errors
        vector = np.zeros_like(direction.vector)
        vector[used] = moved * is_needed if prunes and is_needed.any() else moved
        return replace(direction, vector=vector)


def _features(points: np.ndarray, directions: list[Direction], knots: list[Knots | None]) -> np.ndarray:
    lines = (points @ direction.vector for direction in directions)
    return np.column_stack([k.windows(line) if k else line for line, k in zip(lines, knots, strict=True)])
