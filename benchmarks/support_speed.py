"""`SupportFeatures` with a linear SVM against the search over Gaussian SVMs that it replaces.

Both are fitted on the protocol's 4,000 training rows, and use all cores. Name tables to run only those.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import featlift
from benchmarks.harness import geometric_mean, markdown, timed
from benchmarks.table_data import protocol, table_paths

TABLES = ("magic", "phoneme", "satimage", "spambase")


def make_models(columns: int) -> dict[str, Any]:
    grid = {"C": np.logspace(-1, 2, 4), "gamma": 4.0 ** np.arange(-2, 3) / columns}
    return {
        "SVC search": make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid, cv=3, n_jobs=-1)),
        "ProximalSVC": make_pipeline(featlift.SupportFeatures(), featlift.ProximalSVC()),
        "LinearSVC": make_pipeline(featlift.SupportFeatures(), LinearSVC(C=0.1, dual=False, tol=0.01)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("tables", nargs="*", default=TABLES)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rules, rows = protocol(options.data), {}
    for table in options.tables:
        X, y = rules.load_table(table_paths(options.data)[table])
        train, test = rules.splits(y)[0]
        rows[table] = {"rows": len(train)}
        for name, model in make_models(X.shape[1]).items():
            with parallel_config("threading"):  # libsvm releases the GIL, so no process has to start.
                model.fit(X.iloc[train[:200]], y[train[:200]])
                rows[table][f"{name}, s"] = timed(partial(model.fit, X.iloc[train], y[train]))[0]
            rows[table][f"{name}, error"] = 1 - model.score(X.iloc[test], y[test])
    results = pd.DataFrame.from_dict(rows, orient="index").rename_axis("table")
    print(markdown(results), end="\n\n")
    for name in ("ProximalSVC", "LinearSVC"):
        print(f"With {name}: {geometric_mean(results['SVC search, s'] / results[f'{name}, s']):.1f}x")


if __name__ == "__main__":
    main()
