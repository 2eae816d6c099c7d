"""Keep compiled loops on disk for as long as all that went into them stays the same.

Numba watches only a loop's own file, although it builds in the functions and constants of others. It also
lists a loop's versions in an index, which processes that compile at once overwrite. Here each version is one
file, named by a digest of everything that it was made from.
"""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from featlift.atomic import writing
from featlift.errors import InputError

_VERSIONS = numba.__version__, llvmlite.__version__, np.__version__


class LoopCache(FunctionCache):
    """Numba's cache with our names for its files. `options_file` is where the compiler's options are set."""

    def __init__(self, function: Callable[..., Any], options_file: str) -> None:
        super().__init__(function)
        self._cache_file = _Folder(Path(self.cache_path))
        # Read on import, since an upgrade may replace the files under a process that is running.
        self._files = [_file_digest(path) for path in (inspect.getfile(function), options_file)]

    @cached_property
    def _sources(self) -> str:
        """Found on first use, when all that the loop calls has been defined."""
        package = self._py_func.__module__.partition(".")[0]
        return _digest([*_VERSIONS, *self._files, *_ingredients(self._py_func, package, set())])

    def is_empty(self) -> bool:
        """Whether nothing has been compiled from these sources, for any machine or types."""
        return not any(Path(self.cache_path).glob(f"{self._py_func.__name__}-*-{self._sources}-*.nbc"))

    def _index_key(self, sig: Any, codegen: Any) -> tuple[str, str, str]:
        """The loop on this kind of machine, its sources, and its arguments' types."""
        function, machine = self._py_func, (sys.implementation.cache_tag, *codegen.magic_tuple())
        loop = _digest([function.__module__, function.__qualname__, machine])
        return f"{function.__name__}-{loop}", self._sources, _digest(_type_words(getattr(sig, "args", sig)))


class _Folder:
    """What Numba asks of its index: to load and save by key."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def _file(self, key: tuple[str, str, str]) -> Path:
        return self._path / f"{'-'.join(key)}.nbc"

    def load(self, key: tuple[str, str, str]) -> Any:
        try:
            return pickle.loads(self._file(key).read_bytes())
        except OSError:
            return None

    def save(self, key: tuple[str, str, str], code: Any) -> None:
        """Replace what was compiled from other sources. A full disk only costs the next run its time."""
        loop, sources, _ = key
        with suppress(OSError, InputError):
            for old in self._path.glob(f"{loop}-*.nbc"):
                if sources not in old.name:
                    old.unlink(missing_ok=True)
            with writing(self._file(key)) as file:
                file.write(dumps(code))


def _ingredients(value: Any, package: str, seen: set[Any]) -> Iterator[object]:
    """What a loop builds in by naming `value`: a constant, or a function's file and all that it reads."""
    value = inspect.unwrap(value) if callable(value) else value
    if isinstance(value, FunctionType):
        yield value.__module__, value.__qualname__
        if value not in seen and _is_within(value.__module__, package):
            seen.add(value)
            yield _file_digest(inspect.getfile(value))
            yield from _ingredients(tuple(_values_read(value, package)), package, seen)
    elif isinstance(value, tuple):
        yield len(value), getattr(value, "_fields", None)
        for item in value:
            yield from _ingredients(item, package, seen)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, ModuleType):
        yield value.__name__
    else:
        yield value, getattr(value, "_fields", None)


def _values_read(function: FunctionType, package: str) -> Iterator[Any]:
    """A function's defaults, and what it names in its closure, its module and our other modules."""
    yield function.__defaults__
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    names, scopes = sorted(set(_names(function.__code__))), [function.__globals__]
    for scope in scopes:
        for value in (scope[name] for name in names if name in scope):
            yield value
            is_ours = isinstance(value, ModuleType) and _is_within(value.__name__, package)
            if is_ours and all(vars(value) is not known for known in scopes):
                scopes.append(vars(value))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _type_words(types: Iterable[Any]) -> Iterator[object]:
    """A named tuple's type does not print the order of its fields, which is compiled in."""
    for kind in types:
        yield str(kind), getattr(kind, "fields", None)
        yield from _type_words(getattr(kind, "types", ()))


def _is_within(module: str, package: str) -> bool:
    return module.partition(".")[0] == package


@cache
def _file_digest(path: str) -> str:
    return _digest([Path(path).read_bytes()])


def _digest(parts: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(parts)).encode()).hexdigest()[:16]
