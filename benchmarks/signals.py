"""`SignalClassifier` beside aeon and pyRiemann, on the UCR and UEA archives and on evoked potentials.

    python -m benchmarks.signals ucr --data DIR --peers-python PYTHON [--models NAME ...] [--seeds N]

DIR holds ucr/*_TRAIN.tsv*, uea/*_TRAIN.ts* and evoked/muse_p300.npz. aeon pins its dependencies, so
PYTHON is that of an environment with aeon, pyriemann and torch. Both sides use all cores, in turn.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from benchmarks.harness import geometric_mean, markdown
from benchmarks.signal_peers import measure
from featlift import SignalClassifier
from featlift.io.signals.files import read_signal_file

OURS = {"featlift": None, "featlift-20": 20}
PEERS = ("MiniRocket", "MultiRocket-Hydra", "QUANT", "xDAWN")
# Idle threads of OpenMP and BLAS spin for a moment, and must not slow the other side.
_PAUSE_S = 0.15

Problem = dict[str, np.ndarray]


def archive_problems(folder: Path) -> Iterator[tuple[str, Problem]]:
    for path in sorted(folder.glob("*_TRAIN.*")):
        train, test = (
            read_signal_file(folder / path.name.replace("_TRAIN", part)) for part in ("_TRAIN", "_TEST")
        )
        problem = {
            "X": train.signals.values,
            "y": train.labels,
            "X_test": test.signals.values,
            "y_test": test.labels,
        }
        yield path.name.partition("_TRAIN")[0], problem


def evoked_problems(folder: Path) -> Iterator[tuple[str, Problem]]:
    """Subject 1 of the P300 recordings, in five folds of whole runs."""
    file = np.load(folder / "muse_p300.npz")
    X, y, runs = (file[name][file["subject"] == 1] for name in ("X", "y", "run"))
    X = X.astype(np.float64)
    for fold, (train, test) in enumerate(GroupKFold(5).split(X, y, runs)):
        yield (
            f"fold {fold + 1}",
            {"X": X[train], "y": y[train], "groups": runs[train], "X_test": X[test], "y_test": y[test]},
        )


class Runner(ExitStack):
    """Fits any model on a problem. The peers stay loaded in one process, so that they compile once."""

    def __init__(self, peers_python: str, repeats: int, wants_auc: bool) -> None:
        super().__init__()
        self.peers_python, self.repeats, self.wants_auc = peers_python, repeats, wants_auc
        self.path = Path(self.enter_context(tempfile.TemporaryDirectory())) / "signals.npz"

    @cached_property
    def _peers(self) -> Any:
        command = [self.peers_python, "-m", "benchmarks.signal_peers"]
        return self.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        )

    def run(self, name: str, seed: int, problem: Problem) -> dict[str, float]:
        confidence = np.nan
        if name in OURS:
            model = SignalClassifier(OURS[name], random_state=seed)
            answer = measure(model, problem, self.repeats, groups=problem.get("groups"))
            answer["scores"] = model.decision_function(problem["X_test"]) if self.wants_auc else None
            confidence = model.predict_proba(problem["X_test"]).max(axis=1).mean()
        else:
            np.savez(self.path, **problem)
            request = {
                "name": name,
                "seed": seed,
                "path": str(self.path),
                "repeats": self.repeats,
                "wants_scores": self.wants_auc,
            }
            print(json.dumps(request), file=self._peers.stdin, flush=True)
            answer = json.loads(self._peers.stdout.readline())
            time.sleep(_PAUSE_S)
        truth = problem["y_test"]
        score = (
            roc_auc_score(truth, answer["scores"])
            if self.wants_auc
            else np.mean(truth == answer["predicted"])
        )
        return {
            "score": float(score),
            "confidence": confidence,
            "fit_s": answer["fit_s"],
            "predict_s": answer["predict_s"],
        }

    def warm_up(self, name: str, problem: Problem) -> None:
        """Compile outside the timings."""
        self.run(
            name,
            0,
            {
                key: np.resize(array, (min(len(array), 200), *array.shape[1:]))
                for key, array in problem.items()
            },
        )


def report(results: pd.DataFrame, models: list[str]) -> None:
    means = results.groupby(["data", "model"]).mean().unstack().reindex(columns=models, level=1)
    print(markdown(means["score"]), end="\n\n")
    summary = pd.DataFrame({f"mean {column}": means[column].mean() for column in ("score", "confidence")})
    for column in ("fit_s", "predict_s"):
        typical = means[column].apply(geometric_mean)
        summary[column], summary[f"{column} over {models[0]}'s"] = typical, typical / typical.iloc[0]
    print(markdown(summary, 4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", choices=["ucr", "uea", "evoked"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--peers-python", default="python")
    parser.add_argument("--models", nargs="+", choices=[*OURS, *PEERS], default=["featlift", "MiniRocket"])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=1, help="keep the shortest of this many timings")
    parser.add_argument("--log", type=Path, help="a CSV of results; data sets that it holds are skipped")
    options = parser.parse_args()
    rows = pd.read_csv(options.log).to_dict("records") if options.log and options.log.exists() else []
    load, cold = evoked_problems if options.suite == "evoked" else archive_problems, list(options.models)
    with Runner(options.peers_python, options.repeats, options.suite == "evoked") as runner:
        for data, problem in load(options.data / options.suite):
            if any(row["data"] == data for row in rows):
                continue
            while cold:
                runner.warm_up(cold.pop(), problem)
            rows += [
                {"data": data, "model": name, **runner.run(name, seed, problem)}
                for name in options.models
                for seed in range(options.seeds)
            ]
            if options.log:
                pd.DataFrame(rows).to_csv(options.log, index=False)
    report(pd.DataFrame(rows), options.models)


if __name__ == "__main__":
    main()
