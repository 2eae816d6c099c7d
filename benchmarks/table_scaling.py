"""The table classifier's time and memory on simulated tables of many shapes. Each runs in a new process.

    python -m benchmarks.table_scaling {shapes,growth,kernels,explain} [CASE ...]

A case is rows x columns x classes x categories in the first column, such as 6000x20x2x0.
"""

import argparse
import resource
import tempfile
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import featlift
from benchmarks.harness import markdown, timed
from benchmarks.table_data import make_table
from featlift import SupportFeatureClassifier

SHAPES = (
    "300x10x2x0",
    "6000x20x2x0",
    "6000x300x10x0",
    "200x20000x2x0",
    "20000x20x100x0",
    "400000x10x2x100000",
)
GROWTH = ("10000x28x2x0", "100000x28x2x0", "1000000x28x2x0", "10000000x28x2x0")
_BLOCK_ROWS, _TEST_ROWS, _EXPLAINED = 100_000, 20_000, 20


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-6


def parsed(case: str) -> list[int]:
    SupportFeatureClassifier().fit(*(small := make_table(900, 8, 2, 0, 0))).explain(small[0][:1])  # Warms up.
    return list(map(int, case.split("x")))


def shapes(case: str) -> dict[str, float]:
    rows, *shape = parsed(case)
    (X, y), (X_test, y_test) = make_table(rows, *shape, 1), make_table(min(rows, _TEST_ROWS), *shape, 2)
    fit_s, model = timed(partial(SupportFeatureClassifier().fit, X, y))
    result = {"error": 1 - model.score(X_test, y_test), "peak GB": peak_megabytes() / 1000, "fit": fit_s}
    forms = {"pandas": X_test, "Polars": pl.from_pandas(X_test), "array": X_test.to_numpy()}
    result |= {f"predict, {name}": timed(partial(model.predict, form), 2)[0] for name, form in forms.items()}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        calls = {
            "one row": partial(model.predict, X_test[:1]),
            "save": partial(featlift.save, model, path),
            "load": partial(featlift.load, path),
            "describe": model.describe,
            f"explain {_EXPLAINED}": partial(model.explain, X_test[:_EXPLAINED]),
            "report": partial(featlift.report, model, X_test, y_test, path.with_name("page"), held_out=True),
            "max_terms=20": partial(SupportFeatureClassifier(20).fit, X, y),
        }
        result |= {name: timed(call)[0] for name, call in calls.items()}
        return result | {"file MB": path.stat().st_size / 1e6}


def growth(case: str) -> dict[str, float]:
    """The table is never in memory, and the time to draw its blocks, twice, is not counted."""
    rows, *shape = parsed(case)
    drawing, before = [], peak_megabytes()

    def blocks():
        for block in range(-(-rows // _BLOCK_ROWS)):
            seconds, table = timed(partial(make_table, min(rows, _BLOCK_ROWS), *shape, 10 + block))
            drawing.append(seconds)
            yield table

    seconds, model = timed(partial(SupportFeatureClassifier().fit_blocks, blocks))
    used, (X, y) = peak_megabytes() - before, make_table(_BLOCK_ROWS, *shape, 2)
    loss = -np.log(model.predict_proba(X)[np.arange(len(y)), y]).mean()
    return {"fit, s": seconds - sum(drawing), "added GB": used / 1000, "log loss": loss}


def kernels(case: str) -> dict[str, float]:
    """The peer gets the best of four widths, found on a tenth of the rows in time that is not counted."""
    rows, *shape = parsed(case)
    (X, y), test = make_table(rows, *shape, 1), make_table(_BLOCK_ROWS, *shape, 2)

    def nystroem(centres: int, gamma: float):
        features = Nystroem(gamma=gamma, n_components=centres, random_state=0)
        return make_pipeline(features, RidgeClassifier(0.1))

    gammas = 2.0 ** np.arange(-1, 3) / X.shape[1]
    gamma = max(gammas, key=lambda gamma: nystroem(1024, gamma).fit(X[::10], y[::10]).score(*test))
    models = {
        "featlift": SupportFeatureClassifier(families=["kernels"]),
        "featlift, 1,024": SupportFeatureClassifier(families=["kernels"], n_centers=1024),
        "Nystroem, 1,024": nystroem(1024, gamma),
        "Nystroem, 2,048": nystroem(2048, gamma),
    }
    result = {}
    for name, model in models.items():
        result[f"{name}: fit, s"] = timed(partial(model.fit, X, y))[0]
        result[f"{name}: error"] = 1 - model.score(*test)
    return result


def explain(case: str) -> dict[str, float]:
    """SHAP's kernel explainer gets its default samples, and only 20 k-means centres as background."""
    import shap

    X, y = make_table(*parsed(case), 1)
    X, model = X.to_numpy(float), SupportFeatureClassifier().fit(X.to_numpy(float), y)
    explainer = shap.KernelExplainer(SVC().fit(X, y).decision_function, shap.kmeans(X, 20))
    first, ours = (timed(partial(model.explain, X[:1]), repeats)[0] for repeats in (1, 5))
    theirs = timed(partial(explainer.shap_values, X[:1], silent=True))[0]
    return {"first call, s": first, "a row, s": ours, "SHAP, s": theirs, "ratio": theirs / ours}


if __name__ == "__main__":
    parts = {
        "shapes": (shapes, SHAPES),
        "growth": (growth, GROWTH),
        "kernels": (kernels, ["200000x10x2x0", "200000x28x2x0"]),
        "explain": (explain, ["500x10x2x0", "4000x20x2x0", "4000x50x5x0"]),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("cases", nargs="*")
    options = parser.parse_args()
    measure, cases = parts[options.part]
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        results = pool.map(measure, cases := options.cases or cases, chunksize=1)
    print(markdown(pd.DataFrame(results, cases).T.rename_axis(options.part)))
