"""What `fit` and `evaluate` both begin with: the data read, an account of it, and an estimator for it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import featlift
from featlift.cli.options import TrainingOptions
from featlift.cli.terminal import say
from featlift.errors import listed, require
from featlift.io.tables.training_table import IN_MEMORY_BYTES, Request
from featlift.io.training_data import TrainingData, read_training_data
from featlift.signals.inputs import as_signals
from featlift.tables.streaming.budget import Budget

# Of the memory budget, for a file's raw cells. Typing them takes two more copies for a moment.
_TEXT_SHARE = 1 / 8


def prepare(path: Path, options: TrainingOptions) -> tuple[TrainingData, Any]:
    """The data, of which an account has been printed, and an estimator that is yet to be fitted."""
    memory = options.resources.memory
    in_memory_bytes = Budget.of(memory).size * _TEXT_SHARE if memory else IN_MEMORY_BYTES
    cut = options.recordings.cut_request()
    data = read_training_data(path, _request(options), in_memory_bytes, cut)
    require(cut or not cut.time_column, "--time is for a long table, with --recording or --window.")
    say(*data.account)
    return _with_positive(_with_axis(data, options), options.model.positive), _estimator(data, options)


def _request(options: TrainingOptions) -> Request:
    return Request(
        target=options.main.target,
        groups=options.main.groups,
        drop=options.columns.drop or (),
        categorical=options.columns.categorical or (),
        numeric=options.columns.numeric or (),
        weights=options.columns.weights,
        task=options.model.task or "",
        signals=options.main.signals,
        options=options.format.file_options(),
    )


def _with_axis(data: TrainingData, options: TrainingOptions) -> TrainingData:
    sfreq, axis_name = options.recordings.sfreq, options.axis.axis_name
    if sfreq is None and axis_name is None:
        return data
    require(data.is_signals, "--sfreq and --axis-name are for signals. If each row is one, give --signals.")
    signals = as_signals(data.rows.X, sfreq=sfreq, axis_name=axis_name)
    return replace(data, rows=data.rows._replace(X=signals))


def _with_positive(data: TrainingData, positive: str) -> TrainingData:
    if not positive:
        return data
    require(not data.is_regression, "--positive names a class, but the task is regression.")
    classes = sorted(map(str, pd.unique(data.rows.y)))
    require(positive in classes, f"--positive {positive!r} is not among the classes, {listed(classes)}.")
    return replace(data, reading=replace(data.reading, positive=positive))


def _estimator(data: TrainingData, options: TrainingOptions) -> Any:
    settings: dict[str, Any] = {"max_terms": options.main.max_terms, "device": options.resources.device}
    settings["random_state"] = options.model.seed
    if data.is_signals:
        require(
            not data.is_regression,
            "Signals can be classified, but not regressed. Give --task classification.",
        )
        require(not options.resources.memory, "--memory is for tables; signals are read whole.")
        require(options.model.interactions is None, "--interactions is for tables.")
        return featlift.SignalClassifier(**settings)
    settings["interactions"] = options.model.interactions
    if options.resources.memory:
        settings["memory"] = options.resources.memory
    kind = featlift.SupportFeatureRegressor if data.is_regression else featlift.SupportFeatureClassifier
    return kind(**settings)
