"""scikit-learn's interface to a fitted `Model`, written once for every estimator built of blocks."""

from __future__ import annotations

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
        return self._fitted.encoder.n_inputs

    @property
    def feature_names_in_(self) -> np.ndarray:
        names = self._fitted.encoder.given_names
        if names is None:
            raise AttributeError("The training data had no column names.")
        return np.array(names, dtype=object)

    def transform(self, X: Any) -> np.ndarray:
        """The explicit features, one column each."""
        with self._working():
            return self._fitted.features(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The columns of `transform`, in words."""
        _check_input_features(self, input_features)
        return np.array(self._fitted.feature_names(), dtype=object)


class BlockEstimator(ModelEstimator):
    model_: Model

    @property
    def weights_(self) -> np.ndarray:
        """(features, outputs): the score is `transform(X) @ weights_ + intercept_`."""
        return self._fitted.weights

    @property
    def intercept_(self) -> np.ndarray:
        return self._fitted.bias

    def _apply(self, method: Callable[[Model, Any], np.ndarray], X: Any) -> np.ndarray:
        with self._working():
            return method(self._fitted, X)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class, or the predicted number."""
        return self._apply(Model.predict, X)

    def describe(self) -> pd.DataFrame:
        """One row per feature, most important first, with its family, importance and weights."""
        return terms_frame(self._fitted)

    def summary(self) -> str:
        """`describe()` as short text."""
        return summarize(self._fitted)

    def explain(self, X: Any) -> Explanation:
        """The score of each row or signal, shared exactly among its inputs."""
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
        classes = self._fitted.classes
        assert classes is not None
        return classes

    def decision_function(self, X: Any) -> np.ndarray:
        """The second class's log odds; with more classes, one logit for each."""
        return self._apply(Model.decisions, X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """One probability per class, in the order of `classes_`."""
        return self._apply(Model.probabilities, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, for labels of any type that `fit` takes."""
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
