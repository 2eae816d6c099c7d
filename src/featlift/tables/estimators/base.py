"""What the table estimators share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from inspect import cleandoc
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from featlift.errors import numbering_rows
from featlift.model.model import Model
from featlift.shuffles import is_dask
from featlift.tables.estimators.reading import ReadableTableEstimator
from featlift.tables.families.stages import family_names
from featlift.tables.fitting import fit_table
from featlift.tables.schema.drift import checking_once
from featlift.tables.schema.frames import as_table, rows_of
from featlift.tables.settings import Settings
from featlift.tables.streaming.dask_source import DaskSource, apply_lazily
from featlift.tables.streaming.sources import LocalSource, Part, Source, row_blocks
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
class TableEstimator(ReadableTableEstimator):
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
            cls.__doc__ = cls.__doc__ and cls.__doc__.replace(f"%({name})s", cleandoc(text))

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

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from featlift import SupportFeatureClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SupportFeatureClassifier().fit_blocks([(X[::2], y[::2]), (X[1::2], y[1::2])])
        >>> model.classes_.tolist()
        [0, 1, 2]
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
