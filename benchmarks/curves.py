"""Curves and pairs (`interactions=10`), and the time that `summary()` takes.

python -m benchmarks.curves errors outcomes --data DIR
python -m benchmarks.curves speed --data DIR [--tables NAME...]
python -m benchmarks.curves bands constraints findings scaling summaries
"""

import argparse
import runpy
import sys
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from time import process_time
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

import featlift
from benchmarks.harness import geometric_mean, markdown, timed
from benchmarks.table_data import protocol, suite_paths

PAIRS = 10
KINDS = ("two classes", "squared", "poisson", "survival")
SHAPES = {
    "line": lambda x: 0.4 * x,
    "wave": lambda x: np.sin(2 * x),
    "bowl": lambda x: 0.25 * np.minimum(x**2, 6),
    "plateau": lambda x: 0.6 * np.tanh(2 * x),
    "hinge": lambda x: 0.6 * np.maximum(x, 0),
    "step": lambda x: 1.0 * (x > 0.5),
    "faint": lambda x: 0.07 * x,
}


def simulated(kind: str, score: np.ndarray, rng: np.random.Generator, **settings: Any) -> tuple[Any, Any]:
    """An estimator, and labels that have this score under its loss."""
    if kind == "two classes":
        return featlift.SupportFeatureClassifier(**settings), score + rng.logistic(size=len(score)) > 0
    if kind == "survival":
        ends, left = rng.exponential(np.exp(-score)), rng.exponential(3, len(score))
        y = pd.DataFrame({"time": np.minimum(ends, left), "event": ends < left})
        return featlift.SupportFeatureSurvival(**settings), y
    y = rng.poisson(np.exp(score)) if kind == "poisson" else score + rng.normal(size=len(score))
    return featlift.SupportFeatureRegressor(loss=kind, **settings), y


def recorded_ebm(data: Path) -> pd.DataFrame:
    peers = pd.read_csv(data / "peers" / "tables.csv")
    return peers[peers.model == "ebm"].set_index("data")[["error", "log_loss"]]


def errors(options: argparse.Namespace) -> None:
    rules, rows = protocol(options.data), []
    for name, path in suite_paths(options.data).items():
        X, y = rules.load_table(path)
        for train, test in rules.splits(y):
            model = featlift.SupportFeatureClassifier(interactions=options.pairs, random_state=options.seed)
            chances = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
            scores = rules.table_scores(y[test], model.classes_, chances)
            rows.append({"table": name, **scores, "pairs": len(model.pairs_)})
    results = pd.DataFrame(rows).groupby("table", sort=False).mean()
    results = results.join(recorded_ebm(options.data).add_prefix("EBM "))
    print(markdown(results), end="\n\n")
    print(f"All {len(results)}: error {results.error.mean():.4f}.")
    both = results.dropna()
    for measure in ("error", "log_loss"):
        ours, theirs = both[measure], both[f"EBM {measure}"]
        print(f"The EBM's {len(both)}: {measure} {ours.mean():.4f} against {theirs.mean():.4f};", end=" ")
        print(f"lower on {(ours < theirs).sum()}.")


def outcomes(options: argparse.Namespace) -> None:
    sys.path.insert(0, str(options.data / "peers"))
    rules = SimpleNamespace(**runpy.run_path(str(options.data / "peers" / "outcomes.py")))
    peers = pd.read_csv(options.data / "peers" / "outcomes.csv").groupby("data")
    estimators = {
        "numbers": featlift.SupportFeatureRegressor,
        "counts": partial(featlift.SupportFeatureRegressor, loss="poisson"),
        "survival": featlift.SupportFeatureSurvival,
        "later": featlift.SupportFeatureRegressor,
    }
    rows = {}
    for kind, estimator in estimators.items():
        for path in sorted(options.data.glob(f"data/outcomes/{kind}/*.csv*")):
            (X, y), name = rules.load(path), path.name.split(".")[0]
            time = next(column for column in X if column.lower() == "date") if kind == "later" else None
            model = estimator(interactions=options.pairs, time_column=time)
            losses = [
                rules.loss(kind, y[test], model.fit(X.iloc[train], y[train]).predict(X.iloc[test]))
                for train, test in rules.splits(kind, len(y))
            ]
            theirs = peers.get_group(name).query("kind == @kind").set_index("model").loss
            rows[f"{kind}: {name}"] = {
                "loss": f"{np.mean(losses):,.5g}",
                "over linear": np.mean(losses) / theirs["linear"],
                "over the best of trees": np.mean(losses) / theirs.drop("linear").min(),
            }
    print(markdown(pd.DataFrame.from_dict(rows, orient="index").rename_axis("table"), 2))


def speed(options: argparse.Namespace) -> None:
    """Both on all threads, on the first split."""
    from benchmarks.table_peers import CLASSIFIERS

    rules, paths, rows = protocol(options.data), suite_paths(options.data), {}
    for name in options.tables or recorded_ebm(options.data).index:
        X, y = rules.load_table(paths[name])
        train = rules.splits(y)[0][0]
        X, y, ebm = X.iloc[train], y[train].astype(str), CLASSIFIERS["ebm"](X)
        ours = timed(partial(featlift.SupportFeatureClassifier(interactions=PAIRS).fit, X, y), 3)[0]
        if not rows:
            ebm.fit(X.iloc[:: len(X) // 40, :1], y[:: len(X) // 40])  # Starts its workers.
        theirs = timed(partial(ebm.fit, X, y))[0]
        rows[name] = {"ours, s": ours, "EBM, s": theirs, "ratio": theirs / ours}
    results = pd.DataFrame(rows).T.rename_axis("table")
    print(markdown(results))
    print(f"The ratio's geometric mean: {geometric_mean(results.ratio):.0f}.")


def bands(options: argparse.Namespace) -> None:
    """The share of the rows at which a band holds the true curve. Neighbouring columns have a correlation."""
    rows = []
    for kind in KINDS:
        for count in (300, 3000):
            for seed in range(options.repeats):
                rng = np.random.default_rng(seed)
                X = rng.normal(size=(count, len(SHAPES) + 1))
                X = 0.95 * X[:, 1:] + 0.3 * X[:, :-1]
                parts = [shape(x) - shape(x).mean() for shape, x in zip(SHAPES.values(), X.T, strict=True)]
                model, y = simulated(kind, np.sum(parts, axis=0), rng, interactions=PAIRS)
                model.fit(X, y)
                for place, (name, part) in enumerate(zip(SHAPES, parts, strict=True)):
                    curve = model.effect_curve(place)
                    low, high = (np.interp(X[:, place], curve.index, curve[end]) for end in ("low", "high"))
                    rows.append((f"{kind}, {count:,} rows", name, np.mean((low <= part) & (part <= high))))
    found = pd.DataFrame(rows, columns=["outcome", "shape", "covered"])
    shares = found.pivot_table("covered", "outcome", "shape", sort=False, margins=True, margins_name="all")
    print(markdown(shares, 2))


def constraints(options: argparse.Namespace) -> None:
    """Four of eight columns are rightly constrained, two of them in a pair. Times are on one thread."""

    def truth(X: np.ndarray) -> np.ndarray:
        alone = SHAPES["plateau"](X[:, 0]) - SHAPES["step"](X[:, 1]) + SHAPES["wave"](X[:, 4])
        return alone + SHAPES["hinge"](X[:, 2]) * (1 + np.tanh(X[:, 3]))

    rows = []
    cases = product(
        {"default": None, "curves": PAIRS}.items(), KINDS, (500, 5000), range(options.repeats // 4)
    )
    for (name, pairs), kind, count, seed in cases:
        for signs in (None, [1, -1, 1, 1, 0, 0, 0, 0]):
            rng = np.random.default_rng(seed)
            X, new = rng.uniform(-2, 2, (count, 8)), rng.uniform(-2, 2, (5000, 8))
            model, y = simulated(kind, truth(X), rng, interactions=pairs, monotonic_cst=signs, n_jobs=1)
            if (count, seed) == (500, 0):
                model.fit(X, y)  # Compiles.
            start = process_time()
            model.fit(X, y)
            seconds = process_time() - start
            error = np.std(model.model_.decisions(new) - truth(new))
            rows.append((f"{kind}, {count:,} rows", name, bool(signs), error, seconds))
    found = pd.DataFrame(rows, columns=["outcome", "model", "held", "error", "time"])
    means = found.pivot_table(["error", "time"], ["held", "outcome"], "model", sort=False)
    ratios = means.loc[True] / means.loc[False]
    print("Constrained over free:")
    print(markdown(ratios.set_axis([f"{model}: {measure}" for measure, model in ratios], axis=1), 2))


def findings(options: argparse.Namespace) -> None:
    """Twelve columns and 1,000 rows: of pure noise, and with two curves and one pair."""
    rows = []
    for kind in KINDS:
        for rng in map(np.random.default_rng, range(5 * options.repeats // 2)):
            X = rng.uniform(-2, 2, (1000, 12))
            planted = SHAPES["wave"](X[:, 0]) + SHAPES["line"](X[:, 1]) + 0.4 * X[:, 2] * X[:, 3]
            fits = [simulated(kind, score, rng, interactions=PAIRS) for score in (0 * planted, planted)]
            noise, model = (estimator.fit(X, y) for estimator, y in fits)
            is_found = {"x2", "x3"} in map(set, model.pairs_)
            rows.append(
                (kind, len(noise.describe()) > 0, bool(noise.pairs_), is_found, len(model.pairs_) > is_found)
            )
    names = ["outcome", "noise: any curve", "noise: any pair", "the pair is found", "another pair too"]
    print(markdown(pd.DataFrame(rows, columns=names).groupby("outcome", sort=False).mean(), 2))


def _shaped(rows: int, columns: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    score = 2 * X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + rng.logistic(size=rows) / 2
    return X, pd.qcut(score, classes, labels=False)


def scaling(options: argparse.Namespace) -> None:
    rows = {}
    featlift.SupportFeatureClassifier(interactions=PAIRS).fit(*_shaped(500, 5, 2)).predict(np.zeros((1, 5)))
    for shape in (
        (1000, 10, 2),
        (10_000, 20, 2),
        (300_000, 20, 2),
        (5000, 500, 2),
        (300, 20_000, 2),
        (10_000, 20, 30),
    ):
        X, y = _shaped(*shape)
        seconds, model = timed(partial(featlift.SupportFeatureClassifier(interactions=PAIRS).fit, X, y))
        rows[" x ".join(f"{size:,}" for size in shape)] = {
            "fit, s": seconds,
            "predict all rows, s": timed(partial(model.predict, X), 2)[0],
        }
    print(markdown(pd.DataFrame(rows).T.rename_axis("rows x columns x classes")))


def summaries(options: argparse.Namespace) -> None:
    """The first `summary()` of a default model."""
    rows = {}
    featlift.SupportFeatureClassifier().fit(*_shaped(500, 5, 2)).summary()
    for shape in ((1000, 10, 2), (4000, 50, 2), (4000, 20, 26), (300, 20_000, 2)):
        seconds, model = timed(partial(featlift.SupportFeatureClassifier().fit, *_shaped(*shape)))
        rows[" x ".join(f"{size:,}" for size in shape)] = {
            "fit, s": seconds,
            "summary, s": timed(model.summary)[0],
        }
    print(markdown(pd.DataFrame(rows).T.rename_axis("rows x columns x classes"), 2))


PARTS = (errors, outcomes, speed, bands, constraints, findings, scaling, summaries)


def main() -> None:
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=list(parts))
    parser.add_argument("--data", type=Path)
    parser.add_argument("--tables", nargs="*")
    parser.add_argument("--pairs", type=int, default=PAIRS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=20)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
