"""Signals from a frame with one a row. A cell holds a sample or, as in sktime, a whole channel."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from featlift.errors import InputError, listed, require
from featlift.signals.inputs.arrays import as_floats, from_array, from_rows
from featlift.signals.layout import Layout, Signals, is_monotonic
from featlift.signals.sensors import places_of


def from_frame(frame: Any, fitted: Layout | None) -> Signals:
    """Column labels that are numbers, such as wavelengths, are the axis. New data is matched by label."""
    labels = list(frame.columns)
    if fitted and (places := matching_columns(labels, fitted)) is not None:
        labels = [labels[place] for place in places]
        frame = frame.iloc[:, places] if hasattr(frame, "iloc") else frame[labels]
    names = tuple(labels) if _are_names(labels) else None
    cells = frame.to_numpy()
    if cells.dtype == object and any(map(np.ndim, cells[:1].flat)):
        return _from_nested(cells, names)
    if cells.dtype == object and hasattr(frame, "isna"):  # pandas' NA is no float.
        cells = np.where(frame.isna(), np.nan, cells)
    signals = from_array(as_floats(cells, "X"))
    layout, numbers = replace(signals.layout, columns=names), label_numbers(labels)
    if not np.isnan(numbers).any() and len(np.unique(numbers)) == len(numbers):
        is_axis = is_monotonic(numbers) and not _counts_from_zero(numbers)
        layout = replace(layout, times=numbers if is_axis else None, column_numbers=numbers)
    return replace(signals, layout=layout)


def matching_columns(labels: Sequence[Any], fitted: Layout) -> list[int] | None:
    """Where each of the model's columns is among these labels, or None if they are taken as they stand.

    A number is the same label however it is written. 0, 1, 2 and so on are no labels, but pandas' default.
    """
    if fitted.columns and fitted.columns == tuple(labels):
        return None
    wanted = fitted.times if fitted.column_numbers is None else fitted.column_numbers
    if fitted.columns and _are_names(labels) and (wanted is None or set(fitted.columns) <= set(labels)):
        return places_of(fitted.columns, labels, "columns")
    if wanted is None:
        return None
    given = label_numbers(labels)
    is_whole = len(given) == len(wanted)
    if np.array_equal(given, wanted) or (fitted.column_numbers is None and _counts_from_zero(given)):
        return None
    wanted_keys, given_keys = _keys(wanted, given)
    if set(wanted_keys) <= set(given_keys) and (is_whole or not _counts_from_zero(wanted)):
        found = set(wanted_keys)
        require(sum(key in found for key in given_keys) == len(found), "Two columns have the same label.")
        return places_of(wanted_keys, given_keys, "columns")
    is_unlabelled = _counts_from_zero(given) or (np.isnan(given).all() and not fitted.columns)
    if is_unlabelled or fitted.column_numbers is None or _counts_from_zero(wanted):
        return None
    missing = [f"{float(key):.7g}" for key in sorted(set(wanted_keys) - set(given_keys), key=float)]
    raise InputError(
        f"The model needs {listed(missing)}, missing from the columns of these signals. "
        "If they were measured at other points, interpolate them to the model's."
    )


def label_numbers(labels: Sequence[Any]) -> np.ndarray:
    """The number that each label is or spells, or NaN."""
    return np.array([_number(label) for label in labels])


def _number(label: Any) -> float:
    try:
        return float(label.replace(",", ".") if isinstance(label, str) else label)
    except TypeError, ValueError:
        return np.nan


def _keys(wanted: np.ndarray, given: np.ndarray) -> tuple[list[Any], list[Any]]:
    """Labels that went through float32 or through text still match, unless that would merge two of them."""
    with np.errstate(over="ignore"):
        precision = np.float32 if len(np.unique(wanted.astype(np.float32))) == len(wanted) else np.float64
        return wanted.astype(precision).tolist(), given.astype(precision).tolist()


def _are_names(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, str) for label in labels) and len(set(labels)) == len(labels)


def _counts_from_zero(numbers: np.ndarray) -> bool:
    return np.array_equal(numbers, np.arange(len(numbers)))


def _from_nested(cells: np.ndarray, names: tuple[str, ...] | None) -> Signals:
    """Each column is a channel, and each cell holds its samples."""
    for index, row in enumerate(cells):
        shapes = [np.shape(cell) for cell in row]
        require(
            len(set(shapes)) == 1 and len(shapes[0]) == 1,
            f"The cells of row {index} have the shapes {shapes[:6]}. Each must hold one channel's samples, "
            "equally many.",
        )
    signals = from_rows([[np.asarray(cell) for cell in row] for row in cells])
    return replace(signals, layout=replace(signals.layout, channels=names))
