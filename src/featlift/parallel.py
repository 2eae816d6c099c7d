"""Threads.

Work is cut into pieces that do not depend on the number of threads, and BLAS runs on one thread
inside each piece. So results are the same on any number of cores, and the separate BLAS pools of
NumPy and SciPy never fight over them.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import lru_cache
from numbers import Integral
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from featlift.errors import require

Item = TypeVar("Item")
Result = TypeVar("Result")

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


@lru_cache(maxsize=1)
def _find_pools(_scipy_is_loaded: bool) -> ThreadpoolController:
    """Finding the pools takes milliseconds, so look again only when SciPy's BLAS has arrived."""
    return ThreadpoolController()


def _pools() -> ThreadpoolController:
    return _find_pools("scipy.linalg" in sys.modules)


class _SerialBlas:
    """Holds BLAS to one thread while any caller is at work. The limit is global, hence the count."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._allowed = 1
        self._limits = ExitStack()

    @contextmanager
    def held(self) -> Iterator[int]:
        """Yield the number of threads that the environment and threadpoolctl allow."""
        with self._lock:
            pools = _pools()
            if not self._callers:
                limits = [pool.num_threads for pool in pools.lib_controllers]
                self._allowed = min(limits, default=os.cpu_count() or 1)
            self._limits.enter_context(pools.limit(limits=1, user_api="blas"))
            self._callers += 1
        try:
            yield self._allowed
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._limits.close()


_serial_blas = _SerialBlas()


@contextmanager
def using_threads(n_jobs: int | None = None) -> Iterator[None]:
    """Give `thread_map` its threads: all that are allowed, `n_jobs`, or for -2 all but one."""
    require(
        n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0),
        f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.",
    )
    with _serial_blas.held() as allowed:
        allowed = _threads.get() or allowed
        wanted = allowed if n_jobs is None else n_jobs if n_jobs > 0 else allowed + 1 + n_jobs
        token = _threads.set(max(1, min(allowed, wanted)))
        try:
            yield
        finally:
            _threads.reset(token)


def thread_count() -> int:
    """The threads that `thread_map` may use here: 1 outside `using_threads`."""
    return _threads.get() or 1


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply a function that releases the GIL to each item, sharing out the threads at hand."""
    items = list(items)
    workers = min(thread_count(), len(items))
    if workers <= 1:
        return [function(item) for item in items]
    share = thread_count() // workers

    def run(item: Item) -> Result:
        _threads.set(share)
        return function(item)

    pool = ThreadPoolExecutor(workers)
    try:
        futures = [pool.submit(copy_context().run, run, item) for item in items]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `range(count)`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
