"""A few rules, each a product of conditions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter

import numpy as np

from featlift.errors import require
from featlift.model.block import Attributions, Term, weight_sizes
from featlift.tables.block import TableBlock, background_of, product_shares, quadrature
from featlift.tables.rules.conditions import Condition, Products, exact
from featlift.tables.rules.sql import rule_sql
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.sql.columns import Addends, SqlColumns

_column_of = attrgetter("column")


@dataclass(frozen=True, eq=False)
class RuleBlock(TableBlock):
    """`spreads` are the rules' standard deviations on the training rows."""

    rules: tuple[tuple[Condition, ...], ...]
    spreads: np.ndarray

    @cached_property
    def _products(self) -> Products:
        return Products(self.rules)

    @cached_property
    def _factors(self) -> tuple[Products, np.ndarray]:
        """Each rule's conditions by column, padded with empty factors; and their (slots, rules) columns."""
        grouped = [
            {column: list(own) for column, own in groupby(sorted(rule, key=_column_of), _column_of)}
            for rule in self.rules
        ]
        slots = max(map(len, grouped))
        padded = [[*rule.items(), *[(0, [])] * (slots - len(rule))] for rule in grouped]
        factors = [rule[slot] for slot in range(slots) for rule in padded]
        return Products([own for _, own in factors]), np.reshape(
            [column for column, _ in factors], (slots, -1)
        )

    def _factor_values(self, inputs: np.ndarray) -> np.ndarray:
        """(slots, rules, rows)."""
        products, columns = self._factors
        return products.values(inputs).T.reshape(*columns.shape, len(inputs))

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return self._products.values(inputs)

    def feature_names(self, encoder: TableEncoder) -> list[str]:
        return [" and ".join(c.words(encoder.columns[c.column]) for c in rule) for rule in self.rules]

    def terms(self, encoder: TableEncoder) -> list[Term]:
        rows = zip(
            self.rules,
            self.feature_names(encoder),
            self.spreads * weight_sizes(self.weights),
            self.weights,
            strict=True,
        )
        return [
            Term(name, _family(rule), float(importance), weights) for rule, name, importance, weights in rows
        ]

    def notes(self, encoder: TableEncoder) -> list[str]:
        conditions = sorted((condition for rule in self.rules for condition in rule), key=_column_of)
        notes = ['A condition is 1 if it holds and 0 if not, and "and" multiplies.']
        if any(condition.kind == "ramp" for condition in conditions):
            notes.append(
                '"Rising" or "falling from a to b" goes evenly from 0 at a to 1 at b, and is level beyond.'
            )
        fills = {encoder.columns[c.column]: c.fill for c in conditions if c.uses_fill}
        listed = ", ".join(f"{column.name} = {exact(column, fill)}" for column, fill in fills.items())
        return [*notes, f"A missing value counts as: {listed}."] if fills else notes

    def attributions(self, inputs: np.ndarray, encoder: TableEncoder) -> Attributions:
        own, means = self._factor_values(inputs), self._factor_values(background_of(encoder)).mean(axis=2)
        slots = len(means)
        shares = product_shares(
            own.reshape(slots, -1), means.repeat(len(inputs), axis=1), quadrature(slots)
        ).reshape(own.shape)
        values, columns = np.zeros((*inputs.shape, self.weights.shape[1])), self._factors[1]
        for column in np.unique(columns):
            slot, rule = np.nonzero(columns == column)
            values[:, column] = shares[slot, rule].T @ self.weights[rule]
        return Attributions(values, means.prod(axis=0) @ self.weights)

    def effect(self, column: int, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        means = self._factor_values(background_of(encoder)).mean(axis=2, keepdims=True)
        own = self._factor_values(np.broadcast_to(values[:, None], (len(values), encoder.n_inputs)))
        return np.where(self._factors[1][:, :, None] == column, own, means).prod(axis=0).T @ self.weights

    def sql(self, columns: SqlColumns) -> Addends:
        return columns.weighted([rule_sql(rule, columns) for rule in self.rules], self.weights)

    def check(self, encoder: TableEncoder) -> None:
        is_valid = (
            self.rules
            and all(self.rules)
            and self.spreads.shape == self.weights.shape[:1] == (len(self.rules),)
        )
        require(is_valid, "its rules do not match their weights")
        for rule in self.rules:
            for condition in rule:
                condition.check(encoder.n_inputs)


def _family(rule: tuple[Condition, ...]) -> str:
    if len(set(map(_column_of, rule))) > 1:
        return "boxes"
    return "windows" if any(condition.uses_fill for condition in rule) else "columns"
