"""The table classifier beside the quickest peers: LightGBM's fit, and CatBoost's prediction of 20,000 rows.

OMP_NUM_THREADS=1 python -m benchmarks.table_speed --data DIR --models FOLDER [TABLE ...]

CatBoost's fit is slow and is not timed here, so its models are kept in the folder for the next run.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import geometric_mean, markdown, timed
from benchmarks.table_data import protocol, table_paths
from benchmarks.table_peers import CLASSIFIERS, THREADS, as_peer_likes

TABLES = """german_credit segment sick spambase wine_quality_white phoneme optdigits satimage
mammography magic bank_marketing adult shuttle""".split()  # noqa: SIM905


def measure(X: pd.DataFrame, y: np.ndarray, kept: Path) -> dict[str, float]:
    train, test = np.split(np.random.default_rng(0).permutation(len(y)), [int(0.8 * len(y))])
    X, y, new = X.iloc[train], y[train], X.iloc[np.resize(test, 20_000)].reset_index(drop=True)
    ours, lightgbm, catboost = (CLASSIFIERS[name](X) for name in ("featlift", "lightgbm", "catboost"))
    if not kept.exists():
        catboost.fit(as_peer_likes("catboost", X), y).save_model(kept)
    catboost.load_model(kept)
    fit = timed(partial(ours.fit, X, y), 3)[0]
    its_fit = timed(partial(lightgbm.fit, as_peer_likes("lightgbm", X), y), 3)[0]
    prediction = timed(partial(ours.predict_proba, new), 5)[0]
    its_rows = as_peer_likes("catboost", new)
    its_prediction = timed(partial(catboost.predict_proba, its_rows, thread_count=THREADS), 5)[0]
    return {
        "fit, s": fit,
        "LightGBM's / ours": its_fit / fit,
        "prediction, ms": 1000 * prediction,
        "CatBoost's / ours": its_prediction / prediction,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--models", type=Path, required=True)
    given = parser.parse_args()
    load, paths = protocol(given.data).load_table, table_paths(given.data)
    rows = {name: measure(*load(paths[name]), given.models / f"{name}.cbm") for name in given.tables}
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = table.apply(geometric_mean)
    print(markdown(table.rename_axis(f"threads: {THREADS}"), 2))


if __name__ == "__main__":
    main()
