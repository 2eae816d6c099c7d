"""Records, arrays and labels as JSON, and back.

None, booleans, whole numbers, finite floats and text stand for themselves, and a JSON list is a
tuple. Anything else is an object with one key, its tag. Arrays are kept beside the JSON, by number.
"""

import dataclasses
import datetime as dt
import math
from collections.abc import Callable
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cache
from numbers import Number
from types import NoneType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints
from uuid import UUID

import numpy as np
import pandas as pd

from featlift.errors import InputError, require
from featlift.persistence.kinds import MAY_HOLD_INFINITY, MAY_HOLD_NAN, RECORDS, record_class, record_kind


@dataclasses.dataclass(frozen=True, eq=False)
class Record:
    """A dataclass as a file holds it: its name in `kinds.RECORDS`, and its fields."""

    kind: str
    fields: dict[str, Any]


class _Form(NamedTuple):
    """How one type is taken apart into simpler values, and put together from them."""

    cls: type
    parts: Callable[[Any], Any]
    whole: Callable[[Any], Any]


def _numpy_scalar(parts: tuple[str, str]) -> Any:
    return np.frombuffer(bytes.fromhex(parts[1]), dtype=parts[0]).reshape(())[()]


def _object_array(parts: tuple[tuple[int, ...], tuple[Any, ...]]) -> np.ndarray:
    return np.fromiter(parts[1], dtype=object).reshape(parts[0])


# The first form that fits is used, so subclasses come before their parents.
_FORMS = {
    "numpy": _Form(np.generic, lambda v: (v.dtype.str, v.tobytes().hex()), _numpy_scalar),
    "objects": _Form(np.ndarray, lambda v: (v.shape, tuple(v.flat)), _object_array),
    "float": _Form(float, repr, float),
    "complex": _Form(complex, repr, complex),
    "bytes": _Form(bytes, bytes.hex, bytes.fromhex),
    "list": _Form(list, tuple, list),
    "dict": _Form(dict, lambda v: tuple(v.items()), dict),
    "set": _Form(set, lambda v: tuple(sorted(v, key=repr)), set),
    "frozenset": _Form(frozenset, lambda v: tuple(sorted(v, key=repr)), frozenset),
    "decimal": _Form(Decimal, str, Decimal),
    "fraction": _Form(Fraction, Fraction.as_integer_ratio, lambda p: Fraction(p[0], p[1])),
    "uuid": _Form(UUID, str, UUID),
    "timestamp": _Form(pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "datetime": _Form(dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": _Form(dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": _Form(dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "duration": _Form(pd.Timedelta, pd.Timedelta.to_timedelta64, pd.Timedelta),
    "timedelta": _Form(
        dt.timedelta, lambda v: (v.days, v.seconds, v.microseconds), lambda p: dt.timedelta(*p)
    ),
    "interval": _Form(pd.Interval, lambda v: (v.left, v.right, v.closed), lambda p: pd.Interval(*p)),
    "period": _Form(
        pd.Period, lambda v: (v.ordinal, v.freqstr), lambda p: pd.Period(ordinal=p[0], freq=p[1])
    ),
}


def pack(value: Any, arrays: list[np.ndarray]) -> Any:
    """The JSON form of `value`. Its arrays are appended to `arrays`."""
    if isinstance(value, Enum) and value == value.value:  # IntEnum and StrEnum equal their plain values.
        value = value.value
    if value is None or isinstance(value, str | int) or (type(value) is float and math.isfinite(value)):
        return value
    if isinstance(value, tuple):
        return [pack(item, arrays) for item in value]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if kind := record_kind(type(value)) if dataclasses.is_dataclass(value) else None:
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
        _check_fields(kind, fields)
        return {"record": [kind, {name: pack(item, arrays) for name, item in fields.items()}]}
    for tag, form in _FORMS.items():
        if isinstance(value, form.cls):
            return {tag: pack(form.parts(value), arrays)}
    raise InputError(
        f"a model file holds no code, so it cannot hold a {type(value).__qualname__} such as {value!r:.60}. "
        "Use text, numbers, dates or tuples of them."
    )


def unpack(packed: Any, arrays: list[np.ndarray]) -> Any:
    """The inverse of `pack`, but for records, which stay `Record`s. Malformed input may raise anything."""
    if isinstance(packed, list):
        return tuple(unpack(item, arrays) for item in packed)
    if not isinstance(packed, dict):
        return packed
    [(tag, content)] = packed.items()
    if tag == "array":
        return arrays[content]
    if tag != "record":
        return _FORMS[tag].whole(unpack(content, arrays))
    kind, packed_fields = content
    return Record(kind, {name: unpack(item, arrays) for name, item in packed_fields.items()})


def map_records(value: Any, change: Callable[[Record], Any]) -> Any:
    """Replace every record within a value, the inner ones first."""
    if isinstance(value, tuple):
        return tuple(map_records(item, change) for item in value)
    if not isinstance(value, Record):
        return value
    fields = {name: map_records(item, change) for name, item in value.fields.items()}
    return change(Record(value.kind, fields))


def build(record: Record) -> Any:
    """The object that a record of the present format stands for."""
    kind, fields = record.kind, record.fields
    require(kind in RECORDS, f"it holds a part, {kind!r:.60}, that this version of featlift does not know")
    _check_fields(kind, fields)
    return record_class(kind)(**fields)


def _check_fields(kind: str, fields: dict[str, Any]) -> None:
    hints = _hints(kind)
    for name, value in fields.items():
        if name not in hints or not _fits(value, hints[name]):
            raise InputError(f"the field {name!r:.60} does not belong in its {kind}, or has the wrong type")
        for word, test, allowed in (
            ("NaN", np.isnan, MAY_HOLD_NAN),
            ("infinity", np.isinf, MAY_HOLD_INFINITY),
        ):
            if (kind, name) not in allowed and _holds(test, value):
                raise InputError(f"the field {name!r} of its {kind} holds {word}")


def _holds(test: np.ufunc, value: Any) -> bool:
    if isinstance(value, tuple):
        return any(_holds(test, item) for item in value)
    is_real = isinstance(value, float | np.floating) or (
        isinstance(value, np.ndarray) and value.dtype.kind == "f"
    )
    return is_real and bool(test(value).any())


@cache
def _hints(kind: str) -> dict[str, Any]:
    return get_type_hints(record_class(kind))


def _fits(value: Any, hint: Any) -> bool:
    """Whether a value has its field's type, loosely: any number stands for any other."""
    origin, members = get_origin(hint) or hint, get_args(hint)
    if origin is Union:
        return any(_fits(value, member) for member in members)
    if origin is tuple and members[1:] == (...,):
        return isinstance(value, tuple) and all(_fits(item, members[0]) for item in value)
    if origin in (bool, int, float):
        return isinstance(value, Number | np.bool_)
    if origin in (str, tuple, NoneType, np.ndarray) or dataclasses.is_dataclass(origin):
        return isinstance(value, origin)
    return True
