"""Threads.

Work is cut into pieces that do not depend on the number of threads, and BLAS runs on one thread
inside each piece. So results are the same on any number of cores, and the separate BLAS pools of
NumPy and SciPy never fight over them.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from featlift import blas
from featlift.errors import require


@dataclass
class _Team:
    """The threads of one call. Nested maps draw on the same spare ones, so none idles or oversubscribes."""

    size: int
    spare: threading.Semaphore
    undo: ExitStack
    settings: set[SharedSetting[Any]] = field(default_factory=set)
    failed: threading.Event = field(default_factory=threading.Event)


class _Abandoned(Exception):
    """Another thread of the team failed or was interrupted."""


_team: ContextVar[_Team | None] = ContextVar("team", default=None)
_mapping: ContextVar[bool] = ContextVar("mapping", default=False)


class SharedSetting[Result]:
    """A change to the whole process, which the first of overlapping calls makes and the last one undoes."""

    def __init__(self, change: Callable[[], AbstractContextManager[Result]]) -> None:
        self._change, self._lock, self._callers, self._undo = change, threading.Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[Result]:
        with self._lock:
            if not self._callers:
                self._result = self._undo.enter_context(self._change())
            self._callers += 1
        try:
            yield self._result
        finally:
            with self._lock:
                self._callers -= 1
                if not self._callers:
                    self._undo.close()

    def hold_for_this_call(self) -> None:
        """Hold it until the `using_threads` that this runs in ends."""
        team = _team.get()
        if team and self not in team.settings:
            team.undo.enter_context(self.held())
            team.settings.add(self)


_serial_blas = SharedSetting(blas.serial_in_process)


@contextmanager
def using_threads(n_jobs: int | None = None) -> Iterator[None]:
    """Give `thread_map` its threads: all that are allowed, `n_jobs`, or for -2 all but one."""
    require(
        n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0),
        f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.",
    )
    if _team.get():  # An estimator inside another works with the outer one's threads.
        yield
        return
    with _serial_blas.held() as in_process, blas.serial_in_thread() as in_thread, ExitStack() as undo:
        allowed = min(in_process + in_thread, default=os.cpu_count() or 1)
        wanted = allowed if n_jobs is None else n_jobs if n_jobs > 0 else allowed + 1 + n_jobs
        with _in_team(max(1, min(allowed, wanted)), undo):
            yield


def at_most_threads(count: int) -> AbstractContextManager[None]:
    """Within `using_threads`, use no more than that many of its threads for a while."""
    team = _team.get()
    return _in_team(count, team.undo) if team and count < team.size else nullcontext()


@contextmanager
def _in_team(size: int, undo: ExitStack) -> Iterator[None]:
    token = _team.set(_Team(size, threading.Semaphore(size - 1), undo))
    try:
        yield
    finally:
        _team.reset(token)


def thread_count() -> int:
    """The threads that `thread_map` may use here: 1 outside `using_threads`."""
    team = _team.get()
    return team.size if team else 1


def thread_map[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply a function that releases the GIL to each item, calling in spare threads as they come free."""
    team = _team.get()
    if team is None or team.size == 1:
        return [function(item) for item in items]
    return _Map(team, function, deque(enumerate(items))).run()


@dataclass
class _Map[Item, Result]:
    """One `thread_map`. Closures that call each other would hold its results until garbage is collected."""

    team: _Team
    function: Callable[[Item], Result]
    waiting: deque[tuple[int, Item]]
    results: dict[int, Result] = field(default_factory=dict)
    helpers: list[threading.Thread] = field(default_factory=list)
    errors: list[BaseException] = field(default_factory=list)

    def run(self) -> list[Result]:
        is_outermost = not _mapping.get()
        token = _mapping.set(True)
        self._work()
        _mapping.reset(token)
        try:
            for helper in self.helpers:
                helper.join()
        except BaseException:
            self.team.failed.set()
            raise
        self.team.spare.acquire()  # The caller lent its own place while it waited.
        if self.errors:
            if is_outermost:
                self.team.failed.clear()  # Every thread has ended, and the caller may recover.
            raise min(self.errors, key=lambda error: isinstance(error, _Abandoned))
        return [self.results[place] for place in range(len(self.results))]

    def _work(self) -> None:
        try:
            while not self.team.failed.is_set():
                try:
                    place, item = self.waiting.popleft()
                except IndexError:
                    return
                if self.waiting and self.team.spare.acquire(blocking=False):
                    helper = threading.Thread(target=copy_context().run, args=(self._help,), daemon=True)
                    helper.start()
                    self.helpers.append(helper)
                self.results[place] = self.function(item)
            raise _Abandoned
        except BaseException as error:
            self.errors.append(error)
            self.team.failed.set()
        finally:
            self.team.spare.release()

    def _help(self) -> None:
        with blas.serial_in_thread():
            self._work()


def slices(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover `range(count)`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
