"""What `fit` and `evaluate` both begin with: the data read, an account of it, and an estimator for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

import featlift
from featlift.cli.options import Loss, OutcomeOptions, Task, TrainingOptions
from featlift.cli.terminal import say
from featlift.errors import listed, quietly, require, warn
from featlift.io.naming import naming
from featlift.io.tables.labelled_table import IN_MEMORY_BYTES
from featlift.io.tables.request import Request, Rows
from featlift.io.training_data import HeldOutData, TrainingData, read_held_out_data, read_training_data
from featlift.model.decision import Decision
from featlift.signals.inputs import as_signals
from featlift.tables.streaming.budget import Budget
from featlift.training.labels import factorize

# Of the memory budget, for a file's raw cells. Typing them takes two more copies for a moment.
_TEXT_SHARE = 1 / 8


@dataclass(frozen=True)
class Prepared:
    """`warnings` are those that reading and fitting have given so far."""

    options: TrainingOptions
    data: TrainingData
    test: HeldOutData | None
    estimator: Any
    warnings: list[str]

    def fit(self) -> None:
        """Fit the estimator on all of the file, which may be more than the data's `rows`."""
        rows, blocks = self.data.rows, self.data.blocks
        exposure = {} if rows.exposures is None else {"exposure": rows.exposures}
        with naming(self.data.path), _recording(self.warnings):
            if blocks is None:
                self.estimator.fit(rows.X, rows.y, sample_weight=rows.weights, groups=rows.groups, **exposure)
            else:
                self.estimator.fit_blocks(blocks)


def prepare(path: Path, options: TrainingOptions) -> Prepared:
    """The data, of which an account has been printed, and an estimator that is yet to be fitted."""
    memory = options.resources.memory
    in_memory_bytes = Budget.of(memory).size * _TEXT_SHARE if memory else IN_MEMORY_BYTES
    request, cut, test = _request(options), options.recordings.cut_request(), None
    warnings: list[str] = []
    with _recording(warnings):
        # Only the file that is scored needs the column to score by.
        of_training = replace(request, by="") if options.scoring.test else request
        data = read_training_data(path, of_training, in_memory_bytes, cut)
        say(*data.account)
        data = replace(data, rows=_with_axis(data.rows, data.is_signals, options))
        data, estimator = _with_decision(data, options.outcome), _estimator(data, options)
        if options.scoring.test:  # A fault in it must not wait for the fit.
            test = read_held_out_data(options.scoring.test, data, request, in_memory_bytes, cut)
            say(*test.account)
            test = replace(test, rows=_with_axis(test.rows, data.is_signals, options))
    return Prepared(options, data, test, estimator, warnings)


@contextmanager
def _recording(warnings: list[str]) -> Iterator[None]:
    """Keep the warnings of what runs inside, and give them when it ends."""
    try:
        with quietly() as heard:
            yield
    finally:
        warnings += heard
        for message in heard:
            warn(message)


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
        by=options.scoring.by,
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


def _with_axis(rows: Rows, is_signals: bool, options: TrainingOptions) -> Rows:
    sfreq, axis_name = options.recordings.sfreq, options.axis.axis_name
    if sfreq is None and axis_name is None:
        return rows
    require(is_signals, "--sfreq and --axis-name are for signals. If each row is one, give --signals.")
    return rows._replace(X=as_signals(rows.X, sfreq=sfreq, axis_name=axis_name))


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
        require(not options.resources.memory, "--memory is for tables; signals are read whole.")
        require(options.model.interactions is None, "--interactions is for tables.")
        has_signs = options.model.increasing or options.model.decreasing
        require(not has_signs, "--increasing and --decreasing are for tables.")
        return (featlift.SignalRegressor if data.is_regression else featlift.SignalClassifier)(**settings)
    settings |= {"interactions": options.model.interactions, "monotonic_cst": _signs(data, options)}
    if options.resources.memory:
        settings["memory"] = options.resources.memory
    assert data.table
    settings["time_column"] = data.table.time_name or None
    if options.outcome.event:
        return featlift.SupportFeatureSurvival(**settings)
    if data.is_regression:
        return featlift.SupportFeatureRegressor(**settings, loss=data.table.request.loss or "squared")
    return featlift.SupportFeatureClassifier(**settings)


def _signs(data: TrainingData, options: TrainingOptions) -> dict[str, int] | None:
    """The options speak of the positive class's chance, and the estimator of the second class's."""
    rising, falling = options.model.increasing or [], options.model.decreasing or []
    both = [name for name in rising if name in falling]
    require(not both, f"{listed(both)} cannot be both --increasing and --decreasing.")
    if not rising + falling:
        return None
    classes = [] if data.is_regression else list(map(str, factorize(np.asarray(data.rows.y), "label")[1]))
    sign = -1 if classes[:1] == [options.outcome.positive] else 1
    if len(classes) == 2:
        say(f"The constraints are on the chance of {classes[sign > 0]}. --positive chooses the class.")
    return dict.fromkeys(rising, sign) | dict.fromkeys(falling, -sign)
