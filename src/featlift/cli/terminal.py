"""Results go to standard output; messages and progress go to standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from featlift import progress

_SECONDS_BETWEEN_LINES = 5.0


def show(*lines: str) -> None:
    """Print results. Control characters in users' text are spelled out, so a terminal cannot obey them."""
    _print(lines, sys.stdout)


def say(*lines: str) -> None:
    """Print messages, as safely as `show`."""
    _print(lines, sys.stderr)


def _print(lines: tuple[str, ...], stream: TextIO) -> None:
    from featlift.model.words import printable

    for line in lines:
        print(printable(line), file=stream)


@contextmanager
def working(bar: bool = True) -> Iterator[None]:
    """Use all allowed cores, and show the progress of what runs inside."""
    from featlift.parallel import using_threads

    with using_threads(), _bar() if bar and sys.stderr.isatty() else progress.listening(_log_lines()):
        yield


@contextmanager
def _bar() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    console = Console(stderr=True)
    with Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", visible=False)

        def update(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage, completed=done, total=total or done + 1, visible=True)

        with progress.listening(update):
            yield


def _log_lines() -> progress.Listener:
    """A log gets a line now and then, and none for short work."""
    last = time.monotonic()

    def log(stage: str, done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            progress.print_progress(stage, done, total)

    return log
