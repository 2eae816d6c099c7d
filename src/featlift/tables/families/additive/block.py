"""Fitted columns and windows: the additive part of a table model."""

from dataclasses import dataclass, fields

import numpy as np

from featlift.errors import require
from featlift.jit import compiled
from featlift.model.block import Attributions, Term, weight_sizes
from featlift.tables.block import TableBlock
from featlift.tables.families.kernels.distances import add_products
from featlift.tables.families.space import GAP, NUMBER
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.sql.columns import Addends, SqlColumns
from featlift.tables.sql.text import Sql, indicator, number
from featlift.tables.wording import Wording

WINDOW, LINE = -3, -4


@dataclass(frozen=True, eq=False)
class AdditiveBlock(TableBlock):
    """Feature i reads column `columns[i]`, and had the standard deviation `spreads[i]` in training.

    By `codes[i]`, it is 1 for that category or for a `GAP`. Or it is how far the value has come from
    `lows[i]` to `highs[i]`, from 0 to 1, with `fills[i]` for a gap: a `NUMBER` spans its column, and a
    `WINDOW` a part of it. A `LINE` is the value itself. `fills` are also the features' means in training.
    """

    columns: np.ndarray
    codes: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    fills: np.ndarray
    spreads: np.ndarray

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return _features(inputs, self.columns, self.codes, self.lows, self.highs, self.fills)

    def part(self, is_kept: np.ndarray) -> AdditiveBlock:
        """Some of the features."""
        return AdditiveBlock(*(getattr(self, own.name)[is_kept] for own in fields(self)))

    def add_scores(self, inputs: np.ndarray, scores: np.ndarray) -> None:
        add_products(self.features(inputs), np.ascontiguousarray(self.weights.T), scores)

    def feature_names(self, encoder: TableEncoder) -> list[str]:
        names, wordings = [], {place: Wording.of(encoder, place) for place in set(self.columns.tolist())}
        for place, code, low, high in zip(self.columns, self.codes, self.lows, self.highs, strict=True):
            wording = wordings[place]
            if code == LINE:
                names.append(wording.name)
            elif code in (NUMBER, WINDOW):
                names.append(wording.window(low, high))
            else:
                names.append(wording.among([np.nan if code == GAP else code]).text)
        return names

    def terms(self, encoder: TableEncoder) -> list[Term]:
        families = np.where(self.codes == WINDOW, "windows", "columns").tolist()
        importances = (weight_sizes(self.weights) * self.spreads).tolist()
        return list(map(Term, self.feature_names(encoder), families, importances, self.weights, strict=True))

    def attributions(self, inputs: np.ndarray, encoder: TableEncoder) -> Attributions:
        means = self.fills if encoder.background is None else self.features(encoder.background).mean(axis=0)
        values = np.zeros((*inputs.shape, self.weights.shape[1]))
        for column, feature, weights in zip(
            self.columns, (self.features(inputs) - means).T, self.weights, strict=True
        ):
            values[:, column] += feature[:, None] * weights
        return Attributions(values, means @ self.weights)

    def effect(self, column: int, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        inputs = np.zeros((len(values), encoder.n_inputs))
        inputs[:, column] = values
        return self.features(inputs)[:, self.columns == column] @ self.weights[self.columns == column]

    def effects(self, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        return self.attributions(values, encoder).values

    def sql(self, columns: SqlColumns) -> Addends:
        def feature(place: int, code: int, low: float, high: float, fill: float) -> Sql:
            if code == LINE:
                return f"COALESCE({columns.value(place)}, {number(fill)})"
            if code in (NUMBER, WINDOW):
                return columns.ramp(columns.value(place), low, high, fill)
            return indicator(columns.is_missing(place) if code == GAP else columns.is_among(place, [code]))

        features = map(feature, self.columns, self.codes, self.lows, self.highs, self.fills, strict=True)
        return columns.weighted(list(features), self.weights)

    def check(self, encoder: TableEncoder) -> None:
        vectors = (self.columns, self.codes, self.lows, self.highs, self.fills, self.spreads)
        require(
            all(vector.shape == (len(self.weights),) for vector in vectors)
            and self.columns.dtype == self.codes.dtype == np.int64
            and ((self.columns >= 0) & (self.columns < encoder.n_inputs) & (self.codes >= LINE)).all(),
            "its windows do not match its columns",
        )


@compiled
def _features(
    inputs: np.ndarray,
    columns: np.ndarray,
    codes: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    fills: np.ndarray,
) -> np.ndarray:
    features = np.empty((len(inputs), len(columns)))
    for row in range(len(inputs)):
        for i in range(len(columns)):
            value = inputs[row, np.uint64(columns[i])]
            is_gap = np.isnan(value)
            ramp = min(max((value - lows[i]) / (highs[i] - lows[i]), 0.0), 1.0)
            amount = fills[i] if is_gap else value if codes[i] == LINE else ramp
            is_set = is_gap if codes[i] == GAP else value == codes[i]
            features[row, i] = is_set if codes[i] >= 0 or codes[i] == GAP else amount
    return features
