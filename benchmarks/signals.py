"""The signal models beside aeon, pyRiemann and PLS: accuracy, and the time to fit and to predict.

    python -m benchmarks.signals SUITE --data DIR --peers-python PYTHON [--models NAME ...] [--seeds N]

DIR holds the suites' folders. aeon pins its dependencies, so PYTHON is that of an environment with aeon,
pyriemann and torch. Both sides use all cores, in turn, or as many as OMP_NUM_THREADS says.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import geometric_mean, markdown
from benchmarks.signal_data import SUITES, Problem, Suite
from benchmarks.signal_peers import PEERS, measure
from featlift import SignalClassifier, SignalRegressor

OURS = {"featlift": None, "featlift-20": 20}
# Idle threads of OpenMP and BLAS spin for a moment, and must not slow the other side.
_PAUSE_S = 0.15
_ROWS_TO_WARM_UP = 200


def run_ours(suite: Suite, problem: Problem, repeats: int = 1, **settings: Any) -> dict[str, Any]:
    model = (SignalRegressor if suite.is_regression else SignalClassifier)(**settings)
    return measure(model, problem, repeats, suite.method, groups=problem.get("groups"))


class Runner(ExitStack):
    """Fits any model on a problem. The peers stay loaded in one process, so that they compile once."""

    def __init__(self, suite: Suite, peers_python: str, repeats: int) -> None:
        super().__init__()
        self.suite, self.peers_python, self.repeats = suite, peers_python, repeats
        self.path = Path(self.enter_context(tempfile.TemporaryDirectory())) / "signals.npz"

    @cached_property
    def _peers(self) -> Any:
        command = [self.peers_python, "-m", "benchmarks.signal_peers"]
        return self.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )

    def _run_peer(self, name: str, seed: int, problem: Problem) -> dict[str, Any]:
        np.savez(self.path, **problem)
        request = {"name": name, "seed": seed, "path": str(self.path)}
        request |= {"repeats": self.repeats, "method": self.suite.method}
        print(json.dumps(request), file=self._peers.stdin, flush=True)
        answer = json.loads(self._peers.stdout.readline())
        time.sleep(_PAUSE_S)
        return answer

    def run(self, name: str, seed: int, problem: Problem) -> dict[str, float]:
        if name in OURS:
            answer = run_ours(self.suite, problem, self.repeats, max_terms=OURS[name], random_state=seed)
        else:
            answer = self._run_peer(name, seed, problem)
        return {"score": self.suite.score(problem["y_test"], answer.pop("answers")), **answer}

    def warm_up(self, name: str, problem: Problem) -> None:
        """Compile outside the timings."""
        self.run(name, 0, {key: array[:_ROWS_TO_WARM_UP] for key, array in problem.items()})


def report(results: pd.DataFrame, models: list[str]) -> None:
    means = results.groupby(["data", "model"]).mean().unstack().reindex(columns=models, level=1)
    print(markdown(means["score"]), end="\n\n")
    summary = pd.DataFrame({"mean score": means["score"].mean()})
    for column in ("score", "fit_s", "predict_s"):
        typical = means[column].apply(geometric_mean)
        summary[column], summary[f"{column} over {models[0]}'s"] = typical, typical / typical.iloc[0]
    print(markdown(summary.drop(columns="score"), 4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--peers-python", default=sys.executable)
    parser.add_argument("--models", nargs="+", choices=[*OURS, *PEERS], default=["featlift"])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1, help="keep the shortest of this many timings")
    options = parser.parse_args()
    suite, rows, cold = SUITES[options.suite], [], list(options.models)
    with Runner(suite, options.peers_python, options.repeats) as runner:
        for data, problem in suite.problems(options.data / suite.folder):
            while cold:
                runner.warm_up(cold.pop(), problem)
            rows += [
                {"data": data, "model": name, **runner.run(name, seed, problem)}
                for name in options.models
                for seed in range(options.seeds)
            ]
    report(pd.DataFrame(rows), options.models)


if __name__ == "__main__":
    main()
