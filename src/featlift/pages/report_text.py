"""The report's sentences and tables."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featlift.evaluation.result import Evaluation
from featlift.evaluation.wording import TITLES
from featlift.model.drawing import quoted, shortened
from featlift.model.explanation import Explanation
from featlift.model.model import Model

_NAMED_CLASSES, _NAMED_INPUTS, _MISTAKES, _RULES = 5, 3, 5, 15
_WHOLE_MODEL = 50


@dataclass(frozen=True)
class Rules:
    note: str
    legend: list[str]
    table: pd.DataFrame


def opening(result: Evaluation, explanation: Explanation, target: str) -> list[str]:
    """What the model does, how well beside a trivial answer, and by what."""
    leading = explanation.importance().loc[lambda sizes: sizes > 0].index[:_NAMED_INPUTS]
    names = _joined([quoted(name) for name in leading], "and")
    return [
        _purpose(explanation, target and quoted(target)),
        _performance(result),
        f"It relies most on {names}." if names else "It gives every case the same answer.",
    ]


def _joined(words: list[str], last: str) -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _purpose(explanation: Explanation, target: str) -> str:
    count, classes = explanation.inputs.shape[1], explanation.classes
    if explanation.is_table:
        source = f"{count:,} column{'s' * (count > 1)}"
    else:
        source = "a signal" + f" with {count:,} channels" * (count > 1)
    if classes is None:
        return f"This model predicts {target or 'a number'} from {source}."
    if len(classes) > _NAMED_CLASSES:
        return f"This model predicts {target or 'the class'}, one of {len(classes):,}, from {source}."
    choices = _joined([quoted(name) for name in classes], "or")
    return f"This model predicts {target or 'the class'} ({choices}) from {source}."


def _performance(result: Evaluation) -> str:
    own, *_, trivial = result.measures.values()
    where = f"On {result.n_cases:,} cases that it was not fitted on ({result.method}),"
    if result.outcome == "survival" or result.has_rare_class:
        key = next(iter(own))
        return f"{where} its {TITLES[key]} was {own[key]}. Guessing has {trivial[key].figures[0]}."
    if result.outcome != "classes":
        (error, low, high), baseline = own["mae"].figures, trivial["mae"].figures[0]
        return (
            f"{where} it was off by {error} on average (95% interval {low} to {high}). "
            f"Always answering the mean is off by {baseline}."
        )
    right, majority = own["accuracy"], max(result.shares, key=result.shares.__getitem__)
    interval = "" if np.isnan(right.low) else f" (95% interval {right.low:.1%} to {right.high:.1%})"
    return (
        f"{where} it was right {right.value:.1%} of the time{interval}. "
        f"Always answering {quoted(majority)} is right {result.shares[majority]:.1%} of the time."
    )


def units(explanation: Explanation) -> str:
    if explanation.classes is None:
        return "A score is a base value plus a share for each input."
    score = f"The {explanation.score_name()}" if len(explanation.classes) == 2 else "The score of each class"
    return f"{score} is a base value plus a share for each input. A share of +0.7 doubles the odds."


def mistakes(result: Evaluation) -> pd.DataFrame:
    """The commonest mix-ups among more than two classes."""
    classes, found = list(result.shares), []
    if result.confusion is not None and len(classes) > 2:
        counts = result.confusion.to_numpy()
        wrong = counts - np.diag(counts.diagonal())
        for place in np.argsort(-wrong, axis=None, kind="stable")[:_MISTAKES]:
            true, given = divmod(place, len(classes))
            if count := wrong[true, given]:
                found.append((classes[true], classes[given], f"{count:,} of {counts[true].sum():,}"))
    return pd.DataFrame(found, columns=["class", "taken for", "cases"])


def rules(model: Model) -> Rules:
    """A small model whole, and of a large one its leading features. With many classes, the largest weight."""
    terms = model.terms()
    is_whole = len(terms) <= _WHOLE_MODEL and all(term.weights is not None for term in terms)
    rows = []
    for term in terms if is_whole else terms[:_RULES]:
        weight = ""
        if term.weights is not None:
            largest = int(abs(term.weights).argmax())
            weight = f"{term.weights[largest]:+.4g}"
            if model.classes is not None and len(term.weights) > 1:
                weight += f" for {shortened(model.classes[largest], 14)}"
        rows.append((term.feature, weight, f"{term.importance:.3g}"))
    if is_whole and len(model.bias) == 1:
        note = (
            f"This is the whole model: start from {model.bias[0]:.6g}, and add each feature times its weight."
        )
    else:
        count = sum(len(block.weights) for block in model.blocks)
        note = f"The model weighs {count:,} features." + " These are the leading ones." * (
            len(rows) < len(terms)
        )
    legend = dict.fromkeys(line for block in model.blocks for line in block.notes(model.encoder))
    return Rules(note, list(legend), pd.DataFrame(rows, columns=["feature", "weight", "importance"]))
