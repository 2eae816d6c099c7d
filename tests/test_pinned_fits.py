"""Seeded fits do no worse than they did in release 0.1.0, beyond the noise between seeds."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, root_mean_squared_error

import featlift


def table(rng):
    X = pd.DataFrame(rng.normal(size=(3000, 6)), columns=list("abcdef"))
    X["ward"] = rng.choice(["east", "west", "north"], 3000)
    score = 2 * np.sin(2 * X.a) * X.b + 2 * (X.c > 0.5) * (X.ward == "east") + X.d
    X.loc[::9, "c"] = np.nan
    return X, score.to_numpy() + rng.logistic(size=3000) / 2


def cases(name):
    """An estimator, its data, and how many of the rows it trains on."""
    X, amounts = table(np.random.default_rng(0))
    waves = featlift.datasets.make_waveform(2000, random_state=0)
    return {
        "two classes": (featlift.SupportFeatureClassifier(), X, amounts > 0, 1000),
        "four classes": (featlift.SupportFeatureClassifier(), X, np.digitize(amounts, [-1, 0, 1.5]), 1000),
        "numbers": (featlift.SupportFeatureRegressor(), X, amounts, 1000),
        "rules": (featlift.SupportFeatureClassifier(max_terms=10), X, amounts > 0, 1000),
        "proximal": (featlift.ProximalSVC(), X, amounts > 0, 1000),
        "signals": (featlift.SignalClassifier(), *waves, 300),
        "vote": (featlift.LocalVotingClassifier(), *waves, 300),
    }[name]


def loss_of(name):
    estimator, X, y, count = cases(name)
    model = estimator.fit(X[:count], y[:count])
    if name == "numbers":
        return root_mean_squared_error(y[count:], model.predict(X[count:]))
    return log_loss(y[count:], model.predict_proba(X[count:]))


PINNED = {
    "two classes": 0.43,
    "four classes": 1.0302,
    "numbers": 1.0645,
    "rules": 0.4128,
    "proximal": 0.5965,
    "signals": 0.3645,
    "vote": 0.4105,
}


@pytest.mark.parametrize("name", PINNED)
def test_the_loss_on_new_rows_has_not_risen(name):
    assert loss_of(name) < 1.04 * PINNED[name]
