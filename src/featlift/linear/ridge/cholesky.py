"""Normal equations and their Cholesky factors, from matrix products: those release the GIL on any device."""

from collections.abc import Callable
from typing import Any

import numpy as np

from featlift.device import Device
from featlift.errors import require
from featlift.losses.targets import Targets
from featlift.parallel import slices, thread_map

_PANEL = 256
_SMALL = 48
_ACCUMULATORS = 4


def normal_equations(
    features_at: Callable[[slice], Any], blocks: list[slice], targets: Targets, device: Device
) -> tuple[Any, Any]:
    """F' W F and F' W y in float64, from blocks of rows. `features_at` returns a new array each time."""

    def summed(part: list[slice]) -> tuple[Any, Any]:
        gram = moment = 0
        for rows in part:
            features, roots = features_at(rows), np.sqrt(targets.weights[rows, None])
            precision = str(features.dtype).removeprefix("torch.")
            features *= device.put(roots, precision)
            gram += features.T @ features
            moment += device.put(features.T @ device.put(targets.values[rows] * roots, precision), "float64")
        return gram, moment

    sums = thread_map(
        summed, [blocks[start::_ACCUMULATORS] for start in range(min(_ACCUMULATORS, len(blocks)))]
    )
    gram = device.put(sums[0][0], "float64")
    for part, _ in sums[1:]:
        gram += part
    return gram, sum(moment for _, moment in sums)


def penalised_whitener(gram: Any, penalty: float, device: Device, n_free: int = 0) -> tuple[Any, float]:
    """The `whitener` of `gram` with a penalty on all but its last `n_free` unknowns, and that penalty.

    A penalty that rounding outweighs is raised until it no longer does. `gram` is left as it was.
    """
    places = np.arange(len(gram) - n_free)
    diagonal = gram[places, places]
    total = float(diagonal.sum())
    try:
        while True:
            gram[places, places] = diagonal + penalty
            try:
                return whitener(gram, device), penalty
            except device.xp.linalg.LinAlgError:
                require(
                    penalty < total < np.inf, "The features overflow or vanish. Give the inputs another unit."
                )
                penalty = max(4 * penalty, 1e-12 * total)
    finally:
        gram[places, places] = diagonal


def whitener(gram: Any, device: Device) -> Any:
    """The upper triangular W with W' gram W = I, so that W W' is the inverse of `gram`."""
    result = device.xp.zeros_like(gram)
    _fill_whitener(gram, result, device)
    return result


def _fill_whitener(gram: Any, result: Any, device: Device) -> None:
    """Whiten the first half, then what the second half adds to it: Cholesky's and its inverse in one."""
    if len(gram) <= _SMALL or device.is_torch:
        result[...] = device.xp.triu(device.xp.linalg.inv(device.xp.linalg.cholesky(gram)).T)
        return
    half = len(gram) // 2
    first, second = result[:half, :half], result[half:, half:]
    _fill_whitener(gram[:half, :half], first, device)
    shared = times_upper(gram[half:, :half], first, device)
    _fill_whitener(gram[half:, half:] - shared @ shared.T, second, device)
    result[:half, half:] = -times_upper(first @ shared.T, second, device)


def times_upper(matrix: Any, upper: Any, device: Device) -> Any:
    """`matrix @ upper`, skipping the zeros under the diagonal."""
    result = device.xp.empty((len(matrix), len(upper)), dtype=matrix.dtype, device=device.place)
    for panel in slices(len(upper), _PANEL):
        result[:, panel] = matrix[:, : panel.stop] @ upper[: panel.stop, panel]
    return result
