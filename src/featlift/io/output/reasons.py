"""Each row's leading reasons as text, such as `glucose = 148 (+1.23)`, with no Python step for each row."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featlift.io.output.csv_writer import defused
from featlift.model.explanation import Explanation
from featlift.model.model import Model
from featlift.parallel import slices, thread_map
from featlift.tables.schema.columns import Column

_SHARES_AT_ONCE, _MOST_ROWS_AT_ONCE = 2**19, 8192
_SHARE_DIGITS, _VALUE_DIGITS = 3, 8


def reason_columns(model: Model, inputs: np.ndarray, outputs: np.ndarray, count: int) -> list[pa.Array]:
    """The largest shares of each row's score for one of the `outputs`, in order. A share of zero is a gap."""
    size = int(np.clip(_SHARES_AT_ONCE // (inputs[0].size * len(model.bias)), 1, _MOST_ROWS_AT_ONCE))
    parts = thread_map(
        lambda rows: _reasons(model, inputs[rows], outputs[rows], count), slices(len(inputs), size)
    )
    return [pa.concat_arrays(list(own)) for own in zip(*parts, strict=True)]


def _reasons(model: Model, inputs: np.ndarray, outputs: np.ndarray, count: int) -> list[pa.Array]:
    explanation = Explanation.of_encoded(model, inputs)
    names, shares = explanation.pooled(explanation.shares)
    shares = shares[np.arange(len(inputs)), :, outputs]
    places = np.argsort(-np.abs(shares), axis=1, kind="stable")[:, :count]
    leading = np.take_along_axis(shares, places, axis=1).T.ravel()
    places, rows = places.T.ravel(), np.arange(places.size) % len(inputs)
    columns = explanation.encoder.columns if explanation.is_table else ()
    heads = [defused(f"{name} = " if place < len(columns) else name) for place, name in enumerate(names)]
    openings = pa.array([" (", " (+"]).take((leading > 0).astype(np.int8))
    pieces = _text(heads).take(places), _values(columns, inputs, rows, places), openings
    sizes = pa.array(_rounded(leading, _SHARE_DIGITS), mask=leading == 0).cast(pa.string())
    text = pc.binary_join_element_wise(*pieces, sizes, ")", "")
    ranks = [text[start : start + len(inputs)] for start in range(0, len(text), len(inputs))]
    return ranks + [pa.nulls(len(inputs), pa.string())] * (count - len(ranks))


def _values(columns: Sequence[Column], inputs: np.ndarray, rows: np.ndarray, places: np.ndarray) -> pa.Array:
    """The cells at those rows and places; and no text for a place that is no column."""
    order = np.argsort(places, kind="stable")
    used, starts = np.unique(places[order], return_index=True)
    parts = [
        _shown(columns[place], inputs[own, place]) if place < len(columns) else pa.repeat("", len(own))
        for place, own in zip(used, np.split(rows[order], starts[1:]), strict=True)
    ]
    return pa.concat_arrays(parts).take(np.argsort(order))


def _shown(column: Column, cells: np.ndarray) -> pa.Array:
    """As `Column.show` gives them, with the digits of any measurement."""
    is_gap = np.isnan(cells)
    if column.kind == "number":
        text = pa.array(_rounded(cells, _VALUE_DIGITS), mask=is_gap).cast(pa.string())
    elif column.kind == "date":
        seconds = np.rint(np.where(is_gap, 0, cells) * 86400).astype("datetime64[s]")
        text = pa.array(np.datetime_as_string(seconds, unit="auto"), pa.string(), mask=is_gap)
    else:
        distinct, places = np.unique(cells, return_inverse=True)
        text = _text([column.show(cell, _VALUE_DIGITS) for cell in distinct]).take(places)
    return text.fill_null("missing")


def _rounded(values: np.ndarray, digits: int) -> np.ndarray:
    """To so many digits, but for those before the point. Powers of ten are exact up to 1e22."""
    with np.errstate(divide="ignore"):
        decimals = digits - 1 - np.floor(np.log10(np.abs(values)))
    factors = 10 ** decimals.clip(0, 22)
    return np.where(decimals <= 22, np.rint(values * factors) / factors, values)


def _text(words: list[str]) -> pa.Array:
    return pa.array([word.encode(errors="backslashreplace") for word in words], pa.string())
