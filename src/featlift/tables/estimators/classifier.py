"""`SupportFeatureClassifier`."""

from dataclasses import dataclass
from typing import Any

from featlift.model.estimator import BlockClassifier
from featlift.tables.estimators.base import TableEstimator
from featlift.training.outcomes import Classes, Outcome


@dataclass(eq=False, repr=False, kw_only=True)
class SupportFeatureClassifier(TableEstimator, BlockClassifier):
    """A calibrated linear model on explicit features of a table: columns, windows, kernels and boxes.

    Parameters
    ----------
    %(parameters)s
    class_weight : "balanced" or dict, optional
        Weights by class. Probabilities are then those of the weighted classes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of `predict_proba`'s columns.
    %(attributes)s

    References
    ----------
    T. Maszczyk and W. Duch, *Support Feature Machines: Support Vectors are not enough*, 2010.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from featlift import SupportFeatureClassifier
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = SupportFeatureClassifier().fit(X[:450], y[:450])
    >>> model.score(X[450:], y[450:]) > 0.95
    True
    """

    class_weight: Any = None

    def _outcome(self) -> Outcome:
        return Classes(class_weight=self.class_weight)
