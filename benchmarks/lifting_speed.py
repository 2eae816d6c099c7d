"""The speed of the lifting transform, the vote and the proximal SVM, beside plain ways of doing the same.

python -m benchmarks.lifting_speed
"""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pywt
from sklearn.linear_model import Ridge, RidgeClassifier, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import markdown, timed
from featlift import DiscriminativeLifting, LocalVotingClassifier, ProximalSVC


def noise(*shape: int) -> tuple[np.ndarray, np.ndarray]:
    return np.random.default_rng(0).standard_normal(shape), np.arange(shape[0]) % 2


def ridge_loop(ridge, X: np.ndarray, y: np.ndarray, window: int = 4, levels: int = 3) -> None:
    """One fit for each coefficient."""
    for _ in range(levels):
        even = X[:, 1::2]
        X = (X[:, : 2 * even.shape[1] : 2] + even) / 2
        for place in range(even.shape[1]):
            first = np.clip(place - window // 2 + 1, 0, X.shape[1] - window)
            ridge.fit(np.column_stack([even[:, place], X[:, first : first + window]]), 2 * y - 1)


def against_peers(count: int, length: int) -> dict[str, float]:
    X, y = noise(count, length)
    lifting, alone = DiscriminativeLifting(), DiscriminativeLifting(n_jobs=1).fit(X, y)
    calls = {
        "fit": (partial(lifting.fit, X, y), 15),
        "loop of Ridge fits": (partial(ridge_loop, Ridge(), X, y), 3),
        "loop of RidgeCV fits, for leave-one-out": (partial(ridge_loop, RidgeCV([1.0]), X, y), 2),
        "transform": (partial(lifting.transform, X), 30),
        "transform, one thread": (partial(alone.transform, X), 30),
        "wavedec, db2": (partial(pywt.wavedec, X, "db2", level=3), 30),
        "wavedec, haar": (partial(pywt.wavedec, X, "haar", level=3), 30),
        "inverse_transform": (partial(lifting.inverse_transform, alone.transform(X)), 5),
        "LocalVotingClassifier fit": (partial(LocalVotingClassifier().fit, X, y), 3),
    }
    return {name: 1000 * timed(*call)[0] for name, call in calls.items()}


def growth(count: int, length: int) -> dict[str, float]:
    X, y = noise(count, length)
    lifting = DiscriminativeLifting()
    seconds = timed(partial(lifting.fit, X, y), 5)[0], timed(partial(lifting.transform, X), 15)[0]
    tracemalloc.start()
    lifting.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"fit, ms": 1000 * seconds[0], "transform, ms": 1000 * seconds[1], "fit's memory, MB": peak / 1e6}


def proximal(rows: int, columns: int) -> dict[str, float]:
    X, y = noise(rows, columns)
    models = {
        "ProximalSVC": ProximalSVC(),
        "RidgeClassifier": make_pipeline(StandardScaler(), RidgeClassifier()),
    }
    return {f"{name} fit, ms": 1000 * timed(partial(model.fit, X, y), 5)[0] for name, model in models.items()}


def table(measure, shapes: list[tuple[int, int]]) -> pd.DataFrame:
    rows = {f"{first:,} x {second:,}": measure(first, second) for first, second in shapes}
    return pd.DataFrame(rows).T.rename_axis("Shape")


if __name__ == "__main__":
    print(markdown(table(against_peers, [(100, 1500), (10_000, 256)]).T.rename_axis("Milliseconds"), 2))
    print(
        markdown(table(growth, [(1000, 1000), (4000, 1000), (16_000, 1000), (1000, 4000), (1000, 16_000)]), 1)
    )
    print(markdown(table(proximal, [(300, 32), (200_000, 50), (5000, 1000), (100, 7000)]), 1))
