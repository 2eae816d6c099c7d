"""What each table family earns: the mean loss without it, over that of the whole default model.

python -m benchmarks.table_families --data DIR [classes numbers]
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.harness import geometric_mean, markdown
from benchmarks.outcomes import outcome_rules, outcome_tables
from benchmarks.table_data import protocol, suite_paths
from featlift import SupportFeatureClassifier, SupportFeatureRegressor
from featlift.tables.families import stages
from featlift.tables.families.kernels.fitting import Kernels


def dropping(*names: str, **fields: object) -> Callable[[Any], Any]:
    def changed(family: Any) -> Any:
        is_meant = type(family).__name__ in names and fields.items() <= vars(family).items()
        return None if is_meant else family

    return changed


WITHOUT = {
    "nothing": dropping(),
    "boosting": dropping("Boosting"),
    "the forest": dropping("Forest"),
    "Gaussian kernels": dropping("Kernels", power=2),
    "Laplace kernels": dropping("Kernels", power=1),
    "the kernels' relevance": lambda own: (
        replace(own, learns_relevance=False) if type(own) is Kernels else own
    ),
    "more centres and trees": dropping("MoreCentres", "MoreTrees"),
    "columns and windows": dropping("Additive"),
    "projections and lookups": dropping("Directions", "Lookups"),
}


def log_losses(data: Path) -> Iterator[float]:
    rules = protocol(data)
    for X, y in map(rules.load_table, suite_paths(data).values()):
        models = ((SupportFeatureClassifier().fit(X.iloc[a], y[a]), b) for a, b in rules.splits(y))
        scores = [rules.table_scores(y[b], one.classes_, one.predict_proba(X.iloc[b])) for one, b in models]
        yield np.mean([score["log_loss"] for score in scores])


def root_mean_squares(data: Path) -> Iterator[float]:
    rules = outcome_rules(data)
    for _, X, y in outcome_tables(data, "numbers"):
        splits = rules.splits("numbers", len(y))
        models = ((SupportFeatureRegressor().fit(X.iloc[a], y[a]), b) for a, b in splits)
        yield np.mean([rules.loss("numbers", y[b], one.predict(X.iloc[b])) for one, b in models])


SUITES = {"classes": log_losses, "numbers": root_mean_squares}


def losses_with(change: Callable[[Any], Any], suite: str, data: Path) -> list[float]:
    with patch.object(stages, "STAGES", [list(filter(None, map(change, stage))) for stage in stages.STAGES]):
        return list(SUITES[suite](data))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(SUITES))
    parser.add_argument("--data", type=Path, required=True)
    given, columns = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    for suite in given.suites:
        losses = pd.DataFrame(
            {name: losses_with(change, suite, given.data) for name, change in WITHOUT.items()}
        )
        ratios = losses.div(losses.pop("nothing"), axis=0)
        columns |= {f"{suite}: mean": ratios.apply(geometric_mean), f"{suite}: worst": ratios.max()}
    print(markdown(pd.DataFrame(columns).rename_axis("without")))


if __name__ == "__main__":
    main()
