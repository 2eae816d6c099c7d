"""Directions with a high Quality of Projected Clusters (Grochowski and Duch's QPC index).

    QPC(w) = sum_ij a_ij G(w . (x_i - x_j)),  |w| = 1,  G(u) = 1 / (1 + (3 u)^4)

where a_ij is 1 / (rows in i's class) for a pair of one class, and -1 / (other rows) otherwise.
Projections are spread over a grid, so a step costs time in proportion to the rows, not their pairs.
"""

import numpy as np

_SHARPNESS = 3.0
_NODES, _REACH = 128, 5.0
_STEPS = 60
_MOST_ROWS = 1000

_GRID, _SPACING = np.linspace(-_REACH, _REACH, _NODES, retstep=True)
_DIFFERENCES = _SHARPNESS * (_GRID - _GRID[:, None])
_BUMP = 1 / (1 + _DIFFERENCES**4)
_BUMP_SLOPE = -4 * _SHARPNESS * _DIFFERENCES**3 * _BUMP**2


def tune_directions(points: np.ndarray, codes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Climb from each row of `starts`, and return the unit directions reached, best first."""
    points, codes = points[:_MOST_ROWS], codes[:_MOST_ROWS]
    points = points - points.mean(axis=0, dtype=np.float64)
    best = _unit(starts)
    heights, slopes = qpc_index(points, codes, best)
    lengths = np.full(len(best), 0.3)
    for _ in range(_STEPS):
        along_sphere = slopes - best * (slopes * best).sum(axis=1, keepdims=True)
        trial = _unit(best + lengths[:, None] * _unit(along_sphere))
        trial_heights, trial_slopes = qpc_index(points, codes, trial)
        rose = trial_heights > heights
        best[rose], heights[rose], slopes[rose] = trial[rose], trial_heights[rose], trial_slopes[rose]
        lengths *= np.where(rose, 1.3, 0.5)
    return best[np.argsort(-heights, kind="stable")]


def qpc_index(points: np.ndarray, codes: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of each direction, and its gradient, for centred points."""
    sizes = np.bincount(codes)
    apart = 1 / np.maximum(len(codes) - sizes, 1)
    together = 1 / np.maximum(sizes, 1) + apart
    places = (np.clip(directions @ points.T, -_REACH, _REACH - 1e-6) + _REACH) / _SPACING
    nodes = places.astype(np.intp)
    parts = places - nodes
    cells = (np.arange(len(directions))[:, None] * len(sizes) + codes) * _NODES + nodes
    size = len(directions) * len(sizes) * _NODES
    counts = np.bincount(cells.ravel(), 1 - parts.ravel(), size) + np.bincount(
        cells.ravel() + 1, parts.ravel(), size
    )
    counts = counts.reshape(len(directions), len(sizes), _NODES)
    # What a row of each class meets at each node: a_ij + a_ji, summed over the rows j there.
    met = (
        2 * together[:, None] * counts
        - apart[:, None] * counts.sum(axis=1, keepdims=True)
        - (apart @ counts)[:, None]
    )
    pulls = (met.reshape(-1, _NODES) @ _BUMP_SLOPE).ravel()
    heights = ((met.reshape(-1, _NODES) @ _BUMP).reshape(counts.shape) * counts).sum(axis=(1, 2)) / 2
    return heights, (pulls[cells] * (1 - parts) + pulls[cells + 1] * parts) @ points


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
