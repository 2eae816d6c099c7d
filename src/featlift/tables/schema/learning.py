"""The first step of every table fit: decide the columns, encode the rows, and keep people's names out."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featlift.errors import listed, option, warn
from featlift.tables.schema.columns import Column
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.schema.frames import Table, declared_columns
from featlift.tables.schema.identifiers import (
    FEWEST_PEOPLE,
    Identifiers,
    find_identifiers,
    groups_by,
    shared_by_few,
)


class Learned(NamedTuple):
    """`groups` are those that were given, or else those that a column of identifiers marks, or None."""

    encoder: TableEncoder
    inputs: np.ndarray
    groups: Any


def learn_table(table: Table, groups: np.ndarray | None = None, share: float = 1.0) -> Learned:
    """`table` holds that `share` of all the training rows. Rare categories are not pooled yet."""
    encoder = TableEncoder.of(table)
    inputs, columns = encoder.encode(table), list(encoder.columns)
    if not declared_columns(table):  # A file's reader has done this already, and has heard the user.
        found = find_identifiers(columns, inputs, share)
        _warn_of(found, encoder.names, has_groups=groups is not None)
        if groups is None and found.of_people:
            groups = groups_by(inputs[:, found.of_people[0]])
        for place in found.places:
            columns[place] = Column(columns[place].name, "category", is_left_out=True)
            inputs[:, place] = np.nan
    if groups is not None and (codes := pd.factorize(groups)[0]).max() + 1 >= FEWEST_PEOPLE:
        for place, column in enumerate(columns):
            if column.categories:
                columns[place] = _without_personal_values(column, inputs[:, place], codes)
    return Learned(replace(encoder, columns=tuple(columns)), inputs, groups)


def identified_groups(table: Any) -> np.ndarray | None:
    """The groups that a fit would find by itself, for whoever splits the table before fitting."""
    is_mixed_array = isinstance(table, np.ndarray) and table.ndim == 2 and table.dtype.kind in "OU"
    if not (is_mixed_array or isinstance(table, pd.DataFrame)) or declared_columns(table):
        return None
    encoder = TableEncoder.of(table)
    inputs = encoder.encode(table)
    people = find_identifiers(encoder.columns, inputs).of_people
    return groups_by(inputs[:, people[0]]) if people else None


def _without_personal_values(column: Column, values: np.ndarray, groups: np.ndarray) -> Column:
    """`values` are recoded in place."""
    is_kept = ~shared_by_few(values, groups, len(column.categories))
    recoded = np.append(np.where(is_kept, is_kept.cumsum() - 1, is_kept.sum()), is_kept.sum())
    is_present = ~np.isnan(values)
    values[is_present] = recoded[values[is_present].astype(np.intp)]
    return replace(column, categories=tuple(np.array(column.categories, dtype=object)[is_kept]))


def _warn_of(found: Identifiers, names: list[str], has_groups: bool) -> None:
    if found.of_rows:
        warn(
            f"The model leaves out {listed([names[place] for place in found.of_rows])}: free text, or values "
            "that hardly repeat, yield no feature. Drop it, or turn it into numbers."
        )
    if people := [names[place] for place in found.of_people]:
        grouping = "" if has_groups else f" With no {option('groups')} given, {people[0]!r} marks the groups."
        warn(
            f"The model leaves out {listed(people)}, which seems to identify people, with a few rows each."
            f"{grouping} To use a real category, end its name in that word, as in '{people[0]} category'."
        )
