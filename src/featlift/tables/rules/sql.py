"""A rule's value in SQL."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from featlift.tables.rules.conditions import GAP_CODE, Condition
from featlift.tables.sql.columns import SqlColumns
from featlift.tables.sql.text import Sql, any_of, indicator, number


def rule_sql(rule: Sequence[Condition], columns: SqlColumns) -> Sql:
    tests = [_test(condition, columns) for condition in rule if condition.kind != "ramp"]
    amounts = [_amount(condition, columns) for condition in rule if condition.kind == "ramp"]
    return " * ".join([indicator(" AND ".join(tests))] * bool(tests) + amounts)


def _test(condition: Condition, columns: SqlColumns) -> Sql:
    place = condition.column
    if condition.kind == "above":
        sign = "<=" if condition.is_negated else ">"
        test = f"{columns.value(place)} {sign} {number(condition.values[0])}"
        return any_of([test, columns.is_missing(place)]) if condition.at_gap else test
    if condition.kind == "missing":
        test = columns.is_missing(place)
    else:
        test = columns.is_among(place, [np.nan if code == GAP_CODE else code for code in condition.values])
    return f"NOT {test}" if condition.is_negated else test


def _amount(condition: Condition, columns: SqlColumns) -> Sql:
    start, end = sorted(condition.values, reverse=condition.is_negated)
    return columns.ramp(columns.value(condition.column), start, end, condition.at_gap)
