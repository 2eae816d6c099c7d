"""Write a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from featlift.errors import InputError, require

PathLike = str | os.PathLike[str]

_drafts: set[Path] = set()


def require_writable(path: PathLike) -> None:
    """Refuse a place that cannot be written to. Call it before long work, too."""
    target = Path(path).resolve()
    require(not target.is_dir(), f"{path} is a folder. Give the name of a file.")
    require(target.parent.is_dir() or _is_stream(path), f"Cannot write {path}: its folder does not exist.")
    places = [path] if _is_stream(path) else [target.parent, *([target] if target.exists() else [])]
    require(all(os.access(place, os.W_OK) for place in places), f"Cannot write {path}: permission denied.")
    if target.is_file():
        with _naming(path):  # Only opening a file shows that another program has locked it.
            os.close(os.open(target, os.O_WRONLY))


@contextmanager
def writing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` only if the block finishes."""
    require_writable(path)
    if _is_stream(path):
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()  # Write through a link, and keep the link.
    draft = target.with_name(f".featlift-{os.urandom(8).hex()}.part")
    _drafts.add(draft)
    try:
        with _naming(path):
            file = draft.open("xb")
        with file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        with _naming(path):
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)


def remove_drafts() -> None:
    """For a process that is about to end without unwinding."""
    for draft in list(_drafts):
        draft.unlink(missing_ok=True)


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    """Let an error name the file that the user asked for, and never its draft."""
    try:
        yield
    except PermissionError:
        cure = "If it is open in another program, such as Excel, close it there."
        raise InputError(f"Cannot write {path}: permission denied. {cure}") from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _is_stream(path: PathLike) -> bool:
    """A pipe or a device, such as /dev/stdout, must be written to and never replaced."""
    place = Path(path)
    return place.exists() and not place.is_file() and not place.is_dir()
