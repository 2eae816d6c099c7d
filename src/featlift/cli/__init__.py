"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

from __future__ import annotations

import os
import signal
import sys
import warnings
from typing import Any, NoReturn

from featlift.cli.app import app
from featlift.cli.terminal import say
from featlift.errors import InputError


def main() -> None:
    """Run a command. What a user can cause ends in one message, never in a traceback."""
    signal.signal(signal.SIGTERM, _end)
    warnings.showwarning = _show_warning
    try:
        try:
            app(prog_name="featlift")
        finally:
            sys.stdout.flush()
    except InputError as error:
        _fail(str(error), 2)
    except MemoryError:
        _fail("Memory ran out. Use fewer rows or columns or, with fit, a smaller --memory.", 1)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again at exit.
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        _fail(f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.", 1)


def _end(number: int, _frame: Any) -> NoReturn:
    """Unwind, as Ctrl-C does, so that unfinished files are removed."""
    sys.exit(128 + number)


def _show_warning(message: Any, *_place: Any, **_more: Any) -> None:
    say(f"Warning: {message}")


def _fail(message: str, status: int) -> NoReturn:
    say(f"Error: {message}")
    sys.exit(status)
