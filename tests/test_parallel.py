import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from featlift import InputError, blas
from featlift.parallel import at_most_threads, thread_count, thread_map, using_threads


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize(("limit", "n_jobs", "expected"), [(3, None, 3), (3, 2, 2), (3, -2, 2), (1, 4, 1)])
def test_limits_are_obeyed_and_restored(limit, n_jobs, expected):
    with threadpool_limits(limit):
        with using_threads(n_jobs):
            assert (thread_count(), blas_threads()) == (expected, {1})
        assert blas_threads() == {limit}


@pytest.mark.parametrize("user_holds_limit", [False, True])
def test_the_last_of_overlapping_calls_restores_the_limit_from_its_own_thread(user_holds_limit):
    first, second = ExitStack(), ExitStack()
    with threadpool_limits(3) if user_holds_limit else nullcontext():
        before = blas_threads()
        with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
            one.submit(first.enter_context, using_threads()).result()
            other.submit(second.enter_context, using_threads()).result()
            one.submit(first.close).result()
            assert blas_threads() == {1}
            other.submit(second.close).result()
            assert blas_threads() == before


def test_a_limit_that_the_user_lifts_meanwhile_stays_lifted():
    with threadpool_limits(3), ExitStack() as call:
        with threadpool_limits(1):
            call.enter_context(using_threads())
        call.close()
        assert blas_threads() == {3}


class PoolOfEachThread(threading.local):
    """As MKL's."""

    user_api, internal_api, num_threads = "blas", "mkl", 4

    def set_num_threads(self, limit):
        self.num_threads = limit


def test_a_limit_for_each_thread_is_set_in_the_helpers_too(monkeypatch):
    pool, both = PoolOfEachThread(), threading.Barrier(2, timeout=60)
    monkeypatch.setattr(blas, "_pools", lambda: [pool])

    def limit_beside_another_thread(_):
        both.wait()
        return pool.num_threads

    with using_threads():
        assert thread_map(limit_beside_another_thread, range(2)) == [1, 1]
    assert pool.num_threads == 4


def test_nested_maps_keep_order_and_never_exceed_the_team():
    running, counts = set(), []

    def leaf(number):
        running.add(threading.get_ident())
        counts.append(len(running))
        time.sleep(0.002)
        running.discard(threading.get_ident())
        return number

    with threadpool_limits(3), using_threads():
        result = thread_map(lambda size: thread_map(leaf, range(size)), [1, 20, 2, 9])
    assert result == [list(range(size)) for size in [1, 20, 2, 9]]
    assert 1 < max(counts) <= 3


def test_the_first_real_error_surfaces_and_the_team_recovers():
    with threadpool_limits(2), using_threads():
        with pytest.raises(ZeroDivisionError):
            thread_map(lambda start: thread_map(lambda n: 1 / n, range(start, 50)), [1, -20, 1])
        assert thread_map(abs, [-1, -2]) == [1, 2]


def test_results_are_freed_without_waiting_for_the_garbage_collector():
    gc.disable()
    try:
        with threadpool_limits(2), using_threads():
            result = weakref.ref(thread_map(np.zeros, [1, 2, 3])[0])
        assert result() is None
    finally:
        gc.enable()


def test_a_stretch_of_work_can_use_fewer_threads_but_not_more():
    with threadpool_limits(3), using_threads():
        for most, expected in ((2, 2), (5, 3)):
            with at_most_threads(most):
                assert thread_count() == expected
        assert thread_count() == 3


def test_zero_jobs_is_refused():
    with pytest.raises(InputError, match="n_jobs"), using_threads(0):
        pass
