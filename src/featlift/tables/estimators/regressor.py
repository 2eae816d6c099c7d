"""`SupportFeatureRegressor`."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from featlift.errors import require
from featlift.losses import LOSSES
from featlift.losses.classes import LogLoss
from featlift.losses.cox import Cox
from featlift.losses.tweedie import Tweedie
from featlift.model.model import Model
from featlift.tables.estimators.base import TableEstimator
from featlift.training.outcomes import Numbers, Outcome, needs_log_link


def _has_log_link(estimator: SupportFeatureRegressor) -> bool:
    return (
        isinstance(estimator.loss, str) and estimator.loss in LOSSES and LOSSES[estimator.loss].takes_exposure
    )


@dataclass(eq=False, repr=False, kw_only=True)
class SupportFeatureRegressor(RegressorMixin, TableEstimator):
    """A linear model on explicit features of a table, for amounts, counts and costs.

    A straight line goes on past the training range where the rows bear it out, and a wild target does not
    spoil the other predictions. If no training target is negative, no prediction is.

    Parameters
    ----------
    %(parameters)s
    loss : {"squared", "poisson", "gamma", "tweedie"}, default="squared"
        "poisson" is for counts, "gamma" for positive amounts, and "tweedie" for amounts that are often zero.
        These three have a log link: the features multiply the prediction, and an exposure may too.
    tweedie_power : float, default=1.5
        For that loss, the variance grows with the mean to this power, which lies between 1 and 2.

    Attributes
    ----------
    %(attributes)s

    References
    ----------
    T. Maszczyk and W. Duch, *Support Feature Machines: Support Vectors are not enough*, 2010.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from featlift import SupportFeatureRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = SupportFeatureRegressor().fit(X[:350], y[:350])
    >>> model.score(X[350:], y[350:]) > 0.45
    True
    >>> model.predict_interval(X[350:]).shape
    (92, 2)
    """

    loss: str = "squared"
    tweedie_power: float = 1.5

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = _has_log_link(self)
        return tags

    def _outcome(self) -> Outcome:
        known = [name for name, loss in LOSSES.items() if not issubclass(loss, LogLoss | Cox)]
        require(
            isinstance(self.loss, str) and self.loss in known,
            f"loss must be one of {known}, not {self.loss!r}.",
        )
        if LOSSES[self.loss] is not Tweedie:
            return Numbers(loss=LOSSES[self.loss]())
        is_valid = isinstance(self.tweedie_power, Real) and 1 < self.tweedie_power < 2
        require(is_valid, f"tweedie_power must lie between 1 and 2, not {self.tweedie_power!r}.")
        return Numbers(loss=Tweedie(float(self.tweedie_power)))

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, exposure: Any = None
    ) -> Self:
        """Fit on a table as it comes, with its text, dates and gaps.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
            An array, or a pandas, Polars or Dask table.
        y : array-like of shape (n_rows,)
            The numbers to predict. With an exposure they are totals over it, not rates.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts. A whole number is the same as repeating the row.
        groups : array-like of shape (n_rows,), optional
            Marks rows that belong together. They are left out together wherever the model scores itself.
        exposure : float or array-like of shape (n_rows,), optional
            For a loss with a log link: how long or how large each row's chance was, such as years insured.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit_rows(X, y, groups, sample_weight, exposure)

    def predict(self, X: Any, *, exposure: Any = None) -> np.ndarray:
        """Give each row's expected value.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
            Rows like those of training.
        exposure : float or array-like of shape (n_rows,), optional
            For a loss with a log link. Without it, the prediction is for an exposure of 1.

        Returns
        -------
        ndarray of shape (n_rows,)
            The predictions.
        """
        return self._apply(Model.predict, X, *self._exposures(exposure))

    def predict_interval(self, X: Any, level: float = 0.9, *, exposure: Any = None) -> np.ndarray:
        """Give bounds that hold a share of new outcomes, wider where those are noisier.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
            Rows like those of training.
        level : float, default=0.9
            The share of outcomes that the bounds hold.
        exposure : float or array-like of shape (n_rows,), optional
            As for `predict`.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The lower and the upper bound.

        References
        ----------
        J. Lei, M. G'Sell, A. Rinaldo, R. Tibshirani and L. Wasserman, *Distribution-Free Predictive Inference
        for Regression*, 2018.
        """
        return self._apply(partial(Model.interval, level=level), X, *self._exposures(exposure))

    @available_if(_has_log_link)
    def decision_function(self, X: Any) -> np.ndarray:
        """Give the score that explanations add up to, for a loss with a log link.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
            Rows like those of training.

        Returns
        -------
        ndarray of shape (n_rows,)
            The log of the expected value, at an exposure of 1.
        """
        return self._apply(Model.decisions, X)

    def _exposures(self, exposure: Any) -> list[Any]:
        require(exposure is None or self._fitted.loss.takes_exposure, needs_log_link())
        return [] if exposure is None else [exposure]
