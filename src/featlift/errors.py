"""The errors and the warning that users are meant to see."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from types import ModuleType
from typing import Any

_withheld: ContextVar[list[str] | None] = ContextVar("withheld", default=None)


class InputError(ValueError):
    """Data, a file or a setting cannot be used. The message names the cause and the cure.

    Examples
    --------
    >>> import featlift
    >>> try:
    ...     featlift.load("absent.featlift")
    ... except featlift.InputError as error:
    ...     print(error)
    Cannot load absent.featlift: No such file or directory.
    """


class InputWarning(UserWarning):
    """Data can be used, but looks wrong. The message names the column and the likely cause.

    Examples
    --------
    To stop at such data, make the warning an error:

    >>> import warnings
    >>> import featlift
    >>> warnings.simplefilter("error", featlift.InputWarning)
    """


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


def warn(message: str) -> None:
    """Give an `InputWarning`, unless `quietly` holds."""
    if (withheld := _withheld.get()) is None:
        warnings.warn(message, InputWarning, stacklevel=2)
    else:
        withheld.append(message)


@contextmanager
def quietly() -> Iterator[list[str]]:
    """For work on parts of data that are checked as a whole, such as folds. Other callers still warn.

    It gives the list that the withheld messages go to.
    """
    withheld: list[str] = []
    token = _withheld.set(withheld)
    try:
        yield withheld
    finally:
        _withheld.reset(token)


def listed(names: Sequence[str], most: int = 6) -> str:
    """A few names for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name if len(name) <= 60 else name[:57] + "...") for name in names[:most]) + rest


def option(name: str, value: object = None) -> str:
    """A setting, for a message: `blocks=False` in Python, and whatever stands for that in a command.

    Call it when the message is made, not on import.
    """
    return _spellings[-1](name, value)


@contextmanager
def spelling_options(spell: Callable[[str, object], str]) -> Iterator[None]:
    """Let a front end say how `option` names settings, on every thread."""
    _spellings.append(spell)
    try:
        yield
    finally:
        _spellings.pop()


def _as_argument(name: str, value: object) -> str:
    return f"`{name}`" if value is None else f"{name}={value!r}"


_spellings: list[Callable[[str, object], str]] = [_as_argument]


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module}, which is not installed. Install featlift with its [{extra}] extra."
        ) from error
