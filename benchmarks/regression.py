"""The regressor against default LightGBM, predicting a numeric column of a real table from the others.

python -m benchmarks.regression --data DIR
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor

from benchmarks.harness import geometric_mean, markdown, timed
from benchmarks.table_data import protocol, table_paths
from benchmarks.table_peers import THREADS, as_peer_likes
from featlift import SupportFeatureRegressor

TASKS = {
    "adult": "age",
    "bank_marketing": "age",
    "diabetes": "bmi",
    "german_credit": "credit_amount",
    "heart": "max_heart_rate",
    "magic": "fLength",
    "phoneme": "harmonic1",
    "satimage": "pixel1_band1",
    "segment": "region-centroid-row",
    "vehicle": "Comp",
    "wine_quality_white": "alcohol",
}


def measure(data: Path, name: str, column: str) -> dict[str, float]:
    rules = protocol(data)
    X, classes = rules.load_table(table_paths(data)[name])
    y, X = X[column].to_numpy(float), X.drop(columns=column)
    rows = []
    for train, test in rules.splits(classes):
        row = {}
        for peer, model in (
            ("featlift", SupportFeatureRegressor()),
            ("lightgbm", LGBMRegressor(n_jobs=THREADS, verbose=-1)),
        ):
            table = as_peer_likes(peer, X)
            row[f"{peer} fit, s"] = timed(partial(model.fit, table.iloc[train], y[train]))[0]
            row[f"{peer} RMSE"] = np.sqrt(np.mean((model.predict(table.iloc[test]) - y[test]) ** 2))
        rows.append(row)
    return pd.DataFrame(rows).mean().to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    measure(data, "adult", "age")  # Compiles and warms up.
    results = pd.DataFrame(
        {f"{name}: {column}": measure(data, name, column) for name, column in TASKS.items()}
    ).T
    results["RMSE ratio"] = results["featlift RMSE"] / results["lightgbm RMSE"]
    print(markdown(results.rename_axis("task")))
    print(f"RMSE ratio, geometric mean: {geometric_mean(results['RMSE ratio']):.3f}")
    print(f"Fit time ratio: {geometric_mean(results['featlift fit, s'] / results['lightgbm fit, s']):.2f}")


if __name__ == "__main__":
    main()
