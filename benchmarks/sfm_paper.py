"""Tables III to VI and Figures 1 to 3 of "Support Feature Machines: Support Vectors are not enough".

Every cell is stratified 10-fold cross-validation, with all preparation and search inside the training
fold. Cells are kept in `--cache`, so a run can be resumed.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import ParameterGrid, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import featlift
from benchmarks.harness import markdown
from benchmarks.table_data import protocol, table_paths

LETTERS = {"X": "columns", "Z": "projections", "H": "clusters", "K": "kernels"}
SEARCHES = {
    "SVML": (LinearSVC(dual=False), {"C": np.logspace(-3, 3, 7)}),
    "SVMG": (SVC(), {"C": np.logspace(-1, 2, 4), "gamma": 2.0 ** np.arange(-9, 0, 2)}),
    "kNN": (KNeighborsClassifier(), {"n_neighbors": range(1, 21)}),
    "CART": (DecisionTreeClassifier(random_state=0), {"max_leaf_nodes": [2, 4, 8, 16, 32]}),
}
# Each table's columns, as (classifier, feature space).
TABLES = {
    "III": {
        "SVML": ("SVML", "X"),
        "SVMG": ("SVMG", "X"),
        "SFM(K)": ("SVML", "K"),
        "default": ("default", ""),
    },
    "IV": {space: ("SVML", space) for space in ("K", "H", "K+H", "Z+H", "K+H+Z")},
    "V": {space: ("kNN", space) for space in ("X", "H", "K+H", "Z+H", "K+H+Z")},
    "VI": {space: ("CART", space) for space in ("X", "H", "K+H", "Z+H", "K+H+Z")},
}
# The accuracies and standard deviations that the paper prints, in the order of `TABLES`.
PUBLISHED = {
    "III": {
        "appendicitis": "87.6±10.3 86.7±9.4 86.8±11.0",
        "australian": "85.5±4.3 85.6±6.4 84.2±5.6",
        "diabetes": "76.9±4.5 76.2±6.1 77.6±3.1",
        "heart": "82.5±6.4 82.8±5.1 81.2±5.2",
        "hepatitis": "82.7±9.8 82.7±8.4 82.7±6.6",
        "ionosphere": "89.5±3.8 94.6±4.4 94.6±4.5",
        "leukemia": "98.6±4.5 84.6±12.1 87.5±8.1",
        "sonar": "75.5±6.9 86.6±5.8 88.0±6.4",
        "parity8": "33.4±5.9 12.1±5.9 11±4.3",
    },
    "IV": {
        "appendicitis": "86.8±11 89.8±7.9 89.8±7.9 89.8±7.9 89.8±7.9",
        "diabetes": "77.6±3.1 76.7±4.3 79.7±4.3 79.2±4.5 77.9±3.3",
        "heart": "81.2±5.2 84.8±5.1 80.6±6.8 83.8±6.6 78.9±6.7",
        "hepatitis": "82.7±6.6 83.9±5.3 83.9±5.3 83.9±5.3 83.9±5.3",
        "ionosphere": "94.6±4.5 93.1±6.8 94.6±4.5 93.0±3.4 94.6±4.5",
        "sonar": "83.6±12.6 66.8±9.2 82.3±5.4 73.1±11 87.5±7.6",
        "parity8": "11±4.3 99.2±1.6 97.6±2.0 99.2±2.5 96.5±3.4",
    },
    "V": {
        "appendicitis": "86.7±6.6 79.9±12 81.1±5.8 80.2±10.4 83.8±9.5",
        "diabetes": "75.5±5.7 76.7±4.3 73.6±3.8 76.8±4.6 71.5±3.5",
        "heart": "82.2±7.3 85.5±5.8 82.9±8.8 84.5±7.2 82.8±8.2",
        "hepatitis": "83.3±7.6 82.6±10.1 83.0±11 82.7±6.7 83.4±8.0",
        "ionosphere": "86.3±4.4 90.0±8.5 94.6±4.5 92.3±3.6 94.6±4.7",
        "sonar": "86.5±4.5 82.0±7.2 82.5±8.4 82.1±6.8 84.9±9.0",
        "parity8": "100±0 99.2±1.6 100±0 98.4±2.8 100±0",
    },
    "VI": {
        "appendicitis": "83.2±11 86.2±9.5 83.2±9.4 87.9±7.5 84.1±9.7",
        "diabetes": "73.0±4.7 76.3±4.2 72.8±3.6 75.8±3.2 76.0±4.7",
        "heart": "76.2±6.4 84.2±5.0 81.3±7.6 82.2±5.6 83.8±5.6",
        "hepatitis": "75.6±8.5 85.3±8.3 85.3±8.3 80.7±11.2 80.7±11",
        "ionosphere": "88.0±3.5 93.8±3.4 87.4±6.2 93.2±4.3 93.7±4.0",
        "sonar": "72.1±5.8 64.3±8.9 64.3±8.9 73.1±13.6 74.0±7.3",
        "parity8": "49.2±1.0 98.5±2.7 97.6±2.8 95.3±5.2 98.8±1.8",
    },
}
FIGURES = {
    "alpha": [(0.005, 0), (0.05, 0), (0.1, 0)],
    "delta": [(0, 0.5), (0, 0.6), (0, 0.7)],
    "extremes": [(0.2, 0.75), (0, 0)],
}


def make_features(name: str, space: str) -> Any:
    # For two classes, the F statistic ranks genes much as Fisher's index does.
    genes = [SelectKBest(k=100)] if name == "leukemia" else []
    return make_pipeline(*genes, featlift.SupportFeatures([LETTERS[letter] for letter in space.split("+")]))


def tuned(features: Any, classifier: str, X: pd.DataFrame, y: np.ndarray) -> Any:
    """Search in three inner folds. Each builds its own features, as pure clusters flatter their own rows."""
    model, grid = SEARCHES[classifier]
    models = [clone(model).set_params(**setting) for setting in ParameterGrid(grid)]
    scores = np.zeros(len(models))
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
        seen, unseen = features.fit_transform(X.iloc[train], y[train]), features.transform(X.iloc[test])
        scores += [each.fit(seen, y[train]).score(unseen, y[test]) for each in models]
    return make_pipeline(features, models[scores.argmax()])


def accuracies(data: Path, name: str, classifier: str, space: str) -> np.ndarray:
    X, y = (
        featlift.datasets.make_parity(8)
        if name == "parity8"
        else protocol(data).load_table(table_paths(data)[name])
    )
    X, y, scores = pd.DataFrame(X), np.unique(y, return_inverse=True)[1], []
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(X, y):
        seen = (X.iloc[train], y[train])
        is_default = classifier == "default"
        model = (
            featlift.SupportFeatureClassifier()
            if is_default
            else tuned(make_features(name, space), classifier, *seen)
        )
        scores.append(model.fit(*seen).score(X.iloc[test], y[test]))
    return 100 * np.array(scores)


def table(number: str, cell: Any) -> pd.DataFrame:
    """Ours, then the paper's in brackets; a star marks a difference beyond the paper's standard deviation."""
    rows = {}
    for name, published in PUBLISHED[number].items():
        rows[name] = {}
        for (title, setup), theirs in zip(TABLES[number].items(), [*published.split(), ""], strict=False):
            ours = cell(name, *setup)
            rows[name][title] = f"{ours.mean():.1f}±{ours.std(ddof=1):.1f}"
            if theirs:
                mean, spread = map(float, theirs.split("±"))
                rows[name][title] += f" ({theirs})" + " *" * int(abs(ours.mean() - mean) > spread)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("data")


def draw_figures(folder: Path) -> None:
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    X = rng.normal(size=(600, 2)) + np.outer(y, [3, 0])
    for name, settings in FIGURES.items():
        figure = Figure((3.2 * len(settings), 2.6), layout="constrained")
        for axes, (alpha, delta) in zip(figure.subplots(1, len(settings)), settings, strict=True):
            kept = featlift.SupportFeatures("kernels", beta=16, alpha=alpha, delta=delta).fit(X, y).support_
            axes.scatter(*X.T, s=7, c=np.where(y, "tab:orange", "tab:blue"), linewidths=0)
            axes.scatter(*X[kept].T, s=24, facecolors="none", edgecolors="black", linewidths=0.5)
            axes.set(title=f"alpha {alpha}, delta {delta}: {len(kept)} kept", xticks=[], yticks=[])
        figure.savefig(folder / f"support-features-{name}.png", dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--figures", type=Path, default=Path("docs/papers"), help="the folder to draw in")
    parser.add_argument("--tables", nargs="*", choices=TABLES, default=list(TABLES))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    draw_figures(options.figures)
    cached = Memory(options.cache, verbose=0).cache(accuracies)
    for number in options.tables:
        print(
            f"Table {number}\n\n{markdown(table(number, lambda *cell: cached(options.data, *cell)))}\n",
            flush=True,
        )
    if "III" in options.tables:
        real = [name for name in PUBLISHED["III"] if name != "parity8"]
        ours = np.mean([cached(options.data, name, "default", "") for name in real])
        theirs = np.mean([float(PUBLISHED["III"][name].split()[2].split("±")[0]) for name in real])
        print(f"Mean over the real tables: the default {ours:.1f}, the paper's SFM(K) {theirs:.1f}.")


if __name__ == "__main__":
    main()
