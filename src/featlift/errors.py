"""The errors and the warning that users are meant to see."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any


class InputError(ValueError):
    """Data, a file or a setting cannot be used. The message names the cause and the cure."""


class InputWarning(UserWarning):
    """Data can be used, but looks wrong. The message names the column and the likely cause."""


class RowError(InputError):
    """Bad input in one row. The arguments are the words before its number, the number, and those after."""

    def __str__(self) -> str:
        return "".join(map(str, self.args))


@contextmanager
def numbering_rows(numbers: Any) -> Iterator[None]:
    """While working on some of a table's rows, let errors name them by their `numbers` in the whole."""
    try:
        yield
    except RowError as error:
        before, row, after = error.args
        raise RowError(before, int(numbers[row]), after) from None


def require(condition: object, message: str) -> None:
    """Raise an `InputError` unless the condition holds."""
    if not condition:
        raise InputError(message)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module}, which is not installed. Install featlift with its [{extra}] extra."
        ) from error
