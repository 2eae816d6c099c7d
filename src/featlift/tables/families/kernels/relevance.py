"""Let a kernel look harder at the columns that matter."""

import numpy as np

from featlift.linear.ridge.held_out import rescaled_error
from featlift.tables.families.kernels.bandwidth import Bandwidth, search_bandwidth
from featlift.tables.training import TableTraining

_ROUNDS = 2
_LEAST_GAIN, _LEAST_GAIN_ON_CLASSES = 0.02, 0.03
_FLOOR = 0.02
_SLOPE_CELLS = 2**21
_JUDGING_ROWS = 1500


def with_relevance(training: TableTraining, bandwidth: Bandwidth) -> Bandwidth:
    """Stretch each coordinate by how much the fit changes along it, while that clearly lowers the error.

    The stretch is learned from the targets, which flatters leave-one-out. Classes are too noisy to bear
    that, so they need rows to spare as judges.
    """
    judges = np.delete(np.arange(len(training)), bandwidth.rows)[:_JUDGING_ROWS]
    has_judges = len(judges) >= 2 * len(bandwidth.rows)
    if training.targets.has_classes and not has_judges:
        return bandwidth

    def error(bandwidth: Bandwidth) -> float:
        if not has_judges:
            return bandwidth.fit.loss
        values = bandwidth.basis.at(bandwidth.space.points(training.inputs[judges]))
        return rescaled_error(values @ bandwidth.fit.weights + bandwidth.fit.bias, training.targets[judges])

    least, margin = error(bandwidth), _LEAST_GAIN_ON_CLASSES if training.targets.has_classes else _LEAST_GAIN

    def is_promising(trial: Bandwidth) -> bool:
        return error(trial) < least * (1 - margin / 3)

    for _ in range(_ROUNDS):
        sizes = _slope_sizes(bandwidth, training.inputs[bandwidth.rows])
        space = bandwidth.plain_space.stretched((sizes / (sizes.mean() or 1) + _FLOOR) ** 0.5)
        start = space, bandwidth.basis.power, bandwidth.rows_per_centre
        trial = search_bandwidth(training, *start, first_rung=bandwidth.rung, is_promising=is_promising)
        if not trial or (loss := error(trial)) > least * (1 - margin):
            break
        bandwidth, least = trial, loss
    return bandwidth


def _slope_sizes(bandwidth: Bandwidth, inputs: np.ndarray) -> np.ndarray:
    """For each coordinate, the scores' summed squared slope times its variance."""
    points = bandwidth.space.points(inputs[: np.clip(_SLOPE_CELLS // bandwidth.basis.centres.size, 16, 200)])
    values, weights = bandwidth.basis.at(points), bandwidth.fit.weights.astype(np.float32)
    sizes = np.empty(points.shape[1])
    for place, centres in enumerate(bandwidth.basis.centres):
        offsets = points[:, place, None] - centres
        sizes[place] = (
            ((offsets if bandwidth.basis.power == 2 else np.sign(offsets)) * values @ weights) ** 2
        ).sum()
    return sizes * points.var(axis=0)
