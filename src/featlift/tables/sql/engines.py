"""How a database turns its cells into the numbers that `Column.encode` gives. Only this differs by engine."""

from featlift.tables.schema.columns import Column
from featlift.tables.schema.spelling import DAY_FIRST, TRUTH
from featlift.tables.sql.text import Sql, case, literal, number

_SECONDS_PER_DAY = 86_400


def as_text(cell: Sql) -> Sql:
    return f"CAST({cell} AS TEXT)"


class Engine:
    """A database whose columns have their proper types. Its SQL is written in the dialect `written_in`."""

    written_in = "duckdb"
    subquery_end = ""

    def number(self, cell: Sql, column: Column) -> Sql:
        return f"CAST({cell} AS DOUBLE)"

    def number_if_any(self, text: Sql) -> Sql:
        is_number = f"REGEXP_MATCHES({text}, '^[+-]?[0-9]*[.]?[0-9]+(e[+-]?[0-9]+)?$')"
        return case([(is_number, f"CAST({text} AS DOUBLE)")])

    def truth(self, cell: Sql) -> Sql:
        spellings = [(literal(spelling), number(value)) for spelling, value in TRUTH.items()]
        return case(spellings, of=f"LOWER(TRIM({as_text(cell)}))")

    def instant(self, cell: Sql, column: Column) -> Sql:
        """A date and time with no zone: as it stands, or in UTC if it had one."""
        if column.has_zone:
            return f"CAST({cell} AS TIMESTAMPTZ) AT TIME ZONE 'UTC'"
        return f"CAST({cell} AS TIMESTAMP)"

    def days_since_1970(self, instant: Sql) -> Sql:
        seconds = f"DATE_DIFF('SECOND', CAST('1970-01-01' AS TIMESTAMP), {instant})"
        return f"CAST({seconds} AS DOUBLE) / {_SECONDS_PER_DAY}"

    def month(self, instant: Sql) -> Sql:
        return f"EXTRACT(MONTH FROM {instant})"

    def duration(self, cell: Sql) -> Sql:
        """In days."""
        return f"CAST(EXTRACT(EPOCH FROM {cell}) AS DOUBLE) / {_SECONDS_PER_DAY}"


class DuckDB(Engine):
    """It is often pointed at a CSV, so it also reads text. Text with no digit is a gap."""

    def number(self, cell: Sql, column: Column) -> Sql:
        typed = f"NULLIF(CAST({cell} AS DOUBLE), CAST('NaN' AS DOUBLE))"
        return self._by_type(cell, typed, f"CAST({_bare_number(as_text(cell), column)} AS DOUBLE)")

    def instant(self, cell: Sql, column: Column) -> Sql:
        from_text = super().instant(_year_first(as_text(cell), column), column)
        return self._by_type(cell, super().instant(cell, column), from_text)

    def days_since_1970(self, instant: Sql) -> Sql:
        return f"EPOCH({instant}) / {_SECONDS_PER_DAY}"

    def duration(self, cell: Sql) -> Sql:
        return case([(_has_digit(cell), super().duration(f"CAST({as_text(cell)} AS INTERVAL)"))])

    def _by_type(self, cell: Sql, typed: Sql, from_text: Sql) -> Sql:
        return case([(f"TYPEOF({cell}) <> 'VARCHAR'", typed), (_has_digit(cell), from_text)])


class SQLite(Engine):
    """Any cell may be text, and dates always are. Left alone, it would read what it cannot as 0 or a gap."""

    written_in = "sqlite"
    # Else it pastes a subquery's expressions into every place that names them.
    subquery_end = " LIMIT -1 OFFSET 0"

    def number(self, cell: Sql, column: Column) -> Sql:
        from_text = self._or_error(self.number_if_any(_bare_number(cell, column)), cell, "a number")
        return case([(f"TYPEOF({cell}) <> 'text'", f"CAST({cell} AS REAL)")], from_text)

    def number_if_any(self, text: Sql) -> Sql:
        return case([(f"CAST({text} AS REAL) = {text}", f"CAST({text} AS REAL)")])

    def instant(self, cell: Sql, column: Column) -> Sql:
        text = _year_first(as_text(cell), column)
        instant = case([(f"{text} LIKE '____-__-__%'", f"STRFTIME('%Y-%m-%d %H:%M:%f', {text})")])
        return self._or_error(instant, cell, "a date such as 2024-12-31")

    def days_since_1970(self, instant: Sql) -> Sql:
        fraction = f"CAST(SUBSTR({instant}, 20) AS REAL)"
        return f"(STRFTIME('%s', SUBSTR({instant}, 1, 19)) + {fraction}) / {_SECONDS_PER_DAY}"

    def month(self, instant: Sql) -> Sql:
        return f"CAST(SUBSTR({instant}, 6, 2) AS INTEGER)"

    def duration(self, cell: Sql) -> Sql:
        after_hours = f"STRFTIME('%s', '1970-01-01 00' || SUBSTR({cell}, INSTR({cell}, ':')))"
        seconds = case(
            [(f"{cell} GLOB '*:*' AND NOT {cell} GLOB '*[^0-9:.]*'", f"3600.0 * {cell} + {after_hours}")]
        )
        return f"{self._or_error(seconds, cell, 'hours and minutes such as 9:30')} / {_SECONDS_PER_DAY}"

    def _or_error(self, value: Sql, cell: Sql, wanted: str) -> Sql:
        """A query can raise no error of its own, but that of a bad JSON path quotes the path."""
        error = f"JSON_TYPE('0', 'not {wanted}: ' || {cell})"
        return case([(_has_digit(cell), f"COALESCE({value}, {error})")])


def engine_for(dialect: str) -> Engine:
    return {"duckdb": DuckDB, "sqlite": SQLite}.get(dialect, Engine)()


def _has_digit(cell: Sql) -> Sql:
    return f"{as_text(cell)} GLOB '*[0-9]*'"


def _bare_number(text: Sql, column: Column) -> Sql:
    """Without a laboratory's < or >, the unit, or marks between thousands."""
    marks = [(".", ""), (",", ".")] if column.notation == "," else [(",", "")]
    for old, new in [(column.unit, "")] * bool(column.unit) + marks:
        text = f"REPLACE({text}, {literal(old)}, {literal(new)})"
    return f"TRIM({text}, '<>= ')"


def _year_first(text: Sql, column: Column) -> Sql:
    """A date such as 31/12/2024 in the order of ISO 8601, if training showed which comes first."""
    if not column.notation:
        return text
    day, month = (1, 4) if column.notation == DAY_FIRST else (4, 1)
    parts = (
        f"SUBSTR({text}, 7, 4)",
        "'-'",
        f"SUBSTR({text}, {month}, 2)",
        "'-'",
        f"SUBSTR({text}, {day}, 2)",
    )
    is_year_last = f"{text} GLOB '??[-/.]??[-/.]????*'"
    return case([(is_year_last, " || ".join([*parts, f"SUBSTR({text}, 11)"]))], text)
