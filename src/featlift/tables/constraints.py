"""What is known of the columns beforehand: how each may move the score, and which is the time."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from featlift.errors import listed, require
from featlift.tables.schema.encoder import TableEncoder


def column_place(encoder: TableEncoder, column: object, purpose: str) -> int:
    """The place of a column that a setting names.

    Where no column has a number as its name, that is a place.
    """
    if str(column) in encoder.names:
        return encoder.names.index(str(column))
    is_place = isinstance(column, Integral) and 0 <= int(column) < encoder.n_inputs
    require(is_place, f"There is no column {column!r} {purpose}. The columns are {listed(encoder.names)}.")
    return int(str(column))


def monotonic_signs(given: Any, encoder: TableEncoder, n_outputs: int) -> np.ndarray:
    """For each column, 1 if it may only raise the score, -1 if it may only lower it, and else 0."""
    signs = np.zeros(encoder.n_inputs, np.int64)
    if given is None:
        return signs
    if isinstance(given, Mapping):
        places = {column_place(encoder, name, "to constrain"): sign for name, sign in given.items()}
    else:
        is_list = np.shape(given) == signs.shape
        require(
            is_list, f"monotonic_cst must be a dict by column, or a list of {len(signs)}, not {given!r:.80}."
        )
        places = dict(enumerate(given))
    for place, sign in places.items():
        column = encoder.columns[place]
        require(sign in (-1, 0, 1), f"The constraint on {column.name!r} must be 1, -1 or 0, not {sign!r}.")
        require(
            not (sign and column.is_category),
            f"Column {column.name!r} holds categories, which have no order to keep. Give it numbers.",
        )
        signs[place] = sign
    require(n_outputs == 1 or not signs.any(), f"A monotonic constraint needs two classes, not {n_outputs}.")
    return signs


def time_place(encoder: TableEncoder, inputs: np.ndarray, column: object) -> int:
    """The place of the time column among encoded rows, once it is seen to be usable."""
    place = column_place(encoder, column, "to take the time from")
    name, times = encoder.names[place], inputs[:, place]
    require(not np.isnan(times).all(), f"The time column {name!r} is empty, or only identifies rows.")
    require(
        not encoder.levels[place], f"The time column {name!r} must hold dates or numbers, not categories."
    )
    require(
        np.nanmin(times) < np.nanmax(times), f"The time column {name!r} has one value, so no row is later."
    )
    return place
