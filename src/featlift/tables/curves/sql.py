"""A curve or a pair in SQL: a CASE over its stretches, with the table's own numbers in it."""

from collections.abc import Callable

import numpy as np

from featlift.tables.curves.axis import Axes, Axis
from featlift.tables.sql.columns import SqlColumns
from featlift.tables.sql.text import Sql, case, number


def table_sql(table: Axes, values: np.ndarray, columns: SqlColumns) -> Sql:
    """The score of one output. At each slot of the first axis lies a table on the other, if there is one."""
    if not table or not values.any():
        return number(values.flat[0])

    def inner(own: np.ndarray) -> Sql:
        return table_sql(table[1:], np.asarray(own), columns)

    return (_by_level if table[0].levels else _by_stretch)(table[0], values, inner, columns)


def _by_level(axis: Axis, values: np.ndarray, inner: Callable[[np.ndarray], Sql], columns: SqlColumns) -> Sql:
    *results, at_gap = map(inner, values)
    if axis.part:
        keys = map(number, range(axis.levels))
        return case(zip(keys, results, strict=True), at_gap, of=columns.calendar(axis.column, axis.part))
    return columns.lookup(axis.column, [*enumerate(results[:-1]), (np.nan, at_gap)], results[-1])


def _by_stretch(
    axis: Axis, values: np.ndarray, inner: Callable[[np.ndarray], Sql], columns: SqlColumns
) -> Sql:
    value, knots = columns.value(axis.column), axis.knots
    branches = [(f"{value} IS NULL", inner(values[-1]))]
    if not axis.goes_on[0]:
        branches.append((f"{value} <= {number(knots[0])}", inner(values[0])))
    for slot in range(len(knots) - 1):
        slopes = (values[slot + 1] - values[slot]) / (knots[slot + 1] - knots[slot])
        line = f"{inner(values[slot])} + {inner(slopes)} * ({value} - {number(knots[slot])})"
        branches.append((f"{value} < {number(knots[slot + 1])}", line))
    if axis.goes_on[1]:
        return case(branches[:-1], branches[-1][1])
    return case(branches, inner(values[-2]))
