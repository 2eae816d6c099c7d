"""scikit-learn's interface to a fitted `Model`, written once for every estimator built of blocks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted, check_random_state

from featlift import progress
from featlift.errors import require
from featlift.model.describe import summarize, terms_frame, terms_overview
from featlift.model.explanation import Explanation
from featlift.model.model import Model
from featlift.model.overview import Overview
from featlift.parallel import using_threads


class ModelEstimator(TransformerMixin, BaseEstimator):
    """All fitted state is `model_`, so saving that and the parameters saves the estimator."""

    model_: Any
    n_jobs: int | None = None
    verbose: bool = False

    @contextmanager
    def _working(self) -> Iterator[None]:
        """Apply `n_jobs` and `verbose`."""
        with (
            using_threads(self.n_jobs),
            progress.listening(progress.print_progress if self.verbose else None),
        ):
            yield

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @property
    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():  # The full check is slow beside a one-row prediction.
            check_is_fitted(self)
        return self.model_

    @property
    def n_features_in_(self) -> int:
        """The length of the second axis of the training data: its columns, channels or samples."""
        return self._fitted.encoder.n_inputs

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns seen in training, if they had any."""
        names = self._fitted.encoder.given_names
        if names is None:
            raise AttributeError("The training data had no column names.")
        return np.array(names, dtype=object)

    def transform(self, X: Any) -> np.ndarray:
        """Compute the explicit features.

        Parameters
        ----------
        X : array-like or DataFrame
            Rows or signals like those of training.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            A column for each name of `get_feature_names_out`. It is dense, and a default model has
            thousands of features, so transform a large input in parts.
        """
        with self._working():
            return self._fitted.features(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Give the columns of `transform` in words.

        Parameters
        ----------
        input_features : array-like of str, optional
            Only checked against the columns of training, as scikit-learn's pipelines expect.

        Returns
        -------
        ndarray of str
            One name for each feature.
        """
        _check_input_features(self, input_features)
        return np.array(self._fitted.feature_names(), dtype=object)


class BlockEstimator(ModelEstimator):
    model_: Model

    @property
    def weights_(self) -> np.ndarray:
        """The (features, outputs) weights: the score is ``transform(X) @ weights_ + intercept_``."""
        return self._fitted.weights

    @property
    def intercept_(self) -> np.ndarray:
        """The score of a row whose features are all zero, for each output."""
        return self._fitted.bias

    def _apply(self, method: Callable[[Model, Any], np.ndarray], X: Any) -> np.ndarray:
        with self._working():
            return method(self._fitted, X)

    def predict(self, X: Any) -> np.ndarray:
        """Give the answer for each row or signal.

        Parameters
        ----------
        X : array-like or DataFrame
            Rows or signals like those of training.

        Returns
        -------
        ndarray of shape (n_rows,)
            The most probable class, the predicted number, or for survival the log hazard ratio.
        """
        return self._apply(Model.predict, X)

    def describe(self) -> pd.DataFrame:
        """List the model's features, the most important first.

        Returns
        -------
        DataFrame
            The ``feature`` in words, its ``family``, and its ``importance``: the standard deviation of what
            it adds to the score. Then its ``weight``, or a ``weight[class]`` for each of more than two
            classes; and in a small model, the training ``rows`` on which it is not zero. Features that mean
            nothing singly, such as a block of kernels, share a row and show no weight.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from featlift import ProximalSVC
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> model = ProximalSVC().fit(X, y)
        >>> model.describe().columns[:4].tolist()
        ['feature', 'family', 'importance', 'weight[0]']
        """
        return terms_frame(self._fitted)

    def summary(self) -> str:
        """Tell in a few lines what the model is made of.

        Returns
        -------
        str
            A small model whole, and of any other the leading rows of `describe`.
        """
        return summarize(self._fitted)

    def explain(self, X: Any) -> Explanation:
        """Share the score of each row or signal exactly among its inputs.

        Parameters
        ----------
        X : array-like or DataFrame
            Rows or signals like those of training.

        Returns
        -------
        Explanation
            The shares, with ways to rank and to draw them.

        References
        ----------
        S. Lundberg and S.-I. Lee, *A Unified Approach to Interpreting Model Predictions*, 2017.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from featlift import ProximalSVC
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> model = ProximalSVC().fit(X, y)
        >>> model.explain(X[:5]).values.shape  # Rows, columns and classes.
        (5, 4, 3)
        """
        with self._working():
            return Explanation.of(self._fitted, X)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """What a notebook shows: once fitted, the leading features."""
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_()
        return {"text/plain": repr(self), "text/html": self._overview().html(repr(self))}

    def _overview(self) -> Overview:
        return terms_overview(self._fitted)


class BlockClassifier(ClassifierMixin, BlockEstimator):
    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba`."""
        classes = self._fitted.classes
        assert classes is not None
        return classes

    def decision_function(self, X: Any) -> np.ndarray:
        """Give the scores that explanations add up to.

        Parameters
        ----------
        X : array-like or DataFrame
            Rows or signals like those of training.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            The log odds of the second of two classes. With more, one logit for each class.
        """
        return self._apply(Model.decisions, X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the probability of each class.

        Parameters
        ----------
        X : array-like or DataFrame
            Rows or signals like those of training.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`. Each row adds up to 1.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from featlift import ProximalSVC
        >>> X, y = load_iris(return_X_y=True, as_frame=True)
        >>> model = ProximalSVC().fit(X, y)
        >>> model.predict_proba(X[:1]).round(1).tolist()
        [[1.0, 0.0, 0.0]]
        """
        return self._apply(Model.probabilities, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy.

        Parameters
        ----------
        X : array-like or DataFrame
            Rows or signals like those of training.
        y : array-like of shape (n_rows,)
            Their labels, of any type that `fit` takes.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        float
            The share of the rows whose class is predicted.
        """
        classes = self.classes_.tolist()
        if self.classes_.dtype != object or all(isinstance(label, str) for label in classes):
            return super().score(X, y, sample_weight)
        # scikit-learn takes only text and numbers, and not intervals, dates or tuples.
        places = {label: place for place, label in enumerate(classes)}
        truth, predicted = ([places.get(label, -1) for label in each] for each in (y, self.predict(X)))
        return accuracy_score(truth, predicted, sample_weight=sample_weight)


def _check_input_features(estimator: Any, input_features: Any) -> None:
    """scikit-learn's rule for the argument of `get_feature_names_out`."""
    count = estimator.n_features_in_
    if input_features is None:
        return
    names = getattr(estimator, "feature_names_in_", input_features)
    require(list(names) == list(input_features), "input_features is not equal to feature_names_in_.")
    require(len(names) == count, f"input_features should have length equal to number of features ({count}).")


def seed_of(random_state: Any) -> int:
    """A seed, from a whole number, a generator or None."""
    if isinstance(random_state, Integral):
        return abs(int(random_state))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


def require_count(name: str, value: object, least: int = 1) -> None:
    """Refuse a setting that is not a whole number of at least `least`."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    require(is_whole and value >= least, f"{name} must be a whole number of {least} or more, not {value!r}.")  # type: ignore[operator]
