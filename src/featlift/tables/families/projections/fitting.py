"""Projection pursuit (Friedman and Stuetzle 1981): the families "projections" and "clusters"."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from featlift.linear.ridge.spectral import fit_ridge
from featlift.losses.targets import Targets
from featlift.model.block import Block
from featlift.parallel import thread_map
from featlift.tables.families.from_line import Correction
from featlift.tables.families.projections.blocks import ClusterBlock, ProjectionBlock
from featlift.tables.families.projections.curves import Curves, Direction
from featlift.tables.families.projections.knots import Knots
from featlift.tables.families.projections.periodicity import (
    SEARCHED_ROWS,
    SearchRows,
    find_directions,
    linear_axes,
)
from featlift.tables.families.projections.projections import Projections, point_scales, subspace
from featlift.tables.families.projections.qpc import tune_directions
from featlift.tables.families.space import NUMBER, Space
from featlift.tables.training import TableTraining
from featlift.training.stacking import Candidate, Stack

_MOST_SEARCHED_COLUMNS = 128
_LEAST_ROWS, _MOST_ROWS = 14, 12_000
_MOST_CURVES = 4
_PLAIN_WINDOWS, _PLAIN_PENALTY = 8, 2.0


@dataclass(frozen=True, kw_only=True)
class Directions(Correction):
    names: tuple[str, ...] = ("projections", "clusters")

    def fit_rest(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        found = fit_directions(training.linearised, training.settings.families)
        return [found] if found else []


def fit_directions(training: TableTraining, forced: Collection[str] = ()) -> Candidate | None:
    """Curves along the directions that the search confirms, or None if there are none.

    A family named in `forced` is built regardless, on the directions that set the targets apart
    best; if `forced` names one of the two, the other is left out.
    """
    wanted = {"projections", "clusters"} & set(forced)
    can_search = len(training) >= _LEAST_ROWS and training.encoder.n_inputs <= _MOST_SEARCHED_COLUMNS
    if not (wanted or can_search):
        return None
    space = Space.of(training, softness=0.0)
    targets = training.targets
    found = _search(training, space, targets) if can_search and wanted != {"projections"} else []
    found = [direction for direction in found if direction.n_windows or wanted != {"clusters"}]
    if not (found or wanted) or not len(space):
        return None
    points = space.points(training.inputs[: max(_MOST_ROWS, training.n_scored)]).astype(np.float64)

    def fit_without(fold: int) -> Curves:
        rows = np.setdiff1d(np.arange(len(points)), np.flatnonzero(training.folds == fold))[:_MOST_ROWS]
        if found:
            return Curves.tuned(points[rows], targets[rows], found)
        plain = _plain_directions(points[rows], targets[rows], wanted, training.rng("directions"))
        return Curves.of(points[rows], targets[rows], plain, _PLAIN_PENALTY)

    whole, *parts = thread_map(fit_without, range(-1, training.folds.max() + 1))
    held_out = np.empty_like(training.scored.values)
    for fold, curves in enumerate(parts):
        rows = np.flatnonzero(training.folds == fold)
        held_out[rows] = curves.scores(points[rows])
    return Candidate(*_blocks(whole, space, points), held_out)


def _search(training: TableTraining, space: Space, targets: Targets) -> list[Direction]:
    """Search among the numbers and the columns of two categories, in an order that their content sets."""
    is_searched = (space.codes == NUMBER) | (
        (space.codes == 0) & (training.encoder.levels[space.columns] <= 3)
    )
    searched = np.flatnonzero(is_searched)
    searched = searched[np.argsort(np.argsort(training.column_order)[space.columns[searched]])]
    held_back = training.folds[:SEARCHED_ROWS] == 0
    if not len(searched) or held_back.all():
        return []
    inputs, part = training.inputs[: len(held_back)], subspace(space, searched)
    part = part.stretched(np.where(part.codes == NUMBER, 1, 2))  # An even indicator then has spread 1.
    points = part.points(inputs)
    values = np.where(part.codes == NUMBER, inputs[:, part.columns], points / 2)
    sample = SearchRows(points, values, point_scales(part), targets[: len(inputs)], held_back)
    embedding = np.eye(len(space))[:, searched] * part.gains
    return [replace(d, vector=embedding @ d.vector) for d in find_directions(sample, training.rng("waves"))]


def _plain_directions(
    points: np.ndarray, targets: Targets, wanted: set[str], rng: np.random.Generator
) -> list[Direction]:
    """The main axes of a linear fit, and for clusters of classes the best direction by the QPC index."""
    vectors = linear_axes(points, fit_ridge(points, targets).weights)
    vectors = vectors if len(vectors) else np.ones((1, points.shape[1]))
    directions = [Direction(vector, 0) for vector in vectors] if "projections" in wanted else []
    if "clusters" in wanted:
        vectors = vectors[:_MOST_CURVES]
        if targets.has_classes:
            starts = rng.standard_normal((8, points.shape[1]))
            vectors = np.vstack([vectors, tune_directions(points, targets.codes, starts)[:1]])
        directions += [Direction(vector, _PLAIN_WINDOWS) for vector in vectors]
    return directions


def _blocks(curves: Curves, space: Space, points: np.ndarray) -> tuple[tuple[Block, ...], np.ndarray]:
    """Restate each curve on a sum in which the leading column has the coefficient 1."""
    blocks: list[Block] = []
    bias = curves.fit.bias
    for direction, knots, weights in zip(curves.directions, curves.knots, curves.weights, strict=True):
        sizes = np.abs(direction.vector)
        leader = (sizes > 0.5 * sizes.max()).argmax()
        unit = direction.vector[leader] * point_scales(space)[leader]
        projection = Projections.of(space, direction.vector[:, None] / unit)
        line = points @ direction.vector
        if knots is None:
            means, spreads = np.array([line.mean() / unit]), np.array([line.std() / abs(unit)])
            blocks.append(ProjectionBlock(weights * unit, projection, means + projection.offsets, spreads))
            bias = bias + line.mean() * weights[0]
            continue
        places, period = knots.places / unit + projection.offsets, float(knots.period / abs(unit))
        places = places % period if period else places
        order = np.argsort(places)
        windows = knots.windows(line)[:, order]
        moments = windows.T @ windows / len(line)
        blocks.append(ClusterBlock(weights[order], projection, Knots(places[order], period), moments))
    return tuple(blocks), bias
