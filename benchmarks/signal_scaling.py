"""How `SignalClassifier`'s time and memory grow with the number, length, channels and classes of signals.

    python -m benchmarks.signal_scaling [CASE ...]

A case is signals x channels x samples x classes, such as 5000x1x256x3. Each runs in a new process.
The case `loop` times the first use with nothing compiled, and sets the inner loop beside a matrix product.
"""

import os
import resource
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import featlift
from benchmarks.harness import markdown, timed

CASES = (
    "5000x1x256x3",
    "50000x1x256x3",
    "200x1x10000x3",
    "1800x1x750x42",
    "400x64x256x2",
)
# For one bank: 60 make the responses, 18 settle the groups, and 56 pool.
_OPERATIONS_PER_POSITION = 134
_PREDICTED, _EXPLAINED = 1000, 30


def make_signals(
    count: int, channels: int, length: int, classes: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Noise in which each class has its own shape, a twelfth of the signal long, at a random time."""
    rng, size = np.random.default_rng(seed), length // 12
    shapes = np.random.default_rng(0).normal(size=(classes, 8))[:, np.arange(size) * 8 // size]
    X, y = rng.standard_normal((count, channels, length), np.float32), np.arange(count) % classes
    places = rng.integers(length - size, size=(count, 1)) + np.arange(size)
    X[np.arange(count)[:, None], 0, places] += shapes[y] * np.sqrt(32 / size)
    return X, y


def time_loop() -> None:
    """Rates are in operations on 16 numbers, where a multiply-add is one."""
    from threadpoolctl import threadpool_limits

    from featlift.signals.families.convolutions.banks import steps_of

    rng, y = np.random.default_rng(0), np.arange(160) % 2
    for name, X in [
        ("sliding shapes", make_signals(60, 1, 64, 2, 0)[0]),
        ("local classifiers", rng.normal(size=(160, 8)) + y[:, None] * np.eye(8)[3]),
    ]:
        first, later = (timed(partial(featlift.SignalClassifier().fit, X, y[: len(X)]))[0] for _ in range(2))
        print(f"Compiling the {name}: {first - later:.1f} s")
    X, y = make_signals(200, 1, 4096, 2, 0)
    block, matrix = featlift.SignalClassifier().fit(X, y).model_.blocks[0], np.ones((2048, 2048), np.float32)
    operations = len(X) * (X.shape[2] / steps_of(block.banks.scales)).sum() * _OPERATIONS_PER_POSITION
    with threadpool_limits(1):
        loop = operations / timed(lambda: block.add_scores(X, np.zeros((len(X), 1))), 3)[0]
        product = len(matrix) ** 3 / 16 / timed(lambda: matrix @ matrix.copy(), 3)[0]
    print(f"One core, billions a second: the loop {loop / 1e9:.1f}, a matrix product {product / 1e9:.1f}")


def run(case: str) -> dict[str, float]:
    count, channels, length, classes = map(int, case.split("x"))
    small = make_signals(160, 2, 24, 2, 0)
    featlift.SignalClassifier().fit(*small).explain(small[0][:2])  # Loads the compiled loops.
    X, y = make_signals(count, channels, length, classes, 1)
    X_test, y_test = make_signals(min(count, _PREDICTED), channels, length, classes, 2)
    fit_s, model = timed(lambda: featlift.SignalClassifier().fit(X, y))
    predict_s, predicted = timed(lambda: model.predict(X_test))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.featlift"
        save_s, load_s = timed(lambda: featlift.save(model, path))[0], timed(lambda: featlift.load(path))[0]
        size = path.stat().st_size / 1e6
    return {
        "accuracy": (predicted == y_test).mean(),
        "fit, s": fit_s,
        "peak, GB": peak,
        "predict, ms a signal": 1000 * predict_s / len(X_test),
        "explain, ms a signal": 1000 * timed(lambda: model.explain(X_test[:_EXPLAINED]))[0] / _EXPLAINED,
        "save and load, s": save_s + load_s,
        "file, MB": size,
    }


def main(cases: Sequence[str]) -> None:
    if cases == ["loop"]:
        with tempfile.TemporaryDirectory() as empty:
            os.environ["NUMBA_CACHE_DIR"] = empty  # Numba reads it on import, which has not happened yet.
            time_loop()
    else:
        with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            print(markdown(pd.DataFrame(pool.map(run, cases, chunksize=1), pd.Index(cases, name="case"))))


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
