"""Predict: fit every local classifier of a signal, for one binary subproblem."""

from dataclasses import dataclass, replace

import numpy as np

from featlift.linear.proximal import Subspace, fit_proximal, solve_proximal
from featlift.parallel import slices, thread_map
from featlift.signals.lifting.kernels import Kernel
from featlift.signals.lifting.loops import TILE, add_mistakes, add_moments
from featlift.signals.lifting.plan import Plan
from featlift.signals.lifting.pyramid import pyramid
from featlift.signals.lifting.stage import Stage, coefficient_blocks

_MAX_SUBPROBLEMS = 45
_LEAST_ROWS_PER_TASK = 512
_MOST_ROW_TASKS = 8
_COEFFICIENTS_PER_TASK = 4096

_PassInputs = tuple[np.ndarray, int, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class BinarySubproblem:
    """The training rows of a two-class problem, with their signs and weights."""

    rows: np.ndarray
    signs: np.ndarray
    weights: np.ndarray

    @classmethod
    def between(
        cls, sides: np.ndarray, codes: np.ndarray, weights: np.ndarray, balanced: bool
    ) -> BinarySubproblem:
        """`sides` holds -1, 0 or 1 for each class. `balanced` gives both sides the same total weight."""
        rows = np.flatnonzero(sides[codes] * weights)
        signs, weights = sides[codes[rows]].astype(np.float64), weights[rows]
        if balanced:
            side = (signs > 0).astype(np.intp)
            weights = weights * (weights.sum() / 2 / np.bincount(side, weights)[side])
        return cls(rows, signs, weights)

    def alone(self) -> BinarySubproblem:
        """The same subproblem, for data that holds only its rows."""
        return replace(self, rows=np.arange(len(self.rows)))

    @property
    def total(self) -> float:
        return float(self.weights.sum()) or 1.0


def subproblem_sides(n_classes: int) -> np.ndarray:
    """(subproblems, classes) sides: each pair of classes, or each against the rest if pairs are too many."""
    single = np.eye(n_classes, dtype=np.int64)
    first, second = np.triu_indices(n_classes, 1)
    return single[second] - single[first] if len(first) <= _MAX_SUBPROBLEMS else 2 * single - 1


def fit_stage(signals: np.ndarray, subproblem: BinarySubproblem, plan: Plan) -> Stage:
    """Fit the lifting of C-ordered float64 (n, channels, time) signals."""
    if plan.kernel != "linear":
        return fit_stage_with_scores(signals, subproblem, plan)[0]
    groups = slices(signals.shape[1], max(1, _COEFFICIENTS_PER_TASK // signals.shape[2]))
    parts = thread_map(lambda channels: _fit_from_moments(signals, channels, subproblem, plan), groups)
    solutions, errors, scales = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return _stage(plan, solutions, errors, scales)


def _fit_from_moments(
    signals: np.ndarray, channels: slice, subproblem: BinarySubproblem, plan: Plan
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One pass for the moments, one batched solve, and one pass for the leave-one-out errors."""
    parents, nodes, taps = plan.grid.wiring
    count, length, width = channels.stop - channels.start, len(nodes), len(taps)
    size = max(_LEAST_ROWS_PER_TASK, TILE * -(-len(subproblem.rows) // (TILE * _MOST_ROW_TASKS)))
    pieces = slices(len(subproblem.rows), size) or [slice(0)]

    def inputs(rows: slice) -> _PassInputs:
        roots = np.sqrt(subproblem.weights[rows])
        return signals, channels.start, subproblem.rows[rows], roots, subproblem.signs[rows], parents, nodes

    def moments(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        totals = np.zeros((count, length, width, width)), np.zeros((count, length + len(parents), 3))
        add_moments(*inputs(rows), totals[0], totals[1])
        return totals

    products, sums = (sum(parts[1:], parts[0]) for parts in zip(*thread_map(moments, pieces), strict=True))
    means = sums[:, :length].mean(axis=1) / subproblem.total
    scales = _scale(means[:, 0], means[:, 2])
    gram, moment = np.empty((count, length, width + 1, width + 1)), np.empty((count, length, width + 1))
    gram[..., :-1, :-1], gram[..., -1, -1] = products, subproblem.weights.sum()
    gram[..., -1, :-1] = gram[..., :-1, -1] = sums[:, nodes, 0]
    moment[..., :-1], moment[..., -1] = sums[:, nodes, 1], subproblem.weights @ subproblem.signs
    units = np.where(np.arange(width + 1) < width, 1 / scales[:, None, None], 1)
    squared_units = units[..., None] * units[..., None, :]
    fit = solve_proximal(gram * squared_units, moment * units, plan.nu, plan.within)
    solutions, inverses = fit.solution * units, fit.inverse * squared_units

    def mistakes(rows: slice) -> np.ndarray:
        wrong = np.zeros((count, length))
        add_mistakes(*inputs(rows), taps, solutions, inverses, wrong)
        return wrong

    return fit.solution, np.sum(thread_map(mistakes, pieces), axis=0) / subproblem.total, scales


def fit_stage_with_scores(
    signals: np.ndarray, subproblem: BinarySubproblem, plan: Plan
) -> tuple[Stage, np.ndarray]:
    """The same from explicit designs, for any kernel, with (channels, time, rows) leave-one-out scores."""
    (_, channels, length), nodes = signals.shape, plan.grid.nodes()
    held_out = np.empty((channels, length, len(subproblem.rows)), np.float32)
    scales, parts = np.empty(channels), []
    for channel in range(channels):
        samples = signals[subproblem.rows, channel]
        shares = subproblem.weights / subproblem.total
        scale = scales[channel] = _scale(shares @ samples.mean(axis=1), shares @ (samples**2).mean(axis=1))
        values = pyramid(samples.T / scale, plan.grid.levels)

        def fit(block: slice, values: np.ndarray = values, out: np.ndarray = held_out[channel]) -> tuple:
            solutions, out[block], kernel = _fit_windows(values[nodes[block]], block, subproblem, plan)
            return (
                solutions,
                (out[block] * subproblem.signs <= 0) @ subproblem.weights / subproblem.total,
                kernel,
            )

        parts += thread_map(fit, coefficient_blocks(length, len(subproblem.rows)))
    solutions, errors, kernels = zip(*parts, strict=True)
    shape = (channels, length)
    stage = _stage(
        plan, np.concatenate(solutions).reshape(*shape, -1), np.concatenate(errors).reshape(shape), scales
    )
    if plan.kernel == "linear":
        return stage, held_out
    kernel, units = Kernel.joined(list(kernels), shape), scales[:, None, None]
    return replace(
        stage, kernel=replace(kernel, centre=kernel.centre * units, axes=kernel.axes / units[..., None])
    ), held_out


def _fit_windows(
    windows: np.ndarray, block: slice, subproblem: BinarySubproblem, plan: Plan
) -> tuple[np.ndarray, np.ndarray, Kernel | None]:
    design = np.concatenate([windows, np.ones_like(windows[:, :1])], axis=1)
    within, linear = plan.within[block], design.shape[1]
    if plan.kernel == "linear":
        return *fit_proximal(design, subproblem.signs, subproblem.weights, plan.nu[block], within), None
    is_detail = plan.grid.is_detail[block, None]
    seen = plan.grid.reads[block] & is_detail
    seen[:, 0] &= not plan.fixes_even  # The transform inverts only while it is linear in the even node.
    kernel = Kernel.around(plan.kernel, windows, subproblem.weights, seen)
    design = np.concatenate([design, kernel.features(windows) * is_detail[..., None]], axis=1)
    solutions, held_out = fit_proximal(
        design, subproblem.signs, subproblem.weights, plan.nu[block], _widened(within, design.shape[1])
    )
    return solutions[:, :linear], held_out, replace(kernel, weights=solutions[:, linear:])


def _widened(within: Subspace, size: int) -> Subspace:
    """The same constraints, with free weights added after the last."""
    count, before = within.offset.shape
    projector = np.tile(np.eye(size), (count, 1, 1))
    projector[:, :before, :before] = within.projector
    return Subspace(np.pad(within.offset, ((0, 0), (0, size - before))), projector)


def _scale(mean: np.ndarray, mean_square: np.ndarray) -> np.ndarray:
    """A channel's standard deviation, which makes nu independent of its unit; for a flat one, its size."""
    variance = mean_square - mean**2
    return np.sqrt(
        np.where(variance > 1e-11 * mean_square, variance, np.where(mean_square > 0, mean_square, 1))
    )


def _stage(plan: Plan, solutions: np.ndarray, errors: np.ndarray, scales: np.ndarray) -> Stage:
    """Fold the scales into the taps. A coarse value was fitted only for its error, and passes as it is."""
    taps = solutions[..., :-1] * plan.grid.reads
    taps[:, ~plan.grid.is_detail, 0] = 1
    return Stage(plan.grid, taps / scales[:, None, None], solutions[..., -1] * plan.grid.is_detail, errors)
