"""From the user's settings to each local classifier's window, nu and constraints."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from featlift.errors import InputError, require
from featlift.linear.proximal import Subspace
from featlift.model.estimator import require_count
from featlift.signals.lifting.encoder import GridEncoder
from featlift.signals.lifting.kernels import KERNELS
from featlift.signals.lifting.pyramid import DyadicGrid, level_sizes, max_levels

_VARIANTS = ("regularized", "unregularized")
_MAX_WINDOW = 256
_MAX_MATRIX_ENTRIES = 2**26  # Of one channel's linear systems, of which fitting holds a few copies.
_NO_DEGREE = -1


@dataclass(frozen=True)
class Plan:
    """The optimisation problem of each coefficient along one axis."""

    grid: DyadicGrid
    nu: np.ndarray
    within: Subspace
    kernel: str
    fixes_even: bool


class Settings(Protocol):
    window: Any
    levels: int
    nu: Any
    variant: str
    degree: Any
    kernel: str


def plans_for(encoder: GridEncoder, settings: Settings) -> tuple[Plan, ...]:
    """The plan along time; for images, along the rows and then down the columns, with any kernel last."""
    variant, kernel = settings.variant, settings.kernel
    require(variant in _VARIANTS, f"variant must be one of {_VARIANTS}, not {variant!r}.")
    require(kernel in KERNELS, f"kernel must be one of {KERNELS}, not {kernel!r}.")
    require(
        kernel == "linear" or settings.degree is None, "A kernel cannot cancel polynomials: set degree=None."
    )
    require_count("levels", settings.levels)
    along = _plan(encoder.layout.n_times, settings)
    return (
        (replace(along, kernel="linear"), _plan(encoder.height, settings)) if encoder.is_image else (along,)
    )


def _plan(length: int, settings: Settings) -> Plan:
    window, levels, nu, degree = settings.window, settings.levels, settings.nu, settings.degree
    require(
        levels <= max_levels(length),
        f"Too many levels: {length} samples can be halved {max_levels(length)} time(s), but levels={levels}. "
        f"Set levels to {max_levels(length)} or fewer.",
    )
    counts = level_sizes(length, levels)[:-1] // 2
    windows = _by_position("window", window, counts)
    require(
        all(((sizes >= 1) & (sizes <= _MAX_WINDOW) & (sizes % 1 == 0)).all() for sizes in windows),
        f"window must be whole numbers from 1 to {_MAX_WINDOW}, not {window!r:.60}.",
    )
    grid = DyadicGrid.of(length, [sizes.astype(np.int64) for sizes in windows])
    longest = _MAX_MATRIX_ENTRIES // (int(grid.windows.max()) + 2) ** 2
    require(length <= longest, f"This window allows {longest:,} samples, not {length:,}. Narrow it, or crop.")
    coarse = np.ones(length - counts.sum())
    nus = np.concatenate([coarse, *_by_position("nu", nu, counts)])
    require(((nus > 0) & (nus < np.inf)).all(), f"nu must be above 0 and finite, not {nu!r:.60}.")
    degrees = np.concatenate([coarse * np.nan, *_by_position("degree", degree, counts)])
    given = degrees[~np.isnan(degrees)]
    require(
        ((given >= 0) & (given == given.round())).all(),
        f"degree must be None or 0, 1, 2..., not {degree!r:.60}.",
    )
    degrees = np.nan_to_num(degrees, nan=_NO_DEGREE)
    _require_room(grid, degrees)
    fixes_even = settings.variant == "unregularized"
    return Plan(
        grid, nus, _subspaces(grid, degrees.astype(np.int64), fixes_even), settings.kernel, fixes_even
    )


def _by_position(name: str, setting: Any, counts: np.ndarray) -> list[np.ndarray]:
    """A setting given once, per level or per position, as one array for each level. None becomes NaN."""
    is_per_level = isinstance(setting, list | tuple | range) or np.ndim(setting) > 0
    by_level = list(setting) if is_per_level else [setting] * len(counts)
    try:
        return [
            np.broadcast_to(np.asarray(value, dtype=float), count)
            for value, count in zip(by_level, counts, strict=True)
        ]
    except TypeError, ValueError:
        raise InputError(
            f"{name} must be one number, or a list with an entry for each of the {len(counts)} levels. An "
            f"entry is a number, or a number for each of the level's positions, {counts.tolist()} in turn."
        ) from None


def _require_room(grid: DyadicGrid, degrees: np.ndarray) -> None:
    if (short := grid.windows <= degrees).any():
        where = short.argmax()
        level, window, degree = grid.places()[0][where], grid.windows[where], degrees[where]
        is_cut = window == level_sizes(len(grid), grid.levels)[level]
        raise InputError(
            f"The window is too small for the degree: {degree:.0f} needs {degree + 1:.0f} coarse values, "
            + (
                f"but level {level} has only {window}. Use fewer levels or a lower degree."
                if is_cut
                else f"but the window at level {level} is {window}. Widen the window or lower the degree."
            )
        )


def _subspaces(grid: DyadicGrid, degrees: np.ndarray, fixes_even: bool) -> Subspace:
    """Solve the constraints once for each kind of window; all but those at the ends are alike."""
    (level, _, start), (first, last) = grid.places(), grid.supports()
    nodes = grid.nodes()
    # Without a degree, only the window's width matters.
    shape = np.where(degrees == _NO_DEGREE, 0, [level, nodes[:, 0] - 2 * start, last - first])
    kinds = np.vstack([grid.windows, degrees, shape])
    is_new = np.concatenate([[True], (kinds[:, 1:] != kinds[:, :-1]).any(axis=0)])
    examples = np.flatnonzero(is_new)
    solved = [
        _subspace(filters, window, degree, fixes_even and window > 0)
        for filters, window, degree in zip(grid.filters(examples), *kinds[:2, examples], strict=True)
    ]
    every = Subspace(np.array([one.offset for one in solved]), np.array([one.projector for one in solved]))
    return every[np.cumsum(is_new) - 1]


def _subspace(filters: np.ndarray, window: int, degree: int, fixes_even: bool) -> Subspace:
    """No weight on the padding, no response to polynomials, and perhaps weight 1 on the even node."""
    taps = len(filters)
    single = np.eye(taps, taps + 1)
    # The nodes of a polynomial are its averages over cells, not its values at points.
    polynomials = np.polynomial.legendre.legvander(np.linspace(-1, 1, filters.shape[1]), max(degree, 0))
    responses = (filters @ polynomials[:, : degree + 1]).T @ single
    rows = np.vstack([single[: int(fixes_even)], single[window + 1 :], responses])
    return Subspace.solving(rows, np.eye(1, len(rows))[0] * fixes_even)
