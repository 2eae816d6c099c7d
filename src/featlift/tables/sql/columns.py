"""What a block builds its SQL from: a table's columns as `TableEncoder` reads them, each by its place."""

from collections.abc import Iterable, Sequence

import numpy as np

from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.sql.categories import Categories
from featlift.tables.sql.engines import Engine
from featlift.tables.sql.layers import Layer, Layers
from featlift.tables.sql.text import Sql, any_of, case, number

# For each output, the expressions whose sum is a block's score. None of them may be NULL.
Addends = list[list[Sql]]


class SqlColumns:
    """Only the columns that are asked for are read."""

    def __init__(self, encoder: TableEncoder, layers: Layers, engine: Engine) -> None:
        self.encoder, self._layers, self._engine = encoder, layers, engine
        self._categories: dict[int, Categories] = {}

    def value(self, place: int) -> Sql:
        """A column that holds no categories, as its encoded number. A gap is NULL."""
        column, engine = self.encoder.columns[place], self._engine
        if column.kind == "date":
            days = engine.days_since_1970(self._instant(place))
            return self._layers.define(Layer.INPUTS, f"days {column.name}", days)
        cell = self._layers.cell(column.name)
        others = {"boolean": engine.truth(cell), "duration": engine.duration(cell)}
        return self._layers.define(
            Layer.CELLS, column.name, others.get(column.kind) or engine.number(cell, column)
        )

    def calendar(self, place: int, part: str) -> Sql:
        """A date's "hour", "weekday" or "month", counted from 0 at midnight, Monday or January."""
        instant = self._instant(place)
        hours = f"FLOOR({self._engine.days_since_1970(instant)} * 24 + 1e-6)"
        days = f"(FLOOR({hours} / 24) + 3)"
        parts = {
            "hour": f"{hours} - 24 * FLOOR({hours} / 24)",
            "weekday": f"{days} - 7 * FLOOR({days} / 7)",
            "month": f"{self._engine.month(instant)} - 1",
        }
        return self._layers.define(Layer.INPUTS, f"{part} {self.encoder.names[place]}", parts[part])

    def is_missing(self, place: int) -> Sql:
        is_category = self.encoder.columns[place].is_category
        return self.is_among(place, [np.nan]) if is_category else f"{self.value(place)} IS NULL"

    def is_among(self, place: int, codes: Iterable[float]) -> Sql:
        """Whether a category has one of these codes, where NaN is a gap's. It is never NULL."""
        categories = self._categories_of(place)
        return any_of([f"{categories.name} = {categories.label(code)}" for code in codes])

    def lookup(self, place: int, results: Iterable[tuple[float, Sql]], otherwise: Sql = "0") -> Sql:
        """The result that is paired with a category's code."""
        categories = self._categories_of(place)
        return case(
            [(categories.label(code), result) for code, result in results], otherwise, categories.name
        )

    def ramp(self, value: Sql, start: float, end: float, at_gap: float) -> Sql:
        """0 up to `start`, 1 from `end` on, and straight between them. It falls if `end` is the lower."""
        if start < end:
            ends, way = (">=", ">"), f"{value} - {number(start)}"
        else:
            ends, way = ("<=", "<"), f"{number(start)} - {value}"
        branches = [(f"{value} IS NULL", number(at_gap))] * bool(at_gap)
        branches.append((f"{value} {ends[0]} {number(end)}", "1"))
        branches.append((f"{value} {ends[1]} {number(start)}", f"({way}) / {number(abs(end - start))}"))
        return case(branches, "0")

    def shared(self, expression: Sql) -> Sql:
        """A name for an expression of the columns that several addends use."""
        return self._layers.define(Layer.FEATURES, "feature", expression)

    def weighted(self, features: Sequence[Sql], weights: np.ndarray) -> Addends:
        """Features times their (features, outputs) weights."""
        features = features if weights.shape[1] == 1 else list(map(self.shared, features))
        return [
            [f"{number(weight)} * {feature}" for weight, feature in zip(own, features, strict=True) if weight]
            for own in weights.T
        ]

    def finish(self) -> None:
        """Define the categories, now that it is known which ones matter."""
        for categories in self._categories.values():
            categories.define(self._engine)

    def _instant(self, place: int) -> Sql:
        column = self.encoder.columns[place]
        instant = self._engine.instant(self._layers.cell(column.name), column)
        return self._layers.define(Layer.CELLS, column.name, instant)

    def _categories_of(self, place: int) -> Categories:
        if place not in self._categories:
            self._categories[place] = Categories(self.encoder.columns[place], self._layers)
        return self._categories[place]
