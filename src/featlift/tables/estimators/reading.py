"""The ways to read a fitted table model, which all the table estimators share."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from featlift.errors import require
from featlift.model.estimator import BlockEstimator, require_count
from featlift.model.overview import Overview
from featlift.tables import neighbours, partial_dependence
from featlift.tables.block import encoder_of
from featlift.tables.curves import frames
from featlift.tables.rules.block import RuleBlock
from featlift.tables.summary.columns import column_effects
from featlift.tables.summary.text import table_overview


class ReadableTableEstimator(BlockEstimator):
    max_terms: int | None

    def summary(self) -> str:
        """Tell in a few lines what the model does.

        Returns
        -------
        str
            With `max_terms`, the whole model. Otherwise each leading column's importance, and the direction
            and size of the whole model's effect; and how much of the score lies in interactions.

        Examples
        --------
        >>> import pandas as pd
        >>> from featlift import SupportFeatureRegressor
        >>> X = pd.DataFrame({"ward": ["east", "west"] * 50, "age": range(100)})
        >>> model = SupportFeatureRegressor(interactions=0).fit(X, 4.0 * (X.ward == "west"))
        >>> for line in model.summary().splitlines()[1:3]:
        ...     print(line)
        importance  difference  in interactions  direction  column
                 2          +4               0%    differs  ward: west against east
        """
        return super().summary() if self._is_small else self._overview().text()

    def _overview(self) -> Overview:
        with self._working():
            return super()._overview() if self._is_small else table_overview(self._fitted)

    @property
    def _is_small(self) -> bool:
        blocks = self._fitted.blocks
        return any(isinstance(block, RuleBlock) for block in blocks) if blocks else bool(self.max_terms)

    def effect_curve(self, column: str | int) -> pd.DataFrame:
        """Trace the mean score as one column varies: its partial dependence, or its own curve.

        Parameters
        ----------
        column : str or int
            The column's name or place. With `interactions`, also a part of a date, as in "weekday of sold".

        Returns
        -------
        DataFrame
            The score less its average, in ``effect`` or in a column for each class. The index is in the
            column's own terms. With `interactions`, the rows are the curve's knots, between which it is
            straight, and ``low`` and ``high`` bound a 90% band; for a class they are ``low[class]`` and
            ``high[class]``. ``attrs["goes_on"]`` says whether the first and the last stretch go on past
            their knots.

        Examples
        --------
        >>> import numpy as np, pandas as pd
        >>> from featlift import SupportFeatureRegressor
        >>> X = pd.DataFrame({"ward": ["east", "west"] * 50, "age": np.arange(100)})
        >>> model = SupportFeatureRegressor(interactions=0).fit(X, 4.0 * (X.ward == "west") + X.age)
        >>> model.effect_curve("ward").effect.round(1).to_dict()
        {'east': -2.0, 'west': 2.0}
        """
        model = self._fitted
        with self._working():
            if frames.curves_of(model) is None:
                return partial_dependence.effect_curve(model, column)
            return frames.curve_frame(model, column)

    def pair_effect(self, first: str | int, second: str | int) -> pd.DataFrame:
        """Give what two columns add to the score beyond their own curves, in a model with `interactions`.

        Parameters
        ----------
        first, second : str or int
            The columns, as for `effect_curve`. `pairs_` lists those that the model has.

        Returns
        -------
        DataFrame
            The surface, with the first column's knots as the index and the second's as the columns. It is
            straight between knots, and level past them. With more than two classes, the columns have the
            class as an outer level. For two columns that are no pair, it is all zeros.

        Examples
        --------
        >>> import pandas as pd
        >>> from featlift import SupportFeatureRegressor
        >>> X = pd.DataFrame({"a": [0, 0, 1, 1] * 25, "b": [0, 1] * 50})
        >>> model = SupportFeatureRegressor(interactions=1).fit(X, 4.0 * (X.a != X.b))
        >>> model.pair_effect("a", "b").round(1).to_numpy().tolist()
        [[-2.0, 2.0], [2.0, -2.0]]
        """
        return frames.pair_frame(self._fitted, first, second)

    @property
    def pairs_(self) -> list[tuple[str, ...]]:
        """The pairs of columns that a model with `interactions` has, the most important first."""
        return [names for names in frames.table_names(self._fitted) if len(names) == 2]

    def plot_effects(self, columns: Sequence[Any] | None = None, *, top: int = 12) -> Any:
        """Draw what the columns do to the score: each curve with its band, and each pair as a map.

        With `interactions`, these pictures and `intercept_` are the whole model. For any other model they
        are the columns' mean effects, with no bands.

        Parameters
        ----------
        columns : list, optional
            What to draw: columns as for `effect_curve`, and tuples of two for pairs. By default the most
            important.
        top : int, default=12
            The most panels to draw when no `columns` are given.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure. Its curves share one scale, and its pairs another.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from featlift import SupportFeatureRegressor
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
        >>> figure = SupportFeatureRegressor(interactions=2).fit(X, y).plot_effects(["bmi", "bp"])
        >>> [ax.get_xlabel() for ax in figure.axes]
        ['bmi', 'bp']
        """
        from featlift.tables.curves.plots import plot_effects  # Matplotlib is slow to load.

        require_count("top", top)
        chosen = self._leading_effects()[:top] if columns is None else columns
        chosen = [chosen] if isinstance(chosen, str | int | tuple) else list(chosen)
        require(chosen, "There is nothing to draw: no column was given, or none moves the score.")
        odd = [item for item in chosen if isinstance(item, tuple) and len(item) != 2]
        require(not odd, f"A tuple is a pair of two columns, unlike {odd}. Give several columns as a list.")
        curves = [self.effect_curve(column) for column in chosen if not isinstance(column, tuple)]
        pairs = [self.pair_effect(*pair) for pair in chosen if isinstance(pair, tuple)]
        return plot_effects(curves, pairs, self._score_name())

    def _score_name(self) -> str:
        model = self._fitted
        if model.classes is None:
            return model.loss.score_name
        return f"log odds of {model.classes[1]}" if len(model.bias) == 1 else "score"

    def _leading_effects(self) -> list[Any]:
        model = self._fitted
        if frames.curves_of(model) is not None:
            return [names if len(names) == 2 else names[0] for names in frames.table_names(model)]
        with self._working():
            return [name for name in column_effects(model).index if name in encoder_of(model).names]

    def similar_rows(self, row: Any, table: Any, count: int = 5) -> pd.DataFrame:
        """Find the known rows that are most like one, in what matters to the model.

        Parameters
        ----------
        row : array-like, Series or DataFrame
            The one row to search for.
        table : array-like or DataFrame of shape (n_rows, n_columns)
            The rows to search among.
        count : int, default=5
            How many to return.

        Returns
        -------
        DataFrame
            The nearest rows of `table`, with their ``distance`` first.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from featlift import SupportFeatureClassifier
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> nearest = SupportFeatureClassifier().fit(X, y).similar_rows(X[:1], X[1:], count=3)
        >>> y[nearest.index].tolist()
        [0, 0, 0]
        """
        require_count("count", count)
        with self._working():
            return neighbours.similar_rows(self._fitted, row, table, count)
