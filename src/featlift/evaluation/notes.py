"""What a reader must know to take an evaluation's figures rightly."""

from typing import Any

import numpy as np

from featlift.errors import option
from featlift.evaluation.baseline import LINEAR
from featlift.evaluation.cases import Cases
from featlift.evaluation.inputs import core_of
from featlift.evaluation.result import Evaluation
from featlift.training.copies import Copies

_FEW_UNITS, _FEW_EVENTS = 20, 25


def notes_on(result: Evaluation, model: Any, cases: Cases, training: Cases | None) -> list[str]:
    notes = []
    if cases.targets.groups is None and result.n_units < 0.95 * result.n_cases:
        notes.append(
            f"Without their copies the cases are {result.n_units:,}, and the intervals rest on those."
        )
    elif cases.targets.groups is not None and result.n_units == 1:
        notes.append("The cases are of one group, so they give no intervals.")
    elif cases.targets.groups is not None and result.n_units < _FEW_UNITS:
        notes.append(f"The intervals rest on only {result.n_units} groups, so they are rough.")
    if (count := _count_rarer(result)) < _FEW_EVENTS and result.n_cases >= 4 * _FEW_EVENTS:
        notes.append(f"Only {count} of the cases have the rarer outcome, so the intervals are rough.")
    if result.held_out and training is None and LINEAR in result.measures:
        notes.append("The linear model is cross-validated on these cases, as the model's own were not given.")
    if training is not None and (count := _count_copies(cases, training)):
        notes.append(f"{count:,} of these cases are copies of training cases, which flatters the scores.")
    if getattr(core_of(model), "class_weight", None) is not None:
        notes.append(
            "The model has class weights, so its probabilities are meant for other shares of the classes. "
            "Compare the AUC, not the log loss."
        )
    is_first_of_two = list(result.shares)[:-1] == [result.positive]
    if is_first_of_two and result.threshold is None:
        positive = option("positive", result.positive)
        notes.append(f"A threshold is for the second class, unless {positive} is given with it.")
    return notes


def _count_rarer(result: Evaluation) -> float:
    """The events, or the cases of the rarer of two classes."""
    if result.outcome == "survival":
        return int(result.answers.event.sum())
    return (
        int(result.confusion.sum(axis=1).min())
        if len(result.shares) == 2 and result.confusion is not None
        else np.inf
    )


def _count_copies(cases: Cases, training: Cases) -> int:
    """Those that the training cases have too, and that did not recur by themselves."""
    both = (training, cases)
    if len({own.inputs.encoded.shape[1:] for own in both}) > 1:
        return 0
    inputs = np.concatenate([own.inputs.encoded for own in both])
    labels, strata = (
        np.concatenate([getattr(own.targets, name) for own in both]) for name in ("labels", "codes")
    )
    if cases.targets.durations is not None:
        labels = np.column_stack([labels, np.concatenate([own.targets.outcomes[:, -1] for own in both])])
    numbers = Copies.among(inputs, labels.reshape(len(inputs), -1).astype(float), strata).case_numbers()
    return int(np.isin(numbers[len(training) :], numbers[: len(training)]).sum())
