"""Table models of at most 20 features against imodels' FIGS and RuleFit.

`--errors` runs every split and `--times` fits the first split of each two-class table, ours and
RuleFit in turn. Results are kept per table and model in `--cache`, so a run can be resumed.
"""

from __future__ import annotations

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imodels import FIGSClassifier, RuleFitClassifier
from joblib import Memory
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import featlift
from benchmarks.harness import geometric_mean, markdown, timed
from benchmarks.table_data import protocol, suite_paths

SIZE = 20
MODELS = ("featlift", "FIGS", "RuleFit")


def make_model(name: str) -> Any:
    if name == "featlift":
        return featlift.SupportFeatureClassifier(max_terms=SIZE)
    numbers = make_column_selector(dtype_include="number")
    prepare = make_column_transformer(
        (SimpleImputer(strategy="median", add_indicator=True), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    peer = FIGSClassifier if name == "FIGS" else RuleFitClassifier
    return make_pipeline(prepare, peer(max_rules=SIZE, random_state=0))


def error(data: Path, table: str, name: str) -> float:
    rules = protocol(data)
    X, labels = rules.load_table(suite_paths(data)[table])
    y = np.unique(labels, return_inverse=True)[1]
    if name == "RuleFit" and y.max() > 1:  # It takes two classes only.
        return np.nan
    errors = [
        np.mean(make_model(name).fit(X.iloc[train], y[train]).predict(X.iloc[test]) != y[test])
        for train, test in rules.splits(labels)
    ]
    return float(np.mean(errors))


def fit_seconds(data: Path, table: str) -> dict[str, float]:
    rules = protocol(data)
    X, labels = rules.load_table(suite_paths(data)[table])
    train = rules.splits(labels)[0][0]
    X, y = X.iloc[train], np.unique(labels[train], return_inverse=True)[1]
    make_model("featlift").fit(X, y)  # Loads the compiled loops.
    names = ("featlift", "RuleFit") if y.max() == 1 else ("featlift",)
    return {name: timed(partial(make_model(name).fit, X, y))[0] for name in names}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--errors", nargs="*", choices=MODELS)
    parser.add_argument("--times", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    cached, tables = Memory(options.cache, verbose=0).cache, list(suite_paths(options.data))
    if options.errors is not None:
        names = options.errors or MODELS
        errors = pd.DataFrame(
            [[cached(error)(options.data, table, name) for name in names] for table in tables],
            pd.Index(tables, name="table"),
            names,
        )
        print(markdown(errors), end="\n\n")
        for name in names:
            both = errors[errors[name].notna()]
            first, wins = both[names[0]], (both[names[0]] < both[name] - 1e-9).sum()
            print(f"{name}: {both[name].mean():.4f} on {len(both)} tables;", end=" ")
            print(f"{names[0]} has {first.mean():.4f} there, and is lower on {wins}.")
    if options.times:
        seconds = pd.DataFrame(
            [cached(fit_seconds)(options.data, table) for table in tables], pd.Index(tables, name="table")
        )
        ratios = (seconds["RuleFit"] / seconds["featlift"]).dropna()
        print(markdown(seconds, 2), end="\n\n")
        print(f"RuleFit's time over ours: {geometric_mean(ratios):.1f} (least {ratios.min():.1f}).")


if __name__ == "__main__":
    main()
