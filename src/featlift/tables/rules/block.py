"""A few rules, each a product of conditions."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, repeat
from operator import attrgetter

import numpy as np

from featlift.errors import require
from featlift.model.block import Attributions, Term, weight_sizes
from featlift.tables.block import TableBlock, background_of, product_shares, quadrature
from featlift.tables.rules.conditions import Conditions, Products
from featlift.tables.rules.sql import rule_sql
from featlift.tables.rules.words import rule_notes, rule_words
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.sql.columns import Addends, SqlColumns

_column_of = attrgetter("column")


@dataclass(frozen=True, eq=False)
class RuleBlock(TableBlock):
    """`spreads` are the rules' standard deviations on the training rows, and `rows` say on how many each is
    not zero. Models of format 1 did not count those. If the outcome has `events`, so many of the rows are.
    """

    rules: tuple[Conditions, ...]
    spreads: np.ndarray
    rows: tuple[int, ...] = ()
    events: tuple[int, ...] = ()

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
        slots = max(1, *map(len, grouped))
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
        return [rule_words(rule, encoder) for rule in self.rules]

    def terms(self, encoder: TableEncoder) -> list[Term]:
        importances = (self.spreads * weight_sizes(self.weights)).tolist()
        names, families = self.feature_names(encoder), map(_family, self.rules)
        counts = (own or repeat(None) for own in (self.rows, self.events))
        return list(map(Term, names, families, importances, self.weights, *counts, strict=False))

    def notes(self, encoder: TableEncoder) -> list[str]:
        return rule_notes(self.rules, encoder)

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
        """A curve over the years cannot show a cycle of days, so the parts of a date are averaged too."""
        varied = [[own for own in rule if own.column == column and not own.part] for rule in self.rules]
        fixed = tuple(
            tuple(c for c in rule if c not in own) for rule, own in zip(self.rules, varied, strict=True)
        )
        means = replace(self, rules=fixed)._factor_values(background_of(encoder)).mean(axis=2).prod(axis=0)
        inputs = np.broadcast_to(values[:, None], (len(values), encoder.n_inputs))
        return (Products(varied).values(inputs) * means) @ self.weights

    def sql(self, columns: SqlColumns) -> Addends:
        return columns.weighted([rule_sql(rule, columns) for rule in self.rules], self.weights)

    def check(self, encoder: TableEncoder) -> None:
        is_valid = (
            self.rules
            and all(self.rules)
            and self.spreads.shape == self.weights.shape[:1] == (len(self.rules),)
        )
        are_counted = {len(self.rows), len(self.events)} <= {0, len(self.rules)}
        require(is_valid and are_counted, "its rules do not match their weights")
        for rule in self.rules:
            for condition in rule:
                condition.check(encoder)


def _family(rule: Conditions) -> str:
    if len(set(map(_column_of, rule))) > 1:
        return "boxes"
    return (
        "windows"
        if any(condition.uses_fill and condition.kind != "line" for condition in rule)
        else "columns"
    )
