"""The linear model that a result is set beside: ridge regression under the outcome's own loss.

Its penalty is chosen by approximate leave-one-out (Rad and Maleki 2020), where a group or a row with its
copies is left out whole. The largest penalty leaves a constant, so in noise it is about as good as one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from sklearn.utils.extmath import randomized_svd

from featlift.linear.glm import fit_glm
from featlift.linear.ridge.held_out import descend, left_out_residuals
from featlift.linear.ridge.spectral import fit_ridge, penalty_unit
from featlift.losses.base import Loss
from featlift.losses.squared import Squared
from featlift.losses.targets import Targets
from featlift.tables.families.additive.line import line_features, row_blocks, standard_scales

LINEAR = "linear"  # Its name among the contenders.

_MOST_INDICATORS = 100
# In units of the Gram matrix's trace per row.
_PENALTIES, _FIRST_TRIED = 4.0 ** np.arange(-13, 7), 13
# More features give way to their principal components: this many for one output, and fewer for more.
_MOST_FEATURES, _LEAST_COMPONENTS = 300, 100
# A sample of the rows is enough where a Newton step would take more multiplications, or more memory.
_MOST_WORK, _MOST_CELLS = 1e9, 2e7
_LEAST_ROWS, _MOST_ROWS = 3000, 50_000
# A line goes on to this many times a feature's farthest training value. Under a link it could explode.
_REACH = 2.0
_BASELINE_ROUNDS = 3
_CLEAR_LEAD = 3.0  # In standard errors.
_LEAST_CURVATURE, _BIAS_PENALTY = 1e-6, 1e-3


@dataclass(frozen=True, eq=False)
class LinearModel:
    """`features` turns encoded rows into what the `weights` multiply. For survival, `loss` is fitted too."""

    features: Callable[[np.ndarray], np.ndarray]
    weights: np.ndarray
    bias: np.ndarray
    loss: Loss

    def scores(self, inputs: np.ndarray) -> np.ndarray:
        blocks = row_blocks(*inputs.shape)
        return np.vstack([self.features(inputs[rows]) @ self.weights for rows in blocks]) + self.bias


def fit_linear(inputs: np.ndarray, levels: np.ndarray, targets: Targets) -> LinearModel:
    """On encoded rows, of whose columns those with `levels` are categories, commonest first."""
    most = max(int(_MOST_FEATURES / targets.n_outputs**0.5), _LEAST_COMPONENTS)
    width = np.clip(levels - 1, 1, _MOST_INDICATORS).sum()
    affordable = min(_MOST_WORK / (min(width, most) ** 2 * targets.n_outputs), _MOST_CELLS / width)
    count = int(np.clip(affordable, _LEAST_ROWS, _MOST_ROWS))
    rows, targets = _sample(targets, count)
    features, matrix = _features(inputs[rows], levels, targets, most)
    targets = targets.profiled(np.zeros_like(targets.values))
    if not matrix.any():
        weights = np.zeros((matrix.shape[1], targets.n_outputs))
        return LinearModel(features, weights, targets.constant(), targets.loss)
    if isinstance(targets.loss, Squared):
        ridge = fit_ridge(matrix, targets, _PENALTIES, _cautious_loss)
        return LinearModel(features, ridge.weights, ridge.bias, targets.loss)
    return LinearModel(features, *_best_glm(matrix, targets))


def _sample(targets: Targets, count: int) -> tuple[np.ndarray, Targets]:
    """About that many rows, with a mean weight of 1. A rare class keeps more rows, which weigh less."""
    codes, has_weight = targets.codes, targets.weights > 0
    sizes = np.bincount(codes, has_weight).clip(1)
    chances = np.minimum(count * np.maximum(1 / sizes.sum(), 1 / (4 * len(sizes) * sizes)), 1)[codes]
    rows = np.flatnonzero(has_weight & (np.random.default_rng(0).random(len(codes)) < chances))
    weights = targets.weights[rows] / chances[rows]
    return rows, replace(targets[rows], weights=weights / weights.mean())


def _features(
    inputs: np.ndarray, levels: np.ndarray, targets: Targets, most: int
) -> tuple[Callable[[np.ndarray], np.ndarray], np.ndarray]:
    """Standardised numbers and indicators of categories and gaps: as a function, and of these rows."""
    if (is_empty := np.isnan(inputs).all(axis=0)).any():
        inputs = np.where(is_empty, 0, inputs)
    block = line_features(inputs, levels, targets.weights, _MOST_INDICATORS)
    scales = standard_scales(block)
    matrix = (block.features(inputs) - block.fills) * scales
    reach = _REACH if isinstance(targets.loss, Squared) else 1
    lows, highs = reach * matrix.min(axis=0, initial=-2), reach * matrix.max(axis=0, initial=2)
    axes = None
    if len(scales) > (rank := min(len(matrix), most)):
        axes = randomized_svd(matrix.astype(np.float32), rank, n_iter=1, random_state=0)[2].T

    def features(rows: np.ndarray) -> np.ndarray:
        standard = ((block.features(rows) - block.fills) * scales).clip(lows, highs)
        return standard if axes is None else standard @ axes

    return features, matrix if axes is None else matrix @ axes


def _best_glm(matrix: np.ndarray, targets: Targets) -> tuple[np.ndarray, np.ndarray, Loss]:
    """The weights, the bias and the loss. Each penalty's fit starts from the one before."""
    curvatures = targets.derivatives(targets.constant())[1]
    unit = penalty_unit(matrix, replace(targets, weights=curvatures.mean(axis=1)))
    tolerance = 1e-4 * targets.total_loss(targets.constant())
    start = None

    @cache
    def fit(place: int) -> tuple[float, np.ndarray, np.ndarray, Loss]:
        nonlocal start, targets
        penalty = unit * _PENALTIES[place]
        for _ in range(1 if targets.durations is None else _BASELINE_ROUNDS):
            glm = fit_glm(matrix, targets, penalty, start, tolerance)
            start, scores = (glm.weights, glm.bias), matrix @ glm.weights + glm.bias
            targets = targets.profiled(scores)
        held_out = _left_out_scores(matrix, targets, scores, penalty)
        return _cautious_loss(held_out, targets), glm.weights, glm.bias, targets.loss

    return fit(descend(lambda place: fit(place)[0], _FIRST_TRIED, len(_PENALTIES)))[1:]


def _left_out_scores(matrix: np.ndarray, targets: Targets, scores: np.ndarray, penalty: float) -> np.ndarray:
    """Where one Newton step without each row or group would take its scores, an output at a time."""
    design = np.column_stack([np.ones(len(matrix)), matrix])
    stiffness = np.diag(np.append(_BIAS_PENALTY, np.ones(matrix.shape[1]))) * penalty
    gradients, curvatures = targets.derivatives(scores)
    roots = np.sqrt(np.maximum(curvatures, _LEAST_CURVATURE * curvatures.mean() + 1e-30))
    residuals, moved = -gradients / roots, np.empty_like(scores)
    for output, root in enumerate(roots.T):
        weighted = design * root[:, None]
        whitener = np.linalg.inv(np.linalg.cholesky(weighted.T @ weighted + stiffness))
        moved[:, [output]] = left_out_residuals(weighted @ whitener.T, residuals[:, [output]], targets.groups)
    return scores + (residuals - moved) / roots


def _cautious_loss(held_out: np.ndarray, targets: Targets) -> float:
    """The loss, plus the standard error of its lead over a constant, so that luck buys no freedom.

    A lead of several errors is no luck, and is charged nothing.
    """
    own, trivial = (
        targets.loss.value(targets.with_offsets(scores), targets.values)
        for scores in (held_out, targets.constant())
    )
    leads = targets.weights * (trivial - own - targets.mean(trivial - own))
    by_unit = leads if targets.groups is None else np.bincount(targets.groups, leads)
    error, lead = np.linalg.norm(by_unit), targets.weights @ (trivial - own)
    return targets.profile_loss(held_out) + float(np.clip(_CLEAR_LEAD * error - lead, 0, error))
