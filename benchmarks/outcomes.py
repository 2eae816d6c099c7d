"""Numbers, counts, survival and later rows beside their peers: loss, intervals, and the time to fit.

python -m benchmarks.outcomes --data DIR [--seeds 3] [--times] [--growth]

The peers' losses are read from the data folder. With --times they are fitted too, side by side on the first
split.
"""

import argparse
import runpy
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import geometric_mean, markdown, timed
from benchmarks.table_peers import THREADS
from featlift import SupportFeatureRegressor, SupportFeatureSurvival

# The peer that each kind's loss is divided by. A concordance stands by itself.
REFERENCES = {"numbers": "catboost", "later": "catboost", "counts": "lightgbm", "survival": None}


def outcome_rules(data: Path) -> SimpleNamespace:
    """`load`, `splits` and `loss`, as behind the peers' recorded figures."""
    sys.path.append(str(data / "peers"))
    return SimpleNamespace(**runpy.run_path(str(data / "peers" / "outcomes.py")))


def outcome_tables(data: Path, kind: str) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """meat_fat is a spectrum, and belongs to the signals."""
    for path in sorted(data.glob(f"data/outcomes/{kind}/*.csv*")):
        if (name := path.name.split(".")[0]) != "meat_fat":
            yield name, *outcome_rules(data).load(path)


def ours(kind: str, X: pd.DataFrame, seed: int = 0) -> Any:
    if kind == "survival":
        return SupportFeatureSurvival(random_state=seed)
    time = next(name for name in X if name.lower() == "date") if kind == "later" else None
    return SupportFeatureRegressor(
        loss="poisson" if kind == "counts" else "squared", time_column=time, random_state=seed
    )


def as_numbers(X: pd.DataFrame) -> pd.DataFrame:
    numbers = pd.get_dummies(X).astype(float)
    return numbers.fillna(numbers.median())


def coverages(model: Any, X: pd.DataFrame, y: np.ndarray) -> dict[str, float]:
    low, high = model.predict_interval(X).T
    is_inside = ((low <= y) & (y <= high))[np.argsort(model.predict(X), kind="stable")]
    lowest, _, highest = np.array_split(is_inside, 3)
    return {"coverage": is_inside.mean(), "lowest third": lowest.mean(), "highest third": highest.mean()}


def brier_scores(
    model: Any, X: pd.DataFrame, y: np.ndarray, train: np.ndarray, test: np.ndarray
) -> dict[str, float]:
    """Integrated over the middle 80% of the times, beside Cox's model."""
    from sklearn.preprocessing import scale
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.metrics import integrated_brier_score

    numbers, times = (
        scale(as_numbers(X)),
        np.linspace(*np.quantile(y["time"][test], [0.1, 0.9]), 30, endpoint=False),
    )
    cox = CoxPHSurvivalAnalysis(alpha=1).fit(numbers[train], y[train])
    curves = {
        "Brier score": model.predict_survival(X.iloc[test], times),
        "Cox's": [curve(times) for curve in cox.predict_survival_function(numbers[test])],
    }
    return {name: integrated_brier_score(y, y[test], own, times) for name, own in curves.items()}


def accuracy(data: Path, kind: str, seeds: int) -> pd.DataFrame:
    rules, rows = outcome_rules(data), []
    for name, X, y in outcome_tables(data, kind):
        for seed in range(seeds):
            for train, test in rules.splits(kind, len(y)):
                model = ours(kind, X, seed).fit(X.iloc[train], y[train])
                more = (
                    brier_scores(model, X, y, train, test)
                    if kind == "survival"
                    else coverages(model, X.iloc[test], y[test])
                )
                rows.append(
                    {"data": name, "featlift": rules.loss(kind, y[test], model.predict(X.iloc[test])), **more}
                )
    own = pd.DataFrame(rows).groupby("data").mean()
    peers = (
        pd.read_csv(data / "peers" / "outcomes.csv")
        .query("kind == @kind")
        .pivot(index="data", columns="model", values="loss")
    )
    losses = own[["featlift"]].join(peers)
    losses = losses.div(losses[REFERENCES[kind]], axis=0) if REFERENCES[kind] else losses
    table = losses.join(own.drop(columns="featlift"))
    table.loc["mean"] = [
        *(losses.apply(geometric_mean) if REFERENCES[kind] else losses.mean()),
        *own.mean()[1:],
    ]
    return table


def peer_fits(kind: str, X: pd.DataFrame, y: np.ndarray) -> dict[str, Any]:
    if kind == "survival":
        from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest

        forest = RandomSurvivalForest(min_samples_leaf=15, n_jobs=THREADS)
        peers = {"survival forest": forest, "survival boosting": GradientBoostingSurvivalAnalysis()}
        return {name: partial(peer.fit, as_numbers(X), y) for name, peer in peers.items()}
    from catboost import CatBoostRegressor

    if kind == "later" and X.get("date", pd.Series(dtype=float)).dtype.kind not in "if":
        dates = pd.to_datetime(X["date"])
        X = X.assign(date=(dates - dates.min()).dt.days, weekday=dates.dt.weekday, month=dates.dt.month)
    texts = [name for name in X if X[name].dtype.kind not in "biuf"]
    objective = "Poisson" if kind == "counts" else "RMSE"
    peer = CatBoostRegressor(
        loss_function=objective, thread_count=THREADS, verbose=0, allow_writing_files=False
    )
    return {"CatBoost": partial(peer.fit, X.fillna(dict.fromkeys(texts, "")), y, cat_features=texts)}


def speed(data: Path, kind: str) -> pd.DataFrame:
    rows = {}
    for name, X, y in outcome_tables(data, kind):
        train = outcome_rules(data).splits(kind, len(y))[0][0]
        seconds = timed(partial(ours(kind, X).fit, X.iloc[train], y[train]), 3)[0]
        ratios = {
            f"{peer} / ours": timed(fit)[0] / seconds
            for peer, fit in peer_fits(kind, X.iloc[train], y[train]).items()
        }
        rows[name] = {"rows": len(train), "fit, s": seconds, **ratios}
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.apply(geometric_mean)
    return table


def growth() -> pd.DataFrame:
    """Seconds to fit simulated tables of ten columns."""
    rows = {}
    for count in (10_000, 100_000, 1_000_000):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(count, 10))
        rates = np.exp(X[:, 0] / 2 + np.sin(X[:, 1] * X[:, 2]))
        times = rng.exponential(1 / rates)
        fits = {
            "numbers": partial(SupportFeatureRegressor().fit, X, rates + rng.normal(size=count)),
            "later": partial(SupportFeatureRegressor(time_column=9).fit, X, rates + rng.normal(size=count)),
            "counts": partial(SupportFeatureRegressor(loss="poisson").fit, X, rng.poisson(rates)),
            "survival": partial(
                SupportFeatureSurvival().fit, X, pd.DataFrame({"time": times.clip(0, 1), "event": times < 1})
            ),
        }
        rows[f"{count:,}"] = {kind: timed(fit, 1 + (count == 10_000))[0] for kind, fit in fits.items()}
    return pd.DataFrame(rows).rename_axis("rows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(REFERENCES))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--times", action="store_true")
    parser.add_argument("--growth", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.growth:
        print(markdown(growth(), 2))
        return
    for kind in arguments.kinds:
        table = (
            speed(arguments.data, kind)
            if arguments.times
            else accuracy(arguments.data, kind, arguments.seeds)
        )
        print(markdown(table.rename_axis(kind)), end="\n\n")


if __name__ == "__main__":
    main()
