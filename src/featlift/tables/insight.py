"""Two ways to read a table model beside its explanations: effect curves, and similar rows."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import require
from featlift.model.model import Model
from featlift.tables.block import TableBlock, background_of
from featlift.tables.schema.columns import Column
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.schema.frames import as_table, rows_of

_CURVE_POINTS = 100
_CURVE_CATEGORIES = 50
_SHORTLIST = 200


def _encoder_of(model: Model) -> TableEncoder:
    assert isinstance(model.encoder, TableEncoder)
    return model.encoder


def effect_curve(model: Model, column: str | int) -> pd.DataFrame:
    encoder = _encoder_of(model)
    is_place = isinstance(column, int | np.integer) and 0 <= column < encoder.n_inputs
    require(is_place or column in encoder.names, f"The model has no column {column!r}.")
    place = int(column) if is_place else encoder.names.index(str(column))
    own, usual = encoder.columns[place], background_of(encoder)[:, place]
    grid = _grid(own, usual)
    values = np.append(grid, usual)
    effects = np.zeros((len(values), len(model.bias)))
    for block in model.blocks:
        assert isinstance(block, TableBlock)
        effects += block.effect(place, values, encoder)
    names = ["effect"] if len(model.bias) == 1 else model.classes
    index = _in_own_terms(own, grid).rename(own.name)
    return pd.DataFrame(effects[: len(grid)] - effects[len(grid) :].mean(axis=0), index, names)


def _grid(column: Column, usual: np.ndarray) -> np.ndarray:
    """Values that cover the column, and last a gap if it has any."""
    present = np.unique(usual[~np.isnan(usual)])
    if column.is_category:
        present = np.arange(min(len(column.categories), _CURVE_CATEGORIES), dtype=float)
    elif column.kind == "boolean":
        present = np.array([0.0, 1.0])
    elif len(present) > 12:
        present = np.union1d(present, np.linspace(present[0], present[-1], _CURVE_POINTS))
    return np.append(present, np.nan) if np.isnan(usual).any() else present


def _in_own_terms(column: Column, values: np.ndarray) -> pd.Index:
    if column.kind == "date":
        return pd.to_datetime(np.round(values * 86400), unit="s")
    return pd.Index(
        [column.show(value) for value in values] if column.kind in ("category", "boolean") else values
    )


def similar_rows(model: Model, row: Any, table: Any, count: int) -> pd.DataFrame:
    encoder, table = _encoder_of(model), as_table(table)
    row = (
        row.to_frame().T.infer_objects()
        if isinstance(row, pd.Series)
        else [row]
        if np.ndim(row) == 1
        else row
    )
    own, inputs = encoder.encode(row), encoder.encode(table)
    require(len(own) == 1, f"similar_rows takes one row to search for, not {len(own)}.")
    # A column counts as much as it moves the score, on this row and on a spread of others.
    shares = model.attributions(np.vstack([own, inputs[:: 1 + len(inputs) // 32]])).values
    stakes = ((shares[0] ** 2 + (shares**2).mean(axis=0)) / 2).mean(axis=-1)
    apart = np.zeros(len(inputs))
    for place in np.flatnonzero(stakes):
        apart += stakes[place] * _difference(encoder, int(place), own[0, place], inputs[:, place]) ** 2
    near = np.argsort(apart, kind="stable")[: max(count, _SHORTLIST)]
    reasons = ((model.attributions(inputs[near]).values - shares[0]) ** 2).mean(axis=-1).sum(axis=1)
    distances = np.sqrt(apart[near] + reasons)
    best = np.argsort(distances, kind="stable")[:count]
    found = rows_of(table, near[best])
    found = (
        found.copy() if isinstance(found, pd.DataFrame) else pd.DataFrame(found, near[best], encoder.names)
    )
    found.insert(0, "distance", distances[best], allow_duplicates=True)
    return found


def _difference(encoder: TableEncoder, place: int, own: float, others: np.ndarray) -> np.ndarray:
    """How far each value is from `own`, in standard deviations of rank. Unlike categories are 2 apart."""
    unlike = 2.0 * ~((others == own) | (np.isnan(others) & np.isnan(own)))
    usual = background_of(encoder)[:, place]
    knots, counts = np.unique(usual[~np.isnan(usual)], return_counts=True)
    if encoder.levels[place] or not len(knots):
        return unlike
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum() * 12**0.5
    apart = np.interp(others, knots, ranks) - np.interp(own, knots, ranks)
    return np.where(np.isnan(others) | np.isnan(own), unlike, apart)
