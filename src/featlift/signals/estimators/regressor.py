"""`SignalRegressor`: the default model for a number, from signals or spectra."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from featlift.errors import require
from featlift.losses.targets import Targets
from featlift.model.model import Model
from featlift.signals.estimators.base import SignalEstimator
from featlift.signals.events import labelled_like
from featlift.signals.layout import Signals
from featlift.signals.recordings.placing import no_labels_message
from featlift.training.outcomes import Numbers, Outcome


@dataclass(eq=False, repr=False, kw_only=True)
class SignalRegressor(RegressorMixin, SignalEstimator):
    """Named features of signals or spectra, weighed by a linear model to predict a number.

    It has the families of `SignalClassifier` but the local classifiers. A signal of one channel also gets
    the smoothed slopes that spectra need. If no training target is negative, no prediction is.

    Parameters
    ----------
    max_terms : int, optional
        At most this many features, each of which can be read and worked out from `summary()`.
    device : str, default="cpu"
        "cuda" computes the sliding shapes on a GPU while fitting.
    random_state : int, Generator or None, default=0
        The seed of the shapes and the folds.
    n_jobs : int, optional
        The number of threads. By default all that are allowed.
    verbose : bool, default=False
        Print progress to standard error.

    Attributes
    ----------
    weights_ : ndarray of shape (n_features, 1)
        The prediction is ``transform(X) @ weights_ + intercept_``.
    intercept_ : ndarray of shape (1,)
        The prediction for a signal whose features are all zero.

    References
    ----------
    A. Savitzky and M. Golay, *Smoothing and Differentiation of Data by Simplified Least Squares
    Procedures*, Analytical Chemistry 36, 1964.

    Examples
    --------
    >>> import numpy as np
    >>> from featlift import SignalRegressor
    >>> rng, nm = np.random.default_rng(0), np.arange(900, 1100, 2)
    >>> y = rng.random(80)
    >>> X = y[:, None] * np.exp(-(((nm - 970) / 6) ** 2)) + rng.normal(size=(80, 100)).cumsum(axis=1) / 50
    >>> model = SignalRegressor().fit(X[:60], y[:60], times=nm, axis_name="wavelength, nm")
    >>> model.score(X[60:], y[60:]) > 0.95
    True
    >>> model.predict_interval(X[60:]).shape
    (20, 2)
    """

    def _learned(
        self, X: Any, signals: Signals, y: Any, counts: np.ndarray, groups: Any
    ) -> tuple[Signals, Outcome, Targets]:
        require(len(signals) > 1, "A regressor needs more than one sample to learn from.")
        if y is None and signals.layout.cutting is not None:  # Windows bring numbers; epochs only events.
            require(signals.labels is not None, no_labels_message())
            y = signals.labels
        return signals, *Numbers().learned(y, counts, signals.groups_or(groups))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Measure R².

        Parameters
        ----------
        X : array-like, DataFrame, list or mne.Epochs
            Signals like those of training.
        y : array-like of shape (n_signals,), optional
            Their numbers. By default those that windows or recordings bring.
        sample_weight : array-like of shape (n_signals,), optional
            How much each signal counts.

        Returns
        -------
        float
            The share of the variance that the predictions explain.
        """
        if y is None and self._fitted.encoder.layout.cutting is not None:
            X, y = labelled_like(X, y, self._fitted)
        return super().score(X, y, sample_weight)

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Give bounds that hold a share of new outcomes, from the errors on held-out training signals.

        Parameters
        ----------
        X : array-like, DataFrame, list or mne.Epochs
            Signals like those of training.
        level : float, default=0.9
            The share of outcomes that the bounds hold.

        Returns
        -------
        ndarray of shape (n_signals, 2)
            The lower and the upper bound.
        """
        return self._apply(partial(Model.interval, level=level), X)
