"""`SupportFeatureSurvival`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from featlift.losses.concordance import concordance
from featlift.model.model import Model
from featlift.tables.estimators.base import TableEstimator
from featlift.training.labels import row_weights, times_and_events
from featlift.training.outcomes import Outcome, Survival


@dataclass(eq=False, repr=False)
class SupportFeatureSurvival(TableEstimator):
    """Proportional hazards on explicit features of a table, for the time to an event.

    ``y`` is scikit-survival's structured array, or a frame with the columns ``time`` and ``event``. `predict`
    gives the log hazard ratio: the higher it is, the sooner the event.

    Parameters
    ----------
    %(parameters)s

    Attributes
    ----------
    %(attributes)s

    References
    ----------
    D. R. Cox, *Regression Models and Life-Tables*, 1972. Ties are treated as by B. Efron, 1977.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from featlift import SupportFeatureSurvival
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"age": rng.uniform(40, 90, 500)})
    >>> years = rng.exponential(10 * np.exp((65 - X.age) / 15))
    >>> y = pd.DataFrame({"time": np.minimum(years, 12), "event": years < 12})
    >>> model = SupportFeatureSurvival().fit(X, y)
    >>> model.score(X, y) > 0.7
    True
    >>> model.predict_survival(X[:3], times=[1, 5]).shape
    (3, 2)
    """

    def _outcome(self) -> Outcome:
        return Survival()

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """Give each row's chance of having no event up to each time.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
            Rows like those of training.
        times : array-like of shape (n_times,)
            In the unit of the training times. Past the last event of training, a curve stays level.

        Returns
        -------
        ndarray of shape (n_rows, n_times)
            The survival curves.
        """
        return self._apply(partial(Model.survival, times=times), X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure Harrell's concordance.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
            Rows like those of training.
        y : structured array or DataFrame
            Their times and events.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        float
            Among the pairs of rows whose order is known, the share in which the higher risk came first.
        """
        risks = np.asarray(self.predict(X))
        return concordance(*times_and_events(y, len(risks)), risks, row_weights(sample_weight, len(risks)))
