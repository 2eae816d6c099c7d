"""Triangular algebra from matrix products alone: they release the GIL, and run on any device."""

from __future__ import annotations

from typing import Any

from featlift.device import Device
from featlift.parallel import slices

_PANEL = 256
_SMALL = 48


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
