"""Partial dependence (Friedman 2001): the mean score as one column varies and the others stay as they are."""

import numpy as np
import pandas as pd

from featlift.model.model import Model
from featlift.tables.block import TableBlock, background_of, encoder_of
from featlift.tables.constraints import column_place
from featlift.tables.schema.columns import Column

_CURVE_POINTS = 100
_CURVE_CATEGORIES = 50


def effect_curve(model: Model, column: str | int) -> pd.DataFrame:
    encoder = encoder_of(model)
    place = column_place(encoder, column, "in the model")
    own, usual = encoder.columns[place], background_of(encoder)[:, place]
    grid = _grid(own, usual)
    values = np.append(grid, usual)
    effects = mean_scores(model, place, values)
    names = ["effect"] if len(model.bias) == 1 else model.classes
    index = in_own_terms(own, grid).rename(own.name)
    return pd.DataFrame(effects[: len(grid)] - effects[len(grid) :].mean(axis=0), index, names)


def mean_scores(model: Model, place: int, values: np.ndarray) -> np.ndarray:
    """(values, outputs), up to a constant, with the column set to each of the encoded values."""
    scores = np.zeros((len(values), len(model.bias)))
    for block in model.blocks:
        assert isinstance(block, TableBlock)
        scores += block.effect(place, values, encoder_of(model))
    return scores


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


def in_own_terms(column: Column, values: np.ndarray) -> pd.Index:
    if column.kind == "date":
        return pd.to_datetime(np.round(values * 86_400_000), unit="ms")
    return pd.Index(
        [column.show(value) for value in values] if column.kind in ("category", "boolean") else values
    )
