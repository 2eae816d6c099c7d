"""The one way in which loops are compiled."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, cast

import numba
import numpy as np
from numba.core.ccallback import CFunc
from numba.core.sigutils import normalize_signature
from numba.extending import register_jitable

from featlift.jit_cache import LoopCache

# Everything that helps a loop to vectorise, short of assuming that there are no NaNs: they mark gaps.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
_OPTIONS: Any = {"fastmath": _FAST_MATH, "error_model": "numpy"}
# Only callbacks are called from C, and leaving out that wrapper shortens compiling.
_LOOP_OPTIONS: Any = {"nogil": True, "no_cfunc_wrapper": True}
_IS_DISABLED = numba.config.DISABLE_JIT  # type: ignore[attr-defined]


def compiled[Function: Callable[..., object]](function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL while running."""
    if _IS_DISABLED:
        return np.errstate(all="ignore")(function)  # Compiled arithmetic wraps and overflows silently.
    return cast(Function, _kept_on_disk(numba.njit(**_OPTIONS, **_LOOP_OPTIONS)(function)))


def inner[Function: Callable[..., object]](function: Function) -> Function:
    """For a loop that only other loops call. It is compiled with them, and sooner for having no way in."""
    return compiled(function) if _IS_DISABLED else register_jitable(**_OPTIONS, **_LOOP_OPTIONS)(function)


def callback(signature: str) -> Callable[[Callable[..., None]], Callable[[], Any]]:
    """For a loop that is handed to other loops, which are then compiled once for all of its kind.

    The decorated name becomes a function that returns the loop, compiled on first use.
    """

    def decorate(function: Callable[..., None]) -> Callable[[], Any]:
        if _IS_DISABLED:
            return lambda: compiled(function)
        loop = _kept_on_disk(CFunc(function, normalize_signature(signature), {}, _OPTIONS))

        @cache
        def ready() -> Any:
            loop.compile()
            loop._numba_type_ = numba.typeof(loop)  # Else it is worked out anew in every call.
            return loop

        return ready

    return decorate


def is_yet_to_be_kept(loop: Any) -> bool:
    """Whether a loop has a place on disk, with no version of today's code in it."""
    kept = getattr(loop, "_cache", None)
    return isinstance(kept, LoopCache) and kept.is_empty()


def _kept_on_disk(loop: Any) -> Any:
    if loop.__wrapped__.__module__ not in sys.modules:  # Loading it would import its module.
        return loop
    with suppress(RuntimeError, OSError):  # With no writable cache folder, compile once per process instead.
        loop._cache = LoopCache(loop.__wrapped__, __file__)
    return loop
