import numpy as np
import pandas as pd
import pytest

import featlift


def _outcome(kind, score, seed=0, **settings):
    """An estimator, and labels whose score under its loss is the given one."""
    rng, score = np.random.default_rng(seed + 1000), np.asarray(score, float)
    if kind in ("two", "many"):
        logits = np.column_stack([0 * score, score, -score / 2][: 2 if kind == "two" else 3])
        labels = np.array(["a", "b", "c"])[(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)]
        return featlift.SupportFeatureClassifier(**settings), labels
    if kind == "survival":
        ends, left = rng.exponential(np.exp(-score)), rng.exponential(3, len(score))
        y = pd.DataFrame({"time": np.minimum(ends, left), "event": ends < left})
        return featlift.SupportFeatureSurvival(**settings), y
    mean = np.exp(score)
    draws = {
        "squared": lambda: score + rng.normal(size=len(score)),
        "poisson": lambda: rng.poisson(mean),
        "gamma": lambda: rng.gamma(2, mean / 2),
        "tweedie": lambda: rng.gamma(rng.poisson(2 * mean**0.5), mean**0.5 / 2),
    }
    return featlift.SupportFeatureRegressor(loss=kind, **settings), draws[kind]()


def _score(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.fixture(scope="session")
def outcome():
    return _outcome


@pytest.fixture(scope="session")
def score_of():
    return _score
