"""A quick search for directions along which the target repeats, or forms bands.

Waves are sought in what a linear fit leaves. One counts only if it explains a good part of the target
on rows that the search never saw, so ordinary tables end here.
"""

from dataclasses import dataclass, replace

import numpy as np

from featlift.linear.ridge.spectral import fit_ridge
from featlift.losses.squared import Squared
from featlift.losses.targets import Targets
from featlift.tables.families.projections.curves import TURN, Curves, Direction
from featlift.tables.families.projections.lattice import lattice_frequencies, lattice_steps, snapped
from featlift.tables.families.projections.waves import best_wave, powers

SEARCHED_ROWS = 4096
_QUICK_ROWS, _STARTS = 1024, 1500
_THOROUGH_EFFORT = 8
_MOST_WAVES, _MOST_OUTPUTS, _MOST_AXES = 3, 4, 32
_LEAST_Z, _LEAST_SHARE = 3.2, 0.12
# A linear fit that explains less than this hints at a target like parity, which is worth a longer search.
_LEAST_LINEAR_SHARE = 0.04
_PENALTIES = np.array([0.01, 1, 10, 1000])


@dataclass(frozen=True, eq=False)
class SearchRows:
    """Rows as standardised `points`, and as `values` with gaps, of which a point is `scales` times.

    Rows that are `held_back` only judge what the others found.
    """

    points: np.ndarray
    values: np.ndarray
    scales: np.ndarray
    targets: Targets
    held_back: np.ndarray

    def __getitem__(self, rows: slice | np.ndarray) -> SearchRows:
        return SearchRows(
            self.points[rows], self.values[rows], self.scales, self.targets[rows], self.held_back[rows]
        )


def find_directions(sample: SearchRows, rng: np.random.Generator) -> list[Direction]:
    """The directions that held-back rows confirm; if there are any, also the trend beneath them."""
    quick = sample[:_QUICK_ROWS]
    linear = fit_ridge(quick.points, quick.targets, _PENALTIES)
    variance = float(
        quick.targets.mean((quick.targets.values - quick.targets.mean(quick.targets.values)) ** 2).sum()
    )
    has_trend = linear.loss < (1 - _LEAST_LINEAR_SHARE) * variance
    if linear.loss <= _LEAST_SHARE * variance:
        return []
    residuals = sample.targets.values - sample.points @ linear.weights - linear.bias
    guesses = np.vstack(
        [np.ones(len(sample.scales)), sample.scales.min() / sample.scales, linear.weights.T[:1]]
    )
    found: list[Direction] = []
    while len(found) < _MOST_WAVES:
        least = _LEAST_SHARE * variance / (3 if found else 1)
        is_puzzling = not has_trend and residuals.var(axis=0).sum() > variance / 2
        for rows, effort in [(quick, 1), (sample, _THOROUGH_EFFORT)][: 1 + is_puzzling]:
            own = residuals[: len(rows.points)]
            direction = _propose_wave(rows[~rows.held_back], own[~rows.held_back], guesses, effort, rng)
            if _is_confirmed(direction, rows, own, least, must_repeat=has_trend):
                break
        else:
            break
        left = replace(sample.targets, values=residuals, loss=Squared())
        found.append(_shaped(direction, sample.points, left))
        residuals = residuals - Curves.of(sample.points, left, found[-1:]).scores(sample.points)
    if found and has_trend:
        trends = linear_axes(sample.points, linear.weights)
        found += [Direction(trend, 0, is_tuned=len(trends) == 1) for trend in trends]
    return found


def linear_axes(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Directions that span a linear fit's scores, the main one first, each giving a spread of 1."""
    fitted = points @ weights
    _, sizes, axes = np.linalg.svd(fitted - fitted.mean(axis=0), full_matrices=False)
    kept = np.flatnonzero(sizes > 1e-4 * sizes[0])[:_MOST_AXES]
    return axes[kept] / sizes[kept, None] @ weights.T * np.sqrt(len(points))


def _is_confirmed(
    direction: Direction, sample: SearchRows, residuals: np.ndarray, least: float, must_repeat: bool
) -> bool:
    """Whether the wave explains more than `least` of the residuals' variance on the held-back rows.

    Beside a trend, one bend in it would pass, so a wave `must_repeat`: hold at both ends of the rows.
    """
    phases = sample.points @ direction.vector
    design = np.column_stack([np.cos(phases), np.sin(phases), np.ones(len(phases))])
    held, weights = sample.held_back, sample.targets.weights
    root = np.sqrt(weights[~held, None])
    fitted = design @ np.linalg.lstsq(design[~held] * root, residuals[~held] * root, rcond=1e-3)[0]
    agreements = weights * (fitted * residuals).sum(axis=1)
    explained = 2 * agreements - weights * (fitted**2).sum(axis=1)
    if must_repeat:
        low, high = np.quantile(phases, [1 / 3, 2 / 3])
        ends = (held & (phases <= low), held & (phases >= high))
        if high - low < TURN / 3 or any(
            explained[end].sum() <= least * weights[end].sum() / 2 for end in ends
        ):
            return False
    # Few rows prove little, unless whole numbers fit them all and they far outnumber the columns.
    is_flawless = not direction.is_tuned and len(phases) >= len(direction.vector) + 10
    is_flawless = is_flawless and (fitted - residuals).var() < 0.2 * residuals.var()
    is_real = is_flawless or agreements[held].sum() > _LEAST_Z * np.linalg.norm(agreements[held])
    return is_real and explained[held].sum() > least * weights[held].sum()


def _propose_wave(
    sample: SearchRows, residuals: np.ndarray, guesses: np.ndarray, effort: int, rng: np.random.Generator
) -> Direction:
    residuals = (residuals - sample.targets.mean(residuals)) * sample.targets.weights[:, None]
    largest = np.argsort(-residuals.var(axis=0), kind="stable")[:_MOST_OUTPUTS]
    residuals = residuals[:, largest].astype(np.float32)
    steps = lattice_steps(sample.values)
    exact = (
        lattice_frequencies(sample.values, steps, _alike_rows(sample.targets), effort, rng) / sample.scales
    )
    climbed = best_wave(sample.points, residuals, steps * sample.scales, guesses, effort * _STARTS, rng)
    exact = np.vstack([exact, snapped(climbed, steps * sample.scales)])
    waves = np.vstack([exact, climbed])
    heights = powers(sample.points, residuals, waves.astype(np.float32))
    heights[-1] *= 0.9  # Climbing also fits a little of the noise.
    best = waves[heights.argmax()]
    is_exact = heights.argmax() < len(exact) and np.isfinite(steps[best != 0]).all()
    n_windows = int(np.clip(np.sqrt(len(residuals)), 8, 24))
    return Direction(best, n_windows, is_periodic=True, is_tuned=not is_exact)


def _alike_rows(targets: Targets) -> list[np.ndarray]:
    """The rows of the two commonest classes, or those with the lowest and the highest numbers."""
    if targets.has_classes:
        codes = targets.codes
        return [np.flatnonzero(codes == code) for code in np.argsort(-np.bincount(codes), kind="stable")[:2]]
    order = np.argsort(targets.values[:, 0], kind="stable")
    return [order[: len(order) // 4], order[-len(order) // 4 :]]


def _shaped(direction: Direction, points: np.ndarray, left: Targets) -> Direction:
    """The curve repeats unless one that need not does clearly better, or the rows span under two periods."""
    low, high = np.quantile(points @ direction.vector, [0.005, 0.995])
    periods = (high - low) / TURN
    free = replace(direction, is_periodic=False, n_windows=int(np.clip(8 * periods, direction.n_windows, 64)))
    if periods < 2 and direction.is_tuned:
        return free
    losses = [Curves.of(points, left, [shape]).fit.loss for shape in (direction, free)]
    return free if losses[1] * (1 + 4 * free.n_windows / len(points)) < 0.8 * losses[0] else direction
