"""Signals from arrays, and from lists of rows that may differ in length."""

from dataclasses import replace
from typing import Any

import numpy as np

from featlift.errors import InputError, require
from featlift.signals.layout import Layout, Signals

SHAPES = "Signals are (n, time), (n, channels, time), or a list of such rows"


class _NotNumbers(InputError, TypeError):
    """scikit-learn's convention is a TypeError for objects that are no numbers."""


def as_floats(values: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "cmMV":
            array = array if array.dtype == np.float32 else array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise _NotNumbers(f"{name} must be a regular array of numbers: {error}") from None
    require(array.dtype.kind != "c", f"Complex data not supported: give {name} two real channels instead.")
    require(array.dtype.kind == "f", f"{name} must hold numbers, not {array.dtype}.")
    return np.where(values.mask, np.nan, array) if np.ma.is_masked(values) else array


def from_array(values: np.ndarray) -> Signals:
    if values.ndim not in (2, 3):
        raise InputError(f"X has shape {values.shape}. {SHAPES}. Reshape your data: one signal is X[None].")
    if not values.size:
        raise InputError(f"X has 0 feature(s) (shape={values.shape}) while a minimum of 2 is required.")
    has_channel_axis = values.ndim == 3
    values = values if has_channel_axis else values[:, None]
    count, n_channels, n_times = values.shape
    return Signals(values, np.full(count, n_times), Layout(n_channels, n_times, has_channel_axis))


def from_rows(rows: Any) -> Signals:
    arrays = [as_floats(row, f"Signal {index}") for index, row in enumerate(rows)]
    for index, array in enumerate(arrays):
        if array.ndim not in (1, 2) or not array.size:
            raise InputError(f"Signal {index} has shape {array.shape}. {SHAPES}. Reshape your data.")
        if array.shape[:-1] != arrays[0].shape[:-1]:
            raise InputError(
                f"Signal {index} has shape {array.shape} and signal 0 has {arrays[0].shape}. "
                "Each must be (channels, time) with the same channels, or each (time,)."
            )
    lengths = np.array([array.shape[-1] for array in arrays])
    dtype = np.result_type(*{array.dtype for array in arrays})
    values = np.full((len(arrays), *arrays[0].shape[:-1], lengths.max()), np.nan, dtype)
    for padded, array in zip(values, arrays, strict=True):
        padded[..., : array.shape[-1]] = array
    return replace(from_array(values), lengths=lengths)
