"""What `fit` and `evaluate` both begin with: the data read, an account of it, and an estimator for it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import featlift
from featlift.cli.options import Loss, OutcomeOptions, Task, TrainingOptions
from featlift.cli.terminal import say
from featlift.errors import require
from featlift.io.tables.labelled_table import IN_MEMORY_BYTES
from featlift.io.tables.request import Request
from featlift.io.training_data import TrainingData, read_training_data
from featlift.model.decision import Decision
from featlift.signals.inputs import as_signals
from featlift.tables.streaming.budget import Budget
from featlift.training.labels import factorize

# Of the memory budget, for a file's raw cells. Typing them takes two more copies for a moment.
_TEXT_SHARE = 1 / 8


def prepare(path: Path, options: TrainingOptions) -> tuple[TrainingData, Any]:
    """The data, of which an account has been printed, and an estimator that is yet to be fitted."""
    memory = options.resources.memory
    in_memory_bytes = Budget.of(memory).size * _TEXT_SHARE if memory else IN_MEMORY_BYTES
    cut = options.recordings.cut_request()
    data = read_training_data(path, _request(options), in_memory_bytes, cut)
    say(*data.account)
    return _with_decision(_with_axis(data, options), options.outcome), _estimator(data, options)


def fit_on(estimator: Any, data: TrainingData) -> None:
    """Fit on all of the file, which may be more than its `rows`."""
    if data.blocks is not None:
        estimator.fit_blocks(data.blocks)
        return
    rows = data.rows
    exposure = {} if rows.exposures is None else {"exposure": rows.exposures}
    estimator.fit(rows.X, rows.y, sample_weight=rows.weights, groups=rows.groups, **exposure)


def _request(options: TrainingOptions) -> Request:
    outcome = options.outcome
    return Request(
        target=options.main.target,
        groups=options.main.groups,
        drop=options.columns.drop or (),
        categorical=options.columns.categorical or (),
        numeric=options.columns.numeric or (),
        weights=options.columns.weights,
        task=outcome.task or "",
        loss=_loss(outcome),
        exposure=outcome.exposure,
        event=outcome.event,
        event_value=outcome.positive if outcome.event else "",
        time=options.recordings.time,
        signals=options.main.signals,
        options=options.format.file_options(),
    )


def _loss(outcome: OutcomeOptions) -> str:
    """Its name, if one is asked for or follows from an exposure."""
    loss = outcome.loss or (Loss.poisson if outcome.exposure else None)
    require(not (loss and outcome.event), "--event is for survival, which takes no --loss and no --exposure.")
    require(
        outcome.task != Task.classification or not (loss or outcome.event),
        "--loss, --exposure and --event need a number as the target, so the task cannot be classification.",
    )
    require(
        not (outcome.exposure and loss == Loss.squared),
        "--exposure multiplies a rate, so --loss must be poisson, gamma or tweedie.",
    )
    return loss.value if loss else ""


def _with_axis(data: TrainingData, options: TrainingOptions) -> TrainingData:
    sfreq, axis_name = options.recordings.sfreq, options.axis.axis_name
    if sfreq is None and axis_name is None:
        return data
    require(data.is_signals, "--sfreq and --axis-name are for signals. If each row is one, give --signals.")
    signals = as_signals(data.rows.X, sfreq=sfreq, axis_name=axis_name)
    return replace(data, rows=data.rows._replace(X=signals))


def _with_decision(data: TrainingData, outcome: OutcomeOptions) -> TrainingData:
    """With the positive class and the threshold that the model is to remember."""
    positive = "" if outcome.event else outcome.positive
    if not positive and outcome.threshold is None:
        return data
    classes = None if data.is_regression else factorize(np.asarray(data.rows.y), "label")[1]
    Decision.of(classes, positive or None, outcome.threshold)
    return replace(data, reading=replace(data.reading, positive=positive, threshold=outcome.threshold))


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
    assert data.table
    settings["time_column"] = data.table.time_name or None
    if options.outcome.event:
        return featlift.SupportFeatureSurvival(**settings)
    if data.is_regression:
        return featlift.SupportFeatureRegressor(**settings, loss=data.table.request.loss or "squared")
    return featlift.SupportFeatureClassifier(**settings)
