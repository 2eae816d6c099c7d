"""Fitted curves and pairs: tables of values, between which a row's score is interpolated."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np

from featlift.errors import require
from featlift.model.block import Attributions, Term
from featlift.tables.block import Cycles, TableBlock
from featlift.tables.curves.axis import Axes, Axis
from featlift.tables.curves.layout import Layout
from featlift.tables.curves.sql import table_sql
from featlift.tables.curves.table import Table
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.sql.columns import Addends, SqlColumns


@dataclass(frozen=True, eq=False)
class CurveBlock(TableBlock):
    """`Table`s laid end to end. A feature is a row's share in one cell, and its weight is that cell."""

    axes: tuple[Axes, ...]
    errors: np.ndarray
    spreads: np.ndarray

    @classmethod
    def of(cls, tables: list[Table]) -> CurveBlock:
        values, errors = np.vstack([own.values for own in tables]), np.vstack([own.errors for own in tables])
        return cls(
            values, tuple(own.axes for own in tables), errors, np.array([own.spread for own in tables])
        )

    @cached_property
    def _layout(self) -> Layout:
        return Layout.of(self.axes)

    @cached_property
    def tables(self) -> list[Table]:
        values, errors = (np.split(cells, self._layout.starts[1:-1]) for cells in (self.weights, self.errors))
        return list(map(Table, self.axes, values, errors, self.spreads.tolist(), strict=True))

    @cached_property
    def leading(self) -> list[Table]:
        """The tables that are not flat, the most important first."""
        return sorted((table for table in self.tables if table.values.any()), key=lambda table: -table.spread)

    @cached_property
    def curves(self) -> dict[tuple[int, str], Table]:
        """By their column and part. A column that never varied has none."""
        return {own.axes[0].key: own for own in self.tables if not own.is_pair}

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return self._layout.shares(inputs).toarray()

    def add_scores(self, inputs: np.ndarray, scores: np.ndarray) -> None:
        self._layout.add_scores(inputs, self.weights, scores)

    def scaled(self, factor: float) -> Self:
        size = abs(factor)
        return replace(super().scaled(factor), errors=self.errors * size, spreads=self.spreads * size)

    def feature_names(self, encoder: TableEncoder) -> list[str]:
        cells = (product(*(_slot_names(axis, encoder) for axis in axes)) for axes in self.axes)
        return [" and ".join(names) for table in cells for names in table]

    def terms(self, encoder: TableEncoder) -> list[Term]:
        kinds = ["pair" if table.is_pair else "curve" for table in self.leading]
        return [
            Term(f"{kind} of {' and '.join(table.names(encoder))}", f"{kind}s", table.spread)
            for kind, table in zip(kinds, self.leading, strict=True)
        ]

    def attributions(self, inputs: np.ndarray, encoder: TableEncoder) -> Attributions:
        """A column gets its curve, and half of each pair that it is in."""
        values = np.zeros((*inputs.shape, self.weights.shape[1]))
        for table in self.leading:
            share = table.scores(inputs) / len(table.axes)
            for axis in table.axes:
                values[:, axis.column] += share
        return Attributions(values, np.zeros(self.weights.shape[1]))

    def effect(self, column: int, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        curve = self.curves.get((column, ""))
        return curve.along(values) if curve else np.zeros((len(values), self.weights.shape[1]))

    def cycles(self) -> Cycles:
        return {key: curve.values[:-1] for key, curve in self.curves.items() if key[1]}

    def sql(self, columns: SqlColumns) -> Addends:
        outputs = range(self.weights.shape[1])
        return [[table_sql(own.axes, own.grid[..., k], columns) for own in self.leading] for k in outputs]

    def check(self, encoder: TableEncoder) -> None:
        message = "its curves do not match its columns"
        require(self.axes and all(len(axes) in (1, 2) for axes in self.axes), message)
        require(all(axis.is_valid(encoder) for axes in self.axes for axis in axes), message)
        require(self.spreads.shape == (len(self.axes),) and self.errors.shape == self.weights.shape, message)
        require(len(self.weights) == self._layout.starts[-1] and encoder.background is not None, message)


def _slot_names(axis: Axis, encoder: TableEncoder) -> list[str]:
    name, (*labels, gap) = axis.name(encoder), axis.labels(encoder)
    return [*(f"{name} {'is' if axis.levels else 'near'} {label}" for label in labels), f"{name} is {gap}"]
