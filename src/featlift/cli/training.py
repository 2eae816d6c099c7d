"""What `fit` and `evaluate` both begin with: the data read, an account of it, and an estimator for it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import featlift
from featlift.cli.terminal import say
from featlift.errors import require
from featlift.io.table_file import listed
from featlift.io.training_data import TrainingData, read_training_data
from featlift.io.training_table import IN_MEMORY_BYTES, Request
from featlift.tables.streaming.budget import Budget

# Of the memory budget, for a file's raw cells. Typing them takes two more copies for a moment.
_TEXT_SHARE = 1 / 8


def prepare(
    path: Path, request: Request, positive: str, max_terms: int | None, device: str, memory: str = ""
) -> tuple[TrainingData, Any]:
    data = read_training_data(
        path, request, Budget.of(memory).size * _TEXT_SHARE if memory else IN_MEMORY_BYTES
    )
    say(*data.account)
    if positive:
        require(not data.is_regression, "--positive names a class, but the task is regression.")
        classes = sorted(map(str, pd.unique(data.rows.y)))
        require(positive in classes, f"--positive {positive!r} is not among the classes, {listed(classes)}.")
        data = replace(data, reading=replace(data.reading, positive=positive))
    if data.is_signals:
        require(not memory, "--memory is for tables; signals are read whole.")
        kind: Any = featlift.SignalClassifier
    else:
        kind = featlift.SupportFeatureRegressor if data.is_regression else featlift.SupportFeatureClassifier
    return data, kind(max_terms=max_terms, device=device, **({"memory": memory} if memory else {}))
