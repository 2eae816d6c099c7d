"""The table classifier beside its peers: error, log loss, and the time to fit and to predict.

python -m benchmarks.tables --data DIR --log results.csv featlift catboost lightgbm

Each table's models run one after another on the same threads. Results are appended to the log, and
those in it already are not repeated. Peers' errors on all splits are read from the data folder.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

from benchmarks.harness import geometric_mean, markdown, timed
from benchmarks.table_data import protocol, suite_paths, table_paths
from benchmarks.table_peers import CLASSIFIERS, as_peer_likes

WHOLE_TABLES = ("adult", "bank_marketing", "letter", "magic", "shuttle", "skin", "fars")
TIMES = {"fit_s": "fit", "batch_s": "batch prediction", "row_s": "one row"}


def measure(
    rules: SimpleNamespace, name: str, X: pd.DataFrame, y: np.ndarray, splits: list
) -> dict[str, float]:
    """Times are those of the first split. Only our models run the other splits, for their mean error."""
    table, result, scores = as_peer_likes(name, X), {}, []
    for train, test in splits if name.startswith("featlift") else splits[:1]:
        model, rows = CLASSIFIERS[name](X), table.iloc[test]
        seconds = timed(partial(model.fit, table.iloc[train], y[train]))[0]
        result = result or {
            "fit_s": seconds,
            "batch_s": timed(partial(model.predict, rows), 3)[0],
            "row_s": timed(partial(model.predict, rows.iloc[:1]), 15)[0],
        }
        if not name.startswith("svc"):
            scores.append(rules.table_scores(y[test], model.classes_, model.predict_proba(rows)))
    return result | (pd.DataFrame(scores).mean().to_dict() if len(scores) == len(splits) else {})


def run(arguments: argparse.Namespace, split: str) -> None:
    rules, log, paths = protocol(arguments.data), arguments.log, table_paths(arguments.data)
    results = pd.read_csv(log).to_dict("records") if log.exists() else []
    done = {(row["data"], row["split"], row["model"]) for row in results}
    X, y = rules.load_table(paths["heart"])
    for name in arguments.models:  # Compile, import and start worker processes before any timing.
        measure(rules, name, X, y, rules.splits(y)[:1])
    for table in arguments.tables or (WHOLE_TABLES if arguments.whole else suite_paths(arguments.data)):
        for name in [name for name in arguments.models if (table, split, name) not in done]:
            X, y = rules.load_table(paths[table])
            splits = rules.whole_split(y) if arguments.whole else rules.splits(y)
            results.append(
                {"data": table, "split": split, "model": name, **measure(rules, name, X, y, splits)}
            )
            pd.DataFrame(results).to_csv(log, index=False)


def report(arguments: argparse.Namespace, split: str) -> None:
    measured, recorded = pd.read_csv(arguments.log), pd.read_csv(arguments.data / "peers" / "tables.csv")
    measured, recorded = (
        rows[rows.split == split].set_index(["data", "model"]) for rows in (measured, recorded)
    )
    quality = measured.combine_first(recorded).loc[measured.index.unique("data")]
    errors, losses, rows = quality.error.unstack(), quality.log_loss.unstack(), {}
    print(markdown(errors, 4), end="\n\n")
    for name in errors:
        shared = errors[list({"featlift", name})].dropna()
        rows[name] = {
            "tables": str(len(shared)),
            "its error": shared[name].mean(),
            "our error": shared.featlift.mean(),
            "we win": str((shared.featlift < shared[name] - 5e-5).sum()),
            "we lose": str((shared.featlift > shared[name] + 5e-5).sum()),
            "our log loss / its": geometric_mean((losses.featlift / losses[name]).dropna()),
        }
    print(markdown(pd.DataFrame(rows).T.rename_axis("model"), 4), end="\n\n")
    times = {words: measured[column].unstack() for column, words in TIMES.items()}
    ratios = {
        words: {name: geometric_mean((seconds[name] / seconds.featlift).dropna()) for name in seconds}
        for words, seconds in times.items()
    }
    ratios["tables"] = times["fit"].count().astype(str).to_dict()
    print(markdown(pd.DataFrame(ratios).rename_axis("its time / ours"), 2), end="\n\n")
    print({words: f"{geometric_mean(seconds.featlift.dropna()):.2g} s" for words, seconds in times.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=", ".join(CLASSIFIERS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--whole", action="store_true", help="every row of the large tables")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    split = "whole" if arguments.whole else "capped"
    run(arguments, split)
    report(arguments, split)


if __name__ == "__main__":
    main()
