"""`SignalClassifier`: the default model for classes of signals."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.losses.targets import Targets
from featlift.signals.estimators.base import SignalEstimator
from featlift.signals.events import EventClassifier, signal_targets
from featlift.signals.layout import Signals
from featlift.training.outcomes import Outcome


@dataclass(eq=False, repr=False, kw_only=True)
class SignalClassifier(SignalEstimator, EventClassifier):
    """Named features of signals, weighed by a linear model, with calibrated probabilities.

    Short shapes slide along the signal at every scale. Rhythms, evoked templates, local classifiers and
    quantiles join them as far as they help on signals that were left out.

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
    class_weight : dict or "balanced", optional
        Weights by class, to make `predict` find a rare one more often.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, in the order of `predict_proba`.
    event_id_ : dict
        Their names, if they are MNE's events.
    weights_ : ndarray of shape (n_features, n_outputs)
        The score is ``transform(X) @ weights_ + intercept_``.
    intercept_ : ndarray of shape (n_outputs,)
        The score of a signal whose features are all zero.

    References
    ----------
    A. Dempster, D. Schmidt and G. Webb, *MiniRocket*, 2021; *Hydra*, 2023; *QUANT*, 2024.

    K. Ang et al., *Filter Bank Common Spatial Pattern (FBCSP) in Brain-Computer Interface*, 2008.

    W. Jakuczun, *Classifying Signals With Local Classifiers*.

    Examples
    --------
    >>> from featlift import SignalClassifier
    >>> from featlift.datasets import make_cylinder_bell_funnel
    >>> X, y = make_cylinder_bell_funnel(200)
    >>> SignalClassifier().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.95
    True
    """

    class_weight: Any = None

    def _learned(
        self, X: Any, signals: Signals, y: Any, counts: np.ndarray, groups: Any
    ) -> tuple[Signals, Outcome, Targets]:
        return signal_targets(X, signals, y, counts, self.class_weight, groups)
