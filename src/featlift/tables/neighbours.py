"""The known rows that are nearest to one, in the columns that move its score."""

from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import require
from featlift.model.model import Model
from featlift.tables.block import background_of, encoder_of
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.schema.frames import as_table, rows_of

_SHORTLIST = 200


def similar_rows(model: Model, row: Any, table: Any, count: int) -> pd.DataFrame:
    encoder, table = encoder_of(model), as_table(table)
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
