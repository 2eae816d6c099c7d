"""Fits on a GPU beside the same fits on all the processor's cores.

python -m benchmarks.gpu [--device cuda] [CASE ...]
"""

import argparse
from functools import cache, partial

import pandas as pd
from sklearn.metrics import log_loss

from benchmarks.harness import markdown, timed
from benchmarks.signal_scaling import make_signals
from benchmarks.table_data import make_table
from featlift import SignalClassifier, SupportFeatureClassifier

_TEST_ROWS, _TEST_SIGNALS = 100_000, 2000


@cache
def tables(rows: int) -> tuple:
    return make_table(rows, 28, 2, 0, 1), make_table(_TEST_ROWS, 28, 2, 0, 2)


def signals(count: int, *shape: int) -> tuple:
    return make_signals(count, *shape, 1), make_signals(_TEST_SIGNALS, *shape, 2)


KERNELS = partial(SupportFeatureClassifier, families=["kernels"], n_centers=4096, memory="8GB")
CASES = {
    "kernels-1M": (KERNELS, partial(tables, 1_000_000)),
    "kernels-10M": (KERNELS, partial(tables, 10_000_000)),
    "default-10M": (SupportFeatureClassifier, partial(tables, 10_000_000)),
    "signals-5k": (SignalClassifier, partial(signals, 5000, 1, 256, 3)),
    "signals-50k": (SignalClassifier, partial(signals, 50_000, 1, 256, 3)),
    "signals-long": (SignalClassifier, partial(signals, 2000, 1, 10_000, 3)),
    "signals-64ch": (SignalClassifier, partial(signals, 2000, 64, 256, 2)),
}


def measure(case: str, gpu: str) -> dict[str, float]:
    """A first fit on a part of the data compiles the loops and starts the GPU."""
    (estimator, make), result = CASES[case], {}
    (X, y), (X_test, y_test) = make()
    for device in ("cpu", gpu):
        estimator(device=device).fit(X[: len(y) // 10], y[: len(y) // 10])
        result[f"{device}, s"], model = timed(partial(estimator(device=device).fit, X, y))
        result[f"{device}, log loss"] = log_loss(y_test, model.predict_proba(X_test))
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("cases", nargs="*", default=list(CASES))
    options = parser.parse_args()
    results = [measure(case, options.device) for case in options.cases]
    print(markdown(pd.DataFrame(results, pd.Index(options.cases, name="case")), 4))
