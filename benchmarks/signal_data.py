"""The signal suites: each yields its data sets' names and splits, and has one way to score an answer."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold

from featlift.io.signals.files import read_signal_file

Problem = dict[str, np.ndarray]
Problems = Iterator[tuple[str, Problem]]


def split(X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Problem:
    return {"X": X[train].astype(float), "y": y[train], "X_test": X[test].astype(float), "y_test": y[test]}


def archive_problems(folder: Path) -> Problems:
    """In the archive's own split."""
    for path in sorted(folder.glob("*_TRAIN.*")):
        train, test = read_signal_file(path), read_signal_file(folder / path.name.replace("_TRAIN", "_TEST"))
        problem = {"X": train.signals.values, "y": train.labels}
        problem |= {"X_test": test.signals.values, "y_test": test.labels}
        yield path.name.partition("_TRAIN")[0], problem


def evoked_problems(folder: Path) -> Problems:
    """Subject 1 of the P300 recordings, in five folds of whole runs."""
    file = np.load(folder / "muse_p300.npz")
    X, y, runs = (file[name][file["subject"] == 1] for name in ("X", "y", "run"))
    for train, test in GroupKFold(5).split(X, y, runs):
        yield "muse_p300", split(X, y, train, test) | {"groups": runs[train]}


def alcoholism_problems(folder: Path) -> Problems:
    """Evoked potentials on 64 channels, in five folds of whole subjects."""
    file = dict(np.load(folder / "uci_alcoholism.npz"))
    X, y, subjects = file["X"], file["y"], file["subject"]
    for train, test in StratifiedGroupKFold(5, shuffle=True, random_state=0).split(X, y, subjects):
        yield "uci_alcoholism", split(X, y, train, test) | {"groups": subjects[train]}


def rhythm_problems(folder: Path) -> Problems:
    """Within each subject, one session or else one run is left out.

    `bands`, in cycles a sample, are for the peers alone: each light's frequency ± 1 Hz, or 8 to 30 Hz.
    """
    for path in sorted(folder.glob("*.npz")):
        file = dict(np.load(path))
        subjects, parts = file["subject"], file.get("session", file.get("run"))
        lights = [float(hertz) for hertz in re.findall(r"(\d+)Hz", " ".join(file["classes"]))]
        bands = np.array([(light - 1, light + 1) for light in lights] or [(8, 30)]) / file["sfreq"]
        for subject, part in np.unique(np.column_stack([subjects, parts]), axis=0):
            is_own, is_tested = subjects == subject, parts == part
            problem = split(file["X"], file["y"], is_own & ~is_tested, is_own & is_tested)
            yield path.stem, problem | {"bands": bands}


def spectrum_problems(folder: Path) -> Problems:
    """In five shuffled folds."""
    for path in sorted(folder.glob("*.csv*")):
        table = pd.read_csv(path)
        X, y = table.drop(columns="target").to_numpy(), table["target"].to_numpy()
        for train, test in KFold(5, shuffle=True, random_state=0).split(X):
            yield path.name.partition(".")[0], split(X, y, train, test)


class Suite(NamedTuple):
    """`score` is applied to what an estimator's `method` answers."""

    folder: str
    problems: Callable[[Path], Problems]
    score: Callable[[np.ndarray, Any], float] = accuracy_score
    method: str = "predict"

    @property
    def is_regression(self) -> bool:
        return self.score is root_mean_squared_error


SUITES = {
    "ucr": Suite("ucr", archive_problems),
    "ucr_hard": Suite("ucr_hard", archive_problems),
    "uea": Suite("uea", archive_problems),
    "evoked": Suite("evoked", evoked_problems, roc_auc_score, "decision_function"),
    "alcoholism": Suite("evoked", alcoholism_problems, roc_auc_score, "decision_function"),
    "rhythms": Suite("rhythms", rhythm_problems),
    "spectra": Suite("spectra", spectrum_problems, root_mean_squared_error),
}
