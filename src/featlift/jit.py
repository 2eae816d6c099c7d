"""The one way in which loops are compiled."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Everything that helps a loop to vectorise, short of assuming that there are no NaNs: they mark gaps.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
# No loop is called from C, and leaving out that wrapper shortens compiling.
_OPTIONS: Any = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL while running."""
    loop = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # With no writable cache folder, compile once per process instead.
        loop.enable_caching()
    return cast(Function, loop)
