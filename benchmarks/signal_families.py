"""What each signal family earns: a suite's mean score with all of them, and without each in turn.

python -m benchmarks.signal_families SUITE ... --data DIR [--seeds N]
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from benchmarks.harness import markdown
from benchmarks.signal_data import SUITES, Problem, Suite
from benchmarks.signals import run_ours
from featlift.signals.families import stages
from featlift.training.family import Family


def name_of(family: Family) -> str:
    return type(getattr(family, "family", family)).__name__


def score_without(name: str, suite: Suite, problems: list[tuple[str, Problem]], seeds: int) -> float:
    kept = [[family for family in stage if name_of(family) != name] for stage in stages.STAGES]
    with patch.object(stages, "STAGES", kept):
        scores = [
            (data, suite.score(problem["y_test"], run_ours(suite, problem, random_state=seed)["answers"]))
            for data, problem in problems
            for seed in range(seeds)
        ]
    return pd.DataFrame(scores).groupby(0)[1].mean().mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    names = ["nothing", *dict.fromkeys(name_of(family) for stage in stages.STAGES for family in stage)]
    table = pd.DataFrame(index=pd.Index(names, name="without"))
    for title in options.suites:
        suite = SUITES[title]
        problems = list(suite.problems(options.data / suite.folder))
        table[title] = [score_without(name, suite, problems, options.seeds) for name in names]
    print(markdown(table))


if __name__ == "__main__":
    main()
