"""Errors that say which file they are about."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from featlift.atomic import PathLike
from featlift.errors import InputError


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name before whatever goes wrong in reading it."""
    try:
        yield
    except InputError as error:
        is_named = str(error).startswith((f"{path}:", f"Cannot read {path}:"))
        raise InputError(error if is_named else f"{path}: {error}") from None
    except (OSError, EOFError, UnicodeError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(". \n")
        raise InputError(f"Cannot read {path}: {reason}.") from None
