"""Table models of a few rules: their error and speed beside peers, and whether their rules are real.

python -m benchmarks.small_models PART --data DIR

errors    20 rules on the 29 tables; with --peers, also imodels' FIGS and RuleFit
times     the first split of each table; for two classes, RuleFit in turn
noise     the share of fits on shuffled outcomes that have a rule
rare      log loss on loans, beside a logistic model of the interest rate
numbers   RMSE over ridge's, on random splits
sizes     fit times on a simulated table, from 1,000 to 200,000 rows
outcomes  counts, survival and later rows, beside the recorded linear models
"""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import ShuffleSplit

import featlift
from benchmarks.harness import geometric_mean, markdown, timed
from benchmarks.outcomes import coverages, ours, outcome_rules, outcome_tables
from benchmarks.table_data import protocol, suite_paths, table_paths
from benchmarks.table_peers import prepared

SIZE = 20


def classifier(name: str, size: int = SIZE) -> Any:
    if name == "featlift":
        return featlift.SupportFeatureClassifier(max_terms=size)
    from imodels import FIGSClassifier, RuleFitClassifier

    peer = FIGSClassifier if name == "FIGS" else RuleFitClassifier
    return prepared(peer(max_rules=size, random_state=0), is_scaled=False)


def suite(arguments: argparse.Namespace) -> Iterator[tuple[str, pd.DataFrame, np.ndarray, list]]:
    """Each table's name, rows, class numbers and splits."""
    rules = protocol(arguments.data)
    for name, path in suite_paths(arguments.data).items():
        if name in (arguments.tables or [name]):
            X, labels = rules.load_table(path)
            yield name, X, np.unique(labels, return_inverse=True)[1], rules.splits(labels)


def errors(arguments: argparse.Namespace) -> pd.DataFrame:
    rows = {}
    for name, X, y, splits in suite(arguments):
        peers = ["FIGS", "RuleFit"][: 1 + (y.max() == 1)] if arguments.peers else []
        fits = {
            peer: [classifier(peer).fit(X.iloc[train], y[train]) for train, _ in splits]
            for peer in ["featlift", *peers]
        }
        rows[name] = {"rules": np.mean([len(model.weights_) for model in fits["featlift"]])}
        for peer, models in fits.items():
            misses = [
                model.predict(X.iloc[test]) != y[test]
                for model, (_, test) in zip(models, splits, strict=True)
            ]
            rows[name][peer] = np.mean(list(map(np.mean, misses)))
    table = pd.DataFrame(rows).T
    return pd.concat([table, table.mean().to_frame("mean").T])


def times(arguments: argparse.Namespace) -> pd.DataFrame:
    rows = {}
    for name, X, y, ((train, _), *_) in suite(arguments):
        fit = {
            peer: partial(classifier(peer).fit, X.iloc[train], y[train]) for peer in ("featlift", "RuleFit")
        }
        rows[name] = {"fit, s": (seconds := timed(fit["featlift"], 2)[0])}  # The first loads compiled loops.
        if arguments.peers and y.max() == 1:
            rows[name]["RuleFit / ours"] = timed(fit["RuleFit"])[0] / seconds
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = [geometric_mean(column.dropna()) for _, column in table.items()]
    return table


def sizes(arguments: argparse.Namespace) -> pd.DataFrame:
    rng, rows = np.random.default_rng(0), {}
    for count in (1000, 8000, 20_000, 200_000):
        X = rng.normal(size=(count, 20))
        y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 + (X[:, 3] > 0.5) + rng.logistic(size=count)
        fits = {
            "two classes, s": partial(classifier("featlift").fit, X, y > 0),
            "a number, s": partial(featlift.SupportFeatureRegressor(max_terms=SIZE).fit, X, y),
        }
        rows[f"{count:,} rows"] = {name: timed(fit, 2)[0] for name, fit in fits.items()}
    return pd.DataFrame(rows)


def loans(data: Path) -> tuple[pd.DataFrame, np.ndarray]:
    return protocol(data).load_table(table_paths(data)["loans"])


def noise(arguments: argparse.Namespace) -> pd.DataFrame:
    tasks = [("the 29 tables", classifier("featlift"), X, y) for _, X, y, _ in suite(arguments)]
    tasks += [("loans", classifier("featlift"), *loans(arguments.data))] * 4
    for kind in ("numbers", "counts", "survival"):
        tasks += [(kind, ours(kind, X), X, y) for _, X, y in outcome_tables(arguments.data, kind)]
    found = []
    for seed in arguments.seeds:
        rng = np.random.default_rng(seed)
        for kind, model, X, y in tasks:
            rows = rng.permutation(len(y))[: rng.choice([7000, 10_000]) if kind == "loans" else 4000]
            model.set_params(max_terms=10).fit(X.iloc[rows], rng.permutation(y[rows]))
            found.append((kind, len(model.weights_) > 0))
    table = pd.DataFrame(found).groupby(0, sort=False)[1].agg(["size", "sum"])
    return table.set_axis(["fits", "with a rule"], axis=1)


def random_splits(count: int, seeds: list[int]) -> list[tuple[np.ndarray, np.ndarray]]:
    return [next(ShuffleSplit(1, train_size=0.7, random_state=seed).split(range(count))) for seed in seeds]


def rare(arguments: argparse.Namespace) -> pd.DataFrame:
    (X, y), rows = loans(arguments.data), []
    models = {
        "a constant": (DummyClassifier(), X),
        "the interest rate": (LogisticRegression(), X[["interest_rate"]]),
    }
    models |= {f"max_terms={size}": (classifier("featlift", size), X) for size in (5, 20, 50)}
    for train, test in random_splits(len(y), arguments.seeds):
        for name, (model, table) in models.items():
            loss = log_loss(y[test], model.fit(table.iloc[train], y[train]).predict_proba(table.iloc[test]))
            rows.append((name, loss, len(getattr(model, "weights_", []))))
    table = pd.DataFrame(rows, columns=["model", "log loss", "rules"])
    table["ratio"] = table["log loss"] / table["log loss"][1 :: len(models)].repeat(len(models)).to_numpy()
    by_model = table.groupby("model", sort=False)
    return by_model.mean().assign(worst=by_model.ratio.max())


def numbers(arguments: argparse.Namespace) -> pd.DataFrame:
    rows = {}
    for name, X, y in outcome_tables(arguments.data, "numbers"):
        if name not in (arguments.tables or [name]):
            continue
        models = featlift.SupportFeatureRegressor(max_terms=SIZE), prepared(RidgeCV(np.logspace(-3, 4, 15)))
        ratios = []
        for train, test in random_splits(len(y), arguments.seeds):
            predicted = (
                model.fit(X.iloc[train[:4000]], y[train[:4000]]).predict(X.iloc[test]) for model in models
            )
            ratios.append(np.divide(*(root_mean_squared_error(y[test], own) for own in predicted)))
        rows[name] = {"mean": np.mean(ratios), "worst": max(ratios)}
    return pd.DataFrame(rows).T


def outcomes(arguments: argparse.Namespace) -> pd.DataFrame:
    rules, rows = outcome_rules(arguments.data), []
    for kind in arguments.tables or ("counts", "survival", "later", "numbers"):
        for name, X, y in outcome_tables(arguments.data, kind):
            for train, test in rules.splits(kind, len(y)):
                model = ours(kind, X).set_params(max_terms=SIZE).fit(X.iloc[train], y[train])
                loss = rules.loss(kind, y[test], model.predict(X.iloc[test]))
                rows.append({"data": name, "rules": len(model.weights_), "featlift": loss})
                if kind != "survival":
                    rows[-1]["coverage"] = coverages(model, X.iloc[test], y[test])["coverage"]
    recorded = pd.read_csv(arguments.data / "peers" / "outcomes.csv").query("model == 'linear'")
    return (
        pd.DataFrame(rows)
        .groupby("data", sort=False)
        .mean()
        .join(recorded.set_index("data").loss.rename("linear"))
    )


PARTS = {part.__name__: part for part in (errors, times, sizes, noise, rare, numbers, outcomes)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tables", nargs="+", help="only these; for outcomes, only these kinds")
    parser.add_argument("--seeds", nargs="+", type=int, default=list(range(5)))
    parser.add_argument("--peers", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(markdown(PARTS[arguments.part](arguments).rename_axis(arguments.part), 4))


if __name__ == "__main__":
    main()
