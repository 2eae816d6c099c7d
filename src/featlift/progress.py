"""Long work says how far it is; whoever listens shows it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def advance(stage: str, done: int, total: int) -> None:
    """Say that `done` of a stage's `total` steps are finished. A total of 0 means unknown."""
    if listener := _listener.get():
        listener(stage, done, total)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send progress to `listener`, from any thread. None keeps the present listener."""
    token = _listener.set(listener or _listener.get())
    try:
        yield
    finally:
        _listener.reset(token)


def print_progress(stage: str, done: int, total: int) -> None:
    """The listener behind `verbose=True`."""
    print(f"featlift: {stage} {done}" + (f"/{total}" if total else ""), file=sys.stderr)
