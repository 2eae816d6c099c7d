"""Why each answer was given: the score, shared exactly among the inputs."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import import_extra, require
from featlift.losses.classes import probabilities
from featlift.model import drawing
from featlift.model.block import Attributions
from featlift.model.model import Model

_INTERVALS = 8


@dataclass(frozen=True, eq=False)
class Explanation:
    """`values`, summed over the inputs and added to `base_values`, are the model's scores.

    For a table, `values` is (rows, names): the columns, then any feature that mixes columns inseparably.
    For signals it has their shape, and `names` are the channels. With more than two classes, a last axis
    holds the class; with two, a positive value speaks for the second. `inputs` are the encoded rows.
    The sum is exact but for float32 rounding. A signal's base value depends on its length alone.
    """

    values: np.ndarray
    base_values: np.ndarray
    names: list[str]
    classes: np.ndarray | None
    inputs: np.ndarray = field(repr=False)
    encoder: Any = field(repr=False)

    @classmethod
    def of(cls, model: Model, X: Any) -> Explanation:
        return cls.of_encoded(model, model.encoder.encode(X), X)

    @classmethod
    def of_encoded(cls, model: Model, inputs: np.ndarray, X: Any = None) -> Explanation:
        """The values of signals get the shape of `X`, which the inputs came from."""
        encoder: Any = model.encoder
        split = model.attributions(inputs)
        if inputs.ndim == 2:
            names = [*encoder.names, *split.mixed]
            values = np.concatenate([split.values, *(part[:, None] for part in split.mixed.values())], axis=1)
        else:
            names = list(encoder.layout.channel_names)
            values = _with_lift(split).reshape(*_given_shape(X, inputs, encoder), -1)
        values, base = (values[..., 0], split.base[:, 0]) if len(model.bias) == 1 else (values, split.base)
        return cls(values, base, names, model.classes, inputs, encoder)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_table(self) -> bool:
        return self.inputs.ndim == 2

    @property
    def shares(self) -> np.ndarray:
        """`values` in one layout: (rows, names, outputs), or (rows, channels, time, outputs)."""
        return self.values.reshape(len(self), len(self.names), *self.inputs.shape[2:], -1)

    @cached_property
    def scores(self) -> np.ndarray:
        """(rows, outputs)."""
        shares = self.shares
        return shares.sum(axis=tuple(range(1, shares.ndim - 1))) + self.base_values.reshape(len(self), -1)

    def relevance(self) -> np.ndarray:
        """Give each input's share of the variance of the score, over the explained rows.

        It is the covariance of the input's share with the score, so what only cancels between inputs, such
        as a baseline, gets none. Explain rows that the model has not seen: on its own training rows it also
        finds the noise that was fitted.

        Returns
        -------
        ndarray
            Shaped like one row of `values`, without the class axis. It adds up to 1, and an entry can be
            negative. It is all zeros if every row has the same score.

        References
        ----------
        J. Pratt, *Dividing the indivisible: using simple symmetry to partition variance explained*, 1987.

        Examples
        --------
        >>> from featlift import SignalClassifier
        >>> from featlift.datasets import make_cylinder_bell_funnel
        >>> X, y = make_cylinder_bell_funnel(60)
        >>> relevance = SignalClassifier().fit(X[:40], y[:40]).explain(X[40:]).relevance()
        >>> relevance.shape, round(float(relevance.sum()), 6)
        ((128,), 1.0)
        """
        require(len(self) > 1, "Relevance is a share of a variance, so explain two or more rows.")
        return self._relevance.reshape(self.values.shape[1 : self.values.ndim + 1 - self.base_values.ndim])

    @cached_property
    def _relevance(self) -> np.ndarray:
        """(names,) or (channels, time). What all classes' scores share changes no answer."""
        shares = self.shares
        scores = shares.sum(axis=tuple(range(1, shares.ndim - 1)))
        scores = scores - scores[0]  # Makes a constant exactly zero.
        scores -= scores.mean(axis=0)
        scores -= scores.mean(axis=1, keepdims=True) * (scores.shape[1] > 1)
        scores /= np.abs(scores).max() or 1
        covariances = np.einsum("n...k,nk->...", shares, scores)
        return covariances / covariances.sum() if scores.any() else covariances

    @property
    def importance_name(self) -> str:
        """What `importance()` measures."""
        is_size = self.is_table or len(self) == 1
        return "mean size of the share" if is_size else "share of the score's variance"

    def _importances(self) -> np.ndarray:
        """Shares of single samples mostly cancel, so for signals their sizes say little."""
        return abs(self.shares).mean(axis=(0, -1)) if self.is_table or len(self) == 1 else self._relevance

    def importance(self) -> pd.Series:
        """Rank the inputs over all rows.

        Returns
        -------
        Series
            For a table, the mean size of each column's share. For signals, the `relevance()` of each
            stretch of a channel. The largest comes first.
        """
        names, sizes = self.pooled(self._importances()[None, ..., None])
        return pd.Series(sizes[0, :, 0], names).sort_values(ascending=False, kind="stable")

    def reasons(
        self, row: int, label: Any = None, *, top: int | None = None, with_values: bool = True
    ) -> pd.Series:
        """One row's shares, largest in size first. Those after the `top` are added up as one.

        With more than two classes they speak for the class `label`, by default the predicted one.
        """
        output = self.output(row, label)
        names, shares = self.pooled(self.shares[[row]])
        if self.is_table and with_values:
            cells = zip(self.encoder.columns, self.inputs[row], strict=True)
            names[: self.inputs.shape[1]] = [f"{column.name} = {column.show(cell)}" for column, cell in cells]
        ranked = pd.Series(shares[0, :, output], names).sort_values(key=abs, ascending=False, kind="stable")
        if top is None or len(ranked) <= top + 1:
            return ranked
        rest = pd.Series({f"{len(ranked) - top:,} others": ranked.iloc[top:].sum()})
        return pd.concat([ranked.iloc[:top], rest])

    def verdict(self, row: int) -> str:
        """The model's answer for a row, in words."""
        if self.classes is None:
            return f"{self.scores[row, 0]:.6g}"
        chances = probabilities(self.scores[[row]])[0]
        size = "over 0.999" if chances.max() > 0.999 else f"{chances.max():.3f}"
        return f"{self.classes[chances.argmax()]}, with probability {size}"

    def output(self, row: int, label: Any = None) -> int:
        """The place on the last axis of `shares` that `reasons` and `plot` show."""
        is_row = isinstance(row, Integral) and -len(self) <= row < len(self)
        require(is_row, f"row must be a whole number from 0 to {len(self) - 1}, not {row!r}.")
        if label is None:
            return int(self.scores[row].argmax())
        require(self.base_values.ndim == 2, "This model has one score, so there is no class to choose.")
        known = [] if self.classes is None else self.classes.tolist()
        require(label in known, f"There is no class {label!r}. The classes are {known}.")
        return known.index(label)

    def score_name(self, output: int = 0) -> str:
        if self.classes is None:
            return "prediction"
        return (
            f"log odds of {self.classes[1]}" if len(self.classes) == 2 else f"score of {self.classes[output]}"
        )

    def plot(
        self,
        row: int | None = None,
        label: Any = None,
        *,
        top: int = 10,
        ax: Any = None,
        with_values: bool = True,
    ) -> Any:
        """Draw one row's reasons or, with no `row`, what matters over all rows. Returns Matplotlib's axes.

        Without values, the picture shows a row's shares but not the row.
        """
        from featlift.model.explanation_plots import new_axes, plot_bars, plot_channels

        if row is None and len(self) > 1:
            return self._plot_sizes(top, ax or new_axes())
        row = 0 if row is None else row
        output = self.output(row, label)
        ax, meaning = ax or new_axes(), f"share in the {drawing.label(self.score_name(output), 32)}"
        if self.is_table:
            plot_bars(ax, self.reasons(row, label, top=top, with_values=with_values), meaning)
        else:
            signal = self.inputs[row] if with_values else None
            plot_channels(ax, self.shares[row, ..., output], self.encoder.layout, meaning, top, signal)
        return ax

    def _plot_sizes(self, top: int, ax: Any) -> Any:
        from featlift.model.explanation_plots import plot_bars, plot_channels

        meaning = self.importance_name
        if self.is_table:
            plot_bars(ax, self.importance().iloc[:top], meaning, are_sizes=True)
        else:
            plot_channels(ax, self._importances(), self.encoder.layout, meaning, top, are_sizes=True)
        return ax

    def to_shap(self) -> Any:
        """The same as a `shap.Explanation`, for that package's plots. Signals get a feature per sample."""
        shap = import_extra("shap", "shap")
        values = self.shares.reshape(len(self), -1, *self.base_values.shape[1:])
        data = np.full(values.shape[:2], np.nan)
        data[:, : self.inputs[0].size] = self.inputs.reshape(len(self), -1)
        shown = data.astype(object)
        if self.is_table:
            names = self.names
            for place, column in enumerate(self.encoder.columns):
                if column.kind != "number":
                    shown[:, place] = [column.show(cell) for cell in data[:, place]]
        else:
            names = self._stretch_names([(sample, sample) for sample in range(self.inputs.shape[2])])
        outputs = list(map(str, self.classes)) if values.ndim == 3 and self.classes is not None else None
        return shap.Explanation(
            values, self.base_values, data, shown, feature_names=list(names), output_names=outputs
        )

    def pooled(self, shares: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Names and (rows, names, outputs) shares. One sample says little, so signals go by stretches."""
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
