"""Whether what `evaluate` says holds, and what it costs: python -m benchmarks.evaluation --help"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, PoissonRegressor, RidgeCV
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import featlift
from benchmarks.harness import geometric_mean, markdown, timed
from featlift.evaluation.cases import Cases
from featlift.evaluation.later import LaterCheck
from featlift.evaluation.measures.base import Answers, Scorer
from featlift.evaluation.measures.classes import ClassScorer
from featlift.evaluation.measures.estimates import Estimate, Scored
from featlift.evaluation.measures.numbers import AmountScorer, NumberScorer
from featlift.evaluation.measures.survival import SurvivalScorer
from featlift.evaluation.splits import cross_validation
from featlift.evaluation.wording import TITLES
from featlift.losses.targets import Targets
from featlift.losses.tweedie import Poisson
from featlift.model.decision import Decision
from featlift.parallel import thread_map, using_threads

# Units, the cases in each, and the log odds of a class.
DESIGNS = {
    "200 cases": (200, 1, -0.5),
    "2,000 cases": (2000, 1, -0.5),
    "2,000, rare": (2000, 1, -4.3),
    "100 groups of 5": (100, 5, -0.5),
    "12 groups of 40": (12, 40, -0.5),
}
TIMES = np.linspace(0, 1.5, 31)


def drawn(kind: str, rng: np.random.Generator, count: int, size: int, shift: float) -> dict[str, Estimate]:
    """The measures of a fixed model. Half of its score, and half of what it misses, is shared in a unit."""
    units = np.repeat(np.arange(count), size)
    score, missed = (rng.normal(size=(2, count))[:, units] + rng.normal(size=(2, len(units)))) / 2**0.5
    truth, weights = score + 0.7 * missed, np.ones(len(units))
    scorer: Scorer
    if kind == "classes":
        chances, codes = expit(score + shift), rng.random(len(units)) < expit(truth + shift)
        scorer = ClassScorer(np.arange(2), Decision(1, float(expit(shift))))
        targets, answers = (
            Targets.of_classes(codes, 2, weights),
            Answers(np.column_stack([1 - chances, chances])),
        )
    elif kind == "numbers":
        scorer, targets = (
            NumberScorer(),
            Targets((truth + rng.standard_t(8, len(units)) / 2)[:, None], weights),
        )
        answers = Answers(score, bounds=score[:, None] + [-1.5, 1.5])
    elif kind == "counts":
        counts = rng.poisson(np.exp(truth / 2))[:, None] * 1.0
        scorer, targets, answers = (
            AmountScorer(),
            Targets(counts, weights, loss=Poisson()),
            Answers(np.exp(score / 2)),
        )
    else:
        times, ends = rng.exponential(np.exp(-truth)), rng.uniform(0, 3, len(units))
        targets = Targets((times < ends)[:, None] * 1.0, weights, durations=np.minimum(times, ends))
        scorer, answers = (
            SurvivalScorer(TIMES),
            Answers(score, survival=np.exp(-np.exp(score)[:, None] * TIMES)),
        )
    return scorer.measures(Scored(targets, units), answers)


def covers(found: dict[str, Estimate], truth: dict[str, Estimate]) -> dict[str, bool]:
    return {TITLES[key]: own.low <= truth[key].value <= own.high for key, own in found.items()}


def coverage(repeats: int) -> pd.DataFrame:
    rng, table = np.random.default_rng(0), {}
    for name, (count, size, shift) in DESIGNS.items():
        shares: dict[str, float] = {}
        for kind in ("classes",) if "rare" in name else ("classes", "numbers", "counts", "survival"):
            truth = drawn(kind, rng, 1_000_000, 1, shift)
            found = pd.DataFrame(covers(drawn(kind, rng, count, size, shift), truth) for _ in range(repeats))
            shares |= {key: share for key, share in found.mean().items() if key not in shares}
        table[name] = shares
    return pd.DataFrame(table).drop(TITLES["interval_width"]).rename_axis("")


def fitted_coverage(repeats: int) -> pd.DataFrame:
    """How often cross-validation's interval holds what the model of all cases scores on 20,000 new ones."""
    rng, table = np.random.default_rng(0), {}

    def sample(count: int, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        units = np.repeat(np.arange(count), size)
        X = (rng.normal(size=(count, 6))[units] + rng.normal(size=(len(units), 6))) / 2**0.5
        score = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] / 2 + 0.7 * X[:, 5]
        return X[:, :5], score + rng.logistic(size=len(units)) > 0, units

    X_new, y_new, _ = sample(20_000, 1)
    for name, (count, size) in {"400 cases": (400, 1), "80 groups of 5": (80, 5)}.items():
        found = []
        for _ in range(repeats):
            X, y, units = sample(count, size)
            model = featlift.SupportFeatureClassifier().fit(X, y, groups=units)
            truth = featlift.evaluate(model, X_new, y_new, held_out=True).own
            found.append(covers(featlift.evaluate(model, X, y, groups=units).own, truth))
        table[name] = pd.DataFrame(found).mean()
    return pd.DataFrame(table).rename_axis("")


def later_rows(repeats: int) -> pd.DataFrame:
    """The share of tables that are called clearly worse on later rows."""
    rng, table = np.random.default_rng(0), {}
    drifts: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
        "no drift": lambda days, x: x,
        "a level for each month": lambda days, x: x + rng.normal(size=24)[days // 30],
        "an effect that turns late": lambda days, x: x * np.clip((600 - days) / 100, -1, 1),
    }
    for name, drift in drifts.items():
        for count in (200, 1000):
            found = []
            for _ in range(repeats):
                days, X = (
                    rng.integers(0, 720, count),
                    pd.DataFrame(rng.normal(size=(count, 3))).add_prefix("x"),
                )
                y = drift(days, X.x0) + X.x1 * X.x2 / 2 + rng.normal(size=count) / 2
                X["day"] = pd.to_datetime(19_000 + days, unit="D")
                models = {
                    "numbers": (featlift.SupportFeatureRegressor(), y),
                    "classes": (featlift.SupportFeatureClassifier(), y > 0),
                }
                found.append(
                    {
                        kind: featlift.evaluate(model, X, own).later.is_worse
                        for kind, (model, own) in models.items()
                    }
                )
            table[f"{name}, {count:,} rows"] = pd.DataFrame(found).mean()
    return pd.DataFrame(table).T.rename_axis("")


def baseline(data: Path) -> pd.DataFrame:
    """The linear model's loss over scikit-learn's tuned one's, on the same folds of up to 3,000 rows."""
    peers = {
        "tables/paper": LogisticRegressionCV(Cs=8, cv=3, scoring="neg_log_loss", max_iter=200),
        "tables/rare": LogisticRegressionCV(Cs=8, cv=3, scoring="neg_log_loss", max_iter=200),
        "tables/suite": LogisticRegressionCV(Cs=8, cv=3, scoring="neg_log_loss", max_iter=200),
        "outcomes/numbers": RidgeCV(np.logspace(-4, 5, 19)),
        "outcomes/counts": GridSearchCV(PoissonRegressor(), {"alpha": np.logspace(-4, 1, 6)}, cv=3),
    }
    rows = []
    for folder, peer in peers.items():
        for path in sorted((data / "data" / folder).glob("*.csv.gz")):
            X = pd.read_csv(path).sample(frac=1, random_state=0)[:3000]
            y, is_number = X.pop(X.columns[-1]), X.dtypes.map(pd.api.types.is_numeric_dtype).to_numpy(bool)
            columns = make_column_transformer(
                (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), is_number),
                (OneHotEncoder(handle_unknown="ignore", max_categories=100), ~is_number),
                sparse_threshold=0,
            )
            result = featlift.evaluate(make_pipeline(columns, peer), X, y)
            theirs = result.own[result.loss].value
            if "counts" in folder:  # Only featlift's own model says which deviance to fit and to measure.
                theirs = mean_poisson_deviance(y, result.answers.prediction)
                result = featlift.evaluate(featlift.SupportFeatureRegressor(loss="poisson"), X, y)
            _, ours, constant = (own[result.loss].value for own in result.measures.values())
            rows.append((result.outcome, path.name.removesuffix(".csv.gz"), ours / theirs, ours / constant))
    frame = pd.DataFrame(rows, columns=["outcome", "table", "peer", "constant"]).set_index("table")
    return frame.groupby("outcome").agg(
        tables=("peer", "size"),
        mean=("peer", geometric_mean),
        worst=("peer", "max"),
        worst_table=("peer", "idxmax"),
        worst_over_constant=("constant", "max"),
    )


def timed_inputs(data: Path) -> Iterator[tuple[str, Any, Any, Any]]:
    rng, classifier = np.random.default_rng(0), featlift.SupportFeatureClassifier()
    for name, model in {
        "tables/paper/heart": classifier,
        "tables/paper/leukemia": classifier,
        "tables/rare/loans": classifier,
        "tables/suite/optdigits": classifier,
        "outcomes/later/texas_prices": featlift.SupportFeatureRegressor(),
        "outcomes/counts/doctor_contacts": featlift.SupportFeatureRegressor(loss="poisson"),
        "outcomes/survival/flchain": featlift.SupportFeatureSurvival(),
    }.items():
        X = pd.read_csv(data / "data" / f"{name}.csv.gz")
        y = pd.concat([X.pop("time"), X.pop("event")], axis=1) if "event" in X else X.pop(X.columns[-1])
        yield name.rpartition("/")[2], model, X, y
    X = rng.normal(size=(500_000, 20))
    yield "made up", classifier, X, X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=len(X)) > 1
    with np.load(data / "data/signals/evoked/muse_p300.npz") as file:
        yield "muse_p300", featlift.SignalClassifier(), file["X"][:3000], file["y"][:3000]


def fit_and_predict(model: Any, cases: Cases, splits: list[Any]) -> None:
    """What any cross-validation must do."""

    def run(split: Any) -> None:
        clone(model).fit(cases.take(split.training), cases.labels(split.training)).predict(
            cases.take(split.scored)
        )

    with using_threads():
        thread_map(run, splits)


def times(data: Path) -> pd.DataFrame:
    rows = {}
    for name, model, X, y in timed_inputs(data):
        cases = Cases.of(model, X, y)
        check, repeats = LaterCheck.of(cases), 3 if len(X) < 1000 else 1
        splits = cross_validation(cases).splits + ([check.split] if check else [])
        featlift.evaluate(model, X[:300], y[:300])  # Compile first.
        fits = timed(partial(fit_and_predict, model, cases, splits), repeats)[0]
        whole = timed(partial(featlift.evaluate, model, X, y), repeats)[0]
        rows[name] = (" x ".join(map("{:,}".format, X.shape)), fits, whole, whole / fits)
    return pd.DataFrame.from_dict(
        rows, "index", columns=["shape", "the fits, s", "evaluate, s", "ratio"]
    ).rename_axis("")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["coverage", "fitted-coverage", "later", "baseline", "times"])
    parser.add_argument("--data", type=Path, help="For the baseline and the times.")
    parser.add_argument("--repeats", type=int, default=100)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    parts = {
        "coverage": partial(coverage, arguments.repeats),
        "fitted-coverage": partial(fitted_coverage, arguments.repeats),
        "later": partial(later_rows, arguments.repeats),
        "baseline": partial(baseline, arguments.data),
        "times": partial(times, arguments.data),
    }
    print(markdown(parts[arguments.part](), 2))


if __name__ == "__main__":
    main()
