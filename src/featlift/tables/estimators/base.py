"""What the table estimators share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from featlift.errors import numbering_rows
from featlift.model.estimator import BlockEstimator, require_count
from featlift.model.model import Model
from featlift.model.overview import Overview
from featlift.shuffles import is_dask
from featlift.tables import neighbours, partial_dependence
from featlift.tables.curves import frames
from featlift.tables.families.stages import family_names
from featlift.tables.fitting import fit_table
from featlift.tables.rules.block import RuleBlock
from featlift.tables.schema.drift import checking_once
from featlift.tables.schema.frames import as_table, rows_of
from featlift.tables.settings import Settings
from featlift.tables.streaming.dask_source import DaskSource, apply_lazily
from featlift.tables.streaming.sources import LocalSource, Part, Source, row_blocks
from featlift.tables.summary.text import table_overview
from featlift.training.labels import exposures_of
from featlift.training.outcomes import Outcome

# The parameters and attributes of every table estimator, for their docstrings.
_SHARED_DOCS = {
    "parameters": """max_terms : int, optional
        At most this many readable rules, in place of the default model's thousands of features.
    families : "auto" or list of str, default="auto"
        Some of "columns", "windows", "projections", "clusters", "kernels" and "boxes".
    rows_per_center : int, default=3
        Each kernel centre is the mean of this many rows. With 1 or 2 the model holds training rows.
    device : str, default="cpu"
        "cuda" fits the kernels on a GPU.
    interactions : int, optional
        With 0 the model is one curve for each column, and with N those curves and up to N pairs of columns.
        Beside `max_terms`, 0 keeps each rule to one column. By default any columns may interact.
    monotonic_cst : dict or array-like, optional
        1 for a column that may only raise the score, and -1 for one that may only lower it: by name, or one
        for each column. It holds exactly. With two classes, the score is the second one's.
    time_column : str or int, optional
        A column of dates or numbers. The model will be used on later rows, so it is judged on the latest,
        and may carry a trend forward.
    n_centers : int, optional
        The number of kernel centres. By default it follows the data, up to 2,048.
    memory : str or int, default="1.5GB"
        The budget for a fit, as text or in bytes. A larger table is sampled and then streamed.
    random_state : int, Generator or None, default=0
        The seed of the folds and the trees.
    n_jobs : int, optional
        The number of threads. By default all that are allowed.
    verbose : bool, default=False
        Print progress to standard error.""",
    "attributes": """weights_ : ndarray of shape (n_features, n_outputs)
        The score is ``transform(X) @ weights_ + intercept_``.
    intercept_ : ndarray of shape (n_outputs,)
        The score of a row whose features are all zero.
    pairs_ : list of tuple of str
        With `interactions`, the pairs of columns that the model has, the most important first.
    n_features_in_ : int
        The number of columns seen in training.
    feature_names_in_ : ndarray of str
        Their names, if they had any.""",
}


@dataclass(eq=False, repr=False)
class TableEstimator(BlockEstimator):
    """The settings that all kinds of outcome take. A subclass says what its outcome is."""

    max_terms: int | None = None
    families: str | Sequence[str] = "auto"
    rows_per_center: int = 3
    device: str = "cpu"
    _: KW_ONLY
    interactions: int | None = None
    monotonic_cst: Any = None
    time_column: str | int | None = None
    n_centers: int | None = None
    memory: str | int = "1.5GB"
    random_state: Any = 0
    n_jobs: int | None = None
    verbose: bool = False

    def __init_subclass__(cls, **settings: Any) -> None:
        super().__init_subclass__(**settings)
        for name, text in _SHARED_DOCS.items():
            cls.__doc__ = cls.__doc__ and cls.__doc__.replace(f"%({name})s", text)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags

    def _outcome(self) -> Outcome:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit on a table as it comes, with its text, dates and gaps.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
            An array, or a pandas, Polars or Dask table.
        y : array-like of shape (n_rows,)
            The outcome of each row.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts. A whole number is the same as repeating the row.
        groups : array-like of shape (n_rows,), optional
            Marks rows that belong together, such as a patient's visits. They are left out together wherever
            the model scores itself.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit_rows(X, y, groups, sample_weight, None)

    def fit_blocks(self, blocks: Iterable[tuple[Any, ...]] | Callable[[], Iterable[tuple[Any, ...]]]) -> Self:
        """Fit on a table that comes in blocks, and may be larger than memory.

        Parameters
        ----------
        blocks : list of tuple, or callable
            Each is ``(X, y)``, optionally followed by groups, weights and exposures. They are read twice, so
            pass a list, or a function that yields the same ones each time.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(partial(LocalSource.of_blocks, blocks))

    def _fit_rows(self, X: Any, *vectors: Any) -> Self:
        return self._fit(partial(DaskSource.of if is_dask(X) else Part.of, X, *vectors))

    def _fit(self, open_rows: Callable[[], Part | Source]) -> Self:
        settings, outcome = Settings.of(self, family_names()), self._outcome()
        with self._working():
            self.model_ = fit_table(open_rows(), outcome, settings)
        return self

    def _apply(self, method: Callable[..., np.ndarray], X: Any, *vectors: Any) -> Any:
        """`method` takes the model and some rows; and their exposures, if that vector is given."""
        model, in_blocks = self._fitted, partial(_in_blocks, method)
        if is_dask(X):
            example = method(
                model, np.full((1, model.encoder.n_inputs), np.nan), *(np.ones(1) for _ in vectors)
            )
            return apply_lazily(in_blocks, model, example[:0], X, *vectors)
        with self._working():
            return in_blocks(model, X, *vectors)

    def summary(self) -> str:
        """Tell in a few lines what the model does.

        Returns
        -------
        str
            With `max_terms`, the whole model. Otherwise each leading column's importance, and the direction
            and size of the whole model's effect; and how much of the score lies in interactions.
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
        return [names for names in frames.table_names(self._fitted) if len(names) == 2]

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
        """
        require_count("count", count)
        with self._working():
            return neighbours.similar_rows(self._fitted, row, table, count)


def _in_blocks(method: Callable[..., np.ndarray], model: Model, X: Any, *vectors: Any) -> np.ndarray:
    """Apply a model without ever holding an encoded copy of a large table."""
    table, results = as_table(X), []
    blocks, exposures = row_blocks(table), [exposures_of(vector, len(table)) for vector in vectors]
    if len(blocks) == 1:
        return method(model, table, *exposures)
    with checking_once():
        for rows in blocks:
            with numbering_rows(range(rows.start, rows.stop)):
                results.append(method(model, rows_of(table, rows), *(vector[rows] for vector in exposures)))
    return np.concatenate(results)
