"""A query as nested subqueries, each of which adds named columns to the one inside it."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import IntEnum, auto

from featlift.tables.sql.text import Sql, identifier

_SOURCE = "source"
_LONGEST_NAME = 24


class Layer(IntEnum):
    """From the inside out. An expression may name what the layers before its own define."""

    CELLS = auto()
    INPUTS = auto()
    FEATURES = auto()
    SCORES = auto()
    TOP = auto()
    POWERS = auto()
    TOTAL = auto()


class Layers:
    def __init__(self) -> None:
        self._definitions: dict[Layer, dict[tuple[Sql, ...], Sql]] = defaultdict(dict)
        self._names: set[Sql] = set()

    def cell(self, column: str) -> Sql:
        """A column of the table. Unqualified, SQLite would take a name that it lacks for text."""
        return f"{identifier(_SOURCE)}.{identifier(column)}"

    def define(self, layer: Layer, hint: str, *addends: Sql) -> Sql:
        """A name like the hint for an expression, or for the sum of several. It is computed once."""
        known = self._definitions[layer]
        if addends not in known:
            known[addends] = self.new_name(hint)
        return known[addends]

    def define_as(self, layer: Layer, name: Sql, expression: Sql) -> None:
        self._definitions[layer][expression,] = name

    def new_name(self, hint: str) -> Sql:
        """Plain, and unlike all others even where case does not count."""
        stem = re.sub(r"[^a-z0-9]+", "_", hint.lower()).strip("_")[:_LONGEST_NAME]
        stem = stem if stem[:1].isalpha() else f"column_{stem}"
        name, count = identifier(stem), 1
        while name in self._names:
            count += 1
            name = identifier(f"{stem}_{count}")
        self._names.add(name)
        return name

    def query(
        self,
        outputs: dict[str, Sql],
        table: Sequence[str],
        translate: Callable[[Sql], str],
        subquery_end: str,
    ) -> str:
        """The whole, with a line for each column and addend, so that it can be reviewed rule by rule."""

        def select(columns: list[tuple[tuple[Sql, ...], Sql]], carries: bool, source: str) -> str:
            sums = [("\n    + ".join(map(translate, addends)), translate(name)) for addends, name in columns]
            listed = ",\n  ".join(["*"] * carries + [f"{value} AS {name}" for value, name in sums])
            return f"SELECT\n  {listed}\nFROM {source}"

        *path, alias = (translate(identifier(name)) for name in (*table, _SOURCE))
        source = f"{'.'.join(path)} {alias}"
        for depth, (layer, known) in enumerate(sorted(self._definitions.items())):
            inner, alias = select(list(known.items()), depth > 0, source), identifier(layer.name.lower())
            source = f"({inner}{subquery_end}) {translate(alias)}"
        return select([((value,), identifier(name)) for name, value in outputs.items()], False, source)
