"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import gc
import os
import signal
import sys
import warnings
from typing import Any, NoReturn

from featlift.atomic import remove_drafts
from featlift.cli.app import app
from featlift.cli.options import as_flag
from featlift.cli.terminal import say
from featlift.errors import InputError, spelling_options

_SHOW_CURSOR = b"\x1b[?25h\n"  # The progress bar hides it.


def main() -> None:
    """Run a command. A failure ends in one message, never in a traceback."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _end)
    gc.set_threshold(100_000)  # Importing and compiling make many small objects, and little garbage.
    warnings.showwarning = _show_warning
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            with spelling_options(as_flag):
                app(prog_name="featlift")
        finally:
            gc.freeze()  # Python's last search for garbage would take a tenth of a second.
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
    except Exception as error:
        if sys.flags.dev_mode:
            raise
        _fail(f"{error!r:.300}. That is a fault in featlift; PYTHONDEVMODE=1 shows where.", 1)


def _end(number: int, _frame: Any) -> NoReturn:
    """End at once. A KeyboardInterrupt can be swallowed by the compiler, or turned into an import error."""
    try:
        remove_drafts()
        if sys.stderr.isatty():
            os.write(sys.stderr.fileno(), _SHOW_CURSOR)
    finally:
        os._exit(128 + number)


def _show_warning(message: Any, *_place: Any, **_more: Any) -> None:
    say(f"Warning: {message}")


def _fail(message: str, status: int) -> NoReturn:
    say(f"Error: {message}")
    sys.exit(status)
