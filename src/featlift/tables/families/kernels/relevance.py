"""Let a kernel look harder at the columns that matter."""

from __future__ import annotations

import numpy as np

from featlift.linear.ridge import rescaled_error
from featlift.tables.families.kernels.bandwidth import Pilot, run_pilot
from featlift.tables.training import Training

_ROUNDS = 2
_LEAST_GAIN, _LEAST_GAIN_ON_CLASSES = 0.02, 0.08
_FLOOR = 0.02
_SLOPE_CELLS = 2**21
_JUDGING_ROWS = 1500


def with_relevance(training: Training, pilot: Pilot) -> Pilot:
    """Stretch each coordinate by how much the fit changes along it, while that clearly lowers the error.

    The stretch is learned from the targets, which flatters leave-one-out. Classes are too noisy to bear
    that, so they need rows to spare as judges.
    """
    judges = np.delete(np.arange(len(training)), pilot.rows)[:_JUDGING_ROWS]
    has_judges = len(judges) >= 2 * len(pilot.rows)
    if training.targets.are_classes and not has_judges:
        return pilot

    def error(pilot: Pilot) -> float:
        if not has_judges:
            return pilot.fit.loss
        values = pilot.basis.at(pilot.space.points(training.inputs[judges]))
        return rescaled_error(values @ pilot.fit.weights + pilot.fit.bias, training.targets[judges])

    least, margin = error(pilot), _LEAST_GAIN_ON_CLASSES if training.targets.are_classes else _LEAST_GAIN
    for _ in range(_ROUNDS):
        sizes = _slope_sizes(pilot, training.inputs[pilot.rows])
        space = pilot.plain_space.stretched((sizes / (sizes.mean() or 1) + _FLOOR) ** 0.5)
        trial = run_pilot(training, space, pilot.basis.power, pilot.rows_per_centre, first_rung=pilot.rung)
        if not trial or (loss := error(trial)) > least * (1 - margin):
            break
        pilot, least = trial, loss
    return pilot


def _slope_sizes(pilot: Pilot, inputs: np.ndarray) -> np.ndarray:
    """For each coordinate, the scores' summed squared slope times its variance."""
    points = pilot.space.points(inputs[: np.clip(_SLOPE_CELLS // pilot.basis.centres.size, 16, 200)])
    values, weights = pilot.basis.at(points), pilot.fit.weights.astype(np.float32)
    sizes = np.empty(points.shape[1])
    for place, centres in enumerate(pilot.basis.centres):
        offsets = points[:, place, None] - centres
        sizes[place] = (
            ((offsets if pilot.basis.power == 2 else np.sign(offsets)) * values @ weights) ** 2
        ).sum()
    return sizes * points.var(axis=0)
