"""A rule's value in SQL."""

from featlift.tables.rules.conditions import GAP_CODE, Condition, Conditions
from featlift.tables.sql.columns import SqlColumns
from featlift.tables.sql.text import Sql, any_of, greatest, indicator, number


def rule_sql(rule: Conditions, columns: SqlColumns) -> Sql:
    tests = [_test(condition, columns) for condition in rule if not condition.is_amount]
    amounts = [_amount(condition, columns) for condition in rule if condition.is_amount]
    return " * ".join([indicator(" AND ".join(tests))] * bool(tests) + amounts)


def _test(condition: Condition, columns: SqlColumns) -> Sql:
    place, part = condition.column, condition.part
    if condition.kind == "above":
        value = columns.calendar(place, part) if part else columns.value(place)
        test = f"{value} {'<=' if condition.is_negated else '>'} {number(condition.values[0])}"
        return any_of([test, f"{value} IS NULL"]) if condition.at_gap else test
    if condition.kind == "missing":
        test = columns.is_missing(place)
    elif part:
        value = f"COALESCE({columns.calendar(place, part)}, {GAP_CODE})"
        test = any_of([f"{value} = {number(code)}" for code in condition.values])
    else:
        test = columns.is_among(place, condition.codes)
    return f"NOT {test}" if condition.is_negated else test


def _amount(condition: Condition, columns: SqlColumns) -> Sql:
    value = columns.value(condition.column)
    if condition.kind == "ramp":
        start, end = sorted(condition.values, reverse=condition.is_negated)
        return columns.ramp(value, start, end, condition.at_gap)
    filled = f"COALESCE({value}, {number(condition.fill)})"
    if condition.kind == "line":
        return filled
    bound = number(condition.values[0])
    return greatest([f"{bound} - {filled}" if condition.is_negated else f"{filled} - {bound}", "0"])
