"""Hold BLAS to one thread, and put its limits back as they were.

Most builds of OpenBLAS have one limit for the process. MKL, and OpenBLAS on OpenMP, have one for each thread.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache

from threadpoolctl import LibController, ThreadpoolController


def serial_in_process() -> AbstractContextManager[list[int]]:
    """For the pools that all threads share. Any thread may end it. Yields the limits that they had."""
    return _serial([pool for pool in _pools() if not _is_per_thread(pool)])


def serial_in_thread() -> AbstractContextManager[list[int]]:
    """For the pools that this thread has to itself. Yields the limits that they had."""
    return _serial([pool for pool in _pools() if _is_per_thread(pool)])


@contextmanager
def _serial(pools: list[LibController]) -> Iterator[list[int]]:
    limits = [(pool, pool.num_threads) for pool in pools]
    lowered = [(pool, limit) for pool, limit in limits if pool.user_api == "blas" and limit > 1]
    for pool, _ in lowered:
        _set_limit(pool, 1)
    try:
        yield [limit for _, limit in limits]
    finally:
        for pool, limit in lowered:
            if pool.num_threads == 1:  # Else the user has set another limit since.
                _set_limit(pool, limit)


def _set_limit(pool: LibController, limit: int) -> None:
    if pool.internal_api != "openblas" or _is_per_thread(pool):
        pool.set_num_threads(limit)
        return
    # threadpoolctl would ignore every thread but the one that last set this limit.
    getter = next(name for name in pool.check_symbols if hasattr(pool.dynlib, name))
    getattr(pool.dynlib, getter.replace("_get_", "_set_"))(limit)


def _is_per_thread(pool: LibController) -> bool:
    is_on_openmp = pool.internal_api == "openblas" and pool.threading_layer == "openmp"
    return is_on_openmp or pool.internal_api in ("mkl", "openmp")


def _pools() -> list[LibController]:
    return _find_pools("scipy.linalg" in sys.modules)


@lru_cache(maxsize=1)
def _find_pools(_scipy_is_loaded: bool) -> list[LibController]:
    """Finding the pools takes milliseconds, so look again only when SciPy's BLAS has arrived."""
    return ThreadpoolController().lib_controllers
