import numpy as np
import pandas as pd
import pytest


def _planted(rows, seed):
    """Columns that act alone, a pair that acts only together, and six of noise. Returns each one's part."""
    rng = np.random.default_rng(seed)
    names = ["wave", "line", "step", "left", "right", *(f"noise {place}" for place in range(5))]
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, len(names))), columns=names)
    X["ward"], X["shift"] = rng.choice(list("abcd"), rows), rng.choice(list("xyz"), rows)
    return X, sum(shape(X[name]) for name, shape in SHAPES.items()) + 0.6 * X.left * X.right


SHAPES = {
    "wave": lambda x: np.sin(2 * x),
    "line": lambda x: -0.5 * x,
    "step": lambda x: 1.5 * (x > 0.7) - 1.5 * 1.3 / 4,
    "ward": lambda x: x.map({"a": 0.6, "b": -0.6, "c": 0.0, "d": 0.0}),
}


@pytest.fixture(scope="session")
def planted():
    return _planted


@pytest.fixture(scope="session")
def shapes():
    return SHAPES
