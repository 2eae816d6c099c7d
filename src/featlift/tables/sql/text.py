"""Pieces of SQL as text, in the standard's own syntax. SQLGlot later turns the whole query into a dialect.

Users' text enters a query only through `literal` and `identifier`.
"""

from collections.abc import Iterable, Sequence

from featlift.errors import import_extra
from featlift.parallel import slices

type Sql = str

# Engines limit the depth of an expression, and the number of a function's arguments.
_LONGEST_CHAIN = 120
_LONGEST_DECIMAL = 10


def literal(text: str) -> Sql:
    return import_extra("sqlglot", "sql").exp.Literal.string(text).sql()


def identifier(name: str) -> Sql:
    return import_extra("sqlglot", "sql").exp.to_identifier(name, quoted=True).sql()


def number(value: float) -> Sql:
    """All its digits. With no exponent a long one would be a decimal, whose products overflow."""
    text = repr(float(value) + 0.0).removesuffix(".0")
    return text if len(text) <= _LONGEST_DECIMAL or "e" in text else f"{text}e0"


def case(branches: Iterable[tuple[Sql, Sql]], otherwise: Sql = "NULL", of: Sql = "") -> Sql:
    """The result of the first branch whose test holds, or whose value is that `of` an expression."""
    whens = " ".join(f"WHEN {test} THEN {result}" for test, result in branches)
    rest = "" if otherwise == "NULL" else f" ELSE {otherwise}"
    return f"CASE {of} {whens}{rest} END" if whens else otherwise


def indicator(test: Sql) -> Sql:
    return case([(test, "1")], "0")


def any_of(tests: Sequence[Sql]) -> Sql:
    """Not `IN`, which DuckDB turns into a join that may shuffle the rows."""
    return tests[0] if len(tests) == 1 else _chained(tests, " OR ")


def short_sum(addends: Sequence[Sql]) -> Sequence[Sql]:
    """Few enough addends for one expression, with the same sum."""
    return _grouped(addends, " + ")


def greatest(values: Sequence[Sql]) -> Sql:
    return _chained(values, ", ", "GREATEST")


def _chained(parts: Sequence[Sql], joint: str, function: str = "") -> Sql:
    return f"{function}({joint.join(_grouped(parts, joint, function))})"


def _grouped(parts: Sequence[Sql], joint: str, function: str = "") -> Sequence[Sql]:
    if len(parts) <= _LONGEST_CHAIN:
        return parts
    groups = [_chained(parts[some], joint, function) for some in slices(len(parts), _LONGEST_CHAIN)]
    return _grouped(groups, joint, function)
