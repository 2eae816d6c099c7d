"""Why each answer was given: the score, shared exactly among the inputs."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import import_extra, require
from featlift.losses.classes import probabilities
from featlift.losses.cox import Cox
from featlift.model.shares import Shares
from featlift.model.words import ratio, short


class Explanation(Shares):
    """Why each answer was given: the result of a model's ``explain``.

    The `values`, summed over the inputs and added to the `base_values`, are the model's scores. The sum is
    exact but for float32 rounding.

    Attributes
    ----------
    values : ndarray
        Each input's share in each score: (rows, names) for a table, and for signals their own shape. With two
        classes a positive value speaks for the second. With more, a last axis holds the class.
    base_values : ndarray
        The score before any share is added, for each row. A signal's depends on its length alone.
    names : list of str
        A table's columns, and then any feature that mixes columns inseparably; or the signals' channels.
    classes : ndarray or None
        The model's classes, if it has any.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from featlift import SupportFeatureRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = SupportFeatureRegressor().fit(X, y)
    >>> explanation = model.explain(X)
    >>> sorted(explanation.importance().index[:2])
    ['bmi', 's5']
    >>> bool(abs(explanation.values.sum(axis=1) + explanation.base_values - model.predict(X)).max() < 0.01)
    True
    """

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
        """Rank one row's shares by their size.

        Parameters
        ----------
        row : int
            Its place among the explained rows.
        label : str or int, optional
            Of more than two classes, the one that the shares speak for. By default the predicted one.
        top : int, optional
            How many to list. The others are added up as one.
        with_values : bool, default=True
            Put the row's own value in each name, as in "age = 71".

        Returns
        -------
        Series
            The share of each column, or of each stretch of a channel.
        """
        output = self.output(row, label)
        names, shares = self.pooled(self.shares[[row]])
        if self.is_table and with_values:
            cells = zip(self.encoder.columns, self.inputs[row], strict=True)
            names[: self.inputs.shape[1]] = [f"{column.name} = {column.show(cell)}" for column, cell in cells]
        return largest_first(pd.Series(shares[0, :, output], names), top)

    def verdict(self, row: int) -> str:
        """Put the model's answer for a row in words.

        Parameters
        ----------
        row : int
            Its place among the explained rows.

        Returns
        -------
        str
            The class and its probability; the predicted number, for an exposure of 1; or the hazard ratio.
        """
        if isinstance(self.loss, Cox):
            return f"a hazard ratio of {ratio(self.scores[row, 0])}"
        if self.classes is None:
            return short(self.loss.prediction(self.scores[[row]])[0, 0], 6)
        chances = probabilities(self.scores[[row]])[0]
        size = "over 0.999" if chances.max() > 0.999 else f"{chances.max():.3f}"
        return f"{self.classes[chances.argmax()]}, with probability {size}"

    def plot(
        self,
        row: int | None = None,
        label: Any = None,
        *,
        top: int = 10,
        ax: Any = None,
        with_values: bool = True,
    ) -> Any:
        """Draw one row's reasons, or what matters over all rows.

        Parameters
        ----------
        row : int, optional
            Its place among the explained rows. Without it, the importances are drawn.
        label : str or int, optional
            Of more than two classes, the one that the shares speak for. By default the predicted one.
        top : int, default=10
            The most columns or channels to show.
        ax : matplotlib.axes.Axes, optional
            By default those of a new figure.
        with_values : bool, default=True
            If false, the picture shows the row's shares but not the row.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.
        """
        from featlift.model import explanation_plots as plots  # Matplotlib is slow to load.

        if row is None and len(self) > 1:
            return plots.plot_importances(self, self._importances(), top, ax)
        return plots.plot_row(self, 0 if row is None else row, label, top, ax, with_values)

    def to_shap(self) -> Any:
        """Convert it for the plots of the ``shap`` extra.

        Returns
        -------
        shap.Explanation
            The same values. Signals get a feature for each sample.
        """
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


def largest_first(shares: pd.Series, top: int | None) -> pd.Series:
    """By size, with those after the `top` added up as one."""
    ranked = shares.sort_values(key=abs, ascending=False, kind="stable")
    if top is None or len(ranked) <= top + 1:
        return ranked
    rest = pd.Series({f"{len(ranked) - top:,} others": ranked.iloc[top:].sum()})
    return pd.concat([ranked.iloc[:top], rest])
