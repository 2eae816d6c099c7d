import numpy as np
import pandas as pd
import pytest

from featlift import SupportFeatureClassifier


@pytest.fixture(scope="session")
def clinic():
    """A frame with every kind of column, and labels that depend on several."""
    rng, n = np.random.default_rng(0), 900
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 90, n),
            "glucose": np.where(rng.random(n) < 0.1, np.nan, rng.normal(120, 30, n)),
            "ward": rng.choice(["north", "south", "east", None], n),
            "smoker": rng.random(n) < 0.3,
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )
    risk = (X.age > 60) * (X.glucose > 120) * 3 + (X.ward == "east") * 2 + X.smoker - 1.5
    return X, np.where(risk + rng.logistic(size=n) * 0.5 > 0, "ill", "well")


@pytest.fixture(scope="session")
def clinic_model(clinic):
    return SupportFeatureClassifier().fit(*clinic)


@pytest.fixture(scope="session")
def rings():
    def make(n, seed=0, columns=4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(n, columns))
        return X, (np.hypot(X[:, 0], X[:, 1]) + 0.25 * rng.normal(size=n) > 1.2).astype(int)

    return make


@pytest.fixture
def rng():
    return np.random.default_rng(0)
