"""A model's curves and pairs as frames in the columns' own terms. With the bias, they are the whole model."""

from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import InputError, option, require
from featlift.model.model import Model
from featlift.tables.block import encoder_of
from featlift.tables.constraints import column_place
from featlift.tables.curves.axis import Axis
from featlift.tables.curves.block import CurveBlock
from featlift.tables.curves.table import Table
from featlift.tables.partial_dependence import in_own_terms
from featlift.tables.schema.encoder import TableEncoder

# Standard errors on each side of a 90% band.
HALF_WIDTH = 1.645


def curves_of(model: Model) -> CurveBlock | None:
    """The one block of a model of curves and pairs."""
    return model.blocks[0] if len(model.blocks) == 1 and isinstance(model.blocks[0], CurveBlock) else None


def table_names(model: Model) -> list[tuple[str, ...]]:
    """What is not flat, the most important first: one name for `curve_frame`, or two for `pair_frame`."""
    block = curves_of(model)
    return [] if block is None else [table.names(encoder_of(model)) for table in block.leading]


def curve_frame(model: Model, column: str | int) -> pd.DataFrame:
    curve, names = _curve(model, column), ["effect", "low", "high"]
    if model.classes is not None and len(model.bias) > 1:
        names = [*model.classes, *(f"{end}[{label}]" for end in names[1:] for label in model.classes)]
    cells = np.hstack([curve.values + side * HALF_WIDTH * curve.errors for side in (0, -1, 1)])
    slots, index = _slots(curve.axes[0], encoder_of(model), cells.any(axis=1))
    frame = pd.DataFrame(cells[slots], index, names)
    frame.attrs["goes_on"] = curve.axes[0].goes_on
    return frame


def pair_frame(model: Model, first: str | int, second: str | int) -> pd.DataFrame:
    encoder, axes = encoder_of(model), [_curve(model, column).axes[0] for column in (first, second)]
    require(axes[0] != axes[1], f"A pair is of two columns, not of {first!r} twice.")
    wanted, grid = [axis.key for axis in axes], np.zeros((*map(len, axes), len(model.bias)))
    for table in _block(model).tables:
        if [axis.key for axis in table.axes] == wanted:
            axes, grid = list(table.axes), table.grid
        elif [axis.key for axis in table.axes] == wanted[::-1]:
            axes, grid = list(table.axes[::-1]), table.grid.swapaxes(0, 1)
    down, index = _slots(axes[0], encoder, grid.any(axis=(1, 2)))
    across, columns = _slots(axes[1], encoder, grid.any(axis=(0, 2)))
    surfaces = [pd.DataFrame(own[np.ix_(down, across)], index, columns) for own in np.moveaxis(grid, 2, 0)]
    if len(surfaces) == 1:
        return surfaces[0]
    return pd.concat(surfaces, axis=1, keys=pd.Index(model.classes, name="class", tupleize_cols=False))


def _block(model: Model) -> CurveBlock:
    if (block := curves_of(model)) is None:
        raise InputError(
            f"Only a model of curves and pairs has pairs. Fit it with {option('interactions', 10)}, "
            f"and without {option('max_terms')}."
        )
    return block


def _curve(model: Model, column: str | int) -> Table:
    """The curve that a user means. It is zeros if the model has none."""
    block, encoder = _block(model), encoder_of(model)
    axis = _axis(encoder, column)
    zeros = np.zeros((len(axis), len(model.bias)))
    return block.curves.get(axis.key) or Table((axis,), zeros, zeros)


def _axis(encoder: TableEncoder, column: str | int) -> Axis:
    for place in (place for place, own in enumerate(encoder.columns) if own.kind == "date"):
        for axis in Axis.cycles_of(place):
            if axis.name(encoder) == column and column not in encoder.names:
                return axis
    return Axis.spanning(column_place(encoder, column, "in the model"), encoder)


def _slots(axis: Axis, encoder: TableEncoder, is_used: Any) -> tuple[np.ndarray, pd.Index]:
    """The slots to show, and their index. Other categories and gaps are left out where they score nothing."""
    column = encoder.columns[axis.column]
    slots = np.flatnonzero(is_used | (np.arange(len(axis)) < len(axis) - 1 - column.is_category))
    index = pd.Index(axis.labels(encoder)) if axis.levels else in_own_terms(column, axis.points)
    return slots, index[slots].rename(axis.name(encoder))
