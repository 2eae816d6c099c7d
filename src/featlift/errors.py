"""The error that users are meant to see."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """Data, a file or a setting cannot be used. The message names the cause and the cure."""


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
