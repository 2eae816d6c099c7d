"""Columns that tell rows or people apart. A model learns nothing from them that holds for anyone new, and
would carry their values into its file and its report.

No test of the values alone parts patients from postcodes. So the fewer rows a value has, the less other
evidence is needed: of the column's name, or of how its values are spelled and repeated.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featlift.tables.schema.columns import Column
from featlift.tables.schema.names import names_a_category, names_an_identifier, names_people

MIN_CATEGORY_ROWS = 3
FEWEST_PEOPLE = 10  # Fewer values than this are kinds, sites or years.
# The most rows to a value in a column that identifies people: with no other sign, with one, and by its name.
_ROWS_UNAIDED, _ROWS_WITH_SIGN, ROWS_OF_A_PERSON = 4, 9, 50
_FEWEST_VALUES, _FEWEST_NAMED_VALUES = 20, 4
_PERSONAL = re.compile(r"\S+@\S+\.\w+|[^\W\d_a-z][^\W\d_]+(,? [^\W\d_a-z][^\W\d_]*\.?){1,2}")
_SENTENCE = re.compile(r"(\S+\s+){4}.*", re.DOTALL)
_PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d|[- ]?[QW]\d\d?)|[A-Z][a-z]{2}[- ](19|20)?\d\d")  # 2024-03


@dataclass
class Identifiers:
    """Places of columns whose values hardly repeat (`of_rows`), and of those with a few rows each.

    Among the latter, `of_people`, the first is the best to group the rows by.
    """

    of_rows: list[int] = field(default_factory=list)
    of_people: list[int] = field(default_factory=list)

    @property
    def places(self) -> list[int]:
        return self.of_rows + self.of_people


def find_identifiers(columns: Sequence[Column], inputs: np.ndarray, share: float = 1.0) -> Identifiers:
    """`inputs` are encoded rows with no category pooled yet: that `share` of the table's rows."""
    found, n_values = Identifiers(), {}
    first_rows = inputs[:_FEWEST_VALUES]
    for place in np.flatnonzero(~(first_rows > np.floor(first_rows)).any(axis=0)).tolist():
        column = columns[place]
        if not (column.is_category or (column.kind == "number" and names_an_identifier(column.name))):
            continue
        counts = _counts(column, inputs[:, place])
        n_values[place] = len(counts)
        # In a sample of a large table, even people with several rows hardly repeat.
        if _identifies_rows(column, counts) and (share == 1 or not names_people(column.name)):
            found.of_rows.append(place)
        elif _identifies_people(columns, inputs, place, counts, share):
            (found.of_rows if _mostly(_SENTENCE, column) else found.of_people).append(place)
    if len(found.places) == len(columns):  # A table of nothing else must be about these values.
        found.of_people = [place for place in found.of_people if names_people(columns[place].name)]
    found.of_people.sort(key=lambda place: (not names_people(columns[place].name), n_values[place]))
    return found


def groups_by(values: np.ndarray) -> np.ndarray:
    """The groups that an identifier marks. A row that has none is a group by itself."""
    codes = pd.factorize(values)[0]
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)


def shared_by_few(values: np.ndarray, groups: np.ndarray, n_categories: int) -> np.ndarray:
    """Which categories have few rows, from fewer than three groups: to name one could name a person."""
    is_known = values < n_categories
    codes, groups = values[is_known].astype(np.int64), groups[is_known]
    n_groups = np.bincount(pd.unique(groups * n_categories + codes) % n_categories, minlength=n_categories)
    return (n_groups < MIN_CATEGORY_ROWS) & (np.bincount(codes, minlength=n_categories) <= ROWS_OF_A_PERSON)


def _counts(column: Column, values: np.ndarray) -> np.ndarray:
    """The rows of each value, fewest first. Fractions identify nothing, so they have no values."""
    is_named = names_an_identifier(column.name)
    if column.is_category and len(column.categories) < (_FEWEST_NAMED_VALUES if is_named else _FEWEST_VALUES):
        return np.empty(0, np.intp)
    values = values[~np.isnan(values)]
    if not column.is_category and (values != np.floor(values)).any():
        return np.empty(0, np.intp)
    counts = np.bincount(values.astype(np.intp) if column.is_category else pd.factorize(values)[0])
    return np.sort(counts[counts > 0])


def _identifies_rows(column: Column, counts: np.ndarray) -> bool:
    if len(counts) < _FEWEST_NAMED_VALUES:
        return False
    if column.name.startswith("Unnamed: ") and not column.is_category:  # An index, which may start again.
        return len(counts) >= counts[-1]
    is_hopeless = column.is_category and counts[-1] < MIN_CATEGORY_ROWS and names_a_category(column.name)
    return is_hopeless or bool(len(counts) >= 0.95 * counts.sum())


def _identifies_people(
    columns: Sequence[Column], inputs: np.ndarray, place: int, counts: np.ndarray, share: float
) -> bool:
    column = columns[place]
    if len(counts) < _FEWEST_NAMED_VALUES or names_a_category(column.name) or _mostly(_PERIOD, column):
        return False
    # Of the value of the middle row, and of a row near the top. A sample shows only its share of the others.
    sampled = counts[np.searchsorted(counts.cumsum(), np.array([0.5, 0.9]) * counts.sum())]
    usual, most = 1 + (sampled - 1) / share
    if names_people(column.name):
        return usual <= (ROWS_OF_A_PERSON if len(counts) >= FEWEST_PEOPLE else _ROWS_WITH_SIGN)
    if usual > _ROWS_WITH_SIGN or most > 3 * _ROWS_WITH_SIGN or len(counts) < _FEWEST_VALUES:
        return False
    if usual <= _ROWS_UNAIDED or names_an_identifier(column.name):
        return True
    are_planned_visits = bool(counts.var() < counts.mean() / 4)
    return are_planned_visits or _mostly(_PERSONAL, column) or _has_own_measure(columns, inputs, place)


def _mostly(pattern: re.Pattern[str], column: Column) -> bool:
    values = column.categories[:: 1 + len(column.categories) // 100]
    return sum(bool(pattern.fullmatch(value)) for value in values) > len(values) / 2


def _has_own_measure(columns: Sequence[Column], inputs: np.ndarray, place: int) -> bool:
    """Whether a quantity such as age follows from the value, and is more than another code for it."""
    rows = inputs[inputs[:, place] < 200]
    _, firsts, codes = np.unique(rows[:, place], return_index=True, return_inverse=True)
    for other in np.flatnonzero((rows == rows[firsts[codes]]).mean(axis=0) > 0.95).tolist():
        values = np.unique(rows[:, other])
        is_code = len(values) == len(firsts) and columns[other].kind == "number" and not (values % 1).any()
        if not columns[other].is_category and len(values) >= 10 and not is_code:
            return True
    return False
