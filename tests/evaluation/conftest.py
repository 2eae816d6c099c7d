import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

import featlift
from featlift.losses.tweedie import Poisson
from featlift.training.outcomes import Numbers, Survival


class Given(BaseEstimator):
    """A fitted model whose rows are its answers."""

    def fit(self, X, y):
        raise AssertionError("A held-out test fits nothing.")

    def __sklearn_is_fitted__(self):
        return True

    def predict(self, X, exposure=1):
        return X[:, 0] * exposure


class GivenChances(ClassifierMixin, Given):
    def predict_proba(self, X):
        return X


class GivenNumbers(RegressorMixin, Given):
    loss = None

    def _outcome(self):
        return Numbers(loss=self.loss) if self.loss else Numbers()


class GivenHazards(Given):
    def _outcome(self):
        return Survival()

    def predict_survival(self, X, times):
        return np.exp(-np.exp(X[:, :1]) * times)


@pytest.fixture
def judge():
    """Evaluate answers as they are: probabilities, numbers, or the log hazards of exponential times."""

    def judge(answers, y, loss=None, **settings):
        if answers.ndim == 2:
            model = GivenChances()
            model.classes_ = np.arange(answers.shape[1])
        elif y.dtype.names:
            model = GivenHazards()
        else:
            model = GivenNumbers()
            model.loss = loss or (Poisson() if "exposure" in settings else None)
        return featlift.evaluate(model, answers.reshape(len(y), -1), y, held_out=True, **settings)

    return judge
