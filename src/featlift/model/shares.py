"""The shares of inputs in scores, as arrays. `Explanation` adds the ways in which users read them."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from featlift.errors import require
from featlift.losses.base import Loss
from featlift.losses.squared import Squared
from featlift.model.block import Attributions
from featlift.model.model import Model

_INTERVALS = 8
# What is left of a base value that shares have cancelled, as at a floor of zero.
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Shares:
    """The fields of `Explanation`, which describes them. `inputs` are the encoded rows."""

    values: np.ndarray
    base_values: np.ndarray
    names: list[str]
    classes: np.ndarray | None
    inputs: np.ndarray = field(repr=False)
    encoder: Any = field(repr=False)
    loss: Loss = field(default_factory=Squared, repr=False)

    @classmethod
    def of(cls, model: Model, X: Any) -> Self:
        """Those of rows or signals as a user gives them.

        :meta private:
        """
        return cls.of_encoded(model, model.encoder.encode(X), X)

    @classmethod
    def of_encoded(cls, model: Model, inputs: np.ndarray, X: Any = None) -> Self:
        """The values of signals get the shape of `X`, which the inputs came from.

        :meta private:
        """
        encoder: Any = model.encoder
        split = model.attributions(inputs)
        if inputs.ndim == 2:
            names = [*encoder.names, *split.mixed]
            values = np.concatenate([split.values, *(part[:, None] for part in split.mixed.values())], axis=1)
        else:
            names = list(encoder.layout.channel_names)
            values = _with_lift(split).reshape(*_given_shape(X, inputs, encoder), -1)
        values, base = (values[..., 0], split.base[:, 0]) if len(model.bias) == 1 else (values, split.base)
        return cls(values, base, names, model.classes, inputs, encoder, model.loss)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_table(self) -> bool:
        """Whether the rows are a table's, and not signals."""
        return self.inputs.ndim == 2

    @property
    def shares(self) -> np.ndarray:
        """`values` in one layout: (rows, names, outputs), or (rows, channels, time, outputs).

        :meta private:
        """
        return self.values.reshape(len(self), len(self.names), *self.inputs.shape[2:], -1)

    @cached_property
    def scores(self) -> np.ndarray:
        """The model's (rows, outputs) scores."""
        shares = self.shares
        base = self.base_values.reshape(len(self), -1)
        scores = shares.sum(axis=tuple(range(1, shares.ndim - 1))) + base
        return np.where(np.abs(scores) < _ROUNDING * np.abs(base), 0, scores)

    def output(self, row: int, label: Any = None) -> int:
        """The place on the last axis of `shares` that `reasons` and `plot` show.

        :meta private:
        """
        is_row = isinstance(row, Integral) and -len(self) <= row < len(self)
        require(is_row, f"row must be a whole number from 0 to {len(self) - 1}, not {row!r}.")
        if label is None:
            return int(self.scores[row].argmax())
        require(self.base_values.ndim == 2, "This model has one score, so there is no class to choose.")
        known = [] if self.classes is None else self.classes.tolist()
        require(label in known, f"There is no class {label!r}. The classes are {known}.")
        return known.index(label)

    def score_name(self, output: int = 0) -> str:
        """What one of the scores is, in words.

        :meta private:
        """
        if self.classes is None:
            return self.loss.score_name
        return (
            f"log odds of {self.classes[1]}" if len(self.classes) == 2 else f"score of {self.classes[output]}"
        )

    def pooled(self, shares: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Names and (rows, names, outputs) shares. One sample says little, so signals go by stretches.

        :meta private:
        """
        if self.is_table:
            return list(self.names), shares
        length = shares.shape[2]
        starts = np.unique(np.arange(_INTERVALS) * length // _INTERVALS)
        names = self._stretch_names(list(zip(starts, [*(starts[1:] - 1), length - 1], strict=True)))
        return names, np.add.reduceat(shares, starts, axis=2).reshape(len(shares), len(names), -1)

    def _stretch_names(self, stretches: list[tuple[int, int]]) -> list[str]:
        spans = [self.encoder.layout.span(first, last) for first, last in stretches]
        return spans if len(self.names) == 1 else [f"{name}, {span}" for name in self.names for span in spans]


def _with_lift(split: Attributions) -> np.ndarray:
    """Signals' values. Where a floor has raised a score, their shares shrink alike to make up for it."""
    if not split.mixed:
        return split.values
    totals, lift = split.values.sum(axis=(1, 2)), sum(split.mixed.values())
    return split.values * (1 + lift / np.where(totals == 0, 1, totals))[:, None, None]


def _given_shape(X: Any, inputs: np.ndarray, encoder: Any) -> tuple[int, ...]:
    """The shape of `X` or, for a list or epochs, that of the array that it stands for."""
    if hasattr(X, "shape") and math.prod(X.shape) == inputs.size and len(X) == len(inputs):
        return tuple(X.shape)
    return inputs.shape if encoder.layout.has_channel_axis else inputs[:, 0].shape
