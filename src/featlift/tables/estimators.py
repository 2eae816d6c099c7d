"""The main table models."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from featlift.errors import numbering_rows
from featlift.model.estimator import BlockClassifier, BlockEstimator, require_count
from featlift.model.model import Model
from featlift.shuffles import is_dask
from featlift.tables import insight
from featlift.tables.families.stages import family_names
from featlift.tables.fitting import fit_table
from featlift.tables.schema.drift import checking_once
from featlift.tables.schema.encoder import as_table, rows_of
from featlift.tables.settings import Settings
from featlift.tables.streaming.dask_source import DaskSource, apply_lazily
from featlift.tables.streaming.sources import LocalSource, Part, Source, row_blocks
from featlift.training.outcomes import Classes, Numbers, Outcome


class _TableEstimator(BlockEstimator):
    def __init__(
        self,
        max_terms: int | None = None,
        families: str | Sequence[str] = "auto",
        rows_per_center: int = 3,
        device: str = "cpu",
        *,
        n_centers: int | None = None,
        memory: str | int = "1.5GB",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_terms = max_terms
        self.families = families
        self.rows_per_center = rows_per_center
        self.device = device
        self.n_centers = n_centers
        self.memory = memory
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _outcome(self) -> Outcome:
        return Numbers()

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit on an array, or a pandas, Polars or Dask table. Rows of one group are left out together."""
        return self._fit(partial(DaskSource.of if is_dask(X) else Part.of, X, y, groups, sample_weight))

    def fit_blocks(self, blocks: Iterable[tuple[Any, ...]] | Callable[[], Iterable[tuple[Any, ...]]]) -> Self:
        """Fit on a table that comes in blocks of `(X, y)`, `(X, y, groups)` or `(X, y, groups, weights)`.

        The blocks are read twice, so pass a list or a function that yields them, the same each time.
        """
        return self._fit(partial(LocalSource.of_blocks, blocks))

    def _fit(self, open_rows: Callable[[], Part | Source]) -> Self:
        settings = Settings.of(self, family_names())
        with self._working():
            self.model_ = fit_table(open_rows(), self._outcome(), settings)
        return self

    def _apply(self, method: Callable[[Model, Any], np.ndarray], X: Any) -> Any:
        model = self._fitted
        if is_dask(X):
            example = method(model, np.full((1, model.encoder.n_inputs), np.nan))[:0]
            return apply_lazily(partial(_in_blocks, method), model, X, example)
        return super()._apply(partial(_in_blocks, method), X)

    def effect_curve(self, column: str | int) -> pd.DataFrame:
        """The mean score as one column varies, less its average. The index is in the column's own terms."""
        with self._working():
            return insight.effect_curve(self._fitted, column)

    def similar_rows(self, row: Any, table: Any, count: int = 5) -> pd.DataFrame:
        """The rows of `table` nearest to `row` in what matters to the model, with their `distance`."""
        require_count("count", count)
        with self._working():
            return insight.similar_rows(self._fitted, row, table, count)


def _in_blocks(method: Callable[[Model, Any], np.ndarray], model: Model, X: Any) -> np.ndarray:
    """Apply a model without ever holding an encoded copy of a large table."""
    table, results = as_table(X), []
    blocks = row_blocks(table)
    if len(blocks) == 1:
        return method(model, table)
    with checking_once():
        for rows in blocks:
            with numbering_rows(range(rows.start, rows.stop)):
                results.append(method(model, rows_of(table, rows)))
    return np.concatenate(results)


class SupportFeatureClassifier(_TableEstimator, BlockClassifier):
    """A calibrated linear model on explicit features of a table: columns, windows, kernels and boxes.

    Parameters
    ----------
    max_terms : at most this many readable features, and no kernel centres.
    families : "auto", or some of "columns", "windows", "projections", "clusters", "kernels" and "boxes".
    rows_per_center : each kernel centre is the mean of this many rows. With 1, the model holds training rows.
    device : "cpu", or "cuda" to fit the kernels on a GPU.
    class_weight : None, "balanced", or a dict of weights by class.
    n_centers : the number of kernel centres. By default it follows the data, up to 2,048.
    memory : the budget for a fit, in bytes or as text. A larger table is sampled and then streamed.
    random_state, n_jobs, verbose : as in scikit-learn, except that all cores are used by default.
    """

    def __init__(
        self,
        max_terms: int | None = None,
        families: str | Sequence[str] = "auto",
        rows_per_center: int = 3,
        device: str = "cpu",
        *,
        class_weight: Any = None,
        n_centers: int | None = None,
        memory: str | int = "1.5GB",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        common = {"random_state": random_state, "n_jobs": n_jobs, "verbose": verbose}
        super().__init__(
            max_terms, families, rows_per_center, device, n_centers=n_centers, memory=memory, **common
        )
        self.class_weight = class_weight

    def _outcome(self) -> Outcome:
        return Classes(class_weight=self.class_weight)


class SupportFeatureRegressor(RegressorMixin, _TableEstimator):
    """`SupportFeatureClassifier` for a numeric target, under the squared error. It has no `class_weight`."""
