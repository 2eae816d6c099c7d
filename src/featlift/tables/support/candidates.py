"""Each family's candidate features, measured, before any is selected."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from featlift import progress
from featlift.losses.targets import Targets
from featlift.parallel import slices, thread_map
from featlift.tables.families.kernels.distances import distances
from featlift.tables.families.projections.projections import Projections
from featlift.tables.families.space import Space
from featlift.tables.support.features import (
    ClusterFeatures,
    Features,
    KernelFeatures,
    ProjectionFeatures,
    distance_power,
    kernel_values,
)
from featlift.tables.support.selection import information, measure
from featlift.tables.training import TableTraining

ENEMY = "enemy"
MOST_CENTRES = 5000
_CELLS_PER_TASK = 2**17
_SLOPE_TIMES_WIDTH = 10.0


@dataclass(frozen=True, eq=False)
class Candidates:
    """(candidates, 3) `statistics`, and the way to `build` the features at some of their places."""

    statistics: np.ndarray
    build: Callable[[np.ndarray], Sequence[Features]]


def measured(
    values: Callable[[slice], np.ndarray], count: int, targets: Targets, epsilon: float | None = None
) -> np.ndarray:
    """Measure `count` features a few at a time; `values` gives (features, rows) for a slice of them."""
    parts = slices(count, 4 + _CELLS_PER_TASK // len(targets))
    return np.vstack(
        [np.empty((0, 3)), *thread_map(lambda part: measure(values(part), targets, epsilon), parts)]
    )


def projection_candidates(
    space: Space, points: np.ndarray, directions: np.ndarray, targets: Targets
) -> Candidates:
    statistics = measured(lambda part: directions.T[part] @ points.T, directions.shape[1], targets)
    return Candidates(statistics, lambda kept: [ProjectionFeatures(Projections(space, directions[:, kept]))])


def cluster_candidates(
    space: Space,
    points: np.ndarray,
    directions: np.ndarray,
    targets: Targets,
    eta: int,
    is_soft: bool,
    is_weighted: bool,
) -> Candidates:
    codes = targets.codes
    found = thread_map(lambda line: pure_clusters(points @ line, codes, targets.weights, eta), directions.T)
    lines = np.repeat(np.arange(len(found)), [len(clusters) for clusters in found])
    lows, highs, widths, sizes, masses, owners = np.vstack([np.empty((0, 6)), *found]).T
    # Within a pure cluster nothing varies, so its information is that of being in it or not.
    totals = np.bincount(codes, targets.weights)
    own = totals[owners.astype(np.intp)]
    tables = np.array([[masses, 0 * masses], [np.maximum(own - masses, 0), totals.sum() - own]]).transpose(
        2, 0, 1
    )

    def build(kept: np.ndarray) -> list[Features]:
        used, line_of = np.unique(lines[kept], return_inverse=True)
        projections = Projections(space, directions[:, used])
        offsets = projections.offsets[line_of]
        heights = masses[kept] / masses[kept].max() if is_weighted else np.ones(len(kept))
        slopes = _SLOPE_TIMES_WIDTH / widths[kept] if is_soft else None
        return [
            ClusterFeatures(
                projections, line_of, lows[kept] + offsets, highs[kept] + offsets, heights, slopes
            )
        ]

    return Candidates(np.column_stack([sizes, information(tables), np.ones(len(sizes))]), build)


def pure_clusters(line: np.ndarray, codes: np.ndarray, weights: np.ndarray, least: int) -> np.ndarray:
    """Runs of `least` or more rows of one class along a line: (low, high, width, rows, weight, class) each.

    A run reaches halfway to the next row, or without end; its width stops at the outermost row.
    Rows at one place stay together, so they belong to no run if their classes differ.
    """
    order = np.argsort(line)
    line, codes = line[order], codes[order]
    places = np.flatnonzero(np.diff(line, prepend=-np.inf) > 1e-6)
    lowest = np.minimum.reduceat(codes, places)
    owners = np.where(lowest == np.maximum.reduceat(codes, places), lowest, -1)
    is_first = np.diff(owners, prepend=-2) != 0
    starts, owners = places[is_first], owners[is_first]
    inner = (line[starts[1:] - 1] + line[starts[1:]]) / 2
    edges, sizes = np.r_[-np.inf, inner, np.inf], np.diff(starts, append=len(line))
    widths, masses = np.diff(np.r_[line[0], inner, line[-1]]), np.add.reduceat(weights[order], starts)
    return np.column_stack([edges[:-1], edges[1:], widths, sizes, masses, owners])[
        (owners >= 0) & (sizes >= least)
    ]


def kernel_candidates(
    training: TableTraining,
    space: Space,
    points: np.ndarray,
    kinds: Sequence[str],
    widths: Sequence[float | str],
    epsilon: float,
) -> Candidates:
    """Each kind at each width, on each distinct training row up to `MOST_CENTRES`."""
    rows = np.sort(np.unique(points[:MOST_CENTRES], axis=0, return_index=True)[1])
    centres, by_coordinate, targets = points[rows], np.ascontiguousarray(points.T), training.targets
    settings = [(kind, width) for kind in kinds for width in widths]
    betas, statistics = np.empty((len(settings), len(rows))), []
    for own, (kind, width) in zip(betas, settings, strict=True):
        own[:] = _enemy_betas(points, by_coordinate, targets.codes, rows, kind) if width == ENEMY else width

        def values(part: slice, kind: str = kind, own: np.ndarray = own) -> np.ndarray:
            progress.advance(f"{kind} kernels", part.stop, len(rows))
            return kernel_values(kind, centres[part], by_coordinate, own[part, None])

        statistics.append(measured(values, len(rows), targets, epsilon))

    def build(kept: np.ndarray) -> list[Features]:
        parts: list[Features] = []
        for place, kind in enumerate(kinds):
            own = kept[kept // (len(widths) * len(rows)) == place]
            chosen = rows[own % len(rows)]
            held = np.ascontiguousarray(points[chosen].T)
            parts += [KernelFeatures(space, kind, held, betas.ravel()[own], training.origins[chosen])] * bool(
                len(own)
            )
        return parts

    return Candidates(np.vstack(statistics), build)


def _enemy_betas(
    points: np.ndarray, by_coordinate: np.ndarray, codes: np.ndarray, rows: np.ndarray, kind: str
) -> np.ndarray:
    """One over the distance from each of the rows to the nearest other place that another class holds."""

    def nearest(part: slice) -> np.ndarray:
        apart = distances(points[rows[part]], by_coordinate, distance_power(kind))
        return apart.min(axis=1, where=(codes != codes[rows[part], None]) & (apart > 1e-12), initial=1e12)

    return 1 / np.concatenate(thread_map(nearest, slices(len(rows), 4 + _CELLS_PER_TASK // len(points))))
